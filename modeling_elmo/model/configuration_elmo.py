"""The settings of a biLM and of the heads on top of it, as transformers loads and saves them."""

import json
import os
from pathlib import Path
from typing import Any, Self

from transformers import PreTrainedConfig

from .elmo_backup import back_up_namesakes
from .elmo_bundled import resolve_bundled
from .elmo_heads import HEADS
from .elmo_settings import BILM_CLASSES, MINI_FILTERS, PAPER_FILTERS, ElmoSettings, migrated

AUTO_MAP = {
    "AutoConfig": "configuration_elmo.ElmoConfig",
    "AutoModel": "modeling_elmo_bilm.ElmoModel",
    **{head.auto_class: f"{head.file}.{head.name}" for head in HEADS if head.auto_class},
}

# A sentence-transformers model of one stock module, which calls `ElmoModel.embed_sentences`.
SENTENCE_TRANSFORMERS_FILES = {
    "modules.json": [{"idx": 0, "name": "0", "path": "", "type": "sentence_transformers.models.Transformer"}],
    "sentence_bert_config.json": {
        "modality_config": {"text": {"method": "embed_sentences", "method_output_name": None}},
        "module_output_name": "sentence_embedding",
    },
}

# name: (cells, projection, highway layers, filters)
PRESETS = {
    "mini": (512, 128, 1, MINI_FILTERS),
    "small": (1024, 128, 1, PAPER_FILTERS),
    "medium": (2048, 256, 1, PAPER_FILTERS),
    "original": (4096, 512, 2, PAPER_FILTERS),
    "5.5b": (4096, 512, 2, PAPER_FILTERS),
}


class ElmoConfig(ElmoSettings, PreTrainedConfig):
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
        vocabulary_digest: A hash of those words, by which the model knows its own tokenizer.

    Where it came from:
        origin: In words, for `elmo info`.
        is_sentence_encoder: Whether `ElmoModel.embed_sentences` was trained to give sentence embeddings. A saved biLM
            then tells sentence-transformers to use those.
        learned_mixes: Those of a converted AllenNLP model, by name. `ElmoModel.learned_mixes` builds them.

    The embedding block, under every head:
        elmo_at: Where the task's RNN gets a mix: "none", "input", "output" or "both".
        mix_layers: "all", or the "top" layer alone.
        mix_dropout, mix_l2, mix_layer_norm: See `ScalarMix`; `mix_l2` is the paper's λ.
        freeze_bilm: Keep the biLM's weights as they are while a head trains.
        bilm_learning_rate: `ElmoTrainer`'s rate for a biLM that is not frozen; None for the head's.
        word_vector_size: Of the task's own word vectors; 0 for none.
        freeze_word_vectors: Keep them as they start. Rows that are trained show which words the training text has.
        num_word_vectors, num_word_keys, num_hashed_vectors: Their pre-trained rows, the words that have one, and their
            hashed rows. `add_word_vectors` sets them.
        num_word_codes: The bytes of each pre-trained vector, if they are product-quantised and so frozen; or else 0.
        task_vocab_size: The word ids that have a row, in a model of format version 1.
        word_dropout: The share of words that get an unknown word's vector, in training.
        task_char_filters: The filters of the task's own character CNN; 0 for none.
        embedding_dropout: On the word vectors and the character features.

    The heads:
        head_gain: Multiplies Adam's learning rate for a tagger's or classifier's head, up to a rate of 3.2e-3.
            `from_pretrained` sets it to 64 for a new head, unless it is given; 1 turns it off.
        head_size, head_dropout: Each RNN's size in each direction, and the dropout inside the head.
        head_layers: The RNN's depth, for tagging, semantic roles and coreference.
        tagger: "linear", or "bilstm" for biLSTMs under the linear layer.
        emission_window: How many words' features that layer reads: a word's own, and those of the words before it.
        use_crf: Score whole tag sequences, and allow only those that the names in `id2label` make legal.
        classifier: "pooling" or "bcn"; for pairs also "esim" or "alignment".
        trained_on_pairs: Whether the classifier reads two texts or one. With None, `Predictor` gives it either.
        temperature: `Predictor` divides the logits by it, to calibrate its scores. Training fits it.
        target_mean, target_deviation: Of a regression's labels. The head learns the labels less this mean, in units
            of this deviation, so that one learning rate serves any scale. Its outputs are on the labels' own scale.
        max_span_width, spans_per_word, max_antecedents: Coreference's pruning.
        mention_loss_weight: Of a loss for finding mentions, beside that for linking them. The paper has none.
        keep_singletons: Also give the mentions that are linked to no other. It needs that loss.

    Raises:
        ValueError: For the first setting that is impossible, or a `format_version` from a later release.

    Examples:
        >>> ElmoConfig.from_preset("small", use_crf=True).hidden_size
        256
    """

    model_type = "elmo"
    keys_to_ignore_at_inference = ["hidden_states", "state"]

    def __post_init__(self, **kwargs: Any) -> None:
        self.validate()
        self.char_filters = [list(pair) for pair in self.char_filters]
        kwargs["auto_map"] = {**kwargs.get("auto_map", {}), **AUTO_MAP}
        super().__post_init__(**kwargs)

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        """As in transformers. Settings of an earlier format version are migrated."""
        return super().from_dict(migrated(config_dict), **kwargs)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """Load from a folder, a bundled model's name, or a name on the Hub."""
        return super().from_pretrained(resolve_bundled(pretrained_model_name_or_path), *args, **kwargs)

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
        if self.is_sentence_encoder and BILM_CLASSES.issuperset(self.architectures or ()):
            Path(save_directory).mkdir(parents=True, exist_ok=True)
            for name, content in SENTENCE_TRANSFORMERS_FILES.items():
                Path(save_directory, name).write_text(json.dumps(content, indent=2) + "\n", "utf-8")
        return super().save_pretrained(save_directory, *args, **kwargs)


def back_up_for_code(module_file: str, folder: str | os.PathLike[str]) -> None:
    """Call this before transformers copies a module, with all that it imports, into a folder."""
    from transformers.dynamic_module_utils import get_relative_import_files

    back_up_namesakes(map(Path, [module_file, *get_relative_import_files(module_file)]), Path(folder))


ElmoConfig.register_for_auto_class()
