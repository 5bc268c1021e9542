"""Compare an export with the model that it came from, before it gets its name."""

import runpy
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import ElmoError
from ..inference.embedder import Embedder
from ..inference.predictor import Predictor
from ..loading.exported import RUNTIME_FILE
from ..model.tokenization_elmo import ElmoTokenizer

# Of other lengths and another number than the batch that was traced, so that a size which got fixed shows.
_TEXTS = [
    "Ann Lee left the bank of the Tiber in Rome on Tuesday, and she wasn't seen there again until May 2018.",
    "",
    "Go",
    "A naïve café in 北京 sold 5,300 cakes at https://example.org/a/very/long/address/that/is/cut/short.",
    "It was not a good film, but the people at Oxford University liked it.",
]
_MAX_DIFFERENCE = 1e-4  # in float32, as a share of the largest value if that is above 1
# Rounding to 8 bits is not meant to be exact. These bounds tell it from a graph that is wrong.
_MIN_COSINE = 0.98
_MIN_SAME_TAGS = 0.8
_MAX_SCORE_DIFFERENCE = 0.2


def check_export(folder: Path, model: Any, tokenizer: ElmoTokenizer) -> None:
    """Run the folder's own code, as its users will."""
    exported = runpy.run_path(str(folder / RUNTIME_FILE))["load"](folder)
    kind = exported.settings["kind"]
    is_exact = exported.settings["precision"] == "float32"
    if kind == "embedder":
        embedders = exported, Embedder(model, tokenizer, device="cpu")
        found, expected = (np.concatenate(each.embed(_TEXTS, "all"), axis=1) for each in embedders)
        agrees = _are_close(found, expected, _MAX_DIFFERENCE) if is_exact else _cosine(found, expected) >= _MIN_COSINE
    else:
        items: list[str | tuple[str, str]] = list(_TEXTS)
        if 1 not in exported.settings["text_counts"]:
            items = list(zip(_TEXTS, _TEXTS[::-1], strict=True))
        results = list(exported.stream(items)), list(Predictor(model, tokenizer).stream(items))
        if kind == "tagger":
            found, expected = (np.array([tag for result in some for tag in result["tags"]]) for some in results)
            agrees = bool(np.mean(found == expected) >= (1 if is_exact else _MIN_SAME_TAGS))
        else:
            found, expected = (np.array([list(result["scores"].values()) for result in some]) for some in results)
            agrees = _are_close(found, expected, _MAX_DIFFERENCE if is_exact else _MAX_SCORE_DIFFERENCE)
    if not agrees:
        cure = "Check that its weights are finite" if is_exact else "Export it in float32"
        raise ElmoError(f"The exported model doesn't give torch's results, so it was not kept. {cure}.")


def _are_close(found: np.ndarray, expected: np.ndarray, share: float) -> bool:
    return bool(np.abs(found - expected).max() <= share * max(1, np.abs(expected).max()))


def _cosine(found: np.ndarray, expected: np.ndarray) -> float:
    return float(np.vdot(found, expected) / (np.linalg.norm(found) * np.linalg.norm(expected)))
