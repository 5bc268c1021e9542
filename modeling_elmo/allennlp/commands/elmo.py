"""The class behind `allennlp elmo`, which AllenNLP had up to version 0.9."""

import json
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

import numpy as np
import torch
from torch import Tensor

from ...errors import ElmoError
from ...files.reading import StrPath
from ...files.writing import atomic_write, create_hdf5
from ...formats.embeddings import add_sentence_index
from ...text.batching import by_budget
from ..data.token_indexers.elmo_indexer import batch_to_ids
from ..modules.bilm import _ElmoBiLm
from ..modules.elmo import DEFAULT_OPTIONS_FILE, DEFAULT_WEIGHT_FILE
from ..nn.util import remove_sentence_boundaries

DEFAULT_BATCH_SIZE = 64

_OUTPUT_FORMATS = {"all": lambda x: x, "top": lambda x: x[-1], "average": lambda x: x.mean(0)}


class ElmoEmbedder:
    """All the layers, as NumPy arrays. `modeling_elmo.Embedder` does the same job faster.

    A sentence is a list of words. In a string, such as a protein's, each character is a word.

    Args:
        options_file, weight_file: Paths or URLs.
        cuda_device: A GPU's number, or -1 for the CPU.
    """

    def __init__(
        self,
        options_file: StrPath = DEFAULT_OPTIONS_FILE,
        weight_file: StrPath = DEFAULT_WEIGHT_FILE,
        cuda_device: int = -1,
    ) -> None:
        self.elmo_bilm = _ElmoBiLm(options_file, weight_file)
        self.cuda_device = cuda_device
        if cuda_device >= 0:
            self.elmo_bilm.cuda(cuda_device)

    def batch_to_embeddings(self, batch: Iterable[Sequence[str]]) -> tuple[Tensor, Tensor]:
        """The (B, L + 1, T, 2P) layers, and their (B, T) mask of ones and zeros."""
        output = self.elmo_bilm(batch_to_ids(map(_words, batch)).to(self.elmo_bilm.model.device))
        pairs = [remove_sentence_boundaries(layer, output["mask"]) for layer in output["activations"]]
        return torch.stack([layer for layer, _ in pairs], dim=1), pairs[0][1].long()

    def embed_sentence(self, sentence: Sequence[str]) -> np.ndarray:
        """(L + 1, T, 2P)."""
        return self.embed_batch([sentence])[0]

    @torch.no_grad()
    def embed_batch(self, batch: Iterable[Sequence[str]]) -> list[np.ndarray]:
        """(L + 1, T, 2P) for each sentence."""
        layers, mask = self.batch_to_embeddings(batch)
        return [rows[:, :count].copy() for rows, count in zip(layers.cpu().numpy(), mask.sum(1).tolist(), strict=True)]

    def embed_sentences(
        self, sentences: Iterable[Sequence[str]], batch_size: int = DEFAULT_BATCH_SIZE
    ) -> Iterator[np.ndarray]:
        """The same, lazily."""
        for batch in by_budget(sentences, batch_size, lambda _: 1):
            yield from self.embed_batch(batch)

    def embed_file(
        self,
        input_file: IO[str],
        output_file_path: StrPath,
        output_format: str = "all",
        batch_size: int = DEFAULT_BATCH_SIZE,
        forget_sentences: bool = False,
        use_sentence_keys: bool = False,
    ) -> None:
        """Write an HDF5 dataset for each line of split text, named by its number or by the line itself.

        Raises:
            ElmoError: For an unknown `output_format`, or a line that HDF5 cannot take as a name. Nothing is written.
        """
        if output_format not in _OUTPUT_FORMATS:
            raise ElmoError(f"output_format must be one of {', '.join(_OUTPUT_FORMATS)}, but is {output_format!r}.")
        with input_file:
            lines = [line.strip() for line in input_file]
        keys = lines if use_sentence_keys else list(map(str, range(len(lines))))
        _check_keys(keys)
        with atomic_write(output_file_path) as tmp_path, create_hdf5(tmp_path) as file:
            for key, layers in zip(keys, self.embed_sentences(map(str.split, lines), batch_size), strict=True):
                file.create_dataset(key, data=_OUTPUT_FORMATS[output_format](layers))
            if not (forget_sentences or use_sentence_keys):
                add_sentence_index(file, json.dumps(dict(zip(lines, keys, strict=True))))


def _words(sentence: Sequence[str]) -> list[str]:
    if isinstance(sentence, str) and " " in sentence:
        warnings.warn("Each character of a string is read as a word, as in AllenNLP. Split it first.", stacklevel=1)
    return list(sentence)


def _check_keys(keys: list[str]) -> None:
    """HDF5 reads a name as a path, so what comes before a slash is a group."""
    paths = [tuple(part for part in key.split("/") if part not in ("", ".")) for key in keys]
    taken = {path[:end] for path in paths for end in range(len(path))} | {()}
    for number, (key, path) in enumerate(zip(keys, paths, strict=True), 1):
        if path in taken or key.endswith(("/", "/.")):
            raise ElmoError(
                f"Line {number}, {key!r:.40}, cannot name a dataset. use_sentence_keys needs lines that differ, and "
                "none that is blank, is a lone full stop, ends in a slash, or is what another has before a slash."
            )
        taken.add(path)
