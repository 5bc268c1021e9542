"""Write a model for ONNX Runtime, or as options.json + HDF5 for AllenNLP."""

import logging
from argparse import ArgumentParser, Namespace

logger = logging.getLogger(__name__)

EXAMPLES = """\
  elmo export my-tagger deployed --precision int8
  elmo export my-elmo for-allennlp"""


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a folder, a bundled model, or one on the Hub")
    add("output_dir", metavar="OUT_DIR")
    add("--format", choices=["allennlp", "onnx"], help="default: onnx for a task model, allennlp for a biLM")
    add("--precision", default="float32", help="for ONNX: float32 (the default) or int8")
    add("--zero-start", action="store_true", help="for AllenNLP: leave out a warm start state, as its format must")
    add("--overwrite", action="store_true", help="write into OUT_DIR though it is not empty")


def run(args: Namespace) -> None:
    from ..exporters.exporting import export

    options = {name: getattr(args, name) for name in ("format", "precision", "zero_start", "overwrite")}
    export(args.model, args.output_dir, **options)
    logger.info(f"Wrote {args.output_dir}")
