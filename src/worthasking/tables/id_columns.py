"""Telling the columns that name or describe single rows from the attributes that are worth asking about."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from worthasking.tables.cells import cell_text, spelling_key
from worthasking.tables.dates import is_date
from worthasking.tables.numbers import MISSING, parse_number
from worthasking.tables.raw_columns import RawColumn, TextColumn

SMALL_ROWS = 20  # under this many rows a true attribute may well never repeat
_SAMPLE_VALUES = 200
_NEARLY_ALL = 0.8

_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier", "serial", "sn", "isbn", "vin", "sku", "barcode", "pk", "rowid"}
_INDEX_WORDS = {"index", "idx", "row", "rownames", "unnamed", "#"}
_NAME_WORDS = {"name", "title", "surname", "firstname", "lastname", "fullname", "username", "filename", "nom", "nombre"}
# These head a column of ids only if its values hardly repeat: "ticket no", but not "ring number" or "error code".
_NUMBERING_WORDS = {"no", "nr", "num", "number", "code", "key", "ref", "reference", "email", "phone", "url"}
_RECORD_WORDS = {
    *("ticket", "case", "order", "invoice", "record", "item", "customer", "patient", "account", "user", "employee"),
    *("incident", "issue", "sample", "specimen", "transaction", "entry", "serial", "respondent", "participant", "part"),
}
_PROSE_WORDS = {"note", "notes", "comment", "comments", "description", "remarks", "summary", "details"}
_ATTRIBUTE_WORDS = {
    *("age", "amount", "area", "cost", "count", "depth", "distance", "duration", "height", "income", "length"),
    *("level", "mass", "population", "pressure", "price", "quantity", "rating", "salary", "score", "size", "speed"),
    *("temp", "temperature", "value", "voltage", "volume", "weight", "width", "year", "x", "of"),
    *("category", "color", "colour", "kind", "material", "priority", "severity", "shape", "status", "symptom", "type"),
    *("complaint", "message", "problem", "smell", "sound"),
}

_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*|#")
_SAVED_INDEX = re.compile(r"|unnamed: ?[0-9]+|level_0|__index_level_[0-9]+__")
_OPAQUE = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=.*[a-f])[0-9a-f]{24,}|\S+@\S+\.\w+|https?://\S+")
_SERIAL = re.compile(r"([^0-9]{0,12})[0-9][0-9-]{2,}")


class ColumnRole(IntEnum):
    """In rising order of fitness to name a row."""

    ATTRIBUTE = 0
    PROSE = 1
    ROW_NUMBER = 2
    ID = 3
    LABEL = 4
    NAME = 5


@dataclass
class _ColumnProfile:
    name: str
    raw: RawColumn
    is_first: bool

    @cached_property
    def words(self) -> list[str]:
        return [word.lower() for word in _WORD.findall(self.name)] or [""]

    @property
    def rows(self) -> int:
        return len(self.raw)

    @cached_property
    def keys(self) -> list[str]:
        """The spelling keys of the first distinct values."""
        cells = (self.raw.texts if isinstance(self.raw, TextColumn) else self.raw)[:_SAMPLE_VALUES]
        return [key for key in dict.fromkeys(spelling_key(cell_text(cell)) for cell in cells) if key]

    @cached_property
    def distinct(self) -> int:
        if not isinstance(self.raw, TextColumn):
            return len(np.unique(self.raw[~np.isnan(self.raw)]))
        return len(self.keys) if len(self.raw.texts) <= _SAMPLE_VALUES else len(self.raw.texts)

    @property
    def share(self) -> float:
        """Distinct values a row: 1 if none repeats."""
        return self.distinct / self.rows

    @property
    def hardly_repeats(self) -> bool:
        return self.rows > 1 and self.share >= _NEARLY_ALL

    @property
    def is_known_attribute(self) -> bool:
        return bool(_ATTRIBUTE_WORDS.intersection(self.words))

    @cached_property
    def is_numeric(self) -> bool:
        """True also with a few stray words, which are a fault to report and no sign of names."""
        keys = [key for key in self.keys if key not in MISSING]
        numbers = [number for number in map(parse_number, keys) if number]
        return len(numbers) > _NEARLY_ALL * len(keys) and len({number.unit.strip() for number in numbers}) <= 3

    def whole_numbers(self) -> NDArray[np.float64] | None:
        """Return each row's number, if all are whole, written plainly and not negative."""
        if not all(key.removesuffix(".0").isdigit() for key in self.keys):
            return None
        if not isinstance(self.raw, TextColumn):
            return self.raw
        try:
            return np.array([float(text.strip() or "nan") for text in self.raw.texts]).take(self.raw.codes)
        except ValueError:
            return None


def assign_roles(columns: Mapping[str, RawColumn], target: str | None, item: str | None) -> tuple[str | None, set[str]]:
    """Return the column that names the rows, if any does, and all the columns that are not attributes."""
    profiles = [_ColumnProfile(name, raw, at == 0) for at, (name, raw) in enumerate(columns.items())]
    roles = {each.name: _role(each) for each in profiles if each.name != item}
    target_names_rows = profiles[0].name == target and profiles[0].share == 1
    if target in roles and roles[target] != ColumnRole.NAME and not target_names_rows:
        roles[target] = ColumnRole.ATTRIBUTE
    if item is None:
        if max(roles.values()) < ColumnRole.LABEL and (label := _small_table_label(profiles, roles, target)):
            roles[label] = ColumnRole.LABEL
        fitness = {
            each.name: (each.share > 0.5, roles[each.name]) for each in profiles if roles[each.name] > ColumnRole.PROSE
        }
        item = max(fitness, key=fitness.__getitem__, default=None)
    return item, {name for name, role in roles.items() if role != ColumnRole.ATTRIBUTE and name not in (target, item)}


def _role(column: _ColumnProfile) -> ColumnRole:
    last, only = column.words[-1], column.words[0] if len(column.words) == 1 else None
    if _SAVED_INDEX.fullmatch(column.name.lower()) and (column.is_first or column.share > 0.5):
        return ColumnRole.ROW_NUMBER if column.is_numeric or not column.distinct else ColumnRole.NAME
    if not column.keys:
        return ColumnRole.ATTRIBUTE
    if only == "name" or (last in _NAME_WORDS and column.share > 0.5):
        return ColumnRole.NAME
    if only == "item" and column.is_first and not column.is_numeric and column.share > 0.2:
        return ColumnRole.NAME
    says_id = last in _ID_WORDS or (column.words[0] in _ID_WORDS and last in _NUMBERING_WORDS)
    if says_id and (only or column.share > 0.5 or column.distinct > 50):  # a few repeated "store id"s are categories
        return ColumnRole.ID
    if len(column.keys) <= 2 < column.rows and column.distinct <= 2:
        return ColumnRole.ATTRIBUTE
    if only in _INDEX_WORDS and column.hardly_repeats and column.whole_numbers() is not None:
        return ColumnRole.ROW_NUMBER
    if _is_headed_as_id(column):
        return ColumnRole.ID
    if column.is_numeric:
        return ColumnRole.ID if _is_numbering(column) else ColumnRole.ATTRIBUTE
    return _text_role(column)


def _is_headed_as_id(column: _ColumnProfile) -> bool:
    *before, last = column.words
    if column.is_numeric and column.whole_numbers() is None:
        return False
    if last in _NUMBERING_WORDS or last == "#":
        is_plainly_id = not before or before[-1] in _RECORD_WORDS or column.is_first or column.rows >= SMALL_ROWS
        return is_plainly_id and column.hardly_repeats and not column.is_known_attribute
    names_a_record = not before and last in _RECORD_WORDS
    return names_a_record and all(key[-1].isdigit() for key in column.keys) and column.hardly_repeats


def _is_numbering(column: _ColumnProfile) -> bool:
    """Tell whether whole numbers were handed out rather than measured."""
    if column.is_known_attribute or column.rows < 4 or (numbers := column.whole_numbers()) is None:
        return False
    if column.share < 0.95:
        return False
    steps, lowest, highest = np.diff(numbers), np.nanmin(numbers), np.nanmax(numbers)
    is_long = lowest >= 10_000 and len(f"{lowest:.0f}") == len(f"{highest:.0f}")
    if (steps == 1).all() and (column.is_first or is_long):
        return True
    if column.rows < SMALL_ROWS or column.share < 1:
        return False
    # n measurements among R whole numbers all differ with probability about exp(-n² / 2R).
    is_too_dense = column.rows**2 / (2 * (highest - lowest + 1)) >= 10
    if column.is_first or is_long:
        return bool(is_too_dense or (is_long and (steps > 0).all()))
    return bool(lowest <= 1 and (steps == 1).all())


def _text_role(column: _ColumnProfile) -> ColumnRole:
    keys, is_small = column.keys, column.rows < SMALL_ROWS
    is_varied = column.share > 0.5 or column.distinct > 1_000
    if is_varied and all(len(key) < 2_000 and _OPAQUE.fullmatch(key) for key in keys):
        return ColumnRole.ID
    if is_small and all(map(is_date, keys)):
        return ColumnRole.ATTRIBUTE
    prefixes = {serial[1] if (serial := _SERIAL.fullmatch(key)) else None for key in keys}
    if column.hardly_repeats and len(prefixes) == 1 and None not in prefixes:
        # In a small table "E101" may be an error code, which can be asked for.
        may_be_asked = column.is_known_attribute or (column.words[-1] == "code" and not column.is_first)
        if not (is_small and may_be_asked):
            return ColumnRole.ID
    is_wordy = sum(key.count(" ") for key in keys) >= 5 * len(keys)
    if (is_wordy and not is_small) or column.words[-1] in _PROSE_WORDS:
        assert isinstance(column.raw, TextColumn)
        blanks = [code for code, text in enumerate(column.raw.texts) if not text.strip()]
        if 2 * column.distinct > column.rows - np.isin(column.raw.codes, blanks).sum():
            return ColumnRole.PROSE
    if not is_small and (column.hardly_repeats or (column.share > 0.5 and (column.is_first or column.distinct > 100))):
        if not column.hardly_repeats and not column.is_first:
            return ColumnRole.PROSE
        codes = sum(key[-1].isdigit() and key.count(" ") < 2 for key in keys)  # "Acme Model 3" is a name
        return ColumnRole.ID if 2 * codes > len(keys) else ColumnRole.LABEL
    return ColumnRole.ATTRIBUTE


def _small_table_label(profiles: list[_ColumnProfile], roles: dict[str, ColumnRole], target: str | None) -> str | None:
    """Return the column that most likely names the rows of a small table, where not repeating proves little."""
    attributes = [each for each in profiles if roles[each.name] == ColumnRole.ATTRIBUTE]
    others = [each for each in attributes if each.name != target]
    for each in attributes if profiles[0].rows < SMALL_ROWS else ():
        if each.is_numeric or each.is_known_attribute or not each.hardly_repeats:
            continue
        if all(map(is_date, each.keys)) or set(each.keys) <= {"yes", "no", "true", "false"}:
            continue
        if each.name == target:
            if each.is_first and each.share == 1:
                return each.name
        elif len(others) > 1:
            target_names_rows = any(other.name == target and other.share == 1 for other in attributes)
            if target is None or (not target_names_rows and (each is attributes[0] or each.rows >= 8)):
                return each.name
    return None
