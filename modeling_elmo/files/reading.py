"""Open text files as people save them: any compression, Unicode form and line ending."""

import codecs
import glob
import io
import json
import os
import re
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, cast

from ..errors import ElmoError

StrPath = str | PathLike[str]

STANDARD_STREAM = "-"
BOM = "\ufeff"
MAX_LINE_CHARACTERS = 1 << 24
MAX_JSON_LINE_CHARACTERS = 1 << 28  # a JSON file is often a single line: SQuAD's has 30 million

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or an Office document, not plain text. A workbook's name must end in .xlsx",
    b"\x89PNG": "an image, a binary file and not text",
    b"\xff\xd8\xff": "an image, a binary file and not text",
    b"\xd0\xcf\x11\xe0": "an old Office document, a binary file. Save it as text, or end a workbook's name in .xls",
    b"%PDF-": "a PDF, not plain text. Save it as text",
    b"\x89HDF": "an HDF5 file, not plain text",
    b"PAR1\x15": "a Parquet file. End its name in .parquet",
    b"\xba\x16O/": "a fastText model. Give its .vec file",
}
_TEXT_LIKE_BZIP2 = re.compile(rb"BZh(?![1-9](1AY&SY|\x17rE8P))")  # xopen goes by those three letters alone
_CONTROL_BYTES = re.compile(rb"[\x01-\x06\x0e-\x19]")
_READ_BYTES = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_HEAD_BYTES = 1024  # by which a file's kind is recognised
_MAX_CONTROL_BYTES = 20  # in the head; random bytes have 70

# A decoder works on blocks, and its own error knows no line. This leaves a mark in the line instead.
_UNDECODABLE = "\udcff"
codecs.register_error("elmo-mark", lambda error: (_UNDECODABLE, getattr(error, "end", 0)))


class EncodingError(ElmoError):
    pass


class NotTextError(ElmoError):
    pass


def name_of(path: StrPath) -> str:
    return "standard input" if path == STANDARD_STREAM else str(path)


def suffix_of(path: StrPath) -> str:
    """The file's extension in lower case, under that of any compression: ".csv" for data.CSV.gz."""
    name = Path(Path(path).name.lower())
    return (Path(name.stem) if name.suffix in COMPRESSION_SUFFIXES else name).suffix


def read_lines(
    path: StrPath,
    encoding: str | None = None,
    *,
    normalize: bool = True,
    verbatim: bool = False,
    max_characters: int = MAX_LINE_CHARACTERS,
) -> Iterator[str]:
    """The lines of `read_raw_lines`, without their ends and in NFC.

    `verbatim` lines are not normalised, and may hold NUL or begin with U+FEFF.
    """
    for number, line in enumerate(read_raw_lines(path, encoding, max_characters, allows_nul=verbatim)):
        yield line.rstrip("\r\n") if verbatim and number else plain_line(line, normalize and not verbatim)


def plain_line(raw: str, normalize: bool) -> str:
    line = raw.rstrip("\r\n").removeprefix(BOM)  # `cat` leaves marks inside a file
    return unicodedata.normalize("NFC", line) if normalize else line


def read_raw_lines(
    path: StrPath, encoding: str | None = None, max_characters: int = MAX_LINE_CHARACTERS, *, allows_nul: bool = False
) -> Iterator[str]:
    """The lines of a file, or of standard input for "-", as `open(path, newline="")` gives them.

    Only LF, CRLF and CR end a line. Compression is recognised from the content. A byte-order mark names the
    encoding, or else `encoding` does, or else it is UTF-8.
    """
    name = name_of(path)
    number = 0
    with open_bytes(path) as stream, _as_text(stream, name, encoding) as text:
        try:
            while line := text.readline(max_characters + len("\r\n")):
                number += 1
                checked = (line.replace("\0", "") if allows_nul else line).rstrip("\r\n")
                _check_line(checked, f"{name}, line {number}", text.encoding, max_characters)
                yield line
        except UnicodeError as error:
            raise EncodingError(f"{name} is not {encoding} text ({error}). Check --encoding.") from error


@contextmanager
def open_bytes(path: StrPath) -> Iterator[Any]:
    """A file's bytes, decompressed, as a stream with `peek`. A failure to read them becomes an `ElmoError`."""
    from xopen import xopen

    try:
        # xopen would go by the file's name, which may lie. Given a descriptor, it goes by the content.
        descriptor = os.dup(sys.stdin.fileno()) if path == STANDARD_STREAM else os.open(path, _READ_BYTES)
        with os.fdopen(descriptor, "rb") as file:
            if suffix_of(path) == ".zip":
                opened = _only_member(file, name_of(path))
            elif _TEXT_LIKE_BZIP2.match(file.peek(_HEAD_BYTES)):
                opened = nullcontext(file)
            else:
                opened = xopen(file, "rb", threads=0)
            with opened as stream:
                yield stream
    except (ElmoError, MemoryError):
        raise
    except Exception as error:  # each decompressor has errors of its own
        if isinstance(error, OSError) and error.strerror:
            raise ElmoError(f"Cannot read {name_of(path)}: {error.strerror.lower()}.") from error
        raise ElmoError(f"{name_of(path)} is damaged or cut short ({error}). Fetch it again.") from error


def _only_member(file: BinaryIO, name: str) -> AbstractContextManager:
    """doccano exports a zip archive, with a file for each annotator."""
    import zipfile

    archive = zipfile.ZipFile(file)
    members = [each.filename for each in archive.infolist() if each.file_size and "__MACOSX" not in each.filename]
    if len(members) != 1:
        raise NotTextError(
            f"{name} is a zip archive of {', '.join(members) or 'no files':.200}. Unpack it, and give one."
        )
    return io.BufferedReader(cast("io.RawIOBase", archive.open(members[0])))


def encoding_of(path: StrPath, encoding: str | None = None) -> str:
    """That in which `read_raw_lines` reads a file."""
    if path == STANDARD_STREAM or not Path(path).is_file():  # which cannot be read twice
        return encoding or "utf-8"
    with open_bytes(path) as stream:
        return _as_text(stream, name_of(path), encoding).encoding


def read_json(path: StrPath, encoding: str | None = None) -> Any:
    lines = read_lines(path, encoding, normalize=False, max_characters=MAX_JSON_LINE_CHARACTERS)
    return parse_json("\n".join(lines), name_of(path))


def parse_json(text: str, place: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}" if "\n" in text else f"character {error.colno}"
        cause = _failed_download(text[:200].encode()) or f"is not valid JSON: {error.msg} at {where}"
        raise ElmoError(f"{place} {cause}.") from error
    except RecursionError as error:
        raise ElmoError(f"{place} is nested too deeply to be read as JSON.") from error
    except ValueError as error:
        raise ElmoError(f"{place} has a number with thousands of digits.") from error


def is_json_object(line: str) -> bool:
    try:
        return line.lstrip().startswith("{") and isinstance(parse_json(line, ""), dict)
    except ElmoError:
        return False


def diagnose(path: StrPath) -> str | None:
    """What a file that cannot be read really is, if it is a failed download."""
    with Path(path).open("rb") as file:
        return _failed_download(file.read(200))


def _failed_download(head: bytes) -> str | None:
    start = head.lstrip().lower()
    if not start:
        return "is empty"
    if start.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not the file itself. Run `git lfs pull` in its repository"
    if start.startswith((b"<!doctype", b"<html", b"<?xml")):
        return "is a web page, probably a server's error message. Download it again"
    return None


def _as_text(stream: Any, name: str, encoding: str | None) -> io.TextIOWrapper:
    from charset_normalizer.utils import identify_sig_or_bom

    head = stream.peek(_HEAD_BYTES)[:_HEAD_BYTES]
    for signature, kind in _NOT_TEXT.items():
        if head.startswith(signature):
            raise NotTextError(f"{name} is {kind}.")
    chosen = identify_sig_or_bom(head)[0] or encoding
    if chosen in (None, "utf_8") and len(_CONTROL_BYTES.findall(head)) > _MAX_CONTROL_BYTES:
        raise NotTextError(f"{name} is a binary file, not text.")
    try:
        return io.TextIOWrapper(stream, codecs.lookup(chosen or "utf-8").name, errors="elmo-mark", newline="")
    except LookupError as error:
        raise ElmoError(f"There is no text encoding named {encoding!r}. Try cp1252 or utf-16-le.") from error


def _check_line(line: str, place: str, encoding: str, max_characters: int) -> None:
    if len(line) > max_characters:
        raise ElmoError(f"{place} has over {max_characters:,} characters. Break it up, or for JSON add --format json.")
    if "\0" in line:
        raise NotTextError(f"{place} has a NUL character. The file is binary, or needs --encoding, such as utf-16-le.")
    if _UNDECODABLE in line:
        raise EncodingError(f"{place} is not valid {encoding}. Name the file's encoding, as in --encoding cp1252.")


def files_matching(name: str, skipped_folder: Path | None = None) -> list[Path]:
    """The files that a file's name, a folder or a pattern stands for, in a fixed order and without hidden ones."""
    matches = [name] if Path(name).exists() else sorted(glob.glob(name, recursive=True))  # noqa: PTH207
    skipped = {skipped_folder.resolve()} if skipped_folder else set()
    return list(dict.fromkeys(file for match in matches for file in _files(Path(match), skipped)))


def _files(path: Path, skipped: set[Path]) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    elif path.resolve() not in skipped:  # which also keeps a link from leading round in a circle
        for child in sorted(path.iterdir()):
            if not child.name.startswith("."):
                yield from _files(child, skipped | {path.resolve()})
