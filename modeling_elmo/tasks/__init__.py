"""A module for each task, and what they share. The names here are for training scripts, such as those in examples/."""

from typing import TYPE_CHECKING

from ..lazy_imports import import_on_use

_MODULE_OF = {
    "DataArguments": ".data_arguments",
    "ElmoTrainer": "..finetuning.trainer",
    "Experiment": "..finetuning.experiments",
    "TAGGING_METRIC": ".metrics",
    "TaskExperiment": "..finetuning.experiments",
    "add_word_vectors": "..finetuning.word_vectors",
    "default_head": "..finetuning.recipes",
    "default_settings": "..finetuning.recipes",
    "encode_rows": ".features",
    "given_settings": "..finetuning.request",
    "open_figure": "..files.plots",
    "run_script": "..exit_status",
}

if TYPE_CHECKING:
    from ..exit_status import run_script as run_script
    from ..files.plots import open_figure as open_figure
    from ..finetuning.experiments import Experiment as Experiment
    from ..finetuning.experiments import TaskExperiment as TaskExperiment
    from ..finetuning.recipes import default_head as default_head
    from ..finetuning.recipes import default_settings as default_settings
    from ..finetuning.request import given_settings as given_settings
    from ..finetuning.trainer import ElmoTrainer as ElmoTrainer
    from ..finetuning.word_vectors import add_word_vectors as add_word_vectors
    from .data_arguments import DataArguments as DataArguments
    from .features import encode_rows as encode_rows
    from .metrics import TAGGING_METRIC as TAGGING_METRIC
else:
    __all__ = sorted(_MODULE_OF)
    __getattr__, __dir__ = import_on_use(__name__, _MODULE_OF)
