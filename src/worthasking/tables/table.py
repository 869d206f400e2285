from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from worthasking.errors import unknown_name
from worthasking.tables.cells import cell_text, find_name, name_key
from worthasking.tables.column import Column
from worthasking.tables.records import read_records

TableSource = Any


class Table:
    def __init__(
        self,
        columns: Iterable[Column],
        items: Sequence[str] | None = None,
        item_column: str = "item",
        id_columns: Sequence[str] = (),
    ) -> None:
        self.columns = {column.name: column for column in columns}
        self.items = (
            items if items is not None else [str(n + 1) for n in range(len(next(iter(self.columns.values())).codes))]
        )
        self.item_column, self.id_columns = item_column, tuple(id_columns)

    @classmethod
    def read(
        cls,
        source: TableSource,
        *,
        ignore: Iterable[str] = (),
        target: str | None = None,
        item: str | None = None,
        sheet: str | None = None,
    ) -> "Table":
        if not isinstance(source, Table):
            records = read_records(source)
            columns = [Column.from_cells(name, [row.cells.get(name) for row in records]) for name in records.header]
            if (
                item
                or (len(columns[0].values) > 0.9 * len(records) and columns[0].name != target)
                or columns[0].name in ("name", "item")
            ):
                item = records.require(item or columns[0].name)
                source = cls([c for c in columns if c.name != item], [cell_text(row[item]) for row in records], item)
            else:
                source = cls(columns, None, "row")
        if target and not source.is_item_column(target):
            source.column(target)
        dropped = {source.column(name).name for name in ignore}
        return cls([c for c in source.columns.values() if c.name not in dropped], source.items, source.item_column)

    def __len__(self) -> int:
        return len(self.items)

    def is_item_column(self, name: str) -> bool:
        return name_key(name) == name_key(self.item_column)

    def column(self, name: str) -> Column:
        if found := find_name(name, self.columns):
            return self.columns[found]
        raise unknown_name("column", name, self.columns)

    def take(self, rows: Any) -> "Table":
        rows = np.asarray(rows)
        return Table(
            [replace(c, codes=c.codes[rows]) for c in self.columns.values()],
            [self.items[r] for r in rows],
            self.item_column,
        )
