"""What `sniff` is told: by the user, in flags, and by the caller, in a `Schema`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from ..model.elmo_fields import setting

Format = Literal[
    "lines",
    "paragraphs",
    "document",
    "table",  # whichever of the next eight the file is
    "csv",
    "workbook",
    "parquet",
    "json",
    "jsonl",
    "dataset",
    "folders",
    "rasa",
    "conll",
    "trees",
    "fasttext",
    "fasta",
    "brat",
    "webanno",
    "spacy",
]
FORMATS: tuple[Format, ...] = get_args(Format)

Quoting = Literal["standard", "per-line", "none"]
RowKind = Literal["text", "spans", "sentence", "word"]
OffsetUnit = Literal["code-points", "utf-16", "words"]
OffsetEnd = Literal["exclusive", "inclusive"]
OffsetText = Literal["as-written", "lf", "nfc"]


@dataclass(kw_only=True)
class LayoutSettings:
    """A flag for each field of a `Layout`. None leaves it to `sniff`."""

    format: Format | None = setting(None, f"{', '.join(FORMATS)} (default: by the file)", metavar="NAME")
    encoding: str | None = setting(None, "such as cp1252 or utf-16-le (default: by a byte-order mark, or else UTF-8)")
    header: bool | None = setting(None, "a table's first row names its columns; --no-header says that it is data")
    skip_rows: int | None = setting(None, "lines or rows above a table, such as a title", at_least=0)
    delimiter: str | None = setting(None, "between a table's cells: one character, or tab", metavar="CHARACTER")
    quoting: Quoting | None = setting(
        None, "standard is as in CSV; per-line lets no cell span lines; none reads quotation marks as text"
    )
    sheet: str | None = setting(None, "of a workbook (default: the first visible one)", metavar="NAME")
    rows: RowKind | None = setting(None, "what a row holds: a text, a text with spans, a split sentence, or one word")
    text_column_name: str | None = setting(
        None,
        "the text, or a tagger's words: a header, a dotted path or a number from 0",
        "--text-column",
        metavar="COLUMN",
    )
    pair_column_name: str | None = setting(None, "the second text of a pair", "--pair-column", metavar="COLUMN")
    label_column_name: str | None = setting(
        None, "the label, the tags or the spans; or columns of 0 and 1, as in a,b,c", "--label-column", metavar="COLUMN"
    )
    id_column_name: str | None = setting(None, "a row's id, or a word's number", "--id-column", metavar="COLUMN")
    sentence_column_name: str | None = setting(
        None, "with a word a row: a new value here starts a sentence", "--sentence-column", metavar="COLUMN"
    )
    tool: str | None = setting(None, "the annotation tool whose export it is (default: by its columns)", metavar="NAME")
    records: str | None = setting(None, "the dotted path to the array, in JSON that is one object", metavar="KEY.KEY")
    label_separator: str | None = setting(None, "between several labels in a cell", metavar="TEXT")
    span_keys: str | None = setting(None, "what a span's object calls these three", metavar="START,END,LABEL")
    offset_end: OffsetEnd | None = setting(None, "whether a span's end is the place after it, or its last one")
    offset_unit: OffsetUnit | None = setting(None, "what the offsets of spans count")
    offset_text: OffsetText | None = setting(
        None, "the text that they count in: as it is, with CRLF as one character, or also in NFC"
    )


@dataclass(kw_only=True)
class LayoutOptions(LayoutSettings):
    """
    Attributes:
        columns: Of texts, from a flag that may be given again: for a pair, or for a record from each column.
        columns_flag: What messages call that flag.
        language: Whose abbreviations end no sentence of a paragraph.
    """

    columns: Sequence[str] = ()
    columns_flag: str | None = None
    language: str | None = None


class Schema(NamedTuple):
    """What the caller needs of a file's records.

    Attributes:
        text_counts: How many texts a record may have.
        annotation: What such a file is annotated with: a "label" for each text; "tags" for its words, or spans; or
            the "brackets" of CoNLL-2012's columns.
        labels: Whether the annotation must be there, is read if it is there, or is not read.
        all_columns: Every column is wanted, unless the user names some. No row is then taken for a header unasked.
    """

    text_counts: tuple[int, ...] = (1,)
    annotation: Literal["label", "tags", "brackets"] | None = None
    labels: Literal["required", "optional", "unused"] = "unused"
    all_columns: bool = False

    @property
    def reads_labels(self) -> bool:
        return self.labels != "unused"
