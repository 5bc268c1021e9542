"""A task's own word vectors. A word finds its row by a hash of its characters, so the model lists no words."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization as init

from .configuration_elmo import ElmoConfig
from .elmo_ids import CASE_OFFSET, CODEBOOK_SIZE, FILLER, FIRST_CAPITAL, HASH_MODULUS, LAST_CAPITAL, hash_multipliers
from .elmo_private_torch import is_being_traced
from .elmo_transfers import to_device

UNKNOWN_ROW = 0


def word_hashes(char_ids: Tensor, width: int, *, fold_case: bool) -> Tensor:
    """(N, 2): two hashes of each word. Its row of `char_ids` may be cut short of its full `width`, after the word."""
    ids = char_ids.long().masked_fill(char_ids == FILLER, 0)
    if fold_case:
        ids = torch.where((ids >= FIRST_CAPITAL) & (ids <= LAST_CAPITAL), ids + CASE_OFFSET, ids)
    multipliers = to_device(torch.tensor(hash_multipliers(width).tolist()), ids.device)
    places = torch.arange(ids.shape[1], device=ids.device)
    return (ids[:, :, None] * F.embedding(places, multipliers)).sum(1) % HASH_MODULUS


def word_keys(char_ids: Tensor, width: int, *, fold_case: bool) -> Tensor:
    """(N,): both hashes in one number, which in practice no two words share."""
    hashes = word_hashes(char_ids, width, fold_case=fold_case)
    return hashes[:, 0] * HASH_MODULUS + hashes[:, 1]


def find_keys(sorted_keys: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
    """Each key's place, and whether it is there."""
    if not is_being_traced():
        places = (torch.searchsorted(sorted_keys, keys, right=True) - 1).clamp(min=0)
        return places, sorted_keys[places] == keys
    places = torch.zeros_like(keys)  # a binary search, since ONNX has no `searchsorted`
    for power in reversed(range(len(sorted_keys).bit_length())):
        further = (places + 2**power).clamp(max=len(sorted_keys) - 1)
        places = torch.where(sorted_keys[further] <= keys, further, places)
    return places, sorted_keys[places] == keys


class WordVectors(nn.Module):
    """A word has its row of a pre-trained table or, failing that, the sum of two hashed rows (Svenstrup et al. 2017).

    Attributes:
        table, rows: The pre-trained vectors, and the row of each key. Several keys can share one.
        codes, codebooks: In their place, product-quantised vectors: for each key, which centroid each part is.
        word_keys: Sorted. A model of format version 1 has none: its `rows` are indexed by word id.
        hashed: Random vectors. Training would move a word's two rows alike, and so give the word away to anyone who
            knows where they started. So they are frozen by default, like the table.
    """

    rows: Tensor
    codes: Tensor | None
    codebooks: Tensor
    word_keys: Tensor | None

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__()
        size = config.word_vector_size
        keys = config.num_word_keys
        hashed = config.num_hashed_vectors
        parts = config.num_word_codes
        has_table = (keys or not hashed) and not parts
        self.table = nn.Parameter(torch.empty(config.num_word_vectors, size)) if has_table else None
        self.hashed = nn.Parameter(torch.empty(hashed, size)) if hashed else None
        self.register_buffer("word_keys", torch.empty(keys, dtype=torch.long) if keys else None)
        self.register_buffer("codes", torch.empty(keys, parts, dtype=torch.uint8) if parts else None)
        if parts:
            self.register_buffer("codebooks", torch.empty(parts, CODEBOOK_SIZE, size // parts))
        else:
            self.register_buffer("rows", torch.empty(keys or config.task_vocab_size, dtype=torch.long))
        self.width = config.max_characters_per_token
        self.word_dropout = config.word_dropout

    def reset_parameters(self) -> None:
        for weight in self.parameters():
            init.normal_(weight, std=0.1)
        for buffer in self.buffers():
            init.zeros_(buffer)

    def forward(self, word_ids: Tensor | None, char_ids: Tensor | None) -> Tensor:
        """(N, size), from the (N,) ids and (N, width) characters of N words."""
        if self.hashed is None:
            return self._by_id(word_ids)
        if char_ids is None:
            raise ValueError("This model has word vectors, but got no char_ids. Call it as model(**batch).")
        hashes = word_hashes(char_ids, self.width, fold_case=True)
        is_dropped = self._dropped(hashes[:, 0])
        if self.training:  # a dropped word becomes one that was never seen
            hashes = torch.where(is_dropped[:, None], torch.randint_like(hashes, HASH_MODULUS), hashes)
        vectors = F.embedding(hashes % len(self.hashed), self.hashed).sum(1)
        if self.word_keys is None:
            return vectors
        for fold_case in (True, False):  # so that the exact spelling comes before its lower case
            places, is_found = find_keys(self.word_keys, word_keys(char_ids, self.width, fold_case=fold_case))
            vectors = torch.where((is_found & ~is_dropped)[:, None], self.pretrained(places), vectors)
        return vectors

    def pretrained(self, places: Tensor) -> Tensor:
        if self.codes is None:
            assert self.table is not None
            return F.embedding(self.rows[places], self.table)
        first_centroids = CODEBOOK_SIZE * torch.arange(len(self.codebooks), device=places.device)
        return F.embedding(self.codes[places].long() + first_centroids, self.codebooks.flatten(0, 1)).flatten(1)

    def _by_id(self, word_ids: Tensor | None) -> Tensor:
        if self.table is None or not len(self.rows):
            raise ValueError(
                "This model has a word_vector_size, but no vectors yet. Give it some with "
                "modeling_elmo.tasks.add_word_vectors, before training."
            )
        if word_ids is None:
            raise ValueError("This model has word vectors, but got no input_ids. Call it as model(**batch).")
        is_unknown = (word_ids >= len(self.rows)) | self._dropped(word_ids)
        rows = self.rows[word_ids.long().masked_fill(is_unknown, 0)].masked_fill(is_unknown, UNKNOWN_ROW)
        return F.embedding(rows, self.table)

    def _dropped(self, words: Tensor) -> Tensor:
        if self.training and self.word_dropout:
            return torch.rand(words.shape, device=words.device) < self.word_dropout
        return torch.zeros_like(words, dtype=torch.bool)
