"""What every head must do, and then what is particular to each."""

from itertools import combinations, pairwise, product

import pytest
import torch
from running import assert_close

import modeling_elmo as elmo
from modeling_elmo.model.elmo_crf import Crf
from modeling_elmo.model.elmo_layers import AlternatingHighwayLstm, BiGru
from modeling_elmo.model.modeling_elmo_coreference import Document, prune
from modeling_elmo.tasks import add_word_vectors, encode_rows
from modeling_elmo.tasks.collation import collate

NO = -100
TAGS = dict(enumerate(["O", "B-X", "I-X", "B-V"]))
SINGLE_LABEL = [["Ann Lee saw Rome"], ["go on"], [""]]
PAIRS = [["who saw it", "Ann Lee saw Rome"], ["where", "in old Oslo today ."], ["", "so"]]
TAGGED = [{"labels": [NO, 1, 2, 3, 1, NO]}, {"labels": [NO, 3, 0, NO]}, {"labels": [NO, NO]}]
CLASSES = [{"labels": 2}, {"labels": 0}, {"labels": 1}]
FLAGS = [[0, 0, 0, 1, 0, 0], [0, 1, 0, 0], [0, 0]]

# name: (class, settings, rows, labels)
HEADS = {
    "tagger": (elmo.ElmoForTokenClassification, {"emission_window": 2, "use_crf": True}, SINGLE_LABEL, TAGGED),
    "pooling": (elmo.ElmoForSequenceClassification, {}, SINGLE_LABEL, CLASSES),
    "bcn": (elmo.ElmoForSequenceClassification, {"classifier": "bcn"}, SINGLE_LABEL, CLASSES),
    "esim": (elmo.ElmoForSequenceClassification, {"classifier": "esim"}, PAIRS, CLASSES),
    "reader": (
        elmo.ElmoForQuestionAnswering,
        {},
        PAIRS,
        [{"start_positions": start, "end_positions": end} for start, end in ((6, 7), (6, 6), (3, 3))],
    ),
    "roles": (
        elmo.ElmoForSemanticRoleLabeling,
        {},
        SINGLE_LABEL,
        [row | {"predicate_mask": flags, "all_predicates": flags} for row, flags in zip(TAGGED, FLAGS, strict=True)],
    ),
    "coreference": (
        elmo.ElmoForCoreference,
        {"mention_loss_weight": 1, "keep_singletons": True, "spans_per_word": 0.6, "max_span_width": 3},
        [["Ann Lee saw Rome", "she loved it and Bob"], ["go on"], [""]],
        [{"labels": [[0, 1, 0], [3, 3, 1], [4, 4, 0], [6, 6, 1], [8, 8, 2]]}, *[{"labels": [[NO] * 3]}] * 2],
    ),
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def build(model_dir, name, **changes):
    kind, settings, texts, labels = HEADS[name]
    block = {"elmo_at": "both", "word_vector_size": 4, "task_char_filters": 4, "mix_layer_norm": True}
    block["freeze_word_vectors"] = False
    head = {"head_size": 12, "head_dropout": 0.0, "mix_dropout": 0.0, "id2label": TAGS}
    model = kind.from_pretrained(model_dir, **block | head | settings | changes)
    tokenizer = elmo.ElmoTokenizer.from_pretrained(model_dir)
    sentences = [[text.split() for text in row] for row in texts]
    add_word_vectors(model, tokenizer, [words for row in sentences for words in row], min_count=1)
    return model, [row | label for row, label in zip(encode_rows(tokenizer, sentences), labels, strict=True)]


def predictions(model, batch):
    return [value for key, value in model.eval()(**batch).items() if key != "loss"]


@pytest.mark.parametrize("name", HEADS)
def test_a_head_fits_a_small_set_and_survives_saving(name, model_dir, tmp_path):
    size, rate = (64, 0.005) if name == "coreference" else (12, 0.02)  # its ReLUs would be few, and some would die
    model, rows = build(model_dir, name, head_size=size)
    batch, optimizer, cache = collate(rows), torch.optim.Adam(model.train().parameters(), rate), elmo.LayerCache()
    for _ in range(80):
        optimizer.zero_grad()
        model(**batch, layer_cache=cache).loss.backward()
        optimizer.step()
    assert {key for key, weight in model.named_parameters() if weight.grad is None} == {
        f"elmo.{key}" for key, _ in model.elmo.named_parameters()
    }

    outputs = predictions(model, batch)
    wanted = [batch[key] for key in ("labels", "start_positions", "end_positions") if key in batch]
    for output, labels in zip(outputs, wanted, strict=True):
        if name == "coreference":
            assert torch.equal(output, labels)
        else:
            assert torch.equal(output.argmax(-1)[labels != NO], labels[labels != NO])

    model.save_pretrained(tmp_path)
    loaded, report = type(model).from_pretrained(tmp_path, output_loading_info=True)
    assert not any(report.values())
    assert_close(predictions(loaded, batch), outputs, 0)
    assert not any(weight.requires_grad for weight in loaded.elmo.parameters())


@pytest.mark.parametrize("elmo_at", ["none", "both"])
@pytest.mark.parametrize("name", HEADS)
def test_a_head_ignores_padding_and_batch_mates(name, elmo_at, model_dir):
    model, rows = build(model_dir, name, elmo_at=elmo_at)
    batch = collate(rows)
    together = predictions(model, batch)
    for i, row in enumerate(rows):
        for alone, output in zip(predictions(model, collate([row])), together, strict=True):
            assert_close(output[i, : alone.shape[1]], alone[0], 1e-4)
        loss = model.train()(**collate([row])).loss
        loss.backward()
        assert all(weight.grad.isfinite().all() for weight in model.parameters() if weight.grad is not None)

    # Two more columns of padding on the left, filled with another row's words.
    shifted = {key: torch.cat([value.roll(1, 0)[:, :2], value], dim=1) for key, value in batch.items() if "_ids" in key}
    shifted |= {key: torch.nn.functional.pad(value, (2, 0)) for key, value in batch.items() if "_mask" in key}
    for output, expected in zip(predictions(model, shifted), together, strict=True):
        assert_close(output[:, -expected.shape[1] :], expected, 1e-4)


@pytest.mark.parametrize("name", HEADS)
def test_a_head_trains_under_autocast_with_its_bilm(name, model_dir):
    model, rows = build(model_dir, name, freeze_bilm=False, head_dropout=0.1, word_dropout=0.1)
    with torch.autocast("cpu", torch.bfloat16):
        loss = model.train()(**collate(rows)).loss
    loss.backward()
    assert all(weight.grad.isfinite().all() for weight in model.parameters())


@pytest.mark.parametrize("name", ["esim", "reader"])
def test_a_head_of_pairs_refuses_single_texts(name, model_dir, tokenizer):
    with pytest.raises(ValueError, match="Give the tokenizer both"):
        build(model_dir, name)[0](**tokenizer("A text.", return_tensors="pt"))


def test_the_bigru_is_torchs():
    ours, theirs = BiGru(4, 6, dropout=0), torch.nn.GRU(4, 6, bidirectional=True)
    pairs = zip(("", "_reverse"), ours.directions, strict=True)
    theirs.load_state_dict({key + suffix: value for suffix, gru in pairs for key, value in gru.state_dict().items()})
    words = torch.randn(7, 4)
    assert_close(ours(words, torch.tensor([2, 0, 5])), torch.cat([theirs(part)[0] for part in words.split([2, 5])]))


def test_the_highway_lstms_follow_their_equations_in_alternate_directions():
    stack, words = AlternatingHighwayLstm(4, 3, num_layers=3, dropout=0), torch.randn(7, 4)

    def plain(inputs):
        for depth in range(3):
            hidden = cell = torch.zeros(3)
            outputs = {}
            for t in reversed(range(len(inputs))) if depth % 2 else range(len(inputs)):
                driven = stack.from_input[depth](inputs[t])
                i, f, o, r, g = (driven[:15] + stack.from_hidden[depth](hidden)).chunk(5)
                cell = f.sigmoid() * cell + i.sigmoid() * g.tanh()
                hidden = outputs[t] = r.sigmoid() * o.sigmoid() * cell.tanh() + (1 - r.sigmoid()) * driven[15:]
            inputs = torch.stack([outputs[t] for t in sorted(outputs)])
        return inputs

    assert_close(stack(words, torch.tensor([2, 0, 5])), torch.cat([plain(part) for part in words.split([2, 5])]))


def test_the_constrained_decoder_agrees_with_brute_force():
    tags, scores = ["O", "B-X", "I-X", "B-Y", "I-Y"], torch.randn(50, 4, 5)

    def is_legal(path):
        return all(b[0] != "I" or a[1:] == b[1:] for a, b in pairwise(["O", *(tags[i] for i in path)]))

    paths = torch.tensor([path for path in product(range(5), repeat=4) if is_legal(path)])
    best = paths[scores[:, range(4), paths].sum(2).argmax(1)]
    decoded = Crf(tags, learned=False).max_marginals(scores, torch.ones(50, 4, dtype=torch.bool)).argmax(2)
    assert torch.equal(decoded, best)
    assert not torch.equal(scores.argmax(2), best)


def test_the_predicate_finder_leaves_the_rest_of_the_model_alone(model_dir):
    model, rows = build(model_dir, "roles")
    batch, weights = collate(rows), [model.mix.gamma, model.word_vectors.hashed]
    with_finder = torch.autograd.grad(model(**batch).loss, weights)
    assert_close(torch.autograd.grad(model(**batch | {"all_predicates": None}).loss, weights), with_finder)


def test_mention_scores_are_the_scorer_on_each_spans_own_vector(model_dir, monkeypatch):
    monkeypatch.setattr("modeling_elmo.model.modeling_elmo_coreference._STARTS_AT_ONCE", 2)
    model, _ = build(model_dir, "coreference")
    encoder, sentence = model.spans, [0, 0, 0, 0, 1, 2, 2]
    document = Document(
        torch.randn(7, model.input_size), torch.randn(7, 24 + model.output_size), torch.tensor(sentence)
    )
    spans, scores = encoder.score_all(document)
    assert spans.tolist() == [[a, b] for a in range(7) for b in range(a, min(a + 3, 7)) if sentence[a] == sentence[b]]

    parts = [encoder.from_first, encoder.from_last, encoder.from_head, encoder.from_width]
    sums = encoder(document, spans) @ torch.cat([part.weight for part in parts], dim=1).T + sum(p.bias for p in parts)
    assert_close(scores, encoder.scorer(sums)[:, 0])


def test_pruning_keeps_the_best_spans_that_cross_no_better_one():
    spans = [(a, b) for a in range(12) for b in range(a, min(a + 5, 12))]
    for _ in range(20):
        scores, kept = torch.randn(len(spans)), []
        for number in scores.argsort(descending=True).tolist():
            chosen = sorted(spans[i] for i in [*kept, number])
            if len(kept) < 9 and not any(a < c <= b < d for (a, b), (c, d) in combinations(chosen, 2)):
                kept.append(number)
        assert prune(torch.tensor(spans), scores, 8.2).tolist() == sorted(kept)
