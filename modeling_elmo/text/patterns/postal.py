"""Street addresses and postcodes, as English and the larger European languages write them. Towns are the tagger's."""

from .pattern import CAPITALISED, END, NUMBER_START, START, UPPER, Pattern, after_keyword

_HOUSE_NUMBER = rf"\d{{1,5}}[A-Za-z]?(?:[/-]\d{{1,4}}[A-Za-z]?)?{END}"
_UNIT = rf"(?i:flat|apt|apartment|suite|ste)\.? ?#?(?:{_HOUSE_NUMBER}|[A-Z]{END})"
_ANY_UNIT = rf"(?:{_UNIT}|(?:(?i:unit) |#){_HOUSE_NUMBER})"
_POST_BOX = r"(?i:p\.? ?o\.? box|post office box|postfach|postbus|boîte postale) ?\d{1,6}(?: \d{2,3}){0,2}"

# The first kind counts in any letter case. The second are everyday words too, so they need their capitals.
_STREET_TYPES = "street|st|road|rd|avenue|ave|boulevard|blvd|lane|ln|crescent|terrace|highway|hwy|parkway|pkwy|mews"
_AMBIGUOUS_STREET_TYPES = (
    "Drive|Dr|Close|Court|Ct|Place|Pl|Way|Square|Sq|Circle|Grove|Gardens|Hill|Row|Walk|Park|Parade|Rise|View|Green|"
    "Trail|Plaza|Quay|Wharf|Loop|Alley|Broadway"
)
_STREET_NAME_WORD = rf"(?:{CAPITALISED}\.?|\d{{1,3}}(?:st|nd|rd|th))"
_NO_FUNCTION_WORD = r"(?!(?i:the|an?|of|on|in|at|to|for|by|and|or|up|down|from|my|our|this|that) )"
_COMPASS_POINT = r"(?: (?:[NS][EW]?|[EW]|North|South|East|West)(?![\w'’]))?"
_ENGLISH_STREET = (
    rf"{_HOUSE_NUMBER},? (?:"
    rf"(?:{_STREET_NAME_WORD} ){{1,4}}(?:{_AMBIGUOUS_STREET_TYPES}|{_AMBIGUOUS_STREET_TYPES.upper()})"
    rf"|(?:{_NO_FUNCTION_WORD}[\w'’.-]{{1,30}}+ ){{1,3}}(?i:{_STREET_TYPES})"
    rf"){END}{_COMPASS_POINT}"
)

_GERMANIC_TYPES = r"stra(?:ß|ss)e|str\.?|weg|platz|gasse|allee|damm|ufer|straat|laan|gracht|gatan|vägen|vej|gade|veien"
_GERMANIC_STREET = (
    rf"(?:{UPPER}[\w-]{{1,40}}?(?i:{_GERMANIC_TYPES})|{CAPITALISED} (?={UPPER})(?i:{_GERMANIC_TYPES})"
    rf"|(?:Am|Im|An der|Auf de[mr]|Unter den) {CAPITALISED}) ?{_HOUSE_NUMBER}"
)

_NAME_WITH_PARTICLES = rf"(?: (?:(?:d[aeiou]s?|del|della|l[aeo]s?) ){{0,2}}(?:[dl]['’])?{CAPITALISED}){{1,4}}"
_FRENCH_TYPES = "rue|avenue|av\\.|boulevard|bd|chemin|allée|impasse|quai|place|route"
_FRENCH_STREET = rf"{_HOUSE_NUMBER}(?: bis| ter)?,? (?i:{_FRENCH_TYPES}){_NAME_WITH_PARTICLES}"
_TYPES_BEFORE_THE_NAME = r"[Cc]alle|C/|Avenida|Avda\.|Paseo|Plaza|Via|Viale|Corso|Piazza|Rua|Rue|Praça|ul\.|al\."
_NUMBER_LAST_STREET = rf"(?:{_TYPES_BEFORE_THE_NAME}){_NAME_WITH_PARTICLES},? {_HOUSE_NUMBER}"

_STREET = rf"(?:{_ENGLISH_STREET}|{_FRENCH_STREET}|{_GERMANIC_STREET}|{_NUMBER_LAST_STREET})"
_ADDRESS = rf"(?<![\w-])(?<!\d[.,:])(?:(?:{_ANY_UNIT},? )?{_STREET}(?:\.?,? {_ANY_UNIT})?|{_UNIT}|{_POST_BOX})"
_ADDRESS_FIELD = rf"{START}(?i:(?<!mail[ _])(?<!ip[ _])(?<!mac[ _])(?<!web[ _])(?:address|street|anschrift|adresse))"
ADDRESS = [
    Pattern.of(_ADDRESS),
    Pattern.of(rf"{START}at (?P<value>(?:[Nn]o\.?|[Nn]umber) ?\d{{1,3}}[a-z]?){END}(?![ .-]?\d)"),
    Pattern.of(rf"{_ADDRESS_FIELD}(?:[ _]?(?:line[ _]?)?\d)?: {{0,3}}(?P<value>(?=[^\n@]{{0,60}}\d)[^\r\n@]{{4,100}})"),
]

_US_STATES = (
    "AL|AK|AZ|AR|CA|CO|CT|DC|DE|FL|GA|HI|IL|IN|IA|KS|KY|LA|ME|MD|MA|MI|MN|MS|MO|MT|NE|NV|NH|NJ|NM|NY|NC|ND|OH|OK|OR|PA|"
    "PR|RI|SC|SD|TN|TX|UT|VT|VA|WA|WV|WI|WY|(?<=, )ID"
)
_BRITISH_POSTCODE = r"[A-PR-UWYZ][A-HK-Y]?\d[A-Z\d]? ?\d(?!ST|ND|RD|TH)[ABD-HJLNP-UW-Z]{2}"
_CANADIAN_POSTCODE = r"[ABCEGHJ-NPRSTVXY]\d[A-Z] ?\d[A-Z]\d"
_NUMERIC_POSTCODE = rf"(?:\d{{4}} ?[A-Z]{{2}}|\d{{4,6}}(?:-\d{{3,4}})?|\d{{2,3}}-\d{{3,4}}|\d{{3}} \d\d){END}"
_TOWN = rf"(?:{CAPITALISED}[,\s]{{1,3}}+){{0,4}}"
POSTCODE = [
    Pattern.of(rf"{START}(?i:{_BRITISH_POSTCODE.replace(' ?', ' ')})(?![\w-])"),
    Pattern.of(rf"{START}(?:{_BRITISH_POSTCODE}|{_CANADIAN_POSTCODE}|\d{{5}}-\d{{4}})(?![\w-])"),
    Pattern.of(rf"{START}(?:{_US_STATES}),? (?P<value>\d{{5}}(?:-\d{{4}})?){END}"),
    Pattern.of(rf"(?m)(?:^|, |\bin ){NUMBER_START}(?P<value>(?:[A-Z]-)?\d{{5}}) {UPPER}[a-zà-ž]"),
    Pattern.of(rf"{_ADDRESS}\.?[,\s]{{1,3}}+{_TOWN}(?P<value>{_NUMERIC_POSTCODE})"),
    Pattern.of(after_keyword("zip|post(?:al)?[ _]?code|plz|code postal", _NUMERIC_POSTCODE)),
]
