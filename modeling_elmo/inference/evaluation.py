"""A trained model's predictions for labelled examples, and their scores."""

import hashlib
import marshal
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple

from ..errors import ElmoError
from ..files.settings import Settings
from ..loading.saved_model import SavedConfig
from ..progress import TextProgress
from ..tasks.data_arguments import DataArguments
from ..tasks.examples import LabelledFile
from ..tasks.metrics import Annotations, count_entity_errors, score_by_label
from ..tasks.summary import check_labels, log_file, unmentioned_types
from ..tasks.task import Scored, Task, check_applies, task_named
from ..text.aligned import aligned
from .base_predictor import BasePredictor, HeadBackend, Result
from .inputs import Input
from .intervals import Interval, bootstrap_intervals
from .reliability import THRESHOLDS, ScoredPrediction, by_threshold, calibration_error

NOT_SHARES = ("mse", "loss", "ece")  # the other scores are shown as percentages
_WITHOUT_REFERENCES = 2  # a version of `marshal`, in which equal batches give equal bytes


def shown_score(name: str, value: float) -> str:
    if name.endswith(NOT_SHARES):
        return f"{value:.4g}"
    return f"{100 * value:.2f}"


class Evaluation(NamedTuple):
    """
    Attributes:
        scores: The totals. They are empty for examples without labels, as are `gold` and `predicted`.
        gold, predicted: The gold label and the predicted one, of each span, word or text.
        scored: The score of each predicted entity or label, for a model that gives any.
        by_threshold: The precision and recall that several thresholds would give.
        intervals: The 95% bootstrap interval of each of the task's own scores.
        error_counts: For a tagger of entities, those of each kind.
    """

    examples: list[Any]
    predictions: list[Any]
    scores: dict[str, float]
    gold: Annotations
    predicted: Annotations
    scored: Scored
    by_threshold: dict[str, dict[str, float]]
    intervals: Mapping[str, Interval] = {}
    error_counts: Mapping[str, int] = {}
    unscored_types: Collection[str] = ()

    @property
    def by_label(self) -> dict[str, dict[str, float]]:
        return score_by_label(self.gold, self.predicted)

    @property
    def scored_predictions(self) -> list[ScoredPrediction]:
        return _with_correctness(self.scored, self.gold)

    @property
    def totals(self) -> dict[str, float]:
        """The scores, with the ends of their intervals as in "f1_low" and "f1_high"."""
        ends = {
            f"{name}_{end}": value for name, each in self.intervals.items() for end, value in each._asdict().items()
        }
        return self.scores | ends | {"samples": len(self.examples)}

    def named_scores(self, prefix: str) -> dict[str, float]:
        """As Trainer names them."""
        return {f"{prefix}_{name}": value for name, value in self.totals.items()}

    def __str__(self) -> str:
        totals = [[name, shown_score(name, value)] for name, value in self.scores.items()]
        for row in totals:
            if interval := self.intervals.get(row[0]):
                row.append(f"95% interval: {shown_score(row[0], interval.low)} to {shown_score(row[0], interval.high)}")
        errors = [[kind.replace("_", " "), f"{count:,}"] for kind, count in self.error_counts.items()]
        if errors:
            errors.insert(0, ["error", "entities"])
        tables = [totals, _rows("label", self.by_label), errors, _rows("threshold", self.by_threshold)]
        return "\n\n".join(aligned(rows) for rows in tables if rows)


def _rows(heading: str, table: dict[str, dict[str, float]]) -> list[list[str]]:
    if not table:
        return []
    rows = [[heading, *next(iter(table.values()))]]
    for key, scores in table.items():
        rows.append([key or "(span)", *(_cell(name, value) for name, value in scores.items())])
    return rows


def _cell(name: str, value: float) -> str:
    if name == "support":
        return f"{value:,}"
    return shown_score(name, value)


def _with_correctness(scored: Scored, gold: Mapping[Hashable, str]) -> list[ScoredPrediction]:
    return [ScoredPrediction(score, gold.get(place) == label) for place, (label, score) in scored.items()]


def task_of(predictor: BasePredictor) -> Task:
    """Reading and scoring need only a few settings, which an export has too."""
    backend = predictor.backend
    if task := getattr(backend, "encoding", None):
        return task
    reads_either = len(backend.text_counts) > 1
    config = SavedConfig(
        name_or_path="",
        id2label=dict(enumerate(backend.labels)),
        problem_type=backend.problem_type,
        trained_on_pairs=None if reads_either else backend.text_counts == (2,),
    )
    return task_named(backend.task)(config, tokenizer=None)  # type: ignore[arg-type]


def evaluate(
    predictor: BasePredictor,
    examples: list[Any],
    has_labels: bool = True,
    unscored: Collection[str] = (),
    groups: Sequence[Hashable] | None = None,
) -> Evaluation:
    """`unscored` are entity types to leave out. `groups` are the examples' documents, which are resampled whole."""
    task = task_of(predictor)
    task.unscored_types = unscored
    predictions, scored = task.predictions(examples, predictor)
    if not has_labels:
        return Evaluation(examples, predictions, {}, {}, {}, {}, {})
    scores = task.score(examples, predictions)

    def score_of(numbers: list[int]) -> dict[str, float]:
        return task.score([examples[i] for i in numbers], [predictions[i] for i in numbers])

    intervals = bootstrap_intervals(score_of, scores, groups or range(len(examples)))
    gold, predicted = task.annotations(examples, predictions)
    error_counts = count_entity_errors(gold, predicted) if task.entity_types(task.label_names) else {}
    thresholds = {}
    if scored:
        scores["ece"] = calibration_error(_with_correctness(scored, gold))
        candidates = task.candidates(examples, predictor, min(THRESHOLDS))
        thresholds = by_threshold(_with_correctness(candidates, gold), len(gold))
    return Evaluation(
        examples, predictions, scores, gold, predicted, scored, thresholds, intervals, error_counts, unscored
    )


def evaluate_file(predictor: BasePredictor, path: str, reading: Settings, types: Collection[str] = ()) -> Evaluation:
    """This is `elmo evaluate`. `reading` has settings of `DataArguments`, and `types` are the only ones to score."""
    task = task_of(predictor)
    check_applies(type(task), reading)
    data = DataArguments(**reading, splitter=predictor.splitter.name)
    file = task.read(path, data, task.config, labels_optional=False)
    log_file(type(task), file)
    task.merge_labels(file, task.label_names, data)
    check_labels(task, file.name, file.examples)
    unscored = _other_types(task, file, types) if types else unmentioned_types(task, file)
    if predictor.backend.task in ("ner", "classification"):
        predictor = _Remembering(predictor)
    return evaluate(predictor, file.examples, unscored=unscored, groups=file.groups)


class _Remembering(BasePredictor):
    """Keeps the model's outputs, since the table of thresholds takes a second pass over the same batches."""

    def __init__(self, predictor: BasePredictor) -> None:
        self.splitter = predictor.splitter
        self._predictor = predictor
        self._backend = copy(predictor.backend)
        for name in ("tag", "classify"):
            setattr(self._backend, name, _remembered(getattr(predictor.backend, name)))

    @property
    def backend(self) -> HeadBackend:
        return self._backend

    def check_language(self, words: Iterable[str]) -> None:
        self._predictor.check_language(words)

    def stream(self, items: Iterable[Input], **options: Any) -> Iterator[Result]:
        inputs = list(items)
        with TextProgress("Evaluating", lambda: len(inputs)) as progress:
            for result in super().stream(inputs, **options):
                progress.advance(1)
                yield result


def _remembered(run: Callable[[list], Iterable]) -> Callable[[list], tuple]:
    outputs: dict[bytes, tuple] = {}

    def run_once(batch: list) -> tuple:
        key = hashlib.blake2b(marshal.dumps(batch, _WITHOUT_REFERENCES)).digest()
        if key not in outputs:
            outputs[key] = tuple(run(batch))
        return outputs[key]

    return run_once


def _other_types(task: Task, file: LabelledFile, types: Collection[str]) -> set[str]:
    labels = {label for example in file.examples for label in task.labels_of(example)}
    known = task.entity_types({*task.label_names, *labels})
    if not known:
        raise ElmoError("--types is for a tagger of entities.")
    if unknown := sorted(set(types) - known):
        raise ElmoError(f"--types has {unknown[0]}, but the types are {', '.join(sorted(known)):.200}.")
    return known - set(types)


def errors_of(evaluation: Evaluation, task: Task) -> list[dict[str, Any]]:
    """The examples that the model gets wrong. The most confident mistake in each gives its score and its rank."""
    task.unscored_types = evaluation.unscored_types
    wrong: dict[int, list[float]] = {}
    for place, (label, score) in evaluation.scored.items():
        if evaluation.gold.get(place) != label:
            wrong.setdefault(place[0] if isinstance(place, tuple) else place, []).append(score)
    errors = [
        {"example": number} | error | {"score": max(wrong.get(number, ()), default=None)}
        for number, (example, prediction) in enumerate(zip(evaluation.examples, evaluation.predictions, strict=True))
        if (error := task.error(example, prediction))
    ]
    return sorted(errors, key=lambda error: -(error["score"] or 0))
