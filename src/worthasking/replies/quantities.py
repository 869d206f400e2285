"""Find the numbers that answer a variable."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from worthasking.language import CURRENCIES, Quantity, convert_unit, word_set
from worthasking.language.shifts import is_bound, is_step
from worthasking.replies.lexicon import COMMON, stem
from worthasking.replies.reply import Reply, phrases
from worthasking.replies.slot import UNREADABLE, Fit, Hit, Slot, Strength

Number = Quantity[int | float]

_BOUNDS = word_set("between plus another extra times few several almost nearly")
_ADDITIONS = word_set("more other others extra less fewer each")
_NUMBERED_THINGS = word_set("room flight gate floor row platform page route terminal")
_DURATIONS = word_set("millisecond second minute hour day night week month year")
_HEADS = frozenset(
    map(stem, word_set("people person persons adults guests passengers travelers travellers riders seats tickets"))
) | word_set("party group member individu pax folk")
_COMPANIONS = word_set(
    "me myself i wife husband partner friend friends child children kid kids baby infant infants son daughter"
)
_ALONE = phrases("(?:just|only) (?:for )?(?:me|myself)|by myself|alone|on my own|<(?:for )?myself>")
_BOTH = phrases("both of us")


def quantities(reply: Reply, slot: Slot) -> Iterator[Hit]:
    takes_any = (slot.variable.is_open or slot.variable.cuts) and slot.kind in ("integer", "number")
    if not takes_any and float not in slot.options.quantity_types:
        return
    hours = {each.first for each in reply.times if reply.before(each.first) == "at"}
    numbers = [each for each in reply.numbers if not each.weak and each.unit != "ordinal"]
    found = False
    for number in _summed(reply, [each for each in numbers if each.first not in hours or len(numbers) == 1]):
        if (amount := _in_the_unit_asked(number, slot)) is not None:
            found, fit = True, _fit(reply, slot, number)
            value = UNREADABLE if fit is Fit.OTHER or _is_inexact(reply, slot, number) else _value(slot, amount)
            yield Hit(number.first, number.stop, value, Strength.TYPED, fit)
    for first, stop, count in _implied_counts(reply, slot):
        if not found or reply.words[first] == "no":
            yield Hit(first, stop, _value(slot, count), Strength.NEAR, Fit.BARE)


def _summed(reply: Reply, numbers: list[Number]) -> list[Number]:
    """Make one number of "1 hour 30 minutes"."""
    summed: list[Number] = []
    for number in numbers:
        last = summed[-1] if summed else number
        follows = number.first == last.stop + (reply.at(last.stop) == "and") and last.unit != number.unit
        if follows and (carried := convert_unit(last.values[0], last.unit, number.unit)):
            summed[-1] = replace(number, first=last.first, values=(carried + number.values[0],))
        else:
            summed.append(number)
    return summed


def _in_the_unit_asked(number: Number, slot: Slot) -> float | None:
    """Return `None` if the number measures something else, as "2 nights" does when guests are asked for."""
    amount, unit = number.values[0], number.unit
    if not unit or unit in slot.units:
        return amount
    if slot.units:
        return convert_unit(amount, unit, next(iter(slot.units))) if len(slot.units) == 1 else None
    is_a_sum = "much" in slot.last_question.words or not {"amount", "pric"}.isdisjoint(slot.name_cues)
    if unit == "cents" or (unit == "percent" and is_a_sum):
        return None
    if unit in _DURATIONS:
        return amount if unit == "year" and not {"age", "old"}.isdisjoint(slot.cues) else None
    return None if unit in CURRENCIES and (slot.counted & _HEADS or "many" in slot.last_question.words) else amount


def _fit(reply: Reply, slot: Slot, number: Number) -> Fit:
    if number.unit:
        return Fit.ASKED if number.unit in slot.units else Fit.BARE
    nouns = []
    for index in range(number.stop, number.stop + 3):
        word = reply.joined(index)
        if not word or index in reply.loose_numbers or (word in COMMON and word != "person"):
            break
        nouns.append(stem(word))
    if any(noun.endswith(cue) or cue.endswith(noun) for noun in nouns for cue in slot.counted or slot.cues):
        return Fit.ASKED
    if not nouns or not slot.counted or any(map(slot.is_about, nouns)):
        return Fit.BARE
    return Fit.BARE if slot.counted & _HEADS and not _HEADS.isdisjoint(nouns) else Fit.OTHER


def _is_inexact(reply: Reply, slot: Slot, number: Number) -> bool:
    """Whether the number is a bound or a part: "under 5", "3 or more", "me and 2 friends"."""
    first, stop = number.first, number.stop
    before, after = reply.before(first), reply.joined(stop)
    if (before in _BOUNDS or is_bound(reply, first)) and not reply.negated[first]:
        return True
    if is_step(reply, first, stop) or (before in ("least", "most") and slot.variable.cuts):
        return True
    if number.ambiguous or any(sign in reply.gaps[first] for sign in "<>≤≥+") or reply.gaps[stop].strip()[:1] == "+":
        return True
    if after in _ADDITIONS or (after == "or" and reply.at(stop + 1) in _ADDITIONS):
        return True
    if (reply.at(first - 2), before) == ("up", "to") or (before in _NUMBERED_THINGS and not slot.is_about(before)):
        return True
    if after == "for" and reply.at(stop + 1) in ("me", "my", "each") and len(reply.positions[reply.words[first]]) > 1:
        return True  # "one for me, one for my son"
    if before in ("and", "with") and reply.at(first - 2) in ("me", "myself"):
        return True
    link = next((index for index in (stop, stop + 1) if reply.joined(index) in ("and", "plus")), None)
    counts_heads = bool(slot.counted & _HEADS) and "adult" not in slot.counted
    companions = _COMPANIONS - {"i"} if counts_heads else {"me", "myself"}
    return link is not None and not companions.isdisjoint(reply.words[link + 1 : link + 3])


def _implied_counts(reply: Reply, slot: Slot) -> Iterator[tuple[int, int, int]]:
    """Yield the counts given without a numeral: "a ticket", "no bags", "just me"."""
    is_short = len(reply.words) < 4
    for first, word in enumerate(reply.words):
        noun = reply.joined(first + 1)
        if word in ("a", "an", "single", "one", "no") and noun not in COMMON and stem(noun) in slot.counted:
            yield first, first + 2, int(word != "no")
        elif word == "none" and is_short and not noun:
            yield first, first + 1, 0
        elif word in ("one", "single", "once") and is_short and not noun and reply.at(0) in (word, "just"):
            yield first, first + 1, 1
    has_company = not (_COMPANIONS - {"me", "myself", "i"}).isdisjoint(reply.positions) or "and" in reply.positions
    if slot.counted & _HEADS and not has_company and not any(reply.negated):
        yield from ((first, stop, 1) for first, stop in reply.matches(_ALONE)[:1])
        yield from ((first, stop, 2) for first, stop in reply.matches(_BOTH)[:1])


def _value(slot: Slot, amount: float) -> Any:
    options = slot.options
    amount = int(amount) if amount == int(amount) else amount
    if slot.variable.cuts:
        return amount
    codes = options.by_quantity.get(amount) or [code for low, high, code in options.ranges if low <= amount <= high]
    if len(codes) == 1:
        return options.values[codes[0]]
    if not slot.variable.is_open or (slot.type == "integer" and not isinstance(amount, int)):
        return UNREADABLE
    return str(amount) if slot.type == "string" else amount
