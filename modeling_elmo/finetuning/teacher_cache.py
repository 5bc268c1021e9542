"""A teacher's logits for raw text, computed once.

The cache has a file for each chunk of text, named by its hash, in a folder named by the teacher's. So any run finds
what an earlier or an interrupted one has done, and never finds what is out of date.
"""

import hashlib
import logging
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
from accelerate import PartialState

from ..files.writing import atomic_write, cache_folder
from ..progress import progress_bar
from ..text.batching import by_budget
from .teachers import Teacher, Texts

logger = logging.getLogger(__name__)

_CHUNK_WORDS = 8192  # what an interruption can cost: half a minute of BERT on a slow core


def cached_logits(teacher: Teacher, files: Sequence[Sequence[Texts]]) -> list[np.ndarray]:
    """`teacher.logits` of all the files' inputs. A launcher's processes share the work."""
    chunks = [chunk for inputs in files for chunk in by_budget(inputs, _CHUNK_WORDS, _rough_words)]
    state = PartialState()
    logits = []
    with cache_folder(f"teacher-{teacher.digest[:16]}") as folder:
        paths = [folder / f"{digest_of(chunk)[:32]}.npy" for chunk in chunks]
        cached = sum(len(chunk) for chunk, path in zip(chunks, paths, strict=True) if path.exists())
        logger.info(
            f"The teacher has labelled {cached:,} of {sum(map(len, chunks)):,} texts before. Its cache is {folder}."
        )

        own = list(zip(chunks, paths, strict=True))[state.process_index :: state.num_processes]
        missing = [(chunk, path) for chunk, path in own if not path.exists()]
        with progress_bar("Labelling", " chunks", show=state.is_main_process, iterable=missing) as bar:
            for chunk, path in bar:
                _label(teacher, chunk, path)
        state.wait_for_everyone()
        for chunk, path in zip(chunks, paths, strict=True):
            ends = list(accumulate(len(texts[0]) if teacher.is_tagger else 1 for texts in chunk))
            logits += np.split(_read(teacher, chunk, path), ends[:-1])
    return logits


def digest_of(inputs: Sequence[Texts]) -> str:
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()


def _rough_words(texts: Texts) -> int:
    return sum(text.count(" ") + 1 if isinstance(text, str) else len(text) for text in texts)


def _label(teacher: Teacher, chunk: list[Texts], path: Path) -> np.ndarray:
    logits = np.concatenate(teacher.logits(chunk))
    with atomic_write(path) as tmp_path:
        np.save(tmp_path, logits)
    return logits


def _read(teacher: Teacher, chunk: list[Texts], path: Path) -> np.ndarray:
    try:
        return np.load(path)
    except (OSError, ValueError, EOFError):  # damaged, or in the cache of another machine of the run
        return _label(teacher, chunk, path)
