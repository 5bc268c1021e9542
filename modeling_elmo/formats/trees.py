"""The Penn Treebank's conventions: a bracketed tree a line, as SST has them, and its escapes."""

import re
from collections.abc import Iterable, Iterator

from ..errors import ElmoError
from ..model.elmo_splitting import build_normalizer
from .layout import Layout
from .records import Span, TextRecord
from .source import Source

MAX_TREE_DEPTH = 1000
_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}", "``": '"', "''": '"'}
_PIECES = re.compile(r"\([ \t]*[^() \t]*|\)|[^() \t]+")  # a no-break space stays inside its word
_ROOT = re.compile(r"^\s*\([ \t]*[^() \t]*")
_NORMALIZER = build_normalizer()


def read_trees(source: Source, layout: Layout) -> Iterator[TextRecord]:
    """A record's label is its root's, and its spans are its phrases: inner ones first, and the whole sentence last."""
    for number, line in enumerate(source.stream()):
        if line.strip():
            words, phrases = _parse(line, f"{source.name}, line {number + 1}")
            yield TextRecord(words, number, place=number + 1, label=phrases[-1].label, spans=phrases)
        elif not layout.label_columns:
            yield TextRecord("", number, place=number + 1)


def relabelled_trees(source: Source, records: Iterable[TextRecord], labels: Iterable[object]) -> Iterator[str]:
    lines = source.lines()
    for record, label in zip(records, labels, strict=True):
        yield f"({label}{_ROOT.sub('', lines[record.place - 1])}\n"


def as_in_raw_text(word: str) -> str:
    """The word as the tokenizer would give it, so that a model trains on what it will meet."""
    word = _ESCAPES.get(word, word).replace("\\/", "/").replace("\\*", "*")
    return word if word.isascii() else _NORMALIZER.normalize_str(word)


def _parse(line: str, place: str) -> tuple[list[str], list[Span]]:
    words: list[str] = []
    phrases: list[Span] = []
    open_nodes: list[tuple[str, int]] = []
    for piece in _PIECES.findall(line):
        if not open_nodes and (phrases or piece[0] != "("):
            raise ElmoError(f"{place} has {piece!r:.30} outside its tree. Write one whole tree a line.")
        if piece[0] == "(":
            open_nodes.append((piece[1:].strip(" \t"), len(words)))
            if len(open_nodes) > MAX_TREE_DEPTH:
                raise ElmoError(f"{place} is nested more than {MAX_TREE_DEPTH:,} deep.")
        elif piece == ")":
            label, first = open_nodes.pop()
            if not label or first == len(words):
                raise ElmoError(f"{place} has a node without a label or without words.")
            phrases.append(Span(first, len(words), label))
        else:
            words.append(as_in_raw_text(piece))
    if open_nodes:
        raise ElmoError(f"{place} ends before its tree does. Write one whole tree a line.")
    return words, phrases
