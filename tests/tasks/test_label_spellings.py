"""Labels that differ only in case or by a full stop are one label, in training and in evaluation."""

import json
from pathlib import Path

import pytest

from modeling_elmo import Predictor


@pytest.fixture
def labels_of(elmo, model_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def train(task, name, text, *flags, fails=False):
        Path(name).write_text(text, "utf-8")
        usual = ["--train", name, "--valid", name, "--model", model_dir, "--max-steps", 1, "--head-size", 4]
        printed = elmo("train", task, *usual, "--output-dir", "out", "--overwrite", *flags, fails=fails)
        return printed if fails else Predictor.from_pretrained("out").config.label_names

    return train


def test_classes_take_their_commonest_spelling(labels_of, elmo):
    text = "text,label\na b,Positive\nc d,positive\ne f,positive\ng h,negative\n"
    assert labels_of("classification", "a.csv", text) == ["negative", "positive"]
    assert "reading 'Positive' as 'positive'" in elmo.stderr
    assert len(labels_of("classification", "a.csv", text, "--merge-labels", "false")) == 3
    assert len(json.loads(elmo("evaluate", "out", "a.csv", "--json"))["by_label"]) == 3  # since the model has both


def test_so_do_sets_of_labels(labels_of):
    rows = [{"text": "a b", "labels": ["spam", "Spam."]}, {"text": "c d", "labels": ["spam", "ham"]}]
    assert labels_of("classification", "a.jsonl", "\n".join(map(json.dumps, rows))) == ["ham", "spam"]


def test_parts_of_speech_are_merged_only_when_asked(labels_of):
    text = "a Db\nb DB\nc DB\nd NN\n"
    assert "--merge-labels" in labels_of("ner", "a.conll", text, fails=True)
    assert labels_of("ner", "a.conll", text, "--merge-labels") == ["DB", "NN"]
    assert labels_of("ner", "a.conll", text, "--merge-labels", "false") == ["DB", "Db", "NN"]


@pytest.mark.parametrize("twin", ["per", "PER.", "\uff30ER"])
def test_entity_types_take_the_models_spelling(twin, elmo, dictionary_tagger, labels_of):
    text = f"Mira B-PER\nHolt I-{twin}\nmet O\nJohn B-{twin}\n"
    assert labels_of("ner", "a.conll", text) == ["B-PER", "I-PER", "O"]
    Path("a.jsonl").write_text(json.dumps({"text": "Mira met John", "label": [[0, 4, twin], [9, 13, twin]]}))
    for name in ("a.conll", "a.jsonl"):
        assert json.loads(elmo("evaluate", dictionary_tagger, name, "--json"))["f1"] == 1
