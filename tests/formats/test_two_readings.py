"""Where a file has two readings, the refusal names a flag, and that flag gives each of them."""

import ast
import json
from pathlib import Path

import pandas as pd
import pytest
from reading_examples import open_labelled, read_labelled, read_tagged

import modeling_elmo.formats
from modeling_elmo import ElmoError, read_texts
from modeling_elmo.formats.options import FORMATS
from modeling_elmo.formats.reading import _READERS
from modeling_elmo.text.tag_schemes import spans_of

SOURCES = sorted(Path(modeling_elmo.formats.__file__).parent.rglob("*.py"))


def texts_in(path, **layout):
    return [record.text for record in read_texts(path, **layout)]


def test_a_first_row_is_never_dropped_by_a_guess(elmo, dictionary_tagger, saved_as):
    path = saved_as("a.csv", "Ann left,first\nBob came,second\n")
    assert "--header or --no-header" in elmo("predict", dictionary_tagger, path, "--column", 0, fails=True)
    for flag, count in (("--no-header", 2), ("--header", 1)):
        assert len(elmo("predict", dictionary_tagger, path, "--column", 0, flag).splitlines()) == count
    assert texts_in(saved_as("b.csv", "Ann left,1\nBob came,0\n"), column=0) == ["Ann left", "Bob came"]


@pytest.mark.parametrize("names", ["target,stance", "sentiment,class", "category,source"])
def test_a_column_with_a_weak_name_is_the_label_only_if_no_other_could_be(names, saved_as):
    path = saved_as("a.csv", f"text,{names}\nI like it,wind,for\nNo more,coal,against\n")
    with pytest.raises(ElmoError, match=f"by {names.replace(',', ' or by ')}.*--label-column"):
        read_labelled(path)
    assert [label for _, label in read_labelled(path, label=names.partition(",")[2])] == ["for", "against"]
    assert read_labelled(saved_as("b.csv", "id,text,target\n7,I like it,wind\n")) == [(("I like it",), "wind")]


def test_two_usual_names_of_a_text(saved_as):
    path = saved_as("a.csv", "review,comment\nA fine film,Too short\n")
    with pytest.raises(ElmoError, match=r"by review or by comment.*--column"):
        texts_in(path)
    assert texts_in(path, column="comment") == ["Too short"]


def test_a_lone_column_of_ids_is_no_text(saved_as):
    with pytest.raises(ElmoError, match="lacks the column text"):
        texts_in(saved_as("a.csv", "id\n1\n2\n"))


def test_offsets_that_fit_in_either_unit(saved_as):
    path = saved_as("a.jsonl", json.dumps({"text": "🎉🎉🎉🎉 Ann Bob", "label": [[9, 12, "PER"]]}))
    with pytest.raises(ElmoError, match=r"--offset-unit code-points for 'Bob', or --offset-unit utf-16 for 'Ann'"):
        read_tagged(path)
    for unit, name in (("code-points", "Bob"), ("utf-16", "Ann")):
        ((words, tags),) = read_tagged(path, offset_unit=unit)
        assert [words[first] for _, first, _ in spans_of(tags)] == [name]


def test_one_text_settles_the_unit_of_the_whole_file(saved_as):
    rows = [{"text": "🎉🎉🎉🎉 Ann Bob", "label": [[9, 12, "PER"]]}, {"text": "🎉 Mira left", "label": [[3, 7, "PER"]]}]
    examples = read_tagged(saved_as("a.jsonl", "\n".join(map(json.dumps, rows))))
    assert [words[first] for words, tags in examples for _, first, _ in spans_of(tags)] == ["Ann", "Mira"]


def test_a_word_or_a_sentence_a_row(saved_as):
    path = saved_as("a.csv", "text,labels\nHi,O\nGo,O\nAnn,B-PER\nOh,O\nAnn left,B-PER O\n")
    with pytest.raises(ElmoError, match="--rows word or --rows sentence"):
        read_tagged(path)
    assert read_tagged(path, rows="sentence")[-1] == (["Ann", "left"], ["B-PER", "O"])


def test_a_quotation_mark_that_may_open_a_cell(saved_as):
    path = saved_as("a.tsv", 'text\tlabel\n"Great\t1\nnice"\t0\n')
    with pytest.raises(ElmoError, match="--quoting"):
        read_labelled(path)
    assert read_labelled(path, quoting="none") == [(('"Great',), "1"), (('nice"',), "0")]
    assert read_labelled(path, quoting="standard") == [(("Great\t1\nnice",), "0")]


def test_flags_give_a_delimiter_a_title_and_a_sheet(saved_as, tmp_path):
    path = saved_as("a.txt", "Exported today\nverdict|stars\nFine, really|5\n")
    assert texts_in(path, delimiter="|", skip_rows=1, header=True, column=0) == ["Fine, really"]
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for name in ("old", "new"):
            pd.DataFrame({"text": [f"The {name} one"], "label": [1]}).to_excel(book, sheet_name=name, index=False)
    assert "only the sheet 'old'" in open_labelled(tmp_path / "a.xlsx").read_as
    assert texts_in(tmp_path / "a.xlsx", sheet="new") == ["The new one"]


def test_every_format_that_has_a_reader_can_be_named(elmo, dictionary_tagger, saved_as):
    assert set(FORMATS) == {*_READERS, "table"}
    saved_as("note.txt", "Mira left")
    files = {
        "brat": saved_as("note.ann", "T1\tPER 0 4\tMira\n"),
        "webanno": saved_as("b.tsv", "#T_SP=a.NamedEntity|value\n\n1-1\t0-4\tMira\tPER\n1-2\t5-9\tleft\t_\n"),
    }
    for name, path in files.items():
        assert json.loads(elmo("predict", dictionary_tagger, path, "--format", name))["words"] == ["Mira", "left"]
        assert json.loads(elmo("evaluate", dictionary_tagger, path, "--format", name, "--json"))["recall"] == 1


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_reader_knows_no_task_and_no_share(source):
    text = source.read_text("utf-8")
    assert "task" not in text.lower()
    fractions = [node.value for node in ast.walk(ast.parse(text)) if isinstance(getattr(node, "value", None), float)]
    assert not fractions or source.name == "thresholds.py"
