"""Reading the cells of a new case the way that a column's own were read."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from worthasking.tables.cells import cell_text, spelling_key
from worthasking.tables.column import Column, meanings
from worthasking.tables.numbers import MISSING, choose_number, decimal_mark, written_number

_SAMPLE_VALUES = 50


@dataclass(frozen=True)
class WordReader:
    """Returns the value that a cell spells, or else its tidy text."""

    values: Sequence[str]

    def __call__(self, cell: Any) -> str:
        text = cell_text(cell)
        *known, meant = meanings([spelling_key(each) for each in (*self.values, text)])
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
        written = [each for each in map(written_number, sample) if each]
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
        written = written_number(key)
        if written is None or written.unit.strip() not in ("", self.unit):
            return text
        mark = "." if isinstance(cell, Real) else self.mark
        if mark is None and "," in key and None not in written:
            return text
        number = choose_number(written, mark)
        return self.listed.get(number, number)
