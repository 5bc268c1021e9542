"""Calibration, and what `elmo evaluate` says of a model's scores."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

from modeling_elmo import ElmoConfig, ElmoTokenizer
from modeling_elmo.finetuning.calibration import temperature_of_classifier
from modeling_elmo.inference.reliability import ScoredPrediction, by_threshold, calibration_error
from modeling_elmo.tasks.classification import Classification
from modeling_elmo.tasks.examples import Labelled


def test_the_calibration_error_weighs_each_bin_by_its_answers():
    predictions = [
        ScoredPrediction(1.0, True),
        ScoredPrediction(0.9, True),
        ScoredPrediction(0.95, False),
        ScoredPrediction(0.25, False),
    ]
    assert calibration_error(predictions) == pytest.approx(3 / 4 * (0.95 - 2 / 3) + 1 / 4 * 0.25)
    table = by_threshold(predictions, gold_count=5)
    assert (table["0.1"], table["0.99"]) == ({"precision": 0.5, "recall": 0.4}, {"precision": 1, "recall": 0.2})


def test_a_temperature_undoes_overconfidence():
    draw, names = np.random.default_rng(0), "abc"
    logits = 2 * draw.normal(size=(4000, 3))
    examples = [Labelled(("",), draw.choice(list(names), p=shares)) for shares in softmax(logits, axis=1)]
    task = Classification(ElmoConfig(id2label=dict(enumerate(names))), ElmoTokenizer())
    assert temperature_of_classifier(task, 3 * logits, examples) == pytest.approx(3, rel=0.1)
    assert temperature_of_classifier(task, 3 * logits[:5], examples[:5]) == 1


def test_errors_come_with_the_most_confident_first(elmo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [("We met Maria Schmidt.", [[7, 20, "PER"]]), ("It is wet.", [[6, 9, "LOC"]]), ("We live in Berlin.", [])]
    Path("a.jsonl").write_text("".join(json.dumps({"text": text, "label": spans}) + "\n" for text, spans in rows))
    scores = json.loads(elmo("evaluate", "ner", "a.jsonl", "--json", "--errors", "errors.jsonl", "--plot", "a.svg"))
    assert scores["by_threshold"]["0.5"] == {"precision": 0.5, "recall": 0.5}
    assert scores["ece"] == pytest.approx(0.5, abs=0.1)
    assert "Expected calibration error" in Path("a.svg").read_text()

    sure, missed = map(json.loads, Path("errors.jsonl").read_text().splitlines())
    assert sure.pop("score") > 0.9
    berlin = {"label": "LOC", "text": "Berlin", "start": 11, "end": 17}
    assert sure == {
        "example": 2,
        "text": "We live in Berlin .",
        "gold": [],
        "predicted": [berlin],
        "kinds": ["spurious"],
    }
    assert (missed["gold"][0]["text"], missed["predicted"], missed["score"]) == ("wet", [], None)
    assert "both an input" in elmo("evaluate", "ner", "a.jsonl", "--errors", "a.jsonl", fails=True)
