"""The order of the examples, where several processes group them by length."""

import torch
from transformers.trainer_pt_utils import LengthGroupedSampler


class SharedLengthGroups(LengthGroupedSampler):
    """The same order in every process.

    Trainer's own sampler draws from the generator that dropout on a CPU draws from too. After an epoch the processes
    would disagree, and so read some examples twice and others never.
    """

    def __init__(self, batch_size: int, lengths: list[int], seed: int) -> None:
        super().__init__(batch_size, lengths=lengths)
        self._seed = seed
        self.set_epoch(0)

    def set_epoch(self, epoch: int) -> None:
        self.generator = torch.Generator().manual_seed(self._seed + epoch)
