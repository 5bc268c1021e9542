"""ELMo for Flair, which needs an older transformers and so an environment of its own.

    elmo export mini elmo-onnx --format onnx    # where modeling-elmo is installed
    pip install flair onnxruntime               # in Flair's environment
    python examples/flair_embeddings.py elmo-onnx train.conll dev.conll flair-tagger

Run as a program, it trains a tagger on files that have a word first on each line and its tag last. To load that tagger
later, import this module first. A saved tagger has the exported folder's path, and not its weights.
"""

import argparse
import runpy
from pathlib import Path
from typing import Any

import torch
from flair.data import Sentence
from flair.datasets import ColumnCorpus
from flair.embeddings import TokenEmbeddings
from flair.embeddings.base import register_embeddings
from flair.models import SequenceTagger
from flair.trainers import ModelTrainer


@register_embeddings
class ElmoOnnxEmbeddings(TokenEmbeddings):
    """The vectors of an exported biLM, for Flair's own tokens. With `layers="all"` they are joined end to end."""

    def __init__(self, folder: str, layers: Any = "all") -> None:
        super().__init__()
        self.folder = str(Path(folder).absolute())
        self.layers = layers
        self.name = f"elmo-{Path(folder).name}-{layers}"
        self.static_embeddings = True
        self._elmo = runpy.run_path(str(Path(folder, "elmo_onnx.py")))["load"](folder)
        self._length = self._elmo.embed([[]], layers, pooling="mean")[0].size
        self.eval()

    @property
    def embedding_length(self) -> int:
        return self._length

    def _add_embeddings_internal(self, sentences: list[Sentence]) -> list[Sentence]:
        arrays = self._elmo.embed([[token.text for token in sentence] for sentence in sentences], self.layers)
        for sentence, array in zip(sentences, arrays, strict=True):
            for token, vector in zip(sentence, torch.from_numpy(array).unbind(-2), strict=True):
                token.set_embedding(self.name, vector.flatten())
        return sentences

    def to_params(self) -> dict[str, Any]:
        return {"folder": self.folder, "layers": self.layers}

    @classmethod
    def from_params(cls, params: dict[str, Any]) -> "ElmoOnnxEmbeddings":
        return cls(**params)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("exported_folder", "train_file", "dev_file", "output_dir"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--epochs", type=int, default=5)
    args = parser.parse_args()

    files = {"train_file": args.train_file.absolute(), "dev_file": args.dev_file.absolute()}
    columns = {0: "text", len(args.train_file.read_text("utf-8").strip().partition("\n")[0].split()) - 1: "ner"}
    options = {"autofind_splits": False, "sample_missing_splits": False, "document_separator_token": "-DOCSTART-"}
    corpus = ColumnCorpus(Path.cwd(), columns, **files, **options)
    embeddings = ElmoOnnxEmbeddings(str(args.exported_folder))
    tagger = SequenceTagger(embeddings, corpus.make_label_dictionary("ner"), "ner", hidden_size=128)
    ModelTrainer(tagger, corpus).train(args.output_dir, max_epochs=args.epochs, embeddings_storage_mode="cpu")


if __name__ == "__main__":
    main()
