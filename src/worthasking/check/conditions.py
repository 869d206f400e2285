"""One message's words as conditions on rows: a name, an id, a day, a span of time, a bound, or a place in an order."""

import math
import re
from collections.abc import Callable, Collection, Container, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from enum import Enum
from itertools import takewhile
from typing import Any

from worthasking.check.columns import Columns
from worthasking.check.effects import DESTROYS, UPDATES, WRITES, nouns_of, singular
from worthasking.check.moments import Moment, day_of
from worthasking.language import Text, convert_unit, stem, word_set
from worthasking.language.dates import MONTHS, WEEKDAYS
from worthasking.language.dictation import is_dictated
from worthasking.language.exceptions import find_bans, find_spared
from worthasking.language.lexicon import COMMON, DETERMINERS, FRAME, FUNCTION_WORDS
from worthasking.language.text import phrases
from worthasking.language.words import Span, synonyms_of

_LEADS_TO_A_VERB = word_set("to please you and then also just now i we lets me")
_CODE_IN_TEXT = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?\b|[^\W_][\w.@:/+-]*[^\W_]|\d")
_TIMES_OWN = re.compile(r"(?<=day|row|eek|nth|ear|oon|ing|ght)['’]s\b", re.IGNORECASE)
ACQUIRES = frozenset(map(stem, ("buy", "book", "order", "reserve", "add", "select", "use", "pay", "send", "assign")))
_REPLACES = frozenset(map(stem, (*UPDATES, "exchange", "swap", "replace")))
_MEASURE = re.compile(r"(\d{1,4})-?([a-z]{2,})")
_SPELLING = re.compile(r"\b[A-Z] ?[A-Z] (?:\d |[a-z]+ [a-z]+)")
_MAX_ROWS_DICTATED = 50
HOURS_OF = {"morning": (0, 12), "afternoon": (12, 18), "evening": (17, 24), "tonight": (17, 24)}
_MINUTE = 1 / 60
_BEFORE, _AFTER = word_set("before until till"), word_set("after since")
_MORE, _LESS = (
    word_set("over above more greater larger exceeding least"),
    word_set("under below less fewer cheaper most"),
)
_ORDERS = {
    ("date", min): phrases("first|earliest|earlier|oldest|older|soonest|next"),
    ("date", max): phrases("last|latest|later|newest|newer|(?:most |more )?recent"),
    ("money", min): phrases("cheapest|cheaper|cheap(?= one)|(?:least|less) expensive|lowest price[d]?"),
    ("money", max): phrases(
        "(?:most|more) expensive|expensive(?= one)|dearest|dearer|priciest|pricier|highest price[d]?"
    ),
    ("number", min): phrases("smallest|smaller|lowest|shortest|shorter"),
    ("number", max): phrases("largest|larger|biggest|bigger|highest|longest|longer"),
}
_NOT_ORDERED = word_set("name class time times day days week weeks month months year years night four digits leg thing")
_NOT_ORDERED |= {*WEEKDAYS, *MONTHS, "weekend", "quarter", "hour", "hours"}


class Force(Enum):
    """What a condition does to a row that does not meet it."""

    HINT = "nothing: it can only speak for a row"
    DOUBT = "nothing, but a row that meets it loses to none that does not"
    WISH = "it loses to a row that meets this and all that it meets itself"
    MUST = "it is out, even if no row is left"
    SPARE = "it is the rows that meet it that are out"


@dataclass(frozen=True)
class Condition:
    """Some words, and the rows that meet them. `loosely` are those that have the words only in passing."""

    span: Span
    rows: frozenset[int]
    force: Force = Force.WISH
    loosely: frozenset[int] = frozenset()
    is_an_id: bool = False


@dataclass(frozen=True)
class Order:
    """ "The cheapest" or "my last": the best of whichever rows the other conditions leave, by any of `columns`."""

    span: Span
    columns: tuple[str, ...]
    best: Callable[..., Any]


def word_conditions(text: Text, columns: Columns, nouns: Collection[str], taken: Collection[int]) -> list[Condition]:
    """Return a condition for each word or code that some row holds.

    nouns: the stems that name the sort of thing, and so tell no row from another. taken: words that give other values.
    """
    found = [*_codes(text, columns, nouns, taken), *_dictated(text, columns)]
    used = {at for each in found for at in range(*each.span)} | text.in_moments | set(taken)
    may_match = (it for it in text.positions if it not in FUNCTION_WORDS and it.isalpha() and _may_match(columns, it))
    for at in sorted(at for word in may_match for at in text.positions[word] if at not in used):
        word = text.words[at][:-1] if is_possessive(text.typed[at]) else text.words[at]
        is_a_label = word in FRAME and text.before(text.lead(at)) in ("from", "to") and columns.with_text(f"^{word}$")
        is_a_name = at in text.capitalised or bool(is_a_label)  # "from savings to checking"
        leads = text.before(at) in ("", *_LEADS_TO_A_VERB) and text.joined(at + 1)
        if not is_a_name and (word in FRAME or (leads and (word in WRITES or stem(word) in nouns))):
            continue
        if not is_a_name and word in columns.contents:  # under `hotel`, "Hotel Lutetia" is no more one than the rest
            continue
        is_a_letter = len(word) < 2 and word.isascii()
        labelled, anywhere = _with_initial(text, at, columns) if is_a_letter else _rows_with(columns, word, is_a_name)
        if anywhere:
            is_faint = (stem(word) in nouns or stem(word) in columns.headings or word in COMMON) and not is_a_name
            force = Force.HINT if is_faint else Force.DOUBT if text.negated[at] else Force.WISH
            found.append(Condition((at, at + 1), frozenset(labelled), force, frozenset(anywhere)))
    return [*found, *_phrases(text, columns, found), *_switches(text, columns, nouns)]


def _switches(text: Text, columns: Columns, nouns: Collection[str]) -> Iterator[Condition]:
    """Yield the rows that "a direct train" leaves, where `direct` is a column of yes or no."""
    for name in columns.named("switch"):
        words = [each for each in nouns_of(name.rpartition(".")[2]) if each not in ("is", "has")]
        for at in text.positions.get(words[0], ()) if len(words) == 1 and stem(words[0]) not in nouns else ():
            if text.joined(at + 1) and text.before(at) not in ("as", "it", "is", "", "to") and not text.negated[at]:
                rows = (n for n, row in enumerate(columns.rows) if str(row.get(name)).lower() in ("true", "yes"))
                yield Condition((at, at + 1), frozenset(rows))


def is_possessive(typed: str) -> bool:
    return typed.lower().endswith(("'s", "’s"))


def _may_match(columns: Columns, word: str) -> bool:
    return columns.may_hold(word[: max(len(word) - 4, 3)]) or bool(synonyms_of(stem(word)))


def _rows_with(columns: Columns, word: str, is_a_name: bool) -> tuple[set[int], set[int]]:
    labelled, anywhere = columns.with_word(word)
    for also in sorted({*synonyms_of(stem(word)), singular(word)} - {word}):
        if len(also) > 2:
            more = columns.with_word(also)
        else:  # the L of "large" must be the whole cell
            whole = columns.with_text(f"^{re.escape(also)}$")
            more = whole, whole
        labelled, anywhere = labelled or more[0], anywhere | more[1]
    may_be_short_for = is_a_name and len(word) > 2 and not anywhere
    return columns.with_word(word, is_start=True) if may_be_short_for else (labelled, anywhere)


def _with_initial(text: Text, at: int, columns: Columns) -> tuple[set[int], set[int]]:
    """Return the rows that the L of "Sarah L." leaves."""
    is_an_initial = text.capitalised.issuperset((at - 1, at))
    rows = columns.with_text(rf"\b{re.escape(text.words[at - 1])} {text.words[at]}") if is_an_initial else set()
    return rows, rows


def _phrases(text: Text, columns: Columns, found: list[Condition]) -> Iterator[Condition]:
    """Three words in a row pick out a title that is too long for one word to."""
    loose = sorted(each.span[0] for each in found if each.loosely != each.rows)
    for first in [each for each in loose if text.joined(each + 1) and text.joined(each + 2)][:20]:
        words = text.words[first : first + 3]
        is_telling = sum(each not in COMMON and each not in FUNCTION_WORDS for each in words) > 1
        if is_telling and (rows := columns.with_text(r"\W+".join(map(re.escape, words)))):
            yield Condition((first, first + 3), frozenset(rows))


def _codes(text: Text, columns: Columns, nouns: Collection[str], taken: Collection[int]) -> Iterator[Condition]:
    """Yield the ids, addresses and numbers that a row holds. A short number needs its label: "size 9", "8 hours"."""
    labels = {"id", *nouns, *columns.headings}
    for match in _CODE_IN_TEXT.finditer(text.raw):
        code = match[0].lower()
        if code.replace("-", "").isalpha() and not (match[0].isupper() and len(code) > 4):
            continue
        first, stop = text.span_of(*match.span())
        if first >= stop or first in taken or first in text.in_moments:
            continue
        measure = _MEASURE.fullmatch(code) if "-" in code or not columns.may_hold(code) else None
        code, before, after = (
            measure[1] if measure else code,
            text.before(first),
            measure[2] if measure else text.joined(stop),
        )
        number = re.sub(r"\.0+$|(?<=\.\d)0$", "", code.replace(",", "")).lstrip("0") or "0"
        if not columns.may_hold(number):
            is_an_ending = len(code) == 4 and "ending" in text.words_before(first, 2) and columns.with_text(r"^\d{4}$")
            yield from [Condition((first, stop), frozenset(), Force.MUST)] if is_an_ending else ()
            continue
        escaped, sign = re.escape(number), text.gaps[first][-1:]
        is_short = bool(measure) or (len(code) < 3 and sign not in ("#", "$"))
        patterns = [rf"^[#$€£]?0*{escaped}(?:\.0+|(?<=\.\d)0)?$|^\w+://(?:www\.)?{escaped}/?$"]
        if is_short:
            patterns *= stem(before) in labels or stem(after) in labels or len(text.words) == 1
            patterns += [rf"\b{re.escape(before)} {escaped}\b"] * bool(before)
            patterns += [rf"(?<![\w.]){escaped}[ -]?{re.escape(stem(after))}"] * (after not in ("", *FUNCTION_WORDS))
        rows = columns.with_text("|".join(patterns)) if patterns else set()
        is_an_id = bool(rows) and not is_short and sign != "$" and not re.fullmatch(r"\d{1,3}|\d+\.\d+", code)
        if not rows and not is_short:  # it may be a part, as a card's last four digits are
            rows = columns.with_text(rf"(?:(?<![^\W_])|(?=\d{{4}})){re.escape(code)}(?![^\W_])")
        if rows:
            force = Force.DOUBT if text.negated[first] else Force.WISH
            yield Condition((first, stop), frozenset(rows), force, is_an_id=is_an_id)


def _dictated(text: Text, columns: Columns) -> Iterator[Condition]:
    """Yield the codes of rows that are spelt aloud, as in "flight S K one zero one"."""
    if len(columns.rows) > _MAX_ROWS_DICTATED or not (match := _SPELLING.search(text.raw)):
        return
    codes = {each for row in columns.texts for each in re.findall(r"(?m)^[a-z]{1,4}\d[a-z\d]{1,6}$", row)}
    for code in sorted(each for each in codes if is_dictated(each, text)):
        yield Condition(text.span_of(*match.span()), frozenset(columns.with_text(f"^{code}$")))


def spared_conditions(text: Text, found: list[Condition], verbs: Collection[str], destroys: bool) -> list[Condition]:
    """Return the rows that "all but the lamp" or "don't cancel the lamp" leaves out: those that fit the words best."""
    # In "blue, not the red" the red one may be the very thing to change.
    replaces = not destroys and not _REPLACES.isdisjoint(verbs)
    unsure = ("keep", "not") if replaces else ("keep",) if not destroys and not ACQUIRES.isdisjoint(verbs) else ()
    spans = [(first, stop) for cue, first, stop in find_spared(text) if text.stems[cue] not in unsure]
    acts = {*verbs, "touch", *(map(stem, DESTROYS) if destroys else ())}
    spans += [(verb + 1, stop) for verb, stop in find_bans(text) if text.stems[verb] in acts]
    starts = {each.span[0] for each in found if each.force is not Force.HINT}
    spans += [(at + 1, at + 2) for at in text.positions.get("non", ()) if at not in starts]
    nots = (at for at in text.positions.get("not", ()) if at + 1 in starts and not text.before(at) and not replaces)
    spans += [(at + 1, text.piece_span(at)[1]) for at in nots]
    spared = []
    for first, stop in spans:
        inside = [each.rows for each in found if first <= each.span[0] < stop and each.rows]
        if inside and (rows := frozenset.intersection(*inside)):
            spared.append(Condition((max(first - 1, 0), stop), rows, Force.SPARE))
    return spared


def time_conditions(
    text: Text, columns: Columns, now: date, is_now_known: bool, taken: Collection[int], *, destroys: bool = False
) -> list[Condition]:
    """Return the conditions on dates and times. A row meets one if any of its dates does, unless a column is named."""
    if not (dated := _columns_meant(text, columns.named("date", "time"))):
        return []
    cells = [each for name in dated for each in columns.moments(name)]
    days = [(number, day) for number, moment in cells if (day := day_of(moment))]
    clocks = [(number, it.hour + it.minute / 60) for number, it in cells if isinstance(it, datetime | time)]
    clocks = clocks if any(hour for _, hour in clocks) else []
    today, owners = day_of(now) or date.today(), {at for at, it in enumerate(text.typed) if _TIMES_OWN.search(it)}
    text = Text(_TIMES_OWN.sub("  ", text.raw), now) if owners else text
    found = [_met(span, days, wanted, must) for span, wanted, must in _days_said(text, today, is_now_known, days)]
    found += [_met(span, clocks, wanted, must) for span, wanted, must in _hours_said(text) if clocks]
    passed = [(number, _has_passed(moment, now)) for number, moment in cells if day_of(moment)]
    found += [_met(span, passed, {is_past}, True) for span, is_past in _tenses_said(text) if passed]
    kept = []
    for condition in (each for each in found if each.span[0] not in taken):
        first = min(
            takewhile(text.in_dates.__contains__, range(condition.span[0] - 1, -1, -1)), default=condition.span[0]
        )
        lead = text.before(text.lead(first))
        if lead in ("to", "by", "for"):  # it may be the new time, or that of the new row
            condition = replace(condition, force=Force.WISH if lead == "for" and destroys else Force.DOUBT)
        elif condition.span[1] - 1 in owners and is_now_known:
            condition = replace(condition, force=Force.MUST)
        kept.append(condition)
    return kept


class _Between(Container[Any]):
    def __init__(self, low: Any, high: Any) -> None:
        self._low, self._high = low, high

    def __contains__(self, value: Any) -> bool:
        return bool(self._low <= value <= self._high)


def _met(span: Span, values: Sequence[tuple[int, Any]], wanted: Container[Any], must: bool) -> Condition:
    return Condition(span, frozenset(row for row, it in values if it in wanted), Force.MUST if must else Force.WISH)


def _columns_meant(text: Text, names: list[str]) -> list[str]:
    if len(names) < 2:
        return names
    said = {*text.stems, *(["due", "deadlin"] if "overdue" in text.positions else [])} - word_set(
        "date time at on by last"
    )
    return [each for each in names if not said.isdisjoint(map(stem, nouns_of(each)))] or names


def _days_said(
    text: Text, today: date, is_known: bool, cells: list[tuple[int, date]]
) -> Iterator[tuple[Span, Container[date], bool]]:
    """Yield each day or span of days, and whether the words plainly say which rows are meant."""
    if not (days := {day for _, day in cells}):
        return
    for said in (it for it in text.dates if it.values and not (it.weak and text.before(it.first - 1) != "on")):
        span, lead = (said.first, said.stop), text.before(text.lead(said.first))
        must = lead in ("on", "from") or text.before(said.first) in DETERMINERS
        if lead in _BEFORE | _AFTER:
            bound = min(said.values, key=lambda each: abs(each - today))
            yield span, _Between(date.min, bound) if lead in _BEFORE else _Between(bound, date.max), True
        elif (wanted := _days_like(text.words[said.first : said.stop], said.values, days, is_known)) is not None:
            yield span, wanted, must
    for at, word in enumerate(text.words):
        if word in HOURS_OF and is_known and (word == "tonight" or text.before(at) == "this"):
            yield (at, at + 1), {today}, True
        elif _is_a_month(text, at) and at not in text.in_dates and not text.joined(at + 1).isdigit():
            yield (at, at + 1), {each for each in days if each.month == MONTHS[word]}, False
    yield from ((span, wanted, is_known) for span, wanted in (*_periods_said(text, today), *_ages_said(text, today)))


def _is_a_month(text: Text, at: int) -> bool:
    word = text.words[at]
    return word in MONTHS and (len(word) > 3 or (word == "may" and text.before(at) in (*DETERMINERS, "in")))


def _days_like(words: Sequence[str], said: Sequence[date], days: set[date], is_known: bool) -> set[date] | None:
    """Where no row has the very day, March 5 may be of any year, and Monday of any week if today is not known."""
    if days.intersection(said) or any(len(each) > 3 and each[:4].isdigit() for each in words):
        return set(said)
    part = "%w" if words[-1] in WEEKDAYS else "%m%d" if MONTHS.keys() & words else ""
    if is_known and part != "%m%d":
        return set(said)
    return {each for each in days if each.strftime(part) == said[0].strftime(part)} if part else None


def _periods_said(text: Text, today: date) -> Iterator[tuple[Span, _Between]]:
    for said in (each for each in text.periods if text.words[each.stop - 1] not in MONTHS):
        (start, end), lead = said.values, text.before(said.first)
        is_a_bare_year = said.stop - said.first == 1 and lead not in ("in", "from", *_BEFORE, *_AFTER)
        if lead in _BEFORE | _AFTER:
            start, end = (date.min, start) if lead in _BEFORE else (start, date.max)
        elif text.words[said.first : said.stop] == ["last", "week"]:  # to some, the seven days just gone
            end = max(end, today)
        if not is_a_bare_year and text.gaps[said.stop] != "-":
            yield (said.first, said.stop), _Between(start, end)


def _ages_said(text: Text, today: date) -> Iterator[tuple[Span, _Between]]:
    """Yield "older than 30 days", "not in 3 weeks" and "the last 7 days"."""
    for number in text.numbers:
        days = convert_unit(number.values[0], number.unit, "day") or 30 * number.values[0] * (number.unit == "month")
        if not 0 < days < 40_000:
            continue
        span, lead, length = (number.first - 1, number.stop), text.before(number.first), timedelta(days)
        is_negated = text.negated[number.first] or text.negated[max(number.first - 2, 0)]
        if {"than", "over"}.intersection(text.words_before(number.first, 2)) or (is_negated and lead in ("in", "for")):
            yield span, _Between(date.min, today - length + timedelta(1))
        elif lead == "next":
            yield span, _Between(today, today + length)
        elif lead in ("last", "past"):
            yield span, _Between(today - length - timedelta(1), today)


def _hours_said(text: Text) -> Iterator[tuple[Span, Container[float], bool]]:
    for said in text.times:
        lead, hours = text.before(said.first), [each.hour + each.minute / 60 for each in said.values]
        working = min(hours, key=lambda each: abs(each - 13))
        bounded = (
            _Between(0, working - _MINUTE) if lead in _BEFORE else _Between(working, 24) if lead in _AFTER else None
        )
        yield (said.first, said.stop), bounded or hours, bounded is not None
    for word in HOURS_OF.keys() & text.positions.keys():
        at, (start, end) = text.positions[word][0], HOURS_OF[word]
        if text.before(at) != "good" and not any(each.first <= at < each.stop for each in text.times):
            yield (at, at + 1), _Between(start, end - _MINUTE), at - 1 in text.in_dates


def _has_passed(moment: Moment, now: date) -> bool:
    if isinstance(moment, datetime) and isinstance(now, datetime) and bool(moment.tzinfo) == bool(now.tzinfo):
        return moment < now
    return (day_of(moment) or date.max) < (day_of(now) or date.min)


def _tenses_said(text: Text) -> Iterator[tuple[Span, bool]]:
    """Yield each "my next" or "overdue", and whether it wants what is past."""
    for at, word in (
        (at, it) for it in ("upcoming", "future", "next", "overdue", "past") for at in text.positions.get(it, ())
    ):
        leads_a_noun = text.joined(at + 1) not in ("", *_NOT_ORDERED) or at + 1 in text.capitalised - text.in_dates
        is_of_a_thing = leads_a_noun and at + 1 not in text.in_numbers
        if word in ("upcoming", "future") or (word == "next" and text.before(at) in DETERMINERS):
            if is_of_a_thing and text.words_before(at, 2) != ["in", "the"]:
                yield (at, at + 1), False
        elif word == "overdue" or (word == "past" and is_of_a_thing and text.before(at) in ("my", "all", "our")):
            yield (at, at + 1), True


def bound_conditions(text: Text, columns: Columns, taken: Collection[int]) -> Iterator[Condition]:
    """Yield the rows that "over $50" or "fewer than 3 seats" leaves."""
    for number in (each for each in text.numbers if not each.weak and each.first not in taken):
        lead = text.at(number.first - 2) if text.before(number.first) == "than" else text.before(number.first)
        is_money = number.unit in ("usd", "eur", "gbp", "jpy", "inr")
        names = columns.named("money") if is_money else columns.named("number", "money")
        named = _columns_meant(text, names)
        if lead in _MORE | _LESS and named and (is_money or len(named) == 1) and not text.negated[number.first]:
            margin, limit = 0 if lead in ("least", "most") else 1e-9, number.values[0]
            wanted = _Between(limit + margin, math.inf) if lead in _MORE else _Between(-math.inf, limit - margin)
            amounts = [each for name in named for each in columns.amounts(name)]
            yield _met((number.first - 1, number.stop), amounts, wanted, is_money)


def orders(text: Text, columns: Columns) -> Iterator[Order]:
    """Yield each "the cheapest" or "my last". One with no column to go by has none, and is left to the model."""
    for (content, best), pattern in _ORDERS.items():
        for first, stop in text.matches(pattern):
            lead, noun = text.before(first), text.joined(stop)
            is_owned = lead in DETERMINERS or is_possessive(text.typed[first - 1])
            if (is_owned or (not lead and noun == "one")) and noun not in _NOT_ORDERED and stop not in text.in_numbers:
                yield Order((first, stop), tuple(_columns_meant(text, _ordered_by(content, columns))), best)


def _ordered_by(content: str, columns: Columns) -> list[str]:
    if content == "date":
        return columns.named("date") or columns.named("time")
    return (
        columns.named("number", "money")
        if content == "number"
        else columns.named("money") or columns.named("number")[:1]
    )


def joined_names(text: Text, found: list[Condition]) -> Iterator[Condition]:
    """Yield, with no rows, a "Jane Smith" or a "John at Globex" whose two halves stand only in different rows."""
    capitalised = text.capitalised | ({0} if 1 in text.capitalised else set())
    names = (each for each in found if each.span[0] in capitalised and each.force is Force.WISH and each.rows)
    first, stop, rows = 0, 0, frozenset[int]()
    for name in sorted(names, key=lambda each: each.span):
        is_joined = text.words[stop : name.span[0]] in ([], ["at"]) and text.joined(name.span[0])
        if rows and is_joined and "'" not in text.typed[stop - 1].replace("’", "'"):
            rows &= name.rows | name.loosely
            yield from [] if rows else [Condition((first, name.span[1]), rows, Force.MUST)]
        else:
            first, rows = name.span[0], name.rows | name.loosely
        stop = name.span[1]
