"""The arguments that several commands take."""

import gc
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar, cast

from ..errors import ElmoError
from ..files.flags import OneFile, add_flags
from ..files.settings import Settings, parse_settings, rules_of
from ..formats.options import LayoutOptions, LayoutSettings
from ..loading.exported import is_exported
from ..model.elmo_splitting import SPLITTERS, WordSplitter

if TYPE_CHECKING:  # help needs none of these
    from ..exporters.runtime import OnnxEmbedder, OnnxPredictor
    from ..formats.inputs import InputFiles
    from ..inference.base_embedder import BaseEmbedder
    from ..inference.base_predictor import BasePredictor
    from ..inference.scorer import Scorer

Model = TypeVar("Model", bound="BaseEmbedder | BasePredictor | Scorer")

_OF_LABELLED_FILES = (
    "text_column_name",
    "pair_column_name",
    "label_column_name",
    "label_separator",
    "span_keys",
    "offset_end",
    "offset_unit",
    "offset_text",
)

_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # millions of words and offsets are in no cycle, and would be scanned in vain
_SWITCH_SECONDS = 5e-5  # that a worker waits for the GIL, after each of its many short calls of NumPy


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", metavar="NAME", help="a folder, a bundled model, or one on the Hub (default: mini)")
    add_device(parser)


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", help="such as cpu, cuda:1 or mps (default: the faster one for the model)")


def add_precision(parser: ArgumentParser) -> None:
    parser.add_argument("--precision", default="float32", help="float32 (the default), bfloat16, float16 or int8")


def add_threshold(parser: ArgumentParser, default: str) -> None:
    parser.add_argument("--threshold", type=float, metavar="P", help=f"the least score to accept (default: {default})")


def add_types(parser: ArgumentParser, description: str) -> None:
    def listed(text: str) -> list[str]:
        """A type may have a space in its name, so spaces separate only where there is no comma."""
        return list(filter(None, map(str.strip, text.split(",")))) if "," in text else text.split()

    parser.add_argument("--types", action="extend", type=listed, metavar="A,B", help=description)


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON in place of the table")


def add_plot(parser: ArgumentParser, what: str = "the result") -> None:
    parser.add_argument("--plot", action=OneFile, metavar="FILE", help=f"also draw {what}, as .png or .svg")


def add_text_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading the text")
    group.add_argument(
        "--column",
        action="append",
        help="of the text: a name, or a number from 0; again for a pair, or for more columns",
    )
    add_flags(group, [rule for name, rule in rules_of(LayoutSettings).items() if name not in _OF_LABELLED_FILES])
    group.add_argument("--language", metavar="CODE", help="whose abbreviations --format paragraphs knows (default: en)")
    group.add_argument("--pretokenized", action="store_true", help="the text is split already, at whitespace")
    add_splitter(parser)


def add_layout_flags(parser: ArgumentParser, *names: str) -> None:
    """Those of these fields of `LayoutSettings`, or by default of all."""
    rules = rules_of(LayoutSettings)
    add_flags(parser.add_argument_group("reading the file"), [rules[name] for name in names or rules])


def add_splitter(parser: ArgumentParser) -> None:
    parser.add_argument("--splitter", choices=SPLITTERS, help="how text is split into words (default: the model's way)")


def layer_choice(text: str) -> str | int:
    return int(text) if text.removeprefix("-").isdecimal() else text


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"must be a whole number above 0, but is {text!r}")
    return int(text)


def layout_settings(args: Namespace) -> Settings:
    """Those that the flags give."""
    rules = rules_of(LayoutSettings)
    return parse_settings({name: getattr(args, name, None) for name in rules}, rules)


def layout_options(args: Namespace) -> LayoutOptions:
    language = getattr(args, "language", None)
    return LayoutOptions(**layout_settings(args), columns=args.column or (), columns_flag="--column", language=language)


def open_texts(names: Sequence[str], args: Namespace) -> "InputFiles":
    from ..formats.inputs import InputFiles

    return InputFiles(names, layout_options(args))


def read_sentences(path: str, args: Namespace) -> Iterator[str | Sequence[str]]:
    """The file is opened only when the first is wanted."""
    from ..inference.over_files import as_sentences

    yield from as_sentences(open_texts([path], args).texts(), args.pretokenized)


def apply_splitter(model: Model, args: Namespace) -> Model:
    if getattr(args, "splitter", None):
        model.splitter = WordSplitter(args.splitter, model.splitter.task_rules)
    return model


def load_predictor(args: Namespace, command: str) -> "BasePredictor":
    """A `Predictor`, or an export's equal of one."""
    if is_exported(args.model):
        return cast("BasePredictor", load_exported(args, command))
    from ..inference.predictor import Predictor

    return apply_splitter(Predictor.from_pretrained(args.model, device=args.device, precision=args.precision), args)


def load_exported(args: Namespace, command: str) -> "OnnxEmbedder | OnnxPredictor":
    """The runtime of the exported folder that `args.model` names, for `elmo embed`, `predict` or `evaluate`."""
    from ..exporters.runtime import load

    model = load(args.model, splitter=getattr(args, "splitter", None))
    kind = model.settings["kind"]
    precision = model.settings["precision"]
    if (kind == "embedder") != (command == "embed"):
        other = "embed" if kind == "embedder" else "predict"
        raise ElmoError(f"{args.model} is an exported {kind}, which is for `elmo {other}`.")
    if args.precision not in ("float32", precision) or args.device not in (None, "cpu"):
        raise ElmoError(f"{args.model} was exported for the CPU in {precision}. Leave out --device and --precision.")
    return model


@contextmanager
def tuned_interpreter() -> Iterator[None]:
    """For a command that runs a model over a corpus. A program that calls us in Python keeps its own settings."""
    thresholds = gc.get_threshold()
    switch_interval = sys.getswitchinterval()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        sys.setswitchinterval(switch_interval)
