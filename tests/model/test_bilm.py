import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from running import SENTENCES, assert_close, encode, layers_of, sentences
from transformers import AutoModel

from modeling_elmo import ElmoConfig, ElmoModel, ElmoTokenizer


@given(batch=st.lists(sentences, min_size=1, max_size=5), side=st.sampled_from(["left", "right"]), data=st.data())
def test_vectors_ignore_batch_mates_order_padding_and_earlier_calls(model, tokenizer, batch, side, data):
    alone = [layers_of(model, tokenizer, [words])[0] for words in batch]
    order = data.draw(st.permutations(range(len(batch))))
    together = layers_of(model, tokenizer, [batch[i] for i in order], padding_side=side)
    assert_close(together, [alone[i] for i in order])


@given(words=sentences.filter(len), data=st.data())
def test_a_word_reaches_only_the_states_that_have_read_it(model, tokenizer, words, data):
    t = data.draw(st.integers(0, len(words) - 1))
    (before,), (after,) = (layers_of(model, tokenizer, [[*words[:t], word, *words[t + 1 :]]]) for word in ("a", "Zq"))
    forward, backward = (before - after).abs().chunk(2, dim=2)
    at = t + 1  # after <S>
    assert forward[:, :at].max() < 1e-5
    assert backward[:, at + 1 :].max() < 1e-5
    assert forward[1:, at + 1].max() > 1e-3
    assert backward[1:, at - 1].max() > 1e-3


@pytest.mark.parametrize("side", ["left", "right"])
def test_outputs_have_the_promised_form(model, tokenizer, side):
    batch = encode(tokenizer, SENTENCES, padding_side=side)
    output = model(**batch, output_hidden_states=True)
    assert [layer.shape for layer in output.hidden_states] == [(5, 11, 16)] * 3
    assert torch.equal(output.last_hidden_state, output.hidden_states[-1])
    assert torch.equal(*output.hidden_states[0].chunk(2, dim=2))
    assert not torch.stack(output.hidden_states)[:, batch["attention_mask"] == 0].any()
    assert list(model(**batch)) == ["last_hidden_state"]
    assert_close(model(**batch, return_dict=False), [output.last_hidden_state])
    assert_close(model(char_ids=batch["char_ids"]).last_hidden_state, output.last_hidden_state)


def test_state_continues_each_row(model, tokenizer):
    def run(batch, state=None):
        return model(**encode(tokenizer, batch, add_special_tokens=False), state=state, return_state=True)

    first, second = [["a"], ["b", "c", "d"], []], [["e", "f"], [], ["g"]]
    forward = run(second, run(first).state).state
    backward = run(first, run(second).state).state
    whole = run([a + b for a, b in zip(first, second, strict=True)]).state
    assert_close([part[:, 0] for part in forward], [part[:, 0] for part in whole])
    assert_close([part[:, 1] for part in backward], [part[:, 1] for part in whole])


def test_a_saved_start_state_is_where_sentences_start(model_dir, tokenizer, tmp_path):
    model, batch = AutoModel.from_pretrained(model_dir), encode(tokenizer, SENTENCES)
    warm = model(**encode(tokenizer, SENTENCES[:1]), return_state=True).state.detach()
    expected = model(**batch, state=warm).last_hidden_state
    assert (expected - model(**batch).last_hidden_state).abs().max() > 0.01
    model.encoder.start_hidden.copy_(warm.hidden[:, :, 0])
    model.encoder.start_cell.copy_(warm.cell[:, :, 0])
    model.save_pretrained(tmp_path)
    assert_close(AutoModel.from_pretrained(tmp_path)(**batch).last_hidden_state, expected)


@pytest.mark.parametrize(("batch", "shape"), [([], (0, 0, 16)), ([[], []], (2, 0, 16))])
def test_no_words_give_no_vectors(model, tokenizer, batch, shape):
    assert model(**encode(tokenizer, batch, add_special_tokens=False)).last_hidden_state.shape == shape


def test_word_ids_and_characters_together_and_later_ids_as_unknown():
    tokenizer = ElmoTokenizer(["cat", "dog"], alphabet="catdog")
    config = ElmoConfig.from_preset("mini", word_embedding_size=4, vocab_size=5, num_characters=269)
    model = ElmoModel(config)
    (before,) = layers_of(model, tokenizer, [["cat", "god", "cot"]])
    tokenizer.add_tokens(["god"])
    assert_close(layers_of(model, tokenizer, [["cat", "god", "cot"]]), [before])

    batch = encode(tokenizer, [["cat", "cat"]])
    batch["input_ids"][0, 2] = 4
    tokens = model(**batch, output_hidden_states=True).hidden_states[0][0]
    assert (tokens[1] - tokens[2]).abs().max() > 0.01


def test_wrong_inputs_say_what_to_do(model, tokenizer):
    batch = encode(tokenizer, SENTENCES)
    with pytest.raises(ValueError, match=r"no char_ids.*import modeling_elmo"):
        model(batch["input_ids"])
    with pytest.raises(ValueError, match=r"shape \(batch, words, 50\)"):
        model(char_ids=batch["char_ids"][:, :, :20])
    with pytest.raises(ValueError, match="but the mask has"):
        model(char_ids=batch["char_ids"], attention_mask=batch["attention_mask"][:2])
    with pytest.raises(ValueError, match=r"state\.hidden has shape"):
        model(**batch, state=model(**encode(tokenizer, SENTENCES[:2]), return_state=True).state)
