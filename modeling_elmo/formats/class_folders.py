"""A folder for each class, with a file for each text, as IMDB and 20 Newsgroups come."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ..errors import ElmoError
from ..files.reading import NotTextError, files_matching, read_lines
from .json_records import write_json_lines
from .source import Source
from .table import Choice, Records, Table, table_of_records
from .tabular import TableFormat

logger = logging.getLogger(__name__)

_SPLITS = {"train", "training", "test", "dev", "valid", "validation", "val"}
_UNLABELLED = "unsup"  # IMDB's


class ClassFolders(TableFormat):
    name = "table"

    @staticmethod
    def matches(source: Source) -> bool:
        return bool(_folders_in(Path(source.path)))

    def table(self, choices: Sequence[Choice], *, head_only: bool = False) -> Table:
        description = "a folder for each class"
        return table_of_records(self._records(), self.source.name, choices, description, ".jsonl", write_json_lines)

    def _records(self) -> Records:
        root = Path(self.source.path)
        folders = _folders_in(root)
        if {folder.name.lower() for folder in folders} <= _SPLITS:
            raise ElmoError(f"The folders in {root} are splits, not classes. Give one of them, such as {folders[0]}.")
        files = [(folder.name, path) for folder in folders for path in files_matching(str(folder))]
        for number, (label, path) in enumerate(files, 1):
            try:
                text = "\n".join(read_lines(path, self.options.encoding)).strip()
            except NotTextError as error:
                logger.info(f"{error} It is left out.")
                continue
            record = {"id": path.relative_to(root).as_posix(), "text": text}
            yield f"file {number} ({record['id']})", record | {"label": None if label == _UNLABELLED else label}


def _folders_in(root: Path) -> list[Path]:
    return sorted(path for path in root.iterdir() if path.is_dir() and not path.name.startswith((".", "__MACOSX")))
