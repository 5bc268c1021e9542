"""When a run validates and saves, which checkpoint is the best, and when it stops early."""

import logging
import time
from typing import Any, NamedTuple

from transformers import Trainer, TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from ..errors import ElmoError
from ..inference.evaluation import shown_score
from ..processes import from_every_process
from ..progress import progress_bar
from ..signals import DeferredSignals, exit_for

logger = logging.getLogger(__name__)


def history_of(state: TrainerState, name: str) -> list[tuple[int, float]]:
    """Each step at which this value was logged, with the value."""
    return [(int(entry["step"]), entry[name]) for entry in state.log_history if name in entry]


class Criterion(NamedTuple):
    """The validation score by which checkpoints are compared."""

    metric: str
    greater_is_better: bool

    @classmethod
    def of(cls, training: TrainingArguments) -> "Criterion":
        return cls(str(training.metric_for_best_model).removeprefix("eval_"), bool(training.greater_is_better))

    def score_in(self, scores: dict[str, float], prefix: str = "eval_") -> float:
        if prefix + self.metric not in scores:
            raise ElmoError(f"metric_for_best_model is {self.metric}, but the scores are {', '.join(scores)}.")
        return scores[prefix + self.metric]

    def is_better(self, score: float, other: float) -> bool:
        return score > other if self.greater_is_better else score < other

    def history(self, state: TrainerState) -> list[tuple[int, float]]:
        return history_of(state, f"eval_{self.metric}")

    def ranked_steps(self, state: TrainerState, trained_only: bool = False) -> list[int]:
        """The best first. A small validation set gives many ties, and of those the later model has seen more."""
        sign = 1 if self.greater_is_better else -1
        scored = [(sign * score, step) for step, score in self.history(state) if step or not trained_only]
        return [step for _, step in sorted(scored, reverse=True)]

    def is_out_of_patience(self, state: TrainerState, patience: int) -> bool:
        steps = self.ranked_steps(state, trained_only=True)
        return 0 < patience <= sum(step > steps[0] for step in steps)


class Schedule(TrainerCallback):
    """Logs and saves at each validation, says how it goes, and stops a run that no longer gains.

    Args:
        patience: 0 for a run that never stops early.
    """

    def __init__(self, criterion: Criterion, patience: int) -> None:
        self._criterion = criterion
        self._patience = patience

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object
    ) -> None:
        state.compute_steps(args, state.max_steps)  # a checkpoint has the intervals of the run that saved it
        self._bar = progress_bar(
            "Training", " updates", show=state.is_world_process_zero, total=state.max_steps, initial=state.global_step
        )

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        self._bar.update()
        if state.global_step >= state.max_steps and args.eval_strategy != "epoch":
            control.should_evaluate = args.do_eval
        self.on_epoch_end(args, state, control)

    def on_epoch_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        control.should_log |= control.should_evaluate
        control.should_save |= control.should_evaluate and args.save_strategy != "no"

    def on_evaluate(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        metric = self._criterion.metric
        scores = kwargs["metrics"]
        step = state.global_step
        score = shown_score(metric, self._criterion.score_in(scores))
        if not step:
            logger.info(f"Before training: validation {metric} {score}")
            return
        best = self._criterion.ranked_steps(state, trained_only=True)[0]
        state.best_global_step = best  # which Trainer then keeps, when it deletes old checkpoints
        loss = history_of(state, "loss")[-1][1]
        logger.info(f"Step {step:,} of {state.max_steps:,}: loss {loss:.3f}, validation {metric} {score}")
        if self._criterion.is_out_of_patience(state, self._patience) and step < state.max_steps:
            control.should_training_stop = True
            logger.info(f"Stopping early: the last {self._patience} scores were below that of step {best:,}.")

    def on_train_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        self._bar.close()


class _SaveInTime(TrainerCallback):
    def __init__(self, signals: DeferredSignals) -> None:
        self._signals = signals
        self._stop_for = 0
        self._saved_at = time.monotonic()

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        minutes = getattr(args, "save_minutes", None)
        is_due = bool(minutes and time.monotonic() - self._saved_at >= 60 * minutes)
        is_due_anywhere, self._stop_for = from_every_process(is_due, self._signals.received).amax(0).int().tolist()
        control.should_save |= bool(is_due_anywhere or self._stop_for)

    def on_save(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        self._saved_at = time.monotonic()
        if self._stop_for:
            logger.info(f"Stopped, and saved step {state.global_step}.")
            exit_for(self._stop_for)


def train_saving_in_time(trainer: Trainer, checkpoint: str | None) -> None:
    """`trainer.train`, which obeys `save_minutes`, and on SIGTERM or Ctrl-C finishes its step, saves and exits."""
    if trainer.args.save_strategy == "no" and not getattr(trainer.args, "save_minutes", None):
        trainer.train(resume_from_checkpoint=checkpoint)
        return
    with DeferredSignals() as signals:
        callback = _SaveInTime(signals)
        trainer.add_callback(callback)
        try:
            trainer.train(resume_from_checkpoint=checkpoint)
        finally:
            trainer.remove_callback(callback)
    if signals.received:  # after the last step
        exit_for(signals.received)
