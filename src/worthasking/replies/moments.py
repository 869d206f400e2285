"""Find the dates and times that answer a variable."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any

from worthasking.language import Quantity, word_set
from worthasking.language.dates import MONTHS
from worthasking.language.shifts import is_bound
from worthasking.replies.reply import Reply
from worthasking.replies.slot import UNREADABLE, Hit, Slot, Strength

_SHIFTS = word_set("between of")
_ZONES = word_set("utc gmt est edt cst cdt mst mdt pst pdt cet cest bst ist jst et pt eastern pacific central z")


def moments(reply: Reply, slot: Slot) -> Iterator[Hit]:
    listed, kind = slot.options.quantity_types, slot.kind if slot.variable.is_open else ""
    if kind == "date" or date in listed:
        # The "sat" of "I sat down on Monday" is no date.
        days = [day for day in reply.dates if not (day.weak and len(reply.dates) > 1 and reply.at(day.first).isalpha())]
        yield from (_hit(reply, slot, day) for day in days)
    if kind == "time" or time in listed:
        yield from (_hit(reply, slot, clock) for clock in reply.times)
    if kind == "date-time":
        yield from _date_and_time(reply)


def _hit(reply: Reply, slot: Slot, mention: Quantity[Any]) -> Hit:
    value = _new_value(reply, slot, mention) if slot.variable.is_open else _listed_value(slot, mention.values)
    is_doubtful = _is_inexact(reply, mention) or (mention.first in reply.in_dates and _is_a_part(reply, mention))
    return Hit(mention.first, mention.stop, UNREADABLE if is_doubtful else value, Strength.TYPED)


def _is_a_part(reply: Reply, day: Quantity[Any]) -> bool:
    """Whether calendar words nearby were left unread, as in "the second Tuesday of July" or "Friday next month"."""
    for index in (*range(max(day.first - 3, 0), day.first), *range(day.stop, min(day.stop + 3, len(reply.words)))):
        word = reply.words[index]
        is_month = word in MONTHS and (word != "may" or reply.before(index) in ("in", "of"))
        is_period = word in ("week", "month", "year") and reply.before(index) in ("next", "last", "following")
        if (is_month or is_period) and index not in reply.in_dates:
            return True
    is_counted = reply.before(day.first) in ("first", "second", "third", "fourth", "every")
    is_short_year = day.stop == len(reply.words) - 1 and len(reply.words[-1]) == 2 and day.stop in reply.loose_numbers
    return is_counted or (is_short_year and reply.words[-1] > "19")


def _is_inexact(reply: Reply, mention: Quantity[Any]) -> bool:
    """Whether the words are a bound, the end of "5-7 pm", or a time in some other zone."""
    lead = mention.first - 1 - (reply.at(mention.first - 1) == "the")
    ends_range = reply.at(lead).isdigit() and reply.gaps[mention.first].strip() in ("-", "–")
    is_offered_too = reply.at(lead) in ("or", "to") and mention.first - 2 in reply.loose_numbers
    has_open_end = reply.at(mention.stop) == "or" and reply.at(mention.stop + 1) in ("later", "earlier", "so")
    is_shifted = (reply.at(lead) in _SHIFTS or is_bound(reply, mention.first)) and not reply.negated[mention.first]
    starts_range = mention.stop in reply.loose_numbers and reply.gaps[mention.stop].strip() in ("-", "–")
    return (
        is_shifted or ends_range or starts_range or is_offered_too or has_open_end or reply.at(mention.stop) in _ZONES
    )


def _listed_value(slot: Slot, readings: tuple[Any, ...]) -> Any:
    codes = [code for each in readings for code in slot.options.by_quantity.get(each, ())]
    return slot.options.values[codes[0]] if len(codes) == 1 else UNREADABLE


def _new_value(reply: Reply, slot: Slot, mention: Quantity[Any]) -> Any:
    if not mention.values or mention.ambiguous:
        return UNREADABLE
    moment = mention.values[0]
    if isinstance(moment, date) and reply.today and len(mention.values) > 1:
        if not {"birth", "birthday", "born", "dob"}.isdisjoint(slot.cues):
            return UNREADABLE  # the year is missing
        if "was" in reply.positions or not {"did", "was", "were"}.isdisjoint(slot.last_question.words):
            moment = next((day for day in mention.values if day <= reply.today), moment)
    if (listed := _listed_value(slot, (moment,))) is not UNREADABLE:
        return listed
    if isinstance(moment, time):
        return moment.isoformat("seconds" if slot.schema.get("format") or moment.second else "minutes")
    return moment.isoformat()


def _date_and_time(reply: Reply) -> Iterator[Hit]:
    with suppress(ValueError):
        if ":" in reply.raw:
            yield Hit(0, len(reply.words), datetime.fromisoformat(reply.raw.strip()).isoformat(), Strength.TYPED)
            return
    if len(reply.dates) == len(reply.times) == 1:
        day, clock = reply.dates[0], reply.times[0]
        is_sure = all(each.values and not each.ambiguous and not _is_inexact(reply, each) for each in (day, clock))
        value = datetime.combine(day.values[0], clock.values[0]).isoformat() if is_sure else UNREADABLE
        yield Hit(min(day.first, clock.first), max(day.stop, clock.stop), value, Strength.TYPED)
