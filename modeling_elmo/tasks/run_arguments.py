"""The settings of a run that most people need. They are apart from `TrainingArguments`, so that help needs no torch."""

from dataclasses import dataclass

from ..file_flags import OneFile
from .data_arguments import setting


@dataclass
class RunArguments:
    _argument_group_name = "training"

    output_dir: str | None = setting("gets the model, its scores and its card", metavar="DIR")
    resume: bool = setting("go on from the folder's last checkpoint, with the run's own settings", False)
    overwrite: bool = setting("replace a model or a run in the folder", False)
    recipe: str | None = setting(
        "any of these settings, or of Trainer's; flags override it", None, "--config", action=OneFile, metavar="YAML"
    )
    num_train_epochs: float = setting("default: the task's, or more for a small file", 3.0, "--epochs")
    max_steps: int = setting("updates, in place of --epochs", -1)
    patience: int = setting("stop after N validations below the best (default: 4); 0 never stops", 4)
    learning_rate: float = setting("a new head needs a far higher one than BERT's fine-tuning", 3e-3, metavar="RATE")
    per_device_train_batch_size: int = setting("on each device", 32, "--batch-size")
    seed: int = setting("of the first weights, the order of the examples, and those held out", 42)
    save_minutes: float | None = setting("also save a checkpoint when the last one is this old")
    layer_cache_gigabytes: float = setting("for a frozen biLM's layers; 0 computes them in every epoch", 2.0)
    use_adadelta: bool = setting("in place of Trainer's optimiser, as in two of the paper's models", False)
