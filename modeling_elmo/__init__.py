"""ELMo as a Hugging Face model. Once this package is imported, the Auto classes know it."""

from typing import TYPE_CHECKING

from . import forking as forking  # which must hear of every fork from now on
from .lazy_imports import import_on_use
from .loading.registration import register_on_import
from .model.elmo_heads import HEADS
from .progress import set_up_logging

__version__ = "0.4.0"

_MODULE_OF = {
    "ElmoConfig": ".model.configuration_elmo",
    "ElmoEmbeddingBlock": ".model.modeling_elmo_block",
    "ElmoError": ".errors",
    "ElmoModel": ".model.modeling_elmo_bilm",
    "ElmoState": ".model.elmo_encoder",
    "ElmoTokenizer": ".model.tokenization_elmo",
    "Embedder": ".inference.embedder",
    "Embedding": ".formats.records",
    "LayerCache": ".model.elmo_layer_cache",
    "PlainElmo": ".exporters.plain_bilm",
    "Predictor": ".inference.predictor",
    "Redactor": ".inference.redaction",
    "ScalarMix": ".model.elmo_scalar_mix",
    "Scorer": ".inference.scorer",
    "TextRecord": ".formats.records",
    "bundled_model": ".loading.locations",
    "convert": ".converters",
    "export": ".exporters.exporting",
    "read_texts": ".formats.inputs",
    "train": ".finetuning.driver",
    **{head.name: f".model.{head.file}" for head in HEADS},
}

if TYPE_CHECKING:
    from .converters import convert as convert
    from .errors import ElmoError as ElmoError
    from .exporters.exporting import export as export
    from .exporters.plain_bilm import PlainElmo as PlainElmo
    from .finetuning.driver import train as train
    from .formats.inputs import read_texts as read_texts
    from .formats.records import Embedding as Embedding
    from .formats.records import TextRecord as TextRecord
    from .inference.embedder import Embedder as Embedder
    from .inference.predictor import Predictor as Predictor
    from .inference.redaction import Redactor as Redactor
    from .inference.scorer import Scorer as Scorer
    from .loading.locations import bundled_model as bundled_model
    from .model.configuration_elmo import ElmoConfig as ElmoConfig
    from .model.elmo_encoder import ElmoState as ElmoState
    from .model.elmo_layer_cache import LayerCache as LayerCache
    from .model.elmo_scalar_mix import ScalarMix as ScalarMix
    from .model.modeling_elmo_answering import ElmoForQuestionAnswering as ElmoForQuestionAnswering
    from .model.modeling_elmo_bilm import ElmoForLanguageModeling as ElmoForLanguageModeling
    from .model.modeling_elmo_bilm import ElmoModel as ElmoModel
    from .model.modeling_elmo_block import ElmoEmbeddingBlock as ElmoEmbeddingBlock
    from .model.modeling_elmo_classification import ElmoForSequenceClassification as ElmoForSequenceClassification
    from .model.modeling_elmo_coreference import ElmoForCoreference as ElmoForCoreference
    from .model.modeling_elmo_tagging import ElmoForSemanticRoleLabeling as ElmoForSemanticRoleLabeling
    from .model.modeling_elmo_tagging import ElmoForTokenClassification as ElmoForTokenClassification
    from .model.tokenization_elmo import ElmoTokenizer as ElmoTokenizer
else:
    __all__ = sorted(_MODULE_OF)
    __getattr__, __dir__ = import_on_use(__name__, _MODULE_OF)

set_up_logging()
register_on_import()
