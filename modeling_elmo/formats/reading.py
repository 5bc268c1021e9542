"""From a layout to the reader of its format."""

from collections.abc import Callable, Iterator

from .conll import read_conll
from .fasta import read_fasta
from .layout import TABLE_FORMATS, Layout
from .records import TextRecord
from .source import Source
from .spans import with_python_offsets
from .standoff import read_brat, read_doc_bin, read_webanno
from .tables import read_table
from .text import read_document, read_fasttext, read_paragraphs, read_text_lines
from .trees import read_trees

_READERS: dict[str, Callable[[Source, Layout], Iterator[TextRecord]]] = {
    "lines": read_text_lines,
    "paragraphs": read_paragraphs,
    "document": read_document,
    **dict.fromkeys(TABLE_FORMATS, read_table),
    "conll": read_conll,
    "trees": read_trees,
    "fasttext": read_fasttext,
    "fasta": read_fasta,
    "brat": read_brat,
    "webanno": read_webanno,
    "spacy": read_doc_bin,
}


def read(source: Source, layout: Layout) -> Iterator[TextRecord]:
    """All the records, in order. One that is faulty says so; `skipped.screened` counts those."""
    records = read_as_counted(source, layout)
    if layout.rows != "spans":
        return records
    return (with_python_offsets(record, layout) for record in records)


def read_as_counted(source: Source, layout: Layout) -> Iterator[TextRecord]:
    """With the offsets that the file has."""
    return _READERS[layout.format](source, layout)
