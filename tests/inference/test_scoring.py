import json

import numpy as np
import pytest
from running import assert_close, encode

from modeling_elmo import Scorer


@pytest.fixture(scope="module")
def scorer(trained_dir):
    return Scorer.from_pretrained(trained_dir, device="cpu")


def test_scores_line_up_with_their_words(scorer):
    words = ["the", "gnu", "cat", "."]
    score, empty = scorer.score([words, ""])
    batch = encode(scorer.tokenizer, [words])
    table, ids = scorer.model(**batch).logits[0].log_softmax(2), batch["input_ids"][0]
    assert_close(score.forward, table[[1, 2, 3, 4, 5], 0, ids[[1, 2, 3, 4, 5]]])
    assert_close(score.backward, table[[1, 2, 3, 4, 0], 1, ids[[1, 2, 3, 4, 0]]])
    assert score.unknown == [False, True, False, False]
    assert empty.forward.shape == (1,)


def test_each_direction_expects_what_its_side_implies(scorer):
    expected = scorer.likeliest("the old cat moos at grass .", 2)
    assert expected[3]["forward"][0][0] == "purrs"  # after "cat"
    assert expected[2]["backward"][0][0] == "cow"  # before "moos"
    (score,) = scorer.score(["the old cat purrs"])
    assert_close(expected[3]["forward"][0][1], score.forward[3])


def test_perplexity_counts_every_word_and_a_closing_marker(elmo, scorer, trained_dir, tmp_path):
    (tmp_path / "a").write_text("the shy owl hoots.\n\nthe gnu\n")
    result = json.loads(elmo("perplexity", tmp_path / "a", "--model", trained_dir, "--json"))
    scores = list(scorer.score(["the shy owl hoots .", "the gnu"]))
    forward, backward = np.exp(-np.hstack([[s.forward, s.backward] for s in scores]).mean(1))
    wanted = {
        "forward": forward,
        "backward": backward,
        "mean": (forward + backward) / 2,
        "tokens": 9,
        "unknown_rate": 1 / 7,
    }
    assert result == pytest.approx(wanted, rel=1e-5)
    assert "8 predictions" in elmo("perplexity", tmp_path / "a", "--model", trained_dir, "--pretokenized")

    options = ["perplexity", tmp_path / "a", "--model", trained_dir, "--by"]
    records = [json.loads(line) for line in elmo(*options, "word", "--json").splitlines()]
    assert_close(records[2]["backward_by_word"], scores[1].backward)
    assert elmo(*options, "sentence").splitlines()[3].split("\t")[1::2] == [f"{scores[1].forward.sum():.3f}", "the gnu"]
    assert elmo(*options, "word", "--likeliest", 1).splitlines()[4].split("\t")[3:5] == ["hoots", "hoots"]


def test_no_softmax_and_no_words_are_said_so(elmo, model_dir, trained_dir, scorer, tmp_path):
    (tmp_path / "a").write_text("\n \n")
    assert "no words in" in elmo("perplexity", tmp_path / "a", "--model", trained_dir, fails=True)
    assert "has no softmax" in elmo("perplexity", tmp_path / "a", "--model", model_dir, fails=True)
    for part in (scorer.model.elmo, scorer.tokenizer):
        part.save_pretrained(tmp_path / "base")
    assert "has no softmax" in elmo("perplexity", tmp_path / "a", "--model", tmp_path / "base", fails=True)
