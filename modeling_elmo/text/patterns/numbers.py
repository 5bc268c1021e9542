"""Bank accounts, payment cards, and numbers or credentials that identify a person."""

import re

from stdnum import luhn, numdb
from stdnum.br import cpf
from stdnum.ca import sin
from stdnum.ch import ssn as ahv
from stdnum.cn import ric
from stdnum.es import dni, nie
from stdnum.fi import hetu
from stdnum.fr import nir
from stdnum.in_ import aadhaar, pan
from stdnum.it import codicefiscale
from stdnum.mx import curp
from stdnum.se import personnummer

from .pattern import END, NUMBER_START, SEPARATOR, START, Pattern, after_keyword, digits_of

_MAX_MISSING_IBAN_CHARACTERS = 3


def _is_written_as_iban(text: str) -> bool:
    """It has about the length of its country's. A mistyped one still gives the account away, so no checksum counts."""
    compact = re.sub(r"[\W_]", "", text).upper()
    (_, country), *_ = numdb.get("iban").info(compact)
    if "bban" not in country:
        return False
    length = 4 + sum(map(int, re.findall(r"\d+", country["bban"])))
    is_mostly_digits = len(digits_of(compact)) >= len(compact) / 2
    return is_mostly_digits and len(compact) >= length - _MAX_MISSING_IBAN_CHARACTERS


_IBAN_GAP = r"[\s.-]{0,2}+"
_BANK_CODE = rf"(?:{_IBAN_GAP}[A-Za-z]{{4}}(?![A-Za-z]))?"
_IBAN_GROUP = rf"{_IBAN_GAP}[A-Za-z]{{0,6}}+\d[A-Za-z\d]{{0,30}}+"
IBAN = [Pattern.of(rf"{START}[A-Za-z]{{2}} ?\d\d{_BANK_CODE}(?:{_IBAN_GROUP}){{1,12}}", _is_written_as_iban)]


def _is_no_list_of_years(text: str) -> bool:
    return not all(re.fullmatch(r"(19|20)\d\d", group) for group in re.findall(r"\d+", text))


def _is_card(text: str) -> bool:
    """A number of a usual length counts even if its checksum fails."""
    digits = digits_of(text)
    return (text.isdecimal() and len(digits) in (15, 16)) or luhn.is_valid(digits)


_CARD_GAP = rf"(?:{SEPARATOR}{{1,3}}+|\r?\n)"
_IN_FOURS = rf"\d{{4}}(?:{_CARD_GAP}\d{{4}}){{2}}{_CARD_GAP}\d{{3,4}}(?:{_CARD_GAP}\d{{3,4}}(?![\d/]))?"
_AS_AMEX = rf"\d{{4}}{_CARD_GAP}\d{{6}}{_CARD_GAP}\d{{4,5}}"
CARD = [
    Pattern.of(rf"{NUMBER_START}(?:{_IN_FOURS}|{_AS_AMEX})(?!\d)", _is_no_list_of_years),
    Pattern.of(rf"{NUMBER_START}(?<!\d[ -])[2-6](?:[ -]?\d){{12,18}}+{END}", _is_card),
]

_CHECKED_IDS = {
    r"\d{3}\.\d{3}\.\d{3}-\d\d": cpf,
    r"\d{3}[ -]\d{3}[ -]\d{3}": sin,
    r"756\.\d{4}\.\d{4}\.\d\d": ahv,
    r"\d{17}[\dX]": ric,
    r"\d{8}-?[A-Z]": dni,
    r"[XYZ]-?\d{7}-?[A-Z]": nie,
    r"\d{6}[-+A]\d{3}[\dA-Y]": hetu,
    r"[12] ?\d\d ?\d\d ?\d[\dAB] ?\d{3} ?\d{3} ?\d\d": nir,
    r"\d{4} \d{4} \d{4}": aadhaar,
    r"[A-Z]{5}\d{4}[A-Z]": pan,
    r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]": codicefiscale,
    r"[A-Z]{4}\d{6}[A-Z]{6}[A-Z\d]\d": curp,
    r"(?:\d\d)?\d{6}[-+]\d{4}": personnummer,
}
_SOCIAL_SECURITY_NUMBER = r"\d{3}[- ]\d\d[- ]\d{4}"
_NATIONAL_INSURANCE_NUMBER = r"[A-Za-z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]"
_MAC_ADDRESS = r"[\dA-Fa-f]{2}(?:[:-][\dA-Fa-f]{2}){5}"


def _is_national_id(text: str) -> bool:
    return any(re.fullmatch(shape, text) and kind.is_valid(text) for shape, kind in _CHECKED_IDS.items())


_ID_KEYWORDS = (
    "account|acct|a/c|konto|routing|sort[ _]code|passport|licen[cs]e|id[ _]card|ssn|social(?:[ _]security)?|nino|nhs|"
    "national[ _](?:insurance|id)|medicare|mrn|"
    "(?:identity|tax|insurance|policy|member|membership|customer|client|patient|employee|staff|student|user)"
    "(?=[ _-]?(?:n[uor]|id|#))"
)
_ID_VALUE = r"(?=[A-Za-z-]{0,6}+(?:\d[ ./-]?){5})[A-Za-z\d-]{1,30}+(?:[ ./]\d[A-Za-z\d-]{0,30}+){0,6}"

_CREDENTIAL_KEYWORDS = (
    "user[ _]?(?:name|id)|login|handle|pass(?:word|wort|code|phrase)|passwd|pwd|(?:access|auth|api)[ _]token|"
    "api[ _-]?key"
)
_TOKEN = r"""[^\s"',;]{2,200}(?<![.)])"""
_NO_PLAIN_WORD = r"(?=[A-Za-z]{0,40}+(?:[\d_@#$%&*+]|[.!]\w))"
_HANDLE = r"(?<![\w.@+-])@[A-Za-z_]\w{2,29}+(?![.@]\w)"

ID = [
    Pattern.of(rf"{NUMBER_START}(?:{_SOCIAL_SECURITY_NUMBER}|{_NATIONAL_INSURANCE_NUMBER}|{_MAC_ADDRESS}){END}"),
    Pattern.of(rf"{NUMBER_START}(?:{'|'.join(_CHECKED_IDS)}){END}", _is_national_id),
    Pattern.of(after_keyword(_ID_KEYWORDS, _ID_VALUE)),
    Pattern.of(after_keyword("pin|cv[cv]", rf"\d{{3,8}}{END}")),
    Pattern.of(after_keyword(_CREDENTIAL_KEYWORDS, _NO_PLAIN_WORD + _TOKEN), needs_digit=False),
    Pattern.of(
        rf"""{START}(?i:{_CREDENTIAL_KEYWORDS})["']? ?[:=] {{0,3}}["']?(?P<value>{_TOKEN})""", needs_digit=False
    ),
    Pattern.of(_HANDLE, needs_digit=False),
]
