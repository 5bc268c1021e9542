"""Words' vectors without context, remembered, for a model whose weights never change."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from itertools import chain
from weakref import WeakSet

import numpy as np

_CACHE_WORDS = 32768  # enough for nearly all the running words of a text


class WordCache:
    """A bounded store, which drops the least recently used words. Threads may share it.

    Args:
        size: Of a vector.
    """

    def __init__(self, size: int) -> None:
        self._lock = _FORK_GUARD.new_lock()
        self._rows: OrderedDict[str, int] = OrderedDict()  # least recently used first
        self._table = np.zeros((_CACHE_WORDS, size), np.float32)

    def __reduce__(self) -> tuple[type, tuple[int]]:
        """Without what it remembers, so that `datasets` gives it the same fingerprint before and after use."""
        return type(self), (self._table.shape[1],)

    def look_up(
        self, sentences: list[list[str]], encode: Callable[[list[str]], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The vectors of the sentences' distinct words, and each token's row among them."""
        places: dict[str, int] = {}
        index = [places.setdefault(word, len(places)) for word in chain.from_iterable(sentences)]
        words = list(places)
        with self._lock:
            vectors, missing = self.get(words)
            if missing:
                new_words = [words[place] for place in missing]
                new_vectors = encode(new_words)
                vectors[missing] = new_vectors
                self.put(new_words, new_vectors)
        return vectors, np.array(index, np.int64)

    def get(self, words: Sequence[str]) -> tuple[np.ndarray, list[int]]:
        """A row for each word, and the places of the words that are not cached, whose rows mean nothing."""
        missing = []
        with self._lock:
            for place, word in enumerate(words):
                if word in self._rows:
                    self._rows.move_to_end(word)
                else:
                    missing.append(place)
            return self._table.take([self._rows.get(word, 0) for word in words], axis=0), missing

    def put(self, words: Sequence[str], vectors: np.ndarray) -> None:
        capacity = len(self._table)
        words = words[:capacity]
        with self._lock:
            try:
                for word in words:
                    if word in self._rows:  # as another thread has put it there
                        self._rows.move_to_end(word)
                    elif len(self._rows) == capacity:
                        _, self._rows[word] = self._rows.popitem(last=False)
                    else:
                        self._rows[word] = len(self._rows)
                self._table[[self._rows[word] for word in words]] = vectors[: len(words)]
            except BaseException:  # after Ctrl-C in a notebook, no word may point at another's row
                self._rows.clear()
                raise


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
