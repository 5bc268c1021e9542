"""Train a text classifier on ELMo, from SST's trees or from any CSV or JSON Lines file.

    python examples/run_classification.py --model_name_or_path my-elmo --output_dir my-classifier \
        --train_file train.csv --validation_file dev.csv --do_train --do_eval

It takes all of transformers' TrainingArguments. docs/fine-tuning.md explains the rest.
"""

from dataclasses import dataclass, field

from modeling_elmo import ElmoForSequenceClassification, tasks

NEW_HEAD = {"classifier": "bcn", "head_size": 100, "head_dropout": 0.2, "mix_dropout": 0.25, "word_vector_size": 100}


@dataclass
class DataArguments(tasks.DataArguments):
    text_column_name: str | None = field(default=None, metadata={"help": "By default text, sentence or review."})
    label_column_name: str | None = field(default=None, metadata={"help": "By default label, or another usual name."})
    subtrees: bool = field(default=False, metadata={"help": "Train on every phrase of a tree, as the paper does."})


def main() -> None:
    experiment = tasks.Experiment(ElmoForSequenceClassification, DataArguments, NEW_HEAD, learning_rate=1e-3)
    data = experiment.data

    def read(split: str) -> list[tasks.Labelled]:
        return tasks.read_labelled(
            data.path(split),
            text_column=data.text_column_name,
            label_column=data.label_column_name,
            subtrees=data.subtrees and split == "train",
            encoding=data.encoding,
        )

    tasks.run_classifier(experiment, *data.read(experiment.training, read))


if __name__ == "__main__":
    tasks.run_script(main)
