"""Going back to saved calls: to draw them, to replay them under another gate, and to learn from them."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from worthasking.core.saved import SavedInquiry
from worthasking.errors import InputError
from worthasking.gate import Gate
from worthasking.gate.arguments import Argument, flatten
from worthasking.gate.inquiry import CallInquiry, saved_call
from worthasking.gate.lookups import BoundLookup, Lookup
from worthasking.gate.past_calls import PastCalls
from worthasking.gate.planning import Prices
from worthasking.gate.support import Support


def stand_in(saved: SavedInquiry) -> Gate:
    """Return a gate that can resume this inquiry, built from the inquiry alone. It has no tool or look-up to run."""
    call = saved_call(saved)
    if call.uses_records or call.setup is None:
        raise InputError(f"This inquiry of {call.tool!r:.80} drew on records, which are not saved. Use its own gate.")
    gate = Gate({"name": call.tool, "parameters": call.setup.parameters})
    gate._prices = Prices(call.setup.usual_price, call.setup.prices)
    gate._lookups = {
        name: BoundLookup(
            Lookup(lambda: None, cost=it.cost, reliability=it.reliability, kind=it.kind), it.finds, it.needs
        )
        for name, it in call.setup.lookups.items()
    }
    return gate


def restart(gate: Gate, saved: SavedInquiry, *, fresh_priors: bool = False) -> CallInquiry:
    """Return the same call, unanswered, under `gate`'s prices and look-ups. It keeps its id, so it runs only once.

    fresh_priors: take the priors from `gate`'s past calls, not from the saved inquiry.
    """
    call = saved_call(saved)
    supports = {each: _carried(each, call.supports.get(each.name)) for each in flatten(gate._call, call.proposed)}
    plan = gate._planned(call.id, call.proposed, supports, call.stopped_because)
    if not fresh_priors and call.schema_digest == gate.tool.digest:
        plan = replace(plan, call=plan.call.model_copy(update={"hints": call.hints, "joints": call.joints}))
    plan.call.has_run = call.has_run
    inquiry = CallInquiry.start(gate.tool, plan, saved.today)
    inquiry.has_paused = True
    return inquiry


def _carried(argument: Argument, support: Support | None) -> Support:
    """Return a saved verdict, as far as a schema that may have changed still allows it."""
    is_gone = support is not None and support.standing == ("default" if argument.is_needed else "missing")
    if support is None or is_gone or not (support.value is None or argument.allows(support.value)):
        return Support("missing" if argument.is_needed else "default", None, "the schema has changed")
    return replace(support, offered=tuple(filter(argument.allows, support.offered)))


def reliabilities(gate: Gate) -> dict[str, float]:
    """Return each look-up's reliability, by the name of its action."""
    return {name: bound.lookup.reliability for name, bound in gate._lookups.items()}


def with_learned(
    gate: Gate, learned_reliabilities: Mapping[str, float], calls: Iterable[tuple[Mapping[str, Any], int]], digest: str
) -> Gate:
    """Return a copy of a gate with these reliabilities and further past calls, and all else the same."""
    learned = copy.copy(gate)
    learned.learned = digest
    learned._lookups = {
        name: replace(bound, lookup=replace(bound.lookup, reliability=learned_reliabilities.get(name, reliability)))
        for (name, bound), reliability in zip(gate._lookups.items(), reliabilities(gate).values(), strict=True)
    }
    learned.past_calls = PastCalls(gate._call, [])
    for arguments, count in (*(gate.past_calls.calls() if gate.past_calls else ()), *calls):
        learned.past_calls.add(arguments, count)
    return learned
