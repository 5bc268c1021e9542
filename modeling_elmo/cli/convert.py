"""Turn a checkpoint of bilm-tf, AllenNLP or ELMoForManyLangs into a folder that AutoModel loads."""

import logging
from argparse import ArgumentParser, Namespace

from ..files.flags import OneFile
from .arguments import add_text_options, read_sentences

logger = logging.getLogger(__name__)

EXAMPLES = """\
  elmo convert small elmo-small
  elmo convert mini-v3 elmo-mini-v3
  elmo convert model.tar.gz my-elmo
  elmo convert downloads/my_weights.hdf5 my-elmo --options downloads/my.json"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help="a folder, a weights file or an archive; a bundled model; or small, medium, original or 5.5b",
    )
    parser.add_argument("output_dir", metavar="OUT_DIR")
    parser.add_argument(
        "--options", action=OneFile, metavar="FILE", help="the options file, if it is not beside the weights"
    )
    parser.add_argument(
        "--vocab", action=OneFile, metavar="FILE", help="the vocabulary of a softmax or word embedding, likewise"
    )
    parser.add_argument("--softmax", action=OneFile, metavar="FILE", help="an HDF5 file of the softmax, likewise")
    parser.add_argument("--without-softmax", action="store_true", help="leave the softmax out; it only scores text")
    parser.add_argument("--prefix", default="", help="which biLM, of an AllenNLP model that holds different ones")
    parser.add_argument("--base-url", metavar="URL", help="a mirror of the published files (or $ELMO_BASE_URL)")
    parser.add_argument(
        "--warm-up", action=OneFile, metavar="FILE", help="store the start state that this text leads to"
    )
    parser.add_argument("--overwrite", action="store_true", help="write into OUT_DIR though it is not empty")
    add_text_options(parser)


def run(args: Namespace) -> None:
    from ..converters import convert

    convert(
        args.source,
        args.output_dir,
        options=args.options,
        vocab=args.vocab,
        softmax=args.softmax,
        without_softmax=args.without_softmax,
        prefix=args.prefix,
        base_url=args.base_url,
        warm_up=read_sentences(args.warm_up, args) if args.warm_up else None,
        splitter=args.splitter,
        overwrite=args.overwrite,
    )
    logger.info(f"Wrote {args.output_dir}")
