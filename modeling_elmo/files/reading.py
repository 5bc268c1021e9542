"""Open text files as people save them: any compression, Unicode form and line ending."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import re
import sys
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import ElmoError

StrPath = str | PathLike[str]

STANDARD_STREAM = "-"
MAX_LINE_CHARACTERS = 1 << 24
MAX_JSON_LINE_CHARACTERS = 1 << 28  # a JSON file is often a single line: SQuAD's has 30 million

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_NOT_TEXT = {b"PK\x03\x04": "a zip archive or an Office document", b"%PDF-": "a PDF", b"\x89HDF": "an HDF5 file"}
_BYTE_ORDER_MARKS = {  # UTF-32's begins with UTF-16's, so it is tried first
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}

# A decoder works on blocks, and its own error knows no line. This leaves a mark in the line instead.
_UNDECODABLE = "\udcff"
codecs.register_error("elmo-mark", lambda error: (_UNDECODABLE, getattr(error, "end", 0)))


def name_of(path: StrPath) -> str:
    return "standard input" if path == STANDARD_STREAM else str(path)


def suffix_of(path: StrPath) -> str:
    """The file's extension in lower case, under that of any compression: ".csv" for data.CSV.gz."""
    name = Path(Path(path).name.lower())
    return (Path(name.stem) if name.suffix in _COMPRESSION_SUFFIXES else name).suffix


def read_lines(
    path: StrPath, encoding: str | None = None, *, normalize: bool = True, most_characters: int = MAX_LINE_CHARACTERS
) -> Iterator[str]:
    """The lines of a file, or of standard input for "-", without their ends and in NFC.

    Only LF, CRLF and CR end a line. Compression and Unicode encodings are recognised from the content;
    `encoding` is for the others.
    """
    name, number = name_of(path), 0
    try:
        with ExitStack() as stack:
            text = _open_text(path, encoding, stack)
            while line := text.readline(most_characters + 1):
                number += 1
                line = line.removesuffix("\n").removeprefix("\ufeff")  # `cat` leaves marks inside a file
                _check_line(line, f"{name}, line {number}", text.encoding, most_characters)
                yield unicodedata.normalize("NFC", line) if normalize else line
    except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise ElmoError(f"Cannot read {name}: {error.strerror.lower()}.") from error
        raise ElmoError(f"{name} is damaged or cut short after line {number} ({error}). Fetch it again.") from error
    except UnicodeError as error:
        raise ElmoError(f"{name} is not {encoding} text ({error}). Check --encoding.") from error


def read_json(path: StrPath, encoding: str | None = None) -> Any:
    lines = read_lines(path, encoding, normalize=False, most_characters=MAX_JSON_LINE_CHARACTERS)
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


def _open_text(path: StrPath, encoding: str | None, stack: ExitStack) -> io.TextIOWrapper:
    stream: Any = sys.stdin.fileno() if path == STANDARD_STREAM else path
    stream = stack.enter_context(open(stream, "rb", closefd=path != STANDARD_STREAM))  # noqa: SIM115
    for signature, decompress in _DECOMPRESSORS.items():
        if re.match(signature, stream.peek(10)):
            stream = stack.enter_context(decompress(stream))
            break
    head = stream.peek(1024)[:1024]
    for signature, kind in _NOT_TEXT.items():
        if head.startswith(signature):
            raise ElmoError(f"{name_of(path)} is {kind}, not plain text. Unpack it or save it as text.")
    try:
        return stack.enter_context(io.TextIOWrapper(stream, _choose_encoding(head, encoding), errors="elmo-mark"))
    except LookupError as error:
        raise ElmoError(f"There is no text encoding named {encoding!r}. Try cp1252 or utf-16-le.") from error


def _choose_encoding(head: bytes, given: str | None) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    if given:
        return given
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) <= len(head) / 50:  # Latin text in UTF-16, with no mark
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"


def _check_line(line: str, place: str, encoding: str, most_characters: int) -> None:
    if len(line) > most_characters:
        raise ElmoError(f"{place} has over {most_characters:,} characters. Break it into shorter lines.")
    if "\0" in line:
        raise ElmoError(f"{place} has a NUL character. The file is not text, or needs --encoding, such as utf-16-le.")
    if _UNDECODABLE in line:
        raise ElmoError(f"{place} is not valid {encoding}. Name the file's encoding, as in --encoding cp1252.")
