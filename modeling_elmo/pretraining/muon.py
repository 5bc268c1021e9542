"""Muon (Jordan et al. 2024): momentum, with each matrix's update made orthogonal.

`torch.optim.Muon` iterates in bfloat16, which most CPUs can only emulate. An LSTM's matrices are tall and narrow, so on
a CPU one eigendecomposition on the narrow side is both exact and cheaper. A GPU is slow at that, and iterates.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from ..model.elmo_linear import multiplication_for

_MOMENTUM = 0.95
_TYPICAL_ADAM_STEP = 0.2  # root mean square, as a share of the learning rate; so one rate serves both
_MIN_EIGENVALUE = 1e-6  # of their sum: directions weaker than this are rounding noise, and stay small
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)  # of σ, σ³ and σ⁵
_NEWTON_SCHULZ_STEPS = 5


def orthogonalize(matrix: Tensor) -> Tensor:
    """The matrix with its singular values set to 1: M·(MᵀM)^(-1/2)."""
    if matrix.shape[0] < matrix.shape[1]:
        return orthogonalize(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-20)
    if not matrix.is_cpu:
        return newton_schulz(matrix)
    multiply = multiplication_for(matrix)
    values, vectors = torch.linalg.eigh(multiply(matrix.T, matrix.T))
    return multiply(matrix, multiply(vectors * (values.clamp(min=0) + _MIN_EIGENVALUE).rsqrt(), vectors))


def newton_schulz(matrix: Tensor) -> Tensor:
    """For a tall matrix of norm 1. Singular values above 0.002 end between 0.7 and 1.2, which serves as well as 1."""
    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix.T @ matrix
        matrix = torch.addmm(matrix, matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), beta=linear)
    return matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 1e-3, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for matrix in group["params"]:
                if matrix.grad is None:
                    continue
                state = self.state[matrix]
                if not state:
                    state["momentum"] = torch.zeros_like(matrix)
                momentum = state["momentum"].lerp_(matrix.grad, 1 - _MOMENTUM)
                update = orthogonalize(matrix.grad.lerp(momentum, _MOMENTUM))  # Nesterov's look ahead
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.sub_(update, alpha=group["lr"] * _TYPICAL_ADAM_STEP * max(matrix.shape) ** 0.5)
