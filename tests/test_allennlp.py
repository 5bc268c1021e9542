"""`modeling_elmo.allennlp` against AllenNLP's own classes."""

import io
import json

import h5py
import numpy as np
import pytest
import torch
from plain_elmo import PlainElmo
from running import SENTENCES, assert_close

from modeling_elmo import ElmoError
from modeling_elmo.allennlp import Elmo, ElmoEmbedder, batch_to_ids

BATCH = [*SENTENCES, ["<S>", "</S>", "<UNK>"]]


@pytest.fixture
def files(allenai_dir):
    return str(allenai_dir / "options.json"), str(allenai_dir / "weights.hdf5")


def assert_same(ours, theirs):
    assert ours.keys() == theirs.keys()
    assert ours["mask"].dtype == theirs["mask"].dtype
    assert_close([ours["mask"], *ours["elmo_representations"]], [theirs["mask"], *theirs["elmo_representations"]])


def test_batch_to_ids_is_allennlps(peer):
    assert torch.equal(batch_to_ids(BATCH), peer.batch_to_ids(BATCH))
    assert (batch_to_ids([]).shape, batch_to_ids([[]]).shape) == ((0, 0, 50), (1, 0, 50))
    with pytest.raises(TypeError, match="a list of words"):
        batch_to_ids(["A", "flat", "list"])


@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ({}, (6,)),
        ({}, (2, 3)),
        ({"keep_sentence_boundaries": True}, (6,)),
        ({"do_layer_norm": True}, (2, 3)),
        ({"scalar_mix_parameters": [-1, 0, 2]}, (6,)),
    ],
    ids=str,
)
def test_elmo_gives_allennlps_first_call_every_time(options, shape, peer, files):
    ours, theirs = (kind(*files, 2, **options).eval() for kind in (Elmo, peer.module("modules.elmo").Elmo))
    ids = batch_to_ids(BATCH).unflatten(0, shape)
    expected = theirs(ids)
    for _ in range(2):
        assert_same(ours(ids), expected)
    ours._elmo_lstm._elmo_lstm.reset_states()
    assert ours.get_output_dim() == theirs.get_output_dim()
    trained = [sum(weight.numel() for weight in x.parameters() if weight.requires_grad) for x in (ours, theirs)]
    assert trained[0] == trained[1]


def test_a_state_dict_saved_under_allennlp_loads_and_trains_alike(peer, files):
    torch.manual_seed(0)
    ours, theirs = (
        torch.nn.Sequential(kind(*files, 1, requires_grad=True, dropout=0))
        for kind in (Elmo, peer.module("modules.elmo").Elmo)
    )
    for weight in theirs.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    ours.load_state_dict(theirs.state_dict())
    ours.load_state_dict(ours.state_dict())
    assert_close(ours[0].scalar_mix_0.scalar_parameters, list(theirs[0].scalar_mix_0.scalar_parameters))
    outputs = []
    for model in (ours, theirs):
        model(batch_to_ids(BATCH))["elmo_representations"][0].square().mean().backward()
        torch.optim.SGD(model.parameters(), 0.5).step()
        model[0]._elmo_lstm._elmo_lstm.reset_states()
        outputs.append(model(batch_to_ids(BATCH)))
    assert_same(*outputs)


def test_word_ids_and_a_module_stand_in_for_characters_and_files(files, model):
    vocabulary, word_ids = ["@@PADDING@@", "a", "bank"], torch.tensor([[2, 1], [1, 0]])
    ids = batch_to_ids([["bank", "a"], ["a"]])
    expected = Elmo(*files, 1).eval()(ids)
    assert_same(Elmo(*files, 1, vocab_to_cache=vocabulary).eval()(ids * 0, word_ids), expected)
    assert_same(Elmo(None, None, 1, module=model).eval()(ids), expected)
    with pytest.raises(ElmoError, match="either"):
        Elmo(*files, 1, module=model)


def test_elmo_embedder_has_allennlps_shapes_and_files(files, allenai_dir, tmp_path):
    embedder, expected = ElmoEmbedder(*files), [PlainElmo(allenai_dir)(words)[:, 1:-1] for words in SENTENCES]
    assert_close(list(embedder.embed_sentences(iter(SENTENCES), batch_size=2)), expected)
    assert embedder.embed_sentence([]).shape == (3, 0, 16)
    layers, mask = embedder.batch_to_embeddings(SENTENCES)
    assert (layers.shape, mask.sum(1).tolist()) == ((5, 3, 9, 16), list(map(len, SENTENCES)))

    embedder.embed_file(io.StringIO("Go\nThe bank .\n"), tmp_path / "out.h5", "average")
    with h5py.File(tmp_path / "out.h5") as file:
        assert json.loads(file["sentence_to_index"][0]) == {"Go": "0", "The bank .": "1"}
        assert_close(np.array(file["1"]), expected[4].mean(0))
    embedder.embed_file(io.StringIO("Go\n"), tmp_path / "out.h5", "top", use_sentence_keys=True)
    with h5py.File(tmp_path / "out.h5") as file:
        assert_close([np.array(file[key]) for key in file], [expected[1][-1]])
