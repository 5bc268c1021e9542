"""Group sentences by a budget of words, and batch them by length."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from ..signals import stop_if_signalled

Item = TypeVar("Item")
Output = TypeVar("Output")


def by_budget(items: Iterable[Item], budget: int, cost: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Runs of items that cost at most the budget. An item that costs more is alone in its run."""
    run: list[Item] = []
    spent = 0
    for item in items:
        stop_if_signalled()  # all long work on text passes through here
        price = cost(item)
        if run and spent + price > budget:
            yield run
            run = []
            spent = 0
        run.append(item)
        spent += price
    if run:
        yield run


def batches_by_length(lengths: Sequence[int], budget: int, *, padded: bool = False) -> list[list[int]]:
    """The items' numbers, longest first, in batches of at most `budget` positions, with any padding counted."""
    batches: list[list[int]] = []
    spent = 0
    for number in sorted(range(len(lengths)), key=lambda number: -lengths[number]):
        spent += lengths[batches[-1][0] if padded and batches else number]
        if not batches or spent > budget:
            batches.append([])
            spent = lengths[number]
        batches[-1].append(number)
    return batches


def restore_order(batches: list[list[int]], outputs: Iterable[Iterable[Output]]) -> list[Output]:
    """From each batch's outputs to the items', in the items' own order."""
    by_number: dict[int, Output] = {}
    for batch, rows in zip(batches, outputs, strict=True):
        stop_if_signalled()
        by_number.update(zip(batch, rows, strict=True))
    return [by_number[number] for number in range(len(by_number))]


def map_batches(
    run: Callable[[list[Item]], Iterable[Output]],
    items: Sequence[Item],
    budget: int,
    length: Callable[[Item], int],
    *,
    padded: bool = False,
) -> list[Output]:
    """Each item's output, from calling `run` on batches of similar lengths."""
    batches = batches_by_length(list(map(length, items)), budget, padded=padded)
    return restore_order(batches, (run([items[number] for number in batch]) for batch in batches))


def in_turn(function: Callable[[Item], Output], batches: Iterable[Item]) -> Iterator[Output]:
    return map(function, batches)


def prefetched(items: Iterator[Item]) -> Generator[Item, None, None]:
    """Items without end, each of which another thread makes while the one before is in use."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items)
        while True:
            item = coming.result()
            coming = thread.submit(next, items)
            yield item
