"""Plots, written whole, in which users' text stays text."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from ..errors import ElmoError
from .reading import StrPath
from .writing import atomic_write

_STYLE: Any = {
    "text.parse_math": False,  # two dollar signs are no formula
    "text.usetex": False,
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@contextmanager
def open_figure(path: StrPath | None, *, inputs: Iterable[StrPath] = ()) -> Iterator[Figure | None]:
    """A figure that is saved when the block ends, or None without a path. A bad path is refused before the block."""
    if path is None:
        yield None
        return
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in ("png", "svg"):
        raise ElmoError(f"Cannot tell the format of {path}. End its name in .png or .svg.")
    with atomic_write(path, inputs=inputs) as tmp_path, matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(7, 4), layout="constrained")
        yield figure
        figure.savefig(tmp_path, format=kind, dpi=120)
