"""From a request to all that a fit needs: its config, its model and its encoded examples."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from transformers import EvalPrediction

from ..errors import ElmoError
from ..files.run_files import write_gitignore
from ..files.run_folder import checkpoints_in
from ..files.writing import open_output
from ..model.modeling_elmo_block import ElmoEmbeddingBlock
from ..model.modeling_elmo_tagging import ElmoForTokenClassification
from ..tasks.arguments import TrainingArguments
from ..tasks.features import Features
from ..tasks.ner import Tagging
from ..tasks.summary import log_labels, unmentioned_types
from ..tasks.task import Outputs, Task, task_named
from .build import StartingPoint, build_model
from .config import RunConfig, training_arguments
from .data import RunData
from .distillation import CompactRows
from .last_layer import fit_last_layer
from .output_dir import check_output_dir, run_inputs
from .rehearsal import rehearsal_rows
from .request import Request
from .resolve import resolve
from .trainer import ElmoTrainer

logger = logging.getLogger(__name__)

_MAX_EPOCHS = 100  # that a small file gets, to reach `min_updates`


@dataclass(frozen=True, kw_only=True)
class Run:
    """
    Attributes:
        training: Trainer's share of the config.
    """

    request: Request
    config: RunConfig
    training: TrainingArguments
    start: StartingPoint


@dataclass(frozen=True, kw_only=True)
class TaskRun(Run):
    """A run of one of the six tasks.

    Attributes:
        task: The task, for this model.
        train_rows, valid_rows: The examples, encoded, with any of a teacher or a rehearsal.
    """

    model: ElmoEmbeddingBlock
    task: Task
    data: RunData
    train_rows: list[Features] | CompactRows
    valid_rows: list[Features]

    def compute_metrics(self, result: EvalPrediction) -> dict[str, float]:
        return self.task.score(self.data.valid, self.task.decode(self.data.valid, result.predictions))

    def shrink_outputs(self, outputs: Outputs, labels: object) -> Outputs:
        return self.task.shrink(outputs)


def prepare(request: Request) -> TaskRun:
    early_arguments = training_arguments(request.settings)
    checkpoint = check_output_dir(request)
    config, start, data = resolve(request, checkpoint, early_arguments)
    training = training_arguments(request.settings | config.as_settings())

    task_class = task_named(config.task)
    save_train_text(request, training, data.sentences(task_class, start.tokenizer), checkpoint)
    sentences = data.sentences(task_class, start.tokenizer)
    model = build_model(config, start, sentences, data.plan.labels, request.new_head | data.plan.settings)
    task = task_class(model.config, start.tokenizer)
    _log_labels(task, data)

    data = data.with_scored_files(task, config.data, config.schedule)
    task.unscored_types = unmentioned_types(task, data.files.get("validation") or data.files.get("train"))
    train_rows = training_rows(task, config, data, training)
    valid_rows = task.encode(data.valid)
    if training.do_eval and not (valid_rows or data.folds):
        raise ElmoError("There is nothing to validate on. Give a validation file that has labels.")
    if config.data.augment_mentions and training.num_train_epochs <= 1:  # then hardly a sentence is read twice
        training.layer_cache_gigabytes = 0
    if not valid_rows:
        training.do_eval = False
        training.eval_strategy = "no"
    return TaskRun(
        request=request,
        config=config,
        training=training,
        start=start,
        model=model,
        task=task,
        data=data,
        train_rows=train_rows,
        valid_rows=valid_rows,
    )


def _log_labels(task: Task, data: RunData) -> None:
    if data.train:
        log_labels(task, data.train, data.files["train"].examples[0])
    if data.rehearsal_text:
        logger.info(
            f"Rehearsing the starting model's tags on {len(data.rehearsal_text):,} other sentences (see --rehearse)."
        )
    if data.distillation:
        logger.info("Model-labelled, by the teacher:")
        log_labels(task, data.distillation.examples, data.distillation.examples[0])


def training_rows(
    task: Task, config: RunConfig, data: RunData, training: TrainingArguments
) -> list[Features] | CompactRows:
    if data.rehearsal_text:
        return rehearsal_rows(cast("Tagging", task), config, training.device, data.train, data.rehearsal_text)
    if data.distillation:
        scored = data.valid + (data.files["test"].examples if "test" in data.files else [])
        return data.distillation.rows(task, data.train, scored, config.data, training.seed)
    if not data.train:
        return []
    return task.encode_for_training(data.train, config.data, training.seed)


def total_updates(training: TrainingArguments, row_count: int, min_updates: int) -> int:
    if training.max_steps > 0:
        return training.max_steps
    batches = math.ceil(row_count / (training.train_batch_size * training.world_size))
    in_an_epoch = math.ceil(batches / training.gradient_accumulation_steps)
    updates = math.ceil(training.num_train_epochs * in_an_epoch)
    return max(updates, min(min_updates, _MAX_EPOCHS * in_an_epoch))


def default_trainer(run: TaskRun) -> ElmoTrainer:
    return ElmoTrainer(
        run.model,
        run.training,
        train_dataset=run.train_rows or None,
        eval_dataset=run.valid_rows or None,
        processing_class=run.task.tokenizer,
        compute_metrics=run.compute_metrics,
        preprocess_logits_for_metrics=run.shrink_outputs,
    )


def initialize_head(run: TaskRun) -> None:
    """What comes before the first update."""
    if run.config.data.fit_last_layer and run.start.is_trained:
        model = cast("ElmoForTokenClassification", run.model)
        fit_last_layer(model, cast("Tagging", run.task), run.data.learnt, run.start.config.label_names)


def save_train_text(
    request: Request, training: TrainingArguments, sentences: Iterable[Sequence[str]], checkpoint: Path | None
) -> None:
    """If the settings ask for it. It must not replace any file that the run reads, its models' included."""
    path = request.settings["save_train_text"]
    if not (path and training.should_save):
        return
    if Path(path).resolve().is_relative_to(request.folder.resolve()):
        write_gitignore(request.folder, Path(path))
    sources = map(Path, filter(None, [*run_inputs(request), *checkpoints_in(request.folder), checkpoint]))
    inputs = [file for source in sources for file in (source, *source.glob("*"))]
    with open_output(path, inputs=inputs) as file:
        file.writelines(dict.fromkeys(" ".join(words) + "\n" for words in sentences))
