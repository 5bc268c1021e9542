"""A frozen biLM's layers, computed once and reused in later epochs."""

import hashlib

import torch
from torch import Tensor

from .linear import product_dtype
from .modeling_bilm import ElmoModel


class LayerCache:
    """Pass one to a head as `layer_cache`. It keeps sentences' layers, in main memory, until it is full.

    A full cache keeps what it has, which is the best policy for data that comes round again. It empties
    itself for another biLM, or when the weights, device or precision change; a write through `.data` is
    the one change that torch cannot report. A biLM that is being trained goes round it.
    """

    def __init__(self, max_bytes: int = 2 << 30) -> None:
        self.max_bytes, self.bytes = max_bytes, 0
        self._sentences: dict[bytes, Tensor] = {}  # each (L + 1, words, 2P)
        self._weights: list[Tensor] = []
        self._stamp: object = None

    def __len__(self) -> int:
        return len(self._sentences)

    def _layers(self, bilm: ElmoModel, tokens: Tensor, lengths: Tensor) -> list[Tensor]:
        """What `bilm._read(tokens, lengths)` would give."""
        if not len(tokens) or any(weight.requires_grad for weight in bilm.parameters()):
            self._stamp = None
            return bilm._read(tokens, lengths)[0]
        self._serve(bilm)
        sentences = tokens.cpu().int().split(lengths.tolist())
        keys = [hashlib.blake2b(sentence.numpy().tobytes(), digest_size=16).digest() for sentence in sentences]
        missing = {key: sentence for key, sentence in zip(keys, sentences, strict=True) if key not in self._sentences}
        fresh = {}
        if missing:
            sizes = [len(sentence) for sentence in missing.values()]
            layers, _ = bilm._read(torch.cat(list(missing.values())).to(tokens), torch.tensor(sizes))
            fresh = dict(zip(missing, torch.stack(layers).cpu().split(sizes, dim=1), strict=True))
        for key, stack in fresh.items():
            if self.bytes + stack.nbytes <= self.max_bytes:
                self._sentences[key] = stack.clone()  # a view would keep its whole batch alive
                self.bytes += stack.nbytes
        stacks = [fresh[key] if key in fresh else self._sentences[key] for key in keys]
        return list(torch.cat(stacks, dim=1).to(tokens.device))

    def _serve(self, bilm: ElmoModel) -> None:
        weights = [*bilm.parameters(), *bilm.buffers()]
        versions = [(id(weight), weight.data_ptr(), weight.dtype, weight._version) for weight in weights]
        stamp = versions, product_dtype(weights[0])
        if stamp != self._stamp:
            self._sentences.clear()
            self._stamp, self._weights, self.bytes = stamp, weights, 0  # held, so that no other tensor gets their ids
