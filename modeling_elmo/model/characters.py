"""How a word is spelt for the character CNN: a row of ids, numbered as AllenNLP numbers them."""

import warnings
from array import array
from collections.abc import Sequence

import torch
from torch import Tensor

# Ids 1 to 256 are the bytes of UTF-8.
PADDING = 0
SENTENCE_START, SENTENCE_END, WORD_START, WORD_END, FILLER = 257, 258, 259, 260, 261
NUM_BYTE_IDS = 262

# A model that reads code points keeps the markers above. Its alphabet follows this id.
UNKNOWN_CHARACTER = NUM_BYTE_IDS


class CharacterEncoder:
    """Turns words into rows of `width` ids: word start, characters, word end, then filler.

    Characters are UTF-8 bytes, or code points if there is an `alphabet`.
    """

    def __init__(self, width: int, alphabet: str | None = None) -> None:
        self.width = width
        self.alphabet = alphabet and {letter: i for i, letter in enumerate(alphabet, UNKNOWN_CHARACTER + 1)}
        self.boundaries = self._frame(torch.tensor([SENTENCE_START, SENTENCE_END]), torch.tensor([1, 1]))

    def __call__(self, words: Sequence[str]) -> Tensor:
        """The (len(words), width) ids. A word that doesn't fit is cut, even inside a character."""
        room = self.width - 2
        characters, lengths = array("q"), []
        for word in words:
            if self.alphabet:
                spelling: Sequence[int] = [self.alphabet.get(letter, UNKNOWN_CHARACTER) for letter in word[:room]]
            else:
                spelling = word.encode("utf-8", "ignore")[:room]  # AllenNLP drops lone surrogates too
            characters.extend(spelling)
            lengths.append(len(spelling))
        ids = torch.frombuffer(characters, dtype=torch.long) if characters else torch.zeros(0, dtype=torch.long)
        return self._frame(ids if self.alphabet else ids + 1, torch.tensor(lengths, dtype=torch.long))

    def _frame(self, characters: Tensor, lengths: Tensor) -> Tensor:
        rows = torch.full((len(lengths), self.width), FILLER)
        rows[:, 0] = WORD_START
        rows[:, 1:].masked_scatter_(torch.arange(self.width - 1) < lengths[:, None], characters)
        return rows.scatter_(1, lengths[:, None] + 1, WORD_END)

    def warn_if_many_are_cut(self, words: Sequence[str]) -> None:
        """Warn if over-long words are one in twenty and hold a third of the text; a few URLs are not."""
        room = self.width - 2
        long = [word for word in words if 4 * len(word) > room]
        cut = [word for word in long if len(word if self.alphabet else word.encode("utf-8", "ignore")) > room]
        if cut and 20 * len(cut) >= len(words) and 3 * sum(map(len, cut)) >= sum(map(len, words)):
            warnings.warn(
                f"Many words are longer than {room} {'characters' if self.alphabet else 'bytes'}, and the model "
                "sees only their beginnings. Text that is written without spaces must be split into words first, "
                "or into characters by a tokenizer with splitter='characters'.",
                stacklevel=1,  # one place, so that Python shows it once
            )
