"""A project that is exported half-way has texts which nobody has reached. They look like texts without labels."""

import logging
from collections.abc import Sequence

from ..formats.inputs import InputFile

logger = logging.getLogger(__name__)

_MAX_CHANCE = 0.001
_FINISHED_FORMATS = ("rasa", "spacy")  # which have only annotated texts, or mark the others


def reached_count(has_labels: Sequence[bool], file: InputFile, unit: str, skips_unreached: bool) -> int:
    """How many of the texts count. Those at the end don't, if so many without a label would hardly meet by chance."""
    total = len(has_labels)
    reached = max((number for number, has in enumerate(has_labels, 1) if has), default=total)
    empty_count = total - sum(has_labels)
    empty_share = (reached - sum(has_labels) + 1) / (reached + 2)  # by Laplace's rule of succession
    tells_unreached = file.layout.done_column is not None or file.layout.format in _FINISHED_FORMATS
    may_be_unreached = skips_unreached and not tells_unreached
    if may_be_unreached and empty_share ** (total - reached) < _MAX_CHANCE:
        logger.warning(
            f"{file.name}: {empty_count:,} of {total:,} texts have no {unit}. The last {total - reached:,} seem never "
            "to have been reached, so they are left out. If they were annotated, add --skip-unreached false."
        )
        return reached
    if empty_count:
        logger.info(f"{file.name}: {empty_count:,} of {total:,} texts have no {unit}, and count as having none.")
    return total
