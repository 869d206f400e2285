"""Spreadsheet workbooks: choosing the sheet and reading its rows."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from io import BytesIO
from typing import Any

from worthasking.errors import InputError, unknown_name
from worthasking.tables.cells import find_name, name_key
from worthasking.tables.layout import RowStream, find_table
from worthasking.tables.limits import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS, check_size

_CELL_COLUMN = re.compile(rb"""\br=["']([A-Za-z]+)[0-9]+["'][^>/]*>""")
_CELL_ROW = re.compile(rb"""\br=["'][A-Za-z]+([0-9]+)["'][^>/]*>""")
_SCAN_BYTES = 4_000_000


def workbook_rows(source: str, content: bytes, expect: Sequence[str], sheet: str | None) -> RowStream:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        if content.startswith(b"PK"):
            _check_unpacked_size(source, content)
        workbook = CalamineWorkbook.from_filelike(BytesIO(content))
        if sheet is None:
            shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            names = [each.name for each in workbook.sheets_metadata if (each.typ, each.visible) == shown]
            sheet = names[0] if len(names) == 1 else _choose_sheet(source, workbook, names, expect)
        elif found := find_name(sheet, workbook.sheet_names):
            sheet = found
        else:
            raise unknown_name("sheet", sheet, workbook.sheet_names)
        rows = _sheet_rows(source, workbook, sheet)
    except InputError:
        raise
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{source} cannot be read as a workbook ({error}). Save it again, as xlsx or CSV.") from None
    label = source if len(workbook.sheet_names) == 1 else f"{source}, sheet {sheet!r}"
    return find_table(label, enumerate(rows, 1), expect, "row").stream()


def _sheet_rows(source: str, workbook: Any, name: str) -> list[list[Any]]:
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # ods and xlsb
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.end:
        check_size(source, sheet.end[0] + 1, sheet.end[1] + 1, MAX_WORKBOOK_CELLS)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right:  # a cell merged downwards is seen as the value of each row it spans
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _choose_sheet(source: str, workbook: Any, names: list[str], expect: Sequence[str]) -> str:
    """Return the only sheet that holds a table or, among several, the only one with the expected names."""
    expected = set(map(name_key, expect))
    matches = {}
    for name in names:
        head = [row for row in _sheet_rows(source, workbook, name)[:50] if len(row) - row.count("") > 1]
        if len(head) > 1:
            matches[name] = max(len(expected & {name_key(str(cell)) for cell in row}) for row in head)
    best = [name for name, count in matches.items() if count == max(matches.values())]
    if len(best) != 1:
        raise InputError(
            f"{source} has a table on {'several' if best else 'none'} of its sheets {', '.join(map(repr, names))}. "
            "Say which sheet to read, or save it as a file of its own."
        )
    return best[0]


def _check_unpacked_size(source: str, content: bytes) -> None:
    """Refuse a small file that unpacks to a huge one, or whose far-flung cells span a huge grid.

    calamine allocates a sheet's whole grid at once, and ends the process if it cannot.
    """
    with zipfile.ZipFile(BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{source} unpacks to more than the limit of {MAX_WORKBOOK_BYTES / 1e6:,.0f} MB. Save it as CSV."
            )
        for name in archive.namelist():
            if "sheet" not in name.lower():
                continue
            rows = columns = 0
            with archive.open(name) as part:
                block = b""
                while more := part.read(_SCAN_BYTES):
                    block = block[-200:] + more
                    rows = max([rows, *(int(digits[:12]) for digits in set(_CELL_ROW.findall(block)))])
                    columns = max([columns, *map(_column_number, set(_CELL_COLUMN.findall(block)))])
                    check_size(source, rows, columns, MAX_WORKBOOK_CELLS)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters[:8].upper())))
