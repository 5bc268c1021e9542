import importlib
import json
import os
import random
import subprocess
import sys
import threading
from pathlib import Path

os.environ["HF_HUB_OFFLINE"] = "1"  # no test may reach the Hub, or any other host
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import pytest
from dictionary_tagger import save_dictionary_tagger
from hypothesis import settings
from mock_hub import MockHub
from plain_elmo import write_random
from transformers import AutoModel, AutoTokenizer

import modeling_elmo
from modeling_elmo.cli import main

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

TINY_RECIPE = """
model: {cell_size: 32, projection_size: 16, char_filters: [[1, 8], [2, 8], [3, 16]]}
batch_words: 128
negatives: 8
learning_rate: 2e-2
warmup_steps: 5
log_steps: 5
"""


@pytest.fixture(scope="session")
def references():
    return ROOT / "tests/reference"


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("ELMO_SHARED_DIR", ROOT.parent / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("needs the reference data: set ELMO_SHARED_DIR")
    return folder


@pytest.fixture(scope="session")
def peer(shared):
    """AllenNLP's own code. This also makes `random_weights` importable."""
    sys.dont_write_bytecode = True  # the folder is not ours to write to
    sys.path.append(str(shared / "peers"))
    return importlib.import_module("allennlp_peer")


@pytest.fixture(scope="session")
def allenai_dir(tmp_path_factory):
    return write_random(tmp_path_factory.mktemp("allenai"))


@pytest.fixture(scope="session")
def model_dir(allenai_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("converted")
    modeling_elmo.convert(allenai_dir, folder)
    return folder


@pytest.fixture(scope="session")
def tokenizer(model_dir):
    return AutoTokenizer.from_pretrained(model_dir)


@pytest.fixture(scope="session")
def model(model_dir):
    """Shared between tests: load another to change it."""
    return AutoModel.from_pretrained(model_dir)


@pytest.fixture(scope="session")
def exported_dir(model_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    modeling_elmo.export(model_dir, folder, format="onnx")
    return folder


@pytest.fixture(scope="session")
def dictionary_tagger(tmp_path_factory):
    """For tests of file handling, which should not depend on what a trained model finds."""
    return save_dictionary_tagger(tmp_path_factory.mktemp("dictionary"))


@pytest.fixture
def elmo(capsys):
    """Run the command in this process. Gives standard output, or with fails=True the one-line message."""

    def run(*arguments, fails=False):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        out, run.stderr = capsys.readouterr()
        assert status == int(fails), run.stderr
        return run.stderr.splitlines()[-1] if fails else out

    return run


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """A tiny recipe, and text in a language where an animal decides its sound and its food."""
    folder, rng = tmp_path_factory.mktemp("toy"), random.Random(0)
    facts = ["cat purrs at fish", "dog barks at bones", "cow moos at grass", "owl hoots at mice", "bee hums at roses"]

    def sentence():
        clauses = [f"the {rng.choice(['old', 'young', 'shy'])} {rng.choice(facts)}" for _ in range(rng.randint(1, 3))]
        return " and ".join(clauses) + " .\n"

    for name, count in (("train", 600), ("valid", 40)):
        (folder / f"{name}.txt").write_text("".join(sentence() for _ in range(count)))
    (folder / "recipe.yaml").write_text(TINY_RECIPE)
    return folder


@pytest.fixture(scope="session")
def trained_dir(toy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    arguments = ["--train", toy / "train.txt", "--valid", toy / "valid.txt", "--config", toy / "recipe.yaml"]
    assert main(["pretrain", *map(str, arguments), "--output-dir", str(folder), "--max-steps", "400"]) == 0
    return folder


@pytest.fixture
def hub():
    with MockHub() as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,)).start()
        yield hub
        hub.shutdown()


@pytest.fixture
def with_hub(hub, model_dir, tmp_path):
    """Run code in a process whose Hub is the mock. Gives the JSON that it prints last."""

    def run(code, home):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        environment |= {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / home), "HF_TOKEN": "mock"}
        environment |= {"HF_HUB_DISABLE_XET": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "no_proxy": "127.0.0.1"}
        command = [sys.executable, "-c", code, model_dir]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    return run
