"""Plain text: a text a line, paragraphs, or one document; and fastText's lines, as in `__label__good fine soup`."""

import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from ..errors import ElmoError
from ..files.reading import BOM
from ..text.paragraphs import sentence_spans
from .layout import Layout
from .records import WHOLE_FILE, TextRecord
from .source import Source

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")

_LINE_END = re.compile(f"(?:\r\n?|\n){BOM}?")


def is_blank(line: str) -> bool:
    return not line.removeprefix(BOM).strip()


def read_text_lines(source: Source, layout: Layout) -> Iterator[TextRecord]:
    """With a pair column, a line has two texts with a tab between them. Verbatim offsets count a byte-order mark."""
    lines = source.stream()
    if source.verbatim:
        lines = (line.rstrip("\r\n") for line in source.raw_stream())
    for number, line in enumerate(lines):
        if layout.pair_column is None or is_blank(line):
            yield TextRecord(line, number, place=number + 1)
        elif line.count("\t") == 1:
            first, second = line.split("\t")
            yield TextRecord(first, number, pair=second, place=number + 1)
        else:
            raise ElmoError(
                f"{source.name}, line {number + 1} must have two texts with a tab between them, the question or "
                "premise first."
            )


def read_document(source: Source, layout: Layout) -> Iterator[TextRecord]:
    text = "".join(source.raw_stream())
    if not source.verbatim:
        text = unicodedata.normalize("NFC", text.removeprefix(BOM))
    yield TextRecord(text, 0, place=1, document=WHOLE_FILE)


def read_paragraphs(source: Source, layout: Layout) -> Iterator[TextRecord]:
    """As they are written, each with its start in the file."""
    for number, (start, text) in enumerate(_paragraphs(source.raw_stream())):
        yield TextRecord(text, number, start=start, place=number + 1)


def paragraphs_in_cell(record: TextRecord) -> Iterator[TextRecord]:
    """Each has its row's number, and its start in the cell."""
    cell = record.text if isinstance(record.text, str) else " ".join(record.text)
    for start, text in _paragraphs(io.StringIO(cell, newline="")):
        yield record._replace(text=text, start=start, row=None)


def _paragraphs(raw_lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    start = 0
    for is_between, lines in groupby(raw_lines, is_blank):
        text = "".join(lines)
        if not is_between:
            yield start, text.rstrip()
        start += len(text)


def sentences_in(paragraph: TextRecord, language: str | None) -> Iterator[TextRecord]:
    """As they are written. The paragraph's line ends count as spaces."""
    text = str(paragraph.text)
    for start, end in sentence_spans(re.sub(f"[\r\n{BOM}]", " ", text), language):
        yield paragraph._replace(text=text[start:end], start=(paragraph.start or 0) + start)


def on_one_line(record: TextRecord) -> TextRecord:
    return record._replace(text=_LINE_END.sub(" ", str(record.text)))


def read_fasttext(source: Source, layout: Layout) -> Iterator[TextRecord]:
    for number, line in enumerate(source.stream()):
        record = TextRecord(FASTTEXT_LABEL.sub("", line).strip(), number, place=number + 1)
        if not layout.label_columns:
            yield record
        elif labels := FASTTEXT_LABEL.findall(line):
            yield record._replace(label=labels if len(labels) > 1 else labels[0])
        elif line.strip():
            yield record._replace(problem="has no __label__")


def fasttext_lines(records: Iterable[TextRecord], predictions: Iterable[Sequence[object]]) -> Iterator[str]:
    for record, labels in zip(records, predictions, strict=True):
        yield " ".join([*(f"__label__{label}" for label in labels), str(record.text)]) + "\n"
