"""Train ESIM on ELMo for entailment, from SNLI, SICK, or any CSV or JSON Lines file of labelled pairs.

    python examples/run_nli.py --model_name_or_path my-elmo --output_dir my-nli \
        --train_file train.jsonl --validation_file dev.jsonl --do_train --do_eval

It takes all of transformers' TrainingArguments. docs/fine-tuning.md explains the rest.
"""

from dataclasses import dataclass, field

from modeling_elmo import ElmoForSequenceClassification, tasks

NEW_HEAD = {
    "classifier": "esim",
    "elmo_at": "both",
    "head_size": 100,
    "head_dropout": 0.2,
    "mix_dropout": 0.2,
    "mix_l2": 0.001,
    "word_vector_size": 100,
}


@dataclass
class DataArguments(tasks.DataArguments):
    premise_column_name: str | None = field(default=None, metadata={"help": "By default premise, SNLI's or SICK's."})
    hypothesis_column_name: str | None = None
    label_column_name: str | None = None


def main() -> None:
    experiment = tasks.Experiment(ElmoForSequenceClassification, DataArguments, NEW_HEAD, learning_rate=1e-3)
    data = experiment.data

    def read(split: str) -> list[tasks.Labelled]:
        return tasks.read_pairs(
            data.path(split),
            premise_column=data.premise_column_name,
            hypothesis_column=data.hypothesis_column_name,
            label_column=data.label_column_name,
            encoding=data.encoding,
        )

    tasks.run_classifier(experiment, *data.read(experiment.training, read))


if __name__ == "__main__":
    tasks.run_script(main)
