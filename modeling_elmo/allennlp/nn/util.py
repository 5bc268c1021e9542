"""Put `<S>` and `</S>` round padded sentences, and take them away again."""

import torch
from torch import Tensor


def add_sentence_boundary_token_ids(
    tensor: Tensor, mask: Tensor, sentence_begin_token: Tensor | int, sentence_end_token: Tensor | int
) -> tuple[Tensor, Tensor]:
    """(B, T + 2, ...) ids and their mask, from (B, T) or (B, T, width) ids and a (B, T) mask."""
    edge = tensor.new_zeros(len(tensor), 1, *tensor.shape[2:])
    framed = torch.cat([edge, tensor, edge], dim=1)
    framed[:, 0] = torch.as_tensor(sentence_begin_token).to(tensor)
    framed[torch.arange(len(tensor)), mask.sum(1).long() + 1] = torch.as_tensor(sentence_end_token).to(tensor)
    return framed, framed != 0 if tensor.dim() == 2 else (framed > 0).any(2)


def remove_sentence_boundaries(tensor: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """(B, T - 2, D) vectors, zero at padding, and their mask, from (B, T, D) vectors and a (B, T) mask."""
    is_word = torch.arange(2, tensor.shape[1], device=tensor.device) < mask.sum(1, keepdim=True)
    return torch.where(is_word[:, :, None], tensor[:, 1:-1], 0).contiguous(), is_word
