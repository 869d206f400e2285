"""Sending each kind of source to its reader."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from worthasking.errors import InputError
from worthasking.files import MAX_FILE_BYTES, decode_text, read_bytes
from worthasking.tables.delimited import delimited_grid
from worthasking.tables.documents import document_grid, json_grid, looks_like_json
from worthasking.tables.frames import frame_grid, frame_table, is_frame
from worthasking.tables.grid import Grid
from worthasking.tables.large_csv import LARGE_BYTES, read_large_csv
from worthasking.tables.limits import MAX_JSON_BYTES
from worthasking.tables.raw import RawTable, raw_table

_JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
_JSON_SUFFIXES = (".json", *_JSON_LINES_SUFFIXES)
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_FORMATS = {b"PAR1": "a Parquet file", b"\x1f\x8b": "compressed", b"%PDF": "a PDF", b"SQLite f": "a database"}


def read_columns(source: object, expect: Sequence[str], sheet: str | None) -> RawTable:
    if sheet is None and is_frame(source):
        return frame_table(source)
    table = None
    if sheet is None and isinstance(source, str | os.PathLike) and _is_large_text(source) and find_spec("pyarrow"):
        table = read_large_csv(Path(source), expect)
    return table or raw_table(read_grid(source, expect, sheet))


def _is_large_text(path: str | os.PathLike[str]) -> bool:
    try:
        return (
            Path(path).suffix.lower() not in _JSON_SUFFIXES
            and LARGE_BYTES <= Path(path).stat().st_size <= MAX_FILE_BYTES
        )
    except (OSError, ValueError):
        return False


def read_grid(source: object, expect: Sequence[str], sheet: str | None) -> Grid:
    if not isinstance(source, str | os.PathLike):
        _check_no_sheet("The table", sheet)
        return frame_grid(source) if is_frame(source) else document_grid("The table", source, expect)
    label, suffix = os.fspath(source), Path(source).suffix.lower()
    content = read_bytes(source, max_bytes=MAX_JSON_BYTES if suffix in _JSON_SUFFIXES else MAX_FILE_BYTES)
    if content.startswith(_WORKBOOK_SIGNATURES):
        from worthasking.tables.workbook import workbook_grid

        return workbook_grid(label, content, expect, sheet)
    _check_no_sheet(label, sheet)
    for signature, kind in _OTHER_FORMATS.items():
        if content.startswith(signature) and (b"\0" in content or signature != b"PAR1"):
            raise InputError(f"{label} is {kind}. Save the table as CSV, xlsx or JSON.")
    text = decode_text(content, source)
    if suffix in _JSON_SUFFIXES or looks_like_json(text):
        return json_grid(label, text, expect, is_lines=suffix in _JSON_LINES_SUFFIXES)
    return delimited_grid(label, text, expect)


def _check_no_sheet(label: str, sheet: str | None) -> None:
    if sheet is not None:
        raise InputError(f"{label} is not a workbook, so it has no sheet {sheet!r}. Leave the sheet out.")
