"""The biattentive classification network (McCann et al. 2017), in the one-text form that the paper uses for SST-5."""

import torch
from torch import Tensor, nn

from .attention import attend, attend_by_dot, max_pool, mean_pool
from .configuration_elmo import ElmoConfig
from .embedding_block import Words
from .linear import Linear
from .packing import in_rows
from .task_rnn import BiLstm

_MAXOUT_PIECES = 4


class Maxout(nn.Module):
    def __init__(self, input_size: int, output_size: int) -> None:
        super().__init__()
        self.pieces = Linear(input_size, output_size * _MAXOUT_PIECES, gain=0.5)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.pieces(inputs).unflatten(1, (-1, _MAXOUT_PIECES)).amax(2)


class Bcn(nn.Module):
    def __init__(self, config: ElmoConfig, input_size: int, output_size: int) -> None:
        super().__init__()
        size, dropout = config.head_size, config.head_dropout
        integrated = 2 * size + output_size
        self.before_encoder = nn.Sequential(Linear(input_size, size), nn.ReLU(), nn.Dropout(dropout))
        self.encoder = BiLstm(size, size)
        self.integrator = BiLstm(6 * size, size)
        self.pooling_scores = Linear(integrated, 1)
        self.classifier = nn.Sequential(
            nn.Dropout(dropout),
            Maxout(4 * integrated, 4 * size),
            nn.Dropout(dropout),
            Maxout(4 * size, 2 * size),
            nn.Dropout(dropout),
            Maxout(2 * size, len(config.label_names)),
        )

    def forward(self, words: Words) -> Tensor:
        encoded = self.encoder(self.before_encoder(words.at_input), words.lengths)
        rows, mask = in_rows(encoded, words.lengths)
        context = attend_by_dot(rows, rows, mask)[mask]
        integrated = self.integrator(torch.cat([encoded, encoded - context, encoded * context], dim=1), words.lengths)

        rows, _ = in_rows(torch.cat([integrated, words.at_output], dim=1), words.lengths)
        attended = attend(self.pooling_scores(rows).mT, rows, mask)[:, 0]
        pooled = [max_pool(rows, mask), -max_pool(-rows, mask), mean_pool(rows, mask), attended]
        return self.classifier(torch.cat(pooled, dim=1))
