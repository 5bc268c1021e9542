"""Split the text into words, and number them.

    python tools/distillation/corpus.py WORK_DIR FILE...

A file named *.gz is split into words already.
"""

import sys
from dataclasses import dataclass
from multiprocessing import Pool
from pathlib import Path
from random import Random
from typing import Self

import numpy as np
import torch
from torch import Tensor
from xopen import xopen

from modeling_elmo.model.elmo_splitting import WordSplitter

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

MAX_WORDS = 80  # in a sentence
TREEBANK_SHARE = 0.25
NO_PUNCTUATION_SHARE = 0.12
FRAGMENT_SHARE = 0.02


@dataclass(frozen=True)
class Corpus:
    """N words in S sentences, on the device.

    Attributes:
        words: The distinct ones.
        ids: (N,) each word's place among those.
        lengths, files: (S,) each sentence's number of words, and its file's place in `file_names`.
    """

    words: list[str]
    file_names: list[str]
    ids: Tensor
    lengths: Tensor
    files: Tensor

    @classmethod
    def load(cls, work: Path) -> Self:
        arrays = np.load(work / "corpus.npz")
        tensors = {name: torch.from_numpy(arrays[name]).to(DEVICE).long() for name in ("ids", "lengths", "files")}
        words = (work / "words.txt").read_bytes().decode().split("\n")
        return cls(words, arrays["file_names"].tolist(), **tensors)

    @property
    def starts(self) -> Tensor:
        """(S,) the place of each sentence's first word."""
        return self.lengths.cumsum(0) - self.lengths


def augment(words: list[str], random: Random) -> list[str]:
    """Text also comes split as the Penn Treebank's is, without its final punctuation, and in fragments."""
    if "'t" in words[1:] and random.random() < TREEBANK_SHARE:
        for place in range(1, len(words)):
            verb = words[place - 1]
            if words[place] == "'t" and len(verb) > 1 and verb.endswith("n"):
                words[place - 1 : place + 1] = [verb[:-1], "n't"]
    draw = random.random()
    if draw < FRAGMENT_SHARE:
        return words[: random.randint(1, 8)]
    if draw < FRAGMENT_SHARE + NO_PUNCTUATION_SHARE and len(words) > 1 and words[-1] in ".?!":
        return words[:-1]
    return words


def number_file(path: Path) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Its distinct words, each word's place among them, and the sentences' lengths."""
    split = str.split if path.suffix == ".gz" else WordSplitter("moses", task_rules=True).tokenize
    random = Random(path.name)
    numbers: dict[str, int] = {}
    ids: list[int] = []
    lengths: list[int] = []
    with xopen(path, "rt", encoding="utf-8", threads=0) as lines:
        for words in map(split, lines):
            if 0 < len(words) <= MAX_WORDS:
                words = augment(words, random)
                ids += [numbers.setdefault(word, len(numbers)) for word in words]
                lengths.append(len(words))
    return list(numbers), np.array(ids, np.int32), np.array(lengths, np.int32)


def main() -> None:
    work, *paths = map(Path, sys.argv[1:])
    with Pool() as pool:
        numbered = pool.map(number_file, paths)

    numbers: dict[str, int] = {}
    ids = []
    lengths = []
    files = []
    for file, (words, ids_in_file, lengths_in_file) in enumerate(numbered):
        renumbered = np.array([numbers.setdefault(word, len(numbers)) for word in words], np.int32)
        ids.append(renumbered[ids_in_file])
        lengths.append(lengths_in_file)
        files.append(np.full(len(lengths_in_file), file, np.int16))

    work.mkdir(parents=True, exist_ok=True)
    (work / "words.txt").write_bytes("\n".join(numbers).encode())
    np.savez(
        work / "corpus.npz",
        file_names=np.array([path.name for path in paths]),
        ids=np.concatenate(ids),
        lengths=np.concatenate(lengths),
        files=np.concatenate(files),
    )
    print(f"{sum(map(len, ids)):,} words, {len(numbers):,} distinct, in {sum(map(len, lengths)):,} sentences")


if __name__ == "__main__":
    main()
