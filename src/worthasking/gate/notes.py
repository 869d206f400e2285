"""What the model is told beside a tool's result. `read_conversation` recognises these notes later."""

import json
from collections.abc import Mapping
from typing import Any

from worthasking.core.variables import value_key
from worthasking.gate.arguments import dotted_value
from worthasking.gate.planning import Plan
from worthasking.gate.support.conversation import ANSWERS_HEADING, DO_NOT_RETRY, REFUSAL_HEADING
from worthasking.gate.support.profile import profile_of


def refusal(plan: Plan, answers: Mapping[str, Any], reason: str) -> str:
    advice = DO_NOT_RETRY.format(tool=plan.call.tool)
    note = f"{REFUSAL_HEADING} {reason}\n{advice} Do not guess: tell the user what is missing or why it stopped."
    return f"{note}\n{_listed(plan, answers)}".strip()


def changes(plan: Plan, answers: Mapping[str, Any], final: Mapping[str, Any]) -> str:
    """The model goes on seeing the arguments that it wrote, so it is told of each that was changed or confirmed."""
    changed = {}
    for name, argument in plan.arguments.items():
        before, after = dotted_value(plan.call.proposed, name), dotted_value(final, name)
        if name in answers or value_key(argument.outcome(before)) != value_key(argument.outcome(after)):
            changed[name] = after
    return _listed(plan, changed)


def _listed(plan: Plan, values: Mapping[str, Any]) -> str:
    lines = []
    for name, value in values.items():
        shown = "left out" if value is None else json.dumps(value, ensure_ascii=False)
        lines.append(f"{name}: {'(hidden)' if profile_of(plan.arguments[name]).is_secret else shown}")
    return "\n".join([ANSWERS_HEADING, *lines]) if lines else ""
