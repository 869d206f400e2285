"""What an argument or variable takes, how people speak of it, and a mention of it."""

import re
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, Self

from worthasking.language.lexicon import COMMON, FUNCTION_WORDS, word_set
from worthasking.language.numbers import unit_named
from worthasking.language.options import Options, known_options
from worthasking.language.text import Text
from worthasking.language.words import name_words, split_words, stem, vocabulary

Shape = Literal["choice", "boolean", "number", "date", "time", "date-time", "email", "uri", "code", "name", "prose"]
Match = Literal["exact", "typed", "synonym", "near"]
Stance = Literal["wanted", "rejected", "replaced", "limit", "change", "alternative", "asked"]

QUANTITIES = ("number", "date", "time", "date-time")
ID_WORDS = word_set("id ids identifier number no code ref reference")

_VAGUE = ID_WORDS | word_set("num count size total many name value choice option preference prefer specific particular")
_TOPICS = word_set("time day night week month year return returning start depart departing arrive check person")
_SHAPE_OF_FORMAT: dict[str, Shape] = {
    "date": "date",
    "time": "time",
    "date-time": "date-time",
    "email": "email",
    "uri": "uri",
    "url": "uri",
    "uuid": "code",
}
_SHAPE_BY_LAST_WORD: dict[Shape, frozenset[str]] = {
    "email": word_set("email mail"),
    "uri": word_set("url uri"),
    "date": word_set("date day birthday birthdate dob"),
    "time": word_set("time"),
    "date-time": word_set("datetime timestamp"),
    "code": ID_WORDS | word_set("sku zip zipcode postcode pin isbn phone"),
    "number": word_set("amount count quantity price"),
    "prose": word_set(
        """message msg body subject note query q comment description text reason summary content prompt feedback
        command cmd sql question instruction expression thought keyword"""
    ),
}
_PLACES = word_set(
    """city location area town region country state county district province place where airport station origin
    destination"""
)
_ROLES = (  # the words of a name, the end that they stand for, and the words that lead up to its value
    ("old", "start", "from"),
    ("new", "end", "to"),
    ("min minimum", "start", "from between over above least"),
    ("max maximum budget", "end", "to under below most within"),
    ("checkin", "start", "from between arrive arriving starting"),
    ("checkout", "end", "to until till through leave leaving depart departing"),
    ("from origin source src departure depart leaving outbound sender", "start", "from leave leaving depart departing"),
    ("start starting begin pickup since after", "start", "from since between starting after"),
    ("to destination dest dst target arrival recipient receiver payee", "end", "to into towards until visit visiting"),
    ("end return dropoff inbound until before", "end", "to until till through thru return returning back before"),
    ("artist author creator", "", "by"),
)
_NOT_THE_UNIT = re.compile(r" and cents|\b(?:not|never|no|rather than|instead of) (?:in )?\w+")
_FIRST_SENTENCE = re.compile(r"\.\s|e\.g|such as|[Ff]or example")


class Field:
    """An argument of a tool, or a variable of a task. Build it once: `knowing` and `asked_by` give cheap copies.

    known: values of an open field to look for by name, such as the one that a model proposed.
    context: the name of the tool.

    A field whose schema is a list stands for one item of it.
    """

    def __init__(self, name: str, schema: Mapping[str, Any], known: Sequence[Any] = (), context: str = "") -> None:
        schema = without_null(schema)
        description = str(schema.get("description") or "")
        self.is_list = _type(schema) == "array"
        self.name, self.schema = name, without_null(schema.get("items")) if self.is_list else schema
        self.type = _type(self.schema)
        self.words, self.tool_words = name_words(name.rpartition(".")[2]), name_words(context)
        described = split_words(_FIRST_SENTENCE.split(description)[0])
        self.options = Options(*_choices(self.schema), description, {*self.words, *self.tool_words})
        self.known = known_options(known)
        self.shape = self._shape()
        measured = split_words(_NOT_THE_UNIT.sub("", description.lower()))
        self.unit = _unit(self.words[1:] or self.words) or _unit([word for word in measured if len(word) > 3])
        self.topic = _topic(self.words, described)
        """The kind of standard code that it may hold: "place", "language", "currency" or ""."""
        self.role, self.prepositions = _role({*self.words, *map("".join, pairwise(self.words))})
        """`role` is "start" for an origin or a first day, "end" for a destination or a last day, else ""."""
        particles = {word for before, word in pairwise(self.words) if before == "check"}  # check in, check out
        self.name_stems = self.counted = _topic_stems(name_words(name)) | particles
        self.related_stems = frozenset(each for root in self.name_stems for each in vocabulary().relatives(root))
        self.cues = self.related_stems | _topic_stems(described)
        """The stems of the words that say a value is meant for this field."""
        self.question = _NO_QUESTION

    def knowing(self, values: Sequence[Any]) -> Self:
        """Return a copy that also looks for `values`."""
        field = copy(self)
        field.known = known_options(values)
        return field

    def asked_by(self, question: Text) -> Self:
        """Return a copy that takes the words of `question` as cues, for reading the reply to it."""
        field = copy(self)
        field.question = question
        field.cues = self.cues | _topic_stems(question.words)
        field.counted = self.counted | _topic_stems([question.at(at + 2) for at in question.find(("how", "many"))])
        field.unit = self.unit or _unit([word for word in question.words if len(word) > 1])
        if not self.words:
            words = {"where", "city", "from", "destination"} & {*question.words} | {"to"} & {*question.words[-1:]}
            field.role, field.prepositions = _role(words)
        return field

    def is_about(self, word: str) -> bool:
        """Whether the name, description or question uses `word`, or it is one that any of them might use."""
        return word in _VAGUE or stem(word) in self.cues

    def _shape(self) -> Shape:
        if self.type == "boolean" or (self.options.by_truth and len(self.options.values) < 4):
            return "boolean"
        if self.options.values:
            return "choice"
        if self.type in ("integer", "number") or self.words[:2] == ("number", "of"):
            return "number"
        if declared := _SHAPE_OF_FORMAT.get(str(self.schema.get("format"))):
            return declared
        head = self.words[self.words.index("of") - 1] if "of" in self.words else "".join(self.words[-1:])
        if head == "address" and "email" in self.words:
            return "email"
        heads = {head, head.removesuffix("s")}
        return next((shape for shape, names in _SHAPE_BY_LAST_WORD.items() if heads & names), "name")


@dataclass(slots=True, eq=False)
class Mention:
    """The words `first` up to `stop` of a text, which could give `field` a value.

    values: the readings, likeliest first, as JSON in the field's own unit, with ISO text for dates and times. It is
        empty if the words give nothing that the field can take: February 30, or 7 where 1 to 4 are listed.
    match: "exact" as typed; "typed" for a number, date or time; "synonym" for a label, stem, code, short name or word
        of the vocabulary; "near" for a typo or a part, such as the day alone where an instant is wanted.
    stance: "wanted"; "rejected"; "replaced" by a correction or a change; a "limit" ("under 5"); a "change" ("up by
        5"); an "alternative" ("5 or 6"); or only "asked" or talked about.
    cue: 2 if the field is named beside it or its unit fits, 1 if a preposition fits, 0 if nothing does, and -1 if it
        counts or names something else. `affinity` is the same on a finer scale, for ranking rival claims.
    is_ambiguous: the first reading cannot be trusted.
    is_guess: nobody listed the value, and the words only look like a name or a code.
    """

    field: Field
    first: int
    stop: int
    values: tuple[Any, ...]
    match: Match
    stance: Stance = "wanted"
    cue: int = 0
    is_ambiguous: bool = False
    is_guess: bool = False
    affinity: int = 0


_NO_QUESTION = Text("")


def without_null(schema: Any) -> Mapping[str, Any]:
    """Return a schema without the null that makes it optional."""
    if not isinstance(schema, Mapping):
        return {}
    branches = [each for each in _branches(schema) if each.get("type") != "null"]
    return {**schema, **branches[0]} if len(branches) == 1 else schema


def _topic_stems(words: Sequence[str]) -> frozenset[str]:
    """Return the stems of the words that say what something is about."""
    telling = (word for word in words if word not in COMMON and word not in _VAGUE and word not in FUNCTION_WORDS)
    return frozenset(stem(word) for word in (*telling, *_TOPICS.intersection(words)) if word)


def _branches(schema: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return [each for each in schema.get("anyOf") or schema.get("oneOf") or () if isinstance(each, Mapping)]


def _type(schema: Mapping[str, Any]) -> str:
    declared = schema.get("type")
    types = [declared] if isinstance(declared, str) else [each for each in declared or () if each != "null"]
    return str(types[0]) if types else "string"


def _choices(schema: Mapping[str, Any]) -> tuple[Sequence[Any], Sequence[Any]]:
    """Return the values that a schema lists, and its titles for them."""
    if "enum" in schema:
        return schema["enum"], schema.get("enumNames") or schema.get("x-enum-varnames") or ()
    listed = [each for each in _branches(schema) or [schema] if "const" in each]
    return [each["const"] for each in listed], [each.get("title", "") for each in listed]


def _unit(words: Sequence[str]) -> str:
    units = {unit_named(word) for word in words if word not in ("min", "s", "second")} - {""}
    return "cents" if "cents" in units else units.pop() if len(units) == 1 else ""


def _topic(words: Sequence[str], described: Sequence[str]) -> str:
    for each in ({*words}, {*described[:8]}):
        if each & {"language", "lang", "locale"}:
            return "language"
        if each & {"currency", "currencies"}:
            return "currency"
        if each & _PLACES or each & {"address", "timezone", "zone", "tz"}:
            return "place"
    return ""


def _role(words: set[str]) -> tuple[str, frozenset[str]]:
    role, leads = next(((role, leads) for names, role, leads in _ROLES if words & word_set(names)), ("", ""))
    is_a_place = words & _PLACES and not words & {"from", "origin", "departure"}
    return role, word_set(leads + " in near around" * bool(is_a_place))
