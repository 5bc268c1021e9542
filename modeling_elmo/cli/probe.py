"""Measure what each layer knows of parts of speech or of word senses."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any, NamedTuple

from ..files.flags import HelpFormatter, OneFile
from ..files.writing import to_json
from .arguments import add_device, add_json, add_layout_flags, add_plot, layout_settings


class _Probe(NamedTuple):
    help: str
    files: str
    example: str
    title: str
    measure: str
    baseline: str


_PROBES = {
    "pos": _Probe(
        "Fit a linear tagger on each layer.",
        "CoNLL-U, or a word and its tag a line",
        "  elmo probe pos --train train.conllu --test dev.conllu --plot pos.png",
        "Parts of speech",
        "accuracy",
        "most frequent tag",
    ),
    "wsd": _Probe(
        "Give each word the sense whose mean vector is nearest, by each layer.",
        "XML of SemCor or of Raganato et al., or a folder of such files",
        "  elmo probe wsd --train semcor/ --test ALL/ALL.data.xml --wordnet index.sense",
        "Word senses",
        "F1",
        "first sense",
    ),
}
EXAMPLES = "\n".join(probe.example for probe in _PROBES.values())


def add_arguments(parser: ArgumentParser) -> None:
    probes = parser.add_subparsers(title="probes", dest="probe", metavar="PROBE", required=True)
    for name, probe in _PROBES.items():
        command = probes.add_parser(
            name,
            help=probe.help,
            description=probe.help,
            epilog=f"examples:\n{probe.example}",
            formatter_class=HelpFormatter,
            allow_abbrev=False,
        )
        command.add_argument("--train", required=True, action=OneFile, metavar="FILE", help=probe.files)
        command.add_argument("--test", required=True, action=OneFile, metavar="FILE", help="likewise")
        if name == "pos":
            add_layout_flags(command)
        else:
            add_layout_flags(command, "encoding")
            command.add_argument(
                "--wordnet", required=True, action=OneFile, metavar="FILE", help="WordNet's index.sense"
            )
        command.add_argument(
            "--model", help="ELMo, another Hugging Face encoder, or a file in GloVe's format (default: mini)"
        )
        for add in (add_device, add_json, add_plot):
            add(command)


def run(args: Namespace) -> None:
    from ..analysis.plots import draw_probe
    from ..files.plots import open_figure
    from ..text.aligned import print_table

    probe = _PROBES[args.probe]
    with open_figure(args.plot, inputs=[args.train, args.test]) as figure:
        result = _tags(args) if args.probe == "pos" else _senses(args)
        if figure:
            title = f"{probe.title}: {Path(args.model or 'elmo-mini').name}"
            draw_probe(figure, result, title, probe.measure, probe.baseline)
    if args.json:
        print(to_json(result))
        return
    parts = {probe.measure: result, **result.get("sets", {})}
    names = ["", *(f"layer {layer}" for layer in range(len(result["layers"]))), probe.baseline]
    columns = [
        [name, *(f"{score:.1%}" for score in (*part["layers"], part["baseline"]))] for name, part in parts.items()
    ]
    print_table(list(zip(names, *columns, strict=True)))


def _tags(args: Namespace) -> dict[str, Any]:
    from ..analysis.encoders import open_encoder
    from ..analysis.tag_probe import probe_tags
    from ..tasks.data_arguments import DataArguments
    from ..tasks.ner import Tagging

    data = DataArguments(**layout_settings(args))
    splits = [Tagging.read(path, data, None, labels_optional=False).examples for path in (args.train, args.test)]
    return probe_tags(open_encoder(args.model, args.device), *splits)


def _senses(args: Namespace) -> dict[str, Any]:
    from ..analysis.encoders import open_encoder
    from ..analysis.sense_probe import probe_senses
    from ..formats.senses import read_first_senses, read_senses

    first_senses = read_first_senses(args.wordnet, args.encoding)
    train, test = (read_senses(path, args.encoding) for path in (args.train, args.test))
    return probe_senses(open_encoder(args.model, args.device), train, test, first_senses)
