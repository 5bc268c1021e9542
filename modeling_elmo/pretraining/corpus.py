"""The training text, split once into an Arrow table, and the order in which it is read."""

import hashlib
import json
import math
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import count, pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow
from pyarrow import compute

from ..errors import ElmoError
from ..files.writing import atomic_write, write_text
from ..formats.corpora import TextSources
from ..model.tokenization_elmo import ElmoTokenizer
from ..progress import progress_bar
from ..text.batching import by_budget
from ..text.numbered import NumberedText
from .recipe import Recipe
from .sources import by_reading

ReadOutputs = Callable[[Sequence[int]], np.ndarray]  # a teacher's, for some blocks

# A row of the table is a block of neighbouring sentences. Each epoch deals the blocks of all sources
# into pools, and shuffles each pool's sentences. So memory holds one pool, whatever the corpus.
_COLUMNS = pyarrow.schema({"text": "string", "weight": "float64", "words": "int64", "sentences": "int64"})
_BLOCKS_TO_WRITE = 1000  # at once
BLOCK_WORDS = 512
_POOL_BLOCKS = 512
_MIN_COUNTED_WORDS = 500_000
_UNSPLIT_RUN = re.compile("[\u3041-\u309f\u3400-\u9fff]{5}")  # Han and hiragana, whose words have up to four letters


class Position(NamedTuple):
    """The next batch to read. With the seed, it is all the state that the reader has."""

    epoch: int = 0
    pool: int = 0
    batch: int = 0


class Batch(NamedTuple):
    """Sentences, longest first, and what the teachers say of them."""

    text: NumberedText
    frequencies: np.ndarray  # (N,) of each token's word, in its pool
    vectors: np.ndarray | None = None  # (N, size)
    embeddings: np.ndarray | None = None  # (B, size)

    @classmethod
    def of(cls, text: NumberedText, vectors: np.ndarray | None = None, embeddings: np.ndarray | None = None) -> Self:
        return cls(text, np.bincount(text.tokens)[text.tokens] / len(text.tokens), vectors, embeddings)

    def take(self, sentences: np.ndarray) -> "Batch":
        places = self.text.places(sentences)
        vectors = None if self.vectors is None else self.vectors[places]
        embeddings = None if self.embeddings is None else self.embeddings[sentences]
        return Batch(self.text.take(sentences), self.frequencies[places], vectors, embeddings)


class Corpus:
    """
    Attributes:
        epoch_words, epoch_sentences: Like `words` and `sentences`, with each source counted by its weight.
        counts: Each word's uses in an epoch. Past several times the vocabulary's size, the rarest are dropped.
        digest: A hash of the words, by which a resumed run knows that its text is the same.
    """

    def __init__(self, folder: Path) -> None:
        facts = json.loads((folder / "facts.json").read_text())
        self.words: int = facts["words"]
        self.sentences: int = facts["sentences"]
        self.epoch_words: float = facts["epoch_words"]
        self.epoch_sentences: float = facts["epoch_sentences"]
        self.digest: str = facts["digest"]
        self.counts: dict[str, float] = facts["counts"]
        with pyarrow.memory_map(str(folder / "blocks.arrow")) as file:
            self._blocks = pyarrow.ipc.open_stream(file).read_all()

    @property
    def epoch_predictions(self) -> float:
        """In each direction. A sentence's closing marker is predicted too."""
        return self.epoch_words + self.epoch_sentences

    def close(self) -> None:
        """Unmap the table. Windows deletes no file that is mapped."""
        del self._blocks

    def read(self, blocks: Sequence[int]) -> NumberedText:
        """The words are numbered among these blocks alone, since a table of all would grow with the corpus."""
        column = self._blocks["text"]
        texts = pyarrow.array([column[block].as_py() for block in blocks], pyarrow.large_string())
        sentences = compute.split_pattern(compute.split_pattern(texts, "\n").flatten(), " ")
        numbered = sentences.flatten().dictionary_encode()
        return NumberedText(
            words=numbered.dictionary.to_numpy(zero_copy_only=False),
            tokens=numbered.indices.to_numpy().astype(np.int64),
            lengths=sentences.value_lengths().to_numpy().astype(np.int64),
        )

    def block_sizes(self) -> tuple[np.ndarray, np.ndarray]:
        """The words in each block, and the sentences."""
        return self._blocks["words"].to_numpy().copy(), self._blocks["sentences"].to_numpy().copy()

    def batches(
        self, recipe: Recipe, start: Position, teachers: Sequence[ReadOutputs | None] = ()
    ) -> Iterator[tuple[Batch, Position]]:
        """Batches without end, each with the position after it. `teachers` give its vectors and its embeddings."""
        pool_blocks = max(_POOL_BLOCKS, 16 * recipe.batch_words // BLOCK_WORDS)
        weights = self._blocks["weight"].to_numpy()
        for epoch in count(start.epoch):
            order = _blocks_of_epoch(weights, np.random.default_rng([recipe.seed, epoch]))
            for pool, blocks in enumerate(np.array_split(order, -(-len(order) // pool_blocks))):
                if (epoch, pool) < start[:2]:
                    continue
                numbers = blocks.tolist()
                whole = Batch.of(self.read(numbers), *(read(numbers) if read else None for read in teachers))
                batches = _deal(whole.text.lengths + 1, recipe, np.random.default_rng([recipe.seed, epoch, pool + 1]))
                for number, sentences in enumerate(batches):
                    if (epoch, pool, number) >= start:
                        yield whole.take(sentences), Position(epoch, pool, number + 1)


def _blocks_of_epoch(weights: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Block numbers, shuffled. A block of weight 1.25 comes once, and in a quarter of the epochs twice."""
    times, fractions = np.divmod(weights, 1)
    if fractions.any():
        times += random.random(len(weights)) < fractions
    if not times.any():
        times[random.integers(len(times))] = 1
    return random.permutation(np.repeat(np.arange(len(weights)), times.astype(int)))


def _deal(sizes: np.ndarray, recipe: Recipe, random: np.random.Generator) -> list[np.ndarray]:
    """Sentence numbers, in batches of nearly equal words."""

    def cut(rows: np.ndarray, words: int) -> list[np.ndarray]:
        ends = sizes[rows].cumsum()
        goals = np.linspace(0, ends[-1], max(1, round(ends[-1] / words)) + 1)
        return [rows[start:stop] for start, stop in pairwise(ends.searchsorted(goals, "right")) if start < stop]

    batches = [
        batch
        for group in cut(random.permutation(len(sizes)), recipe.batch_words * recipe.sorted_batches)
        for batch in cut(group[np.argsort(-sizes[group], kind="stable")], recipe.batch_words)
    ]
    return [batches[i] for i in random.permutation(len(batches))]


def prepare(text: TextSources, tokenizer: ElmoTokenizer, recipe: Recipe, folder: Path) -> None:
    """Split and count the text into `folder`, unless that was done already."""
    signature = text.signature()
    origin: Any = [
        signature,
        tokenizer.splitter,
        recipe.pretokenized,
        recipe.vocab_size,
        [*map(list, recipe.sources.items())],
        recipe.has_teacher and recipe.window,
    ]
    facts_file = folder / "facts.json"
    if signature and facts_file.exists() and json.loads(facts_file.read_text())["origin"] == origin:
        return
    facts_file.unlink(missing_ok=True)

    tally = _Tally(max_counted=max(_MIN_COUNTED_WORDS, 4 * recipe.vocab_size))
    with atomic_write(folder / "blocks.arrow") as tmp_path, tmp_path.open("wb") as file:
        with pyarrow.ipc.new_stream(file, _COLUMNS) as table:
            for rows in by_budget(_blocks(text, tokenizer, recipe, tally), _BLOCKS_TO_WRITE, lambda _: 1):
                table.write_batch(pyarrow.RecordBatch.from_pylist(rows, _COLUMNS))
        if not tally.words:
            raise ElmoError(f"There are no words in {', '.join(text.sources[:3])}.")
    write_text(facts_file, json.dumps({"origin": origin, **tally.facts()}))


def _blocks(
    text: TextSources, tokenizer: ElmoTokenizer, recipe: Recipe, tally: "_Tally"
) -> Iterator[dict[str, object]]:
    """The table's rows, which are counted as they go by."""
    with progress_bar("Reading", " words", unit_scale=True) as bar:
        for reading, part in by_reading(text, recipe.sources, recipe.pretokenized):
            sentences = reading.sentences(part, tokenizer)
            if recipe.has_teacher:  # whose losses need both directions of a sentence in one window
                sentences = _in_pieces(sentences, recipe.window - 1)
            for block in by_budget(sentences, BLOCK_WORDS, len):
                joined = "\n".join(map(" ".join, block))
                tokens = [word for sentence in block for word in sentence]
                if not tally.words:
                    tokenizer.character_encoder.warn_if_many_are_cut(tokens)
                    _warn_if_unsplit(tokens)
                tally.add(joined, tokens, len(block), reading.weight)
                bar.update(len(tokens))
                yield {"text": joined, "weight": reading.weight, "words": len(tokens), "sentences": len(block)}


def _in_pieces(sentences: Iterator[list[str]], max_words: int) -> Iterator[list[str]]:
    for words in sentences:
        size = math.ceil(len(words) / math.ceil(len(words) / max_words))
        for start in range(0, len(words), size):
            yield words[start : start + size]


class _Tally:
    """What `Corpus` tells of the text, as it is read."""

    def __init__(self, max_counted: int) -> None:
        self.max_counted = max_counted
        self.digest = hashlib.sha256()
        self.counts: dict[str, float] = {}
        self.words = 0
        self.sentences = 0
        self.epoch_words = 0.0
        self.epoch_sentences = 0.0

    def add(self, text: str, words: list[str], sentences: int, weight: float) -> None:
        self.digest.update(f"{text}\n".encode())
        self.words += len(words)
        self.sentences += sentences
        self.epoch_words += weight * len(words)
        self.epoch_sentences += weight * sentences
        for word, times in Counter(words).items():
            self.counts[word] = self.counts.get(word, 0) + weight * times
        if len(self.counts) > self.max_counted:
            self.counts = dict(Counter(self.counts).most_common(self.max_counted // 2))

    def facts(self) -> dict[str, Any]:
        names = ("words", "sentences", "epoch_words", "epoch_sentences", "counts")
        return {name: getattr(self, name) for name in names} | {"digest": self.digest.hexdigest()}


def _warn_if_unsplit(words: list[str]) -> None:
    in_runs = sum(len(word) for word in words if _UNSPLIT_RUN.search(word))
    if in_runs > sum(map(len, words)) / 3:
        warnings.warn(
            "Much of the text is written without spaces, as Chinese and Japanese are, so whole clauses would be "
            "learnt as words. Split it into words first, or add --splitter characters.",
            stacklevel=1,
        )
