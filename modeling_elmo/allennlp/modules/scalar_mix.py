"""The mix of layers, with AllenNLP's arguments and parameters."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ...errors import ElmoError

_MIN_VARIANCE = 1e-13  # AllenNLP's


class ScalarMix(nn.Module):
    """γ · Σⱼ softmax(w)ⱼ · hⱼ, where each wⱼ is a parameter of its own. New code wants `modeling_elmo.ScalarMix`.

    Args:
        mixture_size: How many layers are mixed.
        do_layer_norm: First normalise each layer, by one mean and one variance for the whole batch.
        initial_scalar_parameters: The first w, if not zero.
        trainable: Whether w and γ want gradients.

    Raises:
        ElmoError: If there are not `mixture_size` first values, or layers in a call; or no mask for `do_layer_norm`.
    """

    def __init__(
        self,
        mixture_size: int,
        do_layer_norm: bool = False,
        initial_scalar_parameters: Sequence[float] | None = None,
        trainable: bool = True,
    ) -> None:
        super().__init__()
        first = [0.0] * mixture_size if initial_scalar_parameters is None else initial_scalar_parameters
        if len(first) != mixture_size:
            raise ElmoError(f"The mix's parameters must have {mixture_size} numbers, one for each layer.")
        self.mixture_size = mixture_size
        self.do_layer_norm = do_layer_norm
        self.scalar_parameters = nn.ParameterList(torch.tensor([float(value)]) for value in first)
        self.gamma = nn.Parameter(torch.ones(1))
        self.requires_grad_(trainable)

    @property
    def weights(self) -> Tensor:
        """w, as one tensor."""
        return torch.cat(list(self.scalar_parameters))

    @property
    def normalized_weights(self) -> Tensor:
        """softmax(w): each layer's share."""
        return self.weights.softmax(0)

    def forward(self, tensors: Sequence[Tensor], mask: Tensor | None = None) -> Tensor:
        """Mix layers of (..., D). `do_layer_norm` needs their mask, (...)."""
        if len(tensors) != self.mixture_size:
            raise ElmoError(f"This mix has {self.mixture_size} weights, but got {len(tensors)} layers.")
        if self.do_layer_norm:
            if mask is None:
                raise ElmoError("With do_layer_norm, call the mix with the layers' mask too.")
            tensors = [_normalized(layer, layer[mask.bool()]) for layer in tensors]
        return self.gamma * sum(share * layer for share, layer in zip(self.normalized_weights, tensors, strict=True))

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        if (weights := state_dict.pop(f"{prefix}weights", None)) is not None:  # as version 0.1 saved them
            state_dict.update({f"{prefix}scalar_parameters.{j}": weight for j, weight in enumerate(weights.split(1))})
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)


def _normalized(layer: Tensor, at_words: Tensor) -> Tensor:
    return (layer - at_words.mean()) / (at_words.var(correction=0) + _MIN_VARIANCE).sqrt()
