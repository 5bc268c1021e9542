"""Batches on several cores: the same results, in order, within the cores that the process may use."""

import os
import pty
import re
import signal
import subprocess
import sys
import termios
import threading
import time
from contextlib import suppress
from functools import partial
from itertools import count, islice

import numpy as np
import pytest
from kernel_settings import NAMES, needs_kernel, running_on
from running import nearly

from modeling_elmo import ElmoError, Embedder, Predictor, Redactor, workers
from modeling_elmo.inference.engine_head import EngineHead
from modeling_elmo.workers import in_parallel, thread_limit

TEXTS = [f"Ada Okafor left Siemens {i} times. {'She lives in Bonn. ' * (i % 5)}" * (i % 7 > 0) for i in range(60)]


def test_outputs_keep_their_order_and_no_more_threads_work_than_were_allowed():
    running, most = [], []

    def work(number):
        running.append(number)
        most.append(len(running))
        time.sleep(0.01 * (number % 3))
        running.remove(number)
        return number, thread_limit()

    assert list(in_parallel(work, range(30), 3)) == [(number, 1) for number in range(30)]
    assert 1 < max(most) <= 3


def test_few_items_share_the_threads_and_a_single_one_stays_with_the_caller():
    assert list(in_parallel(lambda _: thread_limit(), range(2), 8)) == [4, 4]
    assert list(in_parallel(lambda _: threading.current_thread(), range(1), 8)) == [threading.current_thread()]


def test_only_a_few_items_are_drawn_ahead():
    items = count()
    assert list(islice(in_parallel(abs, items, 2), 10)) == list(range(10))
    assert next(items) <= 14


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("place", [0, 1, 7])
@pytest.mark.parametrize("in_items", [False, True])
def test_an_error_comes_after_the_outputs_before_it(threads, place, in_items):
    def checked(number):
        if number == place:
            raise ElmoError("A faulty row.")
        return number

    outputs = []
    results = (
        in_parallel(abs, map(checked, range(20)), threads) if in_items else in_parallel(checked, range(20), threads)
    )
    with pytest.raises(ElmoError, match="faulty row"):
        outputs.extend(results)
    assert outputs == list(range(place))


def run_python(code, **environment):
    usual = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    return subprocess.check_output([sys.executable, "-c", code], env=usual | environment, text=True).strip()


def test_a_caller_may_outlive_the_main_thread():
    code = """
import threading
from modeling_elmo.workers import in_parallel
def later():
    threading.main_thread().join()
    print(sum(in_parallel(abs, range(10), 2)))
threading.Thread(target=later).start()
"""
    assert run_python(code) == "45"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity") or workers.usable_cores() < 2, reason="needs two cores")
def test_the_limit_follows_the_setting_and_the_affinity():
    limit = "from modeling_elmo.workers import thread_limit; print(thread_limit())"
    assert int(run_python(limit)) == workers.usable_cores()
    assert run_python(limit, OMP_NUM_THREADS="1") == "1"
    assert run_python(f"import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); {limit}") == "1"


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
        ({}, 64),
    ],
)
def test_a_containers_quota_is_obeyed(files, cores, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(workers, "_CGROUPS", tmp_path)
    monkeypatch.setattr(workers, "_cpu_quota", workers._cpu_quota.__wrapped__)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr("torch.get_num_threads", lambda: 64)
    assert workers.usable_cores() == thread_limit() == cores


@needs_kernel
@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_workers_and_small_batches_change_no_result(precision, monkeypatch):
    def results(threads):
        with running_on(NAMES[0], threads):
            tagger = Predictor.from_pretrained("ner", precision=precision)
            vectors = Embedder.from_pretrained(precision=precision).embed(TEXTS, "all")
            texts = [*TEXTS, " ".join(TEXTS)]
            return tagger.predict(texts), list(Redactor(tagger).stream(texts)), np.concatenate(vectors, 1).tolist()

    whole = results(1)
    monkeypatch.setattr(EngineHead, "batch_words", 50)
    monkeypatch.setattr("modeling_elmo.engine.bilm.EngineBilm.batch_words", 50)
    monkeypatch.setattr("modeling_elmo.inference.redaction._BATCH_CHARACTERS", 300)
    monkeypatch.setattr("modeling_elmo.inference.word_cache._CACHE_WORDS", 20)
    alone = results(1)
    assert results(3) == alone
    assert alone[0] == nearly(whole[0])
    assert alone[1:] == whole[1:]


def test_ctrl_c_stops_a_job_on_two_cores_and_leaves_no_output(tmp_path):
    (tmp_path / "in.txt").write_text("Ada Okafor left Siemens for Buenos Aires.\n" * 500_000)
    command = [sys.executable, "-m", "modeling_elmo", "predict", "ner", "in.txt", "--output", "out.jsonl"]
    options = {"cwd": tmp_path, "env": os.environ | {"OMP_NUM_THREADS": "2"}, "stderr": subprocess.PIPE}
    as_in_the_foreground = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen(command, preexec_fn=as_in_the_foreground, **options) as run:
        while run.poll() is None and not any(path.stat().st_size for path in tmp_path.rglob("*out.jsonl")):
            time.sleep(0.02)
        run.send_signal(signal.SIGINT)
        assert run.communicate()[1] == b""
    assert run.returncode == 130
    assert [path.name for path in tmp_path.iterdir()] == ["in.txt"]


def shown_on_a_terminal(command, folder, piped=None):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 120))
    arguments = [sys.executable, "-m", "modeling_elmo", *command.split()]
    subprocess.run(arguments, cwd=folder, input=piped, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.close(terminal)
    shown = b""
    with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as file:
        while part := file.read(4096):
            shown += part
    return shown.decode()


@pytest.mark.parametrize(
    "command",
    [
        "predict ner in.csv",
        "embed in.csv out.npy --pooling mean",
        "redact in.csv --output out.csv",
        "evaluate ner in.conll",
    ],
)
def test_a_terminal_is_shown_the_texts_a_second_and_the_time_left(command, tmp_path):
    (tmp_path / "in.csv").write_text("id,text\n" + "".join(f"{i},Ann left Rome.\n" for i in range(30)))
    (tmp_path / "in.conll").write_text("Ann B-PER\nleft O\nRome B-LOC\n\n" * 30)
    assert re.search(r"100%.*\d\d:\d\d<00:00, 3[01] texts, [\d,]+ texts/s", shown_on_a_terminal(command, tmp_path))


def test_a_pipe_has_no_time_left(tmp_path):
    shown = shown_on_a_terminal("predict ner -", tmp_path, b"Ann left Rome.\n" * 30)
    assert "30 texts, " in shown
    assert "<" not in shown
