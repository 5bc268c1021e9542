"""Tell what kind of checkpoint a path is, and read it."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..errors import ElmoError
from ..files.archives import is_archive, unpack
from . import allennlp_archive, bilm_tf, many_langs, tf_checkpoint, tf_hub
from .checkpoint import Checkpoint
from .finding import Choices


class Found(NamedTuple):
    kind: str
    read: Callable[[Path, Choices], Checkpoint]
    path: Path


def recognise(source: Path) -> Found | None:
    """A folder that has bilm-tf's dump beside its training checkpoint counts as the dump."""
    if path := many_langs.folder_of(source):
        return Found(many_langs.KIND, many_langs.read, path)
    if path := allennlp_archive.weights_of(source):
        return Found(allennlp_archive.KIND, allennlp_archive.read, path)
    has_dump = bool(bilm_tf.weight_files(source))
    if not has_dump and (path := tf_checkpoint.index_of(source)):
        if path.name == tf_hub.INDEX:
            return Found(tf_hub.KIND, tf_hub.read, path)
        return Found(tf_checkpoint.KIND, tf_checkpoint.read, path)
    if has_dump or source.is_file():
        return Found(bilm_tf.KIND, bilm_tf.read, source)
    return None


def read_checkpoint(source: Path, choices: Choices, scratch: Path | None = None) -> Checkpoint:
    """An archive is unpacked in a temporary folder, which is made inside `scratch`."""
    found = recognise(source)
    if not (found and found.kind == bilm_tf.KIND and is_archive(source)):  # torch's own files are zips too
        return _read(found or _inside(source), choices, source)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        unpack(source, Path(folder))
        try:
            return _read(recognise(Path(folder)) or _inside(Path(folder)), choices, source)
        except ElmoError as error:
            raise ElmoError(str(error).replace(folder, str(source))) from error


def _inside(folder: Path) -> Found:
    """The one checkpoint a level or two down, as in a zip that holds a folder."""
    for pattern in ("*/", "*/*/"):
        found = [some for inner in sorted(folder.glob(pattern)) if inner.is_dir() and (some := recognise(inner))]
        if len(found) > 1:
            raise ElmoError(f"{folder} holds several models, such as {found[0].path} and {found[1].path}. Name one.")
        if found:
            return found[0]
    if archives := [file for file in sorted(folder.glob("*")) if file.name.endswith((".zip", ".tar.gz", ".tgz"))]:
        raise ElmoError(f"{folder} has no unpacked checkpoint. Name an archive itself, such as {archives[0]}.")
    if (folder / "model.safetensors").is_file():
        raise ElmoError(f"{folder} is a transformers model already, and needs no converting.")
    raise ElmoError(
        f"{folder} has no checkpoint: no HDF5 weights file, no TensorFlow .index file, no weights.th of AllenNLP "
        "and no encoder.pkl of ELMoForManyLangs."
    )


def _read(found: Found, choices: Choices, source: Path) -> Checkpoint:
    if found.kind not in (bilm_tf.KIND, tf_checkpoint.KIND) and (choices.softmax or choices.vocab):
        raise ElmoError(f"--softmax and --vocab are for bilm-tf's models, and {source} is not one.")
    if choices.prefix and found.kind != allennlp_archive.KIND:
        raise ElmoError(f"--prefix is for AllenNLP's models, and {source} is not one.")
    checkpoint = found.read(found.path, choices)
    checkpoint.config.origin = f"{found.kind}: {source.absolute().name}"
    return checkpoint
