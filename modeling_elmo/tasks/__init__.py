"""A module for each task, and what they share. The names here are for training scripts, such as those in examples/."""

from typing import TYPE_CHECKING

from ..lazy_imports import import_on_use

_MODULE_OF = {
    "CoreferenceDocument": "..readers.ontonotes",
    "DataArguments": ".data_arguments",
    "ElmoTrainer": "..training.trainer",
    "Experiment": "..training.experiment",
    "Labelled": "..readers.labelled",
    "Question": "..readers.squad",
    "RoleSentence": "..readers.ontonotes",
    "TaggedSentence": "..readers.tagged",
    "TaskExperiment": "..training.task_experiment",
    "Text": "..text.split_text",
    "add_word_vectors": "..training.word_vectors",
    "best_answer": "..text.passages",
    "clusters_of": ".coref",
    "collate": "..text.features",
    "default_head": ".task",
    "encode_rows": "..text.features",
    "given_settings": "..training.flags",
    "is_span_scheme": "..text.tag_schemes",
    "load_metric": ".metrics",
    "open_figure": "..files.figures",
    "passage_windows": "..text.passages",
    "read_coreference": "..readers.ontonotes",
    "read_labelled": "..readers.labelled",
    "read_pairs": "..readers.labelled",
    "read_questions": "..readers.squad",
    "read_roles": "..readers.ontonotes",
    "read_tagged": "..readers.tagged",
    "run_classifier": "..training.experiment",
    "run_script": "..training.script",
    "score_answers": ".metrics",
    "score_clusters": ".metrics",
    "score_roles": ".metrics",
    "to_iob2": "..text.tag_schemes",
}

if TYPE_CHECKING:
    from ..files.figures import open_figure as open_figure
    from ..readers.labelled import Labelled as Labelled
    from ..readers.labelled import read_labelled as read_labelled
    from ..readers.labelled import read_pairs as read_pairs
    from ..readers.ontonotes import CoreferenceDocument as CoreferenceDocument
    from ..readers.ontonotes import RoleSentence as RoleSentence
    from ..readers.ontonotes import read_coreference as read_coreference
    from ..readers.ontonotes import read_roles as read_roles
    from ..readers.squad import Question as Question
    from ..readers.squad import read_questions as read_questions
    from ..readers.tagged import TaggedSentence as TaggedSentence
    from ..readers.tagged import read_tagged as read_tagged
    from ..text.features import collate as collate
    from ..text.features import encode_rows as encode_rows
    from ..text.passages import best_answer as best_answer
    from ..text.passages import passage_windows as passage_windows
    from ..text.split_text import Text as Text
    from ..text.tag_schemes import is_span_scheme as is_span_scheme
    from ..text.tag_schemes import to_iob2 as to_iob2
    from ..training.experiment import Experiment as Experiment
    from ..training.experiment import run_classifier as run_classifier
    from ..training.flags import given_settings as given_settings
    from ..training.script import run_script as run_script
    from ..training.task_experiment import TaskExperiment as TaskExperiment
    from ..training.trainer import ElmoTrainer as ElmoTrainer
    from ..training.word_vectors import add_word_vectors as add_word_vectors
    from .coref import clusters_of as clusters_of
    from .data_arguments import DataArguments as DataArguments
    from .metrics import load_metric as load_metric
    from .metrics import score_answers as score_answers
    from .metrics import score_clusters as score_clusters
    from .metrics import score_roles as score_roles
    from .task import default_head as default_head
else:
    __all__ = sorted(_MODULE_OF)
    __getattr__, __dir__ = import_on_use(__name__, _MODULE_OF)
