"""Tagged sentences from any format, with the checks that catch a column taken for another."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import ElmoError
from ..files.reading import StrPath, is_json_object, name_of, read_lines, suffix_of
from ..progress import say
from ..text.tag_schemes import from_iob2, is_span_scheme, is_span_tag, marks_of, to_iob2
from .column_layout import is_header
from .delimited import split_line
from .labelled_file import LabelledFile
from .records import is_parquet
from .table_columns import MOST_LINES_ABOVE_HEADER, is_number
from .tagged_columns import ColumnFile, RawSentence
from .tagged_tables import TaggedTable

_NEARLY_ALL = 0.9
_MOST_TAGS_UNJUDGED = 20  # a short file may well have as many parts of speech as words
_LONG_SENTENCE = 2000  # words


class TaggedSentence(NamedTuple):
    """An example for a tagger: a tag for each word."""

    words: list[str]
    tags: list[str]


def read_tagged(
    path: StrPath,
    *,
    tag_column: int | str | None = None,
    word_column: int | str | None = None,
    encoding: str | None = None,
) -> list[TaggedSentence]:
    """Read a file with a word a line, such as CoNLL's or CoNLL-U, or a table of words and tags.

    Args:
        tag_column, word_column: A name, or a number from 0. By default the file's header or its layout decides.
        encoding: If it is not UTF-8 or UTF-16.

    Returns:
        The sentences. Span tags of any scheme come out as IOB2.

    Raises:
        ElmoError: If two columns could be the tags, a tag is mistyped, or many lines don't fit the columns.
    """
    return open_tagged(path, tag_column=tag_column, word_column=word_column, encoding=encoding).examples


def open_tagged(
    path: StrPath,
    *,
    tag_column: int | str | None = None,
    word_column: int | str | None = None,
    encoding: str | None = None,
    strip_prefix: str | None = None,
    labels_optional: bool = False,
) -> LabelledFile[TaggedSentence]:
    name, lines = name_of(path), [] if is_parquet(path) else list(read_lines(path, encoding))
    word, tag = (None if column is None else str(column) for column in (word_column, tag_column))
    source: ColumnFile | TaggedTable
    if _is_table(path, lines):
        source = TaggedTable(path, lines, word, tag, labels_optional)
    else:
        source = ColumnFile(lines, name, word, tag)
        if source.layout.word and not source.layout.is_conllu and word is None:
            say(f"{name}: read as {source.layout}")

    sentences = source.sentences
    all_tags = {tag for sentence in sentences for tag in sentence.tags}
    has_labels = bool(all_tags - {"_"})
    if not sentences:
        raise ElmoError(f"{name} has no tagged words.")
    if not (has_labels or labels_optional):
        raise ElmoError(f"{name}, {sentences[0].places[0]} has no tag column. Separate columns with tabs or spaces.")
    _check_scheme(name, sentences)
    _warn_of_misreading(name, sentences, strip_prefix)

    has_spans = has_labels and is_span_scheme(all_tags)
    examples = [
        TaggedSentence([word.removeprefix(strip_prefix or "") for word in words], to_iob2(tags) if has_spans else tags)
        for _, words, tags, _ in sentences
    ]

    def write(path: Path, predictions: Sequence[Sequence[str]]) -> None:
        if has_spans and is_span_scheme({tag for tags in predictions for tag in tags}):
            marks = marks_of([sentence.tags for sentence in sentences])
            predictions = [from_iob2(to_iob2(tags), marks) for tags in predictions]
        source.write(path, predictions)

    documents = [sentence.document for sentence in sentences]
    return LabelledFile(name, examples, str(source.layout), source.suffix, write, documents, has_labels)


def _is_table(path: StrPath, lines: list[str]) -> bool:
    first = next((line for line in lines if line.strip()), "")
    if is_parquet(path) or is_json_object(first) or suffix_of(path) in (".json", ".jsonl"):
        return True
    if any(is_header(split_line(line, mark)) for line in lines[: MOST_LINES_ABOVE_HEADER + 1] for mark in ",;"):
        return True
    # Under a header with tabs, blank lines end the sentences, unless a column names them or a cell holds a whole one.
    if is_header(first.split("\t")):
        return all(map(str.strip, lines[1:-1]))
    return suffix_of(path) == ".csv" and all("," in line or ";" in line for line in lines if line.strip())


def _check_scheme(name: str, sentences: list[RawSentence]) -> None:
    """One mistyped tag must not turn entities into parts of speech."""
    tags = [pair for sentence in sentences for pair in zip(sentence.places, sentence.tags, strict=False)]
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
    if len(words) > 1 and sum(map(is_number, words)) >= _NEARLY_ALL * len(words):
        say(f"{name}: the words are nearly all numbers. If they are in another column, name it with --word_column.")
    if len(tags) > max(len(set(words)) / 2, _MOST_TAGS_UNJUDGED):
        say(f"{name}: the tags are nearly all different. If they are in another column, name it with --tag_column.")
    if tags and all(map(str.isdecimal, tags)):
        say(f"{name}: the tags are numbers, which mark no entities. For entity F1, write them as names, like B-PER.")
    if (longest := max(len(sentence.words) for sentence in sentences)) > _LONG_SENTENCE:
        say(f"{name}: a sentence has {longest:,} words. Are the blank lines between sentences missing?")
    language, colon, _ = words[0].partition(":")
    is_a_prefix = colon and language.isalpha() and len(words) > 1 and all(w.startswith(language + colon) for w in words)
    if is_a_prefix and not strip_prefix:
        say(f"{name}: all the words begin with {language}: and are read so. --strip_prefix {language}: takes it off.")
