"""Tests that need the mock device. test_mock_gpu.py runs them in a process of their own."""

import copy
from types import SimpleNamespace

import mock_gpu
import pytest
import torch
from accelerate import Accelerator
from mock_gpu import DEVICE, Mocking
from running import assert_close
from sample_heads import HEADS, SENTENCES, TOKENIZER, gradients_of, sample_batch, sample_model

from modeling_elmo import Embedder, LayerCache, Predictor, Scorer
from modeling_elmo.model.elmo_lstm import Lstm
from modeling_elmo.pretraining import muon
from modeling_elmo.pretraining.learner import Learner
from modeling_elmo.pretraining.recipe import Recipe


@pytest.fixture(autouse=True)
def without_faults():
    for noted in (mock_gpu.faults, mock_gpu.waits, mock_gpu.operators):
        noted.clear()
    with Mocking():
        yield
    assert not mock_gpu.faults


def moved(batch):
    return {name: tensor.to(DEVICE) for name, tensor in batch.items()}


def test_the_device_notices_a_mix_and_a_wait():
    there = torch.ones(2, device=DEVICE)
    assert (there + torch.ones(2)).sum().item() == 4
    assert (len(mock_gpu.faults), len(mock_gpu.waits)) == (1, 1)
    mock_gpu.faults.clear()


@pytest.mark.parametrize("name", HEADS)
def test_a_head_gives_the_cpus_outputs_and_gradients(name):
    here, there, batch = sample_model(name), sample_model(name).to(DEVICE), sample_batch(name)
    here(**batch).loss.backward()
    there(**moved(batch)).loss.backward()
    torch.testing.assert_close(gradients_of(there), gradients_of(here))
    with torch.no_grad():
        assert_close(there.eval()(**moved(batch)).to_tuple(), here.eval()(**batch).to_tuple(), 1e-4)


@pytest.mark.parametrize(
    "changes",
    [
        {"cell_clip": 0.1, "projection_clip": 0.05},
        {"cell_clip": None, "projection_clip": None},
        {"cell_clip": None, "projection_clip": None, "cell_size": 8},
        {"use_lstm_projection": False, "cell_size": 8},
    ],
    ids=str,
)
@pytest.mark.parametrize("checkpoints", [False, True])
def test_every_kind_of_lstm_goes_on_from_its_state(changes, checkpoints):
    def run(device):
        model, batch = sample_model("language model", **changes).elmo.to(device), sample_batch("tagger")
        for part in model.modules():
            part.gradient_checkpointing = checkpoints
        batch = {name: tensor.to(device) for name, tensor in batch.items()}
        with torch.utils.checkpoint.set_checkpoint_early_stop(False):  # which works by an exception
            output = model(**batch, state=model(**batch, return_state=True).state, return_state=True)
        (output.last_hidden_state.square().sum() + output.state.cell.sum()).backward()
        return output.last_hidden_state.cpu(), gradients_of(model)

    torch.testing.assert_close(run(DEVICE), run("cpu"), atol=1e-4, rtol=1e-4)
    assert ("cudnn" in mock_gpu.operators) == (changes == {"cell_clip": None, "projection_clip": None})


def test_a_hook_on_an_lstm_fires():
    model, seen = sample_model("tagger").to(DEVICE), []
    for lstm in (part for part in model.modules() if isinstance(part, Lstm)):
        lstm.register_forward_hook(lambda lstm, *_: seen.append(lstm))
    model(**moved(sample_batch("tagger")))
    assert len(set(seen)) == sum(isinstance(part, Lstm) for part in model.modules())


@pytest.mark.parametrize("name", HEADS)
def test_a_head_trains_under_autocast(name):
    model, batch = sample_model(name), sample_batch(name)
    expected = model(**batch).loss.item()
    with torch.autocast(DEVICE.type, torch.bfloat16):
        loss = model.to(DEVICE)(**moved(batch)).loss
    loss.backward()
    assert loss.item() == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("name", ["language model", "tagger", "roles"])
def test_the_host_waits_no_more_often_for_longer_sentences(name):
    def waits(length):
        batch = TOKENIZER([["a"] * length, ["b"] * (length // 2)], is_split_into_words=True, padding=True)
        batch = moved(batch.convert_to_tensors("pt"))
        zeros = torch.zeros_like(batch["input_ids"])
        mock_gpu.waits.clear()
        model(**batch, labels=zeros, predicate_mask=zeros).loss.backward()
        with torch.no_grad():
            model(**batch, predicate_mask=zeros)
        return len(mock_gpu.waits)

    model = sample_model(name).to(DEVICE).eval()
    assert waits(4) == waits(24) > 0


def test_the_layer_cache_gives_layers_back_to_the_device():
    model, batch, cache = sample_model("tagger", freeze_bilm=True), sample_batch("tagger"), LayerCache()
    expected = model(**batch).logits
    model.to(DEVICE)
    assert_close([model(**moved(batch), layer_cache=cache).logits for _ in range(2)], [expected] * 2)
    assert len(cache) == len(SENTENCES)


def test_embedder_and_scorer_give_the_cpus_results(monkeypatch):
    monkeypatch.setattr(Embedder, "_read_ahead_words", 10)  # so that one sentence is long
    model = sample_model("language model")
    here, there = (Embedder(model, TOKENIZER, device=device) for device in ("cpu", DEVICE))
    for options in ({"layers": "all"}, {"pooling": "max"}):
        assert_close(there.embed(SENTENCES, **options), here.embed(SENTENCES, **options))
    here, there = Scorer(model, TOKENIZER), Scorer(copy.deepcopy(model).to(DEVICE), TOKENIZER)
    assert there.perplexity(SENTENCES) == pytest.approx(here.perplexity(SENTENCES))
    assert there.likeliest("It met", 1)[0]["forward"][0][0] == here.likeliest("It met", 1)[0]["forward"][0][0]


@pytest.mark.parametrize("name", list(HEADS)[1:])
def test_predictor_gives_the_cpus_results(name):
    def rounded(value):
        if isinstance(value, dict | list):
            return [rounded(part) for part in (value.values() if isinstance(value, dict) else value)]
        return pytest.approx(value, abs=1e-4) if isinstance(value, float) else value

    item = ("Who left?", "Ann Lee left Rome.") if name in ("esim", "reader") else "Ann Lee left Rome. She met Bob."
    here, there = (Predictor(sample_model(name).to(device), TOKENIZER)(item) for device in ("cpu", DEVICE))
    assert rounded(there) == rounded(here)


def test_a_step_of_pretraining_gives_the_cpus_gradients(monkeypatch):
    def step(device):
        model, seen = sample_model("language model"), {}
        accelerator = Accelerator(cpu=True)
        placed = SimpleNamespace(device=device, scaler=None, mixed_precision="no", process_index=0, num_processes=1)
        placed.autocast = accelerator.autocast
        learner = Learner(model, TOKENIZER, torch.ones(7), Recipe(window=4, negatives=2), placed)
        monkeypatch.setattr(learner, "_update", lambda *_: seen.update(gradients_of(model.elmo)) or True)
        monkeypatch.setattr(learner, "_generator", lambda *_: torch.Generator().manual_seed(0))  # it has none
        return learner.step(SENTENCES, 0, 1e-2), seen

    torch.testing.assert_close(step(DEVICE), step(torch.device("cpu")), atol=1e-5, rtol=1e-5)


def test_muon_needs_no_eigendecomposition_on_a_device_without_one(monkeypatch):
    monkeypatch.setattr(muon, "_WITHOUT_EIGH", (DEVICE.type,))
    matrix = torch.randn(9, 4)
    assert_close(muon.orthogonalize(matrix.to(DEVICE)), muon.orthogonalize(matrix))
    assert not any("eigh" in name for name in mock_gpu.operators)
