"""How long a run is, when it validates, which checkpoint is the best, and when it stops early."""

import logging
import math
from typing import Any, NamedTuple

from transformers import TrainerCallback, TrainerControl, TrainerState

from ..errors import ElmoError
from ..inference.evaluation import shown_score
from ..progress import progress_bar
from ..tasks.arguments import TrainingArguments

logger = logging.getLogger(__name__)

# The recipes' epochs were chosen on large data sets. On a small one they are too few updates to learn anything.
_MIN_UPDATES = 500
_MAX_EPOCHS = 100
_MIN_EPOCHS_WITH_A_TEACHER = 2  # its text is far longer, and the labelled examples are repeated in each
_ENOUGH_READINGS = 6  # of the labelled examples, beside a teacher's text


def total_updates(training: TrainingArguments, rows: int, is_length_given: bool) -> int:
    if training.max_steps > 0:
        return training.max_steps
    batches = math.ceil(rows / (training.train_batch_size * training.world_size))
    in_an_epoch = math.ceil(batches / training.gradient_accumulation_steps)
    updates = math.ceil(training.num_train_epochs * in_an_epoch)
    return updates if is_length_given else max(updates, min(_MIN_UPDATES, _MAX_EPOCHS * in_an_epoch))


def epochs_with_a_teacher(usual_epochs: float, repeats: int) -> float:
    """Enough that the labelled examples are read six times, or as often as without one if that is less."""
    for_labelled = min(usual_epochs, _ENOUGH_READINGS) / repeats if repeats else 0
    return max(min(usual_epochs, _MIN_EPOCHS_WITH_A_TEACHER), for_labelled)


def history_of(state: TrainerState, name: str) -> list[tuple[int, float]]:
    """Each step at which this value was logged, with the value."""
    return [(int(entry["step"]), entry[name]) for entry in state.log_history if name in entry]


class Criterion(NamedTuple):
    """The validation score by which checkpoints are compared."""

    metric: str
    greater_is_better: bool

    def score_in(self, scores: dict[str, float], prefix: str = "eval_") -> float:
        if prefix + self.metric not in scores:
            raise ElmoError(f"metric_for_best_model is {self.metric}, but the scores are {', '.join(scores)}.")
        return scores[prefix + self.metric]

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
        self._criterion, self._patience = criterion, patience

    def on_train_begin(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        state.compute_steps(args, state.max_steps)  # a checkpoint has the intervals of the run that saved it
        options = {"total": state.max_steps, "initial": state.global_step}
        self._bar = progress_bar("Training", " updates", show=state.is_world_process_zero, **options)

    def on_step_end(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        self._bar.update()
        if state.global_step >= state.max_steps and args.eval_strategy != "epoch":
            control.should_evaluate = args.do_eval
        self.on_epoch_end(args, state, control)

    def on_epoch_end(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        control.should_log |= control.should_evaluate
        control.should_save |= control.should_evaluate and args.save_strategy != "no"

    def on_evaluate(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        metric, scores = self._criterion.metric, kwargs["metrics"]
        step, score = state.global_step, shown_score(metric, self._criterion.score_in(scores))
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

    def on_train_end(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        self._bar.close()
