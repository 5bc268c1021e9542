from itertools import pairwise, product

import pytest
import torch
from running import SENTENCES, assert_close, encode
from transformers import AutoModelForPreTraining, AutoModelForTokenClassification, AutoTokenizer

from modeling_elmo import ScalarMix
from modeling_elmo.model import modeling_elmo_bilm
from modeling_elmo.model.elmo_crf import Crf
from modeling_elmo.model.elmo_layers import BiLstm
from modeling_elmo.model.elmo_transitions import allowed_transitions

TAGS = ["O", "B-X", "I-X", "B-Y", "I-Y"]
HEADS = [{"tagger": tagger, "use_crf": crf} for tagger in ("linear", "bilstm") for crf in (False, True)]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def tagger(model_dir, **settings):
    return AutoModelForTokenClassification.from_pretrained(
        model_dir, id2label=dict(enumerate(TAGS)), head_size=16, **settings
    )


def test_scalar_mix_is_the_papers_equation():
    mix, layers = ScalarMix(2, l2=0.5), torch.randn(2, 3, 4)
    assert_close(mix(layers), layers.mean(0))
    mix.load_state_dict({"weights": torch.tensor([1.0, 3.0]).log(), "gamma": torch.tensor([2.0])})
    assert_close(mix.normalized_weights, [0.25, 0.75])
    assert_close(mix(tuple(layers)), 0.5 * layers[0] + 1.5 * layers[1])
    assert_close(mix.penalty, 0.5 * 1.0986123**2)
    with pytest.raises(ValueError, match="2 weights, but got 3 layers"):
        mix(layers[0])


def test_the_mixs_layer_norm_is_per_token_and_its_dropout_only_in_training():
    mix, layer = ScalarMix(1, layer_norm=True, dropout=0.5), 3 * torch.randn(4, 5, 64) + 1
    assert 0.4 < (mix([layer]) == 0).float().mean() < 0.6
    expected = (layer - layer.mean(2, keepdim=True)) / layer.std(2, correction=0, keepdim=True)
    assert_close(mix.eval()([layer]), expected)


def test_the_task_bilstm_is_torchs():
    ours, theirs = BiLstm(4, 6, 2, dropout=0), torch.nn.LSTM(4, 6, 2, bidirectional=True)
    weights = {}
    for suffix, stack in (("", ours.forward_layers), ("_reverse", ours.backward_layers)):
        for i, lstm in enumerate(stack):
            weights |= {
                f"weight_ih_l{i}{suffix}": lstm.from_input.weight,
                f"bias_ih_l{i}{suffix}": lstm.from_input.bias,
            }
            weights |= {f"weight_hh_l{i}{suffix}": lstm.from_hidden.weight, f"bias_hh_l{i}{suffix}": torch.zeros(24)}
    theirs.load_state_dict(weights)
    words = torch.randn(7, 4)
    assert_close(ours(words, torch.tensor([2, 0, 5])), torch.cat([theirs(part)[0] for part in words.split([2, 5])]))


def test_an_emission_window_reads_the_word_before_but_not_the_row_before(model_dir):
    model = tagger(model_dir, tagger="linear", elmo_at="none", task_char_filters=8, emission_window=2)
    batch = encode(AutoTokenizer.from_pretrained(model_dir), [["a", "b", "c"], ["x", "b", "c"], ["a"]])
    first, second, third = model(**batch, output_emissions=True).emissions[:, 1:]
    assert not torch.allclose(first[1], second[1])
    assert_close(first[2], second[2])
    assert_close(first[0], third[0])


def is_iob2(path):
    return all(b[0] != "I" or a[1:] == b[1:] for a, b in pairwise(["O", *(TAGS[i] for i in path)]))


@torch.no_grad()
def test_crf_agrees_with_brute_force():
    crf, scores, lengths = Crf(TAGS), torch.randn(4, 4, 5), [4, 1, 3, 0]
    crf.transitions.normal_()
    mask = torch.arange(4) < torch.tensor(lengths)[:, None]
    labels = torch.tensor([[1, 2, 0, 3], [3, 0, 0, 0], [0, -100, 4, 0], [0, 0, 0, 0]])
    losses, marginals = crf(scores, mask, labels), crf.max_marginals(scores, mask)
    assert losses[3] == 0
    for row, length in enumerate(lengths[:3]):
        paths = torch.tensor([path for path in product(range(5), repeat=length) if is_iob2(path)])
        edged = torch.nn.functional.pad(paths, (1, 1), value=5)
        totals = scores[row, range(length), paths].sum(1) + crf.transitions[edged[:, :-1], edged[:, 1:]].sum(1)
        agree = ((paths == labels[row, :length]) | (labels[row, :length] == -100)).all(1)
        assert_close(losses[row], totals.logsumexp(0) - totals[agree].logsumexp(0))
        assert torch.equal(marginals[row, :length].argmax(1), paths[totals.argmax()])
        for t in range(length):
            assert_close(marginals[row, t, 3], totals[paths[:, t] == 3].max() - totals.max())


def test_crf_decodes_legally_even_among_ties():
    tags = TAGS[::-1]
    scores = torch.randint(2, (300, 6, 5)).float()
    paths = Crf(tags).max_marginals(scores, torch.ones(300, 6, dtype=torch.bool)).argmax(2)
    assert all(is_iob2([4 - i for i in path]) for path in paths.tolist())


def test_legal_moves_by_scheme():
    def allowed(tags):
        names = [*tags, "|"]
        return {
            a + b
            for a, row in zip(names, allowed_transitions(tags), strict=True)
            for b, ok in zip(names, row, strict=True)
            if ok
        }

    closed, opening = "OES|", "OBS|"
    assert allowed(list("OBIES")) == {"BI", "BE", "II", "IE", *map("".join, product(closed, opening))}
    assert len(allowed(["NOUN", "I"])) == 9
    assert "OI-X" in allowed(["O", "I-X"])


def test_crf_refuses_illegal_labels():
    with pytest.raises(ValueError, match=r"O I-X\. Labels must be IOB2"):
        Crf(TAGS)(torch.zeros(1, 2, 5), torch.ones(1, 2, dtype=torch.bool), torch.tensor([[0, 2]]))


@pytest.mark.parametrize("head", HEADS, ids=str)
def test_taggers_learn_ignore_padding_and_survive_saving(head, model_dir, tokenizer, tmp_path):
    model = tagger(model_dir, mix_dropout=0.0, head_dropout=0.0, mix_layer_norm=True, **head).train()
    words = [["Ann", "Lee", "saw", "Rome"], ["go"], []]
    labels = torch.tensor([[-100, 1, 2, 0, 3, -100], [-100, 0, -100, -100, -100, -100], [-100] * 6])
    batch, optimizer = encode(tokenizer, words), torch.optim.Adam(model.parameters(), 0.05)
    for _ in range(60):
        optimizer.zero_grad()
        model(**batch, labels=labels).loss.backward()
        optimizer.step()
    logits = model.eval()(**batch).logits
    assert torch.equal(logits.argmax(2)[labels >= 0], labels[labels >= 0])

    left = encode(tokenizer, [SENTENCES[0], words[0]], padding_side="left")
    assert_close(model(**left).logits[1, -6:], logits[0], 1e-4)
    assert model(**encode(tokenizer, [[]]), labels=labels[2:, :2]).loss == 0

    model.save_pretrained(tmp_path)
    loaded = AutoModelForTokenClassification.from_pretrained(tmp_path)
    assert loaded.mix.gamma != 1
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), atol=0, rtol=0)
    assert torch.equal(loaded(**batch).logits, logits)


def test_a_new_head_starts_from_sane_values(model_dir, model, tokenizer):
    new = tagger(model_dir, tagger="bilstm", use_crf=True)
    assert new.mix.gamma.tolist() == [1]
    assert not new.mix.weights.any()
    assert not new.crf.transitions.any()
    assert new.bilstm.forward_layers[0].from_input.bias.tolist() == [0] * 16 + [1] * 16 + [0] * 32
    assert all(
        0.001 < weight.std() < 0.5
        for name, weight in new.named_parameters()
        if name.endswith(".weight") and "elmo" not in name
    )
    torch.testing.assert_close(new.elmo.state_dict(), model.state_dict(), atol=0, rtol=0)


def test_the_bilm_is_frozen_until_it_is_unfrozen(model_dir, tokenizer):
    def reaches_bilm(model):
        batch = encode(tokenizer, SENTENCES)
        model(**batch, labels=torch.zeros_like(batch["input_ids"])).loss.backward()
        assert model.mix.weights.grad.any()
        return {weight.grad is not None for weight in model.elmo.parameters()}

    model = tagger(model_dir)
    assert reaches_bilm(model) == {False}
    model.freeze_bilm(False)
    assert reaches_bilm(model) == {True}
    assert reaches_bilm(tagger(model_dir, freeze_bilm=False)) == {True}


def test_torch_compile_leaves_the_loops_alone(model_dir, tokenizer):
    model, batch = tagger(model_dir, tagger="bilstm"), encode(tokenizer, SENTENCES)
    assert_close(torch.compile(model, backend="eager")(**batch).logits, model(**batch).logits)


def test_lambda_joins_the_loss(model_dir, tokenizer):
    model, batch = tagger(model_dir, mix_l2=0.25), encode(tokenizer, SENTENCES)
    labels = torch.zeros_like(batch["input_ids"])
    before = model(**batch, labels=labels).loss
    model.mix.weights.data += 2  # the same shares
    assert_close(model(**batch, labels=labels).loss - before, 0.25 * 12)


def test_language_model_scores_each_word_from_its_neighbours_states(trained_dir, monkeypatch):
    monkeypatch.setattr(modeling_elmo_bilm, "_PIECE_ROWS", 3)
    monkeypatch.setattr(modeling_elmo_bilm, "_PIECE_WORDS", 7)
    model, tokenizer = AutoModelForPreTraining.from_pretrained(trained_dir), AutoTokenizer.from_pretrained(trained_dir)
    texts = [["the", "shy", "gnu", "."], ["cat"]]
    expected = []
    for words in texts:
        alone = encode(tokenizer, [words])
        ids, (forward, backward) = alone["input_ids"][0], model.elmo(**alone).last_hidden_state[0].chunk(2, dim=1)
        pairs = ((forward[:-1], ids[1:]), (backward[1:], ids[:-1]))
        expected.append(
            [model.softmax(states).log_softmax(1)[range(len(targets)), targets] for states, targets in pairs]
        )
    plain_loss = -sum(torch.cat(direction).mean() for direction in zip(*expected, strict=True))

    batch = encode(tokenizer, texts, padding_side="left")
    output = model(**batch, labels=batch["input_ids"])
    assert_close([output.log_probs[0, 1:, 0], output.log_probs[0, :-1, 1]], expected[0])
    assert_close(output.loss, plain_loss)
    weights = list(model.parameters())
    assert_close(torch.autograd.grad(output.loss, weights), torch.autograd.grad(plain_loss, weights), 1e-4)
    assert_close(model(**batch).logits[0, 2].log_softmax(1)[:, batch["input_ids"][0, 2]], output.log_probs[0, 2])


def test_a_converted_model_says_that_it_has_no_softmax(model_dir):
    with pytest.raises(ValueError, match="no softmax"):
        AutoModelForPreTraining.from_pretrained(model_dir)
