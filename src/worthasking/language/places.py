"""Standard codes and the names they stand for: countries, regions, languages, currencies and airports."""

import csv
import json
import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

from worthasking.caching import word_cache
from worthasking.language.words import Phrase, split_words

_CODE = re.compile(r"([A-Za-z]{2,3})(?:[-_][A-Za-z]{2,4})?")
_LOCALE = re.compile(r"[a-z]{2}[-_][A-Z]{2}")
_NOTE = re.compile(r" [\[(]|,")
_EVERYDAY_NAMES = {
    "GB": ("UK", "Britain", "Great Britain", "England", "Scotland", "Wales"),
    "US": ("America",),
    "AE": ("UAE",),
    "KR": ("Korea",),
    "NL": ("Holland",),
    "RU": ("Russia",),
    "TR": ("Turkey",),
}


@cache
def _iso_codes() -> Any:
    """`benchmarks/write_iso_codes.py` writes the file."""
    return json.loads((files(__package__) / "iso_codes.json").read_text(encoding="utf-8"))


@cache
def _regions() -> dict[Phrase, list[str]]:
    """The ISO 3166 codes that each name or abbreviation of a country or region can stand for."""
    regions: dict[Phrase, list[str]] = {}
    for code, names in _region_names().items():
        for name in names:
            regions.setdefault(name, []).append(code)
    return regions


@cache
def _region_names() -> dict[str, list[Phrase]]:
    names = {}
    for code, spellings in _iso_codes()["countries"].items():
        names[code] = [*map(split_words, (code, *spellings, *_EVERYDAY_NAMES.get(code, ())))]
    for code, name in _iso_codes()["regions"].items():
        names[code] = [split_words(_NOTE.split(name)[0])]
        if code[:2] in ("US", "CA", "AU", "BR", "IN"):  # where people write the letters
            names[code].append((code[3:].lower(),))
    return names


def _rows(name: str) -> Iterator[list[str]]:
    """Yield the rows that have a code in their second column. The library's loader is too slow for a decision."""
    lines = (files("airportsdata") / name).read_text(encoding="utf-8").splitlines()[1:]
    return csv.reader(line for line in lines if not line.partition(",")[2].startswith('""'))


@cache
def _airports() -> dict[str, tuple[str, str, str, str]]:
    """The name, city, region and country of each airport, under its IATA code."""
    return {code: (name, city, region, country) for _, code, name, city, region, country, *_ in _rows("airports.csv")}


@cache
def _areas() -> dict[str, tuple[str, Phrase]]:
    """For each airport of a city that has several, that city's own code and name."""
    return {airport: (code, split_words(city)) for _, code, city, airport, _ in _rows("iata_macs.csv")}


@cache
def _cities() -> dict[Phrase, list[str]]:
    cities: dict[Phrase, list[str]] = {}
    for code, (_, city, _, _) in _airports().items():
        cities.setdefault(split_words(city), []).append(code)
    del cities[()]
    return cities


def _airport_names(code: str) -> list[Phrase]:
    """Return the names that settle a code. "London" does not say which of its airports."""
    names = []
    if code in _airports():
        name, city, _, _ = _airports()[code]
        names = [split_words(city), split_words(re.sub(r"( International)? Airport.*", "", name))]
    if code in _areas():
        names = [name for name in names if name != _areas()[code][1]] + [name[-1:] for name in names[1:]]
    return names + [city for area, city in _areas().values() if area == code][:1]


def is_region(name: Phrase) -> bool:
    return name in _regions()


def is_known(name: Phrase) -> bool:
    """Return whether a name is that of a country, a region or a city with an airport."""
    return is_region(name) or name in _cities() or " ".join(name).upper() in _airports()


def may_lie_in(place: Phrase, region: Phrase) -> bool:
    """Return whether a place may be `region`, lie in it, or hold it."""
    ones, others = [*_regions().get(place, ())], _regions().get(region, ())
    for code in _cities().get(place, ()):
        _, _, state, country = _airports()[code]
        ones += _regions().get(split_words(state), [country])
    return any(one in (other, other[:2]) or other == one[:2] for one in ones for other in others)


@word_cache(4_096)
def other_names(value: str, topic: str) -> tuple[Phrase, ...]:
    """Return the codes and names that stand for the same place, language or currency as `value`."""
    code = _CODE.fullmatch(value)
    if code and (topic == "language" or _LOCALE.fullmatch(value)):
        name = _iso_codes()["languages"].get(code[1].lower(), "")
        return (split_words(name.split(" (")[0].removeprefix("Modern ")),) if name else ()
    if code and topic == "currency" and (name := _iso_codes()["currencies"].get(value.upper())):
        return (split_words(name), ("pound",), ("sterling",)) if value == "GBP" else (split_words(name),)
    return _place_names(value) if topic == "place" else ()


def _place_names(value: str) -> tuple[Phrase, ...]:
    if "/" in value:  # a time zone
        return (split_words(value.rpartition("/")[2]),)
    words = split_words(value)
    names = _airport_names(value) if _CODE.fullmatch(value) else []
    names += [other for code in sorted(_regions().get(words, ())) for other in _region_names()[code] if other != words]
    if words in _cities():
        areas = [code for airport, (area, city) in _areas().items() if city == words for code in (airport, area)]
        names += [(code.lower(),) for code in sorted({*_cities()[words], *areas})]
        names += [words[1:]] if words[0] in ("las", "los") else []
        initials = [word[0] for word in words]
        names += [("".join(initials),), tuple(initials)] if len(words) > 1 else []
    return tuple(filter(None, names))
