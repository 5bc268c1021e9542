"""Labelled texts, questions and word vectors, as other tools save them."""

import csv
import io
import json
import struct

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading_examples import open_labelled, read_labelled, read_pairs, read_questions, read_vectors

from modeling_elmo import ElmoError
from modeling_elmo.tasks.classification import Classification

TWO = [(("fine soup",), "1"), (("cold tea",), "0")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "__label__1 fine soup\n__label__0 cold tea\n"),
        ("a.csv", "text,label\nfine soup,1.0\ncold tea,0\n"),
        ("a.csv", "sep=;\ntext;label\nfine soup;+1\nno label;#N/A\ncold tea;0.00\nnone either;\n"),
        ("a.json", '[{"Text": "fine soup", "label": 1.0},\n{"text": "cold tea", "label": 0}]'),
        (
            "a.jsonl",
            '{"text": "fine soup", "label": 1}\n{"text": "a", "label": NaN}\n{"text": null, "label": 0}\n'
            '{"label": 0, "text": "cold tea"}\n',
        ),
    ],
)
def test_each_form_gives_the_same_examples(name, text, saved_as):
    assert read_labelled(saved_as(name, text)) == TWO


def test_parquet_is_read_and_written(tmp_path):
    pd.DataFrame({"review": ["fine soup", "a", "cold tea"], "label": [1, None, 0]}).to_parquet(tmp_path / "a.parquet")
    file = open_labelled(tmp_path / "a.parquet")
    assert file.examples == TWO
    Classification.write(tmp_path / "b.parquet", file, ["x", "y"])
    assert pd.read_parquet(tmp_path / "b.parquet")["prediction"].fillna("").tolist() == ["x", "", "y"]


def test_without_a_header_columns_are_named_by_number(saved_as):
    path = saved_as("a.csv", '"1","fine soup"\n"0","cold tea"\n')
    with pytest.raises(ElmoError, match="with no header, by number"):
        open_labelled(path)
    assert read_labelled(path, text="1", label="0") == TWO
    headed = saved_as("b.csv", "stars,verdict\n1,fine soup\n0,cold tea\n")
    with pytest.raises(ElmoError, match="--header or --no-header"):
        read_labelled(headed, text="1", label="0")
    assert read_labelled(headed, text="1", label="0", header=True) == TWO
    assert read_labelled(headed, text="verdict", label="0") == TWO


def test_missing_and_doubtful_labels_are_told_apart(saved_as, capsys):
    path = saved_as("r.csv", '"","text","label"\n"1","a","pos"\n"2","b",NA\n"3",NA,"neg"\n"4","c",#N/A\n')
    assert read_labelled(path) == [(("a",), "pos"), (("b",), "NA"), (("NA",), "neg")]
    messages = capsys.readouterr().err
    assert "'NA' is read as a label" in messages
    assert "skipped 1 of 4 rows. The first: line 5" in messages

    lines = "\n".join(json.dumps({"premise": "a", "hypothesis": "b", "label": label}) for label in (0, -1, 2))
    assert [label for _, label in read_pairs(saved_as("snli", lines))] == ["0", "2"]
    assert [label for _, label in read_labelled(saved_as("s.csv", "text,label\na,-1\nb,2\n"))] == ["-1", "2"]


@pytest.mark.parametrize("fault", ["a, b,1", '"a" b,1', "a"])
def test_a_few_bad_rows_are_counted_and_many_are_an_error(fault, saved_as, capsys):
    assert len(read_labelled(saved_as("a.csv", "text,label\n" + "a,1\n" * 20 + f"{fault}\n" + "b,0\n" * 20))) == 40
    assert "skipped 1 of 41 rows. The first: line 22" in capsys.readouterr().err
    with pytest.raises(ElmoError, match=r"line 3 .* 20 of 40 rows cannot be read"):
        read_labelled(saved_as("a.csv", "text,label\n" + f"a,1\n{fault}\n" * 20))


def test_tabs_with_a_ragged_row_or_a_stray_quote_lose_no_row_in_silence(saved_as):
    with pytest.raises(ElmoError, match=r"line 3 has 4 cells, but line 1 has 2\.$"):
        read_labelled(saved_as("a.tsv", "text\tlabel\na\t1\nb\t1\tx\ty\n"))
    with pytest.raises(ElmoError, match="line 2 may open a quoted cell"):
        read_labelled(saved_as("a.tsv", 'text\tlabel\tnote\n"Great\t1\t\ndull\t0\nnice"\t1\t\nbad\t0\t\n'))


texts = st.text('ab é,;"', min_size=1).map(lambda text: f"a {text}b")


@given(st.lists(st.tuples(texts, texts, st.integers(0, 40)), min_size=1), st.sampled_from(",\t"))
def test_any_scored_pairs_without_a_header_read_back_and_take_predictions(saved_as, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows((first, second, score / 8) for first, second, score in rows)
    file = open_labelled(saved_as("pairs", text.getvalue()))
    assert [(*texts, float(label) * 8) for texts, label in file.examples] == rows
    Classification.write(written := saved_as("written", ""), file, [0.5] * len(rows))
    with written.open(encoding="utf-8") as lines:
        assert [(a, b, last) for a, b, _, last in csv.reader(lines, delimiter=separator)] == [
            (first, second, "0.5") for first, second, _ in rows
        ]


def test_the_sts_benchmark_has_its_published_size(shared):
    paths = (shared / f"data/similarity/stsb-en-{split}.csv.gz" for split in ("train", "dev"))
    assert [len(open_labelled(path).examples) for path in paths] == [5749, 1500]


def flat(start):
    return {"question": "Who?", "context": "Today Ann sings.", "answers": {"text": ["Ann"], "answer_start": [start]}}


@pytest.mark.parametrize("form", ["data", "array", "lines"])
def test_flat_questions_with_offsets_that_are_slightly_or_far_out(form, saved_as, capsys):
    items = [flat(6), flat(7.0), flat(60)]
    text = (
        "\n".join(map(json.dumps, items))
        if form == "lines"
        else json.dumps({"data": items} if form == "data" else items)
    )
    assert [question.answers for question in read_questions(saved_as("a.json", text))] == [[(6, 9)]] * 2
    messages = capsys.readouterr().err
    assert "fixed the offsets of the answers of 1 of 3" in messages
    assert "skipped 1 of 3" in messages


def test_word_vectors_with_spaces_in_words_and_only_in_utf8(saved_as):
    assert list(read_vectors(saved_as("v", "the 1 2\nweb 2.0 3 4\n"))) == ["the", "web 2.0"]
    assert list(read_vectors(saved_as("v", "New York 1 2\nthe 3 4\n"))) == ["New York", "the"]
    assert read_vectors(saved_as("v", "the 1 2\ncafé 3 4\n"))["café"] == [3, 4]
    with pytest.raises(ElmoError, match="Save the word vectors as UTF-8"):
        read_vectors(saved_as("v", "café 3 4\n".encode("cp1252")))
    with pytest.raises(ElmoError, match="line 2 is not a word and 2 numbers"):
        read_vectors(saved_as("v", "2 2\na 0.1 0.2 0.3\nb 0.1 0.2 0.3\n"))


@given(
    st.dictionaries(st.text("aé中", min_size=1), st.floats(-9, 9, width=32), min_size=1), st.sampled_from([b"", b"\n"])
)
def test_any_binary_word_vectors_read_back(saved_as, given, end):
    entries = b"".join(word.encode() + b" " + struct.pack("<2f", value, 0.5) + end for word, value in given.items())
    data = f"{len(given)} 2\n".encode() + entries
    assert read_vectors(saved_as("v", data)) == {word: [value, 0.5] for word, value in given.items()}
    with pytest.raises(ElmoError, match="cut short"):
        read_vectors(saved_as("v", data[:-2]))
