"""Find times of day."""

import re
from collections.abc import Iterable, Mapping
from datetime import time

from worthasking.language.numbers import Number
from worthasking.language.words import Mention, Words, word_set

Time = Mention[time]

_CLOCK = re.compile(r"([0-9]{1,2})([:.])([0-5][0-9])(?::([0-5][0-9]))?")
_NAMED_HOURS = {"noon": 12, "midday": 12, "midnight": 0}
_PERIODS = word_set("am pm morning afternoon evening night tonight")
_LEADS_TO_A_TIME = word_set("at around by until till before after")
_AFTER_AN_HOUR = word_set("on at in for and or to please if is then today tomorrow this next sharp i with from instead")
_DIRECTION_OF = {"past": 1, "after": 1, "to": -1, "till": -1, "before": -1}
_MINUTES_IN = {"half": 30, "quarter": 15}


def find_times(text: Words, numbers: Iterable[Number]) -> list[Time]:
    number_at = {number.first: number for number in numbers}
    found: list[Time] = []
    for index, word in enumerate(text.words):
        if found and index < found[-1].stop:
            continue
        starts = index in number_at or word[:1].isdigit() or word in _NAMED_HOURS or word in _MINUTES_IN
        if starts and (mention := _time_at(text, number_at, index)):
            found.append(mention)
    return found


def _time_at(text: Words, numbers: Mapping[int, Number], index: int) -> Time | None:
    if mention := _past_or_to(text, numbers, index):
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
    return Mention(index, index + 1, (max(earlier),)) if earlier else mention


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
        return Mention(first, stop, (_time(_NAMED_HOURS[word], shift_minutes),))
    if match := _CLOCK.fullmatch(word):
        hour, minute, second, is_sure = int(match[1]), int(match[3]), int(match[4] or 0), match[2] == ":"
    elif number and not number.unit and word not in ("a", "an") and number.values[0] in range(24):
        hour, stop = int(number.values[0]), number.stop
        minutes = numbers.get(stop) if text.joined(stop) and (word.isalpha() or text.gaps[stop] != "-") else None
        if minutes and not minutes.unit and minutes.values[0] in range(10, 60):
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
    if weak and not (ends_phrase and (text.before(first) in _LEADS_TO_A_TIME or stop - first == len(text.words))):
        return None
    if (hour, period) == (12, "morning") and shift_minutes < 0:  # "quarter to 12 in the morning" is before noon
        period = "pm"
    hours = _hours(hour, period, is_24_hour=word.startswith("0"))
    values = tuple(_time(each, minute + shift_minutes, second) for each in hours)
    return Mention(first, stop, values, ambiguous=len(values) > 1, weak=weak)


def _period(text: Words, first: int, stop: int) -> tuple[int, int, str]:
    """Widen a span over "pm", "in the evening" or a leading "morning", and return that word."""
    for lead in ((), ("in", "the"), ("at",), ("this",), ("in",), ("tomorrow",)):
        end = stop + len(lead)
        if text.joined(end) in _PERIODS and tuple(text.words[stop:end]) == lead:
            if not lead and text.words[end] == "night":  # "1 night"
                break
            keeps_the_day = "tomorrow" in lead or text.words[end] == "tonight"
            return first, stop if keeps_the_day else end + 1, text.words[end]
    if text.joined(stop) in _NAMED_HOURS and text.words[stop - 1] in ("12", "twelve", "12:00"):
        return first, stop + 1, "am" if text.words[stop] == "midnight" else "pm"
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
