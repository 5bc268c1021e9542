"""The uses in a corpus that are nearest to a word in its sentence, and the words that are nearest to it alone."""

import heapq
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from ..errors import ElmoError
from ..inference.embedder import Embedder
from ..inference.layers import Layers, layer_weights
from ..text.sentences import Sentence


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)


class _Best:
    """The distinct items that are most similar so far. Of equals, the earlier ones."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.floor = -np.inf
        self.items: dict[Hashable, dict[str, Any]] = {}

    def offer(self, key: Hashable, similarity: float, **fields: object) -> None:
        if similarity > self.floor and key not in self.items:
            self.items[key] = {"similarity": similarity, **fields}
            if len(self.items) >= 2 * self.count:  # so that each sorting is paid for by many items
                self.items = dict(self._kept())
                self.floor = min(item["similarity"] for item in self.items.values())

    def _kept(self) -> list[tuple[Hashable, dict[str, Any]]]:
        return heapq.nlargest(self.count, self.items.items(), key=lambda item: item[1]["similarity"])

    def in_order(self) -> list[dict[str, Any]]:
        return [item for _, item in self._kept()]


def find_neighbors(
    embedder: Embedder,
    sentence: Sentence,
    word: str,
    corpus: Iterable[Sentence],
    *,
    count: int = 5,
    layers: Layers = "top",
    occurrence: int = 1,
    any_word: bool = False,
) -> dict[str, Any]:
    """The nearest by cosine. The uses are those of the same word, in any letter case, unless `any_word`."""
    weights = layer_weights(layers, embedder.config.num_hidden_layers + 1)
    if weights is None:
        raise ElmoError("Neighbours are found in one layer, or in their average. Choose another --layers.")
    (query,) = embedder.stream([sentence], "all")
    places = [i for i, other in enumerate(query.words) if other.casefold() == word.casefold()]
    if len(places) < occurrence:
        found = f"only {len(places)} times" if places else "nowhere"
        raise ElmoError(f"The sentence has {word!r} {found}. Its words are: {' | '.join(query.words)}")
    position = places[occurrence - 1]

    def two_views(vectors: np.ndarray) -> np.ndarray:
        """(2, words, size): in context, and without."""
        return unit(np.stack([np.tensordot(weights, vectors, 1), vectors[0]]))

    target = two_views(query.vectors)[:, position, :, None]
    uses = _Best(count)
    words = _Best(count)
    for line, result in enumerate(embedder.stream(corpus, "all")):
        in_context, alone = (two_views(result.vectors) @ target)[:, :, 0].tolist()
        text = tuple(result.words)
        for i, other in enumerate(text):
            is_same = other.casefold() == word.casefold()
            if not is_same:
                words.offer(other, alone[i], word=other)
            if (is_same or any_word) and (i != position or result.words != query.words):
                uses.offer((text, i), in_context[i], line=line, position=i, words=result.words)
    if not (uses.items or words.items):
        raise ElmoError("The corpus has no words to compare with.")
    return {
        "words": query.words,
        "position": position,
        "in_context": uses.in_order(),
        "without_context": words.in_order(),
    }


def excerpt(use: dict[str, Any], room: int = 36) -> str:
    """The word in brackets, with at most this many characters on each side."""
    words = use["words"]
    position = use["position"]
    before = " ".join(words[:position])
    after = " ".join(words[position + 1 :])
    before = before if len(before) <= room else "... " + before[4 - room :].partition(" ")[2]
    after = after if len(after) <= room else after[: room - 4].rpartition(" ")[0] + " ..."
    return f"{before} [{words[position]:.{room}}] {after}".strip()
