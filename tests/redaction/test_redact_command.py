"""`elmo redact` on each format: what goes, what stays, and what is left out."""

import gzip
import json
import re
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pyarrow.parquet
import pytest

from modeling_elmo import Redactor

FILES = {
    "a.txt": "\ufeffWe met {Maria Schmidt} on Monday.\r\n\r\n  It is m{schmidt}@mail.example, said {SCHMIDT}.\r",
    "a.csv": 'id;text;n\r\n"7"; "We met {Maria Schmidt}; ""fine"".\nBye";01.50\r\n\r\n8;No.;\r\n9;I am {John Hill}.;2',
    "a.tsv": 'Notes by {Maria Schmidt}\n\nid\ttext\n1\tWe met "{John Miller}" today.\n',
    "a.jsonl": '{"id":1.10, "text":"We met {John Long},\\n\\u00e9", "tags":["{long}"]}\n{"text":"It took long."}\n',
    "a.json": '[\n {"{Maria Schmidt}": {"text": "We met {John Long} in a café."}},\n {"text": "It took long."}\n]',
    "lines.tsv": 'id\ttext\n1\t"Hello,\nit is {Mira}.\nBye"\n2\t{Holt}\n',
    "class.csv": "{Maria Schmidt},urgent\n{John Miller},open\n{Mira},closed\n{Holt},open\n{Silva},closed\n",
    "gap.csv": "{Maria Schmidt},here,\n{John Miller},there,34\n",
    "repeated.csv": ",,0,text\n{Maria Schmidt} called,it rained,{Holt},it is\n",
    "joined.csv": 'text,{Holt}\na,b\ntext,{Holt}\nc,d,{Mira}\n"{Silva}" is "broken,e\n',
}


def versions(template):
    return re.sub(r"\{([A-Za-z ]+)\}", r"\1", template), re.sub(r"\{[A-Za-z ]+\}", "[PER]", template)


@pytest.fixture
def redact(elmo, dictionary_tagger, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(name, flags="", output="-", fails=False):
        return elmo("redact", name, "--model", dictionary_tagger, "--output", output, *flags.split(), fails=fails)

    return run


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def write_workbook(name, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return book


def read_workbook(name):
    return {sheet.title: list(map(list, sheet.values)) for sheet in openpyxl.load_workbook(name)}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("name", FILES)
def test_only_the_names_change(name, encoding, redact):
    before, after = (text.removeprefix("\ufeff" * (encoding == "utf-16")) for text in versions(FILES[name]))
    printed = redact(write(name, before.encode(encoding)), "--types PER", f"out-{name}.gz")
    assert gzip.decompress(Path(f"out-{name}.gz").read_bytes()) == after.encode(encoding)
    assert printed.split() == ["type", "replaced", "PER", str(after.count("[PER]"))]


def test_the_summary_names_every_type_and_the_redactor_agrees(redact, elmo, dictionary_tagger):
    text = "Mira Holt, +49 30 5550 1234, C-1 at Siemens\n"
    write("keep.txt", "Siemens\n")
    printed = redact(write("a.txt", text), r"--pattern CASE=C-\d --keep keep.txt")
    redactor = Redactor.from_pretrained(dictionary_tagger, patterns={"CASE": r"C-\d"}, keep=["Siemens"])
    assert printed == redactor(text) == "[PER], [PHONE], [CASE] at Siemens\n"
    summary = dict(map(str.split, elmo.stderr.splitlines()))
    assert summary.items() >= {"PER": "1", "PHONE": "1", "CASE": "1", "IBAN": "0", "ORG": "0"}.items()


@pytest.mark.parametrize(
    ("flags", "rows"),
    [
        ("", ["[PER],[PER]", "[PER],[PER]"]),
        ("--header", ["Mira,Holt", "[PER],[PER]"]),
        ("--column 1", ["Mira,[PER]", "John,[PER]"]),
        ("--column 1 --header", ["Mira,Holt", "John,[PER]"]),
        ("--column Holt", ["Mira,Holt", "John,[PER]"]),
    ],
)
def test_only_the_user_makes_a_first_row_a_header(flags, rows, redact):
    assert redact(write("a.csv", "Mira,Holt\nJohn,Miller\n"), flags).split() == rows
    write_workbook("a.xlsx", table=[["Mira", "Holt"], ["John", "Miller"]])
    redact("a.xlsx", flags, "b.xlsx")
    assert list(map(",".join, read_workbook("b.xlsx")["table"])) == rows


def test_columns_choose_and_a_title_or_a_broken_row_is_not_passed_over(redact):
    write("a.csv", "For Mira\nby,text\nJohn Miller,We met Maria Schmidt.\n1,We met Holt, and Silva.\nand Long\n")
    expected = "For [PER]\nby,text\nJohn Miller,We met [PER].\n1,We met [PER], and [PER].\nand [PER]\n"
    assert redact("a.csv", "--column text") == expected
    for name in ("a.csv", write("a.jsonl", '{"text": "We met Maria Schmidt."}\n')):
        assert "--column" in redact(name, "--column body", fails=True)


def test_a_heading_announces_its_values_even_where_they_are_numbers(redact):
    assert redact(write("a.csv", "n,zip,password\n97205,97205,sunshine\n")).split()[1] == "97205,[POSTCODE],[ID]"
    record = json.loads(redact(write("a.jsonl", '{"n": 5550132, "phone": [5550132], "x": 1e-5}')))
    assert record == {"n": 5550132, "phone": ["[PHONE]"], "x": 1e-5}


def test_keys_that_become_the_same_lose_no_value(redact, elmo):
    record = json.loads(redact(write("a.json", '{"Mira": 1, "JohnMiller": 2, "[PER]": 3, "text": 4}')))
    assert record == {"[PER] 2": 1, "[PER] 3": 2, "[PER]": 3, "text": 4}
    assert "Renamed 'Mira' to '[PER] 2'" in elmo.stderr


def test_a_workbook_keeps_its_values_number_formats_and_hidden_sheets(redact, elmo):
    rows = [["text", "n", "born", "twice"], ["=is text, said Mira", 1.5, datetime(1987, 11, 4), "=B2*2"]]
    book = write_workbook("a.xlsx", data=rows, Mira=[[4111111111111111, True]])
    book["data"]["A2"].data_type = "s"
    book["data"]["B2"].number_format = '#,##0.00 "kg"'
    book["data"]["Z1048576"].font = openpyxl.styles.Font(bold=True)
    book["Mira"].sheet_state = "hidden"
    book.save("a.xlsx")
    redact("a.xlsx", output="b.xlsx")
    assert "1 formulas have no stored value" in elmo.stderr
    expected = {"data": [rows[0], ["=is text, said [PER]", 1.5, "[DATE]", None]], "(PER)": [["[CARD]", True]]}
    assert read_workbook("b.xlsx") == expected
    data, other = openpyxl.load_workbook("b.xlsx")
    assert (data["A2"].data_type, data["B2"].number_format, other.sheet_state) == ("s", '#,##0.00 "kg"', "hidden")
    redact("a.xlsx", "--types PER", "b.xlsx")
    assert read_workbook("b.xlsx")["data"][1][2] == datetime(1987, 11, 4)


def test_a_formula_becomes_its_value(redact, shared):
    redact(shared / "cases/redaction/book.xlsx", output="b.xlsx")
    assert [row[-1] for row in read_workbook("b.xlsx")["Sheet"]] == ["len", 36, 36]


def test_a_sheet_without_the_column_is_left_out_and_named(redact, elmo):
    write_workbook("a.xlsx", first=[["text"], ["Mira"]], archive=[["notes"], ["Holt"]])
    redact("a.xlsx", "--column text", "b.xlsx")
    assert re.search("'archive' lacks .* left out", elmo.stderr)
    assert read_workbook("b.xlsx") == {"first": [["text"], ["[PER]"]]}
    assert "lacks" in redact("a.xlsx", "--column body", "c.xlsx", fails=True)


def test_parquet_keeps_its_types_where_it_can(redact, elmo):
    columns = {
        "n": pyarrow.array([1, None], "int8"),
        "notes": [["We met Maria Schmidt.", None], None],
        "pairs": pyarrow.array([[("Mira", 1.5)], None], pyarrow.map_(pyarrow.string(), pyarrow.float32())),
        "user": [{"born": date(1987, 11, 4), "age": 37}, None],
        "phone": [5550132.0, None],
        "photo": [b"Mira", None],
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), "a.parquet")
    redact("a.parquet", output="b.parquet")
    assert "'photo' is binary" in elmo.stderr
    written = pyarrow.parquet.read_table("b.parquet")
    first = {"n": 1, "notes": ["We met [PER].", None], "pairs": [("[PER]", 1.5)], "user": {"born": "[DATE]", "age": 37}}
    assert written.to_pylist() == [first | {"phone": "[PHONE]"}, dict.fromkeys(written.column_names)]
    assert (written["n"].type, written["pairs"].type) == (pyarrow.int8(), columns["pairs"].type)
    redact("a.parquet", "--column user", "b.parquet")
    assert pyarrow.parquet.read_table("b.parquet")["notes"].to_pylist() == columns["notes"]


def test_a_folder_keeps_its_shape_and_loses_what_cannot_be_redacted(redact, elmo):
    unreadable = {"b.pdf": b"%PDF-1 Maria", "c.txt": "Maria é".encode("cp1252"), "d.json": b"{Maria"}
    readable = {"deep/a.txt": b"We met Maria Schmidt.", "empty.txt": b"", "Holt/Mira.txt": b"1", "Holt/John.txt": b"2"}
    for name, content in (unreadable | readable | {"maria.schmidt": b"3"}).items():
        write(f"in/{name}", content)
    redact("in", output="out")
    assert all(f"{name} is left out" in elmo.stderr for name in unreadable)
    written = {path.as_posix(): path.read_text() for path in Path("out").rglob("*") if path.is_file()}
    renamed = {"out/[PER]/[PER] 2.txt": "2", "out/[PER]/[PER] 3.txt": "1", "out/[PER] 4": "3"}
    assert written == {"out/deep/a.txt": "We met [PER].", "out/empty.txt": "", **renamed}
    for output in ("out", "in"):
        assert "new or an empty folder" in redact("in", output=output, fails=True)


def test_a_name_in_the_outputs_own_name_is_pointed_out(redact, elmo):
    redact(write("a.txt", "Mira Holt left."), output="mira_holt.txt")
    assert "still holds 'mira_holt'" in elmo.stderr


@pytest.mark.parametrize(
    ("output", "flags", "message"),
    [
        ("a.txt", "", "both an input"),
        ("b.csv", "", "same extension"),
        ("b", "--types X", "no type 'X'"),
        ("b", "--no-header --column text", "as a number"),
    ],
)
def test_refusals(output, flags, message, redact):
    assert message in redact(write("a.txt", "We met Maria Schmidt."), flags, output, fails=True)
    assert [path.name for path in Path().iterdir()] == ["a.txt"]
