"""The frame of the scripts in examples/."""

from pathlib import Path
from typing import Any

from ..inference.predictor import Predictor
from ..tasks.task import task_named
from .evaluation import write_test
from .flags import parse_command_line
from .preparation import Preparation, head_class
from .script import check_script, claimed, train_and_evaluate


class TaskExperiment:
    """Reads a script's flags and files, and has ready all that a Trainer needs for one of the six tasks.

    Args:
        task: "ner", "classification", "nli", "qa", "srl" or "coref".
        new_head: The settings of `ElmoConfig` for a head that is not trained yet. By default `default_head(task)`.
        defaults: The script's own defaults for any other flags.

    Attributes:
        model, tokenizer: The new head, or the trained one that the flags name.
        data, training: The parsed `DataArguments` and `TrainingArguments`.
        train_dataset, eval_dataset: Encoded rows, or None for a split that is not used.
        compute_metrics, preprocess_logits_for_metrics: Trainer's arguments of those names.

    Raises:
        ElmoError: For a bad flag or file, or an output folder that holds other work.
    """

    def __init__(self, task: str, new_head: dict[str, Any] | None = None, **defaults: Any) -> None:
        task_class = task_named(task)
        self._flags = parse_command_line(task_class.Arguments, task_class.defaults | defaults)
        self.data, self.training = self._flags.data, self._flags.training
        self.training.do_predict = self.training.do_predict or bool(self.data.test_file)
        check_script(self._flags, head_class(task))

        prepared = Preparation(task, self._flags, task_class.new_head if new_head is None else new_head)
        self.model, self.tokenizer, self._test = prepared.model, prepared.task.tokenizer, prepared.files.get("test")
        self.train_dataset, self.eval_dataset = prepared.train_rows or None, prepared.valid_rows or None
        self.compute_metrics, self.preprocess_logits_for_metrics = prepared.compute_metrics, prepared.shrink_outputs

    def run(self, trainer: Any) -> None:
        """Train, save, evaluate and predict with this Trainer, as the flags say.

        Raises:
            ElmoError: If training diverges, or another run is writing to the folder.
        """
        with claimed(self._flags, type(self.model)):
            train_and_evaluate(trainer)
            if self._test is not None and self.training.should_save:
                predictor = Predictor(self.model, self.tokenizer)
                test = write_test(predictor, self._test, Path(str(self.training.output_dir)))
                if test.scores:
                    trainer.log_metrics("test", test.named_scores("test"))
