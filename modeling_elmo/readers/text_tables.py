"""The texts of a table or of JSON, with their ids, to embed or to predict on."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from ..errors import ElmoError
from ..files.reading import StrPath, is_json_object, name_of, parse_json
from ..progress import printable, say
from .labelled import PAIR_NAMES, TEXT_NAMES, as_text
from .skipping import Skipped
from .squad import flat_questions
from .table_columns import Choice, Column, MissingColumnsError, is_number, plain_name
from .tables import Table, is_missing, open_table, table_of_records
from .text_formats import LINES_TO_JUDGE
from .text_records import TextRecord

_ID_NAMES = ("id", "idx", "uid", "guid", "pairid", "pair_id", "doc_id", "index")
_SINGLES = (*TEXT_NAMES, "tokens", "words")
_QUESTION = ("question", "context")
_ROWS_BETWEEN_CHECKS = 10_000  # so that a long file that is misread fails early


def choices_for(columns: Sequence[str], counts: tuple[int, ...], is_reader: bool) -> list[Choice]:
    """The columns that may hold a model's texts, the best first."""
    if columns and len(columns) not in counts:
        raise ElmoError(f"--column is given {len(columns)} times, but this reads {counts[0]} of them.")
    singles: list[tuple[str, ...]] = [(name,) for name in _SINGLES]
    names = [_QUESTION, *PAIR_NAMES] if is_reader else [*PAIR_NAMES, *singles, _QUESTION]
    fitting = [columns] if columns else [some for some in names if len(some) in counts]
    return [[Column("--column", [name]) for name in some] for some in fitting]


def open_text_table(
    path: StrPath, lines: Iterable[str], choices: list[Choice], is_json: bool, may_guess: bool
) -> Table:
    """`may_guess` takes columns of other names, if the table has no others that hold text."""
    lines = iter(lines)
    head = list(islice(lines, LINES_TO_JUDGE))
    first = next((line for line in head if line.strip()), "")
    if is_json and (not is_json_object(first) or _is_whole_document(first)):
        return _of_json_document(path, [*head, *lines], choices)
    # JSON Lines are read as they come, and their first line decides. Other tables are read whole.
    is_streamed = is_json_object(first)
    head += [] if is_streamed else lines
    try:
        return open_table(path, chain(head, lines), choices)
    except MissingColumnsError as error:
        guess = may_guess and _columns_of_text(path, head)
        if not guess or len(guess) not in set(map(len, choices)):
            raise ElmoError(f"{error} For plain lines, add --format lines.") from error
        return open_table(path, chain(head, lines), [guess])


def _is_whole_document(line: str) -> bool:
    return isinstance(parse_json(line, "").get("data"), list)


def _of_json_document(path: StrPath, lines: list[str], choices: list[Choice]) -> Table:
    """An array of objects or of strings, one object, or SQuAD's articles."""
    name = name_of(path)
    items = parse_json("\n".join(lines), name)
    if isinstance(items, dict):
        items = items["data"] if isinstance(items.get("data"), list) else [items]
    if not isinstance(items, list):
        raise ElmoError(f"{name} holds neither an array nor an object.")
    if items and isinstance(items[0], dict) and "paragraphs" in items[0]:
        try:
            items = [question for _, question in flat_questions(items)]
        except (KeyError, TypeError) as error:
            raise ElmoError(f"{name} is not in SQuAD's format ({error}).") from error
    records = ((f"record {i}", {"text": item} if isinstance(item, str) else item) for i, item in enumerate(items, 1))
    return table_of_records(".json", records, name, choices)


def _columns_of_text(path: StrPath, head: list[str]) -> Choice:
    """Those in which most cells have several words."""
    try:
        table = open_table(path, head, [[Column("", ["0"])]])
        rows = list(islice(table.rows, LINES_TO_JUDGE))
    except ElmoError:
        return []
    keys = list(rows[0].record) if rows and not any(row.problem for row in rows) else []
    cells = {place: [row.record.get(key) for row in rows] for place, key in enumerate(keys)}
    places = [place for place, some in cells.items() if sum(map(_has_words, some)) >= len(some) / 2]
    if not table.has_header and _may_be_sentences(head):
        return []
    return [Column("--column", [str(place)]) for place in places or range(len(keys) == 1)]


def _may_be_sentences(lines: list[str]) -> bool:
    """As in "Well, it rained.", where the comma is no separator."""
    return all(", " in line and not is_number(line.partition(",")[0].strip('"')) for line in lines if line.strip())


def _has_words(cell: Any) -> bool:
    return isinstance(cell, str) and " " in cell.strip() and any(map(str.isalpha, cell))  # and so is no date


def table_records(table: Table, name: str) -> Iterator[TextRecord]:
    """A row that cannot be read keeps its place, with no text, so that record i is always row i."""
    if table.format != ".jsonl" or plain_name(table.columns[0]) != "text":
        say(printable(f"{name}: read as {table}, with the text in {' and '.join(table.columns)}"))
    skipped, count = Skipped(name, outcome="kept the place, with no text, of"), 0
    for count, row in enumerate(table.rows, 1):
        texts = [as_text(value) for value in row.values]
        if row.problem or None in texts:
            skipped.faulty(f"{row.place} {row.problem or 'has an object where a text should be'}")
            texts = [""] * len(table.columns)
        elif None in row.values:
            skipped.missing(f"{row.place} has no text")
        if count % _ROWS_BETWEEN_CHECKS == 0:
            skipped.check(count)
        keys = {plain_name(key): key for key in reversed(row.record)}
        identifier = next((row.record[keys[key]] for key in _ID_NAMES if key in keys), None)
        number = int(row.place.split()[1]) - 1 if table.format == ".jsonl" else count - 1
        first, *second = (list(text) if isinstance(text, tuple) else text or "" for text in texts)
        yield TextRecord(first, number, _as_json(identifier), pair=next(iter(second), None))
    skipped.report(count)


def _as_json(identifier: Any) -> Any:
    if is_missing(identifier):
        return None
    return identifier if isinstance(identifier, str | int | float | list | dict) else str(identifier)
