"""Each single value of a call, with every place in the conversation that could be its source."""

import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, time
from typing import Any

from worthasking.core.variables import value_key
from worthasking.gate.arguments import Argument, Unfit
from worthasking.gate.support.choices import choices_in, flags_in
from worthasking.gate.support.conversation import Passage
from worthasking.gate.support.profile import Kind, Profile, profile_of
from worthasking.gate.support.quantities import (
    Moment,
    as_moment,
    as_number,
    days_in,
    number_view,
    numbers_in,
    times_in,
)
from worthasking.gate.support.short_names import codes_in
from worthasking.gate.support.spans import Span
from worthasking.gate.support.strings import find_string
from worthasking.language import Text, split_words, word_set
from worthasking.language.dates import MONTHS, WEEKDAYS

_LONG_NUMBER, _PHONE_NUMBER = 100, 1_000_000
_ID_SHAPE = re.compile(r"[A-Za-z]+-?\d+")
_TIME_WORDS = {*MONTHS, *WEEKDAYS} | word_set(
    """now asap soon immediately earliest latest anytime any never day days week weeks weekend weekday weekdays month
    months quarter year years morning afternoon evening night spring summer autumn fall winter christmas easter
    thanksgiving daily weekly monthly"""
)
_ABOUT_DATES = {(word,) for word in word_set("format field column type kind name title label style part unit order")}
_LEADING_ZERO = re.compile(r"0\d")


@dataclass(eq=False)
class Claim:
    """That the conversation gave `value` for `owner`, or for one item or field of it."""

    owner: Argument
    profile: Profile
    kind: Kind
    value: Any
    spans: list[Span] = field(default_factory=list)
    doubt: str = ""
    is_shareable: bool = False
    """The day of a timestamp: a start and an end may both take it from one "tomorrow"."""


def claims_of(owner: Argument, part: Argument, value: Any, passages: Sequence[Passage]) -> Iterator[Claim]:
    """Yield a claim for each scalar in a value. A timestamp makes one for its day and one for its time."""
    profile = profile_of(part)
    if isinstance(value, list) and value:
        for item in value:
            yield from claims_of(owner, part.item, item, passages)
    elif isinstance(value, dict) and value:
        for key, item in value.items():
            if key not in part.schema.get("properties", ()) and not isinstance(item, str | int | float):
                yield Claim(owner, profile, "text", key, find_string(key, profile, passages))
            if item is not None and not part.field(key).is_default(item) and len(part.field(key).choices) != 1:
                yield from claims_of(owner, part.field(key), item, passages)
    elif value is None or isinstance(value, list | dict):
        yield Claim(owner, profile, "text", value)
    elif isinstance(value, str) and not part.choices and (moment := _moment(value, passages)):
        is_misplaced = profile.is_id and moment.day  # a day is no id, unless it was typed just so
        yield from (
            [_scalar_claim(owner, profile, value, passages)]
            if is_misplaced
            else _moment_claims(owner, profile, value, moment, passages)
        )
    else:
        yield _scalar_claim(owner, profile, value, passages)


def _moment(value: str, passages: Sequence[Passage]) -> Moment | None:
    return as_moment(value, passages[0].text.today if passages else None)


def _moment_claims(
    owner: Argument, profile: Profile, value: str, moment: Moment, passages: Sequence[Passage]
) -> Iterator[Claim]:
    words = split_words(value)
    copied = [Span(each, first, first + len(words)) for each in passages for first in each.text.find(words)]
    if copied and moment.day and moment.clock:
        yield Claim(owner, profile, "date", moment.day, copied, is_shareable=True)
        yield Claim(owner, profile, "time", moment.clock, copied)
        return
    if moment.day:
        days = [span for passage in passages for span in _spans_by_value(passage, profile, "date").get(moment.day, ())]
        yield Claim(owner, profile, "date", moment.day, days or copied, is_shareable=moment.clock is not None)
    if moment.clock:
        times = [
            span for passage in passages for span in _spans_by_value(passage, profile, "time").get(moment.clock, ())
        ]
        yield Claim(owner, profile, "time", moment.clock, times or copied)


def _scalar_claim(owner: Argument, profile: Profile, value: Any, passages: Sequence[Passage]) -> Claim:
    number = as_number(value)
    if profile.kind == "flag" or isinstance(value, bool):
        kind: Kind = "flag"
    else:
        kind = "number" if number is not None else "choice" if profile.argument.choices else "text"
    is_about_a_date = profile.words[-1:] in _ABOUT_DATES  # `date_format` holds no date
    if kind == "text" and profile.kind == "date" and not is_about_a_date and not _speaks_of_time(value):
        return Claim(owner, profile, kind, value)
    if kind == "text":
        return Claim(owner, profile, kind, value, find_string(value, profile, passages))
    claim = Claim(owner, profile, kind, value)
    for passage in passages:
        said = _spans_by_value(passage, profile, kind)
        # A tool's list of fares, or a system prompt's list of options, does not say which is wanted.
        if passage.speaker == "user" or kind == "number" or len(said) == 1:
            claim.spans += said.get(_key(value), ())
    if isinstance(value, str) or profile.is_id:  # "02139" is not the code 2139
        claim.spans = [span for span in claim.spans if not _LEADING_ZERO.match(span.passage.text.words[span.first])]
    if not claim.spans and number is not None and number >= _PHONE_NUMBER:
        claim.spans = find_string(str(value), profile, passages)
    if not claim.spans and number is not None and number >= _LONG_NUMBER:  # the digits of "A-10442"
        for passage in passages:
            text = passage.text
            claim.spans += [
                Span(passage, first, first + 1, exact=False)
                for first in text.positions.get(str(value), ())
                if text.gaps[first] in ("-", "_", "/") and text.at(first - 1).isalpha()
            ]
    return claim


def _speaks_of_time(value: str) -> bool:
    """Tell "next week", which a date argument may hold as text, from a place or an id that was put there."""
    text = Text(value)
    has_digits = any(word[0].isdigit() for word in text.words) and not _ID_SHAPE.fullmatch(value)
    # Words of another language cannot be told apart, and still have to have been said.
    return has_digits or bool(text.dates or text.times or _TIME_WORDS.intersection(text.words)) or not value.isascii()


def _spans_by_value(passage: Passage, profile: Profile, kind: Kind) -> dict[Hashable, list[Span]]:
    """Return `mentions` as an index, worked out once for all the items of a list."""
    key = "by value", _view(profile, kind)
    spans: dict[Hashable, list[Span]] = passage.memo.get(key, {})
    if key not in passage.memo:
        for value, span in mentions(passage, profile, kind):
            spans.setdefault(_key(value), []).append(span)
        passage.keep(key, spans)
    return spans


def _view(profile: Profile, kind: Kind) -> Hashable:
    """Return a key shared by the arguments that find the same mentions, so that a passage is read once for all."""
    if kind == "number" and not profile.argument.choices:
        return number_view(profile)
    return kind if kind in ("date", "time") else (profile, kind)


def _key(value: Any) -> Hashable:
    """Return a key under which 2, 2.0 and "2" meet, and 7% meets 0.07."""
    number = as_number(value)
    if number is None:
        return value if isinstance(value, date | time) else value_key(value)
    return float(f"{number:.15g}") if isinstance(number, float) else number


def is_same(said: Any, proposed: Any) -> bool:
    return _key(said) == _key(proposed)


def mentions(passage: Passage, profile: Profile, kind: Kind) -> list[tuple[Any, Span]]:
    """Return every value of this kind that a passage holds. Names and other text cannot be listed."""
    key = _view(profile, kind)
    found: list[tuple[Any, Span]] | None = passage.memo.get(key)
    if found is None:
        passage.keep(key, found := list(_mentions(passage, profile, kind)))
    return found


def _mentions(passage: Passage, profile: Profile, kind: Kind) -> Iterator[tuple[Any, Span]]:
    if kind == "flag":
        yield from flags_in(passage, profile)
    elif kind == "date":
        yield from days_in(passage)
    elif kind == "time":
        yield from times_in(passage)
    elif kind == "number":
        yield from numbers_in(passage, profile)
    elif profile.topic != "place":
        for code, span in codes_in(passage, profile):
            with suppress(Unfit):
                # An argument that spells its language out would not take the code.
                if profile.argument.choices or len(str(profile.argument.default or code)) == len(code):
                    yield profile.argument.fit(code), span
    if kind in ("choice", "number") and profile.argument.choices:
        named = choices_in(passage, profile)
        yield from (each for each in named if kind == "choice" or not passage.text.words[each[1].first].isdigit())
