import gzip
import json
import math
import pickle
import re
import unicodedata
import warnings

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from running import SENTENCES, encode, sentences
from sacremoses import MosesTokenizer
from transformers import AutoTokenizer, DataCollatorWithPadding

from modeling_elmo import ElmoTokenizer
from modeling_elmo.model import elmo_splitting
from modeling_elmo.model.elmo_splitting import SPLITTERS, WordSplitter

TOKENIZERS = {name: ElmoTokenizer(["a", "café", "'"], name) for name in ("moses", "whitespace", "characters")}
STRAIGHT = str.maketrans("‘’‚‛“”„‟", "''''\"\"\"\"")
texts = st.lists(
    st.sampled_from([*"ab1.,'’“-< \t\u00a0\u2028\x1fé中🙂", "e\u0301", "\u1112\u1161\u11ab", "Mr", "<S>"])
).map("".join)


def spelling(row):
    row = np.asarray(row).tolist()
    return bytes(i - 1 for i in row[1 : row.index(260)])


def test_char_ids_are_numbered_as_allennlp_numbers_them(tokenizer):
    batch = encode(tokenizer, [["Aé"], []])
    start, word, end = ([259, *middle, 260] + [261] * (48 - len(middle)) for middle in ([257], [66, 196, 170], [258]))
    assert batch["char_ids"].tolist() == [[start, word, end], [start, end, [0] * 50]]
    assert batch["attention_mask"].tolist() == [[1, 1, 1], [1, 1, 0]]
    assert batch["input_ids"].tolist() == [[0, 2, 1], [0, 1, 3]]
    assert list(batch) == ["input_ids", "attention_mask", "char_ids"]
    assert batch["char_ids"].dtype == torch.long
    assert tokenizer.is_fast


@given(words=sentences.filter(len))
def test_a_list_of_words_is_taken_byte_for_byte(words):
    words = [*words, "don't", "New York", "", " ", "<S>", "<PAD>", "e\u0301", "’", "\ud800x", "w" * 10_000]
    batch = TOKENIZERS["moses"](words, is_split_into_words=True, add_special_tokens=False)
    assert [spelling(row) for row in batch["char_ids"]] == [word.encode(errors="ignore")[:48] for word in words]
    assert batch.word_ids() == list(range(len(words)))
    assert batch["input_ids"][-10:] == [2] * 10


@given(text=texts, splitter=st.sampled_from(list(TOKENIZERS)))
def test_offsets_words_and_char_ids_of_raw_text_agree(text, splitter):
    tokenizer = TOKENIZERS[splitter]
    batch, words = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True), tokenizer.tokenize(text)
    normal = unicodedata.normalize("NFC", text).translate(STRAIGHT)
    assert "".join(words) == "".join(normal.split())
    assert [unicodedata.normalize("NFC", text[a:b]).translate(STRAIGHT) for a, b in batch["offset_mapping"]] == words
    assert tokenizer.word_offsets(text) == batch["offset_mapping"]
    assert [spelling(row) for row in batch["char_ids"]] == [word.encode()[:48] for word in words]
    assert batch["input_ids"] == [{"a": 3, "café": 4, "'": 5}.get(word, 2) for word in words]
    if splitter == "whitespace":
        assert words == normal.split()


@pytest.mark.parametrize(
    "expected",
    [
        "I couldn| 't|, could I|?",
        "Mr. J. Smith of the U.S. paid $|5,300.50|, or 3|%|.",
        "It| 's well-known|...|(|see No. 5 and Fig|. 2|) in the 1990| 's|.",
        "'|Stop|,|' said the dogs|' owner|, e.g. Bob|.",
        "apples|, pears etc. are fruit|.",
        "<|S|> is text|: a|/|b",
    ],
)
def test_moses_rules(expected):
    text = expected.replace("| '", "'").replace("|", "")
    assert TOKENIZERS["moses"].tokenize(text) == expected.replace("|", " ").split()


def test_moses_rules_agree_with_sacremoses_on_squad(shared):
    with gzip.open(shared / "data/qa/dev-v1.1.json.gz") as file:
        passages = [part["context"] for article in json.load(file)["data"] for part in article["paragraphs"]]
    texts = [text for passage in passages for text in re.split(r"(?<=[a-z]{3}[.?!])\s+(?=[A-Z])", passage)]
    moses = MosesTokenizer("en")
    theirs = [moses.tokenize(unicodedata.normalize("NFC", text).translate(STRAIGHT), escape=False) for text in texts]
    agree = [TOKENIZERS["moses"].tokenize(text) == words for text, words in zip(texts, theirs, strict=True)]
    assert len(agree) > 8000
    assert np.mean(agree) >= 0.97


def test_pairs_truncation_and_overflow_keep_characters_with_their_words():
    batch = TOKENIZERS["moses"](
        ["why"], ["one two three four"], truncation="only_second", max_length=8, stride=1,
        return_overflowing_tokens=True, return_token_type_ids=True,
    )  # fmt: skip
    rows = [[spelling(row) for row in chars if row[1] < 257] for chars in batch["char_ids"]]
    assert rows == [[b"why", b"one", b"two", b"three"], [b"why", b"three", b"four"]]
    assert batch["token_type_ids"][1] == [0, 0, 0, 1, 1, 1, 1]


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("convert", [lambda rows: rows, lambda rows: np.asarray(rows).tolist(), torch.tensor])
def test_the_stock_collator_pads_as_the_tokenizer_does(side, convert):
    tokenizer = ElmoTokenizer(padding_side=side)
    rows = tokenizer(SENTENCES, is_split_into_words=True)
    features = [{key: convert(rows[key][i]) for key in rows} for i in range(len(SENTENCES))]
    batch = DataCollatorWithPadding(tokenizer, pad_to_multiple_of=8)(features)
    for key, expected in encode(tokenizer, SENTENCES, pad_to_multiple_of=8).items():
        torch.testing.assert_close(batch[key], expected)


@pytest.mark.parametrize("markers", [True, False])
def test_left_padded_pairs_keep_characters_with_their_words(markers):
    batch = TOKENIZERS["moses"](
        ["a b", "c"], ["d e", "f"], padding=True, padding_side="left", add_special_tokens=markers
    )
    assert [spelling(row) for row in batch["char_ids"][1] if 0 < row[1] < 257] == [b"c", b"f"]
    assert (batch["char_ids"][1][:, 0] > 0).tolist() == batch["attention_mask"][1]


def test_settings_and_added_words_survive_saving_and_pickling(tmp_path):
    tokenizer = ElmoTokenizer(["中"], "characters", max_characters_per_token=9, alphabet="中文")
    assert tokenizer.add_tokens(["文", "中", "ab"]) == 2
    tokenizer.save_pretrained(tmp_path)
    for other in (tokenizer, AutoTokenizer.from_pretrained(tmp_path), pickle.loads(pickle.dumps(tokenizer))):
        batch = other("中文ab", add_special_tokens=False)
        assert batch["input_ids"] == [3, 5, 2, 2]
        assert batch["char_ids"][:, 1].tolist() == [263, 264, 262, 262]
        assert batch["char_ids"].shape == (4, 9)
        assert other.decode([3, 5]) == "中文"


def test_many_cut_words_warn_and_a_few_do_not(tokenizer):
    with pytest.warns(UserWarning, match="splitter='characters'"):
        tokenizer("这句话里面没有任何空格所以它会被当作一个很长的词。")
    with warnings.catch_warnings(action="error"):
        tokenizer(["word"] * 40 + ["u" * 200], is_split_into_words=True)


@pytest.mark.parametrize(
    ("text", "split"),
    [([["a", "b", "c"]], False), ([["a"]], False), ("a b", True), ([["a", 1]], True), ([None], False), (3, False)],
)
def test_input_of_the_wrong_form_is_refused(tokenizer, text, split):
    with pytest.raises(TypeError, match="is_split_into_words"):
        tokenizer(text, is_split_into_words=split)


def test_a_list_of_two_strings_is_a_pair_with_a_warning_if_they_are_words(tokenizer):
    assert tokenizer([["a b", "c"]])["input_ids"] == [[0, 2, 2, 1, 0, 2, 1]]
    with pytest.warns(UserWarning, match="is_split_into_words"):
        tokenizer([["a", "b"]])


def test_an_unknown_splitter_is_refused():
    with pytest.raises(ValueError, match="moses, whitespace, characters"):
        ElmoTokenizer(splitter="spacy")


_PIECES = [
    *"aAbZéßſİ5½ ,.;:!?()'\"-`’“…–€\t\n\xa0\x85\x1c\xad",
    "Mr",
    "dr",
    "No",
    "U.S",
    "etc",
    "meßrs",
    "word",
    "--",
    ". ",
]


@pytest.mark.parametrize("name", SPLITTERS)
@pytest.mark.parametrize("task_rules", [False, True])
@settings(max_examples=300)
@given(text=st.lists(st.sampled_from(_PIECES) | st.characters(max_codepoint=0x190), max_size=20).map("".join))
def test_the_fast_ways_of_splitting_give_the_words_of_the_plain_rules(name, task_rules, text):
    def split(characters_to_compile, common_words):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(elmo_splitting, "_MIN_CHARACTERS_TO_COMPILE", characters_to_compile)
            patch.setattr(elmo_splitting, "_COMMON_WORDS", common_words)
            splitter = WordSplitter(name, task_rules)
            return splitter.split(text), splitter.tokenize(text)

    never = "(?!)"
    common = elmo_splitting._COMMON_WORDS
    assert split(0, common) == split(math.inf, common) == split(math.inf, never)
