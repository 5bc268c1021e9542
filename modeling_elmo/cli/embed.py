"""Embed the texts of a file: lines, paragraphs, a table, JSON, CoNLL or FASTA."""

from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, cast

from ..loading.exported import is_exported
from ..loading.locations import model_files
from .arguments import (
    add_model,
    add_precision,
    add_text_options,
    apply_splitter,
    layer_choice,
    load_exported,
    open_texts,
    tuned_interpreter,
)

if TYPE_CHECKING:
    from ..inference.base_embedder import BaseEmbedder

EXAMPLES = """\
  elmo embed sentences.txt vectors.h5 --layers all
  elmo embed reviews.csv vectors.npy --column review --pooling mean"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", nargs="+", metavar="INPUT", help="files, folders or patterns, or - for standard input")
    parser.add_argument("output", metavar="OUTPUT", help=".h5, .hdf5, .jsonl, .npy, or - to print JSON Lines")
    add_model(parser)
    parser.add_argument("--layers", default="average", metavar="all|top|average|learned|N", help="default: average")
    parser.add_argument("--pooling", choices=["mean", "max"], help="give one vector for each sentence")
    add_precision(parser)
    parser.add_argument("--forget-sentences", action="store_true", help="store neither the sentences nor their words")
    add_text_options(parser)


@tuned_interpreter()
def run(args: Namespace) -> None:
    from ..files.reading import STANDARD_STREAM
    from ..files.writing import atomic_write
    from ..formats.embeddings import embedding_format, write_embeddings
    from ..inference.over_files import embed_records

    kind = embedding_format(args.output, args.pooling)
    layers = layer_choice(args.layers)
    files = open_texts(args.input, args)
    inputs: list[str | Path] = [*files.paths, *model_files(args.model)]
    output = nullcontext() if args.output == STANDARD_STREAM else atomic_write(args.output, inputs=inputs)
    attributes = {"layers": args.layers}
    if args.pooling:
        attributes["pooling"] = args.pooling
    with output as tmp_path:
        embedder = _load(args)
        (empty,) = embedder.embed([[]], layers, pooling=args.pooling)
        write_embeddings(
            tmp_path,
            kind,
            embed_records(embedder, files, layers, args.pooling, args.pretokenized),
            attributes,
            row_shape=empty.shape,
            keeps_text=not args.forget_sentences,
            by_id=files.single is not None and files.single.layout.format == "fasta",
        )


def _load(args: Namespace) -> "BaseEmbedder":
    if is_exported(args.model):
        return cast("BaseEmbedder", load_exported(args, "embed"))
    from ..inference.embedder import Embedder

    return apply_splitter(Embedder.from_pretrained(args.model, device=args.device, precision=args.precision), args)
