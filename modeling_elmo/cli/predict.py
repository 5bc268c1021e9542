"""Run a trained task model on the texts of a file."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from itertools import tee
from typing import Any, TextIO

from ..deployment.folder import is_exported
from ..errors import ElmoError
from ..files.reading import suffix_of
from ..files.writing import open_output, to_json
from .arguments import add_device, add_precision, add_text_options, apply_splitter, load_exported, open_texts

EXAMPLES = """\
  elmo predict ner sentences.txt
  elmo predict my-tagger test.conll --output tagged.conll
  elmo predict my-reader questions.jsonl --output answers.jsonl"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="ner, the bundled tagger of English names; what `elmo train` or `elmo export` wrote; or a name on the Hub",
    )
    parser.add_argument(
        "input",
        metavar="INPUT",
        help="a text a line, or two with a tab between them for a model of pairs; any file that the task trains on; "
        "or - for standard input",
    )
    parser.add_argument("--output", default="-", metavar="FILE", help="default: standard output")
    parser.add_argument(
        "--output-format",
        choices=["json", "conll"],
        help="JSON Lines, or a tagger's tags as a last column (default: by the output's extension, or else json)",
    )
    add_device(parser)
    add_precision(parser)
    add_text_options(parser)


def run(args: Namespace) -> None:
    from ..progress import progress_bar
    from ..readers.text_formats import CONLL_SUFFIXES

    with open_output(args.output, inputs=[args.input]) as output:
        predictor, task, text_counts = _load(args)
        if args.output_format == "conll" and task != "ner":
            raise ElmoError("Only a tagger's results can be written as a column.")
        by_extension = args.output_format is None and task == "ner" and suffix_of(args.output) in CONLL_SUFFIXES

        file = open_texts(args.input, args, counts=text_counts, task=task)
        records, again = tee(record for record in file if file.format != "lines" or _has_text(record))
        inputs = ((record.text,) if record.pair is None else (record.text, record.pair) for record in again)
        results = predictor.stream(inputs, pretokenized=args.pretokenized)
        with progress_bar("Predicting", " texts", iterable=results) as bar:
            pairs = zip(bar, records, strict=True)
            if args.output_format == "conll" or by_extension:
                _write_columns(output, (result for result, _ in pairs), file)
                return
            for result, record in pairs:
                fields = {"line": record.number} | ({} if record.id is None else {"id": record.id})
                if record.start is not None:
                    fields |= {"start": record.start, "end": record.start + len(record.text)}
                print(to_json(fields | _shifted(result, record.start or 0)), file=output)


def _load(args: Namespace) -> tuple[Any, str, tuple[int, ...]]:
    """The predictor, its task, and how many texts an input may have."""
    if is_exported(args.model):
        exported = load_exported(args, "predict")
        task = "ner" if exported.settings["kind"] == "tagger" else "classification"
        return exported, task, tuple(exported.settings["text_counts"])
    from ..inference.predictor import Predictor, task_and_runner, task_name_of

    predictor = apply_splitter(
        Predictor.from_pretrained(args.model, device=args.device, precision=args.precision), args
    )
    return predictor, task_name_of(predictor), task_and_runner(predictor)[0].text_counts


def _has_text(record: Any) -> bool:
    return bool(record.text.strip()) or record.pair is not None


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


def _write_columns(output: TextIO, results: Iterable[dict[str, Any]], file: Any) -> None:
    """A CoNLL file keeps its lines, and gains a column. Other text gets a line for each word."""
    if file.column_file is None:
        for result in results:
            output.writelines(f"{word}\t{tag}\n" for word, tag in zip(result["words"], result["tags"], strict=True))
            output.write("\n")
        return
    output.writelines(file.column_file.lines_with([result["tags"] for result in results], only_append=True))
