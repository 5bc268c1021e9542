"""The sentences of a paragraph, as character offsets. It is the segmenter of `Predictor`, with more abbreviations."""

import re
from functools import cache
from itertools import pairwise

from ..errors import ElmoError
from ..model.elmo_splitting import WordSplitter
from .segmentation import sentence_starts


def sentence_spans(text: str, language: str | None = None) -> list[tuple[int, int]]:
    """Each sentence's start and end, without the space around it. The language's abbreviations end none."""
    abbreviations = _abbreviations(language)
    words, offsets = _splitter().split(text)
    starts = [0]
    for first in sentence_starts(text, words, offsets)[1:]:
        follows_abbreviation = first > 1 and words[first - 1] == "." and words[first - 2] in abbreviations
        if not follows_abbreviation:
            starts.append(offsets[first][0])
    spans = []
    for start, end in pairwise([*starts, len(text)]):
        if sentence := text[start:end].strip():
            first = text.index(sentence, start)
            spans.append((first, first + len(sentence)))
    return spans


@cache
def _splitter() -> WordSplitter:
    return WordSplitter("moses", task_rules=True)


@cache
def _abbreviations(language: str | None) -> frozenset[str]:
    """Moses's non-breaking prefixes. The splitter has the English ones, and a language that Moses lacks has no more."""
    code = re.split("[-_]", (language or "en").strip())[0].lower()  # de, of de-DE or de_DE.UTF-8
    if not re.fullmatch("[a-z]{2}", code):
        raise ElmoError(f"--language takes a code of two letters, such as de or de-DE, but is {language!r}.")
    if code == "en":
        return frozenset()
    from sacremoses.corpus import NonbreakingPrefixes

    prefixes = NonbreakingPrefixes()
    if code not in prefixes.available_langs:
        return frozenset()
    return frozenset(prefixes.words(code))
