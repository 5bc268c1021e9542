"""The scripts of tools/distillation/, from raw text to the tagger, with a tiny teacher."""

import gzip
import importlib
import lzma
import random
import re
import string
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from running import assert_close
from task_files import FILES

from modeling_elmo import ElmoConfig, ElmoForTokenClassification, ElmoTokenizer, Predictor
from modeling_elmo.finetuning.word_vectors import keys_and_rows

SCRIPTS = Path(__file__).parents[2] / "tools/distillation"
SENTENCES = ["Mira Holt left Bonn .", "John Miller joined Siemens .", "the old cat purrs .", "it didn 't rain ."]
WORDS = sorted({word for sentence in SENTENCES for word in sentence.split()})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a script in this process, and in a folder that the module's tests share."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(SCRIPTS)
        patch.chdir(tmp_path_factory.mktemp("distillation"))
        patch.setenv("ELMO_CACHE_DIR", str(Path("cache").resolve()))

        def run(command):
            patch.setattr(sys, "argv", command.split())
            importlib.import_module(sys.argv[0]).main()

        yield run


def save_teacher(folder, kind):
    characters = [*string.ascii_letters, *string.digits, *string.punctuation]
    pieces = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *characters, *(f"##{each}" for each in characters)]
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 1, "intermediate_size": 16}
    kind(kind.config_class(vocab_size=len(pieces), pad_token_id=1, **sizes)).save_pretrained(folder)
    transformers.BertTokenizer({piece: i for i, piece in enumerate(pieces)}, do_lower_case=False).save_pretrained(
        folder
    )


@pytest.fixture(scope="module")
def work(run, dictionary_tagger):
    """The corpus, with the teacher's outputs."""
    torch.manual_seed(0)
    text = "".join(sentence + "\n" for sentence in random.Random(0).choices(SENTENCES, k=100))
    Path("news-00.txt.gz").write_bytes(gzip.compress(text.encode()))
    Path("informal-00.txt.xz").write_bytes(lzma.compress(text.replace(" .", ".").encode()))
    Path("text").mkdir()
    Path("text/news.txt").write_text(text)
    Path("gold.conll").write_text(FILES["ner"])
    save_teacher("roberta", transformers.RobertaModel)

    run(f"layouts {dictionary_tagger} text mail.conll layouts-00.txt.gz --lines 60")
    run("corpus work news-00.txt.gz informal-00.txt.xz layouts-00.txt.gz")
    files = "--conll gold.conll --tweets gold.conll --mail mail.conll --valid gold.conll"
    run(f"tagging_teacher roberta teacher {files} --steps 2")
    run("teacher_outputs work teacher")
    return Path("work")


def losses_in(printed, name):
    return [float(value) for value in re.findall(rf"[:,] {name} ([\d.]+)", printed)]


def test_the_teachers_outputs_line_up_with_the_corpus(work):
    corpus = np.load(work / "corpus.npz")
    tags, vectors = (np.load(work / f"{name}.npy") for name in ("tags", "vectors"))
    assert len(tags) == len(vectors) == len(corpus["ids"]) == corpus["lengths"].sum()
    assert_close(tags.astype(float).sum(1), np.ones(len(tags)), 1e-2)
    assert vectors.any(1).all()
    assert re.search(r"(Mira|John)\tB-PER", Path("mail.conll").read_text("utf-8"))


def test_a_tagger_learns_and_is_saved_as_it_was_trained(run, work, monkeypatch, capsys):
    tags, tokenizer = sys.modules["tagging_teacher"].TAGS, ElmoTokenizer()
    bilm = {"cell_size": 16, "projection_size": 8, "num_hidden_layers": 1, "char_filters": [[1, 8], [2, 8]]}
    table = {"word_vector_size": 8, "num_word_codes": 2, "num_word_keys": len(WORDS), "num_hashed_vectors": 4}
    start = ElmoForTokenClassification(
        ElmoConfig(id2label=dict(enumerate(tags)), use_crf=True, head_size=8, **bilm, **table)
    )
    keys, _ = keys_and_rows([word.lower() for word in WORDS], tokenizer)
    start.word_vectors.word_keys.copy_(keys)
    start.word_vectors.codebooks.normal_()
    start.word_vectors.codes.random_(256)
    for part in (start, tokenizer):
        part.save_pretrained("start")

    monkeypatch.setattr(importlib.import_module("train_student"), "WARMUP_STEPS", 1)
    run("train_student work start tagger --steps 42 --batch-words 40")
    losses = losses_in(capsys.readouterr().out, "vectors")
    assert losses[-1] < losses[0]
    predictor = Predictor.from_pretrained("tagger")
    assert len(predictor(SENTENCES[0])["tags"]) == 5
    model = predictor.model
    assert model.config.emission_window == 2
    assert model.crf.transitions.any()
    assert not model.word_vectors.codebooks.equal(start.word_vectors.codebooks)

    student = sys.modules["tagger_student"].TaggerStudent("tagger", sys.modules["corpus"].Corpus.load(work), work)
    words = [*WORDS, "unknown"]
    _, emissions = student.eval()(student.characters_of(words), torch.arange(len(words))[:, None])
    batch = tokenizer([words], is_split_into_words=True, return_tensors="pt")
    assert_close(emissions[:, 0], model(**batch, output_emissions=True).emissions[0, 1:-1], 1e-4)


def test_sentences_with_new_names_are_preferred(run):
    sentences = [["We", "met", "Ann"]] * 100 + [["It", "rained", "again"]] * 100
    chosen = list(importlib.import_module("name_rich_text").chosen_sentences(sentences, 1000))
    assert chosen[:5] == sentences[:5]
    assert len(chosen) < 25
