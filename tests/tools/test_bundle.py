"""tools/bundle.py, run on the bundled models themselves, which it must give back as they are."""

import filecmp
import re
import runpy
import sys
from pathlib import Path

import pytest
from task_files import FILES

import modeling_elmo
from modeling_elmo import bundled_model
from modeling_elmo.model.elmo_bundled import BUNDLED_NAMES

TOOL = Path(__file__).parents[2] / "tools/bundle.py"


def load_tool(name, valid_text, tmp_path, monkeypatch):
    """It will write to tmp_path/name, in place of the package."""
    (tmp_path / "valid").write_text(valid_text)
    monkeypatch.setattr(sys, "argv", [str(TOOL), name, bundled_model(name), str(tmp_path / "valid")])
    monkeypatch.setattr(modeling_elmo, "bundled_model", lambda name: str(tmp_path / name))
    return runpy.run_path(str(TOOL))


@pytest.mark.parametrize("name", BUNDLED_NAMES)
def test_the_weights_and_all_of_the_card_but_its_scores_are_kept(name, tmp_path, monkeypatch):
    load_tool(name, FILES["ner"] if name == "ner" else "The cat sat .\n", tmp_path, monkeypatch)["main"]()
    folders = [Path(bundled_model(name)), tmp_path / name]
    assert filecmp.cmp(*(folder / "model.safetensors" for folder in folders), shallow=False)
    old_files, new_files = (sorted(file.name for file in folder.iterdir()) for folder in folders)
    assert new_files == old_files
    cards = ((folder / "README.md").read_text("utf-8") for folder in folders)
    old_card, new_card = (re.sub(r"(?s)## Scores.*?\n## ", "", card) for card in cards)
    assert new_card == old_card


def test_a_model_that_is_too_large_is_not_bundled(tmp_path, monkeypatch):
    tool = load_tool("mini", "The cat sat .\n", tmp_path, monkeypatch)
    tool["MAX_BYTES"]["mini"] = 1_000_000
    with pytest.raises(SystemExit, match="allows 1,000,000"):
        tool["main"]()
    assert not (tmp_path / "mini/model.safetensors").exists()
