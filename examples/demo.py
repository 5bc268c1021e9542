"""Embed a few sentences, and show that a word's vector follows its context and survives a typo.

    python examples/demo.py [MODEL]

Without a model, it first trains a tiny one on made-up sentences, which takes under a minute.
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from modeling_elmo import Embedder

TOPICS = [  # a line for each part of a sentence, with its choices
    """the ducks|the children|two anglers
    swam to|fished from|camped on
    the muddy|the grassy|the
    bank|shore|beach
    of the river|by the water|at dawn""",
    """the clerks|our customers|two investors
    borrowed from|paid|owed money to
    the central|the savings|the
    bank|lender|fund
    for a loan|with interest|in cash""",
]
RECIPE = """
model: {cell_size: 128, projection_size: 32, char_filters: [[1, 16], [2, 32], [3, 64]]}
batch_words: 256
max_steps: 300
"""

QUERIES = [
    "The ducks swam to the bank of the river.",
    "Our customers borrowed from the bank with interest.",
]
NEIGHBOURS = {
    "shore": "The children camped on the shore by the water.",
    "lender": "The clerks owed money to the lender for a loan.",
    "lendder": "The clerks owed money to the lendder for a loan.",
}


def train_tiny_model(folder: Path) -> Path:
    choose = random.Random(0).choice
    parts = ([choose(part.strip().split("|")) for part in choose(TOPICS).splitlines()] for _ in range(3000))
    lines = (" ".join(sentence).capitalize() + ".\n" for sentence in parts)
    (folder / "text.txt").write_text("".join(lines))
    (folder / "recipe.yaml").write_text(RECIPE)
    arguments = ["--train", "text.txt", "--config", "recipe.yaml", "--output-dir", "model"]
    subprocess.run([sys.executable, "-m", "modeling_elmo", "pretrain", *arguments], cwd=folder, check=True)
    return folder / "model"


def unit_vectors(embedder: Embedder, word: str, sentence: str) -> np.ndarray:
    """The word's vector in each layer, scaled to length 1."""
    (result,) = embedder.stream([sentence], layers="all")
    vectors = result.vectors[:, result.words.index(word)]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        embedder = Embedder.from_pretrained(sys.argv[1] if sys.argv[1:] else train_tiny_model(Path(folder)))
        for query in QUERIES:
            bank = unit_vectors(embedder, "bank", query)
            print(f"\n{query.replace('bank', '[bank]'):56}  cosine: no context   in context")
            for word, sentence in NEIGHBOURS.items():
                cosines = (bank * unit_vectors(embedder, word, sentence)).sum(1)
                print(f"  {sentence.replace(word, f'[{word}]'):62}{cosines[0]:12.2f}{cosines[-1]:13.2f}")


if __name__ == "__main__":
    main()
