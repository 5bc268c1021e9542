"""What a probe looks into: ELMo, any other Hugging Face encoder, or a file of word vectors."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

from ..errors import ElmoError
from ..formats.sniff.vectors import sniff_vectors
from ..formats.word_vectors import VectorLayout, read_word_vectors
from ..inference.embedder import Embedder
from ..inference.torch_devices import choose_device
from ..loading.folders import quiet_transformers
from ..loading.subwords import EncodedBatch, SubwordEncoder, is_elmo
from ..text.batching import by_budget

ProbedEncoder = Callable[[list[list[str]]], Iterator[np.ndarray]]  # each sentence's (layers, words, size), in order

_READ_AHEAD_WORDS = 4096


def open_encoder(model: str | None, device: str | None = None) -> ProbedEncoder:
    if model is not None and Path(model).is_file():
        return partial(_look_up, model, sniff_vectors(model))
    if model is not None:
        try:
            with quiet_transformers():
                if not is_elmo(model):
                    encoder = SubwordEncoder(model)
                    encoder.model.to(choose_device(device))
                    return partial(_encode_subwords, encoder)
        except ElmoError:
            raise
        except (OSError, ValueError) as error:
            cause = str(error).splitlines()[0]
            raise ElmoError(f"{model} is no model folder, file of word vectors or model on the Hub: {cause}") from error
    embedder = Embedder.from_pretrained(model, device=device)
    return lambda sentences: (result.vectors for result in embedder.stream(sentences, "all"))


def _look_up(path: str, layout: VectorLayout, sentences: list[list[str]]) -> Iterator[np.ndarray]:
    """One layer. A word without a vector gets that of its lower case, or else zeros."""
    wanted = {form for words in sentences for word in words for form in (word, word.lower())}
    vectors = read_word_vectors(path, layout, lambda _, word: word in wanted)
    zeros = np.zeros(layout.size, np.float32)
    for words in sentences:
        yield np.stack([vectors.get(word, vectors.get(word.lower(), zeros)) for word in words])[None]


def _encode_subwords(encoder: SubwordEncoder, sentences: list[list[str]]) -> Iterator[np.ndarray]:
    """A word's vector is the mean of its sub-words'."""

    def word_layers(batch: EncodedBatch) -> list[np.ndarray]:
        return batch.by_part(torch.stack([batch.pooling @ layer for layer in batch.layers], dim=2))

    for group in by_budget(sentences, _READ_AHEAD_WORDS, len):
        for parts in encoder.map(group, word_layers):
            yield np.concatenate(parts).swapaxes(0, 1)
