"""Standoff annotation, whose spans are kept apart from their text: brat, WebAnno TSV 3 and spaCy's DocBin."""

import re
from collections.abc import Hashable, Iterator
from pathlib import Path

from ..errors import ElmoError
from ..files.reading import files_matching, read_lines, read_raw_lines
from .conll import Line, blocks_of
from .layout import SUFFIXES, Layout
from .records import Span, TextRecord
from .source import Source

# A span in fragments has "start end;start end". It fits its text if only spaces lie between them.
_BRAT_SPAN = re.compile(r"T\S*\s+(?P<label>\S+) (?P<start>\d+) (?:\d+;\d+ )*(?P<end>\d+)(?:\s+(?P<text>.*))?")

_WEBANNO_LAYER = re.compile(r"#T_SP=(?:[^|]*\.)?(?P<name>[^|.]+)\|?(?P<features>.*)")
_WEBANNO_WORD = re.compile(r"\d+-\d+(?P<is_part>\.\d+)?\s+(?P<start>\d+)-(?P<end>\d+)\s")
_WEBANNO_ANNOTATION = re.compile(r"(?P<label>(?:\\.|[^|\[\\])+)(?:\[(?P<id>\d+)\])?")
_WEBANNO_WORD_COLUMN = 2  # which the features follow

_SPAN_CATEGORIZER_KEY = "sc"


def brat_files(source: Source) -> list[Path]:
    """The .ann files, each of which lies beside its .txt."""
    return [file for file in files_matching(str(source.path)) if file.suffix.lower() in SUFFIXES["brat"]]


def read_brat(source: Source, layout: Layout) -> Iterator[TextRecord]:
    root = Path(source.path) if source.is_folder else Path(source.path).parent
    for number, path in enumerate(brat_files(source)):
        text_path = path.with_suffix(".txt")
        text = "".join(read_raw_lines(text_path, layout.encoding))
        spans = list(_brat_spans(path, layout)) if layout.rows == "spans" else []
        yield TextRecord(text, number, text_path.relative_to(root).as_posix(), place=number + 1, spans=spans)


def _brat_spans(path: Path, layout: Layout) -> Iterator[Span]:
    """Relations, events and notes are passed over."""
    for place, line in enumerate(map(str.strip, read_lines(path, layout.encoding)), 1):
        if match := _BRAT_SPAN.fullmatch(line):
            yield Span(int(match["start"]), int(match["end"]), match["label"], match["text"])
        elif re.match(r"T\d", line):
            raise ElmoError(f"{path}, line {place} should be like 'T1 PER 0 4 Mira', but is {line!r:.60}.")


def webanno_features(lines: list[str]) -> tuple[str, ...]:
    """Those of the span layers, such as NamedEntity.value. They come first, and a layer without any has a column."""
    layers = filter(None, (_WEBANNO_LAYER.match(line.strip()) for line in lines))
    return tuple(f"{layer['name']}.{feature}" for layer in layers for feature in layer["features"].split("|"))


def read_webanno(source: Source, layout: Layout) -> Iterator[TextRecord]:
    column = None
    if layout.label_columns:
        column = _WEBANNO_WORD_COLUMN + 1 + layout.position(layout.label_columns[0])
    blocks = ([line for line in block.lines if not line.may_be_comment] for block in blocks_of(source, layout))
    for number, lines in enumerate(filter(None, blocks)):
        text, spans = _webanno_sentence(lines, column, source.name)
        yield TextRecord(text, number, place=lines[0].place, spans=spans)


def _webanno_sentence(lines: list[Line], column: int | None, name: str) -> tuple[str, list[Span]]:
    """The text is made from the words, as the file's offsets count UTF-16 units from the top of the document."""
    text = ""
    spans: dict[Hashable, Span] = {}
    last_end = shift = 0
    for line in lines:
        offsets = _WEBANNO_WORD.match(line.text)
        if not offsets or len(line.cells) <= (column or _WEBANNO_WORD_COLUMN):
            raise ElmoError(f"{name}, line {line.place} is no line of WebAnno TSV: {line.text!r:.60}.")
        word = _unescaped(line.cells[_WEBANNO_WORD_COLUMN])
        if not offsets["is_part"]:
            if text and int(offsets["start"]) > last_end:
                text += " "
            shift = len(text) - int(offsets["start"])
            last_end = int(offsets["end"])
            text += word
        if column is None or line.cells[column] == "_":
            continue
        start = int(offsets["start"]) + shift
        for found in _WEBANNO_ANNOTATION.finditer(line.cells[column]):
            if found["label"] != "*":  # a span whose feature was left empty
                key = found["id"] or (line.place, found.start())
                span = spans.get(key, Span(start, start, _unescaped(found["label"])))
                spans[key] = span._replace(end=start + len(word))
    return text, list(spans.values())


def _unescaped(cell: str) -> str:
    return re.sub(r"\\([\\\[\]|_;*-])", r"\1", cell)


def read_doc_bin(source: Source, layout: Layout) -> Iterator[TextRecord]:
    return iter(source.parsed(_doc_bin_records))


def _doc_bin_records(source: Source) -> list[TextRecord]:
    try:
        from spacy import tokens, vocab
    except ImportError as error:
        raise ElmoError(f"Reading {source.name} needs spaCy: pip install spacy.") from error
    try:
        docs = list(tokens.DocBin().from_bytes(Path(source.path).read_bytes()).get_docs(vocab.Vocab()))
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, or of another kind"
        raise ElmoError(f"Cannot read {source.name} as a DocBin: {cause}.") from error
    records = []
    for number, doc in enumerate(docs):
        found = doc.ents or doc.spans.get(_SPAN_CATEGORIZER_KEY, ())
        spans = [Span(span.start_char, span.end_char, span.label_, span.text) for span in found]
        missing = [Span(token.idx, token.idx + len(token), "") for token in doc if not token.ent_iob]
        if _SPAN_CATEGORIZER_KEY in doc.spans and not doc.ents:
            missing = []
        records.append(TextRecord(doc.text, number, place=number + 1, spans=spans, unlabelled=missing))
    return records
