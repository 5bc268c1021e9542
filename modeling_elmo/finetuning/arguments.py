"""The settings of a run, beside those for its data. Each is a flag, a recipe's key and a keyword."""

from dataclasses import dataclass
from typing import Literal

from ..files.flags import OneFile
from ..files.settings import Rules, rules_of
from ..formats.options import Format
from ..model.elmo_fields import Rule, setting
from ..model.elmo_settings import HEAD_SETTINGS, ElmoSettings
from ..tasks.data_arguments import DataArguments

LINEAR = "linear"  # a `classifier`: the pooling head, fitted as a logistic or ridge regression


@dataclass(frozen=True, kw_only=True)
class ModelArguments:
    model_name_or_path: str = setting(
        "",
        "a biLM, or a task model to train further (auto: mini-v3; for an English tagger, ner)",
        "--model",
        metavar="NAME",
        auto=True,
    )
    bilm_layers: int | None = setting(
        None, "keep only the biLM's first N LSTM layers, for speed", at_least=1, auto=True
    )
    word_vectors_file: str | None = setting(
        None,
        "GloVe's or word2vec's; en, the bundled table; or auto, that table if the text is English",
        "--word-vectors",
        action=OneFile,
        metavar="FILE",
    )
    max_file_words: int = setting(100_000, "how many of its first words are kept", at_least=0)
    standardize_word_vectors: bool = setting(True, "give each of its dimensions a mean of 0 and a variance of 1")
    min_word_count: int = setting(2, "there is a hashed vector for each word that occurs this often")


@dataclass(frozen=True, kw_only=True)
class TeacherArguments:
    teacher_name_or_path: str | None = setting(
        None, "distil a Hugging Face token or sequence classifier, or a model of ours", "--teacher", metavar="MODEL"
    )
    unlabelled_files: list[str] | None = setting(
        None, "the raw text that it labels: files, folders or patterns", "--unlabeled", "--unlabelled", metavar="FILES"
    )
    unlabelled_format: Format | None = setting(None, "as --format", metavar="NAME")
    unlabelled_columns: list[str] | None = setting(
        None, "the text's, or a pair's two", "--unlabelled-column", metavar="COLUMN"
    )
    unlabelled_header: bool | None = setting(None, "as --header")
    unlabelled_pretokenized: bool = setting(False, "split that text at whitespace only")
    teacher_labels: list[str] | None = setting(
        None, "rename its labels or entity types; MISC=O drops one", metavar="OLD=NEW"
    )
    teacher_precision: Literal["float32", "bfloat16", "float16"] = setting("float32", "default: float32")
    labelled_share: float = setting(
        1 / 3, "labelled examples are repeated, to make about this share of an epoch", at_least=0, below=1
    )


@dataclass(frozen=True, kw_only=True)
class ScheduleArguments:
    """Those of Trainer's settings that have defaults of ours or are `auto`, and some more."""

    num_train_epochs: float = setting(3.0, "auto: the task's, or more for a small file", "--epochs", above=0, auto=True)
    max_steps: int = setting(-1, "updates, in place of --epochs", at_least=-1)
    min_updates: int = setting(
        0,
        "a small file gets up to 100 epochs to reach N updates (auto: 500, or 100 from ner)",
        at_least=0,
        auto=True,
    )
    learning_rate: float = setting(3e-3, "default: the task's", metavar="RATE", at_least=0, auto=True)
    weight_decay: float = setting(0.0, "default: the task's", at_least=0, auto=True)
    max_grad_norm: float = setting(5.0, "the clip of the gradient's norm")
    per_device_train_batch_size: int = setting(32, "on each device", "--batch-size", above=0)
    per_device_eval_batch_size: int = setting(64, "on each device, for validation", above=0)
    use_adadelta: bool = setting(False, "in place of Trainer's optimiser, as in two of the paper's models")
    seed: int = setting(42, "of the first weights, the order of the examples, and those held out")
    do_train: bool = setting(True, "auto: unless --do_eval or --do_predict is chosen alone", auto=True)
    do_eval: bool = setting(True, "auto: unless --do_train is chosen alone, without --valid", auto=True)
    do_predict: bool = setting(False, "auto: if there is a --test file", auto=True)
    eval_steps: float = setting(0.1, "between validations: updates, or a share of the run", above=0)
    patience: int = setting(4, "stop after N validations below the best; 0 never stops", at_least=0)
    metric_for_best_model: str = setting("loss", "auto: the task's score", metavar="NAME", auto=True)
    load_best_model_at_end: bool = setting(True, "auto: if checkpoints are saved", auto=True)
    save_total_limit: int = setting(2, "checkpoints to keep; 0 keeps all")
    save_minutes: float | None = setting(None, "also save a checkpoint when the last one is this old", above=0)
    layer_cache_gigabytes: float = setting(
        2.0, "for a frozen biLM's layers; 0 computes them in every epoch", at_least=0
    )
    push_to_hub: bool = setting(False, "upload the model and its card at the end")


@dataclass(frozen=True, kw_only=True)
class InvocationArguments:
    """What one command says for itself, and so is no part of a `RunConfig`."""

    output_dir: str = setting("", "gets the model, its scores and its card", metavar="DIR")
    recipe: str | None = setting(
        None,
        "any settings, such as a run's run_config.yaml; flags override it",
        "--config",
        action=OneFile,
        metavar="YAML",
    )
    resume: bool = setting(False, "go on from the folder's last checkpoint, with the run's own settings")
    resume_from_checkpoint: bool | str = setting(False, "a checkpoint to go on from, or true for the folder's last")
    overwrite: bool = setting(False, "replace a model or a run in the folder")
    hub_token: str | None = setting(None, "for --push-to-hub", metavar="TOKEN")


def data_rules(data_class: type[DataArguments] = DataArguments) -> Rules:
    rules = rules_of(data_class)
    return rules | {"train_file": rules["train_file"]._replace(annotation=list[str] | None)}


def head_rules() -> Rules:
    rules: dict[str, Rule] = {name: rule for name, rule in rules_of(ElmoSettings).items() if name in HEAD_SETTINGS}
    classifier = rules["classifier"]
    metadata = {**classifier.metadata, "choices": (*classifier.choices, LINEAR)}
    return rules | {"classifier": classifier._replace(annotation=str, metadata=metadata)}


def rules_by_group(data_class: type[DataArguments] = DataArguments) -> dict[str, Rules]:
    """All of ours, under the headings of `--help`. Trainer has more."""
    return {
        "the run": rules_of(InvocationArguments),
        "data": data_rules(data_class),
        "the model": rules_of(ModelArguments),
        "training": rules_of(ScheduleArguments),
        "distillation, for ner, classification and nli": rules_of(TeacherArguments),
        "the head, as in ElmoConfig": head_rules(),
    }
