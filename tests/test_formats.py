"""Files that earlier releases wrote, which must always open. Add a folder for a new version; never rewrite one."""

import json
import shutil
from pathlib import Path

import pytest
from running import assert_close
from safetensors.torch import load_file
from transformers import AutoModelForPreTraining, AutoModelForTokenClassification, AutoTokenizer

from modeling_elmo import Predictor
from modeling_elmo.deployment.runtime import load

VERSIONS = sorted((Path(__file__).parent / "formats").glob("v*"))


@pytest.fixture(params=VERSIONS, ids=lambda path: path.name)
def stored(request):
    return request.param


@pytest.mark.parametrize(
    ("name", "kind"), [("run/checkpoint-2", AutoModelForPreTraining), ("tagger", AutoModelForTokenClassification)]
)
def test_a_stored_model_gives_its_stored_outputs(stored, name, kind):
    expected = json.loads((stored / "expected.json").read_text())
    model, report = kind.from_pretrained(stored / name, output_loading_info=True)
    assert not report["missing_keys"]
    assert not report["unexpected_keys"]
    batch = AutoTokenizer.from_pretrained(stored / name)(expected["text"], return_tensors="pt")
    assert_close(model(**batch).logits, expected[name])


def test_a_stored_checkpoint_resumes_to_the_stored_weights(elmo, stored, tmp_path):
    run = shutil.copytree(stored / "run", tmp_path / "run")
    elmo("pretrain", "--train", stored / "text.txt", "--output-dir", run, "--resume")
    assert "Resuming from step 2" in elmo.stderr
    weights = load_file(run / "model.safetensors")
    for name, expected in json.loads((stored / "expected.json").read_text())["finished"].items():
        assert_close(weights[name], expected, 1e-4)


def test_a_stored_export_gives_its_models_tags(stored):
    text = json.loads((stored / "expected.json").read_text())["text"]
    assert load(stored / "exported-tagger")(text) == Predictor.from_pretrained(stored / "tagger")(text)
