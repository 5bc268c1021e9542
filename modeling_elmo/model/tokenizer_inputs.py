"""The forms of text that the tokenizer takes, brought to the one that its backend does."""

import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

_SURROGATE = re.compile("[\ud800-\udfff]")
_REPLACEMENT = "\ufffd"


def encodable(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub(_REPLACEMENT, text)


def for_backend(part: str | Sequence[str]) -> str | list[str]:
    """The backend refuses lone surrogates, and gives an empty word no position."""
    return encodable(part) if isinstance(part, str) else [encodable(word) or _REPLACEMENT for word in part]


def as_examples(text: Any, text_pair: Any, is_split_into_words: bool) -> tuple[list[list[Any]], bool]:
    """Each example as a list of its one or two sentences, and whether the input was a batch."""

    def is_sentence(value: Any) -> bool:
        if is_split_into_words:
            return isinstance(value, list | tuple) and all(isinstance(word, str) for word in value)
        return isinstance(value, str)

    def is_pair(value: Any) -> bool:
        return isinstance(value, list | tuple) and len(value) == 2 and not is_sentence(value)

    is_batch = not is_sentence(text) or (text == [] and text_pair is None)
    if not is_batch:
        examples = [[text] if text_pair is None else [text, text_pair]]
    elif isinstance(text, str) or not isinstance(text, Iterable):
        examples = [[text]]
    elif text_pair is None:
        text = list(text)
        examples = [list(item) if is_pair(item) else [item] for item in text]
    elif isinstance(text_pair, str) or len(text := list(text)) != len(text_pair):
        raise ValueError("text_pair must be a list with one sentence for each sentence of text.")
    else:
        examples = [list(pair) for pair in zip(text, text_pair, strict=True)]

    for example in examples:
        if not all(map(is_sentence, example)):
            cure = (
                "With is_split_into_words=True, a sentence is a list of strings"
                if is_split_into_words
                else "A sentence is a string; for lists of words, pass is_split_into_words=True"
            )
            raise TypeError(f"{cure}. Got {example[0] if len(example) == 1 else example!r:.80}.")
    if is_batch and text_pair is None and not is_split_into_words and _look_like_words(text):
        warnings.warn(
            "Lists of two words are read as pairs of sentences, unless is_split_into_words=True.", stacklevel=1
        )
    return examples, is_batch


def _look_like_words(items: list[Any]) -> bool:
    return any(items) and all(isinstance(item, list) and len(" ".join(item).split()) == len(item) for item in items)
