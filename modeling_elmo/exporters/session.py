"""An exported folder in ONNX Runtime: its settings, its words, and its graph."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import ElmoError
from ..inference.word_cache import WordCache
from ..loading.exported import GRAPH_FILE, SETTINGS_FILE, read_export_settings
from ..model.elmo_ids import FILLER, CharacterEncoder, ids_of_words
from ..text.batching import batches_by_length, restore_order
from ..workers import usable_cores
from .telemetry import import_onnxruntime

SplitInput = Sequence[list[str]]  # one input: the words of its one or two texts

_BATCH_POSITIONS = 1024  # with padding: enough rows to multiply at full rate, and few enough to be alike in length
_WORDS_AT_ONCE = 128  # of the new ones. They are sorted by length, and each such run is only as wide as its longest
_MIN_BATCHES_A_THREAD = 2  # with fewer, threads would wait for the last one
_ERRORS_ONLY = 3  # as ONNX Runtime numbers the levels of its log


class Session:
    """Runs the graph on any number of inputs. It remembers the vectors of the words that it has encoded."""

    def __init__(self, folder: str | os.PathLike[str], threads: int | None = None) -> None:
        self.folder = Path(folder).absolute()
        self.threads = threads
        self.settings = read_export_settings(Path(folder))
        self._stamp, self._graph = _stamp(self.folder / GRAPH_FILE), self._load(threads or usable_cores())
        self.characters = CharacterEncoder(self.settings["max_characters_per_token"], self.settings["alphabet"])
        self._ids = {word: number for number, word in enumerate(self.settings["vocabulary"])}
        self._no_vectors = np.zeros((0, self.settings["word_vector_size"]), np.float32)
        self._cache = WordCache(self.settings["word_vector_size"])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.folder, self.threads)

    def run(
        self, inputs: Sequence[SplitInput], split: Callable[[list[np.ndarray], list[SplitInput]], Iterable[Any]]
    ) -> list[Any]:
        """Each input's output. `split` takes the graph's outputs for a batch, and its inputs, and gives theirs."""
        tokens = [word for texts in inputs for words in texts for word in words]
        self.characters.warn_if_many_are_cut(tokens)
        distinct = list(dict.fromkeys(tokens))
        cached, missing = self._cache.get(distinct)
        vectors = dict(zip(distinct, cached, strict=True))
        new = sorted((distinct[place] for place in missing), key=len)
        sizes = [len(texts) * max(1, *map(len, texts)) for texts in inputs]
        batches = batches_by_length(sizes, _BATCH_POSITIONS, padded=True)

        def read(graph: Any, unseen: list[str], numbers: list[int]) -> Iterable[Any]:
            batch = [inputs[number] for number in numbers]
            return split(self._call(graph, batch, unseen, vectors), batch)

        if len(batches) == 1 and len(new) <= _WORDS_AT_ONCE:
            return restore_order(batches, [read(self._graph, new, batches[0])])

        # With many batches, a thread for each is faster than all the threads on one, whose gates leave them idle.
        workers = self.threads or usable_cores()
        is_shared_out = workers > 1 and len(batches) >= _MIN_BATCHES_A_THREAD * workers
        graph = self._graph_of_one_thread if is_shared_out else self._graph

        def encode(start: int) -> None:
            self._call(graph, [[[]] * len(inputs[0])], new[start : start + _WORDS_AT_ONCE], vectors)

        with ThreadPoolExecutor(workers if is_shared_out else 1) as pool:
            list(pool.map(encode, range(0, len(new), _WORDS_AT_ONCE)))
            return restore_order(batches, pool.map(partial(read, graph, []), batches))

    def _load(self, threads: int) -> Any:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = _ERRORS_ONLY
        try:
            return onnxruntime.InferenceSession(self.folder / GRAPH_FILE, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors have no base class of their own
            raise ElmoError(f"Cannot load {self.folder / GRAPH_FILE}: {error}") from error

    @cached_property
    def _graph_of_one_thread(self) -> Any:
        """A second copy of the weights, which a service that gets a few sentences at a time never loads."""
        is_unchanged = _stamp(self.folder / GRAPH_FILE) == self._stamp  # or a newer model has been put there
        return self._load(1) if is_unchanged else self._graph

    def _call(
        self, graph: Any, inputs: Sequence[SplitInput], new: list[str], vectors: dict[str, np.ndarray]
    ) -> list[np.ndarray]:
        """`vectors` has the vector of every word of the inputs but the `new` ones. It and the cache gain those."""
        sentences = list(chain.from_iterable(inputs))
        is_new = set(new)
        known = [word for word in dict.fromkeys(chain.from_iterable(sentences)) if word not in is_new]
        rows = {word: row for row, word in enumerate(known + new)}
        lengths = np.array([len(words) for words in sentences], np.int64)
        words = np.zeros((len(sentences), max(1, lengths.max())), np.int64)
        words[np.arange(words.shape[1]) < lengths[:, None]] = [rows[word] for some in sentences for word in some]

        known_vectors = np.array([vectors[word] for word in known]) if known else self._no_vectors
        encoded = new if rows else [""]  # padding must point at some word
        shape = (len(inputs), -1) if self.settings["kind"] == "classifier" else (len(inputs),)
        output, new_vectors, *others = self._run_graph(
            graph,
            {
                "char_ids": self._encode_characters(encoded),
                "word_ids": np.array(ids_of_words(encoded, self._ids.get, self.settings["longest_word"]), np.int64),
                "known_vectors": known_vectors,
                "words": words.reshape(*shape, words.shape[1]),
                "lengths": lengths.reshape(shape),
            },
        )
        vectors.update(zip(new, new_vectors, strict=False))
        self._cache.put(new, new_vectors)
        return [output, *others]

    def _run_graph(self, graph: Any, inputs: dict[str, np.ndarray]) -> Any:
        try:
            return graph.run(None, inputs)
        except Exception as error:  # its errors have no base class of their own
            cause = " ".join(str(error).split())
            raise ElmoError(f"{self.folder / GRAPH_FILE} doesn't fit its {SETTINGS_FILE}: {cause}") from error

    def _encode_characters(self, words: list[str]) -> np.ndarray:
        """All windows past a word's end are alike, so the rows are cut where one of them is left for every filter."""
        char_ids = self.characters(words)
        return char_ids[:, : (char_ids != FILLER).sum(1).max(initial=0) + self.settings["widest_filter"]]


def _stamp(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None
