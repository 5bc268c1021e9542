"""The arguments that several commands take."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ..errors import ElmoError
from ..file_flags import OneFile
from ..loading.exported import is_exported

if TYPE_CHECKING:
    from ..formats.source import ReadingOptions
    from ..formats.text_files import TextFiles


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", metavar="NAME", help="a folder, a bundled model, or one on the Hub (default: mini)")
    add_device(parser)


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", help="such as cpu, cuda:1 or mps (default: a GPU if there is one)")


def add_precision(parser: ArgumentParser) -> None:
    parser.add_argument("--precision", default="float32", help="float32 (the default), bfloat16, float16 or int8")


def add_threshold(parser: ArgumentParser, default: str) -> None:
    parser.add_argument("--threshold", type=float, metavar="P", help=f"the least score to accept (default: {default})")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON in place of the table")


def add_plot(parser: ArgumentParser) -> None:
    parser.add_argument("--plot", action=OneFile, metavar="FILE", help="also draw the result, as .png or .svg")


def add_text_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading the text").add_argument
    add(
        "--format",
        choices=["lines", "paragraphs", "document", "table", "json", "conll", "trees", "fasttext", "fasta"],
        help="default: by the file; plain text is lines or, among several files, a document",
    )
    add(
        "--column",
        action="append",
        help="of the text: a name, or a number from 0; again for a pair, or for more columns",
    )
    add("--language", metavar="CODE", help="whose abbreviations --format paragraphs knows (default: en)")
    add_splitter(parser)
    add("--pretokenized", action="store_true", help="the text is split already, at whitespace")
    add_encoding(parser)


def add_column(parser: ArgumentParser, name: str, what: str) -> None:
    """Of a labelled file, in the spellings that `elmo train` has."""
    flags = f"--{name}_column_name", f"--{name}-column"
    parser.add_argument(*flags, metavar="COLUMN", help=f"{what}: a header, or a number from 0")


def add_splitter(parser: ArgumentParser) -> None:
    choices = ["moses", "moses-elision", "whitespace", "characters"]
    parser.add_argument("--splitter", choices=choices, help="how text is split into words (default: the model's way)")


def add_encoding(parser: ArgumentParser) -> None:
    parser.add_argument("--encoding", help="such as cp1252 (UTF-8 and UTF-16 are recognised without it)")


def layer_choice(text: str) -> str | int:
    return int(text) if text.removeprefix("-").isdecimal() else text


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"must be a whole number above 0, but is {text!r}")
    return int(text)


def reading_options(args: Namespace, text_counts: tuple[int, ...] = (1,), task: str | None = None) -> "ReadingOptions":
    """For a task's model the text is not normalised, so that offsets are the file's."""
    from ..formats.source import ColumnSelection, ReadingOptions

    flags: Any = {name: getattr(args, name, None) for name in ("format", "encoding", "language")}
    columns = ColumnSelection.of_texts(args.column, text_counts)
    return ReadingOptions(**flags, columns=columns, task=task, text_counts=text_counts, normalize=task is None)


def open_texts(names: Sequence[str], args: Namespace) -> "TextFiles":
    from ..formats.text_files import TextFiles

    return TextFiles(names, reading_options(args))


def read_sentences(path: str, args: Namespace) -> Iterator[str | Sequence[str]]:
    """The file is opened only when the first is wanted."""
    from ..inference.file_processing import as_sentences

    yield from as_sentences(open_texts([path], args).texts(), args.pretokenized)


def apply_splitter(user: Any, args: Namespace) -> Any:
    """Give --splitter to an `Embedder`, a `Scorer` or a `Predictor`."""
    from ..model.elmo_splitting import WordSplitter

    if getattr(args, "splitter", None):
        user.splitter = WordSplitter(args.splitter, user.splitter.task_rules)
    return user


def load_predictor(args: Namespace, command: str) -> Any:
    """A `Predictor`, or an export's equal of one."""
    if is_exported(args.model):
        return load_exported(args, command)
    from ..inference.predictor import Predictor

    return apply_splitter(Predictor.from_pretrained(args.model, device=args.device, precision=args.precision), args)


def load_exported(args: Namespace, command: str) -> Any:
    """The runtime of the exported folder that `args.model` names, for `elmo embed`, `predict` or `evaluate`."""
    from ..exporters.runtime import load

    model = load(args.model, splitter=getattr(args, "splitter", None))
    kind, precision = model.settings["kind"], model.settings["precision"]
    if (kind == "embedder") != (command == "embed"):
        other = "embed" if kind == "embedder" else "predict"
        raise ElmoError(f"{args.model} is an exported {kind}, which is for `elmo {other}`.")
    if args.precision not in ("float32", precision) or args.device not in (None, "cpu"):
        raise ElmoError(f"{args.model} was exported for the CPU in {precision}. Leave out --device and --precision.")
    return model
