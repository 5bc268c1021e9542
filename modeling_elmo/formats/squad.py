"""Questions and their answers: SQuAD's JSON, and the flat form that `datasets` gives it."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..errors import ElmoError
from .cells import Cell, canonical_label
from .records import Row, Span, TextRecord

NO_OFFSET = -1  # in place of one that is no number


def is_article(item: Cell) -> bool:
    return isinstance(item, dict) and "paragraphs" in item


def read_articles(articles: list[Cell], name: str) -> Iterator[Row]:
    """A row for each question, with its context, as the flat form has them."""
    place = 0
    with _naming_faults(name):
        for number, article in enumerate(articles):
            for paragraph in article["paragraphs"]:
                for question in paragraph["qas"]:
                    place += 1
                    yield Row(place, question | {"context": paragraph["context"]}, document=number)


def answers_of(record: TextRecord, name: str) -> list[Span]:
    """As the file gives them. An offset may well be wrong."""
    answers = (record.row or {}).get("answers") or []
    with _naming_faults(name):
        if isinstance(answers, dict):
            pairs = list(zip(answers["text"], map(_as_offset, answers["answer_start"]), strict=False))
        else:
            pairs = [(answer["text"], _as_offset(answer["answer_start"])) for answer in answers]
        if not all(isinstance(text, str) for text, _ in pairs):
            raise TypeError("an answer is not a string")
    return [Span(start, start + len(text), "answer", text) for text, start in pairs]


def write_answers(path: Path, records: Sequence[TextRecord], answers: Sequence[str]) -> None:
    """What SQuAD's own scoring script reads. Questions without distinct ids go by their numbers."""
    keys = [str(record.number if record.id is None else record.id) for record in records]
    if len(set(keys)) < len(keys):
        keys = [str(record.number) for record in records]
    path.write_text(json.dumps(dict(zip(keys, answers, strict=True)), indent=1) + "\n", encoding="utf-8")


@contextmanager
def _naming_faults(name: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise ElmoError(f"{name} is not in SQuAD's format: it lacks a key {error}.") from error
    except (TypeError, AttributeError) as error:
        raise ElmoError(f"{name} is not in SQuAD's format: a value has the wrong form ({error}).") from error


def _as_offset(value: Cell) -> int:
    """5, 5.0 or "5"."""
    spelling = canonical_label(str(value).strip())
    if re.fullmatch(r"[0-9]{1,12}", spelling):
        return int(spelling)
    return NO_OFFSET
