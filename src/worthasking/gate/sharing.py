"""Which answers parallel calls have in common."""

from worthasking.gate.planning import Plan
from worthasking.gate.support.profile import profile_of
from worthasking.language import word_set

_VAGUE_NAMES = word_set("id name type value amount date time query text title number key path status")
_WHO_IS_ASKING = word_set("user customer client member")


def is_shared(name: str, plan: Plan, other: Plan) -> bool:
    """Return whether two calls mean the same by an argument that the conversation did not settle.

    Two calls of one tool are about two things. So they share no amount and no thing's id, and share other open values
    only when something else that was said tells them apart.
    """
    if name not in plan.arguments or name not in other.arguments:
        return False
    argument, mine, theirs = plan.arguments[name], plan.call.supports[name], other.call.supports[name]
    if mine.is_supported or mine.value != theirs.value:
        return False
    if plan.call.tool != other.call.tool:
        is_telling = name not in _VAGUE_NAMES or bool(argument.description)
        return is_telling and argument.schema == other.arguments[name].schema
    profile = profile_of(argument)
    if argument.choices or (profile.is_id and not _WHO_IS_ASKING.isdisjoint(profile.words)):
        return True
    if profile.is_id or profile.words == ("id",) or profile.kind == "number":
        return False
    said = (
        (each.name, support.value)
        for each, support in plan.supports.items()
        if support.is_supported and not each.choices
    )
    return any(key in other.call.supports and other.call.supports[key].value != value for key, value in said)
