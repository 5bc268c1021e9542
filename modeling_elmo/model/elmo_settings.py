"""The fields of `ElmoConfig`, which documents them, and their validation. They need no transformers."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from .elmo_fields import check_fields, setting
from .elmo_ids import NUM_BYTE_IDS

FORMAT_VERSION = 2

# How version 0.1 named three settings in config.json.
_RENAMED = {"tagger_hidden_size": "head_size", "tagger_num_layers": "head_layers", "tagger_dropout": "head_dropout"}

# A biLM's config.json of format version 1 spells out these defaults for a head that it doesn't have.
_FORMER_HEAD_DEFAULTS = {"tagger": "linear", "head_layers": 2, "head_dropout": 0.5, "mix_dropout": 0.5}
BILM_CLASSES = {"ElmoModel", "ElmoForLanguageModeling"}

PAPER_FILTERS = ((1, 32), (2, 32), (3, 64), (4, 128), (5, 256), (6, 512), (7, 1024))
MINI_FILTERS = ((1, 32), (2, 32), (3, 64), (4, 128), (5, 128), (6, 128))
TASK_FILTER_WIDTH, TASK_CHARACTER_SIZE = 3, 16  # of a task's own CNN, as in the paper's tagger

_RATE: dict[str, Any] = {"at_least": 0, "below": 1}


def _head(default: object, **metadata: object) -> Any:
    """A setting of a task's head, which is a flag of `elmo train` too. `shapes_weights` marks the architecture."""
    return setting(default, part="head", auto=True, **metadata)


def _learnt(default: object, **metadata: object) -> Any:
    """A setting of a head that training derives from the data."""
    return setting(default, part="learnt", **metadata)


@dataclass(kw_only=True, eq=False, repr=False)
class ElmoSettings:
    format_version: int = setting(FORMAT_VERSION, at_least=1)

    cell_size: int = setting(4096, at_least=1, shapes_weights=True)
    projection_size: int = setting(512, at_least=1, shapes_weights=True)
    num_hidden_layers: int = setting(2, at_least=1)
    cell_clip: float | None = setting(3.0, above=0)
    projection_clip: float | None = setting(3.0, above=0)
    use_residual: bool = True
    use_lstm_projection: bool = True
    lm_dropout: float = setting(0.1, **_RATE)

    char_filters: Sequence[Sequence[int]] = setting(PAPER_FILTERS, expected="a list of (width, count) pairs")
    char_embedding_size: int = setting(16, at_least=1)
    char_activation: Literal["relu", "tanh"] = "relu"
    num_characters: int = setting(NUM_BYTE_IDS, at_least=NUM_BYTE_IDS)
    max_characters_per_token: int = setting(50, at_least=3)
    num_highway_layers: int = setting(2, at_least=0)
    word_embedding_size: int = setting(0, at_least=0)
    use_token_projection: bool = True
    vocab_size: int = setting(0, at_least=0)
    vocabulary_digest: str | None = None

    origin: str | None = None
    is_sentence_encoder: bool = False
    learned_mixes: dict[str, dict[str, Any]] | None = None

    elmo_at: Literal["none", "input", "output", "both"] = _head("input", shapes_weights=True)
    mix_layers: Literal["all", "top"] = _head("all", shapes_weights=True)
    mix_dropout: float = _head(0.2, **_RATE)
    mix_l2: float = _head(0.0, at_least=0)
    mix_layer_norm: bool = _head(False)
    freeze_bilm: bool = _head(True, shapes_optimizer=True)
    bilm_learning_rate: float | None = _head(None, above=0)
    word_vector_size: int = _head(0, at_least=0, shapes_weights=True)
    freeze_word_vectors: bool = _head(True, shapes_optimizer=True)
    task_vocab_size: int = _learnt(0, at_least=0)
    num_word_vectors: int = _learnt(1, at_least=1)
    num_word_keys: int = _learnt(0, at_least=0)
    num_word_codes: int = _learnt(0, at_least=0)
    num_hashed_vectors: int = _learnt(0, at_least=0)
    word_dropout: float = _head(0.0, **_RATE)
    task_char_filters: int = _head(0, at_least=0, shapes_weights=True)
    embedding_dropout: float = _head(0.0, **_RATE)

    head_gain: float | None = _learnt(None, above=0)
    head_size: int = _head(200, at_least=1, shapes_weights=True)
    head_layers: int = _head(1, at_least=1, shapes_weights=True)
    head_dropout: float = _head(0.3, **_RATE)
    tagger: Literal["linear", "bilstm"] = _head("bilstm", shapes_weights=True)
    emission_window: int = _head(1, at_least=1, shapes_weights=True)
    use_crf: bool = _head(False, shapes_weights=True)
    classifier: Literal["pooling", "bcn", "esim", "alignment"] = _head("pooling", shapes_weights=True)
    trained_on_pairs: bool | None = _learnt(None)
    temperature: float = _learnt(1.0, above=0)
    target_mean: float = _learnt(0.0)
    target_deviation: float = _learnt(1.0, above=0)
    max_span_width: int = _head(10, at_least=1, shapes_weights=True)
    spans_per_word: float = _head(0.4, above=0)
    max_antecedents: int = _head(250, at_least=1)
    mention_loss_weight: float = _head(0.0, at_least=0)
    keep_singletons: bool = _head(False)

    @property
    def hidden_size(self) -> int:
        """The size of each layer's vectors: both directions, side by side."""
        return 2 * self.projection_size

    @property
    def num_filters(self) -> int:
        """The features that the character CNN gives for a word."""
        return sum(count for _, count in self.char_filters)

    @property
    def label_names(self) -> list[str]:
        """The labels, in the order of their ids."""
        id2label = getattr(self, "id2label", None) or {}
        return [id2label[number] for number in sorted(id2label, key=int)]

    def validate(self) -> None:
        """Raise a ValueError that names the first impossible setting.

        transformers' own checks don't apply: here `<PAD>` does lie past `vocab_size`.
        """
        if isinstance(self.format_version, int) and self.format_version > FORMAT_VERSION:
            raise ValueError(
                f"This model has format_version {self.format_version}, and this modeling-elmo reads up to "
                f"{FORMAT_VERSION}. Upgrade modeling-elmo to open it."
            )
        check_fields(self, ElmoSettings)
        _check_together(self)

    def check_labels(self) -> None:
        if (ids := sorted(map(int, getattr(self, "id2label", None) or ()))) != list(range(len(ids))):
            raise ValueError(f"id2label must number its labels from 0 without a gap, but has the ids {ids!r:.80}.")


def settings_marked(**marks: object) -> list[str]:
    """The names of the settings that have this metadata."""
    return [declared.name for declared in fields(ElmoSettings) if marks.items() <= declared.metadata.items()]


HEAD_SETTINGS = settings_marked(part="head")


def migrated(settings: dict[str, Any]) -> dict[str, Any]:
    is_bilm = BILM_CLASSES.issuperset(settings.get("architectures") or ["unknown"])
    if is_bilm:  # which has no word vectors, and may spell out a former default for them
        settings = {name: value for name, value in settings.items() if name != "freeze_word_vectors"}
    if settings.get("format_version") != 1:
        return settings
    settings = {_RENAMED.get(name, name): value for name, value in settings.items()}
    if not is_bilm:
        return _FORMER_HEAD_DEFAULTS | settings | {"format_version": FORMAT_VERSION}
    defaults = [name for name, value in _FORMER_HEAD_DEFAULTS.items() if settings.get(name) == value]
    return {name: value for name, value in settings.items() if name not in (*defaults, "format_version")}


def _check_together(config: ElmoSettings) -> None:
    are_pairs = all(len(pair) == 2 and min(pair) > 0 for pair in config.char_filters)
    _require(config, "char_filters", are_pairs, "a list of (width, count) pairs of positive whole numbers")
    widest = max((width for width, _ in config.char_filters), default=0)
    features = config.num_filters + config.word_embedding_size
    _require(
        config,
        "max_characters_per_token",
        config.max_characters_per_token >= widest,
        f"at least {widest}, the widest of char_filters",
    )
    _require(config, "char_filters", features > 0, "given when word_embedding_size is 0")
    _require(
        config,
        "vocab_size",
        config.vocab_size >= 3 or (config.vocab_size == 0 and not config.word_embedding_size),
        "at least 3 (<S>, </S> and <UNK>), or 0 for a model with no word embedding",
    )
    _require(
        config,
        "projection_size",
        config.use_lstm_projection or config.projection_size == config.cell_size,
        f"cell_size ({config.cell_size}) when use_lstm_projection is off",
    )
    _require(
        config,
        "projection_size",
        config.use_token_projection or config.projection_size == features,
        f"the filters plus word_embedding_size ({features}) when use_token_projection is off",
    )
    _require(
        config,
        "elmo_at",
        config.elmo_at in ("input", "both") or config.word_vector_size + config.task_char_filters > 0,
        "'input' or 'both' for a head with neither word_vector_size nor task_char_filters",
    )
    _require(
        config,
        "num_word_codes",
        not config.num_word_codes
        or (config.num_word_keys > 0 and config.word_vector_size % config.num_word_codes == 0),
        "0, or a divisor of word_vector_size in a model with num_word_keys",
    )
    _require(
        config,
        "mention_loss_weight",
        config.mention_loss_weight > 0 or not config.keep_singletons,
        "above 0 with keep_singletons, or nothing would train the detection of singletons",
    )


def _require(config: ElmoSettings, name: str, holds: bool, expected: str) -> None:
    if not holds:
        raise ValueError(f"{name} must be {expected}, but is {getattr(config, name)!r}.")
