"""Exports as they are in the middle of a project: half-done, annotated twice, slightly off, or in any script."""

import json
from collections import Counter

import pytest
import spacy
from reading_examples import read_labelled, read_tagged
from spacy.tokens import DocBin

from modeling_elmo import ElmoError
from modeling_elmo.text.tag_schemes import spans_of


@pytest.fixture
def saved(saved_as):
    return lambda *rows: saved_as("a.jsonl", "".join(json.dumps(row) + "\n" for row in rows))


def entities(examples):
    return [("".join(words[i : j + 1]), kind) for words, tags in examples for kind, i, j in spans_of(tags)]


def labels(examples):
    return [label for _, label in examples]


DONE = [{"text": f"Ann left room {letter}.", "label": [[0, 3, "PER"]]} for letter in "ABCDEF"]
EMPTY = [{"text": f"Bob left room {letter}.", "label": []} for letter in "ABCDEF"]


def test_texts_that_nobody_reached_are_left_out_and_others_without_spans_are_counted(saved, capsys):
    assert len(read_tagged(saved(*DONE, *EMPTY))) == 6
    assert "6 of 12 texts have no span. The last 6 seem never" in capsys.readouterr().err
    assert len(read_tagged(saved(*DONE, *EMPTY), skip_unreached=False)) == 12
    assert len(read_tagged(saved(*EMPTY[:4], *DONE, *EMPTY[4:]))) == 12
    assert capsys.readouterr().err.count("6 of 12 texts have no span, and count as having none") == 2


def test_lists_of_one_label_are_classes_and_an_empty_list_is_no_example(saved, capsys):
    path = saved(*({"text": "a", "label": label} for label in (["x"], [], ["y"])))
    assert labels(read_labelled(path)) == ["x", "y"]
    assert "skipped 1 of 3" in capsys.readouterr().err
    assert labels(read_labelled(path, problem_type="multi-label")) == [("x",), (), ("y",)]
    several = [{"text": "a", "label": ["x", "y"]}] * 6
    assert labels(read_labelled(saved(*several, *EMPTY))) == [("x", "y")] * 6


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "text,label,Comments\na,C#,[]\nb,C##Go,[]\n"),
        ("a.csv", 'annotation_id,label,text\n1,C#,a\n2,"{""choices"": [""C#"", ""Go""]}",b\n'),
        ("a.json", '[{"text": "a", "label": "C#"}, {"text": "b", "label": {"choices": ["C#", "Go"]}}]'),
        ("a.jsonl", '{"text": "a", "cats": {"C#": 1.0, "Go": 0.0}}\n{"text": "b", "cats": {"C#": true, "Go": 1}}'),
        ("a.jsonl", '{"text": "a", "entities": [], "cats": ["C#"]}\n{"text": "b", "cats": ["Go", "C#"]}'),
    ],
)
def test_each_tools_way_to_give_several_labels(name, text, saved_as):
    assert labels(read_labelled(saved_as(name, text))) == [("C#",), ("C#", "Go")]


def test_prodigys_answers_about_one_label_or_span_are_added_up(saved):
    def answer(text, view, verdict, **cells):
        return {"text": text, "_input_hash": text, "_view_id": view, "answer": verdict} | cells

    verdicts = [("a", "accept", "X"), ("b", "reject", "X"), ("a", "accept", "Y"), ("c", "ignore", "X")]
    path = saved(*(answer(text, "classification", verdict, label=label) for text, verdict, label in verdicts))
    assert dict(read_labelled(path)) == {("a",): ("X", "Y"), ("b",): ()}
    spans = [("accept", [0, 3, "PER"]), ("reject", [4, 8, "ORG"]), ("accept", [9, 13, "LOC"])]
    path = saved(*(answer("Ann left Rome", "ner", verdict, spans=[span]) for verdict, span in spans))
    assert read_tagged(path) == [(["Ann", "left", "Rome"], ["B-PER", "", "B-LOC"])]


def test_of_two_annotators_the_last_counts(saved):
    rows = [
        {"id": 1, "annotation_id": i, "text": "Ann Lee left", "label": [[0, end, "PER"]]} for i, end in ((1, 3), (2, 7))
    ]
    assert entities(read_tagged(saved(*rows))) == [("AnnLee", "PER")]


def test_tokens_that_spacy_marks_as_missing_are_neither_learnt_nor_scored(tmp_path, elmo, dictionary_tagger):
    doc = spacy.blank("en")("Mira left Bonn")
    doc.set_ents([doc.char_span(0, 4, "PER")], outside=[doc[1:2]], default="missing")
    DocBin(docs=[doc]).to_disk(path := tmp_path / "a.spacy")
    assert read_tagged(path) == [(["Mira", "left", "Bonn"], ["B-PER", "O", ""])]
    assert json.loads(elmo("evaluate", dictionary_tagger, path, "--types", "PER,LOC", "--json"))["precision"] == 1


@pytest.mark.parametrize(
    ("text", "name"),
    [("민수는 산다", "민수"), ("גרה בחיפה", "חיפה"), ("ไปเชียงใหม่เมื่อวาน", "เชียงใหม่"), ("Asun Helsingissä", "Helsingi")],
)
def test_a_span_that_ends_inside_a_word_cuts_it(text, name, saved):
    start = text.index(name)
    assert entities(read_tagged(saved({"text": text, "label": [[start, start + len(name), "X"]]}))) == [(name, "X")]


def test_a_slipped_span_costs_only_itself(saved):
    examples = read_tagged(saved({"text": "Mira left Bonn.", "label": [[0, 4, "PER"], [10, 13, "LOC"]]}, *DONE))
    assert examples[0] == (["Mira", "left", "Bonn", "."], ["B-PER", "", "", ""])
    assert examples[1].tags[:2] == ["B-PER", "O"]


def test_spans_that_count_words(saved):
    words = ["Ann", "Lee", "left", "Rome"]
    assert entities(read_tagged(saved({"tokenized_text": words, "ner": [[0, 1, "PER"]]}))) == [("AnnLee", "PER")]
    path = saved({"tokens": words, "spans": [[0, 2, "PER"]]})
    with pytest.raises(ElmoError, match="--offset-end exclusive for 'AnnLee', or --offset-end inclusive"):
        read_tagged(path)
    assert entities(read_tagged(path, offset_end="exclusive")) == [("AnnLee", "PER")]


def test_the_refusal_of_an_unknown_export_names_the_flags_that_read_it(saved_as):
    item = {"doc": {"body": "Ann left"}, "gold": {"marks": [{"from": 0, "to": 3.0, "kind": 7}]}}
    path = saved_as("a.json", json.dumps({"version": 1, "export": {"items": [item]}}))
    with pytest.raises(ElmoError, match=r"export\.items.*--span-keys.*--records"):
        read_tagged(path)
    flags = {"records": "export.items", "text": "doc.body", "label": "gold.marks", "span_keys": "from,to,kind"}
    assert entities(read_tagged(path, **flags)) == [("Ann", "7")]


def test_types_with_a_space_and_other_beside_bare_types(saved_as):
    path = saved_as("a.conll", "-DOCSTART- -X- O\nAcme -X- _ B-Employer Name\nhires -X- _ O\n")
    assert entities(read_tagged(path)) == [("Acme", "Employer Name")]
    assert read_tagged(saved_as("a.conll", "Ann PER\nhas OTHER\nleft OTHER\n"))[0].tags == ["PER", "O", "O"]
    assert read_tagged(saved_as("a.conll", "sí ES\nyes EN\n! OTHER\n"))[0].tags == ["ES", "EN", "OTHER"]


def test_the_reference_exports_give_their_entities(shared):
    names = "argilla_flat argilla_nested dataturks doccano_export gliner inclusive_ends ner_annotator presidio rasa_nlu"
    for name in [*names.split(), "label_studio_completions", "other_beside_bare_types"]:
        (path,) = (shared / "cases/exports").glob(f"{name}.*")
        assert Counter(kind for _, kind in entities(read_tagged(path))) == {"PER": 2, "ORG": 1, "LOC": 2}, name
