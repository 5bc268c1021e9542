"""Embed the texts of a file: lines, paragraphs, a table, JSON, CoNLL or FASTA."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import tee
from typing import Any

from ..deployment.folder import is_exported
from .arguments import (
    add_model,
    add_precision,
    add_text_options,
    apply_splitter,
    as_sentences,
    layer_choice,
    load_exported,
    open_texts,
)

EXAMPLES = """\
  elmo embed sentences.txt vectors.h5 --layers all
  elmo embed reviews.csv vectors.npy --column review --pooling mean"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="a text file, perhaps compressed, or - for standard input")
    parser.add_argument("output", metavar="OUTPUT", help=".h5, .hdf5, .jsonl, .npy, or - to print JSON Lines")
    add_model(parser)
    parser.add_argument("--layers", default="average", metavar="all|top|average|learned|N", help="default: average")
    parser.add_argument("--pooling", choices=["mean", "max"], help="give one vector for each sentence")
    add_precision(parser)
    parser.add_argument("--forget-sentences", action="store_true", help="leave sentence_to_index out of an HDF5 file")
    add_text_options(parser)


def run(args: Namespace) -> None:
    from ..files.reading import STANDARD_STREAM
    from ..files.writing import write_whole
    from ..inference import writers
    from ..inference.results import Embedding
    from ..progress import progress_bar

    kind = writers.format_of(args.output, args.pooling)
    layers = layer_choice(args.layers)
    output = nullcontext() if args.output == STANDARD_STREAM else write_whole(args.output, inputs=[args.input])
    with output as draft, progress_bar("Embedding", " texts") as bar:
        embedder = load_exported(args, "embed") if is_exported(args.model) else _load(args)
        file = open_texts(args.input, args)
        records, again = tee(file)
        sentences = as_sentences((record.text for record in again), args)
        embeddings = embedder.stream(sentences, layers, pooling=args.pooling)

        def results() -> Iterator[tuple[Any, Embedding]]:
            for result in zip(records, embeddings, strict=True):
                yield result
                bar.update()

        if draft is None or kind == "jsonl":
            writers.write_jsonl(draft, results())
        elif kind == "npy":
            (empty,) = embedder.embed([[]], layers, pooling=args.pooling)
            writers.write_npy(draft, results(), empty.shape)
        else:
            settings = {"layers": args.layers} | ({"pooling": args.pooling} if args.pooling else {})
            by_id = file.format == "fasta"
            writers.write_hdf5(draft, results(), settings, not (args.forget_sentences or by_id), by_id)


def _load(args: Namespace) -> Any:
    from ..inference.embedder import Embedder

    return apply_splitter(Embedder.from_pretrained(args.model, device=args.device, precision=args.precision), args)
