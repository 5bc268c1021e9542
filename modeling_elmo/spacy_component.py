"""A spaCy component that gives its tokens a biLM's vectors, or a tagger's entities or tags."""

import tempfile
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import srsly
from spacy.pipeline import Pipe
from spacy.scorer import Scorer, get_ner_prf
from spacy.tokens import Doc, Span, Token
from spacy.util import load_config, minibatch

from .errors import ElmoError
from .files.reading import read_json
from .files.run_files import LOADED_FILES, files_named
from .files.writing import atomic_write
from .inference.embedder import Embedder
from .inference.layers import Layers
from .inference.predictor import Predictor
from .loading.exported import GRAPH_FILE, SETTINGS_FILE, is_exported
from .loading.locations import locate, without_folders
from .loading.saved_model import local_folder
from .model.elmo_heads import HEADS
from .text.segmentation import sentence_starts
from .text.tag_schemes import span_structure, spans_of

_BILMS = {"ElmoModel", "ElmoEmbeddingBlock", *(head.name for head in HEADS if not head.tasks)}
_FILES = (*LOADED_FILES, GRAPH_FILE, SETTINGS_FILE)
_NAMELESS = "ENTITY"  # spaCy drops an entity whose label is empty


class ElmoComponent(Pipe):
    """Reads spaCy's own tokens, less whitespace, a sentence at a time.

    Args:
        name: Its own in the pipeline.
        model: A folder, an exported folder, a bundled model's name, a name on the Hub, or None for "mini".
        layers: For a biLM, as for `Embedder.embed`, but not "all".
        precision: As for `Embedder`.
    """

    def __init__(self, name: str, model: str | None, layers: Layers, precision: str) -> None:
        if layers == "all":
            raise ElmoError("A token has one vector, so layers cannot be 'all'.")
        self.name = name
        self._source = model
        self._layers = layers
        self._precision = precision

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self._source, self._layers, self._precision), {"_files": self._files}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    @cached_property
    def _files(self) -> dict[str, bytes]:
        """Read at first use, since a saved pipeline is built before it is told where its own copy is."""
        folder = Path(str(self._source)) if is_exported(self._source) else local_folder(locate(self._source))
        if folder is None:
            raise ElmoError(f"Cannot load {self._source}, which is no folder here, from the Hub.")
        return {file.name: file.read_bytes() for file in files_named(folder, *_FILES)}

    @cached_property
    def _model(self) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            self._write_files(Path(folder))
            model = _load(folder, self._precision)
        if not hasattr(model, "embed") and model.backend.task != "ner":
            raise ElmoError(f"The spaCy component takes a biLM or a tagger, and {self._source} is neither.")
        return model

    @property
    def _finds_entities(self) -> bool:
        return not hasattr(self._model, "embed") and self._model.backend.span_scorer is not None

    @property
    def labels(self) -> tuple[str, ...]:
        try:
            tags = [] if hasattr(self._model, "embed") else self._model.backend.labels
        except ElmoError:  # spaCy asks while it builds a saved pipeline, before that has its copy of the model
            return ()
        if self._finds_entities:
            return tuple(sorted({kind or _NAMELESS for kind in span_structure(tags)[0] if kind is not None}))
        return tuple(tags)

    def __call__(self, doc: Doc) -> Doc:
        self._annotate([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        handle_error = self.get_error_handler()
        for docs in minibatch(stream, batch_size):
            try:
                self._annotate(docs)
            except Exception as error:
                handle_error(self.name, self, docs, error)
            else:
                yield from docs

    def score(self, examples: Iterable[Any], **_: Any) -> dict[str, Any]:
        if self._finds_entities:
            return get_ner_prf(examples)
        if self.labels:
            return Scorer.score_token_attr(examples, "tag")
        return {}

    def _annotate(self, docs: list[Doc]) -> None:
        is_bilm = hasattr(self._model, "embed")
        sentences = [tokens for doc in docs for tokens in _sentences(doc, by_layout=not is_bilm)]
        (self._set_vectors if is_bilm else self._set_tags)(docs, sentences)

    def _set_vectors(self, docs: list[Doc], sentences: list[list[Token]]) -> None:
        empty, *arrays = self._model.embed([[], *map(_words, sentences)], self._layers)
        for doc in docs:
            doc.tensor = np.zeros((len(doc), empty.shape[1]), np.float32)
        for tokens, vectors in zip(sentences, arrays, strict=True):
            tokens[0].doc.tensor[[token.i for token in tokens]] = vectors

    def _set_tags(self, docs: list[Doc], sentences: list[list[Token]]) -> None:
        entities: dict[Doc, list[Span]] = {doc: [] for doc in docs}
        results = self._model.stream([(_words(tokens),) for tokens in sentences])
        for tokens, result in zip(sentences, results, strict=True):
            doc = tokens[0].doc
            if "entities" in result:
                spans = spans_of(result["tags"])
                entities[doc] += [Span(doc, tokens[i].i, tokens[j].i + 1, label or _NAMELESS) for label, i, j in spans]
            else:
                for token, tag in zip(tokens, result["tags"], strict=True):
                    token.tag_ = tag
        for doc, found in entities.items() if self._finds_entities else ():
            _add_entities(doc, found)

    def _write_files(self, folder: Path) -> None:
        for name, content in self._files.items():
            (folder / Path(name).name).write_bytes(content)

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        """The pipeline's folder gets its own copy of the model."""
        folder = Path(path)
        _forget_local_path(folder)
        earlier = [file.name for file in files_named(folder, *_FILES) if file.name not in self._files]
        with atomic_write(folder, folder=True, retired=earlier) as tmp_path:
            self._write_files(tmp_path)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        return self._take({file.name: file.read_bytes() for file in files_named(Path(path), *_FILES)})

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return srsly.msgpack_dumps(self._files)

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        return self._take(srsly.msgpack_loads(data))

    def _take(self, files: dict[str, bytes]) -> Self:
        self._files = files
        vars(self).pop("_model", None)
        return self


def _load(folder: str, precision: str) -> Any:
    if is_exported(folder):
        from .exporters.runtime import load

        return load(folder)
    locate(folder)  # which says what is missing
    is_bilm = _BILMS.issuperset(read_json(Path(folder, "config.json")).get("architectures") or ())
    return (Embedder if is_bilm else Predictor).from_pretrained(folder, precision=precision)


def _forget_local_path(folder: Path) -> None:
    """spaCy has written the pipeline's config.cfg by now. The folder's own copy of the model is what it loads."""
    if not (path := folder.with_name("config.cfg")).is_file():
        return
    config = load_config(path)
    if settings := config.get("components", {}).get(folder.name):
        settings["model"] = without_folders(settings.get("model"))
        config.to_disk(path, interpolate=False)


def _add_entities(doc: Doc, found: list[Span]) -> None:
    """Those that an earlier component has set come first, and so do the tokens that it has blocked."""
    free = [span for span in found if all(token.ent_iob_ in ("", "O") for token in span)]
    doc.set_ents(free, default="unmodified")
    doc.set_ents([], outside=[doc[token.i : token.i + 1] for token in doc if not token.ent_iob], default="unmodified")


def _sentences(doc: Doc, by_layout: bool) -> list[list[Token]]:
    """An earlier component's. For a tagger, punctuation and the layout end sentences too."""
    tokens = [token for token in doc if not token.is_space]
    starts = {0} | {place for place, (one, two) in enumerate(pairwise(tokens), 1) if _starts_between(doc, one.i, two.i)}
    if by_layout:
        offsets = [(token.idx, token.idx + len(token)) for token in tokens]
        starts.update(sentence_starts(doc.text, _words(tokens), offsets))
    return list(filter(None, (tokens[first:stop] for first, stop in pairwise([*sorted(starts), len(tokens)]))))


def _starts_between(doc: Doc, first: int, last: int) -> bool:
    return any(doc[place].is_sent_start for place in range(first + 1, last + 1))


def _words(tokens: list[Token]) -> list[str]:
    return [token.text for token in tokens]
