"""`elmo train` and `elmo evaluate`: what they write, and what they refuse to destroy."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest
import torch
import yaml
from reading_examples import read_coreference, read_labelled, read_roles, read_tagged
from safetensors.torch import load_file
from task_files import FILES
from transformers import Trainer

import modeling_elmo
from modeling_elmo import ElmoError, Predictor
from modeling_elmo.files.settings import read_yaml

ROOT = Path(__file__).parents[2]
QUICK = {"head_size": 16, "head_dropout": 0, "mix_dropout": 0, "min_word_count": 1, "learning_rate": 0.02}
QUICK |= {"use_cpu": True}
CHANGES = {"srl": {"head_layers": 2}, "coref": {"spans_per_word": 0.6, "head_size": 64, "learning_rate": 0.005}}


@pytest.fixture
def train(elmo, model_dir, tmp_path, monkeypatch):
    """Runs the command in a folder that has a file named after each task, and gives the validation scores."""
    monkeypatch.chdir(tmp_path)
    for task, text in FILES.items():
        Path(task).write_text(text, encoding="utf-8")

    def train(task, flags="", output="out", fails=False, **settings):
        Path("quick.yaml").write_text(yaml.safe_dump(QUICK | CHANGES.get(task, {}) | settings))
        if "--train " not in flags:
            flags += f" --train {task}" if "--valid " in flags else f" --train {task} --valid {task}"
        usual = ["--model", model_dir, "--config", "quick.yaml", "--output-dir", output]
        printed = elmo("train", task, *usual, *flags.split(), fails=fails)
        return printed if fails else read(f"{output}/eval_results.json")

    return train


def read(path):
    return json.loads(Path(path).read_text())


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


@pytest.mark.parametrize("task", FILES)
def test_each_task_is_learnt_scored_and_written_back_in_its_format(task, train, elmo):
    metric = "accuracy" if task in ("classification", "nli") else "f1"
    scores = train(task, f"--test {task} --max-steps 100", eval_steps=50)
    assert scores[f"eval_{metric}"] == read("out/test_results.json")[f"test_{metric}"] == 1
    evaluated = json.loads(elmo("evaluate", "out", task, "--json"))
    assert evaluated[metric] == 1
    assert evaluated["by_label"] == read("out/scores_by_label.json")["validation"]
    assert Path("out/confusion_matrix.png").exists() == bool(evaluated["by_label"]) == (task not in ("qa", "coref"))
    assert Path("out/learning_curve.png").read_bytes().startswith(b"\x89PNG")

    (written,) = Path("out").glob("test_predictions.*")
    if task == "qa":
        assert list(read(written).values()) == ["Ann Lee", "Malmö"] * 2
    elif task == "nli":
        assert [line.rpartition(",")[2] for line in written.read_text().splitlines()] == ["prediction", "yes", "no", ""]
    else:
        readers = {"ner": read_tagged, "classification": read_labelled, "srl": read_roles}
        reader = readers.get(task, read_coreference)
        assert reader(written) == reader(task)


def test_a_new_tagger_gets_minis_first_layer_even_beside_a_folder_of_that_name(elmo, model_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(model_dir, "mini")
    Path("train.conll").write_text(FILES["ner"].replace("left", "уехала"), encoding="utf-8")  # which is not English
    command = ["train", "ner", "--train", "train.conll", "--valid", "train.conll", "--output-dir", "out"]
    elmo(*command, "--max-steps", "1")
    elmo(*command, "--max-steps", "2", "--resume")
    assert "Resuming from step 1" in elmo.stderr
    assert read("out/config.json")["origin"].startswith("elmo-mini,")
    assert read("out/config.json")["num_hidden_layers"] == 1
    assert "model_name_or_path: mini\n" in Path("out/README.md").read_text("utf-8")

    elmo(*command, "--max-steps", "1", "--model", "mini-v3", "--overwrite")
    assert read("out/config.json")["num_hidden_layers"] == 2


def test_it_says_what_it_read_and_scores_by_label(train, elmo):
    Path("dev").write_text(FILES["ner"].replace("Oslo I-LOC", "Oslo I-NEW"))
    assert train("ner", "--valid dev --max-steps 60", eval_steps=60)["eval_f1"] == 0.75
    for line in ("Read 2 sentences from ner", "tags from column 1", "O 37.5%", "Ann/B-PER Lee/I-PER", "B-NEW 12.5%"):
        assert line in elmo.stderr
    by_label = json.loads(elmo("evaluate", "out", "dev", "--json"))["by_label"]
    assert by_label["LOC"] == {"precision": 0.5, "recall": 1, "f1": pytest.approx(2 / 3), "support": 1}
    assert by_label["NEW"] == {"precision": 0, "recall": 0, "f1": 0, "support": 1}
    assert "LOC    50.00      100.00  66.67   1" in Path("out/README.md").read_text()

    Path("other").write_text("Ann NOUN\n")
    assert "knows none of the labels" in elmo("evaluate", "out", "other", fails=True)


def test_the_best_model_is_kept_and_a_run_that_no_longer_gains_stops(train, elmo, monkeypatch):
    scores = iter([0.2, 0.6, 0.6, 0.5, 0.1, 0.9])
    with monkeypatch.context() as patch:
        patch.setattr("modeling_elmo.finetuning.preparation.TaskRun.compute_metrics", lambda *_: {"f1": next(scores)})
        train("ner", "--max-steps 10 --patience 2")
    assert "Stopping early" in elmo.stderr
    assert sorted(folder.name for folder in Path("out").glob("checkpoint-*")) == ["checkpoint-3", "checkpoint-5"]
    assert Path("out/model.safetensors").read_bytes() == Path("out/checkpoint-3/model.safetensors").read_bytes()


def test_sigterm_saves_the_step_and_the_run_resumes_to_the_same_weights(train, elmo, monkeypatch):
    def step(trainer, *args, usual=Trainer.training_step):
        if trainer.state.global_step == 2:  # before any validation
            os.kill(os.getpid(), signal.SIGTERM)
        return usual(trainer, *args)

    settings = {"eval_steps": 8, "head_dropout": 0.3, "per_device_train_batch_size": 1}
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "training_step", step)
        with pytest.raises(SystemExit, match="143"):
            train("ner", "--max-steps 8", **settings)
    train("ner", "--max-steps 8 --resume", **settings)
    assert "Resuming from step 3" in elmo.stderr
    train("ner", "--max-steps 8", "straight", **settings)
    assert Path("out/model.safetensors").read_bytes() == Path("straight/model.safetensors").read_bytes()


def test_the_papers_entailment_recipe_halves_its_rate_on_a_plateau(train, monkeypatch):
    scores, recipe = iter([0.5, 0.4, 0.6, 0.6, 0.6]), read_yaml(ROOT / "configuration/tasks/nli_paper.yaml")
    monkeypatch.setattr(
        "modeling_elmo.finetuning.preparation.TaskRun.compute_metrics", lambda *_: {"accuracy": next(scores)}
    )
    train("nli", "--max-steps 4", eval_steps=1, **{name: recipe[name] for name in recipe if name.startswith("lr_")})
    history = read("out/checkpoint-4/trainer_state.json")["log_history"]
    assert [entry["learning_rate"] for entry in history if "learning_rate" in entry] == [0.02, 0.02, 0.01, 0.01]


def test_checkpoints_are_due_by_the_clock_too(train):
    train("ner", "--max-steps 3 --save-minutes 1e-9", eval_steps=3, save_total_limit=5)
    assert len(list(Path("out").glob("checkpoint-*"))) == 3
    assert "save_minutes must be above 0" in train("ner", "--save-minutes 0", "other", fails=True)


def test_an_interrupted_run_resumes_to_the_same_weights(train, elmo, monkeypatch):
    def interrupt(trainer, folder):
        if trainer.state.global_step == 4:
            raise KeyboardInterrupt

    train("ner", "--max-steps 6 --seed 3 --batch-size 1", output="whole", eval_steps=2)
    with monkeypatch.context() as patch:
        patch.setattr("transformers.Trainer._save_optimizer_and_scheduler", wrapped_with(interrupt))
        with pytest.raises(AssertionError):  # the fixture's, as the status is 130
            train("ner", "--max-steps 6 --seed 3 --batch-size 1", eval_steps=2)
    assert "--resume" in train("ner", fails=True)
    assert "has seed 3, not 4" in train("ner", "--resume --seed 4", fails=True)

    train("ner", "--resume")
    assert "Resuming from step 2" in elmo.stderr
    for name in ("model.safetensors", "checkpoint-6/model.safetensors"):
        torch.testing.assert_close(load_file(f"out/{name}"), load_file(f"whole/{name}"))
    train("ner", "--resume")
    assert "had finished" in elmo.stderr
    train("ner", "--resume --max-steps 8")
    assert Path("out/checkpoint-8").is_dir()

    Path("ner").write_text(FILES["ner"].replace("Bob", "Ann"))
    assert "not those of the run" in train("ner", "--resume", fails=True)
    Path("out/run_config.yaml").write_text("format_version: 4")
    assert "Upgrade" in train("ner", "--resume", fails=True)


def wrapped_with(before):
    original = Trainer._save_optimizer_and_scheduler
    return lambda *arguments: before(*arguments) or original(*arguments)


def test_a_folder_with_a_model_is_kept_unless_overwrite_is_given(train, trained_dir):
    shutil.copytree(trained_dir, "out")
    before = contents("out")
    assert "--overwrite" in train("ner", fails=True)
    assert "no run of this command" in train("ner", "--resume", fails=True)
    assert "both a model that the run reads" in train("ner", "--overwrite --model out", fails=True)
    assert "no such file" in train("ner", "--overwrite --test missing", fails=True)
    assert contents("out") == before

    train("ner", "--overwrite --max-steps 1 --test ner")
    assert "could replace it" in train("ner", "--overwrite --test out/test_predictions.conll", fails=True)
    train("classification", "--overwrite --max-steps 1")
    assert not list(Path("out").glob("test_*"))
    assert [folder.name for folder in Path("out").glob("checkpoint-*")] == ["checkpoint-1"]


@pytest.mark.parametrize("rate", ["1e4", "1e30"])
@pytest.mark.parametrize("task", ["ner", "classification"])
def test_a_run_that_diverges_fails_and_saves_no_model(task, rate, train):
    Path("classification").write_text("text,label\na,x\na,y\nb,x\nb,y\nb,y\n")  # no weights can fit these
    Path("ner").write_text("a B-X\n\na O\n\nb O\n\nb B-X\n")
    assert "diverged" in train(task, f"--max-steps 40 --learning-rate {rate}", fails=True, eval_steps=40)
    assert not list(Path("out").rglob("*.safetensors"))


def test_a_test_file_without_labels_is_only_predicted(train):
    Path("bare").write_text("Oslo\nlikes\nBob\n")
    train("ner", "--test bare --max-steps 60", eval_steps=60)
    assert Path("out/test_predictions.conll").read_text() == "Oslo\tB-LOC\nlikes\tO\nBob\tB-PER\n"
    assert not Path("out/test_results.json").exists()


def test_continuous_labels_are_a_regression_on_their_own_scale(train, elmo):
    words = ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen", "ibis", "jay", "koi", "lynx"]
    Path("prices").write_text("".join(f"a {word},the {word},{1000.5 + 100 * i}\n" for i, word in enumerate(words)))
    scores = train("classification", "--train prices --valid prices --max-steps 150", eval_steps=150)
    assert "regression" in elmo.stderr
    assert scores["eval_spearman"] > 0.95
    assert json.loads(elmo("evaluate", "out", "prices", "--json"))["spearman"] == scores["eval_spearman"]
    assert Predictor.from_pretrained("out")(("a lynx", "the lynx"))["scores"]["score"] == pytest.approx(2100.5, abs=100)
    with pytest.raises(ElmoError, match="two texts"):
        Predictor.from_pretrained("out")("a lynx")


def test_many_whole_numbers_are_not_taken_for_classes(train):
    Path("ages").write_text("text,label\n" + "".join(f"w{i},{20 + i}\n" for i in range(30)))
    assert "--problem-type regression" in train("classification", "--train ages", fails=True)
    assert "eval_spearman" in train("classification", "--train ages --problem-type regression --max-steps 1")


def test_amounts_with_decimal_commas_or_a_stray_word_are_not_taken_for_classes(train):
    Path("commas").write_text("text;label\n" + "".join(f"w{i};{i},5\n" for i in range(21)))
    assert "look like amounts" in train("classification", "--train commas", fails=True)
    train("classification", "--train commas --valid commas --problem-type regression --max-steps 1")
    assert read("out/config.json")["target_mean"] == 10.5
    Path("stray").write_text("text,label\nw,about 3\n" + "".join(f"w{i},{i}.5\n" for i in range(21)))
    assert "'about 3'" in train("classification", "--train stray --overwrite", fails=True)


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ('{"text": "hot", "labels": ["a", "b"]}\n{"text": "cold", "labels": ["b"]}\n{"text": "x", "labels": []}', ""),
        ("text,label\nhot,a|b\ncold,b\nx,\n", "--problem-type multi-label"),
        ("text,a,b\nhot,1,1\ncold,0,1\nx,0,0\n", "--label-column a,b"),
    ],
)
def test_a_text_can_have_several_labels(text, flags, train):
    Path("classification").write_text(text)
    scores = train("classification", f"{flags} --max-steps 60", eval_steps=60)
    assert scores["eval_f1"] == scores["eval_accuracy"] == 1
    results = Predictor.from_pretrained("out").stream([["hot"], ["cold"], ["x"]])
    assert [result["labels"] for result in results] == [["a", "b"], ["b"], []]


def test_case_augmentation_teaches_names_in_lower_case(train):
    Path("ner").write_text("Bill B-PER\npays O\n\nRose B-PER\nsings O\n\nthe O\nend O\n\n" * 8)
    Path("lower").write_text("bill B-PER\npays O\n\nrose B-PER\nsings O\n")
    only_characters = {"word_vector_size": 0, "eval_steps": 80, "use_crf": False}
    assert train("ner", "--valid lower --augment-case --max-steps 80", **only_characters)["eval_f1"] == 1
    assert "augment_case: true" in Path("out/README.md").read_text()


def test_labels_stay_text_in_the_card_and_the_pictures(train):
    Path("classification").write_text('text,label\na,$x^$\nb,"<img src=x>\n# ```"\n')
    train("classification", "--max-steps 1")
    lines = [line for line in Path("out/README.md").read_text().splitlines() if "<img" in line or "$x^$" in line]
    assert len(lines) == 2
    assert all(line.startswith("    ") for line in lines)


def test_in_python_it_gives_the_scores_and_takes_any_setting(train, model_dir):
    Path("many").write_text((FILES["ner"]) * 10)
    scores = modeling_elmo.train("ner", Path("many"), Path("out"), model=model_dir, test="ner", max_steps=2, **QUICK)
    assert scores == read("out/eval_results.json") | read("out/test_results.json")
    assert (scores["eval_samples"], read("out/config.json")["head_size"]) == (10, 16)  # a sentence with all its repeats
    with pytest.raises(ElmoError, match="Did you mean head_size"):
        modeling_elmo.train("ner", "ner", "other", head_sise=3)
    with pytest.raises(ElmoError, match="no task named 'pos'"):
        modeling_elmo.train("pos", "ner", "other")
    assert not Path("other").exists()


def test_a_run_resumes_on_the_bilm_that_was_the_default_when_it_began(train, monkeypatch):
    options = {"valid": "nli", "head_size": 4}
    with monkeypatch.context() as patch:
        patch.setattr("modeling_elmo.finetuning.request.STRONGEST_NAME", "mini-v2")
        modeling_elmo.train("nli", "nli", "out", max_steps=1, **options)
    modeling_elmo.train("nli", "nli", "out", max_steps=2, resume=True, **options)
    assert "model_name_or_path: mini-v2" in Path("out/README.md").read_text()
    modeling_elmo.train("nli", "nli", "new", max_steps=1, **options)
    assert read("new/config.json")["origin"].startswith("elmo-mini-v3,")


def test_every_training_file_is_read(train, elmo):
    Path("more").write_text("Acme B-ORG\nhires O\n\n")
    train("ner", "--train ner --train more --valid ner --max-steps 1")
    assert "Read 3 sentences from ner and more" in elmo.stderr
    assert "B-ORG" in read("out/config.json")["label2id"]
    assert "file: ner, more" in Path("out/README.md").read_text()
    modeling_elmo.train("ner", ["ner", Path("more")], "out", valid="ner", resume=True)  # which checks the examples

    Path("pos").write_text("Acme PROPN\nhires VERB\n\n")
    assert "pos has tags without B-" in train("ner", "--train ner --train pos --valid ner", "other", fails=True)
    assert "single texts" in train("classification", "--train nli --train classification", "other", fails=True)


def test_held_out_articles_are_the_last_of_all_training_files(train, elmo):
    shutil.copy("qa", "more")
    assert train("qa", "--train qa --train more --held-out-articles 1 --max-steps 1")["eval_samples"] == 2
    assert "Read 6 questions" in elmo.stderr
