"""What `elmo predict` writes, in the format that the output's extension names."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, count, groupby, islice
from pathlib import Path
from typing import Any, TextIO

from ..errors import ElmoError
from ..files.reading import STANDARD_STREAM, suffix_of
from ..files.writing import open_output, open_text, to_json
from ..text.split_text import SplitText
from ..text.tag_schemes import marks_entities
from .cells import Cell, without_formula
from .conll import as_cell, changed_lines, conllu_line, lines_with_tags
from .inputs import InputFile
from .layout import CONLLU_NAMES, SUFFIXES, TABLE_FORMATS, Layout
from .options import Format
from .preannotations import doccano_item, label_studio_item
from .records import WHOLE_FILE, TextRecord
from .tables import write_table

Result = dict[str, Any]
Results = Iterable[tuple[TextRecord, Result]]

_OUTPUT_FORMATS = {
    **dict.fromkeys(SUFFIXES["conll"], "conll"),
    **dict.fromkeys(SUFFIXES["parquet"], "parquet"),
    ".conllu": "conllu",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".tsv": "tsv",
    ".xlsx": "xlsx",
}
_TABLE_FORMATS: dict[str, Format] = {"csv": "csv", "tsv": "csv", "xlsx": "workbook", "parquet": "parquet"}
_NOT_WRITTEN = (*SUFFIXES["workbook"], *".h5 .hdf5 .npy .xml .html .pdf .docx .zip .spacy .ann".split())  # noqa: SIM905
_MAY_BE_ASKED = {
    "json": ("jsonl", "json"),
    "conll": ("conll", "conllu", "tsv"),
    "doccano": ("jsonl",),
    "label-studio": ("json",),
}  # by --output-format
_ANSWERS = ("entities", "tags", "label", "labels", "answer", "frames", "clusters")  # the first that a result has


def output_format(output: str, asked: str | None, *, has_tags: bool, has_labels: bool) -> str:
    """An extension that names no format, such as .txt, gets JSON Lines. `has_labels` is for entities or classes."""
    suffix = suffix_of(output)
    kind = _OUTPUT_FORMATS.get(suffix)
    if kind is None and suffix in _NOT_WRITTEN:
        raise ElmoError(
            f"Predictions cannot be written as {suffix}. Choose .jsonl, .json, .csv, .tsv, .xlsx or .conll."
        )
    if kind and asked and kind not in _MAY_BE_ASKED[asked]:
        raise ElmoError(
            f"The name of {output} and --output-format {asked} disagree. End it in .{_MAY_BE_ASKED[asked][0]}."
        )
    if asked in ("doccano", "label-studio"):
        if not has_labels:
            raise ElmoError(f"--output-format {asked} is for a tagger of entities, or a classifier of single texts.")
        return asked
    if asked == "conll" and kind in (None, "tsv"):
        kind = "conll"
    if kind in ("conll", "conllu") and not has_tags:
        raise ElmoError("Only a tagger's results can be written as a column.")
    return kind or "jsonl"


def write_predictions(path: Path | None, kind: str, results: Results, single_input: InputFile | None) -> None:
    """Without a path, to standard output. A single input's table or CoNLL file keeps its form."""
    if path and kind in _TABLE_FORMATS:
        _write_table(path, kind, list(results), single_input)
        return
    with open_text(path) if path else open_output(STANDARD_STREAM) as output:
        if kind == "jsonl":
            output.writelines(f"{line}\n" for line in _json_objects(results))
        elif kind == "json":
            _write_json_array(output, _json_objects(results))
        elif kind == "doccano":
            output.writelines(to_json(doccano_item(record, result)) + "\n" for record, result in results)
        elif kind == "label-studio":
            _write_json_array(output, (to_json(label_studio_item(record, result)) for record, result in results))
        elif single_input and _can_keep_lines(single_input.layout, kind):
            output.writelines(_input_lines_with_tags(single_input, list(results), kind))
        else:
            output.writelines(_conll_lines(results, kind))


def _json_objects(results: Results) -> Iterator[str]:
    for record, result in results:
        fields = {"line": record.number} | record.names
        if record.start is not None:
            fields |= {"start": record.start, "end": record.start + len(record.text)}
        yield to_json(fields | _shifted(result, record.start or 0))


def _write_json_array(output: TextIO, objects: Iterable[str]) -> None:
    output.write("[")
    separator = "\n"
    for line in objects:
        output.write(separator + line)
        separator = ",\n"
    output.write("\n]\n")


def _shifted(value: Any, shift: int) -> Any:
    """A result with its offsets into a sentence made offsets into the document."""
    if not shift or not isinstance(value, dict | list):
        return value
    if isinstance(value, list):
        return [_shifted(item, shift) for item in value]
    shifted = dict(value)
    for key, item in value.items():
        if key in ("start", "end"):
            shifted[key] = item + shift
        elif key == "offsets":
            shifted[key] = [(start + shift, end + shift) for start, end in item]
        elif key != "scores":  # whose keys are the user's labels
            shifted[key] = _shifted(item, shift)
    return shifted


def _can_keep_lines(layout: Layout, kind: str) -> bool:
    return layout.format == "conll" and bool(layout.names) and (kind == "conll" or layout.names == CONLLU_NAMES)


def _input_lines_with_tags(file: InputFile, results: list[tuple[TextRecord, Result]], kind: str) -> Iterator[str]:
    """The file gains a column. Or, as CoNLL-U, it keeps its ten."""
    records = [record for record, _ in results]
    predictions = [list(map(as_cell, result["tags"])) for _, result in results]
    if kind == "conll":
        return lines_with_tags(file.source, replace(file.layout, label_columns=()), records, predictions)
    has_entities = marks_entities(set(chain.from_iterable(predictions)))
    changed = {}
    for record, tags in zip(records, predictions, strict=True):
        for place, cells, tag in zip(record.word_places, record.word_cells, tags, strict=True):
            changed[place] = conllu_line(cells, tag, has_entities)
    return changed_lines(file.source.lines(), changed)


def _conll_lines(results: Results, kind: str) -> Iterator[str]:
    for record, result in results:
        tags = map(as_cell, result["tags"])
        for words in _sentences(record, result):
            for number, (word, tag) in enumerate(zip(map(as_cell, words), islice(tags, len(words)), strict=True), 1):
                if kind == "conllu":
                    yield conllu_line([str(number), word], tag, "entities" in result) + "\n"
                else:
                    yield f"{word}\t{tag}\n"
            if words or kind == "conll":
                yield "\n"


def _sentences(record: TextRecord, result: Result) -> list[list[str]]:
    """A document's sentences. Any other record stays one, so that output block i is record i."""
    if record.document != WHOLE_FILE:
        return [result["words"]]
    return SplitText(str(record.text), result["words"], result["offsets"]).sentences()


def _write_table(path: Path, kind: str, results: list[tuple[TextRecord, Result]], single: InputFile | None) -> None:
    """The input's own table with added columns, or else a table of its texts."""
    by_row = groupby(results, lambda pair: id(pair[0].row or pair[0]))
    rows = [_output_row(list(of_row), kind) for _, of_row in by_row]
    layout = Layout(format=_TABLE_FORMATS[kind], header=True)
    has_bom = False
    if single and single.layout.format in TABLE_FORMATS and results and results[0][0].row:
        layout = replace(single.layout, format=layout.format)
        has_bom = single.source.has_bom
    if kind == "tsv":
        layout = replace(layout, delimiter="\t")
    elif layout.delimiter == "\t":
        layout = replace(layout, delimiter=",")
    write_table(path, rows, layout, bom=has_bom)


def _output_row(results: list[tuple[TextRecord, Result]], kind: str) -> dict[str, Cell]:
    """From the results of one input row's columns."""
    first = results[0][0]
    row = dict(first.row or {})
    added = _input_columns(first)
    for record, result in results:
        prefix = f"{record.column}_" if record.column and row else ""
        answer = _answer(_shifted(result, record.start or 0), has_lists=kind == "parquet")
        added |= {prefix + name: value for name, value in answer.items()}
    if kind in ("csv", "tsv"):
        added = {without_formula(name): without_formula(value) for name, value in added.items()}
    return row | {unused_name(name, row): value for name, value in added.items()}


def _input_columns(record: TextRecord) -> dict[str, Cell]:
    """What says where a result comes from, beside any row of the input."""
    if record.row:
        return {"file": record.file} if record.file else {}
    columns = record.names
    for name, text in (("text", record.text), ("text_pair", record.pair)):
        if text is not None:
            columns[name] = text if isinstance(text, str) else " ".join(text)
    if record.start is not None:
        columns["start"] = record.start
    return columns


def _answer(result: Result, has_lists: bool) -> dict[str, Cell]:
    scores = result.get("scores", {})
    key = next((key for key in _ANSWERS if key in result), None)
    if key is None:  # a regression
        return {"prediction": next(iter(scores.values()), None)}
    if key == "label":
        return {"prediction": result[key], "score": max(scores.values(), default=None)}
    if key == "labels":
        label_scores = [scores[label] for label in result[key]]
        if has_lists:
            return {"prediction": result[key], "score": label_scores}
        return {"prediction": "|".join(result[key]), "score": "|".join(map(str, label_scores))}
    if "score" in result:
        return {"prediction": result[key], "score": result["score"]}
    return {"prediction": result[key]}


def unused_name(name: str, row: Mapping[str, Cell]) -> str:
    """A column of the user's is never replaced."""
    candidates = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(candidate for candidate in candidates if candidate not in row)
