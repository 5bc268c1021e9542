"""Train a task model from labelled files, and score it."""

from argparse import ArgumentParser, Namespace

from ..errors import ElmoError
from ..model.heads import TASKS
from .arguments import add_splitter, positive
from .labelled_data import add_reading_flags, reading_settings

EXAMPLES = """\
  elmo train ner --train train.conll --valid dev.conll --output-dir my-tagger
  elmo train classification --train reviews.csv --test held-back.csv --output-dir my-classifier
  elmo train ner --train train.conll --teacher dslim/bert-base-NER --unlabelled news/ --output-dir my-tagger"""

# The flags that are settings of a recipe, and their names there.
_SETTINGS = {
    "train": "train_file",
    "valid": "validation_file",
    "test": "test_file",
    "output_dir": "output_dir",
    "model": "model_name_or_path",
    "epochs": "num_train_epochs",
    "max_steps": "max_steps",
    "save_minutes": "save_minutes",
    "seed": "seed",
    "learning_rate": "learning_rate",
    "batch_size": "per_device_train_batch_size",
    "word_vectors": "word_vectors_file",
    "problem_type": "problem_type",
    "augment_case": "augment_case",
    "augment_typos": "augment_typos",
    "splitter": "splitter",
    "teacher": "teacher_name_or_path",
    "teacher_labels": "teacher_labels",
    "teacher_precision": "teacher_precision",
    "unlabelled": "unlabelled_files",
    "unlabelled_format": "unlabelled_format",
    "unlabelled_column": "unlabelled_columns",
    "unlabelled_pretokenized": "unlabelled_pretokenized",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("task", choices=sorted(TASKS), metavar="TASK", help=", ".join(sorted(TASKS)))
    parser.add_argument("--train", metavar="FILE", help="the labelled examples to learn from; optional with --teacher")
    parser.add_argument("--valid", metavar="FILE", help="chooses the best model (default: a tenth of --train)")
    parser.add_argument("--test", metavar="FILE", help="predicted at the end, and scored if it has labels")
    parser.add_argument("--output-dir", required=True, metavar="DIR", help="gets the model, its scores and its card")
    parser.add_argument("--resume", action="store_true", help="go on from the folder's last checkpoint")
    parser.add_argument("--overwrite", action="store_true", help="replace a model or a run in the folder")

    how = parser.add_argument_group("how to train", "The defaults are the task's recipe for two CPU cores.")
    how.add_argument("--model", metavar="NAME", help="a biLM, or a task model to train further (default: mini-v2)")
    how.add_argument("--config", metavar="YAML", help="any other settings, by the names of the scripts' flags")
    how.add_argument("--epochs", type=float, metavar="N")
    how.add_argument("--max-steps", type=positive, metavar="N", help="updates, in place of --epochs")
    how.add_argument("--patience", type=positive, metavar="N", help="stop after N validations below the best (4)")
    how.add_argument("--save-minutes", type=float, metavar="N", help="also save when the last checkpoint is this old")
    how.add_argument("--seed", type=int, metavar="N")
    how.add_argument("--learning-rate", type=float, metavar="RATE")
    how.add_argument("--batch-size", type=positive, metavar="N", help="on each device")
    how.add_argument("--word-vectors", metavar="FILE", help="GloVe's or word2vec's, for the head to start from")
    how.add_argument(
        "--problem-type",
        "--problem_type",
        choices=["single-label", "multi-label", "regression"],
        help="for a classifier (default: by the labels)",
    )
    how.add_argument(
        "--augment-case", action="store_true", default=None, help="for a tagger that will meet lower-cased text"
    )
    how.add_argument("--augment-typos", action="store_true", default=None, help="likewise, for misspelt text")
    add_splitter(parser)
    add_reading_flags(parser)
    _add_teacher_flags(parser)


def _add_teacher_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("learning from a teacher", "For ner, classification and nli.").add_argument
    add("--teacher", metavar="MODEL", help="a Hugging Face token or sequence classifier, or a model of ours")
    add("--unlabelled", "--unlabeled", nargs="+", metavar="FILES", help="the raw text that it labels, once")
    add("--teacher-labels", nargs="+", metavar="OLD=NEW", help="rename its labels or entity types; MISC=O drops one")
    add("--teacher-precision", choices=["float32", "bfloat16", "float16"])
    add("--unlabelled-format", choices=["lines", "paragraphs", "table", "json", "conll"], help="default: by the file")
    add("--unlabelled-column", action="append", metavar="COLUMN", help="the text's; give it twice for pairs")
    add("--unlabelled-pretokenized", action="store_true", default=None, help="split that text at whitespace only")


def run(args: Namespace) -> None:
    if not (args.train or args.teacher or args.unlabelled or args.config):
        raise ElmoError("Give --train, or --teacher and --unlabelled, or all three.")
    from ..training.schedule import PATIENCE
    from ..training.workflow import run_workflow

    given = {setting: getattr(args, flag) for flag, setting in _SETTINGS.items()} | reading_settings(args, args.task)
    evaluations = run_workflow(args.task, given, args.config, args.patience or PATIENCE, args.resume, args.overwrite)
    if evaluations:  # which only the first of a launcher's processes has
        print("\n\n".join(f"{split.capitalize()}\n{evaluation}" for split, evaluation in evaluations.items()))
