"""The engine's layers. Each has its namesake in `model/`, and takes that one's weights. Arrays are float32."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..kernel.extension import compiled
from ..kernel.panels import Panels
from .weights import Weights

_LARGEST_KEPT_BLOCK = 31 << 20  # bytes: glibc takes no notice of one over 32 MB

State = list[tuple[np.ndarray, np.ndarray]]  # each direction's hidden state and cell


def sigmoid(values: np.ndarray) -> np.ndarray:
    """As 0.5 · tanh(0.5 · x) + 0.5, which cannot overflow."""
    result = 0.5 * values
    np.tanh(result, out=result)
    result *= 0.5
    result += 0.5
    return result


class Linear:
    def __init__(self, weight: np.ndarray, bias: np.ndarray | None = None, precision: str = "float32") -> None:
        self.weight = Panels.of(weight, precision)
        self.bias = bias
        self._size = len(weight)

    @classmethod
    def named(cls, weights: Weights, name: str, inputs: int, outputs: int, precision: str = "float32") -> "Linear":
        return cls(
            weights.stored(f"{name}.weight", outputs, inputs), weights.floats(f"{name}.bias", outputs), precision
        )

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        outputs = np.empty((len(inputs), self._size), np.float32)
        compiled.multiply(self.weight.machine(), inputs, self.weight.arrays, self.bias, outputs)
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
        machine = self._terms.weight.machine()
        compiled.convolve(machine, self._groups, rows, table, responses, None)
        responses += self._bias
        if self._is_relu:
            return np.maximum(responses, 0, out=responses)
        return np.tanh(responses)


@cache
def _keep_freed_memory() -> None:
    """glibc gives a batch's arrays back to the system, and the next batch loses a sixth of its time to page faults.

    But it keeps up to twice the size of the largest block that it has seen freed. This one is never touched.
    """
    np.empty(_LARGEST_KEPT_BLOCK, np.uint8)


class Packing:
    """The order in which LSTMs read N tokens: step after step, with the longest sentence first in each.

    Attributes:
        batch_sizes: The sentences that still run at each step.
        tokens: (2, N), the token that each direction reads in each slot.
    """

    def __init__(self, lengths: np.ndarray) -> None:
        self.sentences = len(lengths)
        if self.sentences == 1:
            ahead = np.arange(lengths[0], dtype=np.int64)
            self.batch_sizes = np.ones_like(ahead)
            self.tokens = np.array([ahead, ahead[::-1]])
            return
        _keep_freed_memory()
        order = np.argsort(-lengths, kind="stable")
        steps, rows = (np.arange(lengths.max())[:, None] < lengths[order]).nonzero()
        ends = lengths.cumsum()[order]
        self.batch_sizes = np.bincount(steps).astype(np.int64)
        self.tokens = np.array([(ends - lengths[order])[rows] + steps, ends[rows] - 1 - steps], np.int64)


class LstmInput(NamedTuple):
    """What one direction reads. The kernel does the gathering."""

    vectors: np.ndarray  # (N, D), of the tokens; or (U, D), of distinct words
    words: np.ndarray | None = None  # (N,) each token's word, for the latter


class LstmWeights(NamedTuple):
    """In the letters of `model/elmo_recurrence.py`."""

    w: np.ndarray
    b: np.ndarray
    u: np.ndarray
    v: np.ndarray | None


def lstm_weights(weights: Weights, name: str, depth: int, sizes: tuple[int, int, int | None]) -> list[LstmWeights]:
    """Of a layer's forward and backward LSTM. The sizes are those of the input, the cell and any projection."""
    inputs, cells, projection = sizes
    return [
        LstmWeights(
            w=weights.stored(f"{lstm}.from_input.weight", 4 * cells, inputs),
            b=weights.floats(f"{lstm}.from_input.bias", 4 * cells),
            u=weights.stored(f"{lstm}.from_hidden.weight", 4 * cells, projection or cells),
            v=weights.stored(f"{lstm}.projection.weight", projection, cells) if projection else None,
        )
        for lstm in (f"{name}.forward_layers.{depth}", f"{name}.backward_layers.{depth}")
    ]


class BiLstm:
    """One layer's forward and backward LSTM."""

    def __init__(
        self, directions: list[LstmWeights], precision: str, clips: Sequence[float | None] = (None, None)
    ) -> None:
        gates, self._size = directions[0].u.shape
        self._cell_size = gates // 4
        self._cell_clip, self._projection_clip = (math.inf if clip is None else clip for clip in clips)
        self._directions = []
        for w, b, u, v in directions:
            matrices = {"w": w, "u": u} if v is None else {"w": w, "u": u, "v": v}
            self._directions.append(({letter: Panels.of(each, precision) for letter, each in matrices.items()}, b))

    def __call__(
        self,
        inputs: Sequence[LstmInput],
        packing: Packing,
        start: State | None = None,
        word_sums: LstmInput | None = None,
    ) -> tuple[np.ndarray, State]:
        """Each token's [forward; backward], and each direction's last state.

        Args:
            start: The state that all sentences start from, if not zero.
            word_sums: (U, 2 · 4H), which take the place of the two directions' b.
        """
        outputs = np.empty((packing.tokens.shape[1], 2 * self._size), np.float32)
        directions = []
        for side, (panels, bias) in enumerate(self._directions):
            arrays: dict[str, Any] = {letter: each.arrays for letter, each in panels.items()}
            hidden = arrays["hidden"] = np.zeros((packing.sentences, self._size), np.float32)
            cell = arrays["cell"] = np.zeros((packing.sentences, self._cell_size), np.float32)
            if start:
                hidden[:], cell[:] = start[side]
            tokens = packing.tokens[side]
            vectors, words = inputs[side]
            arrays.update(inputs=vectors, index=tokens if words is None else words[tokens], bias=bias)
            arrays.update(outputs=halves(outputs)[side], output_index=tokens)
            if word_sums:
                arrays.update(bias=halves(word_sums.vectors)[side], bias_index=word_sums.words)
            directions.append(arrays)
        machine = panels["w"].machine()
        compiled.lstm(machine, packing.batch_sizes, self._cell_clip, self._projection_clip, tuple(directions))
        return outputs, [(each["hidden"], each["cell"]) for each in directions]


def halves(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    size = values.shape[1] // 2
    return values[:, :size], values[:, size:]
