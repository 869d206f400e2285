import numpy as np
import pytest

from worthasking.errors import InputError
from worthasking.oqa import BUILT_IN_TABLES, generate_table, load_table


def rows_of(table):
    return {item: tuple(each.cell(row) for each in table.columns.values()) for row, item in enumerate(table.items)}


@pytest.mark.parametrize("name", BUILT_IN_TABLES)
def test_tables_have_the_papers_shapes(name):
    kind, size = name.split("-")
    table, rows = load_table(name), rows_of(load_table(name))
    assert len(rows) == int(size)
    assert len(table.columns) == {"places": 13, "cars": 20, "animals": 14, "multiway": 8}[kind]
    assert (len(set(rows.values())) < len(rows)) == (kind == "animals")
    if kind == "multiway":
        assert rows == rows_of(generate_table(int(size), skew=0.5, seed=int(size)))
    else:
        assert {cell for row in rows.values() for cell in row} == {"yes", "no"}
        assert rows.items() <= rows_of(load_table(f"{kind}-100")).items()


@pytest.mark.parametrize(("rows", "attributes", "values", "skew"), [(64, 6, 2, 5), (120, 3, 5, 0), (900, 70, 2, 9)])
def test_generated_rows_are_distinct_however_tight_the_room(rows, attributes, values, skew):
    table = generate_table(rows, attributes=attributes, values=values, skew=skew)
    assert len(set(rows_of(table).values())) == rows


def test_skew_follows_its_power_law():
    column = generate_table(6000, attributes=20, values=3, skew=1).columns["color"]
    assert sorted(np.bincount(column.codes) / 6000) == pytest.approx([2 / 11, 3 / 11, 6 / 11], abs=0.02)


def test_impossible_tables_and_unknown_names_are_refused():
    with pytest.raises(InputError, match="cannot make 9 distinct rows"):
        generate_table(9, attributes=3, values=2)
    with pytest.raises(InputError, match="at most"):
        generate_table(10**9)
    with pytest.raises(InputError, match="Did you mean 'animals-25'"):
        load_table("animal-25")
