"""What each pattern type takes, and what it leaves."""

import re
import sys

import pytest

from modeling_elmo import Redactor
from modeling_elmo.text.patterns import PATTERNS

# What must go stands in braces.
EXAMPLES = {
    "EMAIL": [
        "Write to {ann.o'neil+x@mail.example.co.uk}.",
        "<{root@localhost}>, '{a@b.example}'",
        "{ann (at) example (dot) org} or {jürgen@bücher.example}",
    ],
    "URL": ["See {https://a.example/x?y=1&z=a.b}, or ({www.example.org/me}).", "at {example.com/in/someone}!"],
    "IP": ["from {203.0.113.42}:8080 and {2001:db8::8a2e:370:7334}."],
    "IBAN": [
        "to {DE89 3704 0044 0532 0130 00} from us",
        "{GB29NWBK60161331926819}, {gb29 nwbk 6016 1331 9268 19} and more",
        "{FR14 2004 1010 0505 0001 3M02 606}. Yours",
        "mistyped: {DE89 3704 0044 0532 0130 01} or {DE88 37040044 053201300}",
        "{DE89\u00a03704\u00a00044\n0532\u00a00130\u00a000} BIC",
    ],
    "CARD": [
        "{4111 1111 1111 1111} 09/27",
        "mistyped: {4111-1111-1111-1112}, {4111111111111112}",
        "{3714 496353 98431} and {4222222222222}",
    ],
    "PHONE": [
        "{+49 30 5550 1234} or {+1.202.555.0143}, {+44 (0)20 7946 0000}.",
        "{(415) 555-0132}, {503-555-0178} and {1-800-555-0199}",
        "from {07700 900123} to {0221/5550199}",
        "{06 39 98 12 34 06 39 98 12 35}",
        "{02079460000}; {2025550143}; {612 34 56 78}",
        "Tel: {555-0132} or call {555 0133}",
        "请拨打{138 0013 8000}谢谢",
    ],
    "ID": [
        "It should be {078-05-1120}, or {QQ 12 34 56 C}.",
        "DNI {54362315K}, CPF {390.533.447-05}",
        "account no. {12345678}, passport {X1234567} and patient ID: {A-10442}",
        "Username {jdoe_1987}, password was {Tr0ub4dor!}. Password: {sunshine}",
        "My PIN is {4821}, ask {@some_one}",
    ],
    "DATE": [
        "{04/11/1987}, {4.11.1987}, {1987-11-04}T10:00, {11/4/87}.",
        "{12 March 1948}, {March 12th, 1948}, the {1st of May 2020}, {12-Mar-48}",
        "am {3. Mai 2024}, el {3 de mayo de 2024}, {1987年4月11日}",
        "DOB {19871104}",
        "{2024-03-05} 10:15:30,123 and {05.03.2024} 10:15, call {2024-03-06}",
        "{12\u00a0March\u00a01948}",
    ],
    "ADDRESS": [
        "to {Flat 2, 77 Quarry Road} or {500 Alder Street, Suite 210}",
        "at {21 station rd} or {14 Larkspur Close}, {PO Box 4471}",
        "{Lindenstraße 12}, {Berliner Straße 3a}; {8 rue des Lilas}; {Via Giuseppe Verdi 10}",
        "my neighbour at {no. 23}.",
        "Address: {Hollow Farm, Plot 7}\nThanks",
    ],
    "POSTCODE": ["Swindon {SN3 4QT} or {sw1a 1aa}; {M5V 2T6}", "Tucson AZ {85717}, {50674} Köln", "zip {97205}"],
}
HARMLESS = [
    "Order 88213, invoice 2024-118, error 403, version 4.2.1 and version 10.0.0.1",
    "It costs $1,299.00, or 1 200 EUR. Tax: 123.45, up +3.14159265",
    "on 3 May, in March 2024, at 09:14:59, from 2019-2024, in 2019 2020 2021 2022",
    "T-1001 a3f9c2 0000012345 1745123456789012345 1700000000 0.4111111111111111",
    "3 miles down the road we waited 2 days in a close race on Q1 2nd",
    "My password is incorrect, and the login fails. std::vector a[::2] 5@10",
    "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08 src/main/java/org/example/Service/Implementation",
]
ENCODED = [
    "Content-Transfer-Encoding: base64\r\nX-More: 1\r\n\r\n{TWlyYSBIb2x0}\r\n\r\n--end",
    "Subject: {=?UTF-8?B?TWlyYSBIb2x0?=} again",
    "Content-Transfer-Encoding: quoted-printable\n\nAsk {J=C3=BCrgen} and {Mi=\nra} now",
    "data:text/plain;base64,{TWlyYSBIb2x0} and {UGxlYXNlIGNhbGwgTWlyYSBIb2x0IHRvZGF5IG9yIHRvbW9ycm93}",
]


@pytest.fixture(scope="module")
def redactor(dictionary_tagger):
    return Redactor.from_pretrained(dictionary_tagger, list(PATTERNS))


@pytest.mark.parametrize(
    ("label", "marked"), [(label, each) for label, some in (EXAMPLES | {"ENCODED": ENCODED}).items() for each in some]
)
def test_each_type_is_replaced_whole(label, marked, redactor):
    assert redactor(re.sub("[{}]", "", marked)) == re.sub(r"\{[^}]*\}", f"[{label}]", marked)


@pytest.mark.parametrize("text", HARMLESS)
def test_harmless_text_stays(text, redactor):
    assert redactor(text) == text


def test_a_postcode_is_known_by_the_street_before_it(redactor):
    assert redactor("Bahnhofstrasse 1, 8001 Zürich") == "[ADDRESS], [POSTCODE] Zürich"


def steps_of(redactor, text):
    """Counts Python's calls. benchmarks/redaction.py --scaling times the regexes themselves."""
    calls = []
    sys.setprofile(lambda *_: calls.append(None))
    try:
        redactor(text)
    finally:
        sys.setprofile(None)
    return len(calls)


@pytest.mark.parametrize("unit", ["1 ", "0-", "DE89 ", "+1", "1:"])
def test_the_validators_work_grows_linearly(unit, redactor):
    assert steps_of(redactor, unit * 2000) < 2.2 * steps_of(redactor, unit * 1000)
