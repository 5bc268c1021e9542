"""Read bilm-tf's weights and options.json, as AllenAI and NLPL published them."""

import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..errors import ElmoError
from ..files.reading import read_json
from ..formats.vocabulary import read_rows
from ..model.configuration_elmo import ElmoConfig
from ..model.elmo_ids import BOS, EOS, UNK
from .checkpoint import Checkpoint
from .finding import Choices, files_in, options_beside, single_match, vocabularies_beside
from .tensors import Tensors, read_hdf5

KIND = "bilm-tf weights"
LSTM = "RNN_{}/RNN/MultiRNNCell/Cell{}/LSTMCell"  # of a direction and a layer


def weight_files(folder: Path) -> list[Path]:
    """The files in a folder that may be its weights; embedding files often lie beside them."""
    files = [file for file in files_in(folder, "*.hdf5", "*.h5") if not file.stem.endswith("softmax_weights")]
    named = [file for file in files if "softmax" not in file.name and ("weights" in file.name or file.stem == "model")]
    return named or files


def read(source: Path, choices: Choices) -> Checkpoint:
    weights = source
    if not source.is_file():
        weights = single_match(weight_files(source), source, "HDF5 weights file", "as the source")
    arrays = read_hdf5(weights)
    if not (choices.softmax or choices.without_softmax or "softmax/W" in arrays):
        choices = choices._replace(softmax=_softmax_beside(weights, choices.vocab))
    return of_arrays(arrays, weights, choices)


def _softmax_beside(weights: Path, vocab: Path | None) -> Path | None:
    found = [file for file in files_in(weights.parent, "*softmax*.hdf5", "*softmax*.h5") if file != weights]
    if len(weight_files(weights.parent)) > 1:
        found = [file for file in found if file.name == weights.name.replace("weights", "softmax_weights")]
    if len(found) == 1 and (vocab or len(vocabularies_beside(weights)) == 1):
        return found[0]
    if found:
        warnings.warn(f"{found[0].name} is left out. To score text with it, give --softmax and --vocab.", stacklevel=1)
    return None


def of_arrays(arrays: Mapping[str, np.ndarray], weights: Path, choices: Choices, options: Any = None) -> Checkpoint:
    """The model in these arrays, which have the HDF5 files' names and came from the file `weights`.

    `options` stand in for the options file of a source that has none.
    """
    options_file = None
    if options is None:
        options_file = choices.options or options_beside(weights)
        options = read_json(options_file)
    if choices.softmax or choices.without_softmax:
        arrays = {name: array for name, array in arrays.items() if not name.startswith("softmax/")}
    tensors = Tensors(arrays, weights, options_file)
    outer = Tensors(read_hdf5(choices.softmax), choices.softmax) if choices.softmax else tensors
    has_softmax = outer is not tensors or "softmax/W" in tensors or "softmax/b" in tensors

    words: list[str] = []
    rows: list[int] = []
    vocab = choices.vocab
    if has_softmax or "embedding" in tensors:
        how = "with --vocab" if "embedding" in tensors else "with --vocab, or add --without-softmax"
        vocab = vocab or single_match(vocabularies_beside(weights), weights.parent, "vocabulary", how)
        sizes = tensors.shape("embedding", 2) if "embedding" in tensors else outer.shape("softmax/b", 1)
        words, rows = _words_and_rows(vocab, sizes[0])
    config = _config(options, options_file or weights, tensors, len(words))

    def by_word(source: Tensors, name: str, *shape: int) -> Tensor:
        return source.take(name, len(words), *shape, sized_by=vocab)[rows]

    bilm = dict(_lstms(tensors, config))
    softmax = {}
    embedding = None
    if config.char_filters:
        bilm |= _character_encoder(tensors, config)
    else:
        embedding = bilm["token_encoder.word_embedding.weight"] = by_word(tensors, "embedding", config.projection_size)
    if has_softmax:
        tied = embedding if options.get("share_embedding_softmax") and "softmax/W" not in outer else None
        softmax["weight"] = by_word(outer, "softmax/W", config.projection_size) if tied is None else tied.clone()
        softmax["bias"] = by_word(outer, "softmax/b")
    tensors.finish()
    outer.finish()
    return Checkpoint(config, bilm, softmax, words)


def _character_encoder(tensors: Tensors, config: ElmoConfig) -> Iterator[tuple[str, Tensor]]:
    size = config.char_embedding_size
    features = config.num_filters
    characters = tensors.take_bytes("char_embed", size, config.num_characters - 1)
    yield "token_encoder.cnn.embedding", torch.cat([torch.zeros(1, size), characters])  # id 0 is padding
    biases = []
    for i, (width, count) in enumerate(config.char_filters):
        yield (
            f"token_encoder.cnn.filters.{i}",
            tensors.take(f"CNN/W_cnn_{i}", 1, width, size, count)[0].permute(2, 0, 1),
        )
        biases.append(tensors.take(f"CNN/b_cnn_{i}", count))
    yield "token_encoder.cnn.bias", torch.cat(biases)

    # TensorFlow multiplies from the right. Its "carry" gate weights the transformed branch, as ours does.
    for i in range(config.num_highway_layers):
        name = f"token_encoder.highways.{i}.transform_and_gate"
        parts = ("transform", "carry")
        yield f"{name}.weight", torch.cat([tensors.take(f"CNN_high_{i}/W_{p}", features, features).T for p in parts])
        yield f"{name}.bias", torch.cat([tensors.take(f"CNN_high_{i}/b_{p}", features) for p in parts])
    if config.use_token_projection:
        yield "token_encoder.projection.weight", tensors.take("CNN_proj/W_proj", features, config.projection_size).T
        yield "token_encoder.projection.bias", tensors.take("CNN_proj/b_proj", config.projection_size)


def _lstms(tensors: Tensors, config: ElmoConfig) -> Iterator[tuple[str, Tensor]]:
    cells = config.cell_size
    size = config.projection_size
    for direction, stack in enumerate(("forward_layers", "backward_layers")):
        for layer in range(config.num_hidden_layers):
            ours = f"encoder.{stack}.{layer}"
            theirs = LSTM.format(direction, layer)
            if config.num_hidden_layers == 1 and f"{theirs}/B" not in tensors:
                theirs = f"RNN_{direction}/RNN/LSTMCell"
            kernel = reorder_gates(tensors.take(f"{theirs}/W_0", 2 * size, 4 * cells).T)
            bias = reorder_gates(tensors.take(f"{theirs}/B", 4 * cells))
            bias[cells : 2 * cells] += 1  # TensorFlow adds this to the forget gate at run time
            yield f"{ours}.from_input.weight", kernel[:, :size]
            yield f"{ours}.from_input.bias", bias
            yield f"{ours}.from_hidden.weight", kernel[:, size:]
            if config.use_lstm_projection:
                yield f"{ours}.projection.weight", tensors.take(f"{theirs}/W_P_0", cells, size).T


def reorder_gates(gates: Tensor) -> Tensor:
    """TensorFlow has the candidate before the forget gate, and torch after it. This swaps them, either way."""
    input_gate, candidate, forget_gate, output_gate = gates.chunk(4)
    return torch.cat([input_gate, forget_gate, candidate, output_gate])


def _config(options: Any, path: Path, tensors: Tensors, vocab_size: int) -> ElmoConfig:
    """bilm-tf leaves out a projection between equal sizes. An exported model has it even so."""
    try:
        if not options.get("bidirectional", True) or "RNN/RNN/MultiRNNCell/Cell0/LSTMCell/B" in tensors:
            raise ValueError("it describes a one-direction language model, and ELMo needs both directions.")
        lstm = options["lstm"]
        cnn = options.get("char_cnn")
        settings: dict[str, Any] = {
            "cell_size": lstm["dim"],
            "projection_size": lstm["projection_dim"],
            "num_hidden_layers": lstm.get("n_layers", 1),
            "cell_clip": lstm.get("cell_clip"),
            "projection_clip": lstm.get("proj_clip"),
            "use_residual": bool(lstm.get("use_skip_connections")),
            "use_lstm_projection": lstm["dim"] != lstm["projection_dim"] or f"{LSTM.format(0, 0)}/W_P_0" in tensors,
        }
        if cnn is None:
            settings.update(char_filters=[], word_embedding_size=lstm["projection_dim"], use_token_projection=False)
        else:  # n_characters is not read: it says 261 or 262 for the same weights
            filters = ElmoConfig(char_filters=cnn["filters"]).num_filters
            settings.update(
                char_filters=cnn["filters"],
                char_embedding_size=cnn["embedding"]["dim"],
                char_activation=cnn["activation"],
                max_characters_per_token=cnn["max_characters_per_token"],
                num_highway_layers=cnn.get("n_highway") or 0,
                use_token_projection=filters != lstm["projection_dim"] or "CNN_proj/W_proj" in tensors,
            )
        return ElmoConfig(vocab_size=vocab_size, **settings)
    except KeyError as error:
        raise ElmoError(f"{path} is not an ELMo options file: it lacks the key {error}.") from error
    except (AttributeError, TypeError) as error:
        raise ElmoError(f"{path} is not an ELMo options file: a value has the wrong form ({error}).") from error
    except ValueError as error:
        raise ElmoError(f"{path}: {error}") from error


def _words_and_rows(path: Path, count: int) -> tuple[list[str], list[int]]:
    """The words with the three markers first, and the row that each has in the source's tensors.

    bilm-tf looks a repeated word up in its last row. The rows that no word reaches still count in the softmax's sum, so
    they are kept, under names that no text is split into.
    """
    listed = read_rows(path, count)
    last_rows = {word: row for row, word in enumerate(listed) if word}
    listed = [word if last_rows.get(word) == row else f"<no word {row}>" for row, word in enumerate(listed)]
    rows = {word: row for row, word in enumerate(listed)}
    for marker in (BOS, EOS, UNK):
        if marker not in rows:
            raise ElmoError(f"{path} is not a bilm-tf vocabulary: it has no line {marker}.")
    words = list(dict.fromkeys([BOS, EOS, UNK, *listed]))
    return words, [rows[word] for word in words]
