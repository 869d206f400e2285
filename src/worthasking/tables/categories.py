"""A column of categories: which spellings are one value, and how the cells of a new case are read.

Spellings are merged only where the difference can hardly mean anything: `Red` and `red`, `4` and `4.0`. Where it may,
as in `AA` and `Aa` or `3.1` and `3.10`, they stay apart. Either way the column's `note` says what was done.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worthasking.core.information import entropy_bits
from worthasking.tables.cells import cell_text, differ_only_in_style, spelling_key
from worthasking.tables.dates import date_keys
from worthasking.tables.numbers import (
    MISSING,
    choose_number,
    decimal_mark,
    looks_like_versions,
    parse_number,
    plain_number,
    read_numbers,
    units_differ_by_case,
)
from worthasking.tables.raw_columns import Codes, RawColumn, TextColumn, compact_codes, raw_column

_TRUTH = dict.fromkeys(("yes", "y", "true", "1"), "yes") | dict.fromkeys(("no", "n", "false", "0"), "no")
_DONT_KNOW = re.compile(r"\?+|unknown|not known|(?:do not|don'?t) know|not sure|unsure")
_DIGITS = re.compile(r"([0-9]{1,30})")
_VERSION_NAME = re.compile(r"version|release|firmware", re.IGNORECASE)
_MIN_EVIDENCE_BITS = 7
_MAX_WORDS_TESTED = 50
_GROUPS_NOTED = 3
_SAMPLE_VALUES = 50


@dataclass(frozen=True, eq=False)
class Column:
    """One attribute of a table: row `i` holds `values[codes[i]]`.

    values: distinct and in natural order, with the blank "" last.
    numbers: in a numeric column, the number of each value, ascending, with nan for the blank.
    decimal_mark: the table's, or None if it may be either.
    unrecorded: the values that say "don't know", such as "?". Among numbers, that is the blank.
    note: which spellings were read as one value, and which that differ only in case were not.
    """

    name: str
    values: Sequence[str]
    codes: Codes
    numbers: NDArray[np.float64] | None = None
    decimal_mark: str | None = "."
    unrecorded: tuple[str, ...] = ()
    note: str = ""

    @classmethod
    def from_cells(cls, name: str, cells: Iterable[object]) -> "Column":
        """Return the column of these cells, one a row."""
        return normalize_categories(name, raw_column(cells))

    def cell(self, row: int) -> str:
        return self.values[int(self.codes[row])]


def normalize_categories(name: str, raw: RawColumn, mark: str | None = ".", classes: Codes | None = None) -> Column:
    """Return the column in which all spellings of one thing are one value. `classes` is each row's target, if any."""
    if not isinstance(raw, TextColumn):
        return _from_floats(name, raw, mark)
    tidy = [cell_text(text) for text in raw.texts]
    keys = [spelling_key(text) for text in tidy]
    is_version = looks_like_versions(keys) or (bool(_VERSION_NAME.search(name)) and any("." in key for key in keys))
    parsed = None if is_version or units_differ_by_case(tidy) else read_numbers(name, keys, mark)
    apart: dict[str, list[str]] = {}
    if parsed is None:
        apart = _case_sensitive_groups(TextColumn(tidy, raw.codes), keys, classes)
        meanings = keys if is_version else _canonical_values(keys)
        ranked = [
            (_natural_order(each), text * (key in apart)) for each, text, key in zip(meanings, tidy, keys, strict=True)
        ]
        ranks = {each: rank for rank, each in enumerate(sorted(set(ranked)))}
        numbers, value_of_text = None, np.array([ranks[each] for each in ranked], np.intp)
    else:
        numbers, value_of_text = np.unique(parsed, return_inverse=True)
    spellings = _spellings_by_value(tidy, value_of_text, raw.codes)
    if numbers is not None and np.isnan(numbers[-1]):
        spellings[-1] = ["", *filter(None, spellings[-1])]
    values = tuple(each[0] for each in spellings)
    dont_know = {value_of_text[at] for at, key in enumerate(keys) if _DONT_KNOW.fullmatch(key)}
    unrecorded = tuple(values[code] for code in sorted(dont_know))
    codes = compact_codes(value_of_text, len(values)).take(raw.codes)
    return Column(name, values, codes, numbers, mark, unrecorded, _note(spellings, apart.values()))


def _from_floats(name: str, floats: NDArray[np.float64], decimal_mark: str | None) -> Column:
    filled = ~np.isnan(floats)  # nan would slow the sort threefold
    numbers, found = np.unique(floats[filled], return_inverse=True)
    codes = np.full(len(floats), len(numbers), np.uint32)
    codes[filled] = found
    numbers = numbers if filled.all() else np.append(numbers, np.nan)
    values = lazy_texts(len(numbers), lambda code: cell_text(float(numbers[code])))
    return Column(name, values, compact_codes(codes, len(numbers)), numbers if filled.any() else None, decimal_mark)


def _case_sensitive_groups(column: TextColumn, keys: list[str], classes: Codes | None) -> dict[str, list[str]]:
    """Return, by key, the spellings whose case may carry meaning: symbols, and words whose case tells the class."""
    positions = defaultdict(list)
    for position, key in enumerate(keys):
        positions[key].append(position)
    groups = {key: sorted({column.texts[at] for at in each}) for key, each in positions.items() if len(each) > 1}
    if not groups or positions.keys() - {""} <= _TRUTH.keys():
        return {}
    groups = {key: group for key, group in groups.items() if len(group) > 1}
    words = {key for key, group in groups.items() if differ_only_in_style(group)}
    # Where most words come in several styles, the rows are from several sources, and the style tells only which.
    if classes is not None and len(words) < max(2, len(positions) / 2) and len(words) <= _MAX_WORDS_TESTED:
        words = {key for key in words if not _predicts_class(column, positions[key], classes)}
    return {key: group for key, group in groups.items() if key not in words}


def _predicts_class(column: TextColumn, positions: list[int], classes: Codes) -> bool:
    """Tell whether the choice among some spellings says more about the class than it costs to describe (BIC)."""
    spellings = {column.texts[at] for at in positions}
    codes = ([at for at in positions if column.texts[at] == spelling] for spelling in spellings)
    counts = np.array(
        [np.bincount(classes[np.isin(column.codes, each)], minlength=int(classes.max()) + 1) for each in codes]
    )
    rows, by_class = counts.sum(axis=1), counts.sum(axis=0)
    gain_bits = rows.sum() * entropy_bits(by_class / rows.sum()) - rows @ entropy_bits(counts / rows[:, None])
    parameters = (len(rows) - 1) * (np.count_nonzero(by_class) - 1)
    return bool(gain_bits > parameters / 2 * np.log2(rows.sum()) + _MIN_EVIDENCE_BITS)


def _canonical_values(keys: list[str]) -> Sequence[str | float]:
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
    return 1 if meaning else 2, tuple(parts), meaning


def _spellings_by_value(tidy: list[str], value_of_text: NDArray[np.intp], codes: Codes) -> list[list[str]]:
    """Return the spellings of each value, the commonest first."""
    if len(tidy) == value_of_text.max(initial=-1) + 1:
        return [[tidy[position]] for position in np.argsort(value_of_text).tolist()]
    counts: list[Counter[str]] = [Counter() for _ in range(value_of_text.max() + 1)]
    for text, value, rows in zip(tidy, value_of_text.tolist(), np.bincount(codes, minlength=len(tidy)), strict=True):
        counts[value][text] += rows
    # A tie goes to the shorter, then to lower case, so that the order of the rows does not matter.
    return [sorted(each, key=lambda text: (each[text], -len(text), text), reverse=True) for each in counts]


def _note(spellings: list[list[str]], apart: Iterable[list[str]]) -> str:
    def quoted(texts: list[str]) -> str:
        return ", ".join(f"{text!r:.40}" for text in texts[:5])

    notes = [f"kept {quoted(group)} apart" for group in apart]
    notes += [
        f"read {quoted(others)} as {quoted([shown]) if shown else 'missing'}" for shown, *others in spellings if others
    ]
    more = [f"and {len(notes) - _GROUPS_NOTED:,} more"] if len(notes) > _GROUPS_NOTED else []
    return "; ".join(notes[:_GROUPS_NOTED] + more)


@dataclass(frozen=True)
class WordReader:
    """Reads an answer to a column of words: the value that it spells, else its tidy text, or None for "don't know"."""

    values: Sequence[str]

    def __call__(self, cell: Any) -> str | None:
        text = cell_text(cell)
        keys = [spelling_key(each) for each in (*self.values, text)]
        *known, meant = keys if looks_like_versions(keys) else _canonical_values(keys)
        if known.count(meant) == 1:
            return self.values[known.index(meant)]
        return None if _DONT_KNOW.fullmatch(keys[-1]) else text


@dataclass(frozen=True)
class NumberReader:
    """Reads an answer to a numeric column: its number, as spelt in `listed` if it is there, or None for "don't know".

    An answer in another unit is returned as text.
    """

    unit: str
    mark: str | None
    listed: dict[float, str]

    @classmethod
    def of(cls, column: Column, *, listed: bool) -> "NumberReader":
        assert column.numbers is not None
        sample = {text: each for text in column.values[:_SAMPLE_VALUES] if (each := parse_number(spelling_key(text)))}
        unit, text = max(((each.unit.strip(), text) for text, each in sample.items()), default=("", ""))
        # A long column shows its numbers with points, whatever mark they were written with.
        mark = decimal_mark(sample.values()) if any("," in text for text in sample) else None
        return cls(
            unit=text[-len(unit) :] if unit and text.lower().endswith(unit) else unit,
            mark=mark or column.decimal_mark,
            listed=dict(zip(column.numbers.tolist(), column.values, strict=True)) if listed else {},
        )

    def __call__(self, cell: Any) -> str | float | None:
        text = cell_text(cell)
        if _DONT_KNOW.fullmatch(key := spelling_key(text)):
            return None
        if key in MISSING:
            return ""
        written = parse_number(key)
        in_other_unit = written and written.unit.strip() not in ("", self.unit.lower())
        if written is None or in_other_unit or units_differ_by_case([text, f"1 {self.unit}"]):
            return text
        mark = "." if isinstance(cell, Real) else self.mark
        if mark is None and "," in key and None not in written:
            return text
        number = choose_number(written, mark)
        return self.listed.get(number, number)


@dataclass(frozen=True, eq=False)
class _LazyTexts(Sequence[str]):
    """Texts that are made when asked for, as a million strings would outweigh the table itself."""

    positions: range
    text_at: Callable[[int], str]

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(map(self.text_at, self.positions[index]))
        return self.text_at(self.positions[index])

    def __iter__(self) -> Iterator[str]:
        return map(self.text_at, self.positions)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and list(self) == list(other)

    def __reduce__(self) -> tuple[type[tuple[str, ...]], tuple[list[str]]]:
        return tuple, (list(self),)  # `text_at` is a closure, which pickle refuses


def lazy_texts(length: int, text_at: Callable[[int], str]) -> Sequence[str]:
    """Return `text_at(0)` to `text_at(length - 1)` as a tuple, or lazily if they are many."""
    lazy = _LazyTexts(range(length), text_at)
    return tuple(lazy) if length <= 10_000 else lazy
