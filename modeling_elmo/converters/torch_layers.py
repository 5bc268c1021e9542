"""The layers of AllenNLP's ELMo, which ELMoForManyLangs copied. Their sizes are read from the tensors."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..errors import ElmoError
from ..model.configuration_elmo import ElmoConfig
from .tensors import Tensors

Named = Iterator[tuple[str, Tensor]]

USUAL = "both clips at 3, ReLU after the convolutions, and words of 50 characters"  # the defaults of `ElmoConfig`


def lstm_sizes(tensors: Tensors) -> dict[str, Any]:
    size, cells = tensors.shape("forward_layer_0.state_projection.weight", 2)
    layers = tensors.count("forward_layer_{}.input_linearity.weight")
    return {"cell_size": cells, "projection_size": size, "num_hidden_layers": layers}


def cnn_sizes(tensors: Tensors, convolution: str, highway: str) -> dict[str, Any]:
    """`convolution` and `highway` are the layers' names, with {} for their numbers."""
    count = max(1, tensors.count(f"{convolution}.weight"))
    shapes = [tensors.shape(f"{convolution.format(i)}.weight", 3) for i in range(count)]
    return {
        "char_filters": [[width, filters] for filters, _, width in shapes],
        "char_embedding_size": shapes[0][1],
        "num_highway_layers": tensors.count(f"{highway}.weight"),
    }


def config_of(settings: dict[str, Any], source: Path) -> ElmoConfig:
    try:
        return ElmoConfig(**settings)
    except ValueError as error:
        raise ElmoError(f"{source}: {error}") from error


def lstms(tensors: Tensors, config: ElmoConfig) -> Named:
    cells = config.cell_size
    size = config.projection_size
    for direction in ("forward", "backward"):
        for layer in range(config.num_hidden_layers):
            ours = f"encoder.{direction}_layers.{layer}"
            theirs = f"{direction}_layer_{layer}"
            yield f"{ours}.from_input.weight", tensors.take(f"{theirs}.input_linearity.weight", 4 * cells, size)
            yield f"{ours}.from_input.bias", tensors.take(f"{theirs}.state_linearity.bias", 4 * cells)
            yield f"{ours}.from_hidden.weight", tensors.take(f"{theirs}.state_linearity.weight", 4 * cells, size)
            yield f"{ours}.projection.weight", tensors.take(f"{theirs}.state_projection.weight", size, cells)


def cnn(tensors: Tensors, config: ElmoConfig, convolution: str, highway: str) -> Named:
    biases = []
    features = config.num_filters
    for i, (width, count) in enumerate(config.char_filters):
        weight = tensors.take(f"{convolution.format(i)}.weight", count, config.char_embedding_size, width)
        yield f"token_encoder.cnn.filters.{i}", weight.transpose(1, 2)
        biases.append(tensors.take(f"{convolution.format(i)}.bias", count))
    yield "token_encoder.cnn.bias", torch.cat(biases)

    # Their gate weights the input, and ours the transformed branch: 1 - σ(x) = σ(-x).
    for i in range(config.num_highway_layers):
        for part, shape in (("weight", (2 * features, features)), ("bias", (2 * features,))):
            transform, gate = tensors.take(f"{highway.format(i)}.{part}", *shape).chunk(2)
            yield f"token_encoder.highways.{i}.transform_and_gate.{part}", torch.cat([transform, -gate])


def projection(tensors: Tensors, config: ElmoConfig, name: str) -> Named:
    features = config.word_embedding_size + config.num_filters
    yield "token_encoder.projection.weight", tensors.take(f"{name}.weight", config.projection_size, features)
    yield "token_encoder.projection.bias", tensors.take(f"{name}.bias", config.projection_size)
