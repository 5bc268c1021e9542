"""Distillation: raw text with a teacher's probabilities, and how it joins the labelled examples."""

import hashlib
import logging
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, softmax

from ..errors import ElmoError
from ..formats.cells import canonical_label
from ..formats.corpora import expand
from ..formats.inputs import open_file
from ..formats.options import LayoutOptions, Schema
from ..model.configuration_elmo import ElmoConfig
from ..model.tokenization_elmo import ElmoTokenizer
from ..progress import printable
from ..tasks.arguments import TrainingArguments
from ..tasks.augmentation import noisy_copies
from ..tasks.classification import Classification, classifier_settings, problem_type_of
from ..tasks.data_arguments import DataArguments
from ..tasks.examples import Labelled, TaggedSentence
from ..tasks.features import Features, Sentences, encode_rows
from ..tasks.ner import Tagging
from ..tasks.results import MULTI_LABEL, REGRESSION, SINGLE_LABEL
from ..tasks.task import Plan, Task
from ..teachers.cache import cached_logits
from ..teachers.labellers import load_labeller
from ..teachers.teacher import Texts, digest_of
from ..text.sentences import Sentence, check_length, words_of
from ..text.tag_schemes import is_span_scheme, to_iob2
from .arguments import TeacherArguments
from .label_matching import LabelMatch

logger = logging.getLogger(__name__)

# Labelled examples are repeated, so that they aren't drowned; but a few would be learnt by heart.
_MAX_REPEATS = 10
_NAMES_WIDTH = 200  # characters: a folder may have thousands of files


class Unlabelled(NamedTuple):
    """A text or a pair: as the file has it, and in the student's words."""

    texts: Texts
    words: tuple[list[str], ...]


def read_unlabelled(
    given: TeacherArguments, encoding: str | None, output_dir: Path, tokenizer: ElmoTokenizer, text_count: int
) -> dict[str, list[Unlabelled]]:
    """Each file's texts, but for those without words."""

    def split(text: Sentence) -> list[str]:
        words = text.split() if given.unlabelled_pretokenized and isinstance(text, str) else words_of(text, tokenizer)
        check_length(words)
        return list(map(sys.intern, words))

    options = LayoutOptions(
        format=given.unlabelled_format,
        encoding=encoding,
        header=given.unlabelled_header,
        columns=given.unlabelled_columns or (),
        columns_flag="--unlabelled-column",
    )
    files = {}
    for path in expand(given.unlabelled_files or [], output_dir):
        file = open_file(path, options, Schema(text_counts=(text_count,)))
        records = ((record.text, record.pair or "")[:text_count] for record in file.plain_texts())
        inputs = (Unlabelled(texts, tuple(map(split, texts))) for texts in records)
        files[path] = [item for item in inputs if all(item.words)]
        if not files[path]:
            raise ElmoError(f"There are no words in {path}.")
    return files


class CompactRows:
    """What `encode_rows` gives, with labels. That takes 400 bytes a word, so this encodes each distinct word once."""

    def __init__(self, tokenizer: ElmoTokenizer, rows: Sequence[Sentences], labels: Sequence[np.ndarray]) -> None:
        distinct = list(dict.fromkeys(word for row in rows for words in row for word in words))
        (self._table,) = encode_rows(tokenizer, [[distinct]])
        places = {word: place for place, word in enumerate(distinct, 1)}
        start, end = 0, len(distinct) + 1  # of <S> and </S>
        self._places = [
            np.array([place for words in row for place in (start, *map(places.__getitem__, words), end)], np.int32)
            for row in rows
        ]
        self._labels = labels

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, row: int) -> Features:
        return {name: values[self._places[row]] for name, values in self._table.items()} | {"labels": self._labels[row]}


def tagger_rows(
    tokenizer: ElmoTokenizer, examples: list[tuple[Sequence[str], np.ndarray]], data: DataArguments, seed: int
) -> CompactRows:
    """From sentences with their (words, tags) probabilities, and the noisy copies that `data` asks for."""
    with_markers = [(words, np.pad(target, ((1, 1), (0, 0)))) for words, target in examples]
    with_markers += noisy_copies(with_markers, data, seed)
    return CompactRows(tokenizer, [[words] for words, _ in with_markers], [target for _, target in with_markers])


def repeats_of(labelled: int, others: int, share: float) -> int:
    """How often to read the labelled examples, so that they make about this share of an epoch."""
    return min(max(1, round(others * share / (1 - share) / labelled)), _MAX_REPEATS)


class DistillationData:
    """Has the teacher label the raw text, after checking that it suits the task and the labelled examples.

    Args:
        encoding: Of the raw text.
        labelled, plan: The labelled training examples, if there are any, and what they decide about the head.
        trained: The config of a head that is trained already.

    Attributes:
        plan: What the teacher and the labelled examples decide together.
        examples: The raw text with the teacher's likeliest labels. The student learns from its probabilities instead.
        repeats: How many times an epoch the labelled examples are read.
        digest: A hash of the teacher and the text.
    """

    def __init__(
        self,
        task: type[Task],
        given: TeacherArguments,
        encoding: str | None,
        training: TrainingArguments,
        tokenizer: ElmoTokenizer,
        labelled: list[Any],
        plan: Plan,
        trained: ElmoConfig | None,
    ) -> None:
        self._is_tagger = task is Tagging
        teacher = load_labeller(
            str(given.teacher_name_or_path), self._is_tagger, training.device, given.teacher_precision
        )
        self._problem = teacher.problem
        wanted = problem_type_of(trained) if trained and not self._is_tagger else plan.settings.get("problem_type")
        if wanted not in (None, teacher.problem):
            raise ElmoError(f"The teacher's problem_type is {teacher.problem}, but the student's is {wanted}.")
        own_labels = plan.labels or (list(map(canonical_label, trained.label_names)) if trained else [])
        own_labels = [] if teacher.problem == REGRESSION else own_labels
        self._match = LabelMatch(teacher.labels, own_labels, given.teacher_labels or (), self._is_tagger)

        text_count = self._text_count(task, given, plan, trained)
        files = read_unlabelled(given, encoding, Path(str(training.output_dir)), tokenizer, text_count)
        self.file_names = [Path(path).name for path in files]
        self.words = [item.words for items in files.values() for item in items]
        word_count = sum(len(words) for row in self.words for words in row)
        names = shorten(printable(", ".join(files)), _NAMES_WIDTH, placeholder=" …")
        logger.info(f"Read {len(self.words):,} unlabelled {task.unit}, of {word_count:,} words, from {names}.")

        inputs = [[item.words if self._is_tagger else item.texts for item in items] for items in files.values()]
        self._targets = list(map(self._target_of, cached_logits(teacher, inputs)))
        self.examples = list(map(self._likeliest, self.words, self._targets))
        self.digest = hashlib.sha256("".join([teacher.digest, *map(digest_of, inputs)]).encode()).hexdigest()

        head = plan.settings
        if not (labelled or self._is_tagger):
            head = classifier_settings(self.examples, teacher.problem)
        self.plan = Plan(None if teacher.problem == REGRESSION else self._match.labels, head)
        self.repeats = repeats_of(len(labelled), len(self.words), given.labelled_share) if labelled else 0

    def _text_count(self, task: type[Task], given: TeacherArguments, plan: Plan, trained: ElmoConfig | None) -> int:
        if not issubclass(task, Classification):
            return 1
        if "trained_on_pairs" in plan.settings:
            return 2 if plan.settings["trained_on_pairs"] else 1
        counts = task.text_counts_of(trained)
        if len(given.unlabelled_columns or ()) == 2:
            return counts[-1]
        return counts[0]

    def _target_of(self, logits: np.ndarray) -> np.ndarray:
        """(words, labels) for a tagger, (1, labels) for a classifier, or a regression's (1, 1) number."""
        if self._problem == REGRESSION:
            return logits
        if self._problem == MULTI_LABEL:
            return self._match.convert(expit(logits))
        return self._match.convert(softmax(logits, axis=1))

    def _likeliest(self, words: Sentences, target: np.ndarray) -> Any:
        labels = self._match.labels
        best = [labels[number] for number in target.argmax(1)]
        if self._is_tagger:
            return TaggedSentence(list(words[0]), to_iob2(best) if is_span_scheme(labels) else best)
        above_half = tuple(labels[number] for number in np.flatnonzero(target[0] > 0.5))
        label = {SINGLE_LABEL: best[0], MULTI_LABEL: above_half, REGRESSION: str(target[0, 0])}[self._problem]
        return Labelled(tuple(map(tuple, words)), label)

    def rows(
        self, task: Task, labelled: list[Any], scored: Iterable[Any], data: DataArguments, seed: int
    ) -> CompactRows:
        """All that the student learns from. A text that it will be `scored` on is left out."""
        unseen = {_key(self._words_of(example, task)) for example in scored}
        ids = [task.label_ids[label] for label in self._match.labels] if self._problem != REGRESSION else [0]
        widen = np.eye(len(task.label_names), dtype=np.float32)[ids]  # a trained head may have its own order
        pairs = zip(self.words, self._targets, strict=True)
        model_labelled = [(words, target @ widen) for words, target in pairs if _key(words) not in unseen]
        if left_out := len(self.words) - len(model_labelled):
            logger.info(f"Leaving out {left_out:,} unlabelled {task.unit} that are also for validation or testing.")
        known = [(self._words_of(example, task), self._one_hot(example, task)) for example in labelled]
        examples = known * self.repeats + model_labelled
        if not examples:
            raise ElmoError("There is nothing left to train on.")

        if self._is_tagger:
            return tagger_rows(task.tokenizer, [(words, target) for (words,), target in examples], data, seed)
        labels = [target[0, 0] if self._problem == REGRESSION else target[0] for _, target in examples]
        return CompactRows(task.tokenizer, [words for words, _ in examples], labels)

    def _words_of(self, example: Any, task: Task) -> Sentences:
        if self._is_tagger:
            return [example.words]
        return [words_of(text, task.tokenizer) for text in example.texts]

    def _one_hot(self, example: Any, task: Task) -> np.ndarray:
        """A labelled example's target, in the form of the teacher's."""
        if self._problem == REGRESSION:
            return np.array([[float(example.label)]], np.float32)
        labels: Sequence[str] = example.tags if self._is_tagger else task.labels_of(example)
        ids = np.array([task.label_ids.get(label, -1) for label in labels])  # an unlabelled word gets none
        one_hot = (ids[:, None] == np.arange(len(task.label_names))).astype(np.float32)
        if self._is_tagger:
            return one_hot
        return one_hot.sum(0, keepdims=True).clip(max=1)


def _key(sentences: Sentences) -> tuple[tuple[str, ...], ...]:
    return tuple(map(tuple, sentences))
