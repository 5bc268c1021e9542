"""The settings of a biLM and of the heads on top of it."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from transformers import PreTrainedConfig

from .characters import NUM_BYTE_IDS

if TYPE_CHECKING:
    # transformers copies the files that a saved class's source imports. Naming the heads here
    # puts them all into every saved folder, so that any of them can be loaded from it.
    from .modeling_language import ElmoForLanguageModeling  # noqa: F401
    from .modeling_tagging import ElmoForTokenClassification  # noqa: F401

FORMAT_VERSION = 1

AUTO_MAP = {
    "AutoConfig": "configuration_elmo.ElmoConfig",
    "AutoModel": "modeling_bilm.ElmoModel",
    "AutoModelForPreTraining": "modeling_language.ElmoForLanguageModeling",
    "AutoModelForTokenClassification": "modeling_tagging.ElmoForTokenClassification",
}

PAPER_FILTERS = ((1, 32), (2, 32), (3, 64), (4, 128), (5, 256), (6, 512), (7, 1024))
MINI_FILTERS = ((1, 32), (2, 32), (3, 64), (4, 128), (5, 128), (6, 128))

# name: (cells, projection, highway layers, filters)
PRESETS = {
    "mini": (512, 128, 1, MINI_FILTERS),
    "small": (1024, 128, 1, PAPER_FILTERS),
    "medium": (2048, 256, 1, PAPER_FILTERS),
    "original": (4096, 512, 2, PAPER_FILTERS),
    "5.5b": (4096, 512, 2, PAPER_FILTERS),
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
    "tagger_hidden_size": 1,
    "tagger_num_layers": 1,
}
_CHOICES = {"char_activation": ("relu", "tanh"), "tagger": ("linear", "bilstm")}
_RATES = ("lm_dropout", "mix_dropout", "tagger_dropout")
_SWITCHES = (
    "use_residual",
    "use_lstm_projection",
    "use_token_projection",
    "freeze_bilm",
    "mix_layer_norm",
    "use_crf",
)


class ElmoConfig(PreTrainedConfig):
    """Settings for every ELMo class. The defaults are the paper's model, the `original` preset.

    The two LSTM stacks:
        cell_size: H, the cells of each LSTM.
        projection_size: P, the size of a word's vector and of each LSTM's output.
        num_hidden_layers: L, the LSTMs in each direction.
        cell_clip, projection_clip: Bounds on the cell and on the output; None for no bound.
        use_residual: Add each LSTM's input to its output, from the second layer on.
        use_lstm_projection: Without it, H must equal P.
        lm_dropout: On each LSTM's input and on the top output, in language-model training only.

    The token encoder:
        char_filters: (width, count) of each convolution; empty for a model that reads word ids alone.
        max_characters_per_token: The width of `char_ids`, two word markers included.
        word_embedding_size: The size of the vector looked up by word id; 0 for characters alone.
        use_token_projection: Without it, the word vector and the filters must add up to P.
        vocab_size: How many words the biLM itself knows. It reads later ids as unknown.

    The heads:
        freeze_bilm: Keep the biLM's weights as they are while a task head trains.
        mix_dropout, mix_l2, mix_layer_norm: See `ScalarMix`; `mix_l2` is the paper's λ.
        tagger: "linear", or "bilstm" for `tagger_num_layers` biLSTMs under the linear layer.
        use_crf: Score whole tag sequences, and allow only those that the names in `id2label` make legal.
    """

    model_type = "elmo"
    keys_to_ignore_at_inference = ["hidden_states", "state"]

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

    freeze_bilm: bool = True
    mix_dropout: float = 0.5
    mix_l2: float = 0.0
    mix_layer_norm: bool = False
    tagger: str = "linear"
    tagger_hidden_size: int = 200
    tagger_num_layers: int = 2
    tagger_dropout: float = 0.5
    use_crf: bool = False

    def __post_init__(self, **kwargs: Any) -> None:
        self.validate()
        self.char_filters = [list(pair) for pair in self.char_filters]
        kwargs["auto_map"] = {**kwargs.get("auto_map", {}), **AUTO_MAP}
        super().__post_init__(**kwargs)

    @classmethod
    def from_preset(cls, name: str, **changes: Any) -> Self:
        """The settings of `mini` or of a published size, with any of them changed."""
        if name not in PRESETS:
            raise ValueError(f"There is no size named {name!r}. Choose from {', '.join(PRESETS)}.")
        keys = ("cell_size", "projection_size", "num_highway_layers", "char_filters")
        return cls(**{**dict(zip(keys, PRESETS[name], strict=True)), **changes})

    @property
    def hidden_size(self) -> int:
        """The size of each layer's vectors: both directions, side by side."""
        return 2 * self.projection_size

    @property
    def num_filters(self) -> int:
        return sum(count for _, count in self.char_filters)

    def validate(self) -> None:
        """Raise a ValueError that names the first impossible setting.

        transformers' own checks don't apply: here `<PAD>` does lie past `vocab_size`.
        """
        if _is_integer(self.format_version) and self.format_version > FORMAT_VERSION:
            raise ValueError(
                f"This model has format_version {self.format_version}, and this modeling-elmo reads up to "
                f"{FORMAT_VERSION}. Upgrade modeling-elmo to open it."
            )
        self._check_each()
        self._check_together()

    def _require(self, name: str, holds: bool, expected: str) -> None:
        if not holds:
            raise ValueError(f"{name} must be {expected}, but is {getattr(self, name)!r}.")

    def _check_each(self) -> None:
        for name, least in _LEAST_INTEGERS.items():
            value = getattr(self, name)
            self._require(name, _is_integer(value) and value >= least, f"a whole number of at least {least}")
        for name, choices in _CHOICES.items():
            self._require(name, getattr(self, name) in choices, " or ".join(map(repr, choices)))
        for name in _RATES:
            value = getattr(self, name)
            self._require(name, _is_number(value) and 0 <= value < 1, "at least 0 and below 1")
        for name in _SWITCHES:
            self._require(name, isinstance(getattr(self, name), bool), "true or false")
        for name in ("cell_clip", "projection_clip"):
            value = getattr(self, name)
            self._require(name, value is None or (_is_number(value) and value > 0), "above 0, or None for no clip")
        self._require("mix_l2", _is_number(self.mix_l2) and self.mix_l2 >= 0, "at least 0")
        self._require(
            "char_filters",
            isinstance(self.char_filters, list | tuple) and all(map(_is_filter, self.char_filters)),
            "a list of (width, count) pairs of positive whole numbers",
        )

    def _check_together(self) -> None:
        widest = max((width for width, _ in self.char_filters), default=0)
        features = self.num_filters + self.word_embedding_size
        self._require(
            "max_characters_per_token",
            self.max_characters_per_token >= widest,
            f"at least {widest}, the widest of char_filters",
        )
        self._require("char_filters", features > 0, "given when word_embedding_size is 0")
        self._require(
            "vocab_size",
            self.vocab_size >= 3 or (self.vocab_size == 0 and not self.word_embedding_size),
            "at least 3 (<S>, </S> and <UNK>), or 0 for a model with no word embedding",
        )
        self._require(
            "projection_size",
            self.use_lstm_projection or self.projection_size == self.cell_size,
            f"cell_size ({self.cell_size}) when use_lstm_projection is off",
        )
        self._require(
            "projection_size",
            self.use_token_projection or self.projection_size == features,
            f"the filters plus word_embedding_size ({features}) when use_token_projection is off",
        )


def _is_integer(value: object) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)


def _is_number(value: object) -> bool:
    return _is_integer(value) or (isinstance(value, float) and math.isfinite(value))


def _is_filter(pair: object) -> bool:
    return isinstance(pair, list | tuple) and len(pair) == 2 and all(_is_integer(n) and n > 0 for n in pair)


ElmoConfig.register_for_auto_class()
