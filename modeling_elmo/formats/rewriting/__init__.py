"""Write a file anew, with every text changed. What cannot be read as text is left out or refused, never copied."""

from pathlib import Path

from ...files.reading import NotTextError
from ..conll import Conll
from ..parquet import Parquet
from ..source import Format
from ..workbooks import Workbook
from .parquet_values import rewrite_parquet
from .rewriter import Rewriter, Scope
from .text_pieces import rewrite_text
from .workbook_values import WRITABLE_WORKBOOKS, rewrite_workbook

__all__ = ["Rewriter", "Scope", "rewrite"]


def rewrite(file: Format, tmp_path: Path | None, scope: Scope, rewriter: Rewriter) -> None:
    """Without a path, to standard output."""
    source = file.source
    if isinstance(file, Workbook) and tmp_path and source.suffix in WRITABLE_WORKBOOKS:
        rewrite_workbook(Path(source.path), tmp_path, scope, rewriter)
    elif isinstance(file, Parquet) and tmp_path:
        rewrite_parquet(file, tmp_path, scope, rewriter)
    elif source.is_binary:
        raise NotTextError(f"{source.name} cannot be rewritten. Of binary files, only .xlsx and Parquet can, as files.")
    elif isinstance(file, Conll):
        raise NotTextError(f"{source.name} has a word a line. To read it as running text, add --format document.")
    else:
        rewrite_text(file, tmp_path, scope, rewriter)
