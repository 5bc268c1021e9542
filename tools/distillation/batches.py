"""A student's batches: sentences of one length, some of them recased or misspelt, all made on the device."""

import math
from collections.abc import Iterator
from enum import IntEnum
from fnmatch import fnmatch
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from corpus import DEVICE, Corpus
from torch import Tensor

from modeling_elmo.model.elmo_ids import CASE_OFFSET, FIRST_CAPITAL, LAST_CAPITAL, SENTENCE_START

MAX_BATCH_SIZE = 1536
BATCH_SIZE_STEP = 8
TYPO_SHARE = 0.3  # of the words of a misspelt sentence
MIN_TYPO_LETTERS = 4
MAX_TYPO_LETTERS = 40
FIRST_SMALL_LETTER = FIRST_CAPITAL + CASE_OFFSET
LAST_SMALL_LETTER = LAST_CAPITAL + CASE_OFFSET


class Noise(IntEnum):
    NONE = 0
    LOWER_CASE = 1
    UPPER_CASE = 2
    TITLE_CASE = 3
    TYPO = 4


class Typo(IntEnum):
    NONE = -1
    DELETION = 0
    DOUBLING = 1
    SWAP = 2
    SUBSTITUTION = 3


class Batch(NamedTuple):
    places: Tensor  # (T, B) of the words in the corpus
    characters: Tensor  # (distinct words, width), with the noise
    rows: Tensor  # (T, B) each word's row of those


def load_teacher_output(work: Path, name: str) -> Tensor:
    return torch.from_numpy(np.load(work / f"{name}.npy", mmap_mode="c")).to(DEVICE)


def source_weights(corpus: Corpus, by_pattern: dict[str, float]) -> Tensor:
    """(S,) each sentence's weight, by the name of its file."""
    by_file = [
        math.prod(weight for pattern, weight in by_pattern.items() if fnmatch(name, pattern))
        for name in corpus.file_names
    ]
    return torch.tensor(by_file, dtype=torch.float, device=DEVICE)[corpus.files]


def sample_batches(
    corpus: Corpus, characters: Tensor, weights: Tensor, noise_shares: dict[Noise, float], batch_words: int
) -> Iterator[Batch]:
    """Without end. Each epoch draws sentences by their weights, with replacement, and keeps only full batches."""
    random = Random(0)
    starts = corpus.starts
    totals = weights.double().cumsum(0)
    noise_bounds = torch.tensor([noise_shares[noise] for noise in Noise], device=DEVICE).cumsum(0)[:-1]
    while True:
        drawn = torch.searchsorted(totals, torch.rand(len(totals), dtype=torch.double, device=DEVICE) * totals[-1])
        lengths, order = corpus.lengths[drawn].sort(stable=True)
        epoch = []
        for length, group in enumerate(drawn[order].split(lengths.bincount().tolist())):
            size = batch_words // (length + 1) // BATCH_SIZE_STEP * BATCH_SIZE_STEP
            size = min(MAX_BATCH_SIZE, max(BATCH_SIZE_STEP, size))
            epoch += [(length, sentences) for sentences in group.split(size) if len(sentences) == size]
        if not epoch:
            raise SystemExit("The corpus is too small to fill a batch. Lower --batch-words.")
        random.shuffle(epoch)
        for length, sentences in epoch:
            places = starts[sentences] + torch.arange(length, device=DEVICE)[:, None]
            yield Batch(places, *spell(corpus.ids[places], characters, noise_bounds))


def spell(ids: Tensor, characters: Tensor, noise_bounds: Tensor) -> tuple[Tensor, Tensor]:
    """Each sentence draws a kind of noise. Gives the characters of the distinct words, and each word's row."""
    noise = torch.bucketize(torch.rand(ids.shape[1], device=DEVICE), noise_bounds).expand_as(ids)
    is_spared = (noise == Noise.TYPO) & (torch.rand(ids.shape, device=DEVICE) > TYPO_SHARE)
    noise = noise.masked_fill(is_spared, Noise.NONE)

    distinct, index = (len(Noise) * ids + noise).unique(return_inverse=True)
    rows = characters[distinct // len(Noise)]
    noise = distinct[:, None] % len(Noise)
    return misspell(recase(rows, noise), noise == Noise.TYPO), index


def is_capital(rows: Tensor) -> Tensor:
    return (rows >= FIRST_CAPITAL) & (rows <= LAST_CAPITAL)


def is_small_letter(rows: Tensor) -> Tensor:
    return (rows >= FIRST_SMALL_LETTER) & (rows <= LAST_SMALL_LETTER)


def recase(rows: Tensor, noise: Tensor) -> Tensor:
    is_initial = torch.arange(rows.shape[1], device=DEVICE) == 1
    is_raised = is_small_letter(rows) & ((noise == Noise.UPPER_CASE) | ((noise == Noise.TITLE_CASE) & is_initial))
    is_lowered = is_capital(rows) & (noise == Noise.LOWER_CASE)
    return rows + CASE_OFFSET * (is_lowered.long() - is_raised.long())


def misspell(rows: Tensor, is_chosen: Tensor) -> Tensor:
    """One typo in each chosen word that has only letters, and never in its first."""
    places = torch.arange(rows.shape[1], device=DEVICE)
    length = (rows < SENTENCE_START).sum(1, keepdim=True)
    letters = (is_small_letter(rows) | is_capital(rows)).sum(1, keepdim=True)
    is_eligible = is_chosen & (length >= MIN_TYPO_LETTERS) & (length <= MAX_TYPO_LETTERS) & (letters == length)

    place_draw, kind_draw, letter_draw = torch.rand(3, len(rows), 1, device=DEVICE)
    at = 2 + (place_draw * (length - 1)).long()
    typo = (kind_draw * 4).long().masked_fill(~is_eligible, Typo.NONE)

    deletion = ((typo == Typo.DELETION) & (places >= at)).long()
    doubling = ((typo == Typo.DOUBLING) & (places > at)).long()
    swap = ((typo == Typo.SWAP) & (at < length)) * ((places == at).long() - (places == at + 1).long())
    rows = rows.gather(1, (places + deletion - doubling + swap).clamp(max=rows.shape[1] - 1))
    random_letter = FIRST_SMALL_LETTER + (letter_draw * 26).long()
    return torch.where((typo == Typo.SUBSTITUTION) & (places == at), random_letter, rows)
