"""Whole batches in threads of their own. The kernel releases the GIL, so they compute side by side."""

import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Generic, TypeVar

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
    turns = threading.Semaphore(workers)
    jobs: deque[_Job[Output]] = deque()
    try:
        for item in items:
            jobs.append(_Job(partial(function, item), turns, threads_each))
            while jobs and (len(jobs) >= _ITEMS_A_WORKER * workers or not jobs[0].is_alive()):
                yield jobs.popleft().result()
        while jobs:
            yield jobs.popleft().result()
    finally:
        for job in jobs:
            job.is_wanted = False


class _Job(threading.Thread, Generic[Output]):
    """A `ThreadPoolExecutor` would refuse its work once the main thread has ended, which a caller may outlive."""

    def __init__(self, work: Callable[[], Output], turns: threading.Semaphore, threads: int) -> None:
        super().__init__(name="elmo")
        self.is_wanted = True
        self._work = work
        self._turns = turns
        self._threads = threads
        self._error: BaseException | None = None
        self.start()

    def run(self) -> None:
        _worker.threads = self._threads
        with self._turns:
            try:
                if self.is_wanted:
                    self._output = self._work()
            except BaseException as error:
                self._error = error

    def result(self) -> Output:
        self.join()
        if self._error:
            raise self._error
        return self._output
