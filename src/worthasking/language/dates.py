"""Find dates. Relative ones count from a given day, never from the clock."""

import re
from calendar import monthrange
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, timedelta

from worthasking.language.lexicon import word_set
from worthasking.language.numbers import Number
from worthasking.language.words import Quantity, Words, fold

Date = Quantity[date]

MONTH_NAMES = "january february march april may june july august september october november december".split()  # noqa: SIM905
_DAY_NAMES = "monday tuesday wednesday thursday friday saturday sunday"
MONTHS = {name[:n]: number for number, name in enumerate(MONTH_NAMES, 1) for n in (3, 9)} | {"sept": 9}
WEEKDAYS = {name[:n]: number for number, name in enumerate(_DAY_NAMES.split()) for n in (3, 9)}
WEEKDAYS |= {"tues": 1, "weds": 2, "thur": 3, "thurs": 3}
_DAYS_AHEAD = {"today": 0, "tonight": 0, "tomorrow": 1, "tomorrows": 1, "todays": 0, "tmrw": 1, "yesterday": -1}
_DAYS_AHEAD |= dict.fromkeys(("tomorow", "tommorow", "tommorrow"), 1)
_STEP_OF = {"this": 0, "the": 0, "current": 0, "next": 1, "following": 1, "last": -1, "previous": -1}
_DAYS_IN = {"day": 1, "week": 7}
_PERIOD_WORDS = {*MONTH_NAMES, "week", "weekend", "month", "quarter", "year"}
_AFTER_A_DAY = word_set(
    """at in on for from to and or please if is would works then instead with by so but as until till through i we of
    available free ok okay fine"""
)
_NUMERIC = re.compile(r"([0-9]{1,4})([-/.])([0-9]{1,2})(?:\2([0-9]{1,4}))?")
_UNSPACED_PARTS = [{*map(fold, signs)} for signs in ("年년", "月월", "日号號일")]
_STARTERS = MONTHS.keys() | WEEKDAYS.keys() | _DAYS_AHEAD.keys()


def find_dates(text: Words, numbers: Mapping[int, Number], today: date | None) -> list[Date]:
    finder = _Finder(text, numbers, today)
    found: list[Date] = []
    for index, word in enumerate(text.words):
        if found and index < found[-1].stop:
            continue
        if (word in _STARTERS or index in numbers or word[:1].isdigit()) and (mention := finder.at(index)):
            found.append(mention)
            if mention.values and not mention.weak and (end := finder.end_of_range(mention)):
                found.append(end)
            if len(found) > 1:
                found[-2] = finder.in_year_of_end(*found[-2:])
    return found


def find_periods(text: Words, numbers: Iterable[Number], today: date | None) -> list[Date]:
    """Find "July 2022", "in 2021" and "last month", each with its first and last day as values."""
    found: list[Date] = []
    for number in numbers:
        before = text.before(number.first)
        if _is_year(text.words[number.first]) and not number.unit:
            month = MONTHS.get(before, 0)
            ends = _months(int(number.values[0]), month or 1, 1 if month else 12)
            found.append(Quantity(number.first - bool(month), number.stop, ends))
    for index, word in enumerate(text.words if today else ()):
        before = text.before(index) if word in _PERIOD_WORDS else ""
        if today and before and (ends := _named_period(before, word, today)):
            found.append(Quantity(index - 1, index + 1, ends))
    return [period for period in found if len(period.values) == 2]


def _named_period(before: str, word: str, today: date) -> tuple[date, ...]:
    if word in MONTHS:
        is_meant = before in ("in", "for", "of", "during", "since")
        return _months(today.year, MONTHS[word], 1) if is_meant else ()
    if before not in _STEP_OF or before == "the":
        return ()
    step = _STEP_OF[before]
    if word in ("week", "weekend"):
        monday = 7 * step - today.weekday()
        return _shifted(today, monday + 5 * (word == "weekend"), monday + 6)
    length = {"month": 1, "quarter": 3, "year": 12}[word]
    return _months(today.year, ((today.month - 1) // length + step) * length + 1, length)


def _months(year: int, month: int, count: int) -> tuple[date, ...]:
    """Return the first and last day of `count` months within one year. `month` may run past either end of it."""
    year, month = divmod(year * 12 + month - 1, 12)
    return _valid((year, month + 1, 1), (year, month + count, monthrange(year, month + count)[1]))


def _shifted(today: date, *days: int) -> tuple[date, ...]:
    ordinals = dict.fromkeys(today.toordinal() + count for count in days)
    return tuple(date.fromordinal(ordinal) for ordinal in ordinals if 1 <= ordinal <= date.max.toordinal())


def _is_year(word: str) -> bool:
    return len(word) == 4 and word.isascii() and word.isdigit() and "1800" < word < "2200"


def _valid(*candidates: tuple[int, int, int]) -> tuple[date, ...]:
    days = []
    for year, month, day in dict.fromkeys(candidates):
        with suppress(ValueError, OverflowError):
            days.append(date(year, month, day))
    return tuple(days)


class _Finder:
    def __init__(self, text: Words, numbers: Mapping[int, Number], today: date | None) -> None:
        self.text, self.numbers, self.today = text, numbers, today

    def at(self, index: int) -> Date | None:
        word = self.text.words[index]
        if word in _DAYS_AHEAD:
            return self._named_day(index)
        if word in WEEKDAYS:
            return self._weekday(index)
        return self._start_of_range(index) or self._calendar_date(index) or self._offset(index)

    def _start_of_range(self, index: int) -> Date | None:
        """Read the 5 of "5-8 March"."""
        number = self._day_number(index)
        other = self.text.range_end(number.stop) if number else None
        end = None if other is None else self._day_first(other)
        if not number or not end or end.weak or not end.values or number.values[0] >= end.values[0].day:
            return None
        return Quantity(index, number.stop, tuple(day.replace(day=int(number.values[0])) for day in end.values))

    def end_of_range(self, start: Date) -> Date | None:
        """Read the 8 of "March 5-8", and the Friday of "next Monday through Friday"."""
        index = self.text.range_end(start.stop)
        if index is not None and self.text.at(start.stop) != "to" and (last := self._weekday_after(start, index)):
            return last
        number = None if index is None else self._day_number(index)
        if not number or number.values[0] <= start.values[0].day or self.text.at(start.first) not in MONTHS:
            return None
        if _is_year(self.text.at(number.stop)):
            return self._with_year(number.first, number.stop, start.values[0].month, int(number.values[0]))
        following = self.text.joined(number.stop)
        if (following and following not in _AFTER_A_DAY) or following == "of":
            return None
        days = _valid(*((day.year, day.month, int(number.values[0])) for day in start.values))
        return Quantity(number.first, number.stop, days)

    def in_year_of_end(self, start: Date, end: Date) -> Date:
        """Give the start of "April 3 to May 5, 2023" the year that only the end names."""
        text, words = self.text, self.text.words[start.first : start.stop]
        is_between = text.at(start.stop) == "and" and text.before(start.first) == "between"
        is_range = (is_between and end.first == start.stop + 1) or text.range_end(start.stop) == end.first
        lacks_year = not MONTHS.keys().isdisjoint(words) and not _is_year(words[-1]) and words[-1] != "year"
        if not (is_range and lacks_year and start.values and end.values and _is_year(text.at(end.stop - 1))):
            return start
        first, last = start.values[0], end.values[0]
        year = last.year - ((first.month, first.day) > (last.month, last.day))
        return Quantity(start.first, start.stop, _valid((year, first.month, first.day)))

    def _weekday_after(self, start: Date, index: int) -> Date | None:
        alone = self._weekday(index) if self.text.at(index) in WEEKDAYS else None
        if alone is None or alone.stop > index + 1 or start.values[0].year == date.max.year:
            return None
        weekday = WEEKDAYS[self.text.words[index]]
        days = tuple(day + timedelta((weekday - day.weekday()) % 7 or 7) for day in start.values)
        return Quantity(index, index + 1, days, start.ambiguous)

    def _calendar_date(self, index: int) -> Date | None:
        if self.text.at(index) in MONTHS:
            return self._month_first(index)
        return self._numeric(index) or self._unspaced(index) or self._day_first(index)

    def _unspaced(self, first: int) -> Date | None:
        """Read "2023年4月5日" and "4월 5일"."""
        parts, stop = [], first
        for signs in _UNSPACED_PARTS:
            if (number := self.numbers.get(stop)) and self.text.at(number.stop) in signs:
                parts.append(int(number.values[0]))
                stop = number.stop + 1
            elif parts:
                return None
        if len(parts) < 2:
            return None
        year, month, day = [0, *parts][-3:]
        return Quantity(first, stop, _valid((year, month, day)) if year else self._in_any_year(month, day))

    def _ahead(self, *days: int) -> tuple[date, ...]:
        return _shifted(self.today, *days) if self.today else ()

    def _in_month(self, months_ahead: int, day: int) -> tuple[date, ...]:
        if self.today is None:
            return ()
        year, month = divmod(self.today.year * 12 + self.today.month - 1 + months_ahead, 12)
        return _valid((year, month + 1, day))

    def _in_any_year(self, month: int, day: int) -> tuple[date, ...]:
        """The coming one, then the latest past one."""
        if self.today is None:
            return ()
        year = self.today.year + ((month, day) < (self.today.month, self.today.day))
        return _valid((year, month, day), (year - 1, month, day))

    def _named_day(self, index: int) -> Date:
        days, first = _DAYS_AHEAD[self.text.words[index]], index
        if self.text.at(index - 2) == "day" and (self.text.at(index - 1), days) in (("after", 1), ("before", -1)):
            days, first = days * 2, index - 2
        return Quantity(first, index + 1, self._ahead(days))

    def _weekday(self, index: int) -> Date | None:
        text, weekday = self.text, WEEKDAYS[self.text.words[index]]
        after = index + 1 + (text.at(index + 1) == "the")
        if (dated := self._calendar_date(after)) and "." not in text.gaps[index + 1]:
            agreeing = tuple(day for day in dated.values if day.weekday() == weekday)
            ambiguous = not agreeing or (dated.ambiguous and len(agreeing) > 1)
            if agreeing and self.today and not dated.ambiguous:  # a wrong weekday may fit the date of a year ago
                ambiguous = abs(agreeing[0] - self.today) > abs(dated.values[0] - self.today)
            return Quantity(index, dated.stop, agreeing or dated.values, ambiguous)
        first, stop, before = index, index + 1, text.before(index)
        in_this_week = weekday - (self.today.weekday() if self.today else 0)
        coming = in_this_week % 7
        after = stop + (text.at(stop) == "of")
        if text.at(after) in _STEP_OF and text.at(after + 1) == "week":
            return Quantity(first, after + 2, self._ahead(in_this_week + 7 * _STEP_OF[text.at(after)]))
        start = index - 1 - (before == "on")
        if text.at(start) in ("week", "weeks") and text.at(start - 1) in _STEP_OF:
            return Quantity(start - 1, stop, self._ahead(in_this_week + 7 * _STEP_OF[text.at(start - 1)]))
        if text.words[stop : stop + 2] == ["after", "next"]:
            return Quantity(first, stop + 2, self._ahead((coming or 7) + 7, in_this_week + 14), ambiguous=True)
        if before == "next":
            # Said on a Monday, "next Friday" is in 4 days to some people and in 11 to others.
            return Quantity(first - 1, stop, self._ahead(in_this_week + 7, coming or 7), ambiguous=in_this_week > 1)
        if before in ("last", "past"):
            days = self._ahead(coming - 7, in_this_week - 7)
            return Quantity(first - 1, stop, days, ambiguous=in_this_week < -1)
        if before in ("this", "coming"):
            return Quantity(first - 1, stop, self._ahead(coming or 7 * (before == "coming")))
        weak = text.words[index] in ("sat", "sun", "wed", "mon") and before != "on"
        return Quantity(first, stop, self._ahead(coming, coming or 7, coming - 7), ambiguous=not coming, weak=weak)

    def _day_number(self, index: int) -> Number | None:
        number = self.numbers.get(index)
        is_a_day = number and number.unit in ("", "ordinal") and not number.weak and number.values[0] in range(1, 32)
        return number if is_a_day else None

    def _month_first(self, index: int) -> Date | None:
        text = self.text
        day = self._day_number(index + 1 + (text.at(index + 1) == "the"))
        if day is None or text.gaps[index + 1].strip() not in ("", ".", "-") or text.joined(day.stop) in ("am", "pm"):
            return None
        return self._with_year(index, day.stop, MONTHS[text.words[index]], int(day.values[0]))

    def _day_first(self, index: int) -> Date | None:
        text, number = self.text, self._day_number(index)
        if number is None:
            return None
        day, stop = int(number.values[0]), number.stop + (text.joined(number.stop) == "day")
        after = stop + (text.joined(stop) == "of")
        if text.joined(after) in MONTHS and not (text.at(after) == "may" and text.at(after + 1) in ("be", "i", "do")):
            return self._with_year(index, after + 1, MONTHS[text.words[after]], day)
        if number.unit != "ordinal":
            return None
        if text.at(after) in _STEP_OF and text.at(after + 1) == "month":
            return Quantity(index, after + 2, self._in_month(_STEP_OF[text.at(after)], day))
        in_digits = text.words[index][0].isdigit()
        following = text.joined(stop)
        if following and following not in _AFTER_A_DAY and not self._day_number(stop):
            return None  # "the 3rd floor"
        if not in_digits and text.before(index) != "the":
            return None
        passed = self.today is not None and day < self.today.day
        return Quantity(index, stop, self._in_month(passed, day) + self._in_month(passed - 1, day), weak=True)

    def _with_year(self, first: int, stop: int, month: int, day: int) -> Date:
        text = self.text
        after = stop + (text.at(stop) in ("of", "in"))
        year = text.at(after)
        if _is_year(year):
            return Quantity(first, after + 1, _valid((int(year), month, day)))
        if year in _STEP_OF and text.at(after + 1) == "year":
            days = _valid((self.today.year + _STEP_OF[year], month, day)) if self.today else ()
            return Quantity(first, after + 2, days)
        return Quantity(first, stop, self._in_any_year(month, day))

    def _numeric(self, index: int) -> Date | None:
        match = _NUMERIC.fullmatch(self.text.at(index))
        if match is None:
            return None
        left, separator, middle, right = match.groups()
        a, b = int(left), int(middle)
        if right is None:
            orders = [self._in_any_year(a, b), self._in_any_year(b, a)] if separator == "/" else []
            days = tuple(dict.fromkeys(day for order in orders for day in order))
            return Quantity(index, index + 1, days, all(orders) and a != b, weak=True) if days else None
        if len(left) == 4:
            return Quantity(index, index + 1, _valid((a, b, int(right))))
        if len(right) != 4 and (len(right) != 2 or separator == "."):
            return None
        year = int(right) if len(right) == 4 else 1969 + (int(right) - 69) % 100
        days = _valid((year, a, b), (year, b, a))
        return Quantity(index, index + 1, days, ambiguous=len(days) > 1) if days else None

    def _offset(self, index: int) -> Date | None:
        """Read "in 3 days", "two weeks ago" and "a week from Friday"."""
        text, number = self.text, self.numbers.get(index)
        if number is None or number.unit not in _DAYS_IN or not isinstance(count := number.values[0], int):
            return None
        days, link, base = count * _DAYS_IN[number.unit], text.joined(number.stop), number.stop + 1
        if link == "ago":
            return Quantity(index, base, self._ahead(-days), weak=True)
        if link in ("from", "after", "before", "on"):
            days = -days if link == "before" else days
            base += text.at(base) in ("next", "this", "the")
            if text.at(base) == "now":
                return Quantity(index, base + 1, self._ahead(days), weak=True)
            is_offset = text.at(base) in _DAYS_AHEAD or (text.at(base) in WEEKDAYS and number.unit == "week")
            # "3 days from March 8th" and "for a week from tomorrow" are stays that start on that day.
            if is_offset and text.before(index) != "for" and (start := self.at(base)) and self.today:
                since = [(day - self.today) // timedelta(days=1) + days for day in start.values]
                return Quantity(index, start.stop, self._ahead(*since), start.ambiguous, weak=True)
        if text.before(index) == "in":
            return Quantity(index - 1, number.stop, self._ahead(days), weak=True)
        return None
