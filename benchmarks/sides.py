"""The contestants of speed.py. Each runs this file in a process of its own, and may be another version of the package.

It reads an order a line, and answers each with the words a second. Making a job is not timed; calling it is.
"""

import importlib
import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch
from deploying_side import with_package
from torch import Tensor
from transformers import AutoModel

from modeling_elmo import ElmoTokenizer, Embedder, cli

Sentences = list[list[str]]
Job = Callable[[Sentences], list[Any]]
Forward = Callable[[Sentences], Iterable[Tensor]]  # a batch's layers, padded, with <S> and </S>
Order = dict[str, Any]

_RECIPE = Path(__file__).parents[1] / "configuration/pretrain/mini.yaml"
_BATCH_SIZES = (16, 32, 64, 128)  # of which AllenNLP gets its fastest
_WARM_UP_STEPS = 2


def _batches(sentences: Sentences, size: int) -> Iterable[list[int]]:
    order = sorted(range(len(sentences)), key=lambda i: len(sentences[i]))
    return (order[start : start + size] for start in range(0, len(order), size))


@torch.inference_mode()
def _embed(forward: Forward, batch_size: int, sentences: Sentences) -> list[np.ndarray]:
    arrays: dict[int, np.ndarray] = {}
    for rows in _batches(sentences, batch_size):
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


def _elmo_job(order: Order) -> Job:
    path = order["model"]
    device = order["device"]
    if order["task"] == "tag":
        return with_package(path, is_tagger=True)
    if order["task"] == "embed":
        return partial(Embedder.from_pretrained(path, device=device, precision=order["precision"]).embed, layers="all")
    tokenizer = ElmoTokenizer.from_pretrained(path)
    model = AutoModel.from_pretrained(path).to(device)

    def forward(batch: Sentences) -> tuple[Tensor, ...]:
        inputs = tokenizer(batch, is_split_into_words=True, padding=True, return_tensors="pt")
        return model(**inputs.to(device), output_hidden_states=True).hidden_states

    if order["task"] == "train":
        return partial(_train, forward, model, model.token_encoder.cnn.embedding, order["batch_size"])
    return partial(_embed, forward, order["batch_size"])


@cache
def _load_allennlp(peer_dir: str, model: str, device: str) -> tuple[Any, Any]:
    sys.path.append(peer_dir)
    peer = importlib.import_module("allennlp_peer")
    folder = Path(model, "allennlp")
    return peer, peer.load_bilm(str(folder / "options.json"), str(folder / "weights.hdf5"), True).to(device)


def _allennlp_job(order: Order) -> Job:
    peer, bilm = _load_allennlp(order["peer"], order["model"], order["device"])

    def forward(batch: Sentences) -> list[Tensor]:
        bilm._elmo_lstm.reset_states()
        return bilm(peer.batch_to_ids(batch).to(order["device"]))["activations"]

    if order["task"] == "train":
        return partial(_train, forward, bilm, bilm._token_embedder._char_embedding_weights, order["batch_size"])
    batch_size = order["batch_size"]
    if not batch_size:  # tried on sentences of middling length: the ones that sorting would put together
        middle = sorted(order["sentences"], key=len)[len(order["sentences"]) // 2 :][: max(_BATCH_SIZES)]
        batch_size = min(_BATCH_SIZES, key=lambda size: _timed(partial(_embed, forward, size), middle)[0])
    return partial(_embed, forward, batch_size)


_JOBS = {"elmo": _elmo_job, "allennlp": _allennlp_job}


def _timed(job: Job, sentences: Sentences) -> tuple[float, list[Any]]:
    began = time.perf_counter()
    results = job(sentences)
    return time.perf_counter() - began, results


def _pretraining_speed(order: Order) -> float:
    """The median of the steps' words a second, as the command itself reports them."""
    with tempfile.TemporaryDirectory() as folder:
        recipe = Path(folder, "recipe.yaml")
        recipe.write_text(f"{_RECIPE.read_text()}log_steps: 1\n")
        flags = ["--config", recipe, "--train", order["text"], "--max-steps", _WARM_UP_STEPS + order["steps"]]
        if cli.main(["pretrain", *map(str, flags), "--output-dir", str(Path(folder, "run"))]):
            raise RuntimeError("elmo pretrain failed.")
        records = map(json.loads, Path(folder, "run/metrics.jsonl").read_text().splitlines())
        return median(record["words_per_second"] for record in records if record["step"] > _WARM_UP_STEPS)


def carry_out(order: Order) -> float:
    torch.set_num_threads(order["threads"])
    if order["task"] == "nothing":
        return 0
    if order["task"] == "pretrain":
        return _pretraining_speed(order)
    job = _JOBS[order["kind"]](order)
    sentences = order["sentences"]
    if order["singly"]:
        seconds, results = _timed(lambda some: [job([words])[0] for words in some], sentences)
    else:
        seconds, results = _timed(job, sentences)
    if order["results"]:
        np.save(order["results"], np.concatenate(results, axis=0 if order["task"] == "tag" else -2))
    return sum(map(len, sentences)) / seconds


if __name__ == "__main__":
    for line in sys.stdin:
        with redirect_stdout(sys.stderr):
            speed = carry_out(json.loads(line))
        print(speed, flush=True)
