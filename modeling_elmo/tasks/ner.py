"""A tag for each word: named entities, parts of speech and the like."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ..errors import ElmoError
from ..formats.hub_datasets import open_tagged_dataset, splits_of
from ..formats.records import UNLABELLED, LabelledFile, TaggedSentence
from ..formats.source import ColumnSelection
from ..model.elmo_ids import IGNORED
from ..text.split_text import SplitText
from ..text.tag_schemes import is_span_scheme, marks_entities, spans_of
from .augmentation import noisy_copies, suits_case_augmentation
from .data_arguments import DataArguments
from .features import Features, encode_rows
from .label_spellings import describe_spellings, label_spellings, report_spellings
from .metrics import Annotations, entities_of, score_tags
from .task import Result, Scored, Task

if TYPE_CHECKING:  # `elmo evaluate` runs without transformers
    from ..model.configuration_elmo import ElmoConfig
    from ..model.tokenization_elmo import ElmoTokenizer

logger = logging.getLogger(__name__)


class WordTagging(Task[Any]):
    """What the tagger shares with the role labeller, which tags each word too."""

    def tag_ids(self, tags: Sequence[str]) -> list[int]:
        """There is one position a word, so labels need no aligning: only <S> and </S> go without."""
        return [IGNORED, *(self.label_ids.get(tag, IGNORED) for tag in tags), IGNORED]

    def shrink(self, outputs: Any) -> Any:
        return outputs.argmax(-1)

    def tags_of(self, ids: Sequence[int], words: Sequence[str]) -> list[str]:
        return [self.label_names[number] for number in ids[1 : len(words) + 1]]


class Tagging(WordTagging):
    name = "ner"
    takes_teacher = True
    settings = (
        *("text_column_name", "label_column_name", "strip_prefix", "augment_case", "augment_typos", "rehearse"),
        *("dataset_name", "dataset_config_name", "validation_split", "merge_labels"),
    )

    @classmethod
    def read(
        cls, path: str, data: DataArguments, config: ElmoConfig | None, labels_optional: bool
    ) -> LabelledFile[Any]:
        # With a data set, the columns that are named are its own, and not those of a file beside it.
        changes = {"columns": ColumnSelection()} if data.dataset_name else {}
        return data.open(path, task=cls.name, labels_optional=labels_optional, **changes).tagged()

    @classmethod
    def read_split(cls, split: str, data: DataArguments, config: ElmoConfig | None) -> LabelledFile[Any]:
        if not data.dataset_name or getattr(data, f"{split}_file"):
            return super().read_split(split, data, config)
        columns = data.text_column_name or "tokens", data.label_column_name or "ner_tags"
        own_split = data.validation_split if split == "validation" else split
        return open_tagged_dataset(data.dataset_name, data.dataset_config_name, own_split, *columns)

    @classmethod
    def kind_of(cls, file: LabelledFile[TaggedSentence]) -> str:
        tags = {tag for example in file.examples for tag in cls.labels_of(example)}
        return "tags such as B-PER" if is_span_scheme(tags) else "tags without B- and I-"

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
        return data.validation_split in splits_of(data.dataset_name, data.dataset_config_name)

    @classmethod
    def sentences(cls, examples: list[TaggedSentence], tokenizer: ElmoTokenizer) -> Iterable[Sequence[str]]:
        return (words for words, _ in examples)

    @classmethod
    def labels_of(cls, example: TaggedSentence) -> Sequence[str]:
        return [tag for tag in example.tags if tag != UNLABELLED]

    @classmethod
    def choose_augmentation(cls, examples: list[TaggedSentence], data: DataArguments) -> None:
        if data.augment_case is None:
            data.augment_case = suits_case_augmentation(examples)
            if data.augment_case:
                logger.info("Also training on lower-cased and upper-cased copies (see --augment-case).")

    @classmethod
    def show(cls, example: TaggedSentence) -> str:
        return " ".join(f"{word}/{tag}" for word, tag in zip(*example, strict=True))

    def __init__(self, config: ElmoConfig, tokenizer: ElmoTokenizer) -> None:
        super().__init__(config, tokenizer)
        self._has_entities = marks_entities(self.label_names)
        self.main_metric = "f1" if self._has_entities else "accuracy"

    def encode(self, examples: list[TaggedSentence]) -> list[Features]:
        rows = encode_rows(self.tokenizer, [[words] for words, _ in examples])
        return [row | {"labels": self.tag_ids(tags)} for row, (_, tags) in zip(rows, examples, strict=True)]

    def encode_for_training(self, examples: list[TaggedSentence], data: DataArguments, seed: int) -> list[Features]:
        return self.encode(examples + [TaggedSentence(*copy) for copy in noisy_copies(examples, data, seed)])

    def decode(self, examples: list[TaggedSentence], outputs: Any) -> list[list[str]]:
        return [self.tags_of(ids, words) for ids, (words, _) in zip(outputs, examples, strict=True)]

    def predictions(self, examples: list[TaggedSentence], predictor: Any) -> tuple[list[list[str]], Scored]:
        results = list(predictor.stream((words,) for words, _ in examples))
        return [result["tags"] for result in results], self._scored(results)

    def candidates(self, examples: list[TaggedSentence], predictor: Any, threshold: float) -> Scored:
        return self._scored(predictor.stream(((words,) for words, _ in examples), threshold=threshold))

    def _scored(self, results: Iterable[Result]) -> Scored:
        return {
            (number, first, last): (label, entity["score"])
            for number, result in enumerate(results)
            for (label, first, last), entity in zip(spans_of(result["tags"]), result.get("entities", ()), strict=False)
            if "score" in entity and label not in self.unscored_types
        }

    def _without_unscored(self, predictions: list[list[str]]) -> list[list[str]]:
        return [["O" if tag[2:] in self.unscored_types else tag for tag in tags] for tags in predictions]

    def score(self, examples: list[TaggedSentence], predictions: list[list[str]]) -> dict[str, float]:
        return score_tags(self._without_unscored(predictions), [tags for _, tags in examples], self._has_entities)

    def error(self, example: TaggedSentence, prediction: list[str]) -> dict[str, Any] | None:
        gold, predicted = self.annotations([example], [prediction])
        if gold == predicted:
            return None
        split = SplitText.of_words(example.words)

        def listed(annotations: Any) -> list[dict[str, Any]]:
            return [{"label": label} | split.span(place[1], place[-1]) for place, label in annotations.items()]

        return {"text": split.string, "gold": listed(gold), "predicted": listed(predicted)}

    def annotations(
        self, examples: list[TaggedSentence], predictions: list[list[str]]
    ) -> tuple[Annotations, Annotations]:
        annotations_of = entities_of if self._has_entities else _tag_of_each_word
        gold, predicted = (
            annotations_of([tags for _, tags in examples]),
            annotations_of(self._without_unscored(predictions)),
        )
        return gold, predicted if self._has_entities else {place: predicted[place] for place in gold}


def _tag_of_each_word(sentences: Sequence[Sequence[str]]) -> Annotations:
    return {(i, place): tag for i, tags in enumerate(sentences) for place, tag in enumerate(tags) if tag != UNLABELLED}


TASK = Tagging
