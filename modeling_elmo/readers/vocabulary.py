"""Vocabulary files, as bilm-tf keeps them: a word a line."""

from ..errors import ElmoError
from ..files.reading import StrPath, read_lines


def read_vocabulary(path: StrPath, encoding: str | None = None) -> list[str]:
    """The words in the file's order, and byte for byte, since a row of weights may belong to each."""
    lines: dict[str, int] = {}
    for number, line in enumerate(read_lines(path, encoding, normalize=False), 1):
        word = line.strip(" \t")
        if not word or word == "!!!MAXTERMID":
            continue
        if " " in word or "\t" in word:
            raise ElmoError(f"{path}, line {number} holds more than a word: {line!r:.40}. Keep the first column only.")
        if lines.setdefault(word, number) != number:
            raise ElmoError(f"{path}, line {number} repeats {word!r} from line {lines[word]}. Rename one of them.")
    if not lines:
        raise ElmoError(f"{path} has no words.")
    return list(lines)
