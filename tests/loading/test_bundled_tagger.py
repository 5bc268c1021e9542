"""The tagger of English names, which needs no path, no training and no network."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from transformers import pipeline

from modeling_elmo import ElmoError, Predictor, bundled_model

SENTENCE = "Ada Okafor left Siemens to teach Italian in Buenos Aires."
ENTITIES = [("Ada Okafor", "PER"), ("Siemens", "ORG"), ("Italian", "MISC"), ("Buenos Aires", "LOC")]


def entities_of(result):
    return [(entity["text"], entity["label"]) for entity in result["entities"]]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_command_and_a_copy_find_the_names(elmo):
    Path("text.txt").write_text(SENTENCE)
    assert entities_of(json.loads(elmo("predict", "ner", "text.txt"))) == ENTITIES
    elmo("convert", "ner", "copy")
    assert entities_of(Predictor.from_pretrained("copy")(SENTENCE)) == ENTITIES
    assert "model-labelled" in Path("copy/README.md").read_text("utf-8")


def test_tagged_words_keep_their_letters_in_any_locale():
    Path("text.txt").write_text("José left.", "utf-8")
    command = [sys.executable, "-m", "modeling_elmo", "predict", "ner", "text.txt", "--output-format", "conll"]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert output.decode("utf-8").split()[::2] == ["José", "left", "."]


def test_the_stock_pipeline_finds_them():
    found = pipeline("ner", bundled_model("ner"), aggregation_strategy="simple")(SENTENCE)
    assert [(SENTENCE[span["start"] : span["end"]], span["entity_group"]) for span in found] == ENTITIES


@pytest.mark.parametrize("recase", [str.lower, str.upper])
def test_it_needs_no_capitals(recase):
    result = Predictor.from_pretrained("ner")(recase("Angela Merkel flew to Paris on Monday."))
    assert entities_of(result) == [(recase("Angela Merkel"), "PER"), (recase("Paris"), "LOC")]


@pytest.mark.parametrize(
    ("text", "entities"),
    [
        ("We left Bonn", [("Bonn", "LOC")]),
        ("=1+1", []),
        ("Maria Schmidt is at Siemens.", [("Maria Schmidt", "PER"), ("Siemens", "ORG")]),
    ],
)
def test_it_reads_short_lines(text, entities):
    assert entities_of(Predictor.from_pretrained("ner")(text)) == entities


def test_it_scores_on_text_that_it_never_read(elmo, shared):
    assert json.loads(elmo("evaluate", "ner", shared / "data/ner/conll2003/eng.testa", "--json"))["f1"] > 0.938


def test_it_can_be_trained_further_and_can_teach(elmo, monkeypatch, tmp_path):
    monkeypatch.setenv("ELMO_CACHE_DIR", str(tmp_path / "cache"))
    Path("raw.txt").write_text(SENTENCE)
    Path("gold").write_text("Ann B-PER\nleft O\n\n")
    flags = ["--model", "ner", "--teacher", "ner", "--unlabelled", "raw.txt", "--valid", "gold", "--max-steps", 1]
    elmo("train", "ner", *flags, "--learning-rate", 1e-5, "--output-dir", "tuned")
    assert "Ada/B-PER Okafor/I-PER" in elmo.stderr
    assert Predictor.from_pretrained("tuned")("Angela Merkel spoke.")["tags"] == ["B-PER", "I-PER", "O", "O"]


def test_a_folder_of_its_name_is_never_passed_over_in_silence(elmo):
    Path("ner").mkdir()
    Path("ner/train.conll").write_text("Ann B-PER\n")
    assert "hides the bundled model" in elmo("predict", "ner", "ner/train.conll", fails=True)
    elmo("convert", "ner", "copy")
    assert entities_of(Predictor.from_pretrained("copy")(SENTENCE)) == ENTITIES


def test_an_unknown_name_is_told_the_known_ones():
    with pytest.raises(ElmoError, match="named mini, mini-v2, mini-v3, ner"):
        bundled_model("pos")


def test_all_bundled_models_together_are_small():
    files = Path(bundled_model("ner")).parent.glob("*/*")
    assert sum(file.stat().st_size for file in files) < 90_000_000  # so that the wheel stays under 100 MB
