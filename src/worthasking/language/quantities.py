"""Find the numbers, dates, times and instants that could fill a field, in the field's own unit."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import pairwise, product
from typing import Any

from worthasking.language.dates import MONTHS, Date
from worthasking.language.fields import ID_WORDS, Field, Match, Mention
from worthasking.language.lexicon import COMMON, FUNCTION_WORDS, word_set
from worthasking.language.numbers import CURRENCIES, Number, convert_unit, simplest
from worthasking.language.text import Text, phrases
from worthasking.language.times import Time, zone_after
from worthasking.language.words import Quantity, stem, vocabulary

_DURATIONS = word_set("millisecond second minute hour day night week month year")
_NAMES_A_DURATION = word_set("duration timeout length interval delay period time ttl")
_NUMBERED_THINGS = ID_WORDS - {"no"} | word_set("room flight gate floor row platform page route terminal order line")
_LOOKS_BACK = word_set("was were did")
_PLAIN_QUANTITIES = word_set("quantiti qti n k limit max top unit result item")
_NOT_DAYS = word_set("sat sun wed mon first second third")
_PARTNER = "my (?:wife|husband|partner|friend|girlfriend|boyfriend|colleague|son|daughter|mom|mum|dad)"
_PARTIES = (
    (1, phrases("(?:just|only) (?:for )?(?:me|myself)(?! and)|by myself|alone|on my own|for myself>|<myself>")),
    (2, phrases(f"both of us|(?:me|myself) and {_PARTNER}(?! and| ¦ my)|(?:<|for ){_PARTNER} and (?:i|me|myself)")),
)
_MAX_PAIRED = 20
_ANY_DAY = date(2001, 1, 1)


def find_quantities(text: Text, field: Field) -> list[Mention]:
    listed = field.options.quantity_types
    found: list[Mention] = []
    if field.shape == "number" or float in listed:
        found += _numbers(text, field)
        found += _implied_numbers(text, field)
    if field.shape == "date" or date in listed:
        found += _dates(text, field)
    if field.shape == "time" or time in listed:
        found += _times(text, field)
    if field.shape == "date-time":
        found += _instants(text, field)
    return found


def counts_people(field: Field) -> bool:
    return not field.counted.isdisjoint(vocabulary().relatives("peopl"))


def _mention(
    field: Field, at: Quantity[Any], readings: Sequence[Any], is_ambiguous: bool = False, match: Match = "typed"
) -> Mention:
    """Return a mention whose readings are spelt as the field spells them."""
    if field.shape != "date-time":
        readings = [_time_of(each) if isinstance(each, datetime) else each for each in readings]
    options = field.options
    if options.values:
        codes = [code for each in readings for code in options.by_quantity.get(each, ())]
        values = [options.values[code] for code in dict.fromkeys(codes)]
        is_ambiguous = len(values) > 1 or (is_ambiguous and float in options.quantity_types)
    else:
        values = list(dict.fromkeys(_spelt(field, each) for each in readings))
        is_ambiguous = is_ambiguous or at.ambiguous
    return Mention(field, at.first, at.stop, tuple(values), match, is_ambiguous=is_ambiguous)


def _spelt(field: Field, value: Any) -> Any:
    if isinstance(value, time):
        return value.isoformat("seconds" if field.schema.get("format") or value.second or value.tzinfo else "minutes")
    return value.isoformat() if isinstance(value, date) else value


def _numbers(text: Text, field: Field) -> Iterator[Mention]:
    for number in text.numbers:
        readings = [each for amount in number.values for each in _in_unit(text, field, number, amount)]
        cue = _unit_cue(field, number) if number.unit else _noun_cue(text, field, number)
        is_astray = (number.weak or number.unit == "ordinal") and not _names_the_field(text, field, number)
        if is_astray and not ("quantiti" in field.counted and text.words[number.first] in ("a", "an")):  # "a pizza"
            continue
        has_two_units = (len(readings) > 1 and number.unit != "percent") or number.unit == "cents" != field.unit
        mention = _mention(field, number, readings or number.values, is_astray or number.ambiguous or has_two_units)
        mention.cue = cue if readings else -1
        yield mention


def _in_unit(text: Text, field: Field, number: Number, amount: float) -> list[float]:
    """Return the readings of an amount in the field's unit, or none if it measures something else."""
    said, wanted = number.unit, field.unit
    if said == "year" and text.today and text.at(number.stop) in ("ago", "back") and "year" in field.words:
        return [text.today.year - amount]
    if wanted == "cents" != said:
        return [simplest(amount * 100)] if said in CURRENCIES else [] if said else [amount, simplest(amount * 100)]
    if said in ("", "ordinal", wanted):
        is_west = isinstance(amount, float) and text.at(number.stop) in ("w", "s", "west", "south")
        return [-amount] if is_west else [amount, simplest(amount / 100)] if said == "percent" else [amount]
    if wanted:
        converted = convert_unit(amount, said, wanted)
        is_money = {said, wanted} <= CURRENCIES | {"pound"} and "pound" in (said, wanted)
        return [amount] if is_money else [] if converted is None else [simplest(converted)]
    return _without_unit(field, amount, said)


def _without_unit(field: Field, amount: float, said: str) -> list[float]:
    """Return the readings of a measure for a field that does not say what it is measured in."""
    is_a_sum = "much" in field.question.positions or not {"amount", "price", "cost"}.isdisjoint(field.words)
    if said == "cents":
        return [simplest(amount / 100)]
    if said == "percent":
        share = simplest(amount / 100)
        return [] if is_a_sum else [share, amount] if field.schema.get("maximum") == 1 else [amount, share]
    if said in _DURATIONS and not _NAMES_A_DURATION.isdisjoint(field.words):
        others = (convert_unit(amount, said, unit) for unit in ("minute", "second", "hour", "millisecond", "day"))
        return [amount, *(simplest(each) for each in others if each)]
    if said in _DURATIONS:
        return [amount] if said == "year" and not {"age", "old"}.isdisjoint(field.cues) else []
    is_a_count = counts_people(field) or "many" in field.question.positions or "quantity" in field.words
    return [] if said in CURRENCIES and is_a_count else [amount]


def _unit_cue(field: Field, number: Number) -> int:
    is_money = number.unit in CURRENCIES and "price" in field.related_stems
    is_length = number.unit in _DURATIONS and not _NAMES_A_DURATION.isdisjoint(field.words)
    return 2 if field.unit or is_money or is_length else 0


def _noun_cue(text: Text, field: Field, number: Number) -> int:
    """Return 2 if a number counts what the field does, -1 if it counts or names something else, and else 0."""
    before = text.before(number.first)
    is_a_command = "quantiti" in field.counted and not text.before(number.first - 1) and not text.joined(number.stop)
    is_labelled = before in _NUMBERED_THINGS and not (before == "order" and (number.values[0] < 100 or is_a_command))
    is_an_hour = before == "at" and number.values[0] in range(24) and counts_people(field)
    is_a_card = text.at(number.first - 2) in ("ending", "ends") and "last" not in field.words
    if (is_labelled and not field.is_about(before) and text.words[number.first].isdigit()) or is_an_hour or is_a_card:
        return -1
    nouns = []
    for index in range(number.stop, number.stop + 3):
        word = text.joined(index)
        is_small = (word in COMMON or word in FUNCTION_WORDS) and word != "person"
        if not word or is_small or word.endswith("ly") or index in text.in_numbers:
            break
        nouns.append(text.stems[index])
    if any(noun.endswith(cue) or cue.endswith(noun) for noun in nouns for cue in field.counted or field.cues):
        return 2
    is_a_measure = number.values[0] > 12 and not field.name.endswith("s") and not field.question.words
    if not nouns or not field.counted or not text.is_english or is_a_measure or field.counted <= _PLAIN_QUANTITIES:
        return 0  # `quantity` counts anything, and the "mph" of "65 mph" is only a unit that is not known here
    is_a_crowd = counts_people(field) and not vocabulary().relatives("peopl").isdisjoint(nouns)
    return 1 if is_a_crowd or not field.cues.isdisjoint(nouns) else -1


def _names_the_field(text: Text, field: Field, number: Number) -> bool:
    """Whether "a" or "third" stands before the very thing that the field is named for."""
    nouns = {stem(word) for index in (number.stop, number.stop + 1) if (word := text.joined(index)) not in COMMON}
    is_counted = not nouns.isdisjoint(field.counted) and text.joined(number.stop) not in COMMON
    return is_counted and ID_WORDS.isdisjoint(field.words[-1:]) and (number.weak or "s" not in field.name[-1:])


def _implied_numbers(text: Text, field: Field) -> Iterator[Mention]:
    """Yield the numbers given without a numeral: "no bags", "just me", "from 3 to 4pm", "in July", "last year"."""
    implied: list[tuple[int, int, float]] = []
    for first in text.positions.get("no", ()):
        if stem(text.joined(first + 1)) in field.related_stems | field.counted:
            implied.append((first, first + 2, 0))
    if counts_people(field):
        implied += [(first, stop, size) for size, pattern in _PARTIES for first, stop in text.matches(pattern)]
    for start, end in pairwise(text.times if field.unit in ("minute", "hour") else ()):
        if text.range_end(start.stop) == end.first:
            begins, ends = (each.values[0].hour * 60 + each.values[0].minute for each in (start, end))
            minutes = (ends - begins) % (720 if start.ambiguous or end.ambiguous else 1_440)
            implied.append((end.first, end.stop, simplest(minutes / (60 if field.unit == "hour" else 1))))
    for part in {"year", "month", "day"}.intersection(field.words):
        days = [*text.dates, *(each for each in text.periods if part != "day" and each.stop - 1 not in text.in_numbers)]
        implied += [(day.first, day.stop, getattr(day.values[0], part)) for day in days if day.values]
    for first, stop, amount in implied:
        yield _mention(field, Quantity(first, stop, ()), [amount], match="synonym")


def _dates(text: Text, field: Field) -> Iterator[Mention]:
    for day in _days(text):
        is_birthday = len(day.values) > 1 and not {"birth", "birthday", "born", "dob"}.isdisjoint(field.cues)
        is_doubtful = (day.ambiguous and not field.options.values) or is_birthday or _is_a_part(text, day)
        yield _mention(field, day, _likeliest_days(text, field, day), is_doubtful)
    for period in text.periods:
        ends = period.values[::-1] if field.role == "end" else period.values
        yield _mention(field, period, ends[:1] if field.role else ends, is_ambiguous=True, match="near")
    for length, duration in _durations(text) if field.role == "end" else ():
        starts = [day.values[0] for day in text.dates[:_MAX_PAIRED] if day.values and day.stop != length.stop]
        if starts and duration.days and (moved := _moved(starts[0], duration)):
            yield _mention(field, length, moved, match="synonym")


def _days(text: Text) -> list[Date]:
    """Return the dates, less the "sat" of "I sat down on Monday" and the place in a list of "I'll take the 2nd"."""
    return [
        day
        for day in text.dates
        if not (day.weak and len(text.dates) > 1 and text.at(day.first) in _NOT_DAYS)
        if not (day.weak and text.at(day.first - 2) in ("take", "pick", "choose"))
    ]


def _likeliest_days(text: Text, field: Field, day: Date) -> Sequence[date]:
    """A date with no year is the coming one, unless the talk is of the past."""
    if len(day.values) < 2 or day.ambiguous or text.today is None:
        return day.values
    looks_back = not (_LOOKS_BACK.isdisjoint(text.positions) and _LOOKS_BACK.isdisjoint(field.question.positions))
    today = text.today
    return sorted(day.values, key=lambda each: each > today) if looks_back else day.values


def _is_a_part(text: Text, day: Date) -> bool:
    """Whether calendar words nearby were left unread, as in "the second Tuesday of July" or "Friday next month"."""
    for index in (*range(max(day.first - 3, 0), day.first), *range(day.stop, min(day.stop + 3, len(text.words)))):
        word = text.words[index]
        is_month = word in MONTHS and (word != "may" or text.before(index) in ("in", "of"))
        is_period = word in ("week", "month", "year") and text.before(index) in ("next", "last", "following")
        if (is_month or is_period) and index not in text.in_dates:
            return True
    is_counted = text.before(day.first) in ("first", "second", "third", "fourth", "every")
    is_short_year = day.stop == len(text.words) - 1 and len(text.words[-1]) == 2 and day.stop in text.in_numbers
    is_a_week_on = text.joined(day.stop) == "week"  # "tomorrow week"
    return is_counted or is_a_week_on or (is_short_year and text.words[-1] > "19")


def _durations(text: Text) -> Iterator[tuple[Number, timedelta]]:
    for number in text.numbers:
        days = convert_unit(number.values[0], number.unit, "day")
        if days and 0 < days < 100_000 and not number.weak:
            yield number, timedelta(days)


def _moved(start: Any, duration: timedelta) -> list[Any]:
    with suppress(OverflowError):
        if isinstance(start, datetime) and start.tzinfo:  # hours pass at the same pace when the clocks change
            return [(start.astimezone(UTC) + duration).astimezone(start.tzinfo)]
        return [start + duration]
    return []


def _zoned(text: Text, clock: Time, day: date | None) -> Quantity[datetime]:
    """Return a time with the words of its zone, as moments of `day`."""
    zone = zone_after(text, clock.stop)
    last = next((each for each in text.times[:_MAX_PAIRED] if each.first == text.range_end(clock.stop)), None)
    shared = zone or (last and zone_after(text, last.stop))  # "3 to 4pm Pacific"
    zones: Sequence[tzinfo | None] = shared.values if shared else [None]
    readings = [datetime.combine(day or _ANY_DAY, each, tz) for each, tz in product(clock.values, zones)]
    distinct = tuple({each.isoformat(): each for each in readings}.values())
    is_unread = not shared and "time" in (text.joined(clock.stop + 1), text.joined(clock.stop + 2))  # "ship time"
    is_unread = is_unread and text.joined(clock.stop) not in ("", "local", "my", *FUNCTION_WORDS)
    return Quantity(clock.first, (zone or clock).stop, distinct, len(distinct) > 1 or is_unread)


def _by_length(text: Text, field: Field, starts: Sequence[datetime]) -> Iterator[Mention]:
    """Yield "in 20 minutes" and "2 hours ago", which need the present moment, and the end that "for 2 hours" gives."""
    for length, duration in _durations(text):
        after = text.joined(length.stop)
        is_ahead = text.before(length.first) == "in" or (after, text.at(length.stop + 1)) == ("from", "now")
        if length.unit in ("second", "minute", "hour") and (is_ahead or after == "ago"):
            moved = _moved(text.now.replace(microsecond=0), duration if is_ahead else -duration) if text.now else []
            starts = starts or moved
            yield _mention(field, length, moved)
    for length, duration in _durations(text) if field.role == "end" and starts else ():
        if text.before(length.first) != "in" and length.first not in text.in_dates:
            ends = [end for start in starts for end in _moved(start, duration)]
            yield _mention(field, length, ends, len(ends) > 1, "synonym")


def _times(text: Text, field: Field) -> list[Mention]:
    day = next((each.values[0] for each in text.dates if each.values), text.today)
    clocks = [_zoned(text, clock, day) for clock in text.times]
    starts = clocks[0].values if clocks else ()
    return [*(_mention(field, each, each.values) for each in clocks), *_by_length(text, field, starts)]


def _time_of(moment: datetime) -> time:
    return time.fromisoformat(moment.isoformat().partition("T")[2])  # a named zone has an offset only on a given day


def _instants(text: Text, field: Field) -> Iterator[Mention]:
    """Pair each time with its day. A day or a time with no partner is a part, and its value is that part alone."""
    days, paired, starts = _days(text)[:_MAX_PAIRED], set(), tuple[datetime, ...]()
    for clock in text.times:
        day = min(days, key=lambda each: _distance(text, each, clock), default=None)
        if day is None or not day.values:
            at = _zoned(text, clock, text.today)
            yield _mention(field, at, [*map(_time_of, at.values), *(at.values if text.today else ())], True, "near")
            continue
        zoned = [_zoned(text, clock, each) for each in _likeliest_days(text, field, day)]
        at, starts = zoned[0], starts or zoned[0].values
        if day.first not in paired and _distance(text, day, clock) < 4:
            at = at._replace(first=min(day.first, at.first), stop=max(day.stop, at.stop))
        paired.add(day.first)
        yield _mention(field, at, [it for each in zoned for it in each.values], day.ambiguous or _is_a_part(text, day))
    yield from _by_length(text, field, starts)
    for mention in _dates(text, field):
        if mention.first not in paired and not (starts and mention.match == "synonym"):
            mention.match, mention.is_ambiguous = "near", True
            yield mention


def _distance(text: Text, day: Date, clock: Time) -> int:
    """Count the words between a day and a time. A day in a later part of the sentence is far away."""
    if day.first < clock.first:
        return clock.first - day.stop
    return day.first - clock.stop + 20 * (text.piece_span(day.first) != text.piece_span(clock.first))
