"""The verdict on each argument of a proposed call."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from worthasking.core.variables import value_key
from worthasking.replies.lexicon import stem
from worthasking.replies.text import Text, word_set
from worthasking.sources.support.binding import CLEAR_CUE, CUE, Binder, spelt_for
from worthasking.sources.support.claims import Claim, claims_of, is_same, mentions
from worthasking.sources.support.conversation import Passage
from worthasking.sources.support.profile import FUNCTION_WORDS, Kind, Profile, profile_of
from worthasking.sources.support.spans import Span, words_after, words_before
from worthasking.sources.tools.arguments import Argument

Standing = Literal["stated", "implied", "default", "doubted", "missing"]

_RECENT_PASSAGES, _PASSAGES_SEARCHED = 2, 50
_MOST_OFFERED, _MOST_HEARD = 5, 50
_CORRECTS = word_set("actually instead sorry meant rather correction oops wait change switch")
_INDIFFERENT = re.compile(r"(?:doesnt|dont|does not|do not) (?:matter|care|mind)|no preference|not important")
_SOURCE = {"user": "the user said", "system": "the system prompt says", "tool": "a tool returned"}


@dataclass(frozen=True)
class Support:
    """What the conversation says about one argument.

    | standing | `value` |
    | --- | --- |
    | stated | was said or returned in so many words |
    | implied | was said in other words: an abbreviation, a label, a synonym, or words put together |
    | default | is `None`, for the tool's default, and nobody has spoken against that |
    | doubted | is a guess, or the conversation speaks against it |
    | missing | is `None`, and the tool cannot do without one |

    note: why, with the words quoted.
    offered: other values that the user mentioned and may have meant for it.
    excluded: values that the user turned down.
    """

    standing: Standing
    value: Any
    note: str
    offered: tuple[Any, ...] = ()
    excluded: tuple[Any, ...] = ()

    @property
    def is_supported(self) -> bool:
        return self.standing in ("stated", "implied")


@dataclass(frozen=True)
class _Hearing:
    """A value that the user mentioned and no argument has taken. Firm: it can only be meant for this argument."""

    value: Any
    span: Span
    is_firm: bool


def assess(proposed: Mapping[Argument, Any], passages: Sequence[Passage]) -> dict[Argument, Support]:
    """Judge each proposed value. `None` stands for one that was left out."""
    claims = {
        argument: [] if value is None else list(claims_of(argument, argument, value, passages))
        for argument, value in proposed.items()
    }
    judge = _Judge(proposed, [claim for group in claims.values() for claim in group], passages)
    return {argument: judge.verdict(argument, value, claims[argument]) for argument, value in proposed.items()}


class _Judge:
    def __init__(self, proposed: Mapping[Argument, Any], claims: list[Claim], passages: Sequence[Passage]) -> None:
        profiles = [profile_of(argument) for argument in proposed]
        self._binder = Binder(profiles, claims)
        self._binder.bind()
        self._said = [each for each in passages if each.speaker == "user" and each.verdict is not False]
        self._said = self._said[-_PASSAGES_SEARCHED:]
        self._corrections = [each for each in self._said if _corrects(each)]
        self._owners: dict[tuple[int, int], Argument] = {}
        for claim in claims:
            if not claim.profile.is_prose or (claim.spans and claim.spans[-1].exact):
                self._owners |= {place: claim.owner for span in claim.spans for place in span.places}
        self._unsettled: dict[Kind, list[Profile]] = defaultdict(list)
        settled = {claim.profile for claim in claims if claim.spans}
        for profile in profiles:
            if profile not in settled:
                self._unsettled[profile.kind].append(profile)

    def verdict(self, argument: Argument, value: Any, claims: list[Claim]) -> Support:
        profile = profile_of(argument)
        if len(argument.choices) == 1 and (argument.is_needed or value is not None):
            return Support("stated", argument.choices[0], "the schema allows nothing else")
        # "A room" agrees with a default of one room, but is too little to rule out asking.
        is_faint = argument.is_default(value) and any(span.needs_cue for claim in claims for span in claim.spans)
        if value is not None and all(claim.spans for claim in claims) and not is_faint:
            if later := next(filter(None, map(self._correction_of, claims)), None):
                offered = (later.value,) if later.value is not None and len(claims) == 1 else ()
                return Support("doubted", value, f'the user later said "{later.span.quote()}"', offered)
            spans = [claim.spans[-1] for claim in claims]
            standing: Standing = "stated" if all(span.exact for span in spans) else "implied"
            return Support(standing, value, _quoted(spans) or "it holds only defaults")
        heard = list(self._heard(profile, profile.kind, self._said))[-_MOST_HEARD:]
        wanted = [each for each in heard if not each.span.is_negated or profile.kind == "flag"]
        refused = [each for each in heard if each.span.is_negated and profile.kind != "flag"]
        offered = _distinct([each.value for each in sorted(wanted, key=lambda each: each.is_firm)[::-1]])
        excluded = _distinct([each.value for each in refused if each.value not in offered])
        firm = [each for each in wanted if each.is_firm]
        if value is None and argument.is_needed:
            if firm and len(offered) == 1 and firm[-1].span.exact:
                return Support("implied", offered[0], f"the model left it out, but {_quoted([firm[-1].span])}")
            return Support("missing", None, "the model gave no value", offered[:_MOST_OFFERED], excluded)
        support = Support("doubted", value, "", offered[:_MOST_OFFERED], excluded)
        is_default = argument.is_default(value)
        if value not in excluded and (is_default or argument.choices) and (shrug := self._shrug(profile)):
            return Support("implied", value, _quoted([shrug]))
        if not is_default:
            doubt = next((claim.doubt for claim in claims if claim.doubt), "nothing in the conversation says so")
            return replace(support, note=f"the model proposed it, but {doubt}")
        against = [each for each in firm if not is_same(each.value, argument.default)]
        against += [each for each in refused if is_same(each.value, argument.default)]
        if against:
            return replace(support, value=None, note=f"the default is in doubt: {_quoted([against[-1].span])}")
        return Support("default", None, "nobody mentioned it, so the default stands", excluded=excluded)

    def _heard(self, profile: Profile, kind: Kind, passages: Sequence[Passage]) -> Iterator[_Hearing]:
        binder = self._binder
        for passage in passages:
            for said, span in list(mentions(passage, profile, kind))[-_MOST_HEARD:]:
                owners = (self._owners[place] for place in span.places if place in self._owners)
                is_taken = any(span.form != "code" or profile_of(owner).kind != "number" for owner in owners)
                if span.needs_cue or span.form == "period" or is_taken:
                    continue
                value = spelt_for(profile, said)
                if value is None or not binder.admits(profile, kind, said, span):
                    continue
                own = binder.affinity(profile, span)
                others = [*binder.rivals(profile, kind, said, span), *self._unsettled[kind][:16]]
                rivals = [each for each in others if each is not profile and binder.could_take(each, kind, said)]
                lead = own - max((binder.affinity(each, span) for each in rivals), default=-1.0)
                if lead > -CUE:
                    is_recent = passage in self._said[-_RECENT_PASSAGES:]
                    is_today = kind == "date" and said == passage.text.today
                    speaks_for_itself = is_recent and kind != "number"
                    yield _Hearing(
                        value, span, lead >= CUE and not is_today and (speaks_for_itself or own >= CLEAR_CUE)
                    )

    def _correction_of(self, claim: Claim) -> _Hearing | None:
        """Return a later change of mind that the model seems to have missed."""
        last = max((span for span in claim.spans), key=lambda span: span.order)
        passages = [each for each in self._corrections if each.turn >= last.passage.turn]
        if claim.kind == "text":
            heard = [] if claim.profile.is_prose else [each for at in passages for each in self._names_like(claim, at)]
        else:
            heard = list(self._heard(claim.profile, claim.kind, self._said[-1:] if claim.kind == "flag" else passages))
        for each in reversed(heard):
            is_meant = claim.kind == "flag" or (not each.span.is_negated and _is_near_correction(each.span))
            if each.span.order > last.order and is_meant and not is_same(each.value, claim.value):
                return each
        return None

    def _names_like(self, claim: Claim, passage: Passage) -> Iterator[_Hearing]:
        """Yield the names or ids of a passage that no argument has taken, going by how they are typed."""
        text, has_digits = passage.text, any(character.isdigit() for character in claim.value)
        moments = [range(each.first, each.stop) for found in (text.dates, text.times) for each in found[:50]]
        for index, typed in enumerate(text.typed[:500]):
            is_name = typed.istitle() and text.gaps[index] == " " and text.words[index] not in FUNCTION_WORDS
            is_id = len(typed) > 2 and any(character.isdigit() for character in typed)
            span = Span(passage, index, index + 1)
            if (is_id if has_digits else is_name) and span.place not in self._owners:
                own = self._binder.affinity(claim.profile, span)
                rivals = self._binder.rivals(claim.profile, "text", typed, span)
                in_dates = any(index in each for each in moments)
                if not in_dates and all(self._binder.affinity(each, span) <= own for each in rivals) and own >= 0:
                    yield _Hearing(None, span, is_firm=False)

    def _shrug(self, profile: Profile) -> Span | None:
        """Return where the user said that any value will do: "any airline", "price doesn't matter"."""
        own = {root for root, weight in profile.cues.items() if weight >= 0.7 and root not in FUNCTION_WORDS}
        for passage in reversed(self._said):
            text = passage.text
            for word in ("any", "whichever", "whatever", "either"):
                for index in text.positions.get(word, ()):
                    span = Span(passage, index, index + 1)
                    is_question = text.at(index - 1) in ("there", "have", "know", "of")
                    if not is_question and not span.is_negated and not own.isdisjoint(map(stem, words_after(span)[:1])):
                        return span
            for word in ("matter", "care", "mind", "preference", "important"):
                for index in text.positions.get(word, ()):
                    phrase = text.words[max(index - 4, 0) : index + 4]
                    if _INDIFFERENT.search(" ".join(phrase)) and not own.isdisjoint(map(stem, phrase)):
                        return Span(passage, max(index - 1, 0), index + 1)
        return None


def _corrects(passage: Passage) -> bool:
    text = passage.text
    return not _CORRECTS.isdisjoint(text.positions) or bool(
        _lone_noes(text) or text.find(("make", "it")) or text.find(("make", "that"))
    )


def _lone_noes(text: Text) -> list[int]:
    """Return where "no" takes something back, as in "for 4, no, 6"."""
    return [index for index in text.positions.get("no", ())[-20:] if not index or not text.joined(index + 1)]


def _is_near_correction(span: Span) -> bool:
    words = span.passage.text.words
    near = {*words[max(span.first - 6, 0) : span.first], *words[span.stop : span.stop + 3]}
    return (
        not _CORRECTS.isdisjoint(near)
        or "make" in words_before(span)[:3]
        or any(0 < span.first - index < 5 for index in _lone_noes(span.passage.text))
    )


def _quoted(spans: Sequence[Span]) -> str:
    quotes = (
        f'{"the user agreed to" if span.passage.verdict else _SOURCE[span.passage.speaker]} "{span.quote()}"'
        for span in spans[:3]
    )
    return "; ".join(dict.fromkeys(quotes))


def _distinct(values: list[Any]) -> tuple[Any, ...]:
    return tuple({value_key(value): value for value in values}.values())
