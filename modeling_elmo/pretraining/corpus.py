"""The training text, split once into an Arrow table, and the order in which it is read."""

import hashlib
import json
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from datasets import Dataset, Features, Value
from datasets.arrow_writer import ArrowWriter

from ..errors import ElmoError
from ..files.writing import write_whole
from ..model.tokenization_elmo import ElmoTokenizer
from ..progress import progress_bar
from ..readers.corpora import Text
from ..text.batching import by_budget
from .recipe import Recipe

Batch = list[list[str]]
Splitter = Callable[[str | list[str]], list[str]]

# A row of the table is a block of neighbouring sentences. Each epoch deals the blocks of all sources
# into pools, and shuffles each pool's sentences. So memory holds one pool, whatever the corpus.
_BLOCK_WORDS = 512
_POOL_BLOCKS = 512
_LEAST_COUNTED_WORDS = 500_000
_UNSPLIT_RUN = re.compile("[\u3041-\u309f\u3400-\u9fff]{5}")  # Han and hiragana, whose words have up to four letters


class Position(NamedTuple):
    """The next batch to read. With the seed, it is all the state that the reader has."""

    epoch: int = 0
    pool: int = 0
    batch: int = 0


class Corpus:
    """
    Attributes:
        counts: How often each word occurs. Past several times the vocabulary's size, the rarest are dropped.
        digest: A hash of the words, by which a resumed run knows that its text is the same.
    """

    def __init__(self, folder: Path) -> None:
        facts = json.loads((folder / "facts.json").read_text())
        self.words: int = facts["words"]
        self.sentences: int = facts["sentences"]
        self.digest: str = facts["digest"]
        self.counts: dict[str, int] = facts["counts"]
        self._blocks = Dataset.from_file(str(folder / "blocks.arrow"))

    def close(self) -> None:
        """Unmap the table. Windows deletes no file that is mapped."""
        del self._blocks

    def batches(self, recipe: Recipe, start: Position) -> Iterator[tuple[Batch, Position]]:
        """Batches without end, each with the position after it."""
        pool_blocks = max(_POOL_BLOCKS, 16 * recipe.batch_words // _BLOCK_WORDS)
        for epoch in count(start.epoch):
            order = np.random.default_rng([recipe.seed, epoch]).permutation(len(self._blocks))
            for pool, blocks in enumerate(np.array_split(order, -(-len(order) // pool_blocks))):
                if (epoch, pool) < start[:2]:
                    continue
                sentences = "\n".join(self._blocks[blocks.tolist()]["text"]).split("\n")
                batches = _deal(sentences, recipe, np.random.default_rng([recipe.seed, epoch, pool + 1]))
                for number, batch in enumerate(batches):
                    if (epoch, pool, number) >= start:
                        yield [sentences[i].split(" ") for i in batch], Position(epoch, pool, number + 1)


def _deal(sentences: list[str], recipe: Recipe, random: np.random.Generator) -> list[np.ndarray]:
    """Sentence numbers, in batches of nearly equal words."""
    sizes = np.array([sentence.count(" ") + 2 for sentence in sentences])

    def cut(rows: np.ndarray, words: int) -> list[np.ndarray]:
        ends = sizes[rows].cumsum()
        goals = np.linspace(0, ends[-1], max(1, round(ends[-1] / words)) + 1)
        return [rows[start:stop] for start, stop in pairwise(ends.searchsorted(goals, "right")) if start < stop]

    batches = [
        batch
        for group in cut(random.permutation(len(sentences)), recipe.batch_words * recipe.sorted_batches)
        for batch in cut(group[np.argsort(-sizes[group], kind="stable")], recipe.batch_words)
    ]
    return [batches[i] for i in random.permutation(len(batches))]


def prepare(text: Text, tokenizer: ElmoTokenizer, recipe: Recipe, folder: Path) -> None:
    """Split and count the text into `folder`, unless that was done already."""
    signature = text.signature()
    origin: Any = [signature, tokenizer.splitter, recipe.pretokenized, recipe.vocab_size]
    facts_file = folder / "facts.json"
    if signature and facts_file.exists() and json.loads(facts_file.read_text())["origin"] == origin:
        return
    facts_file.unlink(missing_ok=True)

    counts: Counter[str] = Counter()
    digest, words, sentences = hashlib.sha256(), 0, 0
    most_counted = max(_LEAST_COUNTED_WORDS, 4 * recipe.vocab_size)
    split = filter(None, map(splitter_of(tokenizer, recipe), text.sentences()))
    with (
        write_whole(folder / "blocks.arrow") as draft,
        ArrowWriter(features=Features(text=Value("string")), path=str(draft), writer_batch_size=1000) as table,
        progress_bar("Reading", " words", unit_scale=True) as bar,
    ):
        for block in by_budget(split, _BLOCK_WORDS, len):
            joined, tokens = "\n".join(map(" ".join, block)), [word for sentence in block for word in sentence]
            table.write({"text": joined})
            digest.update(f"{joined}\n".encode())
            counts.update(tokens)
            if len(counts) > most_counted:
                counts = Counter(dict(counts.most_common(most_counted // 2)))
            if not words:
                tokenizer.character_encoder.warn_if_many_are_cut(tokens)
                _warn_if_unsplit(tokens)
            words, sentences = words + len(tokens), sentences + len(block)
            bar.update(len(tokens))
        if not words:
            raise ElmoError(f"There are no words in {', '.join(text.sources[:3])}.")
        table.finalize()
    facts = {"origin": origin, "words": words, "sentences": sentences, "digest": digest.hexdigest(), "counts": counts}
    with write_whole(facts_file) as draft, draft.open("w") as file:
        json.dump(facts, file)


def splitter_of(tokenizer: ElmoTokenizer, recipe: Recipe) -> Splitter:
    """Words that come split stay so, but for any with a space in it: the table keeps a sentence as one string."""
    split = str.split if recipe.pretokenized else tokenizer.tokenize
    return lambda sentence: split(sentence) if isinstance(sentence, str) else " ".join(sentence).split()


def _warn_if_unsplit(words: list[str]) -> None:
    in_runs = sum(len(word) for word in words if _UNSPLIT_RUN.search(word))
    if in_runs > sum(map(len, words)) / 3:
        warnings.warn(
            "Much of the text is written without spaces, as Chinese and Japanese are, so whole clauses would be "
            "learnt as words. Split it into words first, or add --splitter characters.",
            stacklevel=1,
        )
