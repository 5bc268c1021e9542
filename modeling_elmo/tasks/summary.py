"""What was read, logged before training starts, so that a misread file costs seconds and not hours."""

import logging
from collections import Counter
from statistics import fmean
from textwrap import shorten

from ..errors import ElmoError
from ..progress import printable
from .examples import Example, LabelledFile
from .task import Task

logger = logging.getLogger(__name__)

_MAX_LABELS_SHOWN = 20
_EXAMPLE_WIDTH = 200  # characters


def log_file(task: type[Task[Example]], file: LabelledFile[Example]) -> None:
    logger.info(f"Read {len(file.examples):,} {task.unit} from {file.name}: {file.read_as}.")


def log_labels(task: Task[Example], examples: list[Example], first: Example) -> None:
    counts = Counter(label for example in examples for label in task.labels_of(example))
    if task.is_regression:
        numbers = list(map(float, counts.elements()))
        logger.info(f"Labels: numbers from {min(numbers):g} to {max(numbers):g}, with a mean of {fmean(numbers):.3g}")
    elif counts:
        logger.info(f"Labels ({len(counts):,}): {_shares(counts, counts.total())}")
    logger.info(f"First example: {shorten(task.show(first), _EXAMPLE_WIDTH, placeholder=' …')}")


def unmentioned_types(task: Task[Example], file: LabelledFile[Example] | None) -> set[str]:
    """The model's entity types that a file never has. It may just not label them, so they are not scored."""
    if file is None or not (file.has_labels and task.entity_types(task.label_names)):
        return set()
    labels = {label for example in file.examples for label in task.labels_of(example)}
    mentioned = task.entity_types(labels)
    unmentioned = task.entity_types(task.label_names) - mentioned
    if not (mentioned and unmentioned):
        return set()
    logger.info(f"{file.name} never mentions {', '.join(sorted(unmentioned)):.200}, which the scores leave out.")
    return unmentioned


def check_labels(task: Task[Example], name: str, examples: list[Example]) -> None:
    """Report the labels of a validation or test file that the model doesn't know."""
    counts = Counter(label for example in examples for label in task.labels_of(example))
    unknown = Counter({label: count for label, count in counts.items() if label not in task.label_ids})
    if not unknown or task.is_regression:
        return
    shares = _shares(unknown, counts.total())
    if len(unknown) == len(counts):
        known = printable(", ".join(task.label_names))
        raise ElmoError(f"The model knows none of the labels in {name}: {shares}. Its own are {known:.200}.")
    logger.warning(f"{name} has labels that the training data lacks, which count as missed: {shares}")


def _shares(counts: Counter[str], total: int) -> str:
    shown = [f"{printable(label):.40} {count / total:.1%}" for label, count in counts.most_common(_MAX_LABELS_SHOWN)]
    if len(counts) > len(shown):
        shown.append(f"and {len(counts) - len(shown):,} more")
    return ", ".join(shown)
