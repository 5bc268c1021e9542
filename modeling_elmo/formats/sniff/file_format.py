"""A file's format: by its content, and then by its extension. Whatever could be plain sentences is lines."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...errors import ElmoError
from ...files.reading import parse_json
from ..cells import is_number, plain_name
from ..layout import SUFFIXES, TABLE_FORMATS
from ..options import FORMATS, Format, LayoutOptions, Schema
from ..source import DATASET_PREFIX, Source
from ..squad import is_article
from ..standoff import brat_files
from ..tables import class_folders
from ..text import FASTTEXT_LABEL
from .columns import records_key
from .conll import looks_like_conll
from .grid import DELIMITERS, looks_like_table
from .names import TEXT_HEADINGS
from .thresholds import JSON_SAMPLE_CHARACTERS, JSON_SAMPLE_LINES, MAJORITY, NEARLY_ALL, SAMPLE_SIZE

BINARY_FORMATS: tuple[Format, ...] = ("parquet", "workbook", "spacy")

_STARTS_WITH_AN_OBJECT = re.compile(r'\s*\[?\s*\{\s*"[^"]*"\s*:')
_RESIDUES = re.compile(r"[A-Z*-]+|[acgtunACGTUN]+")
_TREE = re.compile(r"\s*\([ \t]*([^()\s]+)[ \t]+[^\s].*\)\s*$")
_SPLITS = {"train", "training", "test", "dev", "valid", "validation", "val"}


def sniff_format(source: Source, options: LayoutOptions, schema: Schema) -> Format:
    asked = options.format
    if asked not in (None, *FORMATS):
        raise ElmoError(f"format must be one of {', '.join(FORMATS)}, but is {asked!r}.")
    if asked == "paragraphs" and (options.columns or options.text_column_name):
        asked = "table"  # whose cells have the paragraphs

    if str(source.path).startswith(DATASET_PREFIX):
        return "dataset"
    if container := _container_format(source):
        if asked not in (None, container) and not (asked == "table" and container in TABLE_FORMATS):
            raise ElmoError(f"{source.name} can only be read as {container}, not as {asked}. Leave out --format.")
        return container
    if asked == "table":
        return _json_format(source, options) if _looks_like_json(source) else "csv"
    if asked == "json":
        return _json_format(source, options)
    return asked or _text_format(source, options, schema)


def _container_format(source: Source) -> Format | None:
    """That of a folder or a binary file, which have no lines to look at."""
    if source.is_folder:
        return _folder_format(source)
    return next((name for name in BINARY_FORMATS if source.suffix in SUFFIXES[name]), None)


def is_saved_dataset(folder: Path) -> bool:
    names = {path.name for path in folder.iterdir()}
    return "dataset_dict.json" in names or {"dataset_info.json", "state.json"} <= names


def _folder_format(source: Source) -> Format:
    if is_saved_dataset(Path(source.path)):
        return "dataset"
    if brat_files(source):
        return "brat"
    folders = class_folders(Path(source.path))
    if not folders:
        raise ElmoError(f"{source.name} is a folder, but has no .ann files, saved data set or folder for each class.")
    if {folder.name.lower() for folder in folders} <= _SPLITS:
        raise ElmoError(f"The folders in {source.name} are splits, not classes. Give one, such as {folders[0]}.")
    return "folders"


def filled_sample(source: Source) -> list[str]:
    """The first lines, less the blank ones."""
    return list(filter(str.strip, source.head(SAMPLE_SIZE).lines()))


def _text_format(source: Source, options: LayoutOptions, schema: Schema) -> Format:
    if source.suffix in SUFFIXES["brat"]:
        return "brat"
    if _looks_like_json(source):
        return _json_format(source, options)
    if options.delimiter is not None:
        return "csv"
    lines = filled_sample(source)
    found = _by_content(source) or _by_suffix(source) or "lines"
    if _is_called_a_table(lines, options, schema):
        return "csv" if found == "lines" else found
    if found == "csv" and _is_plain_pairs(lines, schema):
        return "lines"
    return found


def _by_content(source: Source) -> Format | None:
    if not filled_sample(source):
        return None
    return next((name for name, test in _TESTS.items() if test(source.head(SAMPLE_SIZE))), None)


def _by_suffix(source: Source) -> Format | None:
    return next((name for name, suffixes in SUFFIXES.items() if source.suffix in suffixes), None)


def _is_called_a_table(lines: list[str], options: LayoutOptions, schema: Schema) -> bool:
    """By a flag that only a table has a use for. `text` also names the column of the data sets beside a plain file."""
    if options.header and not schema.all_columns:
        return True
    named = {*options.columns, options.text_column_name, options.label_column_name} - {None, "text"}
    return bool(named and lines) and any(delimiter in lines[0] for delimiter in DELIMITERS)


def _is_plain_pairs(lines: list[str], schema: Schema) -> bool:
    """For a model of pairs: whether each line is two texts with a tab between them, under no header."""
    if 1 in schema.text_counts or not lines or any(line.count("\t") != 1 for line in lines):
        return False
    return plain_name(lines[0].partition("\t")[0].strip('"')) not in TEXT_HEADINGS


def _looks_like_json(source: Source) -> bool:
    start = "".join(line[:JSON_SAMPLE_CHARACTERS] for line in filled_sample(source)[:JSON_SAMPLE_LINES])
    return source.suffix in SUFFIXES["json"] or bool(_STARTS_WITH_AN_OBJECT.match(start))


def _json_format(source: Source, options: LayoutOptions) -> Format:
    """JSON Lines, if the first line is a whole row."""
    with suppress(ElmoError):
        first = parse_json("".join(filled_sample(source)[:1]), "")
        holds_rows = options.records or records_key([first]) or is_article(first)
        if isinstance(first, dict) and not (holds_rows or isinstance(first.get("data"), list)):
            return "jsonl"
    return "json"


def _looks_like_fasta(head: Source) -> bool:
    lines = filled_sample(head)
    sequences = [line.strip() for line in lines if not line.startswith(">")]
    return lines[0].startswith(">") and bool(sequences) and all(map(_RESIDUES.fullmatch, sequences))


def _looks_like_rasa(head: Source) -> bool:
    lines = filled_sample(head)
    return "nlu:" in map(str.rstrip, lines) and any(line.lstrip().startswith("- intent:") for line in lines)


def _looks_like_webanno(head: Source) -> bool:
    return filled_sample(head)[0].startswith("#FORMAT=WebAnno TSV 3")


def _looks_like_fasttext(head: Source) -> bool:
    return bool(FASTTEXT_LABEL.match(filled_sample(head)[0].lstrip()))


def _looks_like_trees(head: Source) -> bool:
    """Asides in brackets look like trees too. Real ones are nested, or have labels that are numbers or recur."""
    lines = filled_sample(head)
    trees = [tree for line in lines if (tree := _TREE.match(line))]
    labels = [tree[1] for tree in trees]
    are_nested = all(tree[0].rstrip().endswith("))") for tree in trees)
    are_labels = all(map(is_number, labels)) or len(set(labels)) <= MAJORITY * len(labels)
    return len(trees) >= NEARLY_ALL * len(lines) and (are_nested or are_labels)


# In the order in which they are tried. Each gets a head that has some text, and none may pass plain sentences.
_TESTS: dict[Format, Callable[[Source], bool]] = {
    "fasta": _looks_like_fasta,
    "rasa": _looks_like_rasa,
    "webanno": _looks_like_webanno,
    "conll": looks_like_conll,
    "csv": looks_like_table,
    "fasttext": _looks_like_fasttext,
    "trees": _looks_like_trees,
}
