"""Whole batches in threads of their own. The kernel releases the GIL, so they compute side by side."""

import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from pathlib import Path
from queue import SimpleQueue
from typing import TypeVar

from .forking import drop_threads_after_fork, is_forked

Item = TypeVar("Item")
Output = TypeVar("Output")

_CGROUPS = Path("/sys/fs/cgroup")
_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))  # of version 2, and of version 1
_ITEMS_A_WORKER = 2  # so that it has the next one while the caller is busy with a result

_worker = threading.local()


def usable_cores() -> int:
    """As many as the process's affinity and its container's CPU quota allow."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _cpu_quota())


@cache
def _cpu_quota() -> int:
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # without a quota, the file is missing, or says "max" or -1
            quota, period = map(int, " ".join((_CGROUPS / name).read_text() for name in names).split())
            if quota > 0:
                return math.ceil(quota / period)
    return sys.maxsize


def thread_limit() -> int:
    """How many threads the caller may compute with: torch's number if that is imported, or else OMP_NUM_THREADS."""
    if share := getattr(_worker, "threads", None):
        return share
    drop_threads_after_fork()
    if of_torch := getattr(sys.modules.get("torch"), "get_num_threads", None):
        return min(of_torch(), _cpu_quota())
    if is_forked():
        return 1
    setting = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if setting.isdecimal() and int(setting):
        return min(int(setting), usable_cores())
    return usable_cores()


def in_parallel(
    function: Callable[[Item], Output], items: Iterable[Item], threads: int | None = None
) -> Iterator[Output]:
    """`map`, by default on `thread_limit` threads. The caller's thread draws the items, only a few ahead.

    An error comes in its turn, after the outputs before it, whether the function or the items have raised it.
    """
    threads = threads or thread_limit()
    if threads == 1:
        yield from map(function, items)
        return
    errors: list[Exception] = []
    sound_items = _until_error(items, errors)
    first_items = list(islice(sound_items, threads))
    if len(first_items) > 1:
        workers = len(first_items)
        yield from _in_workers(function, chain(first_items, sound_items), workers, threads // workers)
    else:
        yield from map(function, first_items)
    if errors:
        raise errors[0]


def _until_error(items: Iterable[Item], errors: list[Exception]) -> Iterator[Item]:
    try:
        yield from items
    except Exception as error:
        errors.append(error)


def _in_workers(
    function: Callable[[Item], Output], items: Iterator[Item], workers: int, threads_each: int
) -> Iterator[Output]:
    """A `ThreadPoolExecutor` would refuse its work once the main thread has ended, which a caller may outlive."""
    jobs: SimpleQueue[tuple[Item, Future[Output]] | None] = SimpleQueue()

    def work() -> None:
        _worker.threads = threads_each
        for item, future in iter(jobs.get, None):
            try:
                if future.set_running_or_notify_cancel():
                    future.set_result(function(item))
            except BaseException as error:
                future.set_exception(error)

    pending: deque[Future[Output]] = deque()
    try:
        for _ in range(workers):
            threading.Thread(target=work, name="elmo", daemon=True).start()
        for item in items:
            pending.append(Future())
            jobs.put((item, pending[-1]))
            while pending and (len(pending) >= _ITEMS_A_WORKER * workers or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
        for _ in range(workers):
            jobs.put(None)
