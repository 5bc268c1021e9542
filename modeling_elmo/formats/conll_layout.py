"""Which column of a CoNLL-like file holds the words, and which the tags, by what the file shows of itself."""

import re
from collections import Counter, defaultdict
from itertools import pairwise
from typing import NamedTuple

from ..errors import ElmoError
from ..text.tag_schemes import is_span_tag
from .table import plain_name
from .tags import OUTSIDE_NAMES, TAG_NAMES, WORD_NAMES, names_words_and_tags

CellRows = list[list[list[str]]]  # each a list of rows of cells

CONLLU_NAMES = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
CONLLU_ID = re.compile(r"[0-9]{1,9}([-.][0-9]+)?")
BRACKETED_NAME = re.compile(r"\(([A-Z_]+)(\*|\))|\*\)?")  # OntoNotes: (PERSON* * *) (GPE)

_ONTONOTES_NUMBER, _ONTONOTES_NAMES = 2, 10
_NEARLY_ALL = 0.95
_MAX_NESTED_SHARE = 1 / 3  # of the words in outer entities; GermEval's inner ones have a twentieth


class Layout(NamedTuple):
    """
    Attributes:
        word, tag: The columns, from 0. A file of bare words has no tag.
        number: The column that counts each sentence's words, if one does.
        names: Of the columns, if the file or its format names them.
        key: The key of CoNLL-U's MISC that has the tags, if one does.
        entity_keys: All its keys that have entity tags.
    """

    word: int
    tag: int | None
    number: int | None
    width: int
    names: list[str]
    key: str | None = None
    entity_keys: tuple[str, ...] = ()

    @property
    def is_conllu(self) -> bool:
        return self.number == 0 and self.names[:2] == ["ID", "FORM"]

    def __str__(self) -> str:
        def shown(column: int) -> str:
            return f"column {column}" + (f" ({self.names[column]})" if column < len(self.names) else "")

        tags = "no tags" if self.tag is None else f"tags from {shown(self.tag)}"
        if self.key:
            tags += f", under {self.key}"
        elif self.entity_keys:
            tags += f". MISC has entity tags too: for those, add --label-column {self.entity_keys[0]}"
        return f"a word a line; words from {shown(self.word)}, and {tags}"


def choose_layout(
    sentences: CellRows, names: list[str] | None, word: str | None, tag: str | None, name: str, needs_tags: bool
) -> Layout:
    """`names` are the file's own for its columns. `word` and `tag` are the user's choices, by name or number."""
    widths = Counter(len(cells) for rows in sentences for cells in rows)
    width = len(names) if names else widths.most_common(1)[0][0]
    if not names and _is_conllu(sentences):
        names, width = list(CONLLU_NAMES), len(CONLLU_NAMES)
    names = names or []
    sentences = [whole for rows in sentences if (whole := [cells for cells in rows if len(cells) >= width])]
    columns = [[cells[place] for rows in sentences for cells in rows] for place in range(width)]

    number = _number_column(sentences, width, names)
    word_column = _given(word, "--text-column", names, max(widths), name)
    misc = _misc_values(columns[-1]) if names == list(CONLLU_NAMES) else {}
    key = tag if tag in misc and _named([str(tag)], names) is None else None
    tag_column = width - 1 if key else _given(tag, "--label-column", names, max(widths) if names else width, name)
    if word_column is None:
        word_column = _named(WORD_NAMES, names)
    if word_column is None:
        word_column = _word_column(sentences, columns, number, tag_column)
    if tag_column is None and needs_tags:
        tag_column = _tag_column(columns, names, word_column, number, name)
    if word_column == tag_column:
        raise ElmoError(f"{name} has its words in column {tag_column}. Check --text-column and --label-column.")
    entity_keys = tuple(key for key, values in misc.items() if _has_spans(values))
    return Layout(word_column, tag_column, number, width, names, key, entity_keys)


def misc_of(cell: str) -> dict[str, str]:
    return {key: value for key, _, value in (item.partition("=") for item in cell.split("|")) if value}


def _misc_values(column: list[str]) -> dict[str, list[str]]:
    values = defaultdict(list)
    for cell in column:
        for key, value in misc_of(cell).items():
            values[key].append(value)
    return values


def is_header(first: list[str], rows: list[list[str]]) -> bool:
    """By usual names of words and tags or, as in HIPE, by a name of words and any other above entity tags."""
    if names_words_and_tags(first):
        return True
    columns = zip(*(cells for cells in rows if len(cells) == len(first)), strict=True)
    above_spans = [cell for cell, column in zip(first, columns, strict=False) if _has_spans(list(column))]
    is_data = any(is_span_tag(cell) or cell in OUTSIDE_NAMES for cell in above_spans)
    return plain_name(first[0]) in WORD_NAMES and bool(above_spans) and not is_data


def _given(choice: str | None, flag: str, names: list[str], width: int, name: str) -> int | None:
    if choice is None:
        return None
    if re.fullmatch(r"-?[0-9]{1,9}", choice) and -width <= int(choice) < width:
        return int(choice) % width
    if (place := _named([choice], names)) is None:
        known = ", ".join(names) or f"0 to {width - 1}"
        raise ElmoError(f"{name} has no tag column or word column {choice}, which {flag} names. It has {known}.")
    return place


def _named(wanted: tuple[str, ...] | list[str], names: list[str]) -> int | None:
    plain = [plain_name(name).rpartition(":")[2] for name in names]  # CoNLL-U Plus has names like CONLL:NE
    found = (plain.index(name) for name in (plain_name(name).rpartition(":")[2] for name in wanted) if name in plain)
    return next(found, None)


def _is_conllu(sentences: CellRows) -> bool:
    rows = [cells for rows in sentences for cells in rows]
    fitting = sum(len(cells) >= len(CONLLU_NAMES) and bool(CONLLU_ID.fullmatch(cells[0])) for cells in rows)
    return fitting > len(rows) / 2 and not _counts_words(sentences, _ONTONOTES_NUMBER, len(CONLLU_NAMES))


def _counts_words(sentences: CellRows, place: int, width: int) -> bool:
    """Whether nearly every cell of the column is one more than the cell above it, or starts again."""
    cells = [row[place] for rows in sentences for row in rows if len(row) >= width]
    if sum(bool(CONLLU_ID.fullmatch(cell)) for cell in cells) < _NEARLY_ALL * len(cells):
        return False
    numbers = [int(cell) for cell in cells if cell.isascii() and cell.isdecimal() and len(cell) < 10]
    steps = sum(later == earlier + 1 for earlier, later in pairwise(numbers))
    restarts = sum(later != earlier + 1 and later <= 1 for earlier, later in pairwise(numbers))
    return steps > 0 and steps + restarts >= _NEARLY_ALL * (len(numbers) - 1) and numbers.count(0) <= len(sentences)


def _number_column(sentences: CellRows, width: int, names: list[str]) -> int | None:
    if names:
        return 0 if plain_name(names[0]) == "id" and "FORM" in names else None
    # A word and a tag must be left after it.
    places = range(min(_ONTONOTES_NUMBER + 1, width - 2))
    return next((place for place in reversed(places) if _counts_words(sentences, place, width)), None)


def _has_spans(cells: list[str]) -> bool:
    tags = [cell for cell in cells if cell not in OUTSIDE_NAMES]
    return any("-" in tag for tag in tags) and sum(map(is_span_tag, tags)) >= _NEARLY_ALL * len(tags)


def _word_column(sentences: CellRows, columns: list[list[str]], number: int | None, tag: int | None) -> int:
    if number is not None:
        return number + 1
    if len(columns) > 1 and (tag == 0 or (tag is None and _has_spans(columns[0]) and not _has_spans(columns[-1]))):
        return 1
    # The name of a document or a sentence stays the same from word to word.
    neighbours = [(first[0], second[0]) for rows in sentences for first, second in pairwise(rows)]
    is_a_name = len(neighbours) > 1 and all(first == second for first, second in neighbours)
    return 1 if len(columns) > 2 and is_a_name and tag != 1 else 0


def _tag_column(columns: list[list[str]], names: list[str], word: int, number: int | None, name: str) -> int | None:
    if (named := _named(TAG_NAMES, names)) is not None:
        return named
    if len(columns) > _ONTONOTES_NAMES + 1 and all(map(BRACKETED_NAME.fullmatch, columns[_ONTONOTES_NAMES])):
        return _ONTONOTES_NAMES
    others = [place for place in range(len(columns)) if place not in (word, number)]
    after = [place for place in others if place > word] or others
    if not after:
        return None

    with_spans = [place for place in others if _has_spans(columns[place])]
    with_spans = [
        place for place in with_spans if names or place - 1 not in with_spans or not _is_nested(columns, place)
    ]
    filled = [
        place for place in after if not OUTSIDE_NAMES.issuperset(columns[place]) and not _is_nested(columns, place)
    ]
    if (
        number is None
        and not (names and with_spans)
        and filled
        and (filled[-1] == after[-1] or filled[-1] in with_spans)
    ):
        return filled[-1]  # the last, as in CoNLL-2003, unless it is empty or holds nested entities
    candidates = with_spans or filled or [place for place in after if "O" in columns[place]][:1] or after[-1:]
    if len(candidates) > 1:
        samples = {place: " ".join(list(dict.fromkeys(columns[place]))[:3]) for place in candidates}
        shown = " or ".join(f"{names[place] if names else place} ({tags})" for place, tags in samples.items())
        raise ElmoError(f"{name} may have its tags in column {shown:.300}. Choose one with --label-column.")
    return candidates[0]


def _is_nested(columns: list[list[str]], place: int) -> bool:
    """Whether a column has a few entities that all lie inside those of the column before it."""
    if not (place and _has_spans(columns[place - 1]) and _has_spans(columns[place])):
        return False
    outer, inner = ([cell not in OUTSIDE_NAMES for cell in columns[side]] for side in (place - 1, place))
    types = [{cell[2:5] for cell in columns[side]} for side in (place - 1, place)]  # GermEval has LOC and LOCderiv
    inside = sum(first and second for first, second in zip(outer, inner, strict=True))
    is_few = sum(inner) <= _MAX_NESTED_SHARE * sum(outer)
    return is_few and inside >= _NEARLY_ALL * sum(inner) and bool((types[0] & types[1]) - {""})
