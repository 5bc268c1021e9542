"""Whatever is written in a layout is refused, or is read as it was written, in training and in prediction alike."""

import csv
import io
import json
import unicodedata
from types import SimpleNamespace

import pandas as pd
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from reading_examples import open_to_predict, read_coreference, read_labelled, read_questions, read_roles, read_tagged
from task_files import FILES

from modeling_elmo import ElmoError, ElmoTokenizer, read_texts
from modeling_elmo.formats.sniff.tags import looks_like_tags
from modeling_elmo.formats.trees import as_in_raw_text
from modeling_elmo.inference.over_files import _inputs, schema_for
from modeling_elmo.text.sentences import words_of
from modeling_elmo.text.tag_schemes import is_span_scheme, to_iob2

TOKENIZER = ElmoTokenizer()
TAGSETS = [["O", "B-PER", "I-PER"], ["O", "PERSON"], ["DT", "NN", "."], ["det", "noun"], ["O"], ["0", "1"]]
NAMES = ["data", "data.txt", "data.csv", "data.tsv", "data.conll"]

words = st.sampled_from(["The", "don't", "U.S.", "cafe\u0301", "5,300", "#", "text", "O", "-LRB-", "中", '"', "1"])


def predicted_on(path, task, text_counts=(1,)):
    """The words of each text of each record, as `elmo predict` has them."""
    schema = schema_for(SimpleNamespace(task=task, text_counts=text_counts))
    records = _inputs(open_to_predict(path, schema), task)
    texts = ([record.text] if record.pair is None else [record.text, record.pair] for record in records)
    return [[words_of(text, TOKENIZER) for text in some] for some in texts]


def composed(words):
    return [unicodedata.normalize("NFC", word) for word in words]


def table(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def columns(pattern, header=""):
    def write(sentences):
        lines = (
            "".join(pattern.format(i=i, n=i + 1, w=w, t=t) + "\n" for i, (w, t) in enumerate(zip(*pair, strict=True)))
            for pair in sentences
        )
        return header + "\n".join(lines)

    return write


def word_rows(sentences):
    return [(number, *pair) for number, sentence in enumerate(sentences) for pair in zip(*sentence, strict=True)]


TAGGED_LAYOUTS = {
    "spaces": columns("{w} {t}"),
    "tabs": columns("{w}\t{t}"),
    "tag first": columns("{t}\t{w}"),
    "numbered": columns("{n}\t{w}\t{t}"),
    "header": columns("{w}\t{t}", "token\ttag\n"),
    "text header": columns("{w}\t{t}", "text\tlabel\n"),
    "conllu": columns("{n}\t{w}\t_\t{t}" + "\t_" * 6, "# sent_id = 1\n"),
    "ontonotes": columns("doc 0 {i} {w} {t}"),
    "a word a row": lambda sentences: table([("sentence_id", "word", "tag"), *word_rows(sentences)]),
    "titled": lambda sentences: table([["Tags"], ("Sentence #", "Word", "Tag"), *word_rows(sentences)], ";"),
    "pandas": lambda sentences: table([("tokens", "ner_tags"), *sentences]),
    "joined": lambda sentences: table([("text", "labels"), *(map(" ".join, pair) for pair in sentences)]),
    "lines": lambda sentences: "\n".join(json.dumps({"text": "Hi", "tokens": w, "tags": t}) for w, t in sentences),
    "array": lambda sentences: json.dumps([{"words": w, "labels": t} for w, t in sentences], indent=1),
}


@st.composite
def tagged_sentences(draw):
    tags = st.sampled_from(draw(st.sampled_from(TAGSETS)))
    drawn = draw(st.lists(st.lists(st.tuples(words, tags), min_size=1, max_size=5), min_size=1, max_size=4))
    sentences = [tuple(map(list, zip(*pairs, strict=True))) for pairs in drawn]
    return [(["a", "long", "start"], ["O"] * 3)] * draw(st.sampled_from([0, 0, 0, 80])) + sentences


def is_also_another_layout(layout, sentences):
    """Whether the very same bytes are a likelier file of another layout, so that no reader could tell."""
    all_words, all_tags = ([cell for row in rows for cell in row] for rows in zip(*sentences, strict=True))
    pairs = list(zip(all_words, all_tags, strict=True))
    with_lower_case_tags = {word for word, tag in pairs if tag.islower()}
    if layout in ("spaces", "tabs", "header", "text header") and with_lower_case_tags == {"#"}:  # a comment of one word
        return True
    if layout in ("spaces", "tabs", "tag first"):
        all_words = [word for word in all_words if word != "#"] or all_words
    if layout == "tag first":
        return looks_like_tags(all_words) or not looks_like_tags(all_tags)
    if layout in ("spaces", "tabs"):
        return looks_like_tags(all_words) and not looks_like_tags(all_tags)
    return layout == "joined" and len(all_words) == len(sentences)


@pytest.mark.parametrize("layout", TAGGED_LAYOUTS)
def test_a_taggers_file(layout, saved_as):
    outcomes = []

    @settings(max_examples=150)
    @given(tagged_sentences(), st.sampled_from(NAMES))
    @example([(["Ann", "left"], ["B-PER", "O"]), (["Go", "home"], ["O", "O"])], "data.txt")
    def check(sentences, name):
        assume(not is_also_another_layout(layout, sentences))
        path = saved_as(name, TAGGED_LAYOUTS[layout](sentences))
        try:
            examples = read_tagged(path)
        except ElmoError:
            outcomes.append(False)
        else:
            outcomes.append(True)
            has_spans = is_span_scheme({tag for _, tags in sentences for tag in tags})
            written = [(composed(words), to_iob2(tags) if has_spans else tags) for words, tags in sentences]
            assert examples == written
            assert predicted_on(path, "ner") == [[words] for words, _ in written]

    check()
    assert outcomes[0]
    assert sum(outcomes) > len(outcomes) / 2


LABELLED_LAYOUTS = {
    "commas": lambda rows: table([("id", "Text", "label"), *((i, a, y) for i, (a, _, y) in enumerate(rows))]),
    "titled": lambda rows: table([["Reviews"], [], ("review", "Gold Label"), *((a, y) for a, _, y in rows)], ";"),
    "pairs": lambda rows: table([("Sentence A", "Sentence B", "score"), *rows], "\t"),
    "mixed names": lambda rows: table([("text", "text_pair", "class"), *rows]),
    "scored pairs": lambda rows: table((a, b, f"{y}.5") for a, b, y in rows),
    "lines": lambda rows: "\n".join(json.dumps({"sentence": a, "label": y}) for a, _, y in rows),
    "array": lambda rows: json.dumps({"data": [{"text": a.split(), "label": y} for a, _, y in rows]}),
    "fasttext": lambda rows: "".join(f"__label__{y} {a}\n" for a, _, y in rows),
    "trees": lambda rows: "".join(f"({y} {' '.join(f'(2 {word})' for word in a.split())})\n" for a, _, y in rows),
}
texts = st.lists(words, min_size=1, max_size=4).map(" ".join)


def as_written(layout, first, second, label):
    """The texts and the label that a layout has of a row."""
    written = [first, second] if layout in ("pairs", "mixed names", "scored pairs") else [first]
    if layout == "trees":
        written = [" ".join(map(as_in_raw_text, first.split()))]
    return composed(written), f"{label}.5" if layout == "scored pairs" else str(label)


def as_string(text):
    return unicodedata.normalize("NFC", text if isinstance(text, str) else " ".join(text))


@pytest.mark.parametrize("layout", LABELLED_LAYOUTS)
def test_a_classifiers_file(layout, saved_as):
    outcomes = []

    @settings(max_examples=100)
    @given(st.lists(st.tuples(texts, texts, st.integers(0, 2)), min_size=1, max_size=6), st.sampled_from(NAMES))
    def check(rows, name):
        path = saved_as(name, LABELLED_LAYOUTS[layout](rows))
        try:
            examples = read_labelled(path)
        except ElmoError:
            outcomes.append(False)
        else:
            outcomes.append(True)
            written = [as_written(layout, *row) for row in rows]
            assert [(list(map(as_string, texts)), label) for texts, label in examples] == written
            trained_on = [[words_of(text, TOKENIZER) for text in example.texts] for example in examples]
            assert predicted_on(path, "classification", (len(trained_on[0]),)) == trained_on

    check()
    assert sum(outcomes) > len(outcomes) / 2


@pytest.mark.parametrize("name", ["data", "data.txt", "data.conll"])
def test_the_other_tasks_files(name, saved_as):
    path = saved_as(name, FILES["srl"].replace("Bob", "-LRB-"))
    assert predicted_on(path, "srl") == [[example.words] for example in read_roles(path)]
    path = saved_as(name, FILES["coref"].partition("\n")[2].replace("Bob", "``"))
    (document,) = read_coreference(path)
    assert predicted_on(path, "coref") == [[[word for words in document.sentences for word in words]]]
    path = saved_as(name, FILES["qa"])
    questions = read_questions(path)
    assert predicted_on(path, "qa", (2,)) == [list(map(TOKENIZER.tokenize, question[1:3])) for question in questions]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The DT\ncat NN\nsat VBD\n\nIt PRP\nslept VBD\n", ["The cat sat", "It slept"]),
        ("The DT\ncat NN\n", ["The cat"]),
        ("Ann PERSON\nLee PERSON\nleft O\n", ["Ann Lee left"]),
        ("New York\tB-LOC\nis\tO\nbig\tO\n", ["New_York is big"]),
        ("word,tag\nNew York,B-LOC\nis,O\nbig,O\n", ["New_York is big"]),
        ("so O\n" * 300 + "Ann B-PER\n", ["so " * 300 + "Ann"]),
        ("Sentence #,Word,Tag\n1,Ann,B-PER\n,left,O\n2,Go,O\n", ["Ann left", "Go"]),
        (unicodedata.normalize("NFD", "José B-PER\nleft O\n"), ["José left"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_every_command_finds_these_sentences(text, expected, saved_as):
    path, expected = saved_as("a.txt", text), [[word.replace("_", " ") for word in words.split()] for words in expected]
    assert (
        [sentence.words for sentence in read_tagged(path)] == [record.text for record in read_texts(path)] == expected
    )
    assert predicted_on(path, "ner") == [[words] for words in expected]


@pytest.mark.parametrize(
    "text",
    [
        "Ann Lee\nBob Smith\n\nMira Holt\nTeo Lind\n",
        "Processing item 1 of 50\nProcessing item 2 of 50\n",
        "1 Buy milk\n2 Call Ann\n",
        "(See below)\n(Not here)\n",
        "It has content, category, and more.\nSo it goes.\nOn and on.\n",
        "Yes .\nNo .\n",
        "The album came out on CD in 1998.\n",
    ],
)
def test_plain_sentences_stay_lines_for_a_tagger(text, saved_as):
    assert predicted_on(saved_as("a.txt", text), "ner") == [
        [TOKENIZER.tokenize(line)] for line in text.splitlines() if line
    ]


def test_what_could_be_sentences_trains_only_with_the_flag(saved_as):
    path = saved_as("a.txt", "Plan B\nVitamin C\n")
    with pytest.raises(ElmoError, match="--format conll"):
        read_tagged(path)
    assert read_tagged(path, format="conll") == [(["Plan", "Vitamin"], ["B", "C"])]


def test_a_classifiers_table_is_raw_text_to_a_tagger_and_does_not_train_one(saved_as):
    path = saved_as("a.csv", "text,label\nAnn left Rome.,very good\nIt rained all day.,bad\n")
    assert predicted_on(path, "ner") == [[["Ann", "left", "Rome", "."]], [["It", "rained", "all", "day", "."]]]
    with pytest.raises(ElmoError):
        read_tagged(path)


def test_parquet(tmp_path):
    pd.DataFrame({"text": ["Don't."], "tokens": [["Don't", "."]], "ner_tags": [["O", "O"]]}).to_parquet(
        tmp_path / "a.pq"
    )
    assert predicted_on(tmp_path / "a.pq", "ner") == [[read_tagged(tmp_path / "a.pq")[0].words]] == [[["Don't", "."]]]
