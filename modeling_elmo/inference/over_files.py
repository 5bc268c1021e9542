"""A model run over the records of files, for `elmo embed` and `elmo predict`. The model may be an ONNX export."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, tee

from ..errors import ElmoError
from ..formats.inputs import InputFile, InputFiles
from ..formats.options import Schema
from ..formats.records import Embedding, TextRecord
from ..formats.text import is_blank
from ..formats.trees import as_in_raw_text
from ..progress import TextProgress
from ..text.batching import Output
from ..text.sentences import MAX_WORDS, Sentence, SplitsWords, check_length, words_of
from .base_embedder import BaseEmbedder
from .base_predictor import BasePredictor, HeadBackend, Result, gives_scores
from .layers import Layers


def as_sentences(records: Iterable[TextRecord], pretokenized: bool) -> Iterator[Sentence]:
    return (_split(record.text, pretokenized) for record in records)


def _split(text: Sentence, pretokenized: bool) -> Sentence:
    if pretokenized and isinstance(text, str):
        return text.split()
    return text


def check_lengths(files: InputFiles, splitter: SplitsWords, pretokenized: bool, cure: str = "") -> None:
    """Refuse a text that is too long before the work on those above it."""
    if not files.can_be_read_again:
        return
    for _, file in files.files(first_pass=True):
        for record in file.texts(quiet=True):
            texts = [record.text, record.pair or ""]
            if sum(map(len, texts)) > MAX_WORDS:  # which counts characters, for a string
                words = [word for text in texts for word in words_of(_split(text, pretokenized), splitter)]
                check_length(words, cure, f"{file.name}, text {record.number + 1}")


def embed_records(
    embedder: BaseEmbedder, files: InputFiles, layers: Layers, pooling: str | None, pretokenized: bool
) -> Iterator[tuple[TextRecord, Embedding]]:
    if pooling is None:
        check_lengths(files, embedder.splitter, pretokenized, ", or pool its vectors")
    records, again = tee(files.texts())
    embeddings = embedder.stream(as_sentences(again, pretokenized), layers, pooling=pooling)
    return _with_progress("Embedding", files, zip(records, embeddings, strict=True))


def schema_for(backend: HeadBackend) -> Schema:
    """That with which the head's task trains, but without the labels."""
    if backend.task == "ner":
        return Schema(backend.text_counts, "tags")
    if backend.task == "classification":
        return Schema(backend.text_counts, "label")
    return Schema(backend.text_counts)


def predict_records(
    predictor: BasePredictor, files: InputFiles, *, pretokenized: bool, threshold: float | None
) -> Iterator[tuple[TextRecord, Result]]:
    task = predictor.backend.task
    if task in ("classification", "coref"):  # the others read a long text in parts
        check_lengths(files, predictor.splitter, pretokenized)
    records = (record for name, file in files.files() for record in files.named(name, file, _inputs(file, task)))
    return _with_progress("Predicting", files, _with_results(predictor, records, pretokenized, threshold))


def predict_most_uncertain(
    predictor: BasePredictor, files: InputFiles, count: int, *, pretokenized: bool, threshold: float | None
) -> Iterator[tuple[TextRecord, Result]]:
    from .uncertainty import CANDIDATE_THRESHOLD, most_uncertain

    backend = predictor.backend
    if not gives_scores(backend):
        raise ElmoError("--most-uncertain is for a tagger of entities or a classifier.")
    candidate_threshold = CANDIDATE_THRESHOLD if backend.span_scorer else None
    candidates = predict_records(predictor, files, pretokenized=pretokenized, threshold=candidate_threshold)
    return _with_results(predictor, most_uncertain(candidates, count), pretokenized, threshold)


def _with_results(
    predictor: BasePredictor, records: Iterable[TextRecord], pretokenized: bool, threshold: float | None
) -> Iterator[tuple[TextRecord, Result]]:
    records, again = tee(records)
    results = predictor.stream_column(map(_texts_of, again), pretokenized=pretokenized, threshold=threshold)
    return zip(records, results, strict=True)


def _inputs(file: InputFile, task: str) -> Iterator[TextRecord]:
    """The records as the task reads them in training. The blank lines of plain text are passed over."""
    records = file.texts(whole_paragraphs=task == "coref")
    if file.layout.format == "lines":
        return (record for record in records if record.pair or not is_blank(str(record.text)))
    if file.layout.format == "conll" and task in ("srl", "coref"):
        records = (record._replace(text=list(map(as_in_raw_text, record.text))) for record in records)
    if file.layout.format == "conll" and task == "coref":
        documents = (list(sentences) for _, sentences in groupby(records, lambda record: record.document))
        words = ([word for sentence in sentences for word in sentence.text] for sentences in documents)
        return (TextRecord(text, number) for number, text in enumerate(words))
    return records


def _texts_of(record: TextRecord) -> tuple[str | list[str], ...]:
    if record.pair is None:
        return (record.text,)
    return (record.text, record.pair)


def _with_progress(
    description: str, files: InputFiles, results: Iterable[tuple[TextRecord, Output]]
) -> Iterator[tuple[TextRecord, Output]]:
    with TextProgress(description, lambda: _characters_in(files)) as progress:
        for record, result in results:
            progress.advance(_size_of(record))
            yield record, result


def _characters_in(files: InputFiles) -> int | None:
    if not files.can_be_read_again:
        return None
    try:
        texts = (file.texts(whole_paragraphs=True, quiet=True) for _, file in files.files(first_pass=True))
        return sum(map(_size_of, chain.from_iterable(texts)))
    except ElmoError:  # which the job itself raises in its turn
        return None


def _size_of(record: TextRecord) -> int:
    text = record.text if isinstance(record.text, str) else " ".join(record.text)
    return len(text) + len(record.pair or "") + 1
