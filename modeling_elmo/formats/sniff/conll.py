"""Whether a file has a word a line, and which of its columns hold the words and the tags."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import fmean

from ...errors import ElmoError
from ...text.tag_schemes import OUTSIDE_NAMES, is_span_tag
from ..cells import plain_name
from ..conll import (
    BRACKETED_NAME,
    CONLLU_ID,
    DOCUMENT_START,
    MISC_PREFIX,
    Line,
    blocks_of,
    cells_of,
    declared_columns,
    misc_of,
)
from ..conll2012 import NUMBER_COLUMN, WORD_COLUMN, has_conll2012_columns
from ..delimited import split_line
from ..layout import CONLLU_NAMES, Layout, distinct_keys
from ..options import LayoutOptions, Quoting, Schema
from ..source import Source
from .names import TAG_NAMES, WORD_HEADINGS, WORD_NAMES, ColumnNames, Tiers, is_position, names_words_and_tags
from .tags import has_entity_tags, looks_like_tags
from .thresholds import (
    MAJORITY,
    MAX_DISTINCT_TAG_SHARE,
    MAX_NESTED_SHARE,
    MAX_TITLE_ROWS,
    MIN_CONLLU_COLUMNS,
    MIN_REGULAR_SHARE,
    NEARLY_ALL,
    SAMPLE_SIZE,
)

Sentences = list[list[list[str]]]  # each a list of rows of cells

_ONTONOTES_NAME_COLUMN = 10
_QUOTED_QUOTE = '""""'  # as a spreadsheet saves the word "


def looks_like_conll(head: Source) -> bool:
    lines = list(filter(str.strip, head.lines()))
    if declared_columns(lines) or lines[0].startswith((DOCUMENT_START, "#begin document")):
        return True
    above = lines[: MAX_TITLE_ROWS + 1]
    if any(names_words_and_tags(split_line(line, delimiter)) for line in above for delimiter in ",;"):
        return False
    blocks = _without_comments(head, Layout(format="conll", quoting=_quoting(lines)))
    rows = [line.cells for block in blocks for line in block]
    if rows and not names_words_and_tags(rows[0]) and _is_header(rows[0], rows[1:]):
        blocks = list(filter(None, [blocks[0][1:], *blocks[1:]]))
    return bool(blocks) and (_has_word_numbers(blocks) or _has_tags(blocks))


def _without_comments(source: Source, layout: Layout) -> list[list[Line]]:
    blocks = ([line for line in block.lines if not line.may_be_comment] for block in blocks_of(source, layout))
    return list(filter(None, blocks))


def _quoting(lines: Sequence[str]) -> Quoting:
    has_quoted_quote = any(line.startswith(f"{_QUOTED_QUOTE}\t") or f"\t{_QUOTED_QUOTE}\t" in line for line in lines)
    if has_quoted_quote and not any('"' in cells_of(line) for line in lines):
        return "per-line"
    return "none"


def _has_word_numbers(blocks: list[list[Line]]) -> bool:
    """As CoNLL-U has first, or CoNLL-2012 after a document and a part."""
    lines = [line for block in blocks for line in block]
    if all(line.text.count("\t") + 1 >= MIN_CONLLU_COLUMNS and CONLLU_ID.fullmatch(line.cells[0]) for line in lines):
        return True
    if not all(has_conll2012_columns(line.cells) and line.cells[1].isdecimal() for line in lines):
        return False
    return [line.cells[NUMBER_COLUMN] for line in lines[:2]] in (["0"], ["0", "0"], ["0", "1"])


def _has_tags(blocks: list[list[Line]]) -> bool:
    """Single words in even columns: with one of tags, or in sentences that blank lines end."""
    lines = [line for block in blocks for line in block]
    ((width, _),) = Counter(len(line.cells) for line in lines).most_common(1)
    rows = [line.cells for line in lines if len(line.cells) == width]
    is_one_paragraph = len(rows) == 1 and width > 2  # any word of which, such as CD, may look like a tag
    if width < 2 or is_one_paragraph or len(rows) < NEARLY_ALL * len(lines):
        return False
    has_tags = any(map(looks_like_tags, zip(*rows, strict=True)))
    single_share = fmean(" " not in "".join(cells) for cells in rows)  # a few words, as New York, have a space
    if single_share < (MAJORITY if has_tags else NEARLY_ALL):
        return False
    has_sentences = 1 < len(blocks) < len(lines)
    has_tabs = all("\t" in line.text for line in lines)
    if names_words_and_tags(lines[0].cells):  # with tabs, that may be a table's header
        return not has_tabs or (has_sentences and (has_tags or plain_name(lines[0].cells[0]) != "text"))
    last = [cells[-1] for cells in rows]
    ends_in_labels = len(set(last)) <= MAX_DISTINCT_TAG_SHARE * len(last) or "".join(last).isupper()
    return has_tags or (has_sentences and (has_tabs or ends_in_labels))


def _is_header(first: list[str], rows: list[list[str]]) -> bool:
    """By usual names of words and tags or, as in HIPE, by a name of words and any other above entity tags."""
    if names_words_and_tags(first):
        return True
    columns = zip(*(cells for cells in rows if len(cells) == len(first)), strict=True)
    above_tags = [cell for cell, column in zip(first, columns, strict=False) if has_entity_tags(column)]
    is_data = any(is_span_tag(cell) or cell in OUTSIDE_NAMES for cell in above_tags)
    return plain_name(first[0]) in WORD_HEADINGS and bool(above_tags) and not is_data


def sniff_conll(source: Source, layout: Layout, options: LayoutOptions, schema: Schema) -> Layout:
    """The whole file is looked at, since a column may be empty for a long while."""
    quoting = options.quoting or _quoting(source.lines())
    layout = replace(layout, rows="word", quoting=quoting, skip_rows=options.skip_rows or 0)
    if schema.annotation == "brackets":
        names = tuple(map(str, range(WORD_COLUMN + 1)))
        return replace(layout, names=names, text_columns=(str(WORD_COLUMN),), id_column=str(NUMBER_COLUMN))

    sentences = [[line.cells for line in block] for block in _without_comments(source, layout)]
    names = tuple(declared_columns(source.lines()))
    if sentences and not names:
        rows = [cells for sentence in sentences[:SAMPLE_SIZE] for cells in sentence]
        has_header = _is_header(rows[0], rows[1:]) if options.header is None else options.header
        if has_header:
            names = tuple(sentences[0].pop(0))
            layout = replace(layout, header=True)
    if any(sentences):
        return _Columns(sentences, names, source.name).with_roles(layout, options, schema)
    if schema.reads_labels:
        raise ElmoError(f"{source.name} has no tagged words.")
    return layout


class _Columns:
    """The cells of a file's regular lines, by their positions.

    Args:
        names: The file's own for its columns, if it has any.
    """

    def __init__(self, sentences: Sentences, names: tuple[str, ...], file_name: str) -> None:
        widths = Counter(len(cells) for rows in sentences for cells in rows)
        self._names = names or (CONLLU_NAMES if _is_conllu(sentences) else ())
        self._width = len(self._names) or widths.most_common(1)[0][0]
        self._max_width = max(widths) if self._names else self._width
        self._file_name = file_name
        self._sentences = [whole for rows in sentences if (whole := [row for row in rows if len(row) >= self._width])]
        self._cells = [[row[i] for rows in self._sentences for row in rows] for i in range(self._width)]

    def with_roles(self, layout: Layout, options: LayoutOptions, schema: Schema) -> Layout:
        number = self._given(options.id_column_name, "--id-column")
        if number is None:
            number = self._number_column()
        misc = self._misc_values()
        label = options.label_column_name
        is_misc_key = label in misc and not self._named([[str(label)]], "--label-column")
        tag = self._width - 1 if is_misc_key else self._given(label, "--label-column")
        word = self._given(
            next(iter(options.columns), options.text_column_name), options.columns_flag or "--text-column"
        )
        if word is None:
            word = self._word_column(number, tag)
        if tag is None:
            tag = self._tag_column(word, number, schema)
        if word == tag:
            raise ElmoError(f"{self._file_name} has its words in column {tag}. Check --text-column and --label-column.")

        names = self._names or tuple(map(str, range(self._width)))
        keys = [*distinct_keys(names), *map(str, range(len(names), self._max_width))]
        layout = replace(layout, names=names, text_columns=(keys[word],))
        if number is not None:
            layout = replace(layout, id_column=keys[number])
        if is_misc_key:
            return replace(layout, label_columns=(f"{MISC_PREFIX}{label}",))
        if tag is not None:
            layout = replace(layout, label_columns=(keys[tag],))
        entity_keys = [key for key, values in misc.items() if has_entity_tags(values)]
        if entity_keys and schema.reads_labels:
            return replace(layout, hint=f"MISC has entity tags too: for those, add --label-column {entity_keys[0]}")
        return layout

    def _given(self, column: str | None, flag: str) -> int | None:
        if column is None:
            return None
        if is_position(column) and -self._max_width <= int(column) < self._max_width:
            return int(column) % self._max_width
        if found := self._named([[column.rpartition(":")[2]]], flag):
            return found[0]
        known = ", ".join(self._names) or f"0 to {self._width - 1}"
        raise ElmoError(f"{self._file_name} has no column {column}, which {flag} names. It has {known}.")

    def _named(self, tiers: Tiers, flag: str) -> list[int]:
        """The one column with such a name, or none. CoNLL-U Plus has names like CONLL:NE."""
        columns = ColumnNames([name.rpartition(":")[2] for name in self._names], self._file_name)
        key = columns.usual(tiers, flag)
        return [] if key is None else [columns.keys.index(key)]

    def _misc_values(self) -> dict[str, list[str]]:
        values = defaultdict(list)
        if self._names == CONLLU_NAMES:
            for cell in self._cells[-1]:
                for key, value in misc_of(cell).items():
                    values[key].append(value)
        return values

    def _number_column(self) -> int | None:
        if self._names:
            if plain_name(self._names[0]) == "id" and "FORM" in self._names:
                return 0
            return None
        positions = range(min(NUMBER_COLUMN + 1, self._width - 2))  # a word and a tag must be left after it
        return next((i for i in reversed(positions) if _counts_words(self._sentences, i, self._width)), None)

    def _word_column(self, number: int | None, tag: int | None) -> int:
        if named := self._named(WORD_NAMES, "--text-column"):
            return named[0]
        if number is not None:
            return number + 1
        if self._width > 1 and (tag == 0 or (tag is None and self._starts_with_tags())):
            return 1
        # The name of a document or a sentence stays the same from word to word.
        neighbours = [(first[0], second[0]) for rows in self._sentences for first, second in pairwise(rows)]
        starts_with_name = len(neighbours) > 1 and all(first == second for first, second in neighbours)
        if self._width > 2 and starts_with_name and tag != 1:
            return 1
        return 0

    def _starts_with_tags(self) -> bool:
        return any(test(self._cells[0]) and not test(self._cells[-1]) for test in (has_entity_tags, looks_like_tags))

    def _tag_column(self, word: int, number: int | None, schema: Schema) -> int | None:
        """Even unread tags help to tell a hashtag from a comment, but then two candidates are no reason to stop."""
        try:
            candidates = self._named(TAG_NAMES, "--label-column") or self._tag_candidates(word, number)
        except ElmoError:
            if schema.reads_labels:
                raise
            return None
        if len(candidates) > 1 and schema.reads_labels:
            shown = " or ".join(map(self._shown, candidates))
            raise ElmoError(f"{self._file_name} may have its tags in column {shown:.300}. Choose with --label-column.")
        return candidates[0] if len(candidates) == 1 else None

    def _shown(self, position: int) -> str:
        name = self._names[position] if self._names else position
        return f"{name} ({' '.join(list(dict.fromkeys(self._cells[position]))[:3])})"

    def _tag_candidates(self, word: int, number: int | None) -> list[int]:
        cells = self._cells
        if self._width > _ONTONOTES_NAME_COLUMN + 1 and all(
            map(BRACKETED_NAME.fullmatch, cells[_ONTONOTES_NAME_COLUMN])
        ):
            return [_ONTONOTES_NAME_COLUMN]
        others = [i for i in range(self._width) if i not in (word, number)]
        after = [i for i in others if i > word] or others
        with_entities = [i for i in others if has_entity_tags(cells[i])]
        if not self._names:
            with_entities = [i for i in with_entities if i - 1 not in with_entities or not self._is_nested(i)]
        filled = [i for i in after if not OUTSIDE_NAMES.issuperset(cells[i]) and not self._is_nested(i)]

        # As in CoNLL-2003, the tags are last, unless that column is empty or holds nested entities.
        follows_conll2003 = number is None and not (self._names and with_entities)
        if follows_conll2003 and filled and filled[-1] in (after[-1], *with_entities):
            return filled[-1:]
        return with_entities or filled or [i for i in after if "O" in cells[i]][:1] or after[-1:]

    def _is_nested(self, position: int) -> bool:
        """Whether a column has a few entities that all lie inside those of the column before it."""
        if not (position and has_entity_tags(self._cells[position - 1]) and has_entity_tags(self._cells[position])):
            return False
        columns = self._cells[position - 1 : position + 1]
        outer, inner = ([cell not in OUTSIDE_NAMES for cell in column] for column in columns)
        outer_types, inner_types = ({cell[2:5] for cell in column} for column in columns)  # as LOC, and LOCderiv
        inside_count = sum(first and second for first, second in zip(outer, inner, strict=True))
        is_few = sum(inner) <= MAX_NESTED_SHARE * sum(outer)
        return is_few and inside_count >= MIN_REGULAR_SHARE * sum(inner) and bool((outer_types & inner_types) - {""})


def _is_conllu(sentences: Sentences) -> bool:
    rows = [cells for sentence in sentences for cells in sentence]
    fitting = sum(len(cells) >= len(CONLLU_NAMES) and bool(CONLLU_ID.fullmatch(cells[0])) for cells in rows)
    return fitting > MAJORITY * len(rows) and not _counts_words(sentences, NUMBER_COLUMN, len(CONLLU_NAMES))


def _counts_words(sentences: Sentences, position: int, width: int) -> bool:
    """Whether nearly every cell of the column is one more than the cell above it, or starts again."""
    cells = [row[position] for rows in sentences for row in rows if len(row) >= width]
    ids = list(filter(CONLLU_ID.fullmatch, cells))
    if len(ids) < MIN_REGULAR_SHARE * len(cells):
        return False
    numbers = [int(cell) for cell in ids if cell.isdecimal()]
    steps = sum(later == earlier + 1 for earlier, later in pairwise(numbers))
    restarts = sum(later != earlier + 1 and later <= 1 for earlier, later in pairwise(numbers))
    is_regular = steps + restarts >= MIN_REGULAR_SHARE * (len(numbers) - 1)
    has_only_first_words = len(cells) == len(sentences) and set(numbers) in ({0}, {1})
    return (steps > 0 or has_only_first_words) and is_regular and numbers.count(0) <= len(sentences)
