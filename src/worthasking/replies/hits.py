"""Gather the places in a reply that may answer a variable."""

from collections.abc import Iterable

from worthasking.replies.lexicon import COMMON
from worthasking.replies.listed import misspelt, named, pointed_at, shortened
from worthasking.replies.moments import moments
from worthasking.replies.names import names
from worthasking.replies.quantities import quantities
from worthasking.replies.reply import Reply
from worthasking.replies.slot import UNREADABLE, Hit, Slot, Strength
from worthasking.replies.strings import quoted, shaped


def covered(hits: Iterable[Hit]) -> set[int]:
    return {index for hit in hits for index in range(hit.first, hit.stop)}


def merged(hits: list[Hit], weaker: Iterable[Hit]) -> list[Hit]:
    """Return `hits`, and those of `weaker` that overlap none of them."""
    taken = covered(hits)
    return hits + [hit for hit in weaker if taken.isdisjoint(range(hit.first, hit.stop))]


def known_hits(reply: Reply, slot: Slot, is_asked: bool) -> list[Hit]:
    """Return the listed values, numbers, dates and times. Typos and positions count only in answer to a question."""
    hits = [hit for hit in named(reply, slot) if not slot.variable.is_open or _is_whole(reply, slot, hit)]
    if is_asked and not slot.variable.is_open and len(covered(hits)) < len(reply.words):
        # "Premium econmy" is a slip for the longer name, and not the listed "premium".
        near = list(misspelt(reply, slot, covered(hit for hit in hits if hit.stop - hit.first > 1)))
        hits = merged(merged([hit for hit in near if hit.stop - hit.first > 1], hits), near)
        hits = hits or list(shortened(reply, slot))
    dated = list(moments(reply, slot))
    pointers = list(pointed_at(reply, slot)) if is_asked else []
    # "The second" may be a day of the month, and "the first one" first class: both readings stand, and clash.
    sure = covered(hit for hit in hits if hit.stop - hit.first > 1 or reply.at(hit.stop) != "one")
    hits += [hit for hit in pointers if hit.first not in sure]
    in_names = covered(hit for hit in hits if hit.strength is Strength.LISTED)
    days = [hit for hit in dated if hit.value is not UNREADABLE and in_names.isdisjoint(range(hit.first, hit.stop))]
    return merged(hits + days, [*dated, *quantities(reply, slot)])


def _is_whole(reply: Reply, slot: Slot, hit: Hit) -> bool:
    """Whether a listed value of an open variable stands alone: "York" does not in "New York"."""
    typed = reply.quote(hit.first, hit.stop)
    if slot.kind == "prose" or (any(map(str.isdigit, typed)) and typed != hit.value):
        return False
    for edge, neighbour in ((hit.first, hit.first - 1), (hit.stop, hit.stop)):
        if not 0 < edge < len(reply.words):
            continue
        gap = reply.gaps[edge]
        if " " not in gap and "\n" not in gap:
            return False
        is_another_name = reply.is_capitalised(neighbour) or (gap == " " and reply.words[neighbour] not in COMMON)
        if is_another_name and (gap == " " or reply.is_state(edge) or (gap == ", " and slot.is_alone)):
            return False
    return True


def new_hits(reply: Reply, slot: Slot, taken: set[int]) -> list[Hit]:
    """Return the strings that nobody listed. `taken` holds the words that give other values."""
    if not slot.variable.is_open or slot.type != "string":
        return []
    hits = [hit for hit in shaped(reply, slot) if hit.strength is Strength.TYPED or hit.first not in taken]
    if not hits and slot.kind in ("name", "title", "prose"):
        hits = list(quoted(reply))
    is_name = slot.kind == "name" or (slot.kind == "title" and reply.opens_with_a_frame)
    return list(names(reply, slot, taken)) if is_name and not hits else hits
