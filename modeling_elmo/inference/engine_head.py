"""`Predictor`'s back end for a tagger or a pooling classifier in the engine, with a word cache."""

from collections.abc import Iterable
from itertools import chain, pairwise
from typing import Any

import numpy as np

from ..engine.crf import forward_backward
from ..engine.heads import EnginePooling, EngineTagger
from ..engine.weights import Weights
from ..errors import check_numbers
from ..tasks.results import problem_type_of, text_counts_of
from ..text.batching import map_batches
from ..text.tag_schemes import marks_entities
from .span_scores import SpanScorer
from .word_cache import WordCache

_BATCH_WORDS = 4096


def engine_task(config: Any, class_name: str) -> str | None:
    """The task of a head that the engine can run."""
    if class_name == "ElmoForSequenceClassification" and config.classifier == "pooling":
        return "classification"
    return "ner" if class_name == "ElmoForTokenClassification" else None


class EngineHead:
    """A `HeadBackend`."""

    def __init__(self, task: str, config: Any, tokenizer: Any, weights: Weights, precision: str) -> None:
        self.task = task
        self.labels = config.label_names
        self.temperature = config.temperature
        self._characters = tokenizer.character_encoder
        kind: Any = EngineTagger if task == "ner" else EnginePooling
        self._head = kind(config, tokenizer, weights, precision)
        self._cache = WordCache(self._head.block.word_size)
        self.text_counts = (1,) if task == "ner" else text_counts_of(config)
        self.problem_type = None if task == "ner" else problem_type_of(config)
        self.span_scorer = None
        if task == "ner" and marks_entities(self.labels):
            self.span_scorer = SpanScorer(self.labels, self._head.transitions, self.temperature, forward_backward)

    def tag(self, sentences: list[list[str]]) -> tuple[np.ndarray, np.ndarray]:
        def tag(batch: list[list[str]]) -> list[tuple[np.ndarray, np.ndarray]]:
            lengths = np.array(list(map(len, batch)), np.int64)
            tag_ids, emissions = self._head(*self._cache.look_up(batch, self._head.block.encode), lengths)
            check_numbers(np.isnan(emissions).any())
            ranges = pairwise([0, *lengths.cumsum().tolist()])
            return [(tag_ids[start:stop], emissions[start:stop]) for start, stop in ranges]

        self._characters.warn_if_many_are_cut(list(chain.from_iterable(sentences)))
        tag_ids, emissions = zip(*map_batches(tag, sentences, _BATCH_WORDS, len, padded=True), strict=True)
        return np.concatenate(tag_ids), np.concatenate(emissions)

    def classify(self, inputs: list[list[list[str]]]) -> Iterable[np.ndarray]:
        def classify(batch: list[list[list[str]]]) -> np.ndarray:
            texts = list(chain.from_iterable(batch))
            self._characters.warn_if_many_are_cut(list(chain.from_iterable(texts)))
            lengths = np.array(list(map(len, texts)), np.int64)
            logits = self._head(
                *self._cache.look_up(texts, self._head.block.encode), lengths, [sum(map(len, item)) for item in batch]
            )
            check_numbers(np.isnan(logits).any())
            return logits

        return map_batches(classify, inputs, _BATCH_WORDS, lambda texts: sum(map(len, texts)) + 1)
