"""A tag for each word: named entities, parts of speech and the like."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import ElmoError
from ..files.settings import AUTO, Settings
from ..formats.inputs import open_file
from ..formats.options import Schema
from ..formats.parquet import dataset_splits
from ..formats.records import UNLABELLED
from ..formats.source import DATASET_PREFIX, dataset_source
from ..model.elmo_ids import IGNORED
from ..text.split_text import SplitText
from ..text.tag_schemes import is_span_scheme, marks_entities, spans_of
from .augmentation import noisy_copies, suits_case_augmentation, with_replaced_mentions
from .data_arguments import DataArguments
from .examples import Example, LabelledFile, TaggedSentence
from .features import Features, encode_rows
from .labels import describe_spellings, label_spellings, report_spellings
from .metrics import Annotations, count_entity_errors, entities_of, score_tags
from .span_alignment import aligned_sentences, write_aligned
from .tagged_sentences import tagged_sentences, write_tagged
from .task import Outputs, Plan, Result, Scored, Task

if TYPE_CHECKING:  # `elmo evaluate` runs without transformers
    from ..inference.base_predictor import BasePredictor
    from ..model.elmo_settings import ElmoSettings
    from ..model.tokenization_elmo import ElmoTokenizer

logger = logging.getLogger(__name__)


class WordTagging(Task[Example]):
    """What the tagger shares with the role labeller, which tags each word too."""

    def tag_ids(self, tags: Sequence[str]) -> list[int]:
        """There is one position a word, so labels need no aligning: only <S> and </S> go without."""
        return [IGNORED, *(self.label_ids.get(tag, IGNORED) for tag in tags), IGNORED]

    def shrink(self, outputs: Outputs) -> Outputs:
        return outputs.argmax(-1)

    def tags_of(self, ids: Sequence[int], words: Sequence[str]) -> list[str]:
        return [self.label_names[number] for number in ids[1 : len(words) + 1]]


class Tagging(WordTagging[TaggedSentence]):
    name = "ner"
    takes_teacher = True
    settings = (
        "text_column_name",
        "label_column_name",
        "merge_labels",
        "strip_prefix",
        "augment_case",
        "augment_typos",
        "augment_mentions",
        "fit_last_layer",
        "rehearse",
        "keep_labels",
        "dataset_name",
        "dataset_config_name",
        "validation_split",
    )

    @classmethod
    def read(
        cls, path: str, data: DataArguments, config: ElmoSettings | None, labels_optional: bool
    ) -> LabelledFile[TaggedSentence]:
        options = data.layout_options()
        if data.dataset_name and not path.startswith(DATASET_PREFIX):  # then the named columns are the data set's
            options = replace(options, text_column_name=None, label_column_name=None)
        schema = Schema(annotation="tags", labels="optional" if labels_optional else "required")
        file = open_file(path, options, schema, verbatim=True)
        if file.layout.rows == "spans":
            return aligned_sentences(file, data.splitter or "moses", data.skip_unreached)
        return tagged_sentences(file, data.strip_prefix, labels_optional)

    @classmethod
    def write(cls, path: Path, file: LabelledFile[TaggedSentence], predictions: Sequence[list[str]]) -> None:
        if file.input.layout.rows == "spans":
            write_aligned(path, file, predictions)
        else:
            write_tagged(path, file, predictions)

    @classmethod
    def read_split(cls, split: str, data: DataArguments, config: ElmoSettings | None) -> LabelledFile[TaggedSentence]:
        if not data.dataset_name or getattr(data, f"{split}_file"):
            return super().read_split(split, data, config)
        own_split = data.validation_split if split == "validation" else split
        source = dataset_source(data.dataset_name, data.dataset_config_name, own_split)
        return cls.read(source, data, config, labels_optional=split == "test")

    @classmethod
    def kind_of(cls, file: LabelledFile[TaggedSentence]) -> str:
        tags = {tag for example in file.examples for tag in cls.labels_of(example)}
        if is_span_scheme(tags):
            return "tags such as B-PER"
        return "tags without B- and I-"

    @classmethod
    def merge_labels(cls, file: LabelledFile[TaggedSentence], known: Collection[str], data: DataArguments) -> None:
        """Some sets of parts of speech do have tags that differ only in case, so there the user must say."""
        tags = [tag for example in file.examples for tag in cls.labels_of(example)]
        has_prefixes = is_span_scheme(tags)
        start = len("B-") if has_prefixes else 0
        spellings = label_spellings((tag[start:] for tag in tags), [tag[start:] for tag in known])
        if not spellings:
            return
        if not (known or data.merge_labels or marks_entities(set(tags))):
            raise ElmoError(
                f"{file.name} has tags that differ only in case or a full stop. Add --merge-labels to read "
                f"{describe_spellings(spellings):.100}, or --merge-labels false to keep them apart."
            )
        report_spellings(file.name, spellings)
        for example in file.examples:
            example.tags[:] = [tag[:start] + spellings.get(tag[start:], tag[start:]) for tag in example.tags]

    @classmethod
    def has_training(cls, data: DataArguments) -> bool:
        return bool(data.train_file or data.dataset_name)

    @classmethod
    def has_validation(cls, data: DataArguments) -> bool:
        if data.validation_file or not data.dataset_name:
            return bool(data.validation_file)
        return data.validation_split in dataset_splits(data.dataset_name, data.dataset_config_name)

    @classmethod
    def sentences(cls, examples: list[TaggedSentence], tokenizer: ElmoTokenizer) -> Iterable[Sequence[str]]:
        return (words for words, _ in examples)

    @classmethod
    def texts_of(cls, examples: list[TaggedSentence]) -> list[str]:
        return [" ".join(words) for words, _ in examples]

    @classmethod
    def labels_of(cls, example: TaggedSentence) -> Sequence[str]:
        return [tag for tag in example.tags if tag != UNLABELLED]

    @classmethod
    def resolve(
        cls, requested: Settings, examples: list[TaggedSentence], file_examples: list[TaggedSentence], plan: Plan
    ) -> Settings:
        if requested["augment_case"] != AUTO or not (examples and suits_case_augmentation(examples)):
            return {}
        logger.info("Also training on lower-cased and upper-cased copies (see --augment-case).")
        return {"augment_case": True}

    @classmethod
    def metric_for(cls, labels: Sequence[str], data: DataArguments) -> str:
        return "f1" if marks_entities(labels) else "accuracy"

    @classmethod
    def show(cls, example: TaggedSentence) -> str:
        return " ".join(f"{word}/{tag}" for word, tag in zip(*example, strict=True))

    def __init__(self, config: ElmoSettings, tokenizer: ElmoTokenizer) -> None:
        super().__init__(config, tokenizer)
        self._has_entities = marks_entities(self.label_names)

    def encode(self, examples: list[TaggedSentence]) -> list[Features]:
        rows = encode_rows(self.tokenizer, [[words] for words, _ in examples])
        return [row | {"labels": self.tag_ids(tags)} for row, (_, tags) in zip(rows, examples, strict=True)]

    def encode_for_training(self, examples: list[TaggedSentence], data: DataArguments, seed: int) -> list[Features]:
        if data.augment_mentions:
            examples = examples + with_replaced_mentions(examples, seed)
        return self.encode(examples + [TaggedSentence(*copy) for copy in noisy_copies(examples, data, seed)])

    def decode(self, examples: list[TaggedSentence], outputs: Outputs) -> list[list[str]]:
        return [self.tags_of(ids, words) for ids, (words, _) in zip(outputs, examples, strict=True)]

    def entity_types(self, labels: Iterable[str]) -> set[str]:
        if not self._has_entities:
            return set()
        return {label for tag in labels for label, _, _ in spans_of([tag])}

    def predictions(self, examples: list[TaggedSentence], predictor: BasePredictor) -> tuple[list[list[str]], Scored]:
        results = list(predictor.stream((words,) for words, _ in examples))
        return [result["tags"] for result in results], self._scored(examples, results)

    def candidates(self, examples: list[TaggedSentence], predictor: BasePredictor, threshold: float) -> Scored:
        return self._scored(examples, predictor.stream(((words,) for words, _ in examples), threshold=threshold))

    def _scored(self, examples: list[TaggedSentence], results: Iterable[Result]) -> Scored:
        scored: Scored = {}
        for number, (example, result) in enumerate(zip(examples, results, strict=True)):
            for span, entity in zip(spans_of(result["tags"]), result.get("entities", ()), strict=False):
                if "score" in entity and self._counts(span, example.tags):
                    label, first, last = span
                    scored[number, first, last] = label, entity["score"]
        return scored

    def _counts(self, span: tuple[str, int, int], gold: Sequence[str]) -> bool:
        """Whether an entity is scored. One on words that nobody has labelled is neither right nor wrong."""
        label, first, last = span
        return label not in self.unscored_types and any(tag != UNLABELLED for tag in gold[first : last + 1])

    def _scored_tags(self, tags: list[str], gold: Sequence[str]) -> list[str]:
        """With O in place of the entities that don't count."""
        if not (self._has_entities and (self.unscored_types or UNLABELLED in gold)):
            return tags
        tags = list(tags)
        for span in spans_of(tags):
            if not self._counts(span, gold):
                _, first, last = span
                tags[first : last + 1] = ["O"] * (last + 1 - first)
        return tags

    def _sides(
        self, examples: list[TaggedSentence], predictions: list[list[str]]
    ) -> tuple[list[list[str]], list[list[str]]]:
        """The gold tags and the predicted ones, as they are scored."""
        gold = [self._scored_tags(tags, tags) for _, tags in examples]
        return gold, [self._scored_tags(some, tags) for some, (_, tags) in zip(predictions, examples, strict=True)]

    def score(self, examples: list[TaggedSentence], predictions: list[list[str]]) -> dict[str, float]:
        gold, predicted = self._sides(examples, predictions)
        return score_tags(predicted, gold, self._has_entities)

    def error(self, example: TaggedSentence, prediction: list[str]) -> dict[str, Any] | None:
        gold, predicted = self.annotations([example], [prediction])
        if gold == predicted:
            return None
        split = SplitText.of_words(example.words)

        def listed(annotations: Any) -> list[dict[str, Any]]:
            return [{"label": label} | split.span(place[1], place[-1]) for place, label in annotations.items()]

        error: dict[str, Any] = {"text": split.string, "gold": listed(gold), "predicted": listed(predicted)}
        if self._has_entities:
            error["kinds"] = [kind for kind, count in count_entity_errors(gold, predicted).items() if count]
        return error

    def annotations(
        self, examples: list[TaggedSentence], predictions: list[list[str]]
    ) -> tuple[Annotations, Annotations]:
        annotations_of = entities_of if self._has_entities else _tag_of_each_word
        gold, predicted = map(annotations_of, self._sides(examples, predictions))
        if self._has_entities:
            return gold, predicted
        return gold, {place: predicted[place] for place in gold}


def _tag_of_each_word(sentences: Sequence[Sequence[str]]) -> Annotations:
    return {(i, place): tag for i, tags in enumerate(sentences) for place, tag in enumerate(tags) if tag != UNLABELLED}
