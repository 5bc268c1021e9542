"""Pre-annotations for an annotation tool, the texts to label next, and columns of texts."""

import json
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pyarrow
import pytest
from reading_examples import read_labelled, read_tagged
from running import nearly

import modeling_elmo
from modeling_elmo import ElmoError, Embedder, Predictor
from modeling_elmo.text.tag_schemes import spans_of

TEXTS = ["🎉🎉🎉🎉🎉 Mira Bonn", "It rained.", "Siemens hired John Miller."]
REVIEWS = pd.DataFrame(
    [
        (f"I {verb} {food}.", label)
        for verb, label in (("love", "good"), ("hate", "bad"))
        for food in ("soup", "tea", "jam")
    ],
    columns=["text", "label"],
)
TOOLS = [("doccano", "out.jsonl"), ("label-studio", "out.json")]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    modeling_elmo.train("classification", REVIEWS, folder := tmp_path_factory.mktemp("classifier"))
    return folder


def lines(*texts):
    Path("in.txt").write_text("\n".join(texts), "utf-8")
    return "in.txt"


@pytest.mark.parametrize(("tool", "output"), TOOLS)
def test_preannotated_entities_go_back_in_unchanged(tool, output, elmo, dictionary_tagger):
    elmo("predict", dictionary_tagger, lines(*TEXTS), "--output-format", tool, "--output", output)
    found = [(" ".join(words[i : j + 1]), kind) for words, tags in read_tagged(output) for kind, i, j in spans_of(tags)]
    assert found == [("Mira", "PER"), ("Bonn", "LOC"), ("Siemens", "ORG"), ("John Miller", "PER")]
    if tool == "doccano":  # in UTF-16 units
        assert json.loads(Path(output).read_text("utf-8").splitlines()[0])["label"][0] == [11, 15, "PER"]
    else:
        assert json.loads(Path(output).read_text("utf-8"))[0]["predictions"][0]["result"][0]["value"]["start"] == 6


@pytest.mark.parametrize(("tool", "output"), TOOLS)
def test_preannotated_classes_go_back_in_unchanged(tool, output, elmo, classifier):
    elmo("predict", classifier, lines(*REVIEWS["text"]), "--output-format", tool, "--output", output)
    assert read_labelled(output) == [((text,), label) for text, label in REVIEWS.itertuples(index=False)]


def test_predictions_that_nobody_has_reviewed_are_not_learnt_from_an_export(elmo, classifier):
    tasks = json.loads(elmo("predict", classifier, lines(*REVIEWS["text"]), "--output-format", "label-studio"))
    exported = [task | {"id": i, "annotations": task["predictions"] * (i == 0)} for i, task in enumerate(tasks)]
    Path("export.json").write_text(json.dumps(exported))
    assert len(read_labelled("export.json")) == 1


def test_the_most_uncertain_texts_come_first_without_their_near_duplicates(elmo, classifier):
    doubtful = "The parcel was left at the door of number 12."
    texts = ["I love tea.", doubtful, doubtful.upper(), "", doubtful.replace("door", "dor"), "I hate jam."]
    chosen = list(map(json.loads, elmo("predict", classifier, lines(*texts), "--most-uncertain", 9).splitlines()))
    assert sorted(result["line"] for result in chosen) in ([0, 1, 5], [0, 4, 5])
    confidences = [max(result["scores"].values()) for result in chosen]
    assert confidences == sorted(confidences)
    assert len(elmo("predict", classifier, "in.txt", "--most-uncertain", 2).splitlines()) == 2


def test_a_tagger_is_most_uncertain_where_a_name_could_be_several_things(elmo):
    path = lines("It rained all day.", "we saw jordan at chase after lincoln", "He lives in France.")
    (chosen,) = elmo("predict", "ner", path, "--most-uncertain", 1).splitlines()
    assert json.loads(chosen) == nearly(json.loads(elmo("predict", "ner", path).splitlines()[1]))


@pytest.mark.parametrize(
    "column",
    [list, pd.Series, lambda texts: pd.Series(texts, dtype="string"), lambda texts: pyarrow.chunked_array([texts])],
    ids=["list", "series", "nullable series", "arrow"],
)
def test_a_column_with_missing_texts(column, dictionary_tagger, classifier):
    tagger, reviewer = map(Predictor.from_pretrained, (dictionary_tagger, classifier))
    first, *empty = tagger.predict(column(["Mira", None, " "]))
    assert first == nearly(tagger("Mira"))
    assert empty == [{"words": [], "offsets": [], "tags": [], "entities": []}] * 2
    assert reviewer.predict(column(["I love tea.", None, " "])) == [
        nearly(reviewer("I love tea.")),
        *[{"label": None, "scores": {}}] * 2,
    ]


def test_datasets_map_keeps_entities_after_a_batch_without_any(dictionary_tagger, classifier):
    table = datasets.Dataset.from_dict({"text": ["It rained.", None, "Mira left."], "label": [0, 1, 2]})
    for model in (dictionary_tagger, classifier):
        table = table.map(Predictor.from_pretrained(model).predict_table, batched=True, batch_size=1)
    assert [[entity["text"] for entity in row] for row in table["entities"]] == [[], [], ["Mira"]]
    assert [label is None for label in table["prediction"]] == [False, True, False]
    assert list(table["label"]) == [0, 1, 2]


def test_a_dataframe_a_dataset_and_a_file_train_the_same_model(classifier):
    REVIEWS.to_csv("reviews.csv", index=False)
    dataset = datasets.Dataset.from_pandas(REVIEWS).class_encode_column("label")
    for name, table in (("file", "reviews.csv"), ("dataset", dataset), ("arrow", pyarrow.table(REVIEWS))):
        assert modeling_elmo.train("classification", table, name, test=REVIEWS)["test_accuracy"] == 1
        assert Path(name, "model.safetensors").read_bytes() == (classifier / "model.safetensors").read_bytes()
    with pytest.raises(ElmoError, match="a table in memory"):
        modeling_elmo.train("classification", None, "again", config=classifier / "run_config.yaml")


def test_a_dataframe_of_spans_or_of_arrays_trains_a_tagger(capsys):
    spans = pd.DataFrame({"text": ["Ann left.", "It rained.", None], "label": [[(0, 3, "PER")], [], []]})
    words = pd.DataFrame({"tokens": [np.array(["Bob", "came"])], "ner_tags": [np.array(["B-PER", "O"])]})
    assert modeling_elmo.train("ner", spans, "out", valid=words, max_steps=1)["eval_f1"] == 1
    assert "Read 2 sentences" in capsys.readouterr().err


@pytest.mark.parametrize(
    "text",
    [
        "제일 가까운 스타벅스가 어디 있지 궁금하다",
        "Der Vertrag wurde gestern nach langen schwierigen Gesprächen endlich unterschrieben, sagte er.",
    ],
)
def test_an_english_model_says_once_that_a_text_is_not_english(text, capsys, model_dir):
    tagger = Predictor.from_pretrained("ner")
    tagger.predict([text])
    tagger.predict([text])
    Embedder.from_pretrained().embed([text])
    assert capsys.readouterr().err.count("does not look English") == 2
    Embedder.from_pretrained(model_dir).embed([text])
    Predictor.from_pretrained("ner").predict(
        ["Maria Schmidt", "refund pending, card declined twice, parcel never arrived"]
    )
    assert not capsys.readouterr().err
