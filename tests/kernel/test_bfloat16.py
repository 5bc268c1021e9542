"""The kernel's rounding of its factors, which pre-training and the engine ask for."""

import pickle

import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from kernel_settings import running_on
from running import assert_close

from modeling_elmo import Predictor
from modeling_elmo.engine.layers import Linear
from modeling_elmo.inference.engine_head import EngineHead
from modeling_elmo.kernel import instruction_sets, kernel_in_bfloat16
from modeling_elmo.model.elmo_lstm import Lstm

with_bfloat16 = pytest.mark.parametrize("name", [found.name for found in instruction_sets() if found.has_bfloat16])
sizes = st.integers(1, 20) | st.sampled_from([63, 64, 65, 255, 256, 257, 531])


def near_bfloat16(*shape):
    """Floats a little to either side of a bfloat16, and so far from a tie."""
    return torch.randn(shape).bfloat16().float() * (1 + (torch.rand(shape) - 0.5) / 512)


@with_bfloat16
@given(rows=st.integers(49, 200), depth=sizes, outputs=sizes, is_transposed=st.booleans(), threads=st.integers(1, 3))
@example(60, 0, 5, False, 1)
def test_factors_are_rounded_and_sums_are_not(name, rows, depth, outputs, is_transposed, threads):
    torch.manual_seed(rows)
    inputs, weight, bias = near_bfloat16(rows, depth), near_bfloat16(outputs, depth), torch.randn(outputs)
    inputs[1, -1:] = torch.tensor(-1, dtype=torch.int32).view(torch.float32)  # the NaN with every bit set
    expected = inputs.bfloat16().double() @ weight.bfloat16().double().T + bias
    with running_on(name, threads) as kernel, kernel_in_bfloat16():
        actual = kernel.multiply(inputs, weight.T.contiguous().T if is_transposed else weight, bias)
    torch.testing.assert_close(actual.double(), expected, rtol=0, atol=1e-4, equal_nan=True)


@with_bfloat16
@given(input_size=sizes, cell_size=sizes, projection_size=sizes, threads=st.integers(1, 3))
def test_an_lstm_and_its_gradient_stay_close(name, input_size, cell_size, projection_size, threads):
    torch.manual_seed(cell_size)
    lstm, batch_sizes = Lstm(input_size, cell_size, projection_size), [70, 70, 50, 9, 2]
    inputs = torch.randn(sum(batch_sizes), input_size, requires_grad=True)

    def results(rounds):
        with running_on(name, threads), kernel_in_bfloat16(rounds):
            outputs, _, _ = lstm(inputs, batch_sizes)
            return outputs, *torch.autograd.grad(outputs.square().sum(), [inputs, *lstm.parameters()])

    for rounded, exact in zip(results(True), results(False), strict=True):
        assert 0 < (rounded - exact).norm() < 0.05 * exact.norm()


@pytest.mark.parametrize("name", [found.name for found in instruction_sets() if not found.has_bfloat16])
def test_any_other_instruction_set_stays_exact(name):
    inputs, weight = torch.randn(60, 30), torch.randn(20, 30)
    with running_on(name) as kernel:
        exact = kernel.multiply(inputs, weight)
        with kernel_in_bfloat16():
            assert torch.equal(kernel.multiply(inputs, weight), exact)


@with_bfloat16
@given(rows=st.integers(1, 30), depth=sizes, outputs=sizes | st.just(256))
def test_the_engine_rounds_its_weights_as_the_kernel_rounds_the_inputs(name, rows, depth, outputs):
    torch.manual_seed(rows)
    inputs, weight = near_bfloat16(rows, depth), near_bfloat16(outputs, depth)
    expected = inputs.bfloat16().double() @ weight.bfloat16().double().T
    with running_on(name):
        layer = Linear(weight.numpy(), precision="bfloat16")
        for each in (layer, pickle.loads(pickle.dumps(layer))):
            assert_close(each(inputs.numpy()), expected, 1e-4)


@with_bfloat16
def test_a_tagger_runs_in_the_engine_in_bfloat16(name):
    with running_on(name):
        rounded, exact = (Predictor.from_pretrained("ner", precision=each) for each in ("bfloat16", "float32"))
        (found,), (expected,) = (tagger("we saw jordan there")["entities"] for tagger in (rounded, exact))
    assert isinstance(rounded.backend, EngineHead)
    assert 0 < abs(found["score"] - expected["score"]) < 0.01
