"""Signals, forks, full disks and very long lines."""

import errno
import multiprocessing
import signal
import threading
from pathlib import Path

import pytest
from kernel_settings import running_on
from running import assert_close

from modeling_elmo import ElmoError, Embedder, Scorer
from modeling_elmo.formats import embeddings
from modeling_elmo.inference import embedder as embedder_module
from modeling_elmo.text import sentences


def test_a_signal_that_lands_in_a_finaliser_still_stops_the_run(elmo, model_dir, tmp_path, monkeypatch):
    class Finalised:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    def write_hdf5(path, *_):
        path.write_text("new")
        Finalised()

    monkeypatch.setattr(embeddings, "_write_hdf5", write_hdf5)
    for name in ("in.txt", "out.h5"):
        (tmp_path / name).write_text("earlier")
    with pytest.raises(SystemExit, match="143"):
        elmo("embed", tmp_path / "in.txt", tmp_path / "out.h5", "--model", model_dir)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"in.txt": "earlier", "out.h5": "earlier"}


def test_a_child_that_is_forked_while_a_thread_embeds_can_embed(model_dir):
    embedder, is_inside = Embedder.from_pretrained(model_dir, device="cpu"), threading.Event()
    encode = embedder._bilm.encode

    def slowly(words):
        is_inside.set()
        threading.Event().wait(0.5)
        return encode(words)

    embedder._bilm.encode = slowly
    thread = threading.Thread(target=embedder.embed, args=(["a b"],))
    thread.start()
    is_inside.wait()
    child = multiprocessing.get_context("fork").Process(target=embedder.embed, args=(["c d"],), daemon=True)
    child.start()
    child.join(60)
    thread.join()
    assert child.exitcode == 0


def test_a_child_that_is_forked_after_the_threads_have_started_can_embed():
    texts = ["Enough words for all the threads to share."] * 50
    with running_on("", threads=2):
        embedder = Embedder.from_pretrained(device="cpu")
        embedder.embed(texts)
        child = multiprocessing.get_context("fork").Process(target=embedder.embed, args=(texts,), daemon=True)
        child.start()
        child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("layers", ["all", [0.2, -1, 0.5]], ids=str)
@pytest.mark.parametrize("pooling", [None, "mean", "max"])
def test_a_long_line_in_stretches_equals_it_in_one_piece(pooling, layers, model_dir, monkeypatch):
    embedder, words = Embedder.from_pretrained(model_dir), [f"w{i % 37}" for i in range(250)]
    expected = embedder.embed([["a"], words, []], layers, pooling=pooling)
    monkeypatch.setattr(Embedder, "_read_ahead_words", 100)
    monkeypatch.setattr(embedder_module, "_CHUNK_WORDS", 64)
    assert_close(embedder.embed([["a"], words, []], layers, pooling=pooling), expected)


def test_past_the_limit_a_sentence_can_only_be_pooled(trained_dir, monkeypatch):
    monkeypatch.setattr(Embedder, "_read_ahead_words", 10)
    monkeypatch.setattr(sentences, "MAX_WORDS", 20)
    embedder, text = Embedder.from_pretrained(trained_dir), "a b " * 11
    assert embedder.embed([text], pooling="mean")[0].shape == (32,)
    for run in (embedder.embed, Scorer.from_pretrained(trained_dir).perplexity):
        with pytest.raises(ElmoError, match="22 words, and the limit is 20"):
            run([text])


def pretrain(elmo, toy, folder, *flags, **options):
    usual = ["--train", toy / "train.txt", "--config", toy / "recipe.yaml", "--max-steps", 1, "--output-dir", folder]
    return elmo("pretrain", *usual, *flags, **options)


def test_a_disk_that_fills_under_the_optimiser_gives_one_message(elmo, toy, tmp_path, monkeypatch):
    class Full:
        room = 5000

        def write(self, data):
            self.room -= len(data)
            if self.room < 0:
                raise OSError(errno.ENOSPC, "No space left on device")

        flush = __exit__ = lambda *_: None
        __enter__ = lambda self: self  # noqa: E731

    usual = Path.open
    monkeypatch.setattr(Path, "open", lambda path, *a, **k: Full() if path.suffix == ".pt" else usual(path, *a, **k))
    assert "no space left" in pretrain(elmo, toy, tmp_path, fails=True)
    assert not list(tmp_path.glob("checkpoint-*"))


@pytest.mark.parametrize("content", ['{"epoch": 1}\n', '{"step": 1, "loss": 2.0}\n', "not JSON", "[1]\n"])
def test_another_tools_metrics_are_kept(content, elmo, toy, tmp_path):
    (tmp_path / "metrics.jsonl").write_text(content)
    assert "another tool's metrics.jsonl" in pretrain(elmo, toy, tmp_path, fails=True)
    assert (tmp_path / "metrics.jsonl").read_text() == content
    pretrain(elmo, toy, tmp_path, "--overwrite")
