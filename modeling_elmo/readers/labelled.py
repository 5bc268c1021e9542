"""Labelled texts, or pairs of texts: from tables, sentiment trees and fastText's lines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import ElmoError
from ..files.reading import StrPath, name_of, read_lines
from ..progress import say
from .label_values import Label, marked_labels, several_labels, single_labels
from .labelled_file import LabelledFile
from .records import is_parquet
from .skipping import Skipped
from .table_columns import Choice, Column, MissingColumnsError, is_number
from .tables import Row, Table, open_table
from .treebank import is_tree, phrases_of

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
_LABEL_NAMES = (
    *("label", "gold_label", "entailment_judgment", "sentiment", "class", "category"),
    *("labels", "target", "score", "similarity_score"),
)
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")


class Labelled(NamedTuple):
    """An example for a classifier.

    Attributes:
        texts: One or two, each a string or a tuple of its words.
        label: As the file spells it, but that 1.0 is "1". A tuple, where a text can have several.
    """

    texts: tuple[str | tuple[str, ...], ...]
    label: Any


class Tree(Labelled):
    """A sentence whose phrases have labels too."""

    phrases: list[Labelled]


@dataclass
class Wanted:
    """What to read from a file of labelled texts.

    Attributes:
        text, pair, label: The columns' names or numbers, if they are not the usual ones.
        pairs: Whether there must be two texts. None leaves that to the file.
        several_labels: Whether a text has a set of labels. None leaves that to the file.
        labels_optional: A file without labels is read too.
        text_flag, pair_flag: What messages call `text` and `pair`.
    """

    text: str | None = None
    pair: str | None = None
    label: str | None = None
    pairs: bool | None = None
    several_labels: bool | None = None
    labels_optional: bool = False
    text_flag: str = "--text_column_name"
    pair_flag: str = "--pair_column_name"

    def texts(self) -> list[Choice]:
        """The columns that may hold the texts, the best first."""
        pairs: list[Choice] = [
            [Column(self.text_flag, [self.text or first]), Column(self.pair_flag, [self.pair or second])]
            for first, second in PAIR_NAMES
        ]
        if self.pairs or self.pair:
            firsts, seconds = ([choice[side].names[0] for choice in pairs] for side in (0, 1))
            return [*pairs, [Column(self.text_flag, firsts), Column(self.pair_flag, seconds)]]
        single = [Column(self.text_flag, [self.text] if self.text else TEXT_NAMES)]
        return [single] if self.pairs is False or self.text else [*pairs, single]

    def labels(self) -> Choice:
        if self.label and self.several_labels:
            return [Column("--label_column_name", [name.strip()]) for name in self.label.split(",")]
        return [Column("--label_column_name", [self.label] if self.label else _LABEL_NAMES)]


def read_labelled(
    path: StrPath,
    *,
    text_column: str | None = None,
    label_column: str | None = None,
    subtrees: bool = False,
    encoding: str | None = None,
) -> list[Labelled]:
    """Read texts with their labels from a table, SST's trees or fastText's lines.

    Args:
        text_column, label_column: A name, or a number from 0, if the table's are not the usual ones.
        subtrees: Give each distinct phrase of the trees, and not only the sentences.
        encoding: If it is not UTF-8 or UTF-16.

    Raises:
        ElmoError: If a column is missing, or many rows cannot be read. A few are skipped and counted.
    """
    examples = open_labelled(path, Wanted(text_column, None, label_column, pairs=False), encoding).examples
    return with_phrases(examples) if subtrees else examples


def read_pairs(
    path: StrPath,
    *,
    premise_column: str | None = None,
    hypothesis_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
) -> list[Labelled]:
    """Read labelled pairs from a table, as `read_labelled` reads single texts. SNLI's and SICK's columns are known."""
    return open_labelled(path, wanted_premises(premise_column, hypothesis_column, label_column), encoding).examples


def wanted_premises(premise: str | None, hypothesis: str | None, label: str | None = None) -> Wanted:
    return Wanted(
        premise, hypothesis, label, pairs=True, text_flag="--premise_column_name", pair_flag="--hypothesis_column_name"
    )


def with_phrases(examples: list[Labelled]) -> list[Labelled]:
    """The distinct phrases of trees. Other examples stay as they are."""
    trees = [example for example in examples if isinstance(example, Tree)]
    return list(dict.fromkeys(phrase for tree in trees for phrase in tree.phrases)) if trees else examples


def open_labelled(path: StrPath, wanted: Wanted, encoding: str | None = None) -> LabelledFile[Labelled]:
    name, lines = name_of(path), [] if is_parquet(path) else list(read_lines(path, encoding))
    first = next((line for line in lines if line.strip()), "")
    if not wanted.pairs and is_tree(first):
        return _of_trees(lines, name)
    if not (wanted.pairs or wanted.text or wanted.label) and is_fasttext(first):
        return _of_fasttext(lines, name, wanted)

    choices: list[Choice] = [[*texts, *wanted.labels()] for texts in wanted.texts()]
    try:
        table = open_table(path, lines, choices + (wanted.texts() if wanted.labels_optional else []))
    except MissingColumnsError:
        is_open = not (wanted.text or wanted.pair or wanted.label or wanted.pairs is False)
        if not (is_open and (scored := _scored_pairs(path, lines))):
            raise
        table = scored
    return _of_table(table, name, wanted)


def is_fasttext(line: str) -> bool:
    return bool(_FASTTEXT_LABEL.match(line.lstrip()))


def without_fasttext_labels(line: str) -> str:
    return _FASTTEXT_LABEL.sub("", line).strip()


def _of_trees(lines: list[str], name: str) -> LabelledFile[Labelled]:
    examples: list[Labelled] = []
    for number, line in enumerate(lines, 1):
        if phrases := [Labelled((tuple(words),), label) for words, label in phrases_of(line, f"{name}, line {number}")]:
            tree = Tree(*phrases[-1])
            tree.phrases = phrases
            examples.append(tree)

    def write(path: Path, predictions: Sequence[Any]) -> None:
        trees = zip(filter(str.strip, lines), predictions, strict=True)
        relabelled = (f"({label}" + re.sub(r"^\s*\([ \t]*[^() \t]*", "", tree) + "\n" for tree, label in trees)
        path.write_text("".join(relabelled), encoding="utf-8")

    return LabelledFile(name, examples, "a tree a line, with the label at its root", ".txt", write)


def _of_fasttext(lines: list[str], name: str, wanted: Wanted) -> LabelledFile[Labelled]:
    skipped, texts, lists = Skipped(name, "lines"), [], []
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    for number, line in filled:
        if found := _FASTTEXT_LABEL.findall(line):
            texts.append(without_fasttext_labels(line))
            lists.append(found)
        else:
            skipped.faulty(f"line {number} has no __label__")
    skipped.report(len(filled))
    has_several = wanted.several_labels or any(len(found) > 1 for found in lists)
    labels = several_labels(lists) if has_several else single_labels([found[0] for found in lists], name, False)
    examples = [Labelled((text,), label) for text, label in zip(texts, labels, strict=True) if label is not None]

    def write(path: Path, predictions: Sequence[Any]) -> None:
        with path.open("w", encoding="utf-8") as file:
            for ((text,), _), predicted in zip(examples, predictions, strict=True):
                some = predicted if isinstance(predicted, tuple) else [predicted]
                print(*(f"__label__{label}" for label in some), text, file=file)

    return LabelledFile(name, examples, "fastText's lines", ".txt", write)


def _scored_pairs(path: StrPath, lines: list[str]) -> Table | None:
    """Two texts and a score, with no header, as the STS Benchmark comes. No other reading of that makes sense."""
    try:
        table = open_table(path, lines, [[Column("", [str(place)]) for place in range(3)]])
    except ElmoError:
        return None
    table.rows = list(table.rows)
    rows = [row for row in table.rows if not row.problem and None not in row.values]
    has_three_columns = bool(rows) and not table.has_header and len(rows[0].record) == 3
    has_scores = all(is_number(str(row.values[2])) for row in rows) and any("." in str(row.values[2]) for row in rows)
    has_texts = not any(all(is_number(str(row.values[place])) for row in rows) for place in (0, 1))
    return table if has_three_columns and has_scores and has_texts else None


def _of_table(table: Table, name: str, wanted: Wanted) -> LabelledFile[Labelled]:
    rows, skipped = list(table.rows), Skipped(name)
    count = len(table.choice) - (0 if list(table.choice) in wanted.texts() else len(wanted.labels()))  # of texts
    sound = [row for row in rows if not row.problem]
    labels = _labels(sound, table.columns, count, name, wanted)
    has_labels = count < len(table.columns) and not (wanted.labels_optional and not any(labels))

    kept: dict[str, Labelled] = {}
    label_of = {row.place: label for row, label in zip(sound, labels, strict=True)}
    for row in rows:
        texts = tuple(as_text(value) for value in row.values[:count])
        if row.problem or None in texts or any(isinstance(value, dict) for value in row.values):
            skipped.faulty(f"{row.place} {row.problem or 'has a list or an object where a text or a label should be'}")
        elif has_labels and label_of[row.place] is None:
            skipped.missing(f"{row.place} has no label")
        elif None in row.values[:count] and table.format not in (".csv", ".tsv"):  # where a cell is merely empty
            skipped.missing(f"{row.place} has no text")
        else:
            kept[row.place] = Labelled(tuple(text or "" for text in texts), label_of[row.place])
    skipped.report(len(rows))
    _check_texts(list(kept.values()), name)

    def write(path: Path, predictions: Sequence[Any]) -> None:
        as_cell = "|".join if table.format in (".csv", ".tsv") else list
        values = (as_cell(value) if isinstance(value, tuple) else value for value in predictions)
        predicted = dict(zip(kept, values, strict=True))
        table.write(path, [row.record | {"prediction": predicted.get(row.place)} for row in rows])

    layout = f"{table}; text from {' and '.join(table.columns[:count])}"
    layout += f", labels from {', '.join(table.columns[count:])}" if has_labels else ", and no labels"
    examples = list(kept.values())
    groups = [texts[0] for texts, _ in examples]  # a premise with all its hypotheses, and a text with its repeats
    return LabelledFile(name, examples, layout, table.format, write, groups, has_labels)


def as_text(value: Any) -> str | tuple[str, ...] | None:
    """A cell as a string, or a list of words as a tuple. None for anything else."""
    if isinstance(value, list):
        return tuple(value) if all(isinstance(word, str) for word in value) else None
    if isinstance(value, dict | bytes):
        return None
    return "" if value is None else str(value)


def _labels(rows: list[Row], columns: list[str], count: int, name: str, wanted: Wanted) -> list[Label | None]:
    """Each row's label or labels, from the columns after the `count` texts."""
    if count == len(columns):
        return [None] * len(rows)
    if count + 1 < len(columns):
        return [marked_labels(columns[count:], row.values[count:]) for row in rows]
    values = [row.values[count] for row in rows]
    has_lists = any(isinstance(value, list) for value in values)
    if has_lists and wanted.several_labels is False:
        raise ElmoError(f"{name} has lists of labels, but this model gives a text one label.")
    if has_lists or wanted.several_labels:
        return several_labels(values)
    is_entailment = count == 2 and (columns[0].casefold() == "premise" or "2" in map(str, values))
    return single_labels(values, name, is_entailment)


def _check_texts(examples: list[Labelled], name: str) -> None:
    if not examples:
        raise ElmoError(f"{name} has no labelled rows.")
    empty = sum(not all("".join(text).strip() for text in texts) for texts, _ in examples)
    if empty == len(examples):
        raise ElmoError(f"Every row of {name} has an empty text. Is it the right column?")
    if empty:
        say(f"{name}: {empty:,} of {len(examples):,} rows have an empty text")
