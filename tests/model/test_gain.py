"""A new head learns at Trainer's default rate, and is an ordinary torch module all the same."""

import copy

import pytest
import torch
from peft import LoraConfig, get_peft_model
from running import assert_close, encode
from safetensors.torch import load_file
from torch.nn.utils import prune
from transformers import (
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
    DataCollatorForTokenClassification,
    Trainer,
    TrainingArguments,
    set_seed,
)

from modeling_elmo import Predictor

NAMES, PLACES = ["Ann", "Bob", "Maria", "Teo"], ["Rome", "Oslo", "Paris", "Berlin"]
SENTENCES = [[name, "went", "to", place] for name in NAMES for place in PLACES]


def trained(kind, rows, folder, rate, **options):
    set_seed(0)
    model = kind.from_pretrained("mini", num_labels=3)
    arguments = TrainingArguments(folder, max_steps=30, learning_rate=rate, save_strategy="no", use_cpu=True)
    Trainer(model, arguments, train_dataset=rows, **options).train()
    return model.eval()


@pytest.mark.parametrize("rate", [5e-5, 4e-3])
def test_a_tagger_learns_at_berts_rate_and_at_a_high_one(rate, tmp_path):
    tokenizer, labels = AutoTokenizer.from_pretrained("mini"), [-100, 1, 0, 0, 2, -100]
    rows = [{**tokenizer(words, is_split_into_words=True), "labels": labels} for words in SENTENCES]
    collator = DataCollatorForTokenClassification(tokenizer)
    model, batch = (
        trained(AutoModelForTokenClassification, rows, tmp_path, rate, data_collator=collator),
        encode(tokenizer, SENTENCES),
    )
    assert model(**batch, labels=torch.tensor([labels] * len(rows))).loss < 0.05

    model.save_pretrained(tmp_path)
    assert_close(AutoModelForTokenClassification.from_pretrained(tmp_path)(**batch).logits, model(**batch).logits)
    assert Predictor(model, tokenizer, precision="int8")(SENTENCES[0])["tags"] == [f"LABEL_{i}" for i in labels[1:-1]]


def test_a_classifier_learns_at_berts_rate(tmp_path):
    tokenizer, texts = AutoTokenizer.from_pretrained("mini"), ["It rained.", "Who are you?", "Sell the shares"]
    rows = [{**tokenizer(text), "labels": label} for label, text in enumerate(texts)] * 8
    model = trained(AutoModelForSequenceClassification, rows, tmp_path, 5e-5, processing_class=tokenizer)
    assert model(**tokenizer(texts, padding=True, return_tensors="pt"), labels=torch.arange(3)).loss < 0.3


@pytest.fixture
def tagger():
    return AutoModelForTokenClassification.from_pretrained("mini", num_labels=3, head_size=8, use_crf=True)


def loss_of(model):
    batch = encode(AutoTokenizer.from_pretrained("mini"), SENTENCES[:2])
    return model(**batch, labels=torch.tensor([[-100, 1, 0, 0, 2, -100]] * 2)).loss


def largest_changes(model, rate=5e-5):
    """Of each weight, in one step of Adam, which moves every number by at most its rate."""
    before = copy.deepcopy(model.state_dict())
    optimizer = torch.optim.Adam(model.parameters(), rate)
    loss_of(model).backward()
    optimizer.step()
    return {name: (weight - before[name]).abs().max().item() for name, weight in model.state_dict().items()}


@pytest.mark.parametrize(("rate", "of_head"), [(1e-5, 6.4e-4), (5e-5, 3.2e-3), (1e-3, 3.2e-3), (1e-2, 1e-2)])
def test_the_heads_rate_is_raised_but_never_too_far(rate, of_head, tagger):
    tagger.freeze_bilm(False)
    changes = largest_changes(tagger, rate)
    assert changes["classifier.weight"] == pytest.approx(of_head, rel=0.01)
    assert changes["elmo.token_encoder.projection.weight"] == pytest.approx(rate, rel=0.01)


def test_a_copy_and_a_head_that_was_saved_before_training_keep_the_gain(tagger, tmp_path):
    tagger.save_pretrained(tmp_path)
    for model in (copy.deepcopy(tagger), AutoModelForTokenClassification.from_pretrained(tmp_path)):
        assert largest_changes(model)["classifier.weight"] == pytest.approx(3.2e-3, rel=0.01)


def test_a_head_gain_of_one_and_a_trained_head_have_none():
    assert AutoModelForTokenClassification.from_pretrained("ner").config.head_gain is None
    model = AutoModelForTokenClassification.from_pretrained("mini", num_labels=3, head_gain=1)
    assert largest_changes(model)["classifier.weight"] == pytest.approx(5e-5, rel=0.01)


def test_a_frozen_weight_stays(tagger):
    tagger.classifier.weight.requires_grad_(False)
    changes = largest_changes(tagger)
    assert changes["classifier.weight"] == 0 < changes["classifier.bias"]


def test_a_pruned_head_is_saved_with_its_zeros(tagger, tmp_path):
    prune.l1_unstructured(tagger.classifier, "weight", 0.9)
    assert largest_changes(tagger)["classifier.weight_orig"] == pytest.approx(3.2e-3, rel=0.01)
    prune.remove(tagger.classifier, "weight")
    tagger.save_pretrained(tmp_path)
    zeros = load_file(tmp_path / "model.safetensors")["classifier.weight"] == 0
    assert zeros.float().mean() == pytest.approx(0.9, abs=0.01)


def test_the_state_dict_is_the_weights_themselves(tagger):
    assert {name for name, _ in tagger.named_parameters()} <= tagger.state_dict().keys()
    tagger.state_dict()["classifier.weight"].copy_(torch.ones(3, 16))
    assert_close(tagger.classifier(torch.ones(1, 16)), torch.full((1, 3), 16.0))


def test_a_model_that_was_loaded_from_its_checkpoint_resumes_exactly(tagger, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained("mini")
    rows = [{**tokenizer(words, is_split_into_words=True), "labels": [-100, 1, 0, 0, 2, -100]} for words in SENTENCES]
    options = {"train_dataset": rows, "data_collator": DataCollatorForTokenClassification(tokenizer)}
    Trainer(tagger, TrainingArguments(tmp_path, max_steps=4, save_steps=2, use_cpu=True), **options).train()
    resumed = AutoModelForTokenClassification.from_pretrained(tmp_path / "checkpoint-2")
    trainer = Trainer(resumed, TrainingArguments(tmp_path / "again", max_steps=4, use_cpu=True), **options)
    trainer.train(resume_from_checkpoint=str(tmp_path / "checkpoint-2"))
    assert_close(resumed.classifier.weight, tagger.classifier.weight, 1e-6)


def test_an_adapter_finds_the_lstm_that_it_was_trained_on(tagger, tmp_path):
    lora = LoraConfig(target_modules=["from_input", "from_hidden"], modules_to_save=["mix", "classifier", "crf"])
    model = get_peft_model(tagger, lora)
    for _ in range(3):
        largest_changes(model, 1e-2)
    model.save_pretrained(tmp_path)
    loaded = AutoModelForTokenClassification.from_pretrained(tmp_path, num_labels=3, head_size=8, use_crf=True)
    assert_close(loss_of(loaded), loss_of(model))
