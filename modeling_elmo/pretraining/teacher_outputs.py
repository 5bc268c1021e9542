"""What the teachers say of the corpus, which is read from their cache block by block."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from ..errors import ElmoError
from ..teachers.cache import CHUNK_WORDS, cached_outputs
from ..teachers.encoders import SentenceTeacher, WordTeacher
from ..teachers.teacher import Teacher, Texts
from ..text.numbered import starts_of
from .corpus import BLOCK_WORDS, Corpus
from .recipe import Recipe

_CHUNK_BLOCKS = CHUNK_WORDS // BLOCK_WORDS
_SAMPLE_BLOCKS = 128


class StoredOutputs:
    """
    Args:
        rows_in_block: How many rows of output each block of the corpus has.

    Attributes:
        digest: The teacher's.
        size: Of a row.
    """

    def __init__(self, teacher: Teacher, corpus: Corpus, rows_in_block: np.ndarray) -> None:
        blocks = range(len(rows_in_block))
        chunks = [blocks[first : first + _CHUNK_BLOCKS] for first in blocks[::_CHUNK_BLOCKS]]
        self._paths = cached_outputs(teacher, len(chunks), lambda number: _inputs(corpus, chunks[number]))
        starts = starts_of(rows_in_block)
        self._starts = starts - starts[::_CHUNK_BLOCKS].repeat(_CHUNK_BLOCKS)[: len(starts)]  # in its chunk
        self._stops = self._starts + rows_in_block
        self.digest = teacher.digest
        self.size: int = self([0]).shape[1]

    def __call__(self, blocks: Sequence[int]) -> np.ndarray:
        """The rows of these blocks, end to end."""
        parts = []
        for block in blocks:
            rows = _mapped(self._paths[block // _CHUNK_BLOCKS])[self._starts[block] : self._stops[block]]
            parts.append(np.array(rows))  # a copy, so that the file is closed
        return np.concatenate(parts)


def _mapped(path: Path) -> np.ndarray:
    try:
        return np.load(path, mmap_mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise ElmoError(f"The teacher's cache has lost {path}. Add --resume to label that text again.") from error


def _inputs(corpus: Corpus, blocks: Sequence[int]) -> list[Texts]:
    return [(words,) for words in corpus.read(blocks).sentences()]


class TeacherOutputs(NamedTuple):
    vectors: StoredOutputs | None = None
    embeddings: StoredOutputs | None = None

    @property
    def digests(self) -> list[str]:
        return [outputs.digest for outputs in self if outputs]


def label_corpus(corpus: Corpus, recipe: Recipe, device: torch.device) -> TeacherOutputs:
    """Have the recipe's teachers read whatever their caches lack. They are not needed after that."""
    if not recipe.has_teacher:
        return TeacherOutputs()
    words, sentences = corpus.block_sizes()
    vectors = embeddings = None
    # Both are loaded first, so that a wrong name is not reported after hours.
    sentence_teacher = None
    if recipe.sentence_teacher:
        sentence_teacher = SentenceTeacher(recipe.sentence_teacher, device, recipe.teacher_precision)
    if recipe.teacher:
        sampled = np.unique(np.linspace(0, len(words) - 1, _SAMPLE_BLOCKS).astype(int))
        teacher = WordTeacher(recipe.teacher, device, recipe.teacher_precision, _inputs(corpus, sampled.tolist()))
        vectors = StoredOutputs(teacher, corpus, words)
    if sentence_teacher:
        embeddings = StoredOutputs(sentence_teacher, corpus, sentences)
    return TeacherOutputs(vectors, embeddings)
