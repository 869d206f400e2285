"""The same table, saved in many ways, reads the same; a faulty one gets a message that names the place."""

import datetime
import json
import os
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from worthasking.errors import InputError
from worthasking.files import read_text, write_file
from worthasking.tables import Table, limits, read_records
from worthasking.tables.readers import json_files

HEADER = ["name", "size", "price", "flies"]
ROWS = [["ant", "small", 1.5, False], ["bee", "small", 2, True], ["café", "", 1200, False], ["dove", "big", 2, True]]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
EXPECTED = (
    ["ant", "bee", "café", "dove"],
    {
        "size": ["small", "small", "", "big"],
        "price": [1.5, 2, 1200, 2],
        "flies": ["false", "true", "false", "true"],
    },
)


def content(table):
    return list(table.items), {
        name.lower(): [column.values[code].lower() for code in column.codes]
        if column.numbers is None
        else column.numbers[column.codes].tolist()
        for name, column in table.columns.items()
    }


def joined(separator=",", end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in [HEADER, *ROWS])


@pytest.fixture
def saved(tmp_path):
    def save(text, name="cases.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding) if isinstance(text, str) else text)
        return tmp_path / name

    return save


@pytest.fixture
def workbook(tmp_path):
    def save(prepare=lambda book: None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        prepare(book)
        book.save(tmp_path / "cases.xlsx")
        return tmp_path / "cases.xlsx"

    return save


CLEAN = joined()
SPELLINGS = {
    "clean": CLEAN,
    "tabs": joined("\t"),
    "semicolons": joined(";"),
    "decimal commas": joined(";").replace("1.5", "1,5").replace("1200", "1.200"),
    "spaces": joined(", ").replace(" big", ' "big"'),
    "crlf": joined(end="\r\n"),
    "cr": joined(end="\r"),
    "double spaced": joined(end="\r\r\n"),
    "sep line": "sep=:\n" + joined(":"),
    "quotes": '"' + joined('","', '"\n"')[:-1],
    "title": "Garden visitors\n\n" + CLEAN,
    "padded title": "Garden visitors,,,\n,,,\n" + CLEAN,
    "title with a comma": "Garden visitors, March\n" + CLEAN,
    "title as wide as the table": "Visitors, by size, price, habit\n\n" + CLEAN,
    "comments": "# seen in March, April, May, June\n# by day\n" + CLEAN,
    "gap under the header": CLEAN.replace("\n", "\n\n", 1),
    "export details": "Exported:,2024-01-31\nBy,Sam\n\n" + CLEAN,
    "group names": ",looks,,habits\n" + CLEAN,
    "no unit": CLEAN.replace("flies\n", "flies\n,,-,\n"),
    "units among dashes": CLEAN.replace("flies\n", "flies\n-,-,kg,-\n"),
    "units": CLEAN.replace("flies\n", "flies\n,,(EUR),\n"),
    "empty rows": "\n" + CLEAN.replace("bee", " \n,,,\nbee") + ",,,\n\n",
    "empty columns": "," + joined(end=",,\n,")[:-1],
    "note": CLEAN + "\nCounted in spring\n",
    "padded note": CLEAN + "Source: a garden,,,\n",
    "total": CLEAN + "Total,,1205.5,\n",
    "markdown": "```\n| " + joined(" | ", " |\n| ").replace("\n", "\n|---|---|---|---|\n", 1)[:-2] + "```\n",
    "saved index": "".join(f"{n - 1 if n else ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "letter case": CLEAN.replace("size", "Size ").replace("bee,small", "bee, SMALL"),
    "thousands": CLEAN.replace("1200", '"$1,200"'),
    "records": json.dumps(RECORDS, indent=1),
    "lines": "\n\n".join(map(json.dumps, RECORDS)),
    "wrapped": json.dumps({"count": 4, "rows": RECORDS}),
    "keyed": json.dumps({row[0]: dict(zip(HEADER[1:], row[1:], strict=True)) for row in ROWS}),
    "lists": json.dumps([HEADER, *ROWS]),
    "pandas columns": pd.DataFrame(RECORDS).to_json(),
    "pandas split": pd.DataFrame(RECORDS).to_json(orient="split"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_reads_the_same(saved, spelling):
    assert content(Table.read(saved(SPELLINGS[spelling], "cases.txt"))) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", [CLEAN, "", "é", "x,£5\ny,€4\n", "it’s,20°C", "São Paulo", "þýðing", "+AGE-\x1b[0m"])
def test_short_files_decode_exactly(saved, text, encoding):
    assert read_text(saved(text, encoding=encoding)) == text


@pytest.mark.parametrize("ascii_rows", [0, 5000])
@pytest.mark.parametrize(("word", "encoding"), [("Москва", "cp1251"), ("нет", "cp1251"), ("Αθήνα", "cp1253")])
def test_a_table_in_another_alphabet_is_refused_not_garbled(saved, word, encoding, ascii_rows):
    rows = "x,1\n" * ascii_rows
    with pytest.raises(InputError, match="Save it as UTF-8"):
        Table.read(saved(f"name,size\n{rows}{word},2\n{rows}", encoding=encoding))


def test_a_guess_at_windows_1252_is_announced(saved, caplog):
    assert (read_text(saved("£5")), caplog.text) == ("£5", "")
    assert "£5".encode("cp1252") == "Ł5".encode("cp1250")
    assert read_text(saved("£5", encoding="cp1252")) == "£5"
    assert "was read as Windows-1252" in caplog.text


def test_bytes_that_are_no_text_are_refused(saved):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read_text(saved(b"name\n\x81\x8d\xff\n"))


def test_a_save_keeps_a_file_private_and_replaces_no_pipe(tmp_path):
    (tmp_path / "private").touch(0o600)
    write_file(tmp_path / "private", "new")
    assert ((tmp_path / "private").stat().st_mode & 0o777, read_text(tmp_path / "private")) == (0o600, "new")
    os.mkfifo(tmp_path / "pipe")
    for place in ("pipe", "private/below", "x" * 300):
        with pytest.raises(InputError, match="Cannot write"):
            write_file(tmp_path / place, "new")


@pytest.mark.parametrize(
    "source",
    [
        RECORDS,
        tuple(RECORDS),
        {name: np.array([record[name] for record in RECORDS]) for name in HEADER},
        pd.DataFrame(RECORDS),
        pd.DataFrame(RECORDS, index=[7, 3, 9, 1]).replace("", None).convert_dtypes(),
        pd.DataFrame(RECORDS).set_index("name"),
        pd.DataFrame(RECORDS).set_index("name").rename_axis(None),
        pd.DataFrame(RECORDS).astype({"size": "category", "price": "float32"}),
        pd.DataFrame(RECORDS).to_dict(),
    ],
)
def test_objects_read_the_same(source):
    assert content(Table.read(source)) == EXPECTED


def test_polars_frame_reads_the_same():
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame(RECORDS).with_columns(polars.col("size").replace("", None).cast(polars.Categorical))
    assert content(Table.read(frame)) == EXPECTED


def test_workbook_with_a_title_and_a_cover_sheet(workbook):
    path = workbook(Cover=[["Read me"]], Data=[["Garden visitors"], [], *([None, *row] for row in [HEADER, *ROWS])])
    assert content(Table.read(path)) == EXPECTED
    assert read_records(path).rows[0].place.endswith("sheet 'Data', row 4")


def test_several_tables_in_a_workbook_need_a_choice(workbook):
    path = workbook(Old=[["a", "b"], [1, 2]], New=[HEADER, *ROWS])
    with pytest.raises(InputError, match="several of its sheets 'Old', 'New'"):
        Table.read(path)
    assert content(Table.read(path, sheet="new")) == content(Table.read(path, target="flies")) == EXPECTED
    with pytest.raises(InputError, match="no sheet 'Nwe'"):
        Table.read(path, sheet="Nwe")


def test_workbook_dates_and_merged_cells(workbook):
    rows = [["name", "team", "day"], ["a", "red", datetime.datetime(2024, 1, 31)], ["b", None, "31 Jan 2024"]]
    table = Table.read(workbook(lambda book: book["S"].merge_cells("B2:B3"), S=rows))
    assert [column.values for column in table.columns.values()] == [("red",), ("2024-01-31",)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("bee,small", "bee"), "line 3 has 3 of the header's 4 cells"),
        (CLEAN.replace("bee,small", "bee,very,small"), "line 3 has 5 cells and the header has 4"),
        (CLEAN.replace("ant,small", "ant,very,small"), "line 2 has 5 cells"),
        (CLEAN + "eel\n", "line 6 has 1 of"),
        (CLEAN.replace("price", "Size"), "line 1: the name 'Size' is repeated, in columns 2 and 3"),
        (CLEAN + CLEAN, "line 6: the header is repeated"),
        (CLEAN.replace("size", ""), "line 2 has 'small' in column 2, which has no name"),
        (CLEAN.replace("name,", ""), "line 2 has 4 cells and the header has 3"),
        (CLEAN.replace("bee", '"bee'), "line 3: a cell starts with a quote"),
        ("red,big,yes\nred,small,no\nblue,big,yes\n", "line 1 reads as a row of values"),
        ("name;cost\na;1,200\nb;950\n", "'1,200' could be 1200 or 1.2"),
        ("\n,,\n", "is empty"),
        ("a,b\n", "has no rows"),
        ("name\nant\nbee\n", "no attribute"),
        ('{"a": 1}\n{"a": 2\n{"a": 3}\n', "line 2 is not valid JSON"),
        ('{"a": 1}\n\n{"a": two}\n', "line 3, column 7 is not valid JSON"),
        ('{"a": 1}\n[1]\n', "line 2 is not a record"),
        ('[{"a": 1},\n{"a": 2},', "list is not closed. .* after line 2"),
        ('[{"a": 1}]\n[{"a": 2}]', "line 1, column 10 is not valid JSON"),
        ('{"frog": {"a": 1}, "frog": {"a": 2}}', "'frog' is repeated"),
        ('{"a": [1, 2], "b": [1]}', "column 'b' has 1 values"),
        (b"PK\x03\x04broken", "cannot be read as a workbook"),
        (b"\x1f\x8b\x08\x00", "is compressed"),
        ("[" * 100_000, "nest deeper"),
        ('{"a": ' + "[" * 101 + "]" * 101 + "}", "nest deeper"),
        ("a," * 10_001 + "\n", "10,000 columns"),
        ("a,b\n1," + "x" * 200_000, "line 2: a cell is longer"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_fault_is_named(saved, text, message):
    with pytest.raises(InputError, match=message):
        Table.read(saved(text))


@pytest.mark.parametrize(
    "text",
    [
        "name,a,b\ncat,1,y\nhen,2,y\nsource code,,\n",
        "name,a,b\nmax,1,0\nmin,0,1\nsum,5,7\n",
        "a,b\nnone,\n1,2\n3,4\n",
        "name,2020\n\ncat,a\nhen,c\nowl,c\n",
    ],
)
def test_rows_that_only_resemble_titles_and_notes_are_kept(saved, text):
    assert len(Table.read(saved(text))) == 3


def test_the_row_limit_stops_the_reading(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 2_000)
    rows = ({"a": row} for row in range(10_000))
    with pytest.raises(InputError, match="limit of 2,000 rows"):
        Table.read(rows)
    assert next(rows)["a"] == 2_001


JSON_SHAPES = {
    "records": lambda rows: json.dumps(rows),
    "lines": lambda rows: "\n".join(map(json.dumps, rows)),
    "wrapped": lambda rows: json.dumps({"about": [1, 2], "rows": rows}),
    "keyed": lambda rows: json.dumps({f"item {n}": row for n, row in enumerate(rows)}),
    "columns": lambda rows: json.dumps({name: [row[name] for row in rows] for name in rows[0]}),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("shape", JSON_SHAPES)
def test_json_rows_are_counted_before_they_are_parsed(saved, monkeypatch, shape, encoding):
    for module in (limits, json_files):
        monkeypatch.setattr(module, "MAX_ROWS", 50)
    monkeypatch.setattr(json_files, "_SCAN_BYTES", 7)
    rows = [{"a": 'x,"]\\' + "\\" * (n % 3), "b": [n % 2, {"c": ","}]} for n in range(51)]
    assert len(read_records(saved(JSON_SHAPES[shape](rows[:50]), "t.txt", encoding))) == 50
    monkeypatch.setattr(json_files, "_json_values", None)
    with pytest.raises(InputError, match="limit of 50 rows"):
        read_records(saved(JSON_SHAPES[shape](rows), "t.txt", encoding))


def test_a_cell_that_contains_itself_is_refused():
    loop = []
    loop += [loop, loop]
    with pytest.raises(InputError, match="nest deeper"):
        Table.read([{"a": loop}])


def test_a_far_flung_cell_is_refused_before_the_sheet_is_allocated(workbook):
    with pytest.raises(InputError, match="limit of 20,000,000 cells"):
        Table.read(workbook(lambda book: book["S"].cell(1_000_000, 9_000, "x"), S=[HEADER, *ROWS]))


def test_a_workbook_that_unpacks_past_the_limit_is_refused(workbook, monkeypatch):
    monkeypatch.setattr("worthasking.tables.readers.workbooks.MAX_WORKBOOK_BYTES", 1_000_000)
    path = workbook(S=[HEADER, *ROWS])
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", b" " * 1_000_000)
    with pytest.raises(InputError, match="unpacks to more"):
        Table.read(path)


def test_records_keep_text_and_know_their_lines(saved):
    records = read_records(saved('Quiz\n\nID,Question Text\n1,"two\n lines "\n2, 4.0\n'), expect=["id"])
    assert [(row.line, row["question_text"]) for row in records] == [(4, "two\n lines "), (6, " 4.0")]
    assert records.require("key", "id") == "ID"
    with pytest.raises(InputError, match=r"cases\.csv: There is no column 'answer'"):
        records.require("answer")


def test_json_lines_keep_nesting_and_their_own_keys(saved):
    records = read_records(saved('{"Target": "a", "asked": ["x"]}\r\n\r\n{"target": null, "n": {"k": 1}}', "g.jsonl"))
    assert records.header == ("Target", "asked", "n")
    assert [dict(row) for row in records] == [{"Target": "a", "asked": ["x"]}, {"Target": None, "n": {"k": 1}}]
    assert records.rows[1].place.endswith("g.jsonl, line 3")


@pytest.mark.parametrize("name", ["one.jsonl", "one.json"])
def test_a_single_record_is_not_taken_for_a_table(saved, name):
    record = {"target": "a", "turns": [{"asked": "x"}, {"asked": "y"}]}
    assert [dict(row) for row in read_records(saved(json.dumps(record), name), expect=["target"])] == [record]


@pytest.mark.parametrize("text", ["Quiz, part two\n\nid,answer\nq,a\nr,b\n", "Quiz\nanswer\na\nb\n"])
def test_expected_names_find_a_header_no_wider_than_its_title(saved, text):
    assert [row["answer"] for row in read_records(saved(text), expect=["answer"])] == ["a", "b"]


def test_outside_tables(outside_data):
    for name, rows, attributes in [("zoo", 101, 17), ("soybean", 683, 36), ("mushroom", 8124, 23)]:
        table = Table.read(outside_data / "tables" / f"{name}.csv")
        assert (table.item_column, len(table), len(table.columns)) == ("name", rows, attributes)
