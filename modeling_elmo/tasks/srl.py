"""Semantic roles: the arguments of each predicate."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..errors import ElmoError
from ..files.writing import write_lines
from ..formats.conll2012 import Frame, check_columns, frames_of, lines_with_frames
from ..formats.inputs import InputFile, open_file
from ..formats.options import Schema
from ..formats.reading import read
from ..formats.records import TextRecord
from ..formats.trees import as_in_raw_text
from ..model.elmo_ids import IGNORED
from ..text.batching import by_budget
from ..text.split_text import SplitText
from ..text.tag_schemes import spans_of
from .data_arguments import DataArguments
from .examples import LabelledFile, RoleSentence
from .features import Features, encode_rows
from .metrics import Annotations, arguments_of, score_roles
from .ner import WordTagging
from .task import Outputs, Plan, Result, Run

if TYPE_CHECKING:  # `elmo evaluate` runs without transformers
    from ..model.elmo_settings import ElmoSettings
    from ..model.tokenization_elmo import ElmoTokenizer

# A sentence is read once for each of its predicates, so text without any punctuation would take quadratic time.
_MAX_WORDS = 200


class RoleLabelling(WordTagging[RoleSentence]):
    name = "srl"

    @classmethod
    def read(
        cls, path: str, data: DataArguments, config: ElmoSettings | None, labels_optional: bool
    ) -> LabelledFile[RoleSentence]:
        file, records = read_bracketed(path, data)
        examples = [RoleSentence(raw_words(record), frames_of(record, file.name)) for record in records]
        if not any(example.frames for example in examples):
            raise ElmoError(f"{file.name} has no predicates: no column has a (V*.")
        return LabelledFile(file, records, examples, [record.document for record in records])

    @classmethod
    def write(cls, path: Path, file: LabelledFile[RoleSentence], predictions: Sequence[list[Frame]]) -> None:
        write_lines(path, lines_with_frames(file.input.source, file.records, predictions))

    @classmethod
    def sentences(cls, examples: list[RoleSentence], tokenizer: ElmoTokenizer) -> Iterable[Sequence[str]]:
        return (words for words, _ in examples)

    @classmethod
    def labels_of(cls, example: RoleSentence) -> Sequence[str]:
        return [tag for frame in example.frames for tag in frame.tags]

    @classmethod
    def plan(cls, examples: list[RoleSentence], data: DataArguments, config: ElmoSettings | None) -> Plan:
        return Plan(sorted({"O", *(super().plan(examples, data, config).labels or ())}), {})

    @classmethod
    def show(cls, example: RoleSentence) -> str:
        spans = spans_of(example.frames[0].tags) if example.frames else []
        shown = (f"[{label} {' '.join(example.words[first : last + 1])}]" for label, first, last in spans)
        return " ".join(shown) or " ".join(example.words)

    def encode(self, examples: list[RoleSentence]) -> list[Features]:
        return self._rows([example for example in examples if example.frames])

    def encode_for_training(self, examples: list[RoleSentence], data: DataArguments, seed: int) -> list[Features]:
        return self._rows(examples)

    def _rows(self, examples: list[RoleSentence]) -> list[Features]:
        """A row for each predicate. A sentence's first row also trains the finder, even if it has no predicate."""
        rows = []
        encoded = encode_rows(self.tokenizer, [[words] for words, _ in examples])
        for row, (words, frames) in zip(encoded, examples, strict=True):
            positions = range(-1, len(words) + 1)
            unlabelled = [IGNORED] * (len(words) + 2)
            predicates = {frame.predicate for frame in frames}
            row["all_predicates"] = [int(i in predicates) for i in positions]
            for predicate, tags in frames:
                is_predicate = [int(i == predicate) for i in positions]
                rows.append(row | {"predicate_mask": is_predicate, "labels": self.tag_ids(tags)})
                row["all_predicates"] = unlabelled
            if not frames:
                rows.append(row | {"predicate_mask": [0] * len(positions), "labels": unlabelled})
        return rows

    def decode(self, examples: list[RoleSentence], outputs: Outputs) -> list[list[Frame]]:
        rows = iter(outputs)
        return [[Frame(i, self.tags_of(next(rows), words)) for i, _ in frames] for words, frames in examples]

    def score(self, examples: list[RoleSentence], predictions: list[list[Frame]]) -> dict[str, float]:
        return score_roles(_tags(predictions), _tags(frames for _, frames in examples))

    def annotations(
        self, examples: list[RoleSentence], predictions: list[list[Frame]]
    ) -> tuple[Annotations, Annotations]:
        return arguments_of(_tags(frames for _, frames in examples)), arguments_of(_tags(predictions))

    def predict(self, inputs: list[list[SplitText]], run: Run) -> Iterator[Result]:
        """First find each sentence's predicates, then tag the sentence once for each of them."""
        sentences = []  # each with the number of its input, and the word at which it starts there
        for number, (text,) in enumerate(inputs):
            some = [part for words in text.sentences() for part in by_budget(words, _MAX_WORDS, lambda _: 1)]
            starts = accumulate(map(len, some), initial=0)
            sentences += [(number, first, words) for first, words in zip(starts, some, strict=False)]
        rows = encode_rows(self.tokenizer, [[words] for _, _, words in sentences])

        predicates = []
        marked_rows = []
        for sentence, row, logits in zip(sentences, rows, run(rows, "predicate_logits"), strict=True):
            for position in np.flatnonzero(logits > 0).tolist():
                predicates.append((*sentence, position - 1))  # less the place of <S>
                marked_rows.append(row | {"predicate_mask": np.arange(len(row["input_ids"])) == position})

        frames: list[list[Result]] = [[] for _ in inputs]
        tag_ids = run(marked_rows, "logits", shrink=self.shrink)
        for (number, first, words, predicate), ids in zip(predicates, tag_ids, strict=True):
            (text,) = inputs[number]
            spans = [span for span in spans_of(self.tags_of(ids, words)) if span[0] != "V"]
            arguments = [{"label": label, **text.span(first + start, first + end)} for label, start, end in spans]
            frames[number].append(
                {"predicate": text.span(first + predicate, first + predicate), "arguments": arguments}
            )
        return ({"frames": some} for some in frames)


def read_bracketed(path: str, data: DataArguments) -> tuple[InputFile, list[TextRecord]]:
    """The sentences of a file in CoNLL-2012's columns."""
    options = data.layout_options()
    options.format = options.format or "conll"
    file = open_file(path, options, Schema(annotation="brackets", labels="required"))
    records = list(read(file.source, file.layout))
    for record in records:
        check_columns(record, file.name)
    return file, records


def raw_words(record: TextRecord) -> list[str]:
    return list(map(as_in_raw_text, record.text))


def _tags(sentences: Iterable[list[Frame]]) -> list[list[str]]:
    return [frame.tags for frames in sentences for frame in frames]
