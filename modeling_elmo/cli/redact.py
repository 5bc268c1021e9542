"""Replace the names and other personal data in a file, a table or a folder by their types."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from ..files.flags import OneFile
from ..loading.locations import model_files
from ..text.aligned import aligned
from .arguments import (
    add_device,
    add_layout_flags,
    add_precision,
    add_splitter,
    add_threshold,
    add_types,
    layout_options,
    load_predictor,
    tuned_interpreter,
)

EXAMPLES = """\
  elmo redact letter.txt --output redacted.txt
  elmo redact tickets.csv --column subject --column body --types PER,EMAIL,PHONE --output redacted.csv
  elmo redact notes/ --model my-tagger --pattern 'CASE=C-[0-9]{6}' --keep products.txt --output redacted/"""


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("input", metavar="INPUT", help="text, CSV, JSON, .xlsx or Parquet; a folder of those; or - for standard input")
    add(
        "--output",
        required=True,
        action=OneFile,
        metavar="PATH",
        help="a file of the same kind, a new folder, or - to print",
    )
    add("--model", default="ner", metavar="NAME", help="a tagger of entities (default: ner, the bundled one)")
    add("--column", action="append", default=[], help="of a table: a name, or a number from 0; again for more")
    add_types(
        parser, "of the model's, and EMAIL, PHONE, IBAN, CARD, IP, URL, ID, ADDRESS, POSTCODE, DATE (default: all)"
    )
    add("--pattern", action="append", type=_named_regex, default=[], metavar="NAME=REGEX", help="one more type")
    add("--keep", action="append", default=[], metavar="FILE", help="strings to leave, one a line")
    add_threshold(parser, "0.1; without --types, 0.3 for LOC and 0.9 for ORG and MISC")
    add_layout_flags(parser, "format", "encoding", "header", "skip_rows", "delimiter", "quoting")
    add_splitter(parser)
    add_device(parser)
    add_precision(parser)


def _named_regex(text: str) -> tuple[str, str]:
    name, _, regex = text.partition("=")
    if not (name and regex):
        raise ArgumentTypeError(f"must be NAME=REGEX, but is {text!r}")
    return name, regex


@tuned_interpreter()
def run(args: Namespace) -> None:
    from ..files.reading import read_lines
    from ..inference.file_redaction import redact_file, redact_folder
    from ..inference.redaction import Redactor
    from ..progress import printable

    patterns: dict[str, list[str]] = {}
    for name, regex in args.pattern:
        patterns.setdefault(name, []).append(regex)
    keep = [line.strip() for path in args.keep for line in read_lines(path)]
    redactor = Redactor(
        load_predictor(args, "redact"), args.types, threshold=args.threshold, patterns=patterns, keep=keep
    )

    options = layout_options(args)
    if Path(args.input).is_dir():
        redact_folder(redactor, args.input, args.output, options)
    else:
        redact_file(redactor, args.input, args.output, options, [*args.keep, *model_files(args.model)])

    counts = [[printable(name), f"{count:,}"] for name, count in redactor.counts.items()]
    print(aligned([["type", "replaced"], *counts]), file=sys.stderr if args.output == "-" else sys.stdout)
