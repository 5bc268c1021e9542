"""How raw text is cut into words. The rules run inside `tokenizers`, which keeps the offsets."""

import re
import unicodedata
from bisect import bisect_right
from functools import cache
from itertools import accumulate, chain

import tokenizers
from tokenizers import Regex, normalizers, pre_tokenizers

# What `str.split` splits at. Oniguruma's \s lacks the four ASCII separators.
_SPACE = r"\s\x1c-\x1f"

_ABBREVIATIONS = {
    "initials": "[A-Z]",
    "titles": "Mr Mrs Ms Messrs Mme Mlle MM MR MRS MS Dr DR Drs Prof Ph Hon Rt Rev Msgr Sr St Bart Hr",
    "offices": "Gov Sen Sens Rep Reps Supt Insp Asst Adv Surg",
    "ranks": "Gen Brig Col Maj Capt Lt Sgt Sfc Cpl Pfc Pvt Adm Adj Cmdr Comdr Ens Ord",
    "months": "Jan Feb Mar Apr Jun Jul Aug Sep Oct Nov Dec",
    "others": "Corp Bros Bldg Hosp Con Op Res Rs Nos Nr rev v vs",
}
_ABBREVIATION = "|".join(" ".join(_ABBREVIATIONS.values()).split())

# For task models, a full stop before lower case stays only on these, in any letter case, and on a lone initial.
_ABBREVIATIONS_IN_A_SENTENCE = (
    "mr mrs ms messrs dr drs prof st rev gov sen rep gen col capt lt sgt jr sr inc ltd co corp bros dept univ ave blvd "
    "rd mt ft etc approx vs cf al fig vol jan feb apr jun jul aug sep sept oct nov dec [b-hj-z]"
)

_LETTER = r"[\p{Alphabetic}\p{M}]"
_PLAIN = r"[\p{Alphabetic}\p{M}\p{Nd}\x{200c}\x{200d}`\-]"
_JOINER = rf"(?<=\p{{N}}),(?=\p{{N}})|(?<=\p{{N}})'(?!s)(?={_LETTER})"  # 5,300 and 5'o
_CLITIC = rf"(?:(?<={_LETTER})'(?={_LETTER})|(?<=\p{{N}})'(?=s))?"  # couldn 't and 1990 's
_ELISION = rf"(?<={_LETTER})'(?={_LETTER})"  # l' homme and dell' arte
_STOP_BEFORE_LOWER_CASE = rf"\.(?=[{_SPACE}]+\p{{Ll}})"
# What the rules below would give too, far more slowly.
_COMMON_WORDS = r"""[A-Za-z]++(?![^ ,;:!?)"])|[.,;:!?)"](?![^ ])|[("](?=[A-Za-z])"""


def _moses_pattern(task_rules: bool, before_word: str = "", after_word: str = "") -> str:
    """At each point of the text, the first rule that fits gives the next word. Languages differ in apostrophes."""
    plain = rf"(?:(?!--){_PLAIN})" if task_rules else _PLAIN
    no_stop = rf"(?:{plain}|{_JOINER})"
    inner = rf"(?:{no_stop}|\.(?={plain}))"
    last_stop = rf"\.(?!\.|{plain})"
    endings = "|".join(filter(None, ["" if task_rules else _STOP_BEFORE_LOWER_CASE, after_word]))
    of_tasks = ("-{2,}", rf"(?i:{'|'.join(_ABBREVIATIONS_IN_A_SENTENCE.split())}){_STOP_BEFORE_LOWER_CASE}")
    rules = (
        r"\.{2,}",
        *(of_tasks if task_rules else ()),
        rf"(?:{_ABBREVIATION}){last_stop}",
        rf"(?:No|Art|pp)\.(?=[{_SPACE}]+[0-9])",
        rf"(?={no_stop}*+\.{plain})(?=(?:(?!{_LETTER}){inner})*+{_LETTER}){inner}++{last_stop}",  # U.S.
        rf"{before_word}{inner}++(?:{endings})?",
        rf"[^{_SPACE}\p{{Cc}}\x{{200b}}\x{{feff}}]\p{{M}}*",
    )
    return f"{_COMMON_WORDS}|(?! )(?:{'|'.join(rules)})"


SPLITTERS = ("moses", "whitespace", "characters", "moses-elision")

_CURLY_QUOTES = {"[\u2018\u2019\u201a\u201b]": "'", "[\u201c\u201d\u201e\u201f]": '"'}
_HYPHENS = "[\u2010\u2011]"
# Soft hyphens, word joiners, marks of direction and byte order, and a terminal's colour codes.
_INVISIBLE = re.compile("(?:[\u00ad\u2060\ufeff\u200e\u200f\u202a-\u202e\u2066-\u2069]|\x1b\\[[0-9;:?]*[A-Za-z])+")

_LATIN_RANGES = (range(0x180), range(0x2010, 0x2028), [ord("€"), ord("™")])
_CHARACTER_CLASS = re.compile(r"\[(?:\\.|[^\]])*\]|\\p\{\w+\}")
_MIN_CHARACTERS_TO_COMPILE = 4096  # that a splitter has read. The first text would not repay a `_LatinSplitter`.

Offsets = list[tuple[int, int]]


def build_normalizer(task_rules: bool = False) -> normalizers.Normalizer:
    drop = [normalizers.Replace(Regex(_INVISIBLE.pattern), "")] if task_rules else []
    return normalizers.Sequence([*drop, *_normalizing_steps(task_rules)])


def replacements(task_rules: bool) -> dict[str, str]:
    """Patterns of one character, and the one that each becomes."""
    return _CURLY_QUOTES | ({_HYPHENS: "-"} if task_rules else {})


def _normalizing_steps(task_rules: bool) -> list[normalizers.Normalizer]:
    return [normalizers.NFC(), *(normalizers.Replace(Regex(old), new) for old, new in replacements(task_rules).items())]


def build_splitter(name: str, task_rules: bool = False) -> pre_tokenizers.PreTokenizer:
    return _matches_of(_word_pattern(name, task_rules))


def _matches_of(pattern: str) -> pre_tokenizers.PreTokenizer:
    return pre_tokenizers.Split(Regex(pattern), behavior="removed", invert=True)


def _word_pattern(name: str, task_rules: bool) -> str:
    if name not in SPLITTERS:
        raise ValueError(f"splitter must be one of {', '.join(SPLITTERS)}, but is {name!r}.")
    patterns = {
        "moses": _moses_pattern(task_rules, before_word=_CLITIC),
        "whitespace": rf"[^{_SPACE}]+",
        "characters": rf"[^{_SPACE}]\p{{M}}*",
        "moses-elision": _moses_pattern(task_rules, after_word=_ELISION),
    }
    return patterns[name]


class _LatinSplitter:
    """The same rules in Python's `re`, which is several times as fast, for a text of only common Latin characters.

    `re` has no Unicode properties. So `tokenizers` is asked which of these characters each class in the rules has.
    """

    def __init__(self, name: str, task_rules: bool) -> None:
        # None of them composes with another, or stands for an ASCII letter when case is ignored.
        known = "".join(filter(_is_unambiguous, map(chr, chain(*_LATIN_RANGES))))

        @cache
        def spelt_out(character_class: str) -> str:
            members = "".join(member for member, _ in _matches_of(character_class).pre_tokenize_str(known))
            return f"[{re.escape(members or REPLACEMENT_CHARACTER)}]"

        rules = _CHARACTER_CLASS.sub(lambda match: spelt_out(match[0]), _word_pattern(name, task_rules))
        self._word = re.compile(f"({rules})", re.ASCII)
        self._unknown = re.compile(f"[^{re.escape(known)}]")
        self._replacements = [(re.compile(old), new) for old, new in replacements(task_rules).items()]

    def split(self, text: str) -> tuple[list[str], Offsets] | None:
        if not text.isascii():
            if self._unknown.search(text):
                return None
            for old, new in self._replacements:
                text = old.sub(new, text)
        gaps_and_words = self._word.split(text)
        ends = accumulate(map(len, gaps_and_words))
        return gaps_and_words[1::2], list(zip(ends, ends, strict=False))


def _is_unambiguous(character: str) -> bool:
    return character.isascii() or not character.casefold()[0].isascii()


_latin_splitter = cache(_LatinSplitter)


class WordSplitter:
    """Gives a string's words, and the (start, end) of each in it.

    Args:
        name: One of `SPLITTERS`.
        task_rules: Read text as people type it. What is invisible cuts no word, `--` separates, and a full stop before
            lower case is a word. A biLM on its own never does, since people have stored its vectors.
    """

    def __init__(self, name: str, task_rules: bool = False) -> None:
        self.name = name
        self.task_rules = task_rules
        self._normalizer = normalizers.Sequence(_normalizing_steps(task_rules))
        self._rules = build_splitter(name, task_rules)
        self._characters_read = 0

    def __reduce__(self) -> tuple[type, tuple[str, bool]]:
        return type(self), (self.name, self.task_rules)

    def tokenize(self, text: str) -> list[str]:
        return self._words(encodable(_INVISIBLE.sub("", text) if self.task_rules else text))

    def split(self, text: str) -> tuple[list[str], Offsets]:
        if not self.task_rules or text.isprintable() or not _INVISIBLE.search(text):
            return self._words_and_offsets(encodable(text))
        words, offsets = self._words_and_offsets(encodable(_INVISIBLE.sub("", text)))
        places, shifts = [0], [0]  # from each place in the visible text on, how much was dropped before it
        for match in _INVISIBLE.finditer(text):
            places.append(match.start() - shifts[-1])
            shifts.append(shifts[-1] + len(match[0]))

        def in_text(place: int) -> int:
            return place + shifts[bisect_right(places, place) - 1]

        return words, [(in_text(start), in_text(end - 1) + 1) for start, end in offsets]

    def _split_latin(self, text: str) -> tuple[list[str], Offsets] | None:
        self._characters_read += len(text)
        if self._characters_read < _MIN_CHARACTERS_TO_COMPILE:
            return None
        return _latin_splitter(self.name, self.task_rules).split(text)

    def _words(self, text: str) -> list[str]:
        if split := self._split_latin(text):
            return split[0]
        normal = text if text.isascii() else self._normalizer.normalize_str(text)
        return [word for word, _ in self._rules.pre_tokenize_str(normal)]

    def _words_and_offsets(self, text: str) -> tuple[list[str], Offsets]:
        if split := self._split_latin(text):
            return split
        if text.isascii():  # which normalising leaves as it is
            found = self._rules.pre_tokenize_str(text)
            return [word for word, _ in found], [span for _, span in found]
        pieces = tokenizers.PreTokenizedString(text)
        pieces.normalize(self._normalizer.normalize)
        self._rules.pre_tokenize(pieces)
        splits = pieces.get_splits("original", "char")
        return [word for word, _, _ in splits], [complete_span(text, span) for _, span, _ in splits]


def as_tasks_read(word: str) -> str:
    """A word that came split already, in NFC, with plain hyphens, and without what is invisible."""
    return re.sub(_HYPHENS, "-", unicodedata.normalize("NFC", _INVISIBLE.sub("", word))) or word


def complete_span(text: str, span: tuple[int, int]) -> tuple[int, int]:
    """Extend a word's span over a last accent or jamo, which `tokenizers` leaves out when it composes it."""
    start, end = span
    while start < end < len(text) and attaches(text[start:end], text[end]):
        end += 1
    return start, end


def attaches(word: str, character: str) -> bool:
    """Whether the character is a mark, or composes with the word's last one."""
    if unicodedata.category(character).startswith("M"):
        return True
    return len(unicodedata.normalize("NFC", word + character)) == len(unicodedata.normalize("NFC", word))


REPLACEMENT_CHARACTER = "\ufffd"
_SURROGATE = re.compile("[\ud800-\udfff]")


def encodable(text: str) -> str:
    """The text without lone surrogates, which `tokenizers` refuses."""
    if text.isascii():
        return text
    return _SURROGATE.sub(REPLACEMENT_CHARACTER, text)
