"""Model-labelled text, and how it joins the labelled examples."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from ..errors import ElmoError
from ..inference.results import REGRESSION, SEVERAL, SINGLE
from ..model.configuration_elmo import ElmoConfig
from ..model.tokenization_elmo import ElmoTokenizer
from ..progress import printable, say
from ..readers.label_values import one_spelling
from ..readers.labelled import Labelled
from ..readers.tagged import TaggedSentence
from ..tasks.classification import classifier_settings, problem_type_of
from ..tasks.ner import Tagging, noisy_copies
from ..tasks.task import Plan, Task
from ..text.features import Sentences
from ..text.sentences import words_of
from ..text.tag_schemes import is_span_scheme, to_iob2
from .label_matching import LabelMatch
from .labelling import cached_logits, digest_of
from .rows import CompactRows
from .teachers import load_teacher
from .unlabelled import read_unlabelled

# Labelled examples are repeated, so that they aren't drowned; but a few would be learnt by heart.
_MOST_REPEATS = 10
_NAMES_WIDTH = 200  # characters: a folder may have thousands of files


class Lesson:
    """Has the teacher label the raw text, after checking that it suits the task and the labelled examples.

    Args:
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
        task: type[Task[Any]],
        flags: Any,
        tokenizer: ElmoTokenizer,
        labelled: list[Any],
        plan: Plan,
        trained: ElmoConfig | None,
    ) -> None:
        data, self._is_tagger = flags.data, task is Tagging
        if not 0 <= data.labelled_share < 1:
            raise ElmoError(f"labelled_share must be at least 0 and below 1, but is {data.labelled_share}.")
        teacher = load_teacher(
            data.teacher_name_or_path, self._is_tagger, flags.training.device, data.teacher_precision
        )
        self._problem = teacher.problem
        wanted = problem_type_of(trained) if trained and not self._is_tagger else plan.settings.get("problem_type")
        if wanted not in (None, teacher.problem):
            raise ElmoError(f"The teacher's problem_type is {teacher.problem}, but the student's is {wanted}.")
        own_labels = plan.labels or (list(map(one_spelling, trained.label_names)) if trained else [])
        own_labels = [] if teacher.problem == REGRESSION else own_labels
        self._match = LabelMatch(teacher.labels, own_labels, data.teacher_labels or (), self._is_tagger)

        text_count = self._text_count(task, data, plan, trained)
        files = read_unlabelled(data, tokenizer, text_count, Path(flags.training.output_dir))
        self.file_names = [Path(path).name for path in files]
        self.words = [item.words for items in files.values() for item in items]
        word_count = sum(len(words) for row in self.words for words in row)
        names = shorten(printable(", ".join(files)), _NAMES_WIDTH, placeholder=" …")
        say(f"Read {len(self.words):,} unlabelled {task.unit}, of {word_count:,} words, from {names}.")

        inputs = [[item.words if self._is_tagger else item.texts for item in items] for items in files.values()]
        self._targets = list(map(self._target_of, cached_logits(teacher, inputs)))
        self.examples = list(map(self._likeliest, self.words, self._targets))
        self.digest = hashlib.sha256("".join([teacher.digest, *map(digest_of, inputs)]).encode()).hexdigest()

        settings = plan.settings
        if not (labelled or self._is_tagger):
            settings = classifier_settings(self.examples, teacher.problem)
        self.plan = Plan(None if teacher.problem == REGRESSION else self._match.labels, settings)
        wanted_rows = len(self.words) * data.labelled_share / (1 - data.labelled_share)
        self.repeats = min(max(1, round(wanted_rows / len(labelled))), _MOST_REPEATS) if labelled else 0

    def _text_count(self, task: Any, data: Any, plan: Plan, trained: ElmoConfig | None) -> int:
        if self._is_tagger:
            return 1
        has_pairs = plan.settings.get("trained_on_pairs", task.wanted_texts(data, trained).pairs)
        return 2 if has_pairs or (has_pairs is None and len(data.unlabelled_columns or ()) == 2) else 1

    def _target_of(self, logits: np.ndarray) -> np.ndarray:
        """(words, labels) for a tagger, (1, labels) for a classifier, or a regression's (1, 1) number."""
        if self._problem == REGRESSION:
            return logits
        return self._match.convert(expit(logits) if self._problem == SEVERAL else softmax(logits, axis=1))

    def _likeliest(self, words: Sentences, target: np.ndarray) -> Any:
        labels = self._match.labels
        best = [labels[number] for number in target.argmax(1)]
        if self._is_tagger:
            return TaggedSentence(list(words[0]), to_iob2(best) if is_span_scheme(labels) else best)
        above_half = tuple(labels[number] for number in np.flatnonzero(target[0] > 0.5))
        label = {SINGLE: best[0], SEVERAL: above_half, REGRESSION: str(target[0, 0])}[self._problem]
        return Labelled(tuple(map(tuple, words)), label)

    def rows(self, task: Task[Any], labelled: list[Any], scored: Iterable[Any], data: Any, seed: int) -> CompactRows:
        """All that the student learns from. A text that it will be `scored` on is left out."""
        unseen = {_key(self._words_of(example, task)) for example in scored}
        ids = [task.label_ids[label] for label in self._match.labels] if self._problem != REGRESSION else [0]
        widen = np.eye(len(task.label_names), dtype=np.float32)[ids]  # a trained head may have its own order
        pairs = zip(self.words, self._targets, strict=True)
        taught = [(words, target @ widen) for words, target in pairs if _key(words) not in unseen]
        if left_out := len(self.words) - len(taught):
            say(f"Leaving out {left_out:,} unlabelled {task.unit} that are also for validation or testing.")
        known = [(self._words_of(example, task), self._certain(example, task)) for example in labelled]
        examples = known * self.repeats + taught
        if not examples:
            raise ElmoError("There is nothing left to train on.")

        if self._is_tagger:
            with_markers = [(words, np.pad(target, ((1, 1), (0, 0)))) for (words,), target in examples]
            with_markers += noisy_copies(with_markers, data, seed)
            return CompactRows(
                task.tokenizer, [[words] for words, _ in with_markers], [target for _, target in with_markers]
            )
        labels = [target[0, 0] if self._problem == REGRESSION else target[0] for _, target in examples]
        return CompactRows(task.tokenizer, [words for words, _ in examples], labels)

    def _words_of(self, example: Any, task: Task[Any]) -> Sentences:
        return [example.words] if self._is_tagger else [words_of(text, task.tokenizer) for text in example.texts]

    def _certain(self, example: Any, task: Task[Any]) -> np.ndarray:
        """A labelled example's target, in the form of the teacher's."""
        if self._problem == REGRESSION:
            return np.array([[float(example.label)]], np.float32)
        labels: Sequence[str] = task.labels_of(example)
        one_hot = np.eye(len(task.label_names), dtype=np.float32)[[task.label_ids[label] for label in labels]]
        return one_hot if self._is_tagger else one_hot.sum(0, keepdims=True).clip(max=1)


def _key(sentences: Sentences) -> tuple[tuple[str, ...], ...]:
    return tuple(map(tuple, sentences))
