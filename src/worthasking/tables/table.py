"""A table of categories."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from worthasking.errors import InputError, unknown_name
from worthasking.tables.categories import Column, lazy_texts, normalize_categories
from worthasking.tables.cells import cell_text, find_name, spelling_key
from worthasking.tables.id_columns import assign_roles
from worthasking.tables.numbers import check_no_stray_word, decimal_mark, parse_number
from worthasking.tables.raw_columns import RawColumn, RawTable, TextColumn
from worthasking.tables.readers import read_columns

TableSource: TypeAlias = "str | os.PathLike[str] | Table | Mapping[Any, Any] | Iterable[Any]"


class Table:
    """Rows described by categories.

    `items` has a name for each row, and names may repeat; without them the rows are numbered from 1. `columns` holds
    the attributes. `id_columns` names the further columns of ids or free text that were set aside in reading.
    """

    def __init__(
        self,
        columns: Iterable[Column],
        items: Sequence[str] | None = None,
        item_column: str = "item",
        id_columns: Iterable[str] = (),
    ) -> None:
        columns = list(columns)
        lengths = {len(column.codes) for column in columns} | (set() if items is None else {len(items)})
        self.columns: Mapping[str, Column] = {column.name: column for column in columns}
        if len(lengths) != 1 or len(self.columns) < len(columns):
            raise InputError("A table's columns need distinct names, and one value for each item.")
        self.items = lazy_texts(lengths.pop(), lambda row: str(row + 1)) if items is None else items
        self.item_column = item_column
        self.id_columns = tuple(id_columns)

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
        """Read a CSV, TSV, workbook, JSON or JSON Lines file, a data frame, or the same shapes in lists and dicts.

        `ignore` drops columns. `item` names the column that names the rows, which is otherwise found.
        `target` is a column that must exist and is never set aside as an id, though it may be the item column.
        """
        ignore = [ignore] if isinstance(ignore, str) else list(ignore)
        if isinstance(source, Table):
            table = source._narrowed(ignore, target, item)
        else:
            expect = [str(name) for name in (target, item, *ignore) if name is not None]
            table = _from_raw(read_columns(source, expect, sheet), ignore, target, item)
        if target is not None and not table.is_item_column(target) and table.column(target).values == ("",):
            raise InputError(f"The target column {target!r} is empty. Fill it in, or choose another.")
        return table

    def __len__(self) -> int:
        return len(self.items)

    def __repr__(self) -> str:
        return f"<Table of {len(self):,} rows named by {self.item_column!r}, with {len(self.columns):,} attributes>"

    @property
    def notes(self) -> dict[str, str]:
        """The note of each column in which spellings were merged or kept apart."""
        return {name: column.note for name, column in self.columns.items() if column.note}

    def is_item_column(self, name: str) -> bool:
        """Tell whether `name` spells the item column's name."""
        return find_name(name, [*self.columns, self.item_column]) == self.item_column

    def column(self, name: str) -> Column:
        """Return the attribute of this name, in any letter case or spacing."""
        if name in self.columns:
            return self.columns[name]
        found = _resolve(name, [*self.columns, self.item_column, *self.id_columns])
        if found not in self.columns:
            raise InputError(f"Column {found!r} holds names, ids or free text, so it is no attribute. Choose another.")
        return self.columns[found]

    def take(self, rows: ArrayLike) -> "Table":
        """Return the table of these rows. Its columns keep all their values, so codes mean the same in both."""
        chosen = np.asarray(rows)
        chosen = np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.intp)
        columns = [replace(column, codes=column.codes[chosen]) for column in self.columns.values()]
        items = lazy_texts(len(chosen), lambda row: self.items[chosen[row]])
        return Table(columns, items, self.item_column, self.id_columns)

    def _narrowed(self, ignore: list[str], target: str | None, item: str | None) -> "Table":
        ignored, _, item = _resolve_names([self.item_column, *self.columns, *self.id_columns], ignore, target, item)
        items, item_column, id_columns = self.items, self.item_column, self.id_columns
        if item is not None and item != item_column:
            items, item_column = lazy_texts(len(self), self.column(item).cell), item
            id_columns = (self.item_column, *id_columns)
        elif not ignored:
            return self
        columns = [column for name, column in self.columns.items() if name not in ignored and name != item]
        return Table(columns, items, item_column, (name for name in id_columns if name not in ignored))


def _resolve(name: str, known: Collection[str]) -> str:
    if (found := find_name(name, known)) is None:
        raise unknown_name("column", name, filter(None, known))
    return found


def _resolve_names(
    known: Collection[str], ignore: list[str], target: str | None, item: str | None
) -> tuple[set[str], str | None, str | None]:
    ignored = {name if name in known else _resolve(name, known) for name in ignore}
    target, item = (None if name is None else _resolve(name, known) for name in (target, item))
    for name in ignored & {target, item}:
        raise InputError(f"Column {name!r} is both used and ignored. Take it out of the ignored columns.")
    return ignored, target, item


def _from_raw(raw: RawTable, ignore: list[str], target: str | None, item: str | None) -> Table:
    columns = raw.columns
    if not columns or not len(next(iter(columns.values()))):
        raise InputError(f"{raw.source} has no rows. It needs a header and at least one row under it.")
    width = len(columns)
    ignored, target, item = _resolve_names(columns, ignore, target, item)
    for name in ignored:
        del columns[name]
    if item is None and raw.key_column in columns:
        item = raw.key_column
    item, set_aside = assign_roles(columns, target, item) if columns else (None, set())
    attributes = [name for name in columns if name != item and name not in set_aside]
    if not attributes:
        remedy = "Separate its columns with commas, semicolons or tabs" if width == 1 else "Add a column of categories"
        left = ", ".join(repr(name)[:60] for name in list(columns)[:10]) or "none"
        raise InputError(
            f"{raw.source} has no attribute to ask about, only names, ids or free text ({left}). {remedy}."
        )
    item_column = "row" if item is None else item or "item"
    while not item and find_name(item_column, columns):
        item_column += " number"
    items = None if item is None else _item_names(columns[item])
    id_columns = [name for name in columns if name in set_aside and name]
    mark = _table_decimal_mark(columns[name] for name in attributes) or raw.decimal_mark
    # Each raw column is let go once it is normalized, so that a large table is never held twice. The target goes first.
    normalized: dict[str, Column] = {}
    for name in sorted(attributes, key=lambda name: name != target):
        classes = normalized[target].codes if target in normalized else None
        normalized[name] = normalize_categories(name, columns.pop(name), mark, classes)
    for column in normalized.values():
        if column.numbers is None and column.name != target:
            check_no_stray_word(column.name, column.values)
    return Table(map(normalized.__getitem__, attributes), items, item_column, id_columns)


def _item_names(column: RawColumn) -> Sequence[str]:
    return lazy_texts(len(column), lambda row: cell_text(column[row]) or f"row {row + 1}")


def _table_decimal_mark(columns: Iterable[RawColumn]) -> str | None:
    samples = (column.texts[:50] for column in columns if isinstance(column, TextColumn))
    marked = (text for sample in samples for text in sample if "," in text or "." in text)
    return decimal_mark(parse_number(spelling_key(text.strip())) for text in marked)
