"""Read the biLM and its learned mixes from a trained AllenNLP model, or from any program's state dict."""

import re
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from ..errors import ElmoError
from ..files.reading import read_json
from ..model.configuration_elmo import ElmoConfig
from . import own_layers, torch_layers
from .checkpoint import Checkpoint
from .download import PUBLISHED
from .finding import Choices, files_in
from .tensors import Tensors, is_state_dict, read_state_dict

KIND = "AllenNLP model"
TOKEN_EMBEDDER = "_token_embedder."
CHARACTERS = f"{TOKEN_EMBEDDER}_char_embedding_weights"

_LAYERS = "_token_embedder.char_conv_{}", "_token_embedder._highways._layers.{}"

Arrays = Mapping[str, np.ndarray]


def weights_of(source: Path) -> Path | None:
    """An archive has weights.th, and a training folder best.th."""
    candidates = [source / "weights.th", source / "best.th"] if source.is_dir() else [source]
    return next((file for file in candidates if (file.suffix == ".th" and file.is_file()) or is_state_dict(file)), None)


def read(weights: Path, choices: Choices) -> Checkpoint:
    arrays = read_state_dict(weights)
    described = weights.with_name("config.json")
    prefixes = _prefixes(arrays, choices.prefix, weights)
    tensors = tensors_under(prefixes[0], arrays, weights)
    entries = list(_elmo_entries(read_json(described))) if described.is_file() else []
    settings = _options(weights.parent, entries, choices.options)
    is_ours = own_layers.CHARACTERS in tensors
    if is_ours:
        settings |= own_layers.sizes(tensors)
    else:
        settings |= (
            torch_layers.lstm_sizes(tensors) | torch_layers.cnn_sizes(tensors, *_LAYERS) | {"use_residual": True}
        )

    layer_norm = any(entry.get("do_layer_norm") for entry in entries)
    if layer_norm:
        warnings.warn("These mixes normalised each batch as a whole; ScalarMix normalises each word.", stacklevel=1)
    everything = Tensors(arrays, weights)
    layers = settings["num_hidden_layers"] + 1
    settings["learned_mixes"] = {
        name: {
            "weights": _mix_weights(everything, name, layers),
            "gamma": everything.take(f"{name}.gamma", 1).item(),
            "layer_norm": layer_norm,
        }
        for name in (name.removesuffix(".gamma") for name in arrays if re.search(r"scalar_mix_\d+\.gamma$", name))
        if f"{name.rpartition('scalar_mix_')[0]}_elmo_lstm." in prefixes
    }
    config = torch_layers.config_of(settings, weights)
    return Checkpoint(config, (own_layers.weights if is_ours else bilm_weights)(tensors, config))


def _mix_weights(tensors: Tensors, name: str, layers: int) -> list[float]:
    if f"{name}.weights" in tensors:  # as version 0.1 saved them
        return tensors.take(f"{name}.weights", layers).tolist()
    return [tensors.take(f"{name}.scalar_parameters.{j}", 1).item() for j in range(layers)]


def tensors_under(prefix: str, arrays: Arrays, source: Path) -> Tensors:
    """Those of one `_ElmoBiLm`, less the word vectors that it may have cached."""
    own = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
    own.pop("_word_embedding.weight", None)
    return Tensors({name.removeprefix("_elmo_lstm."): array for name, array in own.items()}, source)


def token_encoder_weights(tensors: Tensors, config: ElmoConfig) -> dict[str, Tensor]:
    characters = tensors.take_bytes(CHARACTERS, config.char_embedding_size, config.num_characters)
    return {
        "token_encoder.cnn.embedding": characters,
        **dict(torch_layers.cnn(tensors, config, *_LAYERS)),
        **dict(torch_layers.projection(tensors, config, "_token_embedder._projection")),
    }


def bilm_weights(tensors: Tensors, config: ElmoConfig) -> dict[str, Tensor]:
    bilm = token_encoder_weights(tensors, config) | dict(torch_layers.lstms(tensors, config))
    tensors.finish()
    return bilm


def _prefixes(arrays: Arrays, wanted: str, weights: Path) -> list[str]:
    """Where the biLM is. A model may hold several copies of one."""
    endings = CHARACTERS, own_layers.CHARACTERS
    found = [name.removesuffix(ending) for name in arrays for ending in endings if name.endswith(ending)]
    if not found:
        raise ElmoError(f"{weights} has no ELMo biLM with a character CNN: no tensor's name ends in {CHARACTERS}.")
    chosen = [prefix for prefix in found if prefix.startswith(wanted)]
    copies = [tensors_under(prefix, arrays, weights).unread for prefix in chosen]
    if not copies or not all(
        np.array_equal(array, copy.get(name, ())) for copy in copies[1:] for name, array in copies[0].items()
    ):
        raise ElmoError(f"Choose one of the biLMs in {weights} with --prefix: {' or '.join(found)}")
    return chosen


def _elmo_entries(described: Any) -> Iterator[dict[str, Any]]:
    """The parts of config.json that set up an `Elmo`."""
    waiting = [described]
    for value in waiting:
        if isinstance(value, dict) and "options_file" in value:
            yield value
        elif isinstance(value, dict | list):
            waiting += value.values() if isinstance(value, dict) else value


def _options(folder: Path, entries: list[dict[str, Any]], given: Path | None) -> dict[str, Any]:
    """The settings that the tensors don't show. Only archives of AllenNLP 0.9 and before hold their file."""
    names = [str(entry["options_file"]) for entry in entries]
    files = [given] if given else files_in(folder, "fta/*options_file", "*options*.json")
    if not files:
        if not any(f"elmo_{published}_options" in name for name in names for published in PUBLISHED.values()):
            missing = f"its options file ({names[0]})" if names else "its options file"
            warnings.warn(
                f"The model came without {missing}, so it gets AllenAI's: "
                f"{torch_layers.USUAL}. If it had others, give --options.",
                stacklevel=1,
            )
        return {}
    found = [_read_options(file) for file in files]
    if any(other != found[0] for other in found):
        raise ElmoError(f"{files[0].parent} has options files that differ. Name the right one with --options.")
    return found[0]


def _read_options(path: Path) -> dict[str, Any]:
    options = read_json(path)
    try:
        lstm = options["lstm"]
        cnn = options["char_cnn"]
        return {
            "cell_clip": lstm.get("cell_clip") or None,
            "projection_clip": lstm.get("proj_clip") or None,
            "use_residual": bool(lstm.get("use_skip_connections")),
            "char_activation": cnn["activation"],
            "max_characters_per_token": cnn["max_characters_per_token"],
        }
    except (KeyError, TypeError, AttributeError) as error:
        raise ElmoError(f"{path} is not an ELMo options file, with the parts lstm and char_cnn.") from error
