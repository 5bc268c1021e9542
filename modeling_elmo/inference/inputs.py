"""The forms of input that `Predictor` takes, brought to one: a tuple of texts, each a string or a list of words."""

import math
from collections.abc import Mapping
from typing import Any

from ..errors import ElmoError
from ..text.sentences import PAIR_NAMES, QUESTION_NAMES

Passage = str | list[str]
Input = Passage | tuple[Passage, ...] | Mapping[str, Any]


def keys_for(text_counts: tuple[int, ...], is_reader: bool) -> list[tuple[str, ...]]:
    """The keys that may hold a model's texts, the best first. A record may have others beside them."""
    keys: list[tuple[str, ...]] = [*PAIR_NAMES, ("text",), ("sentence",)]
    keys.insert(0 if is_reader else len(keys), QUESTION_NAMES)
    return [some for some in keys if len(some) in text_counts]


def texts_of(item: Any, text_counts: tuple[int, ...], is_reader: bool) -> tuple[Passage, ...]:
    texts = (item,) if isinstance(item, str | list) else item
    if isinstance(item, Mapping):
        choices = keys_for(text_counts, is_reader)
        keys = next((keys for keys in choices if all(key in item for key in keys)), None)
        if keys is None:
            raise ElmoError(f"An input needs the keys {'; or '.join(map(' and '.join, choices))}.")
        texts = tuple(item[key] for key in keys)
    if not isinstance(texts, tuple) or not all(map(_is_text, texts)):
        raise ElmoError(f"An input is a string, a list of words, a tuple of two, or a mapping, but got {item!r:.80}.")
    if isinstance(item, list) and sum(" " in word.strip() for word in item) > len(item) / 2:
        raise ElmoError(
            f"A list is the words of one text, but these look like sentences: {item!r:.80}. "
            "For many inputs call stream, and for a pair give a tuple."
        )
    if len(texts) not in text_counts:
        wanted = "one text" if 1 in text_counts else "two texts, the question or premise first"
        raise ElmoError(f"This model reads {wanted}, but got {len(texts)}.")
    return texts


def plain_input(item: Any, text_count: int) -> Input:
    """A table's cell as an input: without Arrow's and NumPy's types, and with empty texts for missing ones."""
    if isinstance(item, tuple):
        return tuple(map(_plain_text, item))
    if isinstance(item, Mapping):
        return {key: _plain_text(value) for key, value in item.items()}
    text = _plain_text(item)
    if isinstance(text, dict):  # Arrow's struct
        return plain_input(text, text_count)
    return ("",) * text_count if text == "" else text


def _plain_text(cell: Any) -> Any:
    for conversion in ("as_py", "tolist"):
        if hasattr(cell, conversion):
            cell = getattr(cell, conversion)()
    is_missing = (
        cell is None or type(cell).__name__ in ("NAType", "NaTType") or (isinstance(cell, float) and math.isnan(cell))
    )
    return "" if is_missing else cell


def has_text(texts: tuple[Passage, ...]) -> bool:
    return all("".join(text).replace("\ufeff", "").strip() for text in texts)


def _is_text(value: object) -> bool:
    return isinstance(value, str) or (isinstance(value, list) and all(isinstance(word, str) for word in value))
