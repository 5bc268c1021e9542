"""A word's ids: a row of character ids, numbered as AllenNLP numbers them, and its id in the vocabulary."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import repeat
from operator import itemgetter, methodcaller
from typing import Protocol

import numpy as np

from .elmo_splitting import encodable

# Ids 1 to 256 are the bytes of UTF-8.
PADDING = 0
SENTENCE_START = 257
SENTENCE_END = 258
WORD_START = 259
WORD_END = 260
FILLER = 261
NUM_BYTE_IDS = 262

# A model that reads code points keeps the markers above. Its alphabet follows this id.
UNKNOWN_CHARACTER = NUM_BYTE_IDS

# Words are hashed with their ASCII letters in lower case.
FIRST_CAPITAL = ord("A") + 1
LAST_CAPITAL = ord("Z") + 1
CASE_OFFSET = ord("a") - ord("A")
HASH_MODULUS = 2**31 - 1
_HASH_BASES = (1_103_515_245, 742_938_285)

CODEBOOK_SIZE = 256  # so that a code of a product-quantised vector is a byte

_MAX_BYTES_IN_A_CHARACTER = 4
_SAMPLE_SIZE = 512  # of the words whose lengths are checked
_MIN_WIDTH = 3
_MAX_WIDTH = 10_000

BOS = "<S>"
EOS = "</S>"
UNK = "<UNK>"
PAD = "<PAD>"
BOS_ID = 0
EOS_ID = 1
UNK_ID = 2

IGNORED = -100  # the label of a position that has none
UNKNOWN_TAG = -1.0  # in place of a probability: the teacher doesn't know this tag, and would call it O


class CharacterEncoder:
    """Turns words into rows of `width` ids: word start, characters, word end, then filler.

    Characters are UTF-8 bytes, or code points if there is an `alphabet`. This uses NumPy and not torch, whose threads
    don't survive the fork that starts a worker of `datasets.map`.
    """

    def __init__(self, width: int, alphabet: str | None = None) -> None:
        if not _MIN_WIDTH <= width <= _MAX_WIDTH:
            raise ValueError(f"max_characters_per_token must be from {_MIN_WIDTH} to {_MAX_WIDTH:,}, but is {width}.")
        self.width = width
        self.alphabet = alphabet and {letter: i for i, letter in enumerate(alphabet, UNKNOWN_CHARACTER + 1)}
        self.boundaries = self._frame(np.array([SENTENCE_START, SENTENCE_END]), np.array([1, 1]))

    def __call__(self, words: Sequence[str]) -> np.ndarray:
        """The (len(words), width) ids. A word that doesn't fit is cut, even inside a character."""
        room = self.width - 2
        if self.alphabet:
            cut = list(map(itemgetter(slice(room)), words))
            ids = np.fromiter(map(self.alphabet.get, "".join(cut), repeat(UNKNOWN_CHARACTER)), np.int64)
            return self._frame(ids, np.fromiter(map(len, cut), np.int64))
        encoded = map(methodcaller("encode", "utf-8", "ignore"), words)  # AllenNLP drops lone surrogates too
        spellings = list(map(itemgetter(slice(room)), encoded))
        ids = np.frombuffer(b"".join(spellings), np.uint8).astype(np.int64) + 1
        return self._frame(ids, np.fromiter(map(len, spellings), np.int64))

    def _frame(self, characters: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        rows = np.full((len(lengths), self.width), FILLER, dtype=np.int64)
        rows[:, 0] = WORD_START
        rows[:, 1:][np.arange(self.width - 1) < lengths[:, None]] = characters
        rows[np.arange(len(lengths)), lengths + 1] = WORD_END
        return rows

    def warn_if_many_are_cut(self, words: Sequence[str]) -> None:
        """Warn if over-long words are one in twenty and hold a third of the text; a few URLs are not."""
        room = self.width - 2
        words = words[:: max(1, len(words) // _SAMPLE_SIZE)]
        long = [word for word in words if _MAX_BYTES_IN_A_CHARACTER * len(word) > room]
        cut = [word for word in long if len(word if self.alphabet else word.encode("utf-8", "ignore")) > room]
        if cut and 20 * len(cut) >= len(words) and 3 * sum(map(len, cut)) >= sum(map(len, words)):
            warnings.warn(
                f"Many words are longer than {room} {'characters' if self.alphabet else 'bytes'}, and the model "
                "sees only their beginnings. Text that is written without spaces must be split into words first, "
                "or into characters by a tokenizer with splitter='characters'.",
                stacklevel=1,  # one place, so that Python shows it once
            )


def ids_of_words(words: Iterable[str], look_up: Callable[[str], int | None], longest: int | None) -> list[int]:
    """In the text, "<S>" is three characters and no marker. A word is first cut to the `longest` length, if any."""
    cut = list(map(itemgetter(slice(longest)), words))
    text = "".join(cut)
    if encodable(text) != text:
        cut = list(map(encodable, cut))
    found = zip(cut, map(look_up, cut), strict=True)
    return [UNK_ID if number is None or word in (BOS, EOS, PAD) else number for word, number in found]


@cache
def hash_multipliers(width: int) -> np.ndarray:
    """(width, 2): a word's two hashes are its character ids times these, with the filler as zero."""
    return np.array([[pow(base, place + 1, HASH_MODULUS) for base in _HASH_BASES] for place in range(width)], np.int64)


class WordEncoder(Protocol):
    """What inference needs of an `ElmoTokenizer`. A saved one can be read as this without transformers."""

    @property
    def splitter(self) -> str: ...

    @property
    def character_encoder(self) -> CharacterEncoder: ...

    def convert_words_to_ids(self, words: Iterable[str]) -> list[int]: ...
