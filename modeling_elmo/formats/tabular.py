"""The texts and labels of any table: delimited, JSON or Parquet."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

from ..errors import ElmoError
from .labels import Label, indicator_labels, is_number, label_sets, single_labels
from .records import Labelled, LabelledFile, Origin, TaggedSentence, TextRecord
from .skipping import Skipped
from .source import HEAD_LINES, NEARLY_ALL, Format, ReadingOptions, Source
from .span_tables import read_span_table, span_column, why_left_out
from .table import Choice, Column, MissingColumnsError, Row, Table, is_missing, plain_name, without_formula
from .tagged_tables import TaggedTable, as_words, tag_choices, unit_of
from .tags import tagged_file

logger = logging.getLogger(__name__)

TEXT_NAMES = ("text", "sentence", "review", "content", "tweet", "comment", "comment_text", "message", "body")
PAIR_NAMES = (
    ("premise", "hypothesis"),
    ("text", "text_pair"),
    ("sentence1", "sentence2"),
    ("sentence_A", "sentence_B"),
    ("question1", "question2"),
    ("text1", "text2"),
    ("text_a", "text_b"),
)
LABEL_NAMES = (
    *("label", "gold_label", "entailment_judgment", "sentiment", "class", "category"),
    *("labels", "target", "score", "similarity_score"),
)
_ID_NAMES = ("id", "idx", "uid", "guid", "pairid", "pair_id", "doc_id", "index")
_ROWS_BETWEEN_CHECKS = 10_000  # so that a long file that is misread fails early


class TableFormat(Format):
    """A subclass gives the rows. Training and prediction find their columns among them in one way."""

    holds_pairs = has_columns = True

    def table(self, choices: Sequence[Choice], *, head_only: bool = False) -> Table:
        """The rows that are not blank, with the first of these sets of columns that the table has.

        Raises:
            MissingColumnsError: If it has none of them.
        """
        raise NotImplementedError

    def texts(self) -> Iterator[TextRecord]:
        if not (self.source.is_binary or self.source.filled_head):
            return iter(())
        if others := (columns := self.options.columns).others:
            wanted = [Column(columns.text_flag, [str(name)]) for name in (columns.text, *others)]
            return _records(self.table([wanted]), self.source.name, _as_text, one_each=True)
        unit = self._tagged_unit()
        if unit == "word":
            tagged = TaggedTable(self.table(tag_choices(self.options.columns, True)), self.source.name)
            self._say_read_as(tagged.layout.partition(", and ")[0])
            return (TextRecord(sentence.words, number) for number, sentence in enumerate(tagged.sentences))
        if unit == "sentence":
            return _records(self.table(tag_choices(self.options.columns, True)[-1:]), self.source.name, as_words)
        try:
            table = self._table_or_scored_pairs(text_choices(self.options), 2)
        except MissingColumnsError as error:
            if len(inferred := self._columns_of_text()) not in self.options.text_counts:
                raise ElmoError(f"{error} For plain lines, add --format lines.") from error
            table = self.table([inferred])
        return _records(table, self.source.name, _as_text)

    def tagged(self) -> LabelledFile[TaggedSentence]:
        name, columns, is_tagged = self.source.name, self.options.columns, self._tagged_unit()
        if with_spans := type(self)(self.source.as_written())._spans(head_only=bool(is_tagged)):
            return with_spans
        table = TaggedTable(self.table(tag_choices(columns, self.options.labels_optional)), name)
        file = tagged_file(self.source, table.sentences, table.layout, table.suffix, table.write)
        if file.has_labels and not (is_tagged or columns.label):
            raise ElmoError(
                f"{name} seems to have a label for each text, which `elmo train classification` learns. If it has "
                "tags, give each row one word, or a tag for each word; or name their column with --label-column."
            )
        return file

    def _spans(self, head_only: bool) -> LabelledFile[TaggedSentence] | None:
        """If a column has spans: among the first rows, or anywhere."""
        columns = self.options.columns
        choices = [[Column(columns.text_flag, [columns.text] if columns.text else TEXT_NAMES)]]
        if not self._head(choices) and len(inferred := self._columns_of_text()) == 1:
            choices = [list(inferred)]
        if not (head := self._head(choices)):
            return None
        column = span_column(head.rows if head_only else self.table(choices).rows, head, self.source)
        return read_span_table(self.table(choices), column, self.source) if column else None

    def labelled(self) -> LabelledFile[Labelled]:
        options, texts = self.options, text_choices(self.options)
        names = options.columns.label
        labels = [Column("--label-column", [names] if names else LABEL_NAMES)]
        if names and options.multi_label:
            labels = [Column("--label-column", [name.strip()]) for name in names.split(",")]
        choices: list[Choice] = [[*some, *labels] for some in texts]
        table = self._table_or_scored_pairs(choices + (texts if options.labels_optional else []), 3)
        text_count = len(table.choice) - (0 if table.choice in texts else len(labels))
        return _labelled_file(table, text_count, self.source)

    def _table_or_scored_pairs(self, choices: list[Choice], width: int) -> Table:
        try:
            return self.table(choices)
        except MissingColumnsError:
            columns = self.options.columns
            if columns.text or columns.pair or columns.label or 2 not in self.options.text_counts:
                raise
            if not self.has_scored_pairs():
                raise
            return self.table([_by_number(range(width))])

    def has_scored_pairs(self) -> bool:
        """Two texts and a score, with no header, as the STS Benchmark comes. No other reading of that makes sense."""
        if not (table := self._head([_by_number(range(3))])) or table.has_header:
            return False
        rows = [row for row in table.rows if not row.problem and None not in row.values]
        if len(rows) < NEARLY_ALL * len(self.source.filled_head) - 1 or not rows or len(rows[0].record) != 3:
            return False
        firsts, seconds, scores = zip(*(map(str, row.values) for row in rows), strict=True)
        has_texts = not all(map(is_number, firsts)) and not all(map(is_number, seconds))
        return has_texts and all(map(is_number, scores)) and any("." in score for score in scores)

    def _head(self, choices: Sequence[Choice]) -> Table | None:
        """The first rows, as a list; or None, if they don't have such columns."""
        with suppress(ElmoError):
            table = self.table(choices, head_only=True)
            return replace(table, rows=list(islice(table.rows, HEAD_LINES)))
        return None

    def _tagged_unit(self) -> str | None:
        """What a row holds, "word" or "sentence", if these are a tagger's examples and are to be read as such."""
        options = self.options
        if 1 not in options.text_counts or options.task == "classification":
            return None
        head = self._head(tag_choices(options.columns, tags_optional=options.task == "ner"))
        unit = unit_of(head, is_chosen=bool(options.columns.text)) if head else None
        if options.task == "ner":
            return unit
        has_raw_text = unit == "sentence" and self._head([[Column("", TEXT_NAMES)]])
        return None if options.columns.text or has_raw_text else unit

    def _columns_of_text(self) -> Choice:
        """Where none is named, and none has a usual name: those in which most cells have several words."""
        table = None if self.options.columns.text else self._head([_by_number([0])])
        rows = list(table.rows) if table else []
        if not table or not rows or any(row.problem for row in rows):
            return []
        if not table.has_header and all(map(_may_be_sentence, self.source.filled_head)):
            return []
        keys = list(rows[0].record)
        shares = [fmean(_has_words(row.record.get(key)) for row in rows) for key in keys]
        return _by_number([place for place, share in enumerate(shares) if share >= 0.5] or range(len(keys) == 1))


def text_choices(options: ReadingOptions) -> list[Choice]:
    """The columns that may hold a model's texts, the best first."""
    columns = options.columns

    def pair_of(firsts: Sequence[str], seconds: Sequence[str]) -> Choice:
        first = Column(columns.text_flag, [columns.text] if columns.text else firsts)
        return [first, Column(columns.pair_flag, [columns.pair] if columns.pair else seconds)]

    single, question = pair_of((*TEXT_NAMES, "tokens", "words"), ())[:1], pair_of(["question"], ["context"])
    pairs = [pair_of([first], [second]) for first, second in PAIR_NAMES]
    if columns.pair or 1 not in options.text_counts:
        pairs.append(pair_of(*zip(*PAIR_NAMES, strict=True)))
        return [question, *pairs] if options.task == "qa" else [*pairs, question]
    return [single] if columns.text or 2 not in options.text_counts else [*pairs, single, question]


def _by_number(places: Iterable[int]) -> Choice:
    return [Column("--column", [str(place)]) for place in places]


def _may_be_sentence(line: str) -> bool:
    """As in "Well, it rained.", where the comma is no separator."""
    return ", " in line and not is_number(line.partition(",")[0].strip('"'))


def _has_words(cell: Any) -> bool:
    is_text = isinstance(cell, str) and not cell.startswith(("[{", "[[", "[("))
    return is_text and " " in cell.strip() and any(map(str.isalpha, cell))  # and so is no date


def _as_text(value: Any) -> str | list[str] | None:
    """A cell as a string or a list of words. None for anything else."""
    if isinstance(value, list):
        return as_words(value) if all(isinstance(word, str) for word in value) else None
    if isinstance(value, dict | bytes):
        return None
    return "" if value is None else str(value)


def _records(
    table: Table, name: str, as_text: Callable[[Any], str | list[str] | None], one_each: bool = False
) -> Iterator[TextRecord]:
    """A row that cannot be read gives an empty text, so that record i is always row i."""
    if table.suffix != ".jsonl" or plain_name(table.columns[0]) != "text":
        logger.info(f"{name}: read as {table.description}, with the text in {' and '.join(table.columns)}")
    skipped, count = Skipped(name, outcome="{count} have no text; their results are empty"), 0
    for count, row in enumerate(table.rows, 1):
        texts = list(map(as_text, row.values))
        if row.problem or None in texts:
            skipped.faulty(f"{row.place} {row.problem or 'has an object where a text should be'}")
            texts = [""] * len(table.columns)
        elif row.values.count(None) >= (len(row.values) if one_each else 1):
            skipped.missing(f"{row.place} has no text")
        if count % _ROWS_BETWEEN_CHECKS == 0:
            skipped.check(count)
        keys = {plain_name(key): key for key in reversed(row.record)}
        identifier = next((row.record[keys[key]] for key in _ID_NAMES if key in keys), None)
        number = int(row.place.split()[1]) - 1 if table.suffix == ".jsonl" else count - 1
        first, *second = cells = ["" if text is None else text for text in texts]
        record = TextRecord(first, number, _as_json(identifier), origin=Origin(table=table, row=row))
        if one_each:
            for column, text in zip(table.columns, cells, strict=True):
                yield record._replace(text=text, origin=record.origin._replace(column=column))
        else:
            yield record._replace(pair=next(iter(second), None))
    skipped.report(count)


def _as_json(identifier: Any) -> Any:
    if is_missing(identifier):
        return None
    return identifier if isinstance(identifier, str | int | float | list | dict) else str(identifier)


def _labelled_file(table: Table, count: int, source: Source) -> LabelledFile[Labelled]:
    """The table's first `count` columns are texts, and any others labels."""
    name, options = source.name, source.options
    rows, skipped = list(table.rows), Skipped(name)
    sound = [row for row in rows if not row.problem]
    labels = _labels(sound, table.columns, count, name, options.multi_label)
    has_labels = count < len(table.columns) and not (options.labels_optional and not any(labels))

    kept: dict[str, Labelled] = {}
    label_of = {row.place: label for row, label in zip(sound, labels, strict=True)}
    for row in rows:
        texts = list(map(_as_text, row.values[:count]))
        if row.problem or None in texts or any(isinstance(value, dict) for value in row.values):
            skipped.faulty(f"{row.place} {row.problem or 'has a list or an object where a text or a label should be'}")
        elif has_labels and (reason := why_left_out(row.record, has_spans=False)):
            skipped.missing(f"{row.place} {reason}")
        elif has_labels and label_of[row.place] is None:
            skipped.missing(f"{row.place} has no label")
        elif None in row.values[:count] and table.has_lists:  # elsewhere a cell is merely empty
            skipped.missing(f"{row.place} has no text")
        else:
            frozen = tuple(tuple(text) if text and isinstance(text, list) else str(text or "") for text in texts)
            kept[row.place] = Labelled(frozen, label_of[row.place])
    skipped.report(len(rows))
    _check_texts(list(kept.values()), name)

    def write(path: Path, predictions: Sequence[Any]) -> None:
        as_cell = list if table.has_lists else "|".join
        values = (as_cell(value) if isinstance(value, tuple) else value for value in predictions)
        predicted = dict(zip(kept, values if table.has_lists else map(without_formula, values), strict=True))
        table.write(path, [row.record | {"prediction": predicted.get(row.place)} for row in rows])

    layout = f"{table.description}; text from {' and '.join(table.columns[:count])}"
    layout += f", labels from {', '.join(table.columns[count:])}" if has_labels else ", and no labels"
    examples = list(kept.values())
    groups = [texts[0] for texts, _ in examples]  # a premise with all its hypotheses, and a text with its repeats
    return LabelledFile(name, examples, layout, table.suffix, write, groups, has_labels)


def _labels(rows: list[Row], columns: list[str], count: int, name: str, multi_label: bool | None) -> list[Label | None]:
    """Each row's label or labels, from the columns after the `count` texts."""
    if count == len(columns):
        return [None] * len(rows)
    if count + 1 < len(columns):
        return [indicator_labels(columns[count:], row.values[count:]) for row in rows]
    values = [row.values[count] for row in rows]
    has_lists = any(isinstance(value, list) for value in values)
    if has_lists and multi_label is False:
        raise ElmoError(f"{name} has lists of labels, but this model gives a text one label.")
    if has_lists or multi_label:
        return label_sets(values)
    is_entailment = count == 2 and (columns[0].casefold() == "premise" or "2" in map(str, values))
    return single_labels(values, name, is_entailment)


def _check_texts(examples: list[Labelled], name: str) -> None:
    if not examples:
        raise ElmoError(f"{name} has no labelled rows.")
    empty = sum(not all("".join(text).strip() for text in texts) for texts, _ in examples)
    if empty == len(examples):
        raise ElmoError(f"Every row of {name} has an empty text. Is it the right column?")
    if empty:
        logger.info(f"{name}: {empty:,} of {len(examples):,} rows have an empty text")
