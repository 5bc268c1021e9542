"""Fine-tuning under each of the launch files, with CPU processes where they name GPUs."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import transformers
from launching import finish, free_port, launch, start
from safetensors.torch import load_file
from task_files import FILES

from modeling_elmo import ElmoError, tasks
from modeling_elmo.finetuning.trainer import SharedLengthGroups

ROOT = Path(__file__).parents[2]
WITHOUT_CHANCE = dict.fromkeys(("head_dropout", "mix_dropout", "embedding_dropout", "word_dropout"), 0)


@pytest.fixture
def train(model_dir, tmp_path):
    """The arguments of `elmo train`, on eight sentences of different lengths."""
    sentences = ["Ann B-PER\n" + "left O\n" * i + "Rome B-LOC\n" * (i % 2) for i in range(8)]
    (tmp_path / "train").write_text("\n".join(sentences))
    (tmp_path / "valid").write_text("\n".join(sentences[:5]))  # which two processes cannot share evenly
    settings = WITHOUT_CHANCE | {"head_size": 8, "eval_steps": 3, "optim": "sgd", "learning_rate": 0.3}
    (tmp_path / "recipe.yaml").write_text(json.dumps(settings | {"per_device_eval_batch_size": 2}))
    files = ["--train", tmp_path / "train", "--valid", tmp_path / "valid", "--config", tmp_path / "recipe.yaml"]
    usual = ["train", "ner", *files, "--model", model_dir, "--max-steps", 6]
    return lambda name, *flags: [*usual, "--output-dir", tmp_path / name, *flags]


def scores(folder):
    history = json.loads((folder / "checkpoint-6/trainer_state.json").read_text())["log_history"]
    return [entry["eval_f1"] for entry in history if "eval_f1" in entry]


def test_two_processes_give_every_head_the_weights_of_one(tmp_path):
    program = Path(__file__).with_name("train_every_head.py")
    subprocess.run([sys.executable, program, tmp_path, "4"], check=True)
    launch("two_cpu_processes", program, tmp_path, 2)
    torch.testing.assert_close(*(torch.load(tmp_path / f"weights-{rows}.pt") for rows in (2, 4)))


def test_elmo_train_in_two_processes_equals_one(train, elmo, tmp_path):
    elmo(*train("one", "--batch-size", 4, "--augment-case", "false"))
    printed = launch(
        "two_cpu_processes", "-m", "modeling_elmo", *train("two", "--batch-size", 2, "--augment-case", "false")
    )
    assert printed.count("Read 8 sentences") == printed.count("Kept the model") == 1
    torch.testing.assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in ("one", "two")))
    assert scores(tmp_path / "one") == scores(tmp_path / "two")


@pytest.mark.skipif(sys.platform != "linux", reason="reads the threads' names from /proc")
@pytest.mark.parametrize("front", ["train", "pretrain", "script"])
def test_gloos_threads_are_stopped_before_python_exits(front, train, toy, tmp_path):
    start = "runpy.run_module('modeling_elmo', run_name='__main__')"
    arguments = train("out", "--batch-size", 2)
    if front == "script":
        start = f"runpy.run_path({str(ROOT / 'examples/run_ner.py')!r}, run_name='__main__')"
        arguments = arguments[2:]
    if front == "pretrain":
        arguments = ["pretrain", "--train", toy / "train.txt", "--config", toy / "recipe.yaml", "--max-steps", 2]
        arguments += ["--output-dir", tmp_path / "out"]
    program = tmp_path / "program.py"
    program.write_text(
        "import atexit, pathlib, runpy\n"
        "threads = lambda: [name.read_text() for name in pathlib.Path('/proc/self/task').glob('*/comm')]\n"
        "atexit.register(lambda: print(f'Gloo threads: {sum(\"gloo\" in name for name in threads())}'))\n"
        f"{start}\n"
    )
    assert launch("two_cpu_processes", program, *arguments).count("Gloo threads: 0") == 2


def test_elmo_train_on_two_machines(train, tmp_path):
    port, program = free_port(), ["-m", "modeling_elmo", *train("out", "--batch-size", 2)]
    runs = [start("many_machines", "--num_processes", 2, "--machine_rank", i, *program, port=port) for i in (0, 1)]
    assert ["Kept the model" in finish(run) for run in runs] == [True, False]
    assert len(list((tmp_path / "out/checkpoint-6").glob("rng_state_*"))) == 2


@pytest.mark.parametrize(("name", "task", "processes"), [("one_gpu", "qa", 1), ("many_gpus", "coref", 2)])
def test_a_script_runs_under_a_launch_file(name, task, processes, model_dir, tmp_path):
    (data := tmp_path / "data").write_text(FILES[task], encoding="utf-8")
    flags = ["--train_file", data, "--validation_file", data, "--test_file", data, "--do_train", "--do_eval"]
    flags += ["--model_name_or_path", model_dir, "--output_dir", tmp_path / "out", "--max_steps", 2]
    launch(name, "--num_processes", processes, ROOT / f"examples/run_{task}.py", *flags)
    assert len(list((tmp_path / "out/checkpoint-2").glob("rng_state*"))) == processes
    assert "test_f1" in json.loads((tmp_path / "out/test_results.json").read_text())


@pytest.mark.skipif(torch.accelerator.is_available(), reason="with a GPU the processes do join")
def test_processes_that_would_each_train_alone_are_refused(model, tmp_path, monkeypatch):
    arguments = transformers.TrainingArguments(tmp_path)
    monkeypatch.setattr("modeling_elmo.finetuning.trainer.launched_processes", lambda: 2)
    with pytest.raises(ElmoError, match="use_cpu"):
        tasks.ElmoTrainer(model, arguments)


def test_length_groups_depend_on_the_epoch_and_not_on_torchs_generator():
    def order(epoch):
        sampler = SharedLengthGroups(2, [i % 7 for i in range(40)], seed=0)
        torch.rand(1)
        sampler.set_epoch(epoch)
        return list(sampler)

    assert order(1) == order(1) != order(2)
