"""Train a tagger on ELMo: named entities, parts of speech, or any other tag for each word.

    python examples/run_ner.py --model_name_or_path my-elmo --output_dir my-tagger \
        --train_file train.conll --validation_file dev.conll --do_train --do_eval

It takes all of transformers' TrainingArguments. docs/fine-tuning.md explains the rest.
"""

import sys
from dataclasses import asdict, dataclass, field
from typing import Any

import torch
import transformers
from datasets import ClassLabel, Dataset, load_dataset
from transformers import (
    AutoModelForTokenClassification,
    AutoTokenizer,
    DataCollatorForTokenClassification,
    EvalPrediction,
    HfArgumentParser,
    Trainer,
    set_seed,
)

from modeling_elmo import ElmoConfig, ElmoError
from modeling_elmo.tasks import is_span_scheme, load_metric, read_tagged, to_iob2

NO_LABEL = -100


@dataclass
class DataArguments:
    model_name_or_path: str = field(metadata={"help": "A biLM, or a tagger to evaluate or train further."})
    train_file: str | None = field(default=None, metadata={"help": "CoNLL columns or CoNLL-U."})
    validation_file: str | None = None
    tag_column: int | None = field(default=None, metadata={"help": "From 0. By default the last, or UPOS."})
    encoding: str | None = field(default=None, metadata={"help": "Of the files, if not UTF-8 or UTF-16."})
    dataset_name: str | None = field(default=None, metadata={"help": "For `datasets`, in place of the files."})
    dataset_config_name: str | None = None
    text_column_name: str = "tokens"
    label_column_name: str = "ner_tags"
    max_train_samples: int | None = None
    max_eval_samples: int | None = None


@dataclass
class HeadArguments:
    """Settings of `ElmoConfig`. One that is left out is a trained tagger's own, or else as in `NEW_HEAD`."""

    tagger: str | None = field(default=None, metadata={"choices": ["linear", "bilstm"]})
    tagger_hidden_size: int | None = None
    tagger_num_layers: int | None = None
    tagger_dropout: float | None = None
    use_crf: bool | None = None
    freeze_bilm: bool | None = None
    mix_dropout: float | None = None
    mix_l2: float | None = None
    mix_layer_norm: bool | None = None


NEW_HEAD = {"tagger": "bilstm", "use_crf": True, "mix_l2": 0.001}


@dataclass
class TrainingArguments(transformers.TrainingArguments):
    """A head that starts from nothing needs a far higher rate than the fine-tuning of a transformer."""

    learning_rate: float = 3e-3
    per_device_train_batch_size: int = 32
    per_device_eval_batch_size: int = 64
    max_grad_norm: float = 5.0
    save_total_limit: int | None = 2


def read_split(data: DataArguments, split: str) -> Dataset:
    """A table of "words" and "tags"."""
    path, most = (
        (data.train_file, data.max_train_samples) if split == "train" else (data.validation_file, data.max_eval_samples)
    )
    if path:
        words, tags = zip(*read_tagged(path, tag_column=data.tag_column, encoding=data.encoding), strict=True)
    elif data.dataset_name:
        rows = load_dataset(data.dataset_name, data.dataset_config_name, split=split)
        if not {data.text_column_name, data.label_column_name} <= set(rows.column_names):
            raise ElmoError(f"Choose --text_column_name and --label_column_name from {rows.column_names}.")
        label = rows.features[data.label_column_name].feature
        name = label.int2str if isinstance(label, ClassLabel) else str
        words, tags = rows[data.text_column_name], tuple(list(map(name, row)) for row in rows[data.label_column_name])
        if is_span_scheme({tag for row in tags for tag in row}):
            tags = tuple(map(to_iob2, tags))
    else:
        raise ElmoError(f"Give --{split}_file or --dataset_name.")
    return Dataset.from_dict({"words": list(words)[:most], "tags": list(tags)[:most]})


def load_tagger(path: str, head: HeadArguments, train: Dataset | None) -> Any:
    config = ElmoConfig.from_pretrained(path)
    tags = sorted({tag for row in train["tags"] for tag in row}) if train else []
    settings = {name: value for name, value in asdict(head).items() if value is not None}
    if "ElmoForTokenClassification" not in (config.architectures or ()):
        if not tags:
            raise ElmoError(f"{path} is not a trained tagger. Add --do_train.")
        settings = (
            NEW_HEAD
            | settings
            | {"id2label": dict(enumerate(tags)), "label2id": {tag: i for i, tag in enumerate(tags)}}
        )
    elif new := set(tags) - set(config.label2id or ()):
        raise ElmoError(f"The tagger in {path} doesn't know the tags {sorted(new)}. Start from its biLM instead.")
    return AutoModelForTokenClassification.from_pretrained(path, **settings)


def main() -> None:
    classes: Any = (DataArguments, HeadArguments, TrainingArguments)
    data, head, training = HfArgumentParser(classes).parse_args_into_dataclasses()
    if not (training.do_train or training.do_eval):
        raise ElmoError("There is nothing to do. Add --do_train, --do_eval or both.")
    set_seed(training.seed)
    train = read_split(data, "train") if training.do_train else None
    dev = read_split(data, "validation") if training.do_eval else None
    model = load_tagger(data.model_name_or_path, head, train)
    tokenizer = AutoTokenizer.from_pretrained(data.model_name_or_path, padding_side="right")
    metric, names, numbers = load_metric("tagging"), model.config.id2label, model.config.label2id

    def encode(rows: dict[str, list[list[str]]]) -> Any:
        batch = tokenizer(rows["words"], is_split_into_words=True)
        # One position a word, so labels need no aligning: only <S> and </S> go without.
        batch["labels"] = [[NO_LABEL, *(numbers.get(tag, NO_LABEL) for tag in tags), NO_LABEL] for tags in rows["tags"]]
        return batch

    def compute_metrics(result: EvalPrediction) -> dict[str, float]:
        assert dev is not None
        gold = list(dev["tags"])  # the tags themselves, so that one never seen in training counts as missed
        guesses = [
            [names[i] for i in row[1 : len(tags) + 1]] for row, tags in zip(result.predictions, gold, strict=True)
        ]
        return metric.compute(predictions=guesses, references=gold)

    def best_tags(logits: torch.Tensor, _: torch.Tensor) -> torch.Tensor:
        return logits.argmax(-1)

    trainer = Trainer(
        model=model,
        args=training,
        train_dataset=train and train.map(encode, batched=True).with_format("numpy"),
        eval_dataset=dev and dev.map(encode, batched=True).with_format("numpy"),
        processing_class=tokenizer,
        data_collator=DataCollatorForTokenClassification(tokenizer),
        compute_metrics=compute_metrics,
        preprocess_logits_for_metrics=best_tags,
    )
    if training.do_train:
        result = trainer.train(resume_from_checkpoint=training.resume_from_checkpoint)
        trainer.save_model()
        trainer.save_metrics("train", result.metrics)
    if training.do_eval:
        scores = trainer.evaluate()
        trainer.log_metrics("eval", scores)
        trainer.save_metrics("eval", scores)


if __name__ == "__main__":
    try:
        main()
    except (ElmoError, OSError) as error:
        sys.exit(f"run_ner.py: {error}")
