"""Whether the 100 texts that `elmo predict --most-uncertain` chooses teach more than 100 random ones.

    python benchmarks/labelling.py FOLDER [--only NAME ...]

The folder is that of few_shot.py. A first model learns from half of a training file. The pool is the other half, with
half of the development file, whose other half is scored. Each seed draws these anew.
"""

import argparse
import json
import logging
import random
import tempfile
from pathlib import Path
from statistics import fmean
from typing import Any

import pandas
from few_shot import DataSet, data_sets

import modeling_elmo
from modeling_elmo.cli import main as elmo
from modeling_elmo.tasks.task import task_named

_CHOSEN = 100
_SEEDS = (1, 2, 3)


def as_table(task: str, examples: list[Any]) -> pandas.DataFrame:
    if task == "ner":
        return pandas.DataFrame(examples, columns=["tokens", "ner_tags"])
    return pandas.DataFrame([(texts[0], label) for texts, label in examples], columns=["text", "label"])


def halves(task: str, path: Path, draw: random.Random) -> tuple[list, list]:
    examples = task_named(task).read_file(path).examples
    draw.shuffle(examples)
    return examples[::2], examples[1::2]


def scores_of(data: DataSet, seed: int, folder: Path) -> tuple[float, float, float]:
    """At the start, with the random texts, and with the chosen ones."""
    draw = random.Random(seed)
    start, pool = halves(data.task, data.train, draw)
    test, more = halves(data.task, data.dev, draw)
    pool += more

    def score(examples: list) -> float:
        train, scored = (as_table(data.task, some) for some in (examples, test))
        scores = modeling_elmo.train(data.task, train, folder / "model", test=scored, overwrite=True, do_train=True)
        return 100 * scores.get("test_f1", scores["test_accuracy"])

    first = score(start)
    as_table(data.task, pool).to_json(folder / "pool.jsonl", orient="records", lines=True)
    flags = ["--most-uncertain", str(_CHOSEN), "--output", str(folder / "next.jsonl")]
    elmo(["predict", str(folder / "model"), str(folder / "pool.jsonl"), *flags])
    chosen = [pool[json.loads(line)["line"]] for line in (folder / "next.jsonl").read_text().splitlines()]
    return first, score(start + draw.sample(pool, _CHOSEN)), score(start + chosen)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", metavar="NAME")
    args = parser.parse_args()

    logging.getLogger("modeling_elmo").setLevel(logging.ERROR)
    print("| Data | At the start | With 100 random texts | With 100 chosen texts | Seeds on which they win |")
    print("|---|---|---|---|---|")
    for data in data_sets(args.folder):
        if args.only is None or data.name in args.only:
            with tempfile.TemporaryDirectory() as folder:
                runs = [scores_of(data, seed, Path(folder)) for seed in _SEEDS]
            means = " | ".join(f"{fmean(scores):.1f}" for scores in zip(*runs, strict=True))
            wins = sum(chosen > by_chance for _, by_chance, chosen in runs)
            print(f"| {data.name} | {means} | {wins} of {len(runs)} |", flush=True)


if __name__ == "__main__":
    main()
