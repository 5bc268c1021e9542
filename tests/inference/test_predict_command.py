"""`elmo predict`: input as people keep it, offsets into it, and output that matches its name."""

import csv
import gzip
import json
import random
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow.parquet
import pytest

from modeling_elmo import ElmoForSequenceClassification, ElmoForTokenClassification

CELLS = ["Hello,\r\n\r\nplease call Mira Holt.\r\nThanks", "  🙂 Jose\u0301 Silva left Bonn.", "=1+1"]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def predict(elmo, dictionary_tagger):
    def run(*arguments, fails=False):
        printed = elmo("predict", dictionary_tagger, *arguments, fails=fails)
        return printed if fails else list(map(json.loads, printed.splitlines()))

    return run


def write(path, text):
    Path(path).parent.mkdir(exist_ok=True, parents=True)
    Path(path).write_bytes(text.encode())
    return path


def write_csv(path, rows, **options):
    with Path(path).open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, **options).writerows(rows)
    return path


def read_csv(path, **options):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file, **options))


def cut_out(text, entities):
    return [text[entity["start"] : entity["end"]] for entity in entities]


@pytest.mark.parametrize("separator", ",;")
def test_a_table_comes_back_with_a_column_whose_offsets_are_the_cells(separator, predict):
    rows = [["id", "text", "prediction", "id"], *([str(i), cell, "mine", "007"] for i, cell in enumerate(CELLS))]
    predict(write_csv("in.csv", rows, delimiter=separator), "--output", "out.csv")
    written = read_csv("out.csv", delimiter=separator)
    assert [row[:-1] for row in written] == rows
    assert written[0][-1] == "prediction_2"
    found = [cut_out(row[1], json.loads(row[-1])) for row in written[1:]]
    assert found == [["Mira Holt"], ["Jose\u0301 Silva", "Bonn"], []]


@pytest.mark.parametrize("kind", ["paragraphs", "document"])
def test_offsets_are_those_of_the_file(kind, predict):
    text = "\ufeff" + "\r\n\r\n".join(CELLS)
    entities = [each for result in predict(write("in.txt", text), "--format", kind) for each in result["entities"]]
    assert cut_out(text, entities) == [each["text"] for each in entities] == ["Mira Holt", "Jose\u0301 Silva", "Bonn"]


def test_each_file_of_a_folder_or_a_pattern_is_a_document(predict, elmo):
    write("docs/a.txt", "Mira Holt left.\nShe lives in Bonn.\n")
    write("docs/later/b.txt", "We stayed in Lisbon.\n")
    Path("docs/logo.bin").write_bytes(random.Random(0).randbytes(999))
    found = [(result["id"], [each["text"] for each in result["entities"]]) for result in predict("docs")]
    assert found == [("a.txt", ["Mira Holt", "Bonn"]), ("later/b.txt", ["Lisbon"])]
    assert "logo.bin is a binary file, not text. It is left out" in elmo.stderr
    assert [result["id"] for result in predict("docs/**/*.txt")] == ["docs/a.txt", "docs/later/b.txt"]
    lines = predict("docs/a.txt", "docs/later", "--format", "lines")
    assert [(each["file"], each["line"]) for each in lines] == [
        ("docs/a.txt", 0),
        ("docs/a.txt", 1),
        ("docs/later/b.txt", 0),
    ]
    assert "binary" in predict("docs/logo.bin", fails=True)
    assert "both an input and the output" in predict("docs", "--output", "docs/a.txt", fails=True)


def test_text_that_starts_like_bzip2_is_text(predict):
    (result,) = predict(write("in.txt", "BZh is a chat name.\n"))
    assert result["words"][0] == "BZh"


def test_several_columns_of_a_workbook(predict):
    book = openpyxl.Workbook()
    for row in (["Mail"], [], ["n", "subject", "body"], [1, "Visit to Bonn", CELLS[1]], [2.5, None, "Call Mira Holt."]):
        book.active.append(row)
    book.save("in.xlsx")
    flags = ["in.xlsx", "--column", "subject", "--column", "body"]
    assert [(each["line"], each["column"]) for each in predict(*flags)] == [
        (i, name) for i in (0, 1) for name in flags[2::2]
    ]
    predict(*flags, "--output", "out.xlsx")
    header, first, second = openpyxl.load_workbook("out.xlsx").active.values
    assert header == ("n", "subject", "body", "subject_prediction", "body_prediction")
    assert (first[0], second[0], cut_out(first[2], json.loads(first[4]))) == (1, 2.5, ["Jose\u0301 Silva", "Bonn"])


def test_a_column_is_never_ignored(predict):
    write_csv("in.csv", [["id", "body"], ["a", "It rained. We left Bonn."]])
    _, second = predict("in.csv", "--column", "body", "--format", "paragraphs")
    assert (second["id"], second["entities"][0]["start"]) == ("a", 19)
    assert "no columns" in predict("in.csv", "--column", "body", "--format", "lines", fails=True)


def test_the_extension_names_the_format(predict):
    write("in.txt", "We left Bonn.\n@all =no\n")
    for name in ("out.json", "out.jsonl.gz", "out.tsv", "out.parquet"):
        predict("in.txt", "--output", name)
    lines = gzip.decompress(Path("out.jsonl.gz").read_bytes()).splitlines()
    assert json.loads(Path("out.json").read_text()) == list(map(json.loads, lines)) == predict("in.txt")
    assert [row[0] for row in read_csv("out.tsv", delimiter="\t")] == ["text", "We left Bonn.", "'@all =no"]
    assert pyarrow.parquet.read_table("out.parquet")["prediction"][0][0]["text"].as_py() == "Bonn"
    assert "cannot be written as .xls" in predict("in.txt", "--output", "out.xls", fails=True)


def test_a_classifiers_table_has_scores_and_no_formula(elmo, model_dir, tokenizer):
    for part in (ElmoForSequenceClassification.from_pretrained(model_dir, id2label={0: "=a", 1: "+b"}), tokenizer):
        part.save_pretrained("model")
    elmo("predict", "model", write_csv("in.csv", [["text"], ["A b."]]), "--output", "out.csv")
    header, (_, label, score) = read_csv("out.csv")
    assert (header, label[0], float(score) >= 0.5) == (["text", "prediction", "score"], "'", True)


@pytest.mark.parametrize("problem_type", [None, "multi_label_classification", "regression"])
def test_a_row_without_text_gets_an_empty_result(problem_type, elmo, model_dir, tokenizer):
    for part in (ElmoForSequenceClassification.from_pretrained(model_dir, problem_type=problem_type), tokenizer):
        part.save_pretrained("model")
    write("in.csv", "id,text\n1,Where is my parcel\n2,\n3, \n")
    elmo("predict", "model", "in.csv", "--output", "out.csv")
    assert [set(row[2:]) for row in read_csv("out.csv")[2:]] == [{""}, {""}]
    results = map(json.loads, elmo("predict", "model", "in.csv").splitlines())
    assert [bool(result["scores"]) for result in results] == [True, False, False]


def test_no_column_is_lost_to_a_repeated_name(predict):
    predict(write("in.csv", ",,0,text\na,b,c,We left Bonn\n"), "--output", "out.csv")
    assert [row[:-1] for row in read_csv("out.csv")] == [["", "", "0", "text"], ["a", "b", "c", "We left Bonn"]]


def test_the_first_visible_sheet_is_read(predict):
    book = openpyxl.Workbook()
    for sheet, text in ((book.active, "old row"), (book.create_sheet(), "We left Bonn")):
        sheet.append(["text"])
        sheet.append([text])
    book.active.sheet_state = "hidden"
    book.active = 1
    book.save("in.xlsx")
    assert [result["words"] for result in predict("in.xlsx")] == [["We", "left", "Bonn"]]


@pytest.mark.parametrize(
    ("value", "written"),
    [
        (1745123456789012345, "1745123456789012345"),
        (123456789012345, 123456789012345),
        (datetime(2024, 1, 2, tzinfo=UTC), "2024-01-02T00:00:00+00:00"),
        (datetime(2024, 1, 2), datetime(2024, 1, 2)),
        (date(1848, 3, 1), "1848-03-01"),
        (Decimal("0.12345678901234567891"), "0.12345678901234567891"),
        (float("inf"), "inf"),
        ("a \uffff b", "a \ufffd b"),
    ],
)
def test_what_a_workbook_cannot_hold_is_written_as_text(value, written, predict):
    pyarrow.parquet.write_table(pyarrow.table({"text": ["We left Bonn"], "value": [value]}), "in.parquet")
    predict("in.parquet", "--output", "out.xlsx")
    assert openpyxl.load_workbook("out.xlsx").active["B2"].value == written


@pytest.mark.parametrize("language", ["de", "de-DE", "DE", "de_AT.UTF-8"])
def test_a_language_may_have_its_region(language, predict):
    flags = [write("in.txt", "Das ist z.B. ein Test bzw. Versuch. Gut."), "--format", "paragraphs", "--language"]
    assert len(predict(*flags, language)) == 2
    assert "two letters" in predict(*flags, "German", fails=True)


def test_no_word_breaks_a_columned_file(predict):
    write("in.jsonl", json.dumps({"tokens": ["New York", "a\tb", "c\nd", "", "is", "big"]}))
    for name, width in (("out.conll", 2), ("out.conllu", 10)):
        predict("in.jsonl", "--output", name)
        assert [len(line.split()) for line in Path(name).read_text().splitlines()] == [width] * 6 + [0]


def test_conllu_keeps_its_ten_fields_and_an_underscore_is_no_label(predict, elmo, model_dir, tokenizer):
    rows = [("We", "PRON", "_"), ("left", "_", "_"), ("Bonn", "PROPN", "SpaceAfter=No")]
    write(
        "in.conllu",
        "".join(f"{i}\t{word}\t_\t{tag}\t_\t_\t0\t_\t_\t{misc}\n" for i, (word, tag, misc) in enumerate(rows, 1)),
    )
    predict("in.conllu", "--output", "out.conllu")
    assert Path("out.conllu").read_text().splitlines()[2].split("\t")[3:] == [
        "PROPN",
        "_",
        "_",
        "0",
        "_",
        "_",
        "SpaceAfter=No|NER=B-LOC",
    ]

    elmo(
        "train",
        "ner",
        "--model",
        model_dir,
        "--train",
        "in.conllu",
        "--valid",
        "in.conllu",
        "--output-dir",
        "pos",
        "--max-steps",
        30,
    )
    assert ElmoForTokenClassification.from_pretrained("pos").config.label_names == ["PRON", "PROPN"]
    assert json.loads(elmo("evaluate", "pos", "in.conllu", "--json"))["accuracy"] == 1


def test_a_tagger_of_chinese_characters_saves_its_splitter(elmo, model_dir):
    write(
        "in.conll",
        "".join(f"{word} {tag}\n" for word, tag in zip("我去北京", ["O", "O", "B-LOC", "I-LOC"], strict=True)),
    )
    elmo(
        "train",
        "ner",
        "--model",
        model_dir,
        "--train",
        "in.conll",
        "--valid",
        "in.conll",
        "--output-dir",
        "zh",
        "--max-steps",
        1,
    )
    assert json.loads(elmo("predict", "zh", write("in.txt", "他去南京")))["words"] == list("他去南京")
