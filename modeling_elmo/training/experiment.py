"""What every script in examples/ does around its own reading, encoding and scoring."""

import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import torch
from transformers import EvalPrediction, set_seed
from transformers.trainer import TRAINER_STATE_NAME

from ..errors import ElmoError
from ..exit_status import exit_status
from ..files.reading import StrPath
from ..files.writing import open_output
from ..model.configuration_elmo import ElmoConfig
from ..model.embedding_block import ElmoEmbeddingBlock
from ..model.modeling_bilm import ElmoModel
from ..readers.word_vectors import vector_size
from ..storage.loading import load, read_config
from ..tasks.arguments import HeadArguments, parse_arguments
from ..text.features import Features
from .trainer import ElmoTrainer
from .word_vectors import add_word_vectors

_OF_A_HEAD = [*(setting.name for setting in fields(HeadArguments)), "task_vocab_size", "num_word_vectors"]


class Experiment:
    """A script's command line, and the model that it names.

    Args:
        kind: The head's class.
        data_class: The script's `DataArguments`.
        new_head: The script's defaults for a head that is not trained yet, as settings of `ElmoConfig`.
        defaults: Its defaults for any other flags.
    """

    def __init__(
        self, kind: type[ElmoEmbeddingBlock], data_class: type, new_head: dict[str, Any], **defaults: Any
    ) -> None:
        self._source, head, self.data, self.training = parse_arguments(data_class, defaults)
        self._settings = {name: value for name, value in asdict(head).items() if value is not None}
        self._kind, self._new_head, path = kind, new_head, self._source.model_name_or_path
        _check_output(self.training.output_dir, path if self.training.do_train else None)
        if self.training.resume_from_checkpoint:
            _check_checkpoint(self.training.resume_from_checkpoint)
        self._is_trained = kind.__name__ in (read_config(path).architectures or ())
        if not (self._is_trained or self.training.do_train):
            raise ElmoError(f"{path or 'elmo-mini'} is not a trained {kind.__name__}. Add --do_train.")
        loaded: Any = load(kind, path, **self._settings) if self._is_trained else load(ElmoModel, path)
        self._loaded, self.tokenizer = loaded
        self.tokenizer.padding_side = "right"

    def words(self, text: str | Sequence[str]) -> list[str]:
        return self.tokenizer.tokenize(text) if isinstance(text, str) else list(text)

    def model(self, sentences: Iterable[Sequence[str]], labels: Iterable[str] | None = None, **new_head: Any) -> Any:
        """The trained model, or a new head for the training text's sentences and labels. Encode examples after this."""
        set_seed(self.training.seed)
        if self.data.save_train_text and self.training.should_save:
            sentences = list(sentences)
            with open_output(self.data.save_train_text, inputs=filter(None, [self.data.train_file])) as file:
                file.writelines(dict.fromkeys(" ".join(words) + "\n" for words in sentences))
        names = None if labels is None else sorted(set(labels))
        if self._is_trained:
            if new := set(names or ()) - set(self._loaded.config.label_names):
                path = self._source.model_name_or_path
                raise ElmoError(f"The model in {path} doesn't know the labels {sorted(new)}. Start from its biLM.")
            return self._loaded
        if names is not None and len(names) < 2:
            raise ElmoError(f"The training examples have the labels {names}, and a model needs at least two.")

        source, settings = self._source, self._new_head | new_head
        if source.word_vectors_file:
            settings["word_vector_size"] = vector_size(source.word_vectors_file)
        model = self._build(settings | self._settings, names)
        if model.word_vectors is not None or source.word_vectors_file:
            add_word_vectors(
                model,
                self.tokenizer,
                sentences,
                file=source.word_vectors_file,
                min_count=source.min_word_count,
                max_file_words=source.max_file_words,
                standardize=source.standardize_word_vectors,
            )
        return model

    def _build(self, settings: dict[str, Any], labels: list[str] | None) -> ElmoEmbeddingBlock:
        config = self._loaded.config
        config.update({name: getattr(ElmoConfig, name) for name in _OF_A_HEAD} | {"problem_type": None} | settings)
        if labels is not None:
            config.id2label, config.label2id = dict(enumerate(labels)), {name: i for i, name in enumerate(labels)}
        try:
            model = self._kind(config)
        except ValueError as error:
            raise ElmoError(str(error)) from error
        model.elmo.load_state_dict(self._loaded.state_dict())
        return model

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
            score: Gives the metrics from the model's outputs on all of `dev`, in order, as arrays.
            reduce: Shrinks each batch's outputs first.
        """

        def compute_metrics(result: EvalPrediction) -> dict[str, float]:
            return score(result.predictions)

        for name in ("bos_token_id", "eos_token_id", "pad_token_id"):  # or Trainer does it, with a warning
            setattr(model.config, name, getattr(self.tokenizer, name))
        training, adadelta = self.training, {"lr": self.training.learning_rate, "rho": 0.95}
        trainer = ElmoTrainer(
            model,
            training,
            train_dataset=train or None,
            eval_dataset=dev or None,
            processing_class=self.tokenizer,
            compute_metrics=compute_metrics,
            preprocess_logits_for_metrics=lambda outputs, _: reduce(outputs),
            optimizer_cls_and_kwargs=(torch.optim.Adadelta, adadelta) if training.use_adadelta else None,
            layer_cache_bytes=int(training.layer_cache_gigabytes * (1 << 30)),
        )
        with redirect_stdout(sys.stderr):  # where Trainer's log lines belong
            if training.do_train:
                result = trainer.train(resume_from_checkpoint=training.resume_from_checkpoint)
                trainer.save_model()
                trainer.save_state()
                trainer.save_metrics("train", result.metrics | {"train_samples": len(train)})
            if not training.do_eval:
                return
            scores = trainer.evaluate()
        trainer.save_metrics("eval", scores)
        trainer.log_metrics("eval", scores)


def _check_output(folder: StrPath, source: StrPath | None) -> None:
    if source is not None and Path(source).resolve() == Path(folder).resolve():
        raise ElmoError(f"{folder} is both the model to start from and the output. Choose another --output_dir.")
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ElmoError(f"Cannot write to {folder}: {error.strerror}.") from error


def _check_checkpoint(folder: StrPath) -> None:
    """Trainer would take the weights of an unfinished one, and count its steps from 0."""
    if not Path(folder, TRAINER_STATE_NAME).is_file():
        raise ElmoError(f"{folder} is no finished checkpoint: it has no {TRAINER_STATE_NAME}. Name another one.")
    read_config(folder)  # which refuses a newer format


def run_script(main: Callable[[], None]) -> None:
    """Call `main`, and end with a one-line message if the input is bad."""
    if outcome := exit_status(Path(sys.argv[0]).name, main):
        sys.exit(outcome)
