"""Read semantic roles and coreference from the columns of CoNLL-2012, PropBank's releases and LitBank."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ..errors import ElmoError
from ..files.reading import StrPath, name_of, read_lines
from .treebank import as_in_raw_text

_NUMBER, _WORD = 2, 3
_ROLE_CELL = re.compile(r"(\([^()*]+)*\*\)*")
_MENTION_EDGE = re.compile(r"(\(?)(\d+)(\)?)")


class Frame(NamedTuple):
    predicate: int  # its word
    tags: list[str]  # IOB2, with V for the predicate


class RoleSentence(NamedTuple):
    words: list[str]
    frames: list[Frame]


class CoreferenceDocument(NamedTuple):
    sentences: list[list[str]]
    clusters: list[list[tuple[int, int]]]  # each mention's first and last word, counted through the document


class _Sentence(NamedTuple):
    document: int
    place: str
    rows: list[list[str]]

    @property
    def words(self) -> list[str]:
        return [as_in_raw_text(cells[_WORD]) for cells in self.rows]


def read_roles(path: StrPath, *, encoding: str | None = None) -> list[RoleSentence]:
    """Each sentence with its predicates' arguments. A predicate's column is any that has a `(V*`."""
    sentences = []
    for sentence in _sentences(path, encoding):
        if len({len(cells) for cells in sentence.rows}) > 1:
            raise ElmoError(f"{sentence.place} has rows with different numbers of columns.")
        columns = list(zip(*sentence.rows, strict=True))[_WORD + 1 :]
        frames = [_frame(column, sentence.place) for column in columns if any("(V*" in cell for cell in column)]
        sentences.append(RoleSentence(sentence.words, frames))
    if not any(sentence.frames for sentence in sentences):
        raise ElmoError(f"{name_of(path)} has no predicates: no column has a (V*.")
    return sentences


def _frame(column: tuple[str, ...], place: str) -> Frame:
    tags, depth, label = [], 0, ""
    for cell in column:
        if not _ROLE_CELL.fullmatch(cell):
            raise ElmoError(f"{place} has {cell!r:.30} among a predicate's roles, which are like (ARG0*, * and *).")
        if cell[0] == "(" and not depth:  # of nested roles, the outer one is kept
            label = re.split(r"[(*]", cell)[1]
            tags.append(f"B-{label}")
        else:
            tags.append(f"I-{label}" if depth else "O")
        depth += cell.count("(") - cell.count(")")
        if depth < 0:
            break
    if depth:
        raise ElmoError(f"{place} has a role whose brackets don't match.")
    return Frame(next(i for i, cell in enumerate(column) if "(V*" in cell), tags)


def read_coreference(path: StrPath, *, encoding: str | None = None) -> list[CoreferenceDocument]:
    """Each document with its clusters, which the last column marks as in `(1|(0)`."""
    by_document = defaultdict(list)
    for sentence in _sentences(path, encoding):
        by_document[sentence.document].append(sentence)
    documents = [CoreferenceDocument([s.words for s in some], _clusters(some)) for some in by_document.values()]
    if not any(document.clusters for document in documents):
        raise ElmoError(f"{name_of(path)} has no mentions in its last column.")
    return documents


def _clusters(sentences: list[_Sentence]) -> list[list[tuple[int, int]]]:
    owners: dict[tuple[int, int], str] = {}  # a span that is marked twice stays in its first cluster
    before = 0
    for sentence in sentences:
        opened: dict[str, list[int]] = defaultdict(list)
        for word, cells in enumerate(sentence.rows, before):
            for edge in () if cells[-1] in ("-", "_") else cells[-1].split("|"):
                match = _MENTION_EDGE.fullmatch(edge)
                if not match or not (match[1] or (match[3] and opened[match[2]])):
                    raise ElmoError(f"{sentence.place} has {cells[-1]!r:.30} last, which opens or closes no mention.")
                if match[1]:
                    opened[match[2]].append(word)
                if match[3]:
                    owners.setdefault((opened[match[2]].pop(), word), match[2])
        if any(opened.values()):
            raise ElmoError(f"{sentence.place} has a mention that it doesn't close.")
        before += len(sentence.rows)
    clusters = defaultdict(list)
    for span in sorted(owners):
        clusters[owners[span]].append(span)
    return list(clusters.values())


def _sentences(path: StrPath, encoding: str | None) -> Iterator[_Sentence]:
    """A sentence ends at a blank line or a comment. A document starts at `#begin`, or with a new name."""
    name, document, last_name = name_of(path), 0, None
    sentence = None
    for number, line in enumerate([*read_lines(path, encoding), ""], 1):
        if not line.strip() or line.lstrip().startswith("#"):
            if sentence:
                yield sentence
            sentence, document = None, document + line.lstrip().startswith("#begin")
            continue
        cells = re.split(r"[ \t]+", line.strip(" \t"))
        if len(cells) <= _WORD + 1 or not cells[_NUMBER].isdecimal():
            raise ElmoError(
                f"{name}, line {number} is not in CoNLL-2012's columns: a document, a part, the word's number, "
                "the word, and then its labels."
            )
        if sentence and int(cells[_NUMBER]) != int(sentence.rows[-1][_NUMBER]) + 1:
            raise ElmoError(f"{name}, line {number} has word number {cells[_NUMBER]}, out of turn. Is a line missing?")
        if sentence is None:
            document, last_name = document + (cells[0] != last_name), cells[0]
            sentence = _Sentence(document, f"{name}: the sentence at line {number}", [])
        sentence.rows.append(cells)
