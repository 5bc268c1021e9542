"""Single-label and multi-label classification, and regression, of a text or a pair of texts."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from statistics import fmean, pstdev
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import ElmoError
from ..formats.labels import MAX_NUMBERED_CLASSES, canonical_label, is_continuous, is_number, with_decimal_points
from ..formats.records import Labelled, LabelledFile
from ..formats.trees import with_phrases
from ..model.elmo_ids import IGNORED
from ..text.sentences import words_of
from .data_arguments import DataArguments
from .features import Features, encode_rows
from .label_spellings import label_spellings, report_spellings
from .metrics import Annotations, precision_recall_f1, score_by_label, score_numbers
from .results import MULTI_LABEL, REGRESSION, SINGLE_LABEL, problem_type_of, text_counts_of
from .task import Plan, Result, Scored, Task

if TYPE_CHECKING:  # `elmo evaluate` runs without transformers
    from ..model.configuration_elmo import ElmoConfig
    from ..model.tokenization_elmo import ElmoTokenizer

logger = logging.getLogger(__name__)

_PROBLEM_TYPES = {"single-label": SINGLE_LABEL, "multi-label": MULTI_LABEL, "regression": REGRESSION}

_MIN_SKEW = 3  # the commonest class against the rarest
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
        "subtrees",
        "most_linear_examples",
    )
    unit = "examples"
    is_skewed = False

    @classmethod
    def text_counts_of(cls, config: ElmoConfig | None) -> tuple[int, ...]:
        return text_counts_of(config)

    @classmethod
    def read(
        cls, path: str, data: DataArguments, config: ElmoConfig | None, labels_optional: bool
    ) -> LabelledFile[Labelled]:
        problem, options = _fixed_problem(data, config), {"task": cls.name, "labels_optional": labels_optional}
        multi_label = problem == MULTI_LABEL if problem else "," in (data.label_column_name or "") or None
        file = data.open(path, text_counts=cls.text_counts_of(config), multi_label=multi_label, **options).labelled()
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
    def labels_of(cls, example: Labelled) -> Sequence[str]:
        return example.label if isinstance(example.label, tuple) else [example.label]

    @classmethod
    def plan(cls, examples: list[Labelled], data: DataArguments, config: ElmoConfig | None) -> Plan:
        problem = _fixed_problem(data, config) or _problem_of([label for _, label in examples])
        labels = None if problem == REGRESSION else super().plan(examples, data, config).labels or []
        return Plan(labels, classifier_settings(examples, problem))

    @classmethod
    def show(cls, example: Labelled) -> str:
        texts = (text if isinstance(text, str) else " ".join(text) for text in example.texts)
        return f"{', '.join(cls.labels_of(example)) or '(no label)'} for {' and '.join(map(repr, texts))}"

    def __init__(self, config: ElmoConfig, tokenizer: ElmoTokenizer) -> None:
        super().__init__(config, tokenizer)
        self.problem = problem_type_of(config)
        self.main_metric = {SINGLE_LABEL: "accuracy", MULTI_LABEL: "f1", REGRESSION: "spearman"}[self.problem]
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

    def decode(self, examples: list[Labelled], outputs: Any) -> list[Any]:
        if self.problem == REGRESSION:
            return [float(logits[0]) for logits in outputs]
        names = list(map(canonical_label, self.label_names))
        if self.problem == MULTI_LABEL:
            return [tuple(names[number] for number in np.flatnonzero(logits > 0)) for logits in outputs]
        return [names[logits.argmax()] for logits in outputs]

    def detect_class_imbalance(self, examples: list[Labelled]) -> None:
        """Judged by a file's own examples: the phrases of its trees are mostly neutral by nature."""
        counts = Counter(label for _, label in examples).values()
        if self.problem == SINGLE_LABEL and max(counts) >= _MIN_SKEW * min(counts):
            self.is_skewed, self.main_metric = True, "macro_f1"
            logger.info("The classes are skewed, so the rare ones get more weight, and macro F1 judges the model.")

    def class_weights(self, examples: list[Labelled]) -> np.ndarray:
        """Each example's. Where classes are skewed, it goes with the square root of how rare its class is."""
        counts = Counter(label for _, label in examples)
        weights = np.array([counts[label] ** -0.5 if self.is_skewed else 1 for _, label in examples], float)
        return weights / weights.mean()

    def encode_for_training(self, examples: list[Labelled], data: DataArguments, seed: int) -> list[Features]:
        """An example's weight is the number of its copies."""
        weights, rows = self.class_weights(examples), self.encode(examples)
        copies = (weights / weights.min()).round().clip(max=_MAX_COPIES).astype(int)
        return [row for row, count in zip(rows, copies, strict=True) for _ in range(count)]

    def targets(self, examples: list[Labelled]) -> np.ndarray:
        """(examples, labels): whether each has each. For a regression, its number."""
        if self.problem == REGRESSION:
            return np.array([[float(label)] for _, label in examples])
        names = list(map(canonical_label, self.label_names))
        return np.array([[name in self.labels_of(example) for name in names] for example in examples])

    def predictions(self, examples: list[Labelled], predictor: Any) -> tuple[list[Any], Scored]:
        results = list(predictor.stream(map(_as_input, examples)))
        if self.problem == REGRESSION:
            return [next(iter(result["scores"].values())) for result in results], {}
        if self.problem == MULTI_LABEL:
            return [tuple(map(canonical_label, result["labels"])) for result in results], self._scored(results)
        return [canonical_label(result["label"]) for result in results], self._scored(results)

    def candidates(self, examples: list[Labelled], predictor: Any, threshold: float) -> Scored:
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
        texts = (text if isinstance(text, str) else " ".join(text) for text in example.texts)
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
            return dict(enumerate(labels)) if self.problem == SINGLE_LABEL else {}

        return annotations_of([label for _, label in examples]), annotations_of(predictions)


def _as_input(example: Labelled) -> tuple[str | list[str], ...]:
    return tuple(text if isinstance(text, str) else list(text) for text in example.texts)


def classifier_settings(examples: list[Labelled], problem: str) -> dict[str, Any]:
    settings: dict[str, Any] = {"problem_type": problem, "trained_on_pairs": len(examples[0].texts) == 2}
    if settings["trained_on_pairs"]:
        # Dropout would lower the cosines of an alignment in training, and so raise all its predictions.
        settings |= {"classifier": "alignment", "mix_dropout": 0.0} if problem == REGRESSION else {"classifier": "esim"}
    if problem == REGRESSION:
        numbers = [float(label) for _, label in examples]
        settings |= {"target_mean": fmean(numbers), "target_deviation": pstdev(numbers) or 1.0}
        settings |= {"id2label": {0: "score"}, "label2id": {"score": 0}}
    return settings


def _fixed_problem(data: DataArguments, config: ElmoConfig | None) -> str | None:
    """That of the head, or else of the flag, if either says."""
    asked = _PROBLEM_TYPES.get(data.problem_type or "")
    if config is None:
        return asked
    if asked not in (None, problem_type_of(config)):
        raise ElmoError(f"The model's problem_type is {problem_type_of(config)}, so it cannot be {data.problem_type}.")
    return problem_type_of(config)


def _problem_of(labels: list[Any]) -> str:
    """What the labels look like. Where that is in any doubt, the choice is said, with the flag that changes it."""
    if isinstance(labels[0], tuple):
        return MULTI_LABEL
    counts = Counter(labels)
    if is_continuous(labels):
        logger.info(f"The labels are {len(counts):,} different numbers, so this is a regression (see --problem-type).")
        return REGRESSION
    amounts = [label.replace(",", ".") for label in counts if is_number(label.replace(",", "."))]
    if is_continuous(amounts) and len(amounts) > len(counts) / 2:
        odd = next(label for label in counts if not is_number(label))
        raise ElmoError(
            f"Most labels look like amounts, but {odd!r:.40} is no plain number. Fix it, or say what they are with "
            "--problem-type regression (which reads decimal commas), single-label or multi-label."
        )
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
        logger.info(f"{joined[0]!r:.40} is read as one label. If it is several, add --problem-type multi-label.")
    return SINGLE_LABEL


TASK = Classification
