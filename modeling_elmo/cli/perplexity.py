"""Score the sentences of a file, by the full softmax."""

from argparse import ArgumentParser, Namespace
from itertools import tee

from ..errors import ElmoError
from ..files.writing import to_json
from .arguments import add_model, add_text_options, apply_splitter, open_texts

EXAMPLES = """\
  elmo perplexity valid.txt --model my-elmo
  elmo perplexity drafts.txt --model my-elmo --by word --likeliest 3"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a text file, perhaps compressed, or - for standard input")
    add_model(parser)
    parser.add_argument("--json", action="store_true", help="print JSON; with --by, an object for each line")
    parser.add_argument("--by", choices=["sentence", "word"], help="print natural log-probabilities, not one summary")
    parser.add_argument(
        "--likeliest", type=int, default=0, metavar="N", help="with --by word: what each direction expected"
    )
    add_text_options(parser)


def run(args: Namespace) -> None:
    from ..files.reading import name_of
    from ..inference import score_tables
    from ..inference.over_files import as_sentences, check_lengths
    from ..inference.scorer import Perplexity, Scorer
    from ..progress import progress_bar

    if args.likeliest < 0 or (args.likeliest and args.by != "word"):
        raise ElmoError("--likeliest takes a number above 0, and goes with --by word.")
    scorer = apply_splitter(Scorer.from_pretrained(args.model, device=args.device), args)
    file = open_texts([args.file], args)
    check_lengths(file, scorer.splitter, args.pretokenized)
    texts = file.texts()
    records, again = tee(texts) if args.by else (iter(()), texts)
    scores = scorer.score(as_sentences(again, args.pretokenized))
    if args.by:
        for number, (source, score) in enumerate(zip(records, scores, strict=True)):
            expected = scorer.likeliest(score.words, args.likeliest) if args.likeliest else None
            record = score_tables.record(number, source.id, score, args.by, expected)
            print(to_json(record) if args.json else score_tables.rows(record, with_header=not number))
        return

    with progress_bar("Scoring", " lines", iterable=scores) as bar:
        result = Perplexity.of(bar, name_of(args.file))
    if args.json:
        print(to_json(result._asdict()))
    else:
        print(f"Perplexity {result.mean:.1f} (forward {result.forward:.1f}, backward {result.backward:.1f})")
        print(f"{result.tokens:,} predictions in each direction; {result.unknown_rate:.1%} of the words are unknown")
