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
    positive,
    tuned_interpreter,
)

EXAMPLES = """\
  elmo predict ner sentences.txt
  elmo predict ner mail.csv --column subject --column body --output names.csv
  elmo predict ner letters/
  elmo predict my-tagger test.conll --output tagged.conll
  elmo predict my-tagger pool.txt --most-uncertain 100 --output-format doccano --output next.jsonl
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
        choices=["json", "conll", "doccano", "label-studio"],
        help="JSON Lines; a tagger's tags as a last column; or pre-annotations (default: by the output's extension)",
    )
    parser.add_argument(
        "--most-uncertain", type=positive, metavar="N", help="only the N texts that are best to label next"
    )
    add_threshold(parser, "the best tags or label")
    add_device(parser)
    add_precision(parser)
    add_text_options(parser)


@tuned_interpreter()
def run(args: Namespace) -> None:
    from ..formats.inputs import InputFiles
    from ..formats.predictions import output_format, write_predictions
    from ..inference.base_predictor import gives_scores
    from ..inference.over_files import predict_most_uncertain, predict_records, schema_for

    predictor = load_predictor(args, "predict")
    backend = predictor.backend
    files = InputFiles(args.input, layout_options(args), schema_for(backend), verbatim=True)
    inputs: list[str | Path] = [*files.paths, *model_files(args.model)]
    with nullcontext() if args.output == STANDARD_STREAM else atomic_write(args.output, inputs=inputs) as tmp_path:
        has_labels = gives_scores(backend) and 1 in backend.text_counts
        kind = output_format(args.output, args.output_format, has_tags=backend.task == "ner", has_labels=has_labels)
        options = {"pretokenized": args.pretokenized, "threshold": args.threshold}
        if args.most_uncertain:
            results = predict_most_uncertain(predictor, files, args.most_uncertain, **options)
        else:
            results = predict_records(predictor, files, **options)
        is_part_of_conll = args.most_uncertain and kind in ("conll", "conllu")
        write_predictions(tmp_path, kind, results, None if is_part_of_conll else files.single)
