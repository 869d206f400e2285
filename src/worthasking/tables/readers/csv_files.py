"""CSV and its kin, read row by row with the csv module.

A large file whose body is regular is read by pyarrow instead, if that is installed. The two give the same table.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from io import BytesIO, TextIOWrapper
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worthasking.errors import InputError
from worthasking.files import decode_text
from worthasking.tables.layout import Layout, Row, RowStream, find_table, may_be_note, without_empty
from worthasking.tables.limits import MAX_COLUMNS, MAX_ROWS, check_size
from worthasking.tables.numbers import MISSING
from worthasking.tables.raw_columns import (
    SAMPLE_ROWS,
    RawColumn,
    RawTable,
    TextColumn,
    compact_codes,
    fits_float_exactly,
    measurement_decimal_mark,
)

_SEPARATORS = "\t;,|"
_SEPARATOR_LINE = re.compile(r'"?sep=(?P<separator>[^\w"\r\n])"?[^\w\r\n]*(?=[\r\n])', re.IGNORECASE)
_QUOTED = re.compile(r'(?<![^\t;,|\r\n])( ?)"[^"]*(?:""[^"]*)*+(?:"|$)')
_LONG_LINE_CHARACTERS = 1_000_000
_SAMPLE_CHARACTERS = 200_000
_SAMPLE_LINES = 50

LARGE_BYTES = 1_000_000  # about where pyarrow repays its import
_HEAD_BYTES = 2_000_000
_TAIL_BYTES = 50_000
_BLOCK_BYTES = 2_000_000


def delimited_rows(source: str, text: str, expect: Sequence[str]) -> RowStream:
    if len(text) > 2 * MAX_ROWS and '"' not in text:  # each line is then a row, so too many are refused unread
        check_size(source, text.count("\n") - text.count("\n\n") - text.count("\n\r\n") - _SAMPLE_LINES, 0)
    layout, _ = _layout_and_separator(source, text, expect)
    return layout.stream()


def _layout_and_separator(source: str, text: str, expect: Sequence[str]) -> tuple[Layout, str]:
    unquoted = _QUOTED.sub(r'\1""', text[:_SAMPLE_CHARACTERS])
    sample = list(islice(filter(str.strip, _lines(unquoted)), _SAMPLE_LINES))
    unquoted = "".join(sample)
    if declared := _SEPARATOR_LINE.match(text):
        separator = declared["separator"]
    else:
        present = [each for each in _SEPARATORS if each in unquoted]
        separator = max(present, key=lambda each: _separator_score(sample, each), default=",")
    space_follows = 2 * unquoted.count(f"{separator} ") > unquoted.count(separator)
    layout = find_table(source, _rows(source, _lines(text), separator, space_follows, 1 if declared else 0), expect)
    # Spreadsheets write semicolons where the comma is the decimal mark, but so do some people elsewhere.
    layout.decimal_mark = None if separator == ";" else "."
    return layout, separator


def _separator_score(sample: list[str], separator: str) -> tuple[int, int]:
    """Score a separator by the lines that it splits, and splits alike; then by the number of columns."""
    widths = Counter(line.count(separator) for line in sample if separator in line)
    width, alike = max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))
    return widths.total() + alike, width


def _lines(text: str) -> Iterator[str]:
    """Return the lines with their ends. `io.StringIO` would take four bytes a character."""
    return TextIOWrapper(BytesIO(text.encode()), "utf-8", newline="")


def _rows(source: str, lines: Iterator[str], separator: str, space_follows: bool, skip_lines: int) -> Iterator[Row]:
    lines = _of_bounded_width(source, islice(lines, skip_lines, None), separator)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=space_follows, strict=True)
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
        if len(line) > _LONG_LINE_CHARACTERS:  # refused before it is split into millions of cells
            check_size(source, 0, line.count(separator) if '"' not in line else line.count(separator) // 100)
        yield line


def read_large_csv(path: Path, expect: Sequence[str]) -> RawTable | None:
    """Return the file's columns, or None if it needs the row-by-row reader."""
    import pyarrow

    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        text = decode_text(head[: head.rfind(b"\n") + 1], path)
        if text.lstrip()[:1] in "[{" or b"\0" in head:
            return None
        layout, separator = _layout_and_separator(str(path), text, expect)
        sample = [cells for _, cells in islice(layout.rows, SAMPLE_ROWS) if cells]
    except (OSError, InputError):
        return None
    if len(layout.kept) < 2 or {len(cells) for cells in sample} != {len(layout.names)}:
        return None
    try:
        columns = _read_with_pyarrow(path, layout, separator, sample)
    except (pyarrow.ArrowException, OSError, csv.Error):
        return None
    finally:
        pyarrow.default_memory_pool().release_unused()
    return _regular_table(columns, layout, separator)


def _read_with_pyarrow(path: Path, layout: Layout, separator: str, sample: list[Sequence[str]]) -> list[RawColumn]:
    import pyarrow
    from pyarrow import csv as arrow_csv

    marks = [measurement_decimal_mark(cells) for cells in zip(*sample, strict=True)]
    mark = "," if "," in marks else "."  # one serves the whole file; whole numbers read the same under either
    category = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())
    types = {str(at): pyarrow.float64() if each in (mark, ".") else category for at, each in enumerate(marks)}
    missing = {case(word) for word, case in product(MISSING, (str.lower, str.upper, str.title))}
    with pyarrow.OSFile(str(path)) as file:
        batches = arrow_csv.open_csv(
            file.get_stream(0, _body_end(file, layout, separator)),
            arrow_csv.ReadOptions(column_names=list(types), skip_rows=layout.first_line - 1, block_size=_BLOCK_BYTES),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            arrow_csv.ConvertOptions(column_types=types, null_values=sorted(missing), decimal_point=mark),
        )
        # Floats go straight into one growing buffer a column, as pyarrow's pool is slow to give memory back.
        gathered: list[Any] = [bytearray() if kind == pyarrow.float64() else [] for kind in types.values()]
        rows = 0
        for batch in batches:
            rows += batch.num_rows
            check_size(layout.source, rows, len(layout.kept))
            for column, chunk in zip(gathered, batch.columns, strict=True):
                column.extend([chunk] if isinstance(column, list) else _as_numpy(chunk, np.float64).data.cast("B"))
    columns: list[RawColumn] = []
    for column in gathered:
        if isinstance(column, bytearray):
            columns.append(np.frombuffer(column))
            continue
        joined = pyarrow.chunked_array(column, category).combine_chunks()
        column.clear()
        codes = compact_codes(_as_numpy(joined.indices, np.int32), len(joined.dictionary))
        columns.append(TextColumn(joined.dictionary.to_pylist(), codes))
    return columns


def _body_end(file: Any, layout: Layout, separator: str) -> int:
    """Return the byte at which the notes, totals and empty rows that close the file begin."""
    size: int = file.size()
    tail = file.read_at(min(size, _TAIL_BYTES), max(size - _TAIL_BYTES, 0))
    lines = tail.splitlines(keepends=True)[1:]  # the first may be cut
    cells = (next(csv.reader([line.decode(errors="replace")], delimiter=separator), []) for line in lines)
    rows = list(without_empty(layout.source, enumerate(cells, 1)))
    notes_start = layout.notes_start(rows) or len(lines) + 1
    closing = b"".join(lines[max((number for number, _ in rows if number < notes_start), default=len(lines)) :])
    return size if closing.count(b'"') % 2 else size - len(closing)  # never inside a quoted cell


def _as_numpy(array: Any, dtype: type[np.number[Any]]) -> NDArray[Any]:
    """Return a fresh array's values, nan for nulls. pyarrow's own conversion imports pandas, if there is one."""
    validity, content = array.buffers()
    values = np.frombuffer(content or b"", dtype, len(array))
    if not array.null_count:
        return values
    is_valid = np.unpackbits(np.frombuffer(validity, np.uint8), count=len(array), bitorder="little")
    return np.where(is_valid, values, np.nan)


def _regular_table(columns: list[RawColumn], layout: Layout, separator: str) -> RawTable | None:
    kept = [columns[position] for position in layout.kept]
    rows = len(kept[0])
    if not rows or may_be_note([column[-1] for column in kept]):
        return None
    is_empty = np.ones(rows, bool)  # soon settled by the columns with few texts, so they go first
    for position, column in sorted(enumerate(columns), key=lambda pair: len(getattr(pair[1], "texts", ()))):
        if isinstance(column, TextColumn):
            if _may_be_misquoted(column.texts, separator, len(columns)):
                return None
        elif not fits_float_exactly(column):
            return None
        if position not in layout.kept:
            if not _blank(column).all():
                return None
        elif is_empty.any():
            is_empty &= _blank(column)
    if is_empty.any() or _repeats_header(kept, layout):
        return None
    return RawTable(layout.source, dict(zip(layout.header, kept, strict=True)), decimal_mark=layout.decimal_mark)


def _blank(column: RawColumn) -> NDArray[np.bool_]:
    if isinstance(column, TextColumn):
        return np.array([not text.strip() for text in column.texts]).take(column.codes)
    return np.isnan(column)


def _may_be_misquoted(texts: Sequence[str], separator: str, width: int) -> bool:
    """pyarrow forgives an unclosed quote, swallowing the rows after it, and keeps a quote that follows a space."""
    joined = "\0".join(("", *texts))
    if '\0 "' in joined:
        return True
    has_breaks = "\n" in joined or "\r" in joined
    return has_breaks and any(text.count(separator) >= width - 1 and len(text.splitlines()) > 1 for text in texts)


def _repeats_header(kept: list[RawColumn], layout: Layout) -> bool:
    last, name = kept[-1], layout.header[-1].lower()
    if not isinstance(last, TextColumn):
        return False
    codes = [code for code, text in enumerate(last.texts) if text.strip().lower() == name]
    rows = np.flatnonzero(np.isin(last.codes, codes)).tolist() if codes else ()
    return any(layout.is_header([column[row] for column in kept]) for row in rows)
