"""A tagger as redaction uses it: with low thresholds, and without the entities that can be no names."""

import re
from collections.abc import Collection, Iterable, Mapping
from copy import copy

from ..loading.english import is_ordinary_word
from ..text.masking import trimmed
from ..text.mentions import PERSON_TYPES, Mention, Name
from ..text.non_names import has_word
from .base_predictor import BasePredictor, HeadBackend

_NAME_TYPES = {*PERSON_TYPES, "LOC", "ORG", "MISC"}  # a tagger's other types may well be codes or numbers
_BEFORE_DOMAIN = re.compile(r"\w@")
_DOMAIN_AT_END = re.compile(r"(?<=\w)@[\w.-]++$")
_LONE_LOWER_CASE_WORD = re.compile(r" *[a-z_]+ *")

Entities = dict[Mention, Name]


class NameFinder(BasePredictor):
    """Finds the spans that `SpanScorer.covering` describes, for these types and their thresholds."""

    def __init__(self, tagger: BasePredictor, thresholds: Mapping[str, float]) -> None:
        self.splitter = tagger.splitter
        self._tagger = tagger
        self._min_threshold = min(thresholds.values())
        self._has_only_names = _NAME_TYPES.issuperset(map(str.upper, thresholds))
        self._backend = copy(tagger.backend)
        assert self._backend.span_scorer
        self._backend.span_scorer = self._backend.span_scorer.covering(thresholds)

    @property
    def backend(self) -> HeadBackend:
        return self._backend

    def check_language(self, words: Iterable[str]) -> None:
        self._tagger.check_language(words)

    def entities(self, texts: Collection[str]) -> dict[str, Entities]:
        """Those of each text."""
        found: dict[str, Entities] = {text: {} for text in texts}
        readable = [text for text in found if not self._has_only_names or has_word(text)]
        results = self.stream(((text,) for text in readable), threshold=self._min_threshold)
        for text, result in zip(readable, results, strict=True):
            for entity in result["entities"]:
                mention = _name_within(Mention(entity["start"], entity["end"], entity["label"]), text)
                if mention is None:
                    continue
                name = Name(text[mention.start : mention.end], mention.label, entity["score"])
                if not _is_doubtful_lone_word(name, text):
                    found[text][mention] = name
        return found


def _name_within(entity: Mention, text: str) -> Mention | None:
    """Without the symbols at its edges, such as a bullet, and for a person without an e-mail address's domain."""
    start, end, label = entity
    if label.upper() not in _NAME_TYPES:
        return entity
    if label.upper() in PERSON_TYPES:
        if _BEFORE_DOMAIN.fullmatch(text[max(start - 2, 0) : start]):
            return None
        end = start + len(_DOMAIN_AT_END.sub("", text[start:end]))
    if has_word(text[start:end]):
        return trimmed(Mention(start, end, label), text)
    return None


def _is_doubtful_lone_word(name: Name, text: str) -> bool:
    """With neither context nor a capital, a tagger gives a low score to many a cell such as "count" or "avg"."""
    if name.is_confident or name.label.upper() not in _NAME_TYPES or not _LONE_LOWER_CASE_WORD.fullmatch(text):
        return False
    return not name.is_person or is_ordinary_word(name.text)
