"""Attention and pooling over padded rows. Padding never counts, and a row with no words gives zeros."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization as init


def lowest_outside(scores: Tensor, mask: Tensor) -> Tensor:
    return scores.masked_fill(~mask, torch.finfo(scores.dtype).min)


def attend(scores: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """(B, Q, D): the (B, T, D) values, weighted by a softmax of (B, Q, T) scores. The mask is (B, T) or (B, Q, T)."""
    mask = mask[:, None] if mask.dim() == 2 else mask
    return (lowest_outside(scores, mask).softmax(2) @ values) * mask.any(2, keepdim=True)


def attend_by_dot(queries: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """`attend` with dot products for scores, in memory that grows only with the length."""
    queries, values = queries[:, None], values[:, None]
    return F.scaled_dot_product_attention(queries, values, values, mask[:, None, None], scale=1)[:, 0]


def max_pool(values: Tensor, mask: Tensor) -> Tensor:
    return lowest_outside(values, mask[:, :, None]).max(1).values.masked_fill(~mask.any(1, keepdim=True), 0)


def mean_pool(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask[:, :, None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)


class Trilinear(nn.Module):
    """aᵢⱼ = w₁·xᵢ + w₂·yⱼ + w₃·(xᵢ ⊙ yⱼ). It starts as a scaled dot product, so that like words attend at once."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.empty(3, size))

    def reset_parameters(self) -> None:
        size = self.weights.shape[1]
        init.copy_(self.weights, torch.tensor([[0], [0], [size**-0.5]]).expand(-1, size))

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        """(B, I, J) from (B, I, D) and (B, J, D)."""
        of_x, of_y, of_product = self.weights
        return (x @ of_x)[:, :, None] + (y @ of_y)[:, None] + (x * of_product) @ y.mT
