"""What a tagger of names may take for one, though it is none: a symbol, a code, a currency or an abbreviation."""

import re

_CONSTANTS = {"true", "false", "null", "none", "nan", "n/a", "#n/a", "yes", "no", "ok", "tbd"}
# They count only in one letter case, since Len and Lon are names.
_ABBREVIATIONS = {
    *("bic", "cvc", "cvv", "dev", "dob", "doc", "iban", "id", "ip", "lat", "len"),
    *("lng", "lon", "mrn", "pin", "qty", "sku", "ssn", "url", "uuid", "vat"),
}
# Not all of ISO 4217, which has BOB and RON too.
_CURRENCIES = {
    *("AED", "ARS", "AUD", "BGN", "BRL", "CAD", "CHF", "CLP", "CNY", "COP", "CZK", "DKK", "EGP", "EUR", "GBP", "HKD"),
    *("HUF", "IDR", "ILS", "INR", "ISK", "JPY", "KES", "KRW", "MXN", "MYR", "NGN", "NOK", "NZD", "PHP", "PKR", "PLN"),
    *("RMB", "RUB", "SAR", "SEK", "SGD", "THB", "TRY", "TWD", "UAH", "USD", "VND", "ZAR"),
}
_HEXADECIMAL = re.compile(r"(?i)[\da-f-]+")
_WORD_IN_A_CODE = re.compile(r"[^\W\d_]{4}|[A-Z][a-z]{2}|[^\W\da-zA-Z_]")


def has_word(text: str) -> bool:
    return not re.fullmatch("[A-Za-z]", text.strip()) and any(map(_is_word, text.split()))


def _is_word(token: str) -> bool:
    token = token.strip("\"'()[].,;:!?")
    if token.lower() in _CONSTANTS or token in _CURRENCIES or not any(map(str.isalpha, token)):
        return False
    if token.lower() in _ABBREVIATIONS and not token.istitle():
        return False
    if any(map(str.isdecimal, token)):
        return bool(_WORD_IN_A_CODE.search(token)) and not _HEXADECIMAL.fullmatch(token)
    return True
