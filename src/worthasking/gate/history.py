"""Going back to a saved call: as it was saved, or under another gate."""

from dataclasses import replace

from worthasking.check.arguments import whole_call
from worthasking.check.findings import Finding
from worthasking.conversation.tools import read_tool
from worthasking.core.saved import SavedInquiry
from worthasking.errors import InputError
from worthasking.gate.config import Config
from worthasking.gate.gate import Gate
from worthasking.gate.lookups import BoundLookup, Lookup
from worthasking.gate.plan import Plan
from worthasking.gate.proposal import with_habits
from worthasking.gate.risk import chance_wrong
from worthasking.gate.saved import saved_call
from worthasking.gate.state import CallState


def plan_of(saved: SavedInquiry, gate: Gate | None = None) -> Plan:
    """Return the call before any answer, under the stakes, look-ups, profile and habits of `gate`, or else its own."""
    config = gate.config if gate else _saved_config(saved_call(saved))
    plan = Plan.of(config, saved_call(saved, config.call).model_copy(update={"replies": []}))
    if gate is None:
        return plan
    call = plan.call.model_copy(update={"findings": [_under_profile(config, each) for each in plan.call.findings]})
    return Plan.of(config, with_habits(plan.config, call, plan.arguments))


def _saved_config(call: CallState) -> Config:
    """A look-up is code, so only its cost and reliability were saved."""
    if call.uses_records or (setup := call.setup) is None:
        raise InputError(f"This inquiry of {call.tool!r:.80} drew on records, which are not saved. Use its own gate.")
    tool = {"name": call.tool, "inputSchema": setup.parameters, "annotations": {"readOnlyHint": setup.only_reads}}
    lookups = {
        name: BoundLookup(
            Lookup(lambda: None, cost=it.cost, reliability=it.reliability, kind=it.kind), it.finds, it.needs
        )
        for name, it in setup.lookups.items()
    }
    return Config(whole_call(read_tool(tool)), if_wrong=setup.prices or setup.usual_price, lookups=lookups)


def _under_profile(config: Config, finding: Finding) -> Finding:
    chance, shift = chance_wrong(config, finding)
    return finding if shift == finding.shift else replace(finding, chance=chance, shift=shift)
