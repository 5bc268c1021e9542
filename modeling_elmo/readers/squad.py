"""Read questions and their answers from SQuAD's JSON."""

import unicodedata
from typing import Any, NamedTuple

from ..errors import ElmoError
from ..files.reading import StrPath, name_of, read_json
from ..progress import say


class Question(NamedTuple):
    article: int  # counted from 0
    question: str
    context: str
    answers: list[tuple[int, int]]  # each one's start and end in the context

    @property
    def answer_texts(self) -> list[str]:
        return [self.context[start:end] for start, end in self.answers]


def read_questions(path: StrPath, *, encoding: str | None = None) -> list[Question]:
    """The questions that have an answer. The reader cannot abstain, so SQuAD 2.0's others are skipped and counted."""
    name, content = name_of(path), read_json(path, encoding)
    try:
        questions = [
            _question(number, item, paragraph["context"], name)
            for number, article in enumerate(content["data"])
            for paragraph in article["paragraphs"]
            for item in paragraph["qas"]
        ]
    except KeyError as error:
        raise ElmoError(f"{name} is not in SQuAD's format: it lacks a key {error}.") from error
    except TypeError as error:
        raise ElmoError(f"{name} is not in SQuAD's format: a value has the wrong form ({error}).") from error
    answered = [question for question in questions if question.answers]
    if not answered:
        raise ElmoError(f"{name} has no questions with answers.")
    if len(answered) < len(questions):
        say(f"{name}: skipped {len(questions) - len(answered):,} of {len(questions):,} questions, which have no answer")
    return answered


def _question(article: int, item: Any, context: str, name: str) -> Question:
    question, answers = item["question"], []
    if not (isinstance(question, str) and isinstance(context, str)):
        raise TypeError("a question or a context is not a string")
    for answer in item["answers"]:
        start, text = answer["answer_start"], answer["text"]
        if start >= 0 and context[start : start + len(text)] != text:  # the file may have been decomposed since
            context, text = (unicodedata.normalize("NFC", string) for string in (context, text))
        if start < 0 or not text.strip() or context[start : start + len(text)] != text:
            raise ElmoError(
                f"{name}: the answer {text!r:.40} to {question!r:.60} is not at character {start} of its context. "
                "Mend its answer_start."
            )
        answers.append((start, start + len(text)))
    return Question(article, question, context, answers)
