"""Tagged sentences from tables: a sentence a row, as `datasets` has them, or a word a row, as on Kaggle."""

import ast
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..files.reading import StrPath, name_of
from .column_layout import TAG_NAMES, WORD_NAMES
from .label_values import one_spelling
from .skipping import Skipped
from .table_columns import Column, plain_name
from .tables import Row, is_missing, open_table
from .tagged_columns import RawSentence

_SENTENCE_NAMES = ("sentence_#", "sentence_id", "sentence_idx", "sent_id", "sentence", "sent", "sentence_number")


class TaggedTable:
    """The same as a `ColumnFile`, for a table."""

    def __init__(self, path: StrPath, lines: list[str], word: str | None, tag: str | None, tags_optional: bool) -> None:
        words = Column("--word_column", [word] if word else WORD_NAMES)
        tags = Column("--tag_column", [tag] if tag else TAG_NAMES)
        self._table = table = open_table(path, lines, [[words, tags], [words]] if tags_optional else [[words, tags]])
        self._rows = list(table.rows)
        self._has_tags, self.suffix = len(table.columns) > 1, table.format
        self._has_lists = _has_a_sentence_a_row(self._rows)
        self.layout = f"{table}, a {'sentence' if self._has_lists else 'word'} a row; words from {table.columns[0]}, "
        self.layout += f"and tags from {table.columns[1]}" if self._has_tags else "and no tags"

        skipped = Skipped(name_of(path))
        self.sentences = self._by_row(skipped) if self._has_lists else self._by_word(skipped)
        skipped.report(len(self._rows))

    def _by_row(self, skipped: Skipped) -> list[RawSentence]:
        sentences = []
        for row in self._rows:
            lists = list(map(_as_list, row.values))
            if row.problem:
                skipped.faulty(f"{row.place} {row.problem}")
            elif not all(lists):
                skipped.missing(f"{row.place} has no words or no tags")
            elif len(lists[0]) != len(lists[-1]):
                skipped.faulty(f"{row.place} has {len(lists[0])} words and {len(lists[-1])} tags")
            else:
                words, tags = lists[0], lists[1] if self._has_tags else []
                sentences.append(RawSentence(None, words, tags, [row.place] * len(words)))
        return sentences

    def _by_word(self, skipped: Skipped) -> list[RawSentence]:
        """A sentence ends where a column of sentences has a new value or, without such a column, at a blank row."""
        keys = {plain_name(key): key for row in self._rows[:1] for key in row.record if key not in self._table.columns}
        key = next((keys[name] for name in _SENTENCE_NAMES if name in keys), None)
        sentences: list[RawSentence] = []
        current, starts = None, True
        for row in self._rows:
            cell = row.record.get(key) if key else None
            named = "" if is_missing(cell) else one_spelling(unicodedata.normalize("NFKC", str(cell)).strip())
            starts = starts or (named not in ("", current) if key else row.follows_blank)
            current = named or current
            if row.problem:
                skipped.faulty(f"{row.place} {row.problem}")
            elif None in row.values:
                skipped.missing(f"{row.place} has no word or no tag")
            else:
                if starts:
                    sentences.append(RawSentence(None, [], [], []))
                starts = False
                sentences[-1].words.append(str(row.values[0]).strip(" \t"))
                sentences[-1].tags.extend(str(tag).strip() for tag in row.values[1:])
                sentences[-1].places.append(row.place)
        return sentences

    def write(self, path: Path, predictions: Sequence[Sequence[str]]) -> None:
        predicted: dict[str, Any] = {}
        for sentence, tags in zip(self.sentences, predictions, strict=True):
            if self._has_lists:
                predicted[sentence.places[0]] = " ".join(tags) if self.suffix in (".csv", ".tsv") else list(tags)
            else:
                predicted.update(zip(sentence.places, tags, strict=True))
        records: list[dict[str, Any]] = []
        for row in self._rows:
            records += [{}] * row.follows_blank + [row.record | {"prediction": predicted.get(row.place)}]
        self._table.write(path, records)


def _has_a_sentence_a_row(rows: list[Row]) -> bool:
    last_cells = [row.values[-1] for row in rows if row.values]
    with_several = sum(isinstance(cell, list) or len(_as_list(cell)) > 1 for cell in last_cells)
    return with_several > len(last_cells) / 4  # a few sentences have one word, and a few words have a space


def _as_list(value: Any) -> list[str]:
    """A list, its text as pandas writes that, or words with spaces between."""
    if isinstance(value, str) and re.fullmatch(r"\[['\"0-9].*\]", value, re.DOTALL):
        try:
            # NumPy prints an array without commas, and Python would join its strings into one.
            value = ast.literal_eval(value if ", " in value else ", ".join(value.split()))
        except (ValueError, SyntaxError, RecursionError, MemoryError):
            return value.split()
    if isinstance(value, list):
        return list(map(str, value))
    return [] if value is None else str(value).split()
