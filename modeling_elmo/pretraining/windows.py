"""Sentences as a biLM reads them in training: without the closing marker, and long ones in windows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..model.elmo_ids import BOS_ID, EOS_ID
from ..model.tokenization_elmo import ElmoTokenizer
from ..text.numbered import NumberedText, ranges, starts_of

_MARKERS = np.array([BOS_ID, EOS_ID])


class Window(NamedTuple):
    """A chunk of each sentence that is still running. The first axis of (2, N) is the direction."""

    char_ids: Tensor  # (U, width), of the distinct words
    word_ids: Tensor  # (U,)
    inputs: Tensor  # (2, N), places among the distinct words
    targets: Tensor  # (2, N), word ids
    lengths: Tensor  # (B,)
    steps: Tensor  # (N,) each position's number among all the steps of the batch


def windows(
    text: NumberedText, targets: np.ndarray, rows: np.ndarray, tokenizer: ElmoTokenizer, size: int
) -> Iterator[Window]:
    """The forward model reads `<S> a b` to predict `a b </S>`, and the backward model the other way round.

    Window k has steps k·size and onward of each, so the backward model's begin at a sentence's end.

    Args:
        targets: The id to predict for each token of the text, which may be that of another spelling.
        rows: The sentences to read, longest first, so that those still running are the first rows.
    """
    places = text.places(rows)
    word_counts = text.lengths[rows]
    all_inputs = _with_markers(text.tokens[places] + len(_MARKERS), word_counts)
    all_targets = _with_markers(targets[places], word_counts)
    firsts = starts_of(word_counts + 2)
    first_steps = starts_of(text.lengths + 1)[rows]

    for start in range(0, word_counts[0] + 1, size):
        remaining = (word_counts + 1 - start).clip(min=0)
        lengths = remaining.clip(max=size)
        forward = ranges(firsts + start, lengths)
        backward = ranges(firsts + 1 + remaining - lengths, lengths)
        read = np.concatenate([_MARKERS, all_inputs[forward], all_inputs[backward]])
        distinct, inputs = np.unique(read, return_inverse=True)
        words = text.words[distinct[len(_MARKERS) :] - len(_MARKERS)].tolist()
        arrays = (
            np.concatenate([tokenizer.character_encoder.boundaries, tokenizer.character_encoder(words)]),
            np.array([*_MARKERS, *tokenizer.convert_words_to_ids(words)]),
            inputs[len(_MARKERS) :].reshape(2, -1),
            all_targets[np.stack([forward + 1, backward - 1])],
            lengths[lengths > 0],
            ranges(first_steps + start, lengths),
        )
        yield Window(*map(torch.from_numpy, arrays))


def _with_markers(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    firsts = starts_of(lengths + 2)
    marked = np.full(len(values) + 2 * len(lengths), EOS_ID)
    marked[firsts] = BOS_ID
    marked[ranges(firsts + 1, lengths)] = values
    return marked
