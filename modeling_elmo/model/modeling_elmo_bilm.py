"""The bidirectional language model, without and with its softmax, and the base class of every head."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint
from transformers import PreTrainedModel
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_elmo import ElmoConfig
from .elmo_bundled import resolve_bundled
from .elmo_encoder import ElmoState, Encoder
from .elmo_ids import BOS_ID, EOS_ID, IGNORED, PADDING, SENTENCE_END, SENTENCE_START, UNK_ID
from .elmo_layer_cache import LayerCache, cached_layers
from .elmo_linear import Linear, drop_threads_after_fork, is_bare, linear
from .elmo_packing import pad
from .elmo_parallel import is_replica, mean_loss, weights_of
from .elmo_private_torch import is_being_traced
from .elmo_scalar_mix import ScalarMix
from .elmo_token_encoder import TokenEncoder, distinct_rows
from .elmo_transfers import to_device, to_host

_PIECE_ROWS, _PIECE_WORDS = 512, 4096  # the logits that exist at any one time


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
        drop_threads_after_fork()
        config.validate()  # `from_pretrained` changes settings after the config is built
        config.check_labels()
        super().__init__(config)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """Load a folder, a bundled model or a name on the Hub. Any setting of `ElmoConfig` may be a keyword."""
        loaded = super().from_pretrained(resolve_bundled(pretrained_model_name_or_path), *args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        # Weights are mapped from the file at any alignment, and that changes the last bit of what MKL computes.
        # Nor could Windows replace the file while any of it is mapped.
        for weight in model.parameters():
            if weight.is_cpu:
                weight.data = weight.data.clone()
        for part in model.modules():
            for name, buffer in part.named_buffers(recurse=False):
                setattr(part, name, buffer.clone())
        return loaded

    @property
    def device(self) -> torch.device:
        """That of the first weight, in a replica too."""
        return next(weights_of(self)).device

    @property
    def dtype(self) -> torch.dtype:
        """That of the first floating-point weight, in a replica too."""
        return next(weight.dtype for weight in weights_of(self) if weight.is_floating_point())

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        reset = getattr(module, "reset_parameters", None)
        if reset is not None:
            reset()  # transformers makes each initialiser skip tensors that were loaded

    def enable_input_require_grads(self) -> None:
        """Nothing to do: the checkpoints here pass gradients on whether or not their inputs need one."""

    def get_input_embeddings(self) -> nn.Module:
        """The character CNN, whose `weight` has a row for each character; or the word embedding, if there is no CNN."""
        encoder: Any = self.base_model.token_encoder
        return encoder.word_embedding if encoder.cnn is None else encoder.cnn

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> Any:
        """Nothing to do, though scripts call it: a word that is added to the tokenizer is read by its characters."""
        return self.get_input_embeddings()


def wants_hidden_states(config: ElmoConfig, output_hidden_states: bool | None) -> bool:
    """The call decides, or else the config."""
    return bool(config.output_hidden_states if output_hidden_states is None else output_hidden_states)


class ElmoModel(ElmoPreTrainedModel):
    """The biLM: words in, L + 1 layers of vectors out. It keeps nothing between calls.

    Args:
        config: Its sizes. `from_pretrained` reads them from a folder, with the weights.

    Examples:
        >>> from modeling_elmo import ElmoTokenizer
        >>> model = ElmoModel(ElmoConfig.from_preset("mini"))
        >>> batch = ElmoTokenizer()(["A bank."], return_tensors="pt")
        >>> [tuple(layer.shape) for layer in model(**batch, output_hidden_states=True).hidden_states]
        [(1, 5, 256), (1, 5, 256), (1, 5, 256)]
    """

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
        *,
        sentence_lengths: Tensor | None = None,
        layer_cache: LayerCache | None = None,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> ElmoOutput:
        """Read a batch.

        Args:
            input_ids, attention_mask, char_ids: As `ElmoTokenizer` gives them, padded on either side.
            state: An earlier call's state. Without it, each row starts from the checkpoint's start state.
            return_state: Also give the state at the end of each row.
            output_hidden_states: Give all the layers, and not only the top one.
            sentence_lengths: Where rows hold several sentences, the positions in each, row after row. Each is then
                read on its own. By default a row is one sentence.
            layer_cache: Where a frozen biLM keeps the layers of the sentences that it has read.
            dropout: On each LSTM's input, for training as a language model.

        Returns:
            An `ElmoOutput`.

        Raises:
            ValueError: If an input that the model reads is missing or has the wrong shape, or for a state under
                `nn.DataParallel`.
        """
        if (state is not None or return_state) and is_replica(self):
            raise ValueError("nn.DataParallel would divide a state by layers, not by rows. Use one GPU, or DDP.")
        input_ids, attention_mask, char_ids = to_host(input_ids, attention_mask, char_ids)
        mask = checked_mask(self.config, input_ids, attention_mask, char_ids)
        tokens = self._tokens(input_ids, char_ids, mask)
        lengths = mask.sum(1) if sentence_lengths is None else sentence_lengths
        if layer_cache is None or state is not None or return_state or dropout:
            layers, state = self._read(tokens, lengths, state, dropout)
        else:
            layers = cached_layers(layer_cache, self, lambda *sentences: self._read(*sentences)[0], tokens, lengths)

        hidden_states = None
        if wants_hidden_states(self.config, output_hidden_states):
            hidden_states = tuple(pad(layer, mask) for layer in layers)
        return ElmoOutput(
            last_hidden_state=hidden_states[-1] if hidden_states else pad(layers[-1], mask),
            hidden_states=hidden_states,
            state=state if return_state else None,
        )

    def embed_sentences(
        self, input_ids: Tensor | None = None, attention_mask: Tensor | None = None, char_ids: Tensor | None = None
    ) -> Tensor:
        """(B, 2P): the layers' average, mean-pooled without `<S>` and `</S>`, as `Embedder` gives it."""
        layers = self(input_ids, attention_mask, char_ids, output_hidden_states=True, return_dict=True).hidden_states
        opens, closes = sentence_markers(input_ids, char_ids)
        is_word = mask_of(self.config, input_ids, attention_mask, char_ids) & ~opens & ~closes
        average = torch.stack(layers).mean(0)
        is_word = to_device(is_word, average.device)
        total = (average * is_word[:, :, None]).sum(1)
        return total / is_word.sum(1, keepdim=True).clamp(min=1)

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
            columns.append(known_ids(self.config, input_ids[mask])[:, None])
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
        words = torch.zeros(0, config.projection_size, dtype=self.dtype, device=self.device)
        if len(distinct):
            words = self.token_encoder(distinct[:, -config.max_characters_per_token :], distinct[:, 0])

        masks = None
        if dropout:
            shape = (config.num_hidden_layers, 2, len(index), config.projection_size)
            masks = nn.functional.dropout(words.new_ones(shape), dropout)
        return self.encoder(words, to_device(index, words.device), lengths, state, masks)


def known_ids(config: ElmoConfig, word_ids: Tensor) -> Tensor:
    """The ids as the biLM reads them: words that a task added to the vocabulary are unknown to it."""
    return word_ids.long().masked_fill(word_ids >= config.vocab_size, UNK_ID)


def sentence_markers(input_ids: Tensor | None, char_ids: Tensor | None) -> tuple[Tensor, Tensor]:
    """(B, T) twice: where `<S>` is, and where `</S>`."""
    if char_ids is not None:
        return char_ids[:, :, 1] == SENTENCE_START, char_ids[:, :, 1] == SENTENCE_END
    assert input_ids is not None
    return input_ids == BOS_ID, input_ids == EOS_ID


def checked_mask(
    config: ElmoConfig, input_ids: Tensor | None, attention_mask: Tensor | None, char_ids: Tensor | None
) -> Tensor:
    """`mask_of`, for the fast forward pass, which refuses to be traced."""
    if is_being_traced():
        raise RuntimeError(
            "This forward pass chooses its work by the values in each batch, so it cannot be traced. Export "
            "modeling_elmo.PlainElmo(model) in its place, or run `elmo export MODEL DIR --format onnx`."
        )
    drop_threads_after_fork()
    return mask_of(config, input_ids, attention_mask, char_ids)


def mask_of(
    config: ElmoConfig, input_ids: Tensor | None, attention_mask: Tensor | None, char_ids: Tensor | None
) -> Tensor:
    """The (B, T) mask of the positions to read. Raises a ValueError if the model lacks an input that it needs."""
    width = config.max_characters_per_token
    if config.char_filters:
        if char_ids is None:
            raise ValueError(
                "ELMo reads characters, but got no char_ids. Pass all that the tokenizer returns, as in "
                "model(**batch). If the tokenizer returns none, it is not an ElmoTokenizer: `import "
                "modeling_elmo` before you load it, or load it with trust_remote_code=True. "
                'spacy-transformers drops char_ids: in spaCy, use nlp.add_pipe("elmo") instead.'
            )
        if char_ids.dim() != 3 or char_ids.shape[2] != width:
            raise ValueError(
                f"char_ids must have shape (batch, words, {width}), but has {tuple(char_ids.shape)}. "
                "Use the tokenizer that was saved with this model, with return_tensors='pt'."
            )
    if config.word_embedding_size and input_ids is None:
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


@dataclass
class ElmoLanguageModelOutput(ModelOutput):
    """In each (B, T, 2, ...) field, position t is about the word at t: first as the forward model
    predicts it from the words before, then as the backward model does from the words after.

    Attributes:
        loss: The sum of the two directions' mean negative log-likelihoods.
        log_probs: (B, T, 2), of the labels; zero where nothing is predicted.
        logits: (B, T, 2, V). Only without labels, since they are large.
    """

    loss: Tensor | None = None
    log_probs: Tensor | None = None
    logits: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None


class ElmoForLanguageModeling(ElmoPreTrainedModel):
    """Predicts each word from both sides, with one softmax for the two directions.

    Args:
        config: The biLM's settings.

    Raises:
        ValueError: If its `vocab_size` is 0, as after converting weights that came without a softmax.
    """

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__(config)
        if not config.vocab_size:
            raise ValueError(
                "This model has no softmax (its vocab_size is 0), so it can embed text but not predict words. "
                "AllenAI's weight files come without one."
            )
        self.elmo = ElmoModel(config)
        self.softmax = Linear(config.projection_size, config.vocab_size)
        self.post_init()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        char_ids: Tensor | None = None,
        labels: Tensor | None = None,
        output_hidden_states: bool | None = None,
        **kwargs: Any,
    ) -> ElmoLanguageModelOutput:
        """Gives an `ElmoLanguageModelOutput`.

        Args:
            labels: (B, T), usually `input_ids` itself: they are shifted here. -100 leaves a word out.
        """
        dropout = self.config.lm_dropout if self.training else 0.0
        mask = checked_mask(self.config, input_ids, attention_mask, char_ids)
        all_layers = wants_hidden_states(self.config, output_hidden_states)
        output = self.elmo(
            input_ids, mask, char_ids, dropout=dropout, output_hidden_states=all_layers, return_dict=True
        )
        hidden_states = output.hidden_states

        forward, backward = F.dropout(output.last_hidden_state[mask], dropout).chunk(2, dim=1)
        contexts = torch.stack([forward.roll(1, 0), backward.roll(-1, 0)], dim=1)  # (N, 2, P)
        place = mask.cumsum(1)
        has_context = torch.stack([place > 1, place < place[:, -1:]], dim=2)[mask]  # (N, 2)
        if labels is None:
            logits = self.softmax(contexts.flatten(0, 1)).unflatten(0, (-1, 2)) * has_context[:, :, None]
            return ElmoLanguageModelOutput(logits=pad(logits, mask), hidden_states=hidden_states)

        targets = known_ids(self.config, labels[mask])[:, None].expand(-1, 2)
        scored = has_context & (targets != IGNORED)
        log_probs = pad(self._log_probs(contexts[scored], targets[scored]), scored)
        terms = zip(-log_probs.sum(0), scored.sum(0), ("forward", "backward"), strict=True)
        loss = torch.stack([mean_loss(*term, kwargs.get("loss_shares")) for term in terms]).sum()
        return ElmoLanguageModelOutput(loss=loss, log_probs=pad(log_probs, mask), hidden_states=hidden_states)

    def _log_probs(self, contexts: Tensor, targets: Tensor) -> Tensor:
        """The full softmax at (N,) targets from (N, P) contexts, in memory that is bounded for any vocabulary."""
        if not is_bare(self.softmax):  # pruned, hooked or adapted: it must be called, and so gives all its logits
            return -F.cross_entropy(self.softmax(contexts).float(), targets, reduction="none")
        weight = self.softmax.weight
        bias = self.softmax.bias
        total: Callable[..., Tensor] = _log_partition
        if torch.is_grad_enabled():
            total = partial(checkpoint, _log_partition, use_reentrant=False)
        words = list(zip(weight.split(_PIECE_WORDS), bias.split(_PIECE_WORDS), strict=True))
        totals = [
            torch.stack([total(rows, *piece) for piece in words]).logsumexp(0) for rows in contexts.split(_PIECE_ROWS)
        ]
        return (contexts.float() * weight[targets]).sum(1) + bias[targets] - torch.cat(totals)


def _log_partition(contexts: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    # Any word's logit minus its log-probability. The fused log_softmax is several times faster than logsumexp.
    logits = linear(contexts, weight, bias).float()
    return logits[:, 0] - logits.log_softmax(1)[:, 0]
