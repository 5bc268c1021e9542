"""A trained tagger learns a user's file, keeps what it knew, and never comes back worse."""

import json
import random
import re
import shlex
from pathlib import Path

import pytest
import torch
from running import assert_close, encode
from safetensors.torch import load_file
from transformers import AutoModelForTokenClassification, AutoTokenizer

import modeling_elmo
from modeling_elmo import Predictor, bundled_model
from modeling_elmo.finetuning.sampling import sample_sentences

DRUGS = ["ibuprofen", "Aspirin", "metformin", "Warfarin", "insulin", "codeine", "Prozac", "morphine", "lithium"]
NOTES = [
    "She takes {} daily.",
    "We stopped the {} today.",
    "Maria Schmidt is on {}.",
    "He got {} in Berlin.",
    "Try {}.",
]


def write_notes(name, count=60):
    draw, rows = random.Random(0), []
    for _ in range(count):
        drug, note = draw.choice(DRUGS), draw.choice(NOTES)
        rows.append({"text": note.format(drug), "label": [[note.index("{"), note.index("{") + len(drug), "DRUG"]]})
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def found(folder, text):
    return [(entity["text"], entity["label"]) for entity in Predictor.from_pretrained(folder)(text)["entities"]]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_manuals_page_goes_from_a_doccano_export_to_a_redacted_table(elmo):
    write_notes("notes.jsonl")
    Path("tickets.csv").write_text("id,body\n7,John Miller of Siemens takes codeine daily.\n")
    page = (Path(__file__).parents[2] / "docs/redacting.md").read_text("utf-8")
    commands = re.findall(
        r"^elmo (.*)", page.partition("\n## From an annotation")[2].partition("\n## ")[0], re.MULTILINE
    )
    for command in commands:
        elmo(*shlex.split(command, comments=True), *["--max-steps", 300] * command.startswith("train"))
    assert Path("redacted.csv").read_text() == "id,body\n7,[PER] of Siemens takes [DRUG] daily.\n"

    expected = [("Maria Schmidt", "PER"), ("Siemens", "ORG"), ("insulin", "DRUG"), ("Paris", "LOC")]
    assert found("my-tagger", "Maria Schmidt is at Siemens. He got insulin in Paris.") == expected
    assert json.loads(Path("my-tagger/eval_results.json").read_text())["eval_f1"] == 1  # though it finds Berlin too


def test_a_run_that_only_harms_returns_the_starting_weights(capsys):
    Path("wrong.conll").write_text("Maria B-LOC\nmet O\nBerlin B-PER\n. O\n\n" * 8)
    Path("right.conll").write_text("Maria B-PER\nleft O\nBerlin B-LOC\n. O\n")
    options = {"valid": "right.conll", "model": "ner", "max_steps": 30, "eval_steps": 30, "rehearse": False}
    assert modeling_elmo.train("ner", "wrong.conll", "out", learning_rate=0.02, **options)["eval_f1"] == 1
    assert "No update improved" in capsys.readouterr().err
    start, kept = (load_file(Path(folder, "model.safetensors")) for folder in (bundled_model("ner"), "out"))
    assert all(torch.equal(kept[name], weight.to(kept[name].dtype)) for name, weight in start.items())


def test_a_small_english_file_starts_from_the_bundled_tagger_and_keeps_only_its_own_types(capsys):
    Path("a.conll").write_text("We O\nmet O\nMaria B-PER\nin O\nBerlin O\n. O\n\nAsk O\nJohn B-PER\n. O\n\n" * 5)
    modeling_elmo.train("ner", "a.conll", "out", max_steps=2, save_steps=1)
    assert "starts from the trained layers of ner" in capsys.readouterr().err
    assert Predictor.from_pretrained("out").backend.labels == ["B-PER", "I-PER", "O"]
    assert ("Ada Okafor", "PER") in found("out", "It was Ada Okafor who called.")
    assert "model_name_or_path: ner" in Path("out/README.md").read_text()

    modeling_elmo.train("ner", "a.conll", "out", max_steps=3, resume=True)
    assert "Resuming from step 2" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "options", "has_table"),
    [
        ("Wczoraj O\nspotkałem O\nMarię B-PER\nprzypadkiem O\n", {}, False),
        ("We O\ntake O\ninsulin B-DRUG\n", {}, True),
        ("We O\nmet O\nMaria B-PER\n", {"word_vector_size": 8}, False),
    ],
)
def test_any_other_file_gets_a_new_head_and_if_it_is_english_the_word_table(text, options, has_table, capsys):
    Path("a.conll").write_text(f"{text}\n" * 10)
    modeling_elmo.train("ner", "a.conll", "out", max_steps=1, **options)
    assert "bundled tagger" not in capsys.readouterr().err
    assert ("word_vectors.codes" in load_file("out/model.safetensors")) == has_table


def test_new_tags_leave_the_old_ones_scores_alone_and_an_unknown_tag_counts_as_outside():
    model = AutoModelForTokenClassification.from_pretrained("ner")
    batch, old = encode(AutoTokenizer.from_pretrained("ner"), [["Ann", "left"]]), model.config.label_names
    before = model(**batch, output_emissions=True).emissions
    model.set_tags(["B-NEW", *old])
    assert_close(model(**batch, output_emissions=True).emissions[:, :, 1:], before)

    labels = torch.tensor([[tag == "O" for tag in ["B-NEW", *old]]] * 4).float()[None]
    model.classifier.bias.data[0] = 50
    absent = model(**batch, labels=labels).loss
    labels[:, :, 0] = -1
    assert model(**batch, labels=labels).loss < 0.1 < 10 < absent


def test_sampled_sentences_are_seeded_and_read_like_english():
    sentences = sample_sentences(40, seed=1)
    assert sentences == sample_sentences(40, seed=1)
    assert sum(words[-1] == "." for words in sentences) > 20
    assert not {"<UNK>", "<S>", "</S>"} & {word for words in sentences for word in words}


def test_a_run_resumes_with_its_own_model_after_its_starting_tagger_was_replaced(model_dir, tokenizer):
    """As an upgrade replaces the bundled one."""

    def save_tagger(**settings):
        labels = dict(enumerate(["O", "B-PER", "I-PER"]))
        model = AutoModelForTokenClassification.from_pretrained(model_dir, id2label=labels, use_crf=True, **settings)
        for part in (model, tokenizer):
            part.save_pretrained("start")

    Path("a.conll").write_text("Ann B-PER\nleft O\n\n" * 4)
    options = {"model": "start", "valid": "a.conll", "save_steps": 1, "eval_steps": 1}
    save_tagger(emission_window=1)
    modeling_elmo.train("ner", "a.conll", "out", max_steps=2, **options)
    before = load_file("out/checkpoint-2/model.safetensors")["classifier.weight"]
    save_tagger(emission_window=2, cell_clip=None)
    modeling_elmo.train("ner", "a.conll", "out", max_steps=3, resume=True, **options)
    model = AutoModelForTokenClassification.from_pretrained("out")
    assert model.config.emission_window == 1
    assert model.config.cell_clip is not None
    assert_close(model.classifier.weight, before, 0.01)


def test_sampling_never_holds_the_logits_of_all_sentences_at_once(monkeypatch):
    sizes, softmax = [], torch.Tensor.softmax
    monkeypatch.setattr(
        torch.Tensor, "softmax", lambda logits, axis: sizes.append(len(logits)) or softmax(logits, axis)
    )
    assert len(sample_sentences(300, 0)) > 290
    assert max(sizes) < 150
