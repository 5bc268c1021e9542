"""Each script learns a few examples from a file in its task's own format, and the model then answers on raw text."""

import errno
import json
import runpy
import sys
from pathlib import Path

import pytest
from datasets import ClassLabel, Dataset, Features, List, Value
from transformers import AutoConfig, pipeline

from modeling_elmo import Predictor

ROOT = Path(__file__).parents[2]
TASKS = ["ner", "classification", "nli", "qa", "srl", "coref"]
QUICK = "--do_train --do_eval --max_steps 60 --learning_rate 0.02 --mix_dropout 0 --min_word_count 1"

ROWS = [
    (["Ann", "Lee", "left", "Rome", "."], ["I-PER", "I-PER", "O", "I-LOC", "O"]),
    (["Oslo", "likes", "Bob"], ["I-LOC", "O", "I-PER"]),
]
STORY = "Ann Lee left Rome.  She met Bob in Malmö."
ANSWERS = {"Who left?": "Ann Lee", "Where did she meet him?": "Malmö"}
QUESTIONS = [
    {"question": question, "answers": [{"text": text, "answer_start": STORY.index(text)}]}
    for question, text in ANSWERS.items()
]
FILES = {
    "ner": "".join("".join(f"{word} {tag}\n" for word, tag in zip(*row, strict=True)) + "\n" for row in ROWS),
    "classification": "(4 (2 A) (4 (4 fine) (2 film)))\n(0 (0 Dull) (1 (2 and) (1 long)))\n",
    "nli": "premise,hypothesis,label\nA cat sat.,A cat exists.,yes\nA cat sat.,Nothing sat.,no\nIt is.,Is it?,-\n",
    "qa": json.dumps({"data": [{"paragraphs": [{"context": STORY, "qas": QUESTIONS}]}] * 2}),
    "srl": (
        "d 0 0 Ann (ARG0* (ARG0*\nd 0 1 Lee *) *)\nd 0 2 left (V*) *\nd 0 3 and * *\nd 0 4 met * (V*)\n"
        "d 0 5 Bob * (ARG1*)\nd 0 6 . * *\n\nd 0 0 Hello -\nd 0 1 ! -\n"
    ),
    "coref": (
        "#begin document\nd 0 0 Ann (0\nd 0 1 Lee 0)\nd 0 2 left -\nd 0 3 Rome (1)\nd 0 4 . -\n\n"
        "d 0 0 She (0)\nd 0 1 met -\nd 0 2 Bob (2)\nd 0 3 there (1)\nd 0 4 . -\n\n#end document\n"
    ),
}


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
    old_flags = "--tagger_hidden_size 16 --tagger_dropout 0"
    assert run("ner", model_dir, f"--train_file ner --validation_file dev {QUICK}", head=old_flags)["eval_f1"] == 0.75
    assert run("ner", "out", "--validation_file ner --do_eval")["eval_f1"] == 1

    text = "Ann  Lee left Rome."
    for strategy in ("simple", "first", "max", "average"):
        tagger = pipeline("token-classification", "./out", aggregation_strategy=strategy)
        found, _ = tagger([text, "Oslo likes Bob"], batch_size=2)
        spans = [(entity["entity_group"], entity["word"], entity["start"], entity["end"]) for entity in found]
        assert spans == [("PER", "Ann Lee", 0, 8), ("LOC", "Rome", 14, 18)]
    entities = [{"label": "PER", **span(text, "Ann  Lee")}, {"label": "LOC", **span(text, "Rome")}]
    assert Predictor.from_pretrained("out")(text)["entities"] == entities

    with pytest.raises(SystemExit, match="not a trained ElmoForTokenClassification"):
        run("ner", model_dir, "--validation_file dev --do_eval")
    with pytest.raises(SystemExit, match="B-NEW"):
        run("ner", "out", "--train_file dev --do_train", output="more")
    with pytest.raises(SystemExit, match="both the model to start from and the output"):
        run("ner", "out", "--train_file ner --do_train")


def test_run_ner_trains_on_a_data_set(run, trained_dir):
    features = Features(tokens=List(Value("string")), ner_tags=List(ClassLabel(names=["O", "I-PER", "I-LOC"])))
    table = Dataset.from_list([{"tokens": words, "ner_tags": tags} for words, tags in ROWS], features)
    for split in ("train", "validation"):
        table.to_parquet(f"set/{split}.parquet")
    assert run("ner", trained_dir, f"--dataset_name set --use_crf false {QUICK}")["eval_f1"] == 1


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
    before = {file.name: file.read_bytes() for file in Path("out").iterdir()}
    monkeypatch.setattr("modeling_elmo.ElmoTokenizer.save_pretrained", disk_full)  # which comes after the weights
    with pytest.raises(SystemExit, match="no space left"):
        run("ner", model_dir, f"{flags} --seed 1")
    assert {file.name: file.read_bytes() for file in Path("out").iterdir()} == before


def test_only_a_finished_checkpoint_is_kept_and_resumed(run, model_dir, monkeypatch):
    def interrupt_the_second(trainer, folder):
        if trainer.state.global_step == 2:
            raise KeyboardInterrupt

    flags = f"{files('ner')} --do_train --do_eval --max_steps 3 --save_strategy steps --save_steps 1"
    with monkeypatch.context() as patch:
        patch.setattr("transformers.Trainer._save_rng_state", interrupt_the_second)
        with pytest.raises(SystemExit):
            run("ner", model_dir, flags)
    assert [folder.name for folder in Path("out").iterdir()] == ["checkpoint-1"]

    run("ner", model_dir, f"{flags} --resume_from_checkpoint out/checkpoint-1")
    assert Path("out/checkpoint-3/trainer_state.json").exists()

    Path("out/checkpoint-3/trainer_state.json").unlink()  # as after kill -9
    config = Path("out/checkpoint-2/config.json")
    config.write_text(config.read_text().replace('"format_version": 1', '"format_version": 2'))
    for step, message in [(3, "no finished checkpoint"), (2, "Upgrade")]:
        with pytest.raises(SystemExit, match=message):
            run("ner", model_dir, f"{flags} --resume_from_checkpoint out/checkpoint-{step}")
