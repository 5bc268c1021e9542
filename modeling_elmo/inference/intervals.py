"""How far a score would move with another sample of examples: a 95% interval, by the bootstrap."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

_RESAMPLES = 200  # enough for a standard error
_MAX_RESAMPLED_EXAMPLES = 300
_MIN_GROUPS = 10
_DEVIATIONS = NormalDist().inv_cdf(0.975)
_CORRELATIONS = ("spearman", "pearson")


class Interval(NamedTuple):
    low: float
    high: float


def bootstrap_intervals(
    score: Callable[[list[int]], dict[str, float]], scores: dict[str, float], groups: Sequence[Hashable]
) -> dict[str, Interval]:
    """Groups are resampled whole, since their examples succeed or fail together.

    A large file gets smaller resamples, whose deviation is then scaled to its size (Bickel et al. 1997).

    Args:
        score: Gives the scores of the examples with these numbers.
        scores: Those of all the examples.
        groups: Each example's document, or its set of near-duplicates. If there are few, each example stands alone.
    """
    members = defaultdict(list)
    for number, group in enumerate(groups):
        members[group].append(number)
    units = list(members.values())
    if len(units) < _MIN_GROUPS:
        units = [[number] for number in range(len(groups))]

    size = min(len(units), max(_MIN_GROUPS, len(units) * _MAX_RESAMPLED_EXAMPLES // len(groups)))
    draws = np.random.default_rng(0).integers(len(units), size=(_RESAMPLES, size)).tolist()
    resampled = [score([number for unit in draw for number in units[unit]]) for draw in draws]
    intervals = {}
    for name, value in scores.items():
        standard_error = float(np.std([each[name] for each in resampled], ddof=1)) * math.sqrt(size / len(units))
        intervals[name] = _interval(name, value, _DEVIATIONS * standard_error, len(units))
    return intervals


def _interval(name: str, value: float, margin: float, unit_count: int) -> Interval:
    if name == "mse":
        return Interval(max(0.0, value - margin), value + margin)
    if not margin:  # Resamples of examples that are all right never vary. This is the "rule of three" for them.
        margin = 3 / unit_count
    lowest = -1.0 if name in _CORRELATIONS else 0.0
    return Interval(max(lowest, value - margin), min(1.0, value + margin))
