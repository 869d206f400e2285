"""Turn what a reply holds for one variable into a reading."""

from collections.abc import Sequence
from typing import Any

from worthasking.core.evidence import Reading
from worthasking.core.variables import value_key
from worthasking.language import word_set
from worthasking.replies.hits import known_hits
from worthasking.replies.lexicon import COMMON
from worthasking.replies.listed import order_shown
from worthasking.replies.reply import Reply, Span, phrases
from worthasking.replies.slot import UNREADABLE, Fit, Hit, Slot
from worthasking.replies.strings import fits_pattern, prose
from worthasking.replies.truth import is_polar, truth

UNCLEAR = Reading("unclear")

_LIMITS = word_set("minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems")
_ASSENT = word_set("yup yea y correct exactly absolutely certainly course indeed problem")
_ASKS_FOR_A_PREFERENCE = phrases("""
    (?:have|any|there) (?:\\S+ ){0,4}(?:preferences?|in mind)|do you care|does (?:\\S+ ){1,4}matter
    (?:a|any) (?:particular|specific|certain|preferred)
""")
_BARE_NO = phrases("<(?:no|nope|nah|not really|none|i do not|i dont)(?: (?:i dont|i do not|not really|thanks))?>")


def typed_exactly(reply: Reply, slot: Slot) -> Reading | None:
    """Read a reply that is nothing but an option, or the number shown beside one."""
    is_code = slot.variable.is_open and any(map(str.isdigit, reply.raw))
    if (code := slot.options.typed_exactly(reply.raw, keep_case=is_code)) is not None:
        return Reading("value", slot.options.values[code])
    typed = reply.raw.strip().strip("#.()[]")
    if slot.numbered and typed.isascii() and typed.isdigit() and len(typed) < 7:
        shown = order_shown(slot)
        if int(typed) not in slot.options.by_quantity and 1 <= int(typed) <= len(shown):
            return Reading("value", shown[int(typed) - 1])
    return None


def from_hits(reply: Reply, slot: Slot, hits: Sequence[Hit]) -> Reading | None:
    """Return the value chosen or the values turned down, or `None` if the reply names none."""
    hits = sorted((hit for hit in hits if not reply.idle[hit.first]), key=lambda hit: hit.first)
    chosen = [hit for hit in hits if not reply.negated[hit.first]]
    refused = distinct([hit for hit in hits if reply.negated[hit.first]])
    if len(distinct(chosen)) > 1:
        chosen = _narrowed(reply, slot, chosen)
    values = distinct(chosen)
    if len(values) > 1:
        return _any_of(slot, values) if reply.indifferences else UNCLEAR
    if values:
        is_taken_back = reply.negated[hits[-1].first] and hits[-1].value == values[0]
        # "Red, no blue" may correct itself, or may turn down blue.
        is_taken_back |= hits[-1].first == chosen[-1].stop + 1 and reply.at(chosen[-1].stop) == "no"
        is_taken_back |= slot.is_alone and (reply.withdraws_after(chosen[-1].stop) or "unless" in reply.positions)
        return UNCLEAR if is_taken_back else checked(slot, values[0])
    if any(value is UNREADABLE for value in refused):
        return UNCLEAR
    if len(refused) == 1 and len(slot.options.by_truth) == 2 == slot.variable.size:
        return Reading("value", next(value for value in slot.variable.values if value != refused[0]))
    return Reading("excludes", refused) if refused else None


def distinct(hits: Sequence[Hit]) -> list[Any]:
    keys = [UNREADABLE if hit.value is UNREADABLE else value_key(hit.value) for hit in hits]
    return list(dict(zip(keys, (hit.value for hit in hits), strict=True)).values())


def _any_of(slot: Slot, values: list[Any]) -> Reading:
    """Read "red or blue, either is fine", which leaves out green."""
    if slot.variable.is_open or slot.variable.cuts or any(value is UNREADABLE for value in values):
        return UNCLEAR
    allowed = set(map(value_key, values))
    rest = [value for value in slot.variable.values if value_key(value) not in allowed]
    return Reading("excludes", rest) if rest else Reading("any")


def _narrowed(reply: Reply, slot: Slot, hits: list[Hit]) -> list[Hit]:
    """Choose among rival values: the one after "no, I mean", or the one that the question's words point to."""
    turns = [first for first, _ in reply.corrections if hits[0].stop <= first <= hits[-1].first]
    are_numbers = all(hit.fit is not None for hit in hits)
    if are_numbers and "so" in reply.words[max(hits[-2].stop, hits[-1].first - 4) : hits[-1].first]:
        return hits[-1:]  # "me and two others, so 3"
    if turns and reply.at(turns[-1] - 1) == "and":  # "Boston, and make it Miami instead" changes something else
        return hits
    if turns and not {"also", "too", "and", "or"} & {*reply.words[turns[-1] + 1 : hits[-1].stop + 1]}:
        return [hit for hit in hits if hit.first >= turns[-1]]
    links = {reply.before(hit.first) or reply.gaps[hit.first].strip() for hit in hits[1:]}
    if links & {"or", "-", "–", "/"} or (are_numbers and "to" in links and hits[-1].fit is not Fit.OTHER):
        return hits
    if not are_numbers:
        return hits if "and" in links else [hit for hit in hits if reply.before(hit.first) in slot.prepositions] or hits
    if any(hit.fit is Fit.ASKED for hit in hits) and not any(hit.fit is Fit.BARE and "and" in links for hit in hits):
        return [hit for hit in hits if hit.fit is Fit.ASKED]
    return hits if links & {"and", "plus"} else [hit for hit in hits if hit.fit is not Fit.OTHER] or hits


def checked(slot: Slot, value: Any) -> Reading:
    """Return `value` as a reading if it is listed, or if the variable's schema allows it."""
    if value is UNREADABLE:
        return UNCLEAR
    is_new = slot.variable.code(value) is None if slot.variable.is_open else bool(slot.variable.cuts)
    if is_new and slot.variable.is_open and isinstance(value, str) and not fits_pattern(slot, value):
        return UNCLEAR
    if is_new and (limits := {key: slot.schema[key] for key in _LIMITS if type(slot.schema.get(key)) in (int, float)}):
        from jsonschema import Draft202012Validator

        if not Draft202012Validator(limits).is_valid(value):
            return UNCLEAR
    return Reading("value", value)


def without_hits(reply: Reply, slot: Slot) -> Reading:
    """Read a reply that names no value: yes, no, "either", "no idea", or a piece of prose."""
    options, is_open = slot.options, slot.variable.is_open
    is_prose = is_open and (slot.kind == "prose" or (slot.kind == "title" and not reply.opens_with_a_frame))
    if not is_prose or all(word in COMMON or word in ("preference", "n") for word in reply.words):
        if reply.not_applicable:
            code = options.not_applicable
            return UNCLEAR if code is None else Reading("value", options.values[code])
        if any(_is_on_topic(reply, slot, span) for span in reply.indifferences):
            # In "teal, or whatever", the words ahead of the shrug may be a wish that could not be read.
            ahead = reply.words[: reply.clause_span(reply.indifferences[0][0])[0]]
            return Reading("any") if all(word in COMMON or slot.is_about(word) for word in ahead) else UNCLEAR
        if any(_is_on_topic(reply, slot, span) for span in reply.doubts):
            asks_back = not {"mean", "means", "asking", "understand"}.isdisjoint(reply.words)
            return UNCLEAR if asks_back else Reading("unknown")
    if slot.takes_yes_or_no:
        answer = truth(reply, slot)
        if answer is not None and answer in options.by_truth:
            return Reading("value", options.values[options.by_truth[answer]])
        return Reading("value", answer) if is_open and answer is not None else UNCLEAR
    if is_prose and (text := prose(reply)):
        return checked(slot, text.removesuffix(".") if slot.kind == "title" else text)
    return _by_the_question(reply, slot)


def _is_on_topic(reply: Reply, slot: Slot, span: Span) -> bool:
    """Turn down "I don't care about the price" as an answer about something else."""
    first, stop = reply.clause_span(span[0])
    words = reply.words[max(first, span[0] - 8) : min(stop, span[1] + 8)]
    if any(map(slot.names_a_rival, words)):
        return False
    if reply.joined(span[1]) not in ("about", "on", "regarding") or not slot.cues:
        return True
    topic = [word for word in reply.words[span[1] + 1 : min(stop, span[1] + 8)] if word not in COMMON]
    return not topic or any(map(slot.is_about, topic))


def _by_the_question(reply: Reply, slot: Slot) -> Reading:
    """Read "no" to "any preference?", and yes or no to "is it blue?"."""
    question = slot.last_question
    if any(first == 0 for first, _ in reply.matches(_BARE_NO)) and question.matches(_ASKS_FOR_A_PREFERENCE):
        return Reading("any")
    if not is_polar(question) or any(question.negated) or (answer := truth(reply, slot)) is None:
        return UNCLEAR
    offered = [hit.value for hit in known_hits(question, slot, is_asked=False)]
    if len(offered) != 1 or offered[0] is UNREADABLE:
        return UNCLEAR
    if not answer:
        return Reading("excludes", offered)
    says_more = any(word not in COMMON and word not in _ASSENT and not slot.is_about(word) for word in reply.words)
    return UNCLEAR if says_more else checked(slot, offered[0])  # "yes, but make it teal"
