"""Group sentences by a budget of words."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from ..signals import stop_if_signalled

Item = TypeVar("Item")


def by_budget(items: Iterable[Item], budget: int, cost: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Runs of items that cost at most the budget. An item that costs more is alone in its run."""
    run: list[Item] = []
    spent = 0
    for item in items:
        stop_if_signalled()  # all long work on text passes through here
        price = cost(item)
        if run and spent + price > budget:
            yield run
            run, spent = [], 0
        run.append(item)
        spent += price
    if run:
        yield run
