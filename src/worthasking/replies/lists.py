"""Read an answer that is a list."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from worthasking.core.evidence import Reading
from worthasking.core.variables import Variable, value_key
from worthasking.replies.decide import UNCLEAR, checked, distinct, from_hits
from worthasking.replies.lexicon import COMMON
from worthasking.replies.listed import pointed_at
from worthasking.replies.reply import Reply
from worthasking.replies.slot import UNREADABLE, Hit, Slot


def item_slot(slot: Slot) -> Slot:
    """Return the slot that one item of a list fills, or `slot` itself if it is no list."""
    if slot.type != "array":
        return slot
    items = slot.schema.get("items")
    schema = items if isinstance(items, Mapping) else {}
    listed = [item for value in slot.variable.values if isinstance(value, list) for item in value]
    values = list({value_key(item): item for item in schema.get("enum") or listed}.values())
    is_open = not values or (slot.variable.is_open and "enum" not in schema)
    item = Variable(slot.variable.name.removesuffix("s"), values, slot.variable.description, is_open, schema=schema)
    return replace(slot, variable=item, shown=(), numbered=False, is_alone=False)


def from_items(reply: Reply, slot: Slot, item: Slot, hits: Sequence[Hit], values: set[int]) -> Reading | None:
    """Return the list that `hits` make up. `values` holds the words that give any variable's value."""
    hits = sorted((hit for hit in hits if not reply.idle[hit.first]), key=lambda hit: hit.first)
    chosen = [hit for hit in hits if not reply.negated[hit.first]]
    if not chosen:
        return UNCLEAR if hits else from_hits(reply, slot, list(pointed_at(reply, slot)))
    items = distinct(chosen) if chosen[0].fit is None else [hit.value for hit in chosen]
    has_unread_item = any(
        values.isdisjoint(range(first, stop)) and not COMMON.issuperset(reply.words[first:stop])
        for first, stop in reply.pieces
    )
    is_revised = any(chosen[0].stop <= first <= chosen[-1].first for first, _ in reply.corrections)
    if (
        has_unread_item
        or is_revised
        or "or" in reply.positions
        or any(checked(item, each) == UNCLEAR for each in items)
    ):
        return UNCLEAR
    if slot.variable.is_open:
        return checked(slot, items)
    keys = set(map(value_key, items))
    same = [each for each in slot.variable.values if isinstance(each, list) and set(map(value_key, each)) == keys]
    return checked(slot, items if items in same else same[0] if len(same) == 1 else UNREADABLE)
