"""What a classifier has to beat: always giving the commonest answer, and a linear model on TF-IDF vectors."""

import random

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from ..tasks.classification import Classification
from ..tasks.examples import Labelled
from ..tasks.results import MULTI_LABEL, REGRESSION
from ..text.sentences import words_of
from .linear_models import Features, fit_linear

Split = tuple[list[Labelled], list[Labelled]]  # to train on, and to score

_MAX_EXAMPLES = 50_000
_PENALTY = 0.1
_RIDGE_PENALTY = 1.0


def baseline_scores(task: Classification, splits: list[Split]) -> dict[str, float]:
    """Such as "majority_accuracy" and "tfidf_macro_f1", over the scored examples of all the splits."""
    scored = [example for _, examples in splits for example in examples]
    scores = dict[str, float]()
    for name, predict in (("mean" if task.problem == REGRESSION else "majority", _majority), ("tfidf", _tfidf)):
        found = task.score(scored, task.decode(scored, np.concatenate([predict(task, *split) for split in splits])))
        wanted = ("mse",) if name == "mean" else ("accuracy", "f1", "macro_f1", "spearman", "mse")
        scores |= {f"{name}_{metric}": value for metric, value in found.items() if metric in wanted}
    return scores


def _majority(task: Classification, train: list[Labelled], scored: list[Labelled]) -> np.ndarray:
    shares = task.targets(train).mean(0)
    return np.tile(shares - 0.5 * (task.problem == MULTI_LABEL), (len(scored), 1))


def _tfidf(task: Classification, train: list[Labelled], scored: list[Labelled]) -> np.ndarray:
    """Of lower-cased words. A pair also has their product, and its cosine."""
    train = train if len(train) <= _MAX_EXAMPLES else random.Random(0).sample(train, _MAX_EXAMPLES)

    def terms(text: str | tuple[str, ...]) -> list[str]:
        return [word.lower() for word in words_of(text, task.tokenizer)] or [""]

    vectorizer = TfidfVectorizer(analyzer=terms, sublinear_tf=True).fit(text for texts, _ in train for text in texts)

    def features(examples: list[Labelled]) -> Features:
        first, *second = map(vectorizer.transform, zip(*(texts for texts, _ in examples), strict=True))
        if not second:
            return first
        product = first.multiply(second[0])
        cosine = sparse.csr_matrix(product.sum(1))
        if task.problem == REGRESSION:
            return cosine
        return sparse.hstack([first, second[0], product, cosine]).tocsr()

    penalty = _RIDGE_PENALTY if task.problem == REGRESSION else _PENALTY
    return fit_linear(task.problem, features(train), task.targets(train), penalty)(features(scored))
