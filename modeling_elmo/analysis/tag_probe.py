"""How well a linear classifier tags words from each layer alone."""

import tempfile
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ..errors import ElmoError
from ..progress import progress_bar
from ..tasks.examples import TaggedSentence
from .encoders import ProbedEncoder

_MAX_ITERATIONS = 200


def probe_tags(encode: ProbedEncoder, train: list[TaggedSentence], test: list[TaggedSentence]) -> dict[str, Any]:
    """Each layer's accuracy, and the baseline's. The classifier's settings are fixed, so nothing is tuned on `test`."""
    known, wanted = ([tag for _, tags in split for tag in tags] for split in (train, test))
    if len(set(known)) < 2:
        raise ElmoError(f"All the training words have the tag {known[0]!r}. Choose another column with --tag-column.")
    accuracies = []
    for vectors in _by_layer(encode, [words for words, _ in (*train, *test)]):
        classifier = make_pipeline(StandardScaler(copy=False), LogisticRegression(max_iter=_MAX_ITERATIONS))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            classifier.fit(vectors[: len(known)], known)
        accuracies.append(float(classifier.score(vectors[len(known) :], wanted)))
    return {"layers": accuracies, "baseline": _most_frequent_tag(train, test)}


def _by_layer(encode: ProbedEncoder, sentences: list[list[str]]) -> Iterator[np.ndarray]:
    """Each layer's (words, size). They wait on disk: BERT's would take 9 GB for one treebank."""
    with ExitStack() as stack:
        files: list[Any] = []
        for layers in progress_bar("Embedding", " sentences", iterable=encode(sentences), total=len(sentences)):
            files = files or [stack.enter_context(tempfile.TemporaryFile()) for _ in layers]
            for file, layer in zip(files, layers, strict=True):
                file.write(layer.tobytes())
        for file in progress_bar("Fitting", " layers", iterable=files):
            file.seek(0)
            yield np.fromfile(file, np.float32).reshape(sum(map(len, sentences)), -1)


def _most_frequent_tag(train: list[TaggedSentence], test: list[TaggedSentence]) -> float:
    """Each word gets its most frequent tag in training, and a new word the most frequent of all."""
    counts = defaultdict[str, Counter[str]](Counter)
    overall = Counter[str]()
    for words, tags in train:
        overall.update(tags)
        for word, tag in zip(words, tags, strict=True):
            counts[word][tag] += 1
    pairs = (pair for sentence in test for pair in zip(*sentence, strict=True))
    return fmean(counts.get(word, overall).most_common(1)[0][0] == tag for word, tag in pairs)
