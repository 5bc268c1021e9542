"""From texts with labelled character offsets to tagged sentences, and back."""

import logging
import math
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, pairwise
from pathlib import Path

from ..errors import ElmoError
from ..formats.annotated_copies import write_spans
from ..formats.inputs import InputFile
from ..formats.records import UNLABELLED, Span
from ..formats.skipped import Skipped
from ..formats.spans import aligned_span, cuts_word
from ..model.elmo_splitting import Offsets, WordSplitter, as_tasks_read
from ..text.segmentation import sentence_starts
from ..text.sentences import is_unspaced
from ..text.split_text import SplitText
from ..text.tag_schemes import spans_of
from .examples import LabelledFile, TaggedSentence
from .unreached import reached_count

logger = logging.getLogger(__name__)

_MAX_MISALIGNED_SHARE = 0.5


def aligned_sentences(file: InputFile, splitter_name: str, skips_unreached: bool) -> LabelledFile[TaggedSentence]:
    """The sentences and words are those that prediction would make, but that a span's edge also cuts a word."""
    texts = file.sound_records()
    texts = texts[: reached_count([bool(record.spans) for record in texts], file, "span", skips_unreached)]
    if splitter_name == "moses" and is_unspaced(str(record.text) for record in texts):
        splitter_name = "characters"
    splitter = WordSplitter(splitter_name, task_rules=True)
    skipped = Skipped(
        file.name, "spans", "{count} don't fit their text, so only their sentences' other spans are learnt"
    )
    overlaps = Skipped(file.name, "spans", "{count} overlap a longer one, which is kept")

    records = []
    examples = []
    word_offsets = []
    cut_count = 0
    for record in texts:
        text = str(record.text)
        place = file.layout.place_of(record)
        aligned = {span: aligned_span(text, span) for span in record.spans}
        misaligned = [span for span in record.spans if aligned[span] is None]
        outer, inner = _outer_and_inner(filter(None, aligned.values()))
        for span in misaligned:
            skipped.missing(f"{place} has {span.label} at {span.start} to {span.end}, {_shown(text, span)}")
        for span in inner:
            overlaps.missing(f"{place} has {span.label} on {_shown(text, span)}")
        cut_count += sum(cuts_word(text, span) for span in outer)
        for offsets, sentence in _sentences(SplitText.of(text, splitter), outer, misaligned, record.unlabelled):
            records.append(record)
            examples.append(sentence)
            word_offsets.append(offsets)

    span_count = sum(len(record.spans) for record in texts)
    try:
        skipped.report(span_count, _MAX_MISALIGNED_SHARE)
    except ElmoError as error:
        raise ElmoError(f"{error} --offset-unit, --offset-end and --offset-text say how offsets count.") from error
    if cut_count and splitter_name != "characters":
        logger.warning(
            f"{file.name}: {cut_count:,} of {span_count:,} spans end inside a word, which is cut there. Prediction "
            "finds only whole words, unless you train with --splitter characters."
        )
    overlaps.report(span_count)
    if not examples:
        raise ElmoError(f"{file.name} has no annotated texts.")
    return LabelledFile(file, records, examples, [str(record.text) for record in records], word_offsets=word_offsets)


def write_aligned(path: Path, file: LabelledFile[TaggedSentence], predictions: Sequence[Sequence[str]]) -> None:
    def spans(tags: Sequence[str], offsets: Offsets) -> list[Span]:
        return [Span(offsets[first][0], offsets[last][1], label) for label, first, last in spans_of(tags)]

    texts = []
    sentences = zip(file.records, file.examples, predictions, file.word_offsets, strict=True)
    for record, of_record in groupby(sentences, lambda sentence: sentence[0]):
        gold = []
        predicted = []
        for _, example, tags, offsets in of_record:
            gold += spans(example.tags, offsets)
            predicted += spans(tags, offsets)
        texts.append((str(record.text), gold, predicted))
    write_spans(path, texts)


def _shown(text: str, span: Span) -> str:
    covered = text[span.start : span.end]
    if span.text in (None, covered):
        return f"{covered!r:.60}"
    return f"{covered!r:.60} for {span.text!r:.60}"


def _outer_and_inner(spans: Iterable[Span]) -> tuple[list[Span], list[Span]]:
    """Of two that overlap, the longer is the outer one."""
    outer = []
    inner = []
    taken: set[int] = set()
    for span in sorted(dict.fromkeys(spans), key=lambda span: span.start - span.end):
        if taken.isdisjoint(range(span.start, span.end)):
            outer.append(span)
            taken.update(range(span.start, span.end))
        else:
            inner.append(span)
    return outer, inner


def _sentences(
    split: SplitText, spans: list[Span], misaligned: list[Span], unlabelled: Sequence[Span]
) -> Iterator[tuple[Offsets, TaggedSentence]]:
    """Each with its words' offsets. None ends inside a span, and one without any label is left out.

    A misaligned span may have meant any words of its sentence, so none of those is learnt as O.
    """
    text, words, offsets, _ = _cut_at(split, {edge for span in spans for edge in (span.start, span.end)})
    tags = _tags(offsets, spans)
    unlabelled_places = {place for span in unlabelled for place in range(span.start, span.end)}
    starts = [start for start in sentence_starts(text, words, offsets) if words and tags[start][0] != "I"]
    for first, stop in pairwise([*starts, len(words)]):
        start = offsets[first][0]
        end = offsets[stop][0] if stop < len(words) else math.inf
        is_doubtful = any(span.start < end and span.end > start for span in misaligned)
        for word in range(first, stop):
            if tags[word] == "O" and (is_doubtful or offsets[word][0] in unlabelled_places):
                tags[word] = UNLABELLED
        if set(tags[first:stop]) != {UNLABELLED}:
            yield offsets[first:stop], TaggedSentence(words[first:stop], tags[first:stop])


def _tags(offsets: Offsets, spans: list[Span]) -> list[str]:
    span_at = {place: span for span in spans for place in range(span.start, span.end)}
    tags = []
    for previous, span in pairwise([None, *(span_at.get(start) for start, _ in offsets)]):
        if span is None:
            tags.append("O")
        else:
            prefix = "I" if span is previous else "B"
            tags.append(f"{prefix}-{unicodedata.normalize('NFC', span.label)}")
    return tags


def _cut_at(split: SplitText, edges: set[int]) -> SplitText:
    if edges.issubset(chain.from_iterable(split.offsets)):
        return split
    words = []
    offsets = []
    for word, (start, end) in zip(split.words, split.offsets, strict=True):
        pieces = list(pairwise([start, *sorted(edges.intersection(range(start + 1, end))), end]))
        offsets += pieces
        if len(pieces) == 1:
            words.append(word)
        else:
            words += [as_tasks_read(split.string[first:stop]) for first, stop in pieces]
    return SplitText(split.string, words, offsets)
