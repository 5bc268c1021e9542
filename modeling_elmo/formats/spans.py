"""Texts with labelled character offsets, as annotation tools keep them, turned into tagged sentences."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

from ..errors import ElmoError
from ..files.reading import BOM
from ..files.writing import to_json, write_lines
from ..model.elmo_splitting import WordSplitter, as_tasks_read
from ..text.segmentation import sentence_starts
from ..text.sentences import is_unspaced
from ..text.split_text import SplitText
from ..text.tag_schemes import spans_of
from .records import LabelledFile, TaggedSentence
from .skipping import Skipped
from .source import Source

_SECOND_UTF16_UNIT = re.compile("(?<=[\U00010000-\U0010ffff])")


class Span(NamedTuple):
    """`text` is what the file says that the offsets cover, if it does."""

    start: int
    end: int
    label: str
    text: str | None = None


class SpannedText(NamedTuple):
    place: str  # for messages
    text: str
    spans: list[Span]


def spanned_file(source: Source, texts: Sequence[SpannedText], layout: str) -> LabelledFile[TaggedSentence]:
    """The sentences and words are those that prediction would make, but that a span's edge also cuts a word."""
    name, texts = source.name, _with_python_offsets(texts)
    is_chinese = source.options.splitter == "moses" and is_unspaced(text for _, text, _ in texts)
    splitter = WordSplitter("characters" if is_chinese else source.options.splitter, task_rules=True)
    misfits = Skipped(name, "spans", "{count} don't fit their text, so their sentences are left out")
    nested = Skipped(name, "spans", "{count} overlap a longer one, which is kept")

    examples, places = [], []  # each example's text and words' offsets
    for place, text, spans in texts:
        fitting, unfit = [], []
        for span in spans:
            if trimmed := _trimmed(text, span):
                fitting.append(trimmed)
            else:
                misfits.missing(f"{place} has {span.label} at {span.start} to {span.end}, {_shown(text, span)}")
                unfit.append(span)
        outer = _outer(fitting, lambda span: nested.missing(f"{place} has {span.label} on {_shown(text, span)}"))  # noqa: B023
        for offsets, sentence in _sentences(SplitText.of(text, splitter), outer, unfit):
            examples.append(sentence)
            places.append((text, offsets))

    total = sum(len(spans) for _, _, spans in texts)
    misfits.report(total, most_missing_share=0.5)
    nested.report(total)
    if not examples:
        raise ElmoError(f"{name} has no annotated texts.")

    def write(path: Path, predictions: Sequence[Sequence[str]]) -> None:
        """As doccano imports it."""
        records: dict[int, dict[str, object]] = {}
        for (text, offsets), example, predicted in zip(places, examples, predictions, strict=True):
            record = records.setdefault(id(text), {"text": text, "label": [], "prediction": []})
            for key, tags in (("label", example.tags), ("prediction", predicted)):
                triples = [[offsets[first][0], offsets[last][1], label] for label, first, last in spans_of(tags)]
                record[key] += triples  # type: ignore[operator]
        write_lines(path, (to_json(record) + "\n" for record in records.values()))

    return LabelledFile(name, examples, layout, ".jsonl", write, groups=[text for text, _ in places])


def _with_python_offsets(texts: Sequence[SpannedText]) -> list[SpannedText]:
    """Tools count in code points or UTF-16 units, and before or after they tidy a text. The spans show which."""
    tidyings: list[Callable[[str], str]] = [str, _with_plain_line_ends, _composed]
    readings = list(product(tidyings, [False, True]))
    read = [[_read(text, *reading) for reading in readings] for text in texts]
    fits = [list(map(_fit, candidates)) for candidates in read]
    in_all = list(map(sum, zip(*fits, strict=True)))
    best_first = sorted(range(len(in_all)), key=lambda reading: -in_all[reading])
    return [candidates[max(best_first, key=fit.__getitem__)] for candidates, fit in zip(read, fits, strict=True)]


def _with_plain_line_ends(text: str) -> str:
    return text.removeprefix(BOM).replace("\r\n", "\n")


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", _with_plain_line_ends(text))


def _read(given: SpannedText, tidy: Callable[[str], str], in_utf16: bool) -> SpannedText:
    text, spans = tidy(given.text), given.spans
    if in_utf16 and _SECOND_UTF16_UNIT.search(text):
        units = _SECOND_UTF16_UNIT.sub("\udc00", text)
        spans = [
            Span(start - units.count("\udc00", 0, start), end - units.count("\udc00", 0, end), label, own)
            for start, end, label, own in spans
        ]
    return SpannedText(given.place, text, spans)


def _fit(given: SpannedText) -> int:
    """A point for each span that fits, and another if it needs no trimming."""
    trimmed = [_trimmed(given.text, span) for span in given.spans]
    return sum(bool(after) + (after == before) for before, after in zip(given.spans, trimmed, strict=True))


def _trimmed(text: str, span: Span) -> Span | None:
    """Without any spaces at its edges. None if it has other words than the file says, or only a part of a word."""
    covered = text[span.start : span.end]
    if not (0 <= span.start < span.end <= len(text) and covered.strip()):
        return None
    if span.text is not None and _bare(span.text) != _bare(covered):
        return None
    start, end = span.end - len(covered.lstrip()), span.start + len(covered.rstrip())
    return span._replace(start=start, end=end) if _can_cut(text, start) and _can_cut(text, end) else None


def _bare(text: str) -> str:
    """Label Studio writes a line end as a backslash and an n."""
    return unicodedata.normalize("NFC", "".join(text.replace("\\n", "").split()))


def _can_cut(text: str, place: int) -> bool:
    """Not between two letters, two digits, or a letter and its accent."""
    if not 0 < place < len(text):
        return True
    pair = text[place - 1 : place + 1]
    kinds = "".join(unicodedata.category(character)[0] for character in pair)
    is_spaced_script = not any(is_unspaced([character]) for character in pair)
    return not (kinds[1] == "M" or kinds == "NN" or (kinds in ("LL", "ML") and is_spaced_script))


def _shown(text: str, span: Span) -> str:
    covered = f"{text[span.start : span.end]!r:.60}"
    return covered if span.text in (None, text[span.start : span.end]) else f"{covered} for {span.text!r:.60}"


def _outer(spans: Iterable[Span], on_overlap: Callable[[Span], None]) -> list[Span]:
    kept, taken = [], set[int]()
    for span in sorted(dict.fromkeys(spans), key=lambda span: span.start - span.end):
        if taken.isdisjoint(range(span.start, span.end)):
            kept.append(span)
            taken.update(range(span.start, span.end))
        else:
            on_overlap(span)
    return kept


def _sentences(
    split: SplitText, spans: list[Span], unfit: list[Span]
) -> Iterator[tuple[list[tuple[int, int]], TaggedSentence]]:
    """Each with its words' offsets. None ends inside a span, and one that an `unfit` span touches is left out."""
    text, words, offsets, _ = _cut_at(split, {edge for span in spans for edge in span[:2]})
    span_at = {place: span for span in spans for place in range(span.start, span.end)}
    owners = [span_at.get(start) for start, _ in offsets]
    tags = [
        f"{'I' if span is before else 'B'}-{unicodedata.normalize('NFC', span.label)}" if span else "O"
        for before, span in pairwise([None, *owners])
    ]
    starts = [start for start in sentence_starts(text, words, offsets) if words and tags[start][0] != "I"]
    for first, stop in pairwise([*starts, len(words)]):
        start, end = offsets[first][0], offsets[stop][0] if stop < len(words) else float("inf")
        if not any(span.start < end and span.end > start for span in unfit):
            yield offsets[first:stop], TaggedSentence(words[first:stop], tags[first:stop])


def _cut_at(split: SplitText, edges: set[int]) -> SplitText:
    words, offsets = [], []
    for word, (start, end) in zip(split.words, split.offsets, strict=True):
        pieces = list(pairwise([start, *sorted(edges.intersection(range(start + 1, end))), end]))
        offsets += pieces
        words += [word] if len(pieces) == 1 else [as_tasks_read(split.string[slice(*piece)]) for piece in pieces]
    return SplitText(split.string, words, offsets)
