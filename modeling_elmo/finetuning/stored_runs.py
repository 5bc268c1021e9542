"""run_config.yaml, which repeats a run or resumes it; and the migration of training_run.json, which came before it."""

import json
from dataclasses import dataclass, field, fields
from pathlib import Path

import yaml

from ..errors import ElmoError
from ..files.reading import STANDARD_STREAM, StrPath, read_json
from ..files.run_files import CONFIG, EARLIER_RUN_CONFIG, RUN_CONFIG
from ..files.settings import AUTO, Rules, Settings, parse_recipe, parse_settings, read_yaml
from ..formats.options import LayoutSettings
from ..formats.source import DATASET_PREFIX
from ..loading.locations import bundled_model, lasting_name, without_folders
from ..model.elmo_bundled import BUNDLED_NAMES
from ..model.elmo_settings import HEAD_SETTINGS
from .arguments import InvocationArguments
from .checkpoints import last_checkpoint, resumed_folder
from .config import RunConfig
from .word_vectors import ENGLISH

FORMAT_VERSION = 3

FILE_SETTINGS = ("train_file", "validation_file", "test_file", "unlabelled_files")
_STAGES = ("do_train", "do_eval", "do_predict")
_GIVEN_EACH_TIME = (*FILE_SETTINGS, *_STAGES, "save_train_text", *(each.name for each in fields(InvocationArguments)))
# A run that is resumed may change these. The digest of its examples guards against another reading of the files.
_MAY_CHANGE = (
    *(each.name for each in fields(LayoutSettings)),
    "unlabelled_header",
    "num_train_epochs",
    "max_steps",
    "min_updates",
    "patience",
    "load_best_model_at_end",
    "metric_for_best_model",
    "greater_is_better",
    "report_to",
    "use_cpu",
    "layer_cache_gigabytes",
    "per_device_eval_batch_size",
    "teacher_precision",
    "disable_tqdm",
)
_MAY_CHANGE_PREFIXES = ("eval_", "save_", "logging_", "hub_", "push_to_hub")
_MAY_MOVE = ("model_name_or_path", "teacher_name_or_path", "word_vectors_file", "dataset_name")

_HEADING = """\
# The settings of this run. To repeat it: elmo train TASK --config run_config.yaml --output-dir OTHER
# It has your paths, so it is not uploaded.
"""

_RENAMED_IN_VERSION_2 = {
    "word_column": "text_column_name",
    "premise_column_name": "text_column_name",
    "hypothesis_column_name": "pair_column_name",
    "tag_column": "label_column_name",
}
_DEFAULTS_IN_VERSION_1: dict[str, Settings] = {
    "ner": {"num_train_epochs": 6, "learning_rate": 6e-3, "weight_decay": 0, "augment_case": False, "rehearse": False},
    "classification": {
        "num_train_epochs": 1,
        "learning_rate": 2e-3,
        "per_device_train_batch_size": 128,
        "most_linear_examples": 0,
    },
}
_OFF_BEFORE_VERSION_3 = ("cross_validate", "group_near_duplicates", "skip_unreached")
_OFF_FOR_TAGGERS_BEFORE_VERSION_3 = ("fit_last_layer", "augment_mentions", "rehearse")
_AUTO_SINCE_VERSION_3 = ("num_train_epochs", "learning_rate", "weight_decay", "bilm_layers")


@dataclass(frozen=True)
class StoredRun:
    """
    Attributes:
        data_digest: A hash of the examples, and of any teacher and its text. It is empty where that is not known.
        settings: Less those that each command gives for itself, such as the files.
        auto_values: For a run of an earlier format, what `AUTO` stood for when it began.
    """

    task: str
    data_digest: str
    settings: Settings
    auto_values: Settings = field(default_factory=dict)

    def allowed_changes(self, task: str, given: Settings, defaults: Settings, auto_values: Settings) -> Settings:
        """Those of the given settings that a resumed run takes. Raises an `ElmoError` if any other differs."""
        if task != self.task:
            raise ElmoError(f"The run to resume is of {self.task}, not of {task}.")
        changes = {}
        for name, value in given.items():
            before = self.settings.get(name, defaults.get(name))
            if before == AUTO:
                before = auto_values.get(name, value)
            is_adjusted_default = value == defaults.get(name) and name in HEAD_SETTINGS
            if value == AUTO or is_adjusted_default:  # which the run has resolved already
                continue
            if _may_change(name) or (name in _MAY_MOVE and Path(value).name == Path(before or "").name):
                changes[name] = value
            elif value != before:
                raise ElmoError(
                    f"The run to resume has {name} {before}, not {value}. "
                    "Leave that setting out, or start again with --overwrite."
                )
        return changes

    def check_same_data(self, digest: str) -> None:
        if self.data_digest not in ("", digest):
            raise ElmoError(
                "The training or validation examples are not those of the run to resume. Give the same files or, to "
                "train its model further on new ones, name that with --model."
            )


def _may_change(name: str) -> bool:
    return name in (*_GIVEN_EACH_TIME, *_MAY_CHANGE) or name.startswith(_MAY_CHANGE_PREFIXES)


def public_settings(config: RunConfig) -> Settings:
    """The recipe for a card: without the files, any folder's path, or where the model is published."""
    settings = {
        name: value
        for name, value in _stored_settings(config).items()
        if name not in (*FILE_SETTINGS, "do_predict") and not name.startswith(("hub_", "push_to_hub"))
    }
    return without_folders(settings)


def write_run_config(folder: Path, config: RunConfig, data_digest: str) -> None:
    about = {"format_version": FORMAT_VERSION, "task": config.task, "data_digest": data_digest}
    text = yaml.safe_dump(about | _stored_settings(config), sort_keys=False)
    (folder / RUN_CONFIG).write_text(_HEADING + text, encoding="utf-8", newline="\n")


def _stored_settings(config: RunConfig) -> Settings:
    """As YAML can hold them, and with the files as they can be found from any folder."""
    settings = json.loads(json.dumps(config.as_settings(), default=str))
    for name, value in settings.items():
        if name in ("teacher_name_or_path", "dataset_name"):
            settings[name] = lasting_name(value)
        elif name in FILE_SETTINGS and isinstance(value, list):
            settings[name] = list(map(_absolute, value))
        elif name in FILE_SETTINGS or (name == "word_vectors_file" and value != ENGLISH):
            settings[name] = _absolute(value)
    return settings


def _absolute(path: str) -> str:
    if path == STANDARD_STREAM or path.startswith(DATASET_PREFIX):
        return path
    return str(Path(path).absolute())


def read_config_file(path: StrPath, rules: Rules, task: str | None = None) -> Settings:
    """What --config gives: any recipe, or a run_config.yaml."""
    values = read_yaml(path)
    _check_version(path, values.pop("format_version", FORMAT_VERSION))
    values.pop("data_digest", None)
    own_task = values.pop("task", task)
    if task not in (None, own_task):
        raise ElmoError(f"{path} is for the task {own_task}, not for {task}.")
    return parse_recipe(path, values, rules)


def has_stored_run(folder: Path) -> bool:
    return (folder / RUN_CONFIG).exists() or (folder / EARLIER_RUN_CONFIG).exists()


def read_stored_run(invocation: InvocationArguments, rules: Rules) -> StoredRun | None:
    """That which the command resumes, if it resumes any."""
    folder = resumed_folder(invocation)
    if folder is None or not has_stored_run(folder):
        return None
    if not (folder / RUN_CONFIG).exists():
        return _migrated(folder, rules)
    path = folder / RUN_CONFIG
    values = read_yaml(path)
    _check_version(path, values.get("format_version"))
    if not all(isinstance(values.get(key), str) for key in ("task", "data_digest")):
        raise _damaged(path)
    settings = read_config_file(path, rules)
    settings = {name: value for name, value in settings.items() if name not in _GIVEN_EACH_TIME}
    return StoredRun(values["task"], values["data_digest"], settings)


def _check_version(path: StrPath, version: object) -> None:
    if not str(version).isdecimal():
        raise _damaged(path)
    if int(str(version)) > FORMAT_VERSION:
        raise ElmoError(
            f"{path} has format_version {version}, and this modeling-elmo reads up to {FORMAT_VERSION}. "
            "Upgrade modeling-elmo to use it."
        )


def _damaged(path: StrPath) -> ElmoError:
    return ElmoError(f"{path} is damaged, so the run cannot be resumed. Start again with --overwrite.")


def _migrated(folder: Path, rules: Rules) -> StoredRun:
    """training_run.json has only what the user gave, and the task's defaults. Its checkpoint shows what was decided."""
    path = folder / EARLIER_RUN_CONFIG
    content = read_json(path)
    if not isinstance(content, dict):
        raise _damaged(path)
    _check_version(path, content.get("format_version"))
    kinds = {"task": str, "data_digest": str, "settings": dict}
    if not all(isinstance(content.get(key), kind) for key, kind in kinds.items()):
        raise _damaged(path)
    if content["format_version"] == 1:
        content = _from_version_1(content)
    if not isinstance(content.get("defaults"), dict):
        raise _damaged(path)

    given = parse_settings(content["settings"], rules)
    defaults: Settings = dict.fromkeys(_OFF_BEFORE_VERSION_3, False)
    if content["task"] == "ner":
        defaults |= dict.fromkeys(_OFF_FOR_TAGGERS_BEFORE_VERSION_3, False)
    defaults |= parse_settings(content["defaults"], rules)
    auto_values = {name: defaults.pop(name) for name in _AUTO_SINCE_VERSION_3 if name in defaults}
    if "num_train_epochs" in given:
        given["min_updates"] = 0
    return StoredRun(content["task"], content["data_digest"], defaults | _decided(folder, given) | given, auto_values)


def _from_version_1(content: Settings) -> Settings:
    """Its hash of a teacher cannot be made again. The checkpoint's words and labels are still checked."""
    settings = {_RENAMED_IN_VERSION_2.get(name, name): value for name, value in content["settings"].items()}
    if "dataset_name" in settings:
        settings["validation_split"] = "none"  # it always held out some of the training split
    digest = "" if "teacher_name_or_path" in settings else content["data_digest"]
    defaults = _DEFAULTS_IN_VERSION_1.get(content["task"], {})
    return content | {"data_digest": digest, "settings": settings, "defaults": defaults}


def _decided(folder: Path, given: Settings) -> Settings:
    """Which bundled model an earlier run started from, if the user named none."""
    checkpoint = last_checkpoint(folder)
    if checkpoint is None or "model_name_or_path" in given:
        return {}
    config = read_json(checkpoint / CONFIG)
    origin = str(config.get("origin")) if isinstance(config, dict) else ""
    name = next((name for name in BUNDLED_NAMES if origin.startswith(f"elmo-{name},")), None)
    if name is None:
        return {}
    if name == "ner":
        return {"model_name_or_path": lasting_name(bundled_model(name)), "keep_labels": False}
    return {"model_name_or_path": lasting_name(bundled_model(name)), "bilm_layers": config.get("num_hidden_layers")}
