"""transformers' Trainer, with what an ELMo model adds to it."""

import shutil
from pathlib import Path
from typing import Any

import torch
from transformers import Trainer
from transformers.trainer import TRAINER_STATE_NAME

from ..files.writing import write_whole
from ..model.layer_cache import LayerCache
from ..storage.loading import saving_weights
from ..text.features import collate


class ElmoTrainer(Trainer):
    """Reuses a frozen biLM's layers across epochs, and gives a tuned one `config.bilm_learning_rate`.

    The stock Trainer works too, without those two.

    Args:
        layer_cache_bytes: The most main memory that the layers may take, in each process. 0 turns the cache off.
    """

    def __init__(
        self,
        model: Any = None,
        args: Any = None,
        data_collator: Any = collate,
        *others: Any,
        layer_cache_bytes: int = 2 << 30,
        **kwargs: Any,
    ) -> None:
        super().__init__(model, args, data_collator, *others, **kwargs)
        # Several GPUs in one process get new copies of the model at each step, which no cache could serve.
        self.layer_cache = LayerCache(layer_cache_bytes) if layer_cache_bytes and self.args.n_gpu <= 1 else None

    def compute_loss(self, model: torch.nn.Module, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        return super().compute_loss(model, {**inputs, "layer_cache": self.layer_cache}, *args, **kwargs)

    def create_optimizer(self, *args: Any, **kwargs: Any) -> torch.optim.Optimizer:
        is_new, optimizer = self.optimizer is None, super().create_optimizer(*args, **kwargs)
        model: Any = self.model
        if is_new and model.config.bilm_learning_rate:
            in_bilm = set(model.elmo.parameters())
            for group in list(optimizer.param_groups):
                if moved := [weight for weight in group["params"] if weight in in_bilm]:
                    group["params"] = [weight for weight in group["params"] if weight not in in_bilm]
                    optimizer.add_param_group(group | {"params": moved, "lr": model.config.bilm_learning_rate})
        return optimizer

    def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
        """Whole or not at all, so that a failed save leaves an earlier model as it was."""
        with write_whole(output_dir or str(self.args.output_dir), folder=True) as draft, saving_weights():
            super()._save(str(draft), state_dict)

    def _save_checkpoint(self, model: torch.nn.Module, trial: Any) -> None:
        """Trainer fills the folder in place, and ends with its state. A folder that didn't get so far is removed."""
        folder = Path(self._get_output_dir(trial), f"checkpoint-{self.state.global_step}")
        try:
            super()._save_checkpoint(model, trial)
        except BaseException:
            if not (folder / TRAINER_STATE_NAME).exists():
                shutil.rmtree(folder, ignore_errors=True)
            raise

    def _get_eval_sampler(self, eval_dataset: Any) -> Any:
        """In order, even where training groups by length: metrics match predictions to examples by their place."""
        return torch.utils.data.SequentialSampler(eval_dataset) if hasattr(eval_dataset, "__len__") else None
