"""Time a tagger beside spaCy on whole corpora of raw strings, on one core and on two. Linux only.

    python benchmarks/cores.py eng.testa novels.txt --spacy en_core_web_sm

Each file has a text a line, or is a CoNLL file.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from machine import describe_machine

from modeling_elmo import read_texts
from modeling_elmo.engine import runs_on_engine
from modeling_elmo.model.elmo_splitting import WordSplitter

_SIDE = str(Path(__file__).with_name("cores_side.py"))
_COLUMNS = ("Words/s, one core", "In the kernel", "Process on one core, s", "On two, s", "Two against one")


class Figures(NamedTuple):
    seconds: float  # of the corpus alone, on one core
    kernel_share: float
    process_on_one: float
    process_on_two: float


def run(arguments: list[str], cores: int) -> tuple[float, str]:
    """A process's seconds and its output. Only its affinity tells it how many cores it has."""
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    confine = partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:cores])
    began = time.perf_counter()
    printed = subprocess.check_output([sys.executable, *arguments], env=environment, preexec_fn=confine, text=True)
    return time.perf_counter() - began, printed


def measure_spacy(model: str, corpus: str) -> Figures:
    on_one, printed = run([_SIDE, "spacy", model, corpus, "1"], 1)
    on_two, _ = run([_SIDE, "spacy", model, corpus, "2"], 2)
    return Figures(json.loads(printed), 0, on_one, on_two)


def measure_ours(model: str, precision: str, corpus: str) -> Figures:
    seconds, in_kernel = json.loads(run([_SIDE, "package", model, corpus, precision], 1)[1])
    command = ["-m", "modeling_elmo", "predict", model, corpus, "--format", "lines", "--precision", precision]
    command += ["--output", f"{corpus}.jsonl"]
    return Figures(seconds, in_kernel / seconds, run(command, 1)[0], run(command, 2)[0])


def print_table(name: str, word_count: int, turns: dict[str, list[Figures]]) -> None:
    print(f"\n| {name}, {word_count:,} words | {' | '.join(_COLUMNS)} |\n{'|---' * (len(_COLUMNS) + 1)}|")
    first = next(iter(turns.values()))
    for side, figures in turns.items():
        median = Figures(*np.median(figures, axis=0))
        lead = np.median([theirs.seconds / ours.seconds for theirs, ours in zip(first, figures, strict=True)])
        gain = np.median([each.process_on_one / each.process_on_two for each in figures])
        cells = [
            f"{word_count / median.seconds:,.0f} ({lead:.1f}×)",
            f"{median.kernel_share:.0%}" if median.kernel_share else "",
            f"{median.process_on_one:.2f}",
            f"{median.process_on_two:.2f}",
            f"{gain:.2f}×",
        ]
        print(f"| {side} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--tagger", default="ner")
    parser.add_argument("--spacy", help="such as en_core_web_sm")
    parser.add_argument("--turns", type=int, default=3)
    args = parser.parse_args()

    sides = {args.spacy: partial(measure_spacy, args.spacy)} if args.spacy else {}
    for precision in filter(runs_on_engine, ("float32", "bfloat16", "int8")):
        sides[f"{Path(args.tagger).name}, {precision}"] = partial(measure_ours, args.tagger, precision)
    print(describe_machine())
    splitter = WordSplitter("moses", task_rules=True)
    for file in args.files:
        texts = [record.text if isinstance(record.text, str) else " ".join(record.text) for record in read_texts(file)]
        turns: dict[str, list[Figures]] = {side: [] for side in sides}
        with tempfile.TemporaryDirectory() as folder:
            corpus = Path(folder, "corpus.txt")
            corpus.write_text("".join(f"{text}\n" for text in texts), "utf-8")
            for _ in range(args.turns):
                for side, measure in sides.items():
                    turns[side].append(measure(str(corpus)))
        print_table(Path(file).name, sum(len(splitter.tokenize(text)) for text in texts), turns)


if __name__ == "__main__":
    main()
