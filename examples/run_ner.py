"""Train a tagger on ELMo: named entities, parts of speech, or any other tag for each word.

    python examples/run_ner.py --model_name_or_path my-elmo --output_dir my-tagger \
        --train_file train.conll --validation_file dev.conll --do_train --do_eval

It takes all of transformers' TrainingArguments. docs/fine-tuning.md explains the rest.
"""

from dataclasses import dataclass, field
from typing import Any

from datasets import ClassLabel, load_dataset

from modeling_elmo import ElmoError, ElmoForTokenClassification, tasks
from modeling_elmo.tasks import TaggedSentence

NO_LABEL = -100
NEW_HEAD = {
    "tagger": "bilstm",
    "use_crf": True,
    "mix_l2": 0.001,
    "word_vector_size": 50,
    "task_char_filters": 128,
    "embedding_dropout": 0.25,
}


@dataclass
class DataArguments(tasks.DataArguments):
    tag_column: int | None = field(default=None, metadata={"help": "From 0. By default the last, or UPOS."})
    dataset_name: str | None = field(default=None, metadata={"help": "For `datasets`, in place of the files."})
    dataset_config_name: str | None = None
    text_column_name: str = "tokens"
    label_column_name: str = "ner_tags"


def read_split(data: DataArguments, split: str) -> list[TaggedSentence]:
    if not data.dataset_name or getattr(data, f"{split}_file"):
        return tasks.read_tagged(data.path(split), tag_column=data.tag_column, encoding=data.encoding)
    rows = load_dataset(data.dataset_name, data.dataset_config_name, split=split)
    if not {data.text_column_name, data.label_column_name} <= set(rows.column_names):
        raise ElmoError(f"Choose --text_column_name and --label_column_name from {rows.column_names}.")
    label = rows.features[data.label_column_name].feature
    name = label.int2str if isinstance(label, ClassLabel) else str
    tags = [list(map(name, row)) for row in rows[data.label_column_name]]
    if tasks.is_span_scheme({tag for row in tags for tag in row}):
        tags = list(map(tasks.to_iob2, tags))
    return list(map(TaggedSentence, rows[data.text_column_name], tags))


def main() -> None:
    experiment = tasks.Experiment(ElmoForTokenClassification, DataArguments, NEW_HEAD)
    train, dev = experiment.data.read(experiment.training, lambda split: read_split(experiment.data, split))
    model = experiment.model((words for words, _ in train), (tag for _, tags in train for tag in tags))
    metric, names, numbers = tasks.load_metric("tagging"), model.config.label_names, model.config.label2id

    def encode(sentences: list[TaggedSentence]) -> list[dict[str, Any]]:
        rows = tasks.encode_rows(experiment.tokenizer, [[words] for words, _ in sentences])
        # One position a word, so labels need no aligning: only <S> and </S> go without.
        return [
            row | {"labels": [NO_LABEL, *(numbers.get(tag, NO_LABEL) for tag in tags), NO_LABEL]}
            for row, (_, tags) in zip(rows, sentences, strict=True)
        ]

    def score(best: Any) -> dict[str, float]:
        gold = [tags for _, tags in dev]  # the tags themselves, so that one never seen in training counts as missed
        guesses = [[names[i] for i in row[1 : len(tags) + 1]] for row, tags in zip(best, gold, strict=True)]
        return metric.compute(predictions=guesses, references=gold)

    experiment.run(model, encode(train), encode(dev), score, reduce=lambda logits: logits.argmax(-1))


if __name__ == "__main__":
    tasks.run_script(main)
