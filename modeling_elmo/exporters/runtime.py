"""Run an exported ELMo model with only numpy, onnxruntime and tokenizers.

import elmo_onnx

model = elmo_onnx.load("the/folder")
vectors = model.embed(["She sat on the bank."])   # for a biLM
results = model.predict(["Ann Lee left Rome."])   # for a tagger or a classifier
"""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..inference.base_embedder import BaseEmbedder
from ..inference.base_predictor import SORTED_BATCH_WORDS, BasePredictor
from ..inference.layers import pool
from ..inference.span_scores import SpanScorer
from ..inference.splitters import word_splitter
from ..text.batching import in_turn
from ..text.sentences import check_length
from .session import Session, SplitInput


def load(folder: str | os.PathLike[str], *, threads: int | None = None, splitter: str | None = None) -> Any:
    """An `OnnxEmbedder` for a biLM, or an `OnnxPredictor` for a tagger or a classifier.

    Args:
        folder: What `elmo export --format onnx` wrote.
        threads: How many to compute with. By default one for each core.
        splitter: How raw text is split into words, in place of the model's own way.

    Raises:
        ElmoError: If a file is missing, damaged, or of a later format. It is a `ValueError`.
    """
    session = Session(folder, threads)
    if session.settings["kind"] == "embedder":
        return OnnxEmbedder(session, splitter)
    return OnnxPredictor(session, splitter)


class OnnxEmbedder(BaseEmbedder):
    """Gives what `modeling_elmo.Embedder` gives. A sentence is held in memory whole, even with pooling."""

    def __init__(self, session: Session, splitter: str | None) -> None:
        self._session = session
        self.settings = session.settings
        self._layer_count = self.settings["layers"]
        self._learned_mixes = self.settings["learned_mixes"]
        self.splitter = word_splitter(splitter or self.settings["splitter"])

    def _embed_group(
        self, sentences: list[list[str]], weights: list[float] | None, pooling: str | None
    ) -> list[np.ndarray]:
        def mix(outputs: list[np.ndarray], batch: list[SplitInput]) -> list[np.ndarray]:
            (stack,) = outputs
            mixed = stack if weights is None else np.einsum("l,lbtd->btd", np.array(weights, np.float32), stack)
            return [pool(mixed[..., row, : len(words), :], pooling) for row, (words,) in enumerate(batch)]

        check_length(max(sentences, key=len))
        return self._session.run([[words] for words in sentences], mix)


class OnnxHead:
    """A `HeadBackend`. An export of format version 1 has no temperature, and its tagger gives no emissions."""

    batch_words = SORTED_BATCH_WORDS
    map = staticmethod(in_turn)

    def __init__(self, session: Session) -> None:
        self._session = session
        settings = session.settings
        self.task = "ner" if settings["kind"] == "tagger" else "classification"
        self.labels = settings["labels"]
        self.text_counts = tuple(settings["text_counts"])
        self.problem_type = settings.get("problem_type")
        self.temperature = settings.get("temperature", 1.0)
        self.span_scorer = None
        if settings.get("has_entities"):
            transitions = settings.get("transitions")
            self.span_scorer = SpanScorer(self.labels, transitions and np.array(transitions), self.temperature)

    def tag(self, sentences: list[list[str]]) -> tuple[np.ndarray, np.ndarray | None]:
        def unpadded(outputs: list[np.ndarray], batch: list[SplitInput]) -> list[list[np.ndarray]]:
            return [[output[row, : len(words)] for output in outputs] for row, (words,) in enumerate(batch)]

        rows = self._session.run([[words] for words in sentences], unpadded)
        tag_ids, *emissions = map(np.concatenate, zip(*rows, strict=True))
        return tag_ids, emissions[0] if emissions else None

    def classify(self, inputs: list[list[list[str]]]) -> Iterable[np.ndarray]:
        count = max(map(len, inputs))
        padded = [texts + [[]] * (count - len(texts)) for texts in inputs]
        return self._session.run(padded, lambda outputs, _: outputs[0])


class OnnxPredictor(BasePredictor):
    """Gives what `modeling_elmo.Predictor` gives."""

    def __init__(self, session: Session, splitter: str | None) -> None:
        self._head = OnnxHead(session)
        self.settings = session.settings
        self.splitter = word_splitter(splitter or self.settings["splitter"], task_rules=True)

    @property
    def backend(self) -> OnnxHead:
        return self._head
