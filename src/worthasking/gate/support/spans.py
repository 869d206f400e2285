"""Where a value was said, and what the words around it suggest it was meant for."""

import re
from collections.abc import Container
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from worthasking.gate.support.conversation import Passage
from worthasking.gate.support.profile import END, FUNCTION_WORDS, START
from worthasking.language import Text, word_set
from worthasking.language.shifts import follows_a_change
from worthasking.replies.lexicon import stem
from worthasking.replies.roles import LEADS_TO_A_START, LEADS_TO_AN_END

_WORDS_BEFORE, _WORDS_AFTER = 6, 4
_PAUSE = re.compile(r"[,;!?\n]|\.\s")
_LINKS = word_set(
    """a an the my our your his her its their this that it one of is are was be as should will named called name id
    number no code someone someones somebodys around about only just"""
)
_PREPOSITIONS = word_set("in on at by for with near around to from into until till")
_ROLE_OF = dict.fromkeys(LEADS_TO_A_START, START) | dict.fromkeys(LEADS_TO_AN_END, END)
_ROLE_OF_VERB = dict.fromkeys(("start", "begin", "pickup", "checkin"), START)
_ROLE_OF_VERB |= dict.fromkeys(("return", "back", "end", "dropoff", "checkout"), END)
_SETTING_VERBS = frozenset(map(stem, word_set("change set switch update reschedule adjust push rename up equal")))
_GOING_VERBS = frozenset(map(stem, word_set("leave depart head bound arrive land")))
_REFUSES = word_set(
    """not no dont wont wouldnt shouldnt never but except excluding exclude without instead than besides avoid nor
    neither allergic hate dislike leave"""
)
_COMPLAINS = word_set("happy satisfied pleased able longer got did does")
_PARTICLE_OF = {"check": ("in", "out"), "pick": ("up",), "drop": ("off",)}


@dataclass(frozen=True, slots=True)
class Span:
    """The words `first` up to `stop` of a passage.

    exact: the value is there as it stands, rather than as an abbreviation, a label or scattered words.
    needs_cue: the words may mean something else, as "a" does, so only a cue nearby makes them count.
    form: "label" for the name of a numbered choice, "moment" for a day or time, "period" for one end of "last month",
        "code" for the "$" or "French" that gives a currency or language.
    """

    passage: Passage
    first: int
    stop: int
    exact: bool = True
    needs_cue: bool = False
    unit: str = ""
    form: Literal["words", "label", "moment", "period", "code"] = "words"

    @property
    def place(self) -> tuple[int, int]:
        return id(self.passage), self.first

    @property
    def places(self) -> list[tuple[int, int]]:
        return [(id(self.passage), index) for index in range(self.first, self.stop)]

    @property
    def order(self) -> tuple[int, int]:
        return self.passage.turn, self.first

    @property
    def is_negated(self) -> bool:
        """Whether it is turned down. The "not" of "a not very costly restaurant in Napa" is too far from Napa."""
        text = self.passage.text
        if self.passage.speaker == "tool" or not text.negated[self.first]:
            return False
        if text.before(self.first) not in ("in", "near", "around", "on", "at", "for"):
            return True
        leading = takewhile(text.negated.__getitem__, range(self.first - 1, max(self.first - 12, -1), -1))
        return sum(text.words[index] not in FUNCTION_WORDS for index in leading) < 3

    @property
    def is_refused(self) -> bool:
        """Whether a name or id is turned down. "Not Boston" does that; "I can't open order 12" only complains."""
        if not self.is_negated:
            return False
        words = self.passage.text.words
        before, after = words[max(self.first - 7, 0) : self.first], words[self.stop : self.stop + 3]
        if not self.first or not self.passage.text.negated[self.first - 1] or _REFUSES.isdisjoint(before):
            return not _REFUSES.isdisjoint(before[-2:]) or after[:1] == ["wont"] or after[:2] == ["is", "out"]
        return _COMPLAINS.isdisjoint(before) and {"anymore", "longer"}.isdisjoint(after)

    def quote(self) -> str:
        """Return the span with a few words of its phrase on each side, but no half of a date, name or path."""
        text, first, stop = self.passage.text, self.first, self.stop
        while first > max(self.first - 3, 0) and not _PAUSE.search(text.gaps[first]):
            first -= 1
        while stop < min(self.stop + 2, len(text.words)) and not _PAUSE.search(text.gaps[stop]):
            stop += 1
        while first < self.first and _parts_a_value(self.passage, first):
            first += 1
        while stop > self.stop and (_parts_a_value(self.passage, stop) or text.words[stop - 1] in FUNCTION_WORDS):
            stop -= 1
        start, end = text.offsets(first, stop)
        start -= len(text.gaps[first]) - len(text.gaps[first].rstrip("$€£¥₹#/~"))
        return text.raw[start : end + text.gaps[stop].startswith("%")][:200]


def _parts_a_value(passage: Passage, edge: int) -> bool:
    """Whether a cut before word `edge` would fall inside one thing."""
    text = passage.text
    if not 0 < edge < len(text.words) or _PAUSE.search(text.gaps[edge]):
        return False
    is_in_name = edge > 1 and text.typed[edge - 1].istitle() and text.typed[edge].istitle()
    is_in_moment = passage.speaker == "user" and text.in_moments.issuperset((edge - 1, edge))
    return " " not in text.gaps[edge] or is_in_name or is_in_moment


def words_before(span: Span, taken: Container[tuple[int, int]] = ()) -> list[str]:
    """Return the words that lead up to a span, nearest first, back to a pause or to another value."""
    text, words = span.passage.text, []
    for index in range(span.first - 1, max(span.first - _WORDS_BEFORE, 0) - 1, -1):
        if _PAUSE.search(text.gaps[index + 1]) or (id(span.passage), index) in taken or text.words[index] == "and":
            break
        words.append(_with_particle(text, index))
    return words


def words_after(span: Span) -> list[str]:
    """Return the rest of the noun phrase that a span opens: "hotel rooms" of "three hotel rooms"."""
    text, words = span.passage.text, []
    start = span.stop
    if text.joined(start) in ("as", "is", "of"):  # "Denver as the destination", "three of us"
        start += 1 + (text.joined(start + 1) in ("the", "my", "our"))
    for index in range(start, span.stop + _WORDS_AFTER):
        word = text.joined(index)
        if word in ("before", "after"):
            break
        if not word.isalpha() or (word in FUNCTION_WORDS and (word, text.words[index - 1]) != ("us", "of")):
            break
        words.append(word)
    return words


def surroundings(span: Span, taken: Container[tuple[int, int]], nouns: Container[str]) -> dict[str, float]:
    """Return the stems and roles near a span, each weighted by how surely it is about the span.

    taken: where other values stand. nouns: the stems in the names of the arguments.
    """
    near: dict[str, float] = {}
    before = words_before(span, taken)
    weight = 1.0
    for word in before:
        if word in _PREPOSITIONS:
            near.setdefault(word, weight)
            weight *= 0.4
        else:
            # "Directed by X" labels X. "Restaurant in X" does not.
            is_verb = word.endswith(("ed", "ing")) or word in _ROLE_OF_VERB
            near.setdefault(stem(word), min(weight * 2.5, 1.0) if is_verb else weight)
            weight *= 0.95 if word in _LINKS else 0.6
    after = words_after(span)
    for distance, word in enumerate([span.unit, *after] if span.unit else after):
        near[stem(word)] = max(near.get(stem(word), 0), 0.9 - 0.1 * distance)
    if before[:1] == ["for"] and not after and not span.unit and span.stop == span.first + 1:
        near.setdefault(stem("people"), 0.6)  # "a table for three"
    is_labelled = bool(before) and stem(before[0]) in nouns and before[0] not in _ROLE_OF  # "from account 12"
    if role := _role(span, before, taken) or (is_labelled and _role(span, before[1:], taken)):
        near[role] = 1.0
    elif len(span.passage.text.words) <= span.stop - span.first + 6:  # a bare answer to the assistant's question
        asked = span.passage.question_text
        for index in range(len(asked.words)):
            near.setdefault(stem(_with_particle(asked, index)), 0.7)
        roles = {_ROLE_OF[word] for word in asked.words[-1:] + asked.words[:1] if word in _ROLE_OF}
        near |= dict.fromkeys(roles, 0.7)
    return near


def _role(span: Span, before: list[str], taken: Container[tuple[int, int]]) -> str:
    stems = [stem(word) for word in before]
    nearest = next((index for index, word in enumerate(before) if word not in _LINKS), len(before))
    word = before[nearest] if nearest < len(before) else ""
    is_new_time = span.form == "moment" and follows_a_change(span.passage.text, span.first)  # "move it from 2 to 4"
    if word == "to" and (is_new_time or not _SETTING_VERBS.isdisjoint(stems)):
        return ""
    if word in _ROLE_OF and not (span.form == "moment" and stem(word) in _GOING_VERBS):  # one also leaves a hotel
        return _ROLE_OF[word]
    if word == "out" and "of" in before[:nearest]:
        return START
    if word in ("for", "in") and not _GOING_VERBS.isdisjoint(stems[nearest + 1 : nearest + 2]):
        return END
    if role := next((_ROLE_OF_VERB[root] for root in stems[:5] if root in _ROLE_OF_VERB), ""):
        return role
    text = span.passage.text
    is_range = text.joined(span.stop) in ("to", "until", "till") and span.stop + 1 < len(text.words)
    is_range = is_range and ((id(span.passage), span.stop + 1) in taken or not text.typed[span.stop + 1].islower())
    return START if is_range else ""  # "Boston to Denver"


def _with_particle(text: Text, index: int) -> str:
    """Return a word, with "pick it up" as "pickup"."""
    word = text.words[index]
    following = (text.at(index + step) for step in range(1, 4))
    particle = next((each for each in following if each in _PARTICLE_OF.get(stem(word), ())), "")
    return stem(word) + particle if particle else word
