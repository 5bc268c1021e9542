"""Each task's usual scores, from 0 to 1. None needs the network."""

import re
import string
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence, Set
from pathlib import Path
from statistics import fmean
from typing import Any

from ..errors import ElmoError
from ..text.tag_schemes import marks_entities, spans_of

Clusters = Sequence[Sequence[tuple[int, int]]]
Tags = Sequence[Sequence[str]]
Marks = Mapping[Hashable, str]


def load_metric(name: str) -> Any:
    """An `evaluate` metric. "tagging" takes lists of tags; it gives accuracy, and for spans precision, recall, F1.

    Raises:
        ElmoError: For any other name.
    """
    if name != "tagging":
        raise ElmoError(f"There is no metric named {name!r}. The only one is 'tagging'.")
    import evaluate

    return evaluate.load(str(Path(__file__).with_name("tagging_metric.py")), keep_in_memory=True)


def precision_recall_f1(found: Set[Any], right: Set[Any]) -> dict[str, float]:
    shared = len(found & right)
    return {
        "precision": shared / max(1, len(found)),
        "recall": shared / max(1, len(right)),
        "f1": 2 * shared / max(1, len(found) + len(right)),
    }


def score_by_label(right: Marks, found: Marks) -> dict[str, dict[str, float]]:
    """Each label's precision, recall and F1, and as "support" how often it is the right one."""
    places: dict[str, tuple[set[Hashable], set[Hashable]]] = defaultdict(lambda: (set(), set()))
    for side, marks in enumerate((found, right)):
        for place, label in marks.items():
            places[label][side].add(place)
    return {label: precision_recall_f1(*places[label]) | {"support": len(places[label][1])} for label in sorted(places)}


def entities_of(sentences: Tags) -> dict[Hashable, str]:
    return {(i, first, last): label for i, tags in enumerate(sentences) for label, first, last in spans_of(tags)}


def score_tags(predictions: Tags, references: Tags, has_entities: bool | None = None) -> dict[str, float]:
    """Accuracy by word and, where tags mark entities, their scores as the CoNLL shared tasks counted them."""
    pairs = [pair for rows in zip(predictions, references, strict=True) for pair in zip(*rows, strict=True)]
    scores = {"accuracy": sum(found == right for found, right in pairs) / max(1, len(pairs))}
    if marks_entities({tag for pair in pairs for tag in pair}) if has_entities is None else has_entities:
        scores |= precision_recall_f1(entities_of(predictions).items(), entities_of(references).items())
    return scores


def arguments_of(frames: Tags) -> dict[Hashable, str]:
    """As srl-eval.pl has them: a C-X span continues the last X before it, and the verb is no argument."""
    arguments: dict[Hashable, str] = {}
    for number, tags in enumerate(frames):
        pieces: list[tuple[str, list[tuple[int, int]]]] = []
        latest: dict[str, list[tuple[int, int]]] = {}
        for label, first, last in spans_of(tags):
            role = label.removeprefix("C-")
            if role == label or role not in latest:
                latest[role] = []
                pieces.append((role, latest[role]))
            latest[role].append((first, last))
        arguments |= {(number, *spans): role for role, spans in pieces if role != "V"}
    return arguments


def score_roles(predictions: Tags, references: Tags) -> dict[str, float]:
    """Precision, recall and F1 of labelled arguments, from a list of IOB2 tags for each predicate.

    An argument counts only with all its C- continuations right. The verb is not counted.
    """
    return precision_recall_f1(arguments_of(predictions).items(), arguments_of(references).items())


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


def score_numbers(predictions: Sequence[float], references: Sequence[float]) -> dict[str, float]:
    """Spearman's and Pearson's correlations, which are 0 if either side never varies, and the mean squared error."""
    from scipy import stats

    both_vary = len(set(predictions)) > 1 and len(set(references)) > 1
    correlations = {"spearman": stats.spearmanr, "pearson": stats.pearsonr}
    scores = {name: float(of(predictions, references)[0]) if both_vary else 0.0 for name, of in correlations.items()}
    return scores | {"mse": fmean((found - right) ** 2 for found, right in zip(predictions, references, strict=True))}


def score_clusters(predictions: Sequence[Clusters], references: Sequence[Clusters]) -> dict[str, float]:
    """The F1 of MUC, B³ and CEAF-φ4 over all the documents, by scorch, and their mean as "f1"."""
    from scorch import scores

    # Each recall is a mean over the right side's links, mentions or clusters, and each precision over the predicted
    # side's. So documents are scored apart, which takes linear time, and weighted by those counts.
    metrics: dict[str, Any] = {
        "muc": (scores.muc, lambda clusters: sum(len(cluster) - 1 for cluster in clusters)),
        "b_cubed": (scores.b_cubed, lambda clusters: sum(map(len, clusters))),
        "ceaf": (scores.ceaf_e, len),
    }
    documents = [
        [[set(map(tuple, cluster)) for cluster in clusters if cluster] for clusters in pair]
        for pair in zip(references, predictions, strict=True)
    ]
    # Without a shared mention a document scores nothing, and scorch would divide by zero.
    overlapping = [(right, found) for right, found in documents if set().union(*right) & set().union(*found)]
    results = {}
    for name, (metric, count) in metrics.items():
        parts = [(pair, metric(*pair)) for pair in overlapping]
        recall, precision = (
            sum(score[side] * count(pair[side]) for pair, score in parts)
            / max(1, sum(count(pair[side]) for pair in documents))
            for side in (0, 1)
        )
        results[name] = float(2 * precision * recall / (precision + recall)) if precision + recall else 0.0
    return results | {"f1": fmean(results.values())}
