import re
import shlex
import sys
from pathlib import Path

import pytest
from task_files import FILES
from transformers import AutoModelForTokenClassification

import modeling_elmo
from modeling_elmo import export, tasks
from modeling_elmo.cli import build_parser

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs/index.md"  # whose steps are run in order, by a test of their own


def blocks(language):
    for page in sorted(set(PAGES) - {TUTORIAL}):
        for number, code in enumerate(re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)):
            yield pytest.param(code, id=f"{page.stem}-{number}")


@pytest.mark.parametrize("code", list(blocks("python")))
def test_python_examples_run(code, allenai_dir, model_dir, trained_dir, tokenizer, tmp_path, monkeypatch):
    for name in ("elmo-small", "elmo-mini"):
        (tmp_path / name).symlink_to(model_dir)
    (tmp_path / "downloads").symlink_to(allenai_dir)
    (tmp_path / "my-elmo").symlink_to(trained_dir)
    for part in (AutoModelForTokenClassification.from_pretrained(model_dir), tokenizer):
        part.save_pretrained(tmp_path / "my-tagger")
    for name in ("train.conll", "dev.conll"):
        (tmp_path / name).write_text(FILES["ner"])
    (tmp_path / "reviews.csv").write_text("review,stars\nA fine film,5\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    if '"deployed"' in code:
        export("my-tagger", "deployed", format="onnx")
    exec(code, {})


def test_the_tutorial_goes_from_examples_to_a_deployed_tagger(elmo, tmp_path, monkeypatch, capsys):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for language, code in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL.read_text("utf-8"), re.DOTALL):
        if language == "sh":
            elmo(*shlex.split(code)[1:])
            continue
        exec(code, {})
        assert re.search("DRUG.*ibuprofen|ibuprofen.*DRUG", capsys.readouterr().out)


def test_elmo_commands_in_the_docs_parse():
    text = "\n".join(block.values[0] for block in blocks("sh")).replace("\\\n", " ")
    commands = re.findall(r"(?:^elmo|-m modeling_elmo) (.*)", text, re.MULTILINE)
    assert len(commands) > 10
    for command in commands:
        build_parser().parse_args(shlex.split(command, comments=True))


def test_each_commands_help_has_examples_that_parse(capsys):
    commands = re.findall(r"^    (\w+)", build_parser().format_help(), re.MULTILINE)
    assert len(commands) == 13
    for command in commands:
        with pytest.raises(SystemExit):
            build_parser().parse_args([command, "--help"])
        examples = capsys.readouterr().out.partition("examples:\n")[2].replace("\\\n", " ")
        found = re.findall(r"(?:elmo|-m modeling_elmo) (" + command + ".*)", examples)
        assert found
        for example in found:
            build_parser().parse_args(shlex.split(example))


def test_links_and_images_in_the_docs_exist():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            file = page.parent / (target or page.name)
            assert file.is_file(), f"{page.name} links to {target}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_column_of_a_table_has_a_heading(page):
    headers = re.findall(r"^(\|.*)\n\|---", page.read_text("utf-8"), re.MULTILINE)
    assert not [header for header in headers if "| |" in header]


def test_the_api_reference_has_every_public_name():
    listed = re.findall(r"^::: (.*)", (ROOT / "docs/api.md").read_text("utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(
        f"{part.__name__}.{name}" for part in (modeling_elmo, tasks) for name in part.__all__
    )
