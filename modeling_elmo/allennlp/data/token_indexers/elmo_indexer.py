"""Words as the rows of character ids that AllenNLP's classes read."""

from collections.abc import Iterable, Mapping, Sequence

import torch
from torch import Tensor

from ....exporters.allennlp_export import ALLENNLP_WIDTH
from ....model.elmo_ids import BOS, EOS, FILLER, SENTENCE_END, SENTENCE_START, WORD_END, WORD_START, CharacterEncoder
from ....model.elmo_packing import pad

_ENCODER = CharacterEncoder(ALLENNLP_WIDTH)
BOUNDARIES = torch.from_numpy(_ENCODER.boundaries)  # the rows of <S> and </S>


def batch_to_ids(batch: Iterable[Iterable[str]]) -> Tensor:
    """(B, T, 50) from lists of words. As in AllenNLP, the words "<S>" and "</S>" are the markers.

    Raises:
        TypeError: If a sentence is a string.
    """
    given = list(batch)
    if any(isinstance(sentence, str) for sentence in given):
        raise TypeError("Each sentence must be a list of words, as in batch_to_ids([['A', 'sentence', '.']]).")
    sentences = [list(sentence) for sentence in given]
    lengths = list(map(len, sentences))
    mask = torch.arange(max(lengths, default=0)) < torch.tensor(lengths)[:, None]
    return pad(_spell([word for sentence in sentences for word in sentence]), mask)


def _spell(words: Sequence[str]) -> Tensor:
    ids = torch.from_numpy(_ENCODER(words))
    for marker, spelling in zip((BOS, EOS), BOUNDARIES, strict=True):
        ids[[i for i, word in enumerate(words) if word == marker]] = spelling
    return ids


class ELMoCharacterMapper:
    """Encodes a word at a time. Its constants are bilm-tf's ids, which are one less than those that it gives.

    Args:
        tokens_to_add: Words that are encoded as a single character, with that character's id.
    """

    max_word_length = ALLENNLP_WIDTH
    bos_token = BOS
    eos_token = EOS
    beginning_of_sentence_character = SENTENCE_START - 1
    end_of_sentence_character = SENTENCE_END - 1
    beginning_of_word_character = WORD_START - 1
    end_of_word_character = WORD_END - 1
    padding_character = FILLER - 1
    beginning_of_sentence_characters, end_of_sentence_characters = (BOUNDARIES - 1).tolist()

    def __init__(self, tokens_to_add: Mapping[str, int] | None = None) -> None:
        self.tokens_to_add = tokens_to_add or {}

    def convert_word_to_char_ids(self, word: str) -> list[int]:
        """The word's row of `batch_to_ids`."""
        if word not in self.tokens_to_add:
            return _spell([word])[0].tolist()
        ids = BOUNDARIES[0].tolist()
        ids[1] = self.tokens_to_add[word] + 1
        return ids

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ELMoCharacterMapper) and self.tokens_to_add == other.tokens_to_add
