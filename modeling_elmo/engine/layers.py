"""The engine's layers. Each has its namesake in `model/`, and takes that one's weights. Arrays are float32."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..kernel.extension import compiled
from ..kernel.panels import Panels
from .weights import Weights

State = list[tuple[np.ndarray, np.ndarray]]  # each direction's hidden state and cell


def sigmoid(values: np.ndarray) -> np.ndarray:
    return 0.5 * np.tanh(0.5 * values) + 0.5  # which cannot overflow


class Linear:
    def __init__(self, weight: np.ndarray, bias: np.ndarray | None = None, precision: str = "float32") -> None:
        self.weight = Panels.of(weight, in_int8=precision == "int8")
        self.bias = bias
        self._size = len(weight)

    @classmethod
    def named(cls, weights: Weights, name: str, inputs: int, outputs: int, precision: str = "float32") -> "Linear":
        return cls(
            weights.stored(f"{name}.weight", outputs, inputs), weights.floats(f"{name}.bias", outputs), precision
        )

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        outputs = np.empty((len(inputs), self._size), np.float32)
        compiled.multiply(self.weight.instruction_set.machine(), inputs, self.weight.arrays, self.bias, outputs)
        return outputs


class CharacterCnn:
    """A filter's response is a sum of one term for each character, and a batch has few distinct characters."""

    def __init__(
        self, weights: Weights, name: str, shape: tuple[int, int], filters: Sequence[Sequence[int]], activation: str
    ) -> None:
        self._embedding = weights.floats(f"{name}.embedding", *shape)
        size = shape[1]
        kernels = [
            weights.stored(f"{name}.filters.{i}", count, width, size) for i, (width, count) in enumerate(filters)
        ]
        self._terms = Linear(np.concatenate([kernel.swapaxes(0, 1).reshape(-1, size) for kernel in kernels]))
        self._bias = weights.floats(f"{name}.bias", sum(count for _, count in filters))
        self._groups = np.array(filters, np.int64)
        self._is_relu = activation == "relu"

    def __call__(self, char_ids: np.ndarray) -> np.ndarray:
        """(U, F) from (U, width) ids."""
        is_used = np.bincount(char_ids.ravel()) > 0
        table = self._terms(self._embedding[: len(is_used)][is_used])
        rows = (is_used.cumsum(dtype=np.int64) - 1).take(char_ids)
        responses = np.empty((len(char_ids), len(self._bias)), np.float32)
        machine = self._terms.weight.instruction_set.machine()
        compiled.convolve(machine, self._groups, rows, table, responses, None)
        responses += self._bias
        if self._is_relu:
            return np.maximum(responses, 0, out=responses)
        return np.tanh(responses)


class Packing:
    """The order in which LSTMs read N tokens: step after step, with the longest sentence first in each.

    Attributes:
        batch_sizes: The sentences that still run at each step.
        tokens: (2, N), the token that each direction reads in each slot.
        slots: (2, N), the inverse.
    """

    def __init__(self, lengths: np.ndarray) -> None:
        self.sentences = len(lengths)
        if self.sentences == 1:
            ahead = np.arange(lengths[0], dtype=np.int64)
            self.batch_sizes = np.ones_like(ahead)
            self.tokens = np.array([ahead, ahead[::-1]])
            self.slots = self.tokens
            return
        order = np.argsort(-lengths, kind="stable")
        steps, rows = (np.arange(lengths.max())[:, None] < lengths[order]).nonzero()
        ends = lengths.cumsum()[order]
        self.batch_sizes = np.bincount(steps).astype(np.int64)
        self.tokens = np.array([(ends - lengths[order])[rows] + steps, ends[rows] - 1 - steps], np.int64)
        self.slots = np.empty_like(self.tokens)
        self.slots[[[0], [1]], self.tokens] = np.arange(len(steps))

    def unpack(self, outputs: Sequence[np.ndarray]) -> np.ndarray:
        """(N, 2P) in the tokens' order, from each direction's slots."""
        return np.concatenate([each.take(slots, axis=0) for each, slots in zip(outputs, self.slots, strict=True)], 1)


class BiLstm:
    """One layer's forward and backward LSTM. Its sizes are those of the input, the cell and any projection."""

    def __init__(
        self,
        weights: Weights,
        name: str,
        depth: int,
        sizes: tuple[int, int, int | None],
        precision: str,
        clips: Sequence[float | None] = (None, None),
    ) -> None:
        inputs, self._cell_size, projection = sizes
        self._size = projection or self._cell_size
        gates = 4 * self._cell_size
        self._cell_clip, self._projection_clip = (math.inf if clip is None else clip for clip in clips)
        shapes = {"w": ("from_input", gates, inputs), "u": ("from_hidden", gates, self._size)}
        shapes |= {"v": ("projection", projection, self._cell_size)} if projection else {}
        self._directions = []
        for lstm in (f"{name}.forward_layers.{depth}", f"{name}.backward_layers.{depth}"):
            panels = {
                letter: Panels.of(weights.stored(f"{lstm}.{part}.weight", *shape), in_int8=precision == "int8")
                for letter, (part, *shape) in shapes.items()
            }
            self._directions.append((panels, weights.floats(f"{lstm}.from_input.bias", gates)))

    def __call__(
        self, inputs: Sequence[np.ndarray], index: Any, packing: Packing, start: State | None = None
    ) -> tuple[list[np.ndarray], State]:
        """Each direction's outputs in slot order, and its last state.

        Args:
            inputs, index: For each direction, its vectors, and each slot's row among them; or None, if they are slots.
            start: The state that all sentences start from, if not zero.
        """
        directions = []
        for side, (panels, bias) in enumerate(self._directions):
            arrays: dict[str, Any] = {letter: each.arrays for letter, each in panels.items()}
            hidden = arrays["hidden"] = np.zeros((packing.sentences, self._size), np.float32)
            cell = arrays["cell"] = np.zeros((packing.sentences, self._cell_size), np.float32)
            if start:
                hidden[:], cell[:] = start[side]
            arrays["outputs"] = np.empty((packing.tokens.shape[1], self._size), np.float32)
            arrays.update(inputs=inputs[side], index=index[side], bias=bias)
            directions.append(arrays)
        machine = panels["w"].instruction_set.machine()
        compiled.lstm(machine, packing.batch_sizes, self._cell_clip, self._projection_clip, tuple(directions))
        return [each["outputs"] for each in directions], [(each["hidden"], each["cell"]) for each in directions]
