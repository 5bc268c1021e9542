"""ELMo as a Hugging Face model. Importing this package registers it with the Auto classes."""

import sys
from pathlib import Path

__all__ = [
    "ElmoConfig",
    "ElmoEmbeddingBlock",
    "ElmoError",
    "ElmoForCoreference",
    "ElmoForLanguageModeling",
    "ElmoForQuestionAnswering",
    "ElmoForSemanticRoleLabeling",
    "ElmoForSequenceClassification",
    "ElmoForTokenClassification",
    "ElmoModel",
    "ElmoState",
    "ElmoTokenizer",
    "Embedder",
    "Embedding",
    "LayerCache",
    "Predictor",
    "ScalarMix",
    "Scorer",
    "convert",
    "export",
]


def _is_the_command() -> bool:
    """Whether this process is `elmo` or `python -m modeling_elmo`, which must not wait for torch to print help."""
    program = sys.argv[0] if sys.argv else ""
    if program == "-m":
        return sys.orig_argv[-len(sys.argv)] == __name__
    return Path(program).name in ("elmo", "elmo.exe")


if not _is_the_command():
    from .conversion import convert
    from .conversion.exporting import export
    from .errors import ElmoError
    from .inference.embedder import Embedder, Embedding
    from .inference.predictor import Predictor
    from .inference.scorer import Scorer
    from .model.configuration_elmo import ElmoConfig
    from .model.embedding_block import ElmoEmbeddingBlock
    from .model.encoder import ElmoState
    from .model.layer_cache import LayerCache
    from .model.modeling_answering import ElmoForQuestionAnswering
    from .model.modeling_bilm import ElmoModel
    from .model.modeling_classification import ElmoForSequenceClassification
    from .model.modeling_coreference import ElmoForCoreference
    from .model.modeling_language import ElmoForLanguageModeling
    from .model.modeling_roles import ElmoForSemanticRoleLabeling
    from .model.modeling_tagging import ElmoForTokenClassification
    from .model.scalar_mix import ScalarMix
    from .model.tokenization_elmo import ElmoTokenizer
    from .storage import registration  # noqa: F401
