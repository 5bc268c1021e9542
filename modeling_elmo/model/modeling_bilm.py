"""The bidirectional language model without its softmax, and the base class of every head."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.utils import ModelOutput, can_return_tuple

from .characters import PADDING
from .configuration_elmo import ElmoConfig
from .encoder import ElmoState, Encoder
from .packing import pad
from .scalar_mix import ScalarMix
from .token_encoder import TokenEncoder, distinct_rows
from .tokenization_elmo import UNK_ID

IGNORED = -100  # the label of a position that has none


@dataclass
class ElmoOutput(ModelOutput):
    """
    Attributes:
        last_hidden_state: (B, T, 2P), the top layer. Padding is zero.
        hidden_states: The L + 1 layers: the token vector twice over, then each layer's [forward; backward].
        state: With `return_state=True`, what to pass as `state` to go on from here.
    """

    last_hidden_state: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    state: ElmoState | None = None


class ElmoPreTrainedModel(PreTrainedModel):
    config: ElmoConfig
    base_model_prefix = "elmo"
    model_tags = ["elmo"]
    supports_gradient_checkpointing = True
    accepts_loss_kwargs = False  # losses are means, which Trainer must scale under gradient accumulation
    _no_split_modules = ["TokenEncoder", "Encoder"]
    _keys_to_ignore_on_load_unexpected = [r"^softmax\."]

    def __init__(self, config: ElmoConfig) -> None:
        config.validate()  # `from_pretrained` changes settings after the config is built
        super().__init__(config)

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        loaded = super().from_pretrained(*args, **kwargs)
        (loaded[0] if isinstance(loaded, tuple) else loaded)._finish_loading()
        return loaded

    def _finish_loading(self) -> None:
        # Weights are mapped from the file at any alignment, and that changes the last bit of MKL's products.
        for weight in self.parameters():
            if weight.is_cpu:
                weight.data = weight.data.clone()

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        reset = getattr(module, "reset_parameters", None)
        if reset is not None:
            reset()  # transformers makes each initialiser skip tensors that were loaded

    def enable_input_require_grads(self) -> None:
        """Nothing to do: the checkpoints here pass gradients on whether or not their inputs need one."""

    def _padded(self, layers: list[Tensor], mask: Tensor, wanted: bool | None) -> tuple[Tensor, ...] | None:
        """The `hidden_states` of an output, if the call or else the config asks for them."""
        if self.config.output_hidden_states if wanted is None else wanted:
            return tuple(pad(layer, mask) for layer in layers)
        return None


class ElmoModel(ElmoPreTrainedModel):
    """Words in, L + 1 layers of vectors out. It keeps nothing between calls."""

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__(config)
        self.token_encoder = TokenEncoder(config)
        self.encoder = Encoder(config)
        self.post_init()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        char_ids: Tensor | None = None,
        state: ElmoState | None = None,
        return_state: bool = False,
        output_hidden_states: bool | None = None,
        **kwargs: Any,
    ) -> ElmoOutput:
        """
        Args:
            input_ids, attention_mask, char_ids: As `ElmoTokenizer` gives them, padded on either side.
            state: An earlier call's state. Without it, each row starts from the checkpoint's start state.
        """
        mask = self._check_inputs(input_ids, attention_mask, char_ids)
        layers, state = self._read(self._tokens(input_ids, char_ids, mask), mask.sum(1), state)
        hidden_states = self._padded(layers, mask, output_hidden_states)
        return ElmoOutput(
            last_hidden_state=hidden_states[-1] if hidden_states else pad(layers[-1], mask),
            hidden_states=hidden_states,
            state=state if return_state else None,
        )

    def learned_mixes(self) -> dict[str, ScalarMix]:
        """New copies of the mixes that came with a converted AllenNLP model, by their names there."""
        mixes = {}
        for name, saved in (self.config.learned_mixes or {}).items():
            mixes[name] = ScalarMix(len(saved["weights"]), layer_norm=saved["layer_norm"]).to(self.device, self.dtype)
            mixes[name].load_state_dict({key: torch.tensor(saved[key]).view(-1) for key in ("weights", "gamma")})
        return mixes

    def _tokens(self, input_ids: Tensor | None, char_ids: Tensor | None, mask: Tensor) -> Tensor:
        """A row for each of the mask's N positions, of all that the token encoder reads. Equal rows are one word."""
        columns = []
        if self.config.word_embedding_size and input_ids is not None:
            columns.append(self._known(input_ids[mask])[:, None])
        if self.config.char_filters and char_ids is not None:
            columns.append(char_ids[mask].long())
        return torch.cat(columns, dim=1)

    @torch.compiler.disable  # its shapes and its loop depend on the data, so every batch would compile anew
    def _read(
        self, tokens: Tensor, lengths: Tensor, state: ElmoState | None = None, dropout: float = 0.0
    ) -> tuple[list[Tensor], ElmoState]:
        """The L + 1 layers, each (N, 2P), of tokens that lie sentence after sentence."""
        config = self.config
        distinct, index = distinct_rows(tokens)
        words = torch.zeros(0, config.projection_size, dtype=self.dtype, device=tokens.device)
        if len(distinct):
            words = self.token_encoder(distinct[:, -config.max_characters_per_token :], distinct[:, 0])

        masks = None
        if dropout:
            shape = (config.num_hidden_layers, 2, len(index), config.projection_size)
            masks = nn.functional.dropout(words.new_ones(shape), dropout)
        return self.encoder(words, index, lengths, state, masks)

    def _known(self, word_ids: Tensor) -> Tensor:
        """Words that a task added to the vocabulary are unknown to the biLM."""
        return word_ids.long().masked_fill(word_ids >= self.config.vocab_size, UNK_ID)

    def _check_inputs(self, input_ids: Tensor | None, attention_mask: Tensor | None, char_ids: Tensor | None) -> Tensor:
        """The (B, T) mask of the positions to read."""
        width = self.config.max_characters_per_token
        if self.config.char_filters:
            if char_ids is None:
                raise ValueError(
                    "ELMo reads characters, but got no char_ids. Pass all that the tokenizer returns, as in "
                    "model(**batch). If the tokenizer returns none, it is not an ElmoTokenizer: `import "
                    "modeling_elmo` before you load it, or load it with trust_remote_code=True."
                )
            if char_ids.dim() != 3 or char_ids.shape[2] != width:
                raise ValueError(
                    f"char_ids must have shape (batch, words, {width}), but has {tuple(char_ids.shape)}. "
                    "Use the tokenizer that was saved with this model, with return_tensors='pt'."
                )
        if self.config.word_embedding_size and input_ids is None:
            raise ValueError("This model reads word ids, but got no input_ids. Call it as model(**batch).")

        if attention_mask is not None:
            mask = attention_mask.bool()
        elif char_ids is not None:
            mask = char_ids[:, :, 0] != PADDING
        else:
            assert input_ids is not None
            mask = torch.ones_like(input_ids, dtype=torch.bool)
        for name, ids in (("input_ids", input_ids), ("char_ids", char_ids)):
            if ids is not None and ids.shape[:2] != mask.shape:
                raise ValueError(f"{name} has shape {tuple(ids.shape)}, but the mask has {tuple(mask.shape)}.")
        return mask
