"""The model against three references: the equations, TensorFlow's outputs and AllenNLP's code."""

import json

import h5py
import numpy as np
import pytest
import torch
from plain_elmo import PlainElmo, write_random
from running import SENTENCES, assert_close, assert_matches_reference, encode, layers_of
from transformers import AutoModel, AutoTokenizer

from modeling_elmo import Embedder, convert


def converted(source, folder):
    convert(source, folder)
    return AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)


@pytest.mark.parametrize(
    "options",
    [{}, {"clips": None}, {"skip": False, "layers": 3}, {"activation": "tanh", "width": 8}, {"cells": 512, "size": 64}],
    ids=str,
)
def test_layers_follow_the_equations(options, tmp_path):
    plain = PlainElmo(write_random(tmp_path / "source", **options))
    model, tokenizer = converted(tmp_path / "source", tmp_path / "model")
    assert_close(layers_of(model, tokenizer, SENTENCES), [plain(words) for words in SENTENCES])


@pytest.mark.parametrize("name", ["cell_clip", "proj_clip"])
def test_each_clip_fires_in_the_test_model(name, allenai_dir):
    clipped, free = PlainElmo(allenai_dir), PlainElmo(allenai_dir)
    del free.lstm[name]
    assert np.abs(clipped(SENTENCES[0]) - free(SENTENCES[0])).max() > 0.05


@torch.no_grad()
def test_carried_state_matches_tensorflow(shared, tmp_path):
    source = shared / "data/reference/allennlp"
    model, tokenizer = converted(source, tmp_path)
    streams, state = json.loads((source / "sentences.json").read_text()), None
    for i, texts in enumerate(zip(*streams, strict=True)):
        batch = [text.split() for text in texts]
        output = model(**encode(tokenizer, batch), state=state, return_state=True)
        state = output.state
        for row, words in enumerate(batch):
            with h5py.File(source / f"lm_embeddings_{row}.hdf5") as file:
                assert_close(output.last_hidden_state[row, 1 : len(words) + 1], np.hstack(file[str(i)][()]))
    assert i == 9


def test_token_vectors_match_tensorflow(shared, tmp_path):
    source = shared / "data/reference/allennlp"
    model, tokenizer = converted(source, tmp_path)
    words = (source / "vocab_test.txt").read_text().split()
    (layers,) = layers_of(model, tokenizer, [words])
    places = [{"<S>": 0, "</S>": -1}.get(word, i) for i, word in enumerate(words, 1)]
    with h5py.File(source / "elmo_token_embeddings.hdf5") as file:
        assert_close(layers[0, places, :16], file["embedding"][()])


@pytest.mark.parametrize(
    "variant",
    [
        "standard", "no_clip_no_highway", "no_cnn_projection", "no_lstm_projection", "no_skip", "one_layer",
        "three_layers_tanh_width20", "word_input",
    ],
)  # fmt: skip
def test_variants_match_bilm_tf(variant, references, tmp_path):
    source = references / "bilm-tf" / variant
    convert(source, tmp_path)
    assert_matches_reference(tmp_path, source)


@pytest.mark.parametrize("size", ["small", "original"])
def test_published_sizes_match_allennlp(size, peer, tmp_path):
    import random_weights

    theirs = peer.load_bilm(*map(str, random_weights.write(size, tmp_path / "source")))
    model, tokenizer = converted(tmp_path / "source", tmp_path / "model")
    batch = [*SENTENCES, SENTENCES[0] * 5]
    ids = peer.batch_to_ids(batch)
    assert torch.equal(encode(tokenizer, batch, add_special_tokens=False)["char_ids"], ids)
    with torch.no_grad():
        expected = torch.stack(theirs(ids)["activations"], dim=1)
        layers = model(**encode(tokenizer, batch), output_hidden_states=True).hidden_states
    assert_close(torch.stack(layers, dim=1), expected, 1e-4)
    inner = [rows[:, 1 : len(words) + 1] for rows, words in zip(expected, batch, strict=True)]
    assert_close(Embedder.from_pretrained(tmp_path / "model").embed(batch, "all"), inner, 1e-4)
