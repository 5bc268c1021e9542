"""Short ways to run a model, for tests."""

import json

import numpy as np
import pytest
import torch
from hypothesis import strategies as st
from transformers import AutoModel, AutoTokenizer

from modeling_elmo import Embedder

SENTENCES = [
    ["The", "bank", "of", "the", "river", "is", "the", "bank", "."],
    ["Go"],
    [],
    ["naïve", "中文", "🙂", "x" * 44, "y" * 47, "z" * 80, "é" * 30],
    ["The", "bank", "."],
]

words = st.one_of(st.sampled_from(["the", "bank", "."]), st.text(max_size=12), st.text("ab", min_size=40, max_size=60))
sentences = st.lists(words, max_size=9)


def encode(tokenizer, batch, **options):
    return tokenizer(batch, is_split_into_words=True, padding=True, return_tensors="pt", **options)


@torch.no_grad()
def layers_of(model, tokenizer, batch, **options):
    """Each sentence's (L + 1, T + 2, 2P), without its padding."""
    inputs = encode(tokenizer, batch, **options).to(model.device)
    layers = torch.stack(model(**inputs, output_hidden_states=True).hidden_states, dim=1)
    return [rows[:, mask.bool()] for rows, mask in zip(layers, inputs["attention_mask"], strict=True)]


def assert_close(actual, expected, tolerance=1e-5):
    if isinstance(actual, list | tuple):
        for pair in zip(actual, expected, strict=True):
            assert_close(*pair, tolerance)
    else:
        actual, expected = (torch.as_tensor(values).detach().cpu().double() for values in (actual, expected))
        torch.testing.assert_close(actual, expected, atol=tolerance, rtol=0)


def nearly(result):
    """To compare a result with: torch rounds a text's scores differently in a batch of another shape."""
    if isinstance(result, dict):
        return {key: nearly(value) for key, value in result.items()}
    if isinstance(result, list):
        return list(map(nearly, result))
    return pytest.approx(result, abs=1e-5) if isinstance(result, float) else result


def assert_matches_reference(folder, source, tolerance=1e-5):
    """The model in `folder` gives the outputs that the original tool stored in `source`, by both ways in."""
    batch = json.loads((source / "sentences.json").read_text("utf-8"))
    expected = [np.load(source / "expected.npz")[str(i)] for i in range(len(batch))]
    layers = layers_of(AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder), batch)
    assert_close([rows[:, 1:-1] for rows in layers], expected, tolerance)
    assert_close(Embedder.from_pretrained(folder).embed(batch, "all"), expected, tolerance)
