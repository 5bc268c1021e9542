"""`Predictor`'s back end for a tagger or a pooling classifier in the engine, with a word cache."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from ..engine.crf import forward_backward
from ..engine.heads import EnginePooling, EngineTagger
from ..engine.weights import Weights
from ..errors import check_numbers
from ..tasks.results import problem_type_of, text_counts_of
from ..text.tag_schemes import marks_entities
from ..workers import in_parallel
from .span_scores import SpanScorer
from .word_cache import WordCache


def engine_task(config: Any, class_name: str) -> str | None:
    """The task of a head that the engine can run."""
    if class_name == "ElmoForSequenceClassification" and config.classifier == "pooling":
        return "classification"
    return "ner" if class_name == "ElmoForTokenClassification" else None


class EngineHead:
    """A `HeadBackend`. It pads nothing, so a batch need not be sorted by length."""

    batch_words = 8192
    map = staticmethod(in_parallel)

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
        tag_ids, emissions = self._head(*self._encoded(sentences))
        check_numbers(np.isnan(emissions).any())
        return tag_ids, emissions

    def classify(self, inputs: list[list[list[str]]]) -> Iterable[np.ndarray]:
        sizes = [sum(map(len, texts)) for texts in inputs]
        logits = self._head(*self._encoded(list(chain.from_iterable(inputs))), sizes)
        check_numbers(np.isnan(logits).any())
        return logits

    def _encoded(self, sentences: list[list[str]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The vectors of the distinct words, each token's row among them, and the sentences' lengths."""
        self._characters.warn_if_many_are_cut(list(chain.from_iterable(sentences)))
        vectors, index = self._cache.look_up(sentences, self._head.block.encode)
        return vectors, index, np.array(list(map(len, sentences)), np.int64)
