"""Read labelled texts, or pairs of texts, from tables and from sentiment trees."""

from collections import deque
from typing import NamedTuple

from ..errors import ElmoError
from ..files.reading import StrPath, name_of, read_lines
from ..progress import say
from .tables import Wanted, read_table
from .treebank import is_tree, phrases_of

_LABELS = ("label", "gold_label", "entailment_judgment", "sentiment", "class", "category")
_NO_LABEL = "-"  # SNLI's, where the annotators disagreed


class Labelled(NamedTuple):
    texts: tuple[str | tuple[str, ...], ...]  # one or two, each a string or its words
    label: str


def read_labelled(
    path: StrPath,
    *,
    text_column: str | None = None,
    label_column: str | None = None,
    subtrees: bool = False,
    encoding: str | None = None,
) -> list[Labelled]:
    """The texts of a CSV or JSON Lines file, or of SST's trees. `subtrees` adds each distinct phrase of a tree."""
    lines = list(read_lines(path, encoding))
    if not is_tree(next((line for line in lines if line.strip()), "")):
        wanted = {"--text_column_name": [text_column] if text_column else ["text", "sentence", "review"]}
        return _of_table(lines, name_of(path), wanted, label_column)
    examples = []
    for number, line in enumerate(lines, 1):
        phrases = phrases_of(line, f"{name_of(path)}, line {number}")
        examples += [Labelled((tuple(words),), label) for words, label in (phrases if subtrees else deque(phrases, 1))]
    return list(dict.fromkeys(examples)) if subtrees else examples


def read_pairs(
    path: StrPath,
    *,
    premise_column: str | None = None,
    hypothesis_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
) -> list[Labelled]:
    """The pairs of a CSV or JSON Lines file. SNLI's and SICK's columns are known."""
    wanted = {
        "--premise_column_name": [premise_column] if premise_column else ["premise", "sentence1", "sentence_A"],
        "--hypothesis_column_name": (
            [hypothesis_column] if hypothesis_column else ["hypothesis", "sentence2", "sentence_B"]
        ),
    }
    return _of_table(list(read_lines(path, encoding)), name_of(path), wanted, label_column)


def _of_table(lines: list[str], name: str, wanted: Wanted, label_column: str | None) -> list[Labelled]:
    examples, skipped = [], 0
    wanted = {**wanted, "--label_column_name": [label_column] if label_column else _LABELS}
    for number, (*texts, label) in read_table(lines, name, wanted):
        if not label.strip():
            raise ElmoError(f"{name}, line {number} has no label. Give it one, or {_NO_LABEL} to skip it.")
        if label.strip() == _NO_LABEL:
            skipped += 1
        else:
            examples.append(Labelled(tuple(texts), label.strip()))
    if not examples:
        raise ElmoError(f"{name} has no labelled rows.")
    if skipped:
        say(f"{name}: skipped {skipped:,} of {skipped + len(examples):,} rows, whose label is {_NO_LABEL}")
    _check(examples, name)
    return examples


def _check(examples: list[Labelled], name: str) -> None:
    empty = sum(not all(str(text).strip() for text in texts) for texts, _ in examples)
    if empty == len(examples):
        raise ElmoError(f"Every row of {name} has an empty text. Is it the right column?")
    if empty:
        say(f"{name}: {empty:,} of {len(examples):,} rows have an empty text")
    spellings: dict[str, str] = {}
    for label in dict.fromkeys(label for _, label in examples):
        if (other := spellings.setdefault(label.casefold(), label)) != label:
            say(f"{name}: {other!r} and {label!r} count as two labels")
