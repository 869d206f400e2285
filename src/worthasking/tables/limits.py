"""How large a table may be."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from worthasking.errors import InputError

MAX_ROWS = 5_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 100_000_000
MAX_NESTING = 100
MAX_JSON_BYTES = 500_000_000
MAX_WORKBOOK_BYTES = 500_000_000  # unpacked
MAX_WORKBOOK_CELLS = 20_000_000  # empty ones included, as a sheet is held whole

_NESTED = (dict, list, tuple)


def check_size(source: str, rows: int, columns: int, max_cells: int = MAX_CELLS) -> None:
    """Refuse a table that has grown past a limit."""
    for count, limit, unit in (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, max_cells, "cells"),
    ):
        if count > limit:
            raise InputError(f"{source} has more than the limit of {limit:,} {unit}. Use a part of it.")


def check_nesting(value: object, place: str) -> None:
    """Refuse lists and objects that nest too deeply, or contain themselves."""
    level: Iterable[Any] = [value] if isinstance(value, _NESTED) else []
    for _ in range(MAX_NESTING):
        children = list(chain.from_iterable(each.values() if isinstance(each, dict) else each for each in level))
        if not any(issubclass(kind, _NESTED) for kind in set(map(type, children))):
            return
        level = {id(child): child for child in children if isinstance(child, _NESTED)}.values()
    raise too_deep(place)


def too_deep(place: str) -> InputError:
    return InputError(f"{place}: values nest deeper than the limit of {MAX_NESTING} levels. Flatten them.")
