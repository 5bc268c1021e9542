"""A word's vector without context: character CNN, highway layers and a projection."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint
from transformers import initialization as init

from .configuration_elmo import ElmoConfig
from .elmo_ids import FILLER
from .elmo_linear import Linear, kernel_for, linear
from .elmo_transfers import to_device

# How many filter responses, and how many words' highway inputs, are computed at once.
_RESPONSES = {"cpu": 1 << 20}
_RESPONSES_ELSEWHERE = 1 << 27
_WORDS = {"cpu": 1024}
_WORDS_ELSEWHERE = 16384


class CharacterCnn(nn.Module):
    """Each filter's strongest response anywhere in a word."""

    def __init__(self, characters: int, size: int, filters: Sequence[Sequence[int]], activation: str = "relu") -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.empty(characters, size))
        self.filters = nn.ParameterList(torch.empty(count, width, size) for width, count in filters)
        self.bias = nn.Parameter(torch.empty(sum(count for _, count in filters)))
        self.activation = torch.relu if activation == "relu" else torch.tanh
        self.groups = [(width, count) for width, count in filters]
        self.widest = max(width for width, _ in filters)

    def reset_parameters(self) -> None:
        init.uniform_(self.embedding, -1, 1)
        init.zeros_(self.bias)
        for filters in self.filters:
            init.uniform_(filters, -0.05, 0.05)

    @property
    def weight(self) -> Tensor:
        """The characters' vectors, under the name that callers of `get_input_embeddings` expect."""
        return self.embedding

    def kernel(self) -> Tensor:
        """All the filters as (F, widest · E), with zeros where one is narrower."""
        padded = [F.pad(filters, (0, 0, 0, self.widest - filters.shape[1])) for filters in self.filters]
        return torch.cat(padded).flatten(1)

    def terms(self) -> Tensor:
        """A row of E weights for each place in each filter: width after width, and then place after place."""
        return torch.cat([filters.transpose(0, 1).flatten(0, 1) for filters in self.filters])

    def forward(self, char_ids: Tensor) -> Tensor:
        """(U, F) from (U, width) ids, which are best left on the host."""
        if len(char_ids) and (compiled := kernel_for(self.embedding)):
            terms_of = partial(linear, weight=self.terms())
            features = compiled.max_pooled_responses(char_ids, self.embedding, terms_of, self.groups)
        else:
            lengths, order = _longest_first(char_ids)
            device = self.bias.device
            features = self._multiply_windows(to_device(char_ids[order], device), lengths.tolist())
            features = features.index_select(0, to_device(order.argsort(), device))
        return self.activation(features + self.bias.to(features.dtype))  # both commute with the maximum

    def _multiply_windows(self, char_ids: Tensor, lengths: list[int]) -> Tensor:
        """The strongest responses in torch, by one matrix multiplication over the windows of many words.

        The words come longest first, and have these lengths without filler.
        """
        convolve = partial(linear, weight=self.kernel())
        width = char_ids.shape[1]
        dtype = self.embedding.dtype
        char_ids = F.pad(char_ids, (0, self.widest - 1))
        budget = _RESPONSES.get(char_ids.device.type, _RESPONSES_ELSEWHERE) // len(self.bias)
        # Thousands of small gradients add up in a character's row, which half precision would round away.
        embedding = self.embedding.to(torch.promote_types(dtype, torch.float32))

        pooled = []
        start = 0
        while start < len(lengths):
            # The filler is pooled over too. All windows past a word's end are alike, so one stands for them.
            windows = min(lengths[start] + 1, width)
            ids = char_ids[start : start + max(1, budget // windows), : windows + self.widest - 1]
            inputs = F.embedding(ids.unfold(1, self.widest, 1), embedding).view(len(ids) * windows, -1)
            responses = convolve(inputs.to(dtype)).view(len(ids), windows, -1)
            if windows + self.widest - 1 > width:
                responses = responses.masked_fill(self._overhangs(windows, width), -torch.inf)
            pooled.append(responses.amax(1))
            start += len(ids)
        if pooled:
            return torch.cat(pooled)
        return self.bias.new_zeros(0, len(self.bias))

    def _overhangs(self, windows: int, width: int) -> Tensor:
        """(windows, F): where a filter would reach past the end of the row."""
        widths = torch.cat([torch.full((len(filters),), filters.shape[1]) for filters in self.filters])
        return to_device(torch.arange(windows)[:, None] + widths > width, self.bias.device)


class Highway(nn.Module):
    """y = g ⊙ relu(A·x) + (1 - g) ⊙ x, where g = σ(B·x). A and B are the halves of one matrix."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.transform_and_gate = Linear(size, 2 * size, biases=(0, -2))

    def forward(self, inputs: Tensor) -> Tensor:
        transformed, gate = self.transform_and_gate(inputs).chunk(2, dim=1)
        return torch.lerp(inputs.to(gate.dtype), transformed.relu(), gate.sigmoid())


class TokenEncoder(nn.Module):
    """Encodes words by their characters, their ids, or both."""

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__()
        self.size = config.projection_size
        self.cnn = None
        if config.char_filters:
            self.cnn = CharacterCnn(
                config.num_characters, config.char_embedding_size, config.char_filters, config.char_activation
            )
        self.highways = nn.Sequential(
            *(Highway(config.num_filters) for _ in range(config.num_highway_layers) if self.cnn)
        )
        self.word_embedding = (
            nn.Embedding(config.vocab_size, config.word_embedding_size) if config.word_embedding_size else None
        )
        features = config.word_embedding_size + config.num_filters
        self.projection = Linear(features, self.size) if config.use_token_projection else nn.Identity()
        self.gradient_checkpointing = False

    def forward(self, char_ids: Tensor | None, word_ids: Tensor | None) -> Tensor:
        """(U, P) from (U, width) char ids and (U,) word ids, of which the unused may be None. U is at least 1."""
        if self.cnn is None or char_ids is None:
            return self._encode(None, word_ids)
        encode = self._encode
        if self.gradient_checkpointing and self.training:
            encode = partial(checkpoint, encode, use_reentrant=False)
        elif torch.is_grad_enabled() and self.cnn.bias.requires_grad:  # autograd would keep every piece anyway
            return encode(char_ids, word_ids)
        most = _WORDS.get(self.cnn.bias.device.type, _WORDS_ELSEWHERE)
        if len(char_ids) <= most:
            return encode(char_ids, word_ids)
        pieces = (slice(start, start + most) for start in range(0, len(char_ids), most))
        return torch.cat([encode(char_ids[words], None if word_ids is None else word_ids[words]) for words in pieces])

    def _encode(self, char_ids: Tensor | None, word_ids: Tensor | None) -> Tensor:
        features = []
        if self.word_embedding is not None:
            assert word_ids is not None
            features.append(self.word_embedding(to_device(word_ids, self.word_embedding.weight.device)))
        if self.cnn is not None:
            features.append(self.highways(self.cnn(char_ids)))
        return self.projection(features[0] if len(features) == 1 else torch.cat(features, dim=1))


def _longest_first(char_ids: Tensor) -> tuple[Tensor, Tensor]:
    """The words' lengths without filler, in falling order, and the words in that order."""
    positions = torch.arange(1, char_ids.shape[1] + 1, device=char_ids.device)
    return ((char_ids != FILLER) * positions).amax(1).sort(descending=True)


def distinct_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct rows of an int64 matrix, and the place of each row among them.

    This is `unique(dim=0)`, which is slow, tried first on a hash of each row.
    """
    factors = torch.randint(1 << 40, rows.shape[1:], generator=torch.Generator().manual_seed(0)).to(rows.device)
    hashes, index = (rows * factors).sum(1).unique(return_inverse=True)
    examples = index.new_empty(len(hashes)).scatter_(0, index, torch.arange(len(rows), device=rows.device))
    distinct = rows.index_select(0, examples)
    if torch.equal(distinct.index_select(0, index), rows):
        return distinct, index
    distinct, index = rows.cpu().unique(dim=0, return_inverse=True)
    return distinct.to(rows.device), index.to(rows.device)
