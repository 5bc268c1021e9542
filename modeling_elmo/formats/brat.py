"""brat's standoff format: beside each .txt file, an .ann file of its spans."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..errors import ElmoError
from ..files.reading import files_matching, read_lines, read_raw_lines
from .records import LabelledFile, TaggedSentence, TextRecord
from .source import Format, Source
from .spans import Span, SpannedText, spanned_file

# A span in fragments has "start end;start end". It fits its text if only spaces lie between them.
_TEXT_BOUND = re.compile(r"T\S*\s+(?P<label>\S+) (?P<start>\d+) (?:\d+;\d+ )*(?P<end>\d+)(?:\s+(?P<text>.*))?")


class Brat(Format):
    name = "brat"
    suffixes = (".ann",)

    @staticmethod
    def matches(source: Source) -> bool:
        return (source.is_folder or source.suffix in Brat.suffixes) and bool(_annotation_files(source.path))

    def texts(self) -> Iterator[TextRecord]:
        for number, path in enumerate(_annotation_files(self.source.path)):
            yield TextRecord(self._text_of(path), number, id=self._name_of(path.with_suffix(".txt")))

    def tagged(self) -> LabelledFile[TaggedSentence]:
        paths = _annotation_files(self.source.path)
        texts = [SpannedText(self._name_of(path), self._text_of(path), list(self._spans_in(path))) for path in paths]
        return spanned_file(self.source, texts, f"brat's standoff format, in {len(texts):,} documents")

    def _name_of(self, path: Path) -> str:
        return path.relative_to(self.source.path).as_posix() if self.source.is_folder else path.name

    def _text_of(self, path: Path) -> str:
        return "".join(read_raw_lines(path.with_suffix(".txt"), self.options.encoding))

    def _spans_in(self, path: Path) -> Iterator[Span]:
        """Relations, events and notes are passed over."""
        for number, line in enumerate(map(str.strip, read_lines(path, self.options.encoding)), 1):
            if match := _TEXT_BOUND.fullmatch(line):
                yield Span(int(match["start"]), int(match["end"]), match["label"], match["text"])
            elif re.match(r"T\d", line):
                raise ElmoError(f"{path}, line {number} should be like 'T1 PER 0 4 Mira', but is {line!r:.60}.")


def _annotation_files(path: object) -> list[Path]:
    return [file for file in files_matching(str(path)) if file.suffix.lower() in Brat.suffixes]
