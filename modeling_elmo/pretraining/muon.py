"""Muon (Jordan et al. 2024): momentum, with each matrix's update made orthogonal.

`torch.optim.Muon` iterates in bfloat16, which most CPUs can only emulate. An LSTM's matrices are
tall and narrow, so one eigendecomposition on the narrow side is both exact and cheaper.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from ..model.elmo_linear import multiply

_MOMENTUM = 0.95
_TYPICAL_ADAM_STEP = 0.2  # root mean square, as a share of the learning rate; so one rate serves both
_MIN_EIGENVALUE = 1e-6  # of their sum: directions weaker than this are rounding noise, and stay small
_WITHOUT_EIGH = ("mps",)  # the devices for which torch 2.13 has no such kernel


def orthogonalize(matrix: Tensor) -> Tensor:
    """The matrix with its singular values set to 1: M·(MᵀM)^(-1/2)."""
    if matrix.shape[0] < matrix.shape[1]:
        return orthogonalize(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-20)
    gram = multiply(matrix.T, matrix.T)
    decomposed = torch.linalg.eigh(gram.cpu() if gram.device.type in _WITHOUT_EIGH else gram)
    values, vectors = (part.to(matrix.device) for part in decomposed)
    return multiply(matrix, multiply(vectors * (values.clamp(min=0) + _MIN_EIGENVALUE).rsqrt(), vectors))


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 1e-3, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for matrix in group["params"]:
                if matrix.grad is None:
                    continue
                if not self.state[matrix]:
                    self.state[matrix]["momentum"] = torch.zeros_like(matrix)
                momentum = self.state[matrix]["momentum"].lerp_(matrix.grad, 1 - _MOMENTUM)
                update = orthogonalize(matrix.grad.lerp(momentum, _MOMENTUM))  # Nesterov's look ahead
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.sub_(update, alpha=group["lr"] * _TYPICAL_ADAM_STEP * max(matrix.shape) ** 0.5)
