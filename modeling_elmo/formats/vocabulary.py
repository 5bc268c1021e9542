"""Vocabulary files, as bilm-tf keeps them: a word a line."""

from ..errors import ElmoError
from ..files.reading import StrPath, read_lines

_SKIPPED = "!!!MAXTERMID"


def read_vocabulary(path: StrPath, encoding: str | None = None) -> list[str]:
    """The words in the file's order, and byte for byte, since a row of weights may belong to each."""
    lines: dict[str, int] = {}
    for number, line in enumerate(read_lines(path, encoding, normalize=False), 1):
        word = line.strip(" \t")
        if not word or word == _SKIPPED:
            continue
        if " " in word or "\t" in word:
            raise ElmoError(f"{path}, line {number} holds more than a word: {line!r:.40}. Keep the first column only.")
        if lines.setdefault(word, number) != number:
            raise ElmoError(f"{path}, line {number} repeats {word!r} from line {lines[word]}. Rename one of them.")
    if not lines:
        raise ElmoError(f"{path} has no words.")
    return list(lines)


def read_rows(path: StrPath, count: int) -> list[str]:
    """The word of each of a trained model's `count` rows. bilm-tf gives every line a row, whatever it holds.

    Blank lines are left out only where they are more than the model has rows for.
    """
    lines = [line.strip(" \t") for line in read_lines(path, verbatim=True)]
    words = [word for word in lines if word != _SKIPPED]
    single_words = [word for word in words if " " not in word and "\t" not in word]
    if len(words) - len(single_words) > len(single_words):
        raise ElmoError(f"Most lines of {path} hold more than a word. Keep the first column only.")
    if not any(words[count:]):
        return words[:count]
    filled = list(filter(None, words))
    return filled if len(filled) == count else words
