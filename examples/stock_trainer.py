"""Train a tagger on ELMo with Hugging Face's own parts alone: Auto classes, datasets, a collator, evaluate and Trainer.

    python examples/stock_trainer.py --train_file train.jsonl --validation_file dev.jsonl --output_dir my-tagger

Each row has a list of `tokens` and a list of `ner_tags`, in IOB2. It takes all of transformers' TrainingArguments.
Copy it and change anything.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import evaluate
from datasets import ClassLabel, load_dataset
from transformers import (
    AutoModelForTokenClassification,
    AutoTokenizer,
    DataCollatorForTokenClassification,
    EvalPrediction,
    HfArgumentParser,
    Trainer,
    TrainingArguments,
    set_seed,
)

from modeling_elmo import tasks  # importing the package registers ELMo with the Auto classes

IGNORED = -100


@dataclass
class Arguments:
    train_file: str  # JSON Lines or Parquet
    validation_file: str
    model_name_or_path: str = "mini-v3"


def main() -> None:
    parser = HfArgumentParser((Arguments, TrainingArguments))  # type: ignore[arg-type]
    args, training_args = parser.parse_args_into_dataclasses()
    set_seed(training_args.seed)

    files = {"train": args.train_file, "validation": args.validation_file}
    dataset = load_dataset("parquet" if Path(args.train_file).suffix == ".parquet" else "json", data_files=files)
    feature = dataset["train"].features["ner_tags"].feature
    if not isinstance(feature, ClassLabel):
        feature = ClassLabel(
            names=sorted({tag for split in dataset.values() for row in split["ner_tags"] for tag in row})
        )

    tokenizer = AutoTokenizer.from_pretrained(args.model_name_or_path)
    model = AutoModelForTokenClassification.from_pretrained(
        args.model_name_or_path,
        id2label=dict(enumerate(feature.names)),
        label2id={name: number for number, name in enumerate(feature.names)},
        use_crf=True,  # any setting of ElmoConfig can go here
    )

    def encode(rows: dict[str, list[Any]]) -> dict[str, Any]:
        # A word has one position, so there are no sub-words to align: only <S> and </S> go without a label.
        labels = [[IGNORED, *map(feature.encode_example, tags), IGNORED] for tags in rows["ner_tags"]]
        return {**tokenizer(rows["tokens"], is_split_into_words=True), "labels": labels}

    dataset = dataset.map(encode, batched=True, remove_columns=dataset["train"].column_names)
    metric = evaluate.load(tasks.TAGGING_METRIC)  # as "seqeval" scores, but offline

    def compute_metrics(result: EvalPrediction) -> Any:
        rows = list(zip(result.predictions, result.label_ids, strict=True))
        return metric.compute(
            predictions=[feature.int2str(predicted[gold != IGNORED]) for predicted, gold in rows],
            references=[feature.int2str(gold[gold != IGNORED]) for _, gold in rows],
        )

    trainer = Trainer(
        model,
        training_args,
        data_collator=DataCollatorForTokenClassification(tokenizer),
        train_dataset=dataset["train"],
        eval_dataset=dataset["validation"],
        processing_class=tokenizer,
        compute_metrics=compute_metrics,
        preprocess_logits_for_metrics=lambda logits, _: logits.argmax(-1),  # with a CRF, that is Viterbi's path
    )
    trainer.train(resume_from_checkpoint=training_args.resume_from_checkpoint)
    trainer.save_model()
    scores = trainer.evaluate()
    trainer.log_metrics("eval", scores)
    trainer.save_metrics("eval", scores)


if __name__ == "__main__":
    main()
