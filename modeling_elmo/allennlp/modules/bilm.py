"""An `ElmoModel` behind the interfaces of AllenNLP's biLM and character encoder, which add `<S>` and `</S>`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from torch import Tensor, nn

from ...converters import allennlp_archive
from ...converters.download import local_copy
from ...converters.finding import Choices
from ...converters.recognition import read_checkpoint
from ...converters.tensors import Tensors, as_arrays
from ...errors import ElmoError
from ...exporters.allennlp_export import ALLENNLP_WIDTH, why_not_for_allennlp
from ...files.reading import StrPath
from ...model.elmo_ids import PADDING
from ...model.elmo_parallel import is_replica
from ...model.elmo_token_encoder import distinct_rows
from ...model.modeling_elmo_bilm import ElmoModel
from ..data.token_indexers.elmo_indexer import BOUNDARIES, batch_to_ids
from ..nn.util import add_sentence_boundary_token_ids
from .elmo_lstm import LstmStacks, Memory


class _AroundModel(nn.Module):
    """Built from AllenAI's files, as AllenNLP's modules are, or round a model that is loaded already."""

    def __init__(self, options_file: StrPath, weight_file: StrPath, requires_grad: bool = False) -> None:
        super().__init__()
        choices = Choices(options=local_copy(options_file), without_softmax=True)
        self._adopt(_checked(read_checkpoint(local_copy(weight_file), choices).build()[0]))
        self.requires_grad_(requires_grad)

    @classmethod
    def around(cls, model: ElmoModel) -> Self:
        """One that shares this model's weights."""
        module = cls.__new__(cls)
        nn.Module.__init__(module)
        module._adopt(_checked(model))
        return module

    def _adopt(self, model: ElmoModel) -> None:
        raise NotImplementedError


class _ElmoCharacterEncoder(_AroundModel):
    """The words' vectors without context.

    Args:
        options_file, weight_file: Paths or URLs.
        requires_grad: Whether its weights train.
    """

    def _adopt(self, model: ElmoModel) -> None:
        self.token_encoder = model.token_encoder
        self._config = model.config
        self.output_dim = model.token_encoder.size

    def get_output_dim(self) -> int:
        """P."""
        return self.output_dim

    def forward(self, inputs: Tensor) -> dict[str, Tensor]:
        """From (B, T, 50): "token_embedding", (B, T + 2, P), and "mask", (B, T + 2)."""
        char_ids, mask = _with_boundaries(inputs)
        distinct, index = distinct_rows(char_ids.flatten(0, 1).long())
        return {"mask": mask, "token_embedding": self.token_encoder(distinct, None)[index.view(mask.shape)]}

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        if theirs := _take_allennlps(state_dict, prefix, allennlp_archive.TOKEN_EMBEDDER):
            ours = allennlp_archive.token_encoder_weights(theirs, self._config)
            state_dict.update({prefix + name: tensor for name, tensor in ours.items()})
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)


class _ElmoBiLm(_AroundModel):
    """All the layers, unmixed.

    Args:
        options_file, weight_file: Paths or URLs.
        requires_grad: Whether its weights train.
        vocab_to_cache: The words that `word_inputs` number. The first stands for padding.
    """

    def __init__(
        self,
        options_file: StrPath,
        weight_file: StrPath,
        requires_grad: bool = False,
        vocab_to_cache: Sequence[str] | None = None,
    ) -> None:
        super().__init__(options_file, weight_file, requires_grad)
        if vocab_to_cache is not None:
            self.create_cached_cnn_embeddings(vocab_to_cache)

    def _adopt(self, model: ElmoModel) -> None:
        self.model = model
        self.num_layers = model.config.num_hidden_layers + 1
        self._memory = Memory()
        self._spellings: Tensor | None = None

    # These two are made at each use. As children, they would put every weight into the state dict twice.
    @property
    def _token_embedder(self) -> _ElmoCharacterEncoder:
        return _ElmoCharacterEncoder.around(self.model)

    @property
    def _elmo_lstm(self) -> LstmStacks:
        return LstmStacks(self.model.encoder, self._memory)

    def reset_states(self) -> None:
        """Short for `_elmo_lstm.reset_states()`."""
        self._elmo_lstm.reset_states()

    def get_output_dim(self) -> int:
        """2P."""
        return self.model.config.hidden_size

    def create_cached_cnn_embeddings(self, tokens: Sequence[str]) -> None:
        """Let `word_inputs` number these words. Only their characters are kept, so the biLM can still train."""
        self._spellings = batch_to_ids([tokens])[0]
        self._spellings[:1] = PADDING

    def forward(self, inputs: Tensor, word_inputs: Tensor | None = None) -> dict[str, Any]:
        """From (B, T, 50): "activations", L + 1 tensors of (B, T + 2, 2P), and "mask", (B, T + 2).

        The (B, T) ids of `word_inputs` are read in place of `inputs`, if all of them are in `vocab_to_cache`.
        """
        if word_inputs is not None and self._spellings is not None:
            word_ids = word_inputs.cpu()
            if ((word_ids >= 0) & (word_ids < len(self._spellings))).all():
                inputs = self._spellings[word_ids].to(word_inputs.device)
        char_ids, mask = _with_boundaries(inputs)
        output = self.model(
            char_ids=char_ids,
            state=self._memory.start(self.model.encoder, len(inputs)),
            return_state=self._memory.stateful or not is_replica(self),
            output_hidden_states=True,
            return_dict=True,
        )
        if output.state is not None:
            self._memory.keep(output.state)
        return {"activations": list(output.hidden_states), "mask": mask}

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        if theirs := _take_allennlps(state_dict, prefix, ""):
            ours = dict(self.model.named_buffers()) | allennlp_archive.bilm_weights(theirs, self.model.config)
            state_dict.update({f"{prefix}model.{name}": tensor for name, tensor in ours.items()})
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)


def _with_boundaries(inputs: Tensor | None) -> tuple[Tensor, Tensor]:
    if inputs is None or inputs.dim() != 3 or inputs.shape[-1] != ALLENNLP_WIDTH:
        raise ElmoError(
            f"inputs must be the character ids of batch_to_ids, (batch, words, {ALLENNLP_WIDTH}), and not "
            f"{inputs if inputs is None else tuple(inputs.shape)}. Word ids go in word_inputs, and all of them must "
            "be in vocab_to_cache."
        )
    return add_sentence_boundary_token_ids(inputs, (inputs != PADDING).any(2), *BOUNDARIES)


def _checked(model: ElmoModel) -> ElmoModel:
    if reason := why_not_for_allennlp(model.config):
        raise ElmoError(f"AllenNLP's interface doesn't suit this model: {reason}. Use AutoModel or Embedder.")
    return model


def _take_allennlps(state_dict: dict[str, Any], prefix: str, place_in_bilm: str) -> Tensors | None:
    """Remove a module's tensors if they were saved under AllenNLP, and name them as parts of its biLM."""
    if prefix + allennlp_archive.CHARACTERS.removeprefix(place_in_bilm) not in state_dict:
        return None
    names = [name for name in state_dict if name.startswith(prefix)]
    arrays = as_arrays({place_in_bilm + name.removeprefix(prefix): state_dict.pop(name) for name in names})
    return allennlp_archive.tensors_under("", arrays, Path("The state dict"))
