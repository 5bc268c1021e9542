"""A marker name is planted in every place of every format that can hold text, and no byte of the output may have it."""

import base64
import csv
import gzip
import io
import json
import random
import zipfile
from email.message import EmailMessage
from pathlib import Path

import openpyxl
import pandas
import pyarrow.parquet
import pytest
from dictionary_tagger import save_dictionary_tagger
from openpyxl.chart import BarChart
from openpyxl.packaging.custom import StringProperty
from openpyxl.pivot.cache import CacheDefinition, CacheField, CacheSource, SharedItems
from openpyxl.pivot.fields import Text
from openpyxl.pivot.table import Location, TableDefinition
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation

MARKER = "Zyxomar"
PHRASES = ["{}", "ask {} now", "({})", "{}'s turn", 'said "{}", twice', "one\n{}", "{}; {}\t.", " {} ", "é {} 🙂"]


class Planter:
    """Gives a text that has the marker, or a harmless one. With a share of 1, every place has it."""

    def __init__(self, seed, share):
        self.random, self.share = random.Random(seed), share

    def name(self, harmless="plain"):
        return MARKER if self.random.random() < self.share else harmless

    def __call__(self):
        return self.random.choice(PHRASES).replace("{}", self.name())

    def rows(self):
        width = self.random.randint(1, 4)
        cells = [lambda: self(), lambda: self(), lambda: "", lambda: str(self.random.randrange(99))]
        rows = [[self() for _ in range(width)] for _ in range(self.random.randint(0, 1))]
        return rows + [[self.random.choice(cells)() for _ in range(width)] for _ in range(self.random.randint(1, 6))]


def write_text(plant, folder):
    (folder / f"{plant.name()}_notes.txt").write_text("\n".join(plant() for _ in range(5)), "utf-16")
    (folder / plant.name("deep")).mkdir()
    (folder / "deep").mkdir(exist_ok=True)
    for inner in [path for path in folder.iterdir() if path.is_dir()]:
        with gzip.GzipFile(f"{plant.name()}.txt", "wb", fileobj=(file := (inner / "a.txt.gz").open("wb"))) as packed:
            packed.write(plant().encode())
        file.close()


def write_mail(plant, folder):
    for encoding in ("base64", "quoted-printable", "8bit"):
        mail = EmailMessage()
        mail["From"], mail["Subject"] = f"{plant.name()} <{plant.name().lower()}@x.example>", f"é{plant.name()}"
        mail.set_content("x" * plant.random.randrange(60, 76) + f" {plant()} é\n", cte=encoding)
        mail.add_attachment(plant().encode(), "application", "octet-stream", filename=f"{plant.name()}.bin")
        (folder / f"{encoding}.eml").write_bytes(mail.as_bytes())


def write_tables(plant, folder):
    for name, separator in (("a.csv", ","), ("b.csv", ";"), ("c.tsv", "\t")):
        title, ragged = [[plant()]] * plant.random.randint(0, 1), [[plant() for _ in range(6)]]
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerows(title + plant.rows() + ragged * plant.random.randint(0, 1))
        (folder / name).write_text(
            text.getvalue() + f'"{plant.name()}" is "broken\n' * plant.random.randint(0, 1), "utf-8"
        )


def write_json(plant, folder):
    def value(depth):
        if not depth:
            return plant()
        return plant.random.choice([[value(depth - 1), 1, None], {plant(): value(depth - 1), "text": plant()}])

    records = [{plant(): value(2), "text": plant()} for _ in range(3)]
    escaped = "".join(f"\\u{ord(letter):04x}" for letter in MARKER)
    (folder / "a.json").write_text(json.dumps(records, indent=1).replace(MARKER, escaped, 2))
    (folder / "b.json").write_text(json.dumps({plant(): records}))
    (folder / "c.jsonl").write_text(
        "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), "utf-8"
    )


def write_workbook(plant, folder):
    book = openpyxl.Workbook()
    book.properties.title = book.properties.creator = book.properties.description = plant()
    book.custom_doc_props.append(StringProperty(plant.name(), plant()))
    book.defined_names.add(DefinedName(plant.name(), attr_text=f'"{plant.name()}"'))
    book.add_named_style(openpyxl.styles.NamedStyle(plant.name("style")))
    for sheet in (book.active, book.create_sheet(plant.name())):
        for row in plant.rows():
            sheet.append(row)
        sheet["A1"].comment = openpyxl.comments.Comment(plant(), plant.name())
        sheet["A1"].hyperlink = f"https://x.example/{plant.name()}"
        sheet["F1"], sheet["F2"], sheet["F3"] = f'=CONCAT("{plant.name()}")', 1, 2
        sheet["F2"].number_format = f'0" for {plant.name()}"'
        sheet["F3"].number_format = "0 " + "".join(f"\\{letter}" for letter in plant.name())
        sheet["F3"].font = openpyxl.styles.Font(name=plant.name())
        sheet.oddHeader.center.text = sheet.oddFooter.left.text = plant.name()
        sheet.add_data_validation(DataValidation("list", formula1=f'"{plant.name()},b"', prompt=plant(), sqref="A2"))
        sheet.auto_filter.ref = "A1:B3"
        sheet.auto_filter.add_filter_column(0, [plant()])
        chart = BarChart()
        chart.title = plant()
        sheet.add_chart(chart)
    sheet.sheet_state = "hidden"
    pivot = TableDefinition(name=plant.name(), cacheId=1, dataCaption="a", location=Location("H1", 1, 1, 1))
    field = CacheField(name="a", sharedItems=SharedItems([Text(v=plant())]))
    pivot.cache = CacheDefinition(cacheSource=CacheSource("worksheet"), cacheFields=[field])
    sheet.add_pivot(pivot)
    book.save(folder / "a.xlsx")


def write_parquet(plant, folder):
    frame = pandas.DataFrame({"kind": pandas.Categorical([plant(), "other"]), plant.name(): [plant(), plant()]})
    frame.index.name, frame.attrs["by"] = plant.name("row") + " id", plant()
    frame[1:].to_parquet(folder / "a.parquet", index=True, compression=None)
    strings = pyarrow.array([plant(), None])
    columns = {
        "bytes": [plant().encode(), b""],
        "inner bytes": [[{"data": plant().encode()}], None],
        "large": strings.cast(pyarrow.large_string()),
        "json": pyarrow.array([json.dumps(plant()), None], pyarrow.json_()),
        "struct": [{plant.name(): [plant()], "n": 1}, None],
        "map": pyarrow.array([[(plant(), plant())], []], pyarrow.map_(pyarrow.string(), pyarrow.string())),
        "fixed": pyarrow.FixedSizeListArray.from_arrays(strings, 1),
        "categories": pyarrow.ListArray.from_arrays([0, 0, 1], pyarrow.array(["a", plant()]).dictionary_encode()),
    }
    table = pyarrow.table(columns)
    schema = table.schema.set(2, table.schema.field(2).with_metadata({"by": plant()})).with_metadata({plant(): plant()})
    pyarrow.parquet.write_table(table.cast(schema), folder / "b.parquet", compression=None)


def everything_in(folder):
    """Every name and byte, also unpacked and decoded."""
    parts = []
    for path in folder.rglob("*"):
        data = path.read_bytes() if path.is_file() else b""
        parts += [
            path.name.encode(),
            data,
            data.replace(b"\0", b""),
            data.replace(b"\\", b""),
            data.replace(b"=\n", b""),
        ]
        if path.suffix == ".gz":
            parts.append(gzip.decompress(data))
        elif path.suffix == ".xlsx":
            with zipfile.ZipFile(path) as archive:
                parts += [archive.read(name).replace(b"\\", b"") for name in archive.namelist()]
        elif path.suffix == ".json":
            parts.append(repr(json.loads(data)).encode())
        elif path.suffix == ".parquet":
            file = pyarrow.parquet.ParquetFile(path)
            table = file.read()
            parts += [table.to_string(show_metadata=True, preview_cols=99).encode(), repr(table.to_pylist()).encode()]
            parts.append(base64.b64decode(file.metadata.metadata[b"ARROW:schema"]))
    return b"\n".join(parts)


def has_marker(data):
    shifted = (base64.b64encode(b"x" * shift + MARKER.encode())[shift * 2 : shift * 2 + 6] for shift in range(3))
    return MARKER.lower().encode() in data.lower() or any(spelling in data for spelling in shifted)


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    return save_dictionary_tagger(tmp_path_factory.mktemp("marker"), {"PER": f"{MARKER} {MARKER}.bin"})


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("write", [write_text, write_mail, write_tables, write_json, write_workbook, write_parquet])
def test_the_marker_is_in_no_byte_of_the_output(write, seed, tagger, elmo, tmp_path):
    source, output = Path(tmp_path, "in"), Path(tmp_path, "out")
    source.mkdir()
    write(Planter(seed, share=1 if seed < 3 else 0.6), source)
    assert has_marker(everything_in(source))
    elmo("redact", source, "--model", tagger, "--output", output)
    files_in, files_out = ([path for path in folder.rglob("*") if path.is_file()] for folder in (source, output))
    refused = elmo.stderr.count("may open a quoted cell")  # of tab-separated tables that have two readings
    assert 0 < len(files_out) == len(files_in) - refused, elmo.stderr
    assert not has_marker(everything_in(output))
