"""Words' vectors without context, remembered, for a model whose weights never change."""

import os
import threading
from collections.abc import Callable, Sequence
from itertools import repeat
from weakref import WeakSet

import numpy as np

from ..text.numbered import NumberedText

_CACHE_WORDS = 32768  # enough for nearly all the running words of a text
_FREED_SHARE = 1 / 16  # of a full cache at once, since finding the oldest words takes a pass over all
_MISSING = -1


class WordCache:
    """A bounded store, which drops the least recently used words. Threads may share it.

    Args:
        size: Of a vector.
    """

    def __init__(self, size: int) -> None:
        self._lock = _FORK_GUARD.new_lock()
        self._table = np.zeros((_CACHE_WORDS, size), np.float32)
        self._clear()

    def _clear(self) -> None:
        self._rows: dict[str, int] = {}
        self._words = np.empty(len(self._table), object)  # of each row
        self._last_used = np.zeros(len(self._table), np.int64)
        self._clock = 0
        self._free_rows = np.arange(len(self._table))

    def __reduce__(self) -> tuple[type, tuple[int]]:
        """Without what it remembers, so that `datasets` gives it the same fingerprint before and after use."""
        return type(self), (self._table.shape[1],)

    def look_up(
        self, sentences: list[list[str]], encode: Callable[[list[str]], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The vectors of the sentences' distinct words, and each token's row among them."""
        words, index, _ = NumberedText.of(sentences)
        vectors, missing = self.get(words.tolist())
        if len(missing):
            new_words = words[missing].tolist()
            new_vectors = encode(new_words)
            vectors[missing] = new_vectors
            self.put(new_words, new_vectors)
        return vectors, index

    def get(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """A row for each word, and the places of the words that are not cached, whose rows mean nothing."""
        with self._lock:
            rows = np.fromiter(map(self._rows.get, words, repeat(_MISSING)), np.int64, len(words))
            is_missing = rows == _MISSING
            self._clock += 1
            self._last_used[rows[~is_missing]] = self._clock
            return self._table.take(rows, axis=0), is_missing.nonzero()[0]

    def put(self, words: Sequence[str], vectors: np.ndarray) -> None:
        """Of distinct words."""
        with self._lock:
            # Another thread may have put some there.
            places = [place for place, word in enumerate(words[: len(self._table)]) if word not in self._rows]
            new_words = [words[place] for place in places]
            try:
                rows = self._take_rows(len(places))
                self._table[rows] = vectors[places]
                self._words[rows] = new_words
                self._last_used[rows] = self._clock
                self._rows.update(zip(new_words, rows.tolist(), strict=True))
            except BaseException:  # after Ctrl-C in a notebook, no word may point at another's row
                self._clear()
                raise

    def _take_rows(self, count: int) -> np.ndarray:
        if count > len(self._free_rows):
            self._last_used[self._free_rows] = -1
            freed = max(count, int(_FREED_SHARE * len(self._table)))
            self._free_rows = self._last_used.argpartition(freed - 1)[:freed]
            for word in self._words[self._free_rows].tolist():
                self._rows.pop(word, None)
            self._words[self._free_rows] = None
        rows = self._free_rows[:count]
        self._free_rows = self._free_rows[count:]
        return rows


class _ForkGuard:
    """Makes a fork wait until no other thread holds any of its locks.

    A child has only the thread that forked. A lock that another thread held would stay held for ever, and what it
    guards half changed.
    """

    def __init__(self) -> None:
        self._locks: WeakSet[threading.RLock] = WeakSet()
        self._listing = threading.RLock()
        self._held: list[threading.RLock] = []
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._acquire, after_in_parent=self._release, after_in_child=self._release)

    def new_lock(self) -> "threading.RLock":
        lock = threading.RLock()  # so that its own holder may fork
        with self._listing:
            self._locks.add(lock)
        return lock

    def _acquire(self) -> None:
        self._listing.acquire()
        for lock in list(self._locks):
            lock.acquire()
            self._held.append(lock)

    def _release(self) -> None:
        while self._held:
            self._held.pop().release()
        self._listing.release()


_FORK_GUARD = _ForkGuard()
