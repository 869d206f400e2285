"""The values that the user mentioned and that no argument of the call has taken."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from worthasking.sources.support.binding import CLEAR_CUE, CUE, Binder, spelt_for
from worthasking.sources.support.claims import Claim, is_same, mentions
from worthasking.sources.support.conversation import Passage
from worthasking.sources.support.profile import FUNCTION_WORDS, Kind, Profile, profile_of
from worthasking.sources.support.spans import Span
from worthasking.sources.tools.arguments import Argument

MOST_HEARD = 50

_RECENT_PASSAGES, _PASSAGES_SEARCHED = 2, 50
_MOST_RIVALS, _WORDS_SEARCHED_FOR_NAMES = 16, 500
_DIGIT = re.compile(r"\d")


@dataclass(frozen=True)
class Hearing:
    """A value that was mentioned.

    value: as the argument takes it; `None` for a name or id, whose edges are not known, and for half a timestamp.
    is_firm: it can only be meant for this argument.
    """

    value: Any
    span: Span
    is_firm: bool
    said: Any = None


class Listener:
    """Reads the user's latest messages, once `binder` has given each claim its spans."""

    def __init__(self, binder: Binder, profiles: Sequence[Profile], passages: Sequence[Passage]) -> None:
        self.binder = binder
        said = [each for each in passages if each.speaker == "user" and each.verdict is not False]
        self.said = said[-_PASSAGES_SEARCHED:]
        self.owners: dict[tuple[int, int], Argument] = {}
        for claim in binder.claims:
            if not claim.profile.is_prose or (claim.spans and claim.spans[-1].exact):
                self.owners |= {place: claim.owner for span in claim.spans for place in span.places}
        self._unsettled: dict[Kind, list[Profile]] = defaultdict(list)
        settled = {claim.profile for claim in binder.claims if claim.spans}
        for profile in profiles:
            if profile not in settled:
                self._unsettled[profile.kind].append(profile)

    def heard(self, profile: Profile, kind: Kind, passages: Sequence[Passage]) -> Iterator[Hearing]:
        """Yield the free values of one kind that may be meant for an argument."""
        binder = self.binder
        for passage in passages:
            for said, span in mentions(passage, profile, kind)[-MOST_HEARD:]:
                owners = (self.owners[place] for place in span.places if place in self.owners)
                is_taken = any(span.form != "code" or profile_of(owner).kind != "number" for owner in owners)
                if (span.needs_cue and kind != "choice") or span.form == "period" or is_taken:
                    continue
                value = spelt_for(profile, said)
                if (value is None and kind not in ("date", "time")) or not binder.admits(profile, kind, said, span):
                    continue
                own = binder.affinity(profile, span)
                others = [*binder.rivals(profile, kind, said, span), *self._unsettled[kind][:_MOST_RIVALS]]
                rivals = [each for each in others if each is not profile and binder.could_take(each, kind, said)]
                lead = own - max((binder.affinity(each, span) for each in rivals), default=-1.0)
                if lead > -CUE:
                    is_today = kind == "date" and said == passage.text.today
                    speaks_for_itself = kind != "number" and passage in self.said[-_RECENT_PASSAGES:]
                    is_firm = lead >= CUE and not is_today and (speaks_for_itself or own >= CLEAR_CUE)
                    yield Hearing(value, span, is_firm, said)

    def instead_of(self, claim: Claim, passages: Sequence[Passage]) -> list[Hearing]:
        """Return the free values that could stand in the place of a supported one, and are not turned down."""
        if claim.kind == "text":
            found = [each for passage in passages for each in self._names_like(claim, passage)]
        else:
            found = list(self.heard(claim.profile, claim.kind, passages))
        wanted = (each for each in found if claim.kind == "flag" or not each.span.is_negated)
        repeats = {each.span.place for each in found if is_same(each.said, claim.value)}  # "at 7" has two readings
        return [each for each in wanted if each.span.place not in repeats]

    def _names_like(self, claim: Claim, passage: Passage) -> Iterator[Hearing]:
        """Yield names or ids, going by how they are typed. A firm one has the claim's shape or its preposition."""
        text, own_span = passage.text, claim.spans[-1]
        own_words = own_span.passage.text.words[own_span.first : own_span.stop]
        shapes = {_DIGIT.sub("0", word) for word in own_words if _DIGIT.search(word)}
        lead = own_span.passage.text.before(own_span.first)
        for index, typed in enumerate(text.typed[:_WORDS_SEARCHED_FOR_NAMES]):
            if _DIGIT.search(claim.value):
                is_alike = (len(typed) > 2 or text.gaps[index] == "-") and bool(_DIGIT.search(typed))
                is_firm = is_alike and _DIGIT.sub("0", text.words[index]) in shapes
            else:
                is_alike = typed[0].isupper() and text.gaps[index] == " " and text.words[index] not in FUNCTION_WORDS
                is_firm = is_alike and text.before(index) == lead
            if is_alike and (id(passage), index) not in self.owners and index not in text.in_moments:
                span = Span(passage, index, index + 1)
                own = self.binder.affinity(claim.profile, span)
                rivals = self.binder.rivals(claim.profile, "text", typed, span)
                if own >= 0 and all(self.binder.affinity(each, span) <= own for each in rivals):
                    yield Hearing(None, span, is_firm)
