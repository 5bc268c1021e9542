"""From a file's records to a reader's examples."""

import logging
import unicodedata
from collections.abc import Hashable

from ..errors import ElmoError
from ..formats.inputs import InputFile
from ..formats.records import Span, TextRecord
from ..formats.skipped import Skipped
from ..formats.squad import NO_OFFSET, answers_of
from .examples import LabelledFile, Question

logger = logging.getLogger(__name__)

_MAX_DRIFT = 10  # characters. Offsets drift by the spaces and line ends that an editor has added or dropped.


def questions(file: InputFile, labels_optional: bool) -> LabelledFile[Question]:
    """The reader cannot abstain, so questions without an answer are skipped and counted.

    An answer whose offset is a few characters out is fixed. One that is not near its offset is skipped and counted.
    """
    records = file.sound_records()
    given = [answers_of(record, file.name) for record in records]
    has_labels = any(given) or not labels_optional
    unanswered = Skipped(file.name, "questions")
    misplaced = Skipped(file.name, "questions")
    articles: dict[Hashable, int] = {}
    kept = []
    examples = []
    moved_count = 0
    for record, answers in zip(records, given, strict=True):
        article = articles.setdefault(_article_of(record), len(articles))
        context, spans = _located(str(record.pair), answers)
        moved_count += not {start for start, _ in spans} <= {answer.start for answer in answers}
        if spans or not has_labels:
            kept.append(record)
            examples.append(Question(article, str(record.text), context, spans))
        elif answers:
            misplaced.missing(
                f"the answer {answers[0].text!r:.40} to {record.text!r:.60} is not at character {answers[0].start} "
                "of its context. Fix its answer_start"
            )
        else:
            unanswered.missing(f"{record.text!r:.60} has no answer")

    misplaced.report(sum(map(bool, given)))
    if not examples:
        raise ElmoError(f"{file.name} has no questions with answers.")
    unanswered.report(len(records))
    if moved_count:
        logger.warning(
            f"{file.name}: fixed the offsets of the answers of {moved_count:,} of {len(records):,} questions."
        )
    return LabelledFile(file, kept, examples, [question.article for question in examples], has_labels)


def _article_of(record: TextRecord) -> Hashable:
    """The flat form has only a title, or not even that."""
    if record.document is not None:
        return record.document
    return str((record.row or {}).get("title") or record.pair)


def _located(context: str, answers: list[Span]) -> tuple[str, list[tuple[int, int]]]:
    """The context, and the start and end of each answer that can be found in it."""
    texts = [str(answer.text) for answer in answers]
    if not all(context[answer.start : answer.end] == answer.text for answer in answers):
        context = unicodedata.normalize("NFC", context)  # the file may have been decomposed since they were counted
        texts = [unicodedata.normalize("NFC", text) for text in texts]
    spans = []
    for answer, text in zip(answers, texts, strict=True):
        if answer.start == NO_OFFSET or not text.strip():
            continue
        near = range(max(0, answer.start - _MAX_DRIFT), answer.start + _MAX_DRIFT + 1)
        if distances := [(abs(start - answer.start), start) for start in near if context.startswith(text, start)]:
            _, start = min(distances)
            spans.append((start, start + len(text)))
    return context, spans
