"""What a table's rows hold, and which column has each role."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from statistics import fmean

from ...errors import ElmoError
from ...text.sentences import PAIR_NAMES, QUESTION_NAMES
from ..annotation_tools import TOOLS_BY_NAME, Tool, matching, tool_of
from ..annotations import SPAN_COLUMNS, spans_in
from ..cells import Cell, as_words, is_list, is_number, paths_in, plain_name
from ..json_files import json_items
from ..layout import Layout
from ..options import LayoutOptions, RowKind, Schema
from ..records import Row, Span
from ..source import Source
from ..tables import cell_value, read_rows
from .grid import are_scored_pairs
from .names import (
    ID_NAMES,
    LABEL_HEADINGS,
    LABEL_NAMES,
    RAW_TEXT_NAMES,
    SENTENCE_NAMES,
    TAG_NAMES,
    TEXT_NAMES,
    WEAK_LABEL_NAMES,
    WORD_NAMES,
    ColumnNames,
    MissingColumnError,
    all_of,
)
from .tags import looks_like_tags
from .thresholds import (
    MAJORITY,
    MAX_PATH_DEPTH,
    MIN_ROWS_FOR_UNIQUE_VALUES,
    MIN_SPLIT_SENTENCE_SHARE,
    NEARLY_ALL,
    SAMPLE_SIZE,
)

_LABEL_FLAG = "--label-column"
_FLAGS_FOR_SPANS = (
    "For a text with spans, give --text-column, --label-column and, for unusual keys, --span-keys START,END,LABEL. "
    "--records leads to an array inside an object."
)


def named_texts(options: LayoutOptions, schema: Schema) -> tuple[Sequence[str], str | None]:
    """The columns of single texts, or the first of a pair, that the user has given; and the second of a pair."""
    columns = options.columns
    if not columns:
        return [options.text_column_name] if options.text_column_name else [], options.pair_column_name
    if len(columns) == 2 and 2 in schema.text_counts:
        return columns[:1], columns[1]
    if 1 not in schema.text_counts:
        raise ElmoError(f"{options.columns_flag} is given {len(columns)} times, but this reads 2 of them.")
    return columns, None


def sniff_columns(source: Source, layout: Layout, options: LayoutOptions, schema: Schema) -> Layout:
    if layout.format == "json":
        layout = replace(layout, records=options.records or records_key(source.parsed(json_items)))
    head = source.head(SAMPLE_SIZE) if layout.format == "jsonl" else source
    rows = list(islice(read_rows(head, layout), SAMPLE_SIZE))
    if not layout.is_grid:
        layout = replace(layout, header=True, names=_keys_of(rows, source.name))
    return _Table(source, layout, rows, options, schema).sniff()


def records_key(items: list[Cell]) -> str | None:
    """For a file that is one object of a known tool."""
    if len(items) == 1 and isinstance(items[0], dict) and (tool := tool_of(items[0])):
        return tool.records
    return None


def _tool(names: Sequence[str], options: LayoutOptions) -> Tool | None:
    if options.tool is None:
        return tool_of(names)
    if options.tool not in (*TOOLS_BY_NAME, "none"):
        raise ElmoError(f"--tool must be one of {', '.join(TOOLS_BY_NAME)} or none, but is {options.tool!r}.")
    return TOOLS_BY_NAME.get(options.tool)


def _span_keys(options: LayoutOptions) -> tuple[str, ...]:
    if options.span_keys is None:
        return ()
    keys = tuple(map(str.strip, options.span_keys.split(",")))
    if len(keys) != len(("start", "end", "label")):
        raise ElmoError(f"--span-keys takes three names, as in begin,stop,kind, but is {options.span_keys!r}.")
    return keys


def _keys_of(rows: Sequence[Row], name: str) -> tuple[str, ...]:
    """Those of all the objects, each in its first spelling."""
    if not rows:
        raise ElmoError(f"{name} has no records.")
    if all(row.problem for row in rows):
        raise ElmoError(f"{name}, record {rows[0].place} {rows[0].problem}.")
    keys: dict[str, str] = {}
    for key in dict.fromkeys(key for row in rows for key in row.cells):
        keys.setdefault(plain_name(key), key)
    return tuple(keys.values())


class _Table:
    """A table's first rows, with what the user and the caller have said."""

    def __init__(self, source: Source, layout: Layout, rows: list[Row], options: LayoutOptions, schema: Schema) -> None:
        self._source = source
        self._rows = [row for row in rows if not row.problem]
        self._has_faulty_rows = len(self._rows) < len(rows)
        self._options = options
        self._schema = schema
        paths = [path for row in self._rows if not layout.is_grid for path in paths_in(row.cells, MAX_PATH_DEPTH)]
        self._columns = ColumnNames(layout.names, source.name, [path for path in paths if "." in path])
        self._tool = _tool(layout.names, options) or Tool("", ())
        self._layout = replace(
            layout,
            tool=self._tool.name or None,
            label_separator=options.label_separator or (self._tool.label_separator if layout.is_grid else None),
            span_keys=_span_keys(options) or self._tool.span_keys,
        )
        self._text_flag = options.columns_flag or "--text-column"
        self._pair_flag = options.columns_flag or "--pair-column"
        texts, pair = named_texts(options, schema)
        self._given_texts = tuple(self._columns.given(column, self._text_flag) for column in texts)
        self._given_pair = self._given(pair, self._pair_flag)

    def sniff(self) -> Layout:
        layout = self._tagged_layout()
        if self._schema.annotation == "tags" and self._schema.reads_labels:
            layout = self._spans_layout(is_tagged=layout is not None) or layout or self._forced_tagged_layout()
        layout = layout or self._text_layout()
        roles = [*layout.text_columns, layout.pair_column, *layout.label_columns]
        if repeated := [key for key in roles if key is not None and roles.count(key) > 1]:
            raise ElmoError(f"{self._source.name} has two roles for the column {repeated[0]}. Check the column flags.")
        id_column = self._given(self._options.id_column_name, "--id-column") or self._columns.first_called(ID_NAMES)
        return replace(layout, id_column=id_column, done_column=self._done_column(layout))

    def _of_tool(self, pattern: str | None, flag: str) -> str | None:
        found = matching(pattern, self._columns.paths)
        return self._columns.only(found, flag) if found else None

    def _done_column(self, layout: Layout) -> str | None:
        """Where each of a tool's questions has its own, that of the question which is read."""
        found = matching(self._tool.done, self._columns.paths)
        own = [key for key in found if any(label.startswith(key) for label in layout.label_columns)]
        return next(iter(own or found), None)

    def _given(self, column: str | None, flag: str) -> str | None:
        return None if column is None else self._columns.given(column, flag)

    def _values(self, key: str) -> list[Cell]:
        """Of the sample, less the missing ones."""
        values = (cell_value(row, key, self._layout) for row in self._rows)
        return [value for value in values if value is not None]

    # A text a row

    def _text_layout(self) -> Layout:
        if self._is_scored_pairs():
            first, second, score = self._columns.keys
            labels = (score,) if self._schema.reads_labels else ()
            return replace(self._layout, text_columns=(first,), pair_column=second, label_columns=labels)
        texts, pair = self._text_columns()
        layout = replace(self._layout, text_columns=texts, pair_column=pair)
        if self._schema.annotation == "label" and self._schema.reads_labels:
            return replace(layout, label_columns=self._label_columns(taken={*texts, pair}))
        return layout

    def _is_scored_pairs(self) -> bool:
        is_open = not (self._given_texts or self._given_pair or self._options.label_column_name or self._layout.header)
        cells = [list(map(str, row.cells.values())) for row in self._rows]
        return is_open and 2 in self._schema.text_counts and are_scored_pairs(cells)

    def _text_columns(self) -> tuple[tuple[str, ...], str | None]:
        """The columns of single texts, or the first of a pair; and the second of a pair."""
        counts = self._schema.text_counts
        if self._given_pair or (self._given_texts and 1 not in counts):
            return self._completed_pair()
        if self._given_texts:
            return self._given_texts, None
        if 1 in counts and (text := self._of_tool(self._tool.text, self._text_flag)):
            return (text,), None
        if 2 in counts and (pair := self._usual_pair(PAIR_NAMES if 1 in counts else (*PAIR_NAMES, QUESTION_NAMES))):
            return pair
        if 1 in counts and (text := self._columns.usual(TEXT_NAMES, self._text_flag)):
            return (text,), None
        if 2 in counts and (pair := self._usual_pair([QUESTION_NAMES])):
            return pair

        prose = self._prose_columns()
        if len(prose) == min(counts):
            return (prose[0],), (prose[1] if len(prose) == 2 else None)
        error = self._columns.lacking("text" if 1 in counts else "text_pair", self._text_flag)
        if self._schema.reads_labels:
            raise error
        raise MissingColumnError(f"{error} For plain lines, add --format lines.")

    def _usual_pair(self, pairs: Sequence[tuple[str, str]]) -> tuple[tuple[str], str] | None:
        found = [names for names in pairs if all(map(self._columns.called, names))]
        if not found:
            return None
        firsts = [key for first, _ in found for key in self._columns.called(first)]
        first = self._columns.only(firsts, self._text_flag)
        return (first,), self._columns.given(found[0][1], self._pair_flag)

    def _completed_pair(self) -> tuple[tuple[str, ...], str]:
        """Of which the user has given at least one column."""
        firsts, seconds = zip(*PAIR_NAMES, QUESTION_NAMES, strict=True)
        first = self._given_texts[0] if self._given_texts else self._columns.usual([firsts], self._text_flag)
        second = self._given_pair or self._columns.usual([seconds], self._pair_flag)
        if first is None:
            raise self._columns.lacking("text", self._text_flag)
        if second is None:
            raise self._columns.lacking("text_pair", self._pair_flag)
        return (first,), second

    def _prose_columns(self) -> list[str]:
        """Where no column has a usual name: the only one, or those in which most cells have several words."""
        if self._has_faulty_rows or not self._rows or self._may_be_sentences():
            return []
        taken = self._columns.called(*LABEL_HEADINGS, *ID_NAMES, self._options.label_column_name or "label")
        keys = [key for key in self._columns.keys if key not in taken]
        if len(self._columns.keys) == 1:
            return keys
        shares = {key: sum(map(_is_prose, self._values(key))) / len(self._rows) for key in keys}
        return [key for key, share in shares.items() if share >= MAJORITY]

    def _may_be_sentences(self) -> bool:
        """As "Well, it rained." is, whose comma is no delimiter."""
        if self._layout.format != "csv" or self._layout.header or self._options.header is False:
            return False
        lines = filter(str.strip, self._source.head(SAMPLE_SIZE).lines())
        return all(", " in line and not is_number(line.partition(",")[0].strip('"')) for line in lines)

    def _label_columns(self, taken: set[str | None]) -> tuple[str, ...]:
        if given := self._options.label_column_name:
            names = [given] if self._columns.called(given) or given in self._columns.paths else given.split(",")
            try:
                return tuple(self._columns.given(name.strip(), _LABEL_FLAG) for name in names)
            except MissingColumnError:
                if self._schema.labels == "optional":
                    return ()
                raise
        of_tool = matching(self._tool.labels, self._columns.paths)
        if of_tool := [key for key in of_tool if not any(map(self._spans_in, self._values(key)))]:
            return (self._columns.only(of_tool, _LABEL_FLAG),)
        if label := self._columns.usual(LABEL_NAMES, _LABEL_FLAG):
            return (label,)
        if weak := self._columns.called(*WEAK_LABEL_NAMES):
            candidates = [
                key for key in self._columns.keys if key in weak or (key not in taken and self._may_be_label(key))
            ]
            return (self._columns.only(candidates, _LABEL_FLAG),)
        if self._schema.labels == "optional":
            return ()
        raise self._columns.lacking("label", _LABEL_FLAG)

    def _may_be_label(self, key: str) -> bool:
        """Unless it is an id or a tool's own, never varies, or has a different name or whole number in every row."""
        if key in self._columns.called(*ID_NAMES, *self._tool.metadata, "", "Unnamed: 0"):
            return False
        values = list(map(str, self._values(key)))
        if len(self._rows) < MIN_ROWS_FOR_UNIQUE_VALUES:
            return bool(values)
        has_fractions = all(map(is_number, values)) and any("." in value for value in values)
        return 1 < len(set(values)) < len(values) or has_fractions

    # Spans

    def _spans_in(self, cell: Cell) -> list[Span] | None:
        return spans_in(cell, self._layout.span_keys)

    def _spans_layout(self, is_tagged: bool) -> Layout | None:
        """If a column has spans. Unless the rows have tags, the whole file is searched, as its start may have none."""
        if self._options.rows not in (None, "spans"):
            return None
        if self._layout.format == "jsonl":
            self._source.raw_lines()  # so that it can be read again
        given = self._options.label_column_name
        paths = [given] if given else matching(self._tool.labels, self._columns.paths)
        rows = self._rows if is_tagged else read_rows(self._source, self._layout)
        cells = (
            item
            for row in rows
            for item in (row.cells | {key: cell_value(row, key, self._layout) for key in paths}).items()
        )
        found = list({key: None for key, cell in cells if self._spans_in(cell)})
        if given:
            named = all_of([given, *self._columns.called(given)])
            found = list({plain_name(key): key for key in reversed(found) if plain_name(key) in named}.values())
        elif self._tool.has_suggestions:
            found = [key for key in found if key in paths]
        elif len(usual := [key for key in found if plain_name(key) in SPAN_COLUMNS]) == 1:
            found = usual
        if len(found) > 1:
            raise ElmoError(f"{self._source.name} has spans in {' and '.join(found):.200}. Choose with {_LABEL_FLAG}.")
        if not found and self._options.rows == "spans":
            found = list(self._label_columns(taken=set()))
        if not found:
            return None
        texts, _ = self._text_columns()
        return replace(self._layout, rows="spans", text_columns=texts, label_columns=tuple(found))

    # Tagged words

    def _tagged_layout(self) -> Layout | None:
        """If the rows hold words that are split already, and are to be read as such."""
        schema = self._schema
        if self._tool.text or schema.annotation == "label" or 1 not in schema.text_counts or len(self._given_texts) > 1:
            return None
        if self._options.rows in ("text", "spans"):
            return None
        words = self._word_column()
        tags = self._tag_column()
        if words is None or (tags is None and schema.annotation != "tags" and not self._options.rows):
            return None
        if tags is None and schema.labels == "required":  # the words may yet have spans
            return None
        kind = self._options.rows or self._row_kind(words, tags)
        if kind is None:
            return None
        if schema.annotation != "tags" and not self._options.rows:  # then the raw text is wanted, if there is any
            has_raw_text = kind == "sentence" and self._columns.called(*all_of(*RAW_TEXT_NAMES))
            if self._given_texts or has_raw_text:
                return None
        return self._with_words(kind, words, tags)

    def _forced_tagged_layout(self) -> Layout:
        """For rows that should have tags, and don't look it."""
        words = self._word_column()
        tags = self._tag_column()
        if words is None:
            raise MissingColumnError(f"{self._columns.lacking('tokens', self._text_flag)} {_FLAGS_FOR_SPANS}")
        if tags is not None and not self._options.label_column_name:
            raise ElmoError(
                f"{self._source.name} seems to have a label for each text, not a tag for each word. If it has tags, "
                f"name their column with {_LABEL_FLAG}, and say what a row holds with --rows. {_FLAGS_FOR_SPANS}"
            )
        if self._has_sentence_rows(tags or words):
            return self._with_words("sentence", words, tags)
        return self._with_words("word", words, tags)

    def _with_words(self, kind: RowKind, words: str, tags: str | None) -> Layout:
        if tags is None and self._schema.labels == "required":
            error = self._columns.lacking(self._options.label_column_name or "ner_tags", _LABEL_FLAG)
            raise MissingColumnError(f"{error} {_FLAGS_FOR_SPANS}")
        layout = replace(self._layout, rows=kind, text_columns=(words,))
        if tags is not None and self._schema.reads_labels:
            layout = replace(layout, label_columns=(tags,))
        if kind == "word":
            layout = replace(layout, sentence_column=self._sentence_column(words, tags))
        return layout

    def _word_column(self) -> str | None:
        if self._given_texts:
            return self._given_texts[0]
        if self._schema.annotation == "tags":
            return self._columns.usual(WORD_NAMES, self._text_flag)
        return self._columns.first_called(name for tier in WORD_NAMES for name in tier)

    def _tag_column(self) -> str | None:
        if given := self._options.label_column_name:
            try:
                return self._columns.given(given, _LABEL_FLAG)
            except MissingColumnError:  # a column of spans may start below the sample
                return None
        if self._schema.reads_labels:
            return self._columns.usual(TAG_NAMES, _LABEL_FLAG)
        return self._columns.first_called(name for tier in TAG_NAMES for name in tier)

    def _sentence_column(self, words: str, tags: str | None) -> str | None:
        if given := self._given(self._options.sentence_column_name, "--sentence-column"):
            return given
        found = (key for name in SENTENCE_NAMES for key in self._columns.called(name))
        return next((key for key in found if key not in (words, tags)), None)

    def _has_sentence_rows(self, key: str) -> bool:
        values = self._values(key)
        several = sum(is_list(value) or len(as_words(value)) > 1 for value in values)
        return several > MIN_SPLIT_SENTENCE_SHARE * len(values)

    def _row_kind(self, words: str, tags: str | None) -> RowKind | None:
        """None for raw text."""
        pairs = [[cell_value(row, key, self._layout) for key in (words, tags or words)] for row in self._rows]
        pairs = [pair for pair in pairs if None not in pair]
        items = (item for pair in pairs for cell in pair if isinstance(cell, list) for item in cell)
        if not pairs or any(isinstance(item, dict | list) for item in items):  # spans, or Prodigy's tokens
            return None

        if self._has_sentence_rows(tags or words):
            if tags is None:
                split_share = fmean(is_list(cell) for cell, _ in pairs)
            else:
                split_share = fmean(len(as_words(cell)) == len(as_words(tag_cell)) for cell, tag_cell in pairs)
            return "sentence" if split_share >= NEARLY_ALL else None

        single_share = fmean(len(as_words(cell)) == 1 for cell, _ in pairs)  # a few words, as New York, have a space
        is_named = bool(self._given_texts) or words not in self._columns.called(*WORD_NAMES[-1])
        has_sentences = bool(self._sentence_column(words, tags)) or any(row.follows_blank for row in self._rows)
        has_tags = tags is not None and looks_like_tags([" ".join(as_words(tag)) for _, tag in pairs])
        signs = is_named + has_sentences + (tags is not None)
        if not ((has_tags and single_share >= MAJORITY) or (signs >= 2 and single_share >= NEARLY_ALL)):
            return None
        if tags and not has_sentences and any(1 < len(as_words(tag)) == len(as_words(cell)) for cell, tag in pairs):
            raise ElmoError(
                f"{self._source.name} may have a word or a sentence in each row. Add --rows word or --rows sentence."
            )
        return "word"


def _is_prose(value: Cell) -> bool:
    if not isinstance(value, str) or value.startswith(("[{", "[[", "[(")):
        return False
    return " " in value.strip() and any(map(str.isalpha, value))  # and so is no date
