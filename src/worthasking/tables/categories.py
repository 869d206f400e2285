"""A column of categories: which spellings are one value, and how the cells of a new case are read."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from worthasking.tables.cells import cell_text, spelling_key
from worthasking.tables.dates import date_keys
from worthasking.tables.numbers import MISSING, choose_number, decimal_mark, parse_number, plain_number, read_numbers
from worthasking.tables.raw_columns import Codes, RawColumn, TextColumn, compact_codes, raw_column

_TRUTH = dict.fromkeys(("yes", "y", "true", "1"), "yes") | dict.fromkeys(("no", "n", "false", "0"), "no")
_DIGITS = re.compile(r"([0-9]{1,30})")
_VERSION_NAME = re.compile(r"version|release|firmware", re.IGNORECASE)  # where 3.10 is not 3.1


@dataclass(frozen=True, eq=False)
class Column:
    """One attribute of a table: row `i` holds `values[codes[i]]`.

    `values` are distinct and in natural order, with the blank "" last. In a numeric column `numbers` gives the
    number of each value, ascending, with nan for the blank; otherwise it is None. `decimal_mark` is the
    table's, or None if it may be either.
    """

    name: str
    values: Sequence[str]
    codes: Codes
    numbers: NDArray[np.float64] | None = None
    decimal_mark: str | None = "."

    @classmethod
    def from_cells(cls, name: str, cells: Iterable[object]) -> "Column":
        """Return the column of these cells, one a row, with their spelling normalized out."""
        return normalize_categories(name, raw_column(cells))

    def cell(self, row: int) -> str:
        """Return the value in a row."""
        return self.values[int(self.codes[row])]


def normalize_categories(name: str, raw: RawColumn, decimal_mark: str | None = ".") -> Column:
    """Return the column in which all spellings of one thing are one value."""
    if not isinstance(raw, TextColumn):
        return _from_floats(name, raw, decimal_mark)
    tidy = [cell_text(text) for text in raw.texts]
    keys = [spelling_key(text) for text in tidy]
    is_version = bool(_VERSION_NAME.search(name)) and any("." in key for key in keys)
    numbers = None if is_version else read_numbers(name, keys, decimal_mark)
    if numbers is None:
        meant = keys if is_version else canonical_values(keys)
        ranks = {meaning: rank for rank, meaning in enumerate(sorted(set(meant), key=_natural_order))}
        merged = np.array([ranks[meaning] for meaning in meant], np.intp)
        distinct_numbers, value_count = None, len(ranks)
    else:
        distinct_numbers, merged = np.unique(numbers, return_inverse=True)
        tidy = ["" if number != number else text for text, number in zip(tidy, numbers, strict=True)]
        value_count = len(distinct_numbers)
    values = _commonest_spellings(tidy, merged, raw.codes, value_count)
    return Column(name, values, compact_codes(merged, value_count).take(raw.codes), distinct_numbers, decimal_mark)


def _from_floats(name: str, floats: NDArray[np.float64], decimal_mark: str | None) -> Column:
    # What np.unique does, in half the time and without its 64-bit codes.
    blank = np.isnan(floats)
    order = np.argsort(np.where(blank, np.inf, floats) if blank.any() else floats)  # nan slows the sort tenfold
    order = order[~blank[order]] if blank.any() else order
    ascending = floats[order]
    is_new = np.ones(len(order), bool)
    np.not_equal(ascending[1:], ascending[:-1], out=is_new[1:])
    numbers = np.append(ascending[is_new], np.nan) if blank.any() else ascending[is_new]
    codes = np.full(len(floats), len(numbers) - 1, np.uint32)
    codes[order] = is_new.astype(np.uint32).cumsum(dtype=np.uint32) - 1
    values = lazy_texts(len(numbers), lambda code: cell_text(float(numbers[code])))
    return Column(name, values, compact_codes(codes, len(numbers)), numbers if len(order) else None, decimal_mark)


def canonical_values(keys: list[str]) -> Sequence[str | float]:
    """Return, for each key of a column that is not numeric, something equal for keys that mean the same."""
    keys = [key[:-1] if key[-1:] == "." and key[-2:-1].isalpha() else key for key in keys]
    if all(key in _TRUTH for key in keys if key):
        return [_TRUTH.get(key, key) for key in keys]
    dates = date_keys(keys)
    return [dates.get(key, key) if (number := plain_number(key)) is None else number for key in keys]


def _natural_order(meaning: str | float) -> tuple[Any, ...]:
    """Numbers first, then text with "size 9" before "size 10", then the blank."""
    if isinstance(meaning, float):
        return 0, meaning
    parts: list[Any] = _DIGITS.split(meaning)
    parts[1::2] = map(int, parts[1::2])
    return 1 if meaning else 2, parts, meaning


def _commonest_spellings(tidy: list[str], merged: NDArray[np.intp], codes: Codes, value_count: int) -> tuple[str, ...]:
    if len(tidy) == value_count:
        return tuple(tidy[position] for position in np.argsort(merged).tolist())
    counts = dict.fromkeys(tidy, 0)
    for text, rows in zip(tidy, np.bincount(codes, minlength=len(tidy)).tolist(), strict=True):
        counts[text] += rows
    # A tie goes to the shorter, then to lower case, so that the order of the rows does not matter.
    best_last = sorted(zip(tidy, merged.tolist(), strict=True), key=lambda p: (counts[p[0]], -len(p[0]), p[0]))
    shown = {code: text for text, code in best_last}
    return tuple(shown[code] for code in range(value_count))


_SAMPLE_VALUES = 50


@dataclass(frozen=True)
class WordReader:
    """Returns the value that a cell spells, or else its tidy text."""

    values: Sequence[str]

    def __call__(self, cell: Any) -> str:
        text = cell_text(cell)
        *known, meant = canonical_values([spelling_key(each) for each in (*self.values, text)])
        return self.values[known.index(meant)] if known.count(meant) == 1 else text


@dataclass(frozen=True)
class NumberReader:
    """Returns a cell's number, as spelt in `listed` if it is there. In another unit, it is returned as text."""

    unit: str
    mark: str | None
    listed: dict[float, str]

    @classmethod
    def of(cls, column: Column, *, listed: bool) -> "NumberReader":
        assert column.numbers is not None
        sample = [spelling_key(value) for value in column.values[:_SAMPLE_VALUES]]
        written = [each for each in map(parse_number, sample) if each]
        # A long column shows its numbers with points, whatever mark they were written with.
        mark = decimal_mark(written) if any("," in key for key in sample) else None
        return cls(
            unit=max((each.unit.strip() for each in written), default=""),
            mark=mark or column.decimal_mark,
            listed=dict(zip(column.numbers.tolist(), column.values, strict=True)) if listed else {},
        )

    def __call__(self, cell: Any) -> str | float:
        text = cell_text(cell)
        if (key := spelling_key(text)) in MISSING:
            return ""
        written = parse_number(key)
        if written is None or written.unit.strip() not in ("", self.unit):
            return text
        mark = "." if isinstance(cell, Real) else self.mark
        if mark is None and "," in key and None not in written:
            return text
        number = choose_number(written, mark)
        return self.listed.get(number, number)


class LazyTexts(Sequence[str]):
    """The texts `text_at(0)` to `text_at(length - 1)`. Equal to a list or tuple of the same texts."""

    def __init__(self, length: int, text_at: Callable[[int], str]) -> None:
        self._positions = range(length)
        self._text_at = text_at

    def __len__(self) -> int:
        return len(self._positions)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[str, ...]: ...
    def __getitem__(self, index: int | slice) -> str | tuple[str, ...]:
        if isinstance(index, slice):
            return tuple(map(self._text_at, self._positions[index]))
        return self._text_at(self._positions[index])

    def __iter__(self) -> Iterator[str]:
        return map(self._text_at, self._positions)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LazyTexts | list | tuple) and len(self) == len(other) and list(self) == list(other)

    def __reduce__(self) -> tuple[type[tuple[str, ...]], tuple[list[str]]]:
        return tuple, (list(self),)  # `text_at` is a closure, which pickle refuses

    def __repr__(self) -> str:
        return f"<{len(self):,} texts from {self[:3]}>"


def lazy_texts(length: int, text_at: Callable[[int], str]) -> Sequence[str]:
    """Return the texts as a tuple, or lazily if there are many."""
    lazy = LazyTexts(length, text_at)
    return tuple(lazy) if length <= 10_000 else lazy
