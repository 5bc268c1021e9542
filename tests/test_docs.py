import re
import shlex
from pathlib import Path

import pytest
from transformers import AutoModelForTokenClassification

from modeling_elmo.cli import build_parser

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    for page in PAGES:
        for number, code in enumerate(re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)):
            yield pytest.param(code, id=f"{page.stem}-{number}")


@pytest.mark.parametrize("code", list(blocks("python")))
def test_python_examples_run(code, model_dir, trained_dir, tokenizer, tmp_path, monkeypatch):
    (tmp_path / "elmo-small").symlink_to(model_dir)
    (tmp_path / "my-elmo").symlink_to(trained_dir)
    for part in (AutoModelForTokenClassification.from_pretrained(model_dir), tokenizer):
        part.save_pretrained(tmp_path / "my-tagger")
    monkeypatch.chdir(tmp_path)
    exec(code, {})


def test_elmo_commands_in_the_docs_parse():
    text = "\n".join(block.values[0] for block in blocks("sh")).replace("\\\n", " ")
    commands = re.findall(r"(?:^elmo|-m modeling_elmo) (.*)", text, re.MULTILINE)
    assert len(commands) > 10
    for command in commands:
        build_parser().parse_args(shlex.split(command, comments=True))
