"""Time what a service would see: the start, the memory, one sentence a call and a corpus. Linux only.

    python benchmarks/deploying.py --sentences eng.testa --spacy en_core_web_sm --taggers ner my-tagger [--onnx]
    python benchmarks/deploying.py --sentences eng.testa --bilm mini --onnx

Each ratio says how many times as good a row is as the first.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from machine import describe_machine

from modeling_elmo import export
from modeling_elmo.tasks.examples import TaggedSentence
from modeling_elmo.tasks.metrics import score_tags
from modeling_elmo.tasks.ner import Tagging

_EVERY_SINGLE = 8  # sentence is timed in a call of its own
_EVERY_FOR_BERT = 16  # of the sentences that the others get, since it is so slow
_COSTS = ("Seconds to start", "MB")
_SPEEDS = ("One string a call", "A corpus of strings", "One list a call", "A corpus of lists")


class Side(NamedTuple):
    name: str
    kind: str
    path: str
    precision: str = "float32"


def sides_of(args: Any, folder: Path) -> list[Side]:
    sides = [Side(args.spacy, "spacy", args.spacy)] if args.spacy else []
    for number, model in enumerate(args.taggers or [args.bilm]):
        name = Path(model).name
        sides += [Side(f"{name}, {precision}", "package", model, precision) for precision in ("float32", "int8")]
        for precision in ("float32", "int8") if args.onnx and not number else ():
            export(model, folder / precision, format="onnx", precision=precision)
            sides.append(Side(f"{name}, ONNX, {precision}", "onnx", str(folder / precision)))
    return sides + ([Side(args.bert, "bert", args.bert)] if args.bert else [])


def measure(side: Side, args: Any, corpus: Path, results: Path) -> list[float]:
    """`_COSTS`, up to the first result; and then `_SPEEDS`, in words a second."""
    plan = side._asdict() | {"is_tagger": bool(args.taggers), "threads": args.threads, "results": str(results)}
    plan |= {
        "corpus": str(corpus),
        "every": _EVERY_FOR_BERT if side.kind == "bert" else 1,
        "every_single": _EVERY_SINGLE,
    }
    environment = os.environ | {"OMP_NUM_THREADS": str(args.threads), "TRANSFORMERS_VERBOSITY": "error"}
    command = [sys.executable, str(Path(__file__).with_name("deploying_side.py")), json.dumps(plan)]

    began = time.perf_counter()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        megabytes = float(process.stdout.readline())
        start_seconds = time.perf_counter() - began
        return [start_seconds, megabytes, *json.loads(process.stdout.readline())]


def quality(found: np.ndarray, first: np.ndarray, examples: list[TaggedSentence]) -> str:
    """A tagger's F1, or how near a biLM's layers are to those of the first row."""
    if found.dtype.kind == "f":
        cosine = torch.cosine_similarity(torch.from_numpy(found[-1]), torch.from_numpy(first[-1])).mean()
        return f"within {np.abs(found - first).max():.0e}; mean cosine {cosine:.4f}"
    gold = [tags for _, tags in examples]
    predicted = [some.tolist() for some in np.split(found, np.cumsum(list(map(len, gold)))[:-1])]
    return f"{100 * score_tags(predicted, gold, True)['f1']:.2f}"


def parse_arguments() -> Any:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sentences", required=True, help="a CoNLL file with entities")
    parser.add_argument("--taggers", nargs="+", help="for that file")
    parser.add_argument("--bilm", default="mini", help="is timed if there are no taggers")
    parser.add_argument("--onnx", action="store_true", help="also time the first model's exports")
    parser.add_argument("--spacy", help="such as en_core_web_sm")
    parser.add_argument("--bert", help="such as dslim/bert-base-NER")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--turns", type=int, default=3)
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    torch.set_num_threads(args.threads)
    examples = Tagging.read_file(args.sentences).examples
    columns = ["", *_COSTS, *_SPEEDS, "F1" if args.taggers else "Layers"]
    print(f"{describe_machine()}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")

    with tempfile.TemporaryDirectory() as name:
        (corpus := Path(name, "corpus.json")).write_text(json.dumps([words for words, _ in examples]))
        results = {side: Path(name, f"{number}.npy") for number, side in enumerate(sides_of(args, Path(name)))}
        turns = np.array([[measure(side, args, corpus, results[side]) for side in results] for _ in range(args.turns)])
        ratios = np.median((turns / turns[:, :1]) ** ([-1] * len(_COSTS) + [1] * len(_SPEEDS)), axis=0)
        first = np.load(next(file for file in results.values() if file.exists()))
        for number, (side, file) in enumerate(results.items()):
            seconds, *others = np.median(turns[:, number], axis=0)
            cells = [f"{seconds:.2f}", *(f"{value:,.0f}" for value in others)]
            if number:
                cells = [f"{cell} ({ratio:.2f}×)" for cell, ratio in zip(cells, ratios[number], strict=True)]
            cells.append(quality(np.load(file), first, examples) if file.exists() else "")
            print(f"| {side.name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
