"""Check a GPU against the CPU, and time it. In a clone, with only torch and transformers installed:

    PYTHONPATH=. python benchmarks/check_gpu.py [--device cuda:1]

It prints a line for each check, and exits with 1 if any fails.
"""

import argparse
import copy
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
import transformers
from sample_heads import HEADS, SENTENCES, Batch, gradients_of, sample_batch, sample_model
from torch import Tensor
from torch.nn import functional as F

import modeling_elmo
from modeling_elmo import ElmoConfig, ElmoModel, ElmoTokenizer
from modeling_elmo.model.elmo_encoder import Encoder
from modeling_elmo.model.elmo_parallel import LossShares

Check = Callable[[], tuple[bool, str]]  # whether it passed, and its figure

_BUNDLED = modeling_elmo.bundled_model("mini")
_MAX_DIFFERENCE = 1e-4  # in float32, as a share of the largest value
_MIN_COSINE = 0.99  # in half precision
_TRAINING_STEPS = 10
_ROWS, _WORDS = 64, 30  # of a timed batch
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


def checks(device: torch.device) -> Iterator[tuple[str, Check]]:
    precisions = (torch.float32, torch.bfloat16, torch.float16)
    for dtype in precisions:
        yield f"the bundled model in {dtype}", partial(check_vectors, device, dtype)
    yield "gradients without clips", partial(check_gradients, "tagger", device, cell_clip=None, projection_clip=None)
    for name in HEADS:
        yield f"{name}: gradients", partial(check_gradients, name, device)
        if device.type == "cuda" and not device.index and torch.cuda.device_count() > 1:
            yield f"{name}: gradients under DataParallel", partial(check_gradients, name, device, in_replicas=True)
        for dtype in precisions:
            yield f"{name}: training in {dtype}", partial(check_training, name, device, dtype)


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


def print_speed(size: str, device: torch.device) -> None:
    """The LSTMs alone. `nn.LSTM` cannot clip, so it is the pace to aim at, and no substitute."""
    config = ElmoConfig.from_preset(size)
    width = config.projection_size
    lengths = torch.full((_ROWS,), _WORDS)
    words = torch.randn(_ROWS * _WORDS, width, device=device)
    index = torch.arange(_ROWS * _WORDS, device=device)
    stacks = [torch.nn.LSTM(width, config.cell_size, 2, proj_size=width).to(device) for _ in range(2)]
    clipped = Encoder(config).to(device)
    unclipped = Encoder(ElmoConfig.from_preset(size, cell_clip=None, projection_clip=None)).to(device)
    sides: list[Callable[[], Tensor]] = [
        lambda: torch.stack([lstm(words.view(_WORDS, _ROWS, width))[0] for lstm in stacks]),
        lambda: clipped(words, index, lengths)[0][-1],
        lambda: unclipped(words, index, lengths)[0][-1],
    ]
    for training in (False, True):
        theirs, *ours = (words_a_second(run, training) for run in sides)
        ratios = " | ".join(f"{speed / theirs:.2f}×" for speed in ours)
        print(f"| {size}, {'training' if training else 'inference'} | {theirs:,.0f} | {ratios} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default=torch.accelerator.current_accelerator(check_available=True))
    parser.add_argument("--sizes", nargs="*", default=["mini", "small", "original"], help="those to time")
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
    print("\n| LSTMs, float32 | nn.LSTM, words a second | Ours | Ours without clips |\n|---|---|---|---|")
    for size in args.sizes:
        print_speed(size, device)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
