"""Each script learns a few examples from a file in its task's own format, and the model then answers on raw text."""

import errno
import json
import runpy
import shutil
import sys
from pathlib import Path

import pytest
from datasets import ClassLabel, Dataset, Features, List, Value
from filelock import FileLock
from reading_examples import read_labelled
from task_files import ANSWERS, FILES, ROWS, STORY
from transformers import AutoConfig, pipeline

import modeling_elmo
from modeling_elmo import ElmoForSequenceClassification, Predictor, tasks
from modeling_elmo.files.run_files import MANIFEST, RUN_CONFIG
from modeling_elmo.text.tag_schemes import to_iob2

ROOT = Path(__file__).parents[2]
TASKS = ["ner", "classification", "nli", "qa", "srl", "coref"]
QUICK = "--do_train --do_eval --max_steps 60 --learning_rate 0.02 --mix_dropout 0 --min_word_count 1 --eval_steps 100"


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Runs a script in a folder that has a file named after each task, and gives its scores."""
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.chdir(tmp_path)
    for task, text in FILES.items():
        Path(task).write_text(text, encoding="utf-8")

    def run(task, model, flags, output="out", head="--head_size 16 --head_dropout 0"):
        flags = f"--use_cpu --output_dir {output} {head} {flags}".split()
        monkeypatch.setattr(sys, "argv", [f"run_{task}.py", "--model_name_or_path", str(model), *flags])
        runpy.run_path(str(ROOT / f"examples/run_{task}.py"), run_name="__main__")
        return json.loads(Path(output, "eval_results.json").read_text())

    return run


def files(task):
    return f"--train_file {task} --validation_file {task}"


def span(text, part):
    return {"text": part, "start": text.index(part), "end": text.index(part) + len(part)}


def test_run_ner(run, model_dir):
    Path("dev").write_text(FILES["ner"].replace("Oslo I-LOC", "Oslo I-NEW"))
    assert run("ner", model_dir, f"--train_file ner --validation_file dev {QUICK}")["eval_f1"] == 0.75
    assert run("ner", "out", "--validation_file ner --do_eval")["eval_f1"] == 1

    text = "Ann  Lee left Rome."
    for strategy in ("simple", "first", "max", "average"):
        tagger = pipeline("token-classification", "./out", aggregation_strategy=strategy)
        found, _ = tagger([text, "Oslo likes Bob"], batch_size=2)
        spans = [(entity["entity_group"], entity["word"], entity["start"], entity["end"]) for entity in found]
        assert spans == [("PER", "Ann  Lee", 0, 8), ("LOC", "Rome", 14, 18)]
    entities = [{"label": "PER", **span(text, "Ann  Lee")}, {"label": "LOC", **span(text, "Rome")}]
    sure = {"score": pytest.approx(1, abs=0.1)}
    assert Predictor.from_pretrained("out")(text)["entities"] == [entity | sure for entity in entities]

    with pytest.raises(SystemExit, match="not a trained ElmoForTokenClassification"):
        run("ner", model_dir, "--validation_file dev --do_eval", output="scores")
    run("ner", "out", "--train_file dev --do_train --do_eval --validation_file dev --max_steps 1", output="more")
    assert {"B-PER", "B-NEW", "I-NEW"} <= set(Predictor.from_pretrained("more").backend.labels)
    with pytest.raises(SystemExit, match="both a model that the run reads and its output"):
        run("ner", "out", "--train_file ner --do_train")


def test_run_ner_trains_on_a_data_set(run, trained_dir):
    features = Features(tokens=List(Value("string")), ner_tags=List(ClassLabel(names=["O", "I-PER", "I-LOC"])))
    table = Dataset.from_list([{"tokens": words, "ner_tags": tags} for words, tags in ROWS], features)
    for split in ("train", "validation"):
        table.to_parquet(f"set/{split}.parquet")
    assert run("ner", trained_dir, f"--dataset_name set --use_crf false {QUICK}")["eval_f1"] == 1
    Path("set/validation.parquet").unlink()
    assert run("ner", trained_dir, "--dataset_name set --max_steps 1", output="held-out")["eval_samples"] == 1


@pytest.mark.parametrize("head", ["bcn", "pooling"])
def test_run_classification(head, run, model_dir):
    flags = f"{files('classification')} {QUICK} --classifier {head} --subtrees"
    assert run("classification", model_dir, flags)["eval_accuracy"] == 1
    texts = ["A fine film", "Dull and long", "long"]
    stock = pipeline("text-classification", "./out")(texts, batch_size=3)
    ours = list(Predictor.from_pretrained("out").stream(texts))
    assert [result["label"] for result in stock] == [result["label"] for result in ours] == ["4", "0", "1"]
    assert [result["score"] for result in stock] == pytest.approx([max(result["scores"].values()) for result in ours])


def test_run_nli(run, model_dir, elmo):
    assert run("nli", model_dir, f"{files('nli')} {QUICK}")["eval_accuracy"] == 1
    assert (
        pipeline("text-classification", "./out")({"text": "A cat sat.", "text_pair": "Nothing sat."})["label"] == "no"
    )
    Path("pairs").write_text("A cat sat.\tA cat exists.\n\nA cat sat.\tNothing sat.\n")
    results = map(json.loads, elmo("predict", "out", "pairs").splitlines())
    assert [(result["line"], result["label"]) for result in results] == [(0, "yes"), (2, "no")]


def test_run_qa(run, model_dir):
    scores = run("qa", model_dir, f"--train_file qa --held_out_articles 1 {QUICK}")
    assert scores["eval_f1"] == scores["eval_exact_match"] == 1
    for question, answer in ANSWERS.items():
        result = Predictor.from_pretrained("out")({"question": question, "context": STORY})
        assert result["answer"] == STORY[result["start"] : result["end"]] == answer


def test_run_srl(run, model_dir):
    assert run("srl", model_dir, f"{files('srl')} {QUICK} --head_layers 2")["eval_f1"] == 1
    text = "Hello! Ann Lee left and met Bob."
    ann, bob = {"label": "ARG0", **span(text, "Ann Lee")}, {"label": "ARG1", **span(text, "Bob")}
    assert Predictor.from_pretrained("out")(text)["frames"] == [
        {"predicate": span(text, "left"), "arguments": [ann]},
        {"predicate": span(text, "met"), "arguments": [ann, bob]},
    ]


def test_run_coref(run, model_dir):
    flags = f"{files('coref')} {QUICK} --spans_per_word 0.6 --head_size 64 --learning_rate 0.005 --max_steps 100"
    assert run("coref", model_dir, flags)["eval_f1"] == 1
    text = "Ann Lee left Rome. She met Bob there."
    clusters = [["Ann Lee", "She"], ["Rome", "there"], ["Bob"]]
    assert Predictor.from_pretrained("out")(text)["clusters"] == [[span(text, x) for x in some] for some in clusters]


@pytest.mark.parametrize("size", ["paper", "small"])
@pytest.mark.parametrize("task", TASKS)
def test_each_recipe_runs_and_flags_override_it(task, size, run, model_dir):
    recipe = ROOT / f"configuration/tasks/{task}_{size}.yaml"
    run(task, model_dir, f"{files(task)} --recipe {recipe} --max_steps 1 --elmo_at none")
    config = AutoConfig.from_pretrained("out")
    assert (config.head_size, config.elmo_at) == (16, "none")


def test_a_misspelt_key_in_a_recipe_is_named(run, model_dir):
    Path("recipe").write_text("do_train: true\nlearning_rat: 1e-3\n")
    with pytest.raises(SystemExit, match=r"recipe: .*learning_rat\b.*learning_rate"):
        run("ner", model_dir, "--recipe recipe")


def test_a_failed_save_leaves_the_earlier_model(run, model_dir, monkeypatch):
    def disk_full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    flags = f"{files('ner')} --do_train --do_eval --max_steps 1 --save_strategy no"
    run("ner", model_dir, flags)
    before = {file.name: file.read_bytes() for file in Path("out").iterdir() if file.name not in (RUN_CONFIG, MANIFEST)}
    monkeypatch.setattr("modeling_elmo.ElmoTokenizer.save_pretrained", disk_full)  # which comes after the weights
    with pytest.raises(SystemExit, match="no space left"):
        run("ner", model_dir, f"{flags} --seed 1 --overwrite")
    assert {
        file.name: file.read_bytes() for file in Path("out").iterdir() if file.name not in (RUN_CONFIG, MANIFEST)
    } == before


def test_only_a_finished_checkpoint_is_kept_and_resumed(run, model_dir, monkeypatch):
    def interrupt_the_second(trainer, folder):
        if trainer.state.global_step == 2:
            raise KeyboardInterrupt

    flags = f"{files('ner')} --do_train --do_eval --max_steps 3 --save_strategy steps --save_steps 1"
    with monkeypatch.context() as patch:
        patch.setattr("transformers.Trainer._save_rng_state", interrupt_the_second)
        with pytest.raises(SystemExit):
            run("ner", model_dir, flags)
    assert [folder.name for folder in Path("out").glob("checkpoint-*")] == ["checkpoint-1"]

    run("ner", model_dir, f"{flags} --resume_from_checkpoint out/checkpoint-1")
    assert Path("out/checkpoint-3/trainer_state.json").exists()

    Path("out/checkpoint-3/trainer_state.json").unlink()  # as after kill -9
    config = Path("out/checkpoint-2/config.json")
    config.write_text(config.read_text().replace('"format_version": 2', '"format_version": 3'))
    for step, message in [(3, "no finished checkpoint"), (2, "Upgrade")]:
        with pytest.raises(SystemExit, match=message):
            run("ner", model_dir, f"{flags} --resume_from_checkpoint out/checkpoint-{step}")


def test_a_test_file_is_predicted_and_scored(run, model_dir):
    Path("test").write_text(FILES["ner"].replace("Oslo I-LOC", "Oslo I-PER"))
    run("ner", model_dir, f"{files('ner')} {QUICK} --test_file test --do_predict")
    assert json.loads(Path("out/test_results.json").read_text())["test_f1"] == 0.75
    assert "Oslo I-PER I-LOC\n" in Path("out/test_predictions.conll").read_text()


def test_true_resumes_from_the_last_checkpoint_and_other_data_is_refused(run, model_dir):
    flags = f"{files('ner')} --do_train --do_eval --save_steps 2 --eval_steps 2 --min_word_count 1 --max_steps"
    run("ner", model_dir, f"{flags} 2")
    written = Path("out/checkpoint-2/model.safetensors").stat().st_mtime_ns
    run("ner", model_dir, f"{flags} 4 --resume_from_checkpoint True")
    assert json.loads(Path("out/trainer_state.json").read_text())["global_step"] == 4
    assert Path("out/checkpoint-2/model.safetensors").stat().st_mtime_ns == written

    Path("ner").write_text(FILES["ner"].replace("Oslo", "Zyzzyva"))
    with pytest.raises(SystemExit, match="not those of the run to resume"):
        run("ner", model_dir, f"{flags} 6 --resume_from_checkpoint True")
    with pytest.raises(SystemExit, match="not those of the run to resume"):
        run("ner", model_dir, f"{flags} 6 --resume_from_checkpoint out/checkpoint-4", output="elsewhere")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--learning_rat3 1", "no setting 'learning_rat3'. Did you mean learning_rate"),
        ("--max_steps many", "max_steps must be a whole number"),
        ("--load_best_model_at_end --save_strategy no", "needs checkpoints"),
        ("--fp16 --bf16", "don't go together"),
        ("--subtrees", "subtrees doesn't apply to ner"),
        ("--eval_strategy steps --eval_steps 1 --metric_for_best_model bleu", "metric_for_best_model is bleu"),
        ("--do_predict", "Give --test_file"),
        ("--resume_from_checkpoint True", "no finished checkpoint"),
        ("--validation_file dev --save_train_text dev", "both an input and the output"),
        ("--word_vectors_file vectors --save_train_text vectors", "both an input and the output"),
    ],
)
def test_a_bad_flag_gets_one_line(flags, message, run, model_dir):
    inputs = {"dev": FILES["ner"], "vectors": "a 0.1 0.2\n"}
    for name, text in inputs.items():
        Path(name).write_text(text)
    usual = "--train_file ner" if "--validation_file" in flags else files("ner")
    with pytest.raises(SystemExit, match=message) as failure:
        run("ner", model_dir, f"{usual} --do_train --max_steps 1 {flags}")
    assert "\n" not in str(failure.value)
    assert {name: Path(name).read_text() for name in inputs} == inputs


def test_another_kind_of_model_and_a_second_run_are_refused(run, model_dir, trained_dir):
    flags = f"{files('ner')} --do_train --do_eval --max_steps 1"
    shutil.copytree(trained_dir, "bilm")
    with pytest.raises(SystemExit, match=r"has a config\.json already"):
        run("ner", model_dir, flags, output="bilm")
    with pytest.raises(SystemExit, match="no run of this command to resume"):
        run("ner", model_dir, f"{flags} --resume", output="bilm")

    Path("out").mkdir()
    with FileLock("out/.lock"), pytest.raises(SystemExit, match="Another run"):
        run("ner", model_dir, flags)


@pytest.mark.parametrize("name", ["2025_01_15", "2025-31-01", "1.10"])
def test_a_recipes_path_stays_as_typed_and_1e0_is_a_whole_number(name, run, model_dir):
    Path(name).write_text(FILES["ner"])
    Path("recipe").write_text(f"train_file: {name}\nmax_steps: 2e0\nsave_strategy: no\ndo_train: on\n")
    run("ner", model_dir, "--recipe recipe --validation_file ner --do_eval")
    assert json.loads(Path("out/trainer_state.json").read_text())["global_step"] == 2


def test_a_by_scriptwith_its_own_reading_runs_through_experiment(run, model_dir, monkeypatch):
    flags = f"--model_name_or_path {model_dir} --output_dir out --use_cpu {files('classification')} {QUICK}"
    monkeypatch.setattr(sys, "argv", ["own.py", *flags.split()])
    experiment = tasks.Experiment(ElmoForSequenceClassification, tasks.DataArguments, {"classifier": "pooling"})
    train, dev = experiment.data.read(experiment.training, lambda split: read_labelled(experiment.data.path(split)))
    model = experiment.model((texts[0] for texts, _ in train), (label for _, label in train))
    ids = [model.config.label2id[label] for _, label in train]
    encoded = tasks.encode_rows(experiment.tokenizer, [texts for texts, _ in train])
    rows = [row | {"labels": number} for row, number in zip(encoded, ids, strict=True)]
    experiment.run(model, rows, rows[: len(dev)], lambda logits: {"accuracy": (logits.argmax(1) == ids).mean()})
    assert json.loads(Path("out/eval_results.json").read_text())["eval_accuracy"] == 1
    assert Predictor.from_pretrained("out")("A fine film")["label"] == "4"


@pytest.mark.parametrize("task", ["ner", "classification"])
def test_one_recipe_and_seed_give_the_same_weights_by_every_route(task, run, elmo, monkeypatch):
    """Nothing else is given: so the biLM, the head, the held-out examples and the schedule are the defaults."""
    Path("many").write_text(
        FILES["ner"] * 10 if task == "ner" else "text,label\n" + "".join(f"a {i},{i % 2}\n" for i in range(20))
    )
    Path("recipe").write_text("max_steps: 6\nper_device_train_batch_size: 4\nuse_cpu: true\n")

    def script(output, seed):
        flags = f"--recipe recipe --train_file many --do_train --do_eval --seed {seed} --output_dir {output}"
        monkeypatch.setattr(sys, "argv", ["script", *flags.split()])
        runpy.run_path(str(ROOT / f"examples/run_{task}.py"), run_name="__main__")

    script("script", 7)
    script("other", 8)
    elmo("train", task, "--config", "recipe", "--train", "many", "--seed", 7, "--output-dir", "command")
    modeling_elmo.train(task, "many", "function", config="recipe", seed=7)
    by_script, command, function, other = (
        Path(name, "model.safetensors").read_bytes() for name in ("script", "command", "function", "other")
    )
    assert by_script == command == function != other


def test_trainers_own_schedule_and_metric_are_obeyed(run, model_dir):
    flags = f"{files('ner')} --epochs 3 --batch-size 1 --eval_strategy epoch --metric_for_best_model loss"
    flags += " --augment-case false"
    run("ner", model_dir, flags)
    history = json.loads(Path("out/trainer_state.json").read_text())["log_history"]
    losses = {entry["step"]: entry["eval_loss"] for entry in history if "eval_loss" in entry}
    assert list(losses) == [2, 4, 6]
    assert (
        f"step {min(losses, key=losses.get)}, which had the best validation loss" in Path("out/README.md").read_text()
    )


def test_without_validation_a_by_scripttrains_on_everything(run, model_dir):
    with pytest.raises(FileNotFoundError, match="eval_results"):  # which the fixture reads
        run("ner", model_dir, "--train_file ner --do_train --max_steps 2")
    assert "used: 2" in Path("out/README.md").read_text()
    assert Predictor.from_pretrained("out")("Ann")["tags"]


@pytest.mark.parametrize("kind", ["jsonl", "parquet"])
def test_the_stock_trainers_example(kind, run, model_dir, monkeypatch):
    names = ["O", "B-PER", "I-PER", "B-LOC"]
    rows = [{"tokens": words, "ner_tags": to_iob2(tags)} for words, tags in ROWS]
    if kind == "parquet":
        features = Features(tokens=List(Value("string")), ner_tags=List(ClassLabel(names=names)))
        Dataset.from_list(rows, features).to_parquet("rows.parquet")
    else:
        Dataset.from_list(rows).to_json("rows.jsonl")
    flags = f"--train_file rows.{kind} --validation_file rows.{kind} --output_dir out --max_steps 80 --use_cpu"
    monkeypatch.setattr(sys, "argv", ["script", *flags.split(), "--model_name_or_path", str(model_dir)])
    runpy.run_path(str(ROOT / "examples/stock_trainer.py"), run_name="__main__")
    assert json.loads(Path("out/eval_results.json").read_text())["eval_f1"] == 1
    assert Predictor.from_pretrained("out")(ROWS[0][0])["tags"] == rows[0]["ner_tags"]
