"""Training rows for millions of words."""

from collections.abc import Sequence

import numpy as np

from ..model.tokenization_elmo import ElmoTokenizer
from ..text.features import Features, Sentences, encode_rows


class CompactRows:
    """What `encode_rows` gives, with labels. That takes 400 bytes a word, so this spells each distinct word once."""

    def __init__(self, tokenizer: ElmoTokenizer, rows: Sequence[Sentences], labels: Sequence[np.ndarray]) -> None:
        distinct = list(dict.fromkeys(word for row in rows for words in row for word in words))
        (self._table,) = encode_rows(tokenizer, [[distinct]])
        places = {word: place for place, word in enumerate(distinct, 1)}
        start, end = 0, len(distinct) + 1  # of <S> and </S>
        self._places = [
            np.array([place for words in row for place in (start, *map(places.__getitem__, words), end)], np.int32)
            for row in rows
        ]
        self._labels = labels

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, row: int) -> Features:
        return {name: values[self._places[row]] for name, values in self._table.items()} | {"labels": self._labels[row]}
