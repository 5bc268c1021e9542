"""A tagger as one of Presidio's recognisers."""

import pytest
import spacy

presidio = pytest.importorskip("presidio_analyzer")

from modeling_elmo.presidio_recognizer import ElmoRecognizer  # noqa: E402


def test_presidio_combines_it_with_patterns(dictionary_tagger):
    engine = presidio.nlp_engine.SpacyNlpEngine([{"lang_code": "en", "model_name": "blank"}])
    engine.nlp = {"en": spacy.blank("en")}
    analyzer, text = presidio.AnalyzerEngine(nlp_engine=engine), "Maria Schmidt of Bonn paid by 4111 1111 1111 1111."
    analyzer.registry.add_recognizer(ElmoRecognizer(dictionary_tagger))
    results = analyzer.analyze(text, "en", entities=["PERSON", "CREDIT_CARD"])
    found = {result.entity_type: text[result.start : result.end] for result in results}
    assert found == {"PERSON": "Maria Schmidt", "CREDIT_CARD": "4111 1111 1111 1111"}


def test_it_takes_presidios_options_and_comes_back_from_its_dictionary(dictionary_tagger):
    options = {"names": {"LOC": "CITY"}, "supported_entities": ["CITY"], "supported_language": "de", "name": "mine"}
    restored = ElmoRecognizer.from_dict(ElmoRecognizer(dictionary_tagger, **options).to_dict())
    assert (restored.supported_language, restored.name) == ("de", "mine")
    assert [(each.entity_type, each.start) for each in restored.analyze("Mira in Bonn", [])] == [("CITY", 8)]
