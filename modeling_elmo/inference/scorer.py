"""How likely a language model finds a text, by the full softmax."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from ..errors import ElmoError
from ..files.reading import StrPath
from ..loading.classes import is_a, own_tokenizer
from ..loading.folders import load
from ..loading.locations import locate
from ..loading.pairing import check_tokenizer
from ..model.elmo_ids import UNK_ID
from ..model.elmo_splitting import WordSplitter
from ..model.modeling_elmo_bilm import ElmoForLanguageModeling, known_ids
from ..model.tokenization_elmo import ElmoTokenizer
from ..text.batching import by_budget, map_batches
from ..text.sentences import Sentence, check_length, check_sentences, words_of
from .torch_devices import choose_device, evaluating

DIRECTIONS = ("forward", "backward")
Expected = dict[str, list[tuple[str, float]]]

_READ_AHEAD_WORDS = 16384  # sorted by length among themselves
_BATCH_WORDS = 2048
_LARGEST_LOSS = 700  # whose exponential is still a float


class Score(NamedTuple):
    """Natural log-probabilities. Item i of each direction is word i's, and the last is its closing marker's."""

    words: list[str]
    forward: np.ndarray  # (T + 1,), ending with </S>
    backward: np.ndarray  # (T + 1,), ending with <S>
    unknown: list[bool]  # which words were scored as <UNK>


class Perplexity(NamedTuple):
    forward: float
    backward: float
    mean: float
    tokens: int  # predictions in each direction: the words, and a closing marker for each sentence
    unknown_rate: float  # of the words

    @classmethod
    def of(cls, scores: Iterable[Score], name: str = "the text") -> Self:
        """Over all the sentences that have words."""
        forward = backward = 0.0
        words = sentences = unknown = 0
        for score in scores:
            if score.words:
                forward -= float(score.forward.sum())
                backward -= float(score.backward.sum())
                words = words + len(score.words)
                sentences = sentences + 1
                unknown = unknown + sum(score.unknown)
        if not words:
            raise ElmoError(f"There are no words in {name}.")
        tokens = words + sentences
        forward, backward = (math.exp(min(loss / tokens, _LARGEST_LOSS)) for loss in (forward, backward))
        return cls(forward, backward, (forward + backward) / 2, tokens, unknown / words)


class Scorer:
    """Scores sentences, each a string or a list of words, with a model in evaluation mode.

    Args:
        model: A biLM with its softmax. It is used as it is, and not copied.
        tokenizer: The one that was saved with it.

    Raises:
        TypeError: If the model has no softmax.

    Examples:
        >>> scorer = Scorer.from_pretrained()
        >>> scorer.perplexity(["She went home."]).mean < scorer.perplexity(["Home went she the."]).mean
        True
    """

    def __init__(self, model: ElmoForLanguageModeling, tokenizer: ElmoTokenizer) -> None:
        if not is_a(model, ElmoForLanguageModeling):
            raise TypeError(f"{type(model).__name__} has no softmax. Scoring needs an ElmoForLanguageModeling.")
        check_tokenizer(model, tokenizer)
        self.model = model
        self.tokenizer = own_tokenizer(tokenizer)
        self.splitter = WordSplitter(tokenizer.splitter)

    @classmethod
    def from_pretrained(
        cls,
        path: StrPath | None = None,
        *,
        device: str | torch.device | None = None,
        revision: str | None = None,
        token: str | bool | None = None,
        subfolder: str | None = None,
    ) -> Self:
        """Load a language model.

        Args:
            path: A model folder, a bundled model's name, or a name on the Hub. By default "mini".
            device: Where to compute; by default a GPU if there is one.
            revision, token, subfolder: As in transformers: a branch, tag or commit on the Hub, the token for a
                private repository, and the folder inside it that holds the model.

        Raises:
            ElmoError: If the model is missing or damaged, or has no softmax.
        """
        model, tokenizer = load(ElmoForLanguageModeling, locate(path, revision, token, subfolder))
        torch.nn.Module.to(model, choose_device(device))
        return cls(model, tokenizer)

    def perplexity(self, sentences: Iterable[Sentence]) -> Perplexity:
        """Of each direction, over all the sentences. Raises an `ElmoError` if they have no words."""
        return Perplexity.of(self.score(sentences))

    def score(self, sentences: Iterable[Sentence]) -> Iterator[Score]:
        """A score for each sentence, in order and in bounded memory."""
        check_sentences(sentences)
        split = (words_of(sentence, self.splitter) for sentence in sentences)
        groups = by_budget(split, _READ_AHEAD_WORDS, lambda words: len(words) + 2)
        return (score for group in groups for score in self._score_group(group))

    @torch.inference_mode()
    def likeliest(self, sentence: Sentence, count: int = 5) -> list[Expected]:
        """For each word's position, the words that "forward" and "backward" find likeliest there.

        Each comes with its log-probability. Neither direction sees the word that stands at the position.
        """
        words = words_of(sentence, self.splitter)
        forward, backward = self.model.elmo(**self._tensors([words])).last_hidden_state[0].chunk(2, dim=1)
        expected = []
        for contexts in torch.stack([forward[:-2], backward[2:]], dim=1):
            log_probs = self.model.softmax(contexts).float().log_softmax(1)
            values, ids = (part.tolist() for part in log_probs.topk(min(count, self.model.config.vocab_size)))
            names = map(self.tokenizer.convert_ids_to_tokens, ids)
            expected.append({side: list(zip(next(names), values[i], strict=True)) for i, side in enumerate(DIRECTIONS)})
        return expected

    def _tensors(self, sentences: list[list[str]]) -> dict[str, Tensor]:
        batch = self.tokenizer(
            sentences, is_split_into_words=True, padding=True, padding_side="right", return_tensors="pt"
        )
        return {name: tensor.to(self.model.device) for name, tensor in batch.items()}

    @torch.inference_mode()
    def _score_group(self, sentences: list[list[str]]) -> list[Score]:
        check_length(max(sentences, key=len))
        with evaluating(self.model):
            return map_batches(self._score_batch, sentences, _BATCH_WORDS, lambda words: len(words) + 2)

    def _score_batch(self, sentences: list[list[str]]) -> Iterator[Score]:
        batch = self._tensors(sentences)
        log_probs = self.model(**batch, labels=batch["input_ids"]).log_probs.cpu().numpy()
        unknown = (known_ids(self.model.config, batch["input_ids"]) == UNK_ID).tolist()
        for words, values, flags in zip(sentences, log_probs, unknown, strict=True):
            end = len(words) + 1
            yield Score(words, values[1 : end + 1, 0].copy(), np.roll(values[:end, 1], -1), flags[1:end])
