"""The frame for a training script that reads, encodes and scores its examples in its own way."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from transformers import EvalPrediction

from ..model.embedding_block import ElmoEmbeddingBlock
from ..readers.label_values import one_spelling
from ..readers.labelled import Labelled
from ..tasks.classification import Classification
from ..text.features import Features
from .flags import parse_command_line
from .script import check_script, claimed, train_and_evaluate
from .starting_model import StartingModel
from .trainer import ElmoTrainer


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
        self, kind: type[ElmoEmbeddingBlock], data_class: type, new_head: dict[str, Any], **defaults: Any
    ) -> None:
        self._kind, self._flags = kind, parse_command_line(data_class, defaults)
        self.data, self.training = self._flags.data, self._flags.training
        check_script(self._flags, kind)
        if self.training.do_predict or self.data.test_file:
            warnings.warn("Experiment.run predicts no test file. `elmo evaluate` scores one.", stacklevel=2)
        self._start = StartingModel(kind, self._flags, new_head)
        self.tokenizer = self._start.tokenizer

    def words(self, text: str | Sequence[str]) -> list[str]:
        """A string as the tokenizer splits it. Words stay as they are."""
        return self.tokenizer.tokenize(text) if isinstance(text, str) else list(text)

    def model(self, sentences: Iterable[Sequence[str]], labels: Iterable[str] | None = None, **new_head: Any) -> Any:
        """The trained model, or a new head for the training text's sentences and labels. Encode examples after this.

        Raises:
            ElmoError: If there are fewer than two labels, or a trained model doesn't know one of them.
        """
        return self._start.build(sentences, labels, new_head)

    def run(
        self,
        model: ElmoEmbeddingBlock,
        train: list[Features],
        dev: list[Features],
        score: Callable[[Any], dict[str, float]],
        reduce: Callable[[Any], Any] = lambda outputs: outputs,
    ) -> None:
        """Train, evaluate and save, as the flags say.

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
        with claimed(self._flags, self._kind):
            train_and_evaluate(trainer)


def run_classifier(experiment: Experiment, train: list[Labelled], dev: list[Labelled]) -> None:
    """Train a classifier of texts or pairs, and score it by accuracy. A label that only `dev` has counts as missed."""
    has_pairs = any(len(texts) == 2 for texts, _ in train)
    sentences = Classification.sentences(train, experiment.tokenizer)
    model = experiment.model(sentences, (label for _, label in train), trained_on_pairs=has_pairs)
    task = Classification(model.config, experiment.tokenizer)
    train, dev = ([Labelled(texts, one_spelling(str(label))) for texts, label in split] for split in (train, dev))
    experiment.run(
        model, task.encode(train), task.encode(dev), lambda logits: task.score(dev, task.decode(dev, logits))
    )
