"""Marker words, a marker path and a marker token go through every route, and none of them may be published."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import torch
from pathspec import GitIgnoreSpec
from safetensors.torch import load_file

import modeling_elmo
from modeling_elmo.files.run_files import write_gitignore

WORDS, FOLDER, TOKEN = ("Zyxomar", "Quibblethorpe"), "secretclinic", "hf_markertoken"

ROUTES = f"""
import json, os, shutil, signal, sys
from pathlib import Path
import huggingface_hub, spacy, modeling_elmo
from modeling_elmo import tasks
from modeling_elmo.cli import main
from modeling_elmo.pretraining.loop import Loop
from transformers import AutoModelForTokenClassification, AutoTokenizer, TrainingArguments

home = Path("{FOLDER}").resolve()
def elmo(command, status=0):
    assert main(command.replace("@", f"{{home}}/").split()) == status, command
def upload(name):
    huggingface_hub.create_repo(f"user/{{name}}", exist_ok=True)
    huggingface_hub.upload_folder(repo_id=f"user/{{name}}", folder_path=home / name)

elmo("pretrain --train @corpus.txt --config @lm.yaml --max-steps 2 --output-dir @bilm")
elmo("pretrain --train @other.txt --config @lm.yaml --max-steps 4 --output-dir @bilm --resume", 1)
Loop.run = lambda self: os.kill(os.getpid(), signal.SIGINT)
elmo("pretrain --train @corpus.txt --config @lm.yaml --output-dir @stopped", 130)

usual = "--model @bilm --max-steps 2 --head-size 4"
elmo(f"train ner {{usual}} --train @ner.conll --valid @ner.conll --test @ner.conll --output-dir @tagger "
     "--word-vectors @vectors.txt --max-file-words 1 --config @push.yaml --save-train-text @tagger/text.txt")
elmo(f"train ner {{usual}} --teacher @tagger --unlabelled @corpus.txt --dataset-name @dataset --output-dir @student")
elmo(f"train classification {{usual}} --train @rows.csv --valid @rows.csv --test @rows.csv --output-dir @classifier")
modeling_elmo.train("ner", None, home / "scores", valid=home / "ner.conll", test=home / "ner.conll",
                    model=home / "tagger", do_eval=True)
elmo("export @tagger @onnx")
elmo("export @tagger @allennlp --format allennlp")
elmo("embed @corpus.txt @vectors/all.h5 --model @bilm --forget-sentences")
elmo("embed @corpus.txt @vectors/all.jsonl --model @bilm --forget-sentences")
nlp = spacy.blank("en")
nlp.add_pipe("elmo", config={{"model": str(home / "tagger")}})
nlp.to_disk(home / "spacy")
for name in "bilm stopped tagger student classifier scores onnx allennlp vectors spacy".split():
    upload(name)

for name in ("LICENSE", "onnx/model.onnx"):
    huggingface_hub.upload_file(path_or_fileobj=b"later", path_in_repo=name, repo_id="user/tagger")

tokenizer = AutoTokenizer.from_pretrained(home / "tagger")
arguments = TrainingArguments(
    str(home / "by-hand"), max_steps=1, hub_model_id="user/by-hand", hub_token="{TOKEN}", use_cpu=True
)
rows = [{{**tokenizer("a"), "labels": [-100, 0, -100]}}]
model = AutoModelForTokenClassification.from_pretrained(home / "tagger", use_crf=False)
trainer = tasks.ElmoTrainer(model, arguments, train_dataset=rows, processing_class=tokenizer)
trainer.train()
trainer.push_to_hub()
print(json.dumps([]))
"""


def markers_in(data):
    spellings = [
        (marker, marker.lower().encode(code)) for marker in (*WORDS, FOLDER, TOKEN) for code in ("utf-8", "utf-16-le")
    ]
    return {marker for marker, spelling in spellings if spelling in data.lower()}


@pytest.fixture
def home(toy, tmp_path, monkeypatch):
    monkeypatch.setenv("ELMO_CACHE_DIR", str(tmp_path / "cache"))
    home, (first, last) = tmp_path / FOLDER, WORDS
    row = json.dumps({"tokens": [first, last, "coughs"], "ner_tags": ["B-PER", "I-PER", "O"]})
    files = {
        "corpus.txt": "".join(f"{first} {last} coughs {number} times .\n" for number in range(30)),
        "tagger/notes.txt": "The user's own.",
        "other.txt": f"{last} sleeps .\n" * 30,
        "ner.conll": f"{first} B-PER\n{last} I-PER\ncoughs O\n\n" * 9,
        "dataset/train.jsonl": f"{row}\n" * 20,
        "rows.csv": "text,label\n" + f"{first} coughs,ill\n{last} runs,well\n" * 5,
        "vectors.txt": f"the 1.0 2.0\n{first} 3.0 4.0\n",
        "lm.yaml": (toy / "recipe.yaml").read_text() + f"sources: {{'{home}/*.txt': {{weight: 2}}}}\n",
        "push.yaml": f"push_to_hub: true\nhub_model_id: user/pushed\nhub_token: {TOKEN}\nrun_name: {home}/run\n",
    }
    for name, text in files.items():
        (home / name).parent.mkdir(exist_ok=True, parents=True)
        (home / name).write_text(text)
    return home


def test_no_route_publishes_a_word_a_path_or_a_token(home, hub, with_hub):
    with_hub(ROUTES, "author")
    found = {(repo, name): markers_in(data) for repo, files in hub.repos.items() for name, data in files.items()}
    assert len(hub.repos) == 12
    # A biLM's softmax needs its vocabulary, and its card says so.
    assert {place: some for place, some in found.items() if some} == {("user/bilm", "tokenizer.json"): set(WORDS)}
    assert b"lists the corpus's words" in hub.repos["user/bilm"]["README.md"]
    assert (home / "stopped/.corpus").is_dir()
    assert markers_in((home / "tagger/test_predictions.conll").read_bytes()) == set(WORDS)
    assert not [file for file in home.glob("*/**/*") if file.is_file() and TOKEN in markers_in(file.read_bytes())]

    pushed = set(hub.repos["user/pushed"])
    assert pushed == set(hub.repos["user/tagger"]) - {".gitignore", "notes.txt", "LICENSE", "onnx/model.onnx"}
    assert {"LICENSE", "onnx/model.onnx", "notes.txt"} <= set(hub.repos["user/tagger"])
    assert pushed >= {
        "README.md",
        "model.safetensors",
        "tokenizer.json",
        *(file.name for file in home.glob("tagger/*.py")),
    }
    if shutil.which("git"):
        subprocess.run(["git", "init", "--quiet"], cwd=home / "tagger", check=True)
        listed = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], cwd=home / "tagger")
        assert set(listed.decode().split()) == pushed | {".gitignore", "notes.txt"}


def test_a_gitignore_of_the_users_keeps_its_rules_and_gains_ours(elmo, toy, tmp_path):
    Path(tmp_path, ".gitignore").write_text("*.tmp")
    for flag in ("--overwrite", "--resume"):
        elmo(
            "pretrain",
            "--train",
            toy / "valid.txt",
            "--config",
            toy / "recipe.yaml",
            "--max-steps",
            1,
            "--output-dir",
            tmp_path,
            flag,
        )
    lines = Path(tmp_path, ".gitignore").read_text().splitlines()
    assert (lines[0], lines.count("/.corpus/"), "/*" in lines) == ("*.tmp", 1, False)


@pytest.mark.parametrize(
    "rules", ["/*\n!/.gitignore\n!/README.md\n!/loss.png\n", "/logs/\n/runs/\n/training_args.bin\n"]
)
def test_an_earlier_gitignore_no_longer_hides_the_users_files(rules, tmp_path):
    heading = "# modeling-elmo: the rest of this folder may hold your text and your paths.\n"
    Path(tmp_path, ".gitignore").write_text(f"{heading}{rules}/mine.tmp\n")
    write_gitignore(tmp_path)
    is_ignored = GitIgnoreSpec.from_lines(Path(tmp_path, ".gitignore").read_text().splitlines()).match_file
    assert not any(map(is_ignored, ["train.py", "LICENSE", "logs/mine.txt", "runs/mine.txt", "checkpoint-notes/a"]))
    assert all(
        map(is_ignored, ["mine.tmp", "checkpoint-2/a", "run_config.yaml", "training_run.json", "logs/1/hparams.yml"])
    )


@pytest.mark.parametrize("start", ["ner", "mini", "vectors", "unfrozen"])
def test_no_row_of_the_word_vectors_shows_which_words_were_read(start, home, model_dir):
    """So the rows are the same whichever names the text has."""
    options = {
        "ner": {"model": "ner", "rehearse": False},
        "mini": {"model": "mini"},
        "vectors": {"model": model_dir, "word_vectors_file": home / "vectors.txt"},
        "unfrozen": {"model": home / "earlier", "rehearse": False},
    }[start]
    quick = {"max_steps": 2, "save_strategy": "no", "do_train": True}
    if start == "unfrozen":
        modeling_elmo.train(
            "ner", home / "ner.conll", home / "earlier", model=model_dir, freeze_word_vectors=False, **quick
        )
    (home / "other.conll").write_text((home / "ner.conll").read_text().replace(WORDS[1], "Blorvath"))
    for name in ("ner", "other"):
        modeling_elmo.train("ner", home / f"{name}.conll", home / f"of-{name}", **options, **quick)
    first, second = (load_file(home / f"of-{name}/model.safetensors") for name in ("ner", "other"))
    assert "word_vectors.hashed" in first
    assert all(torch.equal(first[name], second[name]) for name in first if name.startswith("word_vectors."))
    assert not torch.equal(first["classifier.weight"], second["classifier.weight"])


def test_the_stock_trainer_finds_the_word_vectors_frozen_too():
    for name, settings in (("ner", {}), ("mini", {"word_vector_size": 4})):
        model = modeling_elmo.ElmoForTokenClassification.from_pretrained(name, **settings)
        assert [weight.requires_grad for weight in model.word_vectors.parameters()] == [False]


def test_the_vocabulary_has_no_long_number_and_no_address(elmo, toy, tmp_path):
    private = ["4455667788", "DE89370400440532013000", "555-0132", "mira.holt", "clinic.example", "10.0.0.7"]
    line = f"In 1987 the U.S. paid 100,000 or 3.5 to {' and '.join(private)} at mira@zyxomar.example\n"
    (tmp_path / "text").write_text(line * 3)
    for flags in ([], ["--pretokenized", "--overwrite"]):
        files = ["--train", tmp_path / "text", "--config", toy / "recipe.yaml", "--output-dir", tmp_path / "out"]
        elmo("pretrain", *files, "--max-steps", 1, *flags)
        words = json.loads((tmp_path / "out/tokenizer.json").read_text())["model"]["vocab"]
        assert {"1987", "U.S.", "100,000", "3.5"} <= set(words)
        assert not [word for word in words if word in private or "zyxomar" in word]
