"""Time this package against AllenNLP's own ELMo code, and print the table of docs/performance.md.

    python benchmarks/speed.py --peer DIR --sentences eng.testa

The two sides take turns, with the same weights, threads and sentences, from lists of words to arrays.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from machine import describe_machine, multiply_rates
from sides import AllenNlp, Job, Ours, Sentences, transformer_job

from modeling_elmo import ElmoConfig
from modeling_elmo.tasks import read_tagged

SECTIONS = ("small", "original", "single", "training", "transformers")
BATCH_SIZES = (8, 16, 32, 64, 128)
TRANSFORMERS = ("distilbert/distilbert-base-uncased", "google-bert/bert-base-cased")


class Race:
    """Jobs that take turns on the same sentences. Each is made anew for each run, so that caches are cold."""

    def __init__(
        self, sentences: Sentences, repeats: int, jobs: dict[str, Callable[[], Job]], once: tuple[str, ...] = ()
    ) -> None:
        self.words = sum(map(len, sentences))
        self.seconds: dict[str, list[float]] = {name: [] for name in jobs}
        self.outputs: dict[str, np.ndarray] = {}
        for repeat in range(repeats):
            for name, make in jobs.items():
                if repeat and name in once:
                    continue
                job = make()
                began = time.perf_counter()
                arrays = job(sentences)
                self.seconds[name].append(time.perf_counter() - began)
                print(f"  {name}: {self.seconds[name][-1]:.2f} s", file=sys.stderr)
                if not repeat and arrays and name not in once:
                    self.outputs[name] = np.concatenate(arrays, axis=-2)

    def speed(self, name: str) -> float:
        return self.words / statistics.median(self.seconds[name])

    def row(self, work: str, ours: str, theirs: str) -> str:
        ratios = [b / a for a, b in zip(self.seconds[ours], self.seconds[theirs], strict=False)]
        spread = f"{min(ratios):.1f}–{max(ratios):.1f}" if len(ratios) > 1 else "one run"
        difference = ""
        if {ours, theirs} <= self.outputs.keys():
            a, b = torch.from_numpy(self.outputs[ours]), torch.from_numpy(self.outputs[theirs])
            difference = f"{(a - b).abs().max():.0e}"
            if ours == "int8":
                difference += f"; least cosine {torch.cosine_similarity(a, b, dim=-1).min():.4f}"
        speeds = f"{self.speed(ours):,.0f} | {self.speed(theirs):,.0f}"
        return f"| {work} | {speeds} | **{statistics.median(ratios):.1f}×** | {spread} | {difference} |"


def best_batch_size(job: Callable[[int], Job], sentences: Sentences) -> int:
    """The fastest for AllenNLP, on sentences of middling length: the ones that sorting would put together."""
    middle = sorted(sentences, key=len)[len(sentences) // 2 :][: 2 * max(BATCH_SIZES)]
    race = Race(middle, 2, {f"batch {size}": partial(job, size) for size in BATCH_SIZES})
    return min(BATCH_SIZES, key=lambda size: min(race.seconds[f"batch {size}"]))


def needed_operations(config: ElmoConfig, sentences: Sentences) -> float:
    """The floating-point operations of the products that remain once every repeated word is shared."""
    words = {word for sentence in sentences for word in sentence}
    windows = sum(min(len(word.encode()), 48) + 3 for word in words)
    gates, filters, size = 4 * config.cell_size, config.num_filters, config.projection_size
    per_window = config.char_embedding_size * sum(width * count for width, count in config.char_filters)
    per_word = config.num_highway_layers * 2 * filters**2 + filters * size + 2 * size * gates
    layers = config.num_hidden_layers
    per_token = 2 * ((2 * layers - 1) * size * gates + layers * config.cell_size * size)
    return 2.0 * (windows * per_window + len(words) * per_word + sum(map(len, sentences)) * per_token)


def corpus_rows(
    size: str, ours: Ours, peer: AllenNlp, sentences: Sentences, args: Any, notes: list[str]
) -> Iterator[str]:
    batch = best_batch_size(peer.embed, sentences)
    jobs: dict[str, Callable[[], Job]] = {"sorted": partial(peer.embed, batch), "float32": ours.embed}
    if size == "small":
        jobs["AutoModel"] = partial(ours.embed_by_model, batch)
        jobs |= {"sorted, 64": partial(peer.embed, 64), "AutoModel, 64": partial(ours.embed_by_model, 64)}
    elif args.device == "cpu":
        jobs["int8"] = partial(ours.embed, "int8")
    jobs["file order"] = partial(peer.embed, batch, sort=False)
    others = TRANSFORMERS if size == "small" and "transformers" in args.only else ()
    jobs |= {name: partial(transformer_job, name, args.device) for name in others}

    before = multiply_rates(args.device)
    race = Race(sentences, args.repeats, jobs, once=("sorted, 64", "AutoModel, 64", "file order", *others))
    rates = {name: (rate + before[name]) / 2 for name, rate in multiply_rates(args.device).items()}
    yield race.row(f"Corpus, {size}, float32", "float32", "sorted")
    if "AutoModel" in jobs:
        yield race.row("The same through the tokenizer and `AutoModel`, in AllenNLP's batches", "AutoModel", "sorted")
        yield race.row("The same with both in sorted batches of 64", "AutoModel, 64", "sorted, 64")
    if "int8" in jobs:
        yield race.row(f"Corpus, {size}, int8", "int8", "sorted")
    yield race.row(f"Corpus, {size}, float32, against AllenNLP in file order", "float32", "file order")
    for name in others:
        yield race.row(f"Corpus, small, float32, against {name.partition('/')[2]}", "float32", name)

    per_word = needed_operations(ours.model.config, sentences) / race.words
    reached = per_word * race.speed("float32") / 1e9
    measured = ", ".join(f"{rate:.0f} by {name}" for name, rate in rates.items())
    notes.append(
        f"- {size}: AllenNLP's best batch size is {batch}. A word needs {per_word / 1e6:.0f} MFLOP, so ours runs at "
        f"{reached:.0f} GFLOP/s: {reached / max(rates.values()):.0%} of the best rate for a large product ({measured})."
    )


def rows(size: str, folder: Path, sentences: Sentences, args: Any, notes: list[str]) -> Iterator[str]:
    peer = AllenNlp(args.peer, size, folder / size, args.device)
    ours = Ours(peer.folder, folder / f"elmo-{size}", args.device)
    if size in args.only:
        yield from corpus_rows(size, ours, peer, sentences, args, notes)
    if "single" in args.only:
        jobs: dict[str, Callable[[], Job]] = {"theirs": partial(peer.embed, 1), "ours": ours.embed_singly}
        some = sentences[:: 16 if size == "small" else 64]
        yield Race(some, args.repeats, jobs).row(f"One sentence a call, {size}", "ours", "theirs")
    if "training" in args.only and size == "small":
        batch = best_batch_size(peer.train, sentences)
        race = Race(
            sentences[::5], args.repeats, {"theirs": partial(peer.train, batch), "ours": partial(ours.train, batch)}
        )
        yield race.row("Forward and backward, small", "ours", "theirs")
        notes.append(f"- Forward and backward: AllenNLP's best batch size is {batch}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer", type=Path, required=True, help="the folder of allennlp_peer.py and random_weights.py")
    parser.add_argument("--sentences", required=True, help="a file of CoNLL columns")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    args = parser.parse_args()

    sentences = [sentence.words for sentence in read_tagged(args.sentences)]
    print(f"{describe_machine(args.device)}; {len(sentences):,} sentences, {sum(map(len, sentences)):,} words.\n")
    print("| Work | Ours, words/s | Theirs, words/s | Median ratio | Range | Largest difference |\n" + "|---" * 6 + "|")
    notes: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        for size in ("small", "original"):
            for row in rows(size, Path(folder), sentences, args, notes):
                print(row, flush=True)
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
