"""Write a file anew, with every text changed. What cannot be read as text is left out or refused, never copied."""

from pathlib import Path

from ...files.reading import NotTextError
from ..inputs import InputFile
from ..sniff.file_format import BINARY_FORMATS
from .parquet_values import rewrite_parquet
from .rewriter import SCHEMA, Rewriter
from .text_pieces import rewrite_text
from .workbook_values import WRITABLE_WORKBOOKS, rewrite_workbook

__all__ = ["SCHEMA", "Rewriter", "rewrite"]


def rewrite(file: InputFile, path: Path | None, rewriter: Rewriter) -> None:
    """A file that was opened verbatim, with `SCHEMA`. Without a path, it goes to standard output."""
    if path and file.source.suffix in WRITABLE_WORKBOOKS:
        rewrite_workbook(file, path, rewriter)
    elif path and file.layout.format == "parquet":
        rewrite_parquet(file, path, rewriter)
    elif file.layout.format in BINARY_FORMATS or file.source.suffix == ".zip":
        raise NotTextError(f"{file.name} cannot be rewritten. Of binary files, only .xlsx and Parquet can, as files.")
    elif file.layout.format == "conll":
        raise NotTextError(f"{file.name} has a word a line. To read it as running text, add --format document.")
    else:
        rewrite_text(file, path, rewriter)
