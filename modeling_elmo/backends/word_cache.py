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
        vectors = self.table.new_empty(len(words), self.table.shape[1])
        known = [place for place, word in enumerate(words) if word in self.rows]
        new = [place for place, word in enumerate(words) if word not in self.rows]
        if known:
            vectors[known] = self.table[[self.rows[words[place]] for place in known]]
            for place in known:
                self.rows.move_to_end(words[place])
        if new:
            vectors[new] = self.encode([words[place] for place in new])
            kept = new[: self.capacity]
            self._store([words[place] for place in kept], vectors[kept])
        return vectors

    def _store(self, words: list[str], vectors: Tensor) -> None:
        try:
            for word in words:
                is_full = len(self.rows) == self.capacity
                self.rows[word] = self.rows.popitem(last=False)[1] if is_full else len(self.rows)
            self.table[torch.tensor([self.rows[word] for word in words], dtype=torch.long)] = vectors
        except BaseException:  # after Ctrl-C in a notebook, no word may point at another's row
            self.rows.clear()
            raise
