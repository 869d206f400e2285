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
from worthasking.gate.evidence import consent, moments, numbers, omissions, references, words
from worthasking.gate.evidence.context import Context, Speech, find_whole
from worthasking.gate.evidence.facts import LACKING, PROSE, SOURCED, Evidence, Leaf
from worthasking.gate.evidence.speech import MAX_LEAVES_READ, Matcher, MentionIndex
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
_OWN_OBJECTS = ("query", "code", "setting")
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
        items = [_in_context(index, leaf, traced[leaf], lacking) for leaf in its]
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
    is_in_own_object = len(argument.path) > len(owner.path) and not owner.item.schema.get("properties")
    is_in_own_object = is_in_own_object and not owner.schema.get("properties") and shape_of(owner, None) in _OWN_OBJECTS
    shape = (
        "text"
        if is_in_own_object and not kind and shape_of(holder, value) != "email"
        else shape_of(holder, value, kind)
    )
    moment_format = moments.format_of(value) if shape == "date" else ""
    if shape == "date" and value is not None and not moment_format:
        shape = "name"  # "next week", as the user put it
    is_numeric = shape == "setting" and not holder.choices and numbers.as_number(value) is not None
    read_as = "boolean" if isinstance(value, bool) else "number" if is_numeric else shape
    field = _field(holder, read_as, moment_format, holder is not owner)
    if value is not None and not field.options.values and read_as not in ("number", "date", "boolean", *PROSE):
        spellings = words.spellings(value) if KIND_OF[shape] == "decision" else [str(value)]
        field = field.knowing(
            [*spellings, *(it for it in field.known.values if field.topic == "currency" and it != value)]
        )
    return Leaf(argument, owner, value, shape, field)


@lru_cache(maxsize=16_384)
def _field(argument: Argument, shape: str, moment_format: str, is_item: bool) -> Field:
    schema = dict(argument.schema) | _SCHEMA_BY_SHAPE.get(shape, {})
    if moment_format:
        schema["format"] = moment_format
    if KIND_OF[shape] == "reference":
        schema["type"] = "string"
    elif shape == "boolean" and not argument.choices:
        schema["type"] = "boolean"
    elif shape in ("choice", "setting") and not argument.choices and (choices := listed_in_words(argument)):
        schema["enum"] = choices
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
    argument, value, context = leaf.argument, leaf.value, index.context
    if value is None or (isinstance(value, str) and not value.strip()):
        return omissions.check_blank(index, leaf)
    is_pasted = len(context.leaves) > MAX_LEAVES_READ and argument is not leaf.owner
    if is_pasted and any(find_whole(each.folded, cell_key(value)) >= 0 for each in context.conversation.users[-4:]):
        return Evidence(status="said", why="the user gave it")
    evidence = _BY_SHAPE[leaf.shape][1](index, leaf)
    if evidence.status in SOURCED or evidence.status == "unwanted":
        return evidence
    if evidence.status == "absent" and leaf.shape in ("number", "date") and context.skimmed(cell_key(value)):
        return Evidence(status="said", why="the user's long message has it")
    if omissions.is_narrowing_zero(leaf):
        return omissions.FILLER
    if not (argument.is_default(value) or value_key(value) == value_key(argument.schema.get("default"))):
        return evidence
    left_out = omissions.check(index, leaf) if argument is leaf.owner else omissions.DEFAULT
    if left_out.status != "default":
        return evidence if evidence.status == "contradicted" else left_out
    only_shapes_the_result = leaf.field.words[:1] == ("include",)
    is_chosen = KIND_OF[leaf.shape] == "decision" and not argument.must_appear and not only_shapes_the_result
    return replace(left_out, status="default written") if is_chosen else left_out


def _refused(context: Context, argument: Argument, written: Any, otherwise: Evidence) -> Evidence:
    """A required value that is both invalid and made up is as good as missing. Any other is the model's to correct."""
    is_made_up = isinstance(written, str) and not references.has_source(context, written) and otherwise.shape != "date"
    status = "missing" if is_made_up and otherwise.status == "missing" else "invalid"
    return replace(otherwise, status=status, why=f"the tool does not take this value ({argument.fault(written)})")


def _in_context(index: MentionIndex, leaf: Leaf, evidence: Evidence, lacking_count: int) -> Evidence:
    """Add what is true of the call as a whole."""
    context = index.context
    evidence = consent.after_a_hold(index, leaf, evidence) or evidence
    is_unread = not context.is_english and evidence.status in ("absent", "partial", "scattered")
    if is_unread and KIND_OF[leaf.shape] == "decision":
        why = "it stands nowhere in the conversation as it is written, and the gate reads only English"
        evidence = replace(evidence, status="unread", why=why, traits=_signs_of_translation(context, leaf, evidence))
    if evidence.status == "default written":
        why = "the model wrote out the default, for a request that leaves other things unsaid"
        evidence = replace(evidence, why=why) if lacking_count else omissions.DEFAULT
    is_looked_for = evidence.status not in SOURCED and leaf.shape != "choice" and leaf.value is not None
    description = description_of(leaf.argument).lower() if is_looked_for else ""
    must_exist = leaf.shape in ("path", "email") or shape_of(leaf.argument, None) == "id"
    circumstances = {
        "read": context.only_reads,
        "optional" if context.only_reads else "option of a write": not leaf.owner.is_needed,
        "exploring" if context.only_reads and not must_exist else "mid-task": context.is_mid_task,
        "example" if GIVES_EXAMPLES.search(description) else "described": find_whole(description, cell_key(leaf.value))
        >= 0,
        "incomplete": lacking_count > (evidence.status in LACKING and leaf.owner.is_needed),
        "foreign": not context.is_english,
        "again": context.was_held is not None,
    }
    return replace(evidence, shape=leaf.shape, circumstances=tuple(name for name, it in circumstances.items() if it))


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
