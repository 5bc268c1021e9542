"""The readers of tables, trees, SQuAD, CoNLL-2012's columns and word vectors."""

import csv
import io
import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading_examples import read_coreference, read_labelled, read_pairs, read_questions, read_roles, read_vectors

from modeling_elmo import ElmoError
from modeling_elmo.tasks.labelled_texts import with_phrases

words = st.text("abé中#\u00a0", min_size=1, max_size=4).filter(lambda word: word.strip() == word)
trees = st.recursive(st.tuples(st.sampled_from("01234"), words), lambda inner: st.tuples(st.just("2"), inner, inner))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("readers") / "file"

    def saved(text):
        path.write_text(text, encoding="utf-8", newline="")
        return path

    return saved


@given(
    st.lists(st.tuples(st.text('ab é,;\t"\n', min_size=1).filter(lambda x: x.strip() == x), words), min_size=1),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_table_that_csv_writes_reads_back(saved, rows, separator, quoting):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, quoting=quoting).writerows([("Text", "LABEL"), *rows])
    lines = [line for line in file.getvalue().split("\n") if line.strip()]
    if len(lines) > 1 + len(rows) and separator == "\t" and all(line.count("\t") == 1 for line in lines):
        with pytest.raises(ElmoError, match="may open a quoted cell"):  # each line looks like a row too
            read_labelled(saved(file.getvalue()))
    else:
        assert read_labelled(saved(file.getvalue())) == [((text,), label) for text, label in rows]


@pytest.mark.parametrize(
    "text",
    [
        "text,label\nNA,null\n",
        "My reviews\n\nid;Label;Sentence\n;;\n1;null;NA\n\n",
        '{"text": "NA", "label": "null"}\n\n',
        "text\tlabel\nNA\tnull\ntext\tlabel\nunsure\t-\n",
    ],
)
def test_tables_as_people_save_them(saved, text):
    assert read_labelled(saved(text)) == [(("NA",), "null")]


def test_empty_texts_are_pointed_out(saved, capsys):
    assert len(read_pairs(saved("Sentence A,Sentence B,Gold Label\na,,yes\na,b,Yes\n"))) == 2
    assert "1 of 2 rows have an empty text" in capsys.readouterr().err


def test_pairs_without_a_label_are_skipped_and_counted(saved, capsys):
    lines = (json.dumps({"gold_label": label, "sentence1": "a", "sentence2": "b"}) for label in ("neutral", "-"))
    assert read_pairs(saved("\n".join(lines))) == [(("a", "b"), "neutral")]
    assert "skipped 1 of 2" in capsys.readouterr().err
    sick = 'pair_ID\tsentence_A\tsentence_B\tentailment_judgment\n1\t"Go," he said\tb\tNEUTRAL\n'
    assert read_pairs(saved(sick)) == [(('"Go," he said', "b"), "NEUTRAL")]


@given(trees)
def test_any_tree_gives_its_phrases(saved, tree):
    def written(node):
        return node if isinstance(node, str) else f"({' '.join(map(written, node))})"

    def leaves(node):
        return (node,) if isinstance(node, str) else sum(map(leaves, node[1:]), ())

    def phrases(node):
        return set() if isinstance(node, str) else {((leaves(node),), node[0])}.union(*map(phrases, node[1:]))

    assert read_labelled(saved(written(tree))) == [((leaves(tree),), tree[0])]
    assert set(with_phrases(read_labelled(saved(written(tree))))) == phrases(tree)


@given(st.text("aé中 \n", max_size=9), words, st.sampled_from(["NFC", "NFD"]))
def test_any_answer_is_found_in_its_context(saved, before, answer, form):
    qas = [
        {"question": "Q", "answers": [{"text": answer, "answer_start": len(before)}]},
        {"question": "R", "answers": []},
    ]
    text = json.dumps({"data": [{"paragraphs": [{"context": before + answer, "qas": qas}]}]}, ensure_ascii=False)
    (question,) = read_questions(saved(unicodedata.normalize(form, text)))
    assert [unicodedata.normalize("NFC", found) for found in question.answer_texts] == [answer]


@given(st.lists(st.tuples(st.sampled_from(["ARG0", "ARGM-TMP", None]), st.integers(1, 3)), max_size=5))
def test_any_roles_read_back(saved, spans):
    cells, tags = [], []
    for label, length in [*spans, ("V", 1)]:
        cells += [
            f"({label}" * (bool(label) and i == 0) + "*" + ")" * (bool(label) and i == length - 1)
            for i in range(length)
        ]
        tags += [f"{'I' if i else 'B'}-{label}" if label else "O" for i in range(length)]
    text = "".join(f"doc 0 {i} w NN (NP*) - - {cell}\n" for i, cell in enumerate(cells))
    assert read_roles(saved(text)) == [(["w"] * len(tags), [(len(tags) - 1, tags)])]


@given(st.sets(st.tuples(st.integers(0, 5), st.integers(0, 3)), min_size=1))
def test_any_mentions_read_back(saved, starts_and_widths):
    spans = sorted((first, first + width) for first, width in starts_and_widths)  # each its own cluster
    lines = []
    for word in range(9):
        edges = [f"{'(' * (a == word)}{i}{')' * (b == word)}" for i, (a, b) in enumerate(spans) if word in (a, b)]
        lines.append(f"doc\t0\t{word}\tw\t_\t{'|'.join(edges)}\n")
    first, second = read_coreference(saved(f"#begin document\n{''.join(lines)}\n#end document\n" * 2))
    assert first == second == ([["w"] * 9], [[span] for span in spans])


@given(st.dictionaries(words, st.lists(st.floats(-9, 9, width=32), min_size=3, max_size=3), min_size=1), st.booleans())
def test_any_word_vectors_read_back(saved, vectors, has_header):
    lines = [f"{len(vectors)} 3"] * has_header + [" ".join([word, *map(repr, row)]) for word, row in vectors.items()]
    assert read_vectors(saved("\n".join(lines))) == vectors


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (read_labelled, "words,stars\na,1\n", "--label-column"),
        (read_labelled, "verdict,label\na,1\n", "--text-column"),
        (read_labelled, "text,label\na, b,1\n", "line 2 has 3 cells"),
        (read_labelled, 'text,label\n"a,1\nb,2\n', "line 2 has a broken quoted cell"),
        (read_labelled, "text,label\n,1\n", "has an empty text"),
        (read_labelled, "text,label\na,\n", "line 2 has no label"),
        (read_labelled, '{"text": "a", "label": 1\n{"text": "b"}', "not valid JSON"),
        (read_labelled, "(1 a)\n(1 (2 a)\n", "line 2 ends before its tree"),
        (read_labelled, "(1 " * 2000 + "a" + ")" * 2000, "nested more than"),
        (read_questions, '{"data": [{}]}', "lacks the column question"),
        (read_questions, '{"data": [{"paragraphs": [{}]}]}', "lacks a key 'qas'"),
        (read_questions, "[" * 100_000, "nested too deeply"),
        (read_roles, "d 0 0 a (V*)\nd 0 1 b (ARG0*\n", "brackets don't match"),
        (read_roles, "d 0 0 a (V*)\nd 0 2 b *\n", "line 2 has word number 2"),
        (read_coreference, "d 0 0 a (1\n", "doesn't close"),
        (read_coreference, "d 0 0 a 1)\n", "opens or closes no mention"),
        (read_vectors, "a 0.1 0.2\nb 0.1\n", "line 2 is not a word and 2 numbers"),
        (read_vectors, "3 1\na 0.1\n", "cut short"),
    ],
    ids=lambda value: str(getattr(value, "__name__", value))[:24],
)
def test_a_faulty_file_gets_a_message_that_names_the_cause(saved, reader, text, message):
    with pytest.raises(ElmoError, match=message):
        reader(saved(text))


def test_the_real_data_sets_have_their_documented_sizes(shared):
    data = shared / "data"
    assert sum(len(texts[0]) for texts, _ in read_labelled(data / "sst5/dev.txt")) == 21_274
    assert len(read_pairs(data / "nli/snli/snli_1.0_dev.jsonl.gz")) == 10_000 - 158
    assert len(read_pairs(data / "nli/sick/SICK_test_annotated.txt")) == 4_927
    assert len(read_questions(data / "qa/dev-v1.1.json.gz")) == 10_570
    assert sum(len(frames) for _, frames in read_roles(data / "srl/ewt.dev.gold_conll.gz")) == 4_977
    documents = read_coreference(data / "coref/litbank/dev.conll.gz")
    assert (len(documents), sum(len(cluster) for _, clusters in documents for cluster in clusters)) == (10, 3_053)
