"""The brackets in the columns of CoNLL-2012, PropBank's releases and LitBank: predicates' arguments, and mentions."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..errors import ElmoError
from ..text.tag_schemes import spans_of
from .conll import changed_lines
from .records import TextRecord
from .source import Source

NUMBER_COLUMN = 2
WORD_COLUMN = 3

Clusters = list[list[tuple[int, int]]]  # of mentions, each its first and last word

_ROLE_CELL = re.compile(r"(\([^()*]+)*\*\)*")
_MENTION_EDGE = re.compile(r"(?P<opens>\(?)(?P<cluster>\d+)(?P<closes>\)?)")


class Frame(NamedTuple):
    predicate: int  # its word
    tags: list[str]  # IOB2, with V for the predicate


def has_conll2012_columns(cells: Sequence[str]) -> bool:
    return len(cells) > WORD_COLUMN + 1 and cells[NUMBER_COLUMN].isdecimal()


def check_columns(sentence: TextRecord, name: str) -> None:
    """Brackets run over several lines, so no faulty line can be skipped."""
    lines = list(zip(sentence.word_places, sentence.word_cells, strict=True)) or [(sentence.place, [])]
    previous = None
    for place, cells in lines:
        if not has_conll2012_columns(cells):
            raise ElmoError(
                f"{name}, line {place} is not in CoNLL-2012's columns: a document, a part, the word's number, "
                "the word, and then its labels."
            )
        number = int(cells[NUMBER_COLUMN])
        if previous not in (None, number - 1):
            raise ElmoError(f"{name}, line {place} has word number {number}, out of turn. Is a line missing?")
        previous = number


def frames_of(sentence: TextRecord, name: str) -> list[Frame]:
    """A predicate's column is any that has a `(V*`."""
    place = f"{name}: the sentence at line {sentence.place}"
    if len(set(map(len, sentence.word_cells))) > 1:
        raise ElmoError(f"{place} has rows with different numbers of columns.")
    return [_frame(column, place) for column in _role_columns(sentence).values()]


def lines_with_frames(
    source: Source, sentences: Sequence[TextRecord], predictions: Sequence[list[Frame]]
) -> Iterator[str]:
    changed: dict[int, str] = {}
    for sentence, frames in zip(sentences, predictions, strict=True):
        rows = [list(cells) for cells in sentence.word_cells]
        for position, frame in zip(_role_columns(sentence), frames, strict=True):
            for cells, cell in zip(rows, _role_cells(frame), strict=True):
                cells[position] = cell
        changed.update(zip(sentence.word_places, map("\t".join, rows), strict=True))
    return changed_lines(source.lines(), changed)


def _role_columns(sentence: TextRecord) -> dict[int, tuple[str, ...]]:
    columns = list(enumerate(zip(*sentence.word_cells, strict=True)))[WORD_COLUMN + 1 :]
    return {position: column for position, column in columns if any("(V*" in cell for cell in column)}


def _frame(column: tuple[str, ...], place: str) -> Frame:
    """Of nested roles, the outer one is kept."""
    tags = []
    depth = 0
    label = ""
    for cell in column:
        if not _ROLE_CELL.fullmatch(cell):
            raise ElmoError(f"{place} has {cell!r:.30} among a predicate's roles, which are like (ARG0*, * and *).")
        if depth:
            tags.append(f"I-{label}")
        elif cell[0] == "(":
            label = re.split(r"[(*]", cell)[1]
            tags.append(f"B-{label}")
        else:
            tags.append("O")
        depth += cell.count("(") - cell.count(")")
        if depth < 0:
            break
    if depth:
        raise ElmoError(f"{place} has a role whose brackets don't match.")
    return Frame(next(i for i, cell in enumerate(column) if "(V*" in cell), tags)


def _role_cells(frame: Frame) -> list[str]:
    """The predicate was given, so it is the one V, whatever the model made of it."""
    tags = ["O" if tag[2:] == "V" else tag for tag in frame.tags]
    tags[frame.predicate] = "B-V"
    cells = ["*"] * len(tags)
    for label, first, last in spans_of(tags):
        cells[first] = f"({label}*"
        cells[last] += ")"
    return cells


def clusters_in(document: Sequence[TextRecord], name: str) -> Clusters:
    """As the last column marks them, as in `(1|(0)`. A span that is marked twice stays in its first cluster."""
    cluster_of: dict[tuple[int, int], str] = {}
    words_before = 0
    for sentence in document:
        for first, last, cluster in _mentions(sentence, f"{name}: the sentence at line {sentence.place}"):
            cluster_of.setdefault((words_before + first, words_before + last), cluster)
        words_before += len(sentence.text)
    clusters = defaultdict(list)
    for mention in sorted(cluster_of):
        clusters[cluster_of[mention]].append(mention)
    return list(clusters.values())


def _mentions(sentence: TextRecord, place: str) -> Iterator[tuple[int, int, str]]:
    opened: dict[str, list[int]] = defaultdict(list)
    for word, (*_, cell) in enumerate(sentence.word_cells):
        if cell in ("-", "_"):
            continue
        for edge in map(_MENTION_EDGE.fullmatch, cell.split("|")):
            if not edge or not (edge["opens"] or (edge["closes"] and opened[edge["cluster"]])):
                raise ElmoError(f"{place} has {cell!r:.30} last, which opens or closes no mention.")
            if edge["opens"]:
                opened[edge["cluster"]].append(word)
            if edge["closes"]:
                yield opened[edge["cluster"]].pop(), word, edge["cluster"]
    if any(opened.values()):
        raise ElmoError(f"{place} has a mention that it doesn't close.")


def lines_with_clusters(
    source: Source, documents: Sequence[Sequence[TextRecord]], predictions: Sequence[Clusters]
) -> Iterator[str]:
    lines = source.lines()
    changed = {}
    for document, clusters in zip(documents, predictions, strict=True):
        places = [place for sentence in document for place in sentence.word_places]
        for place, cell in zip(places, _mention_cells(clusters, len(places)), strict=True):
            # LitBank's last cell is empty, after a tab, where OntoNotes has a hyphen.
            changed[place] = re.sub(r"[^ \t]+$", "", lines[place - 1].rstrip(" ")) + cell
    return changed_lines(lines, changed)


def _mention_cells(clusters: Clusters, word_count: int) -> list[str]:
    """At each word, mentions close before others open, so that two of one cluster are never confused."""
    closing: list[list[str]] = [[] for _ in range(word_count)]
    opening: list[list[str]] = [[] for _ in range(word_count)]
    for number, cluster in enumerate(clusters):
        for first, last in cluster:
            if first == last:
                opening[first].append(f"({number})")
            else:
                opening[first].append(f"({number}")
                closing[last].append(f"{number})")
    return ["|".join(closes + opens) or "-" for closes, opens in zip(closing, opening, strict=True)]
