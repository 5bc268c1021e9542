"""Write a model as options.json + HDF5, for AllenNLP."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..converters.bilm_tf import LSTM, reorder_gates
from ..errors import ElmoError
from ..files.reading import StrPath
from ..files.writing import create_hdf5
from ..loading.folders import load_bilm
from ..model.configuration_elmo import ElmoConfig
from ..model.elmo_ids import NUM_BYTE_IDS
from ..model.modeling_elmo_bilm import ElmoForLanguageModeling

ALLENNLP_WIDTH = 50

Weights = dict[str, Tensor]


def write_for_allennlp(model: StrPath | None, folder: Path, zero_start: bool) -> None:
    """Write options.json and weights.hdf5, and any softmax as softmax_weights.hdf5 and vocab.txt."""
    loaded, tokenizer = load_bilm(model)
    config = loaded.config
    weights = loaded.base_model.state_dict()
    reason = why_not_for_allennlp(config)
    if config.num_hidden_layers > 1 and not config.use_residual:
        reason = reason or "it has no residual connections, and AllenNLP always adds them"
    if not zero_start and (weights["encoder.start_hidden"].any() or weights["encoder.start_cell"].any()):
        reason = reason or "it has a warm start state, and AllenNLP starts from zero. --zero-start leaves it out"
    if reason:
        raise ElmoError(f"{model} cannot be written for AllenNLP: {reason}.")

    (folder / "options.json").write_text(json.dumps(_options(config), indent=2) + "\n")
    _write(folder / "weights.hdf5", dict(_character_encoder(weights, config)) | dict(_lstms(weights, config)))
    if isinstance(loaded, ElmoForLanguageModeling):
        words = tokenizer.convert_ids_to_tokens(list(range(config.vocab_size)))
        (folder / "vocab.txt").write_text("".join(f"{word}\n" for word in words), "utf-8", newline="\n")
        softmax = {"softmax/W": loaded.softmax.weight, "softmax/b": loaded.softmax.bias}
        _write(folder / "softmax_weights.hdf5", softmax)


def why_not_for_allennlp(config: ElmoConfig) -> str | None:
    """Why the ids of AllenNLP's `batch_to_ids` are not what this model reads, if they are not."""
    if config.word_embedding_size:
        return "it reads word ids, and AllenNLP's ELMo only characters"
    if config.num_characters != NUM_BYTE_IDS:
        return "it reads code points, and AllenNLP's ELMo bytes"
    if config.max_characters_per_token != ALLENNLP_WIDTH:
        return f"its words are {config.max_characters_per_token} characters wide, and AllenNLP's {ALLENNLP_WIDTH}"
    return None


def _options(config: ElmoConfig) -> dict[str, Any]:
    return {
        "bidirectional": True,
        "lstm": {
            "dim": config.cell_size,
            "projection_dim": config.projection_size,
            "n_layers": config.num_hidden_layers,
            "cell_clip": config.cell_clip,
            "proj_clip": config.projection_clip if config.use_lstm_projection else None,
            "use_skip_connections": True,
        },
        "char_cnn": {
            "activation": config.char_activation,
            "embedding": {"dim": config.char_embedding_size},
            "filters": config.char_filters,
            "max_characters_per_token": config.max_characters_per_token,
            "n_characters": config.num_characters,
            "n_highway": config.num_highway_layers,
        },
    }


def _character_encoder(weights: Weights, config: ElmoConfig) -> Iterator[tuple[str, Tensor]]:
    """AllenNLP needs both projections, so here and in `_lstms` a missing one becomes the identity."""
    yield "char_embed", weights["token_encoder.cnn.embedding"][1:]
    for i, bias in enumerate(weights["token_encoder.cnn.bias"].split([count for _, count in config.char_filters])):
        yield f"CNN/W_cnn_{i}", weights[f"token_encoder.cnn.filters.{i}"].permute(1, 2, 0)[None]
        yield f"CNN/b_cnn_{i}", bias
    for i in range(config.num_highway_layers):
        name = f"token_encoder.highways.{i}.transform_and_gate"
        halves = weights[f"{name}.weight"].chunk(2), weights[f"{name}.bias"].chunk(2)
        for part, weight, bias in zip(("transform", "carry"), *halves, strict=True):
            yield f"CNN_high_{i}/W_{part}", weight.T
            yield f"CNN_high_{i}/b_{part}", bias
    yield "CNN_proj/W_proj", weights.get("token_encoder.projection.weight", torch.eye(config.projection_size)).T
    yield "CNN_proj/b_proj", weights.get("token_encoder.projection.bias", torch.zeros(config.projection_size))


def _lstms(weights: Weights, config: ElmoConfig) -> Iterator[tuple[str, Tensor]]:
    for direction, stack in enumerate(("forward_layers", "backward_layers")):
        for layer in range(config.num_hidden_layers):
            ours = f"encoder.{stack}.{layer}"
            theirs = LSTM.format(direction, layer)
            kernel = torch.cat([weights[f"{ours}.from_input.weight"], weights[f"{ours}.from_hidden.weight"]], dim=1)
            bias = weights[f"{ours}.from_input.bias"].clone()
            bias[config.cell_size : 2 * config.cell_size] -= 1
            yield f"{theirs}/W_0", reorder_gates(kernel).T
            yield f"{theirs}/B", reorder_gates(bias)
            yield f"{theirs}/W_P_0", weights.get(f"{ours}.projection.weight", torch.eye(config.projection_size)).T


def _write(path: Path, tensors: Weights) -> None:
    with create_hdf5(path) as file:
        for name, tensor in tensors.items():
            file[name] = tensor.detach().contiguous().numpy()
