"""Whatever is done in one output folder, and in whatever order, nothing is lost and the model is whole."""

import json
import os
import random
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from task_files import FILES

import modeling_elmo
from modeling_elmo import ElmoError, Predictor
from modeling_elmo.cli import main
from modeling_elmo.files.writing import atomic_write, clear_tmp_folders
from modeling_elmo.finetuning import report
from modeling_elmo.finetuning.trainer import ElmoTrainer

OUT = Path("out")
USERS_FILES = ("README.md", "notes.txt", "test_predictions.corrected.conll", "test_predictions.conll", "elmo_ids.py")


@pytest.fixture(autouse=True)
def _workplace(model_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(model_dir, "bilm")
    Path("0.conll").write_text(FILES["ner"])
    Path("1.conll").write_text(FILES["ner"].replace("LOC", "GPE"))
    monkeypatch.setattr(report, "draw_plots", lambda *_: [])  # which would take most of the time


def command(flags, data=0):
    usual = f"train ner --model bilm --train {data}.conll --valid {data}.conll --output-dir out --head-size 4"
    return f"{usual} {flags}".split()


def run(arguments):
    with suppress(SystemExit):
        return main(arguments)
    return 143


def contents():
    return {file: file.read_bytes() for file in OUT.rglob("*") if file.is_file()}


def signal_at_call(patch, owner, name, number):
    original, calls = getattr(owner, name), iter(range(1, 10_000))

    def call(*args, **kwargs):
        if next(calls) == number:
            os.kill(os.getpid(), signal.SIGTERM)
        return original(*args, **kwargs)

    patch.setattr(owner, name, call)


class Folder:
    """Each method is a move of the user's."""

    def __init__(self, draw, monkeypatch):
        self.draw, self.monkeypatch, self.edits, self.data, self.steps = draw, monkeypatch, {}, 0, 2
        self.has_had_a_model = False

    def train(self):
        before, had_a_run = contents(), (OUT / "config.json").exists() or any(OUT.glob("checkpoint-*"))
        status = run(command("--max-steps 2", self.data))
        assert not had_a_run or (status, contents()) == (1, before)

    def overwrite(self):
        self.data, self.steps = self.draw.randrange(2), 2
        test = self.draw.choice(["", f"--test {self.data}.conll"])
        run(command(f"--overwrite --max-steps 2 --seed {self.draw.randrange(99)} {test}", self.data))

    def resume(self):
        self.steps = max(1, self.steps + self.draw.choice([-1, 0, 1]))
        weights, results = OUT / "model.safetensors", OUT / "test_results.json"
        before = contents()
        run(command(f"--resume --max-steps {self.steps}", self.data))
        if results in before and before[weights] == weights.read_bytes():
            assert results.read_bytes() == before[results]

    def stop(self):
        with self.monkeypatch.context() as patch:
            if self.draw.random() < 0.3:
                signal_at_call(patch, ElmoTrainer, "training_step", 1)
            else:
                signal_at_call(patch, Path, "replace", self.draw.randrange(1, 130))
            self.draw.choice([self.overwrite, self.resume])()

    def delete_checkpoints(self):
        for checkpoint in OUT.glob("checkpoint-*"):
            shutil.rmtree(checkpoint)

    def edit(self):
        name, text = self.draw.choice(USERS_FILES), f"# mine {self.draw.random()}\n".encode()
        OUT.mkdir(exist_ok=True)
        with (OUT / name).open("ab") as file:
            file.write(text)
        self.edits[text] = name

    def misuse(self):
        before = contents()
        commands = ["export out out --overwrite", "predict out 0.conll --output out/config.json"]
        commands += ["train ner --model out --train 0.conll --output-dir out --overwrite"]
        if (OUT / "config.json").exists():
            assert (run(self.draw.choice(commands).split()), contents()) == (1, before)

    def predict_and_export(self):
        if (OUT / "config.json").exists():
            assert run(["predict", "out", "0.conll", "--output", "out/tagged.jsonl"]) == 0
            assert run(["export", "out", "out/exported", "--format", "allennlp", "--overwrite"]) == 0

    def check(self):
        everything = b"".join(contents().values())
        assert [name for text, name in self.edits.items() if text not in everything] == []
        assert (OUT / "config.json").exists() or not self.has_had_a_model
        if self.has_had_a_model or (OUT / "config.json").exists():
            self.has_had_a_model = True
            types = {name[2:] for name in Predictor.from_pretrained(OUT).model.config.label_names} - {""}
            assert set(json.loads((OUT / "scores_by_label.json").read_text())["validation"]) == types
            if (OUT / "test_results.json").exists():  # the test file is the validation file
                scores = [
                    json.loads((OUT / f"{split}_results.json").read_text())[f"{split}_accuracy"]
                    for split in ("test", "eval")
                ]
                assert scores[0] == scores[1]


@pytest.mark.parametrize("seed", range(4))
def test_no_sequence_of_moves_loses_anything(seed, monkeypatch):
    draw = random.Random(seed)
    folder = Folder(draw, monkeypatch)
    moves = [folder.train, folder.overwrite, folder.resume, folder.stop, folder.edit] * 3
    moves += [folder.delete_checkpoints, folder.misuse, folder.predict_and_export]
    for move in [*draw.sample(moves, len(moves)), folder.overwrite]:
        move()
        folder.check()
    assert folder.has_had_a_model


def test_an_edited_card_stays_and_a_finished_run_keeps_its_results():
    assert run(command("--max-steps 2 --test 0.conll")) == 0
    (OUT / "README.md").write_text("Mine.")
    assert run(command("--resume")) == 0
    assert ((OUT / "README.md").read_text(), (OUT / "test_results.json").exists()) == ("Mine.", True)
    assert run(command("--max-steps 3 --overwrite")) == 0
    assert ((OUT / "README.md").read_text(), list(OUT.glob("test_*")), list(OUT.glob("replaced*"))) == ("Mine.", [], [])
    assert "from modeling_elmo import Predictor" in (OUT / "README.new.md").read_text()


@pytest.mark.parametrize("flags", ["--overwrite --max-steps 1", "--resume --max-steps 9"])
def test_a_users_file_outlives_the_checkpoint_that_it_is_in(flags):
    assert run(command("--max-steps 2")) == 0
    assert not list(OUT.glob("replaced*"))
    (OUT / "checkpoint-1/plots").mkdir()
    for name in ("checkpoint-1/notes.txt", "checkpoint-1/plots/a.png"):
        (OUT / name).write_text(name)
    assert run(command(flags)) == 0
    assert not (OUT / "checkpoint-1/notes.txt").exists()
    kept = {file.relative_to(OUT / "replaced-1").as_posix(): file.read_text() for file in OUT.glob("replaced*/**/*.*")}
    assert kept == {name: name for name in ("checkpoint-1/notes.txt", "checkpoint-1/plots/a.png")}


def test_resuming_keeps_the_patience_and_takes_fewer_epochs(elmo):
    elmo(*command("--epochs 4 --patience 7"))
    elmo(*command("--resume --epochs 2"))
    assert "had finished" in elmo.stderr
    assert yaml.safe_load((OUT / "run_config.yaml").read_text())["patience"] == 7


@pytest.mark.parametrize(
    "name", ["model.safetensors", "optimizer.pt", "trainer_state.json", "tokenizer.json", "rng_state.pth"]
)
def test_a_damaged_checkpoint_is_named(name, elmo):
    elmo(*command("--max-steps 1"))
    damaged = OUT / "checkpoint-1" / name
    damaged.write_bytes(damaged.read_bytes()[:200])
    assert str(damaged) in elmo(*command("--resume --max-steps 2"), fails=True)


def test_checkpoints_of_two_runs_never_share_a_folder():
    def train(folder, **settings):
        modeling_elmo.train("ner", "0.conll", folder, valid="0.conll", model="bilm", save_total_limit=9, **settings)

    train("out", max_steps=3)
    train("other", max_steps=1)
    with pytest.raises(ElmoError, match="checkpoint-3 is later"):
        train("out", resume_from_checkpoint="out/checkpoint-1")
    with pytest.raises(ElmoError, match="already"):
        train("out", resume_from_checkpoint="other/checkpoint-1")
    train("branch", resume_from_checkpoint="out/checkpoint-1", max_steps=2)
    assert [path.name for path in Path("branch").glob("checkpoint-*")] == ["checkpoint-2"]
    with pytest.raises(ElmoError, match="holds another model"):
        modeling_elmo.train("ner", None, "out", valid="0.conll", model="other", do_eval=True)


def test_a_failed_move_is_undone_and_a_killed_one_is_finished(monkeypatch):
    def write(text):
        with atomic_write(OUT, folder=True) as draft:
            for name in ("config.json", "weights"):
                (draft / name).write_text(text)

    def replace(source, target):
        if source.name == "config.json" and source.read_text() == "new":
            shutil.copytree(OUT, "killed/out")
            raise OSError(28, "No space left on device")
        return original(source, target)

    write("old")
    original = Path.replace
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        with pytest.raises(ElmoError, match="no space"):
            write("new")
    assert list(contents().values()) == [b"old"] * 2
    assert not Path("killed/out/config.json").exists()
    clear_tmp_folders(Path("killed/out"))
    assert [file.read_text() for file in Path("killed/out").iterdir()] == ["new"] * 2
