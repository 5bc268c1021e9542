"""Coreference: which mentions in a document refer to the same thing."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..errors import ElmoError
from ..files.writing import write_lines
from ..formats.conll2012 import Clusters, clusters_in, lines_with_clusters
from ..formats.records import TextRecord
from ..model.elmo_ids import IGNORED
from ..text.split_text import SplitText
from .data_arguments import DataArguments
from .examples import CoreferenceDocument, LabelledFile
from .features import Features, encode_rows
from .metrics import score_clusters
from .srl import raw_words, read_bracketed
from .task import Outputs, Plan, Result, Run, Task

if TYPE_CHECKING:  # `elmo evaluate` runs without transformers
    from ..model.elmo_settings import ElmoSettings
    from ..model.tokenization_elmo import ElmoTokenizer

_NO_MENTION = (IGNORED, IGNORED, IGNORED)


class Coreference(Task[CoreferenceDocument]):
    name = "coref"
    settings = ("train_sentences",)
    unit = "documents"
    output_fields = ("mentions",)

    @classmethod
    def read(
        cls, path: str, data: DataArguments, config: ElmoSettings | None, labels_optional: bool
    ) -> LabelledFile[CoreferenceDocument]:
        file, records = read_bracketed(path, data)
        examples = [
            CoreferenceDocument(list(map(raw_words, sentences)), clusters_in(sentences, file.name))
            for sentences in _documents(records)
        ]
        has_labels = any(document.clusters for document in examples)
        if not (has_labels or (labels_optional and examples)):
            raise ElmoError(f"{file.name} has no mentions in its last column.")
        return LabelledFile(file, records, examples, has_labels=has_labels)

    @classmethod
    def write(cls, path: Path, file: LabelledFile[CoreferenceDocument], predictions: Sequence[Clusters]) -> None:
        write_lines(path, lines_with_clusters(file.input.source, _documents(file.records), predictions))

    @classmethod
    def sentences(cls, examples: list[CoreferenceDocument], tokenizer: ElmoTokenizer) -> Iterable[Sequence[str]]:
        return (words for document in examples for words in document.sentences)

    @classmethod
    def plan(cls, examples: list[CoreferenceDocument], data: DataArguments, config: ElmoSettings | None) -> Plan:
        """LitBank marks mentions that have no other, and OntoNotes doesn't. The model does as its data does."""
        has_singletons = any(len(cluster) == 1 for document in examples for cluster in document.clusters)
        return Plan(None, {"keep_singletons": has_singletons})

    @classmethod
    def show(cls, example: CoreferenceDocument) -> str:
        words = [word for sentence in example.sentences for word in sentence]
        mentions = (" ".join(words[first : last + 1]) for first, last in max(example.clusters, key=len, default=[]))
        return f"{len(words):,} words, with the cluster {' = '.join(mentions)}"

    def encode(self, examples: list[CoreferenceDocument]) -> list[Features]:
        rows = encode_rows(self.tokenizer, [document.sentences for document in examples])
        return [
            row | {"labels": [(*span, i) for i, cluster in enumerate(clusters) for span in cluster] or [_NO_MENTION]}
            for row, (_, clusters) in zip(rows, examples, strict=True)
        ]

    def encode_for_training(
        self, examples: list[CoreferenceDocument], data: DataArguments, seed: int
    ) -> list[Features]:
        return self.encode([piece for document in examples for piece in _pieces(document, data.train_sentences)])

    def decode(self, examples: list[CoreferenceDocument], outputs: Outputs) -> list[Clusters]:
        return list(map(clusters_of, outputs))

    def score(self, examples: list[CoreferenceDocument], predictions: list[Clusters]) -> dict[str, float]:
        return score_clusters(predictions, [document.clusters for document in examples])

    def predict(self, inputs: list[list[SplitText]], run: Run) -> Iterator[Result]:
        rows = encode_rows(self.tokenizer, [text.sentences() for (text,) in inputs])
        for (text,), mentions in zip(inputs, run(rows, "mentions"), strict=True):
            yield {"clusters": [[text.span(*mention) for mention in cluster] for cluster in clusters_of(mentions)]}


def _documents(sentences: Iterable[TextRecord]) -> list[list[TextRecord]]:
    return [list(of_document) for _, of_document in groupby(sentences, lambda sentence: sentence.document)]


def _pieces(document: CoreferenceDocument, max_sentences: int) -> Iterator[CoreferenceDocument]:
    """As few pieces as will do, of about equal length."""
    total = len(document.sentences)
    count = math.ceil(total / max_sentences)
    start = 0
    for first, end in pairwise(i * total // count for i in range(count + 1)):
        sentences = document.sentences[first:end]
        stop = start + sum(map(len, sentences))
        clusters = [[(a - start, b - start) for a, b in cluster if start <= a < stop] for cluster in document.clusters]
        yield CoreferenceDocument(sentences, clusters)
        start = stop


def clusters_of(mentions: np.ndarray) -> Clusters:
    """A row of `ElmoForCoreference`'s mentions, as lists of (first word, last word)."""
    found = sorted((cluster, first, last) for first, last, cluster in mentions.tolist() if cluster != IGNORED)
    return [[(first, last) for _, first, last in some] for _, some in groupby(found, lambda mention: mention[0])]
