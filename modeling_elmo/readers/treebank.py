"""The Penn Treebank's conventions: bracketed trees, and its stand-ins for some characters."""

import re
from collections.abc import Iterator

from ..errors import ElmoError
from ..model.splitting import build_normalizer

MAX_TREE_DEPTH = 1000

_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}", "``": '"', "''": '"'}
_PIECES = re.compile(r"\([ \t]*[^() \t]*|\)|[^() \t]+")  # a no-break space stays inside its word
_NORMALIZER = build_normalizer()


def as_in_raw_text(word: str) -> str:
    """The word as the tokenizer would give it, so that a model trains on what it will meet."""
    word = _ESCAPES.get(word, word).replace("\\/", "/").replace("\\*", "*")
    return word if word.isascii() else _NORMALIZER.normalize_str(word)


def is_tree(line: str) -> bool:
    return bool(re.match(r"\s*\([ \t]*[^()\s]+[ \t]+[^\s].*\)\s*$", line))


def phrases_of(line: str, place: str) -> Iterator[tuple[list[str], str]]:
    """Each node's words and label, inner nodes first and the whole sentence last."""
    words: list[str] = []
    open_nodes: list[tuple[str, int]] = []
    is_closed = False
    for match in _PIECES.finditer(line):
        piece = match[0]
        if is_closed or not (open_nodes or piece[0] == "("):
            raise ElmoError(f"{place} has {piece!r:.30} outside its tree. Write one whole tree a line.")
        if piece[0] == "(":
            open_nodes.append((piece[1:].strip(" \t"), len(words)))
            if len(open_nodes) > MAX_TREE_DEPTH:
                raise ElmoError(f"{place} is nested more than {MAX_TREE_DEPTH:,} deep.")
        elif piece == ")":
            label, first = open_nodes.pop()
            if not label or first == len(words):
                raise ElmoError(f"{place} has a node without a label or without words.")
            is_closed = not open_nodes
            yield words[first:], label
        else:
            words.append(as_in_raw_text(piece))
    if open_nodes:
        raise ElmoError(f"{place} ends before its tree does. Write one whole tree a line.")
