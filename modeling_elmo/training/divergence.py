"""Notice a run that has diverged, so that it fails, and doesn't save a useless model."""

import math

from torch import nn

from ..errors import ElmoError

# Adam's steps are bounded, so with too high a rate the loss may stay finite. A sound run is never this far above
# where it began, step after step.
_MOST_TIMES_THE_FIRST_LOSS = 100
_MOST_STEPS_ABOVE = 10


def diverged(cause: str) -> ElmoError:
    return ElmoError(f"Training has diverged: {cause}. That model was not saved. Try a lower learning rate.")


class LossWatch:
    def __init__(self) -> None:
        self._first: float | None = None
        self._steps_above = 0

    def see(self, loss: float, step: int, total_steps: int) -> None:
        if not math.isfinite(loss):
            raise diverged(f"the loss is {loss} at step {step}")
        if self._first is None:
            self._first = loss
        is_above = loss > _MOST_TIMES_THE_FIRST_LOSS * max(1.0, self._first)
        self._steps_above = self._steps_above + 1 if is_above else 0
        if self._steps_above >= max(1, min(_MOST_STEPS_ABOVE, total_steps // 2)):
            raise diverged(f"the loss has risen from {self._first:.3g} to {loss:.3g} by step {step}")


def check_finite(model: nn.Module) -> None:
    for name, weight in model.named_parameters():
        if not weight.isfinite().all():
            raise diverged(f"{name} is no longer finite")
