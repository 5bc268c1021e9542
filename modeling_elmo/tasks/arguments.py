"""The training flags. Model folders have them pickled in training_args.bin, so the class must stay here."""

from dataclasses import dataclass

import torch
import transformers

from ..processes import launched_processes
from .data_arguments import described


@dataclass
class TrainingArguments(transformers.TrainingArguments):
    """A head that starts from nothing needs a far higher rate than the fine-tuning of a transformer."""

    learning_rate: float = 3e-3
    per_device_train_batch_size: int = 32
    per_device_eval_batch_size: int = 64
    max_grad_norm: float = 5.0
    save_total_limit: int | None = 2
    dataloader_pin_memory: bool = torch.accelerator.is_available()
    use_adadelta: bool = described("In place of --optim, as in two of the paper's models.", False)
    layer_cache_gigabytes: float = described("For a frozen biLM's layers; 0 computes them in every epoch.", 2.0)
    save_minutes: float | None = described("Also save a checkpoint when the last one is this old.")

    def __post_init__(self) -> None:
        if self.save_minutes is not None and not self.save_minutes > 0:
            raise ValueError(f"save_minutes must be above 0, but is {self.save_minutes}.")
        if launched_processes() > 1 and not torch.accelerator.is_available():
            self.use_cpu = True  # or the processes would never join each other
        super().__post_init__()
