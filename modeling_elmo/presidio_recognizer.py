"""A tagger as one of Presidio's recognisers, to run beside its patterns for numbers and addresses."""

from collections.abc import Mapping
from typing import Any

from presidio_analyzer import EntityRecognizer, RecognizerResult

from .errors import ElmoError
from .files.reading import StrPath
from .inference.predictor import Predictor

PRESIDIO_NAMES = {"PER": "PERSON", "LOC": "LOCATION", "ORG": "ORGANIZATION"}


class ElmoRecognizer(EntityRecognizer):
    """Add it with `analyzer.registry.add_recognizer`.

    Args:
        model: A tagger of entities, as `Predictor.from_pretrained` takes it.
        threshold: The least score of an entity. The analyzer's own `score_threshold` can raise it.
        names: Presidio's name for each of the tagger's types. Any other type keeps its own.
        supported_entities: Those of these names to look for. By default all.
        options: Those of `EntityRecognizer`, such as `supported_language`.

    Raises:
        ElmoError: If the model cannot be loaded, or finds no entities.
    """

    def __init__(
        self,
        model: StrPath = "ner",
        *,
        threshold: float = 0.1,
        names: Mapping[str, str] = PRESIDIO_NAMES,
        supported_entities: list[str] | None = None,
        **options: Any,
    ) -> None:
        self._model = model
        self._threshold = threshold
        self._tagger = Predictor.from_pretrained(model)
        if (scorer := self._tagger.backend.span_scorer) is None:
            raise ElmoError("Presidio needs a tagger of entities, such as ner.")
        self._names = {kind: names.get(kind, kind) for kind in scorer.types}
        super().__init__(supported_entities or sorted(set(self._names.values())), **options)

    def to_dict(self) -> dict[str, Any]:
        """All that `from_dict` needs."""
        return super().to_dict() | {"model": str(self._model), "threshold": self._threshold, "names": self._names}

    def load(self) -> None:
        """The constructor has done that."""

    def analyze(self, text: str, entities: list[str], nlp_artifacts: object = None) -> list[RecognizerResult]:
        found = self._tagger(text, threshold=self._threshold)["entities"]
        results = [
            RecognizerResult(self._names[each["label"]], each["start"], each["end"], each["score"]) for each in found
        ]
        wanted = set(self.supported_entities).intersection(entities or self.supported_entities)
        return [result for result in results if result.entity_type in wanted]
