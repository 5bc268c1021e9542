"""Read the folders of ELMoForManyLangs, whose models read code points and perhaps words."""

import warnings
from pathlib import Path, PureWindowsPath
from typing import Any

import torch
from torch import Tensor

from ..errors import ElmoError
from ..files.reading import diagnose, read_json
from ..model.elmo_ids import BOS, EOS, PAD, SENTENCE_START, UNK, UNKNOWN_CHARACTER
from . import torch_layers
from .checkpoint import Checkpoint
from .finding import Choices, files_in
from .tensors import Tensors, read_state_dict

KIND = "ELMoForManyLangs model"

_PICKLES = ("token_embedder.pkl", "encoder.pkl")
_LAYERS = "convolutions.{}", "highways._layers.{}"
_WORDS = "word_emb_layer.embedding.weight"
_CHARACTERS = "char_emb_layer.embedding.weight"
_OWN_CONFIGS = ("cnn_0_100_512_4096_sample.json", "cnn_50_100_512_4096_sample.json")  # both have the usual settings
# In the order of our ids. That code opens a word with <eow>, and closes it with <bow>.
_CHARACTER_MARKERS = ("<bos>", "<eos>", "<eow>", "<bow>", "<pad>", "<oov>")
_WORD_MARKERS = {BOS: "<bos>", EOS: "<eos>", UNK: "<oov>"}


def folder_of(source: Path) -> Path | None:
    if source.is_dir():
        if any((source / name).is_file() for name in _PICKLES):
            return source
        return None
    return source.parent if source.name in _PICKLES else None


def read(folder: Path, choices: Choices) -> Checkpoint:
    embedder, encoder = (Tensors(read_state_dict(folder / name), folder / name) for name in _PICKLES)
    if any(name.startswith("char_lstm.") for name in embedder.unread):
        raise ElmoError(f"{folder} encodes characters with an LSTM (token_embedder 'lstm'), and ELMo with a CNN.")
    if "encoder.weight_ih_l0" in encoder:
        raise ElmoError(f"{folder} has a plain LSTM (encoder 'lstm'), not ELMo's two projected stacks.")

    settings: dict[str, Any] = {"char_filters": [], **torch_layers.lstm_sizes(encoder)}
    settings |= _options(folder, choices.options)
    bilm = {}
    words = list[str]()
    alphabet = None
    if _WORDS in embedder:
        words, table = _words(embedder, folder / "word.dic")
        bilm["token_encoder.word_embedding.weight"] = table
        settings |= {"vocab_size": len(words), "word_embedding_size": table.shape[1]}
    if _CHARACTERS in embedder or not words:
        alphabet, bilm["token_encoder.cnn.embedding"] = _characters(embedder, folder / "char.dic")
        settings |= torch_layers.cnn_sizes(embedder, *_LAYERS)
        settings["num_characters"] = UNKNOWN_CHARACTER + 1 + len(alphabet)
    config = torch_layers.config_of(settings, folder)

    if config.char_filters:
        bilm |= torch_layers.cnn(embedder, config, *_LAYERS)
    bilm |= torch_layers.projection(embedder, config, "projection")
    bilm |= torch_layers.lstms(encoder, config)
    embedder.finish()
    encoder.finish()
    return Checkpoint(config, bilm, words=words, tokenizer={"alphabet": alphabet, "look_up_cut_words": bool(words)})


def _words(embedder: Tensors, path: Path) -> tuple[list[str], Tensor]:
    rows, table = _dictionary(path, embedder, _WORDS, *_WORD_MARKERS.values())
    reserved = {*_WORD_MARKERS, *_WORD_MARKERS.values(), PAD, "<pad>"}
    kept = {ours: rows[theirs] for ours, theirs in _WORD_MARKERS.items()}
    kept |= {word: row for word, row in rows.items() if word not in reserved}
    return list(kept), table[list(kept.values())]


def _characters(embedder: Tensors, path: Path) -> tuple[str, Tensor]:
    rows, table = _dictionary(path, embedder, _CHARACTERS, *_CHARACTER_MARKERS)
    alphabet = "".join(token for token in rows if len(token) == 1)
    for_bytes = table.new_zeros(SENTENCE_START, table.shape[1])
    return alphabet, torch.cat([for_bytes, table[[rows[token] for token in (*_CHARACTER_MARKERS, *alphabet)]]])


def _dictionary(path: Path, embedder: Tensors, name: str, *markers: str) -> tuple[dict[str, int], Tensor]:
    """Each token's row, and the table. Crawled text leaves NULs and byte order marks here, so this is no text file."""
    if not path.is_file():
        raise ElmoError(f"{path.parent} has no {path.name}.")
    try:
        lines = [line.strip() for line in path.read_bytes().decode("utf-8-sig").split("\n")]
        entries = [line.rpartition("\t") for line in lines if line]
        rows = {token or "\u3000": int(number) for token, _, number in entries}  # as that code reads a space
    except ValueError as error:
        raise ElmoError(f"{path} {diagnose(path) or 'is not UTF-8 lines of a token, a tab and an id'}.") from error
    if missing := [marker for marker in markers if marker not in rows]:
        raise ElmoError(f"{path} {diagnose(path) or f'has no line for {missing[0]}, and may be cut short'}.")
    if not all(0 <= row < len(entries) for row in rows.values()):
        raise ElmoError(f"{path} has {len(entries):,} lines, but ids beyond them. Are some lines missing?")
    return rows, embedder.take(name, len(entries), embedder.shape(name, 2)[1], sized_by=path)


def _options(folder: Path, given: Path | None) -> dict[str, Any]:
    """The settings that the tensors don't show. `config_path` names their file, often in its author's home."""
    if given:
        return _read_options(given)
    arguments = read_json(folder / "config.json") if (folder / "config.json").is_file() else None
    written = str(arguments.get("config_path", "")) if isinstance(arguments, dict) else ""
    name = PureWindowsPath(written).name
    inside = files_in(folder, "*.json", "*/*.json")
    for path in (*(file for file in inside if file.name == name), folder / written):
        if path.suffix == ".json" and path.is_file():
            return _read_options(path)
    others = [file for file in inside if b'"token_embedder"' in file.read_bytes()]
    if len(others) == 1:
        return _read_options(others[0])
    if name not in _OWN_CONFIGS:
        warnings.warn(
            f"The file of the model's settings ({written or 'config_path'}) is not here, so it gets the usual ones: "
            f"{torch_layers.USUAL}. If it had others, give --options.",
            stacklevel=1,
        )
    return {}


def _read_options(path: Path) -> dict[str, Any]:
    options = read_json(path)
    try:
        encoder = options["encoder"]
        embedder = options["token_embedder"]
        return {
            "cell_clip": encoder.get("cell_clip") or None,
            "projection_clip": encoder.get("proj_clip") or None,
            "char_activation": embedder.get("activation", "relu"),
            "max_characters_per_token": embedder["max_characters_per_token"],
        }
    except (KeyError, TypeError, AttributeError) as error:
        raise ElmoError(f"{path} is not ELMoForManyLangs' settings, with encoder and token_embedder.") from error
