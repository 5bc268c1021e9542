"""The model of a run: a trained head to go on with, or a new one on a biLM."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from transformers import set_seed

from ..errors import ElmoError
from ..files.settings import Settings
from ..formats.cells import canonical_label
from ..loading.classes import rebuilt, with_splitter
from ..loading.folders import load, read_config, read_tokenizer, saved_head
from ..loading.pairing import task_splitter
from ..model.configuration_elmo import ElmoConfig
from ..model.elmo_settings import HEAD_SETTINGS, settings_marked
from ..model.modeling_elmo_bilm import ElmoModel
from ..model.modeling_elmo_block import ElmoEmbeddingBlock
from ..model.modeling_elmo_tagging import ElmoForTokenClassification
from ..model.tokenization_elmo import ElmoTokenizer
from ..tasks.results import MULTI_LABEL
from ..text.tag_schemes import is_iob2, marks_entities, types_of
from .arguments import LINEAR
from .config import RunConfig
from .word_vectors import add_word_vectors

_MAX_CRF_TAGS = 500


@dataclass(frozen=True, kw_only=True)
class StartingPoint:
    """The model that a run starts from, without its weights.

    Attributes:
        kind: The class of the run's head.
        name: Of the model, as `from_pretrained` takes it.
        is_trained: Whether it has such a head already.
        tokenizer: The run's, with the rules by which task models split text.
        checkpoint, checkpoint_config: Of the run that is resumed.
    """

    kind: type[ElmoEmbeddingBlock]
    name: str
    config: ElmoConfig
    is_trained: bool
    tokenizer: ElmoTokenizer
    checkpoint: Path | None
    checkpoint_config: ElmoConfig | None

    @classmethod
    def read(cls, kind: type[ElmoEmbeddingBlock], name: str, checkpoint: Path | None, splitter: str | None) -> Self:
        checkpoint_config = read_config(checkpoint) if checkpoint else None
        config = read_config(name)
        is_trained = kind.__name__ in (config.architectures or ()) or saved_head(name) is kind
        tokenizer = read_tokenizer(checkpoint) if checkpoint else with_splitter(read_tokenizer(name), splitter)
        if not (checkpoint or is_trained or config.word_embedding_size):
            # Only the biLM's softmax read its vocabulary, which lists the words of a corpus that may be private.
            tokenizer = rebuilt(tokenizer, vocab=None)
            config.vocab_size = 0
            config.vocabulary_digest = None
        tokenizer = rebuilt(tokenizer, splitter=task_splitter(config, tokenizer), task_rules=True)
        return cls(
            kind=kind,
            name=name,
            config=config,
            is_trained=is_trained,
            tokenizer=tokenizer,
            checkpoint=checkpoint,
            checkpoint_config=checkpoint_config,
        )

    def with_splitter(self, splitter: str) -> Self:
        return replace(self, tokenizer=rebuilt(self.tokenizer, splitter=splitter))

    @property
    def trained_config(self) -> ElmoConfig | None:
        return self.config if self.is_trained else None

    @property
    def known_labels(self) -> list[str]:
        """Those of the run that is resumed, or of the trained head."""
        config = self.checkpoint_config or self.trained_config
        return config.label_names if config else []

    @property
    def has_starting_weights(self) -> bool:
        """Whether the run's head is that trained one. An upgrade may have replaced the one that it started from."""
        if not (self.is_trained and self.checkpoint_config):
            return self.is_trained
        names = settings_marked(shapes_weights=True)
        return all(getattr(self.checkpoint_config, name) == getattr(self.config, name) for name in names)

    def labels_after(self, labels: Iterable[str] | None, keeps_labels: object) -> list[str]:
        """Those of the run's head, given the training examples'. Only a tagger can get new ones."""
        names = sorted(set(labels or ()))
        if not self.has_starting_weights:
            return self.known_labels if self.checkpoint else names
        old = self.config.label_names
        new = [name for name in names if canonical_label(name) not in set(map(canonical_label, old))]
        is_tagger = issubclass(self.kind, ElmoForTokenClassification)
        if not names or (not new and (keeps_labels or not is_tagger)):
            return old
        staying = old if keeps_labels else []
        changes_scheme = keeps_labels and marks_entities(old) != marks_entities([*old, *new])
        if changes_scheme or not is_tagger:
            raise ElmoError(f"The model in {self.name} doesn't know the labels {new!r:.200}. Start from its biLM.")
        if is_iob2([*staying, *names]):
            names = ["O", *(f"{prefix}-{kind}" for kind in sorted(types_of(names)) for prefix in "BI")]
        kept = [tag for tag in old if keeps_labels or tag in names]
        return list(dict.fromkeys([*kept, *names]))


def build_model(
    config: RunConfig,
    start: StartingPoint,
    sentences: Iterable[Sequence[str]],
    labels: Iterable[str] | None,
    more_settings: Settings,
) -> ElmoEmbeddingBlock:
    """
    Args:
        sentences, labels: Of the training examples.
        more_settings: Of `ElmoConfig`, for a new head: those that the data or a script decides, and that are no flags.
    """
    labels = None if labels is None else sorted(set(labels))
    head: Settings = dict(config.head)
    if head["classifier"] == LINEAR:
        head["classifier"] = "pooling"
    if start.checkpoint_config:
        _check_same_labels(start, labels)
    if start.has_starting_weights:
        return _trained_model(config, start, head, labels)
    if start.checkpoint_config:
        start.checkpoint_config.update(head)
        return start.kind(start.checkpoint_config)  # whose weights Trainer loads
    return _new_model(config, start, more_settings | head, labels, sentences)


def _check_same_labels(start: StartingPoint, labels: list[str] | None) -> None:
    if not set(map(canonical_label, labels or ())) <= set(map(canonical_label, start.known_labels)):
        raise ElmoError(
            f"{start.checkpoint} was trained on other labels. Resume it with the same files or, to train it further on "
            "new ones, give it as the model to start from."
        )


def _trained_model(
    config: RunConfig, start: StartingPoint, head: Settings, labels: list[str] | None
) -> ElmoEmbeddingBlock:
    changes = {name: value for name, value in head.items() if value != getattr(start.config, name)}
    model, _ = load(start.kind, start.name, **changes)
    model.config.head_gain = (start.checkpoint_config or ElmoConfig).head_gain  # which was for its first training
    set_seed(config.schedule.seed)
    tags = start.labels_after(labels, config.data.keep_labels)
    if isinstance(model, ElmoForTokenClassification) and tags != model.config.label_names:
        _check_crf_size(model.config, tags)
        model.set_tags(tags)
    return model


def _new_model(
    run: RunConfig,
    start: StartingPoint,
    settings: Settings,
    labels: list[str] | None,
    sentences: Iterable[Sequence[str]],
) -> ElmoEmbeddingBlock:
    min_labels = 1 if settings.get("problem_type") == MULTI_LABEL else 2
    if labels is not None and len(labels) < min_labels:
        raise ElmoError(f"The training examples have the labels {labels}, and a model needs at least two.")
    bilm, _ = load(ElmoModel, start.name)
    config = deepcopy(bilm.config)
    left_by_earlier_head = (*HEAD_SETTINGS, *settings_marked(part="learnt"))
    config.update({name: getattr(ElmoConfig, name) for name in left_by_earlier_head} | {"problem_type": None})
    config.update({"vocab_size": start.config.vocab_size, "vocabulary_digest": start.config.vocabulary_digest})
    config.update(settings)
    if labels is not None:
        config.id2label = dict(enumerate(labels))
        config.label2id = {name: number for number, name in enumerate(labels)}
    config.num_hidden_layers = min(config.num_hidden_layers, run.model.bilm_layers or config.num_hidden_layers)
    _check_crf_size(config, labels or [])

    set_seed(run.schedule.seed)
    try:
        model = start.kind(config)
    except ValueError as error:
        raise ElmoError(str(error)) from error
    weights = bilm.state_dict()
    for name in ("encoder.start_hidden", "encoder.start_cell"):
        weights[name] = weights[name][: config.num_hidden_layers]
    model.elmo.load_state_dict({name: weights[name] for name in model.elmo.state_dict()})
    if model.word_vectors is not None or run.model.word_vectors_file:
        add_word_vectors(
            model,
            start.tokenizer,
            sentences,
            file=run.model.word_vectors_file,
            min_count=run.model.min_word_count,
            max_file_words=run.model.max_file_words,
            standardize=run.model.standardize_word_vectors,
        )
    return model


def _check_crf_size(config: ElmoConfig, tags: list[str]) -> None:
    if config.use_crf and len(tags) > _MAX_CRF_TAGS:
        raise ElmoError(
            f"The training examples have {len(tags):,} distinct tags, and a CRF's memory grows with the square of "
            "that. Check that --label-column names the tags or, if it does, add --use_crf false."
        )
