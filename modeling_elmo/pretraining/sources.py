"""A recipe's settings for some of the training files."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import PurePath
from typing import NamedTuple

from ..errors import ElmoError
from ..files.settings import Settings, parse_settings
from ..formats.corpora import TextSources
from ..model.elmo_fields import Rule
from ..model.tokenization_elmo import ElmoTokenizer

Patterns = dict[str, Settings]  # for each pattern of file names, fields of `Reading`


class Reading(NamedTuple):
    """How a file is read."""

    pretokenized: bool
    weight: float = 1  # how many times an epoch

    def sentences(self, text: TextSources, tokenizer: ElmoTokenizer) -> Iterator[list[str]]:
        """Words that come split stay so, but for any with a space in it: a corpus keeps a sentence as one string."""
        split = str.split if self.pretokenized else tokenizer.tokenize
        for sentence in text.sentences():
            if words := split(sentence) if isinstance(sentence, str) else " ".join(sentence).split():
                yield words


_RULES = {"pretokenized": Rule("pretokenized", bool), "weight": Rule("weight", float, {"above": 0})}


def check_patterns(patterns: Patterns) -> None:
    """Which also gives each setting its own type."""
    for pattern, settings in patterns.items():
        if not isinstance(pattern, str) or not isinstance(settings, dict):
            raise ElmoError(
                f'sources must have lines such as `"news-*": {{weight: 2}}`, but has {pattern}: {settings}.'
            )
        try:
            patterns[pattern] = parse_settings(settings, _RULES)
        except ElmoError as error:
            raise ElmoError(f"sources, for {pattern}: {error}") from error


def check_all_match(patterns: Patterns, sources: list[str]) -> None:
    for pattern in patterns:
        if not any(_matches(source, pattern) for source in sources):
            raise ElmoError(f"The recipe has settings for the sources {pattern!r}, but no file is named so.")


def by_reading(text: TextSources, patterns: Patterns, pretokenized: bool) -> Iterator[tuple[Reading, TextSources]]:
    """The text in runs of sources that are read alike. Where patterns disagree, the later one holds."""

    def reading_of(source: str) -> Reading:
        reading = Reading(pretokenized)
        for pattern, settings in patterns.items():
            if _matches(source, pattern):
                reading = reading._replace(**settings)
        return reading

    for reading, sources in groupby(text.sources, reading_of):
        yield reading, replace(text, sources=tuple(sources))


def _matches(source: str, pattern: str) -> bool:
    """`news-*` fits a file's name, and `web/*` any file in such a folder."""
    return bool(pattern) and PurePath(source).match(pattern)
