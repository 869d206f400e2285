"""Where each value of a call came from.

`gather` takes the call apart into leaves, one a scalar. `speech.py` reads the user's messages for all the leaves
together, so that each stretch of words goes to one of them. Then the shape of a leaf picks the module that traces it
through those words, the tools' results and the system prompt. Each returns `Evidence`, and none gives a verdict.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from worthasking.conversation.index import cell_key
from worthasking.core.variables import value_key
from worthasking.gate.arguments import Argument, Unfit
from worthasking.gate.evidence import moments, numbers, omissions, references, words
from worthasking.gate.evidence.context import Context, Speech, find_whole
from worthasking.gate.evidence.facts import DEFAULTS, LACKING, PROSE, SOURCED, Evidence, Leaf
from worthasking.gate.evidence.speech import Matcher, MentionIndex
from worthasking.gate.kinds import GIVES_EXAMPLES, KIND_OF, Kind, description_of, listed_in_words, shape_of
from worthasking.language import CURRENCIES, Field, Mention

__all__ = ["Context", "Evidence", "gather"]

_Tracer = Callable[[MentionIndex, Leaf], Evidence]
_BY_SHAPE: dict[str, tuple[Matcher, _Tracer]] = {
    **dict.fromkeys(("id", "email", "url", "path"), (references.matches, references.trace)),
    **dict.fromkeys(("name", "place"), (words.matches, words.trace_name)),
    **dict.fromkeys(("choice", "boolean", "setting"), (words.matches, words.trace_choice)),
    **dict.fromkeys(("text", "message", "query", "code"), (words.matches, words.check_own_work)),
    "number": (numbers.matches, numbers.trace),
    "date": (moments.matches, moments.trace),
}
_SCHEMA_BY_SHAPE = {"number": {"type": "number"}, "email": {"format": "email"}, "url": {"format": "uri"}}
_EXAMPLES = re.compile(r"(?:e\.g\.|such as|for example|like),?:? ([^.()]{3,120})", re.IGNORECASE)


def gather(
    context: Context, proposed: Mapping[Argument, Any], kinds: Mapping[Argument, Kind | None]
) -> dict[Argument, tuple[Any, list[Evidence]]]:
    """Return each argument's value as the schema spells it, with the evidence for each of its scalars."""
    values, refused = {}, set()
    for argument, written in proposed.items():
        try:
            values[argument] = None if written is None else argument.fit(written)
        except Unfit:
            values[argument] = None
            refused |= set() if argument.is_default(written) else {argument}
    leaves = {each: list(_leaves(each, each, value, kinds.get(each))) for each, value in values.items()}
    context.leaves.extend(leaf for its in leaves.values() for leaf in its)
    index = MentionIndex(context, _matches)
    traced = {leaf: _trace(index, leaf) for leaf in context.leaves}
    lacking = sum(it.status in LACKING and leaf.owner.is_needed for leaf, it in traced.items())
    gathered = {}
    for argument, its in leaves.items():
        items = [_in_context(context, leaf, traced[leaf], lacking) for leaf in its]
        if argument in refused:
            items = [_refused(context, argument, proposed[argument], items[0])]
        gathered[argument] = values[argument], items
    return gathered


def _leaves(argument: Argument, owner: Argument, value: Any, kind: Kind | None) -> Iterator[Leaf]:
    if isinstance(value, list) and value:
        for item in {value_key(each): each for each in value}.values():
            yield from _leaves(argument.item, owner, item, kind)
    elif isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _leaves(argument.field(key), owner, item, kind)
    else:
        yield _leaf(argument, owner, None if isinstance(value, list | dict) else value, kind)


def _leaf(argument: Argument, owner: Argument, value: Any, kind: Kind | None) -> Leaf:
    holder = argument.item if argument.schema.get("type") == "array" else argument
    shape = shape_of(holder, value, kind)
    moment_format = moments.format_of(value) if shape == "date" else ""
    if shape == "date" and value is not None and not moment_format:
        shape = "name"  # "next week", as the user put it
    is_numeric = shape == "setting" and not holder.choices and numbers.as_number(value) is not None
    read_as = "number" if is_numeric else shape
    field = _field(holder, read_as, moment_format, holder is not owner)
    if value is not None and not field.options.values and read_as not in ("number", "date", "boolean", *PROSE):
        spellings = words.spellings(value) if KIND_OF[shape] == "decision" else [str(value)]
        field = field.knowing(
            [*spellings, *(it for it in field.known.values if field.topic == "currency" and it != value)]
        )
    return Leaf(argument, owner, value, shape, field)


@lru_cache(maxsize=16_384)
def _field(argument: Argument, shape: str, moment_format: str, is_item: bool) -> Field:
    schema = (
        dict(argument.schema) | _SCHEMA_BY_SHAPE.get(shape, {}) | ({"format": moment_format} if moment_format else {})
    )
    schema |= (
        {"type": "string"}
        if KIND_OF[shape] == "reference"
        else {"type": "boolean"}
        if shape == "boolean" and not argument.choices
        else {}
    )
    schema |= (
        {"enum": listed_in_words(argument)}
        if shape in ("choice", "setting") and not argument.choices and listed_in_words(argument)
        else {}
    )
    listed = {"type": "array", "items": schema, "description": argument.description} if is_item else schema
    examples = [
        each.strip(" '\"`") for found in _EXAMPLES.findall(argument.description) for each in re.split(r",| or ", found)
    ]
    known = [each for each in examples if len(each) > 3] if shape == "name" else []
    field = Field(argument.name, listed, known, context=argument.tool.name)
    return field.knowing(sorted(map(str.upper, CURRENCIES))) if field.topic == "currency" and not field.role else field


def _matches(context: Context, leaf: Leaf, speech: Speech, mention: Mention) -> bool:
    matches = numbers.matches if leaf.field.shape == "number" and leaf.shape == "setting" else _BY_SHAPE[leaf.shape][0]
    return matches(context, leaf, speech, mention)


def _trace(index: MentionIndex, leaf: Leaf) -> Evidence:
    argument, value = leaf.argument, leaf.value
    is_blank = value is None or (isinstance(value, str) and not value.strip())
    if is_blank and (argument is not leaf.owner or (value is not None and KIND_OF[leaf.shape] == "own")):
        return words.OWN_WORK
    if is_blank and value is not None and argument.is_needed and KIND_OF[leaf.shape] == "decision":
        return Evidence(
            status="blank", why="it is required, and was left blank", traits=("second",) * leaf.name[-1].isdigit()
        )
    if is_blank and not omissions.is_narrowing_filler(leaf):
        was_written = index.context.arguments.get(leaf.name) in ([], {})
        return words.OWN_WORK if was_written and argument.is_needed else omissions.check(index, leaf)
    evidence = references.ABSENT if is_blank else _BY_SHAPE[leaf.shape][1](index, leaf)
    if evidence.status in SOURCED or evidence.status == "unwanted":
        return evidence
    if omissions.is_narrowing_filler(leaf):
        return Evidence(status="filler", why="nobody gave it, and as a blank it would change the result")
    if argument.is_default(value) or value_key(value) == value_key(argument.schema.get("default")):
        left_out = omissions.check(index, leaf) if argument is leaf.owner else omissions.DEFAULT
        if left_out.status == "left out" and evidence.status == "contradicted":
            return evidence
        is_chosen = left_out.status == "default" and KIND_OF[leaf.shape] == "decision" and not argument.must_appear
        is_chosen = is_chosen and leaf.field.words[:1] != ("include",)  # it only shapes the result
        return replace(left_out, status="default written") if is_chosen else left_out
    return evidence


def _refused(context: Context, argument: Argument, written: Any, otherwise: Evidence) -> Evidence:
    """A required value that is both invalid and made up is as good as missing. Any other is the model's to correct."""
    is_made_up = isinstance(written, str) and not references.has_source(context, written) and otherwise.shape != "date"
    status = "missing" if is_made_up and otherwise.status == "missing" else "invalid"
    return replace(otherwise, status=status, why=f"the tool does not take this value ({argument.fault(written)})")


def _in_context(context: Context, leaf: Leaf, evidence: Evidence, lacking_count: int) -> Evidence:
    """Add what is true of the call as a whole, which may also overrule the value's own evidence."""
    evidence = _overruled(context, leaf, evidence) or evidence
    if (
        not context.is_english
        and evidence.status in ("absent", "partial", "scattered")
        and KIND_OF[leaf.shape] == "decision"
    ):
        why = "it stands nowhere in the conversation as it is written, and the gate reads only English"
        evidence = replace(evidence, status="unread", why=why, traits=_signs_of_translation(context, leaf, evidence))
    if evidence.status == "default written":
        why = "the model wrote out the default, for a request that leaves other things unsaid"
        evidence = replace(evidence, why=why) if lacking_count else omissions.DEFAULT
    is_lacking_itself = evidence.status in LACKING and leaf.owner.is_needed
    described = (
        description_of(leaf.argument).lower() if evidence.status not in SOURCED and leaf.shape != "choice" else ""
    )
    must_exist = leaf.shape in ("path", "email") or shape_of(leaf.argument, None) == "id"
    traits = {
        "optional": not leaf.owner.is_needed,
        "read": context.only_reads,
        "again": context.was_returned is not None,
        "foreign": not context.is_english,
        "exploring" if context.only_reads and not must_exist else "mid-task": context.is_mid_task,
        "incomplete": lacking_count > is_lacking_itself,
        "example" if GIVES_EXAMPLES.search(described) else "described": bool(described)
        and leaf.value is not None
        and find_whole(described, cell_key(leaf.value)[:80]) >= 0,
    }
    return replace(
        evidence, shape=leaf.shape, traits=evidence.traits + tuple(name for name, it in traits.items() if it)
    )


def _signs_of_translation(context: Context, leaf: Leaf, evidence: Evidence) -> tuple[str, ...]:
    """Return what can be seen without the language: whether the user said enough to have given this value."""
    said = " ".join(each.text.raw for each in context.speeches[:4])
    room = len(said.encode()) / sum(each.value is not None for each in context.leaves)
    signs = {
        "partly": evidence.status != "absent",
        "short request": len(said.encode()) < 75,
        "long request": len(said.encode()) > 200,
        "little said for each": room < 25,
        "no digits": not any(map(str.isdigit, said)),
        "same script": isinstance(leaf.value, str) and leaf.value.isascii() == (len(said.encode()) < 1.3 * len(said)),
    }
    return evidence.traits + tuple(name for name, is_so in signs.items() if is_so)


def _overruled(context: Context, leaf: Leaf, evidence: Evidence) -> Evidence | None:
    if evidence.status == "missing" or (evidence.status in DEFAULTS and not context.was_returned):
        return None
    if returned := context.was_returned:
        if context.only_reads and returned.record.get("held") == "returned":
            return Evidence(status="repeated", why="the model stands by it, and the tool only reads")
        shown = next((it for it in context.speeches[:4] if it.is_agreed and it.passage.turn > returned.turn), None)
        is_exact = KIND_OF[leaf.shape] == "reference" and evidence.status not in SOURCED and leaf.value is not None
        if shown and (not is_exact or find_whole(shown.folded, cell_key(leaf.value).lstrip("#")) >= 0):
            return Evidence(status="confirmed", why="the user was asked, and agreed", message=shown.passage.message)
    if context.only_reads or leaf.value is None:
        return None
    needle, request = cell_key(leaf.value), context.request
    if context.is_called_off:
        return Evidence(status="withdrawn", why="the user has called the request off", traits=("called off",))
    if request and context.is_put_off and len(needle) > 1 and find_whole(context.unanswered_proposal, needle) >= 0:
        why = "the user was asked to confirm it, and has not"
        return Evidence(status="withdrawn", why=why, message=request.passage.message, quote=request.text.raw[:120])
    return None
