"""Train a coreference resolver on ELMo, from the columns of CoNLL-2012 or LitBank.

    python examples/run_coref.py --model_name_or_path my-elmo --output_dir my-coref \
        --train_file train.conll --validation_file dev.conll --do_train --do_eval

It takes all of transformers' TrainingArguments. docs/fine-tuning.md explains the rest.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from modeling_elmo import ElmoError, ElmoForCoreference, tasks
from modeling_elmo.tasks import CoreferenceDocument

NO_MENTION = (-100, -100, -100)
NEW_HEAD = {
    "head_size": 100,
    "head_layers": 1,
    "head_dropout": 0.2,
    "mix_dropout": 0.3,
    "word_vector_size": 100,
    "task_char_filters": 50,
    "max_span_width": 15,
    "spans_per_word": 0.25,
    "max_antecedents": 80,
    "mention_loss_weight": 1.0,
}


@dataclass
class DataArguments(tasks.DataArguments):
    train_sentences: int = field(default=50, metadata={"help": "Train on pieces of at most this many sentences."})


def pieces_of(document: CoreferenceDocument, most: int) -> Iterator[CoreferenceDocument]:
    count, start = -(-len(document.sentences) // most), 0
    for i in range(count):
        sentences = document.sentences[
            i * len(document.sentences) // count : (i + 1) * len(document.sentences) // count
        ]
        stop = start + sum(map(len, sentences))
        clusters = [[(a - start, b - start) for a, b in cluster if start <= a < stop] for cluster in document.clusters]
        yield CoreferenceDocument(sentences, clusters)
        start = stop


def main() -> None:
    batches = {"per_device_train_batch_size": 1, "per_device_eval_batch_size": 1}
    experiment = tasks.Experiment(ElmoForCoreference, DataArguments, NEW_HEAD, learning_rate=2e-3, **batches)
    data = experiment.data
    if data.train_sentences < 1:
        raise ElmoError("--train_sentences must be at least 1.")
    train, dev = data.read(
        experiment.training, lambda split: tasks.read_coreference(data.path(split), encoding=data.encoding)
    )
    # LitBank marks mentions that have no other, and OntoNotes doesn't. The model does as its data does.
    has_singletons = any(len(cluster) == 1 for document in train for cluster in document.clusters)
    sentences = (words for document in train for words in document.sentences)
    model = experiment.model(sentences, keep_singletons=has_singletons)

    def encode(documents: list[CoreferenceDocument]) -> list[dict[str, Any]]:
        rows = tasks.encode_rows(experiment.tokenizer, [document.sentences for document in documents])
        return [
            row | {"labels": [(*span, i) for i, cluster in enumerate(clusters) for span in cluster] or [NO_MENTION]}
            for row, (_, clusters) in zip(rows, documents, strict=True)
        ]

    def score(mentions: Any) -> dict[str, float]:
        return tasks.score_clusters(list(map(tasks.clusters_of, mentions)), [document.clusters for document in dev])

    pieces = [piece for document in train for piece in pieces_of(document, data.train_sentences)]
    experiment.run(model, encode(pieces), encode(dev), score)


if __name__ == "__main__":
    tasks.run_script(main)
