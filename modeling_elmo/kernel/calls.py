"""What the model asks of the kernel. Each method has a counterpart in torch, against which it is tested."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from . import convolution, lstm
from .arrays import array_of, machine_of, new_floats, view_of
from .crf import LogPartition
from .extension import compiled
from .instructions import InstructionSet


@dataclass(frozen=True)
class Kernel:
    """All tensors are float32 and on the CPU."""

    instruction_set: InstructionSet

    def multiply(self, inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        """inputs · weightᵀ + bias. Records no gradient."""
        outputs = new_floats(inputs.shape[0], weight.shape[0])
        rows = view_of(inputs)
        addend = None if bias is None else array_of(bias)
        compiled.multiply(machine_of(self.instruction_set), rows, view_of(weight), addend, outputs.numpy())
        return outputs

    def infer_lstms(
        self,
        directions: Sequence[Sequence[Any]],
        batch_sizes: list[int],
        clips: lstm.ClipBounds,
        indexes: Sequence[Tensor | None],
    ) -> list[tuple[Tensor, Tensor, Tensor]]:
        """What `Lstm.forward` gives for each direction, which has the fields of `lstm.Direction`."""
        steps = lstm.Steps(self.instruction_set, batch_sizes, clips)
        return lstm.infer(steps, [lstm.Direction(*direction) for direction in directions], indexes)

    def train_lstms(
        self, directions: Sequence[Sequence[Any]], batch_sizes: list[int], clips: lstm.ClipBounds
    ) -> list[tuple[Tensor, Tensor, Tensor]]:
        """The same, with a gradient."""
        steps = lstm.Steps(self.instruction_set, batch_sizes, clips)
        return lstm.run_with_gradient(steps, [lstm.Direction(*direction) for direction in directions])

    def max_pooled_responses(
        self,
        char_ids: Tensor,
        embedding: Tensor,
        terms_of: Callable[[Tensor], Tensor],
        groups: list[tuple[int, int]],
    ) -> Tensor:
        """(U, F): each filter's strongest response in each word, without the bias.

        Args:
            char_ids, embedding: As in `CharacterCnn`.
            terms_of: Multiplies characters' vectors by `CharacterCnn.terms`.
            groups: The width and count of each group of filters.
        """
        ids = char_ids.numpy()
        is_used = np.bincount(ids.ravel()) > 0
        table = terms_of(embedding.index_select(0, torch.from_numpy(np.flatnonzero(is_used))))
        rows = is_used.cumsum(dtype=np.int64) - 1
        words = convolution.CharacterRows(self.instruction_set, np.array(groups, dtype=np.int64), rows.take(ids))
        return convolution.max_pooled_responses(words, table)

    def max_marginals(self, scores: Tensor, lengths: Tensor, transitions: Tensor, margin: float) -> Tensor:
        """`Crf.max_marginals`, with zeros at the padding."""
        marginals = new_floats(*scores.shape)
        lattice = array_of(scores), array_of(lengths), array_of(transitions)
        compiled.max_marginals(machine_of(self.instruction_set), *lattice, margin, marginals.numpy())
        return marginals

    def log_partition(self, scores: Tensor, mask: Tensor, transitions: Tensor) -> Tensor | None:
        """That of the CRF, with a gradient. None if a row is empty, or its scores are too far apart."""
        lengths = mask.sum(1)
        if not (len(lengths) and lengths.all()):
            return None
        totals = LogPartition.apply(scores[mask], lengths, transitions)
        return totals if totals.isfinite().all() else None
