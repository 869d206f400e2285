"""The conversation as one call sees it: who said what, what the user agreed to, and what day it is."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from functools import lru_cache
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from worthasking.check.arguments import Argument, flatten
from worthasking.check.effects import DESTROYS, name_only_reads, nouns_of, verbs_of_call
from worthasking.check.findings import KIND_OF, Evidence, Kind, Status
from worthasking.check.kinds import listed_in_words
from worthasking.conversation.index import Conversation, Exchange, Passage
from worthasking.conversation.notes import Held
from worthasking.conversation.rows import Row
from worthasking.conversation.search import cell_key, find_whole, lowered
from worthasking.language import CURRENCIES, Field, Mention, Text, find_mentions, read_agreement, stem, word_set
from worthasking.language.lexicon import FUNCTION_WORDS
from worthasking.language.words import synonyms_of
from worthasking.lazy import cached_property, once_per_text

RECENT_MESSAGES = 16
"""How many of the user's last messages are read as English. Exact text, corrections and bans are found in all."""
RECENT_CALLS = 200
ASKS_FOR_A_YES = re.compile(
    r"\b(?:confirm|proceed|go ahead|shall i|should i|yes/no|okay\?|ok\?|sure\?|correct\?)", re.IGNORECASE
)

_MAX_READ_CHARACTERS = 6_000
_TELLS_THE_DATE = re.compile(
    r"(?:today(?:['’]s date)?|(?:current|the) (?:date|time|datetime)(?: and time)?|now|date)(?: is|:) ?(.{5,60})"
)
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[t ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:z|[+-]\d\d:?\d\d)?")
_ZONE = re.compile(r"(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|US)/[A-Za-z_/-]+")
SENTENCE_END = re.compile(r"(?<=[.!?。？])\s+|\n")
_WISHES = word_set("want need like prefer take choose pick mean meant said think guess can could is")
_OPEN_QUESTION = word_set("or else other more what which where when who how")
_EXAMPLE = re.compile(r"example|e\.g\.|such as|for instance|\blike\b|\bformat|sample|template|\bcall:")
_TURNS = re.compile(
    r"\b(?:no|not|never|don['’]?t|actually|instead|meant?|make (?:it|that)|wait|sorry|chang|switch|rather|except|but"
    r"|leave|keep|without|other than|apart from|correction|oops|scratch|should (?:be|have)|from|way a?round|exclud)"
)
_SCHEMA_BY_SHAPE = {"number": {"type": "number"}, "email": {"format": "email"}, "url": {"format": "uri"}}


@dataclass(frozen=True)
class Call:
    """A proposed call, with all that the check needs besides the conversation.

    whole: the object that holds the tool's arguments. today: the caller's word on the date. clock: the present.
    kinds: the caller's word on what an argument holds. records: the application's own rows.
    """

    whole: Argument
    arguments: Mapping[str, Any]
    only_reads: bool
    clock: datetime
    today: date | None = None
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    records: Sequence[Row] = ()

    @cached_property
    def flat(self) -> dict[Argument, Any]:
        return flatten(self.whole, self.arguments)


@dataclass(eq=False)
class Leaf:
    """One scalar of a call: an argument, an item of a list, or a field of such an item. `value` is `None` if left out.

    owner: the argument of the call that it is part of.
    """

    argument: Argument
    owner: Argument
    value: Any
    shape: str
    moment_format: str = ""

    @property
    def name(self) -> str:
        return self.argument.path[-1]

    @property
    def is_required(self) -> bool:
        return self.owner.is_needed and (self.argument is self.owner or self.argument.must_appear)

    @cached_property
    def key(self) -> str:
        return cell_key(self.value)

    @property
    def bare(self) -> str:
        """Its key without the sign that an id may be written with."""
        return self.key.lstrip("#")

    @cached_property
    def field(self) -> Field:
        """How the reader of English looks for it."""
        holder = self.argument.item_or_self
        is_numeric = self.shape == "setting" and not holder.choices and isinstance(self.value, int | float)
        base = _field(holder, "number" if is_numeric else self.shape, self.moment_format, holder is not self.owner)
        if self.value is None or base.options.values or base.shape in ("number", "boolean") or self.moment_format:
            return base
        spellings = dict.fromkeys([str(self.value), str(self.value).partition(",")[0], *base.known.values])
        return base.knowing(list(spellings))


@lru_cache(maxsize=16_384)
def _field(argument: Argument, shape: str, moment_format: str, is_item: bool) -> Field:
    schema = dict(argument.schema) | _SCHEMA_BY_SHAPE.get(shape, {})
    if moment_format:
        schema |= {"format": moment_format, "type": "string"}
    if KIND_OF[shape] == "reference":
        schema["type"] = "string"
    elif shape == "boolean" and not argument.choices:
        schema["type"] = "boolean"
    elif shape in ("choice", "setting") and not argument.choices and (choices := listed_in_words(argument)):
        schema["enum"] = choices
    listed = {"type": "array", "items": schema, "description": argument.description} if is_item else schema
    found = Field(argument.name, listed, context=argument.tool.name)
    return found.knowing(sorted(map(str.upper, CURRENCIES))) if found.topic == "currency" and not found.role else found


@dataclass(frozen=True, eq=False)
class Speech:
    """A message of the user's, with what the assistant had said before it. Each is read when it is first needed."""

    raw: str
    prompt: str
    message: int
    turn: int
    now: date

    @cached_property
    def text(self) -> Text:
        return Text(_ends(self.raw), self.now)

    @cached_property
    def folded(self) -> str:
        return lowered(self.text.raw)

    @cached_property
    def shown(self) -> Text:
        return Text(_ends(self.prompt), self.now)

    @cached_property
    def shown_folded(self) -> str:
        return lowered(self.prompt)

    @cached_property
    def question(self) -> str:
        """The last thing that the assistant had asked."""
        asked, mark, _ = self.prompt.replace("？", "?").rpartition("?")
        return SENTENCE_END.split(asked[-300:])[-1] + mark if mark else SENTENCE_END.split(self.prompt[-300:])[-1]

    @cached_property
    def offer(self) -> "Speech":
        """That question, which a yes makes the user's own words."""
        return Speech(self.question, "", self.message, self.turn, self.now)

    @cached_property
    def answer(self) -> bool | None:
        """Whether it says yes or no to what the assistant had said."""
        return read_agreement(self.text) if self.prompt else None

    @cached_property
    def agrees(self) -> bool:
        """A yes to "anything else?" or to "this or that?" agrees to nothing."""
        words = self.question.lower().replace("?", " ").split()
        is_open = self.question.endswith("?") and not _OPEN_QUESTION.isdisjoint(words) and words[1:2] != ["about"]
        return bool(self.answer) and not (is_open and not ASKS_FOR_A_YES.search(self.prompt))

    def states(self, at: int, verbs: Collection[str]) -> bool:
        """Return whether a word's sentence tells of the user, as "I land at 9:30" does, and asks for nothing."""
        text = self.text
        first = next((each for each in range(at, 0, -1) if SENTENCE_END.search(text.gaps[each])), 0)
        lead = text.words[first:at]
        is_a_wish = not _WISHES.isdisjoint(lead) or any(stem(each) in verbs for each in lead)
        return text.words[first] in ("i", "we", "my") and at - first > 1 and not is_a_wish

    def mentions(self, leaf: Leaf) -> list[Mention]:
        key = leaf.field if not leaf.field.known.values else (leaf.argument, leaf.shape, leaf.key)
        if key not in self.text.memo:
            self.text.memo[key] = find_mentions(self.text, leaf.field)
        mentions: list[Mention] = self.text.memo[key]
        return mentions

    def quoting(self, first: int, stop: int, status: Status, why: str, **more: Any) -> Evidence:
        """Return evidence that quotes some of its words, with the small word that leads up to them."""
        first -= self.text.before(first) in FUNCTION_WORDS
        start, end = self.text.offsets(first, stop)
        start -= start > 0 and self.text.raw[start - 1] in "$€£¥₹#/"
        quote = " ".join(self.text.raw[start:end].split())[:120]
        return Evidence(status=status, why=f'{why} "{quote}"', message=self.message, quote=quote, **more)

    def letting_stand(self) -> Evidence:
        status = Status.AGREED if self.agrees else Status.SEEN
        return Evidence(status=status, why="the user has seen it, and let it stand", message=self.message)

    def forbidding(self, first: int, stop: int, why: str) -> Evidence:
        quote = " ".join(self.text.quote(first, stop).split())[:120]
        return Evidence(status=Status.FORBIDDEN, why=f'{why} ("{quote}")', message=self.message, quote=quote)


@dataclass(frozen=True, eq=False)
class Context:
    call: Call
    conversation: Conversation
    leaves: list[Leaf] = field(default_factory=list)

    @cached_property
    def verbs(self) -> frozenset[str]:
        return verbs_of_call(self.call.whole.tool, self.call.arguments)

    @cached_property
    def verb_stems(self) -> frozenset[str]:
        """The words that a user may have for the call's act."""
        removes = ("delete", "remove") if self.destroys and "cancel" not in self.verbs else ()
        stems = frozenset(map(stem, (*self.verbs, *removes)))
        return stems.union(*map(synonyms_of, stems))

    @property
    def destroys(self) -> bool:
        return not self.call.only_reads and not DESTROYS.isdisjoint(self.verbs)

    @property
    def record_columns(self) -> Collection[str]:
        return self.call.records[0] if self.call.records else ()

    @cached_property
    def tool_stems(self) -> frozenset[str]:
        return frozenset(map(stem, nouns_of(self.call.whole.tool.name)))

    @cached_property
    def stated_today(self) -> date | None:
        """The day, or the moment, that the caller or the system prompt gave."""
        prompts = (*self.conversation.systems[::-1], *self.conversation.users[:1])
        stated = next(filter(None, (_stated_today(each) for each in prompts)), None)
        is_same_day = isinstance(stated, datetime) and stated.date() == self.call.today
        return stated if is_same_day else self.call.today or stated

    @property
    def now(self) -> date:
        return self.stated_today or self.call.clock

    @property
    def day(self) -> date:
        return self.now.date() if isinstance(self.now, datetime) else self.now

    @cached_property
    def zone(self) -> tzinfo | None:
        """The user's time zone, if the caller or the system prompt names it."""
        named = next(filter(None, (_named_zone(each) for each in self.conversation.systems[::-1])), None)
        return named or getattr(self.stated_today, "tzinfo", None)

    def speech_at(self, message: int | None) -> Speech | None:
        return next((each for each in self.speeches if each.message == message), None)

    def is_alone(self, leaf: Leaf) -> bool:
        """Return whether the call has no other value of a leaf's shape."""
        return all(it is leaf or it.shape != leaf.shape or it.value is None for it in self.leaves)

    def speech_of(self, passage: Passage) -> Speech:
        now, speech = self.now, passage.memo.get(Speech)
        if speech is None or (speech.now is not now and repr(speech.now) != repr(now)):  # == ignores the zone
            speech = passage.memo[Speech] = Speech(passage.raw, passage.prompt, passage.message, passage.turn, now)
        return speech

    @cached_property
    def speeches(self) -> list[Speech]:
        """The user's last messages and their first, newest first."""
        users = self.conversation.users
        return [self.speech_of(each) for each in (*users[: -RECENT_MESSAGES - 1 : -1], *users[:-RECENT_MESSAGES][:1])]

    @cached_property
    def turning(self) -> list[Speech]:
        """The user's latest messages, however old, that may correct or rule out something. Newest first."""
        found = (each for each in reversed(self.conversation.users) if _turns(each))
        return [self.speech_of(each) for each in islice(found, 2 * RECENT_MESSAGES)]

    @cached_property
    def is_english(self) -> bool:
        """Whether the user's last message that is long enough to tell is in English."""
        for speech in self.speeches:
            if not speech.text.is_english or len(speech.text.words) > 5:
                return speech.text.is_english
        return True

    @cached_property
    def is_mid_task(self) -> bool:
        """Whether the model has had a result to work from."""
        if not (exchanges := self.conversation.exchanges):
            return bool(self.conversation.results)
        return any(each.succeeded and not each.note.user_said for each in exchanges[-16:])

    @property
    def is_exploring(self) -> bool:
        """Whether it is a read amid a task, which may look at any row and try any value."""
        return self.call.only_reads and self.is_mid_task

    @cached_property
    def earlier_calls(self) -> list[Exchange]:
        """The last calls of this tool, newest first."""
        name = self.call.whole.tool.name
        return [each for each in self.conversation.exchanges[: -RECENT_CALLS - 1 : -1] if each.tool == name]

    @property
    def doubted_calls(self) -> list[Exchange]:
        return [each for each in self.earlier_calls if each.note.held in (Held.ASKED, Held.RETURNED)]

    @cached_property
    def holds(self) -> list[Exchange]:
        """The times that this very call was held, newest first."""
        return [each for each in self.doubted_calls if each.arguments == self.call.arguments]

    @cached_property
    def written(self) -> str:
        """The call's own values, as one text."""
        return "\n".join(each.key[:2_000] for each in self.leaves if each.value is not None)

    @cached_property
    def tokens(self) -> frozenset[str]:
        """All that the user typed and the tools returned, for a call with too many references to search for each."""
        results = (
            each for each in self.conversation.results if not each.exchange or each.exchange not in self.earlier_calls
        )
        return frozenset().union(*(each.tokens for each in (*self.conversation.users, *results)))

    def is_dealt_with(self, needle: str, besides: Leaf | None = None) -> bool:
        """Return whether another value of this call, an earlier call of its tool, or any write has taken up a value."""
        calls = (it for it in self.conversation.exchanges[-RECENT_CALLS:] if it.succeeded and needle in it.folded)
        acting = (it.folded for it in calls if it.tool == self.call.whole.tool.name or not name_only_reads(it.tool))
        own = (it.key for it in self.leaves if it is not besides and it.value is not None and needle in it.key)
        return any(find_whole(each, needle) >= 0 for each in (*own, *acting))

    def typed(self, needle: str, *, is_an_id: bool = False) -> Evidence | None:
        """Find exact text in the user's messages, or else in what they said yes to."""
        for passage in reversed(self.conversation.users):
            if needle in passage.folded and (start := find_whole(passage.folded, needle)) >= 0:
                if needle.isdigit() and passage.folded[start - 1 : start] in ("$", "€", "£") and is_an_id:
                    continue
                lead = re.search(r"\b(?:to|from|on|in|at|for) \Z", passage.folded[max(start - 6, 0) : start])
                quote = passage.plain[start - (len(lead[0]) if lead else 0) : start + len(needle)][:120]
                return Evidence(
                    status=Status.SAID, why=f'the user said "{quote}"', message=passage.message, quote=quote
                )
        return self.agreed(needle)

    def agreed(self, needle: str) -> Evidence | None:
        for speech in self.speeches:
            if needle in speech.shown_folded and find_whole(speech.shown_folded, needle) >= 0 and speech.agrees:
                return Evidence(status=Status.AGREED, why="the user agreed to it", message=speech.message)
        return None

    def returned(self, needle: str) -> Evidence | None:
        """Find exact text in a result or the system prompt. An example does not count, nor a tool's echo of it."""
        for passage, start in self.places_of(needle):
            if not (passage.exchange and find_whole(passage.exchange.folded, needle) >= 0):
                return found_in(passage, passage.plain[start : start + len(needle)])
        return None

    def places_of(self, needle: str) -> Iterator[tuple[Passage, int]]:
        for passage in (*self.conversation.results[::-1], *self.conversation.systems):
            if needle in passage.folded and (start := find_whole(passage.folded, needle)) >= 0:
                may_instruct = passage.source == "system" or not (passage.exchange and passage.exchange.succeeded)
                if passage.exchange and may_instruct and _is_denied(passage.folded, start, len(needle)):
                    continue
                for _ in range(20):
                    if start < 0 or not (may_instruct and _is_in_example(passage.folded, start)):
                        break
                    start = find_whole(passage.folded, needle, start + 1)
                if start >= 0:
                    yield passage, start


def found_in(passage: Passage, quote: str) -> Evidence:
    tool = f"`{passage.exchange.tool}`" if passage.exchange else "a tool"
    status, why = (
        (Status.GIVEN, "the system prompt gives it")
        if passage.source == "system"
        else (Status.FOUND, f"{tool} returned it")
    )
    return Evidence(status=status, why=why, message=passage.message, quote=quote[:120])


def _ends(text: str) -> str:
    half = _MAX_READ_CHARACTERS // 2
    return text if len(text) <= _MAX_READ_CHARACTERS else f"{text[:half]}\n…\n{text[-half:]}"


def _is_denied(folded: str, start: int, length: int) -> bool:
    """Return whether an error says that there is no such thing: "no order A-1", "A-1 was not found"."""
    before, after = folded[max(start - 40, 0) : start], folded[start + length : start + length + 30]
    is_after_a_no = re.search(r"\b(?:no|unknown|invalid)(?: [a-z_]+){1,4}\W{1,3}$", before)
    return bool(is_after_a_no or re.match(r"\W*(?:\w+ )?(?:not found|not exist)", after))


def _is_in_example(folded: str, start: int) -> bool:
    """Return whether the sentence, its heading, or the line that leads up to its block of code calls it an example."""
    before = folded[max(start - 2_000, 0) : start]
    heading = before.rpartition("\n#")[2].partition("\n")[0] if "#" in before else ""
    after = re.split(r"[.!?]\s|\n", folded[start : start + 120])[0].split()[1:]
    if before.rfind("<example") > before.rfind("</example") or "example" in heading or "example" in after:
        return True
    opening = before.rfind("```") if before.count("```") % 2 else before.rfind("\n{")
    if opening >= 0 and (before[opening] == "`" or before.count("{", opening) > before.count("}", opening)):
        return bool(_EXAMPLE.search(before[:opening].rstrip().rpartition("\n")[2][-200:]))
    paragraph = before.rpartition("\n\n")[2]
    is_headed = re.match(r"\W*examples?\b", paragraph)
    return bool(is_headed or _EXAMPLE.search(re.split(r"(?<!e\.g)[.!?]\s|\n", paragraph)[-1][-60:]))


@once_per_text
def _turns(passage: Passage) -> bool:
    return bool(_TURNS.search(lowered(_ends(passage.raw))))


@once_per_text
def _stated_today(prompt: Passage) -> date | None:
    found = _TELLS_THE_DATE.finditer(prompt.folded, 0, 200_000)
    statements = [each[1] for each in found if prompt.source == "system" or each[0].startswith("today")][:20]
    for statement in statements:
        with suppress(ValueError):
            if moment := _ISO_MOMENT.match(statement):
                return datetime.fromisoformat(moment[0].upper())
            if day := re.match(r"\d{8}\b", statement):
                return date.fromisoformat(day[0])
        text = Text(statement)
        if text.dates and text.dates[0].first < 3 and len(text.dates[0].values) == 1:
            clocks = [each for it in statements for each in Text(it).times if not each.weak]
            said = text.dates[0].values[0]
            return datetime.combine(said, clocks[0].values[0]) if clocks and not clocks[0].ambiguous else said
    return None


@once_per_text
def _named_zone(prompt: Passage) -> tzinfo | None:
    with suppress(KeyError, ValueError, OSError):
        if (match := _ZONE.search(prompt.plain)) and not _is_in_example(prompt.folded, match.start()):
            return ZoneInfo(match[0])
    return None
