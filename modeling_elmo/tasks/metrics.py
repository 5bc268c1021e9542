"""Each task's usual scores, from 0 to 1. None needs the network."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from ..errors import ElmoError

Clusters = Sequence[Sequence[tuple[int, int]]]


def load_metric(name: str) -> Any:
    """An `evaluate` metric. "tagging" takes lists of tags; it gives accuracy, and for spans precision, recall, F1."""
    if name != "tagging":
        raise ElmoError(f"There is no metric named {name!r}. The only one is 'tagging'.")
    import evaluate

    return evaluate.load(str(Path(__file__).with_name("tagging_metric.py")), keep_in_memory=True)


def score_roles(predictions: Sequence[Sequence[str]], references: Sequence[Sequence[str]]) -> dict[str, float]:
    """Precision, recall and F1 of labelled spans, by seqeval. The verb, V or C-V, is not counted."""

    def arguments(rows: Sequence[Sequence[str]]) -> list[list[str]]:
        return [["O" if tag[2:] in ("V", "C-V") else tag for tag in tags] for tags in rows]

    scores = load_metric("tagging").compute(predictions=arguments(predictions), references=arguments(references))
    return {name: scores[name] for name in ("precision", "recall", "f1")}


def score_answers(predictions: Sequence[str], references: Sequence[Sequence[str]]) -> dict[str, float]:
    """SQuAD 1.1's exact match and F1: each answer against its best reference, without case, articles or punctuation."""
    exact, overlap = [], []
    for prediction, answers in zip(predictions, references, strict=True):
        guess, truths = _answer_words(prediction), [_answer_words(answer) for answer in answers]
        exact.append(guess in truths)
        shared = ((Counter(guess) & Counter(truth)).total() / (len(guess) + len(truth) or 1) for truth in truths)
        overlap.append(2 * max(shared))
    return {"exact_match": fmean(exact), "f1": fmean(overlap)}


def _answer_words(text: str) -> list[str]:
    bare = text.lower().translate(dict.fromkeys(map(ord, string.punctuation)))
    return re.sub(r"\b(an?|the)\b", " ", bare).split()


def score_clusters(predictions: Sequence[Clusters], references: Sequence[Clusters]) -> dict[str, float]:
    """The F1 of MUC, B³ and CEAF-φ4 over all the documents, by scorch, and their mean as "f1"."""
    from scorch import scores

    key, response = (
        [{(number, *span) for span in cluster} for number, clusters in enumerate(documents) for cluster in clusters]
        for documents in (references, predictions)
    )
    metrics = {"muc": scores.muc, "b_cubed": scores.b_cubed, "ceaf": scores.ceaf_e}
    has_overlap = bool(set().union(*key) & set().union(*response))  # without any, scorch divides by zero
    results = {name: float(metric(key, response)[2]) if has_overlap else 0.0 for name, metric in metrics.items()}
    return results | {"f1": fmean(results.values())}
