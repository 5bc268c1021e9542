"""What the scripts in examples/ share: readers, encoding, metrics and training."""

from ..features import collate, encode_rows
from ..files.figures import open_figure
from ..prediction.answers import best_answer, passage_windows
from ..prediction.predictor import clusters_of
from ..prediction.text import Text
from ..tag_schemes import is_span_scheme, to_iob2
from .arguments import DataArguments, given_settings
from .classification import run_classifier
from .columns import TaggedSentence, read_tagged
from .experiment import Experiment, run_script
from .labelled import Labelled, read_labelled, read_pairs
from .metrics import load_metric, score_answers, score_clusters, score_roles
from .ontonotes import CoreferenceDocument, RoleSentence, read_coreference, read_roles
from .squad import Question, read_questions
from .trainer import ElmoTrainer
from .vocabulary import add_word_vectors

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
