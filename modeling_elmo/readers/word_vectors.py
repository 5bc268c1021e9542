"""Word vectors as GloVe and word2vec write them in text: a word a line, then its numbers."""

import re
from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np

from ..errors import ElmoError
from ..files.reading import StrPath, read_lines


def vector_size(path: StrPath) -> int:
    return _open(path)[1]


def read_word_vectors(path: StrPath, is_wanted: Callable[[int, str], bool]) -> dict[str, np.ndarray]:
    """The vectors of the words that are wanted, given their rank and themselves."""
    lines, size, announced = _open(path)
    vectors, count = {}, 0
    for count, (number, line) in enumerate(lines, 1):
        word, *values = line.rsplit(" ", size)  # some of GloVe's words hold spaces
        if len(values) != size or re.search(r" -?\d+\.\d+(e-?\d+)?$", word):
            raise ElmoError(f"{path}, line {number} is not a word and {size} numbers, with single spaces between.")
        if word not in vectors and is_wanted(count - 1, word):
            try:
                vectors[word] = np.asarray_chkfinite(values, dtype=np.float32)
            except ValueError as error:
                raise ElmoError(f"{path}, line {number} has a value that is not a finite number.") from error
    if count < announced:
        raise ElmoError(f"{path} is cut short: it announces {announced:,} words, and has {count:,}.")
    return vectors


def _open(path: StrPath) -> tuple[Iterator[tuple[int, str]], int, int]:
    """The numbered lines of vectors, their size, and how many word2vec's header announces."""
    lines = ((n, line.replace("\t", " ").strip(" ")) for n, line in enumerate(read_lines(path), 1) if line.strip())
    first = next(lines, None)
    if first is None:
        raise ElmoError(f"{path} is empty.")
    if header := re.fullmatch(r"(\d+) +([1-9]\d*)", first[1]):
        return lines, int(header[2]), int(header[1])
    if " " not in first[1]:
        raise ElmoError(f"{path}, line {first[0]} is not a word and its numbers, with spaces between.")
    return chain([first], lines), first[1].count(" "), 0
