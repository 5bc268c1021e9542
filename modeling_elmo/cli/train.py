"""Train a task model from labelled files, and score it."""

import argparse
from argparse import ArgumentParser, Namespace

from ..files.flags import HelpFormatter, add_flags
from ..model.elmo_heads import TASKS

EXAMPLES = """\
  elmo train ner --train train.conll --valid dev.conll --output-dir my-tagger
  elmo train classification --train reviews.csv --test held-back.csv --output-dir my-classifier
  elmo train ner --train train.conll --teacher dslim/bert-base-NER --unlabelled news/ --output-dir my-tagger"""

_USAGE = "elmo train TASK --train FILE --output-dir DIR [options]"
_USUAL = (
    "train_file",
    "output_dir",
    "validation_file",
    "test_file",
    "text_column_name",
    "label_column_name",
    "model_name_or_path",
    "num_train_epochs",
    "seed",
    "recipe",
    "resume",
    "overwrite",
)


class _HelpAll(argparse.Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> None:
        from ..finetuning.arguments import rules_by_group

        epilog = (
            "--config also takes all of transformers' TrainingArguments. docs/fine-tuning.md explains the settings."
        )
        full = ArgumentParser(usage=_USAGE, epilog=epilog, formatter_class=HelpFormatter, add_help=False)
        for heading, rules in rules_by_group().items():
            add_flags(full.add_argument_group(heading), rules.values(), switch_values=True)
        full.print_help()
        parser.exit()


def add_arguments(parser: ArgumentParser) -> None:
    """The flags are the fields of the settings, as in the scripts. Trainer's others are left to --config."""
    from ..finetuning.arguments import rules_by_group

    rules = {name: rule for group in rules_by_group().values() for name, rule in group.items()}
    parser.usage = _USAGE
    parser.add_argument("task", choices=sorted(TASKS), metavar="TASK", help=", ".join(sorted(TASKS)))
    add_flags(parser, [rules.pop(name) for name in _USUAL], switch_values=True)
    add_flags(parser, rules.values(), hidden=True, switch_values=True)
    parser.add_argument(
        "--help-all",
        action=_HelpAll,
        nargs=0,
        default=argparse.SUPPRESS,
        help="show the other flags: for a file's layout, the head, the schedule and a teacher",
    )


def run(args: Namespace) -> None:
    from ..finetuning.driver import train_task

    settings = {name: value for name, value in vars(args).items() if name not in ("task", "run")}
    train_task(args.task, settings).print()
