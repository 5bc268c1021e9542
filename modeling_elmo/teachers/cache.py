"""A teacher's outputs for raw text, computed once.

The cache has a file for each chunk of text, named by its hash, in a folder named by the teacher's. So any run finds
what an earlier or an interrupted one has done, and never finds what is out of date.
"""

import logging
from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
from accelerate import PartialState

from ..files.writing import atomic_write, cache_folder
from ..progress import progress_bar
from ..text.batching import by_budget
from .labellers import Labeller
from .teacher import Teacher, Texts, digest_of

logger = logging.getLogger(__name__)

CHUNK_WORDS = 8192  # what an interruption can cost: half a minute of BERT on a slow core


def cached_outputs(teacher: Teacher, chunk_count: int, chunk: Callable[[int], list[Texts]]) -> list[Path]:
    """The .npy file of the teacher's outputs for each chunk. A launcher's processes share the work."""
    state = PartialState()
    with cache_folder(f"teacher-{teacher.digest[:16]}") as folder:
        paths = []
        cached = total = 0
        for inputs in map(chunk, range(chunk_count)):
            paths.append(folder / f"{digest_of(inputs)[:32]}.npy")
            cached += len(inputs) * paths[-1].exists()
            total += len(inputs)
        if state.is_main_process:
            logger.info(f"The teacher has labelled {cached:,} of {total:,} texts before. Its cache is {folder}.")

        def label(numbers: range) -> None:
            missing = [number for number in numbers if not is_readable(paths[number])]
            show = state.is_main_process and bool(missing)
            with progress_bar("Labelling", " chunks", show=show, iterable=missing) as bar:
                for number in bar:
                    save_array(paths[number], teacher.outputs(chunk(number)))

        label(range(state.process_index, chunk_count, state.num_processes))
        state.wait_for_everyone()
        label(range(chunk_count))  # those that are in the cache of another machine of the run
    return paths


def cached_logits(teacher: Labeller, files: Sequence[Sequence[Texts]]) -> list[np.ndarray]:
    """`teacher.logits` of all the files' inputs."""
    chunks = [chunk for inputs in files for chunk in by_budget(inputs, CHUNK_WORDS, _rough_words)]
    logits = []
    for chunk, path in zip(chunks, cached_outputs(teacher, len(chunks), chunks.__getitem__), strict=True):
        ends = list(accumulate(len(texts[0]) if teacher.is_tagger else 1 for texts in chunk))
        logits += np.split(np.load(path), ends[:-1])
    return logits


def _rough_words(texts: Texts) -> int:
    return sum(text.count(" ") + 1 if isinstance(text, str) else len(text) for text in texts)


def save_array(path: Path, array: np.ndarray) -> None:
    with atomic_write(path) as tmp_path:
        np.save(tmp_path, array)


def is_readable(path: Path) -> bool:
    try:
        np.load(path, mmap_mode="r")
    except (OSError, ValueError, EOFError):
        return False
    return True
