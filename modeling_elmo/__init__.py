"""ELMo as a Hugging Face model. Importing this package registers it with the Auto classes."""

import sys
from pathlib import Path

__all__ = [
    "ElmoConfig",
    "ElmoError",
    "ElmoForLanguageModeling",
    "ElmoForTokenClassification",
    "ElmoModel",
    "ElmoState",
    "ElmoTokenizer",
    "Embedder",
    "Embedding",
    "ScalarMix",
    "Scorer",
    "convert",
]


def _is_the_command() -> bool:
    """Whether this process is `elmo` or `python -m modeling_elmo`, which must not wait for torch to print help."""
    program = sys.argv[0] if sys.argv else ""
    if program == "-m":
        return sys.orig_argv[-len(sys.argv)] == __name__
    return Path(program).name in ("elmo", "elmo.exe")


if not _is_the_command():
    from . import registration  # noqa: F401
    from .conversion import convert
    from .embedding.embedder import Embedder, Embedding
    from .errors import ElmoError
    from .model.configuration_elmo import ElmoConfig
    from .model.encoder import ElmoState
    from .model.modeling_bilm import ElmoModel
    from .model.modeling_language import ElmoForLanguageModeling
    from .model.modeling_tagging import ElmoForTokenClassification
    from .model.scalar_mix import ScalarMix
    from .model.tokenization_elmo import ElmoTokenizer
    from .scoring import Scorer
