"""Questions and their answers: SQuAD's JSON, and the flat form that `datasets` gives it."""

import json
import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import ElmoError
from .labels import canonical_label
from .records import LabelledFile, Question
from .skipping import Skipped
from .source import Source

logger = logging.getLogger(__name__)

_MAX_CHARACTERS_OUT = 10  # offsets drift by the spaces and line ends that an editor has added or dropped


def read_squad(entries: list[Any], source: Source) -> LabelledFile[Question]:
    """From articles, or flat questions. The reader cannot abstain, so those without an answer are skipped and counted.

    An answer whose offset is a few characters out is mended. One that is not near its offset is skipped and counted.
    """
    name, labels_optional = source.name, source.options.labels_optional
    with _as_squad(name):
        items = list(_flat_questions(entries))
        has_labels = not labels_optional or any(_answers_of(item) for _, item in items)
        kept = _with_answers(items, name) if has_labels else {i: _question(*pair)[0] for i, pair in enumerate(items)}
    if not kept:
        raise ElmoError(f"{name} has no questions with answers.")

    def write(path: Path, predictions: Sequence[str]) -> None:
        """What SQuAD's own scoring script reads."""
        ids = [str(items[i][1].get("id", i)) for i in kept]
        keys = ids if len(set(ids)) == len(ids) else list(map(str, kept))
        path.write_text(json.dumps(dict(zip(keys, predictions, strict=True)), indent=1) + "\n", encoding="utf-8")

    questions = list(kept.values())
    articles = [question.article for question in questions]
    return LabelledFile(name, questions, "SQuAD's questions", ".json", write, articles, has_labels)


def squad_records(entries: list[Any], name: str) -> list[dict[str, Any]]:
    """A record for each question, with its context."""
    with _as_squad(name):
        return [record for _, record in _flat_questions(entries)]


@contextmanager
def _as_squad(name: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise ElmoError(f"{name} is not in SQuAD's format: it lacks a key {error}.") from error
    except (TypeError, AttributeError) as error:
        raise ElmoError(f"{name} is not in SQuAD's format: a value has the wrong form ({error}).") from error


def _flat_questions(entries: list[Any]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each question's article, and its record with the context in it."""
    titles: dict[str, int] = {}
    for number, entry in enumerate(entries):
        if "question" in entry:
            yield titles.setdefault(entry.get("title") or entry["context"], len(titles)), entry
            continue
        for paragraph in entry["paragraphs"]:
            for item in paragraph["qas"]:
                yield number, item | {"context": paragraph["context"]}


def _with_answers(items: list[tuple[int, dict[str, Any]]], name: str) -> dict[int, Question]:
    """The questions by their place in the file."""
    kept, mended = {}, 0
    unanswered, misplaced = Skipped(name, "questions"), Skipped(name, "questions")
    for place, (article, item) in enumerate(items):
        question, was_mended = _question(article, item)
        if question.answers:
            kept[place], mended = question, mended + was_mended
        elif answers := _answers_of(item):
            text, start = answers[0]
            misplaced.missing(
                f"the answer {text!r:.40} to {question.question!r:.60} is not at character {start} of its context. "
                "Fix its answer_start"
            )
        else:
            unanswered.missing(f"{question.question!r:.60} has no answer")
    misplaced.report(sum(bool(_answers_of(item)) for _, item in items))
    if kept:
        unanswered.report(len(items))
    if mended:
        logger.info(
            f"{name}: mended the answers of {mended:,} of {len(items):,} questions, whose offsets were slightly out."
        )
    return kept


def _answers_of(item: dict[str, Any]) -> list[tuple[str, int]]:
    answers = item.get("answers") or []
    if isinstance(answers, dict):
        pairs = list(zip(answers["text"], answers["answer_start"], strict=False))
    else:
        pairs = [(answer["text"], answer["answer_start"]) for answer in answers]
    return [(text, _as_offset(start)) for text, start in pairs]


def _as_offset(value: Any) -> int:
    """5, 5.0 or "5". Anything else is -1, at which no answer is found."""
    spelling = canonical_label(str(value).strip())
    return int(spelling) if re.fullmatch(r"[0-9]{1,12}", spelling) else -1


def _question(article: int, item: dict[str, Any]) -> tuple[Question, bool]:
    """With the answers that can be found, and whether any had to be moved."""
    question, context, given = item["question"], item["context"], _answers_of(item)
    if not (isinstance(question, str) and isinstance(context, str)):
        raise TypeError("a question or a context is not a string")
    if not all(start >= 0 and context.startswith(text, start) for text, start in given):
        context = unicodedata.normalize("NFC", context)  # the file may have been decomposed since they were counted
        given = [(unicodedata.normalize("NFC", text), start) for text, start in given]

    answers, was_mended = [], False
    for text, start in given:
        near = range(max(0, start - _MAX_CHARACTERS_OUT), start + _MAX_CHARACTERS_OUT + 1) if start >= 0 else ()
        if text.strip() and (found := [(abs(i - start), i) for i in near if context.startswith(text, i)]):
            distance, first = min(found)
            answers.append((first, first + len(text)))
            was_mended = was_mended or distance > 0
    return Question(article, question, context, answers), was_mended
