"""Little or skewed data: the linear head, cross-validation, class weights and the baselines."""

import csv
import json
import random
from pathlib import Path

import pytest

import modeling_elmo
from modeling_elmo import Predictor
from modeling_elmo.finetuning.splits import folds_of, groupings
from modeling_elmo.tasks.examples import Labelled

TOPICS = {
    "food": ["soup", "bread", "cheese", "pasta", "salad", "rice", "onions", "cake", "butter", "beans"],
    "sport": ["tennis", "football", "hockey", "golf", "rugby", "cricket", "boxing", "baseball", "soccer", "cycling"],
}
FRAMES = ["I like {}.", "We talked about {} today.", "Is there any {} here?", "No more {}!"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(rows, **options):
    with Path("a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["text", "label"], *rows])
    return modeling_elmo.train("classification", "a.csv", "out", **options)


def rows_of(counts):
    texts = {topic: [frame.format(word) for frame in FRAMES for word in words] for topic, words in TOPICS.items()}
    return [(text, topic) for topic, count in counts.items() for text in texts[topic][:count]]


def test_a_small_file_gets_a_linear_head_that_knows_unseen_words():
    scores = train(rows_of({"food": 20, "sport": 20}))
    assert (scores["eval_samples"], scores["eval_majority_accuracy"]) == (40, 0.5)
    assert scores["eval_accuracy"] >= max(0.9, scores["eval_tfidf_accuracy"])
    assert "cross-validation" in Path("out/README.md").read_text()
    predictor = Predictor.from_pretrained("out")
    assert [predictor(text)["label"] for text in ("I like noodles.", "I like volleyball.")] == ["food", "sport"]


def test_its_scores_are_out_of_fold():
    draw = random.Random(0)
    scores = train([(text, draw.choice("ab")) for text, _ in rows_of({"food": 40, "sport": 40})])
    assert scores["eval_accuracy"] < 0.7
    assert scores["eval_ece"] < 0.2


def test_a_rare_class_is_still_given(capsys):
    scores = train(rows_of({"food": 40, "sport": 5}), metric_for_best_model="macro_f1")
    assert "imbalanced" in capsys.readouterr().err
    assert scores["eval_macro_f1"] > 0.8 > 0.5 > scores["eval_majority_macro_f1"]
    with pytest.raises(modeling_elmo.ElmoError, match="metric_for_best_model is bleu"):
        train(rows_of({"food": 9, "sport": 5}), metric_for_best_model="bleu", overwrite=True)


def test_a_regression_and_several_labels():
    rows = rows_of({"food": 20, "sport": 20})
    train([(text, 100 + 10 * (topic == "food") + i / 100) for i, (text, topic) in enumerate(rows)])
    assert Predictor.from_pretrained("out")(rows[0][0])["scores"]["score"] == pytest.approx(110, abs=2)
    train([(text, f"{topic}|any") for text, topic in rows], problem_type="multi-label", overwrite=True)
    assert Predictor.from_pretrained("out")("I like cheese.")["labels"] == ["any", "food"]


def test_a_chosen_length_keeps_the_deep_head():
    train(rows_of({"food": 10, "sport": 10}), max_steps=1)
    assert json.loads(Path("out/config.json").read_text())["classifier"] == "bcn"


def test_folds_share_out_the_labels_and_keep_repeats_together():
    examples = [Labelled((f"text {i // 2}",), "ab"[i < 20]) for i in range(60)]
    choices = groupings([texts for texts, _ in examples], None, "file")
    folds, _ = folds_of(choices, [[label] for _, label in examples], seed=0, file_name="file")
    assert sorted(number for _, held in folds for number in held) == list(range(60))
    for kept, held in folds:
        assert sum(number < 20 for number in held) == 4
        assert {examples[number] for number in kept}.isdisjoint(examples[number] for number in held)
