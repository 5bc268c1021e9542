import bz2
import gzip
import lzma
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_elmo import ElmoError
from modeling_elmo.files.reading import read_json, read_lines
from modeling_elmo.files.settings import read_yaml
from modeling_elmo.formats.vocabulary import read_vocabulary
from modeling_elmo.pretraining.recipe import read_pretraining_recipe

lines = st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\n\0\ufeff")), max_size=5)


@given(
    lines=lines,
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    compress=st.sampled_from([bytes, gzip.compress, bz2.compress, lzma.compress]),
    last_end=st.booleans(),
)
def test_every_way_of_saving_gives_the_same_lines(tmp_path_factory, lines, end, encoding, compress, last_end):
    lines = ["first", *lines, "", "a\u2028b\x85c\x0cd", "café"]
    path = tmp_path_factory.getbasetemp() / "a файл.txt"
    path.write_bytes(compress(unicodedata.normalize("NFD", end.join(lines) + end * last_end).encode(encoding)))
    assert list(read_lines(path)) == [unicodedata.normalize("NFC", line) for line in lines]


@pytest.mark.parametrize(
    ("saved", "given"),
    [("utf-16-le", "utf-16-le"), ("utf-16-be", "utf-16-be"), ("cp1252", "cp1252"), ("utf-8-sig", "cp1252")],
)
def test_encodings_without_a_mark_and_marks_against_the_flag(saved, given, tmp_path):
    (tmp_path / "a").write_bytes("café au lait\n“tea”\n".encode(saved))
    assert list(read_lines(tmp_path / "a", given)) == ["café au lait", "“tea”"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"fine\n" * 5000 + b"caf\xe9\n", "line 5001 is not valid utf-8.*--encoding"),
        (b"some words\nand a \0 here\n", "line 2 has a NUL"),
        (gzip.compress(bytes(range(32, 127)) * 9)[:-20], "cut short"),
        (bz2.compress(b"words\n")[:-9] + b"x" * 9, "damaged"),
        (b"PK\x03\x04rest", "zip archive"),
        (b"ok\n" + b"x" * 201, "line 2 has over 200 characters"),
    ],
    ids=range(6),
)
def test_bad_files_are_named_with_their_fault(content, message, tmp_path):
    (tmp_path / "bad.txt").write_bytes(content)
    with pytest.raises(ElmoError, match=f"bad.txt.*{message}"):
        list(read_lines(tmp_path / "bad.txt", max_characters=200))


def test_missing_files_folders_and_unknown_encodings(tmp_path):
    for path, encoding, message in [
        (tmp_path / "no", None, "no such file"),
        (tmp_path, None, "directory"),
        (__file__, "x", "named 'x'"),
    ]:
        with pytest.raises(ElmoError, match=message):
            list(read_lines(path, encoding))


@pytest.mark.parametrize(
    ("reader", "content", "message"),
    [
        (read_json, '{"a":\n1,,}', "line 2"),
        (read_json, "", "is empty"),
        (read_json, "[" * 100_000, "nested too deeply"),
        (read_yaml, "a: 1\na: 2", "line 2.*a is set twice"),
        (read_yaml, "- a", "name: value"),
        (read_vocabulary, "a\nb\na", "line 3 repeats 'a' from line 1"),
        (read_vocabulary, "\n", "has no words"),
        (read_vocabulary, "the 512", "line 1 holds more than a word"),
    ],
    ids=range(8),
)
def test_structured_files_report_their_faults(reader, content, message, tmp_path):
    (tmp_path / "a").write_text(content)
    with pytest.raises(ElmoError, match=message):
        reader(tmp_path / "a")


def test_exponents_are_numbers_in_settings(tmp_path):
    (tmp_path / "a").write_text("learning_rate: 1e-3")
    assert read_pretraining_recipe(tmp_path / "a") == {"learning_rate": 0.001}
    (tmp_path / "a").write_text("model: {a: 2.5E2, b: 1e}")
    assert read_yaml(tmp_path / "a")["model"] == {"a": 250, "b": "1e"}


@pytest.mark.parametrize("encoding", ["gbk", "shift_jis", "cp1251"])
def test_an_unknown_encoding_is_never_guessed(encoding, tmp_path):
    (tmp_path / "a").write_bytes(("мир" if encoding == "cp1251" else "今天天地中文").encode(encoding) * 2)
    with pytest.raises(ElmoError, match="--encoding"):
        list(read_lines(tmp_path / "a"))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["café au lait\n“tea”\n", "plain tea\n", "“Tea”, she said\n"])
def test_utf16_without_a_mark_is_refused_and_the_flag_is_named(text, encoding, tmp_path):
    (tmp_path / "a").write_bytes(text.encode(encoding))
    with pytest.raises(ElmoError, match="--encoding"):
        list(read_lines(tmp_path / "a"))


def test_the_content_decides_and_not_the_name(tmp_path):
    (tmp_path / "plain.gz").write_bytes("“Tea”, she said\n".encode("utf-16-le"))
    assert list(read_lines(tmp_path / "plain.gz", "utf-16-le")) == ["“Tea”, she said"]


def test_a_date_is_text_and_a_recipes_1e4_is_a_whole_number(tmp_path):
    (tmp_path / "a").write_text("a: 2025-31-01\n")
    assert read_yaml(tmp_path / "a") == {"a": "2025-31-01"}
    (tmp_path / "a").write_text("max_steps: 1e4\n")
    assert repr(read_pretraining_recipe(tmp_path / "a")["max_steps"]) == "10000"
