"""Numbers as people write them: decimal commas, thousands separators, currencies and units."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from worthasking.errors import InputError
from worthasking.tables.cells import differ_only_in_style, spelling_key

# These mean "no value" among numbers, and are ordinary words anywhere else.
MISSING = frozenset(
    ("", "-", "--", ".", "?", "na", "n/a", "n.a.", "nan", "null", "<na>", "missing", "unknown", "\\n")
) | frozenset(("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"))

_CURRENCY = r"(?:[a-z]{0,2}\$|[€£¥₹₩₽₺₪]|usd|eur|gbp|chf)"
_WRITTEN = re.compile(
    rf"(?P<sign>[-+]?)(?:(?P<currency>{_CURRENCY}) ?(?P<late_sign>-?))?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]{0,40}[0-9])?|inf(?:inity)?$)(?P<exponent>e[-+]?[0-9]{1,3})?"
    r"(?P<unit> ?(?:[%€£$¥₹₩₽₺₪]|°?[^\W\d_]{1,8}(?:/[a-z]{1,3})?|°))?"
)
_WITH_POINT = re.compile(
    r"(?:0|[1-9][0-9]*|[1-9][0-9]{0,2}(?:[,' ][0-9]{3})+|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3})?"
    r"(?:\.[0-9]+)?|inf(?:inity)?"
)
_PLAIN = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:e[-+]?[0-9]{1,3})?")
_DOTTED = re.compile(r"([0-9]{1,9})\.([0-9]{1,9})(\.[0-9.]+)?")
_PADDED = re.compile(r"\.[1-9][0-9]*0$", re.MULTILINE)
# Milli or mega, pico or peta, bits or bytes.
_CASED_UNIT = re.compile(r"[0-9] ?((?:([mp])|[kgt](?=b))?(?(2)(b)?|(b))[a-zω/]{0,3})$", re.IGNORECASE | re.MULTILINE)
_MAX_LONE_MINOR = 20
_FEW_VERSIONS = 12
_SWAP_MARKS = str.maketrans(".,", ",.")
_DROP_GROUPING = str.maketrans("", "", ",' ")
_NUMBERS_PER_STRAY = 15
_MAX_EXACT_DIGITS = 15  # longer whole numbers are labels: as floats, different ones would fall together


class NumberReadings(NamedTuple):
    """What a text stands for if its decimal mark is a point, and if it is a comma."""

    with_point: float | None
    with_comma: float | None
    unit: str


def parse_number(key: str) -> NumberReadings | None:
    """Return the readings of a spelling key, or None if it is no number. "007" is a label."""
    if (plain := plain_number(key)) is not None and key[-4:-3] != ".":  # 1.234 alone has another reading
        return NumberReadings(plain, None if "." in key else plain, "")
    match = _WRITTEN.fullmatch(key)
    if not match or (len(match["digits"]) > _MAX_EXACT_DIGITS and match["digits"].isdigit()):
        return None
    sign = match["late_sign"] or match["sign"]
    with_point, with_comma = (
        float(sign + digits.translate(_DROP_GROUPING) + (match["exponent"] or ""))
        if _WITH_POINT.fullmatch(digits)
        else None
        for digits in (match["digits"], match["digits"].translate(_SWAP_MARKS))
    )
    if with_point is None and with_comma is None:
        return None
    return NumberReadings(with_point, with_comma, (match["currency"] or "") + (match["unit"] or ""))


def plain_number(key: str) -> float | None:
    """Return the number that a key spells the way programs write numbers."""
    return float(key) + 0.0 if _PLAIN.fullmatch(key) else None


def decimal_mark(numbers: Iterable[NumberReadings | None]) -> str | None:
    """Return the decimal mark that these numbers prove, if they agree on one."""
    marks = {"." if each.with_comma is None else "," for each in numbers if each and None in each}
    return marks.pop() if len(marks) == 1 else None


def looks_like_versions(keys: Sequence[str]) -> bool:
    """Tell whether "3.10" among these keys comes after "3.9", and is not "3.1" with a needless zero.

    The sign is a final zero among fractions of unequal lengths, which count upwards and never start with a zero.
    """
    if not _PADDED.search("\n".join(keys)):
        return False
    dotted = [match for match in map(_DOTTED.fullmatch, keys) if match]
    if any(match[3] for match in dotted):
        return True
    minors = {match[2] for match in dotted}
    if len(set(map(len, minors))) < 2 or any(minor != str(int(minor)) for minor in minors):
        return False
    counts = {int(minor) for minor in minors}
    counts_up = all(count <= _MAX_LONE_MINOR or {count - 1, count + 1} & counts for count in counts)
    return counts_up and (len(dotted) <= _FEW_VERSIONS or any(count > 10 and count % 10 for count in counts))


def units_differ_by_case(texts: Sequence[str]) -> bool:
    """Tell whether numbers carry units such as mW and MW, or Mb and MB."""
    units = {tuple(letters): unit for unit, *letters in _CASED_UNIT.findall("\n".join(texts))}
    return len(units) > 1 and not differ_only_in_style(units.values())


def read_numbers(name: str, keys: Sequence[str], table_mark: str | None) -> list[float] | None:
    """Return a number for each key of a column, nan for a missing one, or None if it is not a column of numbers.

    `table_mark` settles "1,234" where the column itself does not; None means that nothing does.
    """
    written: dict[str, NumberReadings] = {}
    for key in keys:
        if key not in MISSING:
            if (number := parse_number(key)) is None:
                return None
            written[key] = number
    units = {number.unit for number in written.values()}
    if "" in units:  # "4" beside "$4" or "4 kg" is the same number; beside "4a" or "4%" it may not be
        units = {unit for unit in units if unit}
        if any(unit.isalpha() or "%" in unit for unit in units):
            return None
    if not written or len({unit.strip() for unit in units}) > 1:
        return None
    mark = decimal_mark(written.values()) or table_mark
    if mark is None and not all("." in key for key in written):
        for key, number in written.items():
            if None not in number and number.with_point != number.with_comma:
                raise InputError(
                    f"In column {name!r}, {key!r} could be {number.with_point:g} or {number.with_comma:g}. "
                    "Save the numbers without thousands separators, in a file with decimal points and commas between "
                    "its cells, or as a workbook."
                )
    return [choose_number(written[key], mark) if key in written else float("nan") for key in keys]


def choose_number(number: NumberReadings, mark: str | None) -> float:
    readings = (number.with_comma, number.with_point) if mark == "," else (number.with_point, number.with_comma)
    return next(reading for reading in readings if reading is not None) + 0.0


def check_no_stray_word(name: str, values: Sequence[str]) -> None:
    """Refuse a column of many numbers and the odd word, which would otherwise pass for so many unrelated labels."""
    strays = []
    for value in values:
        key = spelling_key(value)
        if key not in MISSING and not key.isdigit() and parse_number(key) is None:
            strays.append(value)
            if _NUMBERS_PER_STRAY * len(strays) > len(values) - len(strays):
                return
    if strays:
        raise InputError(
            f"Column {name!r} holds numbers, but also {strays[0]!r:.60}. "
            "Make that a number or leave the cell empty, or ignore the column."
        )
