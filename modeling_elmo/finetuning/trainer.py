"""transformers' Trainer, with what an ELMo model adds to it."""

import math
import shutil
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import torch
from torch import nn
from transformers import Trainer
from transformers.trainer_pt_utils import LengthGroupedSampler

from ..errors import ElmoError
from ..files.checkpoint_folders import checkpoints_in, keeping_users_files
from ..files.gitignore import write_gitignore
from ..loading.folders import saving_weights, write_folder
from ..loading.pairing import check_tokenizer
from ..model.elmo_layer_cache import LayerCache
from ..model.elmo_parallel import LossShares
from ..processes import from_every_process, launched_processes
from ..tasks.collation import collate
from .checkpoints import is_finished

_GIGABYTE = 1 << 30
_ADADELTA_DECAY = 0.95  # as in the two of the paper's models that use it

# Adam's steps are bounded, so with too high a rate the loss may stay finite. A sound run is never this far above
# where it began, step after step.
_MOST_TIMES_THE_FIRST_LOSS = 100
_MOST_STEPS_ABOVE = 10


class ElmoTrainer(Trainer):
    """Trainer with four additions. The stock one works too, without them.

    It reuses a frozen biLM's layers across epochs, gives a tuned biLM `config.bilm_learning_rate`, stops a run that
    diverges before it saves the weights, and on several devices has the gradients that one would have.

    Args:
        model, args, others, kwargs: As for Trainer.
        data_collator: By default `collate`, which suits every head.
        layer_cache_bytes: The most main memory that the layers may take, in each process. 0 turns the cache off.
            By default the scripts' --layer_cache_gigabytes, or 2 GB.

    Raises:
        ElmoError: If the arguments or the tokenizer don't suit the model; and from `train`, if it diverges.
    """

    def __init__(
        self,
        model: Any = None,
        args: Any = None,
        data_collator: Any = collate,
        *others: Any,
        layer_cache_bytes: int | None = None,
        **kwargs: Any,
    ) -> None:
        if getattr(args, "use_adadelta", False) and not kwargs.get("optimizer_cls_and_kwargs"):
            settings = {"lr": args.learning_rate, "rho": _ADADELTA_DECAY}
            kwargs["optimizer_cls_and_kwargs"] = torch.optim.Adadelta, settings
        if model is not None and (tokenizer := kwargs.get("processing_class")) is not None:
            check_tokenizer(model, tokenizer)
            for name in ("bos_token_id", "eos_token_id", "pad_token_id"):  # or Trainer does it, with a warning
                setattr(model.config, name, getattr(tokenizer, name))
        if args is not None and args.ddp_broadcast_buffers is None:
            args.ddp_broadcast_buffers = False  # none changes, and a copy at each step would empty the layer cache
        try:
            super().__init__(model, args, data_collator, *others, **kwargs)
        except ValueError as error:
            raise ElmoError(f"These settings don't go together: {' '.join(str(error).split())}") from error
        if self.args.world_size < launched_processes():
            raise ElmoError("The launcher's processes have found no GPU, and each would train alone. Set use_cpu.")

        if layer_cache_bytes is None:
            layer_cache_bytes = int(getattr(args, "layer_cache_gigabytes", 2) * _GIGABYTE)
        self.layer_cache = LayerCache(layer_cache_bytes) if layer_cache_bytes else None
        self._loss_watch = _LossWatch()

    def training_step(self, *args: Any, **kwargs: Any) -> torch.Tensor:
        loss = super().training_step(*args, **kwargs)
        mean_loss = _mean_over_processes(loss.item())  # so that all of them stop together
        if self.accelerator.scaler is None or math.isfinite(mean_loss):  # float16's scaler skips steps that overflow
            self._loss_watch.see(mean_loss, self.state.global_step + 1, self.state.max_steps)
        return loss

    def evaluate(self, *args: Any, **kwargs: Any) -> dict[str, float]:
        scores = super().evaluate(*args, **kwargs)
        if faulty := [name for name, value in scores.items() if name.endswith("_loss") and not math.isfinite(value)]:
            raise _diverged(f"{faulty[0]} is {scores[faulty[0]]}")
        return scores

    def compute_loss(self, model: torch.nn.Module, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        inputs = {**inputs, "layer_cache": self.layer_cache}
        if not (model.training and (self.args.n_gpu > 1 or self.args.world_size > 1)):
            return super().compute_loss(model, inputs, *args, **kwargs)
        shares = LossShares()
        loss = super().compute_loss(model, inputs | {"loss_shares": shares}, *args, **kwargs)
        shares.reweight(_mean_over_processes)
        return loss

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
        model: Any = self.model
        check_finite(model)
        token, self.args.hub_token = self.args.hub_token, None  # the arguments are pickled beside the weights
        try:
            with write_folder(output_dir or str(self.args.output_dir)) as draft, saving_weights():
                super()._save(str(draft), state_dict)
        finally:
            self.args.hub_token = token

    def init_hf_repo(self, *args: Any, **kwargs: Any) -> None:
        """`push_to_hub` uploads the output folder, with all that is in it."""
        super().init_hf_repo(*args, **kwargs)
        if self.args.should_save:
            write_gitignore(Path(str(self.args.output_dir)))

    def _save_checkpoint(self, model: torch.nn.Module, trial: Any) -> None:
        """Trainer fills the folder in place, and ends with its state. A folder that didn't get so far is removed."""
        folder = Path(self._get_output_dir(trial), f"checkpoint-{self.state.global_step}")
        try:
            folder.mkdir(parents=True, exist_ok=True)  # first, since every process adds a file to it
            with saving_weights(), self._keeping_users_files(folder.parent):
                super()._save_checkpoint(model, trial)
        except BaseException:
            if self.args.should_save and not is_finished(folder):
                shutil.rmtree(folder, ignore_errors=True)
            raise
        self.accelerator.wait_for_everyone()

    def _keeping_users_files(self, folder: Path) -> AbstractContextManager[None]:
        """Trainer deletes old checkpoints when it saves one."""
        return keeping_users_files(checkpoints_in(folder) if self.args.should_save else [])

    def _get_train_sampler(self, *args: Any, **kwargs: Any) -> Any:
        sampler = super()._get_train_sampler(*args, **kwargs)
        if self.args.world_size > 1 and isinstance(sampler, LengthGroupedSampler):
            return SharedLengthGroups(sampler.batch_size * self.args.world_size, sampler.lengths, self.args.seed)
        return sampler

    def _get_eval_sampler(self, eval_dataset: Any) -> Any:
        """In order, even where training groups by length: metrics match predictions to examples by their place."""
        return torch.utils.data.SequentialSampler(eval_dataset) if hasattr(eval_dataset, "__len__") else None


def _mean_over_processes(value: float) -> float:
    return from_every_process(value).mean().item()


class SharedLengthGroups(LengthGroupedSampler):
    """The same order in every process.

    Trainer's own sampler draws from the generator that dropout on a CPU draws from too. After an epoch the processes
    would disagree, and so read some examples twice and others never.
    """

    def __init__(self, batch_size: int, lengths: list[int], seed: int) -> None:
        super().__init__(batch_size, lengths=lengths)
        self._seed = seed
        self.set_epoch(0)

    def set_epoch(self, epoch: int) -> None:
        self.generator = torch.Generator().manual_seed(self._seed + epoch)


def _diverged(cause: str) -> ElmoError:
    return ElmoError(f"Training has diverged: {cause}. That model was not saved. Try a lower learning rate.")


class _LossWatch:
    """Notices a run that has diverged, so that it fails, and doesn't save a useless model."""

    def __init__(self) -> None:
        self._first: float | None = None
        self._steps_above = 0

    def see(self, loss: float, step: int, total_steps: int) -> None:
        if not math.isfinite(loss):
            raise _diverged(f"the loss is {loss} at step {step}")
        if self._first is None:
            self._first = loss
        is_above = loss > _MOST_TIMES_THE_FIRST_LOSS * max(1.0, self._first)
        self._steps_above = self._steps_above + 1 if is_above else 0
        if self._steps_above >= max(1, min(_MOST_STEPS_ABOVE, total_steps // 2)):
            raise _diverged(f"the loss has risen from {self._first:.3g} to {loss:.3g} by step {step}")


def check_finite(model: nn.Module) -> None:
    for name, weight in model.named_parameters():
        if not weight.isfinite().all():
            raise _diverged(f"{name} is no longer finite")
