"""Text as people type it in a hurry. Nothing here depends on a language or a keyboard."""

from collections.abc import Sequence
from random import Random

_MIN_LETTERS = 4  # a typo in a shorter word usually makes another word
_MISSPELT_SHARE = 0.3  # of those words: enough to learn from, and the sentence can still be read


def with_typos(words: Sequence[str], random: Random) -> list[str]:
    """The words, with one typo in some of the longer ones."""
    letters = [letter.lower() for word in words for letter in word if letter.isalpha()]
    spellings = list(words)
    for place, word in enumerate(words):
        if len(word) >= _MIN_LETTERS and word.isalpha() and random.random() < _MISSPELT_SHARE:
            spellings[place] = _typo(word, random.choice(letters), random)
    return spellings


def _typo(word: str, stray: str, random: Random) -> str:
    """People seldom get a word's first letter wrong."""
    place = random.randrange(1, len(word))
    before = word[:place]
    letter = word[place]
    after = word[place + 1 :]
    dropped = before + after
    doubled = before + 2 * letter + after
    replaced = before + stray + after
    inserted = before + stray + letter + after
    swapped = before + after[:1] + letter + after[1:]
    return random.choice([dropped, doubled, replaced, inserted, swapped])
