"""Word vectors as GloVe and word2vec write them: in text, a word a line and then its numbers; or in binary."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

import numpy as np

from ..errors import ElmoError
from ..files.reading import EncodingError, StrPath, open_bytes, read_lines
from .cells import is_number

_MAX_BINARY_WORD_BYTES = 1024
_ENDS_IN_A_DECIMAL = re.compile(r" -?\d+\.\d+(e-?\d+)?$")

_Entry = tuple[str, str, Sequence[str] | np.ndarray]  # its place, its word and its values


@dataclass(frozen=True, kw_only=True)
class VectorLayout:
    """
    Attributes:
        count: How many words word2vec's header announces. None without a header.
    """

    size: int
    count: int | None = None
    is_binary: bool = False
    encoding: str | None = None


def read_word_vectors(
    path: StrPath, layout: VectorLayout, is_wanted: Callable[[int, str], bool]
) -> dict[str, np.ndarray]:
    """The vectors of the words that are wanted, given their rank and themselves."""
    entries = _binary_entries(path, layout) if layout.is_binary else _text_entries(path, layout)
    vectors = {}
    count = 0
    for count, (place, word, values) in enumerate(entries, 1):
        if word not in vectors and is_wanted(count - 1, word):
            try:
                vectors[word] = np.asarray_chkfinite(values, dtype=np.float32)
            except ValueError as error:
                raise ElmoError(f"{path}, {place} has a value that is not a finite number.") from error
    if count < (layout.count or 0):
        raise ElmoError(f"{path} is cut short: it announces {layout.count:,} words, and has {count:,}.")
    return vectors


def filled_lines(path: StrPath, encoding: str | None) -> Iterator[tuple[int, str]]:
    """Each with its number."""
    try:
        for place, line in enumerate(read_lines(path, encoding), 1):
            if line.strip():
                yield place, line.replace("\t", " ").strip(" ")
    except EncodingError as error:  # whose cure is a flag that applies to the user's text, not to published vectors
        raise ElmoError(f"{path} is not valid {encoding or 'UTF-8'}. Save the word vectors as UTF-8.") from error


def trailing_numbers(line: str) -> int:
    return len(list(takewhile(is_number, reversed(line.split(" ")[1:]))))


def _text_entries(path: StrPath, layout: VectorLayout) -> Iterator[_Entry]:
    """Some of GloVe's words hold spaces, and "web 2.0" even a number. If most seem to, the size is wrong."""
    doubtful_places = []
    plain_count = 0
    has_header = layout.count is not None
    for place, line in islice(filled_lines(path, layout.encoding), int(has_header), None):
        word, *values = line.rsplit(" ", layout.size)
        ends_in_number = bool(_ENDS_IN_A_DECIMAL.search(word))
        if len(values) != layout.size or (ends_in_number and trailing_numbers(word) > 1):
            raise _misshapen(path, place, layout.size)
        if ends_in_number:
            doubtful_places.append(place)
        else:
            plain_count += 1
        yield f"line {place}", word, values
    if len(doubtful_places) > plain_count:
        raise _misshapen(path, doubtful_places[0], layout.size)


def _misshapen(path: StrPath, place: int, size: int) -> ElmoError:
    return ElmoError(f"{path}, line {place} is not a word and {size} numbers, with single spaces between.")


def _binary_entries(path: StrPath, layout: VectorLayout) -> Iterator[_Entry]:
    """After the header, each word, a space, and its numbers as little-endian float32."""
    with open_bytes(path) as stream:
        stream.readline()
        for place in range(1, (layout.count or 0) + 1):
            next_bytes = islice(iter(lambda: stream.read(1), b""), _MAX_BINARY_WORD_BYTES)
            spelling = b"".join(takewhile(b" ".__ne__, next_bytes))
            values = stream.read(4 * layout.size)
            if len(values) < 4 * layout.size:
                return
            # It is UTF-8, but word2vec cuts a long word at a number of bytes, even inside a character.
            word = spelling.lstrip(b"\n").decode(errors="replace")
            yield f"word {place}", word, np.frombuffer(values, "<f4")
