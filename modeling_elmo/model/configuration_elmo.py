"""The settings of a biLM and of the heads on top of it."""

import os
from collections.abc import Sequence
from typing import Any, Self

from transformers import PreTrainedConfig

from .carried_code import back_up_for_code
from .characters import NUM_BYTE_IDS
from .heads import HEADS
from .validation import check_each, check_together, is_integer

FORMAT_VERSION = 1

AUTO_MAP = {
    "AutoConfig": "configuration_elmo.ElmoConfig",
    "AutoModel": "modeling_bilm.ElmoModel",
    **{head.auto_class: f"{head.file}.{head.name}" for head in HEADS if head.auto_class},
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

    Where it came from:
        origin: In words, for `elmo info`.
        learned_mixes: Those of a converted AllenNLP model, by name. `ElmoModel.learned_mixes` builds them.

    The embedding block, under every head:
        elmo_at: Where the task's RNN gets a mix: "none", "input", "output" or "both".
        mix_layers: "all", or the "top" layer alone.
        mix_dropout, mix_l2, mix_layer_norm: See `ScalarMix`; `mix_l2` is the paper's λ.
        freeze_bilm: Keep the biLM's weights as they are while a head trains.
        bilm_learning_rate: `ElmoTrainer`'s rate for a biLM that is not frozen; None for the head's.
        word_vector_size, freeze_word_vectors: The task's own word vectors; 0 for none.
        task_vocab_size, num_word_vectors: Their word ids and their rows, which `add_word_vectors` sets.
        word_dropout: The share of words that get the unknown word's vector, in training.
        task_char_filters: The filters of the task's own character CNN; 0 for none.
        embedding_dropout: On the word vectors and the character features.

    The heads:
        head_size, head_dropout: Each RNN's size in each direction, and the dropout inside the head.
        head_layers: The RNN's depth, for tagging, semantic roles and coreference.
        tagger: "linear", or "bilstm" for biLSTMs under the linear layer.
        use_crf: Score whole tag sequences, and allow only those that the names in `id2label` make legal.
        classifier: "pooling", "bcn" or "esim".
        trained_on_pairs: Whether the classifier reads two texts or one. With None, `Predictor` gives it either.
        target_mean, target_deviation: Of a regression's labels. The head learns the labels less this mean, in units
            of this deviation, so that one learning rate serves any scale. Its outputs are on the labels' own scale.
        max_span_width, spans_per_word, max_antecedents: Coreference's pruning.
        mention_loss_weight: Of a loss for finding mentions, beside that for linking them. The paper has none.
        keep_singletons: Also give the mentions that are linked to no other. It needs that loss.

    Raises:
        ValueError: For the first setting that is impossible, or a `format_version` from a later release.

    Example:
        >>> ElmoConfig.from_preset("small", use_crf=True).hidden_size
        256
    """

    model_type = "elmo"
    keys_to_ignore_at_inference = ["hidden_states", "state"]
    attribute_map = {
        "tagger_hidden_size": "head_size",
        "tagger_num_layers": "head_layers",
        "tagger_dropout": "head_dropout",
    }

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

    origin: str | None = None
    learned_mixes: dict[str, dict[str, Any]] | None = None

    elmo_at: str = "input"
    mix_layers: str = "all"
    mix_dropout: float = 0.5
    mix_l2: float = 0.0
    mix_layer_norm: bool = False
    freeze_bilm: bool = True
    bilm_learning_rate: float | None = None
    word_vector_size: int = 0
    freeze_word_vectors: bool = False
    task_vocab_size: int = 0
    num_word_vectors: int = 1
    word_dropout: float = 0.0
    task_char_filters: int = 0
    embedding_dropout: float = 0.0

    head_size: int = 200
    head_layers: int = 2
    head_dropout: float = 0.5
    tagger: str = "linear"
    use_crf: bool = False
    classifier: str = "pooling"
    trained_on_pairs: bool | None = None
    target_mean: float = 0.0
    target_deviation: float = 1.0
    max_span_width: int = 10
    spans_per_word: float = 0.4
    max_antecedents: int = 250
    mention_loss_weight: float = 0.0
    keep_singletons: bool = False

    def __post_init__(self, **kwargs: Any) -> None:
        self.validate()
        self.char_filters = [list(pair) for pair in self.char_filters]
        kwargs["auto_map"] = {**kwargs.get("auto_map", {}), **AUTO_MAP}
        super().__post_init__(**kwargs)

    @classmethod
    def from_preset(cls, name: str, **changes: Any) -> Self:
        """The settings of `mini` or of a published size, with any of them changed.

        Raises:
            ValueError: If the name is not mini, small, medium, original or 5.5b.
        """
        if name not in PRESETS:
            raise ValueError(f"There is no size named {name!r}. Choose from {', '.join(PRESETS)}.")
        keys = ("cell_size", "projection_size", "num_highway_layers", "char_filters")
        return cls(**{**dict(zip(keys, PRESETS[name], strict=True)), **changes})

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> Any:
        """Write config.json and the model's code. A different file with the name of one of those is backed up first."""
        back_up_for_code(__file__, save_directory)
        return super().save_pretrained(save_directory, *args, **kwargs)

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
        return [name for _, name in sorted((int(number), name) for number, name in (self.id2label or {}).items())]

    def validate(self) -> None:
        """Raise a ValueError that names the first impossible setting.

        transformers' own checks don't apply: here `<PAD>` does lie past `vocab_size`.
        """
        if is_integer(self.format_version) and self.format_version > FORMAT_VERSION:
            raise ValueError(
                f"This model has format_version {self.format_version}, and this modeling-elmo reads up to "
                f"{FORMAT_VERSION}. Upgrade modeling-elmo to open it."
            )
        check_each(self)
        check_together(self)


ElmoConfig.register_for_auto_class()
