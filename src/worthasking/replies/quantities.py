"""Find the numbers, dates and times that answer a variable."""

from collections.abc import Iterator
from datetime import date, datetime, time
from typing import Any

from worthasking.replies.lexicon import COMMON, stem
from worthasking.replies.reply import Reply, phrases
from worthasking.replies.slot import UNREADABLE, Hit, Slot, Strength
from worthasking.replies.text import Mention, convert_duration, word_set

_BOUNDS = word_set("than under over above below between plus another extra times")
_LOOSE_BOUNDS = word_set("least most")
_COMPANY = word_set("more other others extra less fewer each")
_MONEY = word_set("usd eur gbp jpy inr pound")
_DURATIONS = word_set("millisecond second minute hour day night week month year")
_SHIFTS = word_set("before after than between")
_ALONE = phrases("(?:just|only) (?:for )?(?:me|myself)|by myself|alone|on my own|<(?:for )?myself>")
_WITH_COMPANY = phrases("(?:me|myself) (?:and|plus|with)|and (?:me|myself|i>)|with my")


def quantities(reply: Reply, slot: Slot) -> Iterator[Hit]:
    listed = slot.options.quantity_types
    kind = slot.kind if slot.variable.is_open or slot.variable.cuts else ""
    if kind in ("integer", "number") or float in listed:
        yield from _numbers(reply, slot)
    if kind == "date" or date in listed:
        yield from (_moment(reply, slot, each) for each in reply.dates if not each.weak or _is_plain(reply, each))
    if kind == "time" or time in listed:
        yield from (_moment(reply, slot, each) for each in reply.times)
    if kind == "date-time" and len(reply.dates) == len(reply.times) == 1:
        yield _date_and_time(reply)


def _is_plain(reply: Reply, mention: Mention[Any]) -> bool:
    """Whether a weak mention has no rival: "the 3rd", but not the "sat" of "I sat down on Monday"."""
    return not reply.words[mention.first].isalpha() or len(reply.dates) == 1


def _moment(reply: Reply, slot: Slot, mention: Mention[Any]) -> Hit:
    value: Any = UNREADABLE
    codes = [code for each in mention.values for code in slot.options.by_quantity.get(each, ())]
    if not slot.variable.is_open:
        value = slot.options.values[codes[0]] if len(codes) == 1 else UNREADABLE
    elif mention.values and not mention.ambiguous:
        moment = mention.values[0]
        if isinstance(moment, time):
            value = moment.isoformat("seconds" if slot.schema.get("format") or moment.second else "minutes")
        elif reply.today and len(mention.values) > 1 and _looks_back(reply, slot):
            value = next((day for day in mention.values if day <= reply.today), moment).isoformat()
        else:
            value = moment.isoformat()
        if same := slot.options.by_quantity.get(moment if isinstance(moment, time) else date.fromisoformat(value)):
            value = slot.options.values[same[0]]
    lead = mention.first - 1 - (reply.at(mention.first - 1) == "the")
    return Hit(mention.first, mention.stop, UNREADABLE if reply.at(lead) in _SHIFTS else value, Strength.TYPED)


def _looks_back(reply: Reply, slot: Slot) -> bool:
    return "was" in reply.positions or not {"did", "was", "were"}.isdisjoint(slot.last_question.words)


def _date_and_time(reply: Reply) -> Hit:
    day, clock = reply.dates[0], reply.times[0]
    first, stop = min(day.first, clock.first), max(day.stop, clock.stop)
    after = reply.raw[reply.offsets(clock.first, clock.stop)[1] :][:6]
    try:
        value = datetime.fromisoformat(reply.raw.strip()).isoformat()
        return Hit(0, len(reply.words), value, Strength.TYPED)
    except ValueError:
        names_a_zone = after[:1] in ("+", "-", "Z") or after.strip()[:3].isupper()
    if day.ambiguous or clock.ambiguous or not day.values or names_a_zone:
        return Hit(first, stop, UNREADABLE, Strength.TYPED)
    return Hit(first, stop, datetime.combine(day.values[0], clock.values[0]).isoformat(), Strength.TYPED)


def _numbers(reply: Reply, slot: Slot) -> Iterator[Hit]:
    weak_times = {each.first for each in reply.times if reply.before(each.first) == "at"}
    found = False
    for number in reply.numbers:
        if number.weak or number.unit == "ordinal" or (number.first in weak_times and len(reply.numbers) > 1):
            continue
        amount = _in_the_unit_asked(number, slot)
        if amount is not None:
            found = True
            value = UNREADABLE if _is_inexact(reply, slot, number) else _number_value(slot, amount)
            yield Hit(number.first, number.stop, value, Strength.TYPED, is_number=True)
    if not found:
        for first, stop, amount in _implied_counts(reply, slot):
            yield Hit(first, stop, _number_value(slot, amount), Strength.NEAR, is_number=True)


def _in_the_unit_asked(number: Mention[int | float], slot: Slot) -> float | None:
    """Return `None` if the number measures something else, as "2 nights" does when guests are asked for."""
    amount, unit = number.values[0], number.unit
    if not unit or unit in slot.units:
        return amount
    if len(slot.units) == 1:
        return convert_duration(amount, unit, next(iter(slot.units)))
    counts = "many" in slot.last_question.words or not (slot.variable.is_open or slot.variable.cuts)
    if unit in _DURATIONS:
        return amount if unit == "year" and not {"age", "old"}.isdisjoint(slot.cues) else None
    return None if slot.units or (counts and unit in _MONEY and "many" in slot.last_question.words) else amount


def _is_inexact(reply: Reply, slot: Slot, number: Mention[int | float]) -> bool:
    """Whether the number is a bound or a part: "under 5", "3 or more", "me and 2 friends"."""
    before, after = reply.before(number.first), reply.joined(number.stop)
    if before in _BOUNDS or any(sign in reply.gaps[number.first] for sign in "<>≤≥+") or number.ambiguous:
        return True
    if reply.gaps[number.stop].startswith("+") or (after == "or" and reply.at(number.stop + 1) in _COMPANY):
        return True
    if before in _LOOSE_BOUNDS and slot.variable.cuts:
        return True
    has_company = any(stop in (number.first, number.first - 1) for _, stop in reply.matches(_WITH_COMPANY))
    ends_in_company = reply.words[number.stop + 1 : number.stop + 3] in (
        ["and", "me"],
        ["and", "myself"],
        ["plus", "me"],
    )
    return after in _COMPANY or has_company or ends_in_company


def _implied_counts(reply: Reply, slot: Slot) -> Iterator[tuple[int, int, int]]:
    """Yield the counts given without a numeral: "a ticket", "no bags", "just me"."""
    for first, word in enumerate(reply.words):
        noun = reply.joined(first + 1)
        if word in ("a", "an", "single", "one", "no") and noun not in COMMON and stem(noun) in slot.cues:
            yield first, first + 2, int(word != "no")
        elif word == "none" and len(reply.words) < 4:
            yield first, first + 1, 0
        elif word in ("one", "single", "once") and not noun and len(reply.words) < 4 and reply.at(0) in (word, "just"):
            yield first, first + 1, 1
    if "many" in slot.last_question.words and not reply.matches(_WITH_COMPANY):
        yield from ((first, stop, 1) for first, stop in reply.matches(_ALONE)[:1])


def _number_value(slot: Slot, amount: float) -> Any:
    options = slot.options
    if slot.variable.cuts:
        return amount
    codes = options.by_quantity.get(amount) or [code for low, high, code in options.ranges if low <= amount <= high]
    if len(codes) == 1:
        return options.values[codes[0]]
    if not slot.variable.is_open or (slot.type == "integer" and amount != int(amount)):
        return UNREADABLE
    amount = int(amount) if amount == int(amount) else amount
    return str(amount) if slot.type == "string" else amount
