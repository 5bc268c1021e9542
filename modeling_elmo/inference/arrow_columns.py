"""Results as Arrow columns. Their types come from the model, so that a batch without entities has them too."""

from typing import Any

import pyarrow

from ..errors import ElmoError
from ..formats.predictions import unused_name
from .base_predictor import HeadBackend, Result

_SPAN = [("text", pyarrow.string()), ("start", pyarrow.int64()), ("end", pyarrow.int64())]
_LABELLED_SPAN = [("label", pyarrow.string()), *_SPAN]
_SCORE = ("score", pyarrow.float64())
_STRINGS = pyarrow.list_(pyarrow.string())
_FRAME = [("predicate", pyarrow.struct(_SPAN)), ("arguments", pyarrow.list_(pyarrow.struct(_LABELLED_SPAN)))]
_TYPES = {
    "words": _STRINGS,
    "offsets": pyarrow.list_(pyarrow.list_(pyarrow.int64())),
    "tags": _STRINGS,
    "entities": pyarrow.list_(pyarrow.struct([*_LABELLED_SPAN, _SCORE])),
    "label": pyarrow.string(),
    "labels": _STRINGS,
    "answer": pyarrow.string(),
    "start": pyarrow.int64(),
    "end": pyarrow.int64(),
    "score": pyarrow.float64(),
    "frames": pyarrow.list_(pyarrow.struct(_FRAME)),
    "clusters": pyarrow.list_(pyarrow.list_(pyarrow.struct(_SPAN))),
}
_COLUMN_NAMES = {"label": "prediction", "labels": "prediction"}  # a data set usually has its gold ones under those


def as_arrow_table(table: Any, column: str) -> pyarrow.Table:
    table = pyarrow.table(getattr(table, "pa_table", table))  # which a batch of `datasets` is a view of
    if column not in table.column_names:
        raise ElmoError(f"The table has no column {column}. It has {', '.join(table.column_names):.200}.")
    return table


def with_results(
    table: pyarrow.Table, results: list[Result], empty_result: Result, backend: HeadBackend
) -> pyarrow.Table:
    """`empty_result` has the keys, even if the table has no rows. A column of the user's is never replaced."""
    types = _TYPES | {"scores": pyarrow.struct([(label, pyarrow.float64()) for label in backend.labels])}
    for key in empty_result:
        name = unused_name(_COLUMN_NAMES.get(key, key), dict.fromkeys(table.column_names))
        table = table.append_column(name, pyarrow.array([result[key] for result in results], types[key]))
    return table
