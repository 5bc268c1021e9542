"""Training a classifier, which is the same for single texts and for pairs."""

from statistics import fmean
from typing import Any

from ..model.modeling_bilm import IGNORED
from ..readers.labelled import Labelled
from ..text.features import Features, encode_rows
from .experiment import Experiment


def run_classifier(experiment: Experiment, train: list[Labelled], dev: list[Labelled]) -> None:
    """Train and score by accuracy. A label that only `dev` has counts as missed."""
    train_rows, dev_rows = ([list(map(experiment.words, texts)) for texts, _ in split] for split in (train, dev))
    model = experiment.model((words for row in train_rows for words in row), (label for _, label in train))
    names, numbers = model.config.label_names, model.config.label2id

    def encode(rows: list[list[list[str]]], examples: list[Labelled]) -> list[Features]:
        labelled = zip(encode_rows(experiment.tokenizer, rows), examples, strict=True)
        return [row | {"labels": numbers.get(label, IGNORED)} for row, (_, label) in labelled]

    def score(logits: Any) -> dict[str, float]:
        return {"accuracy": fmean(names[best] == label for best, (_, label) in zip(logits.argmax(1), dev, strict=True))}

    experiment.run(model, encode(train_rows, train), encode(dev_rows, dev), score)
