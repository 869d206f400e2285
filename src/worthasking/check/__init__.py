"""The check: what speaks against a proposed call, given the conversation. It does no I/O and keeps no state.

A call is held only on evidence, and what the reader of English does not understand is none. `findings.py` has the
whole vocabulary, and the table of what each fault does to a read and to a write.

`check` takes the call apart into leaves, one a scalar, and `kinds.py` gives each a shape. The shape picks the file that
looks for its source: `references`, `amounts`, `moments` or `names`. Then `contradictions` looks for another value that
the user gave, `picks` for another row that they meant, and `acts` for what rules out the call as a whole.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from worthasking.check import acts, picks
from worthasking.check.amounts import as_number, trace_amount
from worthasking.check.arguments import Argument, Unfit, unknown_names
from worthasking.check.context import Call, Context, Leaf, Speech
from worthasking.check.contradictions import contradiction
from worthasking.check.effects import nouns_of
from worthasking.check.findings import HOLDS, KIND_OF, OWN_WORK, Evidence, Fault, Finding, Hold, Kind, Status
from worthasking.check.kinds import shape_of
from worthasking.check.moments import format_of, trace_moment
from worthasking.check.names import check_own_work, trace_choice, trace_name
from worthasking.check.omissions import left_out
from worthasking.check.references import trace_reference
from worthasking.check.swaps import swapped
from worthasking.conversation.index import Conversation
from worthasking.conversation.notes import Held
from worthasking.conversation.search import cell_key, find_whole
from worthasking.language import stem

__all__ = ["Call", "Context", "Fault", "Finding", "check", "findings_in"]

MAX_LEAVES_READ = 40
"""Past this, a call's further references are only looked up, and its other values are not checked."""

_TRACER_OF: dict[str, Callable[[Context, Leaf], Evidence]] = {
    **dict.fromkeys(("id", "email", "url", "path"), trace_reference),
    **dict.fromkeys(("name", "place"), trace_name),
    **dict.fromkeys(("choice", "boolean", "setting"), trace_choice),
    **dict.fromkeys(("text", "message", "query", "code"), check_own_work),
    "number": trace_amount,
    "date": trace_moment,
}
_PLACEHOLDER = re.compile(
    r"<[\w -]{2,40}>|\[[a-z_ ]{3,40}\]|\$?\{\{?[\w ]{2,40}\}\}?|(?:your|insert)[_ ][a-z_ ]+|unknown|n/a|tbd|null|\?+"
)
_MISSING = Evidence(status=Status.MISSING, why="it is required, and the call has no value for it")
_DEFAULT = Evidence(status=Status.DEFAULT, why="nobody mentioned it, so the default stands")
_DEFAULT_WRITTEN = Evidence(
    status=Status.DEFAULT_WRITTEN, why="the model wrote out the default, which nobody mentioned"
)


def check(call: Call, conversation: Conversation) -> list[Finding]:
    """Return a finding for each argument, and then one for whatever speaks against the call as a whole."""
    return findings_in(Context(call, conversation))


def findings_in(context: Context) -> list[Finding]:
    call, written = context.call, context.call.flat
    values = {argument: _fitted(argument, value) for argument, value in written.items()}
    leaves = {argument: _leaves(context, argument, value) for argument, value in values.items()}
    traced = {leaf: _trace(context, leaf, written[leaf.owner]) for leaf in context.leaves}
    traced |= swapped(context, traced)
    traced |= picks.check_picks(context, traced, values)
    findings = []
    for argument, its in leaves.items():
        leaf = next((each for each in its if traced[each].fault), its[0])
        evidence = _after_a_hold(context, traced[leaf], leaf)
        findings.append(Finding(**vars(evidence), argument=argument.name, shape=leaf.shape, value=values[argument]))
    if names := [f"`{name:.80}`" for name in unknown_names(call.whole, call.arguments)][:10]:
        return [*findings, Finding(status=Status.INVALID, why=f"the tool takes no argument called {', '.join(names)}")]
    objection = acts.objection(context)
    return (
        [*findings, Finding(**vars(objection))] if objection and _after_a_hold(context, objection).fault else findings
    )


def _fitted(argument: Argument, value: Any) -> Any:
    try:
        return None if value is None else argument.fit(value)
    except Unfit:
        return None


def _leaves(context: Context, owner: Argument, value: Any) -> list[Leaf]:
    """Add an argument's scalars to the context, and return them."""
    kind = owner.setting_in(context.call.kinds) if context.call.kinds else None
    leaves, shapes = list[Leaf](), dict[Argument, str]()
    for argument, scalar in _scalars(owner, value):
        if len(leaves) >= MAX_LEAVES_READ and argument in shapes:
            is_reference = KIND_OF[shapes[argument]] == "reference" and len(leaves) < 2 * MAX_LEAVES_READ
            if not is_reference or cell_key(scalar).lstrip("#") in context.tokens:
                continue
        leaves.append(_leaf(argument, owner, scalar, kind))
        shapes[argument] = leaves[-1].shape
    context.leaves.extend(leaves)
    return leaves


def _scalars(argument: Argument, value: Any) -> Iterator[tuple[Argument, Any]]:
    if isinstance(value, list) and value:
        item = argument.item
        for each in value:
            yield from _scalars(item, each) if isinstance(each, list | dict) else [(item, each)]
    elif isinstance(value, dict) and value:
        for key, each in value.items():
            yield from _scalars(argument.field(key), each)
    else:
        yield argument, None if isinstance(value, list | dict) else value


def _leaf(argument: Argument, owner: Argument, value: Any, kind: Kind | None) -> Leaf:
    holder = argument.item_or_self
    shape = shape_of(holder, value, kind)
    is_free_form = len(argument.path) > len(owner.path) and not (owner.item.schema | owner.schema).get("properties")
    if is_free_form and not kind and shape != "email" and (KIND_OF[shape_of(owner, None)] == "own" or shape != "id"):
        shape = "text"  # the inside of a filter, a style or a document that the model is writing
    is_unix_time = shape == "number" and (as_number(value) or 0) >= 1e9 and "amount" not in nouns_of(argument.path[-1])
    moment_format = format_of(value) if shape == "date" or is_unix_time else ""
    if shape == "date" and value is not None and not moment_format:
        shape = "name"  # "next week", as the user put it
    return Leaf(argument, owner, value, "date" if moment_format else shape, moment_format)


def _trace(context: Context, leaf: Leaf, written: Any) -> Evidence:
    argument = leaf.argument
    if (
        leaf.value is None
        and argument is leaf.owner
        and written not in (None, [], {})
        and not argument.is_default(written)
    ):
        return Evidence(status=Status.INVALID, why=f"the tool does not take this value ({argument.fault(written)})")
    if leaf.value is None or not leaf.key:
        return _blank(context, leaf, written)
    if leaf.is_required and _is_a_placeholder(context, leaf):
        return Evidence(status=Status.MISSING, why="it is required, and the call has only a placeholder for it")
    source = _TRACER_OF[leaf.shape](context, leaf)
    is_default = argument is leaf.owner and (
        argument.is_default(leaf.value) or leaf.value == argument.schema.get("default")
    )
    if against := contradiction(context, leaf, source):
        return against
    if is_default and (source.fault or source.status is Status.OWN):
        return _DEFAULT_WRITTEN if KIND_OF[leaf.shape] == "decision" and not argument.must_appear else _DEFAULT
    return source


def _is_a_placeholder(context: Context, leaf: Leaf) -> bool:
    if not _PLACEHOLDER.fullmatch(leaf.key) or leaf.shape in ("choice", "boolean"):
        return False
    shape = shape_of(leaf.argument, None) if leaf.shape == "code" and leaf.argument is leaf.owner else leaf.shape
    is_quoted = not leaf.key.isalpha() and len(leaf.key) > 3 and context.typed(leaf.key)
    return KIND_OF[shape] != "own" and not is_quoted and not context.returned(leaf.key)


def _blank(context: Context, leaf: Leaf, written: Any) -> Evidence:
    argument = leaf.argument
    if argument is not leaf.owner or (written is not None and not argument.is_needed):
        return OWN_WORK
    if written is not None:
        is_further_line = leaf.name[-1].isdigit()  # `address2`
        is_own = not isinstance(written, str) or KIND_OF[leaf.shape] == "own" or is_further_line or "value" in leaf.name
        return OWN_WORK if is_own else replace(_MISSING, why="it is required, and was left blank")
    wanted = left_out(context, leaf)
    if argument.is_needed:
        return replace(wanted, status=Status.MISSING, why=wanted.why or _MISSING.why) if wanted else _MISSING
    return wanted if wanted and wanted.fault else _DEFAULT


def _after_a_hold(context: Context, evidence: Evidence, leaf: Leaf | None = None) -> Evidence:
    """Return what has cleared a fault since this very call was held, as the table has it, or else the fault."""
    if not evidence.fault or not context.holds:
        return evidence
    hold, speech = HOLDS[evidence.fault][not context.call.only_reads], context.speeches[:1]
    if hold is Hold.ONCE and context.holds[0].note.held is Held.RETURNED:
        return Evidence(status=Status.INSISTED, why="the model stands by it, and the tool only reads")
    is_the_users_to_lift = hold is not Hold.ALWAYS and evidence.status is not Status.BANNED
    has_agreed = is_the_users_to_lift and speech and speech[0].agrees and speech[0].turn > context.holds[-1].turn
    if has_agreed and (leaf is None or _shows(context, speech[0], leaf, evidence)):
        return Evidence(status=Status.CONFIRMED, why="the user was asked, and agreed", message=speech[0].message)
    return evidence


def _shows(context: Context, speech: Speech, leaf: Leaf, evidence: Evidence) -> bool:
    """An id or a number must stand in what was agreed to, and a row by something of its own. A name need not."""
    if find_whole(speech.shown_folded, evidence.quote.lower() if leaf.shape == "message" else leaf.bare) >= 0:
        return True
    if pick := evidence.pick:
        others = {cell_key(it) for each in pick.fitting if each.cells != pick.row for it in each.cells.values()}
        own = {cell_key(each) for each in pick.row.values()} - others
        return (
            any(len(each) > 2 and find_whole(speech.shown_folded, each) >= 0 for each in own) or not context.is_english
        )
    if leaf.shape in ("id", "email", "number") and leaf.value:
        return False
    about = context.tool_stems | {*map(stem, nouns_of(f"{leaf.name} {leaf.key[:200]}"))}
    return not context.is_english or not about.isdisjoint(speech.shown.stems)
