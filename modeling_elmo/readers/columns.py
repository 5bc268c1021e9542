"""Read tagged sentences from CoNLL columns and CoNLL-U."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ..errors import ElmoError
from ..files.reading import StrPath, name_of, read_lines
from ..text.tag_schemes import is_span_scheme, to_iob2

_CONLLU_ID = re.compile(r"\d+([-.]\d+)?")
_CONLLU_COLUMNS, _CONLLU_WORD, _CONLLU_TAG = 10, 1, 3


class TaggedSentence(NamedTuple):
    words: list[str]
    tags: list[str]


class _Row(NamedTuple):
    number: int
    text: str
    cells: list[str]


def read_tagged(path: StrPath, *, tag_column: int | None = None, encoding: str | None = None) -> list[TaggedSentence]:
    """The sentences of a file with a word a line and blank lines between them. Span tags come out as IOB2.

    The word is in the first column and the tag in the last; in CoNLL-U they are FORM and UPOS.
    `tag_column` names another, counted from 0.
    """
    name = name_of(path)
    blocks = list(_blocks(path, encoding))
    sure = [row for block in blocks for row in block if not row.text.startswith("#")]
    if not sure:
        raise ElmoError(f"{name} has no tagged words.")
    width = len(sure[0].cells)
    is_conllu = width == _CONLLU_COLUMNS and bool(_CONLLU_ID.fullmatch(sure[0].cells[0]))
    word_column, usual = (_CONLLU_WORD, _CONLLU_TAG) if is_conllu else (0, -1)
    column = usual if tag_column is None else tag_column
    if width < 2 or not -width <= column < width:
        raise ElmoError(f"{name}, line {sure[0].number} has no tag column. Separate columns with tabs or spaces.")
    for row in sure:
        if len(row.cells) != width:
            raise ElmoError(
                f"{name}, line {row.number} has {len(row.cells)} columns, but line {sure[0].number} has {width}: "
                f"{row.text!r:.60}. Each line needs a word and its tag; a note must start with #."
            )
    known_tags = {row.cells[column] for row in sure}
    has_spans = _check_scheme(name, [(row.number, row.cells[column]) for row in sure])

    def is_word(row: _Row) -> bool:
        if is_conllu:
            return row.cells[0].isdecimal()  # not a comment, a range or an empty node
        if not row.text.startswith("#"):
            return True
        # "#" is a word, and so is a hashtag, if the line looks like the others.
        if len(row.cells) != width:
            return False
        tag = row.cells[column]
        return tag in known_tags or (is_span_scheme([tag]) if has_spans else not tag.islower())

    sentences = []
    for block in blocks:
        if rows := [row.cells for row in block if is_word(row)]:
            tags = [cells[column] for cells in rows]
            sentences.append(
                TaggedSentence([cells[word_column] for cells in rows], to_iob2(tags) if has_spans else tags)
            )
    return sentences


def _blocks(path: StrPath, encoding: str | None) -> Iterator[list[_Row]]:
    def is_break(line: tuple[int, str]) -> bool:
        return not line[1].strip() or line[1].lstrip().startswith("-DOCSTART-")

    for between, lines in groupby(enumerate(read_lines(path, encoding), 1), is_break):
        if not between:
            yield [_Row(number, line.lstrip(" \t"), _cells(line)) for number, line in lines]


def _cells(line: str) -> list[str]:
    """Split at tabs if there are any, else at spaces. A no-break space stays inside its word."""
    line = line.strip(" \t")
    return re.split(r" *\t[ \t]*" if "\t" in line else " +", line)


def _check_scheme(name: str, tags: list[tuple[int, str]]) -> bool:
    """Whether the tags mark spans. One mistyped tag must not turn entities into parts of speech."""
    odd = [(number, tag) for number, tag in tags if not is_span_scheme([tag])]
    if odd and len(odd) < len(tags) / 2 and any(tag.startswith(("B-", "I-")) for _, tag in tags):
        number, tag = odd[0]
        raise ElmoError(f"{name}, line {number} has the tag {tag!r}, where the others are like O, B-PER and I-PER.")
    return not odd
