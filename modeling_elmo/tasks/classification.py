"""Single-label and multi-label classification, and regression, of a text or a pair of texts."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from statistics import fmean, pstdev
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import ElmoError
from ..files.settings import AUTO, Settings
from ..formats.annotated_copies import write_labels
from ..formats.cells import canonical_label, is_number
from ..formats.inputs import open_file
from ..formats.options import Schema
from ..model.elmo_ids import IGNORED
from ..text.sentences import words_of
from .data_arguments import DataArguments
from .examples import Labelled, LabelledFile
from .features import Features, encode_rows
from .labelled_texts import labelled_texts, with_phrases
from .labels import MAX_NUMBERED_CLASSES, is_continuous, label_spellings, report_spellings, with_decimal_points
from .metrics import Annotations, precision_recall_f1, score_by_label, score_numbers
from .results import MULTI_LABEL, REGRESSION, SINGLE_LABEL, problem_type_of, text_counts_of
from .task import Outputs, Plan, Result, Scored, Task

if TYPE_CHECKING:  # `elmo evaluate` runs without transformers
    from ..inference.base_predictor import BasePredictor
    from ..model.elmo_settings import ElmoSettings
    from ..model.tokenization_elmo import ElmoTokenizer

logger = logging.getLogger(__name__)

_PROBLEM_TYPES = {"single-label": SINGLE_LABEL, "multi-label": MULTI_LABEL, "regression": REGRESSION}

_MIN_IMBALANCE = 3  # the commonest class against the rarest
_MAX_COPIES = 10
_MIN_EXAMPLES_OF_A_CLASS = 5  # on average; numbers that are rarer than that are hardly classes


class Classification(Task[Labelled]):
    name = "classification"
    takes_teacher = True
    settings = (
        "text_column_name",
        "pair_column_name",
        "label_column_name",
        "merge_labels",
        "problem_type",
        "balance_classes",
        "subtrees",
        "most_linear_examples",
    )
    unit = "examples"

    @classmethod
    def text_counts_of(cls, config: ElmoSettings | None) -> tuple[int, ...]:
        return text_counts_of(config)

    @classmethod
    def read(
        cls, path: str, data: DataArguments, config: ElmoSettings | None, labels_optional: bool
    ) -> LabelledFile[Labelled]:
        problem = _fixed_problem(data, config)
        schema = Schema(cls.text_counts_of(config), "label", "optional" if labels_optional else "required")
        multi_label = None if problem is None else problem == MULTI_LABEL
        file = labelled_texts(
            open_file(path, data.layout_options(), schema), multi_label, labels_optional, data.skip_unreached
        )
        if problem is None:
            _check_amounts([label for _, label in file.examples])
        if problem == REGRESSION and file.has_labels:
            labels = with_decimal_points([label for _, label in file.examples])
            file.examples = [
                example._replace(label=label) for example, label in zip(file.examples, labels, strict=True)
            ]
            for label in labels:
                if not is_number(label):
                    raise ElmoError(f"{file.name} has the label {label!r:.40}, but a regression needs numbers.")
        return file

    @classmethod
    def write(cls, path: Path, file: LabelledFile[Labelled], predictions: Sequence[object]) -> None:
        write_labels(path, file.input, file.records, predictions)

    @classmethod
    def kind_of(cls, file: LabelledFile[Labelled]) -> str:
        texts, label = file.examples[0]
        inputs = "pairs of texts" if len(texts) == 2 else "single texts"
        return f"{inputs} with {'sets of labels' if isinstance(label, tuple) else 'one label each'}"

    @classmethod
    def merge_labels(cls, file: LabelledFile[Labelled], known: Collection[str], data: DataArguments) -> None:
        labels = (label for example in file.examples for label in cls.labels_of(example))
        spellings = label_spellings(labels, list(map(canonical_label, known)))
        report_spellings(file.name, spellings)
        for number, example in enumerate(file.examples):
            if not spellings.keys().isdisjoint(cls.labels_of(example)):
                merged = sorted({spellings.get(label, label) for label in cls.labels_of(example)})
                is_multi_label = isinstance(example.label, tuple)
                file.examples[number] = Labelled(example.texts, tuple(merged) if is_multi_label else merged[0])

    @classmethod
    def for_training(cls, examples: list[Labelled], data: DataArguments) -> list[Labelled]:
        return with_phrases(examples) if data.subtrees else examples

    @classmethod
    def sentences(cls, examples: list[Labelled], tokenizer: ElmoTokenizer) -> Iterable[Sequence[str]]:
        return (words_of(text, tokenizer) for texts, _ in examples for text in texts)

    @classmethod
    def texts_of(cls, examples: list[Labelled]) -> list[str]:
        return [" ".join(map(as_string, texts)) for texts, _ in examples]

    @classmethod
    def labels_of(cls, example: Labelled) -> Sequence[str]:
        if isinstance(example.label, tuple):
            return example.label
        return [example.label]

    @classmethod
    def plan(cls, examples: list[Labelled], data: DataArguments, config: ElmoSettings | None) -> Plan:
        problem = _fixed_problem(data, config) or _problem_of([label for _, label in examples])
        labels = None if problem == REGRESSION else super().plan(examples, data, config).labels or []
        return Plan(labels, classifier_settings(examples, problem))

    @classmethod
    def resolve(
        cls, requested: Settings, examples: list[Labelled], file_examples: list[Labelled], plan: Plan
    ) -> Settings:
        problem = plan.settings.get("problem_type")
        if problem is None:
            return {}
        balances = problem == SINGLE_LABEL and bool(file_examples) and bool(requested["balance_classes"])
        if balances and requested["balance_classes"] == AUTO:
            balances = detect_class_imbalance(file_examples)
        flag_value = next(name for name, value in _PROBLEM_TYPES.items() if value == problem)
        return {"problem_type": flag_value, "balance_classes": balances}

    @classmethod
    def metric_for(cls, labels: Sequence[str], data: DataArguments) -> str:
        if data.balance_classes:
            return "macro_f1"
        return {"multi-label": "f1", "regression": "spearman"}.get(str(data.problem_type), "accuracy")

    @classmethod
    def show(cls, example: Labelled) -> str:
        texts = map(as_string, example.texts)
        return f"{', '.join(cls.labels_of(example)) or '(no label)'} for {' and '.join(map(repr, texts))}"

    def __init__(self, config: ElmoSettings, tokenizer: ElmoTokenizer) -> None:
        super().__init__(config, tokenizer)
        self.problem = problem_type_of(config)
        self.is_regression = self.problem == REGRESSION
        self.text_counts = self.text_counts_of(config)
        self.label_ids = {canonical_label(name): number for name, number in self.label_ids.items()}

    def encode(self, examples: list[Labelled]) -> list[Features]:
        words = [[words_of(text, self.tokenizer) for text in texts] for texts, _ in examples]
        labelled = zip(encode_rows(self.tokenizer, words), examples, strict=True)
        return [row if label is None else row | {"labels": self._target(label)} for row, (_, label) in labelled]

    def _target(self, label: Any) -> Any:
        if self.problem == REGRESSION:
            return float(label)
        if self.problem == MULTI_LABEL:
            return [float(canonical_label(name) in label) for name in self.label_names]
        return self.label_ids.get(label, IGNORED)

    def decode(self, examples: list[Labelled], outputs: Outputs) -> list[Any]:
        if self.problem == REGRESSION:
            return [float(logits[0]) for logits in outputs]
        names = list(map(canonical_label, self.label_names))
        if self.problem == MULTI_LABEL:
            return [tuple(names[number] for number in np.flatnonzero(logits > 0)) for logits in outputs]
        return [names[logits.argmax()] for logits in outputs]

    def encode_for_training(self, examples: list[Labelled], data: DataArguments, seed: int) -> list[Features]:
        """An example's weight is the number of its copies."""
        weights = class_weights(examples, data.balance_classes)
        rows = self.encode(examples)
        copies = (weights / weights.min()).round().clip(max=_MAX_COPIES).astype(int)
        return [row for row, count in zip(rows, copies, strict=True) for _ in range(count)]

    def targets(self, examples: list[Labelled]) -> np.ndarray:
        """(examples, labels): whether each has each. For a regression, its number."""
        if self.problem == REGRESSION:
            return np.array([[float(label)] for _, label in examples])
        names = list(map(canonical_label, self.label_names))
        return np.array([[name in self.labels_of(example) for name in names] for example in examples])

    def predictions(self, examples: list[Labelled], predictor: BasePredictor) -> tuple[list[Any], Scored]:
        results = list(predictor.stream(map(_as_input, examples)))
        if self.problem == REGRESSION:
            return [next(iter(result["scores"].values())) for result in results], {}
        if self.problem == MULTI_LABEL:
            return [tuple(map(canonical_label, result["labels"])) for result in results], self._scored(results)
        return [canonical_label(result["label"]) for result in results], self._scored(results)

    def candidates(self, examples: list[Labelled], predictor: BasePredictor, threshold: float) -> Scored:
        return self._scored(predictor.stream(map(_as_input, examples), threshold=threshold))

    def _scored(self, results: Iterable[Result]) -> Scored:
        scored: Scored = {}
        for number, result in enumerate(results):
            for name in result["labels"] if self.problem == MULTI_LABEL else filter(None, [result["label"]]):
                label = canonical_label(name)
                scored[(number, label) if self.problem == MULTI_LABEL else number] = label, result["scores"][name]
        return scored

    def error(self, example: Labelled, prediction: Any) -> dict[str, Any] | None:
        if self.problem == REGRESSION:
            raise ElmoError("--errors is for taggers and classifiers, not for a regression.")
        if set(self.labels_of(example)) == set(self.labels_of(Labelled((), prediction))):
            return None
        texts = map(as_string, example.texts)
        return dict(zip(("text", "text_pair"), texts, strict=False)) | {"gold": example.label, "predicted": prediction}

    def score(self, examples: list[Labelled], predictions: list[Any]) -> dict[str, float]:
        if self.problem == REGRESSION:
            return score_numbers(predictions, [float(label) for _, label in examples])
        gold, predicted = self.annotations(examples, predictions)
        macro_f1 = fmean([scores["f1"] for scores in score_by_label(gold, predicted).values()] or [0])
        pairs = zip(predictions, (label for _, label in examples), strict=True)
        if self.problem == SINGLE_LABEL:
            return {"accuracy": fmean(prediction == label for prediction, label in pairs), "macro_f1": macro_f1}
        scores = {"accuracy": fmean(set(some) == set(labels) for some, labels in pairs)}
        return scores | precision_recall_f1(predicted.keys(), gold.keys()) | {"macro_f1": macro_f1}

    def annotations(self, examples: list[Labelled], predictions: list[Any]) -> tuple[Annotations, Annotations]:
        def annotations_of(labels: list[Any]) -> Annotations:
            if self.problem == MULTI_LABEL:
                return {(i, label): label for i, some in enumerate(labels) for label in some}
            if self.problem == SINGLE_LABEL:
                return dict(enumerate(labels))
            return {}

        return annotations_of([label for _, label in examples]), annotations_of(predictions)


def detect_class_imbalance(examples: list[Labelled]) -> bool:
    """Of a file's own examples: the phrases of its trees are mostly neutral by nature."""
    counts = Counter(label for _, label in examples).values()
    is_imbalanced = max(counts) >= _MIN_IMBALANCE * min(counts)
    if is_imbalanced:
        logger.info("The classes are imbalanced, so the rare ones get more weight, and macro F1 judges the model.")
    return is_imbalanced


def class_weights(examples: list[Labelled], balances_classes: bool) -> np.ndarray:
    """Each example's. To balance the classes, it goes with the square root of how rare its class is."""
    if not balances_classes:
        return np.ones(len(examples))
    counts = Counter(label for _, label in examples)
    weights = np.array([counts[label] ** -0.5 for _, label in examples])
    return weights / weights.mean()


def as_string(text: str | Sequence[str]) -> str:
    return text if isinstance(text, str) else " ".join(text)


def _as_input(example: Labelled) -> tuple[str | list[str], ...]:
    return tuple(text if isinstance(text, str) else list(text) for text in example.texts)


def classifier_settings(examples: list[Labelled], problem: str) -> Settings:
    has_pairs = len(examples[0].texts) == 2
    settings: Settings = {"problem_type": problem, "trained_on_pairs": has_pairs}
    if has_pairs and problem == REGRESSION:
        # Dropout would lower the cosines of an alignment in training, and so raise all its predictions.
        settings |= {"classifier": "alignment", "mix_dropout": 0.0}
    elif has_pairs:
        settings["classifier"] = "esim"
    if problem == REGRESSION:
        numbers = [float(label) for _, label in examples]
        settings |= {"target_mean": fmean(numbers), "target_deviation": pstdev(numbers) or 1.0}
        settings |= {"id2label": {0: "score"}, "label2id": {"score": 0}}
    return settings


def _fixed_problem(data: DataArguments, config: ElmoSettings | None) -> str | None:
    """That of the head, or else of the flag, if either says."""
    asked = _PROBLEM_TYPES.get(data.problem_type or "")
    if config is None:
        return asked
    if asked not in (None, problem_type_of(config)):
        raise ElmoError(f"The model's problem_type is {problem_type_of(config)}, so it cannot be {data.problem_type}.")
    return problem_type_of(config)


def _check_amounts(labels: list[Any]) -> None:
    """On the whole file, since the one odd label may be held out."""
    counts = Counter(label for label in labels if isinstance(label, str))
    if all(map(is_number, counts)):
        return
    amounts = [label.replace(",", ".") for label in counts if is_number(label.replace(",", "."))]
    if is_continuous(amounts) and len(amounts) > len(counts) / 2:
        odd = next(label for label in counts if not is_number(label))
        raise ElmoError(
            f"Most labels look like amounts, but {odd!r:.40} is no plain number. Fix it, or say what they are with "
            "--problem-type regression (which reads decimal commas), single-label or multi-label."
        )


def _problem_of(labels: list[Any]) -> str:
    """What the labels look like. Where that is in any doubt, the choice is logged, with the flag that changes it."""
    if isinstance(labels[0], tuple):
        return MULTI_LABEL
    counts = Counter(labels)
    if is_continuous(labels):
        logger.info(f"The labels are {len(counts):,} different numbers, so this is a regression (see --problem-type).")
        return REGRESSION
    if all(map(is_number, counts)):
        if len(counts) > max(MAX_NUMBERED_CLASSES, len(labels) / _MIN_EXAMPLES_OF_A_CLASS):
            raise ElmoError(
                f"The labels are {len(counts):,} different whole numbers in {len(labels):,} examples. Say whether "
                "they are amounts or classes, with --problem-type regression or --problem-type single-label."
            )
        if len(counts) > MAX_NUMBERED_CLASSES or any("." in label for label in counts):
            logger.info(
                f"The labels are {len(counts)} numbers, read as classes. For amounts, add --problem-type regression."
            )
    elif joined := [label for label in counts for mark in ",;|" if mark in label and label.split(mark)[0] in counts]:
        logger.warning(f"{joined[0]!r:.40} is read as one label. If it is several, add --problem-type multi-label.")
    return SINGLE_LABEL


class Entailment(Classification):
    """The classification of pairs, with ESIM."""

    name = "nli"
    unit = "pairs"

    @classmethod
    def text_counts_of(cls, config: ElmoSettings | None) -> tuple[int, ...]:
        return (2,)
