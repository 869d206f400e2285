"""Spelling is evened out, numbers are understood, and ids are told from attributes."""

import pickle
import random
import uuid

import numpy as np
import pytest

from worthasking.errors import InputError
from worthasking.tables import Column, Table

NAN = float("nan")


@pytest.mark.parametrize(
    ("cells", "values", "codes"),
    [
        (["Red", " red", "RED ", "Red", None], ("Red", ""), [0, 0, 0, 0, 1]),
        (["none", "NA", "?", ""], ("?", "NA", "none", ""), [2, 1, 0, 3]),
        ([4, "4.0", 4.0, "many", 10], ("4", "10", "many"), [0, 0, 0, 2, 1]),
        ([True, "TRUE", "yes", "true", False], ("false", "true"), [1, 1, 1, 1, 0]),
        (["size 10", "size 9"], ("size 9", "size 10"), [1, 0]),
        (["caf\u00e9", "cafe\u0301"], ("café",), [0, 0]),
        (
            ["2024-02-01", "1 Feb 2024", "2024-02-01", "01/02/2024", "31/01/2024"],
            ("31/01/2024", "2024-02-01"),
            [1, 1, 1, 1, 0],
        ),
        (["2024-02-01", "01/02/2024"], ("01/02/2024", "2024-02-01"), [1, 0]),
        (["007", "7"], ("7", "007"), [1, 0]),
        (["4", "4a"], ("4", "4a"), [0, 1]),
        (["5 kg", "5 g"], ("5 g", "5 kg"), [1, 0]),
        (["9007199254740993", "9007199254740992"], ("9007199254740992", "9007199254740993"), [1, 0]),
    ],
)
def test_categories(cells, values, codes):
    column = Column.from_cells("x", cells)
    assert (column.values, column.codes.tolist(), column.numbers) == (values, codes, None)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["10", "9", "n/a", "?", "", "-1e1"], [10, 9, NAN, NAN, NAN, -10]),
        (["1,5", "1.234", "2.000,25"], [1.5, 1234, 2000.25]),
        (["1.5", "1,234", "1.234"], [1.5, 1234, 1.234]),
        (["1\u00a0234,5", "\u22122"], [1234.5, -2]),
        (["$1,200", "-$5", "30"], [1200, -5, 30]),
        (["5%", "12.5 %"], [5, 12.5]),
        (["3 kg", "4kg"], [3, 4]),
        ([np.float32(0.1), np.int64(2), NAN], [0.1, 2, NAN]),
    ],
)
def test_numbers(cells, numbers):
    column = Column.from_cells("x", cells)
    np.testing.assert_array_equal(column.numbers[column.codes], numbers)
    np.testing.assert_array_equal(column.numbers, np.unique(numbers))
    assert [value == "" for value in column.values] == np.isnan(column.numbers).tolist()


@pytest.mark.parametrize(
    "cells",
    [
        *(["AA", "Aa", "aa"], ["mW", "MW"], ["CO", "Co"], ["AAA", "Aaa"], ["AABB", "AaBb", "aabb"], ["mPa", "MPa"]),
        *(["Mbps", "MBps"], ["type AA", "type aa"], ["5 mW", "5 MW"], ["5 mg", "5 Mg"], ["8 Gb", "8 GB"]),
        *(["3.1", "3.10"], ["1.2", "1.19", "1.20"], ["3.1", "3.10", "3.10.2", "latest"], ["1.3", "1.29", "1.30"]),
    ],
    ids=str,
)
def test_what_the_data_keeps_apart_stays_apart(cells):
    column = Column.from_cells("x", cells * 3)
    assert ([column.cell(row) for row in range(len(cells))], column.numbers) == (cells, None)


@pytest.mark.parametrize(
    "cells",
    [
        *(
            ["Off", "OFF"],
            ["iPhone", "iphone"],
            ["Le Mans", "le mans"],
            ["Y", "y"],
            ["OK", "ok"],
            ["Größe", "GRÖSSE"],
        ),
        *(["5 kg", "5 KG"], ["5 ml", "5 mL"], ["5 min", "5 Min"], ["2.5", "2.50"], ["4", "4.0"]),
    ],
    ids=str,
)
def test_a_merge_is_noted(cells):
    column = Column.from_cells("x", [*cells, cells[0]])
    assert (column.values, column.note) == ((cells[0],), f"read {cells[1]!r} as {cells[0]!r}")


def test_the_case_of_a_word_is_kept_only_if_it_tells_the_target():
    words = ["Polish", "polish", "wax", "wax"] * 20
    told = Table.read({"x": words, "kind": ["language", "paste", "paste", "paste"] * 20}, target="kind")
    untold = Table.read({"x": words, "kind": (["a"] * 4 + ["b"] * 4) * 10}, target="kind")
    assert (told.column("x").values, untold.column("x").values) == (("Polish", "polish", "wax"), ("polish", "wax"))


def test_two_sources_with_a_style_each_are_merged_though_the_style_tells_the_target():
    table = {"x": ["red", "blue"] * 20 + ["RED", "BLUE"] * 20, "kind": ["a"] * 40 + ["b"] * 40}
    assert Table.read(table, target="kind").column("x").values == ("blue", "red")


def test_versions_are_in_order_however_many():
    assert Column.from_cells("python", ["3.10", "3.1", "3.9"]).values == ("3.1", "3.9", "3.10")
    sections = [f"{major}.{minor}" for major in range(1, 20) for minor in range(1, 15)]
    assert Column.from_cells("x", sections * 4).values == tuple(sections)


@pytest.mark.parametrize("cells", [["1.10", "2.20", "3.10"], ["1.2", "1.20", "3.75"], ["1.1", "1.10", "1.05"]])
def test_prices_are_not_taken_for_versions(cells):
    assert Column.from_cells("x", cells).numbers is not None


def test_one_padded_measurement_leaves_a_column_numeric():
    assert len(Column.from_cells("x", [*(f"{n / 10}" for n in range(40, 80)), "5.10"]).numbers) == 40


def test_a_stray_word_among_many_numbers_is_named():
    with pytest.raises(InputError, match="'weight' holds numbers, but also 'about 3'"):
        Table.read({"weight": [*np.linspace(0.5, 9, 30), "about 3"], "kind": ["a"] * 31})


def test_a_long_column_of_measurements():
    cells = np.random.default_rng(0).normal(size=20_000)
    cells[[5, 7]], cells[9], cells[11] = NAN, np.inf, cells[12]
    column = pickle.loads(pickle.dumps(Column.from_cells("x", cells.tolist())))
    np.testing.assert_array_equal(column.numbers, np.unique(cells))
    np.testing.assert_array_equal(column.numbers[column.codes], cells)
    assert (column.codes.dtype, column.cell(0), column.values[-1]) == (np.uint16, repr(float(cells[0])), "")


def words(count, seed=0):
    chance = random.Random(seed)
    return ["".join(chance.choices("abcdefgh", k=8)) for _ in range(count)]


def with_column(name, cells, position):
    columns = [("p", ["x", "y"] * len(cells)), ("q", ["u", "u", "v"] * len(cells))]
    columns.insert(position, (name, cells))
    return {key: values[: len(cells)] for key, values in columns}


@pytest.mark.parametrize("rows", [6, 60, 3_000])
@pytest.mark.parametrize("position", [0, 1, 2])
@pytest.mark.parametrize(
    ("name", "make", "is_attribute"),
    [
        ("Name", words, False),
        ("animal", words, False),
        ("customerId", lambda n: random.Random(0).sample(range(10**6), n), False),
        ("Ticket No.", lambda n: random.Random(0).sample(range(10**6), n), False),
        ("ticket", lambda n: range(4_000, 4_000 + 3 * n, 3), False),
        ("z", lambda n: [f"INC-{1000 + 7 * i}" for i in range(n)], False),
        ("z", lambda n: [str(uuid.uuid5(uuid.NAMESPACE_OID, str(i))) for i in range(n)], False),
        ("z", lambda n: range(100_001, 100_001 + n), False),
        ("Unnamed: 0", range, False),
        ("notes", lambda n: [word if i % 3 else "" for i, word in enumerate(words(n))], False),
        ("z", lambda n: np.random.default_rng(0).normal(size=n), True),
        ("z", lambda n: random.Random(0).sample(range(10**7), n), True),
        ("year", lambda n: range(1900, 1900 + n), True),
        ("price", lambda n: [f"${1000 + 7 * i:,}.50" for i in range(n)], True),
        ("store id", lambda n: [i % 3 for i in range(n)], True),
        ("error code", lambda n: [f"E10{i % 4}" for i in range(n)], True),
    ],
)
def test_ids_are_never_attributes_and_measurements_always(name, make, is_attribute, position, rows):
    table = Table.read(with_column(name, list(make(rows)), position))
    assert set(table.columns) == {"p", "q"} | ({name} if is_attribute else set())
    assert is_attribute or name in (table.item_column, *table.id_columns)


def test_names_may_repeat_and_are_preferred_to_serial_numbers():
    names = [*words(39), words(1)[0]]
    table = Table.read({"id": range(40), **with_column("animal", names, 2)})
    assert (table.item_column, list(table.items), table.id_columns) == ("animal", names, ("id",))


def test_small_tables_keep_attributes_that_never_repeat():
    fruit = {"skin": ["waxy", "furry", "rough"], "pips": [1, 2, 3], "fruit": ["apple", "kiwi", "lime"]}
    assert list(Table.read(fruit, target="fruit").columns) == ["skin", "pips", "fruit"]
    assert list(Table.read(dict(reversed(fruit.items()))).columns) == ["pips", "skin"]
    assert Table.read({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}).items == ("1", "2", "3", "4")


def test_a_target_is_never_set_aside():
    columns = {"name": words(30), "p": ["x", "y"] * 15, "Part ID": range(30)}
    assert list(Table.read(columns, target="part_id").columns) == ["p", "Part ID"]
    assert Table.read(columns, target="NAME").item_column == "name"


@pytest.mark.parametrize("prepare", [dict, Table.read])
def test_named_columns(prepare):
    source = prepare(with_column("name", words(6), 0))
    assert list(Table.read(source, ignore=[" P"]).columns) == ["q"]
    assert Table.read(source, item="Q").items == ("u", "u", "v") * 2
    for options in ({"target": "nmae"}, {"item": "nmae"}, {"ignore": "nmae"}):
        with pytest.raises(InputError, match=r"no column 'nmae'\. Did you mean 'name'"):
            Table.read(source, **options)
    with pytest.raises(InputError, match="both used and ignored"):
        Table.read(source, target="p", ignore=["P"])


def test_take_keeps_the_values():
    table = Table([Column.from_cells("p", "xyz")], ["a", "b", "c"])
    part = table.take([2, 2, 0])
    assert (part.items, part.column("P").values, part.column("P").codes.tolist()) == (
        ("c", "c", "a"),
        ("x", "y", "z"),
        [2, 2, 0],
    )
    assert table.take([False, True, False]).items == ("b",)
