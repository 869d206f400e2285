"""Where a value stands in a tool's result: in which field, in which row, and among how many others."""

from collections.abc import Iterable
from typing import Any

from worthasking.conversation.index import Cell, Passage, cell_key
from worthasking.gate.evidence.context import Context, find_whole, quote_at
from worthasking.gate.evidence.facts import Evidence, Leaf
from worthasking.gate.kinds import nouns_of
from worthasking.language import word_set

MAX_RESULTS_READ = 8
"""How many of the results that hold a value are looked into."""

_VAGUE = word_set(
    """id number no code key name value ref reference result data item list new old first second receiver recipient
    sender owner assignee target source parent to from"""
)
_MONEY = word_set("amount price cost total balance fee due sum charge refund paid payment budget")


def found(passage: Passage, start: int, needle: str, status: str = "found", *traits: str, why: str = "") -> Evidence:
    tool = f"`{passage.exchange.tool}`" if passage.exchange and passage.exchange.tool else "a tool"
    source = "the system prompt gives it" if passage.source == "system" else f"{tool} returned it"
    quote = quote_at(passage, start, len(needle))
    return Evidence(status=status, why=f"{source}{why}", traits=traits, message=passage.message, quote=quote)


def is_money(name: str) -> bool:
    return not _MONEY.isdisjoint(nouns_of(name))


def fits(leaf: Leaf, cell: Cell) -> bool | None:
    """Return whether a cell's field is the leaf's, or `None` if the names do not say."""
    own, key = set(nouns_of(leaf.name)), set(nouns_of(cell.key))
    if own == key or (leaf.shape == "number" and is_money(leaf.name) and is_money(cell.key)):
        return True
    if (own - _VAGUE) & {*key, *nouns_of(cell.outer_key)}:
        return True
    return False if own - _VAGUE and key - _VAGUE else None


def is_chosen(context: Context, leaf: Leaf, cell: Cell) -> bool:
    """Return whether the call, or the user, names something that only this row of its list has."""
    others = [row for row in cell.rows[:3] if row is not cell.row and isinstance(row, dict)]
    marks = [
        (key, each) for key, each in list(cell.row.items())[:40] if key != cell.key and isinstance(each, str | int)
    ]
    telling = [cell_key(each) for key, each in marks if all(row.get(key) != each for row in others)]
    return any(
        is_named(context, leaf, each) for each in (telling if cell.rows else [cell.key.lower()]) if len(each) > 2
    )


def is_named(context: Context, leaf: Leaf, needle: str) -> bool:
    in_call = any(cell_key(each.value) == needle for each in context.leaves[:200] if each is not leaf)
    return in_call or any(find_whole(each.folded, needle) >= 0 for each in context.speeches[:6])


def other_row(context: Context, leaf: Leaf, cells: Iterable[Cell]) -> Leaf | None:
    """Return another value of the call that picks a different row of the same list than this one stands in."""
    cells = list(cells)
    if not cells or leaf.argument is not leaf.owner or any(len(cell.rows) < 2 for cell in cells):
        return None
    for other in context.leaves[:20]:
        if other is not leaf and other.shape in ("id", "email") and other.argument is other.owner and other.value:
            key = next((each for each in cells[0].row if each != cells[0].key and each == other.name), None)
            holds = [_has(cell.row, key, other.value) for cell in cells]
            if key and not any(holds) and any(_has(row, key, other.value) for row in cells[0].rows):
                return other
    return None


def other_owner(context: Context, leaf: Leaf) -> Leaf | None:
    """Return an item of the call that was listed for another order, say, and not for the one that this id names."""
    items = [
        it
        for it in context.leaves[:20]
        if it.shape == "id" and it.argument is not it.owner and "new" not in it.field.words
    ]
    if leaf.shape != "id" or leaf.argument is not leaf.owner or not items or context.only_reads:
        return None
    about = [it for it in context.conversation.results[-40:] if it.exchange and leaf.name in it.exchange.arguments]
    own = [it for it in about if it.exchange and _has(it.exchange.arguments, leaf.name, leaf.value)]
    for item in items if own else ():
        key = cell_key(item.value)
        if any(key in each.cells for each in about) and not any(key in each.cells for each in own):
            return item
    return None


def _has(row: Any, key: str | None, value: Any) -> bool:
    return isinstance(row, dict) and cell_key(row.get(key)) == cell_key(value)
