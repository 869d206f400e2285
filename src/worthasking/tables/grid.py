"""What every format is read into: a header and numbered rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from worthasking.errors import InputError
from worthasking.tables.cells import cell_text, spelling_key

Row = tuple[int, Sequence[Any]]

ABSENT = object()  # stands for a key that a JSON record lacks


@dataclass
class Grid:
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
