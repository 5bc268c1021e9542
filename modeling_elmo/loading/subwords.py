"""Words for a Hugging Face model that reads sub-words, and only so many at once."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from transformers import AutoTokenizer, BatchEncoding, PreTrainedConfig, PreTrainedTokenizerBase

from ..errors import ElmoError

_MAX_POSITIONS = 512  # a model that allows more would still take quadratic time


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
    return min(getattr(config, "max_position_embeddings", _MAX_POSITIONS), tokenizer.model_max_length, _MAX_POSITIONS)
