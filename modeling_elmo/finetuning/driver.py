"""The one driver of fine-tuning: lock the folder, fit, evaluate, and save the model with its scores."""

import logging
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, TypeAlias, cast

from transformers import PrinterCallback, Trainer

from ..files.reading import StrPath
from ..files.run_files import EARLIER_RUN_CONFIG, TRAINER_STATE
from ..files.run_folder import checkpoints_in, remove_checkpoints, write_results
from ..formats.in_memory import naming_tables
from ..loading.folders import save
from ..model.modeling_elmo_block import ElmoEmbeddingBlock
from ..model.tokenization_elmo import ElmoTokenizer
from ..processes import main_process_only
from .checkpoints import is_finished
from .linear import fit_linear_head
from .output_dir import locked_output_dir
from .preparation import Run, TaskRun, default_trainer, prepare
from .publishing import create_repository, upload
from .report import Outcome, write_card, write_scores
from .request import task_request
from .stored_runs import write_run_config
from .trainer import check_finite
from .training import Fit, fit_by_gradient

if TYPE_CHECKING:
    from datasets import Dataset
    from pandas import DataFrame

    Table: TypeAlias = DataFrame | Dataset

logger = logging.getLogger(__name__)

_TIMINGS = ("_runtime", "_per_second", "_preparation_time")


def train(
    task: str,
    train: "StrPath | Sequence[StrPath] | Table | None",
    output_dir: StrPath,
    *,
    valid: "StrPath | Table | None" = None,
    test: "StrPath | Table | None" = None,
    model: StrPath | None = None,
    config: StrPath | None = None,
    epochs: float | None = None,
    max_steps: int | None = None,
    seed: int | None = None,
    patience: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    teacher: StrPath | None = None,
    unlabelled: StrPath | Sequence[StrPath] | None = None,
    **settings: object,
) -> dict[str, float]:
    """Train a task model, and write it with its scores, plots and card. This is `elmo train`.

    Args:
        task: "ner", "classification", "nli", "qa", "srl" or "coref".
        train: The labelled file to learn from, or a list of them. With a teacher it may be None.
            A pandas DataFrame or a `datasets.Dataset` may stand for a file, here and as `valid` or `test`.
        output_dir: The folder to write, which `Predictor.from_pretrained` then loads.
        valid: The labelled file that chooses the best model. By default a tenth of `train` is held out, or a
            small file is cross-validated.
        test: A file that is predicted once, at the end, and scored if it has labels.
        model: The biLM, or a task model to train further. By default the bundled "mini-v3", but an English tagger
            starts from "ner".
        config: A YAML file of settings, which override the task's recipe. A run's run_config.yaml repeats it.
        epochs, max_steps: How long to train at most. By default the recipe's epochs, or more for a small file.
        seed: Of the first weights, the order of the examples and the choice of those that are held out.
        patience: Stop after this many validations in a row that are below the best. By default 4; 0 never stops.
        resume: Go on from the folder's last checkpoint, if it has one.
        overwrite: Replace a model or a run that the folder holds.
        teacher, unlabelled: For a tagger or classifier: a Hugging Face model or one of ours, and the files of raw text
            that it labels for this one to learn from.
        settings: Any other setting, such as `learning_rate` or `label_column_name`. They override `config`.

    Returns:
        What eval_results.json and any test_results.json hold, such as "eval_f1" and "test_f1". Of a launcher's
        processes, only the first gets them.

    Raises:
        ElmoError: For a bad file or setting, a folder that holds a model already, or a run that diverges.

    Examples:
        >>> train("ner", "train.conll", "my-tagger", valid="dev.conll")["eval_f1"]  # doctest: +SKIP
    """
    named = {
        "train_file": train,
        "validation_file": valid,
        "test_file": test,
        "output_dir": output_dir,
        "model_name_or_path": model,
        "recipe": config,
        "num_train_epochs": epochs,
        "max_steps": max_steps,
        "seed": seed,
        "patience": patience,
        "resume": resume or None,
        "overwrite": overwrite or None,
        "teacher_name_or_path": teacher,
        "unlabelled_files": unlabelled,
    }
    with naming_tables({name: value for name, value in named.items() if value is not None}) as given:
        return train_task(task, settings | given).scores


def train_task(task: str, given: Mapping[str, object]) -> Outcome:
    """From a task's files to a scored model, with the default Trainer."""
    run = prepare(task_request(task, given))
    return fine_tune(default_trainer(run), run)


def fine_tune(trainer: Trainer, run: Run) -> Outcome:
    """Fit, evaluate and save, as the config says. Of a launcher's processes, only the first gets the scores."""
    training = run.training
    digest = run.data.digest() if isinstance(run, TaskRun) else ""
    if training.logging_strategy == "no":
        trainer.remove_callback(PrinterCallback)
    with locked_output_dir(run.request), redirect_stdout(sys.stderr):  # where Trainer's log lines belong
        pushes = run.config.schedule.push_to_hub and training.should_save
        repository = create_repository(training) if pushes else None
        fit = _fit(trainer, run, digest) if training.do_train else None
        scores = _trainer_scores(trainer) if training.do_eval else {}
        if not training.should_save:
            return Outcome({}, {})

        with write_results(run.request.folder) as tmp_path:
            outcome = write_scores(tmp_path, scores, run, fit)
            if fit:
                model = cast("ElmoEmbeddingBlock", trainer.model)
                check_finite(model)
                save(model, cast("ElmoTokenizer", trainer.processing_class), tmp_path)
                trainer.state.save_to_json(str(tmp_path / TRAINER_STATE))
                write_run_config(tmp_path, run.config, digest)
            if fit and isinstance(run, TaskRun):
                write_card(tmp_path, run, outcome, fit, trainer.state)
        if fit:
            logger.info(f"{fit.summary} in {run.request.folder}")
        if fit and repository:
            upload(repository, training)
        return outcome


def _fit(trainer: Trainer, run: Run, digest: str) -> Fit:
    if run.request.stored:
        run.request.stored.check_same_data(digest)
    with main_process_only() as is_main:
        if is_main:
            _begin(run, digest)
    if isinstance(run, TaskRun) and run.data.is_linear:
        return fit_linear_head(run)
    return fit_by_gradient(trainer, run)


def _begin(run: Run, digest: str) -> None:
    """Only now that all is ready does anything of an earlier run go."""
    folder = run.request.folder
    overwrites = run.request.invocation.overwrite
    remove_checkpoints(each for each in checkpoints_in(folder) if overwrites or not is_finished(each))
    with write_results(folder) as tmp_path:
        write_run_config(tmp_path, run.config, digest)
    (folder / EARLIER_RUN_CONFIG).unlink(missing_ok=True)


def _trainer_scores(trainer: Trainer) -> dict[str, float]:
    if trainer.eval_dataset is None:
        return {}
    metrics = trainer.predict(trainer.eval_dataset, metric_key_prefix="eval").metrics or {}  # type: ignore[arg-type]
    return {name: value for name, value in metrics.items() if not name.endswith(_TIMINGS)}
