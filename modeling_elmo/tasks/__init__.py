"""What the scripts in examples/ share: readers, encoding, metrics and training."""

from ..files.figures import open_figure
from ..inference.predictor import clusters_of
from ..readers.columns import TaggedSentence, read_tagged
from ..readers.labelled import Labelled, read_labelled, read_pairs
from ..readers.ontonotes import CoreferenceDocument, RoleSentence, read_coreference, read_roles
from ..readers.squad import Question, read_questions
from ..text.features import collate, encode_rows
from ..text.passages import best_answer, passage_windows
from ..text.split_text import Text
from ..text.tag_schemes import is_span_scheme, to_iob2
from ..training.classifier import run_classifier
from ..training.experiment import Experiment, run_script
from ..training.trainer import ElmoTrainer
from ..training.word_vectors import add_word_vectors
from .arguments import DataArguments, given_settings
from .metrics import load_metric, score_answers, score_clusters, score_roles

__all__ = [
    "CoreferenceDocument",
    "DataArguments",
    "ElmoTrainer",
    "Experiment",
    "Labelled",
    "Question",
    "RoleSentence",
    "TaggedSentence",
    "Text",
    "add_word_vectors",
    "best_answer",
    "clusters_of",
    "collate",
    "encode_rows",
    "given_settings",
    "is_span_scheme",
    "load_metric",
    "open_figure",
    "passage_windows",
    "read_coreference",
    "read_labelled",
    "read_pairs",
    "read_questions",
    "read_roles",
    "read_tagged",
    "run_classifier",
    "run_script",
    "score_answers",
    "score_clusters",
    "score_roles",
    "to_iob2",
]
