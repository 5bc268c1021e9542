"""The enhanced sequential inference model (Chen et al. 2017), which the paper uses for SNLI."""

import torch
from torch import Tensor, nn

from .attention import attend_by_dot, max_pool, mean_pool
from .configuration_elmo import ElmoConfig
from .embedding_block import Words
from .linear import Linear
from .packing import in_rows
from .task_rnn import BiLstm, SequenceDropout


class Esim(nn.Module):
    def __init__(self, config: ElmoConfig, input_size: int, output_size: int) -> None:
        super().__init__()
        size, dropout = config.head_size, config.head_dropout
        self.encoder = BiLstm(input_size, size)
        self.comparison = nn.Sequential(Linear(4 * (2 * size + output_size), size), nn.ReLU())
        self.dropout = SequenceDropout(dropout)
        self.composer = BiLstm(size, size)
        self.classifier = nn.Sequential(
            nn.Dropout(dropout),
            Linear(8 * size, size),
            nn.Tanh(),
            nn.Dropout(dropout),
            Linear(size, len(config.label_names), gain=0.1),
        )

    def forward(self, words: Words) -> Tensor:
        # The premises come first and then the hypotheses, so that each LSTM reads them all in one pass.
        (first, first_lengths), (second, second_lengths) = words.pair("a premise and a hypothesis")
        order, lengths = (
            torch.cat([first.nonzero(), second.nonzero()])[:, 0],
            torch.cat([first_lengths, second_lengths]),
        )
        encoded = self.encoder(words.at_input.index_select(0, order), lengths)
        encoded = torch.cat([encoded, words.at_output.index_select(0, order)], dim=1)

        rows, mask = in_rows(encoded, lengths)
        other, other_mask = (each.roll(len(first_lengths), 0) for each in (rows, mask))
        aligned = attend_by_dot(rows, other, other_mask)[mask]
        compared = self.comparison(torch.cat([encoded, aligned, encoded - aligned, encoded * aligned], dim=1))

        rows, _ = in_rows(self.composer(self.dropout(compared, lengths), lengths), lengths)
        pooled = torch.cat([mean_pool(rows, mask), max_pool(rows, mask)], dim=1)
        return self.classifier(torch.cat(pooled.chunk(2), dim=1))
