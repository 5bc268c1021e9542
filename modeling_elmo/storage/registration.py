"""Importing this module makes the Auto classes know `model_type = "elmo"`."""

import transformers

from ..model.configuration_elmo import ElmoConfig
from ..model.modeling_answering import ElmoForQuestionAnswering
from ..model.modeling_bilm import ElmoModel
from ..model.modeling_classification import ElmoForSequenceClassification
from ..model.modeling_language import ElmoForLanguageModeling
from ..model.modeling_tagging import ElmoForTokenClassification
from ..model.tokenization_elmo import ElmoTokenizer

transformers.AutoConfig.register(ElmoConfig.model_type, ElmoConfig, exist_ok=True)
transformers.AutoTokenizer.register(ElmoConfig, ElmoTokenizer, exist_ok=True)
transformers.AutoModel.register(ElmoConfig, ElmoModel, exist_ok=True)
transformers.AutoModelForPreTraining.register(ElmoConfig, ElmoForLanguageModeling, exist_ok=True)
transformers.AutoModelForQuestionAnswering.register(ElmoConfig, ElmoForQuestionAnswering, exist_ok=True)
transformers.AutoModelForSequenceClassification.register(ElmoConfig, ElmoForSequenceClassification, exist_ok=True)
transformers.AutoModelForTokenClassification.register(ElmoConfig, ElmoForTokenClassification, exist_ok=True)
