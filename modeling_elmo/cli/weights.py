"""Show the layer weights and gamma that task models have learned."""

from argparse import ArgumentParser, Namespace

from ..files.writing import to_json
from .arguments import add_json, add_plot

EXAMPLES = """\
  elmo weights my-tagger my-reader --plot weights.png"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL", help="a task model, or a converted AllenNLP model")
    add_json(parser)
    add_plot(parser)


def run(args: Namespace) -> None:
    from ..analysis.mixes import read_mixes
    from ..analysis.plots import draw_mixes
    from ..files.plots import open_figure
    from ..text.aligned import print_table

    with open_figure(args.plot) as figure:
        mixes = [mix for path in args.models for mix in read_mixes(path)]
        if figure:
            draw_mixes(figure, mixes)
    if args.json:
        print(to_json({"mixes": mixes}))
        return
    layers = [f"layer {layer}" for layer in range(max(len(mix["weights"]) for mix in mixes))]
    rows = [[mix["model"], mix["place"], *(f"{x:.3f}" for x in (mix["gamma"], *mix["weights"]))] for mix in mixes]
    print_table([["model", "place", "gamma", *layers], *rows])
