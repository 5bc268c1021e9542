"""Each task's usual scores, from 0 to 1. None needs the network."""

import re
import string
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence, Set
from pathlib import Path
from statistics import fmean
from typing import Any, cast

from ..formats.conll2012 import Clusters
from ..formats.records import UNLABELLED
from ..text.tag_schemes import marks_entities, spans_of

TagSequences = Sequence[Sequence[str]]
Annotations = Mapping[Hashable, str]  # the label of each thing that has one: a span, a word or a text

TAGGING_METRIC = str(Path(__file__).with_name("tagging_metric.py"))  # for `evaluate.load`


def precision_recall_f1(predicted: Set[Hashable], gold: Set[Hashable]) -> dict[str, float]:
    shared = len(predicted & gold)
    return {
        "precision": shared / max(1, len(predicted)),
        "recall": shared / max(1, len(gold)),
        "f1": 2 * shared / max(1, len(predicted) + len(gold)),
    }


def score_by_label(gold: Annotations, predicted: Annotations) -> dict[str, dict[str, float]]:
    """Each label's precision, recall and F1, and as "support" how often it is the gold label."""
    places: dict[str, tuple[set[Hashable], set[Hashable]]] = defaultdict(lambda: (set(), set()))
    for side, annotations in enumerate((predicted, gold)):
        for place, label in annotations.items():
            places[label][side].add(place)
    return {label: precision_recall_f1(*places[label]) | {"support": len(places[label][1])} for label in sorted(places)}


def entities_of(sentences: TagSequences) -> dict[Hashable, str]:
    return {(i, first, last): label for i, tags in enumerate(sentences) for label, first, last in spans_of(tags)}


def count_entity_errors(gold: Annotations, predicted: Annotations) -> dict[str, int]:
    """Each gold entity that is not found counts once, as does each predicted one that overlaps no gold entity.

    One with other ends is a wrong boundary, whatever its type.
    """
    counts = dict.fromkeys(("missed", "spurious", "wrong_boundary", "wrong_type"), 0)
    gold_words, predicted_words = ({word for place in side for word in _words_at(place)} for side in (gold, predicted))
    for place, label in gold.items():
        if place in predicted:
            counts["wrong_type"] += predicted[place] != label
        elif predicted_words.isdisjoint(_words_at(place)):
            counts["missed"] += 1
        else:
            counts["wrong_boundary"] += 1
    counts["spurious"] = sum(gold_words.isdisjoint(_words_at(place)) for place in predicted)
    return counts


def _words_at(place: Hashable) -> list[tuple[int, int]]:
    sentence, first, last = cast("tuple[int, int, int]", place)
    return [(sentence, word) for word in range(first, last + 1)]


def score_tags(
    predictions: TagSequences, references: TagSequences, has_entities: bool | None = None
) -> dict[str, float]:
    """Accuracy by word and, where tags mark entities, their scores as the CoNLL shared tasks counted them."""
    pairs = [pair for rows in zip(predictions, references, strict=True) for pair in zip(*rows, strict=True)]
    pairs = [(predicted, gold) for predicted, gold in pairs if gold != UNLABELLED]
    scores = {"accuracy": sum(predicted == gold for predicted, gold in pairs) / max(1, len(pairs))}
    if marks_entities({tag for pair in pairs for tag in pair}) if has_entities is None else has_entities:
        scores |= precision_recall_f1(entities_of(predictions).items(), entities_of(references).items())
    return scores


def arguments_of(frames: TagSequences) -> dict[Hashable, str]:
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


def score_roles(predictions: TagSequences, references: TagSequences) -> dict[str, float]:
    """Precision, recall and F1 of labelled arguments, from a list of IOB2 tags for each predicate.

    An argument counts only with all its C- continuations right. The verb is not counted.
    """
    return precision_recall_f1(arguments_of(predictions).items(), arguments_of(references).items())


def score_answers(predictions: Sequence[str], references: Sequence[Sequence[str]]) -> dict[str, float]:
    """SQuAD 1.1's exact match and F1: each answer against its best reference, without case, articles or punctuation."""
    exact = []
    overlap = []
    for prediction, answers in zip(predictions, references, strict=True):
        predicted = _answer_words(prediction)
        golds = [_answer_words(answer) for answer in answers]
        exact.append(predicted in golds)
        shared = ((Counter(predicted) & Counter(gold)).total() / (len(predicted) + len(gold) or 1) for gold in golds)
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
    return scores | {
        "mse": fmean((predicted - gold) ** 2 for predicted, gold in zip(predictions, references, strict=True))
    }


def score_clusters(predictions: Sequence[Clusters], references: Sequence[Clusters]) -> dict[str, float]:
    """The F1 of MUC, B³ and CEAF-φ4 over all the documents, by scorch, and their mean as "f1"."""
    from scorch import scores

    # Each recall is a mean over the gold side's links, mentions or clusters, and each precision over the predicted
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
    overlapping = [(gold, predicted) for gold, predicted in documents if set().union(*gold) & set().union(*predicted)]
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
