"""Copies of a tagger's training sentences: as people would type them, or with other entities."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from ..text.noise import with_typos
from ..text.tag_schemes import marks_entities, spans_of
from .data_arguments import DataArguments
from .examples import TaggedSentence

# Lower-cased text is by far the commoner. Copies of every sentence would triple the time.
_RECASED_SHARES = {str.lower: 0.5, str.upper: 0.1}
_MISSPELT_SHARE = 0.25

_REPLACED_SHARE = 0.5  # of a copy's mentions
_MIN_SENTENCES_WITH_COPIES = 2000
_MIN_COPIES = 2  # for each sentence, on average
_MAX_COPIES = 20

_MAX_DECIDED_BY_CASE = 0.2  # of the words whose tag is not the commonest; CoNLL-2003 has a twentieth
_MIN_DECIDED_BY_SHAPE = 0.9

Target = TypeVar("Target")


def noisy_copies(
    examples: Sequence[tuple[Any, Target]], data: DataArguments, seed: int
) -> list[tuple[list[str], Target]]:
    """A tagger that has seen only edited text finds names by their capitals, and finds none in a chat message."""
    draw = random.Random(seed)
    copies = []
    for recase, share in _RECASED_SHARES.items() if data.augment_case else ():
        copies += [
            (list(map(recase, words)), tags) for words, tags in draw.sample(examples, round(share * len(examples)))
        ]
    if data.augment_typos:
        chosen = draw.sample(examples, round(_MISSPELT_SHARE * len(examples)))
        typos = np.random.default_rng(seed)
        copies += [(with_typos(words, typos), tags) for words, tags in chosen]
    return copies


def with_replaced_mentions(examples: Sequence[TaggedSentence], seed: int) -> list[TaggedSentence]:
    """Copies in which entities give way to others of their type (Dai and Adel 2020), so that context must be read."""
    mentions = defaultdict(list)
    for words, tags in examples:
        for label, first, last in spans_of(tags):
            mentions[label].append(TaggedSentence(words[first : last + 1], tags[first : last + 1]))
    with_entities = [example for example in examples if spans_of(example.tags)]
    wanted = max(_MIN_SENTENCES_WITH_COPIES - len(examples), _MIN_COPIES * len(examples))
    draw = random.Random(seed)
    draw.shuffle(with_entities)

    copies = []
    for example in (with_entities * _MAX_COPIES)[:wanted]:
        words = list(example.words)
        tags = list(example.tags)
        for label, first, last in reversed(spans_of(example.tags)):
            if draw.random() < _REPLACED_SHARE:
                mention = draw.choice(mentions[label])
                words[first : last + 1] = mention.words
                tags[first : last + 1] = mention.tags
        copies.append(TaggedSentence(words, tags))
    return copies


def suits_case_augmentation(examples: Sequence[TaggedSentence]) -> bool:
    """Not where the text has only one case, nor where case decides the label, as in truecasing."""
    pairs = Counter(pair for words, tags in examples for pair in zip(words, tags, strict=True))
    has_entities = marks_entities({tag for _, tag in pairs})

    def errors(feature_of: Callable[[str], object]) -> int:
        """Of a tagger that gives each value of this feature its commonest tag."""
        counts: Counter[tuple[object, str]] = Counter()
        for (word, tag), count in pairs.items():
            counts[feature_of(word), tag] += count
        commonest = {feature: count for (feature, _), count in reversed(counts.most_common())}
        return counts.total() - sum(commonest.values())

    text = "".join(word for word, _ in pairs)
    baseline = errors(lambda _: None)
    if text in (text.lower(), text.upper()) or errors(str.lower) - errors(str) > _MAX_DECIDED_BY_CASE * baseline:
        return False
    by_shape = errors(lambda word: (word.islower(), word.istitle(), word.isupper()))
    return has_entities or by_shape > (1 - _MIN_DECIDED_BY_SHAPE) * baseline
