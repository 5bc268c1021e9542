"""A word a line: CoNLL's columns, CoNLL-U, and their many relatives."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from statistics import fmean

from ..errors import ElmoError
from ..files.writing import write_lines
from ..text.tag_schemes import is_span_tag, marks_entities
from .conll2012 import conll2012_texts, is_conll2012, read_coreference, read_roles
from .conll_layout import BRACKETED_NAME, CONLLU_ID, CONLLU_NAMES, Layout, choose_layout, is_header, misc_of
from .conll_lines import DOCUMENT_START, Block, Line, blocks_of, changed_lines, declared_columns, with_cells
from .delimited import MAX_LINES_ABOVE_HEADER, split_line
from .records import UNLABELLED, CoreferenceDocument, LabelledFile, RoleSentence, TaggedSentence, TextRecord
from .skipping import Skipped
from .source import HEAD_LINES, NEARLY_ALL, Format, Source, as_cell
from .table import plain_name
from .tags import RawSentence, looks_like_tags, names_words_and_tags, tagged_file

logger = logging.getLogger(__name__)

_MIN_CONLLU_COLUMNS = 8
_UPOS, _MISC = CONLLU_NAMES.index("UPOS"), CONLLU_NAMES.index("MISC")
_MAX_DISTINCT_TAGS = 0.6  # as a share of the words


class Conll(Format):
    name = "conll"
    suffixes = (".conll", ".conllu", ".conllup", ".conllx", ".gold_conll", ".iob", ".iob2", ".bio", ".bmes")
    has_columns = True

    @staticmethod
    def matches(source: Source) -> bool:
        lines = source.filled_head
        if declared_columns(lines) or lines[0].startswith((DOCUMENT_START, "#begin document")):
            return True
        above = lines[: MAX_LINES_ABOVE_HEADER + 1]
        if any(names_words_and_tags(split_line(line, separator)) for line in above for separator in ",;"):
            return False
        blocks = [[line for line in block.lines if not line.may_be_comment] for block in blocks_of(source.head)]
        blocks = list(filter(None, blocks))
        rows = [line.cells for block in blocks for line in block]
        if rows and not names_words_and_tags(rows[0]) and is_header(rows[0], rows[1:]):
            blocks = list(filter(None, [blocks[0][1:], *blocks[1:]]))
        return bool(blocks) and (_has_word_numbers(blocks) or _has_tags(blocks))

    def texts(self) -> Iterator[TextRecord]:
        if not self.source.filled_head:
            return iter(())
        file, task = self._untagged, self.options.task
        self._say_read_as(str(file.layout).partition(", and ")[0])
        texts = [sentence.words for sentence in file.sentences]
        if task in ("srl", "coref") and is_conll2012(self.source.lines()):
            texts = conll2012_texts(self.source, by_document=task == "coref")
        elif task == "coref":
            documents = groupby(file.sentences, lambda sentence: sentence.document)
            texts = [[word for sentence in some for word in sentence.words] for _, some in documents]
        return (TextRecord(words, number) for number, words in enumerate(texts))

    def tagged(self) -> LabelledFile[TaggedSentence]:
        name, columns = self.source.name, self.options.columns
        file = ColumnFile(self.source.lines(), name, columns.text, columns.label)
        if file.layout.word and not file.layout.is_conllu and columns.text is None:
            logger.info(f"{name}: read as {file.layout}")
        return tagged_file(self.source, file.sentences, str(file.layout), file.suffix, file.write)

    def roles(self) -> LabelledFile[RoleSentence]:
        return read_roles(self.source)

    def coreference(self) -> LabelledFile[CoreferenceDocument]:
        return read_coreference(self.source)

    def lines_with_tags(self, sentences: Iterable[TaggedSentence], as_conllu: bool) -> Iterator[str]:
        """The file keeps its lines, and gains a column. Or, `as_conllu`, it keeps its ten."""
        tags = [list(map(as_cell, sentence.tags)) for sentence in sentences]
        if tags and as_conllu:
            return self._untagged.conllu_lines_with(tags)
        return self._untagged.lines_with(tags, only_append=True) if tags else iter(())

    @property
    def is_plain_conllu(self) -> bool:
        return bool(self.source.filled_head) and self._untagged.layout.names == list(CONLLU_NAMES)

    @cached_property
    def _untagged(self) -> "ColumnFile":
        """For its words alone. Where it has tags, they help to tell a hashtag from a comment."""
        lines, name, word = self.source.lines(), self.source.name, self.options.columns.text
        try:
            return ColumnFile(lines, name, word)
        except ElmoError:
            return ColumnFile(lines, name, word, needs_tags=False)


def _has_word_numbers(blocks: list[list[Line]]) -> bool:
    """CoNLL-U, or CoNLL-2012's columns."""
    lines = [line for block in blocks for line in block]
    is_wide = all(line.text.count("\t") + 1 >= _MIN_CONLLU_COLUMNS for line in lines)
    is_conllu = is_wide and all(CONLLU_ID.fullmatch(line.cells[0]) for line in lines)
    return is_conllu or is_conll2012([line.text for line in lines])


def _has_tags(blocks: list[list[Line]]) -> bool:
    """Single words in even columns: with one of tags, or in sentences that blank lines end."""
    lines = [line for block in blocks for line in block]
    ((width, _),) = Counter(len(line.cells) for line in lines).most_common(1)
    rows = [line.cells for line in lines if len(line.cells) == width]
    is_one_paragraph = len(rows) == 1 and width > 2  # any word of which, such as CD, may look like a tag
    if width < 2 or is_one_paragraph or len(rows) < NEARLY_ALL * len(lines):
        return False
    has_sentences, has_tabs = 1 < len(blocks) < len(lines), all("\t" in line.text for line in lines)
    has_tags, last = any(map(looks_like_tags, zip(*rows, strict=True))), [cells[-1] for cells in rows]
    if fmean(" " not in "".join(cells) for cells in rows) < (0.5 if has_tags else NEARLY_ALL):  # as in New York
        return False
    if names_words_and_tags(lines[0].cells):  # with tabs, that may be a table's header
        return not has_tabs or (has_sentences and (has_tags or plain_name(lines[0].cells[0]) != "text"))
    ends_in_labels = len(set(last)) <= _MAX_DISTINCT_TAGS * len(last) or "".join(last).isupper()
    return has_tags or (has_sentences and (has_tabs or ends_in_labels))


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
        top = [line.cells for block in blocks[:HEAD_LINES] for line in block.lines if not line.may_be_comment]
        if blocks and not names and is_header(blocks[0].lines[0].cells, top[1:]):
            self._header = blocks[0].lines.pop(0)
            names = self._header.cells
        sure = [[line.cells for line in block.lines if not line.may_be_comment] for block in blocks]
        if not any(sure):
            raise ElmoError(f"{name} has no tagged words.")
        self.layout: Layout = choose_layout(sure, names, word, tag, name, needs_tags)
        self.suffix = ".conllu" if self.layout.is_conllu else ".conll"

        self._rows: list[list[Line]] = []
        self.sentences: list[RawSentence] = []
        for document, rows in self._sound_sentences(blocks):
            words = [unicodedata.normalize("NFC", line.cells[self.layout.word]) for line in rows]
            tags = [] if self.layout.tag is None else [line.cells[self.layout.tag] for line in rows]
            if self.layout.key:
                tags = [misc_of(cell).get(self.layout.key, "_") for cell in tags]
            if self.layout.number and any("*" in tag or "(" in tag for tag in tags):
                tags = _from_brackets(tags)
            if self.layout.is_conllu:
                tags = [UNLABELLED if tag == "_" else tag for tag in tags]
            self._rows.append(rows)
            self.sentences.append(RawSentence(document, words, tags, [f"line {line.number}" for line in rows]))

    def _sound_sentences(self, blocks: list[Block]) -> Iterator[tuple[object, list[Line]]]:
        """Each sentence's document and word lines. One with a line that doesn't fit the columns is left out."""
        layout, sentences = self.layout, 0
        faulty, blank = Skipped(self._name, "sentences"), Skipped(self._name, "words")
        sure = [line for block in blocks for line in block.lines if not line.may_be_comment and self._fits(line)]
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
                        f"{odd.text!r:.60}. Each line needs a word and its tag; a comment must start with #"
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
        if not line.may_be_comment:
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

    def conllu_lines_with(self, predictions: Sequence[Sequence[str]]) -> Iterator[str]:
        has_entities, changed = marks_entities({tag for tags in predictions for tag in tags}), dict[int, str]()
        for rows, tags in zip(self._rows, predictions, strict=True):
            changed |= {
                line.number: conllu_line(line.cells, tag, has_entities) for line, tag in zip(rows, tags, strict=True)
            }
        return changed_lines(self._lines, changed)

    def write(self, path: Path, predictions: Sequence[Sequence[str]]) -> None:
        write_lines(path, self.lines_with(predictions))

    def lines_with(self, predictions: Sequence[Sequence[str]], only_append: bool = False) -> Iterator[str]:
        """In CoNLL-U the tags are replaced. Elsewhere a line ends in its tag and the predicted one, for conlleval."""
        layout, changed = self.layout._replace(tag=None) if only_append else self.layout, {}
        in_place = layout.tag if layout.is_conllu else None
        repeats_tag = layout.tag is not None and (layout.tag != layout.width - 1 or bool(layout.number))
        for rows, sentence, tags in zip(self._rows, self.sentences, predictions, strict=True):
            for i, (line, tag) in enumerate(zip(rows, tags, strict=True)):
                if in_place is not None and layout.key:
                    changed[line.number] = conllu_line(line.cells, tag, is_entity_tag=True, key=layout.key)
                elif in_place is not None:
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


def conllu_line(cells: list[str], tag: str, is_entity_tag: bool, key: str = "NER") -> str:
    """An entity tag goes into MISC, as NER=B-PER, and any other into UPOS."""
    cells = [*cells, *["_"] * (len(CONLLU_NAMES) - len(cells))]
    if is_entity_tag:
        others = [item for item in cells[_MISC].split("|") if item != "_" and not item.startswith(f"{key}=")]
        cells[_MISC] = "|".join([*others, f"{key}={tag}"])
    else:
        cells[_UPOS] = tag
    return "\t".join(cells)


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
