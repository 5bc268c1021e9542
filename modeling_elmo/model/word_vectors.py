"""A task's own vectors for words, without context: the xₖ to which the paper joins ELMo."""

import torch
from torch import Tensor, nn
from transformers import initialization as init

from .configuration_elmo import ElmoConfig

UNKNOWN_ROW = 0


class WordVectors(nn.Module):
    """A table, and each word id's row in it. So "The" and "the" can share a vector, and rare words the unknown one."""

    rows: Tensor

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.empty(config.num_word_vectors, config.word_vector_size))
        self.register_buffer("rows", torch.empty(config.task_vocab_size, dtype=torch.long))
        self.word_dropout = config.word_dropout

    def reset_parameters(self) -> None:
        init.normal_(self.table, std=0.1)
        init.constant_(self.rows, UNKNOWN_ROW)

    def forward(self, word_ids: Tensor) -> Tensor:
        if not len(self.rows):
            raise ValueError(
                "This model has a word_vector_size, but no words yet. Give it some with "
                "modeling_elmo.tasks.add_word_vectors, before training."
            )
        is_unknown = word_ids >= len(self.rows)
        if self.training and self.word_dropout:
            is_unknown |= torch.rand(word_ids.shape, device=word_ids.device) < self.word_dropout
        rows = self.rows[word_ids.masked_fill(is_unknown, 0)].masked_fill(is_unknown, UNKNOWN_ROW)
        return nn.functional.embedding(rows, self.table)
