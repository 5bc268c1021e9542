"""The bundled biLMs, which need no path and no network."""

import hashlib
import json
import runpy
import sys
from itertools import islice
from pathlib import Path

import h5py
import pytest
import torch
from running import assert_close, layers_of
from transformers import AutoModel, AutoTokenizer

from modeling_elmo import Embedder, Scorer, bundled_model, convert, export
from modeling_elmo.files.reading import read_lines

WORDS = ["She", "sat", "on", "the", "bank", "."]


def test_the_embedder_the_command_and_a_copy_for_automodel_agree(elmo, tmp_path):
    (expected,) = Embedder.from_pretrained().embed([WORDS], "all")
    (tmp_path / "text").write_text(" ".join(WORDS))
    elmo("embed", tmp_path / "text", tmp_path / "vectors.h5", "--layers", "all")
    elmo("convert", "mini", tmp_path / "copy")
    model, tokenizer = AutoModel.from_pretrained(tmp_path / "copy"), AutoTokenizer.from_pretrained(tmp_path / "copy")
    assert model.dtype == torch.float32
    with h5py.File(tmp_path / "vectors.h5") as file:
        assert_close([file["0"][()], layers_of(model, tokenizer, [WORDS])[0][:, 1:-1]], [expected] * 2, 1e-4)
    assert (tmp_path / "copy/modeling_elmo_bilm.py").is_file()
    assert "far weaker" in (tmp_path / "copy/README.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "most_bytes", "words"), [("mini", 20e6, 30_000), ("mini-v2", 28e6, 24_000), ("mini-v3", 28e6, 24_000)]
)
def test_it_is_small_and_has_its_softmax(name, most_bytes, words, elmo):
    assert sum(file.stat().st_size for file in Path(bundled_model(name)).iterdir()) <= most_bytes
    info = json.loads(elmo("info", name, "--json"))
    assert (info["softmax"], info["vocabulary"]) == (True, words)


@pytest.mark.parametrize(("name", "most"), [("mini", 125), ("mini-v2", 90), ("mini-v3", 100)])
def test_it_predicts_held_out_news(name, most, shared):
    sentences = map(str.split, islice(read_lines(shared / "data/lm/valid.txt.gz"), 300))
    assert Scorer.from_pretrained(name).perplexity(sentences).mean < most


@pytest.mark.parametrize("bundled", ["mini-v2", "mini-v3"])
def test_it_goes_to_allennlps_format_and_back(bundled, tmp_path):
    export(bundled, tmp_path / "allennlp")
    convert(tmp_path / "allennlp", tmp_path / "back")
    before, after = (Embedder.from_pretrained(name).embed([WORDS], "all") for name in (bundled, tmp_path / "back"))
    assert_close(after, before, 1e-4)


@pytest.mark.parametrize("name", ["mini", "mini-v2", "mini-v3"])
def test_a_typo_is_nearer_to_its_word_than_to_others(name):
    words = ["government", "yesterday", "beautiful", "company", "goverment", "yesteday", "beautifull", "compnay"]
    right, wrong = torch.from_numpy(Embedder.from_pretrained(name).embed([words], 0)[0]).chunk(2)
    assert torch.cosine_similarity(wrong[:, None], right, dim=2).argmax(1).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("name", "digest"),
    [("mini", "fbf37bf5dceeb910"), ("mini-v2", "4aa33dbf6ca427ee"), ("mini-v3", "724b78f87757a6fc")],
)
def test_a_released_bilms_weights_never_change(name, digest):
    assert hashlib.sha256(Path(bundled_model(name), "model.safetensors").read_bytes()).hexdigest()[:16] == digest


def test_the_demo_tells_two_senses_apart(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["demo.py"])
    runpy.run_path(str(Path(__file__).parents[2] / "examples/demo.py"), run_name="__main__")
    _, river, money = capsys.readouterr().out.split("In context")
    assert "Nile" in river
    assert "Nile" not in money
    assert "central [bank]" in money
    assert "central [bank]" not in river
