"""Read a reply to one question or to several."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import Any

from worthasking.core.evidence import Reading
from worthasking.core.variables import Variable, value_key
from worthasking.errors import InputError
from worthasking.replies.binding import bind
from worthasking.replies.decide import (
    UNCLEAR,
    checked,
    covered,
    distinct,
    find_hits,
    from_hits,
    is_refused,
    loose_hits,
    merged,
    typed_exactly,
    without_hits,
)
from worthasking.replies.lexicon import COMMON, stem
from worthasking.replies.options import name_words
from worthasking.replies.reply import Reply
from worthasking.replies.slot import UNREADABLE, Hit, Slot, Strength
from worthasking.replies.text import split_words

MAX_REPLY_CHARACTERS = 20_000
_MOST_PIECES = 100


def read_answers(
    text: str,
    asked: Sequence[Variable],
    *,
    others: Sequence[Variable] = (),
    question: str = "",
    shown: Mapping[str, Sequence[Any]] | None = None,
    numbered: bool = False,
    today: date | None = None,
) -> dict[str, Reading]:
    """Return a reading for each `asked` variable, and for those `others` that the reply plainly corrects or gives.

    shown: for each variable, its options in the order in which the person saw them.
    numbered: the options were shown as 1 to n, so a bare number picks one, unless it is itself an option.
    today: the day that "tomorrow" counts from. Without it, such dates are `unclear`.
    """
    if not isinstance(text, str):
        raise InputError(f"A reply must be text, not {type(text).__name__}. Pass what the person typed.")
    if len(text) > MAX_REPLY_CHARACTERS:
        raise InputError(
            f"The reply has {len(text):,} characters, over the limit of {MAX_REPLY_CHARACTERS:,}. Shorten it."
        )
    if today is not None and not isinstance(today, date):
        raise InputError(f"`today` must be a datetime.date, not {type(today).__name__}. Use date.fromisoformat.")
    reply = Reply(text, today.date() if isinstance(today, datetime) else today)
    names = {variable.name for variable in asked}
    rest = [variable for variable in others if variable.name not in names]
    context = frozenset(map(stem, (*split_words(question), *(w for v in (*asked, *rest) for w in name_words(v.name)))))
    own_question = question if len(asked) == 1 else ""
    slots = [Slot(each, own_question, (shown or {}).get(each.name), numbered, context) for each in asked]
    readings = _read(reply, slots, [Slot(each, context=context) for each in rest])
    return {slot.variable.name: reading for slot, reading in readings.items()}


def _read(reply: Reply, asked: list[Slot], others: list[Slot]) -> dict[Slot, Reading]:
    readings = dict.fromkeys(asked, UNCLEAR)
    exact = {slot: reading for slot in asked if (reading := typed_exactly(reply, slot))}
    if exact and (len(asked) == 1 or not reply.doubts):
        return readings | exact if len(exact) == 1 else readings
    if not reply.words:
        return readings | ({asked[0]: Reading("unknown")} if len(asked) == 1 and reply.raw.strip() == "?" else {})
    finders = {slot: _item_slot(slot) for slot in (*asked, *others)}
    found = _find(reply, finders, asked)
    bound = bind(reply, {finders[slot]: hits for slot, hits in found.items()}, [finders[slot] for slot in asked])
    values = covered([hit for hits in found.values() for hit in hits])
    if reply.cancels and not any(
        hit.first >= reply.cancels[-1][1] and hit.strength for hits in bound.values() for hit in hits
    ):
        return dict.fromkeys(asked, Reading("cancel")) if reply.ends_with_cancel else readings
    about = {index for index, word in enumerate(reply.words) if asked and asked[0].is_about(word)}
    if values and reply.is_foreign(values | about):
        return readings
    answered = {}
    for slot, finder in finders.items():
        reading = (from_hits if finder is slot else _as_list)(reply, slot, bound[finder])
        if reading is not None and (slot in readings or reading.kind != "unclear"):
            answered[slot] = reading
    taken = covered([hit for hits in bound.values() for hit in hits])
    if len(asked) == 1:
        if asked[0] not in answered:
            answered[asked[0]] = without_hits(reply, asked[0])
        return readings | answered | _by_piece(reply, [slot for slot in others if slot not in answered], taken, asked)
    return readings | answered | _remainder(reply, asked, answered, taken)


def _find(reply: Reply, finders: Mapping[Slot, Slot], asked: list[Slot]) -> dict[Slot, list[Hit]]:
    found = {slot: find_hits(reply, finder, slot in asked) for slot, finder in finders.items()}
    # A number, a typo or another variable's value may still be part of a new name or code.
    sure = [
        hit
        for slot, hits in found.items()
        for hit in hits
        if hit.strength >= Strength.TYPED and (not hit.is_number or stem(reply.joined(hit.stop)) in slot.cues)
    ]
    for slot, finder in finders.items():
        loose = loose_hits(reply, finder, covered([*sure, *found[slot]]))
        if slot in asked or any(
            hit.strength or reply.revises or reply.before(hit.first) in finder.prepositions for hit in loose
        ):
            found[slot] = merged(found[slot], loose)
    return found


def _item_slot(slot: Slot) -> Slot:
    """Return the slot that one item of a list fills, or `slot` itself if it is no list."""
    if slot.type != "array":
        return slot
    items = slot.schema.get("items")
    schema = items if isinstance(items, Mapping) and items.get("type") != "array" else {}
    listed = [item for value in slot.variable.values if isinstance(value, list) for item in value]
    values = list({value_key(item): item for item in schema.get("enum") or listed}.values())
    is_open = not values or (slot.variable.is_open and "enum" not in schema)
    name = slot.variable.name.removesuffix("s")
    return replace(slot, variable=Variable(name, values, slot.variable.description, is_open, schema=schema), shown=())


def _as_list(reply: Reply, slot: Slot, hits: Sequence[Hit]) -> Reading | None:
    hits = sorted((hit for hit in hits if not reply.idle[hit.first]), key=lambda hit: hit.first)
    chosen = [hit for hit in hits if not is_refused(reply, hit)]
    if not chosen:
        return UNCLEAR if hits else None
    item, used = _item_slot(slot), covered(hits)
    items = [hit.value for hit in chosen] if chosen[0].is_number else distinct(chosen)
    has_leftovers = any(
        i not in used and word not in COMMON and not slot.is_about(word)
        for i, word in enumerate(reply.words)
        if chosen[0].first <= i
        and reply.clauses[i] <= reply.clauses[chosen[-1].first]
        and (i < chosen[-1].stop or reply.at(i - 1) == "and")
    )
    is_revised = any(chosen[0].stop <= first <= chosen[-1].first for first, _ in reply.corrections)
    if has_leftovers or is_revised or "or" in reply.positions or any(checked(item, each) == UNCLEAR for each in items):
        return UNCLEAR
    keys = set(map(value_key, items))
    same = [each for each in slot.variable.values if isinstance(each, list) and set(map(value_key, each)) == keys]
    if slot.variable.is_open:
        return checked(slot, items)
    return checked(slot, items if items in same else same[0] if len(same) == 1 else UNREADABLE)


def _free_pieces(reply: Reply, taken: set[int]) -> list[Reply]:
    """Return the parts of the reply, between commas and "and"s, that gave no value."""
    spans = [span for span in reply.pieces[:_MOST_PIECES] if taken.isdisjoint(range(*span))]
    return [
        Reply(
            reply.gaps[first][-1:].strip(",;") + reply.quote(first, stop) + reply.gaps[stop][:1].strip(",;"),
            reply.today,
        )
        for first, stop in spans
        if not any(reply.negated[first : first + 1])
    ]


def _named_in(piece: Reply, slots: Sequence[Slot]) -> list[Slot]:
    """Return the variables whose names `piece` uses most."""
    stems = set(map(stem, piece.words))
    scores = [len(stems & slot.name_cues) for slot in slots]
    return [slot for slot, score in zip(slots, scores, strict=True) if score and score == max(scores)]


def _by_piece(reply: Reply, slots: list[Slot], taken: set[int], rivals: Sequence[Slot]) -> dict[Slot, Reading]:
    """Read the parts that name their variable but no value: "no insurance", "any cabin will do"."""
    readings = {}
    for piece in _free_pieces(reply, taken) if slots else ():
        named = _named_in(piece, [*slots, *rivals])
        if len(named) == 1 and named[0] in slots and named[0].kind != "prose":
            label, colon, answer = piece.raw.partition(":")
            said = Reply(answer, reply.today) if colon and _named_in(Reply(label), named) else piece
            if (reading := typed_exactly(said, named[0]) or without_hits(said, named[0])) != UNCLEAR:
                readings[named[0]] = reading
    return readings


def _remainder(
    reply: Reply, asked: list[Slot], answered: Mapping[Slot, Reading], taken: set[int]
) -> dict[Slot, Reading]:
    """Answer the variables still open: by name, else in the order asked, else all alike."""
    readings = _by_piece(reply, [slot for slot in asked if slot not in answered], taken, list(answered))
    waiting = [slot for slot in asked if slot not in answered and slot not in readings]
    pieces = [piece for piece in _free_pieces(reply, taken) if not _named_in(piece, asked)]
    pieces = [piece for piece in pieces if not {*piece.words} <= {"please", "thanks", "thank", "you"}]
    if len(pieces) != len(waiting) and not taken and not readings and all(map(str.isdigit, reply.words)):
        pieces = [Reply(word) for word in reply.raw.split()]  # "2 1 3"
    if len(pieces) == len(waiting):
        in_order = {slot: _read(piece, [slot], [])[slot] for slot, piece in zip(waiting, pieces, strict=True)}
        # A lone "yes" ahead of the values may only be politeness.
        is_courtesy = (
            bool(taken)
            and len(pieces) == 1
            and reply.words[: len(pieces[0].words)] == pieces[0].words
            and waiting[0] is not asked[0]
        )
        if UNCLEAR not in in_order.values() and not is_courtesy:
            return readings | in_order
    if len(pieces) == 1 and (
        not (taken or readings) or not {"rest", "else", "others", "otherwise"}.isdisjoint(pieces[0].words)
    ):
        is_shared = not {"both", "all"}.isdisjoint(pieces[0].words)
        for slot in waiting:
            reading = without_hits(pieces[0], slot)
            if reading.kind in ("any", "unknown") or (is_shared and slot.kind != "prose"):
                readings[slot] = reading
    return readings
