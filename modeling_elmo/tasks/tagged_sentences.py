"""From records of tagged words to a tagger's examples in IOB2, with checks that catch a column taken for another."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ..errors import ElmoError
from ..formats.annotated_copies import write_tags
from ..formats.cells import is_number
from ..formats.inputs import InputFile
from ..formats.records import UNLABELLED, TextRecord
from ..text.tag_schemes import from_iob2, is_span_scheme, is_span_tag, marks_entities, outside_tag, prefixes_of, to_iob2
from .examples import LabelledFile, TaggedSentence
from .labels import folded_label

logger = logging.getLogger(__name__)

_TWO_TAGS = re.compile(r"[BIESLU]-.*[,;|+#/ ][BIESLU]-.+|O[,;|+#/ ]+[BIESLU]-.+|[BIESLU]-.*[,;|+#/ ]O")
_MAX_NUMBER_SHARE = 0.9  # of the words
_MIN_TAGS_TO_WARN = 20  # a short file may well have as many parts of speech as words
_LONG_SENTENCE = 2000  # words


def tagged_sentences(file: InputFile, strip_prefix: str | None, labels_optional: bool) -> LabelledFile[TaggedSentence]:
    records = [record for record in file.sound_records() if record.text]
    if not records:
        raise ElmoError(f"{file.name} has no tagged words.")
    has_labels = bool(_tag_set(records) - {"_", UNLABELLED})
    if not (has_labels or labels_optional):
        place = file.layout.place_of(records[0])
        raise ElmoError(f"{file.name}, {place} has no tag column. Separate columns with tabs or spaces.")
    with_outside = _with_plain_outside(records)
    _check_scheme(file, with_outside)
    _warn_of_misreading(file.name, with_outside, strip_prefix)

    has_spans = has_labels and is_span_scheme(_tag_set(with_outside))
    examples = []
    for record in with_outside:
        words = [word.removeprefix(strip_prefix or "") for word in record.text]
        tags = list(record.tags)
        examples.append(TaggedSentence(words, _as_iob2(tags) if has_spans else tags))
    return LabelledFile(file, records, examples, [record.document for record in records], has_labels)


def write_tagged(path: Path, file: LabelledFile[TaggedSentence], predictions: Sequence[Sequence[str]]) -> None:
    """In the file's own scheme, and with its own name for O."""
    gold = [record.tags for record in _with_plain_outside(file.records)]
    all_tags = {tag for tags in (*gold, *predictions) for tag in tags}
    if file.has_labels and is_span_scheme(all_tags):
        prefixes = prefixes_of(gold)
        predictions = [from_iob2(to_iob2(tags), prefixes) for tags in predictions]
    outside = _name_of_outside(file.records)
    write_tags(
        path, file.input, file.records, [[outside if tag == "O" else tag for tag in tags] for tags in predictions]
    )


def _tag_set(records: Sequence[TextRecord]) -> set[str]:
    return {tag for record in records for tag in record.tags}


def _name_of_outside(records: Sequence[TextRecord]) -> str:
    """Beside bare types such as PERSON, OTHER is O if most words have it. If few do, it is a class like any other."""
    counts = Counter(tag for record in records for tag in record.tags if tag != UNLABELLED)
    has_bare_types = "O" not in counts and len(counts) > 1 and marks_entities({*counts, "O"})
    if has_bare_types and counts["OTHER"] > counts.total() / 2:
        return "OTHER"
    return outside_tag(set(counts))


def _with_plain_outside(records: Sequence[TextRecord]) -> Sequence[TextRecord]:
    """With O for its other names. Beside tags such as B-PER, no label at all means no entity too."""
    tags = _tag_set(records)
    outside = {_name_of_outside(records)}
    if any(tag[1:2] == "-" for tag in tags) and is_span_scheme(tags - outside - {UNLABELLED}):
        outside.add(UNLABELLED)
    if not tags & outside - {"O"}:
        return records
    return [record._replace(tags=["O" if tag in outside else tag for tag in record.tags]) for record in records]


def _as_iob2(tags: list[str]) -> list[str]:
    """An I-per continues a B-PER."""
    respelt = tags[:1]
    for tag in tags[1:]:
        previous_type = respelt[-1][1:]
        if tag[:1] in "IELM" and folded_label(tag[1:]) == folded_label(previous_type):
            tag = tag[:1] + previous_type
        respelt.append(tag)
    return to_iob2(respelt)


def _check_scheme(file: InputFile, records: Sequence[TextRecord]) -> None:
    """One mistyped tag must not turn entities into parts of speech."""
    counts = Counter(tag for record in records for tag in record.tags)

    def fault(tag: str, message: str) -> ElmoError:
        record = next(record for record in records if tag in record.tags)
        if record.word_places:
            record = record._replace(place=record.word_places[record.tags.index(tag)])
        return ElmoError(f"{file.name}, {file.layout.place_of(record)} has {message}.")

    for tag in filter(_TWO_TAGS.fullmatch, counts):
        raise fault(tag, f"several tags in one cell, {tag!r:.40}. Keep only the outer entity's")
    odd = [tag for tag in counts if not is_span_tag(tag)]
    if not (odd and any(tag.startswith(("B-", "I-")) for tag in counts)):
        return
    if odd[0] in ("0", "o"):
        raise fault(odd[0], f"the tag {odd[0]!r}, where a word outside spans needs the letter O")
    if sum(counts[tag] for tag in odd) < counts.total() / 2:
        raise fault(odd[0], f"the tag {odd[0]!r}, where the others are like O, B-PER and I-PER")


def _warn_of_misreading(name: str, records: Sequence[TextRecord], strip_prefix: str | None) -> None:
    words = [word for record in records for word in record.text]
    tags = _tag_set(records)
    if len(words) > 1 and sum(map(is_number, words)) >= _MAX_NUMBER_SHARE * len(words):
        logger.warning(f"{name}: the words are nearly all numbers. If they are in another column, give --text-column.")
    if len(tags) > max(len(set(words)) / 2, _MIN_TAGS_TO_WARN):
        logger.warning(f"{name}: the tags are nearly all different. If they are elsewhere, give --label-column.")
    if tags and all(map(str.isdecimal, tags)):
        logger.warning(f"{name}: the tags are numbers, which mark no entities. For entity F1, write them like B-PER.")
    longest = max(len(record.text) for record in records)
    if longest > _LONG_SENTENCE:
        logger.warning(f"{name}: a sentence has {longest:,} words. Are the blank lines between sentences missing?")
    language, colon, _ = words[0].partition(":")
    prefix = language + colon
    is_prefixed = colon and language.isalpha() and len(words) > 1 and all(word.startswith(prefix) for word in words)
    if is_prefixed and not strip_prefix:
        logger.warning(f"{name}: all the words begin with {prefix} and are read so. --strip-prefix {prefix} drops it.")
