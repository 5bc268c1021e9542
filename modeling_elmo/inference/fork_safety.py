"""Locks that a forked process can use.

A child has only the thread that forked. A lock that another thread held would stay held for ever, and what it guards
half changed. So a fork waits until no other thread holds any of these.
"""

import os
import threading
from typing import Any
from weakref import WeakSet

_locks: WeakSet[Any] = WeakSet()
_listing = threading.RLock()
_held: list[Any] = []


def fork_safe_lock() -> Any:
    lock = threading.RLock()  # so that its own holder may fork
    with _listing:
        _locks.add(lock)
    return lock


def _acquire_all() -> None:
    _listing.acquire()
    for lock in list(_locks):
        lock.acquire()
        _held.append(lock)


def _release_all() -> None:
    while _held:
        _held.pop().release()
    _listing.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_acquire_all, after_in_parent=_release_all, after_in_child=_release_all)
