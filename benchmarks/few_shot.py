"""Train taggers and classifiers on small files with no flags, beside spaCy and BERT.

    python benchmarks/few_shot.py FOLDER --work DIR [--seeds 1 2 3] [--spacy en_core_web_lg] [--bert bert-base-cased]

The folder has pairs of files, NAME-train.* and NAME-dev.*: CoNLL for a tagger, or CSV for a classifier. No system sees
a development file before it is scored on it. Each finished run is kept in DIR, and is not repeated.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

from few_shot_peers import Predict, train_bert, train_spacy
from machine import describe_machine

from modeling_elmo import Predictor
from modeling_elmo.tasks.metrics import score_tags
from modeling_elmo.tasks.task import task_named


class DataSet(NamedTuple):
    name: str
    task: str
    train: Path
    dev: Path


class Result(NamedTuple):
    score: float
    training_seconds: float
    words_a_second: float


Train = Callable[[DataSet], Predict]


def data_sets(folder: Path) -> list[DataSet]:
    found = []
    for train in sorted(folder.glob("*-train.*")):
        task = "classification" if ".csv" in train.suffixes else "ner"
        dev = train.with_name(train.name.replace("-train.", "-dev."))
        found.append(DataSet(train.name.partition("-train.")[0], task, train, dev))
    return found


def train_ours(seed: int, data: DataSet) -> Predict:
    """A whole process, with its imports and its cross-validation."""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--train", str(data.train), "--output-dir", folder, "--seed", str(seed)]
        subprocess.run([sys.executable, "-m", "modeling_elmo", "train", data.task, *flags], check=True, stdout=2)
        predictor = Predictor.from_pretrained(folder)

    def predict(examples: Sequence[Any]) -> list:
        if data.task == "ner":
            return [result["tags"] for result in predictor.stream((example.words,) for example in examples)]
        return [result["label"] for result in predictor.stream(example.texts for example in examples)]

    return predict


def train_peer(train: Callable[[str, str, list], Predict], name: str, data: DataSet) -> Predict:
    with redirect_stdout(sys.stderr):
        return train(name, data.task, task_named(data.task).read_file(data.train).examples)


def measure(train: Train, data: DataSet) -> Result:
    examples = task_named(data.task).read_file(data.dev).examples
    began = time.perf_counter()
    predict = train(data)
    trained = time.perf_counter()
    predictions = predict(examples)
    prediction_seconds = time.perf_counter() - trained
    if data.task == "ner":
        score = score_tags(predictions, [example.tags for example in examples])["f1"]
        word_count = sum(len(example.words) for example in examples)
    else:
        score = fmean(label == example.label for label, example in zip(predictions, examples, strict=True))
        word_count = sum(len(example.texts[0].split()) for example in examples)
    return Result(100 * score, trained - began, word_count / prediction_seconds)


def kept_result(path: Path, train: Train, data: DataSet) -> Result:
    if not path.exists():
        path.write_text(json.dumps(measure(train, data)))
    return Result(*json.loads(path.read_text()))


def print_table(heading: str, sets: list[DataSet], systems: dict[str, list[Train]], work: Path) -> None:
    """A system with several runs gets their mean. Times and speeds are medians over the sets."""
    print(f"\n| {heading} | {' | '.join(data.name for data in sets)} | Mean | Seconds to train | Words a second |")
    print("|---" * (len(sets) + 4) + "|")
    for system, runs in systems.items():
        by_run = [
            [kept_result(work / f"{Path(system).name}-{number}-{data.name}.json", run, data) for data in sets]
            for number, run in enumerate(runs)
        ]
        scores = [fmean(result.score for result in results) for results in zip(*by_run, strict=True)]
        cells = [f"{score:.1f}" for score in (*scores, fmean(scores))]
        if len(runs) > 1:
            means = [fmean(result.score for result in results) for results in by_run]
            cells[-1] += f" ({min(means):.1f} to {max(means):.1f})"
        cells.append(f"{median(result.training_seconds for results in by_run for result in results):.0f}")
        cells.append(f"{median(result.words_a_second for results in by_run for result in results):,.0f}")
        print(f"| {system} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="*", default=[42], help="of our runs")
    parser.add_argument("--spacy", metavar="VECTORS", help="such as en_core_web_lg")
    parser.add_argument("--bert", metavar="NAME", help="such as google-bert/bert-base-cased")
    args = parser.parse_args()

    systems: dict[str, list[Train]] = {}
    if args.seeds:
        systems["elmo train"] = [partial(train_ours, seed) for seed in args.seeds]
    if args.spacy:
        systems["spacy train"] = [partial(train_peer, train_spacy, args.spacy)]
    if args.bert:
        systems[args.bert] = [partial(train_peer, train_bert, args.bert)]
    args.work.mkdir(parents=True, exist_ok=True)
    print(describe_machine())
    for task, heading in (("ner", "F1"), ("classification", "Accuracy")):
        if sets := [data for data in data_sets(args.folder) if data.task == task]:
            print_table(heading, sets, systems, args.work)


if __name__ == "__main__":
    main()
