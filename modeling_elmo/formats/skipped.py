"""A few faulty records are skipped and counted. Many mean that the file is misread, and are an error."""

import logging
from collections.abc import Iterable, Iterator

from ..errors import ElmoError
from .layout import Layout
from .records import TextRecord
from .sniff.thresholds import MAX_FAULTY_SHARE, ROWS_BETWEEN_CHECKS

logger = logging.getLogger(__name__)


class Skipped:
    """Collects the problems of one file. Each is a clause that starts with its place, as in "line 3 has no label"."""

    def __init__(self, name: str, unit: str = "rows", outcome: str = "skipped {count}") -> None:
        self._name = name
        self._unit = unit
        self._outcome = outcome
        self._first: dict[str, str] = {}
        self._counts = {"faulty": 0, "missing": 0}

    def faulty(self, problem: str) -> None:
        """A record that cannot be read."""
        self._add("faulty", problem)

    def missing(self, problem: str) -> None:
        """A sound record that lacks a value, as data sets often do on purpose. Only all of them are too many."""
        self._add("missing", problem)

    def _add(self, kind: str, problem: str) -> None:
        self._first.setdefault(kind, problem)
        self._counts[kind] += 1

    def check(self, total: int) -> None:
        """Raise an error if too many of the records so far are faulty."""
        faulty = self._counts["faulty"]
        if faulty <= MAX_FAULTY_SHARE * total:
            return
        message = f"{self._name}, {self._first['faulty']}."
        if faulty > 1:
            message += f" {faulty:,} of {total:,} {self._unit} cannot be read."
        raise ElmoError(message)

    def report(self, total: int, max_missing_share: float = 1) -> None:
        """At the end of the file: log how many of its records were skipped, or raise an error."""
        self.check(total)
        missing = self._counts["missing"]
        if total and sum(self._counts.values()) >= total:
            raise ElmoError(f"{self._name} has no {self._unit} that can be used: {self._first['missing']}.")
        if missing > max_missing_share * total:
            raise ElmoError(
                f"{self._name}: {missing:,} of {total:,} {self._unit} cannot be used: {self._first['missing']}."
            )
        for kind, problem in self._first.items():
            count = f"{self._counts[kind]:,} of {total:,} {self._unit}"
            logger.warning(f"{self._name}: {self._outcome.format(count=count)}. The first: {problem}.")


def screened(
    records: Iterable[TextRecord], name: str, layout: Layout, *, keep_rows: bool = False
) -> Iterator[TextRecord]:
    """The sound records. The others are counted, and reported at the end.

    Args:
        keep_rows: Give the others too, with their empty texts, wherever a record stands for a row.
    """
    if layout.rows == "word":
        return _screened_sentences(records, name, layout)
    unit = "texts" if layout.rows == "spans" or len(layout.text_columns) > 1 else "rows"
    outcome = "{count} have no text; their results are empty" if keep_rows else "skipped {count}"
    return _screened_rows(records, Skipped(name, unit, outcome), layout, keep_rows)


def _screened_rows(
    records: Iterable[TextRecord], skipped: Skipped, layout: Layout, keep_rows: bool
) -> Iterator[TextRecord]:
    count = 0
    for count, record in enumerate(records, 1):
        if record.problem:
            skipped.faulty(f"{layout.place_of(record)} {record.problem}")
        elif record.omission:
            skipped.missing(f"{layout.place_of(record)} {record.omission}")
        if count % ROWS_BETWEEN_CHECKS == 0:
            skipped.check(count)
        if keep_rows or not (record.problem or record.omission):
            yield record
    skipped.report(count)


def _screened_sentences(records: Iterable[TextRecord], name: str, layout: Layout) -> Iterator[TextRecord]:
    """A problem costs a sentence, and an omission a word. Such a file is in memory, so it is checked first."""
    records = list(records)
    sentences = Skipped(name, "sentences")
    words = Skipped(name, "words")
    sound = []
    for record in records:
        if record.problem:
            sentences.faulty(f"{layout.place_of(record)} {record.problem}")
        elif record.omission:
            words.missing(f"{layout.place_of(record)} {record.omission}")
        else:
            sound.append(record)
    omitted = sum(record.omission is not None for record in records)
    sentences.report(len(records) - omitted)
    words.report(omitted + sum(len(record.text) for record in sound))
    return iter(sound)
