"""Questions and their answers: SQuAD's JSON, and the flat form that `datasets` gives it."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import ElmoError
from ..files.reading import MAX_JSON_LINE_CHARACTERS, StrPath, is_json_object, name_of, parse_json, read_lines
from ..progress import say
from .label_values import one_spelling
from .labelled_file import LabelledFile
from .records import is_parquet, parquet_records
from .skipping import Skipped

_MOST_CHARACTERS_OUT = 10  # offsets drift by the spaces and line ends that an editor has added or dropped


class Question(NamedTuple):
    """An example for a reader.

    Attributes:
        article: Counted from 0.
        answers: Each one's start and end in the context.
    """

    article: int
    question: str
    context: str
    answers: list[tuple[int, int]]

    @property
    def answer_texts(self) -> list[str]:
        return [self.context[start:end] for start, end in self.answers]


def read_questions(path: StrPath, *, encoding: str | None = None) -> list[Question]:
    """Read the questions that have an answer. The reader cannot abstain, so SQuAD 2.0's others are skipped and counted.

    An answer whose offset is a few characters out is mended. One that is not near its offset is skipped and counted.

    Raises:
        ElmoError: If the file has another format, or no question with an answer.
    """
    return open_questions(path, encoding).examples


def open_questions(path: StrPath, encoding: str | None = None, labels_optional: bool = False) -> LabelledFile[Question]:
    name = name_of(path)
    try:
        items = list(flat_questions(_read_content(path, encoding)))
        has_labels = not labels_optional or any(_answers_of(item) for _, item in items)
        kept = _with_answers(items, name) if has_labels else {i: _question(*pair)[0] for i, pair in enumerate(items)}
    except KeyError as error:
        raise ElmoError(f"{name} is not in SQuAD's format: it lacks a key {error}.") from error
    except (TypeError, AttributeError) as error:
        raise ElmoError(f"{name} is not in SQuAD's format: a value has the wrong form ({error}).") from error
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


def _read_content(path: StrPath, encoding: str | None) -> Any:
    if is_parquet(path):
        return [record for _, record in parquet_records(path)]
    lines = list(read_lines(path, encoding, normalize=False, most_characters=MAX_JSON_LINE_CHARACTERS))
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if len(filled) > 1 and is_json_object(filled[0][1]):
        return [parse_json(line, f"{name_of(path)}, line {number}") for number, line in filled]
    return parse_json("\n".join(lines), name_of(path))


def flat_questions(content: Any) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each question's article, and its record with the context in it."""
    if isinstance(content, dict):
        content = [content] if "question" in content else content["data"]
    titles: dict[str, int] = {}
    for number, entry in enumerate(content):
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
                "Mend its answer_start"
            )
        else:
            unanswered.missing(f"{question.question!r:.60} has no answer")
    misplaced.report(sum(bool(_answers_of(item)) for _, item in items))
    if kept:
        unanswered.report(len(items))
    if mended:
        say(f"{name}: mended the answers of {mended:,} of {len(items):,} questions, whose offsets were slightly out.")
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
    spelling = one_spelling(str(value).strip())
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
        near = range(max(0, start - _MOST_CHARACTERS_OUT), start + _MOST_CHARACTERS_OUT + 1) if start >= 0 else ()
        if text.strip() and (found := [(abs(i - start), i) for i in near if context.startswith(text, i)]):
            distance, first = min(found)
            answers.append((first, first + len(text)))
            was_mended = was_mended or distance > 0
    return Question(article, question, context, answers), was_mended
