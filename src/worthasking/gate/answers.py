"""The form that a question is answered on, and the check of each answer against the tool's schema."""

from collections.abc import Callable
from typing import Any

from worthasking.conversation.tools import Schema, Tool
from worthasking.core.evidence import Reading
from worthasking.core.steps import Ask
from worthasking.gate.arguments import Argument, Unfit, plain
from worthasking.gate.planning import Plan
from worthasking.gate.support.conversation import Passage
from worthasking.gate.support.profile import profile_of
from worthasking.gate.support.short_names import codes_in
from worthasking.language import Text

UNUSABLE = Reading("unclear", "The answer is not one that the tool takes.")

_LONGEST_FIELD_CHARACTERS = 200


def form(tool: Tool, plan: Plan, step: Ask) -> Schema:
    fields = {}
    for name, field in step.schema["properties"].items():
        argument = plan.arguments[name]
        fields[name] = {key: each for key, each in field.items() if key not in ("writeOnly", "description")}
        if argument.description:
            fields[name]["description"] = argument.description
        if argument.outcome(None) is not None:
            fields[name]["default"] = argument.default
    required = [name for name in fields if name in plan.task.required]
    definitions = {key: tool.schema[key] for key in ("$defs", "definitions") if key in tool.schema}
    return {"type": "object", "properties": fields, "required": required} | (
        definitions if "$ref" in str(fields) else {}
    )


def from_lookup(plan: Plan, argument: Argument, found: Any) -> Reading:
    """An empty or invalid result is no result."""
    reading = _as_reading(found)
    try:
        return Reading("unknown") if reading == Reading("value", []) else _fitted(plan, argument, reading)
    except Unfit:
        return Reading("unknown")


def from_person(plan: Plan, argument: Argument, answer: Any, read: Callable[[str], Reading]) -> Reading:
    """`read` is for a field that holds words, such as "tomorrow" or "don't care", where a value was expected."""
    try:
        reading = _fitted(plan, argument, _as_reading(answer))
    except Unfit:
        worded = read(answer) if isinstance(answer, str) and len(answer) <= _LONGEST_FIELD_CHARACTERS else UNUSABLE
        return UNUSABLE if worded.kind == "unclear" else from_person(plan, argument, worded, read)
    if reading.kind in ("any", "unknown") and not argument.is_needed:
        return Reading("any")
    if reading.kind == "any" and not argument.choices:
        # The user may leave a day or the wording to the model, but not whose order it is or how much to pay.
        profile, guess = profile_of(argument), plan.supports[argument].value
        is_free = guess is not None and (profile.is_prose or profile.kind in ("date", "time"))
        return Reading("value", guess) if is_free else Reading("unknown")
    return reading


def currency_given(plan: Plan, text: str) -> dict[str, Reading]:
    """Return the currency of "60 euros", if the call has one argument for it, whether or not it was asked."""
    takers = [each for each in plan.supports if profile_of(each).topic == "currency"]
    if len(takers) != 1:
        return {}
    named = codes_in(Passage("user", Text(text), 0), profile_of(takers[0]))
    codes = {code for code, span in named if not span.is_negated}
    current = str(plan.supports[takers[0]].value or takers[0].default or "")
    is_same_dollar = codes == {"USD"} and current.upper().endswith("D")  # "$60" does not turn CAD into USD
    if len(codes) != 1 or is_same_dollar or (len(current) > 3 and not takers[0].choices):
        return {}
    code = codes.pop()
    return {takers[0].name: Reading("value", code.lower() if current.islower() else code)}


def _as_reading(answer: Any) -> Reading:
    if isinstance(answer, Reading) and answer.kind != "value":
        return answer
    value = plain(answer.value if isinstance(answer, Reading) else answer)
    is_blank = value is None or (isinstance(value, str) and not value.strip())
    return Reading("unknown") if is_blank else Reading("value", value)


def _fitted(plan: Plan, argument: Argument, reading: Reading) -> Reading:
    if reading.kind != "value":
        return reading
    value = argument.outcome(reading.value if argument.is_default(reading.value) else argument.fit(reading.value))
    return Reading("value", plan.records.spelling(argument.name, value) if plan.records else value)
