"""An exported folder in ONNX Runtime: its settings, its words, and its graph."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from ..errors import ElmoError
from ..model.characters import FILLER, CharacterEncoder
from ..model.word_ids import ids_of_words
from .folder import GRAPH_FILE, read_export_settings

Texts = Sequence[list[str]]  # one input: the words of its one or two texts

_CACHE_WORDS = 32768  # enough for nearly all the running words of a text
_BATCH_POSITIONS = 1024  # with padding: enough rows to multiply at full rate, and few enough to be alike in length
_WORDS_AT_ONCE = 128  # of the new ones. They are sorted by length, and each such run is only as wide as its longest


class Session:
    """Runs the graph on any number of inputs. It remembers the vectors of the words that it has encoded."""

    def __init__(self, folder: str | os.PathLike[str], threads: int | None = None) -> None:
        self.folder, self.threads, self.settings = Path(folder), threads, read_export_settings(Path(folder))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or 0  # 0 is one for each core
        options.log_severity_level = 3  # errors only
        try:
            self._graph = onnxruntime.InferenceSession(self.folder / GRAPH_FILE, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors have no base class of their own
            raise ElmoError(f"Cannot load {self.folder / GRAPH_FILE}: {error}") from error
        self.characters = CharacterEncoder(self.settings["max_characters_per_token"], self.settings["alphabet"])
        self._ids = {word: number for number, word in enumerate(self.settings["vocabulary"])}
        self._no_vectors = np.zeros((0, self.settings["word_vector_size"]), np.float32)
        self._vectors: dict[str, np.ndarray] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.folder.absolute(), self.threads)

    def run(self, inputs: Sequence[Texts]) -> Iterator[tuple[list[int], np.ndarray]]:
        """The graph's output for batches of similar lengths, each with the numbers of its inputs."""
        tokens = [word for texts in inputs for words in texts for word in words]
        self.characters.warn_if_many_are_cut(tokens)
        if len(self._vectors) > _CACHE_WORDS:
            self._vectors = {}  # a new dictionary, since another thread may be reading the old one
        vectors = self._vectors
        new = sorted({word for word in tokens if word not in vectors}, key=len)
        batches = _batches(inputs)
        if len(new) > _WORDS_AT_ONCE or len(batches) > 1:
            for start in range(0, len(new), _WORDS_AT_ONCE):
                self._call([[[]] * len(inputs[0])], new[start : start + _WORDS_AT_ONCE], vectors)
            new = []
        for batch in batches:
            yield batch, self._call([inputs[number] for number in batch], new, vectors)

    def _call(self, inputs: Sequence[Texts], new: list[str], vectors: dict[str, np.ndarray]) -> np.ndarray:
        """`vectors` has every word of the inputs but the `new` ones, and gains those."""
        sentences, is_new = list(chain.from_iterable(inputs)), set(new)
        known = [word for word in dict.fromkeys(chain.from_iterable(sentences)) if word not in is_new]
        rows = {word: row for row, word in enumerate(known + new)}
        lengths = np.array([len(words) for words in sentences], np.int64)
        words = np.zeros((len(sentences), max(1, lengths.max())), np.int64)
        words[np.arange(words.shape[1]) < lengths[:, None]] = [rows[word] for some in sentences for word in some]

        known_vectors = np.array([vectors[word] for word in known]) if known else self._no_vectors
        spelt = new if rows else [""]  # padding must point at some word
        shape = (len(inputs), -1) if self.settings["kind"] == "classifier" else (len(inputs),)
        output, new_vectors = self._graph.run(
            None,
            {
                "char_ids": self._spell(spelt),
                "word_ids": np.array(ids_of_words(spelt, self._ids.get, self.settings["longest_word"]), np.int64),
                "known_vectors": known_vectors,
                "words": words.reshape(*shape, words.shape[1]),
                "lengths": lengths.reshape(shape),
            },
        )
        vectors.update(zip(new, new_vectors, strict=False))
        return output

    def _spell(self, words: list[str]) -> np.ndarray:
        """All windows past a word's end are alike, so the rows are cut where one of them is left for every filter."""
        char_ids = self.characters(words)
        return char_ids[:, : (char_ids != FILLER).sum(1).max(initial=0) + self.settings["widest_filter"]]


def _batches(inputs: Sequence[Texts]) -> list[list[int]]:
    """The inputs' numbers, longest first."""
    sizes = [len(texts) * max(1, *map(len, texts)) for texts in inputs]
    order, batches, start = sorted(range(len(inputs)), key=lambda number: -sizes[number]), [], 0
    while start < len(order):
        batches.append(order[start : start + max(1, _BATCH_POSITIONS // sizes[order[start]])])
        start += len(batches[-1])
    return batches
