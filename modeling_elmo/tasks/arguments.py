"""Trainer's settings. Checkpoints have them pickled in training_args.bin, so the class must stay here."""

from dataclasses import dataclass

import torch
import transformers

from ..processes import launched_processes


@dataclass
class TrainingArguments(transformers.TrainingArguments):
    """With those that `ElmoTrainer` and the driver add. A run's values come from its `RunConfig`."""

    disable_tqdm: bool | None = True  # `Schedule` shows the progress
    dataloader_pin_memory: bool = torch.accelerator.is_available()
    logging_nan_inf_filter: bool = False  # a wait for the GPU at each step. `ElmoTrainer` stops at such a loss anyway.
    save_minutes: float | None = None
    layer_cache_gigabytes: float = 2.0
    use_adadelta: bool = False

    def __post_init__(self) -> None:
        if launched_processes() > 1 and not torch.accelerator.is_available():
            self.use_cpu = True  # or the processes would never join each other
        if self.accelerator_config is None and self.dataloader_pin_memory:
            self.accelerator_config = {"non_blocking": torch.cuda.is_available()}
        super().__post_init__()
