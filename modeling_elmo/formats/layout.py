"""How one file is read. `sniff` decides it once, and nothing after that guesses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from .options import Format, OffsetEnd, OffsetText, OffsetUnit, Quoting, RowKind
from .records import TextRecord

GRID_FORMATS = ("csv", "workbook")  # whose cells are scalars, in rows that may have a header
TABLE_FORMATS = (*GRID_FORMATS, "parquet", "json", "jsonl", "dataset", "folders", "rasa")
CONLLU_NAMES = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")

SUFFIXES: dict[Format, tuple[str, ...]] = {
    "csv": (".csv", ".tsv"),
    "workbook": (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"),
    "parquet": (".parquet", ".pq"),
    "json": (".json", ".jsonl", ".ndjson"),
    "conll": (".conll", ".conllu", ".conllup", ".conllx", ".gold_conll", ".iob", ".iob2", ".bio", ".bmes"),
    "fasta": (".fasta", ".fa", ".faa", ".fna", ".fas"),
    "brat": (".ann",),
    "spacy": (".spacy",),
}

_DELIMITER_NAMES = {"\t": "tabs", ",": "commas", ";": "semicolons"}
_FORMAT_NAMES = {
    "workbook": "a workbook",
    "parquet": "Parquet",
    "json": "a JSON array",
    "jsonl": "JSON Lines",
    "dataset": "a data set",
    "folders": "a folder for each class",
    "rasa": "Rasa's training data",
    "conll": "a word a line",
    "trees": "a tree a line",
    "fasttext": "fastText's lines",
    "fasta": "FASTA",
    "brat": "brat's standoff format",
    "webanno": "WebAnno TSV",
    "spacy": "spaCy's DocBin",
}
_PLACE_NAMES = {
    "rasa": "example",
    "workbook": "row",
    "parquet": "record",
    "json": "record",
    "dataset": "record",
    "spacy": "document",
}
_ANNOTATION_NAMES = {"text": "labels", "spans": "spans", "sentence": "tags", "word": "tags"}


@dataclass(frozen=True, kw_only=True)
class Layout:
    """`LayoutSettings` explains the fields, each of which has a flag there. A column is given by its key.

    Attributes:
        names: Of all the columns, as the file has them. Without a header they are numbers.
        text_columns: Each gives a record of its own.
        label_columns: Several are indicators, of 0 and 1. A key of CoNLL-U's MISC is written as in "MISC.NER".
        done_column: One of the tool's, which is empty in a row that nobody has annotated.
        sheet: None for a workbook's only sheet that has cells.
        hint: What else the file could give, for the user to see.
    """

    format: Format
    encoding: str | None = None
    header: bool = False
    skip_rows: int = 0
    delimiter: str = ","
    quoting: Quoting = "standard"
    sheet: str | None = None
    rows: RowKind = "text"
    names: tuple[str, ...] = ()
    text_columns: tuple[str, ...] = ()
    pair_column: str | None = None
    label_columns: tuple[str, ...] = ()
    id_column: str | None = None
    sentence_column: str | None = None
    tool: str | None = None
    done_column: str | None = None
    records: str | None = None
    label_separator: str | None = None
    span_keys: tuple[str, ...] = ()
    offset_end: OffsetEnd = "exclusive"
    offset_unit: OffsetUnit = "code-points"
    offset_text: OffsetText = "as-written"
    hint: str = ""

    @cached_property
    def keys(self) -> tuple[str, ...]:
        return distinct_keys(self.names)

    def position(self, key: str) -> int:
        """Of a column. A line of CoNLL may have more columns than there are names, whose keys are their numbers."""
        if key in self.keys:
            return self.keys.index(key)
        return int(key)

    @property
    def is_grid(self) -> bool:
        return self.format in GRID_FORMATS

    @property
    def is_conllu(self) -> bool:
        return self.format == "conll" and self.id_column == "ID" and self.names[:2] == CONLLU_NAMES[:2]

    def place_of(self, record: TextRecord) -> str:
        """For a message, such as "line 3"."""
        if self.format in ("folders", "brat"):
            return str(record.id)
        return f"{_PLACE_NAMES.get(self.format, 'line')} {record.place}"

    def __str__(self) -> str:
        """Such as "a table with commas; text from review, labels from stars"."""
        roles = []
        if self.text_columns and self.format != "lines":
            texts = " and ".join(map(self._shown, filter(None, (*self.text_columns, self.pair_column))))
            roles.append(f"{'words' if self.rows in ('sentence', 'word') else 'text'} from {texts}")
        if self.label_columns and self.names:
            roles.append(f"{_ANNOTATION_NAMES[self.rows]} from {', '.join(map(self._shown, self.label_columns))}")
        if self.offset_unit != "code-points":
            roles.append(f"offsets in {'words' if self.offset_unit == 'words' else 'UTF-16 units'}")
        if self.offset_end == "inclusive":
            roles.append("with inclusive ends")
        description = "; ".join(filter(None, [self._format_name(), ", ".join(roles)]))
        return ". ".join(filter(None, [description, self.hint]))

    def _format_name(self) -> str:
        name = _FORMAT_NAMES.get(self.format, self.format)
        if self.format == "csv":
            name = f"a table with {_DELIMITER_NAMES.get(self.delimiter, repr(self.delimiter))}"
        if self.sheet is not None:
            name = f"only the sheet {self.sheet!r} of {name}"
        if self.is_grid and not self.header:
            name += " and no header"
        if self.is_grid and self.skip_rows:
            name += f", from {_PLACE_NAMES.get(self.format, 'line')} {self.skip_rows + 1}"
        if self.format in TABLE_FORMATS and self.rows in ("sentence", "word"):
            name += f", a {self.rows} a row"
        return name

    def _shown(self, key: str) -> str:
        return f"column {key}" if key.isdecimal() else key


def distinct_keys(names: Sequence[str]) -> tuple[str, ...]:
    """A repeated name gives way to its column's number, which must not be another column's name."""
    keys = []
    for position, name in enumerate(names):
        key = name if names.count(name) == 1 else str(position)
        while key != name and key in names:
            key += "_"
        keys.append(key)
    return tuple(keys)
