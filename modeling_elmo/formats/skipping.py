"""A few faulty records are skipped and counted. Many mean that the file is misread, and are an error."""

import logging

from ..errors import ElmoError

logger = logging.getLogger(__name__)

_MAX_FAULTY_SHARE = 0.05  # real corpora have a stray line in thousands; a wrong separator spoils far more


class Skipped:
    """Collects the problems of one file. Each is a clause that starts with its place, as in "line 3 has no label"."""

    def __init__(self, name: str, unit: str = "rows", outcome: str = "skipped {count}") -> None:
        self._name, self._unit, self._outcome = name, unit, outcome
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
        if faulty > _MAX_FAULTY_SHARE * total:
            others = f" {faulty:,} of {total:,} {self._unit} cannot be read." if faulty > 1 else ""
            raise ElmoError(f"{self._name}, {self._first['faulty']}.{others}")

    def report(self, total: int, most_missing_share: float = 1) -> None:
        """At the end of the file: say how many of its records were skipped, or raise an error."""
        self.check(total)
        if total and sum(self._counts.values()) >= total:
            raise ElmoError(f"{self._name} has no {self._unit} that can be used: {self._first['missing']}.")
        if (missing := self._counts["missing"]) > most_missing_share * total:
            raise ElmoError(
                f"{self._name}: {missing:,} of {total:,} {self._unit} cannot be used: {self._first['missing']}."
            )
        for kind, problem in self._first.items():
            count = f"{self._counts[kind]:,} of {total:,} {self._unit}"
            logger.info(f"{self._name}: {self._outcome.format(count=count)}. The first: {problem}.")
