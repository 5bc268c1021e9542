"""transformers' Trainer, with what an ELMo model adds to it."""

import math
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, cast

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, Sampler
from transformers import Trainer, TrainerCallback, TrainerControl, TrainerState, TrainingArguments
from transformers.trainer_pt_utils import LengthGroupedSampler
from transformers.trainer_utils import TrainOutput

from ..errors import ElmoError
from ..files.run_files import write_gitignore
from ..files.run_folder import checkpoints_in, remove_checkpoints
from ..loading.folders import naming_write_errors, quiet_transformers, write_folder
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
_MAX_TIMES_THE_FIRST_LOSS = 100
_MAX_STEPS_ABOVE = 10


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
        self.latest_checkpoint: Path | None = None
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
        is_new = self.optimizer is None
        optimizer = super().create_optimizer(*args, **kwargs)
        model: Any = self.model
        if is_new and model.config.bilm_learning_rate:
            in_bilm = set(model.elmo.parameters())
            for group in list(optimizer.param_groups):
                if moved := [weight for weight in group["params"] if weight in in_bilm]:
                    group["params"] = [weight for weight in group["params"] if weight not in in_bilm]
                    optimizer.add_param_group(group | {"params": moved, "lr": model.config.bilm_learning_rate})
        return optimizer

    def train(self, *args: Any, **kwargs: Any) -> TrainOutput:
        """As Trainer's. But an unfinished checkpoint is removed, and an old one's removal spares the user's files."""
        limit = self.args.save_total_limit
        rotation = _CheckpointRotation(limit, self)
        self.args.save_total_limit = None
        self.callback_handler.callbacks.insert(0, rotation)  # before any callback that stops the run
        try:
            with naming_write_errors():
                return super().train(*args, **kwargs)
        except BaseException:
            if self.args.should_save and self.latest_checkpoint and not is_finished(self.latest_checkpoint):
                shutil.rmtree(self.latest_checkpoint, ignore_errors=True)
            raise
        finally:
            self.remove_callback(rotation)
            self.args.save_total_limit = limit

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """Atomically, so that a failed save leaves an earlier model as it was."""
        folder = Path(output_dir or str(self.args.output_dir))
        if _internal_call and folder.name == f"checkpoint-{self.state.global_step}":
            self.latest_checkpoint = folder
            folder.mkdir(parents=True, exist_ok=True)  # first, since every process adds a file to it
        check_finite(cast("nn.Module", self.model))
        writing = write_folder(folder) if self.args.should_save else nullcontext(folder)
        # The arguments are pickled beside the weights.
        with _changed(self.args, "hub_token", None), writing as tmp_path, naming_write_errors(), quiet_transformers():
            super().save_model(str(tmp_path), _internal_call=True)
        if self.args.push_to_hub and not _internal_call:
            self.push_to_hub(commit_message="Model save", revision=self.args.hub_revision)

    def init_hf_repo(self, *args: Any, **kwargs: Any) -> None:
        """`push_to_hub` uploads the output folder, with all that is in it."""
        super().init_hf_repo(*args, **kwargs)
        if self.args.should_save:
            write_gitignore(Path(str(self.args.output_dir)))

    def get_eval_dataloader(self, *args: Any, **kwargs: Any) -> DataLoader:
        """In order, even where training groups by length: metrics match predictions to examples by their place."""
        with _changed(self.args, "train_sampling_strategy", "random"):
            return super().get_eval_dataloader(*args, **kwargs)

    def get_test_dataloader(self, test_dataset: Dataset) -> DataLoader:
        with _changed(self.args, "train_sampling_strategy", "random"):
            return super().get_test_dataloader(test_dataset)

    def _get_train_sampler(self, train_dataset: Dataset | None = None) -> Sampler | None:
        """Trainer has no public hook for the sampler, short of building the whole data loader."""
        sampler = super()._get_train_sampler(train_dataset)
        if self.args.world_size > 1 and isinstance(sampler, LengthGroupedSampler):
            return SharedLengthGroups(sampler.batch_size * self.args.world_size, sampler.lengths, self.args.seed)
        return sampler


@contextmanager
def _changed(args: TrainingArguments, name: str, value: object) -> Iterator[None]:
    before = getattr(args, name)
    setattr(args, name, value)
    try:
        yield
    finally:
        setattr(args, name, before)


class _CheckpointRotation(TrainerCallback):
    """`save_total_limit`, as Trainer has it: the best checkpoint and the latest one always stay."""

    def __init__(self, limit: int | None, trainer: ElmoTrainer) -> None:
        self._limit = limit
        self._trainer = trainer

    def on_save(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        self._trainer.accelerator.wait_for_everyone()
        latest = self._trainer.latest_checkpoint
        if not (args.should_save and latest and self._limit and self._limit > 0):
            return
        checkpoints = checkpoints_in(latest.parent)
        kept = (latest.name, Path(state.best_model_checkpoint or "").name)
        removable = [checkpoint for checkpoint in checkpoints if checkpoint.name not in kept]
        remove_checkpoints(removable[: max(0, len(checkpoints) - self._limit)])

    def on_train_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        if args.should_save and self._limit == 1 and state.best_model_checkpoint:
            best = Path(state.best_model_checkpoint)
            remove_checkpoints(checkpoint for checkpoint in checkpoints_in(best.parent) if checkpoint != best)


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
        is_above = loss > _MAX_TIMES_THE_FIRST_LOSS * max(1.0, self._first)
        self._steps_above = self._steps_above + 1 if is_above else 0
        if self._steps_above >= max(1, min(_MAX_STEPS_ABOVE, total_steps // 2)):
            raise _diverged(f"the loss has risen from {self._first:.3g} to {loss:.3g} by step {step}")


def check_finite(model: nn.Module) -> None:
    for name, weight in model.named_parameters():
        if not weight.isfinite().all():
            raise _diverged(f"{name} is no longer finite")
