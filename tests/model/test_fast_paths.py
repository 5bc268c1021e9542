"""Each fast path against plain torch, in values and in gradients."""

import copy

import pytest
import torch
from running import SENTENCES, assert_close, encode
from torch import nn
from torch.nn import functional as F
from transformers import AutoModel

from modeling_elmo import ElmoConfig, ElmoModel
from modeling_elmo.model import elmo_lstm, elmo_recurrence, elmo_token_encoder
from modeling_elmo.model.elmo_ids import CharacterEncoder
from modeling_elmo.model.elmo_linear import linear, multiply, pack
from modeling_elmo.model.elmo_lstm import Lstm
from modeling_elmo.model.elmo_packing import Packing
from modeling_elmo.model.elmo_recurrence import Clips

LENGTHS = [3, 0, 19, 1, 19, 7] * 6


def plain_lstm(layer, inputs, hidden, cell):
    """One sentence, by autograd."""
    outputs = []
    for x in inputs:
        i, f, g, o = (layer.from_input(x) + layer.from_hidden(hidden)).chunk(4)
        cell = f.sigmoid() * cell + i.sigmoid() * g.tanh()
        if layer.clips.cell:
            cell = cell.clamp(-layer.clips.cell, layer.clips.cell)
        hidden = o.sigmoid() * cell.tanh()
        if layer.projection:
            hidden = layer.projection(hidden)
        if layer.clips.projection:
            hidden = hidden.clamp(-layer.clips.projection, layer.clips.projection)
        outputs.append(hidden[None])
    return torch.cat([hidden.new_zeros(0, len(hidden)), *outputs]), hidden, cell


def run_plain(layer, inputs, hidden, cell):
    results = [plain_lstm(layer, *row) for row in zip(inputs.split(LENGTHS), hidden, cell, strict=True)]
    outputs, hiddens, cells = zip(*results, strict=True)
    return torch.cat(outputs), torch.stack(hiddens), torch.stack(cells)


def run_packed(layer, inputs, hidden, cell, method=None):
    packing = Packing(torch.tensor(LENGTHS), inputs.device)
    start, inputs = (hidden[packing.order], cell[packing.order]), inputs[packing.tokens[0]]
    outputs, hidden, cell = (
        method(inputs, packing.batch_sizes, *start) if method else layer(inputs, packing.batch_sizes, start)
    )
    return outputs[packing.slots[0]], hidden[packing.rank], cell[packing.rank]


def random_inputs(layer, dtype=torch.float32):
    shapes = [
        (sum(LENGTHS), layer.from_input.in_features),
        (len(LENGTHS), layer.output_size),
        (len(LENGTHS), layer.cell_size),
    ]
    return [torch.randn(shape, dtype=dtype, requires_grad=True) for shape in shapes]


def with_gradients(results, sources):
    """The results, and the gradients of a fixed random function of them, each scaled to its own size."""
    generator = torch.Generator().manual_seed(1)
    loss = sum((result * torch.randn(result.shape, generator=generator)).sum() for result in results)
    return [*results, *torch.autograd.grad(loss, sources)]


def assert_all_close(actual, expected, tolerance=1e-5):
    for mine, plain in zip(actual, expected, strict=True):
        assert_close(mine, plain, tolerance * max(1, plain.abs().max().item()))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    ("cells", "projection", "clips", "dtype", "tolerance"),
    [
        (12, 5, Clips(0.4, 0.2), torch.float64, 1e-12),
        (12, None, Clips(0.4, None), torch.float64, 1e-12),
        (512, 128, Clips(0.4, 0.2), torch.float64, 1e-12),
        (512, 128, Clips(None, None), torch.float32, 1e-5),  # large enough for oneDNN and packed weights
    ],
)
def test_recurrence_equals_autograd(cells, projection, clips, dtype, tolerance):
    layer = Lstm(64, cells, projection, clips).to(dtype)
    inputs = random_inputs(layer, dtype)
    sources = [*inputs, *layer.parameters()]
    expected = with_gradients(run_plain(layer, *inputs), sources)
    assert_all_close(with_gradients(run_packed(layer, *inputs), sources), expected, tolerance)
    with torch.no_grad():
        assert_all_close(run_packed(layer, *inputs), expected[:3], tolerance)


@pytest.mark.parametrize("projection", [5, None])
def test_without_clips_a_layer_is_torchs_lstm(projection):
    layer, reference = Lstm(6, 12, projection), nn.LSTM(6, 12, proj_size=projection or 0)
    ours = {"weight_ih_l0": layer.from_input.weight, "bias_ih_l0": layer.from_input.bias}
    ours |= {"weight_hh_l0": layer.from_hidden.weight, "bias_hh_l0": torch.zeros(48)}
    reference.load_state_dict(ours | ({"weight_hr_l0": layer.projection.weight} if projection else {}))
    sentence = torch.randn(9, 6)
    assert_close(layer(sentence, [1] * 9)[0], reference(sentence)[0])

    inputs = random_inputs(layer)
    sources = [*inputs, *layer.parameters()]
    by_torch = with_gradients(run_packed(layer, *inputs, method=layer._run_torch_lstm), sources)  # CUDA's path
    assert_all_close(by_torch, with_gradients(run_packed(layer, *inputs), sources))


def test_an_adapter_round_a_layer_takes_effect_and_gets_gradients():
    class Adapted(nn.Module):
        def __init__(self, base):
            super().__init__()
            self.base, self.in_features, self.weight = base, base.in_features, base.weight
            self.change = nn.Linear(base.in_features, base.out_features, bias=False)

        def forward(self, x):
            return self.base(x) + self.change(x)

    layer = Lstm(6, 12, 5)
    for name, part in list(layer.named_children()):
        setattr(layer, name, Adapted(part))
    inputs = random_inputs(layer)
    expected = with_gradients(run_plain(layer, *inputs), list(layer.parameters()))
    assert_all_close(with_gradients(run_packed(layer, *inputs), list(layer.parameters())), expected)
    with torch.no_grad():
        assert_all_close(run_packed(layer, *inputs), expected[:3])


@pytest.mark.parametrize(("rows", "inputs", "outputs"), [(3, 8, 4), (40, 256, 512), (900, 16, 512)])
def test_linear_equals_torchs(rows, inputs, outputs):
    sources = [torch.randn(shape, requires_grad=True) for shape in [(rows, inputs), (outputs, inputs), (outputs,)]]
    expected = with_gradients([F.linear(*sources)], sources)
    assert_all_close(with_gradients([linear(*sources)], sources), expected)
    with torch.no_grad():
        assert_all_close([multiply(sources[0], pack(sources[1]), sources[2])], expected[:1])


def test_the_gradient_of_linear_can_itself_be_differentiated():
    sources = [torch.randn(shape, requires_grad=True) for shape in [(40, 256), (512, 256), (512,)]]

    def second_gradients(function):
        first = torch.autograd.grad(function(*sources).square().mean(), sources, create_graph=True)
        return with_gradients(first, sources)

    assert_all_close(second_gradients(linear), second_gradients(F.linear))


def test_trimmed_windows_equal_full_convolutions():
    cnn = ElmoModel(ElmoConfig.from_preset("mini")).token_encoder.cnn.double()
    words = ["".join(chr(97 + (i * i + n) % 26) for i in range(n)) for n in [*range(50, 38, -1), 9, 3, 1, 0]]
    for some in (words, words[-4:]):
        ids = torch.from_numpy(CharacterEncoder(50)(some))
        letters = cnn.embedding[ids].transpose(1, 2)
        pooled = torch.cat([F.conv1d(letters, filters.transpose(1, 2)).amax(2) for filters in cnn.filters], dim=1)
        expected = with_gradients([(pooled + cnn.bias).relu()], list(cnn.parameters()))
        actual = with_gradients([cnn(ids)], list(cnn.parameters()))
        assert_all_close(actual, expected, 1e-10)


def test_distinct_rows_survive_a_hash_collision():
    factors = torch.randint(1 << 40, (2,), generator=torch.Generator().manual_seed(0)).tolist()
    for rows in (
        torch.tensor([[1, 2], [3, 4], [1, 2]]),
        torch.tensor([[factors[1], 0], [0, factors[0]], [0, factors[0]]]),
    ):
        distinct, index = elmo_token_encoder.distinct_rows(rows)
        assert len(distinct) == 2
        assert torch.equal(distinct[index], rows)


def layers_and_gradients(model, batch):
    return with_gradients(model(**batch, output_hidden_states=True).hidden_states, list(model.parameters()))


def test_sharing_and_piece_sizes_change_nothing(model, tokenizer, monkeypatch):
    batch = encode(tokenizer, SENTENCES)
    expected = layers_and_gradients(model, batch)
    monkeypatch.setattr(
        "modeling_elmo.model.modeling_elmo_bilm.distinct_rows", lambda rows: (rows, torch.arange(len(rows)))
    )
    monkeypatch.setattr(elmo_lstm, "_MAX_SHARED_VALUES", 0)
    for sizes in (elmo_recurrence._BLOCK_ROWS, elmo_token_encoder._RESPONSES, elmo_token_encoder._WORDS):
        monkeypatch.setitem(sizes, "cpu", 2)
    assert_all_close(layers_and_gradients(model, batch), expected)
    with torch.no_grad():
        assert_close(model(**batch, output_hidden_states=True).hidden_states, expected[:3])


def test_gradients_equal_allennlps(peer, allenai_dir, model, tokenizer):
    bilm = peer.load_bilm(str(allenai_dir / "options.json"), str(allenai_dir / "weights.hdf5"), True)
    theirs = bilm(peer.batch_to_ids(SENTENCES))["activations"]
    ours = model(**encode(tokenizer, SENTENCES), output_hidden_states=True).hidden_states
    their_weights = [
        bilm._token_embedder._char_embedding_weights,
        bilm._elmo_lstm.backward_layer_0.state_linearity.weight,
    ]
    our_weights = [model.token_encoder.cnn.embedding, model.encoder.backward_layers[0].from_hidden.weight]
    assert_all_close(with_gradients(ours, our_weights), with_gradients(theirs, their_weights))


@pytest.mark.filterwarnings("ignore:`gradient_checkpointing_enable` is deprecated")  # older releases have no other
def test_gradient_checkpointing_keeps_less_and_gives_the_same(model_dir, tokenizer):
    def run():
        kept = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: kept.append(t.numel()) or t, lambda t: t):
            return layers_and_gradients(model, encode(tokenizer, SENTENCES * 8)), sum(kept)

    model = AutoModel.from_pretrained(model_dir).train()
    expected, kept_before = run()
    model.gradient_checkpointing_enable()
    actual, kept_after = run()
    assert_all_close(actual, expected)
    assert kept_after < kept_before / 4


def devices():
    yield "cpu"
    for name, present in (("cuda", torch.cuda.is_available()), ("mps", torch.backends.mps.is_available())):
        yield pytest.param(name, marks=pytest.mark.skipif(not present, reason=f"needs {name}"))


@pytest.mark.parametrize("device", list(devices()))
@pytest.mark.parametrize("clip", [3.0, None])
@pytest.mark.parametrize("how", ["float32", "bfloat16", "float16", "autocast bfloat16", "autocast float16"])
def test_devices_and_precisions_agree_with_cpu_float32(device, clip, how, tokenizer):
    reference = ElmoModel(ElmoConfig.from_preset("mini", cell_clip=clip, projection_clip=clip))
    batch, dtype, autocast = encode(tokenizer, SENTENCES), getattr(torch, how.split()[-1]), "autocast" in how
    expected = layers_and_gradients(reference, batch)
    model = copy.deepcopy(reference).to(device, torch.float32 if autocast else dtype)

    with torch.autocast(device, dtype, enabled=True) if autocast else torch.autocast(device, enabled=False):
        output = model(**batch.to(device), output_hidden_states=True, return_state=True)
        with torch.no_grad():
            inferred = model(**batch).last_hidden_state
    assert output.state.cell.dtype == torch.float32
    actual = with_gradients([layer.float().cpu() for layer in output.hidden_states], list(model.parameters()))
    for mine, plain in zip([inferred, *actual], [expected[2], *expected], strict=True):
        cosine = F.cosine_similarity(mine.cpu().double().flatten(), plain.double().flatten(), dim=0)
        assert cosine > (0.9999 if how == "float32" else 0.99)


def test_the_time_loop_never_reads_a_value():
    """Tensors on the meta device have none, so anything that would make a GPU wait for the host fails here."""
    layer = Lstm(6, 12, 5, Clips(3, 3)).to("meta")
    inputs = torch.empty(6, 6, device="meta", requires_grad=True)
    layer(inputs, [3, 2, 1])[0].sum().backward()
    assert inputs.grad.shape == (6, 6)
    with torch.no_grad():
        assert layer(inputs, [3, 2, 1])[0].shape == (6, 5)
