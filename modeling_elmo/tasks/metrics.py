"""Metrics for `evaluate`, loaded from this package so that they need no network."""

from pathlib import Path
from typing import Any

from ..errors import ElmoError


def load_metric(name: str) -> Any:
    """An `evaluate` metric. "tagging" takes lists of tags; it gives accuracy, and for spans precision, recall, F1."""
    if name != "tagging":
        raise ElmoError(f"There is no metric named {name!r}. The only one is 'tagging'.")
    import evaluate

    return evaluate.load(str(Path(__file__).with_name("tagging_metric.py")), keep_in_memory=True)
