"""The training flags. Model folders have them pickled in training_args.bin, so the class must stay here."""

from dataclasses import dataclass

import torch
import transformers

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
