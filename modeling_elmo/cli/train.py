"""Train a task model from labelled files, and score it."""

from argparse import ArgumentParser, Namespace

from ..model.elmo_heads import TASKS

EXAMPLES = """\
  elmo train ner --train train.conll --valid dev.conll --output-dir my-tagger
  elmo train classification --train reviews.csv --test held-back.csv --output-dir my-classifier
  elmo train ner --train train.conll --teacher dslim/bert-base-NER --unlabelled news/ --output-dir my-tagger"""


def parents() -> list[ArgumentParser]:
    """The flags are the fields of the settings, as in the scripts. Trainer's others are left to --config."""
    from ..finetuning.flags import FlagParser
    from ..tasks.data_arguments import DataArguments
    from ..tasks.run_arguments import RunArguments

    parser = FlagParser(DataArguments, RunArguments, add_help=False)
    parser.set_defaults(**dict.fromkeys(parser.settings))
    return [parser]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("task", choices=sorted(TASKS), metavar="TASK", help=", ".join(sorted(TASKS)))
    parser.usage = "elmo train TASK --train FILE --output-dir DIR [options]"


def run(args: Namespace) -> None:
    from ..finetuning.driver import train_task
    from ..processes import leave_process_group

    train_task(args.task, {name: value for name, value in vars(args).items() if name not in ("task", "run")}).print()
    leave_process_group()
