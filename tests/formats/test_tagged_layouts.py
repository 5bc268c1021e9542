"""Tagged sentences in the layouts that public data sets have."""

import csv
import io
import json

import pytest
from datasets import ClassLabel, Dataset, Features, List, Value
from hypothesis import given
from hypothesis import strategies as st
from reading_examples import open_tagged, read_tagged

from modeling_elmo import ElmoError
from modeling_elmo.tasks.ner import Tagging
from modeling_elmo.text.tag_schemes import from_iob2, spans_of, to_iob2

ANN = (["Ann", "left", "Rome"], ["B-PER", "O", "B-LOC"])
REST = "\t_" * 6


def rows(pattern):
    return "".join(pattern.format(i=i, n=i + 1, w=w, t=t) + "\n" for i, (w, t) in enumerate(zip(*ANN, strict=True)))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("germeval.tsv", "#\tsource\t[date]\t\n" + rows("{n}\t{w}\t{t}\tO")),
        ("universal.iob2", "# text = Ann left Rome\n" + rows("{n}\t{w}\t{t}\t-\t-")),
        ("plus.conllup", "# global.columns = ID FORM UPOS CONLL:NER MISC\n" + rows("{n}\t{w}\tX\t{t}\t_")),
        ("tag_first.bio", rows("{t}\t{w}")),
        ("named.conll", rows("story/1 {w} {t}")),
        ("headed.tsv", "Word\tTag\tPOS\n" + rows("{w}\t{t}\tNN") + "\n"),
        ("words.csv", "Word,Tag\n" + rows("{w},{t}")),
        ("kaggle.csv", "Sentence #;Word;POS;Tag\nSentence: 1" + rows(";{w};NN;{t}")),
        ("titled.csv", "My tags,,\nsentence,word,tag\n1,Ann ,B-PER\n,,\n1.0,left,O\n1,Rome,B-LOC\n"),
        ("pandas.csv", f'tokens,ner_tags\n"{ANN[0]}","{ANN[1]}"\n'),
        ("numpy.csv", "tokens,ner_tags\n['Ann' 'left' 'Rome'],['B-PER' 'O' 'B-LOC']\n"),
        ("spaces.csv", "text,labels\nAnn left Rome,B-PER O B-LOC\n"),
        ("rows.jsonl", json.dumps({"id": 1, "tokens": ANN[0], "ner_tags": ANN[1]})),
        (
            "ontonotes.gold_conll",
            "#begin document\n"
            + "".join(
                f"bc/x 0 {i} {word} NN * - - - speaker {name} -\n"
                for i, (word, name) in enumerate(zip(ANN[0], ["(PER)", "*", "(LOC)"], strict=True))
            ),
        ),
    ],
)
def test_each_layout_gives_the_words_and_their_tags_and_takes_predictions(name, text, saved_as):
    file = open_tagged(saved_as(name, text))
    assert file.examples == [ANN]
    Tagging.write(written := saved_as(f"written{Tagging.output_suffix(file)}", ""), file, [["O", "B-NEW", "O"]])
    if "CONLL:NER" in text:
        assert read_tagged(written, label="NER") == [(ANN[0], ["O", "B-NEW", "O"])]
    elif "a word a line" in file.read_as:
        lines = [line.split() for line in written.read_text().splitlines() if "left" in line and line[0] != "#"]
        assert [cells[-2:] for cells in lines] == [["O", "B-NEW"]]  # as conlleval reads them
    else:
        assert read_tagged(written, label="prediction") == [(ANN[0], ["O", "B-NEW", "O"])]


def test_parquet_gives_the_names_of_its_classes(tmp_path):
    features = Features(tokens=List(Value("string")), ner_tags=List(ClassLabel(names=["O", "B-PER", "B-LOC"])))
    Dataset.from_list([{"tokens": ANN[0], "ner_tags": [1, 0, 2]}], features).to_parquet(tmp_path / "a.parquet")
    assert read_tagged(tmp_path / "a.parquet") == [ANN]


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        (f"# id = 1\n1\tRun\t_\tVERB{REST}\n# id = 2\n1\tOh\t_\tINTJ{REST}\n", ["Run/VERB", "Oh/INTJ"]),
        (f"1\tRun\t_\tVERB{REST}\trun.01\tV\n\n1\tOh\t_\tINTJ{REST}\t_\n", ["Run/VERB", "Oh/INTJ"]),
        ("小 B-NAME\n白 M-NAME\n兔 E-NAME\n跑 O\n", ["小/B-NAME 白/I-NAME 兔/I-NAME 跑/O"]),
        ("the\tL\nnato\tU\nsummit\tL\n.\tO\n", ["the/L nato/U summit/L ./O"]),
        ("Ann\tPERSON\nLee\tPERSON\nleft\tO\n", ["Ann/PERSON Lee/PERSON left/O"]),
        ('He\tO\r\n""""\tO\r\n","\tO\r\n\t\r\nGo\tB-X\r\n', ['He/O "/O ,/O', "Go/B-X"]),
        ("DT The\nNN cat\n", ["The/DT cat/NN"]),
        ("Go\tverb\n\nItem\tnoun\nfour\tnum\n#\tsym\n", ["Go/verb", "Item/noun four/num #/sym"]),
        ("1 Go O\n\n1 Ann B-X\n", ["Go/O", "Ann/B-X"]),
        ("tokens,ner_tags\n['Go'],['O']\n", ["Go/O"]),
        ("1 O\n2 O\n3 B-X\n", ["1/O 2/O 3/B-X"]),
        ("1 A B-X O\n2 B I-X B-X\n3 C I-X O\n4 D B-Y O\n", ["A/B-X B/I-X C/I-X D/B-Y"]),
    ],
)
def test_odd_files_give_these_sentences(text, sentences, saved_as):
    read = read_tagged(saved_as("odd", text))
    assert [" ".join(map("/".join, zip(*sentence, strict=True))) for sentence in read] == sentences


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hi\tO\n \tO\nAnn\tB-PER\n", "skipped 1 of 3 words. The first: line 2"),
        ("a O\nb B-X\n\n" * 30 + "New York B-X\n", "skipped 1 of 31 sentences. The first: line 91"),
        ("en:Ann\tB-PER\nen:left\tO\n", "--strip-prefix en:"),
        ("5 O\n9 B-X\n7 O\n", "nearly all numbers"),
        ("".join(f"noun w{i}\n" for i in range(30)), "nearly all different"),
    ],
)
def test_what_is_doubtful_is_said(text, message, saved_as, capsys):
    assert read_tagged(saved_as("doubtful.conll", text))
    assert message in capsys.readouterr().err


def test_the_layout_says_which_columns_are_read(saved_as):
    file = open_tagged(saved_as("numbered.conll", rows("{n} {w} {t}")))
    assert file.read_as == "a word a line; words from column 1, tags from column 2"


def test_a_prefix_is_stripped_when_asked(saved_as):
    assert open_tagged(saved_as("wiki", rows("en:{w}\t{t}")), strip_prefix="en:").examples == [ANN]


def test_two_readings_stop_and_the_flag_settles_them(saved_as):
    path = saved_as("two", rows("{n} {w} B-NP {t}"))
    with pytest.raises(ElmoError, match=r"column 2 \(B-NP\) or 3 .*--label-column"):
        read_tagged(path)
    assert read_tagged(path, label="3") == read_tagged(path, label="-1") == [ANN]
    zero = saved_as("zero", "Ann B-PER\nleft 0\nthe 0\ncity 0\n")
    with pytest.raises(ElmoError, match="--format conll"):
        read_tagged(zero)
    with pytest.raises(ElmoError, match=r"line 2 has the tag '0'.*letter O"):
        read_tagged(zero, format="conll")


tags = st.sampled_from(["O", "B-X", "I-X", "B-Y"])
sentences = st.lists(st.lists(st.tuples(st.text("ab7é,'", min_size=1, max_size=3), tags), min_size=1, max_size=5))


@given(sentences, st.sampled_from(["{w} {t}", "{t}\t{w}", "{n}\t{w}\t{t}\t-", "doc 0 {i} {w} {t}", "csv", "jsonl"]))
def test_any_sentences_read_back_in_any_layout(saved_as, drawn, layout):
    expected = [ANN, *(([word for word, _ in pairs], to_iob2([tag for _, tag in pairs])) for pairs in drawn)]
    file = io.StringIO()
    if layout == "csv":
        csv.writer(file).writerow(["sentence_id", "token", "tag"])
    for number, (words, tags) in enumerate(expected):
        if layout == "jsonl":
            print(json.dumps({"words": words, "tags": tags}), file=file)
        elif layout == "csv":
            csv.writer(file).writerows((number, *pair) for pair in zip(words, tags, strict=True))
        else:
            for i, (word, tag) in enumerate(zip(words, tags, strict=True)):
                print(layout.format(i=i, n=i + 1, w=word, t=tag), file=file)
            print(file=file)
    assert read_tagged(saved_as("any", file.getvalue())) == expected


@given(st.lists(tags), st.sampled_from(["IIII", "BIIB", "BIES", "BILU", "BMES"]))
def test_any_scheme_that_is_written_keeps_the_spans(tags, marks):
    assert spans_of(from_iob2(to_iob2(tags), marks)) == spans_of(tags)


def test_real_files_have_their_published_sizes(shared):
    def sizes(pattern):
        read = [sentence for path in (shared / "data").glob(pattern) for sentence in read_tagged(path)]
        return len(read), sum(len(words) for words, _ in read)

    assert sizes("ner/uner_ewt/*.gz") == (2001, 25_149)
    assert sizes("ner/btc/*.gz") == (9339 - 1, 150_387 - 6)  # less the blank words, of which one is a whole tweet
    assert sizes("korean/*-train.conllu.gz") == (4400, 56_687)
