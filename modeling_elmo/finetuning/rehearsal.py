"""Continued fine-tuning without catastrophic forgetting: a tagger also learns from its own starting probabilities.

This is learning without forgetting (Li and Hoiem 2016), with the background modelled as by Cermelli et al. (2020).
"""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import torch
from scipy.special import softmax

from ..model.elmo_ids import UNKNOWN_TAG
from ..model.tokenization_elmo import ElmoTokenizer
from ..tasks.arguments import TrainingArguments
from ..tasks.examples import TaggedSentence
from ..tasks.ner import Tagging
from ..teachers.labellers import load_labeller
from ..text.tag_schemes import types_of
from .arguments import TeacherArguments
from .config import RunConfig
from .distillation import CompactRows, read_unlabelled, repeats_of, tagger_rows
from .label_matching import LabelMatch
from .sampling import sample_sentences

_SAMPLED_SENTENCES = 3000
_LABELLED_SHARE = 0.5
# The other text may have the new types, unmarked. But if it never said no, they could spread to any unfamiliar word.
_EVERY_WITHOUT_NEW_TYPES = 5


def rehearsal_text(
    given: TeacherArguments, encoding: str | None, training: TrainingArguments, tokenizer: ElmoTokenizer
) -> list[list[str]]:
    """The user's unlabelled text, or else sentences that are sampled from the bundled language model."""
    if given.unlabelled_files:
        files = read_unlabelled(given, encoding, Path(str(training.output_dir)), tokenizer, 1)
        return [item.words[0] for items in files.values() for item in items]
    count = _SAMPLED_SENTENCES
    if training.max_steps > 0:
        count = min(count, training.max_steps * training.train_batch_size)
    return sample_sentences(count, training.seed)


def rehearsal_repeats(labelled_count: int, text_count: int) -> int:
    """How many times an epoch the labelled sentences are read."""
    return repeats_of(labelled_count, text_count, _LABELLED_SHARE)


def rehearsal_rows(
    task: Tagging, config: RunConfig, device: torch.device, labelled: list[TaggedSentence], text: Sequence[list[str]]
) -> CompactRows:
    """The starting tagger pseudo-labels the labelled sentences with the types that they never mention, and the other
    text with all that it knows.
    """
    teacher = load_labeller(config.model.model_name_or_path, True, device, "float32")
    old_types = types_of(teacher.labels)
    kept_types = types_of(task.label_names)
    mentioned_types = types_of(tag for _, tags in labelled for tag in tags)
    match = LabelMatch(teacher.labels, (), [f"{name}=O" for name in old_types - kept_types], is_tagger=True)
    widen = np.array(match.labels)[:, None] == np.array(task.label_names)

    def probabilities(sentences: Sequence[list[str]]) -> list[np.ndarray]:
        """The starting tagger's, over the new model's tags."""
        logits = teacher.logits([(words,) for words in sentences])
        return [(match.convert(softmax(some, axis=1)) @ widen).astype(np.float32) for some in logits]

    examples: list[tuple[Sequence[str], np.ndarray]] = []
    for (words, tags), own in zip(labelled, probabilities([words for words, _ in labelled]), strict=True):
        examples.append((words, _with_gold(own, tags, task, mentioned_types)))
    examples *= rehearsal_repeats(len(labelled), len(text))
    is_new = _has_type(task, kept_types - old_types)
    for number, (words, own) in enumerate(zip(text, probabilities(text), strict=True)):
        own[:, is_new] = UNKNOWN_TAG if number % _EVERY_WITHOUT_NEW_TYPES else 0
        examples.append((words, own))
    return tagger_rows(task.tokenizer, examples, config.data, config.schedule.seed)


def _with_gold(probabilities: np.ndarray, tags: list[str], task: Tagging, mentioned_types: set[str]) -> np.ndarray:
    """The file decides about its own types. Outside their spans, the other types keep their probabilities."""
    is_gold = np.array(tags)[:, None] == np.array(task.label_names)
    is_mentioned = _has_type(task, mentioned_types)
    outside = task.label_ids["O"]
    probabilities[:, outside] += probabilities[:, is_mentioned].sum(1)
    probabilities[:, is_mentioned] = 0
    return np.where(is_gold[:, outside, None], probabilities, is_gold)


def _has_type(task: Tagging, types: Collection[str]) -> np.ndarray:
    return np.array([tag != "O" and tag[2:] in types for tag in task.label_names])
