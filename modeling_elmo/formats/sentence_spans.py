"""The sentences of a paragraph in any language, for `--format paragraphs`."""

import re

import sentencex

from ..errors import ElmoError
from ..model.elmo_splitting import encodable

_DEFAULT_LANGUAGE = "en"  # which decides only the abbreviations: the stops of every script end a sentence


def sentence_spans(text: str, language: str | None = None) -> list[tuple[int, int]]:
    """Each sentence's start and end in the text, by sentencex's rules, without the space around it."""
    found = sentencex.get_sentence_boundaries(_primary_subtag(language or _DEFAULT_LANGUAGE), encodable(text))
    starts = [sentence["start_index"] for sentence in found]
    spans = []
    for start, end in zip([0, *starts[1:]], [*starts[1:], len(text)], strict=True):
        if sentence := text[start:end].strip():
            first = text.index(sentence, start)
            spans.append((first, first + len(sentence)))
    return spans


def _primary_subtag(language: str) -> str:
    """de, of de-DE or de_DE.UTF-8. sentencex would take any other spelling for English."""
    code = re.split("[-_]", language.strip())[0].lower()
    if not re.fullmatch("[a-z]{2}", code):
        raise ElmoError(f"--language takes a code of two letters, such as de or de-DE, but is {language!r}.")
    return code
