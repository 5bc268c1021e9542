"""Exported folders against `Embedder` and `Predictor`."""

import json
import pickle
import random
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from running import SENTENCES, assert_close, sentences

import modeling_elmo
from modeling_elmo import ElmoError, Embedder, Predictor, export, tasks
from modeling_elmo.exporters import runtime
from modeling_elmo.model.elmo_splitting import SPLITTERS

TEXTS = ["Ann Lee left Rome.", "", "It isn’t a cafe\u0301, is it? <S> " + "x" * 60, "the bank " * 30, "Go"]
TOKENIZERS_1 = Path(sys.prefix, "tokenizers-1")
TAGS = dict(enumerate(["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]))
CLASSES = dict(enumerate(["no", "yes", "maybe"]))
HEADS = {
    "crf": {"id2label": TAGS, "emission_window": 2, "use_crf": True, "word_vector_size": 4, "task_char_filters": 5},
    "tags without ELMo": {"id2label": CLASSES, "elmo_at": "none", "task_char_filters": 9, "emission_window": 3},
    "pooling": {"classifier": "pooling", "problem_type": "regression", "num_labels": 1, "target_mean": 3.0},
    "bcn": {"classifier": "bcn", "id2label": CLASSES, "elmo_at": "both", "mix_layer_norm": True},
    "esim": {"classifier": "esim", "id2label": CLASSES, "mix_layers": "top"},
}
HEADS["esim"]["problem_type"] = "multi_label_classification"

WITHOUT_TORCH = """
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers"{more}]))
{code}
"""


def load(folder, **options):
    return runpy.run_path(str(folder / "elmo_onnx.py"))["load"](folder, **options)


def all_nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g)


@pytest.fixture(scope="module")
def heads(model_dir, tmp_path_factory):
    """A random head of each kind, as a `Predictor` and as an exported folder."""
    made = {}

    def make(name):
        torch.manual_seed(1)
        kind = "Sequence" if "classifier" in HEADS[name] else "Token"
        model = getattr(modeling_elmo, f"ElmoFor{kind}Classification").from_pretrained(
            model_dir, head_size=6, **HEADS[name]
        )
        tokenizer, folder = modeling_elmo.ElmoTokenizer.from_pretrained(model_dir), tmp_path_factory.mktemp("head")
        if model.word_vectors is not None:
            tasks.add_word_vectors(model, tokenizer, [["the", "bank", "Ann"]] * 2)
        for weight in (weight for weight in model.parameters() if weight.requires_grad):
            weight.data += 0.3 * torch.randn_like(weight)
        for part in (model, tokenizer):
            part.save_pretrained(folder / "model")
        export(folder / "model", folder / "onnx", format="onnx")
        return Predictor(model, tokenizer), folder / "onnx"

    return lambda name: made.get(name) or made.setdefault(name, make(name))


def assert_same_results(found, expected):
    for mine, torchs in zip(found, expected, strict=True):
        close = {"scores": pytest.approx(torchs["scores"], abs=1e-4)} if "scores" in torchs else {}
        if "entities" in torchs:
            close["entities"] = [
                each | {"score": pytest.approx(each["score"], abs=1e-4)} for each in torchs["entities"]
            ]
        assert mine == torchs | close


def test_any_batch_gives_embedders_vectors(exported_dir, model_dir):
    exported, embedder = load(exported_dir), Embedder.from_pretrained(model_dir)

    @given(st.lists(sentences, max_size=6), st.sampled_from(["all", "average", 1]), st.sampled_from([None, "max"]))
    def check(batch, layers, pooling):
        found = exported.embed(batch, layers, pooling=pooling)
        assert all(array.dtype == np.float32 for array in found)
        assert_close(found, embedder.embed(batch, layers, pooling=pooling))
        assert_close(found, [exported.embed([words], layers, pooling=pooling)[0] for words in batch])

    check()


def test_any_text_is_split_as_the_tokenizer_splits_it(exported_dir, tokenizer):
    exported = load(exported_dir)

    @given(st.text(max_size=30) | st.sampled_from(TEXTS))
    def check(text):
        (result,) = exported.stream([text])
        assert (result.words, result.offsets) == (tokenizer.tokenize(text), tokenizer.word_offsets(text))

    check()


@pytest.mark.skipif(not TOKENIZERS_1.is_dir(), reason="needs the copy of tokenizers 1 that ./dev installs")
@pytest.mark.parametrize("splitter", SPLITTERS)
def test_tokenizers_1_splits_alike(splitter, exported_dir):
    pieces = [
        *"aZé .,'’“5-\t\u00a0北\u0301\u1112\u1161\u11ab\u200c\u200b🙂\0",
        "e\u0301",
        "Mr.",
        "U.S.",
        "No. 5",
        "...",
    ]
    draw, tokenizer = random.Random(0), modeling_elmo.ElmoTokenizer(splitter=splitter)
    texts = TEXTS + ["".join(draw.choices(pieces, k=draw.randint(1, 12))) for _ in range(2000)]
    code = f"""
import json, sys
sys.path.insert(0, {str(TOKENIZERS_1)!r})
import elmo_onnx
found = elmo_onnx.load(".", splitter={splitter!r}).splitter
assert type(found).__name__ == "CompiledSplitter"
print(json.dumps([found.split(text) for text in json.load(sys.stdin)]))
"""
    command = [sys.executable, "-B", "-c", code]
    printed = subprocess.check_output(command, input=json.dumps(texts), cwd=exported_dir, text=True)
    for text, (words, offsets) in zip(texts, json.loads(printed), strict=True):
        expected = tokenizer.tokenize(text), tokenizer.word_offsets(text)
        assert (words, list(map(tuple, offsets))) == expected, ascii(text)


def test_many_words_and_a_full_cache_change_nothing(exported_dir, model_dir, monkeypatch):
    monkeypatch.setattr("modeling_elmo.inference.word_cache._CACHE_WORDS", 50)
    corpus = [[f"w{i * j % 700}" * (j % 9) for j in range(i % 40)] for i in range(200)]
    exported = pickle.loads(pickle.dumps(runtime.load(exported_dir, threads=2)))
    expected = Embedder.from_pretrained(model_dir).embed(corpus, "all")
    for _ in range(2):
        assert_close(exported.embed(corpus, "all"), expected)


@pytest.mark.parametrize(
    "variant", ["bilm-tf/word_input", "bilm-tf/three_layers_tanh_width20", "elmoformanylangs/chars_and_words"]
)
def test_other_bilms_export_with_their_start_state(variant, references, elmo, tmp_path):
    batch = json.loads((references / variant / "sentences.json").read_text("utf-8")) + SENTENCES
    modeling_elmo.convert(references / variant, tmp_path / "model", warm_up=batch)
    elmo("export", tmp_path / "model", tmp_path / "onnx", "--format", "onnx")
    expected = Embedder.from_pretrained(tmp_path / "model").embed(batch, "all")
    assert_close(load(tmp_path / "onnx").embed(batch, "all"), expected)


@pytest.mark.parametrize("name", HEADS)
def test_a_head_gives_predictors_results(name, heads):
    predictor, folder = heads(name)
    pairs = list(zip(TEXTS, TEXTS[2:] + TEXTS[:2], strict=True)) if "classifier" in HEADS[name] else []
    items = pairs if name == "esim" else [*TEXTS, ["Already", "split"], {"text": "the bank"}, *pairs]
    expected, exported = list(predictor.stream(items)), load(folder)
    assert len({str(result.get("scores", set(result.get("tags", ())))) for result in expected}) > 2
    assert_same_results(list(exported.stream(items)), expected)
    assert_same_results(map(exported, items), expected)


def test_int8_is_close_and_free_of_batch_mates(tmp_path):
    export(None, tmp_path, format="onnx", precision="int8")
    graph = onnx.load(tmp_path / "model.onnx")
    onnx.checker.check_model(graph)
    assert {node.domain for node in all_nodes(graph.graph)} == {""}
    loops = [node.attribute[0].g for node in graph.graph.node if node.op_type == "Scan"]
    assert [sum(node.op_type == "MatMulInteger" for node in body.node) for body in loops] == [2] * 4
    found = load(tmp_path).embed(TEXTS, "top")
    assert_close(found, [load(tmp_path).embed([text], "top")[0] for text in TEXTS], 0.05)
    expected = Embedder.from_pretrained().embed(TEXTS, "top")
    cosines = torch.cosine_similarity(*(torch.from_numpy(np.concatenate(some)) for some in (found, expected)))
    assert cosines.min() > 0.99


def test_the_graph_is_standard_and_says_nothing_of_this_machine(heads):
    path = heads("crf")[1] / "model.onnx"
    graph = onnx.load(path)
    onnx.checker.check_model(graph)
    assert {node.domain for node in all_nodes(graph.graph)} == {""}
    assert [value.name for value in graph.graph.input] == ["char_ids", "word_ids", "known_vectors", "words", "lengths"]
    assert b".py" not in path.read_bytes()


def test_the_runtime_needs_only_its_three_packages(heads):
    predictor, folder = heads("crf")
    code = f"import elmo_onnx, json; print(json.dumps(elmo_onnx.load('.').predict({TEXTS!r})))"
    program = WITHOUT_TORCH.format(code=code, more=', "modeling_elmo", "onnx", "sentencex", "h5py", "tqdm"')
    done = subprocess.run([sys.executable, "-B", "-c", program], cwd=folder, capture_output=True, text=True, check=True)
    assert_same_results(json.loads(done.stdout), json.loads(json.dumps(list(predictor.stream(TEXTS)))))


def test_the_commands_take_an_export_and_import_no_torch(elmo, exported_dir, model_dir, heads, tmp_path):
    def run(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "modeling_elmo", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert not {"torch", "transformers"} & {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        return done.stdout

    (table := tmp_path / "a.csv").write_text("id,text\nk,It isn't far.\nm,Go\n")
    folder, flags = heads("crf")[1], ["--splitter", "whitespace"]
    outputs = run("predict", folder, table, *flags), elmo("predict", folder.parent / "model", table, *flags)
    assert_same_results(*(list(map(json.loads, output.splitlines())) for output in outputs))
    run("embed", table, tmp_path / "a.npy", "--model", exported_dir, "--pooling", "mean")
    elmo("embed", table, tmp_path / "b.npy", "--model", model_dir, "--pooling", "mean")
    assert_close(np.load(tmp_path / "a.npy"), np.load(tmp_path / "b.npy"))

    assert "`elmo embed`" in elmo("predict", exported_dir, table, fails=True)
    assert "Leave out" in elmo("embed", table, "-", "--model", exported_dir, "--precision", "int8", fails=True)
    assert "is an ONNX export" in elmo("info", exported_dir, fails=True)


@pytest.mark.parametrize("kind", ["QuestionAnswering", "SemanticRoleLabeling", "Coreference"])
def test_the_other_heads_are_refused(kind, elmo, model_dir, tokenizer, tmp_path):
    for part in (getattr(modeling_elmo, f"ElmoFor{kind}").from_pretrained(model_dir, head_size=4), tokenizer):
        part.save_pretrained(tmp_path / "model")
    assert "only biLMs, taggers" in elmo("export", tmp_path / "model", tmp_path / "out", "--format", "onnx", fails=True)
    assert not (tmp_path / "out").exists()


def test_a_wrong_graph_does_not_get_its_name(elmo, model_dir, tmp_path, monkeypatch):
    monkeypatch.setattr("modeling_elmo.exporters.plain_bilm.reverse", lambda rows, lengths: rows)
    assert "torch's results" in elmo("export", model_dir, tmp_path / "out", "--format", "onnx", fails=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("elmo_onnx.json", '{"format_version": 99}', "format_version 99"),
        ("elmo_onnx.json", "{", "is damaged"),
        ("model.onnx", "version https://git-lfs", "Cannot load"),
    ],
)
def test_a_spoilt_folder_is_named(name, content, message, exported_dir, tmp_path):
    folder = shutil.copytree(exported_dir, tmp_path / "copy")
    (folder / name).write_text(content)
    with pytest.raises(ElmoError, match=message):
        runtime.load(folder)
