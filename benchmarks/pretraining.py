"""Measure how pre-training's memory grows with the corpus, and a step's time with the vocabulary.

python benchmarks/pretraining.py --text tokenised.txt.gz
"""

import argparse
import tempfile
import time
from itertools import islice
from pathlib import Path
from statistics import median

import torch
from accelerate import Accelerator
from machine import describe_machine
from memory import peak_megabytes

from modeling_elmo import ElmoForLanguageModeling, ElmoTokenizer
from modeling_elmo.files.reading import read_lines
from modeling_elmo.pretraining.learner import Learner
from modeling_elmo.pretraining.recipe import Recipe
from modeling_elmo.text.batching import by_budget

VOCABULARIES = (30_000, 793_471)
STEPS = 30


def memory(lines: list[str], copies: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "text.txt").open("w", encoding="utf-8") as file:
            for copy in range(copies):  # each has words of its own, as a larger corpus would
                file.writelines(" ".join(f"{word}{copy}" for word in line.split()) + "\n" for line in lines)
        flags = ["--train", file.name, "--pretokenized", "--max-steps", STEPS, "--output-dir", Path(folder, "run")]
        return peak_megabytes("-m", "modeling_elmo", "pretrain", *flags)


def step_times(lines: list[str]) -> list[list[float]]:
    """For each vocabulary, the seconds of each step. They take turns, on the same batches."""
    recipe = Recipe()
    learners = []
    seen = list(dict.fromkeys(word for line in lines for word in line.split()))
    for size in VOCABULARIES:
        words = [*seen, *(f"unseen {i}" for i in range(size))][: size - 3]
        model = ElmoForLanguageModeling(recipe.config(size))
        counts = 1e8 / torch.arange(1, size + 1)
        learners.append(Learner(model, ElmoTokenizer(words), counts, recipe, Accelerator(cpu=True)))
    times: list[list[float]] = [[] for _ in learners]
    for step, batch in enumerate(islice(by_budget(map(str.split, lines), recipe.batch_words, len), STEPS)):
        for learner, seconds in zip(learners, times, strict=True):
            began = time.perf_counter()
            learner.step(sorted(batch, key=len, reverse=True), step, 1e-3)
            seconds.append(time.perf_counter() - began)
    return times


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


if __name__ == "__main__":
    main()
