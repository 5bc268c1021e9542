"""A biLM's tensors under this package's own names, as a state dict of `modeling_elmo.allennlp`'s classes has them."""

from typing import Any

import torch
from torch import Tensor

from ..model.configuration_elmo import ElmoConfig
from ..model.modeling_elmo_bilm import ElmoModel
from .tensors import Tensors

CHARACTERS = "model.token_encoder.cnn.embedding"

_FILTERS = "model.token_encoder.cnn.filters.{}"
_LSTM = "model.encoder.forward_layers.{}"


def sizes(tensors: Tensors) -> dict[str, Any]:
    gates, size = tensors.shape(f"{_LSTM.format(0)}.from_hidden.weight", 2)
    filters = [tensors.shape(_FILTERS.format(i), 3) for i in range(max(1, tensors.count(_FILTERS)))]
    return {
        "cell_size": gates // 4,
        "projection_size": size,
        "num_hidden_layers": tensors.count(f"{_LSTM}.from_hidden.weight"),
        "use_lstm_projection": f"{_LSTM.format(0)}.projection.weight" in tensors,
        "char_filters": [[width, count] for count, width, _ in filters],
        "char_embedding_size": filters[0][2],
        "num_highway_layers": tensors.count("model.token_encoder.highways.{}.transform_and_gate.weight"),
        "use_token_projection": "model.token_encoder.projection.weight" in tensors,
    }


def weights(tensors: Tensors, config: ElmoConfig) -> dict[str, Tensor]:
    with torch.device("meta"):
        wanted = ElmoModel(config).state_dict()
    found = {name: tensors.take(f"model.{name}", *empty.shape) for name, empty in wanted.items()}
    tensors.finish()
    return found
