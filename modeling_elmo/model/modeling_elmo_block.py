"""Section 3.3 of the paper: how ELMo joins a task's model. Every task head is this block with more on top."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_elmo import ElmoConfig
from .elmo_gain import HEAD_GAIN, apply_head_gain
from .elmo_layer_cache import LayerCache
from .elmo_linear import Linear
from .elmo_lstm import Lstm
from .elmo_packing import pad, unpad
from .elmo_scalar_mix import ScalarMix
from .elmo_settings import TASK_CHARACTER_SIZE, TASK_FILTER_WIDTH
from .elmo_token_encoder import CharacterCnn, distinct_rows
from .elmo_transfers import to_device, to_host
from .elmo_word_vectors import WordVectors
from .modeling_elmo_bilm import ElmoModel, ElmoPreTrainedModel, checked_mask, sentence_markers, wants_hidden_states


@dataclass
class ElmoEmbeddingOutput(ModelOutput):
    """Vectors are zero at padding, `<S>` and `</S>`.

    Attributes:
        at_input: (B, T, input_size), for the task's RNN to read: [word vector; character features; ELMo].
        at_output: (B, T, output_size), to join to that RNN's output: the second mix, or no columns at all.
        word_mask: (B, T), true at the words.
        penalty: λ‖w‖² of the mixes, to add to the loss.
    """

    at_input: Tensor | None = None
    at_output: Tensor | None = None
    word_mask: Tensor | None = None
    penalty: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None


class Words(NamedTuple):
    """A batch as the heads get it: only its N words, row after row. What follows `mask` is on the host."""

    at_input: Tensor  # (N, input_size)
    at_output: Tensor  # (N, output_size)
    mask: Tensor  # (B, T) where they were
    host_mask: Tensor
    sentence: Tensor  # (N,) each one's sentence, counted from 0 in its row
    sentence_lengths: Tensor  # the words in each sentence of the batch
    sentences_in_row: Tensor  # (B,)
    hidden_states: tuple[Tensor, ...] | None

    @property
    def lengths(self) -> Tensor:
        return self.host_mask.sum(1)

    def pair(self, what: str) -> list[tuple[Tensor, Tensor]]:
        """For each row's first sentence, then for the rest: which of the N words it has, and its (B,) lengths."""
        if (self.sentences_in_row < 2).any():
            raise ValueError(f"This model reads {what}. Give the tokenizer both, as in tokenizer(first, second).")
        return [(part, pad(part, self.host_mask).sum(1)) for part in (self.sentence == 0, self.sentence > 0)]


class ElmoEmbeddingBlock(ElmoPreTrainedModel):
    """A biLM, its mixes, and a task's own word vectors and character CNN, as `ElmoConfig` sets them.

    A row may hold several sentences, each between `<S>` and `</S>`. The biLM reads each on its own.

    Use it as the first layer of a model of your own. Or subclass it, as the heads do: add layers in `build_head`, and
    start `forward` with `embed_words`.

    Args:
        config: The biLM's settings and the block's. `from_pretrained` takes the block's as keywords.

    Attributes:
        elmo: The `ElmoModel`.
        mix, output_mix: The `ScalarMix` for the input of the task's RNN, and for its output; or None.
        input_size, output_size: The widths of the output's `at_input` and `at_output`.
    """

    gives_gain = False  # to a new head's learning rate, as `elmo_gain` describes

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__(config)
        self.elmo = ElmoModel(config)
        self.mix = _mix(config) if config.elmo_at in ("input", "both") else None
        self.output_mix = _mix(config) if config.elmo_at in ("output", "both") else None
        self.word_vectors = WordVectors(config) if config.word_vector_size else None
        self.char_cnn = None
        if config.task_char_filters:
            filters = [(TASK_FILTER_WIDTH, config.task_char_filters)]
            self.char_cnn = CharacterCnn(config.num_characters, TASK_CHARACTER_SIZE, filters)
        self.embedding_dropout = nn.Dropout(config.embedding_dropout)
        self.input_size = config.word_vector_size + config.task_char_filters + (config.hidden_size if self.mix else 0)
        self.output_size = config.hidden_size if self.output_mix else 0
        self.build_head(config)
        self._is_built = False
        self.post_init()
        self._is_built = True
        self._freeze()

    def build_head(self, config: ElmoConfig) -> None:
        """For a subclass: add the layers that read the block's vectors."""

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        """Load a trained head, or put a new one on a biLM. Any setting of `ElmoConfig` may be a keyword."""
        loaded = super().from_pretrained(*args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        if not hasattr(model, "peft_config"):  # an adapter has chosen what trains
            model._freeze()  # loading makes new parameters, which all want gradients
        return loaded

    def initialize_weights(self) -> None:
        """transformers calls this in the constructor; or, once a checkpoint is loaded, before it adds any adapter."""
        layers = [layer for layer in self._head_modules() if isinstance(layer, Linear)]
        new_layers = [layer for layer in layers if not getattr(layer.weight, "_is_hf_initialized", False)]
        super().initialize_weights()
        if self.gives_gain and self._is_built:
            self._draw_lstm_weights(new_layers)
            if new_layers == layers and self.config.head_gain is None:
                self.config.head_gain = HEAD_GAIN
        self._apply_gain()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._apply_gain()  # to a copy too

    def _apply_gain(self) -> None:
        if self.gives_gain and self.config.head_gain:
            apply_head_gain(self)

    def _draw_lstm_weights(self, new_layers: list[Linear]) -> None:
        """A new head's LSTMs always start alike, since an adapter such as LoRA saves only its change to them."""
        generator = torch.Generator().manual_seed(0)
        lstms = [module for module in self._head_modules() if isinstance(module, Lstm)]
        for layer in (layer for lstm in lstms for layer in lstm.children()):
            if isinstance(layer, Linear) and layer in new_layers:
                layer.draw_weight(generator)

    def _head_modules(self) -> Iterator[nn.Module]:
        for child in self.children():
            if child is not self.elmo:
                yield from child.modules()

    def head_parameters(self) -> Iterator[nn.Parameter]:
        """Those that are not the biLM's."""
        return (weight for module in self._head_modules() for weight in module.parameters(recurse=False))

    def _freeze(self) -> None:
        self.elmo.requires_grad_(not self.config.freeze_bilm and self.config.elmo_at != "none")
        if self.word_vectors is not None:
            self.word_vectors.requires_grad_(not self.config.freeze_word_vectors)

    def freeze_bilm(self, frozen: bool = True) -> None:
        """Stop the biLM's weights from training or, with False, let them. The choice is saved with the model."""
        self.config.freeze_bilm = frozen
        self._freeze()

    def freeze_word_vectors(self, frozen: bool = True) -> None:
        """Likewise for the task's own word vectors. Rows that are trained show which words the training text has."""
        self.config.freeze_word_vectors = frozen
        self._freeze()

    @property
    def penalty(self) -> Tensor:
        """λ‖w‖², over both mixes."""
        mixes = [mix for mix in (self.mix, self.output_mix) if mix is not None]
        return sum((mix.penalty for mix in mixes), start=torch.zeros((), device=self.device))

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        char_ids: Tensor | None = None,
        **kwargs: Any,
    ) -> Any:
        """Gives an `ElmoEmbeddingOutput`. Like every head, it also takes `layer_cache` and `output_hidden_states`."""
        words = self.embed_words(input_ids, attention_mask, char_ids, **kwargs)
        return ElmoEmbeddingOutput(
            at_input=pad(words.at_input, words.host_mask),
            at_output=pad(words.at_output, words.host_mask),
            word_mask=words.mask,
            penalty=self.penalty,
            hidden_states=words.hidden_states,
        )

    @torch.compiler.disable
    def embed_words(
        self,
        input_ids: Tensor | None,
        attention_mask: Tensor | None,
        char_ids: Tensor | None,
        layer_cache: LayerCache | None = None,
        output_hidden_states: bool | None = None,
        **_: Any,
    ) -> Words:
        """For a subclass: the batch's `Words`, without padding. It takes what `forward` takes."""
        input_ids, attention_mask, char_ids = to_host(input_ids, attention_mask, char_ids)
        mask = checked_mask(self.config, input_ids, attention_mask, char_ids)
        opens, closes = sentence_markers(input_ids, char_ids)
        word_mask = mask & ~opens & ~closes
        starts = mask & (opens | (mask.cumsum(1) == 1))
        is_word = word_mask[mask]
        in_batch = starts[mask].cumsum(0) - 1

        layers: tuple[Tensor, ...] = ()
        if self.config.elmo_at != "none":
            layers = self.elmo(
                input_ids,
                mask,
                char_ids,
                sentence_lengths=in_batch.bincount(),
                layer_cache=layer_cache,
                output_hidden_states=True,
                return_dict=True,
            ).hidden_states
        mixed = [unpad(layer, mask) for layer in (layers if self.config.mix_layers == "all" else layers[-1:])]

        features = [self.embedding_dropout(own) for own in self._own_features(input_ids, char_ids, word_mask)]
        if self.mix is not None:
            features.append(unpad(self.mix(mixed), is_word))
        at_input = torch.cat(features, dim=1)
        return Words(
            at_input=at_input,
            at_output=at_input[:, :0] if self.output_mix is None else unpad(self.output_mix(mixed), is_word),
            mask=to_device(word_mask, at_input.device),
            host_mask=word_mask,
            sentence=starts.cumsum(1)[word_mask] - 1,
            sentence_lengths=in_batch[is_word].bincount(),
            sentences_in_row=starts.sum(1),
            hidden_states=layers if wants_hidden_states(self.config, output_hidden_states) else None,
        )

    def _own_features(self, input_ids: Tensor | None, char_ids: Tensor | None, mask: Tensor) -> list[Tensor]:
        features = []
        if self.word_vectors is not None:
            of_words = (None if ids is None else to_device(ids[mask], self.device) for ids in (input_ids, char_ids))
            features.append(self.word_vectors(*of_words))
        if self.char_cnn is not None:
            if char_ids is None:
                raise ValueError("This model has a character CNN, but got no char_ids. Call it as model(**batch).")
            distinct, index = distinct_rows(char_ids[mask].long())
            features.append(self.char_cnn(distinct).index_select(0, to_device(index, self.device)))
        return features


def _mix(config: ElmoConfig) -> ScalarMix:
    layers = config.num_hidden_layers + 1 if config.mix_layers == "all" else 1
    return ScalarMix(layers, layer_norm=config.mix_layer_norm, dropout=config.mix_dropout, l2=config.mix_l2)
