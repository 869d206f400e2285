"""Reading, with a model, a reply that the rules could not."""

import json
from collections.abc import Sequence
from typing import Any

from worthasking.core.evidence import Reading
from worthasking.core.variables import Variable
from worthasking.models.client import Model, wait_for
from worthasking.models.messages import Request, closed_object, json_objects
from worthasking.models.wire import dig, items_at, text_at
from worthasking.prompts import render_prompt
from worthasking.replies import MAX_REPLY_CHARACTERS, read_answers

_KINDS = ("value", "excludes", "any", "unknown", "cancel", "unclear")
_MAX_OPTIONS_SHOWN = 200
_UNCLEAR = Reading("unclear")


class ModelReader:
    """Pass it as `wa.run(..., reader=reader)`, or as `wa.arun(..., reader=reader.aread)`.

    A reading stands only if the model quotes the reply and its value is one that the variable can take. Anything
    else, a failed call included, is `unclear`, and the person is asked again.
    """

    def __init__(self, model: Model | str) -> None:
        self.model = Model.for_agent(model)

    def __call__(self, question: str, reply: str, variables: Sequence[Variable]) -> dict[str, Reading]:
        return wait_for(self.aread(question, reply, variables))

    async def aread(self, question: str, reply: str, variables: Sequence[Variable]) -> dict[str, Reading]:
        # Ids stand in for names, since providers restrict the keys of a schema.
        by_id = {f"v{number}": variable for number, variable in enumerate(variables, 1)}
        material = {"question": question, "asked": {key: _about(each) for key, each in by_id.items()}, "reply": reply}
        entry = closed_object(
            quote={"type": "string"},
            kind={"type": "string", "enum": list(_KINDS)},
            values={"type": "array", "items": {"type": "string"}},
        )
        text = json.dumps(material, ensure_ascii=False, default=str)
        schema = closed_object(**dict.fromkeys(by_id, entry))
        answer = await self.model.acomplete(Request(text, render_prompt("read_reply"), schema))
        found = [{}, *json_objects(answer.text)][-1]
        return {variable.name: _reading(found.get(key), reply, variable) for key, variable in by_id.items()}


def _about(variable: Variable) -> dict[str, Any]:
    about = {"name": variable.name, "description": variable.description, "schema": dict(variable.schema)}
    # An open variable's candidates may come from other people's records, so they stay here.
    if not variable.is_open and len(variable.values) <= _MAX_OPTIONS_SHOWN:
        about["options"] = [_as_text(value) for value in variable.values]
    return {name: value for name, value in about.items() if value}


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _reading(entry: Any, reply: str, variable: Variable) -> Reading:
    if not _is_in(text_at(entry, "quote"), reply):
        return _UNCLEAR
    texts = [_as_text(each) for each in items_at(entry, "values")]
    match dig(entry, "kind"):
        case "any" | "unknown" | "cancel" as kind:
            return Reading(kind)
        case "value" if len(texts) == 1 or (texts and variable.schema.get("type") == "array"):
            return _value(", ".join(texts), reply, variable)
        case "excludes" if texts:
            readings = [_value(text, reply, variable) for text in texts]
            if all(each.kind == "value" for each in readings):
                return Reading("excludes", [each.value for each in readings])
    return _UNCLEAR


def _value(text: str, reply: str, variable: Variable) -> Reading:
    if not variable.is_open and (listed := [value for value in variable.values if _as_text(value) == text]):
        return Reading("value", listed[0]) if len(listed) == 1 else _UNCLEAR
    if not variable.is_open and not variable.cuts and variable.schema.get("type") != "array":
        code = variable.code(text)
        return _UNCLEAR if code is None else Reading("value", variable.values[code])
    if len(text) > MAX_REPLY_CHARACTERS:
        return _UNCLEAR
    reading = read_answers(text, [variable])[variable.name]
    if reading.kind != "value":
        return _UNCLEAR
    is_free_text = variable.is_open and variable.schema.get("format") not in ("date", "time", "date-time")
    parts = reading.value if isinstance(reading.value, list) else [reading.value]
    is_invented = is_free_text and not all(_is_in(part, reply) for part in parts if isinstance(part, str))
    return _UNCLEAR if is_invented else reading


def _is_in(words: str, reply: str) -> bool:
    return bool(words.strip()) and " ".join(words.casefold().split()) in " ".join(reply.casefold().split())
