"""The one reader of text, and what each command makes of its records."""

import csv
import io
import json
import shutil

import h5py
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from running import assert_close
from task_files import FILES

import modeling_elmo
from modeling_elmo import ElmoError, ElmoTokenizer, Embedder, read_texts
from modeling_elmo.model.elmo_splitting import WordSplitter
from modeling_elmo.text.split_text import SplitText

TEXTS = ["A fine film", "Dull, and long"]
WORDS = [["A", "fine", "film"], ["Dull", "."]]


def texts_in(path, **options):
    return [record.text for record in read_texts(path, **options)]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", 'id,text,label\n1,A fine film,pos\n2,"Dull, and long",neg\n', TEXTS),
        ("no-extension", "Review;stars\nA fine film;5\nDull, and long;1\n", TEXTS),
        ("headless.tsv", "5\tA fine film\n1\tDull, and long\n", TEXTS),
        (
            "a.jsonl",
            '{"Text": "A fine film"}\n\n{"Text": "Dull, and long", "question": "?", "context": "x"}',
            TEXTS,
        ),
        ("a.json", json.dumps([{"text": text} for text in TEXTS], indent=2), TEXTS),
        ("strings.json", json.dumps(TEXTS), TEXTS),
        ("array.txt", json.dumps([{"text": text} for text in TEXTS]), TEXTS),
        ("fasttext.txt", "__label__a A fine film\n__label__b Dull, and long\n", TEXTS),
        ("trees.txt", "(4 (2 A) (4 (4 fine) (2 film)))\n(0 (0 Dull) (2 .))\n", WORDS),
        ("bare.conll", "A\nfine\nfilm\n\nDull\n.\n", WORDS),
        ("tagged.txt", "A O\nfine B-X\nfilm O\n\nDull O\n. O\n", WORDS),
        ("kaggle.csv", "Sentence #,Word,Tag\n1,A,O\n,fine,O\n,film,O\n2,Dull,O\n,.,O\n", WORDS),
        ("tokens.jsonl", "\n".join(json.dumps({"tokens": words}) for words in WORDS), WORDS),
        ("a.txt", ">p1 a protein\nMKV\nL\n>p2\nAA*\n", [list("MKVL"), list("AA")]),
        ("empty.csv", "", []),
    ],
)
def test_each_format_is_recognised_and_lines_is_the_plain_reading(name, content, expected, saved_as):
    assert texts_in(saved_as(name, content)) == expected
    assert texts_in(saved_as(name, content), format="lines") == content.splitlines()


@pytest.mark.parametrize(
    "content",
    [
        "text, he said\nWell, no\n",
        "> Are you there?\nYES\nI am.\n",
        "[1] A note.\n{Not JSON}\n",
        "(An aside (or two))\nMore.\n",
        "one\ntwo\n\nthree\n",
        "Plan B\nVitamin E\n",
        "Take the I-95 north\n",
        "I-95 closed\nB-52 lands\n",
    ],
)
def test_sentences_that_look_a_little_like_a_format_stay_lines(content, saved_as, capsys):
    assert texts_in(saved_as("a.txt", content)) == content.splitlines()
    assert not capsys.readouterr().err


def test_unusual_names_make_a_header_only_when_the_user_says_so(saved_as):
    path = saved_as("unusual.csv", 'stars,verdict\n5,A fine film\n1,"Dull, and long"\n')
    with pytest.raises(ElmoError, match="--header or --no-header"):
        texts_in(path)
    assert texts_in(path, header=True) == texts_in(path, column="verdict") == TEXTS
    assert texts_in(path, header=False, column=1) == ["verdict", *TEXTS]


def test_two_columns_of_text_need_the_flag(saved_as):
    path = saved_as("a.csv", "id,title,abstract\n7,On cats,They purr a lot\n")
    with pytest.raises(ElmoError, match="--column"):
        texts_in(path)
    assert texts_in(path, column="Abstract") == texts_in(path, column=2) == ["They purr a lot"]
    with pytest.raises(ElmoError, match="--format lines"):
        texts_in(saved_as("a.csv", "Well, it rained.\nNo, it did not.\n"))


@given(
    st.lists(st.text('ab é,;"\n', max_size=8).map(str.strip), max_size=5),
    st.sampled_from(["csv", "jsonl", "json", "parquet"]),
)
def test_record_i_is_row_i_of_any_table_that_pandas_writes(saved_as, texts, kind):
    texts = ["first", *texts]
    table, path = pd.DataFrame({"id": [f"k{i}" for i in range(len(texts))], "text": texts}), saved_as(f"a.{kind}", "")
    if kind.startswith("json"):
        table.to_json(path, orient="records", lines=kind == "jsonl")
    else:
        getattr(table, f"to_{kind}")(path)
    assert [(record.id, record.text) for record in read_texts(path)] == list(table.itertuples(index=False))


@given(st.lists(st.text("ACDEKLMV", min_size=1), min_size=1), st.integers(1, 9))
def test_any_fasta_reads_back(saved_as, sequences, width):
    def wrapped(sequence):
        return "".join(sequence[i : i + width] + "\n" for i in range(0, len(sequence), width))

    path = saved_as("proteins", "".join(f">sp|{i} name\n{wrapped(sequence)}" for i, sequence in enumerate(sequences)))
    assert [(r.id, "".join(r.text)) for r in read_texts(path)] == [(f"sp|{i}", s) for i, s in enumerate(sequences)]


@given(st.lists(st.sampled_from(["It rained.", "so what?", "Dr. Li", "好。", "🙂", "e\u0301", " ", "\n", "\n\n"])))
def test_any_documents_sentences_cover_it_and_keep_their_offsets(saved_as, pieces):
    document = "".join(pieces)
    records = list(read_texts(saved_as("document", document), format="paragraphs"))
    assert "".join("".join(record.text.split()) for record in records) == "".join(document.split())
    for record in records:
        assert document[record.start : record.start + len(record.text)].replace("\n", " ") == record.text


def test_lower_case_text_has_sentences_and_a_language_its_abbreviations(saved_as, tokenizer):
    assert SplitText.of("the cat sat. it ran! ok", WordSplitter("moses", task_rules=True)).sentences() == [
        ["the", "cat", "sat", "."],
        ["it", "ran", "!", "ok"],
    ]
    path = saved_as("de", "Das kostet ggf. Geld. Nein\ndanke.\n\nTitel")
    assert texts_in(path, format="paragraphs", language="de") == ["Das kostet ggf. Geld.", "Nein danke.", "Titel"]


def test_real_files_have_their_published_sizes(shared):
    proteins = texts_in(shared / "data/protein/ecoli_k12_UP000000625.fasta.gz")
    assert (len(proteins), sum(map(len, proteins))) == (4401, 1_354_252)
    korean = texts_in(shared / "data/korean/valid.txt.xz")
    assert (len(korean), sum(len(line.split()) for line in korean)) == (2000, 28_463)


def printed(output):
    return list(map(json.loads, output.splitlines()))


def test_embedding_keeps_ids_and_a_documents_offsets(elmo, saved_as, model_dir, tmp_path):
    table = saved_as("a.csv", "id,text\nk1,A b\nk2,\nk3,C\n")
    records = printed(elmo("embed", table, "-", "--model", model_dir))
    assert [(r["line"], r["id"], r["words"]) for r in records] == [
        (0, "k1", ["A", "b"]),
        (1, "k2", []),
        (2, "k3", ["C"]),
    ]
    elmo("embed", table, tmp_path / "a.h5", "--model", model_dir)
    with h5py.File(tmp_path / "a.h5") as file:
        assert file["2"].attrs["id"] == "k3"

    document = "It rained. We\nleft.\n\nThe end"
    records = printed(elmo("embed", saved_as("d", document), "-", "--model", model_dir, "--format", "paragraphs"))
    words = [[document[start:end] for start, end in record["offsets"]] for record in records]
    assert words == [["It", "rained", "."], ["We", "left", "."], ["The", "end"]]


def test_fasta_ids_are_the_keys_and_residues_the_words(elmo, saved_as, model_dir, tmp_path):
    elmo("embed", saved_as("a.fa", ">p1 x\nMKVL\nAAGI\n>a/b\nM\n"), tmp_path / "a.h5", "--model", model_dir)
    with h5py.File(tmp_path / "a.h5") as file:
        assert list(file) == ["a_b", "p1"]
        assert_close(file["p1"][()], Embedder.from_pretrained(model_dir).embed([list("MKVLAAGI")])[0])
    twice = saved_as("a.fa", ">p1\nM\n>p1\nK\n")
    assert "Two records" in elmo("embed", twice, tmp_path / "a.h5", "--model", model_dir, fails=True)


@pytest.fixture
def saved_head(model_dir, tokenizer, tmp_path):
    def saved_head(kind, **settings):
        model = getattr(modeling_elmo, f"ElmoFor{kind}").from_pretrained(model_dir, head_size=4, **settings)
        for part in (model, tokenizer):
            part.save_pretrained(tmp_path / kind)
        return tmp_path / kind

    return saved_head


@pytest.mark.parametrize("settings", [{"classifier": "esim"}, {"trained_on_pairs": True}, {}], ids=str)
def test_pairs_give_one_result_in_every_form(settings, elmo, saved_as, saved_head):
    model = saved_head("SequenceClassification", **settings)
    forms = {
        "a.jsonl": '{"premise": "A man sings", "hypothesis": "No one does"}',
        "a.tsv": "A man sings\tNo one does\n",
        "b.tsv": "sentence1\tsentence2\nA man sings\tNo one does\n",
        "a.csv": "A man sings,No one does,4.5\n",
    }
    flags = {}
    if not settings:  # a head that reads one text or two cannot tell what two bare columns are
        assert "--no-header" in elmo("predict", model, saved_as("a.tsv", forms["a.tsv"]), fails=True)
        flags["a.tsv"] = ["--no-header", "--column", 0, "--column", 1]
    results = [printed(elmo("predict", model, saved_as(name, forms[name]), *flags.get(name, ()))) for name in forms]
    assert all(result == results[0] for result in results)
    assert len(results[0]) == 1


def test_a_classifier_reads_the_text_and_not_what_stands_beside_it(elmo, saved_as, saved_head):
    model = saved_head("SequenceClassification")
    forms = {
        "a.txt": "A fine film",
        "a.jsonl": '{"text": "A fine film", "question": "How?", "context": "survey"}',
        "a.csv": "text,label\nA fine film,pos\n",
    }
    plain, *others = (elmo("predict", model, saved_as(*form)) for form in forms.items())
    assert others == [plain] * 2


@pytest.mark.parametrize(
    ("task", "kind", "count"),
    [("qa", "QuestionAnswering", 4), ("srl", "SemanticRoleLabeling", 2), ("coref", "Coreference", 1)],
)
def test_predict_takes_what_training_takes(task, kind, count, elmo, saved_as, saved_head):
    path = saved_as("a.json" if task == "qa" else "a.conll", FILES[task])
    assert len(printed(elmo("predict", saved_head(kind), path))) == count


def test_a_tagger_writes_a_column_and_a_documents_offsets(elmo, saved_as, saved_head, tmp_path):
    model = saved_head("TokenClassification", id2label={0: "B-X", 1: "B-Y"})
    elmo("predict", model, saved_as("a.conll", "# a = 1\nAnn\tNN\nleft\tVB\n\n"), "--output", tmp_path / "out.conll")
    assert (tmp_path / "out.conll").read_text().replace("Y", "X") == "# a = 1\nAnn\tNN\tB-X\nleft\tVB\tB-X\n\n"
    raw = elmo("predict", model, saved_as("a.txt", "Go."), "--output-format", "conll")
    assert raw.replace("Y", "X") == "Go\tB-X\n.\tB-X\n\n"

    document = "It rained.\n\nAnn left"
    _, second = printed(elmo("predict", model, saved_as("d", document), "--format", "paragraphs"))
    assert [document[entity["start"] : entity["end"]] for entity in second["entities"]] == ["Ann", "left"]


def test_the_splitter_is_a_flag_and_is_saved(elmo, saved_as, model_dir, allenai_dir, tmp_path):
    text, words = "L'homme dell’arte, 'aussi'.", ["L'", "homme", "dell'", "arte", ",", "'", "aussi", "'", "."]
    output = elmo("embed", saved_as("a", text), "-", "--model", model_dir, "--splitter", "moses-elision")
    assert json.loads(output)["words"] == words
    elmo("convert", allenai_dir, tmp_path / "french", "--splitter", "moses-elision")
    assert ElmoTokenizer.from_pretrained(tmp_path / "french").tokenize(text) == words


def test_pretraining_reads_a_table_and_warns_of_unsplit_chinese(elmo, saved_as, toy, tmp_path):
    def pretrain(path, *flags):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        usual = ["--config", toy / "recipe.yaml", "--max-steps", 1, "--output-dir", tmp_path / "out"]
        elmo("pretrain", "--train", path, *usual, *flags)
        return elmo.stderr

    table = io.StringIO()
    csv.writer(table).writerows([("url", "story"), *[("x y z", "a b\nc")] * 20])
    assert "Training on 60 words" in pretrain(saved_as("a.csv", table.getvalue()), "--column", "story")
    chinese = saved_as("zh.txt", "今天天气很好，我们去公园散步。\n" * 20)
    assert "--splitter characters" in pretrain(chinese)
    assert "--splitter" not in pretrain(chinese, "--splitter", "characters")


def test_printed_tables_keep_joiners_and_quote_quotes(elmo, saved_as, trained_dir):
    path = saved_as("a.txt", '"Go home\nمی\u200cخواهم cat\n')
    output = elmo("perplexity", path, "--model", trained_dir, "--by", "word")
    words = pd.read_csv(io.StringIO(output), sep="\t")["word"].tolist()
    assert words == ['"', "Go", "home", "(end)", "می\u200cخواهم", "cat", "(end)"]
    assert "می\u200cخواهم" in elmo("neighbors", "a cat", "--word", "cat", "--corpus", path, "--model", trained_dir)


@pytest.mark.parametrize("table", [pd.DataFrame({"text": TEXTS}), {"text": TEXTS}])
def test_a_table_in_place_of_sentences_is_refused(table, model_dir):
    with pytest.raises(TypeError, match="one column"):
        Embedder.from_pretrained(model_dir).embed(table)
