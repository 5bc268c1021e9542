"""The parts of a text that are encoded, as a mail's body may be. No tagger can read them, so they are left out."""

import re
from collections.abc import Iterator

from ..mentions import Mention
from .pattern import Pattern, find_all

ENCODED = "ENCODED"

_BASE64 = "[A-Za-z0-9+/]"
_LAST_LINE = rf"(?:\r?\n{_BASE64}++={{0,2}}(?=\r?\n|\Z))"


def _is_base64(text: str) -> bool:
    """Unlike a hexadecimal hash or a path, it has many letters of both cases."""
    capitals = sum(map(str.isupper, text))
    return len(text) / 5 < capitals < len(text) * 4 / 5 and any(map(str.islower, text))


_RUN = re.compile(rf"(?<!{_BASE64})(?:{_BASE64}{{60,}}+{_LAST_LINE}++|{_BASE64}{{40,}}+={{0,2}}|{_BASE64}{{14,}}+==?)")
_ANNOUNCED = [
    Pattern.of(rf";base64,(?P<value>{_BASE64}++=*+)"),
    Pattern.of(r"=\?[\w*-]{1,40}\?[BbQq]\?[^?\r\n]{1,2000}+\?=", needs_digit=False),  # a header's encoded word
    Pattern.of(
        r"(?i:content-transfer-encoding: {0,3}base64)[^\n]{0,10}+\n(?:[^\r\n][^\n]{0,998}+\n){0,30}+\s{1,10}+"
        rf"(?P<value>{_BASE64}++={{0,2}}{_LAST_LINE}*+)"
    ),
]
_QUOTED_PRINTABLE = re.compile(r"(?i)content-transfer-encoding: {0,3}quoted-printable")
_WORD_WITH_SOFT_BREAKS = re.compile(r"(?:=\r?\n|\S)++")
_ESCAPE = re.compile(r"=(?:[0-9A-F]{2}|\r?\n)")


def encoded_parts(text: str) -> Iterator[Mention]:
    yield from find_all({ENCODED: _ANNOUNCED}, text)
    yield from (Mention(*run.span(), ENCODED) for run in _RUN.finditer(text) if _is_base64(run[0]))
    if header := _QUOTED_PRINTABLE.search(text):
        words = _WORD_WITH_SOFT_BREAKS.finditer(text, header.end())
        yield from (Mention(*word.span(), ENCODED) for word in words if _ESCAPE.search(word[0]))
