"""Score a trained task model on a labelled file."""

from argparse import ArgumentParser, Namespace
from contextlib import nullcontext

from ..errors import ElmoError
from ..files.flags import OneFile, add_flags
from ..files.settings import parse_settings, rules_of
from ..files.writing import open_output, to_json
from ..loading.locations import model_files
from .arguments import (
    add_device,
    add_json,
    add_layout_flags,
    add_plot,
    add_precision,
    add_types,
    layout_settings,
    load_predictor,
    tuned_interpreter,
)

EXAMPLES = """\
  elmo evaluate my-tagger test.conll
  elmo evaluate ner doccano.jsonl --errors errors.jsonl --plot reliability.png
  elmo evaluate my-classifier reviews.csv --label-column stars --json"""


def add_arguments(parser: ArgumentParser) -> None:
    from ..tasks.data_arguments import FileArguments

    parser.add_argument("model", metavar="MODEL", help="what `elmo train` or `elmo export` wrote, or a name on the Hub")
    parser.add_argument("file", metavar="FILE", help="in any format that its task trains on")
    add_types(parser, "score only these entity types (default: those that the file mentions)")
    add_json(parser)
    parser.add_argument(
        "--errors", action=OneFile, metavar="FILE", help="write its mistakes as JSON Lines, the most confident first"
    )
    add_plot(parser, "a reliability diagram")
    add_device(parser)
    add_precision(parser)
    parser.add_argument(
        "--strip_prefix", "--strip-prefix", metavar="TEXT", help="take this off each of a tagger's words"
    )
    add_layout_flags(parser)
    add_flags(parser, [rules_of(FileArguments)["skip_unreached"]], switch_values=True)


@tuned_interpreter()
def run(args: Namespace) -> None:
    from ..inference.evaluation import errors_of, evaluate_file, task_of
    from ..tasks.data_arguments import DataArguments

    predictor = load_predictor(args, "evaluate")
    inputs = [args.file, *model_files(args.model)]
    reading = layout_settings(args)
    reading |= parse_settings(
        {name: getattr(args, name) for name in ("strip_prefix", "skip_unreached")}, rules_of(DataArguments)
    )
    with open_output(args.errors, inputs=inputs) if args.errors else nullcontext() as errors:
        evaluation = evaluate_file(predictor, args.file, reading, args.types)
        if errors:
            errors.writelines(to_json(error) + "\n" for error in errors_of(evaluation, task_of(predictor)))
    tables: dict[str, object] = {"by_label": evaluation.by_label, "by_threshold": evaluation.by_threshold}
    if evaluation.error_counts:
        tables["errors"] = evaluation.error_counts
    if args.json:
        print(to_json(evaluation.totals | tables))
    else:
        print(evaluation)

    if args.plot:
        from ..files.plots import open_figure
        from ..inference.reliability import draw_reliability

        if not evaluation.scored:
            raise ElmoError("The model gave no entity or label with a score, so there is no reliability diagram.")
        with open_figure(args.plot, inputs=inputs) as figure:
            assert figure
            draw_reliability(figure, evaluation.scored_predictions)
