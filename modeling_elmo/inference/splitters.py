"""Splitters for text that is split already, and for a service whose `tokenizers` is too new for transformers."""

import re
import unicodedata
from typing import Any

import tokenizers

from ..model.elmo_splitting import Offsets, WordSplitter, as_tasks_read, attaches, complete_span, replacements


def word_splitter(name: str, task_rules: bool = False) -> WordSplitter:
    if hasattr(tokenizers, "PreTokenizedString"):
        return WordSplitter(name, task_rules)
    return CompiledSplitter(name, task_rules)


class Pretokenized(WordSplitter):
    """Splits as `str.split` does, and leaves quotation marks as they are."""

    def __init__(self, name: str = "whitespace", task_rules: bool = True) -> None:
        self.name = name
        self.task_rules = task_rules

    def _words(self, text: str) -> list[str]:
        if text.isascii():
            return text.split()
        return list(map(as_tasks_read, text.split()))

    def _words_and_offsets(self, text: str) -> tuple[list[str], Offsets]:
        return self._words(text), [word.span() for word in re.finditer(r"\S+", text)]


class CompiledSplitter(WordSplitter):
    """From version 1, `tokenizers` gives only ids. So the ids here are bytes, with a space after each word."""

    def __init__(self, name: str, task_rules: bool = False) -> None:
        super().__init__(name, task_rules)
        bytes_as_tokens = {f"<0x{byte:02X}>": byte for byte in range(256)}
        model = tokenizers.models.BPE(bytes_as_tokens, [], byte_fallback=True, end_of_word_suffix=" ")
        tokenizer: Any = tokenizers.Tokenizer(model)
        tokenizer.normalizer = self._normalizer
        tokenizer.pre_tokenizer = self._rules
        self._compiled = tokenizer.compile()

    def _words(self, text: str) -> list[str]:
        return bytes(list(self._compiled.encode(text).ids)).decode().split(" ")[:-1]

    def _words_and_offsets(self, text: str) -> tuple[list[str], Offsets]:
        words = self._words(text)
        (normal, sources) = _normalized(text, self.task_rules)
        offsets = []
        end = 0
        for word in words:
            start = normal.index(word, end)
            end = start + len(word)
            offsets.append(complete_span(text, (sources[start][0], sources[end - 1][1])))
        return words, offsets


def _normalized(text: str, task_rules: bool) -> tuple[str, list[tuple[int, int]]]:
    """What the normaliser makes of a text, and where in the text each of its characters comes from."""
    normal = []
    sources = []
    start = 0
    for end in range(1, len(text) + 1):
        if end == len(text) or text[end].isascii() or not attaches(text[start:end], text[end]):
            normal.append(unicodedata.normalize("NFC", text[start:end]))
            firsts = [min(start + i, end - 1) for i in range(len(normal[-1]))]
            sources += [*((first, first + 1) for first in firsts[:-1]), (firsts[-1], end)]
            start = end
    joined = "".join(normal)
    for old, new in replacements(task_rules).items():
        joined = re.sub(old, new, joined)
    return joined, sources
