"""Active learning by uncertainty sampling: the texts that are best to label next."""

import heapq
from collections.abc import Iterable, Iterator

from ..formats.records import TextRecord
from ..text.near_duplicates import normalized, similar_pairs
from .base_predictor import Result

CANDIDATE_THRESHOLD = 0.05  # a tagger's spans that reach it are weighed, whether or not it would give them

_MIN_SHORTLIST = 1000
_SHORTLISTED_FOR_EACH = 10  # since near-duplicates of the most uncertain texts are uncertain too


def uncertainty(result: Result) -> float:
    """For a single label, how close the best two are. Otherwise the expected number of wrong entities or labels."""
    if "label" in result:
        best, second = heapq.nlargest(2, result["scores"].values())
        return 1 - (best - second)
    if "entities" in result:
        scores = [entity["score"] for entity in result["entities"]]
    else:
        scores = list(result["scores"].values())
    return sum(min(score, 1 - score) for score in scores)


def most_uncertain(results: Iterable[tuple[TextRecord, Result]], count: int) -> list[TextRecord]:
    """The most uncertain first. None is a near-duplicate of one before it."""
    size = max(_MIN_SHORTLIST, _SHORTLISTED_FOR_EACH * count)
    shortlist = [record for record, _ in heapq.nlargest(size, _distinct(results), lambda pair: uncertainty(pair[1]))]
    if not shortlist:
        return []
    similar = similar_pairs(list(map(_text_of, shortlist)))
    chosen: list[TextRecord] = []
    excluded: set[int] = set()
    for number, record in enumerate(shortlist):
        if number not in excluded and len(chosen) < count:
            chosen.append(record)
            excluded.update(similar[number].indices.tolist())
    return chosen


def _distinct(results: Iterable[tuple[TextRecord, Result]]) -> Iterator[tuple[TextRecord, Result]]:
    """Without the empty texts, and those that repeat an earlier one."""
    seen = {hash("")}
    for record, result in results:
        key = hash(normalized(_text_of(record)))
        if key not in seen and result.get("scores") != {}:
            seen.add(key)
            yield record, result


def _text_of(record: TextRecord) -> str:
    return " ".join(text if isinstance(text, str) else " ".join(text) for text in (record.text, record.pair or ""))
