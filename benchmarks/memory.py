"""Measure the peak memory of `elmo embed` and of a training step, each in a process of its own.

python benchmarks/memory.py --sentences eng.testa
"""

import argparse
import os
import subprocess
import sys
import tempfile
from itertools import chain, cycle, islice
from pathlib import Path

import h5py
import numpy as np
import torch
from machine import describe_machine

from modeling_elmo import ElmoConfig, ElmoModel, ElmoTokenizer
from modeling_elmo.tasks.ner import Tagging

LONG_LINE_WORDS = 100_000

# A child starts from its parent's high-water mark, so a small process stands between.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
TRAINING_STEP = """
import sys
from modeling_elmo import ElmoModel, ElmoTokenizer

folder, text, checkpointing = sys.argv[1:]
model, words = ElmoModel.from_pretrained(folder).train(), open(text).read().split()
if checkpointing == "on":
    model.gradient_checkpointing_enable()
rows = [words[start : start + 256] for start in range(0, 64 * 256, 256)]
batch = ElmoTokenizer.from_pretrained(folder)(rows, is_split_into_words=True, padding=True, return_tensors="pt")
model(**batch).last_hidden_state.sum().backward()
"""


def peak_megabytes(*arguments: object) -> float:
    command = [sys.executable, "-c", MEASURE, sys.executable, "-W", "ignore", *map(str, arguments)]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    peak = int(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e6


@torch.inference_mode()
def error_of_long_line(folder: Path, words: list[str], stored: np.ndarray) -> float:
    """Against `ElmoModel` on pieces of the line, with the state handed on, in each direction."""
    model = ElmoModel.from_pretrained(folder)
    tokenizer = ElmoTokenizer.from_pretrained(folder)
    line = tokenizer(words, is_split_into_words=True, return_tensors="pt")["char_ids"]
    stored = np.pad(stored, ((1, 1), (0, 0)))  # where <S> and </S> were
    pieces = [slice(start, start + 1000) for start in range(0, line.shape[1], 1000)]
    largest = 0.0
    for direction, order in enumerate((pieces, pieces[::-1])):
        state = None
        for piece in order:
            output = model(char_ids=line[:, piece], state=state, return_state=True)
            state = output.state
            error = np.abs(output.last_hidden_state[0].numpy() - stored[piece])
            largest = max(largest, np.split(error[stored[piece].any(1)], 2, axis=1)[direction].max())
    return largest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sentences", required=True, help="a file of CoNLL columns")
    sentences = [sentence.words for sentence in Tagging.read_file(parser.parse_args().sentences).examples]
    print(f"{describe_machine()}; the small size.\n\n| Work | Peak, MB | |\n|---|---|---|")

    with tempfile.TemporaryDirectory() as name:
        model, text, output = (Path(name) / part for part in ("model", "text.txt", "vectors.h5"))
        ElmoModel(ElmoConfig.from_preset("small")).save_pretrained(model)
        ElmoTokenizer().save_pretrained(model)

        def embed(lines: list[list[str]]) -> float:
            text.write_text("".join(" ".join(words) + "\n" for words in lines), encoding="utf-8")
            options = ["--model", model, "--pretokenized", "--layers", "all", "--device", "cpu"]
            return peak_megabytes("-m", "modeling_elmo", "embed", text, output, *options)

        once = embed(sentences)
        print(f"| `elmo embed`, {len(sentences):,} lines | {once:,.0f} | |", flush=True)
        # Each copy has words of its own, so that the larger file also fills the word cache.
        tenfold = embed([[f"{word}{copy or ''}" for word in words] for copy in range(10) for words in sentences])
        print(f"| Ten times as many | {tenfold:,.0f} | {tenfold / once:.2f}× |", flush=True)

        line = list(islice(cycle(chain.from_iterable(sentences)), LONG_LINE_WORDS))
        peak = embed([*sentences[:500], line, *sentences[:500]])
        with h5py.File(output) as file:
            error = error_of_long_line(model, line, file[str(len(sentences[:500]))][-1])
        print(
            f"| One line of {LONG_LINE_WORDS:,} words among short ones | {peak:,.0f} | largest difference {error:.0e} |"
        )

        off, on = (peak_megabytes("-c", TRAINING_STEP, model, text, switch) for switch in ("off", "on"))
        print(f"| Forward and backward, 64 × 256 words | {off:,.0f} | |")
        print(f"| The same with gradient checkpointing | {on:,.0f} | {on / off:.2f}× |")


if __name__ == "__main__":
    main()
