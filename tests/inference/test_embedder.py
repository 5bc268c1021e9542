import itertools
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from plain_elmo import PlainElmo
from running import SENTENCES, assert_close, layers_of, sentences
from transformers import AutoModel

from modeling_elmo import ElmoConfig, ElmoError, ElmoModel, Embedder
from modeling_elmo.inference.word_cache import WordCache
from modeling_elmo.kernel import chosen_set


@pytest.fixture(scope="module")
def embedder(model_dir):
    return Embedder.from_pretrained(model_dir, device="cpu")


@pytest.fixture(scope="module")
def expected(allenai_dir):
    return [PlainElmo(allenai_dir)(words)[:, 1:-1] for words in SENTENCES]


@pytest.mark.parametrize(
    ("layers", "pick"),
    [
        ("all", lambda x: x),
        ("average", lambda x: x.mean(0)),
        ("top", lambda x: x[2]),
        (0, lambda x: x[0]),
        (np.int64(-2), lambda x: x[1]),
        ([2, 0, -1], lambda x: 2 * x[0] - x[2]),
    ],
)
def test_each_choice_of_layers_and_pooling(embedder, expected, layers, pick):
    arrays = embedder.embed(SENTENCES, layers)
    assert_close(arrays, [pick(x) for x in expected])
    assert {array.dtype for array in arrays} == {np.dtype("float32")}
    for pooling, pool in (("mean", np.mean), ("max", np.max)):
        pooled = [pool(x, axis=-2) if x.size else x.sum(-2) for x in map(pick, expected)]
        assert_close(embedder.embed(SENTENCES, layers, pooling=pooling), pooled)


@given(calls=st.lists(st.lists(sentences, max_size=5), max_size=3), budget=st.integers(1, 20))
def test_batching_and_a_crowded_cache_change_nothing(model, tokenizer, calls, budget):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("modeling_elmo.inference.word_cache._CACHE_WORDS", 4)
        patch.setattr(Embedder, "_read_ahead_words", 2 * budget)
        patch.setattr("modeling_elmo.engine.bilm.EngineBilm.batch_words", budget)
        embedder = Embedder(model, tokenizer)
        for batch in calls:
            assert_close(embedder.embed(batch, "all"), [x[:, 1:-1] for x in layers_of(model, tokenizer, batch)])


def test_the_cache_encodes_only_new_words_and_forgets_the_oldest(monkeypatch):
    monkeypatch.setattr("modeling_elmo.inference.word_cache._CACHE_WORDS", 2)
    asked = []
    cache = WordCache(1)

    def encode(words):
        asked.extend(words)
        return np.array([[ord(word)] for word in words])

    for words in ("ab", "a", "c", "acb"):
        assert cache.look_up([list(words)], encode)[0].flatten().tolist() == [ord(word) for word in words]
    assert asked == list("abcb")


def test_later_changes_to_a_model_cannot_reach_half_of_an_embedder(model_dir, tokenizer, expected):
    model = AutoModel.from_pretrained(model_dir)
    embedder = Embedder(model, tokenizer)
    embedder.embed(SENTENCES[:1])
    for weight in model.parameters():
        weight.data.mul_(0.5)
    with torch.autocast("cpu"):
        assert_close(embedder.embed(SENTENCES, "all"), expected)
    changed = [x[:, 1:-1] for x in layers_of(model, tokenizer, SENTENCES)]
    assert_close(Embedder(model, tokenizer).embed(SENTENCES, "all"), changed)
    assert all(weight.requires_grad for weight in model.parameters())


def test_stream_is_lazy_and_gives_words_and_offsets(embedder):
    text = "Cafe\u0301’s  open."
    raw, split = itertools.islice(embedder.stream(itertools.cycle([text, ["Café", "'s", "open", "."]])), 2)
    assert raw.words == split.words
    assert [text[a:b] for a, b in raw.offsets] == ["Cafe\u0301", "’s", "open", "."]
    assert split.offsets is None
    assert_close(raw.vectors, split.vectors)


def test_a_line_longer_than_any_batch_is_exact(embedder, allenai_dir, monkeypatch):
    monkeypatch.setattr(Embedder, "_read_ahead_words", 100)
    words = [f"w{i % 37}" for i in range(700)]
    assert_close(embedder.embed([["a"], words, ["b"]], "all")[1], PlainElmo(allenai_dir)(words)[:, 1:-1], 1e-4)


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16", "int8"])
def test_precisions_at_a_real_size(precision, tokenizer):
    torch.manual_seed(0)
    model, threads = ElmoModel(ElmoConfig.from_preset("small")), torch.get_num_threads()
    exact = torch.cat([x[:, 1:-1] for x in layers_of(model, tokenizer, SENTENCES * 3)], dim=1)
    ours = np.concatenate(Embedder(model, tokenizer, device="cpu", precision=precision).embed(SENTENCES * 3, "all"), 1)
    assert torch.cosine_similarity(torch.from_numpy(ours), exact, dim=2).min() > 0.999
    assert (np.abs(ours - exact.numpy()).max() < 1e-5) == (
        precision == "float32" or (precision == "int8" and not chosen_set())
    )
    assert torch.get_num_threads() == threads


def test_int8_needs_no_other_library(model, tokenizer, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert Embedder(model, tokenizer, device="cpu", precision="int8").embed([["a", "b"]])[0].shape[0] == 2


def test_wrong_arguments_are_not_read_as_something_else(embedder, model_dir):
    with pytest.raises(TypeError, match="not a single string"):
        embedder.embed("A sentence.")
    with pytest.warns(UserWarning, match=r"pass \[words\]"):
        embedder.embed(["A", "sentence", "."])
    with pytest.raises(TypeError, match="a list of strings"):
        embedder.embed([["a", None]])
    for layers in ("bottom", 3, [1, 2], True):
        with pytest.raises(ElmoError, match="from 0 to 2 or 3 weights"):
            embedder.stream([], layers)
    for name in ("precision", "device"):
        with pytest.raises(ElmoError, match=f"{name}.*'x'"):
            Embedder.from_pretrained(model_dir, **{name: "x"})
