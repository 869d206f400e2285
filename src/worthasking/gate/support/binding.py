"""Bind each span of a conversation to the one argument that the words around it point to."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, time
from functools import lru_cache
from typing import Any

from worthasking.core.variables import value_key
from worthasking.gate.arguments import Unfit
from worthasking.gate.support import codes
from worthasking.gate.support.claims import Claim
from worthasking.gate.support.profile import END, FUNCTION_WORDS, START, Kind, Profile
from worthasking.gate.support.quantities import as_number
from worthasking.gate.support.screening import is_another_id, is_measure, is_time_or_id, resemblance, still_standing
from worthasking.gate.support.short_names import region_after
from worthasking.gate.support.spans import Span, surroundings, words_after
from worthasking.language import CURRENCIES, convert_unit, split_words
from worthasking.replies.lexicon import stem

CUE = 0.3
"""The least affinity that counts as a cue."""
CLEAR_CUE = 0.55

_MOST_SPANS = 12
_MOST_SHARERS = 16
_SMALL_NUMBER, _EVERYDAY_NUMBER = 12, 100
_ORDERED_PAIRS = (
    *((START, END), ("first", "last"), ("given", "family"), ("width", "height"), ("latitude", "longitude")),
    *(("lat", "lon"), ("lat", "lng"), ("x", "y"), ("dividend", "divisor"), ("numerator", "denominator")),
    *(("owner", "repo"), ("base", "exponent"), ("rows", "columns"), ("key", "value"), ("head", "base")),
)


class Binder:
    """Scores spans against the arguments of one call."""

    def __init__(self, profiles: Sequence[Profile], claims: Sequence[Claim]) -> None:
        self.claims = claims
        self._by_cue = _index(tuple(dict.fromkeys([*profiles, *(claim.profile for claim in claims)])))
        self._claims_by_profile: dict[Profile, list[Claim]] = defaultdict(list)
        self._claims_by_word: dict[str, list[Claim]] = defaultdict(list)
        for claim in claims:
            self._claims_by_profile[claim.profile].append(claim)
            for word in (*claim.profile.words, claim.profile.role):
                self._claims_by_word[word].append(claim)
            claim.spans = still_standing(claim)[-_MOST_SPANS:]
        names = (claim for claim in claims if not claim.profile.is_prose and claim.kind != "flag")
        self._taken = {place for claim in names for span in claim.spans if not span.needs_cue for place in span.places}
        self._nouns = {stem(word) for profile in profiles for word in profile.words if word not in FUNCTION_WORDS}
        self._near: dict[Span, dict[str, float]] = {}

    def near(self, span: Span) -> dict[str, float]:
        if span not in self._near:
            self._near[span] = surroundings(span, self._taken, self._nouns)
        return self._near[span]

    def affinity(self, profile: Profile, span: Span) -> float:
        """Return how strongly the words around a span point to an argument; below 0, to its opposite."""
        near, cues = self.near(span), profile.cues
        return sum(weight * cues[root] for root, weight in near.items() if root in cues)

    def rivals(self, profile: Profile, kind: Kind, value: Any, span: Span) -> list[Profile]:
        """Return the other arguments that could take this value and that the span has a cue for."""
        cued = dict.fromkeys(other for root in self.near(span) for other in self._by_cue.get(root, ()))
        return [other for other in cued if other is not profile and self.could_take(other, kind, value)]

    def could_take(self, profile: Profile, kind: Kind, value: Any) -> bool:
        own = self._claims_by_profile.get(profile, ())
        if kind == "flag" or (kind != profile.kind and not any(claim.kind == kind for claim in own[:2])):
            return False
        return isinstance(value, date | time) or spelt_for(profile, value) is not None

    def admits(self, profile: Profile, kind: Kind, value: Any, span: Span) -> bool:
        """Return whether a span can be about an argument at all."""
        if kind == "flag":
            return True
        affinity, speaker = self.affinity(profile, span), span.passage.speaker
        if affinity <= -CLEAR_CUE or (profile.is_id and is_another_id(profile, span)):
            return False
        if profile.is_id and kind == "number" and span.form != "label" and is_measure(profile, span):
            return False
        if affinity >= CUE:
            return not (span.needs_cue and kind == "number" and not self._is_counted(profile, span))
        if span.needs_cue:  # "a pizza" is a quantity of 1 when the pizza is another argument
            return profile.is_plain_quantity and (id(span.passage), span.stop) in self._taken
        number = as_number(value) if kind == "number" and span.form != "label" else None
        if speaker != "user" and span.stop - span.first < len(span.passage.text.words):
            return kind in ("text", "date", "time") or (number is not None and abs(number) >= _EVERYDAY_NUMBER)
        if span.unit == "percent" and not {"amount", "price", "cost", "quantity"}.isdisjoint(profile.words):
            return False
        if span.unit in CURRENCIES and not {"quantity", "qty", "count", "units"}.isdisjoint(profile.words):
            return False
        if number is not None and not span.unit and is_time_or_id(profile, span):
            return False
        if number is None or profile.is_plain_quantity or not (span.unit or words_after(span)):
            return True
        if not span.passage.is_english:  # what is being counted cannot be told
            return True
        return not profile.counts_things and (bool(span.unit) or abs(number) > _SMALL_NUMBER or number % 1 != 0)

    def _is_counted(self, profile: Profile, span: Span) -> bool:
        """Return whether "a" or "third" stands before the very thing that the argument is named for."""
        following = [] if profile.is_id else words_after(span)[:2]
        return (
            any(word in profile.words or f"{word}s" in profile.words for word in following)
            or span.unit == profile.unit != ""
        )

    def bind(self) -> None:
        """Leave each claim with only the spans that are its own, the best last."""
        inside_names = {
            place: claim
            for claim in self.claims
            if claim.kind == "text" and not claim.profile.is_prose
            for span in claim.spans
            if span.stop - span.first > 1 and claim.profile.topic != "currency"
            for place in span.places
        }
        # A value that is turned away may still show that it has changed places with another.
        best = {claim: claim.spans[-1] for claim in self.claims if claim.spans and not claim.spans[-1].needs_cue}
        for claim in (each for each in self.claims if not each.is_shareable):
            self._keep(
                claim, [span for span in claim.spans if self.admits(claim.profile, claim.kind, claim.value, span)]
            )
            if claim.kind != "text":  # the 12 of "12 Oak Street" is no party size
                free = [
                    span
                    for span in claim.spans
                    if span.place not in inside_names or inside_names[span.place].owner is claim.owner
                ]
                self._keep(claim, free)
            claim.spans.sort(key=lambda span: (round(self._fit(claim.profile, claim, span), 3), span.exact, span.order))
        best |= {claim: claim.spans[-1] for claim in self.claims if claim.spans}
        for claim in (each for each in best if not each.is_shareable):
            self._keep(claim, [span for span in claim.spans if not self._belongs_elsewhere(claim, span, best)])
        self._settle_shared_spans()
        self._check_order()
        self._derive()

    def _keep(self, claim: Claim, spans: list[Span]) -> None:
        if claim.spans and not spans:
            claim.doubt = f'"{claim.spans[-1].quote()}" seems to be about something else'
        claim.spans = spans

    def _fit(self, profile: Profile, claim: Claim, span: Span) -> float:
        return self.affinity(profile, span) + (resemblance(profile, claim.value) if claim.kind == "text" else 0)

    def _belongs_elsewhere(self, claim: Claim, span: Span, best: dict[Claim, Span]) -> bool:
        own = self._fit(claim.profile, claim, span)
        rivals = self.rivals(claim.profile, claim.kind, claim.value, span)
        if len(best) <= _MOST_SHARERS:  # a swap can show in the values' shapes alone
            rivals += [other.profile for other in best if other.kind == claim.kind and other.profile not in rivals]
        for rival in rivals:
            theirs = [other for other in self._claims_by_profile.get(rival, ())[:_MOST_SHARERS] if other in best]
            lead = self._fit(rival, claim, span) - own
            if not theirs and lead >= CLEAR_CUE and not rival.is_prose and not claim.profile.is_prose:
                return True
            for other in theirs if rival is not claim.profile else ():
                is_swappable = other.kind == claim.kind and self.could_take(rival, claim.kind, claim.value)
                is_swappable = is_swappable and not (_is_a_sentence(claim, other) or _is_a_sentence(other, claim))
                if is_swappable and self.could_take(claim.profile, other.kind, other.value):
                    at = best[other]
                    if (
                        at.place != span.place
                        and lead + self._fit(claim.profile, other, at) - self._fit(rival, other, at) > 0.15
                    ):
                        return True
        return False

    def _settle_shared_spans(self) -> None:
        """Give a span that several values lean on to the one it fits best."""
        holders: dict[tuple[Any, ...], Claim] = {}
        contenders = [
            claim for claim in self.claims if claim.spans and not (claim.profile.is_prose or claim.is_shareable)
        ]
        for claim in sorted(contenders, key=lambda claim: (len(claim.spans), -self._strength(claim, claim.spans[-1]))):
            for span in reversed(claim.spans):
                holder = holders.setdefault((*span.place, span.stop, claim.kind, value_key(claim.value)), claim)
                least, most = sorted(self.affinity(each.profile, span) for each in (claim, holder))
                is_joint = most - least < CUE and (
                    least >= CLEAR_CUE or (claim.kind == "text" and most - least < 0.1 and not claim.profile.role)
                )
                if (
                    holder.owner is claim.owner
                    or (span.form == "label" and claim.kind == "number")
                    or span.passage.speaker != "user"
                    or is_joint
                ):
                    claim.spans = [span]
                    break
            else:
                if claim.profile.argument.is_needed and self._strength(claim, span) == self._strength(holder, span):
                    self._keep(holder, [])
                self._keep(claim, [])

    def _strength(self, claim: Claim, span: Span) -> float:
        """With no cue, a lone day or place is more likely the start than the end, and a needed value than an option."""
        argument = claim.profile.argument
        return self._fit(claim.profile, claim, span) + 0.02 * (claim.profile.role == START) + 0.01 * argument.is_needed

    def _pairs(self, earlier: str, later: str) -> list[tuple[Claim, Claim]]:
        firsts, lasts = (self._claims_by_word.get(word, [])[:_MOST_SHARERS] for word in (earlier, later))
        return [
            (one, other) for one in firsts for other in lasts if one.kind == other.kind and one.owner is not other.owner
        ]

    def _check_order(self) -> None:
        """Doubt a start that comes after its end in the calendar and, with no cues, a pair said the other way round."""
        for start, end in (pair for words in _ORDERED_PAIRS for pair in self._pairs(*words)):
            if start.spans and end.spans:
                first, last = start.spans[-1], end.spans[-1]
                lead = sum(
                    self.affinity(one.profile, at) - self.affinity(other.profile, at)
                    for one, other, at in ((start, end, first), (end, start, last))
                )
                is_reversed = first.passage is last.passage and 0 < first.first - last.stop + 1 <= 4 and lead < CUE
                if start.value > end.value if start.kind == "date" else is_reversed:
                    self._keep(start, [])
                    self._keep(end, [])

    def _derive(self) -> None:
        """Support an end by its start and a length ("for three nights"), and a country or state by its city."""
        for start, end in self._pairs(START, END):
            if start.spans and not end.spans and start.kind in ("date", "time"):
                begins, ends = (
                    datetime.combine(date.min, each.value) if start.kind == "time" else each.value
                    for each in (start, end)
                )
                passage = start.spans[-1].passage
                for length in passage.text.numbers:
                    unit = "day" if length.unit == "night" else length.unit
                    if convert_unit(length.values[0], unit, "second") == (ends - begins).total_seconds():
                        end.spans = [Span(passage, length.first, length.stop, exact=False)]
        for city, region in (*self._pairs("city", "country"), *self._pairs("city", "state")):
            if city.spans and not region.spans and not region.doubt and city.kind == "text":
                place, name = split_words(city.value), split_words(region.value)
                said = region_after(city.spans[-1])
                if codes.is_city(place) and codes.may_lie_in(place, name) and (not said or codes.overlaps(said, name)):
                    region.spans = [replace(city.spans[-1], exact=False)]


def _is_a_sentence(prose: Claim, name: Claim) -> bool:
    """Whether a message and a name are in their right places by their lengths alone, whatever verb comes first."""
    is_pair = prose.profile.is_prose and not name.profile.is_prose
    return is_pair and len(str(prose.value).split()) > max(len(str(name.value).split()), 2)


def spelt_for(profile: Profile, value: Any) -> Any:
    """Return a value as an argument would take it, or `None` if it would not."""
    try:
        return profile.argument.fit(
            value.isoformat()[: 10 if isinstance(value, date) else 5] if isinstance(value, date | time) else value
        )
    except Unfit:
        return None


@lru_cache(maxsize=256)
def _index(profiles: tuple[Profile, ...]) -> dict[str, list[Profile]]:
    by_cue = defaultdict(list)
    for profile in profiles:
        for root, weight in profile.cues.items():
            if weight > 0:
                by_cue[root].append(profile)
    return {root: sharers for root, sharers in by_cue.items() if len(sharers) <= _MOST_SHARERS}
