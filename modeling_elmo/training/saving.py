"""Checkpoints that are due by the clock, or because the run has been told to stop."""

import time
from typing import Any

from transformers import TrainerCallback, TrainerControl, TrainerState

from ..processes import from_every_process
from ..progress import say
from ..signals import DeferredSignals, exit_for


class _SaveInTime(TrainerCallback):
    def __init__(self, signals: DeferredSignals) -> None:
        self._signals, self._stop_for, self._saved_at = signals, 0, time.monotonic()

    def on_step_end(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        minutes = getattr(args, "save_minutes", None)
        is_due = bool(minutes and time.monotonic() - self._saved_at >= 60 * minutes)
        is_due_anywhere, self._stop_for = from_every_process(is_due, self._signals.received).amax(0).int().tolist()
        control.should_save |= bool(is_due_anywhere or self._stop_for)

    def on_save(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        self._saved_at = time.monotonic()
        if self._stop_for:
            say(f"Stopped, and saved step {state.global_step}.")
            exit_for(self._stop_for)


def train_saving_in_time(trainer: Any, checkpoint: str | None) -> Any:
    """`trainer.train`, which obeys `save_minutes`, and on SIGTERM or Ctrl-C finishes its step, saves and exits."""
    if trainer.args.save_strategy == "no" and not getattr(trainer.args, "save_minutes", None):
        return trainer.train(resume_from_checkpoint=checkpoint)
    with DeferredSignals() as signals:
        callback = _SaveInTime(signals)
        trainer.add_callback(callback)
        try:
            result = trainer.train(resume_from_checkpoint=checkpoint)
        finally:
            trainer.remove_callback(callback)
    if signals.received:  # after the last step
        exit_for(signals.received)
    return result
