"""A model run over the records of a file, for `elmo embed` and `elmo predict`. The model may be an ONNX export."""

import io
from collections.abc import Iterable, Iterator
from contextlib import redirect_stderr
from itertools import tee
from typing import Any

from ..formats.lines import Lines, is_blank
from ..formats.records import Embedding, TextRecord
from ..formats.text_files import TextFiles
from ..progress import progress_bar
from ..text.batching import Item
from ..text.sentences import MAX_WORDS, Sentence, SplitsWords, check_length, words_of
from .layers import Layers


def as_sentences(records: Iterable[TextRecord], pretokenized: bool) -> Iterator[Sentence]:
    return (_split(record.text, pretokenized) for record in records)


def check_lengths(files: TextFiles, splitter: SplitsWords, pretokenized: bool, cure: str = "") -> None:
    """Refuse a text that is too long before the work on those above it."""
    with redirect_stderr(io.StringIO()):  # what a reader has to say, it says when its file is read for good
        for _, file in files.files() if files.can_be_read_again else ():
            for record in file.texts():
                texts = [record.text, record.pair or ""]
                if sum(map(len, texts)) > MAX_WORDS:  # which counts characters, for a string
                    words = [word for text in texts for word in words_of(_split(text, pretokenized), splitter)]
                    check_length(words, cure, f"{file.source.name}, text {record.number + 1}")


def _split(text: Sentence, pretokenized: bool) -> Sentence:
    return text.split() if pretokenized and isinstance(text, str) else text


def embed_records(
    embedder: Any, files: TextFiles, layers: Layers, pooling: str | None, pretokenized: bool
) -> Iterator[tuple[TextRecord, Embedding]]:
    if pooling is None:
        check_lengths(files, embedder.splitter, pretokenized, ", or pool its vectors")
    records, again = tee(files.texts())
    embeddings = embedder.stream(as_sentences(again, pretokenized), layers, pooling=pooling)
    return _with_progress("Embedding", zip(records, embeddings, strict=True))


def predict_records(predictor: Any, files: TextFiles, **options: Any) -> Iterator[tuple[TextRecord, dict[str, Any]]]:
    """The blank lines of plain text are passed over. The options are those of `Predictor.stream`."""
    records, again = tee(
        each
        for each in files.texts()
        if not isinstance(files.current, Lines) or each.pair or not is_blank(str(each.text))
    )
    inputs = ((record.text,) if record.pair is None else (record.text, record.pair) for record in again)
    results: Iterable[tuple[TextRecord, dict[str, Any]]]
    results = zip(records, predictor.stream(inputs, **options), strict=True)
    if predictor.backend.task == "classification":
        results = ((record, result if _has_text(record) else _emptied(result)) for record, result in results)
    return _with_progress("Predicting", results)


def _has_text(record: TextRecord) -> bool:
    texts = [record.text] if record.pair is None else [record.text, record.pair]
    return not any(is_blank("".join(text)) for text in texts)


def _emptied(result: dict[str, Any]) -> dict[str, Any]:
    """A classifier's answer to no text would be only its bias."""
    empty: dict[str, Any] = {"label": None, "labels": [], "scores": {}}
    return {key: empty[key] for key in result}


def _with_progress(description: str, results: Iterable[Item]) -> Iterator[Item]:
    with progress_bar(description, " texts", iterable=results) as bar:
        yield from bar
