"""Finding the table in rows of cells: the header under its titles, and the body without empty rows and notes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, dropwhile, islice
from typing import Any

from worthasking.errors import InputError
from worthasking.tables.cells import cell_text, name_key, spelling_key
from worthasking.tables.dates import is_date
from worthasking.tables.limits import MAX_ROWS, check_size
from worthasking.tables.numbers import MISSING, parse_number

Row = tuple[int, Sequence[Any]]

ABSENT = object()  # stands for a key that a JSON record lacks


@dataclass
class RowStream:
    """Rows to be read once. The header of JSON records grows as they are read, and earlier rows stay shorter."""

    source: str
    header: list[str]
    rows: Iterator[Row]
    unit: str = "line"  # what a row's number counts
    key_column: str | None = None
    decimal_mark: str | None = "."


def header_names(cells: Iterable[Any], place: str) -> list[str]:
    """Return tidy column names, refusing one that is given twice."""
    names = [cell_text(cell) for cell in cells]
    positions: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        if (first := positions.setdefault(spelling_key(name), position)) != position and name:
            raise InputError(
                f"{place}: the name {name!r:.80} is repeated, in columns {first} and {position}. "
                "Give each column its own name in the header."
            )
    return names


_HEAD_ROWS = 60  # the header is sought among this many rows, and judged against them
_MAX_NOTE_ROWS = 20
_NOTE = re.compile(r"#\s|```|\*|©|\(?[0-9]+ rows|(?:notes?|sources?):|(?:exported|generated|printed|end of) ")
_TOTAL = re.compile(r"(?:grand )?(?:totals?|gesamt|summe):?")
_UNIT = re.compile(
    r"[kcmnµμ]?(?:[glmsvwa]|hz|pa)|h|min|in|ft|lbs?|oz|usd|eur|gbp|days|years|units?|pcs|.{0,6}[%°/$€£].{0,6}"
)
_USUAL_NAMES = frozenset(("name", "id", "item"))
_RULE = re.compile(r":?-{3,}:?")
_GAP: Row = (0, ())  # stands for a run of empty rows


@dataclass
class _Line:
    """A row that is not empty, with the spelling key of each filled cell by its position."""

    number: int
    cells: Sequence[Any]
    filled: dict[int, str]
    after_gap: bool


def find_table(source: str, rows: Iterator[Row], expect: Sequence[str], unit: str = "line") -> "Layout":
    """Return the layout of the table among `rows`. Header names in `expect` help to tell the header from a title."""
    rows = without_empty(source, rows)
    read_ahead = list(islice(rows, _HEAD_ROWS))
    head = _lines(read_ahead)
    if not head:
        raise InputError(f"{source} is empty. It needs a header and at least one row.")
    header, *body = head[_header_position(head, {name_key(name) for name in expect}) :]
    if body and _is_units_row(body[0], body[1:]):
        del body[0]
    place = f"{source}, {unit} {header.number}"
    _check_is_header(header, body, place)
    names = header_names(header.cells, place)
    first = min(header.filled)
    # A saved index is the one column that may go without a name.
    has_index = first > 0 and any(first - 1 in line.filled for line in body)
    kept = [first - 1, *header.filled] if has_index else list(header.filled)
    first_line = body[0].number if body else header.number + 1
    read_ahead = list(dropwhile(lambda row: row[0] < first_line, read_ahead))
    return Layout(source, unit, names, kept, first_line, chain(read_ahead, rows))


def without_empty(source: str, rows: Iterator[Row]) -> Iterator[Row]:
    """Yield the rows, with one `_GAP` for each run of empty ones between them."""
    after_gap, empty_rows = False, 0
    for row in rows:
        if any(map(cell_text, row[1])):
            if after_gap:
                yield _GAP
            after_gap = False
            yield row
        else:
            after_gap = True
            check_size(source, empty_rows := empty_rows + 1, 0)


def _lines(rows: Sequence[Row]) -> list[_Line]:
    lines = []
    text_key = cache(lambda text: spelling_key(cell_text(text)))  # most cells repeat
    for before, (number, cells) in zip([None, *rows], rows, strict=False):
        keys = map(text_key, cells if set(map(type, cells)) == {str} else map(cell_text, cells))
        filled = {at: key for at, key in enumerate(keys) if key}
        if not all(map(_RULE.fullmatch, filled.values())):
            lines.append(_Line(number, cells, filled, before is _GAP))
    return lines


def _header_position(head: list[_Line], expected: set[str]) -> int:
    if all(len(line.filled) == 1 for line in head):
        return next((at for at, line in enumerate(head) if expected & _names(line)), 0)
    uses = Counter(position for line in head if len(line.filled) > 1 for position in line.filled)
    busy = {position for position, count in uses.items() if 2 * count > max(uses.values())}
    needed = busy - {min(busy)} if busy else busy  # the first column may be an index with no name
    start = next(at for at, line in enumerate(head) if len(line.filled) > 1 or line.filled.keys() == needed)
    for at in range(start + 1, min(len(head) - 1, _MAX_NOTE_ROWS)):
        line, below = head[at], head[at + 1 :]
        could_be_header = len(line.filled) > 1 and needed <= line.filled.keys() and _reads_as_header(line, below)
        if could_be_header and _is_preamble(head[start:at], line, below, needed, expected | _USUAL_NAMES):
            return at
    return start


def _is_preamble(above: list[_Line], header: _Line, below: list[_Line], needed: set[int], expected: set[str]) -> bool:
    """Tell whether rows of several cells are titles, export details or group names, and not the table's start."""
    first = above[0]
    is_detail = any(key.endswith(":") or _is_figure(key) for key in first.filled.values())
    is_comment = all(next(iter(line.filled.values())).startswith("# ") for line in above)
    is_apart = is_comment or (header.after_gap and not below[0].after_gap)
    named_gain = len(expected & _names(header)) - len(expected & _names(first))
    if not any(needed <= line.filled.keys() and 2 * len(line.filled) > len(header.filled) for line in above):
        is_sparse = 2 * len(first.filled) <= len(header.filled) + 1 and len(first.cells) + 1 != len(header.cells)
        return is_detail or is_apart or is_sparse or named_gain > 0
    # What is above is as wide as the table, so it takes more to overrule it.
    if named_gain:
        return named_gain > 0 and (is_apart or is_detail)
    heads_numbers = any(_heads_numbers(at, key, below) for at, key in header.filled.items())
    return is_apart and (is_detail or heads_numbers) and (len(above) == 1 or is_comment or len(first.filled) == 2)


def _heads_numbers(position: int, key: str, below: list[_Line]) -> bool:
    """Tell whether a cell is a word above a column of numbers."""
    under = [line.filled[position] for line in below if line.filled.get(position, "") not in MISSING]
    return key not in MISSING and not _is_figure(key) and len(under) > 1 and all(map(_is_figure, under))


def _names(line: _Line) -> set[str]:
    return set(map(name_key, line.filled.values()))


def _is_figure(key: str) -> bool:
    return parse_number(key) is not None or is_date(key) or is_date(key[:10])


def _recurring(line: _Line, below: list[_Line]) -> Iterator[int]:
    return (at for at, key in line.filled.items() if any(other.filled.get(at) == key for other in below))


def _reads_as_header(line: _Line, below: list[_Line]) -> bool:
    return next(_recurring(line, below), None) is None and not any(map(_is_figure, line.filled.values()))


def _check_is_header(header: _Line, body: list[_Line], place: str) -> None:
    body = [line for line in body if line.filled != header.filled]
    # A tick-list repeats its names in its cells ("fever" or blank), so only varied columns count.
    varied = [at for at in _recurring(header, body) if len({line.filled.get(at) for line in body} - {None}) > 1]
    worded = [at for at in varied if not header.filled[at].isdigit()]  # a frame's columns may be 0, 1, 2
    if 2 * len(worded) > len(header.filled) > 1:
        raise InputError(f"{place} reads as a row of values. Add a header above it that names each column.")


def _is_units_row(line: _Line, below: list[_Line]) -> bool:
    """Tell whether every filled cell is bracketed, unlike those under it, or is a unit above a column of numbers."""

    def is_unit(at: int, key: str) -> bool:
        if key[0] + key[-1] in ("()", "[]"):
            return bool(below) and not any(other.filled.get(at, "").startswith(key[0]) for other in below)
        return bool(_UNIT.fullmatch(key)) and _heads_numbers(at, key, below)

    units = {at: key for at, key in line.filled.items() if key.strip("-–—")}  # a dash says that there is no unit
    has_blanks = any(len(other.filled) > len(line.filled) for other in below)
    return all(is_unit(at, key) for at, key in units.items()) and bool(units or has_blanks)


@dataclass
class Layout:
    source: str
    unit: str
    names: list[str]  # of every position in the header, "" where it has none
    kept: list[int]  # the positions that are the table's columns
    first_line: int
    rows: Iterator[Row]
    decimal_mark: str | None = "."

    @property
    def header(self) -> list[str]:
        return [self.names[position] for position in self.kept]

    def stream(self) -> RowStream:
        return RowStream(self.source, self.header, self._body(), self.unit, decimal_mark=self.decimal_mark)

    def _body(self) -> Iterator[Row]:
        kept, width = self.kept, self.kept[-1] + 1
        is_whole = kept == list(range(width))
        unnamed = sorted(set(range(width)) - set(kept))
        last_name = spelling_key(self.names[width - 1])
        for count, (number, cells) in enumerate(self._without_notes(), 1):
            if not count % 1024 or count > MAX_ROWS:
                check_size(self.source, count, len(kept))
            if len(cells) != width or not is_whole:
                self._check_fits(number, cells, [*unnamed, *range(width, len(cells))])
                cells = [cells[position] for position in kept]
            if isinstance(cells[-1], str) and cells[-1].strip().lower() == last_name and self.is_header(cells):
                raise InputError(f"{self.source}, {self.unit} {number}: the header is repeated. Delete that row.")
            yield number, cells

    def is_header(self, cells: Sequence[Any]) -> bool:
        return all(name_key(cell_text(cell)) == name_key(name) for cell, name in zip(cells, self.header, strict=True))

    def _check_fits(self, number: int, cells: Sequence[Any], unnamed: list[int]) -> None:
        place, width = f"{self.source}, {self.unit} {number}", self.kept[-1] + 1
        if len(cells) < width:
            raise InputError(
                f"{place} has {len(cells)} of the header's {width} cells. "
                "Add the missing ones, empty if need be, or delete the row."
            )
        for position in unnamed:
            if text := cell_text(cells[position]):
                if position >= len(self.names):
                    raise InputError(
                        f"{place} has {len(cells)} cells and the header has {len(self.names)}. "
                        "Put quotes around a value that contains the separator, or name the extra column."
                    )
                raise InputError(
                    f"{place} has {text!r:.60} in column {position + 1}, which has no name. "
                    "Name that column in the header, or delete the value."
                )

    def _without_notes(self) -> Iterator[Row]:
        """Yield the rows of the body, holding back the last few until it is known which are notes."""
        held: list[Row] = []
        for row in self.rows:
            held.append(row)
            if len(held) > 50 * _MAX_NOTE_ROWS:
                yield from (row for row in held[: -2 * _MAX_NOTE_ROWS] if row is not _GAP)
                del held[: -2 * _MAX_NOTE_ROWS]
        end = self.notes_start(held)
        yield from (row for row in held if row is not _GAP and (end is None or row[0] < end))

    def notes_start(self, last_rows: list[Row]) -> int | None:
        """Return the number of the first of the notes and totals that end the rows, if any do."""
        start, tail = None, _lines(last_rows[-2 * _MAX_NOTE_ROWS :])
        is_spaced_out = len(tail) > 2 and all(line.after_gap for line in tail[1:])
        for line in reversed(tail[1:]):
            label, *others = line.filled.values()
            if _TOTAL.fullmatch(label) and others and all(map(_is_figure, others)):
                is_a_value = min(line.filled) in _recurring(line, [other for other in tail if other is not line])
                return start if is_a_value else line.number
            if len(self.kept) == 1:
                return line.number if label == "```" else None
            is_short = len(line.cells) <= self.kept[-1]
            if others and not (is_short and _NOTE.match(label)):
                break
            is_prose = is_short or label.count(" ") >= 3
            if _NOTE.match(label) or (line.after_gap and not is_spaced_out and is_prose):
                start = line.number
        return start


def may_be_note(cells: Sequence[Any]) -> bool:
    """Tell whether a table's last row, which has all its cells, could be a note or a total."""
    filled = [spelling_key(text) for text in map(cell_text, cells) if text]
    return len(filled) < 2 or bool(_TOTAL.fullmatch(filled[0]))
