"""What every training script does around its Trainer: check the flags and the folder, then train, score and save."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from ..errors import ElmoError
from ..exit_status import exit_status
from ..files.locking import locked
from ..processes import main_process_only
from .checkpoints import check_continues, checkpoint_named
from .flags import Flags
from .output_folder import check_holds_no_other_model, check_keeps_inputs
from .saving import train_saving_in_time


def run_script(main: Callable[[], None]) -> None:
    """Call a script's `main`. If the input is bad, exit with a message of one line, and no traceback."""
    if status := exit_status(Path(sys.argv[0]).name, main):
        sys.exit(status)


def check_script(flags: Flags, kind: type) -> None:
    """Refuse at once what would fail, or destroy something, later."""
    training = flags.training
    if not (training.do_train or training.do_eval or training.do_predict):
        raise ElmoError("There is nothing to do. Add --do_train, --do_eval or --do_predict.")
    check_keeps_inputs(flags)
    with claimed(flags, kind):
        training.resume_from_checkpoint = checkpoint_named(training.resume_from_checkpoint, str(training.output_dir))


@contextmanager
def claimed(flags: Flags, kind: type) -> Iterator[None]:
    """The output folder, to this run alone. Of several processes, the one that saves holds the lock."""
    folder = Path(str(flags.training.output_dir))
    with ExitStack() as stack:
        with main_process_only() as is_main:
            if is_main:
                stack.enter_context(locked(folder))
                if flags.training.do_train:
                    check_holds_no_other_model(folder, kind)
        yield


def train_and_evaluate(trainer: Any) -> None:
    training = trainer.args
    with redirect_stdout(sys.stderr):  # where Trainer's log lines belong
        if training.do_train:
            if training.resume_from_checkpoint:
                check_continues(training.resume_from_checkpoint, trainer.model, trainer.processing_class)
            result = train_saving_in_time(trainer, training.resume_from_checkpoint)
            trainer.save_model()
            trainer.save_state()
            trainer.save_metrics("train", result.metrics | {"train_samples": len(trainer.train_dataset)})
        if not training.do_eval:
            return
        scores = trainer.evaluate()
    trainer.save_metrics("eval", scores)
    trainer.log_metrics("eval", scores)
