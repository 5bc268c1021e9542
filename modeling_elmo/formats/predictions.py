"""What `elmo predict` writes, in the format that the output's extension names."""

from collections.abc import Iterable, Iterator
from itertools import chain, count, groupby, islice
from pathlib import Path
from typing import Any, TextIO

from ..errors import ElmoError
from ..files.reading import BOM, suffix_of
from ..files.writing import open_output, open_text, to_json
from ..text.split_text import SplitText
from .conll import Conll, conllu_line
from .delimited import write_delimited
from .parquet import write_parquet
from .records import TaggedSentence, TextRecord
from .source import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES, as_cell
from .table import without_formula
from .text_files import TextFiles
from .workbooks import write_workbook

Result = dict[str, Any]
Results = Iterable[tuple[TextRecord, Result]]

_FORMATS = {
    **dict.fromkeys(Conll.suffixes, "conll"),
    **dict.fromkeys(PARQUET_SUFFIXES, "parquet"),
    **{".conllu": "conllu", ".json": "array", ".jsonl": "json", ".ndjson": "json"},
    **{".csv": "csv", ".tsv": "tsv", ".xlsx": "xlsx"},
}
_NOT_WRITTEN = (*WORKBOOK_SUFFIXES, ".h5", ".hdf5", ".npy", ".xml", ".html", ".pdf", ".docx", ".zip", ".spacy", ".ann")
_MAY_BE_ASKED = {"json": ("json", "array"), "conll": ("conll", "conllu", "tsv")}  # by --output-format
_ANSWERS = ("entities", "tags", "label", "labels", "answer", "frames", "clusters")  # the first that a result has


def prediction_format(output: str, asked: str | None, task: str) -> str:
    """An extension that names no format, such as .txt, gets JSON Lines."""
    suffix = suffix_of(output)
    kind = _FORMATS.get(suffix)
    if kind is None and suffix in _NOT_WRITTEN:
        raise ElmoError(
            f"Predictions cannot be written as {suffix}. Choose .jsonl, .json, .csv, .tsv, .xlsx or .conll."
        )
    if kind and asked and kind not in _MAY_BE_ASKED[asked]:
        raise ElmoError(f"The name of {output} and --output-format {asked} disagree. Leave the flag out.")
    kind = asked if asked and kind in (None, "tsv") else kind or "json"
    if kind in ("conll", "conllu") and task != "ner":
        raise ElmoError("Only a tagger's results can be written as a column.")
    return kind


def write_predictions(tmp_path: Path | None, kind: str, files: TextFiles, results: Results) -> None:
    """Without a path, to standard output."""
    if tmp_path and kind in ("csv", "tsv", "xlsx", "parquet"):
        _write_table(tmp_path, kind, files, list(results))
        return
    with open_text(tmp_path) if tmp_path else open_output("-") as output:
        if kind in ("json", "array"):
            _write_json(output, results, as_array=kind == "array")
        else:
            output.writelines(_columns(kind, files, results))


def _write_json(output: TextIO, results: Results, as_array: bool) -> None:
    output.write("[" * as_array)
    for place, (record, result) in enumerate(results):
        fields = {"line": record.number} | record.names
        if record.start is not None:
            fields |= {"start": record.start, "end": record.start + len(record.text)}
        line = to_json(fields | _shifted(result, record.start or 0))
        output.write(f"{',' if place else ''}\n{line}" if as_array else f"{line}\n")
    output.write("\n]\n" * as_array)


def _shifted(value: Any, shift: int) -> Any:
    """A result with its offsets into a sentence made offsets into the document."""
    if not shift or not isinstance(value, dict | list):
        return value
    if isinstance(value, list):
        return [_shifted(item, shift) for item in value]
    moved = {key: item if key == "scores" else _shifted(item, shift) for key, item in value.items()}
    if "offsets" in value:
        moved["offsets"] = [(start + shift, end + shift) for start, end in value["offsets"]]
    return moved | {key: value[key] + shift for key in ("start", "end") if key in value}


def _columns(kind: str, files: TextFiles, results: Results) -> Iterator[str]:
    """A single CoNLL file keeps its lines."""
    file = files.first if files.is_single else None
    if isinstance(file, Conll) and (kind == "conll" or file.is_plain_conllu):
        sentences = [TaggedSentence(result["words"], result["tags"]) for _, result in results]
        yield from file.lines_with_tags(sentences, as_conllu=kind == "conllu")
        return
    for record, result in results:
        for sentence in _sentences(record, result):
            for number, (word, tag) in enumerate(zip(*(map(as_cell, cells) for cells in sentence), strict=True), 1):
                is_conllu = kind == "conllu"
                yield (
                    conllu_line([str(number), word], tag, "entities" in result) if is_conllu else f"{word}\t{tag}"
                ) + "\n"
            yield "\n" * (bool(sentence.words) or kind == "conll")


def _sentences(record: TextRecord, result: Result) -> list[TaggedSentence]:
    """A document's sentences. Any other record stays one, so that output block i is record i."""
    if not record.origin.is_document:
        return [TaggedSentence(result["words"], result["tags"])]
    tags, text = iter(result["tags"]), SplitText(str(record.text), result["words"], result["offsets"])
    return [TaggedSentence(words, list(islice(tags, len(words)))) for words in text.sentences()]


def _write_table(tmp_path: Path, kind: str, files: TextFiles, results: list[tuple[TextRecord, Result]]) -> None:
    """The input's own table with added columns, or else a table of its texts."""
    as_added = without_formula if kind in ("csv", "tsv") else lambda value: value
    rows = []
    for _, group in groupby(results, lambda pair: id(pair[0].origin.row or pair[0])):
        of_a_row = list(group)
        first = of_a_row[0][0]
        given = first.origin.row.record if first.origin.row else {}
        added = (
            {"file": first.origin.file} if first.origin.row and first.origin.file else {} if given else _texts(first)
        )
        for record, result in of_a_row:
            prefix = f"{record.origin.column}_" if record.origin.column and given else ""
            added |= {
                prefix + name: value for name, value in _answer(_shifted(result, record.start or 0), kind).items()
            }
        rows.append(given | {_unused(as_added(name), given): as_added(value) for name, value in added.items()})

    table = results[0][0].origin.table if results and files.is_single else None
    header = {} if table is None else table.header if table.has_header else None
    if kind == "parquet":
        write_parquet(tmp_path, rows)
    elif kind == "xlsx":
        write_workbook(tmp_path, rows, header)
    else:
        separator = "\t" if kind == "tsv" else ";" if table and table.separator == ";" else ","
        with open_text(tmp_path) as output:
            output.write(
                BOM * bool(table and files.current and files.current.source.has_bom)
            )  # by which Excel knows UTF-8
            write_delimited(output, rows, separator, header)


def _texts(record: TextRecord) -> dict[str, Any]:
    texts = {"text": record.text, "text_pair": record.pair, "start": record.start}
    cells = {name: " ".join(text) if isinstance(text, list) else text for name, text in texts.items()}
    return record.names | {name: cell for name, cell in cells.items() if cell is not None}


def _answer(result: Result, kind: str) -> dict[str, Any]:
    scores, key = result.get("scores", {}), next((key for key in _ANSWERS if key in result), None)
    if key is None:  # a regression
        return {"prediction": next(iter(scores.values()), None)}
    if key == "labels" and kind != "parquet":
        return {"prediction": "|".join(result[key]), "score": "|".join(str(scores[label]) for label in result[key])}
    if key == "labels":
        return {"prediction": result[key], "score": [scores[label] for label in result[key]]}
    if key == "label":
        return {"prediction": result[key], "score": max(scores.values(), default=None)}
    return {"prediction": result[key]} | ({"score": result["score"]} if "score" in result else {})


def _unused(name: str, row: dict[str, Any]) -> str:
    """A column of the user's is never replaced."""
    return next(each for each in chain([name], (f"{name}_{number}" for number in count(2))) if each not in row)
