"""One reader for each format. This module tells the formats apart, and sends a source to its reader."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from worthasking.errors import InputError
from worthasking.files import MAX_FILE_BYTES, decode_text, read_bytes
from worthasking.tables.layout import RowStream
from worthasking.tables.limits import MAX_JSON_BYTES
from worthasking.tables.raw_columns import RawTable, raw_table
from worthasking.tables.readers.csv_files import LARGE_BYTES, delimited_rows, read_large_csv
from worthasking.tables.readers.data_frames import frame_rows, frame_table, is_frame
from worthasking.tables.readers.json_files import check_json_size, document_rows, json_rows, looks_like_json

_JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
_JSON_SUFFIXES = (".json", *_JSON_LINES_SUFFIXES)
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_HEAD_BYTES = 100_000
_OTHER_FORMATS = {b"PAR1": "a Parquet file", b"\x1f\x8b": "compressed", b"%PDF": "a PDF", b"SQLite f": "a database"}


def read_columns(source: object, expect: Sequence[str], sheet: str | None) -> RawTable:
    if sheet is None and is_frame(source):
        return frame_table(source)
    table = None
    if sheet is None and isinstance(source, str | os.PathLike) and _is_large_text(source) and find_spec("pyarrow"):
        table = read_large_csv(Path(source), expect)
    return table or raw_table(read_rows(source, expect, sheet))


def _is_large_text(path: str | os.PathLike[str]) -> bool:
    try:
        size_bytes = Path(path).stat().st_size
    except (OSError, ValueError):
        return False
    return LARGE_BYTES <= size_bytes <= MAX_FILE_BYTES and Path(path).suffix.lower() not in _JSON_SUFFIXES


def read_rows(source: object, expect: Sequence[str], sheet: str | None) -> RowStream:
    if not isinstance(source, str | os.PathLike):
        _check_no_sheet("The table", sheet)
        return frame_rows(source) if is_frame(source) else document_rows("The table", source, expect)
    label, suffix = os.fspath(source), Path(source).suffix.lower()
    content = read_bytes(source, max_bytes=MAX_JSON_BYTES if suffix in _JSON_SUFFIXES else MAX_FILE_BYTES)
    if content.startswith(_WORKBOOK_SIGNATURES):
        from worthasking.tables.readers.workbooks import workbook_rows

        return workbook_rows(label, content, expect, sheet)
    _check_no_sheet(label, sheet)
    for signature, kind in _OTHER_FORMATS.items():
        if content.startswith(signature) and (b"\0" in content or signature != b"PAR1"):
            raise InputError(f"{label} is {kind}. Save the table as CSV, xlsx or JSON.")
    head = content[:_HEAD_BYTES].replace(b"\0", b"").decode(errors="ignore")
    if suffix not in _JSON_SUFFIXES and not looks_like_json(head):
        return delimited_rows(label, decode_text(content, source), expect)
    check_json_size(label, content)
    return json_rows(label, decode_text(content, source), expect, is_lines=suffix in _JSON_LINES_SUFFIXES)


def _check_no_sheet(label: str, sheet: str | None) -> None:
    if sheet is not None:
        raise InputError(f"{label} is not a workbook, so it has no sheet {sheet!r}. Leave the sheet out.")
