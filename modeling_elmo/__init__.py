"""ELMo as a Hugging Face model. Importing this package registers it with the Auto classes."""

import os
import sys
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from .lazy_imports import import_on_use
from .model.heads import HEADS

__version__ = "0.2.0"

_MODULE_OF = {
    "ElmoConfig": ".model.configuration_elmo",
    "ElmoEmbeddingBlock": ".model.embedding_block",
    "ElmoError": ".errors",
    "ElmoModel": ".model.modeling_bilm",
    "ElmoState": ".model.encoder",
    "ElmoTokenizer": ".model.tokenization_elmo",
    "Embedder": ".inference.embedder",
    "Embedding": ".inference.results",
    "LayerCache": ".model.layer_cache",
    "PlainElmo": ".deployment.plain_bilm",
    "Predictor": ".inference.predictor",
    "ScalarMix": ".model.scalar_mix",
    "Scorer": ".inference.scorer",
    "TextRecord": ".readers.text_records",
    "bundled_model": ".storage.locations",
    "convert": ".conversion",
    "export": ".exports",
    "read_texts": ".readers.texts",
    "train": ".training.workflow",
    **{head.name: f".model.{head.file}" for head in HEADS},
}

if TYPE_CHECKING:
    from .conversion import convert as convert
    from .deployment.plain_bilm import PlainElmo as PlainElmo
    from .errors import ElmoError as ElmoError
    from .exports import export as export
    from .inference.embedder import Embedder as Embedder
    from .inference.predictor import Predictor as Predictor
    from .inference.results import Embedding as Embedding
    from .inference.scorer import Scorer as Scorer
    from .model.configuration_elmo import ElmoConfig as ElmoConfig
    from .model.embedding_block import ElmoEmbeddingBlock as ElmoEmbeddingBlock
    from .model.encoder import ElmoState as ElmoState
    from .model.heads import *  # noqa: F403
    from .model.layer_cache import LayerCache as LayerCache
    from .model.modeling_bilm import ElmoModel as ElmoModel
    from .model.scalar_mix import ScalarMix as ScalarMix
    from .model.tokenization_elmo import ElmoTokenizer as ElmoTokenizer
    from .readers.text_records import TextRecord as TextRecord
    from .readers.texts import read_texts as read_texts
    from .storage.locations import bundled_model as bundled_model
    from .training.workflow import train as train
else:
    __all__ = sorted(_MODULE_OF)
    __getattr__, __dir__ = import_on_use(__name__, _MODULE_OF)


def _is_the_command() -> bool:
    """Whether this process is `elmo` or `python -m modeling_elmo`, which must not wait for torch to print help."""
    program = sys.argv[0] if sys.argv else ""
    if program == "-m":
        return sys.orig_argv[-len(sys.argv)] == __name__
    if Path(program).stem != "elmo":
        return False
    # A user's own script may have that name too. The command is the one that was installed with the package.
    installed = (file for found in metadata.distributions(name="modeling-elmo") for file in found.files or ())
    commands = {Path(file.locate()).resolve().with_suffix("") for file in installed if file.stem == "elmo"}
    return Path(program).resolve().with_suffix("") in commands


def _use_one_thread() -> None:
    """torch's threads don't survive a fork, and a worker of `datasets.map` would wait for them forever."""
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_use_one_thread)

if not _is_the_command():
    from .storage import registration  # noqa: F401
