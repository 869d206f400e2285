"""The source of a date or a time: said, returned, put together from both, or shifted by a length of time."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice
from typing import Any

from worthasking.caching import word_cache
from worthasking.check.context import Context, Leaf, Speech, found_in
from worthasking.check.findings import ABSENT, OWN_WORK, Evidence, Status
from worthasking.language import Mention, Text, convert_unit, unit_named, word_set
from worthasking.language.dates import MONTH_NAMES
from worthasking.language.numbers import Number
from worthasking.language.times import zone_after

Moment = date | datetime | time

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[t ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:z|[+-]\d\d:?\d\d)?)?")
_UNIX_SECONDS = range(1_000_000_000, 4_000_000_000)
_DAYS_IN = {"week": 14, "weekend": 14, "fortnight": 21, "month": 62, "quarter": 185, "year": 731}
_PARTS_OF_A_DAY = word_set("morning afternoon evening night tonight lunch lunchtime dinner breakfast now asap day")
_LATER, _EARLIER = word_set("later delay postpone"), word_set("earlier sooner")
_MAX_DAYS_IN_WORDS = 14
_MAX_ANCHORS = 300


@word_cache(4_096)
def read_moment(value: Any) -> tuple[Moment, ...]:
    """Return the readings of a value that spells a day, a time or both. A whole day's start or end is the day."""
    text = str(value).strip()
    if text.partition(".")[0].isdecimal() and text.replace(".", "", 1).isdecimal() and len(text) < 20:
        seconds = next((each for each in (float(text), float(text) / 1_000) if int(each) in _UNIX_SECONDS), None)
        return () if seconds is None else (datetime.fromtimestamp(seconds, UTC),)
    with suppress(ValueError):
        if ":" in text[:3]:
            return (time.fromisoformat(text.upper()),)
        moment = datetime.fromisoformat(text.upper())
        is_day = ":" not in text or moment.time() == time() or moment.time() >= time(23, 59)
        return (moment.date(),) * is_day + (moment,) * (":" in text) if len(text) > 7 else ()
    read = Text(text[:80])
    days = [day for each in read.dates[:1] for day in each.values]
    clocks = [each.values[0] if ":" not in text or not each.ambiguous else min(each.values) for each in read.times[:1]]
    return tuple(
        [datetime.combine(day, clock) for day in days for clock in clocks] or days or clocks * (not read.dates)
    )


def format_of(value: Any) -> str:
    """Return the JSON Schema format that a value has, or "" if it is no moment."""
    readings = read_moment(value) if isinstance(value, str | int | float) else ()
    return {datetime: "date-time", date: "date", time: "time"}[type(readings[0])] if readings else ""


def gives_moment(context: Context, leaf: Leaf, mention: Mention) -> bool:
    said = [moment for each in mention.values for moment in read_moment(each)]
    return any(_is_same(context, leaf, own, each) for own in read_moment(leaf.value) for each in said)


def _is_same(context: Context, leaf: Leaf, own: Moment, said: Moment) -> bool:
    """Two moments with zones must be one instant. One with none is on the user's clock, which may not be known."""
    if type(own) is not type(said) or not (isinstance(own, datetime | time) and isinstance(said, datetime | time)):
        return own == said
    one, other = (it if isinstance(it, datetime) else datetime.combine(context.day, it) for it in (own, said))
    other = other if other.tzinfo or not one.tzinfo else other.replace(tzinfo=context.zone)
    with suppress(OverflowError):
        if one.tzinfo and other.tzinfo:
            gap = abs(one.astimezone(UTC) - other.astimezone(UTC))
            return (gap % timedelta(1) if isinstance(own, time) else gap) < timedelta(minutes=1)
    gap = abs(one.replace(tzinfo=None) - other.replace(tzinfo=None))
    is_in_any_zone = ":" not in str(leaf.value) and gap <= timedelta(hours=14) and not gap % timedelta(minutes=30)
    return gap < timedelta(minutes=1) or is_in_any_zone


def trace_moment(context: Context, leaf: Leaf) -> Evidence:
    for speech in context.speeches:
        own = next((each for each in speech.mentions(leaf) if gives_moment(context, leaf, each)), None)
        if own and not _is_long_past(context, leaf):
            return speech.quoting(own.first, own.stop, Status.SAID, "the user said")
        if speech.prompt and speech.answer is not False and _is_in(context, leaf, speech.shown):
            return speech.letting_stand()
    if found := context.typed(leaf.key) or (context.returned(leaf.key) if leaf.key[:10] != str(context.day) else None):
        return found
    if _follows(context, leaf):
        return Evidence(status=Status.DERIVED, why="it follows from the dates and times in the conversation")
    if found := _returned(context, leaf):
        return found
    is_the_users = leaf.is_required and not (context.call.only_reads and context.is_mid_task)
    day = day_of(read_moment(leaf.value)[0])
    is_today = day == context.day or (leaf.field.role == "end" and day == context.day - timedelta(1))
    is_near = day and context.stated_today and 0 <= (day - context.day).days <= _MAX_DAYS_IN_WORDS
    is_about_today = day == context.day and any(
        _PARTS_OF_A_DAY & it.text.positions.keys() for it in context.speeches[:1]
    )
    if is_about_today or (is_near and not context.is_english):  # "morgen" is not read, and so is no evidence
        return OWN_WORK
    return ABSENT if is_the_users or not (context.call.only_reads or is_today) else OWN_WORK


def day_of(moment: Moment) -> date | None:
    return moment.date() if isinstance(moment, datetime) else moment if isinstance(moment, date) else None


def _is_long_past(context: Context, leaf: Leaf) -> bool:
    """Tell last year's March 5 from the one that the user must have meant, for a write."""
    day = day_of(read_moment(leaf.value)[0])
    if not day or context.call.only_reads or not context.stated_today or (context.day - day).days < 180:
        return False
    return not any(str(day.year) in each.folded or "last" in each.text.positions for each in context.speeches)


def _is_in(context: Context, leaf: Leaf, text: Text) -> bool:
    own = read_moment(leaf.value)[0]
    return _has_day(context, leaf, own, [text]) and _has_clock(context, leaf, own, [text])


def _has_day(context: Context, leaf: Leaf, own: Moment, texts: list[Text]) -> bool:
    """Where nobody has said what year it is, a day and a month with no year fit any."""
    days = {day_of(each) for each in read_moment(leaf.value)}
    if isinstance(own, datetime) and own.tzinfo and context.zone:
        days.add(own.astimezone(context.zone).date())
    for text, said in ((it, each) for it in texts for each in it.dates if not isinstance(own, time)):
        words = text.words[said.first : said.stop]
        has_a_year = any(len(each) > 3 and each[:4].isdigit() for each in words)
        is_any_year = not has_a_year and not context.stated_today and any(map(_is_numeral, words))
        part = (
            "%d" if said.weak and len(words) == 1 else "%m%d" if is_any_year else "%Y%m%d"
        )  # "the 15th", of any month
        if {each.strftime(part) for each in said.values} & {each.strftime(part) for each in days if each}:
            return part == "%d" or not _is_long_past(context, leaf)
    return isinstance(own, time)


def _is_numeral(word: str) -> bool:
    return word[:1].isdigit() or word in MONTH_NAMES


def _has_clock(context: Context, leaf: Leaf, own: Moment, texts: list[Text]) -> bool:
    if not isinstance(own, datetime | time):
        return True
    clock = own.time() if isinstance(own, datetime) else own.replace(tzinfo=None)
    is_local = not own.tzinfo or not (context.zone or any(_names_a_zone(each) for each in texts))
    said = (it for text in texts for each in text.times for it in each.values)
    return is_local and any((it.hour, it.minute) == (clock.hour, clock.minute) for it in said)


def _names_a_zone(text: Text) -> bool:
    return any(zone_after(text, each.stop) for each in text.times)


def _follows(context: Context, leaf: Leaf) -> bool:
    """Find a day and a time that were given apart, a bound of a span that was named, or a moment that was moved."""
    own, texts = read_moment(leaf.value)[0], [each.text for each in context.speeches]
    has_said_days = any(each.dates for each in texts[:3])
    clocks = ((it, each) for it in context.speeches[:3] for each in it.text.times)
    offered = [each.shown for each in context.speeches[:2] if each.answer is not False]
    is_set_by_user = [not speech.states(each.first, context.verb_stems) for speech, each in clocks]
    has_said_clocks = any(is_set_by_user)  # "I land at 9:30" only bounds a time
    is_day_known = _has_day(context, leaf, own, texts) or _is_in_a_span(context, own, texts[:3])
    if not is_day_known and (day := day_of(own)) and isinstance(own, datetime):
        is_day_known = not has_said_days and (day == context.day or bool(_day_in_results(context, day)))
    is_a_bound = leaf.field.role == "end" or (context.call.only_reads and not isinstance(own, time))
    is_rough = any(not _PARTS_OF_A_DAY.isdisjoint(each.positions) for each in texts[:3])
    is_loose = not has_said_clocks and (is_a_bound or is_rough or context.is_mid_task or bool(is_set_by_user))
    has_one_clock = sum(len(each.times) for each in texts[:3]) < 2
    is_end = leaf.field.role == "end" and isinstance(own, datetime | time) and has_one_clock
    is_moved = any(not (_LATER | _EARLIER).isdisjoint(text.positions) and text.numbers for text in texts[:1])
    if is_day_known and ((is_loose and not is_moved) or is_end or _has_clock(context, leaf, own, texts + offered)):
        return True
    return _is_shifted(context, leaf, own, context.speeches[:3])


def _is_in_a_span(context: Context, own: Moment, texts: list[Text]) -> bool:
    """Any day of "last month" follows from it, as does the day after. "My week" is known only roughly."""
    if (day := day_of(own)) is None:
        return False
    for text in texts:
        if any(each.values[0] - timedelta(1) <= day <= each.values[1] + timedelta(1) for each in text.periods):
            return True
        named = (days for word, days in _DAYS_IN.items() if word in text.positions and not text.numbers)
        if not text.dates and not text.periods and any(abs(day - context.day).days <= each for each in named):
            return True
    return False


def _day_in_results(context: Context, day: date) -> Evidence | None:
    month = MONTH_NAMES[day.month - 1]
    spellings = (str(day), f"{day.month:02}/{day.day:02}/{day.year}", f"{month} {day.day}", f"{month[:3]} {day.day}")
    for passage in (*context.conversation.results[::-1], *(context.conversation.systems if day != context.day else ())):
        for spelling in (*spellings, f"{day.day} {month[:3]}"):
            start = passage.folded.find(spelling, 0, 1_000_000)
            is_whole = start >= 0 and not passage.folded[start + len(spelling) :][:1].isdigit()
            if is_whole and not (passage.exchange and str(day) in passage.exchange.folded):
                return found_in(passage, spelling)
    return None


def _returned(context: Context, leaf: Leaf) -> Evidence | None:
    own = read_moment(leaf.value)[0]
    if isinstance(own, time):
        clock = own.isoformat("minutes")[:5]
        passage = next((each for each in context.conversation.results[:-9:-1] if clock in each.folded), None)
        return found_in(passage, clock) if passage else None
    found = _day_in_results(context, day_of(own) or context.day)
    texts = [each.text for each in context.speeches[:2]]
    has_shift = any(it.unit in ("minute", "hour") for text in texts for it in text.numbers) and any(
        not (_LATER | _EARLIER | {"back", "forward"}).isdisjoint(each.positions) for each in texts
    )
    if isinstance(own, datetime) and (has_shift or any(each.times for each in texts)):  # the day is then not enough
        return found if any(_is_same(context, leaf, own, each) for each in _anchors(context)) else None
    return found


def _anchors(context: Context) -> list[Moment]:
    recent = context.conversation.results[-6:]
    texts = [*(each.folded for each in recent), *(each.exchange.folded for each in recent if each.exchange)]
    found = (match[0] for text in texts for match in islice(_ISO.finditer(text, 0, 100_000), _MAX_ANCHORS))
    return [moment for each in found for moment in read_moment(each)]


def _is_shifted(context: Context, leaf: Leaf, own: Moment, speeches: list[Speech]) -> bool:
    """Find "an hour later", "the day after", and "tomorrow" counted from a date that a tool gave."""
    texts = [each.text for each in speeches]
    said = {word for text in texts for word in text.positions}
    signs = [sign for sign, words in ((1, _LATER), (-1, _EARLIER)) if not words.isdisjoint(said)]
    signs = signs if len(signs) == 1 and not context.call.only_reads and leaf.field.role != "end" else [1, -1]
    lengths = (_seconds_in(text, each) for text in texts for each in text.numbers)
    shifts = {sign * timedelta(seconds=each) for each in lengths if each and each < 1e9 for sign in signs}
    shifts |= {each - timedelta(1) for each in shifts if each.days > 1}  # three days from Monday end on Wednesday
    days = [day for text in texts for each in text.dates for day in each.values[:1]]
    if any("day" in text.positions for text in texts) or (leaf.field.role == "end" and context.call.only_reads):
        shifts |= {timedelta(1), timedelta(-1)}
    if not context.stated_today:
        shifts |= {day - context.day for day in days if abs(day - context.day).days < 15}
    if not shifts:
        return False
    spoken = [
        it
        for speech in speeches
        for each in speech.mentions(leaf)
        if not _is_a_length(speech, each)
        for it in each.values
    ]
    siblings = [it.value for it in context.leaves if it.moment_format and it is not leaf and leaf.field.role == "end"]
    anchors = [
        *_anchors(context),
        context.now,
        context.day,
        *(it for each in (*spoken, *siblings) for it in read_moment(each)),
    ]
    if isinstance(own, time):
        anchors = [each.timetz() if isinstance(each, datetime) else each for each in anchors]
    elif not isinstance(own, datetime):
        anchors = [day_of(each) or each for each in anchors]
    with suppress(OverflowError):
        for shift in islice(shifts, 24):
            start = (datetime.combine(context.day, own) - shift).timetz() if isinstance(own, time) else own - shift
            if start != own and any(_is_same(context, leaf, start, each) for each in anchors):
                return True
    return False


def _seconds_in(text: Text, number: Number) -> float | None:
    """Return the length of "3 hours" or "two more nights"."""
    unit = unit_named(text.joined(number.stop + 1)) if text.joined(number.stop) in ("more", "extra") else number.unit
    return convert_unit(number.values[0], (unit or "").replace("night", "day"), "second")


def _is_a_length(speech: Speech, mention: Mention) -> bool:
    """Return whether a mention is itself a shift, as "in two weeks" is, so that it is not shifted again."""
    lengths = (each for each in speech.text.numbers if convert_unit(1, each.unit, "second"))
    return any(each.first < mention.stop and mention.first < each.stop for each in lengths)
