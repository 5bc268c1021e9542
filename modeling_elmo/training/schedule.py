"""How long `elmo train` trains, when it validates, and when it stops early."""

import math
from typing import Any

from transformers import TrainerCallback, TrainerControl, TrainerState

from ..progress import progress_bar, say

# The recipes' epochs were chosen on large data sets. On a small one they are too few updates to learn anything.
_LEAST_UPDATES = 500
_MOST_EPOCHS = 100
_LEAST_EPOCHS_WITH_A_TEACHER = 2  # its text is far longer, and the labelled examples are repeated in each

_VALIDATIONS = 10  # in a run, unless eval_steps is given
PATIENCE = 4  # validations in a row below the best, after which a run stops


def total_updates(training: Any, rows: int, is_length_given: bool) -> int:
    if training.max_steps > 0:
        return training.max_steps
    batches = math.ceil(rows / (training.train_batch_size * training.world_size))
    in_an_epoch = math.ceil(batches / training.gradient_accumulation_steps)
    updates = math.ceil(training.num_train_epochs * in_an_epoch)
    return updates if is_length_given else max(updates, min(_LEAST_UPDATES, _MOST_EPOCHS * in_an_epoch))


def epochs_with_a_teacher(usual_epochs: float, repeats: int) -> float:
    """Enough that the labelled examples are read at least as often as without one."""
    return max(min(usual_epochs, _LEAST_EPOCHS_WITH_A_TEACHER), usual_epochs / repeats if repeats else 0)


def validation_interval(training: Any) -> int:
    """`eval_steps` is a number of updates or, below 1, a share of the run."""
    steps = training.eval_steps or 1 / _VALIDATIONS
    return math.ceil(steps * training.max_steps if steps < 1 else steps)


def history_of(state: TrainerState, name: str) -> list[tuple[int, float]]:
    """Each step at which this value was logged, with the value."""
    return [(int(entry["step"]), entry[name]) for entry in state.log_history if name in entry]


def best_step(state: TrainerState, metric: str) -> int:
    """Of equal scores the latest counts: a small validation set gives many, and the later model has seen more."""
    return max(history_of(state, f"eval_{metric}"), key=lambda entry: (entry[1], entry[0]))[0]


def has_run_out_of_patience(state: TrainerState, metric: str, patience: int) -> bool:
    return sum(step > best_step(state, metric) for step, _ in history_of(state, f"eval_{metric}")) >= patience


class Schedule(TrainerCallback):
    """Validates and saves at even intervals and at the end, says how it goes, and stops a run that no longer gains."""

    def __init__(self, interval: int, metric: str, patience: int) -> None:
        self._interval, self._metric, self._patience = interval, metric, patience

    def on_train_begin(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        options = {"total": state.max_steps, "initial": state.global_step}
        self._bar = progress_bar("Training", " updates", show=state.is_world_process_zero, **options)

    def on_step_end(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        self._bar.update()
        if state.global_step % self._interval == 0 or state.global_step >= state.max_steps:
            control.should_log = control.should_evaluate = control.should_save = True

    def on_evaluate(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        step, best = state.global_step, best_step(state, self._metric)
        state.best_global_step = best  # which Trainer then keeps, when it deletes old checkpoints
        control.should_training_stop |= has_run_out_of_patience(state, self._metric, self._patience)
        if not state.is_world_process_zero:
            return
        loss, score = history_of(state, "loss")[-1][1], kwargs["metrics"][f"eval_{self._metric}"]
        say(f"Step {step:,} of {state.max_steps:,}: loss {loss:.3f}, validation {self._metric} {100 * score:.2f}")
        if control.should_training_stop and step < state.max_steps:
            say(f"Stopping early: the last {self._patience} scores were below that of step {best:,}.")

    def on_train_end(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        self._bar.close()
