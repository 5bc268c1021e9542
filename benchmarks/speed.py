"""Time the package against itself without the kernel, a release and AllenNLP. See docs/performance.md.

    python benchmarks/speed.py --sentences eng.testa [--quick] [--release CLONE] [--peer DIR] [--text FILE]
        [--tagger MODEL]

The sides take turns, with the same weights, threads and sentences. What lacks its flag is left out.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import torch
from machine import describe_machine, multiply_rate
from sides import Order, Sentences

from modeling_elmo import ElmoConfig, ElmoModel, ElmoTokenizer, convert, export
from modeling_elmo.loading.locations import BUNDLED_NAMES
from modeling_elmo.tasks.ner import Tagging

_QUICK_SHARE = 4  # --quick takes one in this many of each row's sentences and steps
_PRETRAINING_STEPS = 16


class Work(NamedTuple):
    title: str
    model: str
    task: str = "embed"
    every: int = 1  # sentence of the file
    singly: bool = False
    precision: str = "float32"
    batch_size: int = 0
    threads: int = 0  # or else as torch would have it
    other_model: str = ""  # of ours, which takes turns with this one


WORKS = (
    Work("Corpus, mini", "mini"),
    Work("Corpus, mini-v2", "mini-v2", other_model="mini"),
    Work("Corpus, small", "small"),
    Work("Corpus, small, int8", "small", precision="int8"),
    Work("Corpus, original", "original", every=4),
    Work("Corpus, original, int8", "original", every=4, precision="int8"),
    Work("One sentence a call, mini", "mini", every=16, singly=True),
    Work("One sentence a call, small", "small", every=16, singly=True),
    Work("One sentence a call, original", "original", every=128, singly=True),
    Work("`AutoModel`, small, sorted batches of 16", "small", "model", every=4, batch_size=16),
    Work("Forward and backward, small, sorted batches of 32", "small", "train", every=8, batch_size=32),
    Work("`elmo pretrain`, mini's recipe", "mini", "pretrain"),
    Work("`elmo pretrain`, mini's recipe, bfloat16", "mini", "pretrain", precision="bfloat16"),
    Work("Tagger, corpus, one thread", "tagger", "tag", every=2, threads=1),
    Work("Tagger, one sentence a call, one thread", "tagger", "tag", every=16, singly=True, threads=1),
)


class Side:
    """A process that runs sides.py."""

    def __init__(self, kind: str, stack: ExitStack, log: Path, **environment: str) -> None:
        self.kind = kind
        self.log = log
        self.process = stack.enter_context(
            subprocess.Popen(
                [sys.executable, Path(__file__).with_name("sides.py")],
                env=os.environ | environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stack.enter_context(log.open("a")),
                text=True,
            )
        )

    def speed(self, order: Order) -> float:
        assert self.process.stdin
        assert self.process.stdout
        print(json.dumps(order | {"kind": self.kind}), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            sys.exit(self.log.read_text())
        return float(answer)


def make_model(name: str, folder: Path, args: Any) -> Path:
    """A bundled model, the given tagger, or a size with random weights."""
    if name == "tagger":
        return args.tagger
    model = folder / name
    if not model.exists():
        if name in BUNDLED_NAMES:
            convert(name, model)
        else:
            torch.manual_seed(0)
            for part in (ElmoModel(ElmoConfig.from_preset(name)), ElmoTokenizer()):
                part.save_pretrained(model)
        config = json.loads((model / "config.json").read_text())
        (model / "config.json").write_text(json.dumps(config | {"format_version": 1}))  # which any release can read
        if args.peer:
            export(model, model / "allennlp")
    return model


def race(work: Work, sides: dict[str, Side], sentences: Sentences, folder: Path, args: Any) -> dict[str, list[float]]:
    """Each side's words a second at each of its turns. The first turn's results are left in the folder."""
    order = work._asdict() | {name: getattr(args, name) for name in ("device", "peer", "text")}
    order |= {"model": str(make_model(work.model, folder, args)), "threads": work.threads or torch.get_num_threads()}
    order |= {"sentences": sentences, "steps": _PRETRAINING_STEPS // (_QUICK_SHARE if args.quick else 1)}
    is_tagger = work.task == "tag"
    if work.precision == "bfloat16":
        sides = sides | {"ours": sides["bfloat16"]}
    if work.other_model:
        sides = sides | {"other model": sides["ours"]}
    wanted = {
        "ours": args.turns,
        "other model": args.turns,
        "release": args.turns,
        "torch": 0 if args.quick or work.precision != "float32" else args.turns,
        "allennlp": 0 if is_tagger or work.task == "pretrain" or work.precision == "int8" else 1,
    }
    speeds: dict[str, list[float]] = {name: [] for name, turns in wanted.items() if turns and name in sides}
    for turn in range(args.turns):
        for name in speeds:
            own = {"results": None if turn else str(folder / f"{name}.npy")}
            own |= {} if name == "ours" else {"precision": "float32"}
            changes: Order = {}
            if name == "other model":
                changes = {"model": str(make_model(work.other_model, folder, args))}
            if name == "allennlp" and not work.batch_size and (work.singly or args.quick):
                changes = {"batch_size": 1 if work.singly else 64}
            if turn < wanted[name]:
                speeds[name].append(sides[name].speed(order | own | changes))
    return speeds


def ratio(speeds: dict[str, list[float]], name: str) -> str:
    """The median over the turns, with their range."""
    if name not in speeds:
        return ""
    ratios = [ours / theirs for ours, theirs in zip(speeds["ours"], speeds[name], strict=False)]
    return f"{median(ratios):.2f}×" + (f" ({min(ratios):.1f}–{max(ratios):.1f})" if len(ratios) > 1 else "")


def difference(work: Work, names: list[str], folder: Path) -> str:
    """Between our results and those of every side that should give the same."""
    others = [name for name in names if name in ("release", "torch", "allennlp")]
    if work.task == "pretrain" or not others:
        return ""
    ours, *theirs = (np.load(folder / f"{name}.npy") for name in ["ours", *others])
    if work.task == "tag":
        return f"{max((ours != tags).sum() for tags in theirs)} tags"
    if work.precision == "int8":
        cosines = torch.cosine_similarity(torch.from_numpy(ours[-1]), torch.from_numpy(theirs[0][-1]))
        return f"mean cosine {cosines.mean():.4f}"
    return f"{max(np.abs(ours - arrays).max() for arrays in theirs):.0e}"


def operations_a_word(config: ElmoConfig, sentences: Sentences) -> float:
    """The floating-point operations of the matrix multiplications that remain once every repeated word is shared."""
    distinct = len({word for sentence in sentences for word in sentence})
    tokens = sum(map(len, sentences))
    gates = 4 * config.cell_size
    filters = config.num_filters
    size = config.projection_size
    layers = config.num_hidden_layers
    per_word = config.num_highway_layers * 2 * filters**2 + filters * size + 2 * size * gates
    per_token = 2 * ((2 * layers - 1) * size * gates + layers * config.cell_size * size)
    return 2 * (distinct * per_word / tokens + per_token)


def parse_arguments() -> Any:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--sentences", required=True, help="a file of CoNLL columns")
    add("--quick", action="store_true", help="one turn, on a quarter of the work")
    add("--release", help="a clone of the version to compare with")
    add("--peer", help="the folder of allennlp_peer.py")
    add("--text", help="about a million words, split, a sentence a line: for pre-training")
    add("--tagger", type=Path, help="what `elmo train ner` makes")
    add("--turns", type=int, help="by default 5")
    add("--device", default="cpu")
    add("--only", nargs="+", default=[""], metavar="WORD", help="the rows whose titles have any of these")
    args = parser.parse_args()
    args.turns = args.turns or (1 if args.quick else 5)
    return args


def start_sides(args: Any, stack: ExitStack, log: Path) -> dict[str, Side]:
    sides = {"ours": Side("elmo", stack, log)}
    if not args.quick:
        sides["torch"] = Side("elmo", stack, log, ELMO_KERNEL="off")
    if args.text:
        sides["bfloat16"] = Side("elmo", stack, log, ACCELERATE_MIXED_PRECISION="bf16")
    if args.release:
        if not Path(args.release, "modeling_elmo").is_dir():  # Python would quietly take the installed package
            sys.exit(f"{args.release} is no clone of modeling-elmo.")
        sides["release"] = Side("elmo", stack, log, PYTHONPATH=args.release)
    if args.peer:
        sides["allennlp"] = Side("allennlp", stack, log)
    for side in sides.values():  # none may still be starting while another is timed
        side.speed({"task": "nothing", "threads": 1})
    return sides


def main() -> None:
    args = parse_arguments()
    everything = [sentence.words for sentence in Tagging.read_file(args.sentences).examples]
    works = [work for work in WORKS if any(word in work.title for word in args.only)]
    works = [work for work in works if {"tag": args.tagger, "pretrain": args.text}.get(work.task, True)]
    print(f"{describe_machine(args.device)}; {len(everything):,} sentences, {sum(map(len, everything)):,} words.\n")
    print("| Work | Words/s | Against the release | Without the kernel | AllenNLP | Largest difference |")
    print("|---" * 6 + "|")

    notes = []
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        sides = start_sides(args, stack, folder / "log")
        for work in works:
            sentences = everything[:: work.every * (_QUICK_SHARE if args.quick else 1)]
            speeds = race(work, sides, sentences, folder, args)
            speed = median(speeds["ours"])
            ratios = (ratio(speeds, n) for n in ("release", "torch", "allennlp"))
            cells = [work.title, f"{speed:,.0f}", *ratios, difference(work, list(speeds), folder)]
            print(f"| {' | '.join(cells)} |", flush=True)
            if work.other_model:
                notes.append(f"- {work.title}: {ratio(speeds, 'other model')} against {work.other_model}.")
            if work.task == "embed" and not work.singly and work.precision == "float32":
                each = operations_a_word(ElmoConfig.from_pretrained(folder / work.model), sentences)
                reached = each * speed / 1e9
                rate = multiply_rate(args.device)
                notes.append(
                    f"- {work.title}: a word needs {each / 1e6:.1f} MFLOP, which makes {reached:.0f} GFLOP/s: "
                    f"{reached / rate:.0%} of the {rate:.0f} at which torch multiplies large matrices."
                )
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
