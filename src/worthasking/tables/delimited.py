"""CSV and its kin: finding the separator, and splitting text into numbered rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import StringIO
from itertools import islice

from worthasking.errors import InputError
from worthasking.tables.grid import Grid, Row
from worthasking.tables.layout import Layout, find_table
from worthasking.tables.limits import MAX_COLUMNS, check_size

_SEPARATORS = "\t;,|"
_SEPARATOR_LINE = re.compile(r'"?sep=(?P<separator>[^\w"\r\n])"?[^\w\r\n]*(?=[\r\n])', re.IGNORECASE)
_QUOTED = re.compile(r'(?<![^\t;,|\r\n])( ?)"[^"]*(?:""[^"]*)*+(?:"|$)')
_LINE_END = re.compile(r"\r\n?|\n")
_BLOCK_CHARACTERS = 1_000_000
_SAMPLE_CHARACTERS = 200_000
_SAMPLE_LINES = 50


@dataclass(frozen=True)
class Dialect:
    separator: str
    space_follows: bool

    @property
    def decimal_mark(self) -> str | None:
        """Spreadsheets write semicolons where the comma is the decimal mark, but so do some people elsewhere."""
        return None if self.separator == ";" else "."


def delimited_layout(source: str, text: str, expect: Sequence[str]) -> tuple[Layout, Dialect]:
    declared = _SEPARATOR_LINE.match(text)
    unquoted = _QUOTED.sub(r'\1""', text[:_SAMPLE_CHARACTERS])
    sample = list(islice(filter(str.strip, _lines(unquoted)), _SAMPLE_LINES))
    present = [each for each in _SEPARATORS if any(each in line for line in sample)]
    separator = declared["separator"] if declared else max(present, key=lambda each: _fit(sample, each), default=",")
    unquoted = "".join(sample)
    dialect = Dialect(separator, 2 * unquoted.count(f"{separator} ") > unquoted.count(separator))
    rows = _rows(source, text, dialect, skip_lines=1 if declared else 0)
    return find_table(source, rows, expect), dialect


def delimited_grid(source: str, text: str, expect: Sequence[str]) -> Grid:
    layout, dialect = delimited_layout(source, text, expect)
    grid = layout.grid()
    grid.decimal_mark = dialect.decimal_mark
    return grid


def _fit(sample: list[str], separator: str) -> tuple[int, int]:
    """Score a separator by the lines that it splits, and splits alike; then by the number of columns."""
    widths = Counter(line.count(separator) for line in sample if separator in line)
    width, alike = max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))
    return widths.total() + alike, width


def _lines(text: str) -> Iterator[str]:
    """Yield lines with their ends, a block at a time: `io.StringIO` takes four bytes a character."""
    start = 0
    while start < len(text):
        line_end = _LINE_END.search(text, start + _BLOCK_CHARACTERS)
        end = line_end.end() if line_end else len(text)
        yield from StringIO(text[start:end], newline="")
        start = end


def _rows(source: str, text: str, dialect: Dialect, skip_lines: int) -> Iterator[Row]:
    lines = _of_bounded_width(source, islice(_lines(text), skip_lines, None), dialect.separator)
    reader = csv.reader(lines, delimiter=dialect.separator, skipinitialspace=dialect.space_follows, strict=True)
    number = skip_lines + 1
    try:
        for cells in reader:
            if len(cells) > MAX_COLUMNS:
                check_size(source, 0, len(cells))
            yield number, cells
            number = skip_lines + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise InputError(
                f"{source}, line {number}: a cell is longer than the limit of {csv.field_size_limit():,} characters. "
                "Close its opening quote, or shorten it."
            ) from None
        raise InputError(
            f"{source}, line {number}: a cell starts with a quote and does not end with one. "
            'Put quotes around the whole cell, and double each quote inside it, as in "a 12"" pipe".'
        ) from None


def _of_bounded_width(source: str, lines: Iterator[str], separator: str) -> Iterator[str]:
    for line in lines:
        if len(line) > _BLOCK_CHARACTERS:  # refused before it is split into millions of cells
            check_size(source, 0, line.count(separator) if '"' not in line else line.count(separator) // 100)
        yield line
