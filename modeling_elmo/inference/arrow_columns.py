"""Results as Arrow arrays. Their types come from the model, so that a batch without entities has them too."""

import pyarrow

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


def arrow_columns(results: list[Result], empty_result: Result, backend: HeadBackend) -> dict[str, pyarrow.Array]:
    types = _TYPES | {"scores": pyarrow.struct([(label, pyarrow.float64()) for label in backend.labels])}
    return {
        _COLUMN_NAMES.get(key, key): pyarrow.array([result[key] for result in results], types[key])
        for key in empty_result
    }
