"""A tagger or classifier that labels raw text: one of ours, or any other Hugging Face model."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from transformers import (
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
    BatchEncoding,
    PreTrainedTokenizerBase,
)

from ..errors import ElmoError, check_numbers
from ..inference.runner import Runner
from ..inference.torch_devices import dtype_of
from ..loading.folders import load_as_saved, quiet_transformers
from ..loading.subwords import SubwordSplitter, batch_positions, is_elmo, max_positions
from ..model.modeling_elmo_classification import ElmoForSequenceClassification
from ..model.modeling_elmo_tagging import ElmoForTokenClassification
from ..tasks.features import encode_rows
from ..tasks.results import MULTI_LABEL, REGRESSION, SINGLE_LABEL
from ..text.batching import map_batches
from ..text.sentences import words_of
from .teacher import Teacher, Texts, digest_of_model, loading_teacher


class Labeller(Teacher):
    """
    Attributes:
        labels: The names of its outputs.
        problem: A classifier's `problem_type`. A tagger's is single-label.
    """

    def __init__(self, model: Any, tokenizer: PreTrainedTokenizerBase, is_tagger: bool, precision: str) -> None:
        config = model.config
        self.is_tagger = is_tagger
        self.labels = [str(config.id2label[number]) for number in range(len(config.id2label))]
        self.problem = SINGLE_LABEL
        if not is_tagger:
            self.problem = config.problem_type or (REGRESSION if len(self.labels) == 1 else SINGLE_LABEL)
        if self.problem not in (SINGLE_LABEL, MULTI_LABEL) and len(self.labels) > 1:
            raise ElmoError(
                f"The teacher gives {len(self.labels)} numbers for a text, and a regression here learns one."
            )
        self.digest = digest_of_model(model, tokenizer, precision)

    @abstractmethod
    def logits(self, inputs: Sequence[Texts]) -> list[np.ndarray]:
        """For each input, (words, labels) from a tagger and (1, labels) from a classifier."""

    def outputs(self, inputs: Sequence[Texts]) -> np.ndarray:
        return np.concatenate(self.logits(inputs))

    def likeliest_labels(self, logits: np.ndarray) -> list[str]:
        """One for each row of an input's logits."""
        return [self.labels[number] for number in logits.argmax(1)]


def load_labeller(name: str, is_tagger: bool, device: torch.device, precision: str) -> Labeller:
    with loading_teacher(name):
        kind = ElmoLabeller if is_elmo(name) else SubwordLabeller
        return kind(name, is_tagger, device, precision)


def _wrong_kind(name: str, kind: str, is_tagger: bool) -> ElmoError:
    wanted = "token" if is_tagger else "sequence"
    return ElmoError(f"This task's teacher must be a trained {wanted} classifier, but {name} is saved as {kind}.")


class ElmoLabeller(Labeller):
    def __init__(self, name: str, is_tagger: bool, device: torch.device, precision: str) -> None:
        model, self._tokenizer = load_as_saved(name)
        if not isinstance(model, ElmoForTokenClassification if is_tagger else ElmoForSequenceClassification):
            raise _wrong_kind(name, type(model).__name__, is_tagger)
        super().__init__(model, self._tokenizer, is_tagger, precision)
        self._run = Runner(torch.nn.Module.to(model, device, dtype_of(precision)))

    def logits(self, inputs: Sequence[Texts]) -> list[np.ndarray]:
        rows = [[words_of(text, self._tokenizer) for text in texts] for texts in inputs]
        outputs = self._run(encode_rows(self._tokenizer, rows), "logits")
        if self.is_tagger:
            return [logits[1 : len(words) + 1] for (words,), logits in zip(rows, outputs, strict=True)]
        return [logits[None] for logits in outputs]


class SubwordLabeller(Labeller):
    """A word gets the logits of its first sub-word, which is the one that such taggers are trained on."""

    def __init__(self, name: str, is_tagger: bool, device: torch.device, precision: str) -> None:
        kind = AutoModelForTokenClassification if is_tagger else AutoModelForSequenceClassification
        model, report = kind.from_pretrained(name, dtype=torch.float32, output_loading_info=True)
        saved_as = (model.config.architectures or ["another kind"])[0]
        other_head = "ForSequenceClassification" if is_tagger else "ForTokenClassification"  # whose weights may fit
        if report["missing_keys"] or saved_as.endswith(other_head):
            raise _wrong_kind(name, saved_as, is_tagger)
        self._splitter = SubwordSplitter(name, model.config) if is_tagger else None
        self._tokenizer: Any = self._splitter.tokenizer if self._splitter else AutoTokenizer.from_pretrained(name)
        super().__init__(model, self._tokenizer, is_tagger, precision)
        self._model = model.to(device, dtype_of(precision))

    def logits(self, inputs: Sequence[Texts]) -> list[np.ndarray]:
        if self._splitter is None:
            options = {"truncation": True, "max_length": max_positions(self._tokenizer, self._model.config)}
            strings = [[text if isinstance(text, str) else " ".join(text) for text in texts] for texts in inputs]
            return [logits[None] for logits in self._run([self._tokenizer(*texts, **options) for texts in strings])]
        sentences = [list(self._splitter.parts(words)) for (words,) in inputs]
        outputs = self._run([part.encoded for parts in sentences for part in parts])
        return [np.concatenate([_by_word(next(outputs), *part) for part in parts]) for parts in sentences]

    @torch.inference_mode()
    def _run(self, rows: list[Any]) -> Iterator[np.ndarray]:
        can_pad = self._tokenizer.pad_token is not None and self._model.config.pad_token_id is not None

        def run(batch: list[Any]) -> np.ndarray:
            with quiet_transformers():
                inputs = self._tokenizer.pad(list(map(dict, batch)), padding=can_pad, return_tensors="pt")
            logits = self._model(**inputs.to(self._model.device)).logits.float().cpu()
            check_numbers(logits.isnan().any())
            return logits.numpy()

        budget = batch_positions(self._model.device) if can_pad else 0
        return iter(map_batches(run, rows, budget, lambda row: len(row["input_ids"]), padded=True))


def _by_word(logits: np.ndarray, encoded: BatchEncoding, word_count: int) -> np.ndarray:
    """A word that the tokenizer drops, such as a control character, gets a uniform distribution."""
    of_words = np.zeros((word_count, logits.shape[1]), np.float32)
    for position, word in reversed(list(enumerate(encoded.word_ids()))):
        if word is not None:
            of_words[word] = logits[position]
    return of_words
