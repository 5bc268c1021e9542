"""Words for a Hugging Face model that reads sub-words, and only so many at once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModel, AutoTokenizer, BatchEncoding, PreTrainedConfig, PreTrainedTokenizerBase

from ..errors import ElmoError, check_numbers
from ..model.configuration_elmo import ElmoConfig
from ..model.elmo_bundled import is_bundled
from ..text.batching import Output, map_batches

MAX_POSITIONS = 512  # a model that allows more would still take quadratic time
_NO_WORD = -1


def is_elmo(name: str) -> bool:
    return is_bundled(name) or PreTrainedConfig.get_config_dict(name)[0].get("model_type") == ElmoConfig.model_type


def batch_positions(device: torch.device) -> int:
    """Larger batches gain nothing on a CPU."""
    return 2048 if device.type == "cpu" else 16384


class Part(NamedTuple):
    """A sentence or a part of one, as the model's tokenizer encodes it."""

    encoded: BatchEncoding
    word_count: int


class SubwordSplitter:
    def __init__(self, name: str, config: PreTrainedConfig) -> None:
        self.tokenizer: Any = AutoTokenizer.from_pretrained(name, add_prefix_space=True, padding_side="right")
        if not self.tokenizer.is_fast:
            raise ElmoError(f"The tokenizer of {name} cannot tell which word a sub-word belongs to.")
        self._limit = max_positions(self.tokenizer, config)

    def parts(self, words: Sequence[str]) -> Iterator[Part]:
        """The sentence, halved until each part fits the model."""
        encoded = self.tokenizer(list(words), is_split_into_words=True, truncation=True, max_length=self._limit)
        if len(words) == 1 or len(encoded["input_ids"]) < self._limit:
            yield Part(encoded, len(words))
        else:
            yield from self.parts(words[: len(words) // 2])
            yield from self.parts(words[len(words) // 2 :])


def max_positions(tokenizer: PreTrainedTokenizerBase, config: PreTrainedConfig) -> int:
    return min(getattr(config, "max_position_embeddings", MAX_POSITIONS), tokenizer.model_max_length, MAX_POSITIONS)


class EncodedBatch(NamedTuple):
    layers: tuple[Tensor, ...]  # each (B, T, D)
    mask: Tensor  # (B, T)
    pooling: Tensor  # (B, W, T), which gives each word the mean of its sub-words
    word_counts: list[int]

    def by_part(self, values: Tensor) -> list[np.ndarray]:
        """(B, W, ...) values, without the padding."""
        return [rows[:count] for rows, count in zip(values.cpu().numpy(), self.word_counts, strict=True)]


class SubwordEncoder:
    """Any model without its head. Of an encoder and a decoder, the encoder is taken."""

    def __init__(self, name: str) -> None:
        model, report = AutoModel.from_pretrained(name, dtype=torch.float32, output_loading_info=True)
        self.model = model.get_encoder() if model.config.is_encoder_decoder else model
        if missing := sorted(key for key in report["missing_keys"] if not key.startswith(("pooler.", "decoder."))):
            raise ElmoError(f"{name} has no weights for {missing[0]}.")
        if hasattr(self.model, "pooler"):
            self.model.pooler = torch.nn.Identity()  # it is not read, and may have random weights
        self._splitter = SubwordSplitter(name, model.config)
        self.tokenizer = self._splitter.tokenizer

    @torch.inference_mode()
    def map(
        self, sentences: Sequence[Sequence[str]], read: Callable[[EncodedBatch], Iterable[Output]]
    ) -> list[list[Output]]:
        """For each sentence, what `read` gives for each of its parts."""
        parts = [list(self._splitter.parts(words)) for words in sentences]
        outputs = map_batches(
            lambda batch: read(self._encode(batch)),
            list(chain.from_iterable(parts)),
            batch_positions(self.model.device),
            lambda part: len(part.encoded["input_ids"]),
            padded=True,
        )
        in_order = iter(outputs)
        return [list(islice(in_order, len(some))) for some in parts]

    def _encode(self, parts: list[Part]) -> EncodedBatch:
        shape = (len(parts), max(1, *(len(part.encoded["input_ids"]) for part in parts)))
        ids = np.zeros(shape, np.int64)
        mask = np.zeros(shape, np.int64)
        owners = np.full(shape, _NO_WORD)
        for row, (encoded, _) in enumerate(parts):
            length = len(encoded["input_ids"])
            ids[row, :length] = encoded["input_ids"]
            mask[row, :length] = 1
            owners[row, :length] = [_NO_WORD if word is None else word for word in encoded.word_ids()]

        device = self.model.device
        input_ids, attention_mask, words = (torch.from_numpy(array).to(device) for array in (ids, mask, owners))
        layers = self.model(input_ids, attention_mask=attention_mask, output_hidden_states=True).hidden_states
        check_numbers(layers[-1].isnan().any())
        word_counts = [part.word_count for part in parts]
        belongs = (torch.arange(max(word_counts), device=device)[:, None] == words[:, None]).float()
        return EncodedBatch(layers, attention_mask, belongs / belongs.sum(2, keepdim=True).clamp(min=1), word_counts)
