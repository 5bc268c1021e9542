"""What a probe looks into: ELMo, any other Hugging Face encoder, or a file of word vectors."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, PreTrainedConfig

from ..errors import ElmoError
from ..formats.sniff.vectors import sniff_vectors
from ..formats.word_vectors import VectorLayout, read_word_vectors
from ..inference.embedder import Embedder
from ..inference.torch_devices import choose_device
from ..loading.folders import quiet_transformers
from ..loading.subwords import Part, SubwordSplitter
from ..model.configuration_elmo import ElmoConfig
from ..model.elmo_bundled import is_bundled
from ..text.batching import by_budget, map_batches

ProbedEncoder = Callable[[list[list[str]]], Iterator[np.ndarray]]  # each sentence's (layers, words, size), in order

_READ_AHEAD_WORDS = 4096
_BATCH_POSITIONS = 2048


def open_encoder(model: str | None, device: str | None = None) -> ProbedEncoder:
    if model is not None and Path(model).is_file():
        return partial(_look_up, model, sniff_vectors(model))
    if model is not None and not is_bundled(model):
        try:
            with quiet_transformers():
                if PreTrainedConfig.get_config_dict(model)[0].get("model_type") != ElmoConfig.model_type:
                    return SubwordEncoder(model, choose_device(device))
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


class SubwordEncoder:
    """A word's vector is the mean of its sub-words'. Of an encoder and a decoder, the encoder is taken."""

    def __init__(self, name: str, device: torch.device) -> None:
        model = AutoModel.from_pretrained(name, dtype=torch.float32)
        self.splitter = SubwordSplitter(name, model.config)
        self.model = (model.get_encoder() if model.config.is_encoder_decoder else model).to(device)
        self.device = device

    def __call__(self, sentences: list[list[str]]) -> Iterator[np.ndarray]:
        for group in by_budget(sentences, _READ_AHEAD_WORDS, len):
            parts = [list(self.splitter.parts(words)) for words in group]
            flat = [part for some in parts for part in some]
            vectors = iter(map_batches(self._encode, flat, _BATCH_POSITIONS, _positions, padded=True))
            yield from (np.concatenate(list(islice(vectors, len(some))), axis=1) for some in parts)

    @torch.inference_mode()
    def _encode(self, parts: list[Part]) -> list[np.ndarray]:
        ids = [torch.tensor(encoded["input_ids"]) for encoded, _ in parts]
        inputs = pad_sequence(ids, batch_first=True, padding_value=-1).to(self.device)
        output = self.model(inputs.clamp(min=0), attention_mask=(inputs >= 0).long(), output_hidden_states=True)
        vectors = []
        for (encoded, count), layers in zip(parts, torch.stack(output.hidden_states, dim=1).cpu(), strict=True):
            owners = torch.tensor([-1 if word is None else word for word in encoded.word_ids()])
            belongs = (torch.arange(count)[:, None] == owners).float()  # (words, sub-words)
            vectors.append((belongs / belongs.sum(1, keepdim=True).clamp(min=1) @ layers[:, : len(owners)]).numpy())
        return vectors


def _positions(part: Part) -> int:
    return len(part.encoded["input_ids"])
