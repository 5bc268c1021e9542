"""The loss, the windows and the order of the data."""

import copy
import cProfile
from collections import Counter
from itertools import islice, takewhile

import numpy as np
import pytest
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from running import assert_close, encode, layers_of
from torch.nn import functional as F

from modeling_elmo import ElmoForLanguageModeling, ElmoTokenizer
from modeling_elmo.formats.corpora import TextSources
from modeling_elmo.pretraining import corpus as corpus_module
from modeling_elmo.pretraining.corpus import Batch, Corpus, Position, prepare
from modeling_elmo.pretraining.distillation import DistillationHeads
from modeling_elmo.pretraining.dropout import draw_dropout
from modeling_elmo.pretraining.learner import Learner
from modeling_elmo.pretraining.muon import Muon, newton_schulz
from modeling_elmo.pretraining.recipe import Recipe
from modeling_elmo.pretraining.sampled_softmax import SampledSoftmax, Sampler
from modeling_elmo.pretraining.steps import StepPlanner
from modeling_elmo.text.noise import with_typos
from modeling_elmo.text.numbered import NumberedText

BATCH = [list("abcabxcabd"), list("ccba"), list("d")]


@pytest.fixture(autouse=True)
def with_a_new_accelerator_state():
    """It belongs to the process. After another test has trained on a GPU, `Accelerator(cpu=True)` would be refused."""
    AcceleratorState._reset_state(reset_partial_state=True)
    yield
    AcceleratorState._reset_state(reset_partial_state=True)


@pytest.mark.parametrize(("negatives", "tolerance"), [(100, 1e-5), (40, 0.02)])
def test_the_sampled_loss_and_gradient_average_to_the_full_ones(negatives, tolerance):
    torch.manual_seed(0)
    counts = 1e5 / torch.arange(1, 201)
    softmax, contexts = torch.nn.Linear(8, 200), torch.randn(30, 8, requires_grad=True)
    softmax.bias.data = counts.log()
    targets, sampler = torch.multinomial(counts, 30, replacement=True), Sampler(counts, negatives)
    loss = F.cross_entropy(softmax(contexts), targets, reduction="sum")
    expected = [loss, *torch.autograd.grad(loss, [contexts, softmax.weight, softmax.bias])]

    draws = []
    for seed in range(2000):
        sampled = SampledSoftmax(softmax, sampler.draw(targets, torch.Generator().manual_seed(seed)))
        loss, contexts.grad = sampled.loss(contexts, targets), None
        loss.backward()
        sampled.hand_over_gradients()
        assert len(softmax.weight.grad.values()) <= 2 * negatives + len(targets)
        draws.append([loss.detach(), contexts.grad, softmax.weight.grad.to_dense(), softmax.bias.grad.to_dense()])
    for samples, full in zip(zip(*draws, strict=True), expected, strict=True):
        assert (torch.stack(samples).mean(0) - full).norm() / full.norm() < tolerance


def learner(dropout=0.0, **settings):
    torch.manual_seed(0)
    model = {"cell_size": 16, "projection_size": 8, "char_filters": [[2, 8]], "lm_dropout": dropout}
    recipe = Recipe(model=model, optimizer="adagrad", max_grad_norm=1e9, **settings)
    model = ElmoForLanguageModeling(recipe.config(7))
    heads = DistillationHeads(model.config, 3, 5) if recipe.has_teacher else None
    return Learner(model, ElmoTokenizer(list("abcd")), recipe, Accelerator(cpu=True), heads)


def planned(learner, sentences, *teacher_outputs, **processes):
    planner = StepPlanner(learner.tokenizer, torch.ones(7), learner.recipe, **processes)
    return planner.plan(Batch.of(NumberedText.of(sentences), *teacher_outputs), 0)


def step(learner, sentences, learning_rate):
    return learner.learn(planned(learner, sentences), learning_rate).loss


def as_lists(batches):
    return ((batch.text.sentences(), position) for batch, position in batches)


def test_a_step_follows_the_gradient_of_the_models_own_loss():
    ours = learner()
    plain, batch = copy.deepcopy(ours.model), encode(ours.tokenizer, BATCH)
    loss = plain(**batch, labels=batch["input_ids"]).loss
    loss.backward()
    torch.optim.Adagrad(plain.parameters(), 0.5, initial_accumulator_value=1).step()
    assert step(ours, BATCH, 0.5) == pytest.approx(loss.item() / 2)
    assert_close(list(ours.model.parameters()), list(plain.parameters()))


@pytest.mark.parametrize("window", [1, 3, 5, 10])
def test_windows_carry_state_so_the_loss_is_the_whole_sentences(window):
    assert step(learner(window=window), BATCH, 0.1) == pytest.approx(step(learner(), BATCH, 0.1))


def test_accumulation_changes_nothing_even_with_dropout():
    whole, in_parts, without = (
        learner(0.3, negatives=2),
        learner(0.3, negatives=2, micro_batch_words=1),
        learner(negatives=2),
    )
    for each in (whole, in_parts, without):
        step(each, BATCH, 0.5)
    assert_close(list(in_parts.model.parameters()), list(whole.model.parameters()))
    assert (whole.model.softmax.weight - without.model.softmax.weight).abs().max() > 1e-3


def test_a_float16_scaler_is_undone_before_the_update():
    plain, scaled = learner(), learner()
    scaled.scaler = torch.amp.GradScaler("cpu")
    for each in (plain, scaled):
        step(each, BATCH, 0.5)
    assert_close(list(scaled.model.parameters()), list(plain.model.parameters()))


def test_each_epoch_mixes_the_sources_and_reads_each_sentence_once(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus_module, "BLOCK_WORDS", 12)
    monkeypatch.setattr(corpus_module, "_POOL_BLOCKS", 10)
    texts = {"a": [f"a {i} x" for i in range(300)], "empty": [], "b": [f"b {i}" for i in range(200)] + ["", " "]}
    for name, lines in texts.items():
        (tmp_path / name).write_text("\n".join(lines))
    recipe = Recipe(batch_words=30, sorted_batches=2)
    prepare(TextSources(tuple(str(tmp_path / name) for name in texts)), ElmoTokenizer(), recipe, tmp_path / "corpus")
    corpus = Corpus(tmp_path / "corpus")
    assert (corpus.words, corpus.sentences, corpus.counts["x"]) == (1300, 500, 300)

    read = list(takewhile(lambda item: item[1].epoch < 2, as_lists(corpus.batches(recipe, Position()))))
    epochs = [[" ".join(words) for batch, at in read if at.epoch == epoch for words in batch] for epoch in (0, 1)]
    assert Counter(epochs[0]) == Counter(epochs[1]) == Counter(texts["a"] + texts["b"][:200])
    assert epochs[0] != epochs[1]
    assert {line[0] for line in epochs[0][:50]} == {line[0] for line in epochs[0][-50:]} == {"a", "b"}
    for i, (_, position) in enumerate(read[:-2]):
        assert list(islice(as_lists(corpus.batches(recipe, position)), 2)) == read[i + 1 : i + 3]


@pytest.mark.parametrize("shape", [(40, 6), (6, 40)])
def test_muon_steps_along_the_gradient_with_its_singular_values_set_to_one(shape):
    torch.manual_seed(0)
    matrix = torch.nn.Parameter(torch.randn(shape))
    before, matrix.grad = matrix.detach().clone(), 1e-3 * torch.randn(shape)
    left, _, right = torch.linalg.svd(matrix.grad, full_matrices=False)
    optimizer = Muon([matrix], weight_decay=0.5)
    optimizer.param_groups[0]["lr"] = 0.1
    optimizer.step()
    assert_close(matrix, 0.95 * before - 0.1 * 0.2 * 40**0.5 * left @ right)


def test_sources_are_weighted_and_split_as_the_recipe_says(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus_module, "BLOCK_WORDS", 3)
    (tmp_path / "web").mkdir()
    for name, line in {"news-1": "isn 't", "web/a": "b.", "other": "c."}.items():
        (tmp_path / name).write_text(f"{line}\n" * 400)
    recipe = Recipe(sources={"news-*": {"weight": 2, "pretokenized": True}, "web/*": {"weight": 0.25}})
    text = TextSources(tuple(str(tmp_path / name) for name in ("news-1", "web/a", "other")))
    prepare(text, ElmoTokenizer(), recipe, tmp_path / "corpus")
    corpus = Corpus(tmp_path / "corpus")
    assert corpus.counts == {"isn": 800, "'t": 800, "b": 100, "c": 400, ".": 500}
    assert (corpus.words, corpus.epoch_predictions) == (2400, 3900)

    read = list(takewhile(lambda item: item[1].epoch < 1, as_lists(corpus.batches(recipe, Position()))))
    firsts = Counter(words[0] for batch, _ in read for words in batch)
    assert firsts == {"isn": 800, "b": pytest.approx(100, abs=25), "c": 400}
    assert next(as_lists(corpus.batches(recipe, read[0][1]))) == read[1]


def test_a_recased_sentence_is_read_so_and_its_true_words_are_predicted():
    ours = learner(upper_case_share=1)
    upper = encode(ours.tokenizer, [[word.upper() for word in words] for words in BATCH])
    expected = ours.model(**upper, labels=encode(ours.tokenizer, BATCH)["input_ids"]).loss.item() / 2
    assert step(ours, BATCH, 0.1) == pytest.approx(expected)
    assert expected != pytest.approx(step(learner(), BATCH, 0.1), rel=1e-6)


def test_typos_fall_on_some_longer_words_and_are_the_same_however_a_batch_is_divided():
    words = ["letters", "the", "12345"] * 500
    misspelt = with_typos(words, np.random.default_rng(0))
    assert (misspelt[1::3], misspelt[2::3]) == (words[1::3], words[2::3])
    assert 100 < sum(word != "letters" for word in misspelt[::3]) < 160
    assert {(word[0], len(word)) for word in misspelt[::3]} == {("l", 6), ("l", 7), ("l", 8)}

    batch = [["abcd", "dcba"] * 4] * 3
    settings = ({}, {"misspelt_share": 1}, {"misspelt_share": 1, "micro_batch_words": 1})
    clean, whole, in_parts = (step(learner(**some), batch, 0.1) for some in settings)
    assert whole == pytest.approx(in_parts, rel=1e-6)
    assert whole != pytest.approx(clean, rel=1e-6)


def test_typos_are_of_every_kind_in_any_script():
    misspelt = set(with_typos(["абвг"] * 5000, np.random.default_rng(0)))
    assert {"авг", "аббвг", "аавг", "аабвг", "авбг", "абгв", "абв"} <= misspelt
    assert all(word[0] == "а" and set(word) <= set("абвг") and 3 <= len(word) <= 5 for word in misspelt)


def test_dropout_keeps_its_share_and_differs_between_steps():
    ours = learner(0.3)
    first = planned(ours, [list("abcd")] * 500)
    masks = [draw_dropout(first._replace(number=number), ours.model.config, 0, "cpu") for number in (0, 0, 1)]
    assert masks[0].float().mean() == pytest.approx(0.7, abs=0.005)
    assert masks[0].equal(masks[1])
    assert (masks[0] == masks[2]).float().mean() == pytest.approx(0.7**2 + 0.3**2, abs=0.01)


def test_planning_a_step_makes_no_python_call_for_each_word():
    def calls(sentence_count):
        sentences = [
            [f"Wörd{'abcdefghij'[i % 10] * (row % 9)}{'x' * (i // 10)}" for i in range(30)]
            for row in range(sentence_count)
        ]
        with cProfile.Profile() as profile:
            planned(ours, sentences)
        return sum(entry.callcount for entry in profile.getstats())

    ours = learner(lower_case_share=0.3, upper_case_share=0.3, misspelt_share=0.5, micro_batch_words=10**6)
    calls(20)
    assert calls(400) < 1.1 * calls(20)


def test_newton_schulz_brings_the_singular_values_near_one():
    torch.manual_seed(0)
    left, right = torch.linalg.qr(torch.randn(40, 6))[0], torch.linalg.qr(torch.randn(6, 6))[0]
    matrix = left * torch.logspace(0, -2, 6) @ right
    values = left.T @ newton_schulz(matrix / matrix.norm()) @ right.T
    assert_close(values, values.diag().diag(), 1e-3)
    assert 0.65 < values.diag().min() <= values.diag().max() < 1.21


def with_teacher_outputs(sentence_count):
    random = np.random.default_rng(0)
    sentences = [
        list(random.choice(list("abcdx"), length)) for length in sorted(random.integers(1, 9, sentence_count))[::-1]
    ]
    vectors = random.integers(-99, 99, (sum(map(len, sentences)), 3), np.int8)
    return sentences, vectors, F.normalize(torch.tensor(random.normal(size=(sentence_count, 5)))).half().numpy()


def test_the_teachers_loss_is_that_of_the_layers_that_users_get():
    ours = learner(teacher="a", sentence_teacher="b")
    sentences, vectors, embeddings = with_teacher_outputs(7)
    by_sentence = [layers[:, 1:-1] for layers in layers_of(ours.model.elmo, ours.tokenizer, sentences)]
    layers, pooled = torch.cat(by_sentence, dim=1), torch.stack([each.mean((0, 1)) for each in by_sentence])
    of_words, of_sentences = torch.tensor(vectors).float(), torch.tensor(embeddings).float()

    def distance(predicted, target):  # all these words are common, and so weigh the same
        return (1 - F.cosine_similarity(predicted, target)).mean()

    unit = F.normalize(pooled)
    expected = (
        distance(ours.heads.to_vector(layers.mean(0)), of_words)
        + 0.5 * distance(ours.heads.deep_to_vector(torch.cat([*layers[1:]], dim=1)), of_words)
        + 0.7 * distance(ours.heads.to_embedding(pooled), of_sentences)
        + 10 * (unit @ unit.T - of_sentences @ of_sentences.T).square().mean()
    )
    found = ours.learn(planned(ours, sentences, vectors, embeddings), 0.1).teacher_loss
    assert found == pytest.approx(expected.item(), rel=1e-5)


def test_the_teachers_loss_does_not_depend_on_how_a_batch_is_divided():
    def loss(processes=1, **settings):
        learners = [learner(0.2, teacher="a", sentence_teacher="b", **settings) for _ in range(processes)]
        steps = [planned(each, *batch, process_index=i, num_processes=processes) for i, each in enumerate(learners)]
        return sum(each.learn(step, 0.1).teacher_loss for each, step in zip(learners, steps, strict=True))

    batch = with_teacher_outputs(150)
    assert [loss(micro_batch_words=1), loss(micro_batch_words=400), loss(3)] == pytest.approx([loss()] * 3, rel=1e-5)
