"""Show a word's nearest uses in a corpus, beside its nearest words without context."""

import unicodedata
from argparse import ArgumentParser, Namespace
from itertools import zip_longest
from typing import Any

from ..files.flags import OneFile
from ..files.writing import to_json
from .arguments import (
    add_json,
    add_model,
    add_plot,
    add_text_options,
    apply_splitter,
    layer_choice,
    positive,
    read_sentences,
)

EXAMPLES = """\
  elmo neighbors "He made a fine play at third base." --word play --corpus corpus.txt.gz
  elmo neighbors "She sat on the bank." --word bank --corpus corpus.txt --any-word --plot bank.png"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sentence", metavar="SENTENCE")
    parser.add_argument("--word", required=True, help="one of its words")
    parser.add_argument(
        "--corpus", required=True, action=OneFile, metavar="FILE", help="the texts to search; - is standard input"
    )
    parser.add_argument("--occurrence", type=positive, default=1, metavar="N", help="if the sentence has it twice")
    parser.add_argument("--any-word", action="store_true", help="compare with all words' uses, not only this word's")
    parser.add_argument("--count", type=positive, default=5, metavar="N", help="of each kind (default: 5)")
    parser.add_argument("--layers", type=layer_choice, default="top", metavar="top|average|N", help="default: top")
    add_model(parser)
    add_json(parser)
    add_plot(parser)
    add_text_options(parser)


def run(args: Namespace) -> None:
    from ..analysis.neighbors import find_neighbors
    from ..analysis.plots import draw_neighbors
    from ..files.plots import open_figure
    from ..inference.embedder import Embedder
    from ..model.elmo_splitting import build_normalizer
    from ..progress import progress_bar

    with open_figure(args.plot, inputs=[args.corpus]) as figure:
        embedder = apply_splitter(Embedder.from_pretrained(args.model, device=args.device), args)
        sentence, word = (unicodedata.normalize("NFC", text) for text in (args.sentence, args.word))
        if not args.pretokenized:
            word = build_normalizer().normalize_str(word)
        query = sentence.split() if args.pretokenized else sentence
        options = {name: getattr(args, name) for name in ("count", "layers", "occurrence", "any_word")}
        with progress_bar("Searching", " texts", iterable=read_sentences(args.corpus, args)) as corpus:
            result = find_neighbors(embedder, query, word, corpus, **options)
        if figure:
            draw_neighbors(figure, result)
    if args.json:
        print(to_json(result))
    else:
        _print(result)


def _print(result: dict[str, Any]) -> None:
    from ..analysis.neighbors import excerpt
    from ..text.aligned import print_table

    words = [[f"{item['similarity']:.2f}", f"{item['word']:.30}"] for item in result["without_context"]]
    uses = [[f"{use['similarity']:.2f}", excerpt(use)] for use in result["in_context"]]
    uses = uses or [["", "The corpus has no other use of this word. Try --any-word."]]
    print(excerpt(result, room=50), end="\n\n")
    rows = [[*word, "", *use] for word, use in zip_longest(words, uses, fillvalue=["", ""])]
    print_table([["", "Without context", "", "", "In context"], *rows])
