"""Tests that need the mock device. test_mock_gpu.py runs them in a process of their own."""

import copy
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import check_gpu
import launches
import mock_gpu
import numpy as np
import pytest
import torch
from mock_gpu import DEVICE, Mocking
from running import assert_close, encode, nearly
from sample_heads import HEADS, SENTENCES, TOKENIZER, gradients_of, sample_batch, sample_model

from modeling_elmo import ElmoConfig, ElmoModel, Embedder, LayerCache, Predictor, Scorer
from modeling_elmo.engine import runs_on_engine
from modeling_elmo.model import elmo_graphs
from modeling_elmo.model.elmo_lstm import Lstm
from modeling_elmo.pretraining import muon
from modeling_elmo.pretraining.corpus import Batch
from modeling_elmo.pretraining.distillation import DistillationHeads
from modeling_elmo.pretraining.learner import Learner
from modeling_elmo.pretraining.recipe import Recipe
from modeling_elmo.pretraining.sampled_softmax import SampledSoftmax
from modeling_elmo.pretraining.steps import StepPlanner, seeded_generator
from modeling_elmo.text.numbered import NumberedText


@pytest.fixture(autouse=True)
def without_faults():
    mock_gpu.clear()
    with Mocking():
        yield
    assert not mock_gpu.faults
    assert not elmo_graphs._has_failed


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
    assert ("cudnn" in mock_gpu.launches) == (changes == {"cell_clip": None, "projection_clip": None})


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
    waits(4), waits(24)  # which capture the graphs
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
    item = ("Who left?", "Ann Lee left Rome.") if name in ("esim", "reader") else "Ann Lee left Rome. She met Bob."
    here, there = (Predictor(sample_model(name).to(device), TOKENIZER)(item) for device in ("cpu", DEVICE))
    assert there == nearly(here)


def pretraining_step(device, monkeypatch, dropout=0.0, **settings):
    """Gives a function that takes it. The mock device has no sparse tensors, generators or fused Adam."""
    model = sample_model("language model", lm_dropout=dropout)
    recipe = Recipe(negatives=2, optimizer="adagrad", **settings)
    heads = DistillationHeads(model.config, 3, 5) if recipe.has_teacher else None
    placed = SimpleNamespace(device=device, scaler=None, mixed_precision="no", num_processes=1, autocast=nullcontext)
    learner = Learner(model, TOKENIZER, recipe, placed, heads)
    monkeypatch.setattr(SampledSoftmax, "hand_over_gradients", lambda self: [self.weight.grad, self.bias.grad])
    monkeypatch.setattr(
        "modeling_elmo.pretraining.dropout.seeded_generator", lambda _, *key: seeded_generator("cpu", *key)
    )

    text = NumberedText.of(SENTENCES)
    random = np.random.default_rng(0)
    outputs = [random.normal(size=shape).astype(np.float32) for shape in ((len(text.tokens), 3), (len(SENTENCES), 5))]
    step = StepPlanner(TOKENIZER, torch.ones(7), recipe).plan(Batch.of(text, *(outputs if heads else ())), 0)
    return lambda: (learner.learn(step, 1.0), list(model.elmo.parameters()))


@pytest.mark.parametrize("settings", [{"window": 4}, {"teacher": "a", "sentence_teacher": "b"}], ids=str)
def test_a_step_of_pretraining_gives_the_cpus_weights_and_waits_once(settings, monkeypatch):
    here, there = (pretraining_step(device, monkeypatch, 0.2, **settings) for device in (torch.device("cpu"), DEVICE))
    assert_close(there(), here())
    mock_gpu.clear()
    there()
    assert len(mock_gpu.waits) == 1
    assert mock_gpu.launches.count("random_") == 1


def test_muon_iterates_without_a_wait():
    matrix = torch.randn(4, 9)
    there = matrix.to(DEVICE)
    mock_gpu.clear()
    found = muon.orthogonalize(there)
    assert not mock_gpu.waits
    assert_close(found, muon.newton_schulz(matrix.T / matrix.norm()).T, 1e-4)


@pytest.mark.parametrize(("training", "most"), [(False, 0.5), (True, 1.5)])
def test_a_step_launches_few_kernels(training, most):
    assert 0 < launches.launches_a_step(launches.ours(), training) <= most


@pytest.mark.parametrize("name", ["tagger", "roles", "pooling", "regression", "bcn", "esim", "soft tagger"])
def test_a_training_step_waits_once(name):
    model = sample_model(name.removeprefix("soft "), word_vector_size=4, num_hashed_vectors=4, num_word_keys=3)
    batch = sample_batch(name.removeprefix("soft "))
    if name == "soft tagger":
        batch["labels"] = torch.rand(*batch["labels"].shape, 3).softmax(2)
    model, batch = model.to(DEVICE), moved(batch)
    assert launches.counted(lambda: model(**batch).loss.backward()).waits == 1


def test_an_illegal_sequence_of_tags_is_refused():
    batch = sample_batch("tagger")
    with pytest.raises(ValueError, match="no such tag sequence"):
        sample_model("tagger").to(DEVICE)(**moved(batch | {"labels": 2 * batch["labels"]}))


def long_batch(lengths=(41, 20, 20, 17, 9, 9, 8, 7, 3, 0, 1)):
    batch = encode(TOKENIZER, [[f"w{i % 7}" for i in range(length)] for length in lengths])
    zeros = torch.zeros_like(batch["input_ids"])
    return {**batch, "labels": zeros, "predicate_mask": zeros}


@pytest.mark.parametrize("name", ["tagger", "roles"])
@pytest.mark.parametrize("max_step_values", [1 << 18, 200, 0], ids=["graphs", "graphs for the tail", "no graphs"])
def test_long_ragged_batches_give_the_cpus_gradients(name, max_step_values, monkeypatch):
    monkeypatch.setattr(elmo_graphs, "_MAX_STEP_VALUES", max_step_values)
    here, there, batch = sample_model(name), sample_model(name).to(DEVICE), long_batch()
    for model, inputs in ((here, batch), (there, moved(batch))):
        for _ in range(2):  # the graphs must take the new weights
            model.zero_grad()
            model(**inputs).loss.backward()
            with torch.no_grad():
                for weight in model.parameters():
                    weight *= 1.1
    gradients = [[weight.grad for weight in model.parameters() if weight.grad is not None] for model in (there, here)]
    assert_close(*gradients)
    assert ("replay" in mock_gpu.launches) == bool(max_step_values)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_check_of_the_graphs_passes(dtype):
    assert check_gpu.check_graphs(DEVICE, dtype)[0]
    assert check_gpu.check_capture()[0]


@pytest.fixture
def caches(monkeypatch):
    monkeypatch.setattr(elmo_graphs, "_caches", {})
    return elmo_graphs._caches


def top_layer(model, batch):
    with torch.no_grad():
        return model(**{name: tensor.to(model.device) for name, tensor in batch.items()}).last_hidden_state.cpu()


def test_a_graph_from_inference_mode_serves_outside_it(caches):
    model, batch = sample_model("tagger").elmo.to(DEVICE), long_batch()
    with torch.inference_mode():
        first = top_layer(model, batch)
    assert_close(top_layer(model, batch), first, 0)


def test_the_cache_of_graphs_is_bounded(caches, monkeypatch):
    monkeypatch.setattr(elmo_graphs, "_MAX_CACHE_BYTES", 150_000)
    model = sample_model("tagger").elmo.to(DEVICE)
    for rows in (8, 16, 32, 64, 8):
        assert_close(
            top_layer(model, long_batch([3] * rows)), top_layer(sample_model("tagger").elmo, long_batch([3] * rows))
        )
        (cache,) = caches.values()
        assert 0 < sum(graph.bytes for graph in cache.graphs.values()) <= 150_000
    assert len(cache.graphs) < 4  # of the four shapes


def test_threads_share_graphs_between_models_with_other_weights(caches):
    def run(model):
        with Mocking():
            return [top_layer(model, batch) for _ in range(3)]

    batch = long_batch()
    config = sample_model("tagger").config
    models = [ElmoModel(config) for _ in range(4)]
    expected = list(map(run, models))
    with ThreadPoolExecutor(4) as pool:
        assert_close(list(pool.map(run, [model.to(DEVICE) for model in models])), expected)


@pytest.mark.parametrize("fault", ["capture", "replay"])
def test_a_failure_falls_back_with_one_warning(fault, caches, monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError("operation not permitted when stream is capturing")

    model, batch = sample_model("tagger").elmo, long_batch()
    expected = top_layer(model, batch)
    with monkeypatch.context() as patch:
        patch.setattr(elmo_graphs, "_has_failed", False)
        patch.setattr(
            mock_gpu.Graph, *(("capture_begin", refuse) if fault == "capture" else ("replay", lambda _: None))
        )
        with pytest.warns(UserWarning, match="without CUDA graphs") as warned:
            assert_close([top_layer(model.to(DEVICE), batch) for _ in range(2)], [expected] * 2)
    assert len(warned) == 1


@pytest.mark.skipif(not runs_on_engine("float32"), reason="needs the kernel")
def test_by_default_only_a_model_that_is_larger_than_the_bundled_ones_goes_to_the_gpu(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: DEVICE)
    Predictor.from_pretrained("ner")("Ann left.")
    for name in ("mini", "mini-v3"):
        Embedder.from_pretrained(name).embed(["Ann left."])
    large = ElmoModel(ElmoConfig.from_preset("mini", cell_size=2048))
    Embedder(large, TOKENIZER, precision="int8").embed(["Ann left."])
    assert not mock_gpu.launches
    for embedder in (Embedder(large, TOKENIZER), Embedder.from_pretrained("mini", device=DEVICE)):
        mock_gpu.clear()
        embedder.embed(["Ann left."])
        assert mock_gpu.launches
