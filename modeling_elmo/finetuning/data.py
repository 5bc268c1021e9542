"""The examples of a run: read, merged, and split."""

import hashlib
import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Generic, Self

from ..errors import ElmoError
from ..model.elmo_settings import ElmoSettings
from ..model.tokenization_elmo import ElmoTokenizer
from ..tasks.data_arguments import DataArguments
from ..tasks.examples import Example, LabelledFile
from ..tasks.summary import check_labels, log_file
from ..tasks.task import Plan, Task
from .arguments import ScheduleArguments
from .distillation import DistillationData
from .splits import Groups, Split, folds_of, groupings, hold_out, hold_out_model_labelled

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class RunData(Generic[Example]):
    """
    Attributes:
        files: What has been read, for "train", "validation" and "test".
        train, valid: The labelled examples to learn from, and those to validate on.
        folds: Of the training examples, for a head that is cross-validated.
        groups: For each of those, its document or its set of near-duplicates. Without folds, for each of `valid`.
        is_linear: Whether the head is fitted as a logistic or ridge regression.
        plan: What the examples decide about the head.
        distillation: The model-labelled text, if there is a teacher.
        rehearsal_text: The sentences on which a trained tagger rehearses, if it does.
    """

    files: dict[str, LabelledFile[Example]] = field(default_factory=dict)
    train: list[Example] = field(default_factory=list)
    valid: list[Example] = field(default_factory=list)
    folds: list[Split] = field(default_factory=list)
    groups: Groups = ()
    is_linear: bool = False
    plan: Plan = Plan(None, {})  # noqa: RUF009
    distillation: DistillationData | None = None
    rehearsal_text: Sequence[list[str]] = ()

    @property
    def learnt(self) -> list[Example]:
        """The labelled examples, or else the teacher's."""
        if self.distillation and not self.train:
            return self.distillation.examples
        return self.train

    @property
    def validation_groups(self) -> Groups | None:
        """For each of `valid`."""
        groups = self.files["validation"].groups if "validation" in self.files else self.groups
        return groups[: len(self.valid)] if groups else None

    def sentences(self, task: type[Task[Example]], tokenizer: ElmoTokenizer) -> Iterator[Sequence[str]]:
        """All the training text."""
        model_labelled = self.distillation.words if self.distillation else ()
        return chain(task.sentences(self.train, tokenizer), *model_labelled)

    def with_teacher(self, distillation: DistillationData, holds_out: bool, seed: int) -> Self:
        valid = self.valid
        if holds_out and not self.train:
            valid = hold_out_model_labelled(distillation.examples, seed)
            logger.info(f"Holding out {len(valid):,} of them, so the scores measure agreement with the teacher.")
        return replace(self, valid=valid, plan=distillation.plan, distillation=distillation)

    def with_scored_files(self, task: Task[Example], data: DataArguments, schedule: ScheduleArguments) -> Self:
        """With any validation and test files, which are read as the model needs them."""
        files = dict(self.files)
        valid = self.valid
        if schedule.do_eval and not holds_out(type(task), data, schedule):
            files["validation"] = read_file(type(task), "validation", data, task.config, task.label_names)
            valid = files["validation"].examples
        if schedule.do_predict:
            files["test"] = read_file(type(task), "test", data, task.config, task.label_names)
        for split, file in files.items():
            if split != "train" and file.has_labels:
                check_labels(task, file.name, file.examples)
        return replace(self, files=files, valid=valid[: data.max_eval_samples])

    def digest(self) -> str:
        """A hash of the examples, and of any teacher and its text."""
        digest = hashlib.sha256()
        for example in (*self.train, "validation", *self.valid):
            digest.update(ascii(tuple(example)).encode())  # type: ignore[arg-type]
        if self.distillation:
            digest.update(self.distillation.digest.encode())
        return digest.hexdigest()


def holds_out(task: type[Task], data: DataArguments, schedule: ScheduleArguments) -> bool:
    """Whether the run must find its validation examples among those for training."""
    return schedule.do_train and schedule.do_eval and not task.has_validation(data)


def read_file(
    task: type[Task[Example]], split: str, data: DataArguments, config: ElmoSettings | None, known: Collection[str]
) -> LabelledFile[Example]:
    """`config` and `known` are those of the head that the file must suit, and its labels, if it exists yet."""
    file = task.read_split(split, data, config)
    log_file(task, file)
    if file.has_labels and data.merge_labels is not False:
        task.merge_labels(file, known, data)
    return file


def split_for_training(
    task: type[Task[Example]],
    file: LabelledFile[Example],
    data: DataArguments,
    schedule: ScheduleArguments,
    trained: ElmoSettings | None,
    *,
    cross_validate: bool,
) -> RunData[Example]:
    examples = file.examples
    documents = {id(example): group for example, group in zip(examples, file.groups or (), strict=False)}

    def choices(some: list[Example]) -> Iterator[Groups]:
        own = [documents.get(id(example), number) for number, example in enumerate(some)]
        return groupings(own, task.texts_of(some) if data.group_near_duplicates else None, file.name)

    run_data: RunData[Example] = RunData(files={"train": file})
    if holds_out(task, data, schedule) and not cross_validate:
        split, groups = hold_out(choices(examples), list(map(task.labels_of, examples)), schedule.seed, file.name)
        logger.info(f"Holding out {len(split.held_out):,} of the {task.unit} for validation.")
        valid = [examples[i] for i in split.held_out]
        run_data = replace(run_data, valid=valid, groups=[groups[i] for i in split.held_out])
        examples = [examples[i] for i in split.train]
    train = data.sample(task.for_training(examples, data), schedule.seed)
    if not train:
        raise ElmoError("There is nothing to train on. Check --max_train_samples.")
    run_data = replace(run_data, train=train, plan=task.plan(train, data, trained))
    if not cross_validate:
        return run_data
    folds, groups = folds_of(choices(train), list(map(task.labels_of, train)), schedule.seed, file.name)
    return replace(run_data, folds=folds, groups=groups)
