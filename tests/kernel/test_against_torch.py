"""The kernel against torch in float64, on every instruction set that this processor has."""

import copy

import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from kernel_settings import multiply_by_panels, on_each_instruction_set, running_on
from torch.nn import functional as F

from modeling_elmo.model.elmo_crf import Crf
from modeling_elmo.model.elmo_ids import FILLER
from modeling_elmo.model.elmo_lstm import Lstm, run_side_by_side
from modeling_elmo.model.elmo_recurrence import Clips
from modeling_elmo.model.elmo_token_encoder import CharacterCnn

pytestmark = on_each_instruction_set

seeds = st.integers(0, 1 << 16)
thread_counts = st.sampled_from([1, 2, 3, 5])
# On each side of the sizes of a vector, a tile, a panel and a block.
sizes = st.integers(1, 20) | st.sampled_from([31, 48, 49, 63, 64, 65, 191, 193, 256, 257, 530])
faults = st.sampled_from([None, None, None, torch.nan])


def assert_agree(actual, expected, tolerance=2e-5):
    """Each to within a share of its largest value, and with NaN in the same places."""
    for ours, exact in zip(actual, expected, strict=True):
        largest = max([1.0, *exact.nan_to_num(0, 0, 0).abs().flatten().topk(min(1, exact.numel())).values.tolist()])
        torch.testing.assert_close(ours.double(), exact.double(), rtol=0, atol=tolerance * largest, equal_nan=True)


def with_gradients(results, sources):
    """The results, and the gradients of a fixed random function of them."""
    generator = torch.Generator().manual_seed(1)
    loss = sum((result * torch.randn(result.shape, generator=generator)).sum() for result in results)
    return [*results, *torch.autograd.grad(loss, sources)]


def spoil(tensor, fault):
    if fault is not None and tensor.numel():
        tensor[tuple(torch.randint(size, ()) for size in tensor.shape)] = fault
    return tensor


LAYOUTS = {
    "contiguous": lambda matrix: matrix,
    "transposed": lambda matrix: matrix.T.contiguous().T,
    "with gaps": lambda matrix: matrix.repeat_interleave(2, dim=1)[:, ::2],
    "part of a wider one": lambda matrix: F.pad(matrix, (1, 2))[:, 1:-2],
}
layouts = st.sampled_from(list(LAYOUTS))


@given(
    shape=st.tuples(*[st.just(0) | sizes] * 3),
    input_layout=layouts,
    weight_layout=layouts | st.sampled_from(["panels", "halves"]),
    has_bias=st.booleans(),
    fault=faults | st.just(torch.inf),
    threads=thread_counts,
)
@example((1, 300, 256), "contiguous", "panels", True, None, 1)  # one row goes through several panels at once
@example((20, 1100, 1030), "contiguous", "panels", True, None, 2)  # too many weights for the cache
@example((1, 300, 256), "contiguous", "halves", True, None, 1)
@example((40, 1100, 1030), "contiguous", "halves", True, None, 2)
def test_multiplication(name, shape, input_layout, weight_layout, has_bias, fault, threads):
    rows, depth, outputs = shape
    torch.manual_seed(sum(shape))
    inputs, weight, bias = spoil(torch.randn(rows, depth), fault), torch.randn(outputs, depth), torch.randn(outputs)
    weight = weight.half().float() if weight_layout == "halves" else weight
    expected = inputs.double() @ weight.double().T + (bias if has_bias else 0)
    with running_on(name, threads) as kernel:
        if weight_layout in LAYOUTS:
            laid_out = LAYOUTS[input_layout](inputs), LAYOUTS[weight_layout](weight)
            actual = kernel.multiply(*laid_out, bias if has_bias else None)
        else:
            actual = multiply_by_panels(inputs, weight, bias if has_bias else None)
    assert_agree([actual], [expected])


def rounded(rows, largest):
    scales = rows.abs().amax(1, keepdim=True).clamp(min=1e-20) / largest
    return ((rows / scales).round() * scales).double()


@given(shape=st.tuples(st.just(0) | sizes, sizes | st.just(1030), sizes), fault=faults, threads=thread_counts)
@example((1, 2100, 256), None, 1)
def test_multiplication_in_int8(name, shape, fault, threads):
    rows, depth, outputs = shape
    torch.manual_seed(sum(shape))
    inputs, bias = torch.randn(rows, depth) * torch.randint(3, (rows, 1)), torch.randn(outputs)  # some rows are zero
    weight = torch.randn(outputs, depth)
    spoil(inputs, fault)
    with running_on(name, threads) as kernel:
        expected = rounded(inputs, 127) @ rounded(weight, kernel.instruction_set.largest_weight).T + bias
        assert_agree([multiply_by_panels(inputs, weight, bias, "int8")], [expected])


@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_integers_do_not_overflow(name, sign):
    with running_on(name):
        products = multiply_by_panels(torch.full((2, 4096), sign * 1.0), torch.ones(3, 4096), precision="int8")
    assert_agree([products], [torch.full((2, 3), sign * 4096)])


@st.composite
def layers(draw):
    """The sizes of an LSTM, and the rows of each step. Large cells and many rows don't come together, to save time."""
    has_many_rows = draw(st.booleans())
    widths = st.integers(1, 20) | st.just(33) if has_many_rows else sizes
    rows = sizes if has_many_rows else st.integers(1, 8)
    batch_sizes = sorted(draw(st.lists(rows, max_size=6)), reverse=True)
    return draw(widths), draw(widths), draw(st.none() | widths), batch_sizes


def lstms_and_sources(layer, clips, directions, distinct_inputs=None):
    input_size, cell_size, projection_size, batch_sizes = layer
    lstms = [Lstm(input_size, cell_size, projection_size, clips) for _ in range(directions)]
    rows = max(batch_sizes, default=0) + 1  # the last is an empty sentence
    shapes = (distinct_inputs or sum(batch_sizes), input_size), (rows, lstms[0].output_size), (rows, cell_size)
    return lstms, [[torch.randn(shape) for shape in shapes] for _ in lstms]


def run_lstms(lstms, sources, batch_sizes, indexes, dtype, with_gradient=False):
    lstms = [copy.deepcopy(lstm).to(dtype) for lstm in lstms]
    sources = [[part.to(dtype, copy=True).requires_grad_(with_gradient) for part in parts] for parts in sources]
    inputs, states = [parts[0] for parts in sources], [tuple(parts[1:]) for parts in sources]
    with torch.set_grad_enabled(with_gradient):
        results = [part for parts in run_side_by_side(lstms, inputs, batch_sizes, states, indexes) for part in parts]
    weights = [weight for lstm in lstms for weight in lstm.parameters()]
    return with_gradients(results, sum(sources, weights)) if with_gradient else results


all_clips = st.sampled_from([Clips(None, None), Clips(0.7, None), Clips(0.7, 0.3)])


@given(layers(), all_clips, st.integers(1, 2), st.none() | sizes, faults, thread_counts, seeds)
@example((40, 300, 70, [1] * 200), Clips(3, 3), 2, 9, None, 5, 0)  # one sentence, shared by several threads
def test_lstm(name, layer, clips, directions, distinct_inputs, fault, threads, seed):
    torch.manual_seed(seed)
    batch_sizes = layer[-1]
    lstms, sources = lstms_and_sources(layer, clips, directions, distinct_inputs)
    indexes = [distinct_inputs and torch.randint(distinct_inputs, (sum(batch_sizes),)) for _ in lstms]
    spoil(sources[0][0], fault)
    expected = run_lstms(lstms, sources, batch_sizes, indexes, torch.float64)
    with running_on(name, threads):
        assert_agree(run_lstms(lstms, sources, batch_sizes, indexes, torch.float32), expected)


@given(layers().filter(lambda layer: layer[-1]), all_clips, st.integers(1, 2), thread_counts, seeds)
@example((9, 40, 17, [150, 100, 50, 50] + [20] * 20), Clips(None, None), 2, 3, 0)  # several blocks
def test_lstm_gradient(name, layer, clips, directions, threads, seed):
    torch.manual_seed(seed)
    arguments = *lstms_and_sources(layer, clips, directions), layer[-1], [None] * directions
    expected = run_lstms(*arguments, torch.float64, with_gradient=True)
    with running_on(name, threads):
        assert_agree(run_lstms(*arguments, torch.float32, with_gradient=True), expected)


def test_nan_reaches_the_gradient(name):
    """Or a run that has diverged would go on unnoticed."""
    lstms, sources = lstms_and_sources((5, 7, 3, [2, 2, 1]), Clips(3, 3), directions=1)
    sources[0][0][2, 1] = torch.nan
    with running_on(name):
        *_, d_inputs, _, _ = run_lstms(lstms, sources, [2, 2, 1], [None], torch.float32, with_gradient=True)
    assert d_inputs.isnan().all(1).tolist() == [True, False, True, False, True]  # the first sentence's slots


def test_gates_saturate(name):
    lstms, sources = lstms_and_sources((1, 40, None, [6]), Clips(None, None), directions=1)
    sources[0][0] = torch.tensor([[-1e30], [-1e4], [-90], [90], [1e4], [1e30]])
    expected = run_lstms(lstms, sources, [6], [None], torch.float64)
    with running_on(name):
        assert_agree(run_lstms(lstms, sources, [6], [None], torch.float32), expected)


@given(
    filters=st.lists(st.tuples(st.integers(1, 7), sizes), min_size=1, max_size=3),
    lengths=st.lists(st.integers(0, 12), max_size=9),
    fault=faults,
    threads=thread_counts,
)
@example([(1, 65), (7, 257)], [12, 3, 0, 7] * 60, None, 3)  # enough work to share
def test_character_cnn_and_its_gradient(name, filters, lengths, fault, threads):
    torch.manual_seed(len(lengths))
    cnn = CharacterCnn(FILLER + 1, 5, filters, activation="tanh")
    cnn.reset_parameters()
    is_filler = torch.arange(12) >= torch.tensor(lengths, dtype=torch.long)[:, None]
    char_ids = torch.randint(9, (len(lengths), 12)).masked_fill(is_filler, FILLER)
    spoil(cnn.embedding.data[:9], fault)

    exact = copy.deepcopy(cnn).double()
    letters = exact.embedding[char_ids].transpose(1, 2)
    pooled = torch.cat([F.conv1d(letters, group.transpose(1, 2)).amax(2) for group in exact.filters], dim=1)
    expected = [(pooled + exact.bias).tanh()]
    with running_on(name, threads):
        with torch.no_grad():
            assert_agree([cnn(char_ids)], expected)
        if lengths and fault is None:
            actual = with_gradients([cnn(char_ids)], list(cnn.parameters()))
            assert_agree(actual, with_gradients(expected, list(exact.parameters())))


@given(
    tags=st.sampled_from(
        [["O"], ["O", "B-X", "I-X"], ["O", *(f"{mark}-{kind}" for mark in "BIES" for kind in "XYZW")]]
    ),
    lengths=st.lists(st.integers(0, 9), max_size=5),
    has_ties=st.booleans(),
    fault=faults,
    threads=thread_counts,
    seed=seeds,
)
@example(["O", "B-X", "I-X"], [9, 4] * 2000, False, None, 3, 0)  # enough work to share
def test_crf_decoding(name, tags, lengths, has_ties, fault, threads, seed):
    torch.manual_seed(seed)
    crf, scores = Crf(tags, learned=not has_ties), torch.randn(len(lengths), 9, len(tags))
    if has_ties:
        scores.round_()
    else:
        crf.transitions.data.normal_()
    mask = torch.arange(9) < torch.tensor(lengths, dtype=torch.long)[:, None]
    spoil(scores[:1, : sum(lengths[:1])], fault)

    with running_on("off"):
        expected = crf.max_marginals(scores, mask)
    with running_on(name, threads):
        actual = crf.max_marginals(scores, mask)
    is_spoilt = (expected.isnan().any(2) & mask).any(1)
    assert torch.equal((actual.isnan().any(2) & mask).any(1), is_spoilt)
    words = mask & ~is_spoilt[:, None]
    assert torch.equal(actual[words].argmax(1), expected[words].argmax(1))
    torch.testing.assert_close(actual[words], expected[words], rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("scale", [1, 30, 3000])  # the last is beyond the kernel, which then leaves it to torch
def test_crf_loss_and_its_gradient(name, scale):
    torch.manual_seed(0)
    crf, scores = Crf(["O", "B-X", "I-X"]), (scale * torch.randn(3, 4, 3)).requires_grad_()
    crf.transitions.data.normal_()
    mask = torch.arange(4) < torch.tensor([[4], [1], [3]])
    labels = torch.tensor([[1, 2, -100, 0], [1, 0, 0, 0], [-100, 2, 1, 0]])

    def loss_and_gradients(setting):
        with running_on(setting):
            losses = crf(scores, mask, labels)
            return losses, *torch.autograd.grad(losses @ torch.tensor([1.0, 2.0, 3.0]), [scores, crf.transitions])

    torch.testing.assert_close(loss_and_gradients(name), loss_and_gradients("off"), rtol=1e-4, atol=1e-4 * scale)
