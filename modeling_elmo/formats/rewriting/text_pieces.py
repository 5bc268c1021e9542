"""Text files, in which all but the texts stays as it was: quoting, line ends and encoding."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import NamedTuple

from ...errors import ElmoError
from ...files.reading import encoding_of
from ...files.writing import open_output, open_text
from ..cells import plain_name
from ..inputs import InputFile
from ..json_files import json_items
from ..records import Field
from ..tables import read_grid
from .rewriter import Rewriter, fields_of

_JSON_TOKEN = re.compile(r'(?P<string>"(?:[^"\\\n]|\\.)*+")(?P<is_key>\s*+:)?|(?P<number>-?\d[\d.eE+-]*+)|[\[\]{}]')
_AS_ASCII_JSON = json.JSONEncoder(ensure_ascii=True).encode
_AS_UNICODE_JSON = json.JSONEncoder(ensure_ascii=False).encode


class Piece(NamedTuple):
    """A text, where it stands in its file, and how it is written there."""

    start: int
    end: int
    field: Field
    escape: Callable[[str], str] = str


def rewrite_text(file: InputFile, path: Path | None, rewriter: Rewriter) -> None:
    raw = "".join(file.source.raw_lines())
    documents = [[Piece(0, len(raw), Field(raw))]]
    keys: list[Piece] = []
    if file.layout.format in ("json", "jsonl") and any(map(str.strip, file.source.lines())):
        documents, keys = _json_pieces(file, raw)
    elif file.layout.format == "csv" and file.layout.names:
        documents = list(_table_pieces(file, raw))

    texts = chain.from_iterable(rewriter.texts([piece.field for piece in pieces] for pieces in documents))
    changes = list(zip(chain.from_iterable(documents), texts, strict=True))
    new_keys = rewriter.identifiers(key.field.text for key in keys)
    changes += [(key, new_keys[key.field.text]) for key in keys]

    encoding = encoding_of(file.source.path, file.layout.encoding)
    with open_text(path, encoding) if path else open_output("-") as output:
        done = 0
        for piece, text in sorted(changes, key=lambda change: change[0].start):
            if text != piece.field.text:
                output.write(raw[done : piece.start] + piece.escape(text))
                done = piece.end
        output.write(raw[done:])


def _table_pieces(file: InputFile, raw: str) -> Iterator[list[Piece]]:
    """Each row's. A row that cannot be split is one piece, so that nothing is passed over."""
    rows = list(read_grid(file.source, file.layout))
    line_starts = list(accumulate(map(len, file.source.raw_lines()), initial=0))
    bounds = pairwise([*(line_starts[row.place - 1] for row in rows), len(raw)])
    all_fields = fields_of(rows, file.layout)
    for row, fields, (start, end) in zip(rows, all_fields, bounds, strict=True):
        pieces = None if row.problem else _cell_pieces(row.cells, fields, raw, start, end)
        yield [Piece(start, end, Field(raw[start:end]))] if pieces is None else pieces


def _cell_pieces(cells: list[str], fields: dict[int, Field], raw: str, start: int, end: int) -> list[Piece] | None:
    """None if a cell does not stand in the row as it reads."""
    pieces = []
    for place, cell in enumerate(cells):
        found = [(raw.find(escape(cell), start, end), escape) for escape in (_with_doubled_quotes, str)]
        if not (found := [(first, escape) for first, escape in found if first >= 0]):
            return None
        first, escape = min(found, key=lambda each: each[0])
        start = first + len(escape(cell))
        if place in fields:
            pieces.append(Piece(first, start, fields[place], escape))
    return pieces


def _with_doubled_quotes(text: str) -> str:
    return text.replace('"', '""')


def _json_pieces(file: InputFile, raw: str) -> tuple[list[list[Piece]], list[Piece]]:
    """Each record's strings and numbers; and all keys but those that the user has named, which count at any depth."""
    json_items(file.source)  # which refuses a file that is not valid JSON
    record_depth = int(raw.lstrip("\ufeff \t\r\n").startswith("["))
    wanted = set(map(plain_name, file.layout.text_columns))
    missing = set(wanted)
    records: list[list[Piece]] = [[]]
    keys: list[Piece] = []
    path: list[str] = []  # the key at each depth

    for token in _JSON_TOKEN.finditer(raw):
        if len(path) == record_depth:
            records.append([])
        escape = _AS_ASCII_JSON if token[0].isascii() else _AS_UNICODE_JSON
        if token["is_key"]:
            key = json.loads(token["string"])
            path[-1] = plain_name(key)
            missing.discard(path[-1])
            if path[-1] not in wanted:
                keys.append(Piece(*token.span("string"), Field(key), escape))
        elif token[0] in ("[", "{"):
            path.append("")
        elif token[0] in ("]", "}"):
            path.pop()
        elif not wanted or not wanted.isdisjoint(path):
            text = token["number"] or json.loads(token["string"])
            heading = next(filter(None, reversed(path)), "")
            records[-1].append(Piece(*token.span(), Field(text, heading), escape))
    if missing:
        raise ElmoError(f"{file.name} has no key {min(missing)!r}, which --column names.")
    return records, keys
