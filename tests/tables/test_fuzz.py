"""Damaged input ends in a table or our own error, and the fast reader agrees with the plain one."""

import csv
import io
import json
import random
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from worthasking.errors import InputError
from worthasking.tables import Table, read_records, readers

SEEDS = [
    'Title\n\nname,size,price,day\nant,"a, b",1.5,2024-01-31\nbee,small,"1,200",1/2/2024\n\nTotal,,3,\n',
    "sep=;\nid;x;y\n1;1,5;ja\n2;2.000;nein\n",
    '{"ant": {"a": true, "b": [1, {"c": null}]}, "bee": {"a": 1e3, "b": "x"}}',
    '{"name": "a", "x": 1}\n{"name": "b", "y": [2]}\n',
    '{"columns": ["a", "b"], "data": [[1, "x"], [2, "y"]]}',
]
PIECES = [*',;\t|"\n\r {}[]:.-0é\0\x1b²٣', "", "\n\n", "null", "NaN", "1e999", "9" * 30, "name", "\\ud800", "---", "[]"]


def damaged(chance, text):
    for _ in range(chance.randint(1, 5)):
        at = chance.randrange(len(text) + 1)
        text = text[:at] + chance.choice(PIECES) + text[at + chance.choice([0, 0, 1, 3, 12]) :]
    return text


def check_reads_or_refuses(source):
    with suppress(InputError):
        assert all(row.line > 0 for row in read_records(source, expect=["name"]))
    with suppress(InputError):
        table = Table.read(source)
        for column in table.columns.values():
            assert len(column.codes) == len(table)
            assert sorted(set(column.codes.tolist())) == list(range(len(set(column.values))))


def test_damaged_files(tmp_path, rounds=800):
    chance = random.Random(0)
    for _ in range(rounds):
        (tmp_path / "cases.txt").write_bytes(damaged(chance, chance.choice(SEEDS)).encode())
        check_reads_or_refuses(tmp_path / "cases.txt")


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)


@given(st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(SCALARS, inner), max_leaves=20))
def test_any_nested_object(value):
    check_reads_or_refuses([value] if isinstance(value, str) else value)


@given(
    rows=st.lists(st.lists(st.text('ab ,;"\n\té', max_size=6), min_size=2, max_size=2), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t"),
)
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, rows, separator):
    rows = [[f"r{number}", "x", *row] for number, row in enumerate(rows)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["key", "kind", "one", "two"], *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    assert [list(record.values()) for record in read_records(path)] == rows


def long_text(rows=4_000):
    chance = random.Random(1)
    lines = [
        f"case {row},{chance.choice(['red', 'Red ', '', 'é'])},{chance.choice([chance.random(), 'n/a', ''])},{row % 7}"
        for row in range(rows)
    ]
    return "name,colour,weight,legs\n" + "\n".join(lines) + "\n"


def outcome(path):
    try:
        table = Table.read(path)
    except InputError as error:
        return str(error)
    return list(table.items), [(c.name, list(c.values), c.codes.tolist()) for c in table.columns.values()]


LONG = long_text()
LATE = "case 3000,"
LONG_SPELLINGS = {
    "clean": (LONG, True),
    "title": ("Cases\r\n\r\n" + LONG.replace("\n", "\r\n"), True),
    "byte order mark": ("\ufeff" + LONG, True),
    "decimal commas": (LONG.replace(",", ";").replace(".", ","), True),
    "empty column": (LONG.replace("\n", ",\n"), True),
    "line break in a cell": (LONG.replace(LATE, '"case\n3000",'), True),
    "empty row": (LONG.replace(LATE, ",,,\n" + LATE), False),
    "note": (LONG + "\nSource: made up\n", True),
    "total": (LONG + "Total,,5,9\n", True),
    "empty last rows": (LONG + ",,,\n \n", True),
    "last cell like a note": (LONG + 'a,b,1,"2\n\n* three"\n', True),
    "ragged": (LONG.replace(LATE, LATE + ","), False),
    "open quote": (LONG.replace("\n" + LATE, '\na,b,1,"1\n' + LATE), False),
    "stray word": (LONG.replace(LATE, "a,b,heavy,1\n" + LATE), False),
    "repeated header": (LONG + LONG, False),
}


@pytest.mark.parametrize("spelling", LONG_SPELLINGS)
def test_the_fast_reader_agrees_with_the_plain_one(tmp_path, monkeypatch, spelling):
    text, is_regular = LONG_SPELLINGS[spelling]
    path = tmp_path / "long.csv"
    path.write_bytes(text.encode())
    plain = outcome(path)
    monkeypatch.setattr(readers, "LARGE_BYTES", 0)
    assert outcome(path) == plain
    assert not is_regular or readers.read_large_csv(path, ()) is not None


def test_a_key_that_first_appears_late(tmp_path):
    records = [{"a": row % 2} for row in range(2_500)] + [{"b": "late"}]
    (tmp_path / "late.jsonl").write_text("\n".join(map(json.dumps, records)))
    table = Table.read(tmp_path / "late.jsonl")
    assert np.flatnonzero(table.column("b").codes == 0).tolist() == [2_500]
    assert table.column("a").cell(2_500) == ""
