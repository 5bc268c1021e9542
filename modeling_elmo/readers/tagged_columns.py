"""Tagged sentences from CoNLL's columns and their many relatives."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import ElmoError
from ..text.tag_schemes import is_span_tag
from .column_layout import BRACKETED_NAME, CONLLU_ID, Layout, choose_layout, is_header
from .columns import DOCUMENT_START, Block, Line, blocks_of, changed_lines, declared_columns, with_cells, write_lines
from .skipping import Skipped


class RawSentence(NamedTuple):
    """With its tags as the file spells them, or none."""

    document: object
    words: list[str]
    tags: list[str]
    places: list[str]  # of each word, for messages


class ColumnFile:
    """A file with a word a line.

    Args:
        word, tag: The columns, by name or number, if the user has chosen them.
        needs_tags: False reads only the words.
    """

    def __init__(
        self, lines: list[str], name: str, word: str | None = None, tag: str | None = None, needs_tags: bool = True
    ) -> None:
        self._lines, self._name = lines, name
        blocks, names, self._header = list(blocks_of(lines)), declared_columns(lines), None
        if blocks and not names and is_header(blocks[0].lines[0].cells):
            self._header = blocks[0].lines.pop(0)
            names = self._header.cells
        sure = [[line.cells for line in block.lines if not line.may_be_note] for block in blocks]
        if not any(sure):
            raise ElmoError(f"{name} has no tagged words.")
        self.layout: Layout = choose_layout(sure, names, word, tag, name, needs_tags)
        self.suffix = ".conllu" if self.layout.is_conllu else ".conll"

        self._rows: list[list[Line]] = []
        self.sentences: list[RawSentence] = []
        for document, rows in self._sound_sentences(blocks):
            words = [line.cells[self.layout.word] for line in rows]
            tags = [] if self.layout.tag is None else [line.cells[self.layout.tag] for line in rows]
            if self.layout.number and any("*" in tag or "(" in tag for tag in tags):
                tags = _from_brackets(tags)
            self._rows.append(rows)
            self.sentences.append(RawSentence(document, words, tags, [f"line {line.number}" for line in rows]))

    def _sound_sentences(self, blocks: list[Block]) -> Iterator[tuple[object, list[Line]]]:
        """Each sentence's document and word lines. One with a line that doesn't fit the columns is left out."""
        layout, sentences = self.layout, 0
        faulty, blank = Skipped(self._name, "sentences"), Skipped(self._name, "words")
        sure = [line for block in blocks for line in block.lines if not line.may_be_note and self._fits(line)]
        known_tags = set() if layout.tag is None else {line.cells[layout.tag] for line in sure}
        has_spans = all(map(is_span_tag, known_tags))

        for document, lines in blocks:
            lines = [line for line in lines if self._is_word(line, known_tags, has_spans)]
            for line in filter(self._has_blank_word, lines):
                blank.missing(f"line {line.number} has a blank word")
            for rows in self._split_at_restarts([line for line in lines if not self._has_blank_word(line)]):
                sentences += 1
                if odd := next((line for line in rows if not self._fits(line)), None):
                    faulty.faulty(
                        f"line {odd.number} has {len(odd.cells)} columns, but the others have {layout.width}: "
                        f"{odd.text!r:.60}. Each line needs a word and its tag; a note must start with #"
                    )
                else:
                    is_named = layout.word > 0 and layout.number != 0 and layout.tag != 0
                    yield (document, rows[0].cells[0] if is_named else None), rows
        faulty.report(sentences)
        blank.report(sum(len(block.lines) for block in blocks))

    def _fits(self, line: Line) -> bool:
        layout = self.layout
        if layout.is_conllu or layout.number:  # these may have a column for each of a sentence's predicates
            return len(line.cells) > max(layout.word, layout.tag or 0, layout.width - 1 if layout.is_conllu else 0)
        return len(line.cells) == layout.width

    def _has_blank_word(self, line: Line) -> bool:
        cells = line.text.split("\t")
        return len(cells) == self.layout.width > len(line.cells) and not cells[self.layout.word].strip()

    def _is_word(self, line: Line, known_tags: set[str], has_spans: bool) -> bool:
        layout = self.layout
        if layout.number == 0 and CONLLU_ID.fullmatch(line.cells[0]):
            return line.cells[0].isdecimal()  # not a range or an empty node
        if self._header and line.cells == self._header.cells:  # joined files repeat it
            return False
        if not line.may_be_note:
            return True
        # "#" is a word, and so is a hashtag, if the line looks like the others.
        if layout.word or len(line.cells) != layout.width:
            return False
        if layout.tag is None:
            return layout.width == 1 or "=" not in line.text
        tag = line.cells[layout.tag]
        return tag in known_tags or (is_span_tag(tag) if has_spans else not tag.islower())

    def _split_at_restarts(self, lines: list[Line]) -> Iterator[list[Line]]:
        """Where the words' numbers start again, a blank line is missing."""
        column, start, last = self.layout.number, 0, -1
        for i, line in enumerate(lines):
            if column is not None and column < len(line.cells) and CONLLU_ID.fullmatch(line.cells[column]):
                number = float(line.cells[column].replace("-", "."))
                if number <= min(last, 1):
                    yield lines[start:i]
                    start = i
                last = int(number)
        if lines:
            yield lines[start:]

    def write(self, path: Path, predictions: Sequence[Sequence[str]]) -> None:
        write_lines(path, self.lines_with(predictions))

    def lines_with(self, predictions: Sequence[Sequence[str]], only_append: bool = False) -> Iterator[str]:
        """In CoNLL-U the tags are replaced. Elsewhere a line ends in its tag and the predicted one, for conlleval."""
        layout, changed = self.layout._replace(tag=None) if only_append else self.layout, {}
        in_place = layout.tag if layout.is_conllu else None
        repeats_tag = layout.tag is not None and (layout.tag != layout.width - 1 or bool(layout.number))
        for rows, sentence, tags in zip(self._rows, self.sentences, predictions, strict=True):
            for i, (line, tag) in enumerate(zip(rows, tags, strict=True)):
                if in_place is not None:
                    changed[line.number] = "\t".join([*line.cells[:in_place], tag, *line.cells[in_place + 1 :]])
                else:
                    changed[line.number] = with_cells(line.text, [sentence.tags[i], tag] if repeats_tag else [tag])
        if in_place is None:
            added = 1 + repeats_tag
            for number, text in enumerate(self._lines, 1):
                if text.lstrip().startswith(DOCUMENT_START):
                    changed[number] = with_cells(text, ["O"] * (layout.width + added - len(text.split())))
                elif self._header and number == self._header.number:
                    changed[number] = with_cells(text, ["gold", "prediction"][-added:])
                elif number == 1 and declared_columns([text]):
                    changed[number] = " ".join([text, *["GOLD", "PREDICTION"][-added:]])
        return changed_lines(self._lines, changed)


def _from_brackets(cells: list[str]) -> list[str]:
    """OntoNotes' names as IOB2. Any other column stays as it is."""
    tags, open_type = [], None
    for cell in cells:
        if not (match := BRACKETED_NAME.fullmatch(cell)):
            return cells
        open_type = match[1] or open_type
        tags.append(f"{'B' if match[1] else 'I'}-{open_type}" if open_type else "O")
        if cell.endswith(")"):
            open_type = None
    return tags
