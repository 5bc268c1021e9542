"""Check a GPU against the CPU, and time it. In a clone, with no data:

    PYTHONPATH=. python benchmarks/check_gpu.py [--device cuda:1]

It prints a line for each check, and exits with 1 if any fails.
"""

import argparse
import copy
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from string import ascii_lowercase
from typing import Any
from unittest import mock

import numpy as np
import torch
import transformers
import yaml
from sample_heads import HEADS, SENTENCES, Batch, gradients_of, sample_batch, sample_model
from torch import Tensor
from torch.nn import functional as F

import modeling_elmo
from modeling_elmo import ElmoConfig, ElmoModel, ElmoTokenizer
from modeling_elmo.model import elmo_graphs
from modeling_elmo.model.elmo_encoder import ElmoState, Encoder
from modeling_elmo.model.elmo_parallel import LossShares

Check = Callable[[], tuple[bool, str]]  # whether it passed, and its figure

_BUNDLED = modeling_elmo.bundled_model("mini")
_MAX_DIFFERENCE = 1e-4  # in float32, as a share of the largest value
_MIN_COSINE = 0.99  # in half precision
_TRAINING_STEPS = 10
_ROWS = 32  # of a timed batch
_WORDS = 30
_RAGGED_LENGTHS = [19, 0, 3, 40, 1, 19, 7, 12, 26, 2]
_RECIPES = Path(__file__).parents[1] / "configuration/pretrain"
_TIMED_STEPS = 30  # of pre-training, after as many that capture the graphs
_SYNTHETIC_VOCABULARY = 100_000
_SECONDS_TO_TIME = 1


def moved(batch: Batch, device: torch.device) -> Batch:
    return {name: tensor.to(device) for name, tensor in batch.items()}


def closeness(found: list[Tensor], expected: list[Tensor]) -> tuple[bool, str]:
    pairs = zip(found, expected, strict=True)
    worst = torch.stack(
        [(x.detach().cpu() - y.detach()).abs().max() / y.detach().abs().max().clamp(min=1) for x, y in pairs]
    ).max()
    return bool(worst <= _MAX_DIFFERENCE), f"largest difference {worst:.1e}"


def check_gradients(name: str, device: torch.device, in_replicas: bool = False, **changes: Any) -> tuple[bool, str]:
    here = sample_model(name, **changes)
    there = sample_model(name, **changes).to(device)
    batch = sample_batch(name)
    here(**batch).loss.backward()
    shares = LossShares()
    loss = (torch.nn.DataParallel(there) if in_replicas else there)(**moved(batch, device), loss_shares=shares).loss
    shares.reweight(float)
    loss.mean().backward()
    return closeness(*(list(gradients_of(model).values()) for model in (there, here)))


@torch.no_grad()
def check_vectors(device: torch.device, dtype: torch.dtype) -> tuple[bool, str]:
    tokenizer = ElmoTokenizer.from_pretrained(_BUNDLED)
    model = ElmoModel.from_pretrained(_BUNDLED)
    batch = tokenizer(SENTENCES, is_split_into_words=True, padding=True, return_tensors="pt")
    expected = model(**batch).last_hidden_state
    found = copy.deepcopy(model).to(device, dtype)(**moved(batch, device)).last_hidden_state
    if dtype == torch.float32:
        return closeness([found], [expected])
    cosine = F.cosine_similarity(found.cpu().float(), expected, dim=2)[batch["attention_mask"] == 1].min()
    return bool(cosine >= _MIN_COSINE), f"least cosine {cosine:.4f}"


def check_training(name: str, device: torch.device, dtype: torch.dtype) -> tuple[bool, str]:
    # Coreference keeps every span here. Its loss would rise as the gold ones joined those that it keeps.
    model = sample_model(name, max_span_width=1, spans_per_word=1.0).to(device)
    batch = moved(sample_batch(name), device)
    losses = []
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    for _ in range(_TRAINING_STEPS):
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            loss = model(**batch).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses[-1] < losses[0], f"loss {losses[0]:.2f} to {losses[-1]:.2f}"


def check_graphs(device: torch.device, dtype: torch.dtype) -> tuple[bool, str]:
    """Against the same steps without graphs, on a ragged batch with a start state. The second pass only replays."""
    torch.manual_seed(0)
    encoder = Encoder(ElmoConfig.from_preset("mini", cell_clip=0.5, projection_clip=0.2)).to(device)
    lengths = torch.tensor(_RAGGED_LENGTHS)
    sizes = (encoder.start_hidden.shape[2], encoder.start_cell.shape[2])

    def run(seed: int) -> list[Tensor]:
        torch.manual_seed(seed)
        words = torch.randn(int(lengths.sum()), sizes[0]).to(device).requires_grad_()
        start = [torch.randn(2, 2, len(lengths), size).to(device).requires_grad_() for size in sizes]
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            layers, state = encoder(words, torch.arange(len(words), device=device), lengths, ElmoState(*start))
        results = [layers[-1], *state]
        total = torch.stack([result.float().square().sum() for result in results]).sum()
        results += torch.autograd.grad(total, [words, *start, *encoder.parameters()])
        return [result.float().cpu() for result in results]

    replayed = run(1) + run(2)
    with mock.patch.object(elmo_graphs, "_has_failed", True):
        eager = run(1) + run(2)
    if dtype == torch.float32:
        return closeness(replayed, eager)
    cosine = min(F.cosine_similarity(x.flatten(), y.flatten(), dim=0) for x, y in zip(replayed, eager, strict=True))
    return bool(cosine >= _MIN_COSINE), f"least cosine {cosine:.4f}"


def check_capture() -> tuple[bool, str]:
    count = sum(len(cache.graphs) for cache in elmo_graphs._caches.values())
    return count > 0 and not elmo_graphs._has_failed, f"{count} graphs"


def checks(device: torch.device) -> Iterator[tuple[str, Check]]:
    precisions = (torch.float32, torch.bfloat16, torch.float16)
    for dtype in precisions:
        yield f"the bundled model in {dtype}", partial(check_vectors, device, dtype)
        yield f"graphs against the eager loop in {dtype}", partial(check_graphs, device, dtype)
    yield "gradients without clips", partial(check_gradients, "tagger", device, cell_clip=None, projection_clip=None)
    for name in HEADS:
        yield f"{name}: gradients", partial(check_gradients, name, device)
        if device.type == "cuda" and not device.index and torch.cuda.device_count() > 1:
            yield f"{name}: gradients under DataParallel", partial(check_gradients, name, device, in_replicas=True)
        for dtype in precisions:
            yield f"{name}: training in {dtype}", partial(check_training, name, device, dtype)
    if torch.zeros(1, device=device).is_cuda:
        yield "every capture has succeeded", check_capture


def words_a_second(run: Callable[[], Tensor], training: bool) -> float:
    def once() -> None:
        with torch.set_grad_enabled(training):
            total = run().sum()
        if training:
            total.backward()
        total.item()  # which waits for all that was launched

    once()
    began = time.perf_counter()
    count = 0
    while (seconds := time.perf_counter() - began) < _SECONDS_TO_TIME:
        once()
        count += 1
    return count * _ROWS * _WORDS / seconds


def print_speed(size: str, device: torch.device, dtype: torch.dtype) -> None:
    """The LSTMs alone. `nn.LSTM` cannot clip, so it is the pace to aim at, and no substitute."""
    config = ElmoConfig.from_preset(size)
    width = config.projection_size
    lengths = torch.full((_ROWS,), _WORDS)
    words = torch.randn(_ROWS * _WORDS, width, device=device, dtype=dtype)
    index = torch.arange(_ROWS * _WORDS, device=device)
    stacks = [torch.nn.LSTM(width, config.cell_size, 2, proj_size=width).to(device, dtype) for _ in range(2)]
    clipped = Encoder(config).to(device, dtype)
    unclipped = Encoder(ElmoConfig.from_preset(size, cell_clip=None, projection_clip=None)).to(device, dtype)
    sides: list[Callable[[], Tensor]] = [
        lambda: torch.stack([lstm(words.view(_WORDS, _ROWS, width))[0] for lstm in stacks]),
        lambda: clipped(words, index, lengths)[0][-1],
        lambda: unclipped(words, index, lengths)[0][-1],
    ]
    for training in (False, True):
        theirs, *ours = (words_a_second(run, training) for run in sides)
        ratios = " | ".join(f"{speed / theirs:.2f}×" for speed in ours)
        print(f"| {size}, {dtype}, {'training' if training else 'inference'} | {theirs:,.0f} | {ratios} |", flush=True)


def write_synthetic_text(path: Path, word_count: int) -> None:
    """Words of random letters, drawn by Zipf's law, in sentences as long as those of news."""
    random = np.random.default_rng(0)
    lengths = random.integers(2, 12, _SYNTHETIC_VOCABULARY)
    vocabulary = ["".join(random.choice(list(ascii_lowercase), length)) for length in lengths]
    shares = 1 / np.arange(1, len(vocabulary) + 1)
    words = random.choice(vocabulary, word_count, p=shares / shares.sum())
    ends = (2 + random.negative_binomial(4, 0.15, word_count)).cumsum()
    path.write_text("".join(" ".join(sentence) + "\n" for sentence in np.split(words, ends[ends < word_count])))


def pretraining_speed(name: str, device: torch.device, batch_words: int) -> float:
    """Words a second of `elmo pretrain` with this recipe, in bfloat16."""
    recipe = yaml.safe_load((_RECIPES / f"{name}.yaml").read_text())
    recipe |= {"batch_words": batch_words, "micro_batch_words": 2 * batch_words, "max_steps": 2 * _TIMED_STEPS}
    recipe |= {"log_steps": _TIMED_STEPS, "sources": {}, "word_vectors": None, "pretokenized": True}
    environment = {"ACCELERATE_MIXED_PRECISION": "bf16", "ACCELERATE_TORCH_DEVICE": str(device)}
    with tempfile.TemporaryDirectory() as folder:
        text, settings, run = (Path(folder, name) for name in ("text.txt", "recipe.yaml", "run"))
        write_synthetic_text(text, 2 * _TIMED_STEPS * batch_words)
        settings.write_text(yaml.safe_dump(recipe))
        flags = ["--train", str(text), "--config", str(settings), "--output-dir", str(run)]
        subprocess.run(
            [sys.executable, "-m", "modeling_elmo", "pretrain", *flags], env=os.environ | environment, check=True
        )
        return json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])["words_per_second"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default=torch.accelerator.current_accelerator(check_available=True))
    parser.add_argument("--sizes", nargs="*", default=["mini", "small", "original"], help="those to time")
    parser.add_argument("--recipes", nargs="*", default=["mini-v2", "original"], help="those to time in pre-training")
    parser.add_argument("--batch-words", type=int, default=24_576, help="of pre-training")
    args = parser.parse_args()
    if args.device is None:
        parser.error("torch finds no GPU. To try this program without one, add --device cpu.")
    device = torch.device(args.device)
    transformers.logging.disable_progress_bar()
    torch.backends.cudnn.allow_tf32 = False  # which would round float32 to ten bits
    print(f"{torch.cuda.get_device_name(device) if device.type == 'cuda' else device}, torch {torch.__version__}")

    failures = 0
    for name, check in checks(device):
        try:
            has_passed, figure = check()
        except Exception as error:  # the other checks are still worth having
            has_passed = False
            figure = repr(error)
        failures += not has_passed
        print(f"{'ok' if has_passed else 'FAILED':6} {name}: {figure}", flush=True)
    print(f"\n| LSTMs, {_ROWS} rows | nn.LSTM, words a second | Ours | Ours without clips |\n|---|---|---|---|")
    for size in args.sizes:
        for dtype in (torch.float32, torch.bfloat16):
            print_speed(size, device, dtype)
    print("\n| `elmo pretrain` | Words a second |\n|---|---|")
    for name in args.recipes:
        print(f"| {name} | {pretraining_speed(name, device, args.batch_words):,.0f} |", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
