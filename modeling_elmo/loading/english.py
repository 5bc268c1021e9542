"""What the bundled vocabulary tells of English: which words are usually in lower case, and which text is English."""

import logging
from collections.abc import Iterable
from functools import cache
from itertools import islice
from pathlib import Path

from ..files.reading import read_json
from ..model.elmo_bundled import BUNDLED_NAMES
from ..model.elmo_settings import ElmoSettings
from .locations import DEFAULT_NAME, bundled_model, lasting_name

logger = logging.getLogger(__name__)

_SAMPLE_WORDS = 2000
_MIN_SAMPLE_BYTES = 40  # in UTF-8, so that a few Chinese or Korean characters count for as much as they say
_MIN_KNOWN_SHARE = 0.45  # of those bytes
_MIN_FUNCTION_SHARE = 0.03
_FUNCTION_WORDS = frozenset(["the", "and", "with", "that", "this", "from", "you", "have"])  # of no other large language


def is_ordinary_word(word: str) -> bool:
    """True for price and count, and false for john, whose capitalised form is the commoner one."""
    ranks = _ranks()
    return word.islower() and ranks.get(word, len(ranks)) < ranks.get(word.capitalize(), len(ranks))


def is_another_language(words: Iterable[str]) -> bool | None:
    """Names are in any language, so capitalised words don't count. None if too few others are left to tell."""
    sample = [word for word in islice(words, _SAMPLE_WORDS) if word == word.lower() and word[:1].isalpha()]
    if sum(word in _FUNCTION_WORDS for word in sample) > _MIN_FUNCTION_SHARE * len(sample):  # which needs no vocabulary
        return False
    total = sum(len(word.encode(errors="replace")) for word in sample)
    if total < _MIN_SAMPLE_BYTES:
        return None
    return sum(len(word) for word in sample if word in _ranks()) < _MIN_KNOWN_SHARE * total


def is_bundled(config: ElmoSettings) -> bool:
    return lasting_name(str(getattr(config, "name_or_path", "") or "")) in BUNDLED_NAMES


def warn_of_another_language(cure: str) -> None:
    logger.warning(
        f"The text does not look English, and this model knows only English. {cure} See docs/your-language.md."
    )


class LanguageCheck:
    """Looks at the first text that a model gets. If the model is for English and the text is not, it warns once."""

    def __init__(self, config: ElmoSettings, cure: str) -> None:
        has_english_word_table = bool(getattr(config, "num_word_codes", 0))  # older carried code lacks the setting
        self._is_settled = not (has_english_word_table or is_bundled(config))
        self._cure = cure
        self._words: list[str] = []

    def see(self, words: Iterable[str]) -> None:
        if self._is_settled:
            return
        self._words += islice(words, _SAMPLE_WORDS)
        verdict = is_another_language(self._words)
        if self._is_settled:  # by another worker
            return
        if verdict is not None or len(self._words) >= _SAMPLE_WORDS:
            self._is_settled = True
            self._words = []
        if verdict:
            warn_of_another_language(self._cure)


@cache
def _ranks() -> dict[str, int]:
    return read_json(Path(bundled_model(DEFAULT_NAME), "tokenizer.json"))["model"]["vocab"]
