"""The usual names of columns, and how the one that is meant is found."""

import re
from collections.abc import Iterable, Sequence

from ...errors import ElmoError
from ...text.sentences import PAIR_NAMES, QUESTION_NAMES
from ..cells import plain_name
from ..layout import distinct_keys

# The names of a role, in tiers. A name in an earlier tier settles the matter. Two in one tier are two readings.
Tiers = Sequence[Sequence[str]]

RAW_TEXT_NAMES = (("text",), ("sentence", "review", "content", "tweet", "comment", "comment_text", "message", "body"))
TEXT_NAMES = (*RAW_TEXT_NAMES, ("tokens", "words"))
WORD_NAMES = (("tokens", "words", "token", "word", "form"), ("text", "sentence"))
TAG_NAMES = (
    ("ner_tags", "ner", "ne", "namedentity"),
    ("tags", "labels", "tag", "label"),
    ("upos",),
    ("pos_tags", "pos"),
)
LABEL_NAMES = (("label",), ("labels", "gold_label", "entailment_judgment", "cats"))
# These may as well name any other property of a text, so they count only where no other column could be the label.
WEAK_LABEL_NAMES = ("sentiment", "class", "category", "target", "score", "similarity_score")
ID_NAMES = ("id", "idx", "uid", "guid", "pairid", "pair_id", "doc_id", "index")
SENTENCE_NAMES = ("sentence_#", "sentence_id", "sentence_idx", "sent_id", "sentence", "sent", "sentence_number")
_OTHER_NAMES = ("title", "subject", "description", "summary", "abstract", "notes", "name", "date")


def all_of(*tiers: Iterable[str]) -> set[str]:
    return {plain_name(name) for tier in tiers for name in tier}


TEXT_HEADINGS = all_of(*RAW_TEXT_NAMES, *PAIR_NAMES, QUESTION_NAMES[:1])
LABEL_HEADINGS = all_of(*LABEL_NAMES, WEAK_LABEL_NAMES)
WORD_HEADINGS = all_of(*WORD_NAMES)
_TAG_HEADINGS = all_of(*TAG_NAMES)
ROLE_HEADINGS = TEXT_HEADINGS | LABEL_HEADINGS | WORD_HEADINGS  # without the tags', since pos is a usual class too
KNOWN_HEADINGS = ROLE_HEADINGS | all_of(ID_NAMES, _OTHER_NAMES)


def names_words_and_tags(cells: Iterable[str]) -> bool:
    names = set(map(plain_name, cells))
    return bool(names & WORD_HEADINGS and names & _TAG_HEADINGS)


def is_position(column: str) -> bool:
    """Whether the user gives a column by its number."""
    return bool(re.fullmatch(r"-?[0-9]{1,9}", column))


class ColumnNames:
    """The columns of one table. Each method gives keys, as `Layout.keys` has them, or paths into nested JSON."""

    def __init__(self, names: Sequence[str], file_name: str, paths: Sequence[str] = ()) -> None:
        self.paths = list(dict.fromkeys([*names, *paths]))
        self.names = names
        self.keys = distinct_keys(names)
        self._file_name = file_name

    def called(self, *names: str) -> list[str]:
        wanted = all_of(names)
        return [key for key, name in zip(self.keys, self.names, strict=True) if plain_name(name) in wanted]

    def first_called(self, names: Iterable[str]) -> str | None:
        return next((key for name in names for key in self.called(name)), None)

    def usual(self, tiers: Tiers, flag: str) -> str | None:
        """The column with a usual name for a role, if there is one."""
        for tier in tiers:
            if found := self.called(*tier):
                return self.only(found, flag)
        return None

    def given(self, column: str, flag: str) -> str:
        """The column that a flag gives, by its number or its name."""
        if is_position(column) and -len(self.keys) <= int(column) < len(self.keys):
            return self.keys[int(column)]
        if found := self.called(column):
            return self.only(found, flag)
        if column in self.paths:
            return column
        raise self.lacking(column, flag)

    def only(self, candidates: Sequence[str], flag: str) -> str:
        """Raises an `ElmoError` that names the flag, if there are several."""
        names = [self.names[self.keys.index(key)] if key in self.keys else key for key in candidates]
        if len(all_of(names)) < len(names):
            raise ElmoError(f"{self._file_name} has two columns named {names[0]}. Give one's number to {flag}.")
        if len(names) > 1:
            raise ElmoError(f"{self._file_name} could be read by {' or by '.join(names):.200}. Choose with {flag}.")
        return candidates[0]

    def lacking(self, name: str, flag: str) -> ElmoError:
        return MissingColumnError(
            f"{self._file_name} lacks the column {name}: it has {', '.join(self.paths) or 'none':.200}. "
            f"Name yours with {flag}; with no header, by number, from 0."
        )


class MissingColumnError(ElmoError):
    pass
