"""The contestants of speed.py. Making a job is not timed; calling it is."""

import importlib
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModel, AutoTokenizer

from modeling_elmo import ElmoTokenizer, Embedder, convert

Sentences = list[list[str]]
Job = Callable[[Sentences], list[np.ndarray]]
Forward = Callable[[Sentences], Iterable[Tensor]]  # a batch's layers, padded, with <S> and </S>


def _batches(sentences: Sentences, size: int, sort: bool = True) -> Iterable[list[int]]:
    order = sorted(range(len(sentences)), key=lambda i: len(sentences[i]) if sort else i)
    return (order[start : start + size] for start in range(0, len(order), size))


@torch.inference_mode()
def _embed(forward: Forward, batch_size: int, sort: bool, sentences: Sentences) -> list[np.ndarray]:
    arrays: dict[int, np.ndarray] = {}
    for rows in _batches(sentences, batch_size, sort):
        layers = torch.stack(list(forward([sentences[i] for i in rows])), dim=1).cpu().numpy()
        arrays |= {i: padded[:, 1 : len(sentences[i]) + 1] for i, padded in zip(rows, layers, strict=True)}
    return [arrays[i] for i in range(len(sentences))]


def _train(
    forward: Forward, module: torch.nn.Module, letters: Tensor, batch_size: int, sentences: Sentences
) -> list[np.ndarray]:
    """Gives the last batch's gradient for the character embedding, which lies at the far end of the backward pass."""
    for rows in _batches(sentences, batch_size):
        module.zero_grad()
        torch.stack(list(forward([sentences[i] for i in rows]))).square().mean().backward()
    assert letters.grad is not None
    return [(letters.grad / letters.grad.abs().max()).cpu().numpy()]


class AllenNlp:
    def __init__(self, peer_dir: Path, size: str, folder: Path, device: str) -> None:
        sys.path.append(str(peer_dir))
        self.peer, self.folder, self.device = importlib.import_module("allennlp_peer"), folder, device
        files = importlib.import_module("random_weights").write(size, folder)
        self.bilm = self.peer.load_bilm(*map(str, files), requires_grad=True).to(device)

    def _forward(self, batch: Sentences) -> list[Tensor]:
        self.bilm._elmo_lstm.reset_states()
        return self.bilm(self.peer.batch_to_ids(batch).to(self.device))["activations"]

    def embed(self, batch_size: int, sort: bool = True) -> Job:
        return partial(_embed, self._forward, batch_size, sort)

    def train(self, batch_size: int) -> Job:
        return partial(_train, self._forward, self.bilm, self.bilm._token_embedder._char_embedding_weights, batch_size)


class Ours:
    def __init__(self, source: Path, folder: Path, device: str) -> None:
        convert(source, folder)
        self.tokenizer, self.device = ElmoTokenizer.from_pretrained(folder), device
        self.model: Any = AutoModel.from_pretrained(folder).to(device)

    def _forward(self, batch: Sentences) -> tuple[Tensor, ...]:
        inputs = self.tokenizer(batch, is_split_into_words=True, padding=True, return_tensors="pt")
        return self.model(**inputs.to(self.device), output_hidden_states=True).hidden_states

    def embed(self, precision: str = "float32") -> Job:
        return partial(
            Embedder(self.model, self.tokenizer, device=self.device, precision=precision).embed, layers="all"
        )

    def embed_singly(self) -> Job:
        embed = self.embed()
        return lambda sentences: [embed([words])[0] for words in sentences]

    def embed_by_model(self, batch_size: int) -> Job:
        return partial(_embed, self._forward, batch_size, True)

    def train(self, batch_size: int) -> Job:
        return partial(_train, self._forward, self.model, self.model.token_encoder.cnn.embedding, batch_size)


def transformer_job(name: str, device: str) -> Job:
    """An encoder's top layer, in length-sorted batches of 32, with its sub-words left unpooled."""
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).to(device)

    def forward(batch: Sentences) -> list[Tensor]:
        inputs = tokenizer(batch, is_split_into_words=True, padding=True, return_tensors="pt")
        return [model(**inputs.to(device)).last_hidden_state]

    return partial(_embed, forward, 32, True)
