"""Find again the names that a tagger has found once, in all their spellings."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import compress
from typing import NamedTuple
from urllib.parse import quote

from anyascii import anyascii

PERSON_TYPES = ("PER", "PERS", "PERSON", "NAME", "PATIENT", "DOCTOR")

_CJK = r"\u3040-\u30ff\u3400-\u9fff"
_MARKS = r"[\u0300-\u036f\xad\u2060]"
_WORD = re.compile(rf"[{_CJK}]|\d+|(?:[^\W\d_{_CJK}]{_MARKS}*)+")
_NON_SPACE = re.compile(r"\S+")
_ADDRESS = re.compile(r"@|://|www\.")
_COMPOUND = re.compile(r"[^\W\d_][\d_/\\.]+[^\W_]|[^\W\d_]\d|\d[^\W\d_]|[a-z][A-Z]")  # as a path or a user name is
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-zà-ÿ])(?=[A-ZÀ-Þ])")
_DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_TWO_LETTER_WORDS = set("am an as at be by do go he hi if in is it me my no of oh on or so to up us we".split())  # noqa: SIM905

_MIN_CONFIDENT_SCORE = 0.5
_MIN_LETTERS_IN_ADDRESS = 3
_MIN_LETTERS_IN_COMPOUND = 4
_MAX_ACRONYM_LETTERS = 4

Words = tuple[str, ...]


class Mention(NamedTuple):
    start: int
    end: int
    label: str


class Name(NamedTuple):
    text: str
    label: str
    score: float

    @property
    def is_confident(self) -> bool:
        return self.score >= _MIN_CONFIDENT_SCORE

    @property
    def is_person(self) -> bool:
        return self.label.upper() in PERSON_TYPES


class KnownNames:
    """A name is found in any letter case, transliterated, and joined to other words or to digits.

    An acronym such as US, and a name with a low score, is found only as it is spelt.
    """

    def __init__(self, names: Iterable[Name] = ()) -> None:
        self._as_spelt: dict[Words, str] = {}
        self._folded: dict[Words, str] = {}
        self._inside_words: dict[str, str] = {}
        self._word_counts: defaultdict[str, set[int]] = defaultdict(set)  # of the names that a folded word begins
        self._letter_counts: set[int] = set()
        for name in sorted(set(names), key=lambda name: (name.score, name)):  # so that the likeliest type wins
            self.add(name)
            for part in _parts_of(name):
                self.add(part)

    def add(self, name: Name) -> None:
        """The whole name alone, without its parts."""
        words = tuple(_WORD.findall(name.text))
        joined = "".join(words)
        if len(joined) < 2:
            return
        self._as_spelt[words] = name.label
        self._word_counts[_fold(words[0])].add(len(words))
        is_acronym = joined.isupper() and len(joined) <= _MAX_ACRONYM_LETTERS and not name.is_person
        if not name.is_confident or is_acronym or joined.lower() in _TWO_LETTER_WORDS:
            return
        for spelling in _spellings_of(words):
            self._add_folded(spelling, name.label)
            self._add_folded(("".join(spelling),), name.label)
            if name.is_person and len(spelling) == 2:
                self._add_folded(("".join(reversed(spelling)),), name.label)

    def _add_folded(self, words: Words, label: str) -> None:
        self._folded[words] = label
        self._word_counts[words[0]].add(len(words))
        if len(words) == 1 and len(words[0]) >= _MIN_LETTERS_IN_ADDRESS:
            self._inside_words[words[0]] = label
            self._letter_counts.add(len(words[0]))

    def mentions_in(self, text: str) -> Iterator[Mention]:
        """They may overlap."""
        if not self._as_spelt:
            return
        yield from self._whole_words(text)
        for token in _NON_SPACE.finditer(text):
            if token[0].isalpha() and token[0][1:].islower():  # as most are
                continue
            if _ADDRESS.search(token[0]):
                yield from self._substrings(token, _MIN_LETTERS_IN_ADDRESS)
            elif _COMPOUND.search(token[0]):
                yield from self._substrings(token, _MIN_LETTERS_IN_COMPOUND)

    def _whole_words(self, text: str) -> Iterator[Mention]:
        matches = list(_WORD.finditer(text))
        words = tuple(match[0] for match in matches)
        folded = tuple(map(_fold, words))
        for first in compress(range(len(words)), map(self._word_counts.__contains__, folded)):
            counts = sorted(self._word_counts[folded[first]], reverse=True)
            for stop in (first + count for count in counts if first + count <= len(words)):
                label = self._as_spelt.get(words[first:stop], self._folded.get(folded[first:stop]))
                if label is None:
                    continue
                start = matches[first].start()
                end = matches[stop - 1].end()
                if _is_one_name(text[start:end]):
                    yield Mention(start, end, label)
                    break

    def _substrings(self, token: re.Match[str], min_letters: int) -> Iterator[Mention]:
        """A shorter name counts only as a hump of camel case."""
        text = token[0]
        humps = {boundary.start() for boundary in _CAMEL_CASE_BOUNDARY.finditer(text)}
        counts = sorted(self._letter_counts, reverse=True)
        for start in range(len(text)):
            for end in (start + count for count in counts if start + count <= len(text)):
                label = self._inside_words.get(_fold(text[start:end]))
                if label is None:
                    continue
                is_at_boundary = start in humps or end in humps
                is_hump = is_at_boundary and text[start].isupper() and not text[end : end + 1].islower()
                if end - start >= min_letters or is_hump:
                    yield Mention(token.start() + start, token.start() + end, label)
                    break


def as_spaced_words(identifier: str) -> str:
    """MiraHolt_2024 as Mira Holt, which a tagger can read."""
    words = _WORD.findall(_CAMEL_CASE_BOUNDARY.sub(" ", identifier))
    return " ".join(word for word in words if not word.isdecimal())


def _parts_of(name: Name) -> list[Name]:
    """A person's first name and surname count on their own, but not an initial, or the van of van Gogh."""
    if not (name.is_person and name.is_confident):
        return []
    words = [word for word in _WORD.findall(name.text) if not word.isdecimal()]
    words += [part for part in name.text.split() if len(_WORD.findall(part)) > 1]  # O'Brien, which is also obrien
    return [name._replace(text=word) for word in words if name.text.islower() or not word.islower()]


def _spellings_of(words: Words) -> set[Words]:
    """Müller is also muller, mueller and, in a link, m%C3%BCller."""
    spellings = {tuple(map(_fold, words))}
    if not all(map(str.isascii, words)):
        composed = [unicodedata.normalize("NFC", word) for word in words]
        spellings.add(tuple(_fold(word.casefold().translate(_DIGRAPHS)) for word in composed))
        spellings.add(tuple(map(_fold, _WORD.findall(" ".join(quote(word, errors="ignore") for word in composed)))))
    return spellings


def _is_one_name(text: str) -> bool:
    """A replacement must not swallow a blank line or the @ of an address."""
    return text.count("\n") < 2 and "@" not in text


def _fold(word: str) -> str:
    """In lower-case ASCII. Chinese characters stay, since many of them share each transliteration."""
    if word.isascii() or re.match(f"[{_CJK}]", word):
        return word.lower()
    return anyascii(word).lower()
