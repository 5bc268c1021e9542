"""Importing this module makes the Auto classes know `model_type = "elmo"`."""

from transformers import AutoConfig, AutoModel, AutoModelForPreTraining, AutoModelForTokenClassification, AutoTokenizer

from .model.configuration_elmo import ElmoConfig
from .model.modeling_bilm import ElmoModel
from .model.modeling_language import ElmoForLanguageModeling
from .model.modeling_tagging import ElmoForTokenClassification
from .model.tokenization_elmo import ElmoTokenizer

AutoConfig.register(ElmoConfig.model_type, ElmoConfig, exist_ok=True)
AutoTokenizer.register(ElmoConfig, ElmoTokenizer, exist_ok=True)
AutoModel.register(ElmoConfig, ElmoModel, exist_ok=True)
AutoModelForPreTraining.register(ElmoConfig, ElmoForLanguageModeling, exist_ok=True)
AutoModelForTokenClassification.register(ElmoConfig, ElmoForTokenClassification, exist_ok=True)
