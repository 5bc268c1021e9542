"""`Elmo` as a plain layer."""

from collections.abc import Sequence

from torch import Tensor, nn

from ....files.reading import StrPath
from ..elmo import DEFAULT_OPTIONS_FILE, DEFAULT_WEIGHT_FILE, Elmo


class ElmoTokenEmbedder(nn.Module):
    """One mix of the layers, as a tensor.

    Args:
        projection_dim: The width of a linear layer after the mix, if one is wanted. The others are `Elmo`'s.
    """

    def __init__(
        self,
        options_file: StrPath = DEFAULT_OPTIONS_FILE,
        weight_file: StrPath = DEFAULT_WEIGHT_FILE,
        do_layer_norm: bool = False,
        dropout: float = 0.5,
        requires_grad: bool = False,
        projection_dim: int | None = None,
        vocab_to_cache: Sequence[str] | None = None,
        scalar_mix_parameters: Sequence[float] | None = None,
    ) -> None:
        super().__init__()
        self._elmo = Elmo(
            options_file,
            weight_file,
            num_output_representations=1,
            requires_grad=requires_grad,
            do_layer_norm=do_layer_norm,
            dropout=dropout,
            vocab_to_cache=vocab_to_cache,
            scalar_mix_parameters=scalar_mix_parameters,
        )
        self.output_dim = projection_dim or self._elmo.get_output_dim()
        self._projection = nn.Linear(self._elmo.get_output_dim(), projection_dim) if projection_dim else None

    def get_output_dim(self) -> int:
        """The width of the vectors."""
        return self.output_dim

    def forward(self, elmo_tokens: Tensor, word_inputs: Tensor | None = None) -> Tensor:
        """(..., T, output_dim), from what `Elmo` takes."""
        (mixed,) = self._elmo(elmo_tokens, word_inputs)["elmo_representations"]
        return mixed if self._projection is None else self._projection(mixed)
