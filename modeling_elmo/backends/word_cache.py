"""Remember the vectors of words that were seen lately."""

from collections import OrderedDict
from collections.abc import Callable

import torch
from torch import Tensor


class WordCache:
    """A bounded store in front of `encode`, which must always give a word the same vector."""

    def __init__(self, encode: Callable[[list[str]], Tensor], capacity: int, like: Tensor) -> None:
        self.encode, self.capacity = encode, capacity
        self.rows: OrderedDict[str, int] = OrderedDict()  # least recently used first
        self.table = like.new_empty(capacity, like.shape[1])

    def __call__(self, words: list[str]) -> Tensor:
        """The vectors of distinct words."""
        new = []
        for place, word in enumerate(words):
            if word in self.rows:
                self.rows.move_to_end(word)
            else:
                new.append(place)
        vectors = self.table.index_select(0, self._index([self.rows.get(word, 0) for word in words]))
        if new:
            new_words = [words[place] for place in new]
            new_vectors = self.encode(new_words)
            vectors.index_copy_(0, self._index(new), new_vectors)
            self._store(new_words[: self.capacity], new_vectors[: self.capacity])
        return vectors

    def _index(self, rows: list[int]) -> Tensor:
        return torch.tensor(rows, dtype=torch.long, device=self.table.device)

    def _store(self, words: list[str], vectors: Tensor) -> None:
        try:
            for word in words:
                is_full = len(self.rows) == self.capacity
                self.rows[word] = self.rows.popitem(last=False)[1] if is_full else len(self.rows)
            self.table.index_copy_(0, self._index([self.rows[word] for word in words]), vectors)
        except BaseException:  # after Ctrl-C in a notebook, no word may point at another's row
            self.rows.clear()
            raise
