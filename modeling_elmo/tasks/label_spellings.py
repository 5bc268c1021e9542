"""Labels that differ only in letter case or a final full stop, as Positive and positive do, are one label."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable

from ..formats.labels import folded_label

logger = logging.getLogger(__name__)


def label_spellings(labels: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """The spelling to use for each label that needs another: the model's own, or else the commonest.

    A label that the model knows exactly as it is spelt always stays.
    """
    commonest_first = [label for label, _ in Counter(labels).most_common()]
    preferred: dict[str, str] = {}
    for label in (*known, *commonest_first):
        preferred.setdefault(folded_label(label), label)
    spellings = {label: preferred[folded_label(label)] for label in commonest_first if label not in known}
    return {label: spelling for label, spelling in spellings.items() if spelling != label}


def describe_spellings(spellings: dict[str, str]) -> str:
    return ", ".join(f"{label!r} as {spelling!r}" for label, spelling in spellings.items())


def report_spellings(file_name: str, spellings: dict[str, str]) -> None:
    if spellings:
        logger.info(f"{file_name}: reading {describe_spellings(spellings):.300}")
