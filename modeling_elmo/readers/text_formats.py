"""Which format a file of text has, by its extension or else by its first lines."""

import re

from ..files.reading import StrPath, is_json_object, suffix_of
from ..text.tag_schemes import is_span_tag
from .column_layout import is_header
from .columns import DOCUMENT_START, declared_columns
from .delimited import SEPARATORS, split_line
from .labelled import PAIR_NAMES, TEXT_NAMES, is_fasttext
from .table_columns import plain_name
from .treebank import is_tree

LINES_TO_JUDGE = 50
CONLL_SUFFIXES = (".conll", ".conllu", ".conllup", ".conllx", ".gold_conll", ".iob", ".iob2", ".bio", ".bmes")

_SUFFIXES = {
    **dict.fromkeys(CONLL_SUFFIXES, "conll"),
    **dict.fromkeys((".fasta", ".fa", ".faa", ".fna", ".fas"), "fasta"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".parquet", ".pq"), "table"),
}
_HEADER_NAMES = {*TEXT_NAMES, "question", *(plain_name(first) for first, _ in PAIR_NAMES)}
_JSON_ARRAY = re.compile(r'\[?\s*\{\s*"[^"]*"\s*:')
_RESIDUES = re.compile(r"[A-Z*-]+|[acgtunACGTUN]+")


def format_of(path: StrPath, head: list[str]) -> str:
    """One of --format's choices, or "trees" or "fasttext". Whatever could be plain sentences is "lines"."""
    lines, suffix = [line for line in head if line.strip()], suffix_of(path)
    if suffix in _SUFFIXES:
        return _SUFFIXES[suffix]
    if not lines:
        return "lines"
    if is_json_object(lines[0]) or _JSON_ARRAY.match("".join(lines[:3]).lstrip()):
        return "json"
    if _is_conll(head):
        return "conll"
    if suffix in (".csv", ".tsv") or _has_header(lines):
        return "table"
    if _is_fasta(lines):
        return "fasta"
    if all(is_tree(line) and line.count("(") == line.count(")") > 1 and line.rstrip()[-2:] == "))" for line in lines):
        return "trees"
    return "fasttext" if is_fasttext(lines[0]) else "lines"


def _is_fasta(lines: list[str]) -> bool:
    sequences = [line.strip() for line in lines if not line.startswith(">")]
    return lines[0].startswith(">") and bool(sequences) and all(map(_RESIDUES.fullmatch, sequences))


def _has_header(lines: list[str]) -> bool:
    """A usual name for a column of text, among names without spaces, above rows of the same width."""
    for separator in SEPARATORS:
        header = lines[0].replace('"', "").split(separator)
        is_named = len(header) > 1 and _HEADER_NAMES & set(map(plain_name, header))
        if is_named and not any(" " in name for name in header):
            return sum(len(split_line(line, separator)) == len(header) for line in lines) > len(lines) / 2
    return False


def _is_conll(head: list[str]) -> bool:
    lines = [line for line in head if line.strip()]
    if declared_columns(lines) or lines[0].startswith((DOCUMENT_START, "#begin document")):
        return True
    if is_header(lines[0].split("\t")):
        return len(lines) < len(head) - 1 and all(" " not in line for line in lines)
    rows = [line.split() for line in lines if not line.startswith("#")]
    if not rows:
        return False
    widths = set(map(len, rows))
    if min(widths) >= 8 and all(re.fullmatch(r"[0-9][-.0-9]*", cells[0]) for cells in rows):  # CoNLL-U, or a count
        return all(line.count("\t") >= 7 for line in lines if not line.startswith("#"))
    if len(widths) > 1 or min(widths) < 2:
        return False
    has_spans = any(map(_holds_span_tags, zip(*rows, strict=True)))
    has_breaks = any(not line.strip() for line in head[1:-1])
    return has_spans or (has_breaks and all("\t" in line for line in lines if not line.startswith("#")))


def _holds_span_tags(column: tuple[str, ...]) -> bool:
    """Words such as I-95 and U-turn look like tags too. Real ones stand beside an O, or share a type."""
    types = [cell.partition("-")[2] for cell in column if "-" in cell]
    return bool(types) and all(map(is_span_tag, column)) and ("O" in column or len(set(types)) < len(types))
