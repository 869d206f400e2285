"""The conversation as one call sees it: who said what, what the user agreed to, and what day it is."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from functools import cached_property, lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from worthasking.conversation.index import Conversation, Exchange, Passage, lowered
from worthasking.conversation.tools import Tool
from worthasking.gate.evidence.facts import Leaf
from worthasking.gate.kinds import call_only_reads
from worthasking.language import Text, read_agreement, word_set

RECENT_MESSAGES = 16
"""How many of the user's last messages are read as English. Exact text is found in all."""

_MAX_READ_CHARACTERS = 6_000
_TELLS_THE_DATE = re.compile(
    r"\b(?:today(?:['’]s date)?|(?:current|the) (?:date|time|datetime)(?: and time)?|now|date)(?: is|:) ?(.{5,60})",
    re.I,
)
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?")
_ZONE = re.compile(r"\b(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|US)/[A-Za-z_/-]+")
_SENTENCE_END = re.compile(r"(?<=[.!?。？])\s+|\n")
_OPEN_QUESTION = word_set("or else other more what which where when who how")
ASKS_FOR_A_YES = re.compile(
    r"\b(?:confirm|proceed|go ahead|shall i|should i|yes/no|okay\?|ok\?|sure\?|correct\?)", re.I
)
_EXAMPLE = re.compile(r"example|e\.g\.|such as|for instance|\blike\b|\bformat|sample|template|\bcall:", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Speech:
    """Words that the user stands behind: their own, or the assistant's once they have said yes to them."""

    passage: Passage
    text: Text
    is_agreed: bool = False

    @cached_property
    def folded(self) -> str:
        return lowered(self.text.raw)

    @cached_property
    def question(self) -> Text:
        """What the assistant had just asked, which says what a bare "Boston" is for."""
        return Text("" if self.is_agreed else last_question(self.passage.prompt))


@dataclass(frozen=True, eq=False)
class Context:
    """`arguments` are the call's, as proposed. `given_today` is the caller's word on the date."""

    conversation: Conversation
    tool: Tool
    arguments: dict[str, Any]
    given_today: date | None
    leaves: list[Leaf] = field(default_factory=list)

    @cached_property
    def only_reads(self) -> bool:
        return call_only_reads(self.tool, self.arguments)

    @cached_property
    def stated_today(self) -> date | None:
        """The day, or the moment, that the caller or the system prompt gave."""
        stated = next(filter(None, (_stated_today(each.raw) for each in self.conversation.systems[::-1])), None)
        is_same_day = isinstance(stated, datetime) and stated.date() == self.given_today
        return stated if is_same_day else self.given_today or stated

    @cached_property
    def now(self) -> date:
        return self.stated_today or datetime.now().astimezone().replace(second=0, microsecond=0)

    @property
    def day(self) -> date:
        return self.now.date() if isinstance(self.now, datetime) else self.now

    @cached_property
    def zone(self) -> tzinfo | None:
        """The user's time zone, if the caller or the system prompt names it."""
        named = next(filter(None, (_named_zone(each.raw) for each in self.conversation.systems[::-1])), None)
        return named or getattr(self.stated_today, "tzinfo", None)

    @property
    def utc_offset(self) -> str:
        """The offset of the user's zone, if it is the same all year."""
        offsets = {datetime(self.day.year, month, 1, tzinfo=self.zone).isoformat()[19:] for month in (1, 7)}
        return offsets.pop() if len(offsets) == 1 else ""

    @cached_property
    def speeches(self) -> list[Speech]:
        """The user's last messages and their first, newest first, each yes followed by what it agreed to."""
        users = self.conversation.users
        passages = [*users[:-RECENT_MESSAGES][:1], *users[-RECENT_MESSAGES:], *self.conversation.relayed[-2:]]
        return [each for passage in sorted(passages, key=lambda it: -it.message) for each in self.speeches_of(passage)]

    def speeches_of(self, passage: Passage) -> list[Speech]:
        if passage.memo.get("now") != self.now or "speeches" not in passage.memo:
            text = Text(_ends(passage.raw), self.now)
            speeches = [Speech(passage, text)]
            if (proposal := _proposal(passage.prompt)) and read_agreement(text):
                speeches.append(Speech(passage, Text(_ends(proposal), self.now), is_agreed=True))
            passage.memo.update(now=self.now, speeches=speeches)
            return speeches
        return list(passage.memo["speeches"])

    @cached_property
    def request(self) -> Speech | None:
        """The user's last message."""
        users = self.conversation.users
        return self.speeches_of(users[-1])[0] if users else None

    @cached_property
    def user_stems(self) -> set[str]:
        return {root for speech in self.speeches for root in speech.text.stems}

    @cached_property
    def is_english(self) -> bool:
        """Whether the user's last message that is long enough to tell is in English."""
        own = [each.text for each in self.speeches if not each.is_agreed]
        return all(
            text.is_english for text in own[: next((n for n, it in enumerate(own, 1) if len(it.words) > 5), None)]
        )

    @cached_property
    def is_mid_task(self) -> bool:
        """Whether the model has had a result since the user spoke."""
        return any(each.turn == self.conversation.turn for each in self.conversation.results[-1:])

    @property
    def has_used_tools(self) -> bool:
        return any(each.exchange and not each.exchange.record for each in self.conversation.results[-8:])

    @property
    def earlier_calls(self) -> tuple[Exchange, ...]:
        """The last calls of this tool, newest first."""
        return self.conversation.exchanges.get(self.tool.name, ())[:-33:-1]

    @property
    def _held_calls(self) -> list[Exchange]:
        return [each for each in self.earlier_calls if each.record.get("held") in ("asked", "returned")]

    @property
    def may_be_asked(self) -> bool:
        """The user is asked only in English, and not again while the model has yet to hear from them."""
        has_just_held = any(each.turn == self.conversation.turn for each in self._held_calls)
        return self.is_english and not has_just_held

    def skimmed(self, needle: str) -> bool:
        """Return whether a message too long to be read in full has this text. Two digits could be there by chance."""
        long = (each for each in self.conversation.users[-4:] if len(each.raw) > _MAX_READ_CHARACTERS)
        unread = (each.folded[_MAX_READ_CHARACTERS // 2 : -_MAX_READ_CHARACTERS // 2] for each in long)
        return len(needle) > 2 and any(find_whole(each, needle) >= 0 for each in unread)

    @cached_property
    def was_held(self) -> Exchange | None:
        """The last time that this very call was held."""
        return next((each for each in self._held_calls if each.arguments == self.arguments), None)

    def results_with(self, needle: str) -> Iterator[tuple[Passage, int]]:
        """Yield each result that has `needle` whole, and where, unless the model itself gave it to that tool."""
        for passage in self.conversation.results_with(needle):
            is_echo = passage.exchange and find_whole(passage.exchange.folded, needle) >= 0
            if not is_echo and (start := find_whole(passage.folded, needle)) >= 0:
                yield passage, start

    def system_with(self, needle: str) -> tuple[Passage, int] | None:
        """Return where a system prompt has `needle` whole, other than in an example."""
        for passage in self.conversation.systems:
            start = -1
            while (start := find_whole(passage.folded, needle, start + 1)) >= 0:
                if not _is_in_example(passage.plain, start):
                    return passage, start
        return None


def find_whole(text: str, needle: str, start: int = 0) -> int:
    """Return where `needle` stands as a whole, or -1: "1044" is not in "10442", nor `/tmp` in `/tmp/cache`."""
    for _ in range(200):
        if not needle or (start := text.find(needle, start)) < 0:
            break
        end = start + len(needle)
        if not _runs_on(text[max(start - 2, 0) : start][::-1], needle[0]) and not _runs_on(
            text[end : end + 2], needle[-1]
        ):
            return start
        start += 1
    return -1


def _runs_on(beyond: str, edge: str) -> bool:
    """Return whether the characters beyond one end of a value, nearest first, make it part of something longer."""
    if not beyond or not edge.isascii() or not beyond[0].isascii():
        return False
    if beyond[0].isalnum() or beyond[0] == "_" or (edge == "/" and beyond[0] in ".~"):
        return True
    return beyond[0] in "-./@\\" and beyond[1:].isalnum() and beyond[1:].isascii()


def quote_at(passage: Passage, start: int, length: int) -> str:
    return passage.plain[start : start + length][:200]


def last_question(prompt: str) -> str:
    asked, mark, _ = prompt.replace("？", "?").rpartition("?")
    return _SENTENCE_END.split(asked[-300:])[-1] + mark if mark else _SENTENCE_END.split(prompt[-300:].strip())[-1]


def _proposal(prompt: str) -> str:
    """Return what a yes to this message agrees to: nothing after "anything else?", and the offer after "how about"."""
    question = last_question(prompt)
    words = question.lower().replace("?", " ").split()
    if words[:2] in (["how", "about"], ["what", "about"]):
        return question
    is_open = question.endswith("?") and not _OPEN_QUESTION.isdisjoint(words) and not ASKS_FOR_A_YES.search(prompt)
    return "" if is_open else prompt


def _ends(text: str) -> str:
    half = _MAX_READ_CHARACTERS // 2
    return text if len(text) <= _MAX_READ_CHARACTERS else f"{text[:half]}\n…\n{text[-half:]}"


def _is_in_example(text: str, start: int) -> bool:
    """Return whether the sentence, or the one that leads up to the block of code or JSON, calls it an example."""
    before = text[max(start - 2_000, 0) : start]
    headings = re.findall(r"(?m)^#+ .*", before)
    after = re.split(r"[.!?]\s|\n", text[start : start + 120])[0]
    if before.rfind("<example") > before.rfind("</example") or "example" in "".join([after, *headings[-1:]]).lower():
        return True
    depth, opening = 0, len(before)
    for mark in re.finditer(r"[{}]", before):
        opening = mark.start() if mark[0] == "{" and not depth else opening
        depth = max(depth + (1 if mark[0] == "{" else -1), 0)
    opening = before.rfind("```") if before.count("```") % 2 else opening if depth else len(before)
    if opening < len(before):
        return bool(_EXAMPLE.search(before[:opening].rstrip().rpartition("\n")[2][-200:]))
    paragraph = before.rpartition("\n\n")[2]
    is_headed = re.match(r"\W*examples?\b", paragraph, re.IGNORECASE)
    return bool(is_headed or _EXAMPLE.search(re.split(r"(?<!e\.g)[.!?]\s|\n", paragraph)[-1][-80:]))


@lru_cache(maxsize=256)
def _stated_today(prompt: str) -> date | None:
    matches = list(_TELLS_THE_DATE.finditer(prompt))
    for match in matches:
        with suppress(ValueError):
            if moment := _ISO_MOMENT.match(match[1]):
                return datetime.fromisoformat(moment[0])
        text = Text(match[1])
        if text.dates and text.dates[0].first < 3 and len(text.dates[0].values) == 1:
            clocks = [each for it in matches for each in Text(it[1]).times if not each.weak and not each.ambiguous]
            return datetime.combine(text.dates[0].values[0], clocks[0].values[0]) if clocks else text.dates[0].values[0]
    return None


@lru_cache(maxsize=256)
def _named_zone(prompt: str) -> tzinfo | None:
    with suppress(KeyError, ValueError, OSError):
        if (match := _ZONE.search(prompt)) and not _is_in_example(prompt, match.start()):
            return ZoneInfo(match[0])
    return None
