"""Turn what a reply holds for one variable into a reading."""

import re
from collections.abc import Sequence
from typing import Any

from worthasking.core.evidence import Reading
from worthasking.core.variables import value_key
from worthasking.language import Mention, Text, find_mentions, read_agreement, word_set
from worthasking.language.agreement import CONDITIONS, NO, STALLS, YES, is_foreign_yes
from worthasking.language.lexicon import COMMON, FRAME
from worthasking.language.strings import fits_pattern
from worthasking.language.text import phrases
from worthasking.language.words import Span, covered
from worthasking.replies.candidates import is_framed_as_a_request
from worthasking.replies.slots import ReplyText, Slot

UNCLEAR = Reading("unclear")

_UNREADABLE = object()
"""The value of words that do answer, but with nothing that can be taken: 7 where 1 to 4 are offered."""

_LIMITS = word_set("minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength")
_LIST_LIMITS = word_set("minItems maxItems")
_ASKS_FOR_A_PREFERENCE = phrases("""
    (?:have|any|there) (?:\\S+ ){0,4}(?:preferences?|in mind)|do you care|does (?:\\S+ ){1,4}matter
    (?:a|any) (?:particular|specific|certain|preferred)
""")
_BARE_NO = phrases("^(?:no|nope|nah|not really|none|i do not|i dont)(?: (?:i dont|i do not|not really|thanks))?>")
_HARMLESS = FRAME | word_set(
    """add include them they mind problem problems worries cool happy acceptable ahead why doing totally either non skip
    wouldnt cant yup yea y correct exactly absolutely certainly course indeed proceed lgtm"""
)
_NO_OBJECTION = word_set("no nope nah not really at all i dont")
_OTHER = word_set("other else instead")
_UNSETTLED = word_set("maybe perhaps might depends sometimes possibly")
_POLAR_OPENERS = word_set("do does did is are was were would will can could should shall have has may want any so")
_DICTATION = re.compile(r"(?:just |please )?(?:say|call it|name it|title it|it should say|search for):? +", re.I)
_POLITE = "(?:(?:no|ok|okay|please|just|and|but|now|can you|could you|maybe) )*"
_DOES = "(?:make|keep|leave|change|use|send|put|write|try|add|remove|drop|fix|cut|tell|ask|let|thank|remind|show|read)"
_EDITS = phrases(
    f"^{_POLITE}(?:add|insert|include|put|remove|delete|drop|cut|change|replace|fix|start|end|make(?! sure))"
)
_MESSAGES = word_set("message msg body text subject comment")
_ABOUT_THE_DRAFT = phrases(f"""
    <{_POLITE}{_DOES} (?:me|again|it|that|this|them|him|her|something|anything|the (?:same|tone|text|message))
    <{_POLITE}(?:shorten|rewrite|rephrase|reword|redo|translate|summari[sz]e|mention|apologi[sz]e|sign)
    ^(?:(?:a bit|a little|much|be|way|its|thats) )?(?:(?:more|less|too) \\w+|(?:short|long|nic|simpl|\\w+i)er)$
    (?:your|the) (?:draft|version|suggestion|wording)|you (?:write|wrote|suggest|suggested|said)|(?:same|like) as
    ^(?:\\S+ ){{1,4}}please$|^(?:ok|okay)
    ^(?:something|anything|in \\w+(?:ish|ese|ch|an)>)|^(?:i want|i need|i'd like) (?:it|you)
""")


def typed_exactly(raw: str, slot: Slot) -> Reading | None:
    """Read a reply that is nothing but an option, or the number shown beside one."""
    is_code = slot.variable.is_open and any(map(str.isdigit, raw))
    if (code := slot.options.typed_exactly(raw, keep_case=is_code)) is not None:
        return Reading("value", slot.options.values[code])
    typed = raw.strip().strip("#.()[]")
    if slot.numbered and typed.isascii() and typed.isdigit() and len(typed) < 7:
        shown = slot.order_shown
        if int(typed) not in slot.options.by_quantity and 1 <= int(typed) <= len(shown):
            return Reading("value", shown[int(typed) - 1])
    return None


def from_mentions(reply: ReplyText, slot: Slot, mentions: Sequence[Mention]) -> Reading | None:
    """Return the value chosen or the values turned down, or `None` if the reply names none."""
    chosen = [each for each in mentions if each.stance not in ("rejected", "replaced", "asked")]
    refused = _distinct(slot, [each for each in mentions if each.stance == "rejected"])
    if len(_distinct(slot, chosen)) > 1:
        chosen = _narrowed(reply, chosen)
    values = _distinct(slot, chosen)
    if len(values) > 1:
        return UNCLEAR
    if values:
        last = mentions[-1]
        # "Red, no blue" may correct itself, or may turn down blue.
        is_taken_back = last.stance == "rejected" and (
            _value(slot, last) == values[0] or reply.words[chosen[-1].stop : last.first] == ["no"]
        )
        is_taken_back |= slot.is_alone and (reply.withdraws_after(chosen[-1].stop) or "unless" in reply.positions)
        return UNCLEAR if is_taken_back else _checked(slot, values[0])
    if any(value is _UNREADABLE for value in refused) or any(each.stance == "replaced" for each in mentions):
        return UNCLEAR
    return Reading("excludes", refused) if refused else None


def from_items(reply: ReplyText, slot: Slot, mentions: Sequence[Mention], values: set[int]) -> Reading | None:
    """Return the list that `mentions` make up. `values` holds the words that give any variable's value."""
    chosen = [each for each in mentions if each.stance not in ("rejected", "asked")]
    if not chosen:
        return UNCLEAR if mentions else None
    if len(chosen) == 1 and chosen[0].values and isinstance(chosen[0].values[0], list):  # given by its position
        return Reading("value", chosen[0].values[0])
    items = [_value(slot, each) for each in chosen] if slot.field.shape == "number" else _distinct(slot, chosen)
    has_unread_item = any(
        values.isdisjoint(range(first, stop)) and not COMMON.issuperset(reply.words[first:stop])
        for first, stop in reply.pieces
    )
    is_revised = any(chosen[0].stop <= first <= chosen[-1].first for first in reply.corrections)
    if has_unread_item or is_revised or "or" in reply.positions or not all(_is_valid(slot, each) for each in items):
        return UNCLEAR
    is_allowed = slot.variable.is_open and _is_within(slot.variable.schema, _LIST_LIMITS, items)
    return Reading("value", items) if is_allowed else UNCLEAR


def _value(slot: Slot, mention: Mention) -> Any:
    """Return the one value that a mention gives, as the variable spells it."""
    if not mention.values or mention.is_ambiguous or mention.cue < 0 or mention.stance in ("limit", "change"):
        return _UNREADABLE
    value, field = mention.values[0], slot.field
    if field.shape != "number":
        return value
    if field.type == "integer" and not isinstance(value, int):
        return _UNREADABLE
    return str(value) if field.type == "string" else value


def _distinct(slot: Slot, mentions: Sequence[Mention]) -> list[Any]:
    values = [_value(slot, each) for each in mentions]
    return list({value if value is _UNREADABLE else value_key(value): value for value in values}.values())


def _narrowed(reply: ReplyText, mentions: list[Mention]) -> list[Mention]:
    """Choose among rival values the one that the question's words point to."""
    links = {reply.before(each.first) for each in mentions[1:]}
    are_numbers = all(each.first in reply.in_numbers for each in mentions)
    if any(each.stance == "alternative" for each in mentions) or (
        are_numbers and "to" in links and mentions[-1].cue >= 0
    ):
        return mentions
    best = max(each.cue for each in mentions)
    if links & {"and", "plus"} and not (are_numbers and all(each.cue in (2, -1) for each in mentions) and best == 2):
        return mentions
    is_decisive = are_numbers or mentions[0].field.prepositions or min(each.cue for each in mentions) < 0
    return [each for each in mentions if each.cue == best] if is_decisive else mentions


def _checked(slot: Slot, value: Any) -> Reading:
    return Reading("value", value) if _is_valid(slot, value) else UNCLEAR


def _is_valid(slot: Slot, value: Any) -> bool:
    """Whether a value is listed, or the variable's schema allows it."""
    variable = slot.variable
    if value is _UNREADABLE:
        return False
    if not (variable.code(value) is None if variable.is_open else variable.cuts):
        return True
    is_misshapen = variable.is_open and isinstance(value, str) and not fits_pattern(slot.field, value)
    return not is_misshapen and _is_within(slot.field.schema, _LIMITS, value)


def _is_within(schema: Any, keywords: frozenset[str], value: Any) -> bool:
    if limits := {key: schema[key] for key in keywords if type(schema.get(key)) in (int, float)}:
        from jsonschema import Draft202012Validator

        return Draft202012Validator(limits).is_valid(value)
    return True


def without_mentions(reply: ReplyText, slot: Slot) -> Reading:
    """Read a reply that names no value: yes, no, "either", "no idea", or a piece of prose."""
    is_prose = slot.is_free_text and not slot.field.is_list and not (slot.is_title and is_framed_as_a_request(reply))
    may_shrug = not is_prose or all(word in COMMON or word == "n" or slot.is_about(word) for word in reply.words)
    if may_shrug and (shrug := _shrug(reply, slot)):
        return shrug
    if slot.field.shape == "boolean" and not slot.field.is_list:
        answer, spelt = _truth(reply, slot), slot.options.by_truth
        is_allowed = answer is not None and (answer in spelt or slot.variable.is_open)
        return Reading("value", spelt.get(bool(answer), answer)) if is_allowed else UNCLEAR
    if is_prose and (text := _prose(reply, slot)):
        return _checked(slot, text.removesuffix(".") if slot.is_title else text)
    return _by_the_question(reply, slot)


def _shrug(reply: ReplyText, slot: Slot) -> Reading | None:
    """Read "n/a", "whichever" and "no idea"."""
    if reply.not_applicable:
        code = slot.options.not_applicable
        return UNCLEAR if code is None else Reading("value", slot.options.values[code])
    if any(_is_on_topic(reply, slot, span) for span in reply.indifferences):
        # In "teal, or whatever", the words ahead of the shrug may be a wish that could not be read.
        ahead = reply.words[: reply.clause_span(reply.indifferences[0][0])[0]]
        return Reading("any") if all(word in COMMON or slot.is_about(word) for word in ahead) else UNCLEAR
    if any(_is_on_topic(reply, slot, span) for span in reply.doubts):
        asks_back = not {"mean", "means", "asking", "understand"}.isdisjoint(reply.words)
        return UNCLEAR if asks_back else Reading("unknown")
    return None


def _is_on_topic(reply: ReplyText, slot: Slot, span: Span) -> bool:
    """Turn down "I don't care about the price" as an answer about something else."""
    first, stop = reply.clause_span(span[0])
    if any(map(slot.names_a_rival, reply.words[max(first, span[0] - 8) : min(stop, span[1] + 8)])):
        return False
    if reply.joined(span[1]) not in ("about", "on", "regarding") or not slot.field.cues:
        return True
    topic = [word for word in reply.words[span[1] + 1 : min(stop, span[1] + 8)] if word not in COMMON]
    return not topic or any(map(slot.is_about, topic))


def _prose(reply: ReplyText, slot: Slot) -> str | None:
    """Return the reply as free text, unless it is said to the asker: a question, a verdict or a word on the draft."""
    text = reply.raw.strip()
    if dictated := _DICTATION.match(text):
        text = text[dictated.end() :]
        return None if Text(text).at(0) in ("something", "that", "it") else text
    if text.endswith("?") or reply.matches(STALLS) or reply.matches(_ABOUT_THE_DRAFT) or COMMON.issuperset(reply.words):
        return None
    if reply.matches(_EDITS) and _MESSAGES.intersection(slot.field.words) and not slot.is_about("commit"):
        return None  # only a commit's message is itself an order to edit
    # With a draft on the table, or in a language that cannot be read, any words may be about the draft.
    is_unreadable = not reply.is_english and slot.field.question.is_english
    is_a_verdict = read_agreement(reply) is not None and len(reply.content_words) < 3
    return None if is_unreadable or is_a_verdict or (slot.shown and not slot.is_title) else text


def _by_the_question(reply: ReplyText, slot: Slot) -> Reading:
    """Read "no" to "any preference?", and yes or no to "is it blue?"."""
    question = slot.field.question
    if reply.matches(_BARE_NO) and question.matches(_ASKS_FOR_A_PREFERENCE):
        return Reading("any")
    if not _is_polar(question) or any(question.negated) or len(slot.offered) != 1 or slot.field.is_list:
        return UNCLEAR
    answer, offered = _truth(reply, slot), slot.offered[0]
    if answer is None or offered.is_ambiguous or offered.stance in ("limit", "change"):
        return UNCLEAR
    if not answer:
        return Reading("excludes", [offered.values[0]])
    says_more = not is_foreign_yes(reply) and not COMMON.issuperset(_strange(slot, reply.words))
    return UNCLEAR if says_more else _checked(slot, offered.values[0])  # "yes, but make it teal"


def _is_polar(question: Text) -> bool:
    """Whether a yes or a no answers `question`."""
    has_wh = not {"what", "which", "where", "when", "who", "many", "much"}.isdisjoint(question.words)
    is_suggestion = question.words[:2] in (["how", "about"], ["what", "about"])
    is_asked = "?" in question.raw or question.at(0) in _POLAR_OPENERS
    return is_asked and "or" not in question.positions and (is_suggestion or not has_wh)


def _strange(slot: Slot, words: list[str]) -> list[str]:
    return [word for word in words if word not in _HARMLESS and not slot.is_about(word)]


def _truth(reply: ReplyText, slot: Slot) -> bool | None:
    """Return what a reply says of the question's subject, or `None` if it says nothing or both."""
    question = slot.field.question
    if reply.doubts or reply.matches(STALLS) or not _UNSETTLED.isdisjoint(reply.positions):
        return None
    said, meant = read_agreement(reply), _stances(reply, slot)
    is_plain = bool(reply.matches(YES) or reply.matches(NO))
    if not {"mind", "object", "opposed"}.isdisjoint(question.positions):
        return _does_not_mind(reply, said, meant)
    may_be_a_lead_in = said and not (is_plain or meant or is_foreign_yes(reply))  # "ok, archive them"
    if may_be_a_lead_in and len(_strange(slot, reply.words)) > bool(reply.joined(1)):
        return None
    answers = meant | ({said} if said is not None else set())
    is_conditional = answers == {True} and slot.is_alone and reply.matches(CONDITIONS)
    is_at_odds = answers == {False} and said is None and reply.matches(YES)
    return answers.pop() if len(answers) == 1 and not is_conditional and not is_at_odds else None


def _does_not_mind(reply: ReplyText, said: bool | None, meant: set[bool]) -> bool | None:
    """To "do you mind?", "no" agrees, and a bare "yes" is as often agreement as refusal."""
    if "mind" in reply.positions and reply.before(reply.positions["mind"][0]) in ("i", "do", "would"):
        return False
    if said is False and _NO_OBJECTION.issuperset(reply.words):
        return True
    return meant.pop() if len(meant) == 1 else None


def _stances(reply: ReplyText, slot: Slot) -> set[bool]:
    """Return the answer of each clause that speaks of nothing but the subject: "no insurance", "sharing is fine"."""
    mentions = find_mentions(reply, slot.field) if slot.field.shape == "boolean" else []
    own = {reply.words[index] for index in covered(mentions)}
    plain = {
        (first, stop)
        for first, stop in (reply.pieces if mentions else ())
        if own.issuperset(_strange(slot, words := reply.words[first:stop])) and _OTHER.isdisjoint(words)
    }
    yes = slot.options.by_truth.get(True, True)
    wanted = (each for each in mentions if each.stance == "wanted" and reply.piece_span(each.first) in plain)
    return {each.values[0] == yes for each in wanted}
