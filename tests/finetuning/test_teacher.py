"""Learning from what a teacher says of raw text."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from launching import launch
from task_files import FILES

import modeling_elmo
from modeling_elmo import ElmoError, ElmoTokenizer, Predictor
from modeling_elmo.finetuning.distillation import CompactRows
from modeling_elmo.finetuning.label_matching import LabelMatch
from modeling_elmo.finetuning.resolve import epochs_with_a_teacher
from modeling_elmo.model.elmo_crf import Crf
from modeling_elmo.tasks.features import encode_rows
from modeling_elmo.teachers.labellers import SubwordLabeller, load_labeller

QUICK = {"head_size": 16, "head_dropout": 0, "mix_dropout": 0, "embedding_dropout": 0, "min_word_count": 1}
QUICK |= {"learning_rate": 0.02, "use_cpu": True, "eval_steps": 1000}
PIECES = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "[MASK]",
    "Ann",
    "Lee",
    "Ro",
    "##me",
    "Oslo",
    "Bob",
    "Kim",
    "Graz",
    "left",
]
TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
TAG_OF_PIECE = {"Ann": 1, "Lee": 2, "Ro": 3, "##me": 1, "Oslo": 3, "Bob": 1, "Kim": 1, "Graz": 3}
RAW = "Kim left Graz.\n\nGraz likes Kim\nRome left Ann Lee\nKim Lee left Oslo\n"
CPU = torch.device("cpu")


def save_bert(folder, kind, labels, **settings):
    """A tagger reads each piece's tag off its embedding. A classifier is random, with large logits."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_attention_heads": 1, "intermediate_size": 8, "max_position_embeddings": 12}
    is_tagger = kind is transformers.BertForTokenClassification
    sizes |= {"num_hidden_layers": 0 if is_tagger else 1, "vocab_size": len(PIECES), "initializer_range": 1.0}
    model = kind(transformers.BertConfig(id2label=dict(enumerate(labels)), **sizes, **settings)).eval()
    if is_tagger:
        embeddings = model.bert.embeddings
        embeddings.position_embeddings.weight.data.zero_()
        embeddings.token_type_embeddings.weight.data.zero_()
        embeddings.word_embeddings.weight.data = torch.eye(8)[[TAG_OF_PIECE.get(piece, 0) for piece in PIECES]]
        model.classifier.weight.data = 2 * torch.eye(8)[: len(labels)]
    tokenizer = transformers.BertTokenizer({piece: i for i, piece in enumerate(PIECES)}, do_lower_case=False)
    for part in (model, tokenizer):
        part.save_pretrained(folder)
    return model, tokenizer


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ELMO_CACHE_DIR", str(tmp_path / "cache"))
    Path("gold").write_text(FILES["ner"])
    Path("raw.txt").write_text(RAW)
    Path("quick.json").write_text(json.dumps(QUICK))
    save_bert("bert", transformers.BertForTokenClassification, TAGS)


@pytest.fixture
def train(elmo, model_dir):
    def train(flags, task="ner", teacher="bert", output="out", fails=False):
        usual = ["--model", model_dir, "--config", "quick.json", "--output-dir", output, "--teacher", teacher]
        return elmo("train", task, *usual, "--unlabelled", "raw.txt", *flags.split(), fails=fails)

    return train


def test_the_student_learns_from_both_and_can_teach_in_turn(train, elmo):
    train("--train gold --valid gold --max-steps 60 --augment-typos")
    assert "Kim/B-PER left/O Graz/B-LOC ./O" in elmo.stderr
    assert json.loads(Path("out/eval_results.json").read_text())["eval_f1"] == 1
    assert "model-labelled by the teacher" in Path("out/README.md").read_text()
    train("--valid gold --max-steps 60", teacher="out", output="second")
    for student in ("out", "second"):
        assert Predictor.from_pretrained(student)("Graz likes Kim")["tags"] == ["B-LOC", "O", "B-PER"]


def test_a_student_has_less_dropout_unless_it_is_set(train, elmo, model_dir):
    def dropouts(folder):
        config = json.loads(Path(folder, "config.json").read_text())
        return [config[f"{part}_dropout"] for part in ("head", "mix", "embedding")]

    Path("quick.json").write_text(json.dumps({"head_size": 16, "head_dropout": 0.3, "max_steps": 2, "use_cpu": True}))
    train("--train gold --valid gold")
    assert dropouts("out") == [0.3, 0.2, 0.2]
    assert "has mix_dropout 0.2, not 0.4" in train("--train gold --resume --mix-dropout 0.4", fails=True)
    flags = "--config quick.json --train gold --valid gold --output-dir own"
    elmo("train", "ner", "--model", model_dir, *flags.split())
    assert dropouts("own") == [0.3, 0.4, 0.4]


def test_a_word_gets_its_first_sub_words_logits_in_a_sentence_of_any_length():
    words = ["Rome", "\u200b", "Bob", "x" * 500, "Ro" + "me" * 20] * 9
    (logits,) = load_labeller("bert", True, CPU, "float32").logits([(words,)])
    assert logits.argmax(1).tolist() == [3, 0, 1, 0, 3] * 9
    assert not logits[1].any()


def test_the_text_is_labelled_once_even_if_that_is_interrupted(train, elmo, monkeypatch):
    monkeypatch.setattr("modeling_elmo.teachers.cache.CHUNK_WORDS", 4)
    asked, original = [], SubwordLabeller.logits

    def logits(self, inputs):
        asked.append(inputs[0][0][0])
        if len(asked) == 3:
            raise ElmoError("Interrupted.")
        return original(self, inputs)

    monkeypatch.setattr(SubwordLabeller, "logits", logits)
    train("--valid gold --max-steps 1", fails=True)
    train("--valid gold --max-steps 1")
    assert "labelled 2 of 4 texts before" in elmo.stderr
    train("--valid gold --max-steps 2 --resume")
    assert asked == ["Kim", "Graz", "Rome", "Rome", "Kim"]

    next(Path("cache").rglob("*.npy")).write_bytes(b"")
    train("--valid gold --max-steps 1", output="after-damage")
    assert len(asked) == 6

    model, _ = save_bert("bert", transformers.BertForTokenClassification, TAGS)
    model.classifier.bias.data += 1
    model.save_pretrained("bert")
    assert "not those of the run to resume" in train("--valid gold --max-steps 3 --resume", fails=True)
    assert len(asked) == 10


def test_text_that_is_scored_is_not_taught(train, elmo):
    Path("raw.txt").write_text(RAW + "Oslo likes Bob\n")
    train("--valid gold --max-steps 1")
    assert "Leaving out 1 unlabelled" in elmo.stderr
    train("--max-steps 1", output="alone")
    assert "agreement with the teacher" in elmo.stderr
    assert "held out from the model-labelled text" in Path("alone/README.md").read_text()


@pytest.mark.parametrize(("share", "repeats"), [(0, 1), (0.75, 3), (0.99, 10)])
def test_the_labelled_examples_are_repeated_to_make_their_share(share, repeats, model_dir):
    Path("gold").write_text("Ann B-PER\nleft O\nRome B-LOC\n\n" * 4)  # as many sentences as the raw text has
    settings = {"teacher": "bert", "unlabelled": "raw.txt", "labelled_share": share, "per_device_train_batch_size": 1}
    settings["augment_case"] = False
    modeling_elmo.train("ner", "gold", "out", valid="gold", model=model_dir, epochs=1, **settings, **QUICK)
    assert Path(f"out/checkpoint-{4 * repeats + 4}").is_dir()


def test_the_labelled_share_leaves_room_for_the_teachers_text():
    with pytest.raises(ElmoError, match="labelled_share must be at least 0 and below 1"):
        modeling_elmo.train("ner", "gold", "out", teacher="bert", unlabelled="raw.txt", labelled_share=1)


def test_labels_that_differ_are_shown_before_any_text_is_labelled(train):
    Path("gold").write_text(FILES["ner"].replace("LOC", "CITY"))
    error = train("--train gold --valid gold", fails=True)
    assert "teacher's are 'LOC', 'O', 'PER', and the training file's are 'CITY', 'O', 'PER'" in error
    assert not Path("cache").exists()
    train("--train gold --valid gold --max-steps 1 --teacher-labels LOC=CITY")
    assert "B-CITY" in Predictor.from_pretrained("out").model.config.label2id


@pytest.mark.parametrize(
    ("task", "teacher", "flags", "message"),
    [
        ("classification", "bert", "", "trained sequence classifier, but bert is saved as BertForToken"),
        ("ner", "mini", "", "trained token classifier"),
        ("ner", "./nowhere", "", "Cannot load the teacher"),
        ("qa", "bert", "", "but not qa"),
        ("ner", "bert", "--teacher-labels X=O", "OLD is one of 'LOC'"),
        ("ner", "bert", "--output-dir bert --overwrite", "both a model that the run reads and its output"),
        ("ner", "bert", "--unlabelled missing.txt", "No file matches"),
    ],
)
def test_bad_settings(train, task, teacher, flags, message):
    assert message in train(flags, task, teacher, fails=True)


def test_a_teacher_and_its_text_go_together():
    for half in ({"teacher": "bert"}, {"unlabelled": "raw.txt"}):
        with pytest.raises(ElmoError, match="give both"):
            modeling_elmo.train("ner", "gold", "out", model="mini", **half)


@pytest.mark.parametrize(
    ("labels", "problem", "to_scores"),
    [
        (["NO", "YES", "MAYBE"], None, lambda logits: logits.softmax(0)),
        (["a", "b"], "multi_label_classification", torch.sigmoid),
        (["score"], None, lambda logits: logits),
    ],
)
@pytest.mark.parametrize("task", ["classification", "nli"])
def test_a_classifier_learns_the_teachers_probabilities(task, labels, problem, to_scores, model_dir):
    model, tokenizer = save_bert("judge", transformers.BertForSequenceClassification, labels, problem_type=problem)
    inputs = [(text, "Bob left")[: 2 if task == "nli" else 1] for text in ("Kim left", "Oslo", "Ann Lee left Graz")]
    Path("raw.txt").write_text("".join("\t".join(texts) + "\n" for texts in inputs))
    label = {"NO": "NO", "a": ["a"], "score": 0.5}[labels[0]]
    names = ("premise", "hypothesis") if task == "nli" else ("text",)
    Path("dev.jsonl").write_text(
        "".join(json.dumps(dict.fromkeys(names, text) | {"label": label}) + "\n" for text in "xy")
    )
    settings = QUICK | {"model": model_dir, "valid": "dev.jsonl", "max_steps": 300, "learning_rate": 0.002}
    settings["head_size"] = 32
    modeling_elmo.train(task, None, "out", teacher="judge", unlabelled=[Path("raw.txt")], **settings)
    for texts in inputs:
        expected = to_scores(model(**tokenizer(*texts, return_tensors="pt")).logits[0]).tolist()
        scores = Predictor.from_pretrained("out")(texts)["scores"]
        assert scores == pytest.approx(dict(zip(labels, expected, strict=True)), abs=0.03)


def test_a_classifier_keeps_the_training_files_spelling(train):
    save_bert("judge", transformers.BertForSequenceClassification, ["YES", "NO"])
    Path("gold.csv").write_text("text,label\nA cat sat.,yes\nNothing sat.,no\n")
    train("--train gold.csv --valid gold.csv --max-steps 60", "classification", "judge")
    assert [Predictor.from_pretrained("out")(text)["label"] for text in ("A cat sat.", "Nothing sat.")] == ["yes", "no"]


def test_two_processes_share_the_labelling(model_dir):
    Path("more.txt").write_text("Bob left Graz\n")
    flags = f"--model {model_dir} --config quick.json --output-dir out --valid gold --max-steps 2 --teacher bert"
    launch(
        "two_cpu_processes",
        "-m",
        "modeling_elmo",
        "train",
        "ner",
        *flags.split(),
        "--unlabelled",
        "raw.txt",
        "more.txt",
    )
    assert len(list(Path("cache").rglob("*.npy"))) == 2
    assert Path("out/model.safetensors").exists()


@pytest.mark.parametrize(
    ("teachers", "renamings", "said", "expected"),
    [
        (["O", "I-X"], [], "I-X I-X O I-X", "B-X I-X O B-X"),
        (["O", "B-X", "I-X", "E-X", "S-X"], [], "S-X B-X I-X E-X O", "B-X B-X I-X I-X O"),
        (["O", "B-x", "I-x", "B-Y", "I-Y"], ["Y=O"], "B-Y I-Y B-x I-x", "O O B-X I-X"),
        (["O", "B-X", "B-Y", "I-Y"], ["Y=Y"], "B-Y I-Y B-X", "B-Y I-Y B-X"),
    ],
)
def test_any_scheme_of_the_teachers_becomes_iob2(teachers, renamings, said, expected):
    match = LabelMatch(teachers, ["O", "B-X"], renamings, is_tagger=True)
    converted = match.convert(np.eye(len(teachers), dtype=np.float32)[list(map(teachers.index, said.split()))])
    assert converted.tolist() == np.eye(len(match.labels))[list(map(match.labels.index, expected.split()))].tolist()


def test_the_crfs_loss_is_the_cross_entropy_over_all_legal_sequences():
    torch.manual_seed(0)
    crf, lengths = Crf(["O", "B-X", "I-X"]), [3, 1]
    crf.transitions.data.normal_()
    scores, chances = torch.randn(2, 3, 3, requires_grad=True), torch.randn(2, 3, 3).softmax(2)
    mask = torch.arange(3) < torch.tensor(lengths)[:, None]
    expected = 0
    for row, length in enumerate(lengths):
        paths = [
            path for path in itertools.product(range(3), repeat=length) if (0, 2) not in itertools.pairwise((0, *path))
        ]
        weights = torch.stack([chances[row, range(length), path].prod() for path in paths])
        own = scores[row, :length].expand(len(paths), -1, -1)
        expected += crf(own, torch.ones(own.shape[:2], dtype=torch.bool), torch.tensor(paths)) @ weights / weights.sum()
    actual = crf.cross_entropy(scores, mask, chances * mask[:, :, None])
    torch.testing.assert_close(
        *([loss, *torch.autograd.grad(loss, [scores, crf.transitions])] for loss in (actual, expected))
    )


def test_compact_rows_are_the_usual_ones():
    tokenizer, rows = ElmoTokenizer(["a", "b"]), [[["a", "x", "<S>"], ["b", "a"]], [["é"]]]
    for compact, usual in zip(CompactRows(tokenizer, rows, [0, 1]), encode_rows(tokenizer, rows), strict=True):
        np.testing.assert_equal(compact, usual | {"labels": compact["labels"]})


@pytest.mark.parametrize(("usual", "repeats", "epochs"), [(20, 1, 6), (20, 10, 2), (20, 0, 2), (4, 1, 4), (1, 3, 1)])
def test_a_teachers_long_text_gets_fewer_epochs(usual, repeats, epochs):
    assert epochs_with_a_teacher(usual, repeats) == epochs
