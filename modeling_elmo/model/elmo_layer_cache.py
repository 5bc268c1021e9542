"""A frozen biLM's layers, computed once and reused in later epochs."""

import hashlib
import threading
from collections.abc import Callable

import torch
from torch import Tensor, nn

from .elmo_linear import compute_dtype
from .elmo_parallel import is_replica
from .elmo_private_torch import version_of
from .elmo_transfers import to_device

Read = Callable[[Tensor, Tensor], list[Tensor]]  # from tokens and sentence lengths to the layers

_bookkeeping = threading.Lock()  # not a part of each cache, which then could not be pickled


class LayerCache:
    """Keeps the layers of the sentences that a frozen biLM has read. Pass one to a head as `layer_cache`.

    A full cache keeps what it has, which is the best policy for data that comes round again. It empties
    itself for another biLM, or when the weights, device or precision change; a write through `.data` is
    the one change that torch cannot report. The cache is bypassed while the biLM trains, and under
    `nn.DataParallel`, whose replicas have new weights at each step. Threads may share one.

    Args:
        max_bytes: The most main memory that the layers may take.

    Attributes:
        bytes: How much they take now. `len(cache)` is the number of sentences.
    """

    def __init__(self, max_bytes: int = 2 << 30) -> None:
        self.max_bytes = max_bytes
        self.bytes = 0
        self._sentences: dict[bytes, Tensor] = {}  # each (L + 1, words, 2P)
        self._weights: list[Tensor] = []
        self._stamp: object = None

    def __len__(self) -> int:
        return len(self._sentences)

    def _empty_if_changed(self, bilm: nn.Module) -> None:
        weights = [*bilm.parameters(), *bilm.buffers()]
        versions = [(id(weight), weight.data_ptr(), weight.dtype, version_of(weight)) for weight in weights]
        stamp = versions, compute_dtype(weights[0])
        if stamp != self._stamp:
            self._sentences.clear()
            self._stamp = stamp
            self._weights = weights  # held, so that no other tensor gets their ids
            self.bytes = 0

    def _keep(self, stacks: dict[bytes, Tensor]) -> None:
        for key, stack in stacks.items():
            if key not in self._sentences and self.bytes + stack.nbytes <= self.max_bytes:
                self._sentences[key] = stack.clone()  # a view would keep its whole batch alive
                self.bytes += stack.nbytes


@torch.compiler.disable
def cached_layers(cache: LayerCache, bilm: nn.Module, read: Read, tokens: Tensor, lengths: Tensor) -> list[Tensor]:
    """What `read(tokens, lengths)` would give. It is called only for the sentences that the cache lacks."""
    if not len(tokens) or is_replica(bilm):
        return read(tokens, lengths)
    if any(weight.requires_grad for weight in bilm.parameters()):
        cache._stamp = None
        return read(tokens, lengths)
    sentences = tokens.int().split(lengths.tolist())
    keys = [hashlib.blake2b(sentence.numpy().tobytes(), digest_size=16).digest() for sentence in sentences]
    with _bookkeeping:
        cache._empty_if_changed(bilm)
        stamp = cache._stamp
        stacks = {key: cache._sentences[key] for key in keys if key in cache._sentences}
    missing = {key: sentence for key, sentence in zip(keys, sentences, strict=True) if key not in stacks}
    if missing:
        sizes = [len(sentence) for sentence in missing.values()]
        layers = read(torch.cat(list(missing.values())).to(tokens), torch.tensor(sizes))
        fresh = dict(zip(missing, torch.stack(layers).cpu().split(sizes, dim=1), strict=True))
        stacks |= fresh
        with _bookkeeping:
            if cache._stamp is stamp:  # or another thread has emptied it for other weights
                cache._keep(fresh)
    return list(to_device(torch.cat([stacks[key] for key in keys], dim=1), next(bilm.parameters()).device))
