"""Train a biLM on your own text."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..files.flags import OneFile
from .arguments import add_text_options, layout_options

EXAMPLES = """\
  elmo pretrain --train corpus/ --valid valid.txt --output-dir my-elmo
  elmo pretrain --from my-elmo --train notes.txt.gz --output-dir tuned-elmo
  accelerate launch --config_file configuration/accelerate/many_gpus.yaml -m modeling_elmo pretrain \\
      --config configuration/pretrain/original.yaml --train 'corpus/*.gz' --output-dir big-elmo"""


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--train",
        action="extend",
        nargs="+",
        required=True,
        metavar="FILES",
        help="files, folders, patterns, or datasets:NAME[:CONFIG[:SPLIT]]",
    )
    add("--output-dir", required=True, type=Path, metavar="DIR")
    add("--valid", action="append", metavar="FILE", help="text to score as training goes on; again for more")
    add("--size", metavar="NAME", help="mini (the default), small, medium, original or 5.5b")
    add("--config", action=OneFile, metavar="YAML", help="a recipe; the flags here override it")
    add("--max-steps", type=int, metavar="N", help="default: one epoch")
    add("--save-steps", type=int, metavar="N")
    add("--save-minutes", type=float, metavar="N", help="also save when the last checkpoint is this old")
    add("--seed", type=int, metavar="N")
    add("--from", dest="start_from", metavar="MODEL", help="go on training this model on new text")
    add(
        "--vocab",
        action=OneFile,
        metavar="FILE",
        help="the softmax's words, one a line (default: the text's most frequent)",
    )
    add(
        "--word-vectors",
        action=OneFile,
        metavar="SOURCE",
        help="a head start: GloVe's or word2vec's file, or a Hugging Face model",
    )
    add("--teacher", metavar="NAME", help="a Hugging Face encoder, whose word vectors the biLM also learns")
    add("--sentence-teacher", metavar="NAME", help="likewise, for its sentence embeddings")
    add("--teacher-precision", metavar="TYPE", help="float32 (the default), bfloat16 or float16")
    add(
        "--report-to",
        action="extend",
        nargs="+",
        metavar="TRACKER",
        help="Accelerate's trackers, such as tensorboard or wandb",
    )
    again = parser.add_mutually_exclusive_group()
    again.add_argument("--resume", action="store_true", help="go on from the last checkpoint in DIR, if it has one")
    again.add_argument("--overwrite", action="store_true", help="replace the run in DIR")
    add_text_options(parser)


def run(args: Namespace) -> None:
    from ..formats.corpora import TextSources, expand
    from ..formats.vocabulary import read_vocabulary
    from ..pretraining.recipe import read_pretraining_recipe
    from ..pretraining.run import pretrain

    names = ["size", "max_steps", "save_steps", "save_minutes", "seed", "splitter", "word_vectors"]
    names += ["teacher", "sentence_teacher", "teacher_precision"]
    flags = {name: getattr(args, name) for name in names} | {"pretokenized": args.pretokenized or None}
    settings = read_pretraining_recipe(args.config) if args.config else {}
    options = layout_options(args)
    train = TextSources(expand(args.train, args.output_dir), options)
    valid = TextSources(expand(args.valid, args.output_dir), options, "validation") if args.valid else None
    pretrain(
        train,
        valid,
        args.output_dir,
        settings | {name: value for name, value in flags.items() if value is not None},
        words=read_vocabulary(args.vocab, args.encoding) if args.vocab else None,
        start_from=args.start_from,
        resume=args.resume,
        overwrite=args.overwrite,
        trackers=args.report_to,
    )
