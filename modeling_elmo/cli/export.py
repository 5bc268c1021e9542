"""Write a model as options.json + HDF5, which AllenNLP loads."""

from argparse import ArgumentParser, Namespace

EXAMPLES = """\
  elmo export my-elmo for-allennlp"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder, or a model on the Hub")
    parser.add_argument("output_dir", metavar="OUT_DIR")
    parser.add_argument("--zero-start", action="store_true", help="leave out a warm start state, as the format must")
    parser.add_argument("--overwrite", action="store_true", help="write into OUT_DIR though it is not empty")


def run(args: Namespace) -> None:
    from ..conversion.exporting import export
    from ..progress import say

    export(args.model, args.output_dir, zero_start=args.zero_start, overwrite=args.overwrite)
    say(f"Wrote {args.output_dir}")
