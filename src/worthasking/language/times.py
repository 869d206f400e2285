"""Find times of day, and the zones that they are in."""

import re
from collections.abc import Mapping
from datetime import time, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from worthasking.language.lexicon import word_set
from worthasking.language.numbers import Number
from worthasking.language.words import Phrase, Quantity, Words, fold, split_words

Time = Quantity[time]

_CLOCK = re.compile(r"([0-9]{1,2})([:.])([0-5][0-9])(?::([0-5][0-9]))?")
_NAMED_HOURS = {"noon": 12, "midday": 12, "midnight": 0}
_PERIODS = word_set("am pm morning afternoon evening night tonight")
_LEADS_TO_A_TIME = word_set("at around by until till before after")
_AFTER_AN_HOUR = word_set("on at in for and or to please if is then today tomorrow this next sharp i with from instead")
_DIRECTION_OF = {"past": 1, "after": 1, "to": -1, "till": -1, "before": -1}
_MINUTES_IN = {"half": 30, "quarter": 15}
_HOUR_SIGNS = {*map(fold, "点點時时시")}
_UNSPACED_PERIODS = {
    split_words(word): period
    for words, period in (("上午 早上 凌晨 午前 오전 아침", "am"), ("下午 晚上 中午 午後 오후 저녁", "pm"))
    for word in words.split()
}
_OFFSET = re.compile(r"([0-9]{1,2}):?([0-5][0-9])?")
_BARE_ZONES = word_set("pacific mountain central eastern zulu z utc")
_ZONE_NAMES = {
    "America/Los_Angeles": "pacific, pt, pst -8, pdt -7, california, san francisco, seattle, la, west coast",
    "America/Denver": "mountain, mt, mst -7, mdt -6",
    "America/Chicago": "central, ct, cst -6, cdt -5",
    "America/New_York": "eastern, et, est -5, edt -4, nyc, boston, east coast",
    "America/Anchorage": "alaska, akst -9, akdt -8",
    "Pacific/Honolulu": "hawaii, hst",
    "Europe/London": "uk, british, bst +1",
    "Europe/Paris": "central european, cet +1, cest +2, german, french",
    "Europe/Athens": "eastern european, eet +2, eest +3",
    "Asia/Kolkata": "india, indian, ist, delhi, mumbai",
    "Asia/Shanghai": "china, beijing",
    "Asia/Tokyo": "japan, jst",
    "Asia/Seoul": "korea, kst",
    "Asia/Singapore": "sgt",
    "Asia/Hong_Kong": "hkt",
    "Australia/Sydney": "aest +10, aedt +11",
    "Pacific/Auckland": "new zealand, nzst +12, nzdt +13",
    "UTC": "utc, gmt, z, zulu",
}


def find_times(text: Words, numbers: Mapping[int, Number]) -> list[Time]:
    found: list[Time] = []
    for index, word in enumerate(text.words):
        if found and index < found[-1].stop:
            continue
        starts = index in numbers or word[:1].isdigit() or word in _NAMED_HOURS or word in _MINUTES_IN
        if starts and (mention := _time_at(text, numbers, index)):
            found.append(mention)
    return found


def _time_at(text: Words, numbers: Mapping[int, Number], index: int) -> Time | None:
    if mention := _past_or_to(text, numbers, index) or _unspaced(text, numbers, index):
        return mention
    mention = _clock(text, numbers, index, index)
    if mention and not mention.ambiguous:
        return mention
    # In "3-4 pm", the start borrows its half of the day from the end.
    number, other = numbers.get(index), text.range_end(index + 1)
    end = None if other is None else _clock(text, numbers, other, other)
    if end is None or end.ambiguous or end.weak:
        return mention
    is_an_hour = number is not None and not number.unit and not number.weak and number.values[0] in range(1, 13)
    hours = _hours(int(number.values[0]), "", is_24_hour=False) if number and is_an_hour else ()
    earlier = [each for each in (mention.values if mention else map(time, hours)) if each < end.values[0]]
    return Quantity(index, index + 1, (max(earlier),)) if earlier else mention


def _unspaced(text: Words, numbers: Mapping[int, Number], index: int) -> Time | None:
    """Read "下午3点半" and "오후 3시 30분"."""
    number = numbers.get(index)
    if not number or text.at(number.stop) not in _HOUR_SIGNS or number.values[0] not in range(24):
        return None
    stop, minute = number.stop + 1, 0
    if text.at(stop) in ("半", fold("반")):
        stop, minute = stop + 1, 30
    elif (minutes := numbers.get(stop)) and minutes.values[0] in range(60) and not minutes.weak:
        stop, minute = minutes.stop, int(minutes.values[0])
    period = _UNSPACED_PERIODS.get(tuple(text.words_before(index, 2)), "")
    values = tuple(_time(hour, minute) for hour in _hours(int(number.values[0]), period, is_24_hour=False))
    return Quantity(index, stop, values, ambiguous=len(values) > 1, weak=not period)


def _past_or_to(text: Words, numbers: Mapping[int, Number], index: int) -> Time | None:
    """Read "half past 4" and "ten minutes to 5"."""
    number = numbers.get(index)
    if text.words[index] in _MINUTES_IN:
        minutes, link = _MINUTES_IN[text.words[index]], index + 1
    elif number and number.unit in ("", "minute") and number.values[0] in range(1, 30):
        minutes, link = int(number.values[0]), number.stop
        is_range = text.words[index].isdigit() or text.before(index) == "from" or minutes % 5
        if not number.unit and text.joined(link) != "past" and is_range:  # "5 to 7 pm"
            return None
    else:
        return None
    if text.joined(link) not in _DIRECTION_OF:
        return None
    return _clock(text, numbers, index, link + 1, minutes * _DIRECTION_OF[text.words[link]])


def _clock(text: Words, numbers: Mapping[int, Number], first: int, index: int, shift_minutes: int = 0) -> Time | None:
    word, number, stop = text.at(index), numbers.get(index), index + 1
    minute, second, is_sure = 0, 0, bool(shift_minutes)
    if word in _NAMED_HOURS:
        return Quantity(first, stop, (_time(_NAMED_HOURS[word], shift_minutes),))
    if match := _CLOCK.fullmatch(word):
        hour, minute, second, is_sure = int(match[1]), int(match[3]), int(match[4] or 0), match[2] == ":"
    elif number and not number.unit and word not in ("a", "an") and number.values[0] in range(24):
        hour, stop = int(number.values[0]), number.stop
        after = stop + (text.joined(stop) == "oh")
        minutes = numbers.get(after) if text.joined(after) and (word.isalpha() or text.gaps[stop] != "-") else None
        has_a_zero = after > stop or text.at(stop).startswith("0")  # "seven oh five", "7 05"
        if minutes and not minutes.unit and minutes.values[0] in range(0 if has_a_zero else 10, 60):
            minute, stop = int(minutes.values[0]), minutes.stop
    else:
        return None
    if text.joined(stop) == "oclock" or text.words[stop : stop + 2] == ["o", "clock"]:
        stop, is_sure = stop + 1 + (text.words[stop] == "o"), True
    first, stop, period = _period(text, first, stop)
    if hour > 23:
        return None
    weak = not is_sure and not period
    ends_phrase = not text.joined(stop) or text.words[stop] in _AFTER_AN_HOUR
    ends_phrase = ends_phrase or (weak and text.before(first) == "at" and zone_after(text, stop) is not None)
    if weak and not (ends_phrase and (text.before(first) in _LEADS_TO_A_TIME or stop - first == len(text.words))):
        return None
    if (hour, period) == (12, "morning") and shift_minutes < 0:  # "quarter to 12 in the morning" is before noon
        period = "pm"
    hours = _hours(hour, period, is_24_hour=word.startswith(("0", "12:")) or bool(second or "-" in text.at(index - 1)))
    values = tuple(_time(each, minute + shift_minutes, second) for each in hours)
    return Quantity(first, stop, values, ambiguous=len(values) > 1, weak=weak)


def _period(text: Words, first: int, stop: int) -> tuple[int, int, str]:
    """Widen a span over "pm", "in the evening" or a leading "morning", and return that word."""
    for lead in ((), ("in", "the"), ("at",), ("this",), ("in",), ("tomorrow",)):
        end = stop + len(lead)
        if text.joined(end) in _PERIODS and tuple(text.words[stop:end]) == lead:
            if not lead and text.words[end] == "night":  # "1 night"
                break
            keeps_the_day = "tomorrow" in lead or text.words[end] == "tonight"
            return first, stop if keeps_the_day else end + 1, text.words[end]
    start = first - 1 - (text.before(first) in ("at", "around"))
    ends_phrase = not text.joined(stop) or text.words[stop] in _AFTER_AN_HOUR or ":" in text.words[stop - 1]
    if text.at(start) in _PERIODS - {"am", "pm"} and text.joined(start + 1) and ends_phrase:
        return first if text.words[start] == "tonight" else start, stop, text.words[start]
    return first, stop, ""


def _hours(hour: int, period: str, is_24_hour: bool) -> tuple[int, ...]:
    if hour > 12 or hour == 0 or (is_24_hour and not period):
        return (hour,)
    if not period:
        return (hour, (hour + 12) % 24)
    if period in ("night", "tonight") and hour % 12 < 5:
        return (hour % 12,)
    return (hour % 12 + 12 * (period not in ("am", "morning")),)


def _time(hour: int, minutes: int, second: int = 0) -> time:
    return time(*divmod((hour * 60 + minutes) % 1_440, 60), second)


def zone_after(text: Words, stop: int) -> Quantity[tzinfo] | None:
    """Read the zone that follows a time: "Pacific", "(EST)", "Tokyo time", "UTC+2" or "-05:00".

    People write "EST" all year, so such a name has two readings: the clock in New York, and the offset that it spells.
    """
    if offset := _offset(text, stop, is_bare=True):
        return offset
    if stop >= len(text.words) or text.gaps[stop].strip(" (,"):
        return None
    first = stop + (text.words[stop] == "in")
    for end in range(min(first + 3, len(text.words)), first, -1):
        if (phrase := tuple(text.words[first:end])) not in _zones():
            continue
        name, hours, is_a_place = _zones()[phrase]
        end += text.joined(end) in ("standard", "daylight", "summer")
        says_time = text.joined(end) in ("time", "timezone")
        is_adjective = text.joined(end) and text.typed[end].istitle() and text.typed[first].istitle()  # "Central Park"
        if not says_time and (is_a_place or first > stop or is_adjective):
            return None
        if name == "UTC" and (offset := _offset(text, end, is_bare=False)):
            return Quantity(stop, offset.stop, offset.values)
        spelt = [timezone(timedelta(hours=int(hours)))] if hours else []
        return Quantity(stop, end + says_time, (ZoneInfo(name), *spelt))
    return None


def _offset(text: Words, index: int, is_bare: bool) -> Quantity[tzinfo] | None:
    match = _OFFSET.fullmatch(text.at(index))
    sign = {"+": 1, "-": -1, "−": -1}.get(text.gaps[index].strip(), 0) if match else 0
    is_range = is_bare and sign < 0 and text.at(index - 1).count(":") < 2 and "-" not in text.at(index - 2)
    if not match or not sign or is_range or int(match[1]) > 14 or (is_bare and not match[2]):
        return None
    return Quantity(index, index + 1, (timezone(sign * timedelta(hours=int(match[1]), minutes=int(match[2] or 0))),))


@cache
def _zones() -> dict[Phrase, tuple[str, str, bool]]:
    """For each name of a zone: its key, the hours that the name spells, and whether it needs "time" after it."""
    zones: dict[Phrase, tuple[str, str, bool]] = {}
    for key in sorted(key for key in available_timezones() if "/" in key and not key.startswith(("Etc", "US", "Can"))):
        zones[split_words(key.rpartition("/")[2])] = key, "", True
        zones[split_words(key)] = key, "", False
    for key, names in _ZONE_NAMES.items():
        for name, hours in re.findall(r"([a-z][a-z ]*[a-z]|z)(?: ([+-]\d+))?", names):
            is_a_zone = name in _BARE_ZONES or (len(name) < 5 and name.endswith("t"))
            zones[split_words(name)] = key, hours, not is_a_zone
    return zones
