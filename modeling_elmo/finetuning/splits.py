"""Set apart some of the training examples, to validate on.

Examples that belong together stay together. The sentences of a document share names and topics, and near-duplicates
share nearly everything, so a model that has seen one of them would look better than it is on the others.
"""

import logging
import math
import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..errors import ElmoError
from ..formats.cells import is_number
from ..tasks.examples import Example
from ..tasks.labels import MAX_NUMBERED_CLASSES
from ..text.near_duplicates import near_duplicate_groups

logger = logging.getLogger(__name__)

Groups = Sequence[Hashable]  # one for each example
Labels = Sequence[Sequence[str]]  # those of each example

FOLD_COUNT = 5
HELD_OUT_SHARE = 0.1
MIN_VALIDATION_EXAMPLES = 300  # an F1 from fewer is uncertain by more than about three points
_MAX_HELD_OUT_SHARE = 0.5  # which one long document could pass
_MAX_MODEL_LABELLED = 5000  # more would only slow each validation


class Split(NamedTuple):
    """The numbers of the examples to train on, and of those held out."""

    train: list[int]
    held_out: list[int]

    @classmethod
    def holding_out(cls, numbers: Iterable[int], count: int) -> "Split":
        held_out = set(numbers)
        return cls([number for number in range(count) if number not in held_out], sorted(held_out))


def groupings(documents: Groups, texts: Sequence[str] | None, file_name: str) -> Iterator[Groups]:
    """Ways to group the examples, from the safest to one for a file that cannot be split otherwise.

    Args:
        texts: Each example's, by which near-duplicates are found. With None they are not looked for.
    """
    one_by_one = range(len(documents))
    if texts is None:
        yield documents
    else:
        yield _with_near_duplicates(documents, texts)
        yield _with_near_duplicates(one_by_one, texts)
        if len(texts) > FOLD_COUNT:
            logger.warning(f"{file_name} is mostly near-duplicates, so its validation scores will be too high.")
    yield one_by_one


def _with_near_duplicates(documents: Groups, texts: Sequence[str]) -> Groups:
    """Whole documents are compared, or a stock phrase would join them all."""
    members = _members(documents)
    joined = [" ".join(dict.fromkeys(texts[number] for number in numbers)) for numbers in members.values()]
    group_of = dict(zip(members, near_duplicate_groups(joined), strict=True))
    return [group_of[document] for document in documents]


def _members(groups: Groups) -> dict[Hashable, list[int]]:
    members = defaultdict(list)
    for number, group in enumerate(groups):
        members[group].append(number)
    return members


def hold_out(choices: Iterable[Groups], labels: Labels, seed: int, file_name: str) -> tuple[Split, Groups]:
    """A tenth, by the first grouping that allows it; and that grouping. Every label keeps an example in training."""
    label_sets = list(map(set, labels))
    distinct = set().union(*label_sets)
    numbers = sum(is_number(label.replace(",", ".")) for label in distinct)
    if numbers > max(MAX_NUMBERED_CLASSES, len(distinct) / 2):  # amounts, of which each may be rare
        label_sets = [set() for _ in labels]
    for groups in choices:
        if held_out := _draw(groups, label_sets, seed):
            return Split.holding_out(held_out, len(labels)), groups
    raise _too_few(file_name)


def _draw(groups: Groups, labels: list[set[str]], seed: int) -> set[int]:
    candidates = list(_members(groups).values())
    random.Random(seed).shuffle(candidates)

    left = Counter(label for some in labels for label in some)
    held_out: set[int] = set()
    for numbers in candidates:
        if len(held_out) >= HELD_OUT_SHARE * len(labels):
            break
        taken = Counter(label for number in numbers for label in labels[number])
        fits = len(held_out) + len(numbers) <= _MAX_HELD_OUT_SHARE * len(labels)
        if fits and all(count < left[label] for label, count in taken.items()):
            held_out.update(numbers)
            left.subtract(taken)
    return held_out


def folds_of(choices: Iterable[Groups], labels: Labels, seed: int, file_name: str) -> tuple[list[Split], Groups]:
    """Stratified folds, by the first grouping in which no group has most of the examples; and that grouping."""
    for groups in choices:
        members = list(_members(groups).values())
        if max(map(len, members)) <= _MAX_HELD_OUT_SHARE * len(labels):
            break
    else:
        raise _too_few(file_name)
    random.Random(seed).shuffle(members)
    members.sort(key=lambda numbers: sorted(set(labels[numbers[0]])))
    folds: list[list[int]] = [[] for _ in range(min(FOLD_COUNT, len(members)))]
    for numbers in members:
        min(folds, key=len).extend(numbers)
    return [Split.holding_out(numbers, len(labels)) for numbers in folds], groups


def enough_folds(folds: list[Split]) -> list[Split]:
    """The first ones, until they hold out `MIN_VALIDATION_EXAMPLES`. Each costs a fit."""
    held_out_count = 0
    for count, fold in enumerate(folds, 1):
        held_out_count += len(fold.held_out)
        if held_out_count >= MIN_VALIDATION_EXAMPLES:
            return folds[:count]
    return folds


def hold_out_model_labelled(examples: list[Example], seed: int) -> list[Example]:
    return random.Random(seed).sample(examples, min(_MAX_MODEL_LABELLED, math.ceil(HELD_OUT_SHARE * len(examples))))


def _too_few(file_name: str) -> ElmoError:
    return ElmoError(f"{file_name} has too few examples for a validation split. Give a validation file with --valid.")
