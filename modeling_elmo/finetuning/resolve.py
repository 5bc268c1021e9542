"""From what was asked and the data to a `RunConfig`. Every `auto` is decided here, by values and never by presence."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from ..errors import ElmoError
from ..files.settings import AUTO, Settings
from ..loading.classes import class_of
from ..loading.english import is_another_language, is_bundled, warn_of_another_language
from ..loading.locations import bundled_model, lasting_name
from ..model.elmo_heads import TASKS
from ..model.elmo_settings import HEAD_SETTINGS, ElmoSettings, settings_marked
from ..tasks.arguments import TrainingArguments
from ..tasks.examples import LabelledFile
from ..tasks.task import Task, task_named
from ..text.sentences import are_characters
from ..text.tag_schemes import is_iob2
from .arguments import LINEAR, ModelArguments, ScheduleArguments, TeacherArguments
from .build import StartingPoint
from .config import RunConfig, data_arguments, from_settings
from .data import RunData, holds_out, read_file, split_for_training
from .distillation import DistillationData
from .rehearsal import rehearsal_repeats, rehearsal_text
from .request import Request
from .splits import HELD_OUT_SHARE, MIN_VALIDATION_EXAMPLES, enough_folds
from .word_vectors import ENGLISH, is_english, size_of_vectors

logger = logging.getLogger(__name__)

MIN_UPDATES = 500  # The recipes' epochs were chosen on large data sets. On a small one they are too few to learn.
_MIN_EPOCHS_WITH_A_TEACHER = 2  # its text is far longer, and the labelled examples are repeated in each
_ENOUGH_READINGS = 6  # of the labelled examples, beside a teacher's text
_SPLITTER_SAMPLE_SIZE = 200  # sentences

# A student reads more text, fewer times, and would underfit with the recipe's dropout.
_STUDENT_TAGGER = {"head_dropout": 0.2, "mix_dropout": 0.2, "embedding_dropout": 0.2}
_REHEARSAL = {"learning_rate": 1e-3, "weight_decay": 0.0}

# A trained tagger that learns a file's own tags. Its layers need little change, so it gets few updates.
_ADAPTED_TAGGER = {"head_dropout": 0.25, "mix_dropout": 0.25, "embedding_dropout": 0.25, "freeze_bilm": True}
_ADAPTATION = {"num_train_epochs": 3.0, "learning_rate": 4e-3, "weight_decay": 0.0, "min_updates": 100}
_WITH_REPLACED_MENTIONS = {"num_train_epochs": 1.0}  # which multiply the sentences
_FEW_EXAMPLES_OF_KNOWN_TAGS = {"learning_rate": 1e-3}
_ADAPTATION_STEPS = ("fit_last_layer", "augment_mentions")

_MODEL_SETTINGS = (
    *(each.name for each in fields(ModelArguments)),
    *settings_marked(part="head", shapes_weights=True),
    "splitter",
    "teacher_name_or_path",
)
_GRADIENT_SETTINGS = (
    *HEAD_SETTINGS,
    "num_train_epochs",
    "max_steps",
    "learning_rate",
    "per_device_train_batch_size",
    "teacher_name_or_path",
)
_TEACHER_AND_TEXT = "A teacher and its text go together: give both --teacher and --unlabelled."

Value = TypeVar("Value")


class Resolved(NamedTuple):
    config: RunConfig
    start: StartingPoint
    data: RunData


def resolve(request: Request, checkpoint: Path | None, training: TrainingArguments) -> Resolved:
    """Read the training data, and decide the rest by it. `training` has only what needs no data, as the device."""
    task = task_named(request.name)
    kind = class_of(TASKS[request.name])
    start = starting_point(request, kind, checkpoint)
    keeps_labels = _value(request, "keep_labels", request.settings["model_name_or_path"] != AUTO)
    file = _read_training_file(request, task, start, keeps_labels)
    if file and _suits_bundled_tagger(request, task, file, start):
        logger.info("The text is English, so the tagger starts from the trained layers of ner (see --model).")
        start = StartingPoint.read(kind, bundled_model("ner"), checkpoint, None)
    data = _split(request, task, start, file) if file else RunData()

    start = _with_fitting_splitter(request, start, task.sentences(data.train, start.tokenizer))
    if is_bundled(start.config) and is_another_language(
        chain.from_iterable(task.sentences(data.train, start.tokenizer))
    ):
        warn_of_another_language("It will add little. Pre-train a biLM with `elmo pretrain`, and name it with --model.")
    data = _with_teacher(request, task, start, data, training)
    labels = start.labels_after(data.plan.labels, keeps_labels)
    data = _with_rehearsal(request, start, data, labels, training, _value(request, "rehearse", keeps_labels))
    is_adapted = request.name == "ner" and start.is_trained and not (keeps_labels or data.rehearsal_text)

    settings = request.settings | {"keep_labels": keeps_labels, "rehearse": bool(data.rehearsal_text)}
    settings |= {"cross_validate": bool(data.folds)}
    settings |= {"splitter": start.tokenizer.splitter, "merge_labels": _value(request, "merge_labels", True)}
    file_examples = data.files["train"].examples if data.train else []
    settings |= task.resolve(settings, data.learnt, file_examples, data.plan)
    adaptation = _adaptation(request, start, data, labels) if is_adapted else {}
    settings |= {name: _value(request, name, adaptation.get(name, False)) for name in _ADAPTATION_STEPS}
    settings |= resolve_model(request, start, data, data.sentences(task, start.tokenizer), adaptation)
    settings |= resolve_schedule(request, data, adaptation)
    if settings["metric_for_best_model"] == AUTO:
        settings["metric_for_best_model"] = task.metric_for(labels, data_arguments(settings))
    return Resolved(RunConfig.of(request.name, settings), start, data)


def _value(request: Request, name: str, auto_value: Value) -> Value:
    value = request.settings[name]
    return auto_value if value == AUTO else value


# The data


def _read_training_file(
    request: Request, task: type[Task], start: StartingPoint, keeps_labels: bool
) -> LabelledFile | None:
    arguments = data_arguments(request.settings | {"splitter": start.tokenizer.splitter})
    schedule = from_settings(ScheduleArguments, request.settings)
    teacher = from_settings(TeacherArguments, request.settings)
    if teacher.teacher_name_or_path and not teacher.unlabelled_files:
        raise ElmoError(_TEACHER_AND_TEXT)
    if schedule.do_train and not (teacher.teacher_name_or_path or task.has_training(arguments)):
        raise ElmoError("Give --train, or --teacher and --unlabelled, or all three.")
    if not (schedule.do_train and task.has_training(arguments)):
        return None
    drops_labels = request.name == "ner" and not (keeps_labels or start.checkpoint)
    return read_file(task, "train", arguments, start.trained_config, () if drops_labels else start.known_labels)


def _split(request: Request, task: type[Task], start: StartingPoint, file: LabelledFile) -> RunData:
    """A small file is cross-validated if a fit is quick, as it is from trained weights."""
    arguments = data_arguments(request.settings | {"splitter": start.tokenizer.splitter})
    schedule = from_settings(ScheduleArguments, request.settings)
    is_linear = _is_linear(request, task, start, file)
    is_possible = task.takes_teacher and not request.settings["teacher_name_or_path"]
    if arguments.cross_validate and not is_possible:
        raise ElmoError("--cross-validate is for ner, classification and nli, without a teacher.")
    is_wanted = _value(request, "cross_validate", start.is_trained and _is_small(file.examples))
    cross_validate = is_linear or (is_possible and is_wanted and holds_out(task, arguments, schedule))
    data = split_for_training(task, file, arguments, schedule, start.trained_config, cross_validate=cross_validate)
    if is_possible and 0 < len(data.valid) < MIN_VALIDATION_EXAMPLES:
        logger.info("So few give an uncertain score. --cross-validate gives a better one, in up to six times as long.")
    if is_linear:
        return replace(data, is_linear=True)
    return replace(data, folds=enough_folds(data.folds))


def _is_small(examples: Sequence[object]) -> bool:
    return HELD_OUT_SHARE * len(examples) < MIN_VALIDATION_EXAMPLES


def _is_linear(request: Request, task: type[Task], start: StartingPoint, file: LabelledFile) -> bool:
    """With few single texts it beats any deeper head, unless a setting that only those have has been changed."""
    is_possible = not (start.is_trained or start.checkpoint_config or request.settings["teacher_name_or_path"])
    if request.settings["classifier"] == LINEAR:
        if not (is_possible and "problem_type" in task.settings):
            raise ElmoError("--classifier linear is for a new classifier, without a teacher.")
        return True
    arguments = data_arguments(request.settings)
    if not (is_possible and arguments.most_linear_examples) or len(file.examples[0].texts) > 1:
        return False
    examples = arguments.sample(task.for_training(file.examples, arguments), request.settings["seed"])
    if len(examples) > arguments.most_linear_examples:
        return False
    changed = request.changed(_GRADIENT_SETTINGS)
    if changed and "classifier" not in changed:
        logger.info(
            f"As {next(iter(changed))} is changed, a deep head is trained. --classifier linear suits few texts."
        )
    return not changed


def _with_teacher(
    request: Request, task: type[Task], start: StartingPoint, data: RunData, training: TrainingArguments
) -> RunData:
    teacher = from_settings(TeacherArguments, request.settings)
    if not (training.do_train and teacher.teacher_name_or_path):
        return data
    arguments = data_arguments(request.settings)
    distillation = DistillationData(
        task, teacher, arguments.encoding, training, start.tokenizer, data.train, data.plan, start.trained_config
    )
    is_held_out = holds_out(task, arguments, from_settings(ScheduleArguments, request.settings))
    return data.with_teacher(distillation, is_held_out, training.seed)


def _with_rehearsal(
    request: Request,
    start: StartingPoint,
    data: RunData,
    labels: list[str],
    training: TrainingArguments,
    is_wanted: bool,
) -> RunData:
    teacher = from_settings(TeacherArguments, request.settings)
    is_continued = training.do_train and start.is_trained and not data.distillation
    if request.name == "ner" and is_wanted and is_continued and is_iob2(labels):
        text = rehearsal_text(teacher, request.settings["encoding"], training, start.tokenizer)
        return replace(data, rehearsal_text=text)
    if teacher.unlabelled_files and not teacher.teacher_name_or_path:
        raise ElmoError(_TEACHER_AND_TEXT)
    return data


# The model


def starting_point(request: Request, kind: type, checkpoint: Path | None) -> StartingPoint:
    """The model that the settings name, or else the default biLM."""
    name = request.settings["model_name_or_path"]
    if name == AUTO:  # by its folder, since a folder of the user's could hide its name
        name = bundled_model(request.auto_values["model_name_or_path"])
    start = StartingPoint.read(kind, name, checkpoint, data_arguments(request.settings, request.data_class).splitter)
    if not (start.is_trained or request.settings["do_train"]):
        raise ElmoError(f"{name} is not a trained {kind.__name__}. Add --do_train.")
    return start


def _suits_bundled_tagger(request: Request, task: type[Task], file: LabelledFile, start: StartingPoint) -> bool:
    """An English file of entities, where no setting asks for another model."""
    is_open = request.settings["model_name_or_path"] == AUTO and not request.changed(_MODEL_SETTINGS)
    if not (is_open and request.name == "ner" and request.has_default_head):
        return False
    tags = {tag for example in file.examples for tag in task.labels_of(example)}
    return len(tags) > 1 and is_english(task.sentences(file.examples, start.tokenizer), start.tokenizer)


def _adaptation(request: Request, start: StartingPoint, data: RunData, labels: list[str]) -> Settings:
    """What `auto` stands for, where a trained tagger keeps its layers and learns only the file's tags."""
    has_new_tags = not set(labels) <= set(start.config.label_names)
    is_small = _is_small(data.train)
    replaces_mentions = _value(request, "augment_mentions", has_new_tags and is_small and is_iob2(labels))
    settings = _ADAPTED_TAGGER | _ADAPTATION | {"fit_last_layer": has_new_tags, "augment_mentions": replaces_mentions}
    if replaces_mentions:
        settings |= _WITH_REPLACED_MENTIONS
    if is_small and not has_new_tags:
        settings |= _FEW_EXAMPLES_OF_KNOWN_TAGS
    return settings


def _with_fitting_splitter(request: Request, start: StartingPoint, sentences: Iterable[Sequence[str]]) -> StartingPoint:
    """A model that learns from Chinese or Japanese a character at a time must get raw text in that form too."""
    if request.settings["splitter"] != AUTO or start.tokenizer.splitter == "characters":
        return start
    if not are_characters(word for words in islice(sentences, _SPLITTER_SAMPLE_SIZE) for word in words):
        return start
    logger.info("The words are single characters, so the model will split raw text into characters (see --splitter).")
    return start.with_splitter("characters")


def resolve_model(
    request: Request, start: StartingPoint, data: RunData, sentences: Iterable[Sequence[str]], adaptation: Settings
) -> Settings:
    """The fields of `ModelArguments`, and the head's settings.

    A trained head keeps its own settings, and a new one gets the recipe's, but for those that have been changed.
    """
    changed = request.changed(HEAD_SETTINGS)
    layers = start.config.num_hidden_layers
    if request.settings["model_name_or_path"] == AUTO:
        layers = request.auto_values.get("bilm_layers", layers)
    model: Settings = {
        "model_name_or_path": lasting_name(start.name),
        "bilm_layers": _value(request, "bilm_layers", layers),
        "word_vectors_file": request.settings["word_vectors_file"],
    }
    is_new = not (start.is_trained or start.checkpoint_config)
    if model["word_vectors_file"] == AUTO:
        has_table = start.checkpoint_config and start.checkpoint_config.num_word_codes and not start.is_trained
        if is_new and "word_vector_size" not in changed and is_english(sentences, start.tokenizer):
            logger.info("The text is English, so the head also gets the bundled word vectors (see --word-vectors).")
            has_table = True
        model["word_vectors_file"] = ENGLISH if has_table else None

    if start.checkpoint_config:
        head = _head_of(start.checkpoint_config)
        _check_continues(head, changed, start)
    elif start.is_trained:
        head = _head_of(start.config) | {"freeze_word_vectors": ElmoSettings.freeze_word_vectors}
        head |= {name: value for name, value in adaptation.items() if name in head}
        if data.rehearsal_text:
            head["freeze_bilm"] = True
    else:
        head = _new_head(request, data, model["word_vectors_file"])
    return model | head | changed


def _head_of(config: ElmoSettings) -> Settings:
    return {name: getattr(config, name) for name in HEAD_SETTINGS}


def _new_head(request: Request, data: RunData, word_vectors: str | None) -> Settings:
    head = _head_of(ElmoSettings()) | request.new_head
    if data.distillation and request.has_default_head and request.name == "ner":
        head |= _STUDENT_TAGGER
    head |= data.plan.settings
    if data.is_linear:
        head["classifier"] = LINEAR
    if word_vectors:
        head["word_vector_size"] = size_of_vectors(word_vectors)
    return {name: head[name] for name in HEAD_SETTINGS}


def _check_continues(saved: Settings, changed: Settings, start: StartingPoint) -> None:
    for name in (*settings_marked(shapes_weights=True), *settings_marked(shapes_optimizer=True)):
        if name in changed and changed[name] != saved[name]:
            raise ElmoError(
                f"{start.checkpoint} was trained with {name} {saved[name]}, so it cannot be resumed with "
                f"{changed[name]}."
            )


# The schedule


def resolve_schedule(request: Request, data: RunData, adaptation: Settings) -> Settings:
    usual = {name: getattr(ScheduleArguments, name) for name in ("num_train_epochs", "learning_rate", "weight_decay")}
    usual = {name: request.auto_values.get(name, value) for name, value in usual.items()}
    usual["min_updates"] = MIN_UPDATES
    usual |= {name: value for name, value in adaptation.items() if name in usual}
    if data.distillation:
        usual["num_train_epochs"] = epochs_with_a_teacher(usual["num_train_epochs"], data.distillation.repeats)
    elif data.rehearsal_text:
        repeats = rehearsal_repeats(len(data.train), len(data.rehearsal_text))
        usual |= _REHEARSAL | {"num_train_epochs": epochs_with_a_teacher(usual["num_train_epochs"], repeats)}
    if request.settings["num_train_epochs"] != AUTO:
        usual["min_updates"] = 0
    return {name: _value(request, name, value) for name, value in usual.items()}


def epochs_with_a_teacher(usual_epochs: float, repeats: int) -> float:
    """Enough that the labelled examples are read six times, or as often as without one if that is less."""
    for_labelled = min(usual_epochs, _ENOUGH_READINGS) / repeats if repeats else 0
    return float(max(min(usual_epochs, _MIN_EPOCHS_WITH_A_TEACHER), for_labelled))
