"""All of a step that the host can work out before the device is ready for it.

Every process sees the whole batch and takes its share. All randomness is derived from the seed and the step, and is
drawn for the whole batch. So an update depends neither on how the batch is shared out, nor on any random state that a
checkpoint would have to save.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..model.elmo_ids import BOS_ID, EOS_ID
from ..model.tokenization_elmo import ElmoTokenizer
from ..text.noise import with_typos
from ..text.numbered import NumberedText
from .corpus import Batch
from .distillation import GROUP_SIZE, TeacherTargets, teacher_targets
from .recipe import Recipe
from .sampled_softmax import Candidates, Sampler
from .windows import Window, windows


class MicroBatch(NamedTuple):
    windows: list[Window]
    teacher_targets: TeacherTargets | None


class Step(NamedTuple):
    number: int
    lengths: np.ndarray  # of the whole batch's sentences
    candidates: Candidates
    micro_batches: list[MicroBatch]  # this process's share

    @property
    def predictions(self) -> int:
        """In each direction."""
        return int(self.lengths.sum()) + len(self.lengths)


class StepPlanner:
    """
    Args:
        counts: How often each word id is a target.
    """

    def __init__(
        self, tokenizer: ElmoTokenizer, counts: Tensor, recipe: Recipe, process_index: int = 0, num_processes: int = 1
    ) -> None:
        self._tokenizer = tokenizer
        self._sampler = Sampler(counts, recipe.negatives)
        self._recipe = recipe
        self._process_index = process_index
        self._num_processes = num_processes

    def plan(self, batch: Batch, number: int) -> Step:
        """For sentences that come longest first."""
        text = batch.text
        word_ids = np.array(self._tokenizer.convert_words_to_ids(text.words.tolist()))
        targets = word_ids[text.tokens]
        all_targets = torch.from_numpy(np.append(word_ids, [BOS_ID, EOS_ID]))
        candidates = self._sampler.draw(all_targets, seeded_generator("cpu", self._recipe.seed, number))

        as_read = self._with_noise(text, np.random.default_rng([self._recipe.seed, number]))
        micro_batches = []
        for rows in self._share(text.lengths):
            read = list(windows(as_read, targets, rows, self._tokenizer, self._recipe.window))
            micro_batches.append(MicroBatch(read, teacher_targets(batch, rows)))
        return Step(number, text.lengths, candidates, micro_batches)

    def _share(self, lengths: np.ndarray) -> list[np.ndarray]:
        """The rows of each of this process's micro-batches. Sentences that the loss compares stay together."""
        group_size = GROUP_SIZE if self._recipe.sentence_teacher else 1
        groups = np.arange(len(lengths)) // group_size
        rows = np.flatnonzero(groups % self._num_processes == self._process_index)
        micro_batches = []
        while len(rows):
            fitting = (lengths[rows] + 1).cumsum().searchsorted(self._recipe.micro_batch_words, "right")
            count = len(rows) if fitting == len(rows) else max(1, fitting // group_size) * group_size
            micro_batches.append(rows[:count])
            rows = rows[count:]
        return micro_batches

    def _with_noise(self, text: NumberedText, random: np.random.Generator) -> NumberedText:
        """Some sentences lose their case or get typos. So the model learns to see the true words in such text."""
        recipe = self._recipe
        for_typos, for_case = random.random((2, len(text.lengths)))
        is_lowered = for_case < recipe.lower_case_share
        is_raised = ~is_lowered & (for_case < recipe.lower_case_share + recipe.upper_case_share)
        changes = (
            (for_typos < recipe.misspelt_share, lambda words: with_typos(words, random)),
            (is_lowered, lambda words: list(map(str.lower, words))),
            (is_raised, lambda words: list(map(str.upper, words))),
        )
        for is_chosen, change in changes:
            places = text.places(np.flatnonzero(is_chosen))
            words = text.words[text.tokens[places]]
            spellings = np.array(change(words.tolist()), dtype=object)
            is_changed = spellings != words
            text = text.respelt(places[is_changed], spellings[is_changed].tolist())
        return text


def seeded_generator(device: torch.device | str, *key: int) -> torch.Generator:
    return torch.Generator(device).manual_seed(int(np.random.SeedSequence(key).generate_state(1)[0]))
