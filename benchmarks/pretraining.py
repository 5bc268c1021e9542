"""Measure how pre-training's memory grows with the corpus, a step's time with the vocabulary, and its Python calls.

python benchmarks/pretraining.py --text tokenised.txt.gz
"""

import argparse
import cProfile
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median

import torch
from accelerate import Accelerator
from machine import describe_machine
from memory import peak_megabytes

from modeling_elmo import ElmoForLanguageModeling, ElmoTokenizer
from modeling_elmo.files.reading import read_lines
from modeling_elmo.formats.corpora import TextSources
from modeling_elmo.pretraining.corpus import Corpus, Position, prepare
from modeling_elmo.pretraining.learner import Learner
from modeling_elmo.pretraining.recipe import Recipe, read_pretraining_recipe
from modeling_elmo.pretraining.steps import StepPlanner

VOCABULARIES = (30_000, 793_471)
STEPS = 30
COUNTED_STEPS = 45  # enough to read a new pool


def memory(lines: list[str], copies: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "text.txt").open("w", encoding="utf-8") as file:
            for copy in range(copies):  # each has words of its own, as a larger corpus would
                file.writelines(" ".join(f"{word}{copy}" for word in line.split()) + "\n" for line in lines)
        flags = ["--train", file.name, "--pretokenized", "--max-steps", STEPS, "--output-dir", Path(folder, "run")]
        return peak_megabytes("-m", "modeling_elmo", "pretrain", *flags)


def stepper(lines: list[str], vocab_size: int, recipe: Recipe, folder: Path) -> Iterator[int]:
    """Takes a step of pre-training for each item, which is the step's words. All of it runs in the caller's thread."""
    seen = dict.fromkeys(word for line in lines for word in line.split())
    tokenizer = ElmoTokenizer([*seen, *(f"unseen {i}" for i in range(vocab_size))][: vocab_size - 3])
    (folder / "text.txt").write_text("\n".join(lines), "utf-8")
    prepare(TextSources((str(folder / "text.txt"),)), tokenizer, recipe, folder / "corpus")
    learner = Learner(ElmoForLanguageModeling(recipe.config(vocab_size)), tokenizer, recipe, Accelerator(cpu=True))
    planner = StepPlanner(tokenizer, 1e8 / torch.arange(1, vocab_size + 1), recipe)
    for number, (batch, _) in enumerate(Corpus(folder / "corpus").batches(recipe, Position())):
        learner.learn(planner.plan(batch, number), 1e-3)
        yield len(batch.text.tokens)


def step_times(lines: list[str]) -> list[list[float]]:
    """For each vocabulary, the seconds of each step. They take turns, on the same batches."""
    times: list[list[float]] = [[] for _ in VOCABULARIES]
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        recipe = Recipe(pretokenized=True)
        runs = [
            stepper(lines, size, recipe, Path(folder))
            for size, folder in zip(VOCABULARIES, (first, second), strict=True)
        ]
        for _ in range(STEPS):
            for run, seconds in zip(runs, times, strict=True):
                began = time.perf_counter()
                next(run)
                seconds.append(time.perf_counter() - began)
    return times


def calls_a_word(lines: list[str], recipe: Recipe, steps: int) -> float:
    """As cProfile counts them, so with those from Python to C."""
    with tempfile.TemporaryDirectory() as folder:
        run = stepper(lines, recipe.vocab_size, recipe, Path(folder))
        next(run)
        with cProfile.Profile() as profile:
            words = sum(islice(run, steps))
    return sum(entry.callcount for entry in profile.getstats()) / words


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--text", required=True, help="about a million words, split, a sentence a line")
    lines = [line for line in read_lines(parser.parse_args().text) if line.strip()]
    print(f"{describe_machine()}; the default recipe, {STEPS} steps.\n")
    print("| | Smaller | Larger | Ratio |\n|---|---|---|---|")

    small, large = step_times(lines)
    ratio = median(b / a for a, b in zip(small, large, strict=True))
    what = "A step, with {:,} and {:,} words in the vocabulary".format(*VOCABULARIES)
    print(f"| {what} | {median(small):.3f} s | {median(large):.3f} s | {ratio:.2f}× |", flush=True)

    once = memory(lines, 1)
    tenfold = memory(lines, 10)
    words = sum(len(line.split()) for line in lines)
    what = f"Peak memory, on {words:,} words and on ten times as many"
    print(f"| {what} | {once:,.0f} MB | {tenfold:,.0f} MB | {tenfold / once:.2f}× |")

    settings = read_pretraining_recipe(str(Path(__file__).parents[1] / "configuration/pretrain/mini-v2.yaml"))
    recipe = Recipe.of(settings | {"sources": {}, "pretokenized": True})
    print(f"\nmini-v2's recipe makes {calls_a_word(lines, recipe, COUNTED_STEPS):.2f} Python calls a word.")


if __name__ == "__main__":
    main()
