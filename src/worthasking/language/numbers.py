"""Find numbers, in digits or words, with their units."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal

from text_to_num import find_numbers as find_spelled_numbers

from worthasking.language.words import Mention, Words, word_set

Number = Mention[int | float]

_MAX_DIGITS = 40
_SCALES = {
    "hundred": 100,
    "thousand": 1_000,
    "k": 1_000,
    "grand": 1_000,
    "million": 10**6,
    "billion": 10**9,
    "dozen": 12,
}
_SPELLED = word_set(
    """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
    eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million billion first
    second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth fifteenth
    sixteenth seventeenth eighteenth nineteenth twentieth thirtieth"""
)
_NAMED: dict[str, int | float] = {"couple": 2, "pair": 2, "dozen": 12, "once": 1, "twice": 2, "single": 1, "half": 0.5}
_STARTERS = _SPELLED | _NAMED.keys() | {"a", "an"}
_POINTS_AT_A_THING = word_set(
    "the that this which any either another other each every no some cheap cheaper cheapest good new last next same"
)
_UNIT_OF = {
    spelling: spellings.split()[0]
    for spellings in (
        *("second seconds sec secs s", "minute minutes min mins", "hour hours hr hrs h", "day days", "night nights"),
        *("week weeks", "month months", "year years yr yrs", "millisecond milliseconds ms", "percent"),
        *("usd dollar dollars buck bucks", "eur euro euros", "gbp quid", "jpy yen", "inr rupee rupees"),
        *("km kilometer kilometers kilometre kilometres", "m meter meters metre metres", "cm", "mm", "mile miles mi"),
        *("ft foot feet", "inch inches", "kg kilo kilos kilogram kilograms", "g gram grams", "lb lbs", "oz"),
        *("mg milligram milligrams", "mcg microgram micrograms ug", "cents cent"),
        *("pound pounds", "l liter liters litre litres", "ml", "kb", "mb", "gb", "tb", "degree degrees"),
    )
    for spelling in spellings.split()
}
_CURRENCY_OF = {"$": "usd", "€": "eur", "£": "gbp", "¥": "jpy", "₹": "inr"}
CURRENCIES = frozenset(_CURRENCY_OF.values())
_MEASURES = (
    {"millisecond": 1, "second": 1_000, "minute": 60_000, "hour": 3_600_000, "day": 86_400_000, "week": 604_800_000},
    {"mcg": 1, "mg": 10**3, "g": 10**6, "kg": 10**9},
    {"mm": 1, "cm": 10, "m": 10**3, "km": 10**6},
    {"ml": 1, "l": 10**3},
)
_ORDINAL = re.compile(r"([0-9]{1,9})(?:st|nd|rd|th)")
_PLAIN = re.compile(r"[0-9]*\.?[0-9]+|[0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?")
_DECIMAL_COMMA = re.compile(r"[0-9]{1,3}(?:\.[0-9]{3})+,[0-9]+|[0-9]+,[0-9]{1,2}")
_MINUS = re.compile(r"(?:^|[\s(\[=:,])[-−][$€£]?$")


def convert_unit(amount: float, unit: str, to_unit: str) -> float | None:
    """Return `amount` of `unit` in `to_unit`, or `None` unless both measure time or the same metric quantity."""
    return next((amount * each[unit] / each[to_unit] for each in _MEASURES if unit in each and to_unit in each), None)


def unit_named(word: str) -> str:
    """Return the unit that `word` spells ("mins" gives "minute"), or ""."""
    return _UNIT_OF.get(word, "")


def find_numbers(text: Words) -> list[Number]:
    found: list[Number] = []
    taken = 0
    for index, word in enumerate(text.words):
        if index < taken or not (word in _STARTERS or word[:1].isdigit() or word[:1] == "."):
            continue
        for number in list(_numbers_at(text, index)):
            found.append(_completed(text, number))
            taken = found[-1].stop
    return found


def _numbers_at(text: Words, index: int) -> Iterator[Number]:
    word, following = text.words[index], text.joined(index + 1)
    if word in ("a", "an"):
        if following and following not in _NAMED and following not in _SCALES and following not in _SPELLED:
            yield Mention(index, index + 1, (1,), weak=following not in _UNIT_OF or following == "second")
    elif word == "half" and following in ("a", "an"):
        is_dozen = text.joined(index + 2) == "dozen"
        yield Mention(index, index + 2 + is_dozen, (6 if is_dozen else 0.5,))
    elif word in _NAMED:
        stop = index + 1 + (following == "of" and text.joined(index + 2) in _UNIT_OF)
        yield Mention(index, stop, (_NAMED[word],), weak=word in ("once", "single", "half"))
    elif word in _SPELLED:
        yield from _spelled(text, index)
    elif len(word) <= _MAX_DIGITS and not (text.gaps[index] == "-" and text.at(index - 1).isalpha()):  # not "A-12"
        yield from _digits(text, index)


def _digits(text: Words, index: int) -> Iterator[Number]:
    word = text.words[index]
    if ordinal := _ORDINAL.fullmatch(word):
        yield Mention(index, index + 1, (int(ordinal[1]),), unit="ordinal")
        return
    is_plain = bool(_PLAIN.fullmatch(word))
    if not is_plain and not _DECIMAL_COMMA.fullmatch(word):
        return
    amount = Decimal(word.replace(",", "") if is_plain else word.replace(".", "").replace(",", "."))
    scale = _SCALES.get(text.joined(index + 1), 1)
    gap = text.gaps[index][-3:]
    if (_MINUS.search(gap) and (index == 0 or gap[0] not in "-−")) or text.before(index) in ("minus", "negative"):
        scale = -scale
    value = int(amount) * scale if amount == amount.to_integral_value() else _simplest(float(amount * scale))
    yield Mention(index, index + 1 + (abs(scale) > 1), (value,), ambiguous=not is_plain)


@dataclass(slots=True)
class _Token:
    """A word, as text2num wants it."""

    word: str

    def text(self) -> str:
        return self.word

    def nt_separated(self, previous: object) -> bool:
        return False

    def not_a_number_part(self) -> bool:
        return False


def _spelled(text: Words, first: int) -> Iterator[Number]:
    """Yield the first number in the run of number words that starts at `first`."""
    stop = first + 1
    while stop < first + 24 and (
        (word := text.joined(stop)) in _SPELLED
        or word == "point"
        or (word == "and" and text.words[stop - 1] in _SCALES)
    ):
        stop += 1
    for match in find_spelled_numbers([_Token(word) for word in text.words[first:stop]], "en", 0)[:1]:
        start, end, value = first + match.start, first + match.end, _simplest(match.value)
        if text.joined(end) == "dozen":
            end, value = end + 1, value * 12
        if text.before(start) in ("minus", "negative"):
            value = -value
        before = text.before(start)
        is_pronoun = (
            text.words[start:end] == ["one"]
            and text.joined(end) not in _UNIT_OF
            and (before in _POINTS_AT_A_THING or (before and text.before(start - 1) in ("the", "a", "that", "this")))
        )
        is_one_way = text.words[start:end] == ["one"] and text.joined(end) in ("way", "moment", "sec", "second")
        unit = "ordinal" if match.is_ordinal else ""
        yield Mention(start, end, (value,), weak=bool(is_pronoun or is_one_way), unit=unit)


def _completed(text: Words, number: Number) -> Number:
    """Add "and a half" and the unit."""
    if number.unit:
        return number
    stop, value = number.stop, number.values[0]
    if text.words[stop : stop + 3] == ["and", "a", "half"]:
        stop, value = stop + 3, value + 0.5
    after = text.gaps[stop].lstrip(" ")[:1]
    unit = _CURRENCY_OF.get(text.gaps[number.first].rstrip(" ")[-1:]) or _CURRENCY_OF.get(after, "")
    if after == "%":
        unit = "percent"
    elif text.joined(stop) in _UNIT_OF:
        unit, stop = _UNIT_OF[text.words[stop]], stop + 1
        if text.words[stop : stop + 3] == ["and", "a", "half"]:
            stop, value = stop + 3, value + 0.5
    return replace(number, stop=stop, values=(value,), unit=unit) if unit or stop != number.stop else number


def _simplest(value: float) -> int | float:
    return int(value) if value.is_integer() else value
