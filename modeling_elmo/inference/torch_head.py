"""`Predictor`'s back end for any head, through the model's own `forward`."""

import inspect
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from ..engine import runs_on_engine
from ..errors import ElmoError
from ..loading.classes import private_copy
from ..model.elmo_heads import head_of
from ..model.modeling_elmo_block import ElmoEmbeddingBlock
from ..model.tokenization_elmo import ElmoTokenizer
from ..tasks.features import encode_rows
from ..tasks.task import task_named
from ..text.batching import in_turn
from ..text.tag_schemes import marks_entities
from .base_predictor import SORTED_BATCH_WORDS
from .engine_head import EngineHead, engine_task
from .runner import Runner
from .span_scores import SpanScorer
from .torch_devices import dtype_of, weights_for_engine


def task_name_of(model: torch.nn.Module) -> str:
    head = head_of(model)
    if head is None or not head.tasks:
        raise ElmoError(f"The model is an {type(model).__name__}, with no task head. `elmo train` trains one.")
    return head.tasks[0]


def head_backend(model: ElmoEmbeddingBlock, tokenizer: ElmoTokenizer, precision: str) -> "EngineHead | TorchHead":
    """In float32 the model itself computes. Any other precision gets a private copy, in the engine if possible."""
    if precision == "float32":
        return TorchHead(model, tokenizer)
    copy = private_copy(model)
    task = engine_task(copy.config, type(copy).__name__)
    if task and runs_on_engine(precision) and (weights := weights_for_engine(copy)):
        return EngineHead(task, copy.config, tokenizer, weights, precision)
    return TorchHead(copy.eval().requires_grad_(False).to(dtype_of(precision)), tokenizer)


class TorchHead:
    """A `HeadBackend`."""

    batch_words = SORTED_BATCH_WORDS
    map = staticmethod(in_turn)

    def __init__(self, model: ElmoEmbeddingBlock, tokenizer: ElmoTokenizer) -> None:
        self.task = task_name_of(model)
        self.runner = Runner(model)
        self._tokenizer = tokenizer
        self.encoding = task_named(self.task)(model.config, tokenizer)
        self.labels = self.encoding.label_names
        self.text_counts = self.encoding.text_counts
        self.problem_type = getattr(self.encoding, "problem", None)
        self.temperature = getattr(model.config, "temperature", 1.0)  # older carried code lacks the setting
        # For a subclass with a `forward` of its own, the logits stand in for them.
        self._has_emissions = "output_emissions" in inspect.signature(model.forward).parameters
        self.transitions = None
        self.span_scorer = None
        if self.task == "ner" and marks_entities(self.labels):
            if self._has_emissions and (crf := getattr(model, "crf", None)) is not None:
                with torch.no_grad():
                    self.transitions = crf.transition_scores(model.device).cpu().numpy()
            self.span_scorer = SpanScorer(self.labels, self.transitions, self.temperature)

    def refreshed(self, tokenizer: ElmoTokenizer) -> "TorchHead":
        """With the labels and transitions that the model has now, since its owner may have changed it."""
        return TorchHead(self.runner.model, tokenizer)

    def tag(self, sentences: list[list[str]]) -> tuple[np.ndarray, np.ndarray]:
        rows = encode_rows(self._tokenizer, [[words] for words in sentences])
        field = "emissions" if self._has_emissions else "logits"
        options: Any = {"output_emissions": True} if self._has_emissions else {}
        logits, emissions = (
            np.concatenate([row[1 : len(words) + 1] for row, words in zip(outputs, sentences, strict=True)])
            for outputs in self.runner(rows, "logits", field, **options)
        )
        return logits.argmax(1), emissions

    def classify(self, inputs: list[list[list[str]]]) -> Iterable[np.ndarray]:
        return self.runner(encode_rows(self._tokenizer, inputs), "logits")
