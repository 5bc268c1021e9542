"""The C functions refuse every array that they could read or write out of bounds."""

import numpy as np
import pytest
from kernel_settings import needs_kernel

from modeling_elmo.kernel.extension import compiled

pytestmark = needs_kernel

MACHINE = ("plain", 2, False)


def floats(*shape):
    return np.ones(shape, np.float32)


def multiplication():
    return {"inputs": floats(3, 5), "weight": floats(7, 5), "bias": floats(7), "outputs": floats(3, 7)}


def lstm():
    weights = {"w": floats(24, 4), "u": floats(24, 2), "v": floats(2, 6)}
    return {"inputs": floats(5, 4), "hidden": floats(3, 2), "cell": floats(3, 6), "outputs": floats(5, 2), **weights}


def lstm_forward():
    return lstm() | {"bias": floats(24), "index": np.arange(5), "batch_sizes": np.array([3, 2])}


def lstm_with_word_sums():
    return lstm_forward() | {"bias": floats(2, 24), "bias_index": np.arange(5) % 2, "output_index": np.arange(5)}


def lstm_backward():
    gradients = {f"d_{name}": lstm()[name] for name in ("inputs", "hidden", "cell", "outputs", "v")}
    tape = {"gates": floats(5, 24), "cells": floats(5, 6)}
    return lstm() | gradients | tape | {"d_wub": floats(7, 24), "batch_sizes": np.array([3, 2])}


def convolution():
    words = {"groups": np.array([[1, 2], [3, 4]]), "characters": np.zeros((2, 5), np.int64)}
    return words | {"table": floats(3, 14), "responses": floats(2, 6), "winners": np.zeros((2, 6), np.int32)}


def lattice():
    return {"scores": floats(2, 4, 3), "lengths": np.array([4, 1]), "moves": floats(4, 4), "marginals": floats(2, 4, 3)}


def sums():
    rows = {name: np.zeros((5, 4)) for name in ("before", "after")}
    return {"weights": np.ones((5, 3)), "lengths": np.array([4, 1]), "moves": np.ones((4, 4)), **rows}


def call_layer(function):
    return lambda batch_sizes, **direction: function(MACHINE, batch_sizes, 3, 3, (direction,))


# For each function: arrays that fit, how to call it, and one array that it writes.
CALLS = {
    "multiply": (multiplication, lambda **arrays: compiled.multiply(MACHINE, *arrays.values()), "outputs"),
    "lstm": (lstm_forward, compiled and call_layer(compiled.lstm), "cell"),
    "lstm with word sums": (lstm_with_word_sums, compiled and call_layer(compiled.lstm), "hidden"),
    "lstm_backward": (lstm_backward, compiled and call_layer(compiled.lstm_backward), "d_wub"),
    "convolve": (convolution, lambda **arrays: compiled.convolve(MACHINE, *arrays.values()), "winners"),
    "convolve_backward": (convolution, lambda **arrays: compiled.convolve_backward(MACHINE, *arrays.values()), "table"),
    "forward_backward": (sums, lambda **arrays: compiled.forward_backward(*arrays.values()), "after"),
    "max_marginals": (
        lattice,
        lambda marginals, **arrays: compiled.max_marginals(MACHINE, *arrays.values(), 0.1, marginals),
        "marginals",
    ),
}


@pytest.mark.parametrize("function", CALLS)
def test_each_array_must_have_its_type_and_shape(function):
    fitting, call, _ = CALLS[function]
    call(**fitting())
    for name, array in fitting().items():
        for wrong in (array.astype(np.complex64), array.astype(array.dtype.newbyteorder()), array.tolist()):
            with pytest.raises(TypeError, match="must be"):
                call(**fitting() | {name: wrong})
        for wrong in (array[None], array[..., :1].copy() if name != "characters" else array[:1]):
            with pytest.raises(ValueError, match=r"must|need"):
                call(**fitting() | {name: wrong})


@pytest.mark.parametrize("function", CALLS)
def test_results_need_contiguous_writable_memory(function):
    fitting, call, name = CALLS[function]
    arrays = fitting()
    with pytest.raises(ValueError, match=f"{name} must be contiguous"):
        call(**arrays | {name: arrays[name][::-1]})
    arrays[name].flags.writeable = False
    with pytest.raises(ValueError, match=f"{name} must be writable"):
        call(**arrays)


@pytest.mark.parametrize(
    ("function", "name", "values"),
    [
        ("lstm", "index", [0, 1, 2, 3, 5]),
        ("lstm", "index", [0, 1, 2, 3, -1]),
        ("lstm with word sums", "bias_index", [0, 1, 0, 1, 2]),
        ("lstm with word sums", "output_index", [0, 1, 2, 3, 5]),
        ("lstm", "batch_sizes", [2, 3]),
        ("lstm", "batch_sizes", [3, 2, 0]),
        ("convolve", "characters", [[0] * 5, [0, 0, 0, 0, 3]]),
        ("convolve", "groups", [[6, 1], [1, 8]]),
        ("max_marginals", "lengths", [5, 1]),
        ("max_marginals", "lengths", [4, -1]),
    ],
)
def test_numbers_that_point_outside_an_array(function, name, values):
    fitting, call, _ = CALLS[function]
    with pytest.raises(ValueError, match="must be from"):
        call(**fitting() | {name: np.array(values)})


def test_a_state_with_too_few_rows_and_a_winner_outside_its_word():
    with pytest.raises(ValueError, match="too few rows"):
        CALLS["lstm"][1](**lstm_forward() | {"batch_sizes": np.array([4, 1])})
    with pytest.raises(ValueError, match="outside its word"):
        CALLS["convolve_backward"][1](**convolution() | {"winners": np.full((2, 6), 3, np.int32)})


def test_an_lstms_rows_may_lie_apart_unless_it_has_a_tape():
    apart = {"inputs": floats(5, 8)[:, :4], "outputs": floats(5, 4)[:, 2:]}
    CALLS["lstm"][1](**lstm_forward() | apart)
    with pytest.raises(ValueError, match="With a tape"):
        CALLS["lstm_backward"][1](**lstm_backward() | apart)
    with pytest.raises(ValueError, match="rows of outputs must be contiguous"):
        CALLS["lstm"][1](**lstm_forward() | {"outputs": floats(5, 4)[:, ::2]})


def test_panels_of_another_width():
    with pytest.raises(ValueError, match="weight"):
        CALLS["multiply"][1](**multiplication() | {"weight": floats(1, 5, 7)})


@pytest.mark.parametrize("machine", [("avx1024", 1, False), ("plain", 0, False)])
def test_a_machine_that_this_is_not(machine):
    with pytest.raises(ValueError, match="cannot run"):
        compiled.multiply(machine, *multiplication().values())
