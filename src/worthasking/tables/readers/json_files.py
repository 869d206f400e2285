"""JSON, JSON Lines and Python's lists and dicts, in each of the shapes that a table takes in them."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from worthasking.errors import InputError
from worthasking.tables.cells import find_name, name_key, spelling_key
from worthasking.tables.layout import ABSENT, Row, RowStream, find_table, header_names
from worthasking.tables.limits import MAX_NESTING, MAX_ROWS, check_nesting, check_size, too_deep

# Between values: space, comment lines, a code fence, and the comma of lines copied out of a list.
_BETWEEN = re.compile(r"(?:[\s,\ufeff]+|(?:#|//|```)[^\r\n]*)*+")
_JSON_START = re.compile(r"""\{\s*["}]|\[\s*[\[{\]"]""")
_RECORD_LIST = re.compile(r"\[(?=\s*\{)")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
_DEPTH_CHANGE = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)
_SCAN_BYTES = 4_000_000


def looks_like_json(text: str) -> bool:
    return bool(_JSON_START.match(text, _skip(text, 0)))


def check_json_size(source: str, content: bytes) -> None:
    """Refuse too many rows from the brackets and commas alone, in a small part of the time and memory of parsing.

    The rows are the values at the top, or the members of one list or object at depth 1 or 2.
    """
    if len(content) < 2 * MAX_ROWS:
        return
    depth, quotes, members, backslashes = 0, 0, [0, 0, 0], b""
    for start in range(0, len(content), _SCAN_BYTES):
        block = backslashes + content[start : start + _SCAN_BYTES].replace(b"\0", b"")  # the zeros of UTF-16
        block = block.replace(b"\\\\", b"").replace(b'\\"', b"")
        backslashes = b"\\" * block.endswith(b"\\")
        marks = np.frombuffer(block.translate(None, _NOT_STRUCTURE), np.uint8)
        is_quote = marks == ord('"')
        marks = marks[~is_quote & (is_quote.cumsum(dtype=np.uint8) % 2 == quotes % 2)]
        changes = _DEPTH_CHANGE[marks]
        depths = depth + changes.cumsum(dtype=np.int32)
        quotes, depth = quotes + int(is_quote.sum()), depth + int(changes.sum())
        members[0] += int(((depths == 1) & (changes == 1)).sum())
        for level in (1, 2):
            commas_and_openings = changes[(depths == level) & (changes >= 0)]
            openings = np.concatenate([[-members[level]], commas_and_openings.nonzero()[0], [len(commas_and_openings)]])
            lengths = np.diff(openings)
            members[level] = lengths[-1]
            check_size(source, max(members[0], lengths.max()), 1)


def json_rows(source: str, text: str, expect: Sequence[str], *, is_lines: bool) -> RowStream:
    """Read one JSON value as a table, or several as its rows."""
    text = text if "\n" in text else text.replace("\r", "\n")
    if not is_lines and (opening := _RECORD_LIST.match(text, _skip(text, 0))):  # parsed a record at a time
        records = (record for _, record in _json_values(source, text, opening.end()))
        return _records_rows(source, enumerate(records, 1), "record")
    values = _json_values(source, text)
    first = list(islice(values, 2))
    if not first:
        raise InputError(f"{source} is empty. It needs at least one record.")
    if len(first) == 1 and not (is_lines and isinstance(first[0][1], dict)):
        return document_rows(source, first[0][1], expect)
    return _records_rows(source, chain(first, values), "line")


def _skip(text: str, position: int) -> int:
    between = _BETWEEN.match(text, position)
    return between.end() if between else position


class RepeatedKeyError(ValueError):
    pass


def reject_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """json keeps the last of two equal keys, which would lose a row or a cell unseen."""
    found = dict(pairs)
    if len(found) < len(pairs):
        raise RepeatedKeyError(next(key for key, _ in pairs if found.pop(key, ABSENT) is ABSENT))
    return found


def _json_values(source: str, text: str, list_start: int = 0) -> Iterator[tuple[int, Any]]:
    """Yield each value with its line: those at the top or, given `list_start`, those of the list that opens there."""
    decoder = json.JSONDecoder(object_pairs_hook=reject_repeated_keys)
    line, previous, end = 1, 0, list_start
    while (start := _skip(text, end)) < len(text):
        line += text.count("\n", previous, start)
        if list_start and text[start] == "]" and _skip(text, start + 1) == len(text):
            return
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # A record that is cut short is found out only where the next one begins.
            is_cut_short = error.colno == 1 and error.lineno > line and text[error.pos : error.pos + 1] in "{"
            place = f"line {line}" if is_cut_short else f"line {error.lineno}, column {error.colno}"
            cause = "the value that starts here is not closed" if is_cut_short else error.msg.removesuffix(" at")
            raise InputError(f"{source}, {place} is not valid JSON: {cause}. Correct or delete it.") from None
        except RepeatedKeyError as error:
            raise InputError(
                f"{source}: the key {error.args[0]!r:.80} is repeated in the value that starts on line {line}. "
                "Rename or delete one."
            ) from None
        except RecursionError:
            raise too_deep(f"{source}, line {line}") from None
        except ValueError:
            raise InputError(f"{source}, line {line}: a number has too many digits. Put it in quotes.") from None
        if text.count("{", start, end) + text.count("[", start, end) > MAX_NESTING:
            check_nesting(value, f"{source}, line {line}")
        yield line, value
        previous = start
    if list_start:
        raise InputError(
            f"{source} is not valid JSON: its list is not closed. The file may be cut short after line {line}."
        )


def document_rows(source: str, document: object, expect: Sequence[str]) -> RowStream:
    if isinstance(document, Mapping):
        return _mapping_rows(source, document, expect)
    if hasattr(document, "read") or not _is_list(document) or not isinstance(document, Iterable):
        raise InputError(
            f"{source} is of type {type(document).__name__}, which is no table. Give a file's path, a data frame, "
            "a list of dicts, a dict of columns or {item: {attribute: value}}."
        )
    rest = iter(document)
    first = list(islice(rest, 1))
    rows = enumerate(chain(first, rest), 1)
    if first and _is_list(first[0]):
        if not any(isinstance(cell, str) for cell in first[0]):
            raise InputError(f"{source} has no header. Put a list of column names before its rows.")
        cells = ((number, list(row) if _is_list(row) else [row]) for number, row in rows)
        return find_table(source, cells, expect, "row").stream()
    return _records_rows(source, rows, "record")


def _is_list(value: object) -> bool:
    return (
        isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) and getattr(value, "ndim", 1) > 0
    )


def _mapping_rows(source: str, document: Mapping[Any, Any], expect: Sequence[str]) -> RowStream:
    values = list(document.values())
    lists = [value for value in values if isinstance(value, list)]
    record_lists = [value for value in lists if value and all(isinstance(each, Mapping) for each in value)]
    is_expected = bool(set(map(name_key, expect)) & {name_key(str(key)) for key in document})
    if not values:
        return _records_rows(source, [], "record")
    if all(isinstance(value, Mapping) for value in values):
        return _keyed_rows(source, document)
    if document.keys() - {"index"} == {"columns", "data"} and len(lists) == len(values):  # pandas' "split" form
        return document_rows(source, [list(map(str, document["columns"])), *document["data"]], expect)
    if len(record_lists) == 1 and not is_expected:  # {"rows": [...]}, perhaps with details beside it
        return _records_rows(source, enumerate(record_lists[0], 1), "record")
    if all(map(_is_list, values)):
        return _columns_rows(source, document)
    tables = [value for value in values if isinstance(value, Mapping) and len(value) > 1]
    if tables and not is_expected and 2 * len(tables) >= len(values):
        odd = next(key for key, value in document.items() if not isinstance(value, Mapping))
        raise InputError(f"{source}: {odd!r:.80} has no attributes. Give each item as {{attribute: value}}.")
    return _records_rows(source, [(1, document)], "record")


def _columns_rows(source: str, document: Mapping[Any, Any]) -> RowStream:
    header = header_names(document, source)
    columns = [list(islice(cells, MAX_ROWS + 1)) for cells in document.values()]
    for name, cells in zip(header, columns, strict=True):
        if len(cells) != len(columns[0]):
            raise InputError(
                f"{source}: column {name!r} has {len(cells)} values and {header[0]!r} has {len(columns[0])}. "
                "Give each column one value a row."
            )
    check_size(source, len(columns[0]), len(columns))
    return RowStream(source, header, enumerate(zip(*columns, strict=True), 1), "row")


def _keyed_rows(source: str, document: Mapping[Any, Mapping[Any, Any]]) -> RowStream:
    """Read {item: {attribute: value}}, or pandas' {column: {row number: value}}."""
    first = next(iter(document.values()))
    inner_are_rows = first and all(str(key).isdigit() for key in first) and not all(str(k).isdigit() for k in document)
    if inner_are_rows and all(cells.keys() == first.keys() for cells in document.values()):
        kinds = {frozenset(map(type, cells.values())) for cells in document.values()}
        if len(first) >= len(document) or len(kinds) > 1:
            return _columns_rows(source, {name: [cells[row] for row in first] for name, cells in document.items()})
    attributes = {str(key) for cells in document.values() for key in cells}
    key_column = "item"
    while find_name(key_column, attributes):
        key_column += " name"
    records = ({key_column: item, **cells} for item, cells in document.items())
    return replace(_records_rows(source, enumerate(records, 1), "item"), key_column=key_column)


def _records_rows(source: str, records: Iterable[tuple[int, Any]], unit: str) -> RowStream:
    header: list[str] = []
    positions: dict[str, int] = {}

    def position(name: str) -> int:
        if (found := positions.setdefault(spelling_key(name), len(header))) == len(header):
            header.append(name)
        return found

    def rows() -> Iterator[Row]:
        keys: list[Any] = []
        places: list[int] = []
        for count, (number, record) in enumerate(records, 1):
            if record is None or (isinstance(record, Mapping) and not record):
                check_size(source, count, 0)
                continue
            if not isinstance(record, Mapping):
                raise InputError(
                    f"{source}, {unit} {number} is not a record: {type(record).__name__} values have no column names. "
                    'Write it as {"name": value, …}.'
                )
            if list(record) != keys:
                keys = list(record)
                check_size(source, count, len(keys))
                places = list(map(position, header_names(keys, f"{source}, {unit} {number}")))
                is_in_order = places == list(range(len(places)))
            check_size(source, count, len(header))
            if is_in_order:
                yield number, tuple(record.values())
            else:
                cells = [ABSENT] * (max(places) + 1)
                for place, value in zip(places, record.values(), strict=True):
                    cells[place] = value
                yield number, cells

    return RowStream(source, header, rows(), unit)
