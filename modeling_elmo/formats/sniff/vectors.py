"""Whether a file of word vectors is text or binary, and the size of its vectors."""

import re
from collections import Counter
from itertools import islice

from ...errors import ElmoError
from ...files.reading import StrPath, open_bytes, suffix_of
from ..word_vectors import VectorLayout, filled_lines, trailing_numbers
from .thresholds import VECTOR_SAMPLE_BYTES, VECTOR_SAMPLE_LINES


def sniff_vectors(path: StrPath, encoding: str | None = None) -> VectorLayout:
    with open_bytes(path) as stream:
        head = stream.read(VECTOR_SAMPLE_BYTES)
    if header := re.match(rb"([0-9]{1,9}) ([1-9][0-9]{0,5})\n", head):
        has_control_bytes = re.search(rb"[\x00-\x08\x0e-\x1f]", head)
        if has_control_bytes or (suffix_of(path) == ".bin" and not head.isascii()):
            return VectorLayout(size=int(header[2]), count=int(header[1]), is_binary=True)

    sample = list(islice(filled_lines(path, encoding), VECTOR_SAMPLE_LINES))
    if not sample:
        raise ElmoError(f"{path} is empty.")
    first_place, first_line = sample[0]
    if counts := re.fullmatch(r"(\d+) +([1-9]\d*)", first_line):
        return VectorLayout(size=int(counts[2]), count=int(counts[1]), encoding=encoding)
    ((size, _),) = Counter(trailing_numbers(line) for _, line in sample).most_common(1)
    if not size:
        raise ElmoError(f"{path}, line {first_place} is not a word and its numbers, with spaces between.")
    return VectorLayout(size=size, encoding=encoding)
