"""The values that the user mentioned and that no argument of the call has taken."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from worthasking.gate.arguments import Argument
from worthasking.gate.support.binding import CLEAR_CUE, CUE, Binder, spelt_for
from worthasking.gate.support.claims import Claim, is_same, mentions
from worthasking.gate.support.conversation import Passage
from worthasking.gate.support.profile import FUNCTION_WORDS, Kind, Profile, profile_of
from worthasking.gate.support.spans import Span
from worthasking.language import Text, split_words
from worthasking.replies.lexicon import COMMON

MOST_HEARD = 50

_RECENT_PASSAGES, _PASSAGES_SEARCHED = 2, 50
_MOST_RIVALS, _WORDS_SEARCHED_FOR_NAMES, _CHARACTERS_SEARCHED = 16, 500, 3_000
_ADDRESS = re.compile(r"[\w+-]+(?:[@./][\w+-]+)+")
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
        """Yield the free names or ids that no other argument has a better cue for."""
        text = passage.text
        for first, stop, is_firm in _typed_alike(claim, text):
            if (id(passage), first) not in self.owners and first not in text.in_moments:
                span = Span(passage, first, stop)
                own = self.binder.affinity(claim.profile, span)
                rivals = self.binder.rivals(claim.profile, "text", text.quote(first, stop), span)
                if own >= 0 and all(self.binder.affinity(each, span) <= own for each in rivals):
                    yield Hearing(None, span, is_firm)


def _typed_alike(claim: Claim, text: Text) -> Iterator[tuple[int, int, bool]]:
    """Yield the spans typed as the claim's value is, each with whether it has the very same shape or preposition."""
    words, own = text.words[:_WORDS_SEARCHED_FOR_NAMES], claim.spans[-1]
    if _is_address(claim.value):
        for match in islice(_ADDRESS.finditer(text.raw[:_CHARACTERS_SEARCHED]), MOST_HEARD):
            if _is_address(match[0]) and ("@" in match[0]) == ("@" in claim.value) and match[0] not in claim.value:
                first = len(split_words(text.raw[: match.start()]))
                yield first, min(first + len(split_words(match[0])), len(text.words)), True
    elif _DIGIT.search(claim.value):
        shapes = {_DIGIT.sub("0", word) for word in own.passage.text.words[own.first : own.stop]}
        for index, word in enumerate(words):
            if _DIGIT.search(word) and (len(word) > 2 or text.gaps[index] == "-"):
                yield index, index + 1, _DIGIT.sub("0", word) in shapes
    else:
        leads = ("try", own.passage.text.before(own.first))
        rare = [index for index, word in enumerate(words) if word not in COMMON]
        for index, word in enumerate(words):
            if text.typed[index][0].isupper() and text.gaps[index] == " " and word not in FUNCTION_WORDS:
                yield index, index + 1, text.before(index) in leads
            elif rare == [index] and claim.value.islower() and word.isalpha():  # "actually, main"
                yield index, index + 1, False


def _is_address(value: str) -> bool:
    """Whether a text is an email address or a path, and not a version number."""
    return bool(_ADDRESS.fullmatch(value.lstrip("/~.")[:300])) and not value.lstrip("v")[:1].isdigit()
