"""A tagger from few examples, and how far its scores can be trusted."""

import json
import random
from pathlib import Path

import numpy as np
import pytest
import yaml

import modeling_elmo
from modeling_elmo import ElmoError
from modeling_elmo.finetuning import cross_validation
from modeling_elmo.finetuning.splits import enough_folds, folds_of, groupings
from modeling_elmo.inference.intervals import bootstrap_intervals
from modeling_elmo.tasks.augmentation import with_replaced_mentions
from modeling_elmo.tasks.examples import TaggedSentence
from modeling_elmo.tasks.metrics import count_entity_errors, entities_of

MESSAGES = Path(__file__).parents[2] / "examples/messages.jsonl"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_small_file_is_cross_validated_by_models_that_never_saw_the_scored_texts(monkeypatch, capsys):
    trained_on, scored_on = [], []
    rows_of, evaluation_of = cross_validation.training_rows, cross_validation.evaluate

    def training_rows(task, config, data, training):
        trained_on.append({tuple(words) for words, _ in data.train})
        return rows_of(task, config, data, training)

    def evaluate(predictor, examples, **options):
        scored_on.extend(tuple(words) for words, _ in examples)
        return evaluation_of(predictor, examples, **options)

    monkeypatch.setattr(cross_validation, "training_rows", training_rows)
    monkeypatch.setattr(cross_validation, "evaluate", evaluate)
    scores = modeling_elmo.train("ner", MESSAGES, "out", max_steps=20)
    assert scores["eval_samples"] == len(set(scored_on)) == 60
    assert [seen & set(scored_on[12 * i : 12 * i + 12]) for i, seen in enumerate(trained_on)] == [set()] * 5
    assert 0.6 < scores["eval_f1_low"] < scores["eval_f1"] < scores["eval_f1_high"]
    assert "not calibrated" not in capsys.readouterr().err

    config = json.loads(Path("out/config.json").read_text())
    assert sorted(config["label2id"]) == ["B-DRUG", "B-SYMPTOM", "I-DRUG", "I-SYMPTOM", "O"]
    assert (config["origin"].partition(",")[0], config["head_size"]) == ("elmo-ner", 128)
    modeling_elmo.train("ner", MESSAGES, "all", max_steps=20, do_train=True)  # which validates nothing
    assert Path("all/model.safetensors").read_bytes() == Path("out/model.safetensors").read_bytes()


def test_it_says_when_there_are_too_few_predictions_to_calibrate_and_when_the_text_is_not_english(capsys):
    Path("a.conll").write_text("민수는 B-PER\n서울에서 B-LOC\n친구를 O\n만났습니다 O\n\n", "utf-8")
    modeling_elmo.train("ner", "a.conll", "out", valid="a.conll", max_steps=1)
    said = capsys.readouterr().err
    assert said.count("not calibrated") == said.count("does not look English") == 1
    assert yaml.safe_load(Path("out/run_config.yaml").read_text())["model_name_or_path"] == "mini"


def test_near_duplicates_do_not_give_a_perfect_score():
    draw = random.Random(0)
    words = "river table green window pencil garden cloud engine butter ladder violin harbour".split()  # noqa: SIM905
    rows = [(" ".join(draw.sample(words, 6)), draw.choice("ab")) for _ in range(40)]  # whose labels cannot be learnt
    copies = [f"{form.format(text)},{label}\n" for text, label in rows for form in ("{}", "{}!", "{} #12", "{}s")]
    Path("a.csv").write_text("text,label\n" + "".join(copies))
    assert modeling_elmo.train("classification", "a.csv", "grouped")["eval_accuracy"] < 0.75
    assert modeling_elmo.train("classification", "a.csv", "not", group_near_duplicates=False)["eval_accuracy"] > 0.9


def test_folds_share_out_the_labels_and_stop_when_they_hold_enough():
    labels = [["ab"[number % 2]] for number in range(1000)]
    folds, _ = folds_of(groupings(range(1000), None, "file"), labels, 0, "file")
    assert sorted(number for fold in folds for number in fold.held_out) == list(range(1000))
    assert [sum(number % 2 for number in fold.held_out) for fold in folds] == [100] * 5
    assert all(set(fold.train).isdisjoint(fold.held_out) for fold in folds)
    assert enough_folds(folds) == folds[:2]


@pytest.mark.parametrize("count", [100, 3000])
def test_the_interval_is_that_of_a_proportion_and_wider_for_examples_that_go_together(count):
    correct = np.arange(count) // 5 % 5 > 0

    def margin(groups):
        low, high = bootstrap_intervals(lambda some: {"f1": correct[some].mean()}, {"f1": 0.8}, groups)["f1"]
        return (high - low) / 2

    assert margin(range(count)) == pytest.approx(1.96 * (0.8 * 0.2 / count) ** 0.5, rel=0.15)
    assert margin([number // 5 for number in range(count)]) == pytest.approx(5**0.5 * margin(range(count)), rel=0.25)


def test_twenty_right_answers_are_no_certainty():
    assert bootstrap_intervals(lambda _: {"f1": 1.0}, {"f1": 1.0}, range(20))["f1"] == (0.85, 1)


def test_each_kind_of_error():
    gold = entities_of([["B-A", "B-A", "I-A", "B-A", "O", "B-A", "O"]])
    predicted = entities_of([["B-A", "B-A", "O", "B-B", "O", "O", "B-A"]])
    assert count_entity_errors(gold, predicted) == {"missed": 1, "spurious": 1, "wrong_boundary": 1, "wrong_type": 1}


def test_evaluate_leaves_out_the_types_that_a_file_never_mentions(elmo, dictionary_tagger):
    Path("a.conll").write_text("Mira B-PER\nof O\nSiemens O\nleft O\nOslo B-LOC\n")

    def scores(*flags):
        found = json.loads(elmo("evaluate", dictionary_tagger, "a.conll", "--json", "--errors", "errors.jsonl", *flags))
        return found["precision"], found["recall"], [kind for kind, count in found["errors"].items() if count]

    assert scores() == (1, 0.5, ["missed"])
    assert "never mentions ORG" in elmo.stderr
    assert json.loads(Path("errors.jsonl").read_text())["kinds"] == ["missed"]
    assert scores("--types", "PER,ORG") == (0.5, 1, ["spurious"])
    assert "the types are LOC, ORG, PER" in elmo("evaluate", dictionary_tagger, "a.conll", "--types", "per", fails=True)


def test_evaluate_runs_the_model_once(elmo, dictionary_tagger, monkeypatch):
    backend = type(modeling_elmo.Predictor.from_pretrained(dictionary_tagger).backend)
    calls, tag = [], backend.tag
    monkeypatch.setattr(backend, "tag", lambda *arguments: calls.append(1) or tag(*arguments))
    Path("a.conll").write_text("Mira B-PER\nleft O\n")
    assert json.loads(elmo("evaluate", dictionary_tagger, "a.conll", "--json"))["by_threshold"]["0.5"]["recall"] == 1
    assert calls == [1]


def test_evaluate_agrees_with_training_after_a_type_is_added(elmo):
    Path("a.conll").write_text("Maria O\nof O\nSiemens O\ntakes O\naspirin B-DRUG\n\nWe O\ngave O\ninsulin B-DRUG\n")
    trained = modeling_elmo.train(
        "ner", "a.conll", "out", valid="a.conll", model="ner", max_steps=40, learning_rate=0.01
    )
    assert json.loads(elmo("evaluate", "out", "a.conll", "--json"))["f1"] == trained["eval_f1"] > 0


def test_replaced_mentions_keep_their_context_and_their_type():
    examples = [
        TaggedSentence(["Ann", "Lee", "left"], ["B-PER", "I-PER", "O"]),
        TaggedSentence(["Ask", "Bob"], ["O", "B-PER"]),
    ]
    copies = {(" ".join(words), " ".join(tags)) for words, tags in with_replaced_mentions(examples, seed=0)}
    originals = {("Ann Lee left", "B-PER I-PER O"), ("Ask Bob", "O B-PER")}
    assert copies - originals == {("Bob left", "B-PER O"), ("Ask Ann Lee", "O B-PER I-PER")}


def test_only_taggers_and_classifiers_are_cross_validated():
    Path("roles").write_text("d 0 0 Go (V*)\n\n" * 4)
    with pytest.raises(ElmoError, match="--cross-validate is for"):
        modeling_elmo.train("srl", "roles", "out", cross_validate=True)
