"""The model that a run starts from: a trained head to go on with, or a biLM on which a new one is built."""

import logging
import sys
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from transformers import set_seed

from ..errors import ElmoError
from ..files.run_files import write_gitignore
from ..files.run_folder import checkpoints_in
from ..files.writing import open_output
from ..formats.labels import canonical_label
from ..loading.classes import rebuilt, with_splitter
from ..loading.folders import load, read_config, read_tokenizer, saved_head
from ..loading.locations import STRONGEST_NAME, bundled_model
from ..loading.pairing import task_splitter
from ..model.configuration_elmo import ElmoConfig
from ..model.elmo_bundled import BUNDLED_NAMES
from ..model.modeling_elmo_bilm import ElmoModel
from ..model.modeling_elmo_block import ElmoEmbeddingBlock
from ..model.modeling_elmo_tagging import ElmoForTokenClassification
from ..text.sentences import are_characters
from ..text.tag_schemes import is_iob2, marks_entities, types_of
from .checkpoints import check_continues, checkpoint_to_resume, has_same_architecture
from .settings import HEAD_SETTINGS, Settings
from .word_vectors import AUTO, ENGLISH, add_word_vectors, is_english, size_of_vectors

logger = logging.getLogger(__name__)

# What a biLM's config may have kept from a head that it was under.
_OF_A_HEAD = [
    *HEAD_SETTINGS,
    "task_vocab_size",
    "num_word_vectors",
    "num_word_keys",
    "num_word_codes",
    "num_hashed_vectors",
    "trained_on_pairs",
    "head_gain",
    "temperature",
    "target_mean",
    "target_deviation",
]
_MAX_CRF_TAGS = 500
_SAMPLE_SENTENCES = 200


class StartingModel:
    """
    Args:
        kind: The head's class.
        keeps_labels: Whether a trained tagger keeps the tags that the training examples lack.

    Attributes:
        trained_config: That of a head that is trained already, or else None.
        is_replaced: Whether that head is no longer the one that the resumed run started from, as when an upgrade has
            brought a new bundled tagger. The run then goes on with its checkpoint's own model.
    """

    def __init__(self, kind: type[ElmoEmbeddingBlock], settings: Settings, keeps_labels: bool = True) -> None:
        self._kind, self._settings, self._keeps_labels = kind, settings, keeps_labels
        self._checkpoint = checkpoint_to_resume(settings.training) if settings.training.do_train else None
        self._resumed_config = read_config(self._checkpoint) if self._checkpoint else None
        if self._resumed_config:
            _recall_default_bilm(settings, self._resumed_config)
        path = settings.model.model_name_or_path
        is_trained = kind.__name__ in (read_config(path).architectures or ()) or saved_head(path) is kind
        if not (is_trained or settings.training.do_train):
            raise ElmoError(f"{path} is not a trained {kind.__name__}. Add --do_train.")
        loaded: Any = load(kind, path, **settings.head) if is_trained else load(ElmoModel, path)
        self._loaded, self.tokenizer = loaded[0], with_splitter(loaded[1], settings.model.splitter)
        self.trained_config: ElmoConfig | None = self._loaded.config if is_trained else None
        if is_trained:
            self._reset_training_settings()
        self.is_replaced = False
        if self._resumed_config and self.trained_config:
            self.is_replaced = not has_same_architecture(self._resumed_config, self.trained_config)
        if self._checkpoint:
            self.tokenizer = read_tokenizer(self._checkpoint)
        elif not (is_trained or self._loaded.config.word_embedding_size):
            # Only the biLM's softmax read its vocabulary, which lists the words of a corpus that may be private.
            self.tokenizer = rebuilt(self.tokenizer, vocab=None)
            self._loaded.config.vocab_size, self._loaded.config.vocabulary_digest = 0, None
        self._use_splitter(task_splitter(self._loaded.config, self.tokenizer))

    @property
    def known_labels(self) -> list[str]:
        """Those of the run that is resumed, or of the trained head."""
        config = self._resumed_config or self.trained_config
        return config.label_names if config else []

    def _reset_training_settings(self) -> None:
        """How a head was trained before decides nothing about this run, unless this one resumes it."""
        run = self._resumed_config or ElmoConfig
        self._loaded.config.head_gain = run.head_gain
        self._loaded.freeze_word_vectors(self._settings.head.get("freeze_word_vectors", run.freeze_word_vectors))

    def _use_splitter(self, name: str) -> None:
        self.tokenizer = rebuilt(self.tokenizer, splitter=name, task_rules=True)

    def notice_characters(self, sentences: Iterable[Sequence[str]]) -> None:
        """A model that learns from Chinese or Japanese a character at a time must get raw text in that form too."""
        is_open = self._settings.model.splitter is None and self.tokenizer.splitter != "characters"
        if is_open and are_characters(word for words in islice(sentences, _SAMPLE_SENTENCES) for word in words):
            logger.info(
                "The words are single characters, so the model will split raw text into characters (see --splitter)."
            )
            self._use_splitter("characters")

    def build(self, sentences: Iterable[Sequence[str]], labels: Iterable[str] | None, changes: dict[str, Any]) -> Any:
        """The trained model, or a new head for the training text's sentences and labels, and with `changes`."""
        source, data, training = self._settings.model, self._settings.data, self._settings.training
        set_seed(training.seed)
        if data.save_train_text and training.should_save:
            sentences = list(sentences)
            if Path(data.save_train_text).resolve().is_relative_to(self._settings.folder.resolve()):
                write_gitignore(self._settings.folder, Path(data.save_train_text))
            with open_output(data.save_train_text, inputs=self._input_files()) as file:
                file.writelines(dict.fromkeys(" ".join(words) + "\n" for words in sentences))
        names = None if labels is None else sorted(set(labels))
        if self._checkpoint:
            saved = read_config(self._checkpoint)
            check_continues(self._checkpoint, saved, self._settings.head, names)
            if self.trained_config is None or self.is_replaced:
                saved.update(self._settings.head)
                return self._kind(saved)  # whose weights Trainer loads
        if self.trained_config is not None:
            return self._with_labels(names or [])
        if names is not None and len(names) < 2:
            raise ElmoError(f"The training examples have the labels {names}, and a model needs at least two.")

        head, sentences = self._settings.new_head | changes, list(sentences)
        if vectors := self._choose_word_vectors(sentences):
            head["word_vector_size"] = size_of_vectors(vectors, data.encoding)
        model = self._new_model(head | self._settings.head, names)
        if model.word_vectors is not None or vectors:
            add_word_vectors(
                model,
                self.tokenizer,
                sentences,
                file=vectors,
                min_count=source.min_word_count,
                max_file_words=source.max_file_words,
                standardize=source.standardize_word_vectors,
                encoding=data.encoding,
            )
        return model

    def _with_labels(self, names: list[str]) -> Any:
        model, old = self._loaded, self._loaded.config.label_names
        new = [name for name in names if canonical_label(name) not in set(map(canonical_label, old))]
        if not names or (not new and self._keeps_labels):
            return model
        if not isinstance(model, ElmoForTokenClassification) or marks_entities(old) != marks_entities([*old, *new]):
            path = self._settings.model.model_name_or_path
            raise ElmoError(f"The model in {path} doesn't know the labels {new!r:.200}. Start from its biLM.")
        if is_iob2([*old, *new]):
            names = ["O", *(f"{prefix}-{kind}" for kind in sorted(types_of(names)) for prefix in "BI")]
        kept = [tag for tag in old if self._keeps_labels or tag in names]
        _check_crf_size(model.config, [*kept, *new])
        model.set_tags(list(dict.fromkeys([*kept, *names])))
        return model

    def _choose_word_vectors(self, sentences: list[Sequence[str]]) -> str | None:
        if (name := self._settings.model.word_vectors_file) != AUTO:
            return name
        if "word_vector_size" in self._settings.head or not is_english(sentences, self.tokenizer):
            return None
        logger.info("The text is English, so the head also gets the bundled word vectors (see --word-vectors).")
        return ENGLISH

    def _input_files(self) -> list[Path]:
        """Every file that the run reads, those of its models and checkpoints included."""
        settings = self._settings
        paths = [*settings.inputs, *checkpoints_in(settings.folder), self._checkpoint]
        return [file for path in map(Path, filter(None, paths)) for file in (path, *path.glob("*"))]

    def _new_model(self, settings: dict[str, Any], labels: list[str] | None) -> ElmoEmbeddingBlock:
        config = self._loaded.config
        config.update({name: getattr(ElmoConfig, name) for name in _OF_A_HEAD} | {"problem_type": None} | settings)
        if labels is not None:
            config.id2label, config.label2id = dict(enumerate(labels)), {name: i for i, name in enumerate(labels)}
        _check_crf_size(config, labels or [])
        config.num_hidden_layers = min(config.num_hidden_layers, self._settings.model.bilm_layers or sys.maxsize)
        try:
            model = self._kind(config)
        except ValueError as error:
            raise ElmoError(str(error)) from error
        weights = self._loaded.state_dict()
        for name in ("encoder.start_hidden", "encoder.start_cell"):
            weights[name] = weights[name][: config.num_hidden_layers]
        model.elmo.load_state_dict({name: weights[name] for name in model.elmo.state_dict()})
        return model


def _recall_default_bilm(settings: Settings, resumed: ElmoConfig) -> None:
    """A run's record does not name the default biLM, which an upgrade may change. Its checkpoint's origin does."""
    if settings.model.model_name_or_path == bundled_model(STRONGEST_NAME):
        for name in BUNDLED_NAMES:
            if (resumed.origin or "").startswith(f"elmo-{name},"):
                settings.start_from(bundled_model(name))


def _check_crf_size(config: ElmoConfig, tags: list[str]) -> None:
    if config.use_crf and len(tags) > _MAX_CRF_TAGS:
        raise ElmoError(
            f"The training examples have {len(tags):,} distinct tags, and a CRF's memory grows with the square of "
            "that. Check that --label-column names the tags or, if it does, add --use_crf false."
        )
