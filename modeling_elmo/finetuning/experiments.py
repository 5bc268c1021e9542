"""The driver's fronts for training scripts, which take their settings from the command line."""

import warnings
from collections.abc import Callable, Iterable, Sequence

from transformers import EvalPrediction, Trainer

from ..files.settings import AUTO, Settings
from ..loading.locations import lasting_name
from ..model.elmo_settings import HEAD_SETTINGS
from ..model.modeling_elmo_block import ElmoEmbeddingBlock
from ..tasks.data_arguments import DataArguments
from ..tasks.features import Features
from ..tasks.task import Outputs, Plan
from .build import build_model
from .config import RunConfig, data_arguments, training_arguments
from .data import RunData
from .driver import fine_tune
from .output_dir import check_output_dir
from .preparation import Run, default_trainer, prepare, save_train_text
from .request import head_request, script_flags, task_request
from .resolve import resolve_model, resolve_schedule, starting_point
from .trainer import ElmoTrainer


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

    def __init__(self, task: str, new_head: Settings | None = None, **defaults: object) -> None:
        self._run = run = prepare(task_request(task, script_flags(), new_head, **defaults))
        self.data = run.config.data
        self.training = run.training
        self.model = run.model
        self.tokenizer = run.task.tokenizer
        self.train_dataset = run.train_rows or None
        self.eval_dataset = run.valid_rows or None
        self.compute_metrics = run.compute_metrics
        self.preprocess_logits_for_metrics = run.shrink_outputs

    def run(self, trainer: Trainer | None = None) -> None:
        """Train, save, evaluate and predict as the flags say, with this Trainer or the one that `elmo train` has.

        Raises:
            ElmoError: If training diverges, or another run is writing to the folder.
        """
        fine_tune(trainer or default_trainer(self._run), self._run).print()


class Experiment:
    """A script's command line, and the model that it names. For one of the six tasks, `TaskExperiment` does more.

    Args:
        kind: The head's class.
        data_class: The script's `DataArguments`.
        new_head: The script's defaults for a head that is not trained yet, as settings of `ElmoConfig`.
        defaults: Its defaults for any other flags.

    Attributes:
        data, training: The parsed `DataArguments` and `TrainingArguments`.
        tokenizer: That of the model.

    Raises:
        ElmoError: For a bad flag, a model that cannot be loaded, or an output folder that holds other work.
    """

    def __init__(
        self, kind: type[ElmoEmbeddingBlock], data_class: type[DataArguments], new_head: Settings, **defaults: object
    ) -> None:
        self._request = head_request(kind.__name__, script_flags(data_class), new_head, defaults, data_class)
        self._settings = self._request.settings | resolve_schedule(self._request, RunData(), {})
        self.data = data_arguments(self._settings, data_class)
        self.training = training_arguments(self._settings)
        self._start = starting_point(self._request, kind, check_output_dir(self._request))
        self.tokenizer = self._start.tokenizer
        if self.training.do_predict:
            warnings.warn("Experiment.run predicts no test file. `elmo evaluate` scores one.", stacklevel=2)

    def words(self, text: str | Sequence[str]) -> list[str]:
        """A string as the tokenizer splits it. Words stay as they are."""
        if isinstance(text, str):
            return self.tokenizer.tokenize(text)
        return list(text)

    def model(
        self, sentences: Iterable[Sequence[str]], labels: Iterable[str] | None = None, **new_head: object
    ) -> ElmoEmbeddingBlock:
        """The trained model, or a new head for the training text's sentences and labels. Encode examples after this.

        Raises:
            ElmoError: If there are fewer than two labels, or a trained model doesn't know one of them.
        """
        sentences = list(sentences)
        save_train_text(self._request, self.training, sentences, self._start.checkpoint)
        self._settings |= resolve_model(self._request, self._start, RunData(plan=Plan(None, new_head)), sentences, {})
        return build_model(self._config(), self._start, sentences, labels, self._request.new_head | new_head)

    def _config(self) -> RunConfig:
        return RunConfig.of(self._request.name, self._settings, self._request.data_class)

    def run(
        self,
        model: ElmoEmbeddingBlock,
        train: list[Features],
        dev: list[Features],
        score: Callable[[Outputs], dict[str, float]],
        reduce: Callable[[Outputs], Outputs] = lambda outputs: outputs,
    ) -> None:
        """Train, evaluate and save, as the flags say. The loss chooses the best model, or `metric_for_best_model`.

        Args:
            train, dev: Rows from `encode_rows`, with their labels.
            score: Gives the metrics from the model's outputs on all of `dev`, in order, as arrays.
            reduce: Shrinks each batch's outputs first.
        """

        def compute_metrics(result: EvalPrediction) -> dict[str, float]:
            return score(result.predictions)

        trainer = ElmoTrainer(
            model,
            self.training,
            train_dataset=train or None,
            eval_dataset=dev or None,
            processing_class=self.tokenizer,
            compute_metrics=compute_metrics,
            preprocess_logits_for_metrics=lambda outputs, _: reduce(outputs),
        )
        if AUTO in (self._settings[name] for name in HEAD_SETTINGS):  # the script has built its model by itself
            self._settings |= {name: getattr(model.config, name) for name in HEAD_SETTINGS}
            self._settings |= {"model_name_or_path": lasting_name(self._start.name)}
        run = Run(request=self._request, config=self._config(), training=self.training, start=self._start)
        fine_tune(trainer, run).print()
