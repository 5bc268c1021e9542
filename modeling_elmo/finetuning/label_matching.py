"""From the teacher's labels to the student's."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from ..errors import ElmoError
from ..formats.cells import canonical_label
from ..progress import printable
from ..text.tag_schemes import is_span_scheme

_OUTSIDE = "O"
_OPENING_MARKS = "BSU"  # the others continue a span


class LabelMatch:
    """
    Args:
        own: The labels of the labelled examples, if there are any. They must be the teacher's, but for their case.
        renamings: Such as "LABEL_0=negative" or, for an entity type, "MISC=O". A new name need not be among `own`.

    Attributes:
        labels: The student's. Spans are in IOB2, whatever the teacher's scheme.
    """

    def __init__(
        self, teachers: Sequence[str], own: Collection[str], renamings: Sequence[str], is_tagger: bool
    ) -> None:
        self._has_spans = is_tagger and is_span_scheme(teachers) and is_span_scheme(own)
        names = list(map(self._name_of, teachers))
        own_names = set(map(self._name_of, own))
        new_names = _parse(renamings, names)
        spellings = {name.casefold(): name for name in sorted(own_names)}
        respelt = {name: spellings.get(name.casefold(), name) for name in set(names) - own_names}
        names = [(respelt | new_names).get(name, name) for name in names]

        differences = (set(names) - set(new_names.values()) - own_names) | (own_names - set(names))
        if own and differences - ({_OUTSIDE} if self._has_spans else set()):
            raise ElmoError(
                f"The labels don't match. The teacher's are {_listed(names)}, and the training file's are "
                f"{_listed(own_names)}. Rename the teacher's with --teacher-labels OLD=NEW."
            )
        self._renamed = list(map(self._with_name, teachers, names))
        self.labels = sorted(set(self._renamed))
        if self._has_spans:
            self.labels = sorted({_OUTSIDE, *(self._with_name(mark, name) for name in names for mark in "BI")})

    def _name_of(self, label: str) -> str:
        """A span tag's type, or any other label as it is."""
        if self._has_spans and label != _OUTSIDE:
            return label[2:]
        return canonical_label(label)

    def _with_name(self, label: str, name: str) -> str:
        if not self._has_spans or name == _OUTSIDE:
            return name
        mark = "B" if label[0] in _OPENING_MARKS else "I"
        return f"{mark}-{name}" if name else mark

    def convert(self, probabilities: np.ndarray) -> np.ndarray:
        """A text's probabilities of the teacher's labels, as those of `labels`."""
        converted = (probabilities @ (np.array(self._renamed)[:, None] == np.array(self.labels))).clip(max=1)
        for inside, label in enumerate(self.labels if self._has_spans else ()):
            if label[0] == "I":
                _open_spans(converted, self.labels.index(f"B{label[1:]}"), inside)
        return converted


def _open_spans(probabilities: np.ndarray, begin: int, inside: int) -> None:
    """A span can go on only as likely as it has begun. The rest of I opens one, as it does in IOB1."""
    of_the_type = probabilities[:, begin] + probabilities[:, inside]
    probabilities[:, inside] = np.minimum(probabilities[:, inside], np.concatenate([[0], of_the_type[:-1]]))
    probabilities[:, begin] = of_the_type - probabilities[:, inside]


def _parse(renamings: Sequence[str], names: list[str]) -> dict[str, str]:
    new_names = {}
    for renaming in renamings:
        match = re.fullmatch(r"(.+)=(.+)", renaming)
        if not match or canonical_label(match[1]) not in names:
            raise ElmoError(
                f"--teacher-labels takes OLD=NEW, where OLD is one of {_listed(names)}, but got {renaming!r}."
            )
        new_names[canonical_label(match[1])] = canonical_label(match[2])
    return new_names


def _listed(names: Collection[str]) -> str:
    return printable(", ".join(map(repr, sorted(set(names)))))
