"""Score a trained task model on a labelled file."""

from argparse import ArgumentParser, Namespace

from ..files.writing import to_json
from .arguments import add_device, add_json, add_precision
from .labelled_data import add_reading_flags, reading_settings

EXAMPLES = """\
  elmo evaluate my-tagger test.conll
  elmo evaluate my-classifier reviews.csv --label-column stars --json"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a folder that `elmo train` wrote, or a name on the Hub")
    parser.add_argument("file", metavar="FILE", help="in any format that its task trains on")
    add_json(parser)
    add_device(parser)
    add_precision(parser)
    add_reading_flags(parser)


def run(args: Namespace) -> None:
    from ..inference.predictor import Predictor, task_and_runner, task_name_of
    from ..training import summary
    from ..training.evaluation import evaluate

    predictor = Predictor.from_pretrained(args.model, device=args.device, precision=args.precision)
    task, _ = task_and_runner(predictor)
    data = task.Arguments(**reading_settings(args, task_name_of(predictor)))
    file = task.read(args.file, data, task.config, labels_optional=False)
    summary.say_file(type(task), file)
    summary.check_labels(task, file.name, file.examples)
    evaluation = evaluate(predictor, file.examples)
    whole = evaluation.scores | {"samples": len(file.examples), "by_label": evaluation.by_label}
    print(to_json(whole) if args.json else evaluation)
