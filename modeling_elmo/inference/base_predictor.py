"""From inputs to results, around whatever computes: the engine, torch or ONNX Runtime."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import tee
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..errors import ElmoError
from ..model.elmo_splitting import WordSplitter, as_tasks_read
from ..progress import note_unfinished_text
from ..tasks.results import REGRESSION, classification_result
from ..text.batching import Item, Output, by_budget
from ..text.sentences import check_length, check_sentences
from ..text.split_text import SplitText
from .inputs import Input, Passage, has_text, plain_input, texts_of
from .span_scores import Span, SpanScorer
from .splitters import Pretokenized

SORTED_BATCH_WORDS = 32768  # for a back end that pads, and so makes smaller batches of similar lengths from these
_LANGUAGE_SAMPLE_WORDS = 2048

Result = dict[str, Any]


class HeadBackend(Protocol):
    """
    Attributes:
        task: As `elmo train` names it.
        text_counts: How many texts an input may have.
        problem_type, temperature: Of a classifier.
        span_scorer: Of a tagger whose tags mark entities.
        batch_words: How many it wants in one call.
    """

    task: str
    batch_words: int
    labels: list[str]
    text_counts: tuple[int, ...]
    problem_type: str | None
    temperature: float
    span_scorer: SpanScorer | None

    def map(self, function: Callable[[Item], Output], batches: Iterable[Item], /) -> Iterator[Output]:
        """For a function that calls it: in worker threads; or in turn, if it has threads of its own."""

    def tag(self, sentences: list[list[str]]) -> tuple[np.ndarray, np.ndarray | None]:
        """The (N,) best tags of all their words, and the (N, K) emissions. No sentence is empty."""

    def classify(self, inputs: list[list[list[str]]]) -> Iterable[np.ndarray]:
        """The (K,) logits of each input, which is the words of one text or of two."""


class _Sentence(NamedTuple):
    text: SplitText
    first: int  # the number of its first word there
    words: list[str]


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

        def inputs() -> Iterator[list[SplitText]]:
            for sample in by_budget(map(split, items), _LANGUAGE_SAMPLE_WORDS, _size_of):
                self.check_language(word for texts in sample for text in texts for word in text.words)
                yield from sample

        return self._predict(backend, inputs(), threshold)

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
        self, backend: HeadBackend, inputs: Iterable[list[SplitText]], threshold: float | None
    ) -> Iterator[Result]:
        if backend.task == "ner":
            return _tag_texts(backend, (text for (text,) in inputs), threshold)
        temperature = 1 if backend.problem_type == REGRESSION else backend.temperature
        batches = ([[text.words for text in texts] for texts in batch] for batch in in_batches(backend, inputs))
        return (
            classification_result(logits / temperature, backend.labels, str(backend.problem_type), threshold)
            for batch in backend.map(backend.classify, batches)
            for logits in batch
        )


def in_batches(backend: HeadBackend, inputs: Iterable[list[SplitText]]) -> Iterator[list[list[SplitText]]]:
    return by_budget(inputs, backend.batch_words, _size_of)


def _size_of(texts: list[SplitText]) -> int:
    return sum(len(text.words) + 2 for text in texts)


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


def _tag_texts(backend: HeadBackend, texts: Iterable[SplitText], threshold: float | None) -> Iterator[Result]:
    """A batch has many short texts, or a part of a long one."""

    def tag(batch: list[_Sentence]) -> tuple[list[_Sentence], _Tagged]:
        return batch, _tag_sentences(backend, [words for _, _, words in batch if words], threshold)

    batches = by_budget(_sentences_of(texts), backend.batch_words, lambda sentence: len(sentence.words) + 2)
    tags: list[str] = []
    entities: list[Result] = []
    for batch, (batch_tags, spans) in backend.map(tag, batches):
        spans.reverse()
        stop = 0
        for text, first_word, words in batch:
            shift = first_word - stop
            tags += batch_tags[stop : stop + len(words)]
            stop += len(words)
            while spans and spans[-1].first < stop:
                first, last, label, score = spans.pop()
                entities.append({"label": label, **text.span(first + shift, last + shift)})
                if score is not None:
                    entities[-1]["score"] = score
            if len(tags) == len(text.words):
                result = {"words": text.words, "offsets": text.offsets, "tags": tags}
                yield result | {"entities": entities} if backend.span_scorer else result
                tags = []
                entities = []
        if tags:
            note_unfinished_text(text.offsets[len(tags) - 1][1])


def _sentences_of(texts: Iterable[SplitText]) -> Iterator[_Sentence]:
    """A text without words has one, which is empty."""
    for text in texts:
        first = 0
        for words in [text.words] if text.is_one_sentence else text.sentences():
            yield _Sentence(text, first, words)
            first += len(words)


def _tag_sentences(backend: HeadBackend, sentences: list[list[str]], threshold: float | None) -> _Tagged:
    if not sentences:
        return _Tagged([], [])
    tag_ids, emissions = backend.tag(sentences)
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
