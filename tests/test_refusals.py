"""Input that could cost minutes, gigabytes or a traceback gets one message."""

import json
import shutil
from pathlib import Path

import pytest
from transformers import AutoConfig, AutoModelForTokenClassification, AutoTokenizer

from modeling_elmo import ElmoError, ElmoForLanguageModeling, ElmoTokenizer, Embedder, Predictor, Scorer

STORED = Path(__file__).parent / "stored/v1"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.txt").write_text("A b.\n")


def test_a_column_of_lemmas_is_not_trained_as_tags(elmo, model_dir):
    Path("in.conll").write_text("".join(f"w{i} l{i}\nb c\n\n" for i in range(1141)))
    assert "1,142 distinct tags" in elmo(
        "train",
        "ner",
        "--model",
        model_dir,
        "--train",
        "in.conll",
        "--valid",
        "in.conll",
        "--output-dir",
        "out",
        fails=True,
    )
    assert not Path("out").exists()


def test_an_over_long_line_is_refused_before_any_work(elmo, model_dir, monkeypatch):
    Path("in.txt").write_text("A b.\n" * 300 + "a " * 200_001)
    monkeypatch.setattr(Embedder, "stream", None)
    assert "in.txt, text 301 has 200,001 words" in elmo("embed", "in.txt", "out.h5", "--model", model_dir, fails=True)


@pytest.mark.parametrize("content", ["{}", "[]", '{"model": 3}', '{"model": {"vocab": 3}}', "{"])
def test_a_damaged_tokenizer_is_named(content, elmo, model_dir):
    (shutil.copytree(model_dir, Path("model")) / "tokenizer.json").write_text(content)
    assert "tokenizer.json" in elmo("embed", "in.txt", "-", "--model", "model", fails=True)


@pytest.mark.parametrize(
    "change", [{"kind": 3}, {"labels": None}, {"labels": []}, {"word_vector_size": 1}, {"splitter": "x"}]
)
def test_damaged_settings_of_an_export_are_named(change, elmo):
    path = shutil.copytree(STORED / "exported-tagger", Path("model")) / "elmo_onnx.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert "elmo_onnx.json" in elmo("predict", "model", "in.txt", fails=True)


def test_a_nul_cannot_go_into_hdf5(elmo, model_dir):
    Path("in.jsonl").write_text('{"text": ["a\\u0000b"]}\n')
    assert "NUL" in elmo("embed", "in.jsonl", "out.h5", "--model", model_dir, fails=True)


def test_a_files_escape_codes_never_reach_the_terminal(elmo, model_dir):
    Path("in.csv").write_text("a\x1b[2J,b\n1,2\n")
    for flags in ([], ["--header"]):
        assert "[2J" in elmo("embed", "in.csv", "-", "--model", model_dir, *flags, fails=True)
        assert "\x1b" not in elmo.stderr


def test_a_model_knows_its_tokenizer():
    with pytest.raises(ElmoError, match="not the model's vocabulary"):
        Scorer(ElmoForLanguageModeling.from_pretrained("mini"), ElmoTokenizer([f"w{i}" for i in range(29_997)]))
    with pytest.raises(ElmoError, match="not the model's vocabulary"):
        Predictor(
            AutoModelForTokenClassification.from_pretrained(STORED / "fine-tuning/run/checkpoint-2"),
            ElmoTokenizer.from_pretrained("mini"),
        )
    with pytest.raises(ValueError, match="without a gap"):
        AutoModelForTokenClassification.from_pretrained("mini", id2label={0: "O", 2: "B-PER"})


def test_bundled_names_work_in_every_class():
    assert len(ElmoTokenizer.from_pretrained("mini")) == len(AutoTokenizer.from_pretrained("mini")) == 30_001
    assert AutoConfig.from_pretrained(pretrained_model_name_or_path="mini-v2").hidden_size == 512
