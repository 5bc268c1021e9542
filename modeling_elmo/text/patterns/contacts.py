"""E-mail addresses, links, IP addresses and phone numbers."""

import ipaddress
from collections.abc import Iterable

import phonenumbers

from .pattern import END, NUMBER_START, SEPARATOR, START, Pattern, after_keyword, digits_of

_AT = r"(?:@|%40| ?[\[(]at[\])] ?)"
_DOT = r"(?:\.| ?[\[(]dot[\])] ?)"
_LOCAL_PART = r"\w[\w.+'’-]*+"
_DOMAIN = rf"[\w-]++(?:{_DOT}[\w-]++)*+"
EMAIL = [
    Pattern.of(rf"(?<![\w.+'’-])[.+'’-]*+(?P<value>{_LOCAL_PART}{_AT}(?![\d.]++(?![\w-])){_DOMAIN})", needs_digit=False)
]

_REST_OF_URL = r"""[^\s<>"]*[^\s<>".,;:!?)\]']"""  # which leaves the sentence its punctuation
_HOST = r"(?<![\w.@/-])(?:[a-z\d-]{1,63}+\.){1,5}(?:com|org|net|edu|gov|info|io|me|co|ly|uk|de|fr|nl|es|it|eu)"
URL = [Pattern.of(rf"(?i)(?:{START}(?:(?:https?|s?ftp)://|www\.)|{_HOST}/){_REST_OF_URL}", needs_digit=False)]


def _is_ip_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return len(digits_of(text)) > 2  # not a slice such as ::2


IP = [
    Pattern.of(rf"{NUMBER_START}(?<![Vv]ersion )\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?!\.?\d)", _is_ip_address),
    Pattern.of(r"(?i)(?<![\w:])(?:[\da-f]{0,4}+:){2,7}[\da-f]{0,4}+(?!\w)", _is_ip_address),
]

# The large regions whose national numbers have no leading 0 by which to tell them.
_REGIONS_WITHOUT_TRUNK_PREFIX = ("US", "IN", "CN", "BR", "MX", "RU", "ES", "IT", "PL", "PT")
_MIN_NATIONAL_DIGITS = 9
_MIN_INTERNATIONAL_DIGITS = 8

_GAP = rf"(?:{SEPARATOR}|[()/]){{0,3}}+"
_NOT_A_DATE = r"(?!\d\d?[./-]\d\d?[./-](?:19|20)\d\d(?!\d)|(?:19|20)\d\d[./-][01]?\d[./-][0-3]?\d(?!\d))"


def _digits(count: str) -> str:
    """A run goes as a whole, since cutting it at the wrong group would leave half of a second number."""
    return rf"(?:{_GAP}\d){{{count}}}(?!:?\d)"


def _is_valid_in(text: str, regions: Iterable[str | None]) -> bool:
    for region in regions:
        try:
            if phonenumbers.is_valid_number(phonenumbers.parse(text, region)):
                return True
        except phonenumbers.NumberParseException:
            continue
    return False


def _is_decimal(text: str) -> bool:
    return text.lstrip("+").replace(".", "", 1).isdecimal() and "." in text


def _is_international(text: str) -> bool:
    """Or is written as such a number, though it has not been assigned."""
    if _is_decimal(text):
        return _is_valid_in(text, [None])
    return len(digits_of(text)) >= _MIN_INTERNATIONAL_DIGITS


def _has_trunk_prefix(text: str) -> bool:
    """Without separators it may be a zero-padded code, so it must be a valid number somewhere."""
    if text.isdecimal():
        return _is_valid_in(text, ("GB", "FR", "DE", "AU", "IN", "JP"))
    return len(digits_of(text)) >= _MIN_NATIONAL_DIGITS and not _is_decimal(text)


def _is_national(text: str) -> bool:
    if text.isdecimal():
        return _is_valid_in(text, ["US"])
    return not _is_decimal(text) and _is_valid_in(text, _REGIONS_WITHOUT_TRUNK_PREFIX)


_PHONE_KEYWORDS = (
    "(?:tele|cell)?phone|tel|tél|tel[eé]fono?|mobile?|handy|cell|fax|whatsapp|my number|"
    "(?:call|text|ring|reach)(?: me| us)?"
)
PHONE = [
    Pattern.of(rf"{START}\(?\+ ?[1-9]{_digits('6,30')}", _is_international),
    Pattern.of(rf"{NUMBER_START}(?<!\d[:/-]){_NOT_A_DATE}(?!000)\(?0\d{_digits('7,30')}", _has_trunk_prefix),
    Pattern.of(rf"{NUMBER_START}(?:1{SEPARATOR})?(?:\(\d{{3}}\) ?|\d{{3}}{SEPARATOR})\d{{3}}{SEPARATOR}\d{{4}}(?!\d)"),
    Pattern.of(
        rf"{NUMBER_START}(?<!\d[ :/-])(?<![$€£]){_NOT_A_DATE}\(?[1-9]{_digits('8,10')}{END}(?!{_GAP}\d)", _is_national
    ),
    Pattern.of(after_keyword(_PHONE_KEYWORDS, rf"{_NOT_A_DATE}\d{_digits('6,30')}")),
]
