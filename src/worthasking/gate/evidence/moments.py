"""The source of a date or a time: said, returned, put together from both, or shifted by a length of time."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from itertools import islice
from typing import Any

from worthasking.gate.evidence import results
from worthasking.gate.evidence.context import Context, Speech
from worthasking.gate.evidence.facts import Evidence, Leaf
from worthasking.gate.evidence.references import ABSENT
from worthasking.gate.evidence.speech import MentionIndex, quoting
from worthasking.language import Mention, Text, convert_unit, word_set

Moment = date | datetime | time

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[t ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:z|[+-]\d\d:?\d\d)?)?")
_NAMES_ITS_YEAR = re.compile(r"\d{4}")
_MOVES = re.compile(
    r"\b(?:hours?|min(?:ute)?s?|days?|weeks?) (?:later|earlier)|\b(?:back|forward)(?: by)? (?:an?|half|\d+) "
)
_MAX_ANCHORS = 300
_FORWARDS = word_set("later after delay postpone extend for")
_BACKWARDS = word_set("earlier before sooner ago last past")


@lru_cache(maxsize=4_096)
def read_moment(text: str) -> tuple[Moment, ...]:
    """Return the readings of a value that spells a day, a time or both. A whole day's start or end is the day."""
    text = text.strip()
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
    readings = read_moment(value) if isinstance(value, str) else ()
    return {datetime: "date-time", date: "date", time: "time"}[type(readings[0])] if readings else ""


def _day_of(moment: Moment) -> date | time:
    """Return the day of an instant. A day, or a time with no day, stays as it is."""
    return moment.date() if isinstance(moment, datetime) else moment


def _readings(mention: Mention) -> list[Moment]:
    return [moment for each in mention.values for moment in read_moment(str(each))]


def matches(context: Context, leaf: Leaf, speech: Speech, mention: Mention) -> bool:
    return any(_is_same(context, own, said) for own in read_moment(leaf.value) for said in _readings(mention))


def _is_same(context: Context, own: Moment, said: Moment) -> bool:
    """Two moments with zones must be one instant. One with none is on the user's clock."""
    if type(own) is not type(said) or not (isinstance(own, datetime | time) and isinstance(said, datetime | time)):
        return own == said
    one, other = (it if isinstance(it, datetime) else datetime.combine(context.day, it) for it in (own, said))
    other = other if other.tzinfo or not one.tzinfo else other.replace(tzinfo=context.zone)
    with suppress(OverflowError):
        if one.tzinfo and other.tzinfo:
            gap = one.astimezone(UTC) - other.astimezone(UTC)
            return (
                abs(gap) % timedelta(1) < timedelta(minutes=1)
                if isinstance(own, time)
                else abs(gap) < timedelta(minutes=1)
            )
    return abs(one.replace(tzinfo=None) - other.replace(tzinfo=None)) < timedelta(minutes=1)


def trace(index: MentionIndex, leaf: Leaf) -> Evidence:
    context, own = index.context, read_moment(leaf.value)[0]
    spoken = index.said(leaf)
    if spoken and spoken.status == "said" and (doubt := _unlikely_reading(context, leaf, own, spoken)):
        return replace(spoken, status="unlikely", why=f"{spoken.why}, but {doubt}", traits=())
    if spoken and spoken.status not in ("misplaced", "unwanted"):
        return spoken
    heard = [
        (speech, it)
        for speech in context.speeches[:6]
        for it, _, _ in index.mentions(speech, leaf)
        if it.stance != "rejected"
    ]
    if _is_shifted(
        context, own, [it for speech, each in heard if not _is_relative(speech, each) for it in _readings(each)]
    ):
        return Evidence(status="derived", why="it is a known moment, moved by a length of time that the user gave")
    rival = index.rival(leaf)
    if (
        _is_window(context, leaf, own)
        and not (rival and rival[1].cue > 0)
        and getattr(spoken, "status", "") != "unwanted"
    ):
        return Evidence(
            status="window", why="it bounds a search, and nobody gave that bound", traits=("rival",) * bool(rival)
        )
    if spoken:
        return spoken
    if in_result := _in_result(context, own):
        is_to_move = context.request and _MOVES.search(context.request.folded) and not context.only_reads
        if is_to_move and isinstance(own, datetime) and not {"old", "original", "current"} & {*leaf.field.words}:
            return replace(
                in_result, status="unwanted", why=f"{in_result.why}, but the user asked to move it", traits=("unmoved",)
            )
        return in_result
    if pieced := _pieced(context, own, heard):
        return pieced
    if unanchored := _unanchored(context, own, heard):
        return unanchored
    is_today = _day_of(own) == context.day
    traits = ("today",) * is_today + ("a time",) * isinstance(own, time)
    evidence = index.contradicted(leaf, *rival) if rival else ABSENT
    return replace(evidence, traits=evidence.traits + traits)


def _unlikely_reading(context: Context, leaf: Leaf, own: Moment, spoken: Evidence) -> str:
    """Return why words that can mean this moment more likely mean another."""
    if isinstance(own, datetime | time) and own.hour < 6 and not re.search(r"[a-z]\W*$|\b0\d", spoken.quote.lower()):
        return "that is seldom meant for the night"
    day = _day_of(own)
    is_past = isinstance(day, date) and (context.day - day).days > 180
    if is_past and "second reading" in spoken.traits and context.stated_today and not context.only_reads:
        return f"today is {context.day}, and this is in the past"
    ends = [read_moment(it.value)[0] for it in context.leaves[:20] if it.field.role == "end" and format_of(it.value)]
    if (
        leaf.field.role == "start"
        and "old" not in leaf.field.words
        and len(ends) == 1
        and type(own) is type(ends[0]) is date
        and ends[0] < own
    ):
        return "it comes after the end"
    return ""


def _is_relative(speech: Speech, mention: Mention) -> bool:
    """Return whether a mention is itself a shift, as "in two weeks" is, so that it is not shifted again."""
    lengths = (each for each in speech.text.numbers if convert_unit(1, each.unit, "second"))
    return any(each.first < mention.stop and mention.first < each.stop for each in lengths)


def _is_window(context: Context, leaf: Leaf, own: Moment) -> bool:
    """Return whether a value is an optional end of a range, and either today or part of a call that only reads."""
    day = _day_of(own)
    is_now = isinstance(day, date) and abs(day - context.day).days <= 1
    has_period = context.only_reads and any(each.text.periods for each in context.speeches[:2])
    return bool(leaf.field.role) and (has_period or (not leaf.owner.is_needed and (context.only_reads or is_now)))


def _in_result(context: Context, own: Moment) -> Evidence | None:
    day = _day_of(own)
    needle = day.isoformat() if isinstance(day, date) else day.isoformat("minutes")[:5]
    # The day may run on into "T15:00", so the index is asked only for its year and month.
    holding = context.conversation.results_with(needle[:7] if isinstance(day, date) else needle[2:])
    for passage in islice((each for each in holding if needle in each.folded), results.MAX_RESULTS_READ):
        if passage.exchange and needle in passage.exchange.folded:
            continue
        start = passage.folded.find(needle)
        if not isinstance(own, datetime) or any(
            _is_same(context, own, each) for each in _moments_in(passage.folded[start:])
        ):
            return results.found(passage, start, needle)
    in_system = None if day == context.day or isinstance(own, datetime) else context.system_with(needle)
    return results.found(*in_system, needle, "given") if in_system else None


def _moments_in(folded: str) -> list[Moment]:
    return [each for match in islice(_ISO.finditer(folded, 0, 100_000), _MAX_ANCHORS) for each in read_moment(match[0])]


def _is_shifted(context: Context, own: Moment, spoken: list[Moment]) -> bool:
    """Find "an hour later", and "tomorrow" counted from a date that a tool gave."""
    texts = [each.text for each in context.speeches[:3]]
    lengths = (
        convert_unit(it.values[0], it.unit.replace("night", "day"), "second") for text in texts for it in text.numbers
    )
    said = {word for text in texts for word in text.positions}
    signs = [sign for sign, words in ((1, _FORWARDS), (-1, _BACKWARDS)) if not words.isdisjoint(said)] or [1, -1]
    shifts = {sign * timedelta(seconds=each) for each in lengths if each and each < 1e9 for sign in signs}
    if not context.stated_today:
        shifts |= {
            day - context.day
            for text in texts
            for each in text.dates
            for day in each.values[:1]
            if abs(day - context.day).days < 15
        }
    if not shifts:
        return False
    recent = context.conversation.results[-6:]
    anchors = [each for passage in recent for each in _moments_in(passage.folded)]
    anchors += [each for passage in recent if passage.exchange for each in _moments_in(passage.exchange.folded)]
    siblings = [read_moment(it.value)[0] for it in context.leaves[:20] if it.shape == "date" and format_of(it.value)]
    anchors += [*spoken, *(each for each in siblings if each != own and each in spoken)]
    with suppress(OverflowError):
        for shift in islice(shifts, 24):
            if isinstance(own, time):
                start: Moment = (datetime.combine(context.day, own) - shift).timetz()
                clocks = [each.timetz() if isinstance(each, datetime) else each for each in anchors]
                if shift.seconds and any(_is_same(context, start, each) for each in clocks):
                    return True
            elif (isinstance(own, datetime) or not shift.seconds) and any(
                _is_same(context, own - shift, it) for it in anchors
            ):
                return True
    return False


def _pieced(context: Context, own: Moment, heard: list[tuple[Speech, Mention]]) -> Evidence | None:
    """Find an instant whose day and time were given apart, or only one of them."""
    if not isinstance(own, datetime):
        return None
    said = [(moment, each) for _, each in heard for moment in _readings(each)]
    days = {_day_of(it) for it, each in said if type(it) is date or each.match != "near"}
    clocks = [it.timetz() if isinstance(it, datetime) else it for it, _ in said if type(it) is not date]
    has_day = own.date() in days or bool(_in_result(context, own.date())) or (not days and own.date() == context.day)
    has_clock = any(_is_same(context, own.timetz(), each) for each in clocks)
    has_clock = has_clock or (not clocks and bool(_in_result(context, own.time())))
    if has_day and has_clock:
        return Evidence(status="paraphrased", why="its day and its time were each given", traits=("apart",))
    if (has_day and not clocks) or (has_clock and not days):
        lacking = "time of day" if has_day else "day"
        return Evidence(
            status="partial", why=f"nothing in the conversation gives its {lacking}", traits=(f"no {lacking}",)
        )
    return None


def _unanchored(context: Context, own: Moment, heard: list[tuple[Speech, Mention]]) -> Evidence | None:
    """Find a day that fits the user's words in some year, where nobody told the model which year it is."""
    if context.stated_today or isinstance(own, time):
        return None
    for speech, mention in heard:
        quote = speech.text.quote(mention.first, mention.stop)
        for said in (
            each for each in _readings(mention) if isinstance(each, date) and not _NAMES_ITS_YEAR.search(quote)
        ):
            with suppress(ValueError):
                if _is_same(context, own, said.replace(year=own.year)):
                    traits = ("year said",) * any(str(own.year) in each.folded for each in context.speeches)
                    return quoting(
                        speech,
                        mention,
                        "other year",
                        f"today is {context.day}, so check its year; the user said",
                        *traits,
                    )
    return None
