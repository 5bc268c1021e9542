"""What was read, said before training starts, so that a misread file costs seconds and not hours."""

import logging
from collections import Counter
from statistics import fmean
from textwrap import shorten
from typing import Any

from ..errors import ElmoError
from ..formats.records import LabelledFile
from ..progress import printable
from .task import Task

logger = logging.getLogger(__name__)

_MAX_LABELS_SHOWN = 20
_EXAMPLE_WIDTH = 200  # characters


def say_file(task: type[Task[Any]], file: LabelledFile[Any]) -> None:
    logger.info(f"Read {len(file.examples):,} {task.unit} from {file.name}: {file.layout}.")


def say_labels(task: Task[Any], examples: list[Any], first: Any) -> None:
    counts = Counter(label for example in examples for label in task.labels_of(example))
    if task.main_metric == "spearman":
        numbers = list(map(float, counts.elements()))
        logger.info(f"Labels: numbers from {min(numbers):g} to {max(numbers):g}, with a mean of {fmean(numbers):.3g}")
    elif counts:
        logger.info(f"Labels ({len(counts):,}): {_shares(counts, counts.total())}")
    logger.info(f"First example: {shorten(task.show(first), _EXAMPLE_WIDTH, placeholder=' …')}")


def check_labels(task: Task[Any], name: str, examples: list[Any]) -> None:
    """Report the labels of a validation or test file that the model doesn't know."""
    counts = Counter(label for example in examples for label in task.labels_of(example))
    unknown = Counter({label: count for label, count in counts.items() if label not in task.label_ids})
    if not unknown or task.main_metric == "spearman":
        return
    shares = _shares(unknown, counts.total())
    if len(unknown) == len(counts):
        known = printable(", ".join(task.label_names))
        raise ElmoError(f"The model knows none of the labels in {name}: {shares}. Its own are {known:.200}.")
    logger.info(f"{name} has labels that the training data lacks, which count as missed: {shares}")


def _shares(counts: Counter[str], total: int) -> str:
    shown = [f"{printable(label):.40} {count / total:.1%}" for label, count in counts.most_common(_MAX_LABELS_SHOWN)]
    return ", ".join(shown) + (f", and {len(counts) - len(shown):,} more" if len(counts) > len(shown) else "")
