"""The one reader of text to embed, score, predict or pre-train on."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice

from ..errors import ElmoError
from ..files.reading import MAX_JSON_LINE_CHARACTERS, MAX_LINE_CHARACTERS, StrPath, name_of, read_lines, suffix_of
from ..progress import say
from .column_layout import is_header
from .delimited import split_line
from .labelled import without_fasttext_labels
from .records import is_parquet
from .tagged_columns import ColumnFile, RawSentence
from .tagged_tables import TaggedTable
from .text_formats import LINES_TO_JUDGE, format_of
from .text_records import TextRecord, fasta_records, paragraph_records
from .text_tables import choices_for, open_text_table, table_records
from .treebank import phrases_of

FORMATS = ("lines", "paragraphs", "table", "json", "conll", "fasta")


def read_texts(
    path: StrPath,
    *,
    format: str | None = None,
    column: str | int | None = None,
    encoding: str | None = None,
    language: str | None = None,
) -> Iterator[TextRecord]:
    """Read the texts of a file, in order, as the `elmo` commands do.

    Args:
        path: The file, perhaps compressed, or "-" for standard input.
        format: "lines", "paragraphs", "table", "json", "conll" or "fasta". By default the file's extension or its
            first lines decide, and what could be plain sentences is read as lines.
        column: The name, or the number from 0, of the column that has the text, if it is not a usual one.
        encoding: If it is not UTF-8 or UTF-16.
        language: For "paragraphs": a code such as "de", whose abbreviations then end no sentence.

    Returns:
        A `TextRecord` for each line, row, sentence or sequence. One without text keeps its place.

    Raises:
        ElmoError: If the file cannot be read in that format, or could be read in two ways.

    Example:
        >>> [record.text for record in read_texts("reviews.csv", column="review")]  # doctest: +SKIP
    """
    return iter(TextFile(path, format, [] if column is None else [str(column)], encoding, language))


class TextFile:
    """The records of a file, which can be gone through once.

    Args:
        counts: How many texts a record may have.
        task: That of the model which is to predict on it. Its texts are not normalised, so that offsets are the file's.

    Attributes:
        format: The one that was given, or found.
        column_file: Once its records have been read, a CoNLL file, which can write itself with another column.
    """

    def __init__(
        self,
        path: StrPath,
        format: str | None = None,
        columns: Sequence[str] = (),
        encoding: str | None = None,
        language: str | None = None,
        counts: tuple[int, ...] = (1,),
        task: str | None = None,
    ) -> None:
        if format not in (None, *FORMATS):
            raise ElmoError(f"format must be one of {', '.join(FORMATS)}, but is {format!r}.")
        self._path, self._name, self._columns, self._language = path, name_of(path), list(columns), language
        self._counts, self._task = counts, task
        self.column_file: ColumnFile | None = None

        is_json = format == "json" or (format is None and suffix_of(path) == ".json")
        limit = MAX_JSON_LINE_CHARACTERS if is_json else MAX_LINE_CHARACTERS
        normalize = task is None and format != "paragraphs"
        lines = iter(()) if is_parquet(path) else read_lines(path, encoding, normalize=normalize, most_characters=limit)
        self._head: list[str] = list(islice(lines, 0 if format == "lines" else LINES_TO_JUDGE))
        self._lines = chain(self._head, lines)
        self.format = format or self._found_format()
        if is_parquet(path) and self.format != "table":
            raise ElmoError(f"{self._name} is a Parquet file, which can only be read as a table.")

    def _found_format(self) -> str:
        found, lines = format_of(self._path, self._head), [line for line in self._head if line.strip()]
        if found == "lines" and self._columns and any("\t" in line or "," in line for line in lines[:1]):
            return "table" if self._columns != ["text"] else found  # which also names the column of a data set
        if found == "table" and 1 not in self._counts and not self._columns and lines:
            has_two_cells = all(line.count("\t") == 1 for line in lines)
            names = {name for choice in choices_for([], (2,), False) for column in choice for name in column.names}
            if has_two_cells and lines[0].split("\t")[0].strip('" ').casefold() not in map(str.casefold, names):
                return "lines"
        return found

    def __iter__(self) -> Iterator[TextRecord]:
        if 1 not in self._counts and self.format not in ("lines", "table", "json"):
            raise ElmoError(f"This model reads two texts, and {self._name} has one in each record.")
        if self.format in ("table", "json"):
            return self._of_table()
        if self.format == "conll":
            return self._of_conll()
        if self.format == "paragraphs":
            return paragraph_records(self._lines, self._language, whole=self._task == "coref")
        if self.format != "lines":
            say(f"{self._name}: read as {self.format}. For plain lines, add --format lines.")
        if self.format == "fasta":
            return fasta_records(self._lines, self._name)
        return (self._of_line(line, number) for number, line in enumerate(self._lines))

    def _of_line(self, line: str, number: int) -> TextRecord:
        place = f"{self._name}, line {number + 1}"
        if self.format == "trees":
            return TextRecord([*phrases_of(line, place)][-1][0] if line.strip() else "", number)
        if self.format == "fasttext":
            return TextRecord(without_fasttext_labels(line), number)
        if 1 in self._counts or not line.strip():
            return TextRecord(line, number)
        if line.count("\t") != 1:
            raise ElmoError(f"{place} must have two texts with a tab between them, the question or premise first.")
        first, second = line.split("\t")
        return TextRecord(first, number, pair=second)

    def _of_table(self) -> Iterator[TextRecord]:
        first = next((line for line in self._head if line.strip()), "")
        if not (first or is_parquet(self._path)):
            return iter(())
        headers = [split_line(first, separator) for separator in ",;\t"] if self.format == "table" else []
        has_tagged_words = any(
            is_header(cells) and {"word", "token"} & set(map(str.casefold, cells)) for cells in headers
        )
        if has_tagged_words and not self._columns and 1 in self._counts:
            tagged = TaggedTable(self._path, list(self._lines), None, None, tags_optional=True)
            return self._of_sentences(tagged.sentences, tagged.layout)
        choices = choices_for(self._columns, self._counts, self._task == "qa")
        table = open_text_table(self._path, self._lines, choices, self.format == "json", may_guess=not self._columns)
        return table_records(table, self._name)

    def _of_conll(self) -> Iterator[TextRecord]:
        lines, word = list(self._lines), next(iter(self._columns), None)
        if not any(map(str.strip, lines)):
            return iter(())
        try:  # knowing the tags helps to tell a hashtag from a comment
            self.column_file = ColumnFile(lines, self._name, word)
        except ElmoError:
            self.column_file = ColumnFile(lines, self._name, word, needs_tags=False)
        return self._of_sentences(self.column_file.sentences, str(self.column_file.layout))

    def _of_sentences(self, sentences: list[RawSentence], layout: str) -> Iterator[TextRecord]:
        say(f"{self._name}: read as {layout.partition(', and ')[0]}. For plain lines, add --format lines.")
        texts = [sentence.words for sentence in sentences]
        if self._task == "coref":
            documents = groupby(sentences, lambda sentence: sentence.document)
            texts = [[word for sentence in some for word in sentence.words] for _, some in documents]
        return (TextRecord(words, number) for number, words in enumerate(texts))
