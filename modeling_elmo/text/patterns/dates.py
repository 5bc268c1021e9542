"""A day with its month and year, in digits or with the month's name in a language of western Europe."""

from .pattern import END, NUMBER_START, START, Pattern, after_keyword

_MONTH_NAMES = (
    "january february march april may june july august september october november december "
    "jan feb mar apr jun jul aug sep sept oct nov dec "
    "januar jänner februar märz mai juni juli oktober dezember mär okt dez "
    "janvier février mars avril juin juillet août septembre octobre novembre décembre "
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre "
    "gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre "
    "janeiro fevereiro março maio junho julho setembro outubro novembro dezembro "
    "januari februari maart mei augustus"
)
_MONTH_NAME = rf"(?:{'|'.join(sorted(_MONTH_NAMES.split(), key=len, reverse=True))})\.?"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_MONTH = r"(?:1[0-2]|0?[1-9])"
_YEAR = r"(?:1[89]|20)\d\d"
_ORDINAL = rf"{_DAY}(?:st|nd|rd|th|er|\.)?"
_GAP = r"(?:,?\s{1,2}(?:of |de )?|[/.-])?"
_DAY_AND_MONTH = rf"(?:{_DAY}[/.-]{_MONTH}|{_MONTH}[/.-]{_DAY})"

_IN_DIGITS = (
    rf"{_YEAR}[/._-]{_MONTH}[/._-]{_DAY}",
    rf"{_DAY_AND_MONTH}[/.-]{_YEAR}",
    rf"{_DAY}\. {_MONTH}\. {_YEAR}",
    rf"(?:{_DAY}[/-]{_MONTH}|{_MONTH}[/-]{_DAY})[/-]\d\d",
    r"[0-3]\d\.[01]\d\.\d\d",  # with fewer digits it is a version
    rf"{_YEAR}[年년] ?{_MONTH}[月월] ?{_DAY}[日일]?",
)
_WITH_A_NAME = (
    rf"{_ORDINAL}{_GAP}{_MONTH_NAME}{_GAP}(?:{_YEAR}|['’]?\d\d(?![:%]))",
    rf"{_MONTH_NAME}{_GAP}(?:the )?{_ORDINAL}(?!\d){_GAP}(?:{_YEAR}|['’]\d\d)",
    rf"{_YEAR}{_GAP}{_MONTH_NAME}{_GAP}{_DAY}",
)
DATE = [
    Pattern.of(rf"{NUMBER_START}(?:{'|'.join(_IN_DIGITS)})(?!\d|\.\d)"),
    Pattern.of(rf"(?i){START}(?:{'|'.join(_WITH_A_NAME)}){END}"),
    Pattern.of(
        after_keyword(r"d\.?o\.?b|born|birth[ _]?(?:date|day)?", rf"(?:\d{{8}}|\d{{6}}|\d\d? \d\d? \d{{4}}){END}")
    ),
]
