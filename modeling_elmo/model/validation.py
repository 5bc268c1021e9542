"""Which settings of `ElmoConfig` are possible.

huggingface_hub's strict validators are not used, as their error is no ValueError, which is what callers catch.
"""

import math
from typing import Any

from .characters import NUM_BYTE_IDS

CHOICES = {
    "char_activation": ("relu", "tanh"),
    "elmo_at": ("none", "input", "output", "both"),
    "mix_layers": ("all", "top"),
    "tagger": ("linear", "bilstm"),
    "classifier": ("pooling", "bcn", "esim"),
}
_LEAST_INTEGERS = {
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
    "task_char_filters": 0,
    "head_size": 1,
    "head_layers": 1,
    "max_span_width": 1,
    "max_antecedents": 1,
}
_RATES = ("lm_dropout", "mix_dropout", "embedding_dropout", "word_dropout", "head_dropout")
_NOT_NEGATIVE = ("mix_l2", "mention_loss_weight")
_POSITIVE = ("spans_per_word", "target_deviation")
_POSITIVE_OR_NONE = ("cell_clip", "projection_clip", "bilm_learning_rate")
_SWITCHES = (
    "use_residual",
    "use_lstm_projection",
    "use_token_projection",
    "freeze_bilm",
    "freeze_word_vectors",
    "mix_layer_norm",
    "use_crf",
    "keep_singletons",
)


def check_each(config: Any) -> None:
    for name, least in _LEAST_INTEGERS.items():
        value = getattr(config, name)
        _require(config, name, is_integer(value) and value >= least, f"a whole number of at least {least}")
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


def check_together(config: Any) -> None:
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
        "mention_loss_weight",
        config.mention_loss_weight > 0 or not config.keep_singletons,
        "above 0 with keep_singletons, or nothing would teach which lone spans are mentions",
    )


def _require(config: Any, name: str, holds: bool, expected: str) -> None:
    if not holds:
        raise ValueError(f"{name} must be {expected}, but is {getattr(config, name)!r}.")


def is_integer(value: object) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)


def _is_number(value: object) -> bool:
    return is_integer(value) or (isinstance(value, float) and math.isfinite(value))


def _is_filter(pair: object) -> bool:
    return isinstance(pair, list | tuple) and len(pair) == 2 and all(is_integer(n) and n > 0 for n in pair)
