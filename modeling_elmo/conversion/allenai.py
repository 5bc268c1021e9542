"""Read options.json + HDF5, as bilm-tf wrote them and AllenAI published them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch
from torch import Tensor

from ..errors import ElmoError
from ..files.reading import diagnose, read_json
from ..files.vocabulary import read_vocabulary
from ..model.configuration_elmo import ElmoConfig
from ..model.tokenization_elmo import BOS, EOS, UNK
from .checkpoint import Checkpoint


def read(source: Path, options: Path | None, vocab: Path | None) -> Checkpoint:
    weights = source if source.is_file() else _only(weight_files(source), source, "HDF5 weights file", "as the source")
    options = options or _options_beside(weights)
    tensors = _Tensors(weights, options)

    words: list[str] = []
    rows: list[int] = []
    if "softmax/W" in tensors.unread or "embedding" in tensors.unread:
        vocab = vocab or _only(_files(weights.parent, "*vocab*"), weights.parent, "vocabulary", "with --vocab")
        words, rows = _words_and_rows(vocab)
    config = _read_options(options, len(words))

    bilm = dict(_lstms(tensors, config))
    if config.char_filters:
        bilm |= _character_encoder(tensors, config)
    else:
        embedding = tensors.take("embedding", len(words), config.projection_size, sized_by=vocab)
        bilm["token_encoder.word_embedding.weight"] = embedding[rows]
    softmax = {}
    if "softmax/W" in tensors.unread:
        softmax["weight"] = tensors.take("softmax/W", len(words), config.projection_size, sized_by=vocab)[rows]
        softmax["bias"] = tensors.take("softmax/b", len(words), sized_by=vocab)[rows]
    if tensors.unread:
        raise ElmoError(
            f"{weights} has tensors that {options} has no use for: {', '.join(sorted(tensors.unread)[:4])}. "
            "Do the two files belong together?"
        )
    return Checkpoint(config, bilm, softmax, words)


def _character_encoder(tensors: "_Tensors", config: ElmoConfig) -> Iterator[tuple[str, Tensor]]:
    size, features = config.char_embedding_size, config.num_filters
    characters = tensors.take("char_embed", config.num_characters - 1, size)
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
        name, parts = f"token_encoder.highways.{i}.transform_and_gate", ("transform", "carry")
        yield f"{name}.weight", torch.cat([tensors.take(f"CNN_high_{i}/W_{p}", features, features).T for p in parts])
        yield f"{name}.bias", torch.cat([tensors.take(f"CNN_high_{i}/b_{p}", features) for p in parts])
    if config.use_token_projection:
        yield "token_encoder.projection.weight", tensors.take("CNN_proj/W_proj", features, config.projection_size).T
        yield "token_encoder.projection.bias", tensors.take("CNN_proj/b_proj", config.projection_size)


def _lstms(tensors: "_Tensors", config: ElmoConfig) -> Iterator[tuple[str, Tensor]]:
    cells, size = config.cell_size, config.projection_size
    for direction, stack in enumerate(("forward_layers", "backward_layers")):
        for layer in range(config.num_hidden_layers):
            ours, theirs = f"encoder.{stack}.{layer}", f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"
            if config.num_hidden_layers == 1 and f"{theirs}/B" not in tensors.unread:
                theirs = f"RNN_{direction}/RNN/LSTMCell"
            kernel = _reorder_gates(tensors.take(f"{theirs}/W_0", 2 * size, 4 * cells).T)
            bias = _reorder_gates(tensors.take(f"{theirs}/B", 4 * cells))
            bias[cells : 2 * cells] += 1  # TensorFlow adds this to the forget gate at run time
            yield f"{ours}.from_input.weight", kernel[:, :size]
            yield f"{ours}.from_input.bias", bias
            yield f"{ours}.from_hidden.weight", kernel[:, size:]
            if config.use_lstm_projection:
                yield f"{ours}.projection.weight", tensors.take(f"{theirs}/W_P_0", cells, size).T


def _reorder_gates(gates: Tensor) -> Tensor:
    """TensorFlow has the candidate before the forget gate, and torch after it."""
    input_gate, candidate, forget_gate, output_gate = gates.chunk(4)
    return torch.cat([input_gate, forget_gate, candidate, output_gate])


def _read_options(path: Path, vocab_size: int) -> ElmoConfig:
    options = read_json(path)
    try:
        if not options.get("bidirectional", True):
            raise ValueError("it describes a one-direction language model, and ELMo needs both directions.")
        lstm, cnn = options["lstm"], options.get("char_cnn")
        settings: dict[str, Any] = {
            "cell_size": lstm["dim"],
            "projection_size": lstm["projection_dim"],
            "num_hidden_layers": lstm.get("n_layers", 1),
            "cell_clip": lstm.get("cell_clip"),
            "projection_clip": lstm.get("proj_clip"),
            "use_residual": bool(lstm.get("use_skip_connections")),
            "use_lstm_projection": lstm["dim"] != lstm["projection_dim"],
        }
        if cnn is None:
            settings.update(char_filters=[], word_embedding_size=lstm["projection_dim"], use_token_projection=False)
        else:  # n_characters is not read: it says 261 or 262 for the same weights
            settings.update(
                char_filters=cnn["filters"],
                char_embedding_size=cnn["embedding"]["dim"],
                char_activation=cnn["activation"],
                max_characters_per_token=cnn["max_characters_per_token"],
                num_highway_layers=cnn.get("n_highway") or 0,
                use_token_projection=ElmoConfig(char_filters=cnn["filters"]).num_filters != lstm["projection_dim"],
            )
        return ElmoConfig(vocab_size=vocab_size, **settings)
    except KeyError as error:
        raise ElmoError(f"{path} is not an ELMo options file: it lacks the key {error}.") from error
    except (AttributeError, TypeError) as error:
        raise ElmoError(f"{path} is not an ELMo options file: a value has the wrong form ({error}).") from error
    except ValueError as error:
        raise ElmoError(f"{path}: {error}") from error


def _words_and_rows(path: Path) -> tuple[list[str], list[int]]:
    """The words with the three markers first, and the row that each has in the source's tensors."""
    listed = read_vocabulary(path)
    rows = {word: row for row, word in enumerate(listed)}
    for marker in (BOS, EOS, UNK):
        if marker not in rows:
            raise ElmoError(f"{path} is not a bilm-tf vocabulary: it has no line {marker}.")
    words = list(dict.fromkeys([BOS, EOS, UNK, *listed]))
    return words, [rows[word] for word in words]


class _Tensors:
    """The arrays of an HDF5 file. Each is taken once, so that any left over can be reported."""

    def __init__(self, path: Path, options: Path) -> None:
        self.path, self.options = path, options
        self.unread: dict[str, np.ndarray] = {}
        try:
            with h5py.File(path, "r") as file:
                file.visititems(self._add)
        except (OSError, KeyError, RuntimeError) as error:
            cause = "is damaged or cut short. Download it again" if h5py.is_hdf5(path) else diagnose(path)
            raise ElmoError(f"{path} {cause or 'is not an HDF5 file. Unpack it, if it is an archive'}.") from error

    def _add(self, name: str, item: h5py.HLObject) -> None:
        if isinstance(item, h5py.Dataset):
            self.unread[name] = np.asarray(item)

    def take(self, name: str, *shape: int, sized_by: Path | None = None) -> Tensor:
        if name not in self.unread:
            raise ElmoError(f"{self.path} lacks {name}, which {self.options} calls for. Do the two belong together?")
        array = self.unread.pop(name)
        if array.shape != shape:
            raise ElmoError(
                f"{name} in {self.path} has shape {array.shape}, but {sized_by or self.options} calls for {shape}. "
                "Do the two belong together?"
            )
        if array.dtype.kind != "f" or not np.isfinite(array).all():
            raise ElmoError(f"{name} in {self.path} holds values that are not finite floating-point numbers.")
        return torch.from_numpy(array.astype(np.float32, copy=False))


def weight_files(folder: Path) -> list[Path]:
    """The files in a folder that may be its weights; embedding files often lie beside them."""
    files = _files(folder, "*.hdf5") + _files(folder, "*.h5")
    named = [file for file in files if "softmax" not in file.name and ("weights" in file.name or file.stem == "model")]
    return named or files


def _options_beside(weights: Path) -> Path:
    twin = weights.with_name(weights.stem.replace("weights", "options") + ".json")
    if twin.is_file():
        return twin
    return _only(_files(weights.parent, "*options*.json"), weights.parent, "options.json", "with --options")


def _files(folder: Path, pattern: str) -> list[Path]:
    return sorted(file for file in folder.glob(pattern) if file.is_file() and not file.name.startswith("."))


def _only(files: list[Path], folder: Path, what: str, how: str) -> Path:
    if len(files) != 1:
        found = f"more than one {what} ({', '.join(file.name for file in files)})" if files else f"no {what}"
        raise ElmoError(f"{folder} has {found}. Name the file {how}.")
    return files[0]
