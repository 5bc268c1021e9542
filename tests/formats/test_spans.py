"""Labelled data as annotation tools and other corpora write it."""

import csv
import json
import unicodedata
import zipfile
from pathlib import Path

import datasets
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from reading_examples import open_tagged, read_labelled, read_tagged
from spacy.tokens import DocBin

from modeling_elmo import ElmoError, read_texts
from modeling_elmo.tasks.ner import Tagging
from modeling_elmo.text.tag_schemes import spans_of

TEXTS = {
    "Ida Falk joined Tessa AG in Graz.": [(0, 8, "PER"), (16, 24, "ORG"), (28, 32, "LOC")],
    "It snowed.": [],
    "Well 🎉 done, José!": [(13, 17, "PER")],
}
ENTITIES = [[("Ida Falk", "PER"), ("Tessa AG", "ORG"), ("Graz", "LOC")], [], [("José", "PER")]]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def entities(path, label=None, **flags):
    examples = read_tagged(path, label=label, **flags)
    return [[(" ".join(words[i : j + 1]), kind) for kind, i, j in spans_of(tags)] for words, tags in examples]


def write(name, content):
    text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in content) if name.endswith("l") else None
    Path(name).write_text(text or json.dumps(content, indent=1), "utf-8")
    return name


def studio_values(text):
    """With the offsets of JavaScript."""
    units = [len(text[:place].encode("utf-16-le")) // 2 for place in range(len(text) + 1)]
    return [{"start": units[i], "end": units[j], "text": text[i:j], "labels": [kind]} for i, j, kind in TEXTS[text]]


def doccano():
    return write("a.jsonl", [{"id": 1, "text": text, "label": spans, "Comments": []} for text, spans in TEXTS.items()])


def doccano_with_relations():
    keys = ("start_offset", "end_offset", "label")
    rows = [{"text": text, "entities": [dict(zip(keys, span, strict=True)) for span in TEXTS[text]]} for text in TEXTS]
    return write("a.jsonl", [row | {"relations": []} for row in rows])


def label_studio():
    def task(text, values, cancelled=False):
        result = [{"from_name": "names", "to_name": "note", "type": "labels", "value": value} for value in values]
        return {
            "id": 1,
            "data": {"note": text},
            "annotations": [{"id": 7, "was_cancelled": cancelled, "result": result}],
        }

    skipped = [task("Leo was skipped.", [], cancelled=True), task("Nobody got to this.", []) | {"annotations": []}]
    return write("a.json", skipped + [task(text, studio_values(text)) for text in TEXTS])


def label_studio_min():
    rows = [
        {"text": text, "annotation_id": 3} | ({"label": studio_values(text)} if TEXTS[text] else {}) for text in TEXTS
    ]
    return write("a.json", [{"text": "Nobody got to this.", "annotation_id": ""}, *rows])


def label_studio_csv():
    with Path("a.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [[3, json.dumps(studio_values(text)) if TEXTS[text] else "", text] for text in TEXTS]
        csv.writer(file).writerows([["annotation_id", "label", "text"], *rows, ["", "", "Nobody got to this."]])
    return "a.csv"


def prodigy():
    def task(text, spans, answer):
        tokens = [{"text": text[:2], "start": 0, "end": 2, "id": 0}]
        return {"text": text, "tokens": tokens, "answer": answer} | ({"spans": spans} if spans else {})

    rows = [
        task(text, [{"start": i, "end": j, "label": kind} for i, j, kind in TEXTS[text]], "accept") for text in TEXTS
    ]
    wrong = task("Rain fell.", [{"start": 0, "end": 4, "label": "PER"}], "reject")
    return write("a.jsonl", [task("Leo was skipped.", [], "ignore"), *rows, wrong])


def spacy_pairs():
    return write("a.json", [[text, {"entities": spans}] for text, spans in TEXTS.items()])


def doc_bin():
    docs = list(spacy.blank("en").pipe(TEXTS))
    for doc in docs:
        doc.ents = [doc.char_span(*span) for span in TEXTS[doc.text]]
    DocBin(docs=docs).to_disk("a.spacy")
    return "a.spacy"


def brat():
    Path("a").mkdir()
    for number, (text, spans) in enumerate(TEXTS.items()):
        Path(f"a/{number}.txt").write_text(text, "utf-8")
        lines = [f"T{i}\t{kind} {i} {j}\t{text[i:j]}\n" for i, j, kind in spans]
        Path(f"a/{number}.ann").write_text("".join(lines) + "#1\tAnnotatorNotes T0\tsure\n", "utf-8")
    return "a"


def pandas_csv():
    with Path("a.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["text", "entities"], *([text, repr(spans)] for text, spans in TEXTS.items())])
    return "a.csv"


def saved_dataset():
    spans = [[{"start": i, "end": j, "label": kind} for i, j, kind in some] for some in TEXTS.values()]
    datasets.Dataset.from_dict({"text": list(TEXTS), "spans": spans}).save_to_disk("a")
    return "a"


def as_objects(text, keys=("start", "end", "label"), last=0):
    return [dict(zip(keys, (i, j - last, kind), strict=True)) for i, j, kind in TEXTS[text]]


def doccano_zip():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write(doccano(), "admin.jsonl")
    return "a.zip"


def doccano_with_data():
    return write("a.jsonl", [{"id": 1, "data": text, "label": spans} for text, spans in TEXTS.items()])


def label_studio_completions():
    return write(
        "a.json", json.loads(Path(label_studio()).read_text("utf-8").replace('"annotations"', '"completions"'))
    )


def argilla():
    def row(text, responses):
        suggestions = {"names": {"value": [{"start": 0, "end": 2, "label": "MISC"}]}}
        return {"fields": {"text": text}, "suggestions": suggestions, "responses": responses}

    answered = [row(text, {"names": [{"value": as_objects(text), "user_id": "u"}]}) for text in TEXTS]
    return write("a.json", [row("No one got to this.", {}), *answered])


def argilla_flat():
    def row(text, responses):
        suggestion = [{"start": 0, "end": 2, "label": "MISC"}]
        return {"status": "pending", "text": text, "names.responses": responses, "names.suggestion": suggestion}

    return write("a.jsonl", [row("No one got to this.", None), *(row(text, [as_objects(text)]) for text in TEXTS)])


def dataturks():
    def annotation(text):
        return [
            {"label": [kind], "points": [{"start": i, "end": j - 1, "text": text[i:j]}]} for i, j, kind in TEXTS[text]
        ]

    return write("a.jsonl", [{"content": text, "annotation": annotation(text) or None} for text in TEXTS])


def inclusive_ends():
    return write("a.jsonl", [{"marks": as_objects(text, last=1), "utterance": text} for text in TEXTS])


def ner_annotator():
    pairs = [[text, {"entities": spans}] for text, spans in TEXTS.items()]
    return write("a.json", {"classes": ["PER", "ORG", "LOC"], "annotations": pairs})


def presidio():
    keys = ("start_position", "end_position", "entity_type")
    return write("a.json", [{"full_text": text, "masked": None, "spans": as_objects(text, keys)} for text in TEXTS])


def rasa():
    examples = ['[Ida Falk](PER) joined [Tessa AG](ORG:tessa) in [Graz]{"entity": "LOC"}.', "It snowed."]
    lines = ["nlu:", "- intent: news", "  examples: |", *(f"    - {example}" for example in examples)]
    lines += ["- lookup: city", "  examples: |", "    - Graz", "- intent: praise", "  examples:"]
    Path("a.yml").write_text("\n".join([*lines, "  - text: Well 🎉 done, [José](PER)!"]), "utf-8")
    return "a.yml"


TOOLS = [doccano, doccano_with_relations, label_studio, label_studio_min, label_studio_csv, prodigy, spacy_pairs]
TOOLS += [doc_bin, brat, pandas_csv, saved_dataset, doccano_zip, doccano_with_data, label_studio_completions]
TOOLS += [argilla, argilla_flat, dataturks, inclusive_ends, ner_annotator, presidio, rasa]


@pytest.mark.parametrize("tool", TOOLS)
def test_each_tools_export_gives_the_same_entities_and_can_be_predicted_on(tool, elmo, dictionary_tagger):
    path = tool()
    assert entities(path) == ENTITIES
    predicted = [json.loads(line)["words"] for line in elmo("predict", dictionary_tagger, path).splitlines()]
    assert all(words in predicted for words, _ in read_tagged(path))
    by_label = json.loads(elmo("evaluate", dictionary_tagger, path, "--json"))["by_label"]
    assert {kind: by_label[kind]["support"] for kind in ("PER", "ORG", "LOC")} == {"PER": 2, "ORG": 1, "LOC": 1}


@pytest.mark.parametrize(
    ("tool", "count"), [(label_studio, "2 of 5"), (prodigy, "2 of 5"), (label_studio_csv, "1 of 4")]
)
def test_unfinished_tasks_are_counted(tool, count, capsys):
    entities(tool())
    assert f"skipped {count} texts" in capsys.readouterr().err


def test_untidy_spans_are_cut_to_fit_or_counted(capsys):
    rows = [
        {"text": "Ask Ida Falk now.", "label": [[3, 13, "PER"]]},
        {"text": "A Graz-based firm, 5mg.", "label": [[2, 6, "LOC"], [19, 20, "DOSE"]]},
        {"text": "The Bank of Graz shut.", "label": [[12, 16, "LOC"], [4, 16, "ORG"]]},
        {"text": "Ida left. Graz is far. Leo came.", "label": [[0, 3, "PER"], [10, 13, "LOC"], [23, 26, "PER"]]},
        {"text": "We like Yahoo! Inc. a lot.", "label": [[8, 19, "ORG"]]},
    ]
    found = entities(write("a.jsonl", rows))
    assert found[:3] == [[("Ida Falk", "PER")], [("Graz", "LOC"), ("5", "DOSE")], [("Bank of Graz", "ORG")]]
    assert found[3:] == [[("Ida", "PER")], [("Leo", "PER")], [("Yahoo ! Inc.", "ORG")]]
    said = capsys.readouterr().err
    assert "1 of 9 spans overlap a longer one" in said
    assert "1 of 9 spans don't fit their text" in said
    assert "line 4 has LOC at 10 to 13, 'Gra'" in said


def test_offsets_that_are_all_wrong_are_refused():
    rows = [{"text": text, "label": [[i + 1, j - 1, kind] for i, j, kind in spans]} for text, spans in TEXTS.items()]
    with pytest.raises(ElmoError, match=r"spans cannot be used: line 1 has PER at 1 to 7.*--offset-unit"):
        entities(write("a.jsonl", rows))


@given(
    before=st.lists(st.sampled_from(["🎉", "👩‍🔬", "é", "e\u0301", "\r\n", "so", "  ", "𠀀"]), max_size=8).map(
        " ".join
    ),
    in_utf16=st.booleans(),
    tidied=st.booleans(),
)
def test_offsets_are_read_as_their_tool_counted_them(before, in_utf16, tidied, tmp_path_factory):
    counted = unicodedata.normalize("NFC", before.replace("\r\n", "\n")) if tidied else before
    start = 1 + (len(counted.encode("utf-16-le")) // 2 if in_utf16 else len(counted))
    row = {"text": f"{before} Ida met Leo", "spans": [{"start": start, "end": start + 3, "label": "X", "text": "Ida"}]}
    path = write(str(tmp_path_factory.mktemp("spans") / "a.jsonl"), [row])
    assert [entity for found in entities(path) for entity in found] == [("Ida", "X")]


def test_chinese_is_tagged_a_character_at_a_time():
    assert entities(write("a.jsonl", [{"text": "李明住在北京。", "label": [[0, 2, "PER"], [4, 6, "LOC"]]}])) == [
        [("李 明", "PER"), ("北 京", "LOC")]
    ]


def test_predictions_are_written_as_spans():
    file = open_tagged(doccano())
    Tagging.write(Path("out.jsonl"), file, [tags for _, tags in file.examples])
    rows = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    assert {row["text"]: list(map(tuple, row["prediction"])) for row in rows} == TEXTS
    assert entities("out.jsonl") == ENTITIES


def test_webanno_with_several_layers_stacked_spans_and_parts_of_words():
    Path("a.tsv").write_text(
        "#FORMAT=WebAnno TSV 3.3\n#T_SP=webanno.custom.Mood|kind\n"
        "#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|identifier|value\n\n\n"
        "#Text=🎉 Bank of Graz-West\n1-1\t10-12\t🎉\tglad\t_\t_\t\n1-2\t13-17\tBank\t_\t*[1]\tORG\\_NAME[1]\t\n"
        "1-3\t18-20\tof\t_\t*[1]\tORG\\_NAME[1]\t\n1-4\t21-30\tGraz-West\t_\t*[1]\tORG\\_NAME[1]\t\n"
        "1-4.1\t21-25\tGraz\t_\t*\tLOC\t\n\n#Text=Graz-West\n2-1\t31-40\tGraz-West\t_\t_\t_\t\n2-1.1\t31-35\tGraz\t_\t*\tLOC\t\n",
        "utf-8",
    )
    assert entities("a.tsv") == [[("Bank of Graz-West", "ORG_NAME")], [("Graz", "LOC")]]
    assert entities("a.tsv", "Mood") == [[("🎉", "glad")], []]
    assert [record.text for record in read_texts("a.tsv")] == ["🎉 Bank of Graz-West", "Graz-West"]


def test_several_columns_of_tags_are_listed():
    Path("a.tsv").write_text("TOKEN\tCOARSE\tFINE\tMISC\n# id = 1\nIda\tB-pers\tB-pers.ind\t_\nleft\tO\tO\tEnd\n")
    with pytest.raises(ElmoError, match=r"COARSE .* or FINE .*--label-column"):
        entities("a.tsv")
    assert read_tagged("a.tsv", label="fine") == [(["Ida", "left"], ["B-pers.ind", "O"])]


@pytest.mark.parametrize("separator", " \t")
@pytest.mark.parametrize("outside", ["OTHER", "-", "_"])
def test_another_name_for_the_outside_tag(outside, separator):
    text = f"Ida B-PER\nleft {outside}\nGraz B-LOC\n\nIt {outside}\nsnowed {outside}\n".replace(" ", separator)
    Path("a.txt").write_text(text)
    file = open_tagged("a.txt")
    assert [tags for _, tags in file.examples] == [["B-PER", "O", "B-LOC"], ["O", "O"]]
    Tagging.write(Path("out"), file, [tags for _, tags in file.examples])
    assert f"left {outside} {outside}".replace(" ", separator) in Path("out").read_text()


def test_entities_under_a_key_of_misc():
    rows = [
        "1 Ida _ PROPN _ _ 2 x _ name=B-PER",
        "2 left _ VERB _ _ 0 x _ _",
        "3 Graz _ PROPN _ _ 2 x _ A=b|name=B-LOC",
    ]
    Path("a.conllu").write_text("".join(row.replace(" ", "\t") + "\n" for row in rows))
    assert "--label-column name" in open_tagged("a.conllu").read_as
    assert entities("a.conllu", "name") == [[("Ida", "PER"), ("Graz", "LOC")]]
    Tagging.write(Path("out.conllu"), open_tagged("a.conllu", label="name"), [["O", "O", "B-ORG"]])
    assert Path("out.conllu").read_text().splitlines()[2].endswith("\tA=b|name=B-ORG")


@pytest.mark.parametrize("cell", ["B-ORG,B-LOC", "B-ORG|I-LOC", "I-ORG;B-LOC", "O|B-LOC"])
def test_two_tags_in_a_cell_are_refused(cell):
    Path("a.txt").write_text(f"Ida\tB-PER\nleft\tO\nGraz\t{cell}\n")
    with pytest.raises(ElmoError, match="line 3 has several tags"):
        entities("a.txt")


def test_a_folder_for_each_class():
    for name, text in {
        "good/1": "Fine soup.\r\nKind staff.",
        "bad/deep/2.txt": "Cold.",
        "bad/.x": "",
        "README": "x",
    }.items():
        (path := Path("all/train", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    examples = read_labelled("all/train")
    assert examples == [(("Cold.",), "bad"), (("Fine soup.\nKind staff.",), "good")]
    with pytest.raises(ElmoError, match="splits, not classes"):
        read_labelled("all")


def test_a_saved_data_set_gives_the_names_of_its_classes():
    rows = datasets.Dataset.from_dict({"text": ["Fine.", "Cold."], "label": ["good", "bad"]}).class_encode_column(
        "label"
    )
    datasets.DatasetDict({"train": rows}).save_to_disk("all")
    assert read_labelled("all/train") == [(("Fine.",), "good"), (("Cold.",), "bad")]
    with pytest.raises(ElmoError, match=r"Give one: all.train"):
        read_labelled("all")


def test_label_studios_choices_are_labels():
    result = [{"from_name": "sentiment", "type": "choices", "value": {"choices": ["good"]}}]
    write("a.json", [{"data": {"text": "Fine."}, "annotations": [{"id": 1, "result": result}]}])
    assert read_labelled("a.json") == [(("Fine.",), "good")]
