"""A variable as it was put to a person, and the places in a reply that may answer it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

from worthasking.core.variables import Variable
from worthasking.language import unit_named, word_set
from worthasking.replies.lexicon import COMMON, stem
from worthasking.replies.options import Options, name_words
from worthasking.replies.reply import Reply
from worthasking.replies.roles import leads_to

UNREADABLE = object()
"""The value of words that do answer, but with nothing that can be taken: 7 where 1 to 4 are offered."""

_OPTIONS: WeakKeyDictionary[Variable, Options] = WeakKeyDictionary()
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_VAGUE = word_set(
    "number num count size total many name value choice option preference prefer specific particular user"
)
_TOPICS = word_set("time day night week month year return returning start depart departing arrive check person")
_KIND_BY_LAST_WORD = {
    "email": word_set("email mail"),
    "date": word_set("date day birthday"),
    "time": word_set("time"),
    "code": word_set("id number no code ref reference sku zip postcode pin isbn phone"),
    "number": word_set("amount count quantity price"),
    "title": word_set("title"),
    "prose": word_set(
        "message body subject note notes query comment description text reason summary content prompt feedback"
    ),
}


class Strength(IntEnum):
    LOOSE = 0
    """Any stretch of unknown words."""
    NEAR = 1
    """A typo, part of a name, or a position in the list."""
    TYPED = 2
    """A number, date or the like."""
    LISTED = 3


class Fit(Enum):
    """What a number counts."""

    ASKED = "the thing asked for"
    BARE = "it does not say"
    OTHER = "something else"


@dataclass(frozen=True)
class Hit:
    """`words[first:stop]` may give `value`. Only a number has a `fit`."""

    first: int
    stop: int
    value: Any
    strength: Strength
    fit: Fit | None = None


@dataclass(eq=False)
class Slot:
    """A variable, and how it was asked for.

    all_names: the stems of every variable's name.
    question: "" unless it was about this variable alone.
    context: the stems of the whole question, even if it was about several variables.
    is_alone: nothing else was asked, so a comma or an "and" may be part of the answer.
    """

    variable: Variable
    all_names: frozenset[str] = frozenset()
    question: str = ""
    context: frozenset[str] = frozenset()
    shown: Sequence[Any] | None = None
    numbered: bool = False
    is_alone: bool = False

    @cached_property
    def options(self) -> Options:
        if self.variable not in _OPTIONS:
            _OPTIONS[self.variable] = Options(self.variable.values)
        return _OPTIONS[self.variable]

    @cached_property
    def schema(self) -> Mapping[str, Any]:
        """The variable's schema, without the null of an optional one."""
        schema = self.variable.schema
        branches = [
            each for each in schema.get("anyOf", ()) if isinstance(each, Mapping) and each.get("type") != "null"
        ]
        return {**schema, **branches[0]} if len(branches) == 1 else schema

    @cached_property
    def type(self) -> str:
        declared = self.schema.get("type")
        types = [declared] if isinstance(declared, str) else [each for each in declared or () if each != "null"]
        if types:
            return str(types[0])
        values = self.variable.values
        if len(values) and all(isinstance(value, list) for value in values):
            return "array"
        is_numeric = len(values) and all(type(value) in (int, float) for value in values)
        return "number" if is_numeric or self.variable.cuts else "string"

    @cached_property
    def kind(self) -> str:
        """What a new value looks like: a JSON type, a format, "code", "title", "prose", or else "name"."""
        if self.type != "string":
            return self.type
        if (declared := self.schema.get("format")) in ("date", "time", "date-time", "email", "uri"):
            return str(declared)
        words = name_words(self.variable.name)
        if words[:2] == ("number", "of"):
            return "number"
        head = words[words.index("of") - 1] if "of" in words else words[-1] if words else ""
        if "email" in words and head == "address":
            return "email"
        return next((kind for kind, names in _KIND_BY_LAST_WORD.items() if head in names), "name")

    @property
    def takes_yes_or_no(self) -> bool:
        return bool(self.options.by_truth) or (self.variable.is_open and self.type == "boolean")

    @cached_property
    def last_question(self) -> Reply:
        """The sentence of the question that asks."""
        sentences = _SENTENCE_END.split(self.question.strip())
        return Reply(next((each for each in reversed(sentences) if "?" in each), sentences[-1]))

    @cached_property
    def name_cues(self) -> frozenset[str]:
        return name_stems(self.variable.name)

    @cached_property
    def cues(self) -> frozenset[str]:
        """The stems of the words that say a value is meant for this variable."""
        return self.name_cues | _topic_stems((*name_words(self.variable.description), *self.last_question.words))

    @cached_property
    def prepositions(self) -> frozenset[str]:
        """The words that lead up to this variable's value, such as "from" for an origin."""
        name = name_words(self.variable.name)
        words = {*name, *map("".join, pairwise(name))}
        if not words:
            words = {"where", "city", "from", "destination"} & {*self.last_question.words}
            words |= {"to"} & {*self.last_question.words[-1:]}
        return leads_to(words)

    @cached_property
    def units(self) -> set[str]:
        words = (*name_words(self.variable.name), *name_words(self.variable.description), *self.last_question.words)
        return {unit_named(word) for word in words if len(word) > 1} - {""}

    @cached_property
    def counted(self) -> frozenset[str]:
        """The stems of what a number is to count: the noun after "how many", and the variable's name."""
        question = self.last_question
        nouns = [question.at(first + 2) for first in question.find(("how", "many"))]
        return self.name_cues | _topic_stems(nouns) - {""}

    def is_about(self, word: str) -> bool:
        """Whether the question or the variable's name uses `word`."""
        return bool(word) and (stem(word) in self.context or stem(word) in self.cues or word in _VAGUE)

    def names_a_rival(self, word: str) -> bool:
        """Whether `word` is in another variable's name, and has nothing to do with this one."""
        return stem(word) in self.all_names and stem(word) not in self.cues and word not in ("in", "out")


@lru_cache(maxsize=4_096)
def name_stems(name: str) -> frozenset[str]:
    words = name_words(name)
    return _topic_stems(words) | {word for before, word in pairwise(words) if before == "check"}  # check in, check out


def _topic_stems(words: Sequence[str]) -> frozenset[str]:
    return frozenset(stem(word) for word in words if word in _TOPICS or (word not in COMMON and word not in _VAGUE))
