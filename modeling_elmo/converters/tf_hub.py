"""Read TF-Hub's modules: bilm-tf's graph with a mix of its layers, and no options file."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import ElmoError
from ..model.elmo_ids import NUM_BYTE_IDS
from . import bilm_tf
from .checkpoint import Checkpoint
from .finding import Choices
from .tensor_bundle import read_variables
from .tensors import Tensors
from .tf_checkpoint import hdf5_name
from .torch_layers import USUAL

KIND = "TF-Hub module"
INDEX = "variables.index"

_BILM = "bilm/"
_MIX = "aggregation/"


def read(index: Path, choices: Choices) -> Checkpoint:
    variables = read_variables(index)
    arrays = {hdf5_name(name): array for name, array in variables.items() if not name.startswith(_MIX)}
    if not any(name.startswith(_BILM) for name in variables):
        raise ElmoError(f"{index} is not of an ELMo module: no variable's name begins with {_BILM}.")
    if len(arrays.get("char_embed", ())) == NUM_BYTE_IDS:  # the graph for inference puts a row for padding in front
        arrays["char_embed"] = arrays["char_embed"][1:]

    options = None
    if not choices.options:
        options = _options(Tensors(arrays, index))
        message = f"A module has no options file, so it gets AllenAI's: {USUAL}. If it had others, give --options."
        warnings.warn(message, stacklevel=1)
    checkpoint = bilm_tf.of_arrays(arrays, index, choices, options)

    mix = Tensors({name: np.ravel(array) for name, array in variables.items() if name.startswith(_MIX)}, index)
    if mix.unread:
        weights = mix.take(f"{_MIX}weights", checkpoint.config.num_hidden_layers + 1).tolist()
        gamma = mix.take(f"{_MIX}scaling", 1).item()
        mix.finish()
        checkpoint.config.learned_mixes = {"aggregation": {"weights": weights, "gamma": gamma, "layer_norm": False}}
    return checkpoint


def _options(tensors: Tensors) -> dict[str, Any]:
    """The sizes that the tensors show, and the published models' values for the rest."""
    cells, size = tensors.shape(f"{bilm_tf.LSTM.format(0, 0)}/W_P_0", 2)
    layers = tensors.count(bilm_tf.LSTM.format(0, "{}") + "/B")
    convolutions = [tensors.shape(f"CNN/W_cnn_{i}", 4) for i in range(max(1, tensors.count("CNN/W_cnn_{}")))]
    lstm = {"dim": cells, "projection_dim": size, "n_layers": layers}
    cnn = {
        "filters": [[width, count] for _, width, _, count in convolutions],
        "embedding": {"dim": convolutions[0][2]},
        "n_highway": tensors.count("CNN_high_{}/b_carry"),
    }
    return {
        "lstm": lstm | {"cell_clip": 3, "proj_clip": 3, "use_skip_connections": True},
        "char_cnn": cnn | {"activation": "relu", "max_characters_per_token": 50},
    }
