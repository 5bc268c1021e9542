"""Set apart some of the training examples, to validate on."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from itertools import chain

from ..errors import ElmoError
from ..formats.cells import is_number
from ..tasks.examples import Example, Labelled
from ..tasks.labels import MAX_NUMBERED_CLASSES

Folds = list[tuple[list[int], list[int]]]  # the numbers of the examples to train on, and of those held out

_FOLDS = 5
HELD_OUT_SHARE = 0.1
_MAX_HELD_OUT_SHARE = 0.5  # which one long document could pass
_MAX_MODEL_LABELLED = 5000  # more would only slow each validation


def hold_out(
    examples: list[Example],
    groups: Sequence[Hashable] | None,
    labels_of: Callable[[Example], Sequence[str]],
    seed: int,
    file_name: str,
) -> tuple[list[Example], list[Example]]:
    """The examples to train on, and those to validate on, each in the file's order.

    Whole documents are held out where there are any: their sentences share names and topics, so a model that has seen
    some of them would look better than it is. Every label keeps an example in training.
    """
    labels = [set(labels_of(example)) for example in examples]
    distinct = set().union(*labels)
    numbers = sum(is_number(label.replace(",", ".")) for label in distinct)
    if numbers > max(MAX_NUMBERED_CLASSES, len(distinct) / 2):  # amounts, of which each may be rare
        labels = [set() for _ in labels]

    one_by_one = range(len(labels))
    held = _draw(groups or one_by_one, labels, seed) or _draw(one_by_one, labels, seed)
    if not held:
        raise _too_few(file_name)
    numbered = list(enumerate(examples))
    return [example for i, example in numbered if i not in held], [example for i, example in numbered if i in held]


def folds_of(examples: list[Labelled], seed: int, file_name: str) -> Folds:
    """For cross-validation. The folds share out each label evenly, and a text's repeats stay in one."""
    members = defaultdict(list)
    for number, (texts, _) in enumerate(examples):
        members[texts].append(number)
    groups = list(members.values())
    if len(groups) < 2:
        raise _too_few(file_name)
    random.Random(seed).shuffle(groups)
    groups.sort(key=lambda numbers: str(examples[numbers[0]].label))
    count = min(_FOLDS, len(groups))
    held = [sorted(chain.from_iterable(groups[fold::count])) for fold in range(count)]
    return [(sorted(set(range(len(examples))) - set(numbers)), numbers) for numbers in held]


def hold_out_model_labelled(examples: list[Example], seed: int) -> list[Example]:
    return random.Random(seed).sample(examples, min(_MAX_MODEL_LABELLED, math.ceil(HELD_OUT_SHARE * len(examples))))


def _draw(groups: Sequence[Hashable], labels: list[set[str]], seed: int) -> set[int]:
    members = defaultdict(list)
    for number, group in enumerate(groups):
        members[group].append(number)
    candidates = list(members.values())
    random.Random(seed).shuffle(candidates)

    left = Counter(label for some in labels for label in some)
    held = set[int]()
    for numbers in candidates:
        if len(held) >= HELD_OUT_SHARE * len(labels):
            break
        taken = Counter(label for number in numbers for label in labels[number])
        fits = len(held) + len(numbers) <= _MAX_HELD_OUT_SHARE * len(labels)
        if fits and all(count < left[label] for label, count in taken.items()):
            held.update(numbers)
            left.subtract(taken)
    return held


def _too_few(file_name: str) -> ElmoError:
    return ElmoError(f"{file_name} has too few examples for a validation split. Give a validation file with --valid.")
