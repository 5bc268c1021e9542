"""Where training text comes from: files, folders, patterns and `datasets` names."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from ..errors import ElmoError
from ..files.reading import STANDARD_STREAM, files_matching
from .inputs import InputFile, open_file
from .options import LayoutOptions
from .sniff import NoColumnsError
from .source import DATASET_PREFIX, dataset_source


@dataclass(frozen=True)
class TextSources:
    """Sentences from several sources, one source after another.

    Attributes:
        split: Of a data set whose name has none.
    """

    sources: tuple[str, ...]
    options: LayoutOptions = field(default_factory=LayoutOptions)
    split: str = "train"

    def sentences(self) -> Iterator[str | list[str]]:
        """A cell of several lines gives a sentence for each."""
        for source in self.sources:
            for record in self._open(source).plain_texts():
                if isinstance(record.text, str) and self.options.format != "paragraphs":
                    yield from re.split(r"\r\n?|\n", unicodedata.normalize("NFC", record.text))
                else:
                    yield record.text

    def _open(self, source: str) -> InputFile:
        if source.startswith(DATASET_PREFIX):
            name, config, split = f"{source.removeprefix(DATASET_PREFIX)}::".split(":")[:3]
            return open_file(dataset_source(name, config, split or self.split), self.options)
        try:
            return open_file(source, self.options)
        except NoColumnsError:  # a corpus may have plain files beside its tables
            if len(self.sources) == 1:
                raise
            return open_file(source, replace(self.options, columns=()))

    def signature(self) -> list[object] | None:
        """Something that changes when the text does, if that can be known without reading it. Runs store it."""
        if not all(Path(source).is_file() for source in self.sources):
            return None
        options = asdict(self.options)
        del options["columns_flag"]
        encoding = options.pop("encoding")
        choices = filter(None, [options.pop("format"), *options.pop("columns"), options.pop("language")])
        others = [[name, value] for name, value in options.items() if value is not None]
        stats = {str(Path(source).resolve()): Path(source).stat() for source in self.sources}
        return [encoding, *choices, *others, *([name, stat.st_size, stat.st_mtime_ns] for name, stat in stats.items())]


def expand(names: list[str], output_dir: Path) -> tuple[str, ...]:
    """The sources that the names stand for, each once and in a fixed order. The run's own output is none of them."""
    sources: list[str] = []
    for name in names:
        if name == STANDARD_STREAM or name.startswith(DATASET_PREFIX):
            sources.append(name)
            continue
        files = [str(file) for file in files_matching(name, output_dir)]
        if not files:
            raise ElmoError(f"No file matches {name}. If it is a data set on the Hub, write {DATASET_PREFIX}{name}.")
        sources += files
    return tuple(dict.fromkeys(sources))
