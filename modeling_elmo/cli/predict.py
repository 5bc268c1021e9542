"""Run a trained task model on raw text, and write JSON Lines."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from ..errors import ElmoError
from ..files.writing import to_json
from .arguments import add_device, add_precision, add_text_options

EXAMPLES = """\
  elmo predict my-tagger sentences.txt
  elmo predict my-reader questions.jsonl --output answers.jsonl"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a folder that `elmo train` wrote, or a name on the Hub")
    parser.add_argument(
        "input",
        metavar="INPUT",
        help="a text a line, or two with a tab between them for a model of pairs; or JSON Lines with the keys "
        "text, text and text_pair, or question and context; - is standard input",
    )
    parser.add_argument("--output", default="-", metavar="FILE", help="default: standard output")
    add_device(parser)
    add_precision(parser)
    add_text_options(parser)


def run(args: Namespace) -> None:
    from itertools import tee

    from ..files.writing import open_output
    from ..inference.predictor import Predictor
    from ..progress import progress_bar

    with open_output(args.output, inputs=[args.input]) as file:
        predictor = Predictor.from_pretrained(args.model, device=args.device, precision=args.precision)
        numbered, again = tee(_inputs(args, predictor))
        results = predictor.stream((strings for _, strings in again), pretokenized=args.pretokenized)
        with progress_bar("Predicting", " lines", iterable=results) as bar:
            for result, (fields, _) in zip(bar, numbered, strict=True):
                print(to_json(fields | result), file=file)


def _inputs(args: Namespace, predictor: Any) -> Iterator[tuple[dict[str, Any], tuple[Any, ...]]]:
    """For each line that is not blank: what identifies it, and its texts."""
    from ..files.reading import is_json_object, name_of, parse_json, read_lines
    from ..inference.inputs import texts_of
    from ..inference.predictor import task_and_runner, task_name_of

    is_json, counts = None, task_and_runner(predictor)[0].text_counts
    for number, line in enumerate(read_lines(args.input, args.encoding, normalize=False)):  # offsets are the file's
        if not line.strip():
            continue
        place = f"{name_of(args.input)}, line {number + 1}"
        is_json = is_json_object(line) if is_json is None else is_json
        item = parse_json(line, place) if is_json else tuple(line.split("\t")) if 1 not in counts else line
        try:
            strings = texts_of(item, counts, task_name_of(predictor.model) == "qa")
        except ElmoError as error:
            raise ElmoError(f"{place}: {error} `elmo predict --help` shows the forms.") from error
        yield {"line": number} | ({"id": item["id"]} if isinstance(item, dict) and "id" in item else {}), strings
