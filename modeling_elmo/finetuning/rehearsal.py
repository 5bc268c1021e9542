"""Further training that does not forget: a tagger also learns from its own starting probabilities.

This is learning without forgetting (Li and Hoiem 2016), with the background modelled as by Cermelli et al. (2020).
"""

import logging
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax

from ..formats.records import TaggedSentence
from ..model.elmo_ids import UNKNOWN_TAG
from ..progress import printable
from ..tasks.ner import Tagging
from ..text.tag_schemes import types_of
from .distillation import CompactRows, read_unlabelled, repeats_of, tagger_rows
from .label_matching import LabelMatch
from .sampling import sample_sentences
from .settings import Settings
from .teachers import load_teacher

logger = logging.getLogger(__name__)

_SAMPLED_SENTENCES = 3000
_LABELLED_SHARE = 0.5
# The other text may have the new types, unmarked. But if it never said no, they could spread to any unfamiliar word.
_EVERY_WITHOUT_NEW_TYPES = 5


class Rehearsal:
    """The labelled sentences, in which the starting tagger marks the types that they never mention; and other text,
    in which it marks all that it knows. That text is the user's, or else sampled from the bundled language model.

    Attributes:
        repeats: How many times an epoch the labelled sentences are read.
    """

    def __init__(self, task: Tagging, settings: Settings, labelled: list[TaggedSentence]) -> None:
        self._task, self._settings, self._labelled = task, settings, labelled
        training = settings.training
        self._teacher = load_teacher(str(settings.model.model_name_or_path), True, training.device, "float32")
        old, kept = types_of(self._teacher.labels), types_of(task.label_names)
        self._match = LabelMatch(self._teacher.labels, (), [f"{name}=O" for name in old - kept], is_tagger=True)
        self._new, self._mentioned = kept - old, types_of(tag for _, tags in labelled for tag in tags)
        if unmentioned := kept - self._mentioned:
            logger.info(f"The file never mentions {printable(', '.join(sorted(unmentioned)))}, which the model keeps.")

        if settings.teacher.unlabelled_files:
            files = read_unlabelled(settings, task.tokenizer, 1)
            self.sentences = [item.words[0] for items in files.values() for item in items]
        else:
            readable = training.max_steps * training.train_batch_size if training.max_steps > 0 else math.inf
            self.sentences = sample_sentences(int(min(_SAMPLED_SENTENCES, readable)), training.seed)
        self.repeats = repeats_of(len(labelled), len(self.sentences), _LABELLED_SHARE)
        logger.info(
            f"Rehearsing the starting model's tags on {len(self.sentences):,} other sentences (see --rehearse)."
        )

    def rows(self) -> CompactRows:
        own = self._probabilities([words for words, _ in self._labelled])
        labelled = [(words, self._with_gold(p, tags)) for (words, tags), p in zip(self._labelled, own, strict=True)]
        rehearsed, is_new = self._probabilities(self.sentences), self._has_type(self._new)
        for number, probabilities in enumerate(rehearsed):
            probabilities[:, is_new] = UNKNOWN_TAG if number % _EVERY_WITHOUT_NEW_TYPES else 0
        examples = labelled * self.repeats + list(zip(self.sentences, rehearsed, strict=True))
        return tagger_rows(self._task.tokenizer, examples, self._settings.data, self._settings.training.seed)

    def _probabilities(self, sentences: Sequence[list[str]]) -> list[np.ndarray]:
        """The starting tagger's, over the new model's tags."""
        widen = np.array(self._match.labels)[:, None] == np.array(self._task.label_names)
        logits = self._teacher.logits([(words,) for words in sentences])
        return [(self._match.convert(softmax(some, axis=1)) @ widen).astype(np.float32) for some in logits]

    def _with_gold(self, probabilities: np.ndarray, tags: list[str]) -> np.ndarray:
        """The file decides about its own types. Outside their spans, the other types keep their probabilities."""
        is_gold = np.array(tags)[:, None] == np.array(self._task.label_names)
        outside, is_mentioned = self._task.label_ids["O"], self._has_type(self._mentioned)
        probabilities[:, outside] += probabilities[:, is_mentioned].sum(1)
        probabilities[:, is_mentioned] = 0
        return np.where(is_gold[:, outside, None], probabilities, is_gold)

    def _has_type(self, types: set[str]) -> Any:
        return np.array([tag != "O" and tag[2:] in types for tag in self._task.label_names])
