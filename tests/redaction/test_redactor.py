"""`Redactor`: names in all their spellings, its options, and the bundled tagger at its default thresholds."""

import csv
import json
import re
import shutil

import pytest
import torch
from dictionary_tagger import save_dictionary_tagger
from safetensors.torch import load_file, save_file

from modeling_elmo import ElmoError, Predictor, Redactor
from modeling_elmo.inference.file_redaction import FileRedactor
from modeling_elmo.loading.folders import load_as_saved
from modeling_elmo.text.mentions import KnownNames, Name


@pytest.fixture(scope="module")
def bundled():
    return Redactor.from_pretrained()


@pytest.mark.parametrize(
    ("name", "label", "score", "text", "found"),
    [
        ("José van Dijk", "PER", 0.9, "JOSE VAN DIJK has a van; dijk", ["JOSE VAN DIJK", "DIJK", "dijk"]),
        ("Ida Falk", "PER", 0.9, "ifalk@x.example in Florida", ["falk"]),
        ("US", "LOC", 0.9, "tell us of the US", ["US"]),
        ("May", "PER", 0.1, "May may go", ["May"]),
        ("Bank of Graz", "ORG", 0.9, "a bank, the bank of\ngraz", ["bank of\ngraz"]),
        ("李明", "PER", 0.9, "请找李明来，不是黎明", ["李明"]),
        ("Jürgen Müller", "PER", 0.9, "Mueller, jmuller@x, x/J%C3%BCrgen", ["Mueller", "J%C3%BCrgen", "muller"]),
        ("Bjørn Wałęsa", "PER", 0.9, "bjorn, Bjoern and walesa", ["bjorn", "Bjoern", "walesa"]),
        ("Иван Петров", "PER", 0.9, "ivan and Petrov", ["ivan", "Petrov"]),
        ("Mira Holt", "PER", 0.9, "MiraHolt2024 holtmira admiral", ["MiraHolt", "holtmira", "Holt"]),
        ("Mira Holt", "PER", 0.9, r"C:\Users\mholt\a /home/holt99", ["holt"]),
        ("Sean O'Brien", "PER", 0.9, "obrien wrote", ["obrien"]),
        ("Ann Lee", "PER", 0.9, "NotesLee.txt planning_2024 sleep.py", ["Lee"]),
        ("Wei Li", "PER", 0.9, "w.li@x.example, LI; a link", ["li", "LI"]),
        ("He Ping", "PER", 0.9, "He said he would", ["He"]),
    ],
)
def test_a_name_is_found_again(name, label, score, text, found):
    mentions = KnownNames([Name(name, label, score)]).mentions_in(text)
    assert {text[start:end] for start, end, _ in mentions} == set(found)


def test_own_patterns_add_types_and_kept_strings_stay(dictionary_tagger):
    patterns = {"CASE": r"C-\d+", "ROOM": r"room (?P<value>\d+)"}
    keep = ["Siemens", "Mira", "help@x.example", "x.example"]
    redactor = Redactor.from_pretrained(dictionary_tagger, patterns=patterns, keep=keep)
    text = "Mira Holt of Siemens, C-12, room 4; help@x.example, ann@x.example, Bonn"
    assert redactor(text) == "Mira [PER] of Siemens, [CASE], room [ROOM]; help@x.example, [EMAIL], [LOC]"
    assert +redactor.counts == dict.fromkeys(["PER", "CASE", "ROOM", "EMAIL", "LOC"], 1)
    chosen = Redactor.from_pretrained(dictionary_tagger, ["LOC"], patterns=patterns)
    assert list(chosen.stream(["Holt in Bonn, C-1, a@x.example", ""])) == ["Holt in [LOC], [CASE], a@x.example", ""]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"types": ["NAME"]}, "no type 'NAME'.*PER, EMAIL"),
        ({"types": []}, "nothing would be redacted"),
        ({"patterns": {"A": "("}}, "no valid regular expression"),
        ({"patterns": {"A,B": "a"}}, "letters, digits"),
        ({"threshold": 5}, "from 0 to 1"),
    ],
)
def test_bad_options_are_refused(options, message, dictionary_tagger):
    with pytest.raises(ElmoError, match=message):
        Redactor.from_pretrained(dictionary_tagger, **options)


def test_a_code_is_no_name_but_may_be_a_type_of_the_users_own(tmp_path):
    names = {"PER": "* EUR TRUE a3f9c2 Holt", "PART": "X900"}
    redactor = Redactor.from_pretrained(save_dictionary_tagger(tmp_path, names))
    texts = ["* Holt paid", "EUR", "TRUE", "a3f9c2", "5 EUR", "X900"]
    assert list(redactor.stream(texts)) == ["* [PER] paid", *texts[1:-1], "[PART]"]


def test_a_likelier_type_or_a_shorter_span_hides_no_word():
    tagger, text = Predictor.from_pretrained("ner"), "They flew to Washington with Morgan Stanley."
    assert "Washington" not in Redactor(tagger, ["PER"], threshold=1e-6)(text)
    assert "LOC" in [entity["label"] for entity in tagger(text, threshold=0.5)["entities"]]


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("Ada Okafor left Siemens for Buenos Aires.", "[PER] left [ORG] for [LOC]."),
        ("* Laura presented the plan.\n* Eric confirmed it.", "* [PER] presented the plan.\n* [PER] confirmed it."),
        ("It went to 14 Larkspur Close, Swindon SN3 4QT.", "It went to [ADDRESS], [LOC] [POSTCODE]."),
        ('From: "Wood, Sarah" <sarah.wood@example.com>, for example', 'From: "[PER], [PER]" <[EMAIL]>, for example'),
    ],
)
def test_the_bundled_tagger_works_beside_the_patterns(text, redacted, bundled):
    assert bundled(text) == redacted


def test_ordinary_headers_and_keys_stay_but_a_lone_name_goes(bundled):
    words = ["count", "price", "page", "offset", "avg", "dob", "status", "M"]
    assert list(bundled.stream([*words, "mark", "okafor"])) == [*words, "[PER]", "[PER]"]
    keys = [*words, "max_length", "min", "bill"]
    assert list(FileRedactor(bundled).identifiers([*keys, "Mira_Holt_CV"]).values()) == [*keys, "[PER]_CV"]


def test_the_sample_tickets_are_clean_and_still_readable(elmo, shared):
    folder = shared / "cases/redaction"
    printed = elmo("redact", folder / "tickets.csv", "--output", "-")
    original = (folder / "tickets.csv").read_text("utf-8")
    before, after = (list(map(" ".join, csv.reader(text.splitlines(True))))[1:] for text in (original, printed))
    clean = harmless = lost = 0
    for old, new, gold in zip(
        before, after, json.loads((folder / "tickets_gold.json").read_text("utf-8")), strict=True
    ):
        personal = {word for _, text in gold for word in re.findall(r"\w+", text)}
        left = re.findall(r"\w+", re.sub(r"\[[A-Z]+\]", " ", new))[1:]  # without the row's id
        others = [word for word in re.findall(r"\w+", old)[1:] if word not in personal]
        clean += personal.isdisjoint(left)
        harmless += len(others)
        lost += sum(word not in left for word in others)
    assert clean >= 13
    assert lost / harmless < 0.08


@pytest.mark.parametrize("name", ["crf.transitions", "classifier.bias", "word_vectors.hashed", "word_vectors.table"])
def test_a_model_with_nan_in_any_weight_is_refused(name, dictionary_tagger, elmo, tmp_path):
    folder = shutil.copytree(dictionary_tagger, tmp_path / "model")
    weights = load_file(folder / "model.safetensors")
    weights[name] = weights[name].half()
    weights[name].view(-1)[-1] = torch.nan
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    (tmp_path / "a.txt").write_text("Mira")
    assert f"{name} has NaN" in elmo("redact", tmp_path / "a.txt", "--model", folder, "--output", "-", fails=True)
    with pytest.raises(ElmoError, match="NaN"):
        load_as_saved(folder)


def test_a_model_in_memory_with_nan_transitions_is_refused(dictionary_tagger):
    model, tokenizer = load_as_saved(dictionary_tagger)
    model.crf.transitions.data.fill_(torch.nan)
    with pytest.raises(ElmoError, match="NaN"):
        Redactor(Predictor(model, tokenizer))
