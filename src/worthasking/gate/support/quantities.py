"""Find a number, a date or a time in a passage, however it was spelt."""

import calendar
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import Any

from worthasking.gate.support.conversation import Passage
from worthasking.gate.support.profile import FUNCTION_WORDS, Profile
from worthasking.gate.support.spans import Span
from worthasking.language import CURRENCIES, Quantity, Text, convert_unit, split_words, word_set
from worthasking.language.dates import MONTH_NAMES
from worthasking.replies.lexicon import stem

_NUMERAL = re.compile(r"-?(?:0|[1-9]\d{0,17})(?:\.\d{1,17})?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:|$)")
_LOOKS_BACK = word_set("since was were did last ago had past history previous ordered bought paid made placed sent")
_PARTNER = r"my (?:wife|husband|partner|friend|girlfriend|boyfriend|colleague|son|daughter|mom|mum|dad)\b"
_COMPANY = re.compile(
    rf"\b(?P<alone>(?:just|only) (?:for )?(?:me|myself)\b(?! and))|\b(?:me|myself) and {_PARTNER}(?!,| and)"
    rf"|(?<!, )(?<!and )\b{_PARTNER} and (?:I|me)\b",
    re.IGNORECASE,
)
_SAME_MEASURE = {"night": "day", "pound": "lb"}
_EARLIEST_LIKELY_HOUR = 5


@dataclass(frozen=True)
class Moment:
    """A value that is a day, a time of day, or both."""

    day: date | None
    clock: time | None


def as_number(value: Any) -> float | None:
    """Return the number that a value is or spells. "007" spells none: its digits must match as they stand."""
    if isinstance(value, str):
        return (float(value) if "." in value else int(value)) if _NUMERAL.fullmatch(value) else None
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None


@lru_cache(maxsize=1_024)
def as_moment(value: str, today: date | None) -> Moment | None:
    """Return the day and time that a whole value spells, if it does."""
    if len(value) > 40 or not any(character.isdigit() for character in value):
        return None
    if _ISO_DATE.match(value):
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            return None
        is_whole_day = moment.time() in (time.min, time(23, 59), time(23, 59, 59))
        return Moment(moment.date(), None if is_whole_day else moment.time())
    text = Text(value, today)
    days = [mention for mention in text.dates if mention.values and not mention.weak]
    clocks = [mention for mention in text.times if mention.values and not mention.weak]
    rest = set(range(len(text.words))).difference(
        *(range(each.first, each.stop) for found in (days, clocks) for each in found)
    )
    if len(days) > 1 or len(clocks) > 1 or any(text.words[index] not in ("at", "on") for index in rest):
        return None
    clock = clocks[0].values[0] if clocks else None
    if clocks and clocks[0].ambiguous:  # in an argument, "07:30" is on the 24-hour clock
        clock = min(clocks[0].values) if not re.search(r"\b12:", value) else max(clocks[0].values)
    return Moment(days[0].values[0] if days else None, clock)


def number_view(profile: Profile) -> Hashable:
    """Return all that `numbers_in` takes from an argument."""
    special = frozenset({"month", "year"}.intersection(profile.words))
    return profile.unit, special, profile.words[-1:] == ("timeout",), _counts_people(profile)


def _counts_people(profile: Profile) -> bool:
    return profile.cues.get(stem("people"), 0) >= 0.7


def numbers_in(passage: Passage, profile: Profile) -> Iterator[tuple[float, Span]]:
    """Yield each number of a passage, in the argument's own unit, with its span."""
    text = passage.text
    for mention in text.numbers:
        needs_cue = mention.weak or mention.unit == "ordinal" or _is_pronoun(text, mention)
        for amount, is_converted in _readings(mention, profile, text):
            unit = profile.unit if is_converted and profile.unit else mention.unit
            yield amount, Span(passage, mention.first, mention.stop, needs_cue=needs_cue, unit=unit)
    if profile.unit in ("minute", "hour"):
        yield from _lengths_of_ranges(passage, profile.unit)
    if "month" in profile.words:
        for month, name in enumerate(MONTH_NAMES, 1):
            for first in text.positions.get(name, ()):
                is_verb = name == "may" and text.typed[first] != "May"
                yield month, Span(passage, first, first + 1, needs_cue=is_verb, unit="month")
    if _counts_people(profile) and (match := _COMPANY.search(text.raw)):
        first = len(split_words(text.raw[: match.start()]))
        stop = first + len(split_words(match[0]))
        yield 1 if match["alone"] else 2, Span(passage, first, stop, exact=False, unit="people")
    if "year" in profile.words:
        for day in text.dates:
            if day.values and str(day.values[0].year) in text.quote(day.first, day.stop):
                yield day.values[0].year, Span(passage, day.first, day.stop, unit="year")
        for step, word in ((0, "this"), (-1, "last"), (1, "next")):
            for first in text.find((word, "year")) if text.today else ():
                yield text.today.year + step, Span(passage, first, first + 2, unit="year")  # type: ignore[union-attr]


def _lengths_of_ranges(passage: Passage, unit: str) -> Iterator[tuple[float, Span]]:
    """Yield the 60 minutes of "from 3 to 4pm"."""
    for start, end in pairwise(passage.text.times):
        if passage.text.range_end(start.stop) == end.first:
            begins, ends = (each.values[0].hour * 60 + each.values[0].minute for each in (start, end))
            minutes = (ends - begins) % (720 if start.ambiguous or end.ambiguous else 1_440)
            yield minutes / (60 if unit == "hour" else 1), Span(passage, end.first, end.stop, exact=False, unit=unit)


def _is_pronoun(text: Text, mention: Quantity[int | float]) -> bool:
    """Tell "find me one" and "one that is cheap" from "a table for one"."""
    following = text.joined(mention.stop)
    if text.quote(mention.first, mention.stop).lower() != "one" or (following and following not in FUNCTION_WORDS):
        return False
    before = text.words[max(mention.first - 2, 0) : mention.first]
    is_sought = not {"search", "searching", "look", "looking"}.isdisjoint(before)
    return is_sought or (bool(before) and before[-1] not in ("for", "just", "only", "is", "be"))


def _readings(mention: Quantity[int | float], profile: Profile, text: Text) -> Iterator[tuple[float, bool]]:
    amount, said, wanted = mention.values[0], mention.unit, profile.unit
    if said == "year" and text.today and text.at(mention.stop) in ("ago", "back") and "year" in profile.words:
        yield text.today.year - amount, True
    elif (said == "cents") != (wanted == "cents"):
        yield round(amount * 100) if wanted == "cents" else amount / 100, True
    elif (converted := convert_unit(amount, said, "day" if wanted == "night" else wanted)) is not None:
        yield converted, True
    elif (said, wanted) == ("year", "month"):
        yield amount * 12, True
    elif said == "percent":
        yield from ((amount, False), (amount / 100, False))
    elif text.at(mention.stop) in ("w", "s", "west", "south") and isinstance(amount, float):
        yield -amount, False
    elif not said or not wanted or said == "ordinal" or {said, wanted} <= CURRENCIES | {"pound"}:
        yield amount, False
    elif _SAME_MEASURE.get(said, said) == _SAME_MEASURE.get(wanted, wanted):
        yield amount, True
    if not wanted and (seconds := convert_unit(amount, said, "second")) and profile.words[-1:] == ("timeout",):
        yield seconds, False


def days_in(passage: Passage) -> Iterator[tuple[date, Span]]:
    """Yield each day that a passage may mean. Only a first reading that has no rival is exact."""
    text = passage.text
    looks_back = not _LOOKS_BACK.isdisjoint(text.positions)
    for mention in text.dates:
        # A model that turns "March 8th" into last year's has made a mistake, unless the talk is of the past.
        for rank, day in enumerate(mention.values if mention.ambiguous or looks_back else mention.values[:1]):
            yield (
                day,
                Span(passage, mention.first, mention.stop, exact=not rank and not mention.ambiguous, form="moment"),
            )
    yield from _ends_of_periods(passage)


def _ends_of_periods(passage: Passage) -> Iterator[tuple[date, Span]]:
    """Yield the first and last day of each "July 2022", "in 2021", "last month" and "past 7 days"."""
    text, today = passage.text, passage.text.today
    periods = []
    for number in text.numbers:
        amount, before = number.values[0], text.before(number.first)
        if isinstance(amount, int) and 1900 <= amount <= 2200 and not number.unit:
            month = MONTH_NAMES.index(before) + 1 if before in MONTH_NAMES else 0
            periods.append((number.first - bool(month), number.stop, _period(amount, month)))
        elif today and before in ("last", "past", "next") and (days := convert_unit(amount, number.unit, "day")):
            length = timedelta(min(abs(days), 36_500))
            periods.append(
                (number.first - 1, number.stop, (today, today + length if before == "next" else today - length))
            )
    for step, word in ((0, "this"), (-1, "last"), (1, "next")):
        for first in text.positions.get(word, ()) if today else ():
            assert today
            if text.at(first + 1) in ("month", "year") and text.at(first - 1) != "of":
                year, month = divmod(today.year * 12 + today.month - 1 + step, 12)
                ends = _period(year, month + 1) if text.at(first + 1) == "month" else _period(today.year + step, 0)
                periods.append((first, first + 2, ends))
    for first, stop, ends in periods:
        for day in ends:
            yield day, Span(passage, first, stop, exact=False, form="period")


def _period(year: int, month: int) -> tuple[date, date]:
    return date(year, month or 1, 1), date(year, month or 12, calendar.monthrange(year, month or 12)[1])


def times_in(passage: Passage) -> Iterator[tuple[time, Span]]:
    for mention in passage.text.times:
        # Nobody who says "at 3" means three in the morning.
        for clock in (each for each in mention.values if not mention.ambiguous or each.hour >= _EARLIEST_LIKELY_HOUR):
            yield clock, Span(passage, mention.first, mention.stop, exact=not mention.ambiguous, form="moment")
