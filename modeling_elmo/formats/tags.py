"""Tagged sentences from any format: what looks like tags, and the checks that catch a column taken for another."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import ElmoError
from ..text.tag_schemes import from_iob2, is_span_scheme, is_span_tag, prefixes_of, to_iob2
from .labels import folded_label, is_number
from .records import UNLABELLED, LabelledFile, TaggedSentence
from .source import NEARLY_ALL, Source
from .table import plain_name

logger = logging.getLogger(__name__)

WORD_NAMES = ("tokens", "words", "token", "word", "form", "text", "sentence")
TAG_NAMES = ("ner_tags", "tags", "labels", "ner", "ne", "namedentity", "tag", "label", "upos", "pos_tags", "pos")

# The Penn Treebank's and Universal Dependencies', less those for punctuation.
_PARTS_OF_SPEECH = {
    *"CC CD DT EX FW IN JJ JJR JJS LS MD NN NNS NNP NNPS PDT POS PRP PRP$ RB RBR RBS RP SYM TO UH".split(),  # noqa: SIM905
    *"VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB -LRB- -RRB- HYPH".split(),  # noqa: SIM905
    *"ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ VERB X".split(),  # noqa: SIM905
}
_TYPED_TAG = re.compile(r"[BIES]-[^\W\d_]{2,}")
OUTSIDE_NAMES = {"O", "OTHER", "-", "_"}
_TWO_TAGS = re.compile(r"[BIESLU]-.*[,;|+#/ ][BIESLU]-.+|O[,;|+#/ ]+[BIESLU]-.+|[BIESLU]-.*[,;|+#/ ]O")
_MIN_OUTSIDE_SHARE = 0.25  # of the words, which are in no entity
_MAX_TAGS_UNJUDGED = 20  # a short file may well have as many parts of speech as words
_LONG_SENTENCE = 2000  # words


class RawSentence(NamedTuple):
    """With its tags as the file spells them, or none."""

    document: object
    words: list[str]
    tags: list[str]
    places: list[str]  # of each word, for messages


def names_words_and_tags(header: Iterable[str]) -> bool:
    names = set(map(plain_name, header))
    return not names.isdisjoint(WORD_NAMES) and not names.isdisjoint(TAG_NAMES)


def looks_like_tags(column: Sequence[str]) -> bool:
    """Whether these cells are entity tags or parts of speech. Words such as I-95, and the B of Plan B, are not."""
    outside_tag = _outside_tag(set(column))
    others = [cell for cell in column if cell != outside_tag]
    outside, types = len(column) - len(others), [cell.partition("-")[2] for cell in others if "-" in cell]
    if types and all(map(is_span_tag, others)):
        return bool(outside) or len(set(types)) < len(types) or any(map(_TYPED_TAG.match, others))
    if outside >= max(1, _MIN_OUTSIDE_SHARE * len(column)):
        return outside > 1 or all(map(str.isupper, others))
    lettered = [cell for cell in column if any(map(str.isalnum, cell))]
    return bool(lettered) and sum(cell in _PARTS_OF_SPEECH for cell in lettered) >= NEARLY_ALL * len(lettered)


def _outside_tag(tags: set[str]) -> str:
    """Older corpora have another name for O."""
    others = [tag for tag in tags if not (is_span_tag(tag) and "-" in tag)]
    is_renamed = len(others) == 1 and others[0].upper() in OUTSIDE_NAMES and any(map(_TYPED_TAG.match, tags))
    return others[0] if is_renamed and others[0] != "o" else "O"


def tagged_file(
    source: Source,
    sentences: list[RawSentence],
    layout: str,
    suffix: str,
    write: Callable[[Path, Sequence[Sequence[str]]], None],
) -> LabelledFile[TaggedSentence]:
    """The sentences, checked, with span tags of any scheme as IOB2. Predictions get the file's own scheme."""
    name, prefix = source.name, source.options.strip_prefix
    all_tags = {tag for sentence in sentences for tag in sentence.tags}
    has_labels, outside = bool(all_tags - {"_", UNLABELLED}), _outside_tag(all_tags - {UNLABELLED})
    if any(tag[1:2] == "-" for tag in all_tags) and is_span_scheme(all_tags - {UNLABELLED, outside}):
        all_tags -= {UNLABELLED, outside}  # beside B-PER, no label means no entity
        sentences = [each._replace(tags=[tag if tag in all_tags else "O" for tag in each.tags]) for each in sentences]
    if not sentences:
        raise ElmoError(f"{name} has no tagged words.")
    if not (has_labels or source.options.labels_optional):
        raise ElmoError(f"{name}, {sentences[0].places[0]} has no tag column. Separate columns with tabs or spaces.")
    _check_scheme(name, sentences)
    _warn_of_misreading(name, sentences, prefix)

    has_spans = has_labels and is_span_scheme(all_tags)
    examples = [
        TaggedSentence([word.removeprefix(prefix or "") for word in words], _as_iob2(tags) if has_spans else tags)
        for _, words, tags, _ in sentences
    ]

    def write_in_own_scheme(path: Path, predictions: Sequence[Sequence[str]]) -> None:
        if has_spans and is_span_scheme({tag for tags in predictions for tag in tags}):
            prefixes = prefixes_of([sentence.tags for sentence in sentences])
            predictions = [from_iob2(to_iob2(tags), prefixes) for tags in predictions]
        write(path, [[outside if tag == "O" else tag for tag in tags] for tags in predictions])

    documents = [sentence.document for sentence in sentences]
    return LabelledFile(name, examples, layout, suffix, write_in_own_scheme, documents, has_labels)


def _as_iob2(tags: list[str]) -> list[str]:
    """An I-per continues a B-PER."""
    respelt = tags[:1]
    for tag in tags[1:]:
        previous_type = respelt[-1][1:]
        continues = tag[:1] in "IELM" and folded_label(tag[1:]) == folded_label(previous_type)
        respelt.append(tag[:1] + previous_type if continues else tag)
    return to_iob2(respelt)


def _check_scheme(name: str, sentences: list[RawSentence]) -> None:
    """One mistyped tag must not turn entities into parts of speech."""
    tags = [pair for sentence in sentences for pair in zip(sentence.places, sentence.tags, strict=False)]
    for place, tag in tags:
        if len(tag) > 3 and _TWO_TAGS.fullmatch(tag):
            raise ElmoError(f"{name}, {place} has several tags in one cell, {tag!r:.40}. Keep only the outer entity's.")
    odd = [(place, tag) for place, tag in tags if not is_span_tag(tag)]
    if not (odd and any(tag.startswith(("B-", "I-")) for _, tag in tags)):
        return
    place, tag = odd[0]
    if tag in ("0", "o"):
        raise ElmoError(f"{name}, {place} has the tag {tag!r}, where a word outside spans needs the letter O.")
    if len(odd) < len(tags) / 2:
        raise ElmoError(f"{name}, {place} has the tag {tag!r}, where the others are like O, B-PER and I-PER.")


def _warn_of_misreading(name: str, sentences: list[RawSentence], strip_prefix: str | None) -> None:
    words = [word for sentence in sentences for word in sentence.words]
    tags = Counter(tag for sentence in sentences for tag in sentence.tags)
    if len(words) > 1 and sum(map(is_number, words)) >= NEARLY_ALL * len(words):
        logger.info(
            f"{name}: the words are nearly all numbers. If they are in another column, name it with --text-column."
        )
    if len(tags) > max(len(set(words)) / 2, _MAX_TAGS_UNJUDGED):
        logger.info(
            f"{name}: the tags are nearly all different. If they are in another column, name it with --label-column."
        )
    if tags and all(map(str.isdecimal, tags)):
        logger.info(
            f"{name}: the tags are numbers, which mark no entities. For entity F1, write them as names, like B-PER."
        )
    if (longest := max(len(sentence.words) for sentence in sentences)) > _LONG_SENTENCE:
        logger.info(f"{name}: a sentence has {longest:,} words. Are the blank lines between sentences missing?")
    language, colon, _ = words[0].partition(":")
    is_a_prefix = colon and language.isalpha() and len(words) > 1 and all(w.startswith(language + colon) for w in words)
    if is_a_prefix and not strip_prefix:
        logger.info(
            f"{name}: all the words begin with {language}: and are read so. --strip-prefix {language}: takes it off."
        )
