"""Replace names and other personal data by their types. A miss costs more than a lost word, so this leans to recall."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, tee
from typing import NamedTuple, Self

from ..errors import ElmoError
from ..files.reading import StrPath
from ..formats.records import Field
from ..text.batching import by_budget, in_turn
from ..text.masking import MASK, joined, substituted, unmasked_parts
from ..text.mentions import KnownNames, Mention, Name
from ..text.patterns import PATTERNS, Pattern, encoded_parts, find_all, with_plain_spaces
from .base_predictor import BasePredictor, check_threshold
from .devices import Device
from .name_finder import Entities, NameFinder
from .predictor import Predictor

DEFAULT_THRESHOLD = 0.1
# Unless types or a threshold are given. These are less often personal, and many a capitalised word is taken for one.
HIGHER_THRESHOLDS = {"LOC": 0.3, "ORG": 0.9, "MISC": 0.9}

_BATCH_CHARACTERS = 1 << 16
_MAX_HEADING_CHARACTERS = 40
_WORD_CHARACTER = r"[^\W_]"


class Findings(NamedTuple):
    """
    Attributes:
        mentions: For each of a document's fields, what is to be replaced, in order and without overlaps.
        names: What the tagger has found in the document.
    """

    mentions: list[list[Mention]]
    names: list[Name]


class Redactor:
    """Replaces each name that a tagger finds, and all that the patterns match, by its type in brackets.

    Args:
        tagger: A `Predictor` of entities.
        types: Of the tagger's, and EMAIL, PHONE, IBAN, CARD, IP, URL, ID, ADDRESS, POSTCODE, DATE. By default all.
        threshold: The least score of an entity. With neither this nor `types`, only people get a low one.
        patterns: More types, each with one regular expression or several. Of a group named `value`, only that goes.
        keep: Strings to leave, exactly as they are spelt.

    Attributes:
        counts: For each type that it looks for, how many it has replaced.

    Raises:
        ElmoError: If the tagger finds no entities, a type is unknown, or a regular expression is not valid.

    Examples:
        >>> Redactor.from_pretrained()("Maria Schmidt is on +49 30 5550 1234.")
        '[PER] is on [PHONE].'
    """

    def __init__(
        self,
        tagger: BasePredictor,
        types: Collection[str] | None = None,
        *,
        threshold: float | None = None,
        patterns: Mapping[str, str | Sequence[str]] | None = None,
        keep: Collection[str] = (),
    ) -> None:
        if (scorer := tagger.backend.span_scorer) is None:
            raise ElmoError("Redaction needs a tagger of entities, such as ner.")
        if isinstance(types, str) or isinstance(keep, str):
            raise TypeError("types and keep are lists of strings, not strings.")
        if threshold is not None:
            check_threshold(threshold, tagger.backend)
        own = {name: _compiled(name, regexes) for name, regexes in (patterns or {}).items()}
        known = list(dict.fromkeys([*scorer.types, *PATTERNS, *own]))
        chosen = known if types is None else [*types, *own]
        if unknown := [name for name in chosen if name not in known]:
            raise ElmoError(f"There is no type {unknown[0]!r}. Choose from {', '.join(known):.300}.")
        if not chosen:
            raise ElmoError(f"No type is chosen, so nothing would be redacted. Choose from {', '.join(known):.300}.")

        self.counts = Counter(dict.fromkeys(chosen, 0))
        self._own_patterns = own
        self._patterns = {name: of_type for name, of_type in PATTERNS.items() if name in chosen}
        self._keep = set(keep)
        self._kept_regex = _any_of(keep)
        entity_types = [name for name in scorer.types if name in chosen]
        thresholds = dict.fromkeys(entity_types, DEFAULT_THRESHOLD if threshold is None else threshold)
        if types is None and threshold is None:
            thresholds = {name: HIGHER_THRESHOLDS.get(name, DEFAULT_THRESHOLD) for name in entity_types}
        self._finder = NameFinder(tagger, thresholds) if entity_types else None

    @classmethod
    def from_pretrained(
        cls,
        model: StrPath = "ner",
        types: Collection[str] | None = None,
        *,
        threshold: float | None = None,
        patterns: Mapping[str, str | Sequence[str]] | None = None,
        keep: Collection[str] = (),
        device: Device = None,
        precision: str = "float32",
    ) -> Self:
        """With a tagger as `Predictor.from_pretrained` loads it. The other arguments are the constructor's."""
        tagger = Predictor.from_pretrained(model, device=device, precision=precision)
        return cls(tagger, types, threshold=threshold, patterns=patterns, keep=keep)

    def __call__(self, text: str) -> str:
        """The redacted text, as `elmo redact` would give it."""
        return next(self.stream([text]))

    def stream(self, texts: Iterable[str]) -> Iterator[str]:
        """Many texts, each a document of its own, in order and in bounded memory. It batches by itself."""
        if isinstance(texts, str):
            raise TypeError("Pass a list of strings. For one, call the redactor itself.")
        to_replace, to_search = tee(map(_checked, texts))
        for text, found in zip(to_replace, self.find([Field(text)] for text in to_search), strict=True):
            yield self.replace(text, found.mentions[0])

    def find(self, documents: Iterable[Sequence[Field]]) -> Iterator[Findings]:
        """A name that is found in one of a document's fields, such as a row's cells, is looked for in them all."""

        def with_entities(batch: list[Sequence[Field]]) -> tuple[list[Sequence[Field]], dict[str, Entities]]:
            return batch, self._entities([field.text for fields in batch for field in fields])

        batches = by_budget(documents, _BATCH_CHARACTERS, characters_in)
        map_over = self._finder.backend.map if self._finder else in_turn
        for batch, entities in map_over(with_entities, batches):
            for fields in batch:
                names = [name for field in fields for name in entities[field.text].values()]
                known = KnownNames(names)
                mentions = [self.mentions_in(field, entities[field.text], known) for field in fields]
                yield Findings(mentions, names)

    def mentions_in(self, field: Field, entities: Iterable[Mention], *known: KnownNames) -> list[Mention]:
        """What the patterns match, and outside that these entities and the known names; all less what is kept."""
        text = field.text
        matches = joined([*self._matches(field), *encoded_parts(text)])
        names = joined(chain(entities, *(each.mentions_in(text) for each in known)))
        rest = text.replace(MASK, " ")
        if self._kept_regex:
            rest = self._kept_regex.sub(lambda kept: MASK * len(kept[0]), rest)
            matches = [match for match in matches if rest[match.start : match.end].strip(MASK)]
        rest = substituted(rest, matches, lambda match: MASK * (match.end - match.start))
        return sorted([*matches, *(part for name in names for part in unmasked_parts(name, rest))])

    def replace(self, text: str, mentions: Sequence[Mention]) -> str:
        """With the mentions that `find` gave. This counts them."""
        self.counts.update(mention.label for mention in mentions)
        return substituted(text, mentions, lambda mention: f"[{mention.label or 'ENTITY'}]")

    def _entities(self, texts: Collection[str]) -> dict[str, Entities]:
        """Those of each text. One that is to be kept must not become a known name."""
        found = self._finder.entities(texts) if self._finder else {text: {} for text in texts}
        return {
            text: {mention: name for mention, name in entities.items() if name.text not in self._keep}
            for text, entities in found.items()
        }

    def _matches(self, field: Field) -> Iterator[Mention]:
        """A field's heading, such as "password", announces its value as a keyword in running text would."""
        yield from find_all(self._own_patterns, field.text)
        heading = f"{field.heading}: " if 0 < len(field.heading) <= _MAX_HEADING_CHARACTERS else ""
        for start, end, label in find_all(self._patterns, with_plain_spaces(heading + field.text)):
            if end > len(heading):
                yield Mention(max(start - len(heading), 0), end - len(heading), label)


def characters_in(fields: Sequence[Field]) -> int:
    return sum(len(text) + 1 for text, _ in fields)


def _checked(text: object) -> str:
    if not isinstance(text, str):
        raise TypeError(f"A redactor takes strings, but got {text!r:.40}.")
    return text


def _compiled(name: str, regexes: str | Sequence[str]) -> list[Pattern]:
    if not re.fullmatch(r"\w+", name):
        raise ElmoError(f"A pattern's name must be of letters, digits and underscores, but is {name!r}.")
    try:
        return [Pattern(re.compile(regex)) for regex in ([regexes] if isinstance(regexes, str) else regexes)]
    except re.error as error:
        raise ElmoError(f"The pattern {name} is no valid regular expression: {error}.") from error


def _any_of(strings: Collection[str]) -> re.Pattern[str] | None:
    """A regex for these strings, as whole words."""
    longest_first = sorted(filter(None, strings), key=len, reverse=True)
    if not longest_first:
        return None
    return re.compile(rf"(?<!{_WORD_CHARACTER})(?:{'|'.join(map(re.escape, longest_first))})(?!{_WORD_CHARACTER})")
