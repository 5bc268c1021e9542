"""A run is decided by the values of its settings, however they are given, and run_config.yaml has them all."""

import json
import re
from pathlib import Path
from textwrap import dedent

import pytest
import yaml
from task_files import FILES

import modeling_elmo
from modeling_elmo import ElmoError
from modeling_elmo.finetuning.recipes import trainer_rules
from modeling_elmo.finetuning.request import task_request

ROOT = Path(__file__).parents[2]
NAMES = "".join(f"{name} B-PER\nleft O\nthe O\nhouse O\n\n" for name in ("Ann", "Bob", "Mira", "Leo") * 3)
REVIEWS = "text,label\n" + "".join(f"I like {x}.,good\nI hate {x}.,bad\n" for x in ("soup", "tea", "rice", "jam"))

# For each way in which `resolve` decides: the task, its file, flags that shorten it, and a sign of that way.
CASES = {
    "bundled tagger": ("ner", NAMES, ["--max-steps", 2], "model_name_or_path: ner"),
    "new types": ("ner", NAMES.replace("PER", "GUEST"), ["--max-steps", 2], "fit_last_layer: true"),
    "new tagger": ("ner", NAMES.replace("house", "дом"), ["--max-steps", 2], "model_name_or_path: mini\n"),
    "linear head": ("classification", REVIEWS, [], "classifier: linear"),
    "pairs": ("nli", FILES["nli"], ["--max-steps", 2, "--valid", "examples"], "classifier: esim"),
    "reader": ("qa", FILES["qa"], ["--max-steps", 2, "--valid", "examples"], "task: qa"),
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def model_in(folder):
    return [Path(folder, name).read_bytes() for name in ("model.safetensors", "config.json")]


@pytest.mark.parametrize("case", CASES)
def test_every_way_to_say_the_same_gives_the_same_weights(case, elmo):
    task, examples, length, sign = CASES[case]
    Path("examples").write_text(examples, encoding="utf-8")
    usual = ["--train", "examples", *length]
    elmo("train", task, *usual, "--output-dir", "first")
    stored = Path("first/run_config.yaml").read_text()
    assert sign in stored
    assert "auto" not in yaml.safe_load(stored).values()

    card = Path("first/README.md").read_text().partition("## Recipe")[2]
    Path("card.yaml").write_text(dedent(re.search(r"(^    .*\n)+", card, re.MULTILINE)[0]))
    defaults = task_request(task, {"output_dir": "unused"}).defaults
    names = [name for name in defaults if name not in trainer_rules() and defaults[name] not in (None, "")]
    flags = [f"--{name}={defaults[name]}" for name in names]
    assert len(flags) > 60
    ways = {
        "stored": ["--config", "first/run_config.yaml"],
        "card": ["--config", "card.yaml", *usual],
        "recipe": ["--config", ROOT / f"configuration/tasks/{task}_small.yaml", *usual],
        "flags": [*flags, *usual],
    }
    for way, arguments in ways.items():
        elmo("train", task, *arguments, "--output-dir", way)
        assert model_in(way) == model_in("first"), way
        assert Path(way, "run_config.yaml").read_text() == stored, way


def test_a_run_is_repeated_from_another_folder_and_flags_override_it(elmo, monkeypatch):
    Path("examples").write_text(REVIEWS)
    elmo("train", "classification", "--train", "examples", "--output-dir", "first")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    modeling_elmo.train("classification", None, "again", config="../first/run_config.yaml")
    assert model_in("again") == model_in("../first")
    modeling_elmo.train("classification", None, "other", config="../first/run_config.yaml", model="mini")
    assert json.loads(Path("other/config.json").read_text())["origin"].startswith("elmo-mini,")
    with pytest.raises(ElmoError, match="for the task classification, not for nli"):
        modeling_elmo.train("nli", None, "wrong", config="../first/run_config.yaml")


def test_the_bundled_tagger_keeps_only_the_files_types_unless_it_is_named(elmo):
    Path("examples").write_text(NAMES)
    for folder, flags, count in (("default", [], 3), ("named", ["--model", "ner"], 9)):
        elmo("train", "ner", "--train", "examples", "--max-steps", 1, *flags, "--output-dir", folder)
        assert len(json.loads(Path(folder, "config.json").read_text())["id2label"]) == count


def test_the_help_shows_a_dozen_flags_and_names_the_rest(elmo, capsys):
    shown = {}
    for flag in ("--help", "--help-all"):
        with pytest.raises(SystemExit):
            elmo("train", flag)
        shown[flag] = set(re.findall(r"^  (--[\w-]+)", capsys.readouterr().out, re.MULTILINE))
    assert len(shown["--help"] - {"--help", "--help-all"}) == 12
    assert "--help-all" in shown["--help"]
    assert {"--head-size", "--teacher", "--header", "--patience"} <= shown["--help-all"] - shown["--help"]


@pytest.mark.parametrize("task", ["nli", "qa"])
def test_a_run_of_any_task_resumes_from_training_run_json(task, elmo):
    Path("examples").write_text(FILES[task], encoding="utf-8")
    command = ["train", task, "--train", "examples", "--valid", "examples", "--output-dir", "out"]
    elmo(*command, "--max-steps", 1)
    digest = yaml.safe_load(Path("out/run_config.yaml").read_text())["data_digest"]
    Path("out/run_config.yaml").unlink()
    earlier = {"format_version": 2, "task": task, "data_digest": digest, "settings": {"max_steps": 1}, "defaults": {}}
    Path("out/training_run.json").write_text(json.dumps(earlier))
    elmo(*command, "--max-steps", 2, "--resume")
    assert "Resuming from step 1" in elmo.stderr
