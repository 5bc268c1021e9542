"""A word a line: CoNLL's columns, CoNLL-U, and their many relatives."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..text.tag_schemes import TYPED_TAG, is_span_tag
from .delimited import unquoted
from .layout import CONLLU_NAMES, Layout
from .records import UNLABELLED, TextRecord
from .source import Source

DOCUMENT_START = "-DOCSTART-"
CONLLU_ID = re.compile(r"[0-9]{1,9}([-.][0-9]+)?")
BRACKETED_NAME = re.compile(r"\(([A-Z_]+)(\*|\))|\*\)?")  # OntoNotes: (PERSON* * *) (GPE)
MISC_PREFIX = "MISC."  # of a label column that is one of its keys

_NEW_DOCUMENT = re.compile(rf"{DOCUMENT_START}|# ?newdoc\b|#begin document")
_DECLARED_COLUMNS = re.compile(r"#\s*global\.columns\s*=(.*)")
_PADDED_SEPARATORS = {"\t": re.compile(r" *\t[ \t]*"), " ": re.compile(" +")}
_LABEL_STUDIO_CELLS = ["-X-", "_"]  # between the word and its tag
_UPOS = CONLLU_NAMES.index("UPOS")
_MISC = CONLLU_NAMES.index("MISC")


class Line(NamedTuple):
    place: int  # from 1
    text: str
    cells: list[str]
    may_be_comment: bool


class Block(NamedTuple):
    """The lines between two blank ones."""

    document: int
    lines: list[Line]


class _Columns(NamedTuple):
    """A layout's columns, by their positions."""

    width: int
    word: int
    tag: int | None
    misc_key: str | None
    number: int | None
    is_conllu: bool

    @classmethod
    def of(cls, layout: Layout) -> "_Columns":
        tag = misc_key = number = None
        if layout.label_columns and layout.label_columns[0].startswith(MISC_PREFIX):
            tag = _MISC
            misc_key = layout.label_columns[0].removeprefix(MISC_PREFIX)
        elif layout.label_columns:
            tag = layout.position(layout.label_columns[0])
        if layout.id_column is not None:
            number = layout.position(layout.id_column)
        word = layout.position(layout.text_columns[0])
        return cls(len(layout.names), word, tag, misc_key, number, layout.is_conllu)

    @property
    def has_document_names(self) -> bool:
        """In the first column, where that has no other role."""
        return 0 not in (self.word, self.number, self.tag)

    def fit(self, line: Line) -> bool:
        if self.is_conllu:  # which may have more columns
            return len(line.cells) > max(self.word, self.tag or 0, self.width - 1)
        if self.number:  # as in CoNLL-2012, with a column for each of a sentence's predicates
            return len(line.cells) > max(self.word, self.tag or 0)
        return len(line.cells) == self.width


def declared_columns(lines: Iterable[str]) -> list[str]:
    """The names in CoNLL-U Plus's first line."""
    first = next((line for line in lines if line.strip()), "")
    if match := _DECLARED_COLUMNS.match(first):
        return match[1].split()
    return []


def cells_of(line: str) -> list[str]:
    """Split at tabs if there are any, else at spaces. A no-break space stays inside its word."""
    line = line.strip(" \t")
    separator = "\t" if "\t" in line else " "
    cells = line.split(separator)
    if cells[1:3] == _LABEL_STUDIO_CELLS and not any(map(is_span_tag, cells[4:])):
        return line.split(separator, 3)  # since its types may have spaces
    if "" in cells or (separator == "\t" and " " in line):  # padding, which most files lack
        return _PADDED_SEPARATORS[separator].split(line)
    return cells


def misc_of(cell: str) -> dict[str, str]:
    return {key: value for key, _, value in (item.partition("=") for item in cell.split("|")) if value}


def blocks_of(source: Source, layout: Layout) -> list[Block]:
    return source.parsed(_split_into_blocks, layout.skip_rows, layout.quoting != "none")


def _split_into_blocks(source: Source, skip_rows: int, is_quoted: bool) -> list[Block]:
    """A new document ends a block, even without a blank line."""
    blocks = []
    document = 0
    lines: list[Line] = []
    for place, text in enumerate([*source.lines()[skip_rows:], ""], skip_rows + 1):
        stripped = text.strip()
        starts_document = stripped[:1] in "#-" and bool(_NEW_DOCUMENT.match(stripped))
        if lines and (starts_document or not stripped):
            blocks.append(Block(document, lines))
            lines = []
        document += starts_document
        if stripped and not stripped.startswith(DOCUMENT_START):
            cells = cells_of(text)
            if is_quoted:
                cells = list(map(unquoted, cells))
            lines.append(Line(place, text, cells, may_be_comment=text.lstrip(" \t").startswith("#")))
    return blocks


def read_conll(source: Source, layout: Layout) -> Iterator[TextRecord]:
    """A sentence with a line that doesn't fit the columns is given as a problem, and a blank word as an omission."""
    if not layout.text_columns:  # which only an empty file has
        return
    columns = _Columns.of(layout)
    number = 0
    for document, lines in _word_lines(source, layout, columns):
        blank = [line for line in lines if _has_blank_word(line, columns)]
        for line in blank:
            yield TextRecord([], number, place=line.place, omission="has a blank word")
        for sentence in _split_at_restarts([line for line in lines if line not in blank], columns):
            if faulty := next((line for line in sentence if not columns.fit(line)), None):
                problem = (
                    f"has {len(faulty.cells)} columns, but the others have {columns.width}: {faulty.text!r:.60}. "
                    "Each line needs a word and its tag; a comment must start with #"
                )
                yield TextRecord([], number, place=faulty.place, problem=problem)
                continue
            yield TextRecord(
                [unicodedata.normalize("NFC", line.cells[columns.word]) for line in sentence],
                number,
                place=sentence[0].place,
                tags=_tags_of(sentence, columns),
                document=(document, sentence[0].cells[0] if columns.has_document_names else None),
                word_places=[line.place for line in sentence],
                word_cells=[line.cells for line in sentence],
            )
            number += 1


def _word_lines(source: Source, layout: Layout, columns: _Columns) -> Iterator[Block]:
    """Without the comments, CoNLL-U's ranges and empty nodes, and the header, which joined files repeat."""
    blocks = blocks_of(source, layout)
    header = list(layout.names) if layout.header else None
    known_tags = set()
    if columns.tag is not None:
        lines = (line for block in blocks for line in block.lines)
        sure = (line for line in lines if not line.may_be_comment and columns.fit(line) and line.cells != header)
        known_tags = {line.cells[columns.tag] for line in sure}
    has_span_tags = any(map(TYPED_TAG.match, known_tags))
    has_lower_case_tags = any(map(str.islower, known_tags))

    def is_word(line: Line) -> bool:
        if columns.number == 0 and CONLLU_ID.fullmatch(line.cells[0]):
            return line.cells[0].isdecimal()
        if not line.may_be_comment:
            return line.cells != header
        # "#" is a word, and so is a hashtag, if its line has the columns and the tag of one.
        if columns.word or len(line.cells) != columns.width or line.cells == header:
            return False
        if columns.tag is None:
            return columns.width == 1 or "=" not in line.text
        tag = line.cells[columns.tag]
        if tag in known_tags or is_span_tag(tag):
            return True
        return not has_span_tags and (has_lower_case_tags or not tag.islower())

    return (Block(document, list(filter(is_word, lines))) for document, lines in blocks)


def _has_blank_word(line: Line, columns: _Columns) -> bool:
    if len(line.cells) >= columns.width:
        return False
    cells = line.text.split("\t")
    return len(cells) == columns.width and not cells[columns.word].strip()


def _split_at_restarts(lines: list[Line], columns: _Columns) -> Iterator[list[Line]]:
    """Where the words' numbers start again, a blank line is missing."""
    start = 0
    last = -1
    for i, line in enumerate(lines):
        if columns.number is None or columns.number >= len(line.cells):
            continue
        if CONLLU_ID.fullmatch(line.cells[columns.number]):
            number = float(line.cells[columns.number].replace("-", "."))
            if number <= min(last, 1):
                yield lines[start:i]
                start = i
            last = int(number)
    if lines:
        yield lines[start:]


def _tags_of(sentence: list[Line], columns: _Columns) -> list[str]:
    if columns.tag is None:
        return []
    tags = [unicodedata.normalize("NFC", line.cells[columns.tag]) for line in sentence]
    if columns.misc_key:
        tags = [misc_of(cell).get(columns.misc_key, "_") for cell in tags]
    if columns.is_conllu:
        return [UNLABELLED if tag == "_" else tag for tag in tags]
    if columns.number and all(map(BRACKETED_NAME.fullmatch, tags)):
        return _from_brackets(tags)
    return tags


def _from_brackets(cells: list[str]) -> list[str]:
    """OntoNotes' names as IOB2."""
    tags = []
    open_type = None
    for cell in cells:
        if cell.startswith("("):
            open_type = cell.strip("(*)")
            tags.append(f"B-{open_type}")
        elif open_type:
            tags.append(f"I-{open_type}")
        else:
            tags.append("O")
        if cell.endswith(")"):
            open_type = None
    return tags


def as_cell(word: str) -> str:
    """Any space would start another column or line."""
    return re.sub(r"\s", "_", word) or "_"


def changed_lines(lines: Iterable[str], changed: Mapping[int, str]) -> Iterator[str]:
    """The lines with their ends. Some, counted from 1, are replaced."""
    return (changed.get(place, line) + "\n" for place, line in enumerate(lines, 1))


def conllu_line(cells: Sequence[str], tag: str, is_entity_tag: bool, key: str = "NER") -> str:
    """An entity tag goes into MISC, as NER=B-PER, and any other into UPOS."""
    cells = [*cells, *["_"] * (len(CONLLU_NAMES) - len(cells))]
    if is_entity_tag:
        others = [item for item in cells[_MISC].split("|") if item != "_" and not item.startswith(f"{key}=")]
        cells[_MISC] = "|".join([*others, f"{key}={tag}"])
    else:
        cells[_UPOS] = tag
    return "\t".join(cells)


def lines_with_tags(
    source: Source, layout: Layout, records: Sequence[TextRecord], predictions: Sequence[Sequence[str]]
) -> Iterator[str]:
    """In CoNLL-U the tags are replaced. Elsewhere a line ends in its tag and the predicted one, for conlleval."""
    columns = _Columns.of(layout)
    lines = source.lines()
    is_replaced = columns.is_conllu and columns.tag is not None
    repeats_gold = columns.tag is not None and (columns.tag != columns.width - 1 or bool(columns.number))
    changed = {} if is_replaced else _widened_headings(source, layout, ["gold", "prediction"][not repeats_gold :])
    for record, tags in zip(records, predictions, strict=True):
        for i, (place, cells, tag) in enumerate(zip(record.word_places, record.word_cells, tags, strict=True)):
            if columns.misc_key:
                changed[place] = conllu_line(cells, tag, is_entity_tag=True, key=columns.misc_key)
            elif is_replaced:
                changed[place] = "\t".join(tag if column == columns.tag else cell for column, cell in enumerate(cells))
            elif repeats_gold:
                changed[place] = _with_cells(lines[place - 1], [record.tags[i], tag])
            else:
                changed[place] = _with_cells(lines[place - 1], [tag])
    return changed_lines(lines, changed)


def _widened_headings(source: Source, layout: Layout, added: list[str]) -> dict[int, str]:
    """The lines that are no words, but must have as many columns."""
    changed = {}
    for place, line in enumerate(source.lines(), 1):
        if line.lstrip().startswith(DOCUMENT_START):
            changed[place] = _with_cells(line, ["O"] * (len(layout.names) + len(added) - len(line.split())))
        elif layout.header and tuple(cells_of(line)) == layout.names:
            changed[place] = _with_cells(line, added)
        elif place == 1 and declared_columns([line]):
            changed[place] = " ".join([line, *map(str.upper, added)])
    return changed


def _with_cells(line: str, cells: list[str]) -> str:
    """The line with more cells at its end."""
    has_only_spaces = "\t" not in line.strip(" \t") and " " in line.strip(" ")
    separator = " " if has_only_spaces else "\t"
    return separator.join([line.rstrip(" \t"), *cells])
