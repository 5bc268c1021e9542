"""`modeling_elmo.allennlp` against AllenNLP's own classes."""

import importlib
import io
import json
import pickle
import sys
import types
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from plain_elmo import PlainElmo
from running import SENTENCES, assert_close
from safetensors.torch import save_file

from modeling_elmo import ElmoError, Embedder
from modeling_elmo.allennlp import Elmo, ElmoEmbedder, ElmoTokenEmbedder, batch_to_ids

BATCH = [*SENTENCES, ["<S>", "</S>", "<UNK>"]]


@pytest.fixture
def files(allenai_dir):
    return str(allenai_dir / "options.json"), str(allenai_dir / "weights.hdf5")


@pytest.fixture
def both(peer):
    """Our name and AllenNLP's, from the modules of the same path."""
    return lambda path, name: [
        getattr(module, name)
        for module in (importlib.import_module(f"modeling_elmo.allennlp.{path}"), peer.module(path))
    ]


def trained(module):
    return sum(weight.numel() for weight in module.parameters() if weight.requires_grad)


def assert_same(ours, theirs):
    assert ours.keys() == theirs.keys()
    assert ours["mask"].dtype == theirs["mask"].dtype
    assert_close([ours["mask"], *ours["elmo_representations"]], [theirs["mask"], *theirs["elmo_representations"]])


def test_batch_to_ids_is_allennlps(peer):
    assert torch.equal(batch_to_ids(BATCH), peer.batch_to_ids(BATCH))
    assert torch.equal(batch_to_ids(iter(words) for words in BATCH), peer.batch_to_ids(BATCH))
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
    assert trained(ours) == trained(theirs)
    for tensor in (ours(ids)["mask"], *ours(ids)["elmo_representations"]):
        assert tensor.is_contiguous()  # programs call `view` on them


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
    assert_close(*(list(model[0].scalar_mix_0.scalar_parameters) for model in (ours, theirs)))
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
    assert_same(Elmo(*files, 1, vocab_to_cache=vocabulary).eval()(ids, word_ids * 2), expected)  # 4 is not cached
    for wrong in (word_ids, word_ids[None]):
        with pytest.raises(ElmoError, match="Word ids go in word_inputs"):
            Elmo(*files, 1, vocab_to_cache=vocabulary)(wrong)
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


def test_a_string_is_a_sentence_of_its_characters(files):
    embedder = ElmoEmbedder(*files)
    assert_close(embedder.embed_sentence("MKVL"), embedder.embed_sentence(list("MKVL")))
    with pytest.warns(UserWarning, match="Split it first"):
        embedder.embed_sentence("A bank")


def test_a_sentence_with_a_slash_can_be_a_key(files, tmp_path):
    embedder, lines = ElmoEmbedder(*files), ["and/or so", "and/so", "see http://a.b/c", "/ is a slash"]
    embedder.embed_file(io.StringIO("\n".join(lines)), tmp_path / "out.h5", use_sentence_keys=True)
    with h5py.File(tmp_path / "out.h5") as file:
        assert_close([np.array(file[line]) for line in lines], embedder.embed_batch(map(str.split, lines)))
    for text in ("and\nand/or", "a\na", "a\n\nb", "a /"):
        with pytest.raises(ElmoError, match="cannot name a dataset"):
            embedder.embed_file(io.StringIO(text), tmp_path / "out.h5", use_sentence_keys=True)


def test_what_programs_change_in_a_mix_takes_effect(both, files):
    def change(elmo):
        parameters = elmo.scalar_mix_0.scalar_parameters
        parameters[0] = torch.nn.Parameter(torch.tensor([1.5]))
        parameters[1].data = torch.tensor([-1.0])
        parameters.requires_grad_(False)
        elmo.scalar_mix_1 = elmo.scalar_mix_0
        elmo._dropout.p = 0
        return elmo

    ours, theirs = (change(kind(*files, 2, do_layer_norm=True)) for kind in both("modules.elmo", "Elmo"))
    assert_same(ours(batch_to_ids(BATCH)), theirs(batch_to_ids(BATCH)))
    assert trained(ours) == trained(theirs) == 1


def test_the_parts_can_be_called_and_unfrozen_one_by_one(both, files):
    def run(kind, remove_boundaries):
        elmo = kind(*files, 1, do_layer_norm=True)
        bilm, counts = elmo._elmo_lstm, []
        for part in (bilm._elmo_lstm, bilm._token_embedder):
            counts.append(trained(part.requires_grad_()) + trained(elmo))
        words = bilm._token_embedder(batch_to_ids(BATCH))
        stacked = bilm._elmo_lstm(words["token_embedding"], words["mask"])
        bilm._elmo_lstm.reset_states()
        output = bilm(batch_to_ids(BATCH))
        mixed = remove_boundaries(elmo.scalar_mix_0(output["activations"], output["mask"]), output["mask"].long())
        sizes = [*counts, bilm.get_output_dim(), bilm._token_embedder.get_output_dim(), bilm.num_layers]
        return [sizes, words["token_embedding"], words["mask"], stacked, mixed, bilm._elmo_lstm._states]

    assert_close(*map(run, both("modules.elmo", "Elmo"), both("nn.util", "remove_sentence_boundaries")))


def test_state_is_carried_as_in_allennlp_when_it_is_asked_for(both, files):
    def run(kind):
        bilm, outputs = kind(*files), []
        bilm._elmo_lstm.stateful = True
        for rows in (3, 2, 6, 4):
            if rows == 4:
                bilm._elmo_lstm.reset_states(torch.arange(6) % 2 == 0)
            outputs += [bilm(batch_to_ids(BATCH[-rows:]))["activations"], [*map(torch.clone, bilm._elmo_lstm._states)]]
        return outputs

    assert_close(*map(run, both("modules.elmo", "_ElmoBiLm")))


def test_an_embedder_survives_flairs_pickling(files):
    embedder = ElmoEmbedder(*files)
    expected, copy = embedder.embed_batch(SENTENCES), pickle.loads(pickle.dumps(embedder))
    lstms = copy.elmo_bilm._elmo_lstm
    lstms._states = tuple(state.to("cpu") for state in lstms._states)
    assert_close(copy.embed_batch(SENTENCES), expected)


@pytest.mark.parametrize(
    ("path", "name", "options"),
    [
        ("modules.elmo", "_ElmoBiLm", {}),
        ("modules.elmo", "_ElmoCharacterEncoder", {"requires_grad": True}),
    ],
)
def test_a_part_loads_allennlps_state_dict_and_gives_its_output(path, name, options, both, files):
    ours, theirs = (kind(*files, **options) for kind in both(path, name))
    for weight in theirs.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    ours.load_state_dict(theirs.state_dict())
    torch.testing.assert_close(ours(batch_to_ids(BATCH)), theirs(batch_to_ids(BATCH)), atol=1e-4, rtol=0)
    assert trained(ours) == trained(theirs)


def test_the_token_embedder_is_allennlps(peer, files, monkeypatch):
    package = types.ModuleType("allennlp.modules.token_embedders")  # whose own code would import every embedder
    package.__path__ = [str(Path(peer.module("modules.elmo").__file__).with_name("token_embedders"))]
    monkeypatch.setitem(sys.modules, package.__name__, package)
    kind = peer.module("modules.token_embedders.elmo_token_embedder").ElmoTokenEmbedder
    ours, theirs = (each(*files, projection_dim=5).eval() for each in (ElmoTokenEmbedder, kind))
    ours.load_state_dict(theirs.state_dict())
    ids = batch_to_ids(BATCH).unflatten(0, (2, 3))
    assert_close([ours(ids), ours.get_output_dim()], [theirs(ids), theirs.get_output_dim()])


def test_the_mapper_the_mix_and_the_boundaries_are_allennlps(both):
    ours, theirs = both("data.token_indexers.elmo_indexer", "ELMoCharacterMapper")
    for name in (name for name in vars(theirs) if not name.startswith(("_", "convert"))):
        assert getattr(ours, name) == getattr(theirs, name)
    for word in ("<S>", "</S>", "<x>", "", *SENTENCES[3]):
        assert ours({"<x>": 7}).convert_word_to_char_ids(word) == theirs({"<x>": 7}).convert_word_to_char_ids(word)

    layers, ids = list(torch.randn(2, 2, 3, 4)), torch.tensor([[5, 6, 7], [5, 0, 0]])
    assert_close(*(kind(2, True, [1, 2], False)(layers, ids > 0) for kind in both("modules.scalar_mix", "ScalarMix")))
    assert_close(*(add(ids, ids > 0, 1, 2) for add in both("nn.util", "add_sentence_boundary_token_ids")))


def save_in_old_format(state, path):
    torch.save(state, path, _use_new_zipfile_serialization=False)


def save_as_released(state, path):
    """Version 0.1 kept a mix's weights as one tensor."""
    names = [name for name in state if "scalar_parameters" in name]
    kept = {name: tensor for name, tensor in state.items() if name not in names}
    torch.save(kept | {"0.scalar_mix_0.weights": torch.cat([state[name] for name in names])}, path)


def save_with_optimizer(state, path):
    torch.save({"epoch": 3, "state_dict": {"network": state, "optimizer": {"state": {0: torch.ones(2)}}}}, path)


@pytest.mark.parametrize("save", [torch.save, save_in_old_format, save_as_released, save_with_optimizer, save_file])
@pytest.mark.parametrize("name", ["tuned.pt", "tuned.zip"])
def test_tuned_weights_convert_from_any_state_dict(save, name, elmo, files, tmp_path):
    program = torch.nn.Sequential(Elmo(*files, 1, dropout=0))
    for weight in program.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    expected = program(batch_to_ids(SENTENCES[:1]))["elmo_representations"][0]
    save(program.state_dict(), tmp_path / name)
    elmo("convert", tmp_path / name, tmp_path / "out", "--options", files[0])
    assert_close(Embedder.from_pretrained(tmp_path / "out").embed(SENTENCES[:1], "learned")[0], expected[0])

    if save is save_as_released:
        again = torch.nn.Sequential(Elmo(*files, 1, dropout=0))
        again.load_state_dict(torch.load(tmp_path / name))
        assert_close(again(batch_to_ids(SENTENCES[:1]))["elmo_representations"][0], expected)
