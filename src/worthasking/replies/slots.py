"""The two sides of an exchange: a variable as it was put to a person, and what they typed back."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any
from weakref import WeakKeyDictionary

from worthasking.caching import word_cache
from worthasking.core.variables import Variable, value_key
from worthasking.language import Field, Mention, Text, find_mentions, stem
from worthasking.language.fields import without_null
from worthasking.language.lexicon import COMMON, FOREIGN_FRAME, FOREIGN_NEGATIONS, FRAME
from worthasking.language.options import Options
from worthasking.language.text import phrases
from worthasking.language.words import Span
from worthasking.lazy import cached_property

_FIELDS: WeakKeyDictionary[Variable, tuple[Field, Options]] = WeakKeyDictionary()
_ANY_FRAME = FRAME | FOREIGN_FRAME
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_NOT = "(?:dont|do not|doesnt|does not|didnt|wont|wouldnt|would not)(?: really| much| even| particularly)?"
_POLITE = "(?:(?:oh|ok|okay|no|just|please|actually|lets|can you|you can|i want to|i'd like to|sorry|ah|well) ){0,3}"
_THIS = "(?: (?:it|that|this|about it|everything|all|the whole thing|please|now|then|asking|here|thanks)){0,3}"
_FINE = "(?:is|are|would be|will be|should be|sounds?) (?:just |totally )?(?:fine|ok|okay|good|great|alright)"
_UNQUALIFIED = "(?! (?:else|other|chance)|(?: one)? (?:is|thats|has|costs) (?:the )?(?:\\w{3,}est|most|least|less))"
_CANCEL = phrases(f"""
    <{_POLITE}(?:never ?mind|nvm|cancel|stop|quit|abort|exit|forget|drop it|call it off|{_NOT} bother){_THIS}>
    <{_POLITE}(?:cancel|abort|stop|forget) (?:the|this|my) (?:request|search|whole thing)>
    <i (?:give up|(?:have )?changed my mind)>|<i've changed my mind>|<leave me alone>
    {_NOT} (?:want|need) (?:it|this|that|to do this) any ?more>|{_NOT} want to (?:continue|proceed|go on)>
""")
_ANY = phrases(f"""
    {_NOT} (?:care(?! for)|matter)|{_NOT} mind(?=>| (?:which|what|where|when|either|any|about|at all|really|much))
    (?:no|{_NOT} have (?:a|any)|without a) (?:(?:real|particular|specific|strong) )?(?:\\w+ )?preferences?
    (?:not|isnt|arent) (?:really |too |that |very )?(?:picky|fussy|fussed|bothered|important|particular)
    (?:makes? no|{_NOT} make (?:a|any)) difference|all the same(?: to me)?>|no matter>|(?:couldnt|could) care less
    (?:not|isnt) (?:an issue|a concern|a factor)|is (?:no (?:object|issue|concern)|unimportant|irrelevant)
    up to you|surprise me|your (?:choice|call|pick)
    <{_POLITE}you (?:can )?(?:choose|pick|decide)|dontcare|idc
    (?:nothing|none|nowhere|not) in particular|no (?:particular|specific)|nothing (?:specific|special|particular)
    <{_POLITE}(?:whatever|whichever|wherever|whenever|anything|anywhere|anytime|any|either){_UNQUALIFIED}
    (?:any|either|anything|anywhere|whatever|whichever|both|all)(?: \\S+){{0,4}} (?:{_FINE}|works?|(?:will|would) do)
    (?:anythings|eithers|whatevers) (?:fine|ok|okay|good)
    (?:open to|(?:fine|ok|okay|happy|good) with|take|go with|try) (?:any|anything|anywhere|either|whatever|whichever)
    <i'm (?:easy|flexible|indifferent)>|<im (?:easy|flexible|indifferent)>
""")
_UNKNOWN = phrases(f"""
    {_NOT} (?:know|remember|recall)|(?:cant|cannot|can not|couldnt) (?:really )?(?:tell|say|remember|recall|see|find)
    (?:no|havent a|{_NOT} have (?:a|any)|not a) (?:idea|clue)|not (?:really |quite |too |so )?(?:sure|certain)
    dunno|idk|tbd|unsure|uncertain|who knows|beats me|hard to (?:say|tell)|i (?:forgot|forget)|i've forgotten
    <(?:its |it is )?(?:unknown|not known)>|<{_POLITE}(?:skip|pass){_THIS}>|(?:rather|prefer) not (?:to )?say
    {_NOT} have (?:it|that|one)(?: (?:handy|here|with me|on me|on hand|right now))?>|havent decided|undecided
""")
_NOT_APPLICABLE = phrases(f"<(?:n a|na)>|not applicable|inapplicable|{_NOT} apply")
_WITHDRAWS = phrases("""
    <(?:(?:actually|wait|oh|hmm) )?(?:nope|not|wait|no way|no thanks|not really|scratch that|just kidding)$|no$
    <(?:no wait|wait no|or not|maybe not|or maybe not|(?:no )?not that(?: one)?)$
    (?:i|we) (?:dont|do not)(?: want| like)?(?: it| that)?$
""")


class ReplyText(Text):
    """A text that answers a question, and so may also shrug, pass or call the whole thing off."""

    def __init__(self, raw: str, today: date | None = None) -> None:
        super().__init__(raw, today)
        self.cancels = [span for span in self.matches(_CANCEL) if not self.negated[span[0]]]
        self.doubts = self.matches(_UNKNOWN)
        self.not_applicable = self.matches(_NOT_APPLICABLE)
        set_phrases = (*self.cancels, *self.doubts, *self.not_applicable)
        self.in_set_phrase = {index for span in set_phrases for index in range(*span)}

    def part(self, raw: str) -> "ReplyText":
        return ReplyText(raw, self.now or self.today)

    @cached_property
    def indifferences(self) -> list[Span]:
        return [
            (first, stop)
            for first, stop in self.matches(_ANY)
            if not (self.words[first:stop] == ["any"] and self.asks(first))
            if not self.negated[first] or self.words[first] in ("not", "dont", "no")
        ]

    @cached_property
    def revises(self) -> bool:
        """Whether the reply says that it changes something said before."""
        return any(self.words[first] not in ("no", "sorry", "wait") for first in self.corrections)

    @property
    def ends_with_cancel(self) -> bool:
        """Whether a cancel stands, unlike in "never mind, make it Boston"."""
        rest = range(self.cancels[-1][1], len(self.words))
        return not any(index in self.capitalised or self.words[index] in ("make", "use", "instead") for index in rest)

    def withdraws_after(self, index: int) -> bool:
        """Whether the reply ends by taking back what stands before word `index`: "blue. No, wait"."""
        starts = [first for first, _ in self.matches(_WITHDRAWS) if first >= index]
        return any(FRAME.issuperset(self.words[index:first]) for first in starts)

    def is_foreign(self, known: set[int]) -> bool:
        """Whether the words outside `known` may be another language, whose "not" would go unseen."""
        rest = [index for index in range(len(self.words)) if index not in known]
        words = [self.words[index] for index in rest]
        english = sum((word in COMMON and len(word) > 2) or word in ("i", "it", "is", "of") for word in words)
        if english < 2 and not FOREIGN_NEGATIONS.isdisjoint(words):
            return True
        if any(self.negated) and not english and not FOREIGN_FRAME.isdisjoint(words):
            return True
        strange = [index for index in rest if self.words[index] not in _ANY_FRAME]
        if not all(self.words[index].isascii() for index in strange):
            return True
        strange = [index for index in strange if self.words[index].isalpha()]
        return not (english or (self.is_english and not FRAME.isdisjoint(words))) and (
            len(strange) > 1 or any(not self.typed[index].isascii() for index in strange)
        )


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

    def __post_init__(self) -> None:
        field, self.options = field_of(self.variable)
        self.field = field.asked_by(_last_question(self.question))

    @property
    def is_title(self) -> bool:
        return self.field.shape == "name" and self.field.words[-1:] == ("title",)

    @property
    def is_free_text(self) -> bool:
        return self.variable.is_open and self.field.type == "string" and (self.field.shape == "prose" or self.is_title)

    @property
    def order_shown(self) -> Sequence[Any]:
        """The values in the order in which the person saw them."""
        if self.shown is not None:
            return self.shown
        offered = [each.values[0] for each in self.offered if not self.field.is_list]
        return offered if len(offered) > 1 else () if self.variable.is_open else self.variable.values

    @cached_property
    def offered(self) -> list[Mention]:
        """The values that the question names."""
        mentions = find_mentions(self.field.question, self.field)
        return [each for each in mentions if len(each.values) == 1 and not each.is_guess and each.match != "near"]

    def is_about(self, word: str) -> bool:
        """Whether the question or the variable's name uses `word`."""
        return bool(word) and (self.field.is_about(word) or stem(word) in self.context)

    def words_in(self, reply: Text) -> set[int]:
        """Return where a reply repeats a word of the question or of any variable's name."""
        return {index for index, word in enumerate(reply.words) if self.is_about(word) or self.names_a_rival(word)}

    def names_a_rival(self, word: str) -> bool:
        """Whether `word` is in another variable's name, and has nothing to do with this one."""
        return stem(word) in self.all_names and stem(word) not in self.field.cues and word not in ("in", "out")


def field_of(variable: Variable) -> tuple[Field, Options]:
    """Return the field that a variable stands for, and the index of its values. Both are built once."""
    if variable not in _FIELDS:
        schema, values = {**without_null(variable.schema), "description": variable.description}, variable.values
        is_list = schema.get("type") == "array" or (len(values) and all(isinstance(each, list) for each in values))
        if is_list:
            items = {value_key(item): item for each in values if isinstance(each, list) for item in each}
            listed = {} if variable.is_open else {"enum": [*items.values()]}
            schema |= {"type": "array", "items": {**listed, **without_null(schema.get("items"))}}
            field = Field(variable.name, schema, [*items.values()])
        else:
            field = Field(variable.name, _scalar_schema(variable, schema), values if variable.is_open else ())
        _FIELDS[variable] = field, Options(values) if is_list else field.known if variable.is_open else field.options
    return _FIELDS[variable]


def _scalar_schema(variable: Variable, schema: Mapping[str, Any]) -> Mapping[str, Any]:
    if not variable.is_open:
        return {**schema, "enum": list(variable.values)}
    is_numeric = len(variable.values) and all(type(each) in (int, float) for each in variable.values)
    return {"type": "number" if is_numeric else "string", **{key: schema[key] for key in schema if key != "enum"}}


@word_cache(256)
def _last_question(question: str) -> Text:
    """Return the sentence of a question that asks."""
    sentences = _SENTENCE_END.split(question.strip())
    return Text(next((each for each in reversed(sentences) if "?" in each), sentences[-1]))
