"""The module that most programs use: a biLM, its mixes, and dropout."""

import warnings
from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from ...converters.download import BASE_URL, PUBLISHED
from ...errors import ElmoError
from ...files.reading import StrPath
from ...model.modeling_elmo_bilm import ElmoModel
from ..data.token_indexers.elmo_indexer import batch_to_ids
from ..nn.util import remove_sentence_boundaries
from .bilm import _ElmoBiLm, _ElmoCharacterEncoder
from .scalar_mix import ScalarMix

__all__ = ["Elmo", "_ElmoBiLm", "_ElmoCharacterEncoder", "batch_to_ids", "remove_sentence_boundaries"]

_ORIGINAL = f"{BASE_URL}/{PUBLISHED['original']}/elmo_{PUBLISHED['original']}"
DEFAULT_OPTIONS_FILE = f"{_ORIGINAL}_options.json"
DEFAULT_WEIGHT_FILE = f"{_ORIGINAL}_weights.hdf5"


class Elmo(nn.Module):
    """Gives one or more learned mixes of a biLM's layers.

    Args:
        options_file, weight_file: Paths or URLs; or None for both, with a `module`.
        num_output_representations: How many mixes, which are `scalar_mix_0` and so on.
        requires_grad, vocab_to_cache: As for `_ElmoBiLm`.
        do_layer_norm, scalar_mix_parameters: As for `ScalarMix`. A mix that is given its parameters doesn't train.
        dropout: On each mix.
        keep_sentence_boundaries: Also give the vectors of `<S>` and `</S>`.
        module: An `ElmoModel`, or anything with the interface of `_ElmoBiLm`.

    Raises:
        ElmoError: If a file is missing or damaged, or there are both files and a module.
    """

    def __init__(
        self,
        options_file: StrPath | None,
        weight_file: StrPath | None,
        num_output_representations: int,
        requires_grad: bool = False,
        do_layer_norm: bool = False,
        dropout: float = 0.5,
        vocab_to_cache: Sequence[str] | None = None,
        keep_sentence_boundaries: bool = False,
        scalar_mix_parameters: Sequence[float] | None = None,
        module: nn.Module | None = None,
    ) -> None:
        super().__init__()
        if module is None and options_file and weight_file:
            module = _ElmoBiLm(options_file, weight_file, requires_grad)
        elif module is None or options_file or weight_file:
            raise ElmoError("Give either options_file and weight_file, or a module and None for both files.")
        self._elmo_lstm: Any = _ElmoBiLm.around(module) if isinstance(module, ElmoModel) else module
        self._has_cached_vocab = vocab_to_cache is not None
        self._keep_sentence_boundaries = keep_sentence_boundaries
        if vocab_to_cache is not None and isinstance(self._elmo_lstm, _ElmoBiLm):
            self._elmo_lstm.create_cached_cnn_embeddings(vocab_to_cache)
        self._dropout = nn.Dropout(dropout)

        self._mix_count = num_output_representations
        is_trainable = scalar_mix_parameters is None
        for k in range(num_output_representations):
            mix = ScalarMix(self._elmo_lstm.num_layers, do_layer_norm, scalar_mix_parameters, is_trainable)
            self.add_module(f"scalar_mix_{k}", mix)

    @property
    def _scalar_mixes(self) -> list[nn.Module]:
        return [self.get_submodule(f"scalar_mix_{k}") for k in range(self._mix_count)]

    def get_output_dim(self) -> int:
        """2P."""
        return self._elmo_lstm.get_output_dim()

    def forward(self, inputs: Tensor, word_inputs: Tensor | None = None) -> dict[str, Any]:
        """From (..., T, 50): "elmo_representations", a list of (..., T, 2P), and "mask", (..., T).

        With `vocab_to_cache`, the (..., T) ids of `word_inputs` are read in place of `inputs`, and 0 is padding.
        """
        rows = inputs.flatten(0, -3) if inputs is not None and inputs.dim() > 3 else inputs
        if word_inputs is not None and self._has_cached_vocab:
            batch_shape = word_inputs.shape[:-1]
            output = self._elmo_lstm(rows, word_inputs.flatten(0, -2))
        else:
            if word_inputs is not None:
                warnings.warn("word_inputs are not read, since there is no vocab_to_cache.", stacklevel=1)
            output = self._elmo_lstm(rows)
            batch_shape = inputs.shape[:-2]

        representations = []
        mask = output["mask"]
        for mix in self._scalar_mixes:
            mixed = mix(output["activations"], output["mask"])
            if not self._keep_sentence_boundaries:
                mixed, mask = remove_sentence_boundaries(mixed, output["mask"])
            representations.append(self._dropout(mixed).unflatten(0, batch_shape))
        return {"elmo_representations": representations, "mask": mask.unflatten(0, batch_shape)}
