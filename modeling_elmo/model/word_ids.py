"""The markers of a vocabulary, and how a word of the text finds its id."""

from collections.abc import Callable, Iterable

from .tokenizer_inputs import encodable

BOS, EOS, UNK, PAD = "<S>", "</S>", "<UNK>", "<PAD>"
BOS_ID, EOS_ID, UNK_ID = 0, 1, 2


def ids_of_words(words: Iterable[str], look_up: Callable[[str], int | None], longest: int | None) -> list[int]:
    """In the text, "<S>" is three characters and no marker. A word is first cut to the `longest` length, if any."""
    cut = (word[:longest] for word in words)
    ids = (None if word in (BOS, EOS, PAD) else look_up(encodable(word)) for word in cut)
    return [UNK_ID if i is None else i for i in ids]
