"""Turn what a reply holds for one variable into a reading."""

from collections.abc import Sequence
from typing import Any

from worthasking.core.evidence import Reading
from worthasking.core.variables import value_key
from worthasking.replies.lexicon import COMMON, stem
from worthasking.replies.listed import misspelt, named, order_shown, pointed_at, shortened
from worthasking.replies.quantities import quantities
from worthasking.replies.reply import Reply, phrases
from worthasking.replies.slot import UNREADABLE, Hit, Slot, Strength
from worthasking.replies.strings import fits_pattern, new_strings, prose
from worthasking.replies.truth import is_polar, truth

UNCLEAR = Reading("unclear")

_LIMITS = (
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
)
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


def find_hits(reply: Reply, slot: Slot, is_asked: bool = True) -> list[Hit]:
    """Return the places that may answer `slot`, short of unknown words, which `loose_hits` finds."""
    truths = [slot.options.values[code] for code in slot.options.by_truth.values()]
    hits = [
        hit for hit in named(reply, slot) if hit.value not in truths or reply.words[hit.first] in ("present", "absent")
    ]
    if slot.variable.is_open and slot.type == "string":
        hits = [hit for hit in hits if _is_whole(reply, slot, hit)]
    if not slot.variable.is_open and is_asked:
        # "Asian orientl" is a slip for the longer name, and not the listed "Asian".
        near = (
            list(misspelt(reply, slot, covered([hit for hit in hits if hit.stop - hit.first > 1])))
            if len(covered(hits)) < len(reply.words)
            else []
        )
        longer = [each for each in near if each.stop - each.first > 1]
        hits = merged(merged(longer, hits), near)
        hits = merged(hits, list(shortened(reply, slot, covered(hits))) if not hits else [])
    pointers = list(pointed_at(reply, slot)) if is_asked else []
    found = list(quantities(reply, slot))
    # "The second" may be a day of the month as well as a place in the list: both stand, and clash.
    days = [hit for hit in found if not hit.is_number and hit.value is not UNREADABLE]
    rivals = [hit for hit in days if hit.first in covered(pointers)] if pointers else []
    return sorted([*merged(merged(hits, pointers), found), *rivals], key=lambda hit: hit.first)


def _is_whole(reply: Reply, slot: Slot, hit: Hit) -> bool:
    """Whether a listed value of an open variable stands alone: "York" does not in "New York"."""
    if any(map(str.isdigit, typed := reply.quote(hit.first, hit.stop))) and typed != hit.value:
        return False
    if any(
        gap and not any(map(str.isspace, gap)) and 0 < i < len(reply.words)
        for i in (hit.first, hit.stop)
        for gap in [reply.gaps[i]]
    ):
        return False
    neighbours = ((hit.first - 1, reply.before(hit.first)), (hit.stop, reply.joined(hit.stop)))
    has_state = reply.gaps[hit.stop].strip() == "," and len(reply.at(hit.stop)) == 2 and reply.is_capitalised(hit.stop)
    return (
        slot.kind != "prose"
        and not has_state
        and all(
            not word or (not reply.is_capitalised(index) and (word in COMMON or word.isdigit() and index > hit.first))
            for index, word in neighbours
        )
    )


def loose_hits(reply: Reply, slot: Slot, taken: set[int]) -> list[Hit]:
    if not slot.variable.is_open or slot.type != "string":
        return []
    return [hit for hit in new_strings(reply, slot, taken) if hit.strength > Strength.NEAR or hit.first not in taken]


def covered(hits: Sequence[Hit]) -> set[int]:
    return {index for hit in hits for index in range(hit.first, hit.stop)}


def merged(hits: list[Hit], weaker: list[Hit]) -> list[Hit]:
    """Return `hits`, and those of `weaker` that overlap none of them."""
    taken = covered(hits)
    return hits + [hit for hit in weaker if taken.isdisjoint(range(hit.first, hit.stop))]


def from_hits(reply: Reply, slot: Slot, hits: Sequence[Hit]) -> Reading | None:
    """Return the value chosen or the values turned down, or `None` if the reply names none."""
    hits = sorted((hit for hit in hits if not reply.idle[hit.first]), key=lambda hit: hit.first)
    chosen = [hit for hit in hits if not is_refused(reply, hit)]
    refused = distinct([hit for hit in hits if is_refused(reply, hit)])
    if len(distinct(chosen)) > 1:
        chosen = _narrowed(reply, slot, chosen)
    values = distinct(chosen)
    if len(values) > 1:
        is_every_option = len(values) == slot.variable.size or len(values) == len(order_shown(slot))
        return Reading("any") if is_every_option and reply.indifferences else UNCLEAR
    if values:
        last = hits[-1]
        is_withdrawn = (is_refused(reply, last) and last.value == values[0]) or reply.withdraws_after(chosen[-1].stop)
        return UNCLEAR if is_withdrawn else checked(slot, values[0])
    if UNREADABLE in refused:
        return UNCLEAR
    if len(refused) == 1 and len(slot.options.by_truth) == 2 == slot.variable.size:
        return Reading("value", next(value for value in slot.variable.values if value != refused[0]))
    return Reading("excludes", refused) if refused else None


def is_refused(reply: Reply, hit: Hit) -> bool:
    return reply.negated[hit.first]


def distinct(hits: Sequence[Hit]) -> list[Any]:
    keys = [UNREADABLE if hit.value is UNREADABLE else value_key(hit.value) for hit in hits]
    return list(dict(zip(keys, (hit.value for hit in hits), strict=True)).values())


def _narrowed(reply: Reply, slot: Slot, hits: list[Hit]) -> list[Hit]:
    """Choose among rival values: the one after "no, I mean", or the one that the question's words point to."""
    corrections = [first for first, _ in reply.corrections if hits[0].stop <= first <= hits[-1].first]
    if corrections and not {"also", "too", "and"} & {*reply.words[corrections[-1] : hits[-1].stop + 1]}:
        return [hit for hit in hits if hit.first >= corrections[-1]]
    if any(reply.before(hit.first) in ("or", "and", "plus") or reply.gaps[hit.first] == "-" for hit in hits):
        return hits
    if all(hit.is_number for hit in hits):
        if any(reply.before(hit.first) == "to" for hit in hits):
            return hits
        nouns = [
            hit
            for hit in hits
            if stem(reply.joined(hit.stop)) in slot.cues or stem(reply.words[hit.stop - 1]) in slot.cues
        ]
        return nouns or hits
    return [hit for hit in hits if reply.before(hit.first) in slot.prepositions] or hits


def checked(slot: Slot, value: Any) -> Reading:
    """Return `value` as a reading if the variable's schema allows it."""
    if value is UNREADABLE:
        return UNCLEAR
    if slot.variable.is_open and slot.variable.code(value) is None:
        if isinstance(value, str) and not fits_pattern(slot, value):
            return UNCLEAR
    elif not slot.variable.cuts:
        return Reading("value", value)
    if limits := {key: slot.schema[key] for key in _LIMITS if type(slot.schema.get(key)) in (int, float)}:
        from jsonschema import Draft202012Validator

        if not Draft202012Validator(limits).is_valid(value):
            return UNCLEAR
    return Reading("value", value)


def without_hits(reply: Reply, slot: Slot) -> Reading:
    """Read a reply that names no value: yes, no, "either", "no idea", or a piece of prose."""
    options = slot.options
    if reply.not_applicable:
        return UNCLEAR if options.not_applicable is None else Reading("value", options.values[options.not_applicable])
    takes_truth = bool(options.by_truth) or (slot.variable.is_open and slot.type == "boolean")
    answer = truth(reply, slot) if takes_truth else None
    is_prose = slot.variable.is_open and slot.kind == "prose"
    if not is_prose or all(word in COMMON or word == "preference" for word in reply.words):
        if any(_is_on_topic(reply, slot, stop) for _, stop in reply.indifferences):
            return Reading("any")
        if reply.doubts:
            asks_back = not {"mean", "means", "asking", "understand"}.isdisjoint(reply.words)
            return UNCLEAR if asks_back else Reading("unknown")
    if answer is not None:
        if answer in options.by_truth:
            return Reading("value", options.values[options.by_truth[answer]])
        return Reading("value", answer) if slot.variable.is_open else UNCLEAR
    if takes_truth:
        return UNCLEAR
    if is_prose and (text := prose(reply)):
        return checked(slot, text)
    return _by_the_question(reply, slot)


def _is_on_topic(reply: Reply, slot: Slot, stop: int) -> bool:
    """Turn down "I don't care about the price" as an answer about something else."""
    if reply.joined(stop) != "about" or not slot.variable.name:
        return True
    topic = [word for word in reply.words[stop : reply.clause_span(stop)[1]][:8] if word not in COMMON]
    return not topic or any(map(slot.is_about, topic))


def _by_the_question(reply: Reply, slot: Slot) -> Reading:
    """Read "no" to "any preference?", and yes or no to "is it blue?"."""
    question = slot.last_question
    offered = [hit for hit in find_hits(question, slot, is_asked=False) if hit.value is not UNREADABLE]
    says_no = any(first == 0 for first, _ in reply.matches(_BARE_NO))
    if says_no and question.matches(_ASKS_FOR_A_PREFERENCE):
        return Reading("any")
    if len(offered) != 1 or not is_polar(question) or any(question.negated):
        return UNCLEAR
    answer = truth(reply, slot)
    if answer and any(word not in COMMON and not slot.is_about(word) and word not in _ASSENT for word in reply.words):
        return UNCLEAR  # "yes, but make it teal"
    return (
        UNCLEAR
        if answer is None
        else Reading("value", offered[0].value)
        if answer
        else Reading("excludes", [offered[0].value])
    )


_ASSENT = {"yup", "yea", "y", "correct", "exactly", "absolutely", "certainly", "course", "indeed", "problem"}
