"""Labels as files spell them: in several letter cases, as numbers, as missing values, and several in one cell."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from ..formats.cells import Cell, canonical_label, is_number

logger = logging.getLogger(__name__)

Label = str | tuple[str, ...]

MAX_NUMBERED_CLASSES = 10  # ratings go up to ten; more distinct fractions than that are measurements
_NO_AGREEMENT = "-"  # SNLI's label where the annotators disagreed
_WORDS_FOR_MISSING = {"na", "n/a", "nan", "null", "none"}
_ENTAILMENT_IDS = {"-1", "0", "1", "2"}  # as `datasets` numbers them, with -1 for no label


def folded_label(label: str) -> str:
    """Without what a slip of the hand would change: the letter case, the Unicode form and a final full stop."""
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".") or label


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


def is_continuous(labels: Iterable[str]) -> bool:
    distinct = set(labels)
    if len(distinct) <= MAX_NUMBERED_CLASSES or not all(map(is_number, distinct)):
        return False
    return not all(float(label).is_integer() for label in distinct)


def with_decimal_points(labels: Sequence[str]) -> list[str]:
    """Amounts such as 4,5 as 4.5. If every comma has three digits after it, they may be thousands, and stay."""
    with_commas = [label for label in labels if "," in label]
    if all(re.search(r",[0-9]{3}$", label) for label in with_commas):
        return list(labels)
    return [label.replace(",", ".") if is_number(label.replace(",", ".")) else label for label in labels]


def single_labels(values: Sequence[Cell], file_name: str, is_entailment: bool) -> list[Label | None]:
    """Each value as a label, or None if it stands for a missing one."""
    labels = ["" if value is None else canonical_label(str(value).strip()) for value in values]
    distinct = set(labels) - {"", _NO_AGREEMENT}
    doubtful = sorted(label for label in distinct if label.casefold() in _WORDS_FOR_MISSING)
    if is_continuous(distinct.difference(doubtful)):
        distinct.difference_update(doubtful)
    elif doubtful and doubtful[0].casefold() != "none":  # which is a usual name for a class
        logger.warning(f"{file_name}: {doubtful[0]!r} is read as a label. If it means none, empty those cells.")
    if is_entailment and distinct <= _ENTAILMENT_IDS:
        distinct.discard("-1")
    return [label if label in distinct else None for label in labels]


def label_sets(values: Sequence[Cell]) -> list[Label | None]:
    """Each value as a set of labels: a list, a multi-hot list of 0 and 1, or a cell like "a|b"."""
    lists = [[canonical_label(str(item).strip()) for item in _as_list(value)] for value in values]
    items = {item for some in lists for item in some}
    has_repeats = any(len(set(some)) < len(some) for some in lists)
    if items <= {"0", "1"} and has_repeats and len(set(map(len, lists))) == 1:
        lists = [[str(place) for place, item in enumerate(some) if item == "1"] for some in lists]
    return [tuple(sorted(set(some) - {""})) for some in lists]


def _as_list(value: Cell) -> list[Cell]:
    if value is None or isinstance(value, list):
        return value or []
    return [part.strip(" '\"") for part in re.split(r"[,;|]", str(value).strip("[] "))]  # pandas writes ['a', 'b']


def indicator_labels(cells: Mapping[str, Cell]) -> Label | None:
    """The names of the columns that hold 1 or true. None if any holds something that is neither that nor 0 or false."""
    marks = {column: canonical_label(str(value).strip().lower()) for column, value in cells.items()}
    if not set(marks.values()) <= {"0", "1", "false", "true"}:
        return None
    return tuple(sorted(column for column, mark in marks.items() if mark in ("1", "true")))
