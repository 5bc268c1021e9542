"""What a classifier reads and gives, whichever back end runs it."""

from typing import Any

import numpy as np

from ..model.elmo_settings import ElmoSettings

# transformers' names for `problem_type`
SINGLE_LABEL = "single_label_classification"
MULTI_LABEL = "multi_label_classification"
REGRESSION = "regression"


def classification_result(
    logits: np.ndarray, names: list[str], problem: str, threshold: float | None = None
) -> dict[str, Any]:
    result: dict[str, Any] = {}
    scores = logits
    if problem == MULTI_LABEL:
        scores = np.exp(-np.logaddexp(0, -logits))  # the sigmoid, without overflow
        is_given = logits > 0 if threshold is None else scores.astype(float) >= threshold
        result["labels"] = [names[i] for i in np.flatnonzero(is_given)]
    elif problem == SINGLE_LABEL:
        weights = np.exp(logits - logits.max())
        scores = weights / weights.sum()
        result["label"] = names[logits.argmax()] if float(scores.max()) >= (threshold or 0) else None
    return result | {"scores": dict(zip(names, scores.tolist(), strict=True))}


def problem_type_of(config: ElmoSettings) -> str:
    declared = getattr(config, "problem_type", None)  # which is a setting of transformers
    if declared in (MULTI_LABEL, REGRESSION):
        return declared
    return REGRESSION if len(config.label_names) == 1 else SINGLE_LABEL


def text_counts_of(config: ElmoSettings | None) -> tuple[int, ...]:
    """How many texts an input may have, for a head that may not exist yet."""
    if config is not None and config.classifier in ("esim", "alignment"):
        return (2,)
    has_pairs = getattr(config, "trained_on_pairs", None)  # older carried code lacks the setting
    return {None: (1, 2), False: (1,), True: (2,)}[has_pairs]
