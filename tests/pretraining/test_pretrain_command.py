import gzip
import json
import os
import shutil
import signal
import struct
import subprocess
import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from launching import launch, start
from running import assert_close
from safetensors.torch import load_file
from transformers import AutoModel, AutoTokenizer, BertConfig, BertModel, BertTokenizer

from modeling_elmo import ElmoTokenizer, Embedder, Scorer
from modeling_elmo.files.settings import read_yaml
from modeling_elmo.formats.corpora import TextSources
from modeling_elmo.pretraining.corpus import Corpus, Position, prepare
from modeling_elmo.pretraining.learner import Learner
from modeling_elmo.pretraining.recipe import Recipe, read_pretraining_recipe
from modeling_elmo.pretraining.teacher_outputs import label_corpus

KILLED_WHILE_SAVING = """
import os, sys, torch
from modeling_elmo.cli import main

def save(state, file, calls=[], original=torch.save):
    calls.append(file)
    original(state, file) if len(calls) < 3 else os.kill(os.getpid(), 9)

torch.save = save
main(sys.argv[1:])
"""


@pytest.fixture
def command(toy, tmp_path):
    """The arguments of a run into a folder of this name, with more lines for the recipe."""

    def arguments(name, *flags, recipe="", train=toy / "train.txt", base=(toy / "recipe.yaml").read_text()):  # noqa: B008
        (tmp_path / "extra.yaml").write_text(recipe)
        (tmp_path / "base.yaml").write_text(base)
        settings = read_yaml(tmp_path / "base.yaml") | read_yaml(tmp_path / "extra.yaml")
        (tmp_path / f"{name}.yaml").write_text(json.dumps(settings))
        paths = ["--train", train, "--config", tmp_path / f"{name}.yaml", "--output-dir", tmp_path / name]
        return ["pretrain", *map(str, [*paths, *flags])]

    return arguments


def assert_same_weights(first, second, tolerance=0):
    weights = (load_file(folder / "model.safetensors") for folder in (first, second))
    torch.testing.assert_close(*weights, atol=tolerance, rtol=0)


def records(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def test_a_run_learns_and_ends_as_a_model_folder(trained_dir, toy):
    counts = Counter((toy / "train.txt").read_text().replace("\n", " </S> ").split())
    valid = (toy / "valid.txt").read_text()
    unigram = np.exp(-np.mean([np.log(counts[w] / counts.total()) for w in valid.replace("\n", " </S> ").split()]))
    score = Scorer.from_pretrained(trained_dir).perplexity(valid.splitlines())
    assert max(score.forward, score.backward) < unigram / 5

    assert AutoModel.from_pretrained(trained_dir).config.vocab_size == len(counts) + 2
    assert AutoTokenizer.from_pretrained(trained_dir).convert_ids_to_tokens([3, 4]) == ["at", "the"]
    assert records(trained_dir)[-1]["backward"] == pytest.approx(score.backward)
    assert f"| {score.mean:.1f} |" in (trained_dir / "README.md").read_text()
    assert str(toy) not in (trained_dir / "README.md").read_text()
    assert (trained_dir / "loss.png").read_bytes().startswith(b"\x89PNG")
    assert not list(trained_dir.rglob("*.arrow"))


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_a_kill_during_a_save_resumes_to_the_same_weights(optimizer, elmo, command, tmp_path):
    command = partial(command, recipe=f"optimizer: {optimizer}")
    flags = ["--max-steps", 90, "--save-steps", 20]
    elmo(*command("straight", *flags))
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, *command("killed", *flags)])
    assert killed.returncode == -signal.SIGKILL
    assert sorted(path.name for path in (tmp_path / "killed").glob("checkpoint*")) == ["checkpoint-20", "checkpoint-40"]
    elmo(*command("killed", *flags, "--resume"))
    assert "Resuming from step 40" in elmo.stderr
    assert_same_weights(tmp_path / "straight", tmp_path / "killed")
    assert [r["loss"] for r in records(tmp_path / "killed")] == [r["loss"] for r in records(tmp_path / "straight")]
    folders = sorted(path.name for path in (tmp_path / "killed").iterdir() if path.is_dir())
    assert folders == ["checkpoint-60", "checkpoint-80", "checkpoint-90"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_first(elmo, command, number, tmp_path):
    recipe, metrics = "decay_share: 0", tmp_path / "stopped" / "metrics.jsonl"
    arguments = command("stopped", "--max-steps", 100_000, recipe=recipe)
    with subprocess.Popen(
        [sys.executable, "-m", "modeling_elmo", *arguments], stderr=subprocess.PIPE, text=True
    ) as run:
        while run.poll() is None and not (metrics.exists() and metrics.stat().st_size):
            time.sleep(0.02)
        run.send_signal(number)
        message = run.communicate()[1]
    assert run.returncode == 128 + number
    step = int(message.split("saved step ")[1].split(".")[0])
    elmo(*command("stopped", "--max-steps", step + 3, "--resume", recipe=recipe))
    assert f"Resuming from step {step}" in elmo.stderr
    elmo(*command("straight", "--max-steps", step + 3, recipe=recipe))
    assert_same_weights(tmp_path / "straight", tmp_path / "stopped")


def test_a_signal_does_not_wait_for_the_step_or_the_validation(elmo, command, toy, tmp_path, monkeypatch):
    def signalling(function, calls_before):
        calls = []

        def call(*args, **kwargs):
            calls.append(args)
            if len(calls) > calls_before:
                os.kill(os.getpid(), signal.SIGTERM)
                pytest.fail("the work went on")
            return function(*args, **kwargs)

        return call

    flags, recipe = ["--max-steps", 9, "--valid", toy / "valid.txt", "--resume"], "eval_steps: 6"
    for kind, name, calls_before, step in ((Learner, "_read", 3, 3), (Scorer, "perplexity", 0, 6)):
        with monkeypatch.context() as patch:
            patch.setattr(kind, name, signalling(getattr(kind, name), calls_before))
            with pytest.raises(SystemExit, match="143"):
                elmo(*command("stopped", *flags, recipe=recipe))
        assert (tmp_path / f"stopped/checkpoint-{step}").is_dir()
    for name in ("stopped", "straight"):
        elmo(*command(name, *flags, recipe=recipe))
    assert_same_weights(tmp_path / "straight", tmp_path / "stopped")


@pytest.mark.parametrize("launch_file", ["one_gpu", "two_cpu_processes"])
def test_a_signal_to_the_launcher_saves_first(launch_file, command, tmp_path):
    metrics = tmp_path / "run/metrics.jsonl"
    with start(launch_file, "-m", "modeling_elmo", *command("run", "--max-steps", 100_000)) as run:
        while run.poll() is None and not (metrics.exists() and metrics.stat().st_size):
            time.sleep(0.02)
        run.terminate()
        printed = run.communicate()[0]
    (checkpoint,) = (tmp_path / "run").glob("checkpoint-*")
    assert f"saved step {checkpoint.name.removeprefix('checkpoint-')}." in printed


@pytest.mark.parametrize(("minutes", "steps"), [(1e-9, [1, 2, 3]), (60, [3])])
def test_checkpoints_are_due_by_the_clock_too(minutes, steps, elmo, command, tmp_path):
    elmo(*command("run", "--max-steps", 3, "--save-minutes", minutes))
    assert sorted(int(path.name.partition("-")[2]) for path in (tmp_path / "run").glob("checkpoint-*")) == steps


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux's list of mapped files")
def test_no_file_is_mapped_when_it_is_deleted_or_replaced(elmo, command, tmp_path, monkeypatch):
    """Windows would refuse."""

    def mapped(path):
        return str(path) in Path("/proc/self/maps").read_text()

    def remove(path, usual=shutil.rmtree, **options):
        removed[Path(path).name] = mapped(path)
        usual(path, **options)

    removed = {}
    monkeypatch.setattr(shutil, "rmtree", remove)
    for steps in (1, 2):
        elmo(*command("run", "--max-steps", steps, "--resume", recipe="keep_checkpoints: 1"))
    assert {".corpus", ".elmo-partial-checkpoint-1"} <= removed.keys()
    assert not any(removed.values())
    model = AutoModel.from_pretrained(tmp_path / "run")
    assert not mapped(tmp_path / "run"), model


def test_two_processes_give_the_weights_of_one(elmo, command, tmp_path):
    # Batches of one to three sentences, in windows: the processes get unequal work, and at times none.
    recipe, flags = "{batch_words: 22, window: 8, learning_rate: 2e-3}", ["--max-steps", 25]
    elmo(*command("one", *flags, recipe=recipe))
    assert "in 2 processes" in launch(
        "two_cpu_processes", "-m", "modeling_elmo", *command("two", *flags, recipe=recipe)
    )
    assert_same_weights(tmp_path / "one", tmp_path / "two", 1e-5)


def test_folders_patterns_and_data_sets_give_the_same_run(elmo, command, toy, tmp_path, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    lines = (toy / "train.txt").read_text().splitlines()
    for folder in ("shards", "set"):
        (tmp_path / folder).mkdir()
    (tmp_path / "shards/1.gz").write_bytes(gzip.compress("\r\n\r\n".join(lines[:100]).encode("utf-16")))
    (tmp_path / "shards/2.txt").write_text("")
    (tmp_path / "shards/3.txt").write_text("\n".join(lines[100:]))
    (tmp_path / "set/train.jsonl").write_text("".join(json.dumps({"body": line}) + "\n" for line in lines))
    elmo(*command("file", "--max-steps", 3))
    for source in (tmp_path / "shards", tmp_path / "shards/*", f"datasets:{tmp_path / 'set'}"):
        elmo(*command("other", "--max-steps", 3, "--column", "body", "--overwrite", train=source))
        assert_same_weights(tmp_path / "file", tmp_path / "other")
    assert "--column" in elmo(*command("bad", "--column", "story", train=source), fails=True)
    elmo(*command("other", "--max-steps", 3, "--seed", 1, "--overwrite"))
    assert (tmp_path / "file/model.safetensors").read_bytes() != (tmp_path / "other/model.safetensors").read_bytes()


def test_a_tracker_gets_the_metrics(elmo, command, toy, tmp_path):
    elmo(*command("run", "--max-steps", 5, "--valid", toy / "valid.txt", "--report-to", "tensorboard"))
    events = b"".join(file.read_bytes() for file in (tmp_path / "run/logs").glob("events*"))
    assert struct.pack("<f", records(tmp_path / "run")[-1]["backward"]) in events
    assert b"words_per_second" in events


def test_the_splitter_and_a_given_vocabulary_are_saved_with_the_model(elmo, command, tmp_path):
    (tmp_path / "vocab").write_text("t\nh\n</S>\ne\n")
    elmo(*command("run", "--max-steps", 1, "--vocab", tmp_path / "vocab", recipe="splitter: characters"))
    assert AutoTokenizer.from_pretrained(tmp_path / "run")("the c")["input_ids"] == [0, 3, 4, 5, 2, 1]


def test_domain_tuning_lowers_perplexity_on_the_new_text(elmo, command, trained_dir, tmp_path):
    lines = ["cat and dog and cow", "bee and owl"]
    (tmp_path / "new").write_text("\n".join(lines * 300))
    elmo(
        *command(
            "tuned",
            "--from",
            trained_dir,
            base="{batch_words: 64, warmup_steps: 0, learning_rate: 1e-2}",
            train=tmp_path / "new",
        )
    )
    before, after = (Scorer.from_pretrained(path).perplexity(lines).mean for path in (trained_dir, tmp_path / "tuned"))
    assert after < before / 5


def test_a_new_softmax_trains_alone_at_first(elmo, command, model_dir, tmp_path):
    elmo(*command("tuned", "--from", model_dir, "--max-steps", 4, "--save-steps", 2, base="softmax_only_share: 0.5"))
    original = AutoModel.from_pretrained(model_dir).state_dict()
    for step, is_untouched in ((2, True), (4, False)):
        weights = Scorer.from_pretrained(tmp_path / f"tuned/checkpoint-{step}", device="cpu").model.elmo.state_dict()
        assert all(torch.equal(weights[name], original[name]) for name in original) == is_untouched


def test_a_run_is_never_overwritten_or_continued_wrongly(elmo, command, trained_dir, toy, tmp_path):
    folder = shutil.copytree(trained_dir, tmp_path / "run")
    assert "--resume" in elmo(*command("run"), fails=True)
    assert "seed = 0" in elmo(*command("run", "--resume", "--seed", 5), fails=True)
    assert "not what" in elmo(*command("run", "--resume", train=toy / "valid.txt"), fails=True)
    assert "both a model that the run reads" in elmo(*command("run", "--from", folder, "--overwrite"), fails=True)
    assert "no words" in elmo(*command("run", "--overwrite", train=os.devnull), fails=True)
    elmo(*command("run", "--resume"))
    state = folder / "checkpoint-400/training_state.json"
    state.write_text(state.read_text().replace('"format_version": 2', '"format_version": 3'))
    assert "Upgrade" in elmo(*command("run", "--resume"), fails=True)
    shutil.rmtree(folder / "checkpoint-400")
    assert "--overwrite" in elmo(*command("run", "--resume"), fails=True)
    assert_same_weights(trained_dir, folder)


def test_a_loss_that_is_not_finite_stops_the_run(elmo, command, tmp_path):
    assert "not finite at step" in elmo(*command("run", recipe="learning_rate: 1e30"), fails=True)
    assert not (tmp_path / "run/config.json").exists()


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("sources: {news: 2}", "sources must have lines such as"),
        ("sources: {news: {wieght: 2}}", "Did you mean weight?"),
        ("sources: {news: {weight: 0}}", "for news: weight must be above 0"),
        ("{lower_case_share: 0.7, upper_case_share: 0.7}", "add up to at most 1"),
        ("learning_rat: 1", "Did you mean learning_rate?"),
        ("model: {cellsize: 1}", "Did you mean cell_size?"),
        ("model: {cell_size: 0}", "cell_size must be"),
        ("batch_words: 0", "batch_words must be above 0"),
        ("window: 2.5", "window must be a whole number"),
        ("epochs: many", "epochs must be a number"),
        ("size: huge", "one of mini, small"),
    ],
)
def test_a_bad_recipe_is_named_with_its_fault(elmo, command, recipe, message):
    error = elmo(*command("run", recipe=recipe), fails=True)
    assert "run.yaml" in error
    assert message in error


def test_settings_for_sources_that_are_not_there_are_refused(elmo, command):
    assert "no file is named so" in elmo(*command("run", recipe="sources: {'news-*': {weight: 2}}"), fails=True)


@pytest.mark.parametrize("source", ["vectors.txt", "bert"])
def test_a_run_starts_from_word_vectors(elmo, command, tmp_path, source):
    """They put the animals in one place and their sounds in another, which their spellings don't."""
    vectors = {"cat": [1, 0, 0], "owl": [1, 0, 0.1], "purrs": [0, 1, 0], "hoots": [0, 1, 0.1], "[UNK]": [0, 0, 1]}
    (tmp_path / "vectors.txt").write_text("".join(f"{word} {x} {y} {z}\n" for word, (x, y, z) in vectors.items()))
    bert = BertModel(BertConfig(vocab_size=5, hidden_size=3, num_attention_heads=1, num_hidden_layers=0))
    bert.get_input_embeddings().weight.data = torch.tensor(list(vectors.values()))
    for part in (bert, BertTokenizer({word: i for i, word in enumerate(vectors)})):
        part.save_pretrained(tmp_path / "bert")

    elmo(*command("run", "--max-steps", 1, "--word-vectors", tmp_path / source, recipe="learning_rate: 1e-9"))
    assert "for 4 of the" in elmo.stderr
    assert str(tmp_path) not in (tmp_path / "run/README.md").read_text()
    embedder, words = Embedder.from_pretrained(tmp_path / "run"), list(vectors)[:4]
    rows = load_file(tmp_path / "run/model.safetensors")["softmax.weight"][
        embedder.tokenizer.convert_words_to_ids(words)
    ]
    for found in (rows[:, :3], torch.from_numpy(embedder.embed([words], layers=0)[0][:, :3])):
        alike = torch.cosine_similarity(found[:, None], found, dim=2) > 0.5
        assert torch.equal(alike, torch.block_diag(*torch.ones(2, 2, 2)).bool())


@pytest.mark.parametrize(("source", "message"), [("other.txt", "vectors for 0 of"), ("nowhere", "is no file of word")])
def test_word_vectors_that_cannot_be_used(elmo, command, tmp_path, source, message):
    (tmp_path / "other.txt").write_text("chat 1 0\nchien 0 1\n")
    assert message in elmo(*command("run", "--word-vectors", tmp_path / source), fails=True)


@pytest.fixture
def teacher(toy, tmp_path, monkeypatch):
    """A small BERT that knows the text's words."""
    monkeypatch.setenv("ELMO_CACHE_DIR", str(tmp_path / "cache"))
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set((toy / "train.txt").read_text().split()))]
    sizes = {"hidden_size": 8, "num_attention_heads": 1, "num_hidden_layers": 4, "intermediate_size": 8}
    torch.manual_seed(0)
    bert = BertModel(BertConfig(vocab_size=len(pieces), initializer_range=0.3, **sizes), add_pooling_layer=False)
    bert.embeddings.position_embeddings.weight.data.zero_()
    for part in (bert, BertTokenizer({piece: i for i, piece in enumerate(pieces)})):
        part.save_pretrained(tmp_path / "bert")
    return tmp_path / "bert"


def test_a_bilm_learns_from_both_teachers(elmo, command, teacher, tmp_path):
    elmo(
        *command("run", "--max-steps", 150, "--teacher", teacher, "--sentence-teacher", teacher, recipe="log_steps: 5")
    )
    losses = [record["teacher_loss"] for record in records(tmp_path / "run")]
    assert losses[-1] < losses[0] / 3
    assert records(tmp_path / "run")[-1]["loss"] < records(tmp_path / "run")[0]["loss"]
    assert (tmp_path / "run/modules.json").exists()
    assert all(name.startswith(("elmo.", "softmax.")) for name in load_file(tmp_path / "run/model.safetensors"))
    assert str(tmp_path) not in (tmp_path / "run/README.md").read_text()


def test_each_word_of_a_batch_has_its_own_teacher_vector(teacher, toy, tmp_path):
    recipe = Recipe(teacher=str(teacher), sentence_teacher=str(teacher), window=5)
    (tmp_path / "text").write_text((toy / "train.txt").read_text() * 3)
    prepare(TextSources((str(tmp_path / "text"),)), ElmoTokenizer(), recipe, tmp_path / "corpus")
    corpus = Corpus(tmp_path / "corpus")
    batch, _ = next(corpus.batches(recipe, Position(), label_corpus(corpus, recipe, torch.device("cpu"))))
    assert len(list((tmp_path / "cache").glob("*/*.npy"))) > 4
    sentences = batch.text.sentences()
    assert max(map(len, sentences)) == 4

    inputs = AutoTokenizer.from_pretrained(teacher)(sentences[0], is_split_into_words=True, return_tensors="pt")
    pooled = AutoModel.from_pretrained(teacher)(**inputs).last_hidden_state.mean(1)
    assert_close(batch.embeddings[:1], torch.nn.functional.normalize(pooled), 1e-3)
    first_seen = {}
    for words, vectors in zip(sentences, np.split(batch.vectors, batch.text.lengths.cumsum()[:-1]), strict=True):
        assert_close(vectors, first_seen.setdefault(tuple(words), vectors), 1)
    assert 1 < len(first_seen) < len(sentences)
    assert np.sqrt(np.square(batch.vectors.astype(float)).mean()) == pytest.approx(28, abs=0.5)


def test_a_run_with_a_teacher_resumes_exactly_and_is_the_same_in_two_processes(elmo, command, teacher, tmp_path):
    command = partial(command, recipe="{decay_share: 0, batch_words: 600, learning_rate: 1e-3, misspelt_share: 0.5}")
    flags = ["--teacher", teacher, "--sentence-teacher", teacher, "--resume"]
    launch("two_cpu_processes", "-m", "modeling_elmo", *command("two", *flags, "--max-steps", 6))
    elmo(*command("straight", *flags, "--max-steps", 6))
    assert "has labelled 0 of" not in elmo.stderr
    assert_same_weights(tmp_path / "straight", tmp_path / "two", 1e-5)

    elmo(*command("stopped", *flags, "--max-steps", 3))
    shutil.rmtree(tmp_path / "cache")
    elmo(*command("stopped", *flags, "--max-steps", 6))
    assert_same_weights(tmp_path / "straight", tmp_path / "stopped")

    BertModel(BertConfig.from_pretrained(teacher)).save_pretrained(teacher)
    assert "teacher is not the one" in elmo(*command("stopped", *flags, "--max-steps", 9), fails=True)


@pytest.mark.parametrize(("name", "message"), [("mini", "use --from"), ("./nowhere", "Cannot load the teacher")])
def test_a_teacher_that_cannot_be_used(name, message, elmo, command):
    assert message in elmo(*command("run", "--teacher", name), fails=True)


def test_bfloat16_learns_nearly_the_same(elmo, command, tmp_path):
    elmo(*command("exact", "--max-steps", 30))
    environment = os.environ | {"ACCELERATE_MIXED_PRECISION": "bf16"}
    arguments = [sys.executable, "-m", "modeling_elmo", *command("rounded", "--max-steps", 30)]
    subprocess.run(arguments, env=environment, check=True)
    exact, rounded = (records(tmp_path / name)[-1]["loss"] for name in ("exact", "rounded"))
    assert rounded != exact
    assert rounded == pytest.approx(exact, rel=0.1)


def test_an_empty_recipe_is_not_taken_for_the_defaults(elmo, command):
    assert "has no settings" in elmo(*command("run", base=""), fails=True)


def test_the_recipes_in_configuration_are_valid():
    recipes = {
        path.stem: Recipe.of(read_pretraining_recipe(path))
        for path in (Path(__file__).parents[2] / "configuration/pretrain").iterdir()
    }
    assert recipes["original"].vocab_size == 793_471
    assert recipes["original_gpu"].config(4).cell_clip is None
