"""The CRF's two passes over a batch, each one call of the kernel."""

import numpy as np

from ..kernel import fastest_set
from ..kernel.extension import compiled
from ..model.elmo_transitions import MARGIN


def best_tags(emissions: np.ndarray, lengths: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """(N,): Viterbi's path through each sentence of the (N, K) emissions."""
    mask = np.arange(lengths.max()) < lengths[:, None]
    rows, marginals = np.empty((2, *mask.shape, emissions.shape[1]), np.float32)
    rows[mask] = emissions
    compiled.max_marginals(fastest_set().machine(), rows, lengths, transitions, MARGIN, marginals)
    return marginals.argmax(2)[mask]


def forward_backward(
    weights: np.ndarray, lengths: np.ndarray, transitions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """As in `inference/span_scores.py`."""
    alpha, beta = np.zeros((2, len(weights), len(transitions)))
    compiled.forward_backward(weights, lengths, transitions, alpha, beta)
    return alpha, beta
