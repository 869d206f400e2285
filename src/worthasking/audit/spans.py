"""A span of any tracer, read as what a model was sent and what it answered.

Exporters differ in how they hold attributes, which `attributes_of` undoes. Instrumentations differ in the names.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from worthasking.audit.dialects import decoded
from worthasking.conversation.messages import field_of, first_field

Attributes = dict[str, Any]

_HOLDERS = ("attributes", "span_attributes", "SpanAttributes")
_KEPT_WHOLE = ("arguments", "parameters", "json_schema", "content", "value", "llm_request", "llm_response")


def attributes_of(span: Mapping[str, Any]) -> Attributes | None:
    """Return the attributes of a span and its events by their dotted names, or `None` for any other record."""
    if "context.span_id" in span:  # a row of Phoenix's tables
        return {key.removeprefix("attributes."): each for key, each in _dotted(span).items()}
    name = "tags" if "spanID" in span else next((each for each in _HOLDERS if each in span), None)
    if name is None or name not in span:
        return {} if "spanId" in span else None
    attributes: Attributes = {}
    for own in (decoded(span[name]), *(each.get("attributes") for each in span.get("events") or ())):
        pairs = own if isinstance(own, list) else ()
        attributes |= _dotted(own) if isinstance(own, dict) else {it["key"]: _value(it.get("value")) for it in pairs}
    return attributes


def _dotted(fields: Mapping[str, Any], prefix: str = "") -> Attributes:
    flat: Attributes = {}
    for key, each in fields.items():
        if isinstance(each, dict) and not key.endswith(_KEPT_WHOLE):
            flat |= _dotted(each, f"{prefix}{key}.")
        elif each is not None:
            flat[prefix + key] = each
    return flat


def _value(value: Any) -> Any:
    """OTLP wraps each value in the name of its type, and Jaeger does not."""
    if not isinstance(value, dict):
        return value
    kind, inner = next(iter(value.items()), ("", None))
    if kind == "kvlistValue":
        return {each["key"]: _value(each.get("value")) for each in field_of(inner, "values") or ()}
    if kind == "arrayValue":
        return [_value(each) for each in field_of(inner, "values") or ()]
    return int(str(inner)) if kind == "intValue" else inner


def _numbered(attributes: Attributes, name: str) -> list[Attributes]:
    """Return a list that is spelled out as `name.0.key`, `name.1.key` and so on, or that was put together again."""
    if isinstance(whole := decoded(attributes.get(name)), list):
        return [_dotted(each) for each in whole]
    items: dict[int, Attributes] = defaultdict(dict)
    prefix = f"{name}."
    for key in [each for each in attributes if each.startswith(prefix)]:
        number, _, rest = key.removeprefix(prefix).partition(".")
        if number.isdigit():
            items[int(number)][rest] = attributes[key]
    return [items[number] for number in sorted(items)]


def span_exchange(name: Any, attributes: Attributes) -> tuple[Any, Any] | None:
    """Return the request and the reply of a model's span, or `None` for a span of anything else."""
    get, operation = attributes.get, first_field(attributes, "gen_ai.operation.name", "llm.request.type")
    if get("gcp.vertex.agent.llm_request", "{}") != "{}":
        return get("gcp.vertex.agent.llm_request"), get("gcp.vertex.agent.llm_response")
    request: dict[str, Any] = {"previous_response_id": get("gen_ai.request.previous_response.id")}
    if "ai.prompt.messages" in attributes:
        tools = [decoded(each) for each in decoded(get("ai.prompt.tools")) or ()]
        reply: Any = {"role": "assistant", "tool_calls": get("ai.response.toolCalls")}
        return {"messages": get("ai.prompt.messages"), "tools": tools}, reply
    if get("gen_ai.input.messages") and operation != "execute_tool":
        request |= {"messages": get("gen_ai.input.messages"), "system": decoded(get("gen_ai.system_instructions"))}
        request["tools"], reply = get("gen_ai.tool.definitions"), get("gen_ai.output.messages")
    elif first_field(attributes, "openinference.span.kind", "span_kind") == "LLM":
        return _openinference(attributes)
    elif operation in ("chat", "generate_content") or _numbered(attributes, "gen_ai.completion"):
        request["messages"], reply = (
            [_openllmetry_message(each) for each in _numbered(attributes, f"gen_ai.{side}")]
            for side in ("prompt", "completion")
        )
        functions = _numbered(attributes, "llm.request.functions")
        request["tools"] = [{key: decoded(each) for key, each in function.items()} for function in functions]
    else:
        return None
    if name == "openai.response":  # OpenLLMetry logs an item's id for its call's, and no `previous_response_id`
        has_opening = any(field_of(each, "role") == "user" for each in decoded(request["messages"]))
        request |= {"ids_vary": True, "previous_response_id": not has_opening}
    return request, reply


def _openllmetry_message(message: Attributes) -> dict[str, Any]:
    legacy = {
        key: message[f"function_call.{key}"] for key in ("name", "arguments") if f"function_call.{key}" in message
    }
    calls = _numbered(message, "tool_calls") or [legacy] * bool(legacy)
    named = {key: message.get(key) for key in ("content", "tool_call_id")}
    return named | {"role": message.get("role") or "assistant", "tool_calls": calls}


def _openinference(attributes: Attributes) -> tuple[Any, Any]:
    messages, reply = (
        [_openinference_message(each) for each in _numbered(attributes, f"llm.{side}_messages")]
        for side in ("input", "output")
    )
    request = dict(decoded(attributes.get("llm.invocation_parameters")) or {})
    tools = [decoded(each.get("tool.json_schema")) for each in _numbered(attributes, "llm.tools")]
    ids_vary = attributes.get("llm.provider") == "google"  # a reply's calls are logged without theirs
    request |= {"messages": messages, "tools": tools or request.get("tools"), "ids_vary": ids_vary}
    return request if messages else attributes.get("input.value"), reply or attributes.get("output.value")


def _openinference_message(message: Attributes) -> dict[str, Any]:
    own = {key.removeprefix("message."): each for key, each in message.items()}
    blocks = (it for it in _numbered(own, "contents") if it.get("message_content.type") != "reasoning")
    content = own.get("content") or "\n".join(filter(None, (it.get("message_content.text") for it in blocks)))
    calls = [{key.rpartition(".")[2]: each for key, each in it.items()} for it in _numbered(own, "tool_calls")]
    if name := own.get("function_call_name"):
        calls.append({"name": name, "arguments": own.get("function_call_arguments_json")})
    role = "tool" if own.get("tool_call_id") else own.get("role") or "assistant"
    named = {key: own.get(key) for key in ("name", "tool_call_id")}
    return named | {"role": role, "content": content, "tool_calls": calls}
