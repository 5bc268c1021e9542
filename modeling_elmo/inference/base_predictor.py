"""From inputs to results, around whatever computes: the engine, torch or ONNX Runtime."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, tee
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..errors import ElmoError
from ..model.elmo_splitting import WordSplitter, as_tasks_read
from ..tasks.results import REGRESSION, classification_result
from ..text.batching import by_budget
from ..text.sentences import check_length, check_sentences
from ..text.split_text import SplitText
from .inputs import Input, Passage, has_text, plain_input, texts_of
from .span_scores import Span, SpanScorer
from .splitters import Pretokenized

_READ_AHEAD_WORDS = 32768  # sorted by length among themselves

Result = dict[str, Any]


class HeadBackend(Protocol):
    """
    Attributes:
        task: As `elmo train` names it.
        text_counts: How many texts an input may have.
        problem_type, temperature: Of a classifier.
        span_scorer: Of a tagger whose tags mark entities.
    """

    task: str
    labels: list[str]
    text_counts: tuple[int, ...]
    problem_type: str | None
    temperature: float
    span_scorer: SpanScorer | None

    def tag(self, sentences: list[list[str]]) -> tuple[np.ndarray, np.ndarray | None]:
        """The (N,) best tags of all their words, and the (N, K) emissions. No sentence is empty."""

    def classify(self, inputs: list[list[list[str]]]) -> Iterable[np.ndarray]:
        """The (K,) logits of each input, which is the words of one text or of two."""


class _Tagged(NamedTuple):
    tags: list[str]
    spans: list[Span]


class BasePredictor(ABC):
    """
    Attributes:
        splitter: Of strings into words.
    """

    splitter: WordSplitter

    @property
    @abstractmethod
    def backend(self) -> HeadBackend: ...

    def __call__(self, item: Input, *, pretokenized: bool = False, threshold: float | None = None) -> Result:
        """The result for one input.

        Args:
            item: A text, a tuple of two, or a mapping such as {"question": …, "context": …}. A text is a string or a
                list of words, whose offsets count as if they had a space between each two. A tagger splits a string
                into sentences, so it may be a whole document.
            pretokenized: Split strings at whitespace only.
            threshold: The least score of an entity or a label. By default a tagger gives its best sequence of tags.

        Raises:
            ElmoError: If the input has another form, or not the number of texts that the model reads; or for a
                threshold that this model has no scores for.
        """
        return next(self.stream([item], pretokenized=pretokenized, threshold=threshold))

    def stream(
        self, items: Iterable[Input], *, pretokenized: bool = False, threshold: float | None = None
    ) -> Iterator[Result]:
        """The results for many inputs, in order and in bounded memory. It batches by itself."""
        if isinstance(items, str | Mapping):
            raise TypeError("Pass a list of inputs. For one, call the predictor itself.")
        check_sentences(items)
        backend = self.backend
        splitter = Pretokenized() if pretokenized else self.splitter
        if threshold is not None:
            check_threshold(threshold, backend)

        def split(item: Input) -> list[SplitText]:
            texts = [_split(text, splitter) for text in texts_of(item, backend.text_counts, backend.task == "qa")]
            if backend.task in ("classification", "coref") or (backend.task == "ner" and texts[0].is_one_sentence):
                check_length([word for text in texts for word in text.words])  # the others are read in parts
            return texts

        groups = by_budget(map(split, items), _READ_AHEAD_WORDS, lambda texts: sum(len(t.words) + 2 for t in texts))

        def predict(group: list[list[SplitText]]) -> Iterator[Result]:
            self.check_language(word for texts in group for text in texts for word in text.words)
            return self._predict(backend, group, threshold)

        return (result for group in groups for result in predict(group))

    def check_language(self, words: Iterable[str]) -> None:  # noqa: B027
        """For a model that knows only English: warn once if these words are of another language."""

    def predict(
        self, items: Iterable[Input | None], *, pretokenized: bool = False, threshold: float | None = None
    ) -> list[Result]:
        """The results for a list, a pandas Series or an Arrow column. A missing or empty text gives an empty result.

        Examples:
            >>> table["entities"] = [result["entities"] for result in tagger.predict(table["text"])]  # doctest: +SKIP
        """
        return list(self.stream_column(items, pretokenized=pretokenized, threshold=threshold))

    def stream_column(
        self, items: Iterable[Input | None], *, pretokenized: bool = False, threshold: float | None = None
    ) -> Iterator[Result]:
        """`predict`, in bounded memory."""
        check_sentences(items, may_be_words=True)
        count = min(self.backend.text_counts)
        inputs: Iterable[Input] = (plain_input(item, count) for item in items)
        if self.backend.task != "classification":  # which alone would answer no text, by its bias
            return self.stream(inputs, pretokenized=pretokenized, threshold=threshold)
        inputs, again = tee(inputs)
        results = self.stream(inputs, pretokenized=pretokenized, threshold=threshold)
        texts = (texts_of(item, self.backend.text_counts, is_reader=False) for item in again)
        return (result if has_text(some) else _emptied(result) for some, result in zip(texts, results, strict=True))

    def _predict(
        self, backend: HeadBackend, inputs: list[list[SplitText]], threshold: float | None
    ) -> Iterator[Result]:
        if backend.task == "ner":
            return _tag_texts(backend, [text for (text,) in inputs], threshold)
        temperature = 1 if backend.problem_type == REGRESSION else backend.temperature
        return (
            classification_result(logits / temperature, backend.labels, str(backend.problem_type), threshold)
            for logits in backend.classify([[text.words for text in texts] for texts in inputs])
        )


def _emptied(result: Result) -> Result:
    empty: Result = {"label": None, "labels": [], "scores": {}}
    return {key: empty[key] for key in result}


def _split(text: Passage, splitter: WordSplitter) -> SplitText:
    if isinstance(text, str):
        return SplitText.of(text, splitter)
    split = SplitText.of_words(text)
    is_plain = split.string.isascii() and split.string.isprintable()
    if is_plain:
        return split
    return split._replace(words=list(map(as_tasks_read, text)))


def gives_scores(backend: HeadBackend) -> bool:
    """For entities or labels."""
    return backend.span_scorer is not None or backend.problem_type not in (None, REGRESSION)


def check_threshold(threshold: float, backend: HeadBackend) -> None:
    if not 0 <= threshold <= 1:
        raise ElmoError(f"threshold must be from 0 to 1, but is {threshold}.")
    if not gives_scores(backend):
        raise ElmoError("A threshold is for the entities of a tagger or the labels of a classifier.")


def _tag_texts(backend: HeadBackend, texts: list[SplitText], threshold: float | None) -> Iterator[Result]:
    sentences = (words for text in texts for words in ([text.words] if text.is_one_sentence else text.sentences()))
    tags: list[str] = []
    spans: list[Span] = []
    for some in by_budget(filter(None, sentences), _READ_AHEAD_WORDS, len):
        tagged = _tag_sentences(backend, some, threshold)
        shift = len(tags)
        tags += tagged.tags
        spans += [Span(first + shift, last + shift, label, score) for first, last, label, score in tagged.spans]

    all_tags = iter(tags)
    start = 0
    spans.reverse()
    for text in texts:
        result: Result = {"words": text.words, "offsets": text.offsets, "tags": list(islice(all_tags, len(text.words)))}
        if backend.span_scorer:
            result["entities"] = []
        while spans and spans[-1].first < start + len(text.words):
            first, last, label, score = spans.pop()
            entity = {"label": label, **text.span(first - start, last - start)}
            result["entities"].append(entity if score is None else entity | {"score": score})
        start += len(text.words)
        yield result


def _tag_sentences(backend: HeadBackend, sentences: list[list[str]], threshold: float | None) -> _Tagged:
    (tag_ids, emissions) = backend.tag(sentences)
    scorer = backend.span_scorer
    lengths = np.array(list(map(len, sentences)), np.int64)
    if threshold is None or scorer is None:
        tags = list(map(backend.labels.__getitem__, tag_ids.tolist()))
        return _Tagged(tags, scorer.of_tags(tag_ids, emissions, lengths) if scorer else [])
    if emissions is None:
        raise ElmoError("This export gives no scores, so it takes no threshold. Export the model again.")
    tagged = _Tagged(["O"] * len(tag_ids), scorer.above(threshold, emissions, lengths))
    for first, last, label, _ in tagged.spans:
        suffix = f"-{label}" if label else ""
        tagged.tags[first : last + 1] = [f"B{suffix}"] + [f"I{suffix}"] * (last - first)
    return tagged
