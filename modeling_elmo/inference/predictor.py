"""One way to ask any task model about raw text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any, Self, cast

from ..engine import runs_on_engine
from ..files.reading import StrPath
from ..loading.english import LanguageCheck
from ..loading.locations import Location, locate
from ..loading.pairing import check_tokenizer, task_splitter
from ..loading.saved_model import SavedModel, SavedTokenizer, full_tokenizer
from ..model.elmo_settings import ElmoSettings
from ..model.elmo_splitting import WordSplitter
from ..text.split_text import SplitText
from .base_predictor import BasePredictor, HeadBackend, Result, in_batches
from .devices import Device, check_precision, suits_engine
from .engine_head import EngineHead, engine_task

if TYPE_CHECKING:  # the engine runs without torch
    import pyarrow

    from ..model.modeling_elmo_block import ElmoEmbeddingBlock
    from ..model.tokenization_elmo import ElmoTokenizer
    from .torch_head import TorchHead

_OTHER_LANGUAGES = "It will miss much. Train a model on your language."


class Predictor(BasePredictor):
    """Gives a dictionary for each input, as docs/predicting.md lists them. Offsets count the input's characters.

    Args:
        model: Any of the task heads, or a subclass of one.
        tokenizer: The one that was saved with it.
        precision: As for `Embedder`. In "float32" the model itself is used; in any other, a copy of it.

    Raises:
        ElmoError: If the model has no task head, or the precision cannot be used.

    Examples:
        >>> from modeling_elmo import ElmoConfig, ElmoForTokenClassification, ElmoTokenizer
        >>> tagger = ElmoForTokenClassification(ElmoConfig.from_preset("mini", id2label={0: "O", 1: "B-PER"}))
        >>> Predictor(tagger, ElmoTokenizer())("Ann left.")["offsets"]
        [(0, 3), (4, 8), (8, 9)]
    """

    config: ElmoSettings
    _model: ElmoEmbeddingBlock | SavedModel  # the latter until the torch model is asked for
    _tokenizer: ElmoTokenizer | SavedTokenizer
    _backend: EngineHead | TorchHead

    def __init__(self, model: ElmoEmbeddingBlock, tokenizer: ElmoTokenizer, *, precision: str = "float32") -> None:
        from ..loading.classes import own_tokenizer
        from .torch_head import task_name_of

        task_name_of(model)
        check_precision(precision, model.device)
        check_tokenizer(model, tokenizer)
        self._precision = precision
        self._tokenizer = own_tokenizer(tokenizer)
        self.splitter = WordSplitter(task_splitter(model.config, self._tokenizer), task_rules=True)
        self.model = model
        self._language_check = LanguageCheck(model.config, _OTHER_LANGUAGES)

    @classmethod
    def from_pretrained(
        cls,
        path: StrPath,
        *,
        device: Device = None,
        precision: str = "float32",
        revision: str | None = None,
        token: str | bool | None = None,
        subfolder: str | None = None,
    ) -> Self:
        """Load a trained task model.

        Args:
            path: A model folder, a name on the Hub, or "ner" for the bundled tagger of English names.
            device, precision, revision, token, subfolder: As for `Embedder.from_pretrained`.

        Raises:
            ElmoError: If the model is missing or damaged, or has no task head.
        """
        check_precision(precision, device)
        location = locate(path, revision, token, subfolder)
        # A subclass's constructor may do anything with the model, so only this class goes without one.
        saved = SavedModel.find(location) if cls is Predictor and runs_on_engine(precision) else None
        task = saved and engine_task(saved.config, "".join(saved.config.architectures or ()))
        if saved and task and suits_engine(saved.config, device, precision):
            return cls._in_engine(saved, task, precision)
        return cls._in_torch(location, device, precision)

    @classmethod
    def _in_engine(cls, saved: SavedModel, task: str, precision: str) -> Self:
        predictor = cls.__new__(cls)
        with saved.open_weights() as weights:
            predictor._backend = EngineHead(task, saved.config, saved.tokenizer, weights, precision)
        predictor._model = saved.in_memory()
        predictor._tokenizer = saved.tokenizer
        predictor._precision = precision
        predictor.config = saved.config
        predictor._language_check = LanguageCheck(saved.config, _OTHER_LANGUAGES)
        predictor.splitter = WordSplitter(task_splitter(saved.config, saved.tokenizer), task_rules=True)
        return predictor

    @classmethod
    def _in_torch(cls, location: Location, device: Device, precision: str) -> Self:
        from ..loading.folders import load_as_saved
        from .torch_devices import choose_device

        model, tokenizer = load_as_saved(location)
        model.to(choose_device(device))
        if precision == "float32":  # which a subclass's constructor need not take
            return cls(model, tokenizer)
        return cls(model, tokenizer, precision=precision)

    @property
    def model(self) -> ElmoEmbeddingBlock:
        """The torch model, which is built at its first use. Its owner may change it, so in float32 it then runs."""
        if not isinstance(self._model, SavedModel):
            return self._model
        model = self._model.load_in_torch()
        self.model = model
        return model

    @model.setter
    def model(self, model: ElmoEmbeddingBlock) -> None:
        from .torch_head import head_backend

        self._model = model
        self.config = model.config
        self._backend = head_backend(model, self.tokenizer, self._precision)

    @property
    def tokenizer(self) -> ElmoTokenizer:
        """The `ElmoTokenizer`, which is built at its first use."""
        self._tokenizer = full_tokenizer(self._tokenizer)
        return self._tokenizer

    @tokenizer.setter
    def tokenizer(self, tokenizer: ElmoTokenizer) -> None:
        self._tokenizer = tokenizer
        self.splitter = WordSplitter(tokenizer.splitter, task_rules=True)

    @property
    def backend(self) -> EngineHead | TorchHead:
        if isinstance(self._backend, EngineHead):
            return self._backend
        return self._backend.refreshed(self.tokenizer)

    def predict_table(self, table: Any, column: str = "text", *, threshold: float | None = None) -> pyarrow.Table:
        """A table with a column added for each key of the results. A classifier's label is under "prediction".

        The columns have the same types in every batch, even one without entities, as `datasets.map` and Ray Data need.

        Args:
            table: An Arrow table, a DataFrame, a dict of columns, or a batch of `datasets.map`.
            column: That of the texts.
            threshold: As for `predict`.

        Examples:
            >>> dataset.map(tagger.predict_table, batched=True)  # doctest: +SKIP
        """
        from .arrow_columns import as_arrow_table, with_results

        table = as_arrow_table(table, column)
        empty_result, *results = self.stream_column(chain([None], table[column]), threshold=threshold)
        return with_results(table, results, empty_result, self.backend)

    def check_language(self, words: Iterable[str]) -> None:
        self._language_check.see(words)

    def _predict(
        self, backend: HeadBackend, inputs: Iterable[list[SplitText]], threshold: float | None
    ) -> Iterator[Result]:
        if backend.task in ("ner", "classification"):
            return super()._predict(backend, inputs, threshold)
        head = cast("TorchHead", backend)  # the engine runs no other task
        return (result for batch in in_batches(head, inputs) for result in head.encoding.predict(batch, head.runner))
