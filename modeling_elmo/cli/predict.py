"""Run a trained task model on the texts of a file."""

from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path

from ..files.flags import OneFile
from ..files.reading import STANDARD_STREAM
from ..files.writing import atomic_write
from ..loading.locations import model_files
from .arguments import (
    add_device,
    add_precision,
    add_text_options,
    add_threshold,
    layout_options,
    load_predictor,
)

EXAMPLES = """\
  elmo predict ner sentences.txt
  elmo predict ner mail.csv --column subject --column body --output names.csv
  elmo predict ner letters/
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
        nargs="+",
        metavar="INPUT",
        help="files, folders or patterns, or - for standard input: text, tables, or whatever the task trains on",
    )
    parser.add_argument(
        "--output",
        default="-",
        action=OneFile,
        metavar="FILE",
        help=".jsonl, .json, .csv, .tsv, .xlsx, .parquet, .conll or .conllu (default: print)",
    )
    parser.add_argument(
        "--output-format",
        choices=["json", "conll"],
        help="JSON Lines, or a tagger's tags as a last column (default: by the output's extension, or else json)",
    )
    add_threshold(parser, "the best tags or label")
    add_device(parser)
    add_precision(parser)
    add_text_options(parser)


def run(args: Namespace) -> None:
    from ..formats.inputs import InputFiles
    from ..formats.predictions import output_format, write_predictions
    from ..inference.over_files import predict_records, schema_for

    predictor = load_predictor(args, "predict")
    files = InputFiles(args.input, layout_options(args), schema_for(predictor.backend), verbatim=True)
    inputs: list[str | Path] = [*files.paths, *model_files(args.model)]
    with nullcontext() if args.output == STANDARD_STREAM else atomic_write(args.output, inputs=inputs) as tmp_path:
        kind = output_format(args.output, args.output_format, has_tags=predictor.backend.task == "ner")
        results = predict_records(predictor, files, pretokenized=args.pretokenized, threshold=args.threshold)
        write_predictions(tmp_path, kind, results, files.single)
