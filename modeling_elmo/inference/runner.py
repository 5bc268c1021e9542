"""Run a head on any number of encoded rows."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from ..errors import check_numbers
from ..model.modeling_elmo_block import ElmoEmbeddingBlock
from ..tasks.collation import collate
from ..tasks.features import Features
from ..text.batching import map_batches
from .torch_devices import evaluating, without_autocast

_BATCH_POSITIONS = 4096  # with padding
_LABELS = ("labels", "all_predicates", "start_positions", "end_positions")  # a loss is not wanted here


class Runner:
    """Batches the rows by length, and gives the outputs back in their order."""

    def __init__(self, model: ElmoEmbeddingBlock) -> None:
        self.model = model

    def __call__(
        self, rows: list[Features], *fields: str, shrink: Callable[[Any], Any] | None = None, **options: object
    ) -> Any:
        """A field of the model's output as a list, with an array for each row. Several fields give a tuple of lists.

        `shrink` gets a batch of the one field or of the tuple, as in Trainer. The model gets the `options`.
        """
        device = self.model.device

        def run(batch: list[Features]) -> Iterator[tuple[np.ndarray, ...]]:
            inputs = collate([{key: value for key, value in row.items() if key not in _LABELS} for row in batch])
            output = self.model(**{key: value.to(device) for key, value in inputs.items()}, return_dict=True, **options)
            values = tuple(output[field] for field in fields)
            check_numbers(any(value.isnan().any() for value in values))
            if shrink is not None:
                values = shrink(values) if len(fields) > 1 else (shrink(values[0]),)
            return zip(*(value.cpu().numpy() for value in values), strict=True)

        with torch.no_grad(), evaluating(self.model), without_autocast(device):
            outputs = map_batches(run, rows, _BATCH_POSITIONS, lambda row: len(row["input_ids"]), padded=True)
        columns = [[output[place] for output in outputs] for place in range(len(fields))]
        return tuple(columns) if len(fields) > 1 else columns[0]
