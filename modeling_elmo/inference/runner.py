"""Run a head on any number of encoded rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ..backends.devices import evaluating
from ..backends.floats import Backend
from ..errors import ElmoError
from ..text.features import Features, collate

_BATCH_POSITIONS = 4096  # with padding
_LABELS = ("labels", "all_predicates", "start_positions", "end_positions")  # a loss is not wanted here


def check_numbers(*outputs: torch.Tensor) -> None:
    if any(output.isnan().any() for output in outputs):
        raise ElmoError("The model gives NaN. Its weights are damaged, or its training diverged.")


class Runner:
    """Batches the rows by length, and gives the outputs back in their order."""

    def __init__(self, model: Any, backend: Backend) -> None:
        self.model, self._backend = model, backend

    def __call__(self, rows: list[Features], *fields: str, shrink: Callable[[Any], Any] | None = None) -> Any:
        """A field of the model's output as a list, with an array for each row. Several fields give a tuple of lists.

        `shrink` gets a batch of the one field or of the tuple, as in Trainer.
        """
        device = self.model.device

        def run(batch: list[int]) -> list[np.ndarray]:
            inputs = collate([{key: value for key, value in rows[i].items() if key not in _LABELS} for i in batch])
            output = self.model(**{key: value.to(device) for key, value in inputs.items()}, return_dict=True)
            values = tuple(output[field] for field in fields)
            check_numbers(*values)
            if shrink is not None:
                values = shrink(values) if len(fields) > 1 else (shrink(values[0]),)
            return [value.cpu().numpy() for value in values]

        columns: list[list[Any]] = [[None] * len(rows) for _ in fields]
        with torch.no_grad(), evaluating(self.model), self._backend.running(device):
            for batch in self._batches(rows):
                for column, array in zip(columns, run(batch), strict=True):
                    for i, values in zip(batch, array, strict=True):
                        column[i] = values
        return tuple(columns) if len(fields) > 1 else columns[0]

    def _batches(self, rows: list[Features]) -> list[list[int]]:
        """The rows' numbers, longest first."""
        order, batches, start = sorted(range(len(rows)), key=lambda i: -len(rows[i]["input_ids"])), [], 0
        while start < len(order):
            size = max(1, _BATCH_POSITIONS // len(rows[order[start]]["input_ids"]))
            batches.append(order[start : start + size])
            start += size
        return batches
