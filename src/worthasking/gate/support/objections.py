"""Signs that a value, though it was said, is not the one that the user wants now."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from worthasking.gate.support.binding import CLEAR_CUE
from worthasking.gate.support.claims import Claim
from worthasking.gate.support.conversation import Passage, plain_verdict
from worthasking.gate.support.hearing import Hearing, Listener
from worthasking.gate.support.profile import START
from worthasking.gate.support.spans import Span, words_before
from worthasking.language import Text, convert_unit, word_set
from worthasking.language.shifts import follows_a_change, is_bound, is_step
from worthasking.replies.lexicon import FRAME, stem

_MOST_CLAIMS_COMPARED, _SHORT_MESSAGE_WORDS, _LONGEST_REQUEST_WORDS = 24, 8, 300
_CORRECTS = word_set("actually instead sorry meant rather correction oops wait change switch thought")
_ADDS = word_set("also too and another well plus both")
_ASKS_OPENLY = word_set("what whats which when where who how")
_OFFERS_MORE = word_set("else or also another other")
_FILLER = FRAME | word_set("typo number check try again")
_SHRUGS = word_set("either whichever whatever any fine")
_BACKGROUND = re.compile(
    r"""\b(?:(?:last|next)\ (?:time|week|month|year)|used\ to|previously|currently|usually|normally|already|later
    |(?:i|we)\ (?:live|sent|paid|had|was|were)|(?:im|i'm|am)\ (?:busy|away)|old|(?:is|was)\ (?:broken|down|fine))\b""",
    re.VERBOSE,
)
_WANTS_ANOTHER = re.compile(r"\b(?:other|another|new|different) (?:one|time|day|date)\b")
_REVERSES = re.compile(r"\b(?:other way (?:a?round|about)|vice versa|(?:swap|reverse) (?:them|that|those))\b")
_WITHDRAWS = re.compile(
    r"(?:(?:no|oh|ok|actually|wait|sorry|please) )*"
    r"(?:(?:never ?mind|forget (?:it|that)|(?:dont|do not)(?: do (?:it|that))?|i changed my mind) )+(?:thanks )?"
)
_ASKS_TO_PROCEED = word_set("confirm proceed ahead")


@dataclass(frozen=True)
class Objection:
    """better: the value that the user seems to want, if that can be told."""

    note: str
    better: Any = None


class Objector:
    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._claims = [each for each in listener.binder.claims if each.spans and not each.profile.is_prose]
        self._corrections = [each for each in listener.said if _corrects(each.text)]
        self._alternatives: dict[tuple[Claim, Passage], list[Hearing]] = {}

    def objection_to(self, claim: Claim) -> Objection | None:
        """Return the first reason to doubt a claim that has support."""
        last = max(claim.spans, key=lambda span: span.order)
        if (withdrawal := self._withdrawal) and last.passage.turn < withdrawal.turn:
            return Objection(f'the user then said "{withdrawal.text.raw[:200]}"')
        if claim.profile.is_prose:
            return None
        if later := next(self._replacements(claim, last), None):
            return Objection(f'the user later said "{later.span.quote()}"', later.value)
        if claim.profile.role and (reversal := self._reversal) and last.passage.turn < reversal.turn:
            return Objection("the user later turned the two round")
        if claim.kind == "flag" or len(self._claims) > _MOST_CLAIMS_COMPARED:
            return None
        if last.passage.is_settled:
            return None
        # A value said twice is meant at least once, and a tool that repeats it adds nothing.
        said = [span for span in claim.spans if span.passage.speaker == "user"]
        doubts = [self._as_said(claim, span) for span in said] or [self._overruled(claim)]
        return doubts[-1] if all(doubts) else None

    def _overruled(self, claim: Claim) -> Objection | None:
        """Object to a choice, day or time that only a tool or the system prompt gave, if the user named another."""
        if claim.kind not in ("choice", "date", "time") or claim.profile.only_reads:
            return None
        named = self._listener.instead_of(claim, self._listener.said[-1:])
        if len(named) != 1 or not named[0].is_firm or is_bound(named[0].span.passage.text, named[0].span.first):
            return None
        return Objection(f'the user said "{named[0].span.quote()}"', named[0].value)

    @cached_property
    def _withdrawal(self) -> Passage | None:
        """The user's last message, if it calls the request off or is a plain no to "shall I go ahead?"."""
        last = next(iter(self._listener.said[-1:]), None)
        if last is None or len(last.text.words) > _SHORT_MESSAGE_WORDS:
            return None
        is_refusal = plain_verdict(last.text) is False or _WITHDRAWS.fullmatch(" ".join(last.text.words) + " ")
        if not last.question:
            return last if is_refusal and plain_verdict(last.text) is None else None
        return last if is_refusal and self._proposes_the_call(last.question_text) else None

    def _proposes_the_call(self, question: Text) -> bool:
        """Tell "shall I cancel it?" and "is that correct?" from "do you want sugar?"."""
        if not _ASKS_OPENLY.isdisjoint(question.words) or not _OFFERS_MORE.isdisjoint(question.words):
            return False
        spans = [claim.spans[-1] for claim in self._claims]
        repeats_it = all(question.find(span.passage.text.words[span.first : span.stop]) for span in spans)
        verbs = {word for claim in self._claims for word in claim.profile.tool_words[:1]}
        names_it = any(question.find((verb, pronoun)) for verb in verbs for pronoun in ("it", "that", "them"))
        names_it = names_it or question.words[-2:] in (["that", "correct"], ["this", "correct"], ["that", "right"])
        return (repeats_it and len(spans) > 1) or names_it or not _ASKS_TO_PROCEED.isdisjoint(question.words)

    @cached_property
    def _reversal(self) -> Passage | None:
        return next((each for each in self._listener.said[-1:] if _REVERSES.search(each.text.raw.lower())), None)

    def _replacements(self, claim: Claim, last: Span) -> Iterator[Hearing]:
        """Yield the later values, latest first, that correct this one in so many words or simply take its place."""
        listener = self._listener
        brief = [each for each in listener.said[-2:] if each.turn > last.passage.turn and _is_brief(each)]
        passages = [each for each in self._corrections if each.turn >= last.passage.turn and each not in brief] + brief
        for each in reversed(listener.instead_of(claim, listener.said[-1:] if claim.kind == "flag" else passages)):
            is_meant = claim.kind == "flag" or _is_near_correction(each.span)
            is_meant = is_meant or (each.span.passage in brief and self._takes_the_place(claim, last, each))
            if is_meant and each.span.order > last.order:
                yield each

    def _takes_the_place(self, claim: Claim, last: Span, later: Hearing) -> bool:
        """Whether a value in a short later message, such as "ok, Thursday then", is plainly for this argument."""
        span, profile = later.span, claim.profile
        text = span.passage.text
        is_pointer = text.before(span.first) == "the" and claim.kind != "text"  # "the 2nd" of some list
        if is_pointer or last.passage.speaker != "user" or profile.argument is not claim.owner:
            return False
        taken = {*span.places, *self._listener.owners}
        free = (at for at in range(len(text.words)) if (id(span.passage), at) not in taken)
        rest = [text.words[at] for at in free if not at or not text.typed[at].istitle()]
        if claim.kind != "choice":  # a bare day, number or name may answer any question
            rest += [word for word in span.passage.question_text.words if word not in _ASKS_OPENLY]
        if any(word not in _FILLER and stem(word) not in (*profile.cues, *profile.tool_stems) for word in rest):
            return False
        return self._is_alike(claim, last, later) or self._listener.binder.affinity(profile, span) >= CLEAR_CUE

    def _is_alike(self, claim: Claim, span: Span, other: Hearing) -> bool:
        if claim.kind != "number":
            return other.is_firm
        sizes = {len(each.passage.text.words[each.first]) for each in (span, other.span)}
        return span.unit == other.span.unit and (bool(span.unit) or (claim.profile.is_id and len(sizes) == 1))

    def _as_said(self, claim: Claim, span: Span) -> Objection | None:
        """Object to a value by the sentence that it stands in."""
        text, profile = span.passage.text, claim.profile
        if len(text.words) > _LONGEST_REQUEST_WORDS:
            return None
        if claim.kind in ("number", "date", "time") and not profile.takes_a_bound:
            is_a_length = convert_unit(1, span.unit, "day") or span.unit in ("month", "year")  # "over 10 years"
            if is_bound(text, span.first) and not text.negated[span.first] and not is_a_length:
                return Objection(f'"{span.quote()}" does not give it exactly')
            if claim.kind == "number" and not profile.takes_a_step and is_step(text, span.first, span.stop):
                return Objection(f'"{span.quote()}" gives only a change')
        if new := self._changed_to(claim, span):
            return Objection(f'"{text.quote(span.first, new.span.stop)}" replaces it', new.value)
        if profile.argument is not claim.owner:
            return None  # the items of a list stand side by side
        if _is_background(span) and "both" not in text.positions:
            wanted = [each for each in self._others(claim, span) if self._is_alike(claim, span, each)]
            if wanted := [each for each in wanted if not _is_background(each.span)]:
                return Objection(f'the user went on to "{wanted[-1].span.quote()}"', wanted[-1].value)
            if _WANTS_ANOTHER.search(text.raw.lower()) and not profile.is_id and profile.role != START:
                return Objection(f'"{span.quote()}" is what the user wants to get away from')
        has_an_or = "or" in text.positions and _SHRUGS.isdisjoint(text.positions) and not profile.only_reads
        if has_an_or and any(_are_alternatives(span, each.span) for each in self._others(claim, span)):
            return Objection(f'"{span.quote()}" leaves it open')
        return self._crossed(claim, span)

    def _others(self, claim: Claim, span: Span) -> list[Hearing]:
        """Return the values that the span's own message offers in its place."""
        key = claim, span.passage
        if key not in self._alternatives:
            self._alternatives[key] = self._listener.instead_of(claim, [span.passage])
        return self._alternatives[key]

    def _changed_to(self, claim: Claim, span: Span) -> Hearing | None:
        """Return the 5 of "from 3 to 5", if the call has the 3 and no place for the 5."""
        text, profile = span.passage.text, claim.profile
        is_old = text.before(span.first) == "from" or (claim.kind == "choice" and follows_a_change(text, span.first))
        if not is_old or text.joined(span.stop) != "to":
            return None
        is_change = follows_a_change(text, span.first) or (
            claim.kind in ("number", "choice") and not profile.only_reads
        )
        if not is_change or (profile.role == START and "new" not in profile.words):
            return None
        return next((each for each in self._others(claim, span) if each.span.first == span.stop + 1), None)

    def _crossed(self, claim: Claim, span: Span) -> Objection | None:
        """Catch Alice with $30 in "pay Alice $50 and Bob $30": each has a partner of its own beside it."""
        if claim.kind == "text" or not self._has_spare_words(span.passage):
            return None
        for other in self._claims:
            at = other.spans[-1]
            if other.owner is claim.owner or at.passage is not span.passage or len(other.spans) > 1:
                continue
            if _piece(at) != _piece(span):
                partners = [each for each in self._others(claim, span) if _piece(each.span) == _piece(at)]
                partners = [each for each in partners if each.span.unit == span.unit]
                if partners and any(_piece(each.span) == _piece(span) for each in self._others(other, at)):
                    return Objection(f'"{span.quote()}" belongs to another part of the request', partners[0].value)
        return None

    def _has_spare_words(self, passage: Passage) -> bool:
        """Whether a message can hold a second request, which is quicker to tell than what that request is."""
        text, owners = passage.text, self._listener.owners
        spare = (each for each in text.numbers if not each.weak and (id(passage), each.first) not in owners)
        return "and" in text.positions or any(spare)


def _piece(span: Span) -> int:
    """Number the parts of a message between its pauses and its "and"s."""
    text = span.passage.text
    return text.clauses[span.first] + text.words[: span.first].count("and")


def _is_background(span: Span) -> bool:
    """Whether the words around a span tell how things are or were, rather than what to do."""
    text = span.passage.text
    near = range(max(span.first - 8, 0), min(span.stop + 4, len(text.words)))
    around = [index for index in near if not span.first <= index < span.stop]
    if not _BACKGROUND.search(" ".join(text.words[index] for index in around)):
        return False
    own = (index for index in around if _piece(Span(span.passage, index, index + 1)) == _piece(span))
    return bool(_BACKGROUND.search(" ".join(text.words[index] for index in own)))


def _are_alternatives(one: Span, other: Span) -> bool:
    earlier, later = sorted((one, other), key=lambda span: span.first)
    return one.passage.text.words[earlier.stop : later.first] in (["or"], ["or", "maybe"], ["or", "on"], ["or", "at"])


def _is_brief(passage: Passage) -> bool:
    text = passage.text
    is_short = len(text.words) <= _SHORT_MESSAGE_WORDS
    return is_short and _ADDS.isdisjoint(text.positions)


def _corrects(text: Text) -> bool:
    is_marked = not _CORRECTS.isdisjoint(text.positions)
    return is_marked or bool(_lone_noes(text) or text.find(("make", "it")) or text.find(("make", "that")))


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
