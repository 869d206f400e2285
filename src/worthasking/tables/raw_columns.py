"""Columns as they were written, held compactly, before they become categories."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count, islice, zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worthasking.tables.cells import cell_text, spelling_key
from worthasking.tables.layout import ABSENT, RowStream
from worthasking.tables.limits import check_nesting
from worthasking.tables.numbers import MISSING, decimal_mark, looks_like_versions, parse_number, plain_number

Codes = NDArray[np.unsignedinteger[Any]]

SAMPLE_ROWS = 1_000
_MEASUREMENT_VALUES = 150  # distinct ones in the sample
_CHUNK_CELLS = 100_000


def compact_codes(codes: NDArray[np.integer[Any]], value_count: int) -> Codes:
    """Return `codes` in the smallest unsigned type that holds `value_count` values."""
    return codes.astype(np.min_scalar_type(max(value_count - 1, 0)), copy=False)


@dataclass(frozen=True)
class TextColumn:
    """A column as its distinct texts, not yet tidied, and the position among them of each row's."""

    texts: Sequence[str]
    codes: Codes

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> str:
        return self.texts[int(self.codes[row])]


# Measurements are held as one float a row, nan where there is none.
RawColumn = TextColumn | NDArray[np.float64]


@dataclass
class RawTable:
    source: str
    columns: dict[str, RawColumn]
    key_column: str | None = None  # the column that the source itself marks as naming the rows
    decimal_mark: str | None = "."  # None: a file that may use either


def measurement_decimal_mark(sample: Sequence[Any]) -> str | None:
    """Return the decimal mark of a long column's first cells if they are plain numbers of many values."""
    if len(sample) < SAMPLE_ROWS:
        return None
    distinct = dict.fromkeys(map(_text, sample[:SAMPLE_ROWS]))
    if len(distinct) < _MEASUREMENT_VALUES:
        return None
    keys = [key for text in distinct if (key := text.strip().lower()) not in MISSING][:_MEASUREMENT_VALUES]
    if looks_like_versions(list(distinct)) or any(plain_number(key.replace(",", ".")) is None for key in keys):
        return None
    if all(key.lstrip("-").isdigit() for key in keys):
        return "."
    mark = decimal_mark(map(parse_number, keys))
    return mark or ("." if all("." in key for key in keys) else None)


def _text(cell: Any) -> str:
    if type(cell) is str:
        return cell
    if isinstance(cell, dict | list | tuple):
        check_nesting(cell, "A cell")
    return "" if cell is ABSENT else cell_text(cell)


@dataclass
class ColumnBuilder:
    """Gathers a column's cells a chunk at a time."""

    _positions: defaultdict[str, int] = field(default_factory=lambda: defaultdict(count().__next__))
    _chunks: list[NDArray[Any]] = field(default_factory=list)
    _measurement_mark: str | None = None

    def add(self, cells: Sequence[Any]) -> None:
        if not self._chunks:
            self._measurement_mark = measurement_decimal_mark(cells)
        if (types := set(map(type, cells))) in ({bool}, {int}):
            text_of = {cell: cell_text(cell) for cell in set(cells)}
            cells = list(map(text_of.__getitem__, cells))
        elif types != {str}:
            cells = list(map(_text, cells))
        if self._measurement_mark:
            try:
                self._chunks.append(_floats(cells, self._measurement_mark))
                return
            except ValueError:  # not only numbers after all
                earlier, self._chunks = self._chunks, []
                mark, self._measurement_mark = self._measurement_mark, None
                for floats in earlier:
                    self._add_texts([cell_text(number).replace(".", mark) for number in floats.tolist()])
        self._add_texts(cells)

    def _add_texts(self, cells: Sequence[str]) -> None:
        codes = np.fromiter(map(self._positions.__getitem__, cells), np.uint32, len(cells))
        self._chunks.append(compact_codes(codes, len(self._positions)))

    def finish(self) -> RawColumn:
        joined = np.concatenate(self._chunks)
        self._chunks.clear()
        return joined if self._measurement_mark else TextColumn(list(self._positions), joined)


def _floats(cells: Sequence[str], mark: str) -> NDArray[np.float64]:
    if mark == ",":
        cells = [cell.replace(".", "_.").replace(",", ".") for cell in cells]  # a point here is no plain number
    try:
        floats = np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        floats = np.array([np.nan if spelling_key(cell.strip()) in MISSING else float(cell) for cell in cells])
    if not fits_float_exactly(floats):
        raise ValueError
    return floats


def fits_float_exactly(floats: NDArray[np.float64]) -> bool:
    """Tell whether no whole number can have lost digits in becoming one of these floats."""
    return not ((np.abs(floats) >= 1e15) & np.isfinite(floats)).any()


def raw_column(cells: Iterable[Any]) -> RawColumn:
    builder = ColumnBuilder()
    builder.add(list(cells))
    return builder.finish()


def raw_table(stream: RowStream) -> RawTable:
    """Read a stream's rows into columns."""
    builders: list[ColumnBuilder] = []
    rows = (cells for _, cells in stream.rows)
    rows_read = 0
    while chunk := list(islice(rows, max(SAMPLE_ROWS, _CHUNK_CELLS // max(len(stream.header), 1)))):
        while len(builders) < len(stream.header):  # a JSON key may first appear on any line
            builders.append(ColumnBuilder())
            if rows_read:
                builders[-1].add([""] * rows_read)
        for builder, cells in zip_longest(builders, zip_longest(*chunk, fillvalue="")):
            builder.add(cells or [""] * len(chunk))
        rows_read += len(chunk)
    columns = {name: builder.finish() for name, builder in zip(stream.header, builders, strict=False)}
    return RawTable(stream.source, columns, stream.key_column, stream.decimal_mark)
