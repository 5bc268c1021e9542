"""Logistic and ridge regression with a classifier's logits, for the linear head and the TF-IDF baseline."""

import warnings
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression, Ridge

from ..tasks.results import MULTI_LABEL, REGRESSION

_NEVER = -20.0  # the logit of a label that no training example has

Features: TypeAlias = np.ndarray | csr_matrix  # a row for each example


class LinearModel(NamedTuple):
    weight: np.ndarray  # (labels, features)
    bias: np.ndarray

    def __call__(self, features: Features) -> np.ndarray:
        return np.asarray(features @ self.weight.T + self.bias, np.float32)


def fit_linear(
    problem: str, features: Features, targets: np.ndarray, penalty: float, weights: np.ndarray | None = None
) -> LinearModel:
    """`targets` is (examples, labels): indicators, or a regression's number. `weights` are of the examples."""
    if problem == REGRESSION:
        ridge = Ridge(penalty).fit(features, targets, weights)
        return LinearModel(ridge.coef_.reshape(1, -1), np.reshape(ridge.intercept_, 1))
    if problem != MULTI_LABEL:
        return _fit_softmax(features, targets, penalty, weights)
    models = [_fit_softmax(features, np.stack([~has, has], axis=1), penalty, weights) for has in targets.T]
    return LinearModel(*(np.stack([part[1] - part[0] for part in parts]) for parts in zip(*models, strict=True)))


def _fit_softmax(features: Features, targets: np.ndarray, penalty: float, weights: np.ndarray | None) -> LinearModel:
    is_seen = targets.sum(0) > 0
    weight = np.zeros((len(is_seen), features.shape[1]))
    bias = np.where(is_seen, 0, _NEVER)
    if is_seen.sum() > 1:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of slow convergence, or many classes
            fitted = LogisticRegression(C=1 / penalty, tol=1e-3).fit(features, targets.argmax(1), weights)
        rows = fitted.classes_[-len(fitted.coef_) :]  # of two classes, only the second has weights
        weight[rows] = fitted.coef_
        bias[rows] = fitted.intercept_
    return LinearModel(weight, bias)
