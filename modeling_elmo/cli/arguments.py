"""The arguments that several commands take."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", metavar="DIR", help="a model folder, or a model on the Hub (default: mini)")
    add_device(parser)


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", help="such as cpu, cuda:1 or mps (default: a GPU if there is one)")


def add_precision(parser: ArgumentParser) -> None:
    parser.add_argument("--precision", default="float32", help="float32 (the default), bfloat16, float16 or int8")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON in place of the table")


def add_plot(parser: ArgumentParser) -> None:
    parser.add_argument("--plot", metavar="FILE", help="also draw the result, as .png or .svg")


def add_text_options(parser: ArgumentParser) -> None:
    parser.add_argument("--pretokenized", action="store_true", help="the text is split already, at whitespace")
    add_encoding(parser)


def add_encoding(parser: ArgumentParser) -> None:
    parser.add_argument("--encoding", help="such as cp1252 (UTF-8 and UTF-16 are recognised without it)")


def layer_choice(text: str) -> str | int:
    return int(text) if text.removeprefix("-").isdecimal() else text


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"must be a whole number above 0, but is {text!r}")
    return int(text)


def as_sentences(lines: Iterable[str], args: Namespace) -> Iterable[str | list[str]]:
    return map(str.split, lines) if args.pretokenized else lines
