"""Train a semantic role labeller on ELMo, from the columns of CoNLL-2012 or of PropBank's releases.

    python examples/run_srl.py --model_name_or_path my-elmo --output_dir my-srl \
        --train_file train.gold_conll --validation_file dev.gold_conll --do_train --do_eval

It takes all of transformers' TrainingArguments. docs/fine-tuning.md explains the rest.
"""

from typing import Any

from modeling_elmo import ElmoForSemanticRoleLabeling, tasks
from modeling_elmo.tasks import RoleSentence

NO_LABEL = -100
NEW_HEAD = {
    "head_size": 128,
    "head_layers": 4,
    "head_dropout": 0.1,
    "mix_dropout": 0.1,
    "mix_l2": 0.001,
    "word_vector_size": 100,
}


def main() -> None:
    experiment = tasks.Experiment(ElmoForSemanticRoleLabeling, tasks.DataArguments, NEW_HEAD)
    data = experiment.data
    train, dev = data.read(
        experiment.training, lambda split: tasks.read_roles(data.path(split), encoding=data.encoding)
    )
    tags = (tag for sentence in train for frame in sentence.frames for tag in ("O", *frame.tags))
    model = experiment.model((words for words, _ in train), tags)
    names, numbers = model.config.label_names, model.config.label2id

    def encode(sentences: list[RoleSentence]) -> list[dict[str, Any]]:
        """A row for each predicate. A sentence's first row also teaches the finder, even if it has no predicate."""
        rows = []
        encoded = tasks.encode_rows(experiment.tokenizer, [[words] for words, _ in sentences])
        for row, (words, frames) in zip(encoded, sentences, strict=True):
            positions, unlabelled = range(-1, len(words) + 1), [NO_LABEL] * (len(words) + 2)
            predicates = {frame.predicate for frame in frames}
            row["all_predicates"] = [int(i in predicates) for i in positions]
            for predicate, tags in frames:
                labels = [NO_LABEL, *(numbers.get(tag, NO_LABEL) for tag in tags), NO_LABEL]
                rows.append(row | {"predicate_mask": [int(i == predicate) for i in positions], "labels": labels})
                row["all_predicates"] = unlabelled
            if not frames:
                rows.append(row | {"predicate_mask": [0] * len(positions), "labels": unlabelled})
        return rows

    def score(best: Any) -> dict[str, float]:
        gold = [frame.tags for sentence in dev for frame in sentence.frames]
        guesses = [[names[i] for i in row[1 : len(tags) + 1]] for row, tags in zip(best, gold, strict=True)]
        return tasks.score_roles(guesses, gold)

    dev_rows = encode([sentence for sentence in dev if sentence.frames])
    experiment.run(model, encode(train), dev_rows, score, reduce=lambda logits: logits.argmax(-1))


if __name__ == "__main__":
    tasks.run_script(main)
