"""Dates in their usual spellings, so that one day is one category."""

import re
from collections.abc import Sequence
from datetime import date

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    name[:length]: str(number) for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, len(name))
}
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>[0-9]{4})"
_MIDNIGHT = r"(?:[ t]0?0:00(?::00(?:\.0+)?)?z?)?"
_SPELLINGS = (
    rf"{_YEAR}[-/.](?P<month>[0-9]{{1,2}})[-/.]{_DAY}{_MIDNIGHT}",
    rf"{_DAY}\.?[- ](?P<month>[a-z]{{3,9}})\.?,?[- ]{_YEAR}",
    rf"(?P<month>[a-z]{{3,9}})\.? {_DAY},? {_YEAR}",
    rf"(?P<either>){_DAY}[-/.](?P<month>[0-9]{{1,2}})[-/.]{_YEAR}{_MIDNIGHT}",
)
_HAS_YEAR = re.compile(r"[0-9]{4}")


def date_keys(keys: Sequence[str]) -> dict[str, str]:
    """Return the ISO date for each key that spells one.

    01/02/2024 is read the way the column's other dates prove, and left as it is when they prove nothing.
    """
    readings = {key: _readings(key) for key in keys if 8 <= len(key) <= 30 and _HAS_YEAR.search(key)}
    proven = {days.index(None) for days in readings.values() if len(days) == 2 and days.count(None) == 1}
    dates = {}
    for key, days in readings.items():
        possible = {day for day in days if day}
        if len(possible) == 2 and len(proven) == 1:
            possible -= {days[wrong] for wrong in proven}
        if len(possible) == 1:
            dates[key] = possible.pop()
    return dates


def is_date(key: str) -> bool:
    return bool(_HAS_YEAR.search(key)) and any(_readings(key))


def _readings(key: str) -> list[str | None]:
    """Return the date as written and, where day and month could be swapped, the swapped one."""
    for spelling in _SPELLINGS:
        if match := re.fullmatch(spelling, key):
            year, month, day = match["year"], _MONTHS.get(match["month"], match["month"]), match["day"]
            return [_iso(year, month, day), *([_iso(year, day, month)] if "either" in match.groupdict() else [])]
    return []


def _iso(year: str, month: str, day: str) -> str | None:
    try:
        return date(int(year), int(month), int(day)).isoformat()
    except ValueError:
        return None
