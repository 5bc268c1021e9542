"""The fields of `ElmoConfig`, which documents them, and their validation. They need no transformers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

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

CHOICES = {
    "char_activation": ("relu", "tanh"),
    "elmo_at": ("none", "input", "output", "both"),
    "mix_layers": ("all", "top"),
    "tagger": ("linear", "bilstm"),
    "classifier": ("pooling", "bcn", "esim", "alignment"),
}
_MIN_INTEGERS = {
    "format_version": 1,
    "cell_size": 1,
    "projection_size": 1,
    "num_hidden_layers": 1,
    "char_embedding_size": 1,
    "num_characters": NUM_BYTE_IDS,
    "max_characters_per_token": 3,
    "num_highway_layers": 0,
    "word_embedding_size": 0,
    "vocab_size": 0,
    "word_vector_size": 0,
    "task_vocab_size": 0,
    "num_word_vectors": 1,
    "num_word_keys": 0,
    "num_word_codes": 0,
    "num_hashed_vectors": 0,
    "task_char_filters": 0,
    "head_size": 1,
    "head_layers": 1,
    "emission_window": 1,
    "max_span_width": 1,
    "max_antecedents": 1,
}
_RATES = ("lm_dropout", "mix_dropout", "embedding_dropout", "word_dropout", "head_dropout")
_NOT_NEGATIVE = ("mix_l2", "mention_loss_weight")
_POSITIVE = ("spans_per_word", "target_deviation", "temperature")
_POSITIVE_OR_NONE = ("cell_clip", "projection_clip", "bilm_learning_rate", "head_gain")
_SWITCHES = (
    "use_residual",
    "use_lstm_projection",
    "use_token_projection",
    "is_sentence_encoder",
    "freeze_bilm",
    "freeze_word_vectors",
    "mix_layer_norm",
    "use_crf",
    "keep_singletons",
)


@dataclass(kw_only=True, eq=False, repr=False)
class ElmoSettings:
    format_version: int = FORMAT_VERSION

    cell_size: int = 4096
    projection_size: int = 512
    num_hidden_layers: int = 2
    cell_clip: float | None = 3.0
    projection_clip: float | None = 3.0
    use_residual: bool = True
    use_lstm_projection: bool = True
    lm_dropout: float = 0.1

    char_filters: Sequence[Sequence[int]] = PAPER_FILTERS
    char_embedding_size: int = 16
    char_activation: str = "relu"
    num_characters: int = NUM_BYTE_IDS
    max_characters_per_token: int = 50
    num_highway_layers: int = 2
    word_embedding_size: int = 0
    use_token_projection: bool = True
    vocab_size: int = 0
    vocabulary_digest: str | None = None

    origin: str | None = None
    is_sentence_encoder: bool = False
    learned_mixes: dict[str, dict[str, Any]] | None = None

    elmo_at: str = "input"
    mix_layers: str = "all"
    mix_dropout: float = 0.2
    mix_l2: float = 0.0
    mix_layer_norm: bool = False
    freeze_bilm: bool = True
    bilm_learning_rate: float | None = None
    word_vector_size: int = 0
    freeze_word_vectors: bool = True
    task_vocab_size: int = 0
    num_word_vectors: int = 1
    num_word_keys: int = 0
    num_word_codes: int = 0
    num_hashed_vectors: int = 0
    word_dropout: float = 0.0
    task_char_filters: int = 0
    embedding_dropout: float = 0.0

    head_gain: float | None = None
    head_size: int = 200
    head_layers: int = 1
    head_dropout: float = 0.3
    tagger: str = "bilstm"
    emission_window: int = 1
    use_crf: bool = False
    classifier: str = "pooling"
    trained_on_pairs: bool | None = None
    temperature: float = 1.0
    target_mean: float = 0.0
    target_deviation: float = 1.0
    max_span_width: int = 10
    spans_per_word: float = 0.4
    max_antecedents: int = 250
    mention_loss_weight: float = 0.0
    keep_singletons: bool = False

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
        return [
            name
            for _, name in sorted(
                (int(number), name) for number, name in (getattr(self, "id2label", None) or {}).items()
            )
        ]

    def validate(self) -> None:
        """Raise a ValueError that names the first impossible setting.

        transformers' own checks don't apply: here `<PAD>` does lie past `vocab_size`.
        """
        if _is_integer(self.format_version) and self.format_version > FORMAT_VERSION:
            raise ValueError(
                f"This model has format_version {self.format_version}, and this modeling-elmo reads up to "
                f"{FORMAT_VERSION}. Upgrade modeling-elmo to open it."
            )
        _check_each(self)
        _check_together(self)

    def check_labels(self) -> None:
        if (ids := sorted(map(int, getattr(self, "id2label", None) or ()))) != list(range(len(ids))):
            raise ValueError(f"id2label must number its labels from 0 without a gap, but has the ids {ids!r:.80}.")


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


def _check_each(config: ElmoSettings) -> None:
    """huggingface_hub's strict validators are not used: their error is no ValueError, which is what callers catch."""
    for name, least in _MIN_INTEGERS.items():
        value = getattr(config, name)
        _require(config, name, _is_integer(value) and value >= least, f"a whole number of at least {least}")
    for name, choices in CHOICES.items():
        _require(config, name, getattr(config, name) in choices, " or ".join(map(repr, choices)))
    for name in _RATES:
        value = getattr(config, name)
        _require(config, name, _is_number(value) and 0 <= value < 1, "at least 0 and below 1")
    for name in _NOT_NEGATIVE:
        value = getattr(config, name)
        _require(config, name, _is_number(value) and value >= 0, "at least 0")
    for name in _POSITIVE_OR_NONE:
        value = getattr(config, name)
        _require(config, name, value is None or (_is_number(value) and value > 0), "above 0, or None")
    for name in _SWITCHES:
        _require(config, name, isinstance(getattr(config, name), bool), "true or false")
    for name in _POSITIVE:
        value = getattr(config, name)
        _require(config, name, _is_number(value) and value > 0, "above 0")
    _require(config, "trained_on_pairs", isinstance(config.trained_on_pairs, bool | None), "true, false or None")
    _require(config, "target_mean", _is_number(config.target_mean), "a number")
    _require(
        config,
        "char_filters",
        isinstance(config.char_filters, list | tuple) and all(map(_is_filter, config.char_filters)),
        "a list of (width, count) pairs of positive whole numbers",
    )


def _check_together(config: ElmoSettings) -> None:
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


def _is_integer(value: object) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)


def _is_number(value: object) -> bool:
    return _is_integer(value) or (isinstance(value, float) and math.isfinite(value))


def _is_filter(pair: object) -> bool:
    return isinstance(pair, list | tuple) and len(pair) == 2 and all(_is_integer(n) and n > 0 for n in pair)
