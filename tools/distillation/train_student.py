"""Train the tagger on its teacher's outputs, with the whole corpus on the device.

    python tools/distillation/train_student.py WORK_DIR START_MODEL OUTPUT_DIR --seconds 980

OUTPUT_DIR is a model folder, which is written anew at each report.
"""

import argparse
import time
import warnings
from pathlib import Path

import torch
from batches import Noise, sample_batches
from corpus import DEVICE, Corpus
from tagger_student import TaggerStudent

LEARNING_RATE = 2.5e-3
NOISE_SHARES = dict(zip(Noise, (0.83, 0.08, 0.025, 0.015, 0.05), strict=True))  # of the sentences
WARMUP_STEPS = 300
DECAY_SHARE = 0.7  # of the run, at its end
MAX_GRADIENT_NORM = 0.5
REPORTS = 6


def train(student: TaggerStudent, output: Path, batch_words: int, steps: int | None, seconds: float | None) -> None:
    """The schedule follows the steps if those are given, and else the clock."""
    student.to(DEVICE).train().requires_grad_(True)
    optimizer = torch.optim.AdamW(student.parameter_groups(), betas=(0.9, 0.98), fused=True)
    scaler = torch.amp.GradScaler(DEVICE, init_scale=4096.0, enabled=DEVICE == "cuda")
    characters = student.characters_of(student.corpus.words)
    batches = sample_batches(student.corpus, characters, student.sentence_weights(), NOISE_SHARES, batch_words)

    began = time.monotonic()
    words_read = reports = 0
    recent_losses = []
    for step, batch in enumerate(batches, 1):
        progress = (time.monotonic() - began) / seconds if seconds else step / (steps or 1)
        schedule = max(0, min(1, step / WARMUP_STEPS, (1 - progress) / DECAY_SHARE))
        for group in optimizer.param_groups:
            group["lr"] = LEARNING_RATE * group["rate_share"] * schedule

        with torch.autocast(DEVICE, torch.half, enabled=DEVICE == "cuda"):
            losses = student.losses(batch, progress)
        terms = torch.stack(list(losses.values()))
        scaler.scale(terms.sum()).backward()
        scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(student.parameters(), MAX_GRADIENT_NORM)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()

        words_read += batch.places.numel()
        recent_losses.append(terms.detach())
        if progress >= min(1, (reports + 1) / REPORTS):
            means = torch.stack(recent_losses).mean(0).tolist()
            summary = ", ".join(f"{name} {mean:.4f}" for name, mean in zip(losses, means, strict=True))
            print(f"{progress:.0%}, step {step:,}, {words_read:,} words: {summary}", flush=True)
            student.save(output)
            recent_losses.clear()
            reports += 1
        if progress >= 1:
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work_dir", type=Path)
    parser.add_argument("start_model")
    parser.add_argument("output_dir", type=Path)
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--seconds", type=float)
    length.add_argument("--steps", type=int)
    parser.add_argument("--batch-words", type=int, default=24_576)
    args = parser.parse_args()

    warnings.filterwarnings("ignore", "RNN module weights")  # which are not in one block of memory
    torch.manual_seed(0)
    student = TaggerStudent(args.start_model, Corpus.load(args.work_dir), args.work_dir)
    train(student, args.output_dir, args.batch_words, args.steps, args.seconds)


if __name__ == "__main__":
    main()
