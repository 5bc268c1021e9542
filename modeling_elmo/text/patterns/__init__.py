"""Personal data that has a recognisable form, such as a phone number, or that a keyword announces, such as a password.

Every pattern runs in linear time: a repetition is bounded, or else it is possessive and starts only where its run does.
"""

from . import contacts, dates, numbers, postal
from .encoded import ENCODED, encoded_parts
from .pattern import Pattern, find_all, with_plain_spaces

# Where two types match the same characters, the earlier one names them.
PATTERNS: dict[str, list[Pattern]] = {
    "EMAIL": contacts.EMAIL,
    "URL": contacts.URL,
    "IP": contacts.IP,
    "IBAN": numbers.IBAN,
    "CARD": numbers.CARD,
    "DATE": dates.DATE,
    "ID": numbers.ID,
    "PHONE": contacts.PHONE,
    "POSTCODE": postal.POSTCODE,
    "ADDRESS": postal.ADDRESS,
}

__all__ = ["ENCODED", "PATTERNS", "Pattern", "encoded_parts", "find_all", "with_plain_spaces"]
