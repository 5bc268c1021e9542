"""English words that are usually written in lower case, by the frequencies in a bundled model's vocabulary."""

from functools import cache
from pathlib import Path

from ..files.reading import read_json
from .locations import DEFAULT_NAME, bundled_model


def is_ordinary_word(word: str) -> bool:
    """True for price and count, and false for john, whose capitalised form is the commoner one."""
    ranks = _ranks()
    return word.islower() and ranks.get(word, len(ranks)) < ranks.get(word.capitalize(), len(ranks))


@cache
def _ranks() -> dict[str, int]:
    return read_json(Path(bundled_model(DEFAULT_NAME), "tokenizer.json"))["model"]["vocab"]
