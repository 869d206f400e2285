"""A tool as one checked JSON Schema, read from a Python function or from any vendor's definition.

Reading puts the schema into standard spelling and turns every `$ref` into a pointer from its root, so that nothing
later needs to know where it came from.
"""

import functools
import hashlib
import inspect
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Annotated, Any

import pydantic
from pydantic.alias_generators import to_camel
from pydantic_core import to_json

from worthasking.conversation import validation
from worthasking.conversation.messages import field_of, first_field
from worthasking.errors import InputError

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

Schema = dict[str, Any]

MAX_NESTING = 32

_WRAPPERS = ("function", "custom", "toolSpec")
LISTS = ("tools", "functionDeclarations", "function_declarations")
_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema")
_OTHER_OBJECTS = re.compile(r"annotations|_?meta|execution|icons|allowed_callers|cache_control|(output|response).*")
_GEMINI_KEYS = re.compile(r"any_of|additional_properties|(min|max)_?(items|length|properties)", re.I)
_OBJECT_TYPES = ("object", "dict", "OBJECT")
_BRANCHING = ("allOf", "anyOf", "oneOf", "then", "else")
_SHAPING = {"properties", "$ref", *_BRANCHING}
_PYTHON_TYPES = {
    "dict": "object",
    "list": "array",
    "tuple": "array",
    "float": "number",
    "int": "integer",
    "str": "string",
    "bool": "boolean",
}
_MAPS_OF_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_DATA_KEYS = ("enum", "const", "default", "examples", "required", "dependentRequired", "discriminator")


@dataclass(frozen=True, eq=False)
class Tool:
    """A tool's name and schema and, if it came from Python, the model of its arguments and its function.

    annotations: MCP's hints, such as `readOnlyHint`.
    input_format: the `format` of an OpenAI custom tool, whose free text is the one argument `input`.
    written: the schema before a vendor's spelling and its references were translated.
    """

    name: str
    description: str
    schema: Schema
    model: type[pydantic.BaseModel] | None = None
    function: Callable[..., Any] | None = None
    annotations: Mapping[str, Any] = field(default_factory=dict)
    strict: bool | None = None
    input_format: Mapping[str, Any] | None = None
    written: Schema | None = None

    @functools.cached_property
    def validator(self) -> "Validator":
        return validation.checked_validator(self.schema, self.name)

    @functools.cached_property
    def bare_schema(self) -> Schema:
        """The schema without titles and descriptions."""
        return dict(_without_wording(self.schema))

    @functools.cached_property
    def digest(self) -> str:
        """Changes with what the schema allows, but not with its wording. Paused calls are matched by it."""
        bare = _without_wording(self.written or self.schema)
        return hashlib.sha256(json.dumps(bare, sort_keys=True, default=str).encode()).hexdigest()[:16]

    def takes(self, schema: Schema, name: str) -> bool:
        """Return whether an object of this resolved schema has a place for the name.

        In a definition, an empty `properties` is how many write "any object". From Python it means none.
        """
        is_free = not schema.get("properties") and (self.model is None or "properties" not in schema)
        is_open = schema.get("additionalProperties", is_free) is not False
        return is_open or validation.is_declared(name, schema)

    def fault(self, arguments: Mapping[str, Any]) -> str | None:
        """Return the place and the rule that these arguments break, without any of their values, or `None`."""
        if fault := validation.first_fault(self.validator, dict(arguments)):
            return fault
        try:
            self._parsed(arguments)
        except pydantic.ValidationError as invalid:
            first = invalid.errors()[0]
            rule = _without_values(first["msg"], leaves(arguments))  # a model's own validator may quote them
            return f"{'.'.join(map(str, first['loc'])) or 'arguments'}: {rule:.300}"
        return None

    def call(self, arguments: Mapping[str, Any]) -> Any:
        """Run the function, with JSON values turned into the types of its signature."""
        parsed = self._parsed(arguments)
        assert self.function is not None and parsed is not None
        fields = type(parsed).model_fields
        named = {str(each.alias): getattr(parsed, name) for name, each in fields.items()}
        return self.function(**named, **(parsed.model_extra or {}))

    def _parsed(self, arguments: Mapping[str, Any]) -> pydantic.BaseModel | None:
        return self.model.model_validate_json(to_json(dict(arguments))) if self.model else None

    def resolve(self, schema: Schema | bool) -> tuple[Schema, bool]:
        """Return a part of the schema with `$ref`, `allOf` and "or null" folded in, and whether it may be null.

        The properties of an object include, as optional ones, those that only some of its branches declare.
        """
        own, nullable = self._folded(schema, 0)
        parts = list(branches(schema, self.schema))
        if len(parts) == 1 or any(part.get("type", "object") not in ("object", "null") for part in parts):
            return own, nullable
        for key in ("properties", "patternProperties"):
            declared: dict[str, dict[str, Any]] = {}
            for part in parts:
                for name, each in part.get(key, {}).items():
                    declared.setdefault(name, {}).setdefault(repr(_without_wording(each)), each)
            for name, ways in declared.items():
                if name not in own.get(key, ()):
                    first, *others = ways.values()
                    own[key] = own.get(key, {}) | {name: {"anyOf": [first, *others]} if others else first}
        for part in parts if "properties" in own else ():
            tested = [each for test in branches(part.get("if"), self.schema) for each in _names_in(test)]
            own["properties"] = own["properties"] | {
                name: {} for name in (*_names_in(part), *tested) if name not in own["properties"]
            }
            is_free = part is not schema and part.get("type") == "object" and not part.keys() & _SHAPING
            if part.get("additionalProperties", is_free):
                own.setdefault("additionalProperties", True)
        return own, nullable

    def _folded(self, schema: Schema | bool, depth: int) -> tuple[Schema, bool]:
        if depth > MAX_NESTING:
            raise InputError(f"A $ref in the schema of {self.name!r} leads back to itself. Remove the loop.")
        own = dict(schema) if isinstance(schema, dict) else {}
        parts = [_follow_pointer(self.schema, own.pop("$ref"))] if "$ref" in own else []
        parts += own.pop("allOf", [])
        for key in own.keys() & {"not", "if", "then", "else", "dependentSchemas"}:  # only to find a loop
            for test in own[key].values() if key == "dependentSchemas" else [own[key]]:
                self._folded(test, depth + 1)
        nullable = False
        for key in ("anyOf", "oneOf"):
            options = [self._folded(option, depth + 1)[0] for option in own.get(key, ())]
            real = [option for option in options if option.get("type") != "null"]
            nullable |= len(real) < len(options)
            if len(real) == 1:
                parts += real
                del own[key]
            elif real and all("enum" in option for option in real):
                own["enum"] = [value for option in real for value in option["enum"]]
                own["enumNames"] = [option.get("title", "") for option in real for _ in option["enum"]]
                del own[key]
        for part in parts:
            inner, inner_nullable = self._folded(part, depth + 1)
            nullable |= inner_nullable
            if "properties" in inner or "required" in inner:
                own["required"] = list(dict.fromkeys([*inner.get("required", ()), *own.get("required", ())]))
            if "properties" in inner:
                outer = own.get("properties", {})
                both = {name: {"allOf": [outer[name], it]} for name, it in inner["properties"].items() if name in outer}
                own["properties"] = inner["properties"] | outer | both
            own = inner | own
        if "const" in own:
            own["enum"] = [own.pop("const")]
        if isinstance(types := own.get("type"), list):
            nullable |= "null" in types
            real_types = [name for name in types if name != "null"]
            own["type"] = real_types[0] if len(real_types) == 1 else types
        return own, nullable or None in own.get("enum", ())


def read_tool(source: Any, *, check: bool = True) -> Tool:
    """Read a function, a pydantic model, a JSON Schema, or a vendor's definition of one tool.

    check: refuse a broken schema now, and not in the middle of a conversation. If false, it is kept as it was written.
    """
    source = dumped(source)
    if isinstance(source, Mapping):
        tool = _from_definition(source)
    elif isinstance(source, Tool) or callable(source):
        tool = source if isinstance(source, Tool) else _from_python(source)
    else:
        raise InputError(f"Cannot gate a {type(source).__name__}. Give a function, a pydantic model or a JSON Schema.")
    try:
        return _standardized(tool)
    except (ValueError, TypeError, AttributeError) as error:  # such as a `$schema` that is no address
        if not check:
            return tool
        if isinstance(error, InputError):
            raise
        raise InputError(f"The schema of {tool.name!r} is not valid JSON Schema ({error}). Correct it.") from None


def list_definitions(source: Any) -> list[Any]:
    """Return the single tools in a list or a vendor's group, without those that the provider defines itself."""
    source = dumped(source)
    if isinstance(source, list | tuple):
        return [definition for item in source for definition in list_definitions(item)]
    if not isinstance(source, Mapping) or source.keys() & {*_WRAPPERS, *_SCHEMA_KEYS, "properties"}:
        return [source]
    if group := next((key for key in LISTS if key in source), None):
        return list_definitions(source[group] or [])
    is_own = source.get("type") in ("object", "function", "custom") or ("name" in source and not source.get("type"))
    return [source] if is_own else []


def name_of(definition: Mapping[str, Any]) -> Any:
    """Return the name in a definition, without reading its schema."""
    return field_of(first_field(definition, *_WRAPPERS) or definition, "name")


def without_schema(name: str) -> Schema:
    """Return a definition for a tool that comes with none, and so may take any arguments."""
    return {"name": name, "parameters": {"type": "object"}}


def branches(schema: Any, root: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """Yield a schema, or each of a list, and every other that may describe the same value."""
    waiting, seen = [schema], set()
    for part in waiting:
        if isinstance(part, list):
            waiting += part
        elif isinstance(part, Mapping) and id(part) not in seen:
            seen.add(id(part))
            if not all(isinstance(part[key], Mapping) for key in part.keys() & {*_MAPS_OF_SCHEMAS, "dependencies"}):
                continue  # under a keyword that the schema's dialect does not know, and so did not check
            yield part
            waiting += [part[key] for key in _BRANCHING if key in part]
            waiting += [*part.get("dependentSchemas", {}).values(), *part.get("dependencies", {}).values()]
            if "$ref" in part:
                waiting.append(_follow_pointer(root, str(part["$ref"])))


def _follow_pointer(schema: Mapping[str, Any], reference: str) -> Any:
    """Return the part of a schema that a `$ref` such as "#/$defs/Address" names, or `None`."""
    from referencing import Registry, Resource

    return _looked_up(Registry().resolver_with_root(Resource.opaque(schema)), reference)


def _looked_up(resolver: Any, reference: str) -> Any:
    from referencing.exceptions import Unresolvable

    with suppress(Unresolvable, LookupError, TypeError, ValueError):
        return resolver.lookup(reference).contents


def leaves(value: Any) -> list[str]:
    """Return the strings and numbers in JSON data, as text."""
    if isinstance(value, Mapping | list | tuple):
        return [leaf for item in (value.values() if isinstance(value, Mapping) else value) for leaf in leaves(item)]
    return [] if value in (None, "") or isinstance(value, bool) else [str(value)]


def _without_values(text: str, values: Iterable[str]) -> str:
    """Return the text with dots for each value, bare or escaped. A short one counts only as a whole word."""
    spellings = {each for value in values if value for each in (value, json.dumps(value)[1:-1], repr(value)[1:-1])}
    found = sorted((each for each in spellings if each in text), key=len, reverse=True)
    patterns = [re.escape(each) if len(each) > 6 else rf"(?<![^\W_]){re.escape(each)}(?![^\W_])" for each in found]
    return re.sub("|".join(patterns), "…", text) if patterns else text


def _names_in(schema: Mapping[str, Any]) -> list[str]:
    return [name for key in ("properties", "required", "dependentSchemas") for name in schema.get(key, ())]


def dumped(source: Any) -> Any:
    """A definition may be held in an SDK's own class."""
    return source.model_dump(by_alias=True, exclude_none=True) if isinstance(source, pydantic.BaseModel) else source


def _from_definition(outer: Mapping[str, Any]) -> Tool:
    definition = next((dumped(outer[key]) for key in _WRAPPERS if isinstance(dumped(outer.get(key)), Mapping)), outer)
    name = str(definition.get("name") or definition.get("title") or "tool")
    schema = next((dumped(definition[key]) for key in _SCHEMA_KEYS if definition.get(key) is not None), None)
    given = dumped(definition.get("annotations"))
    hints = {to_camel(key): hint for key, hint in given.items()} if isinstance(given, Mapping) else {}
    details: dict[str, Any] = {"annotations": hints, "strict": definition.get("strict")}
    if isinstance(schema, Mapping) and schema.keys() == {"json"}:  # Bedrock
        schema, details["written"] = schema["json"], _rewritten(schema, _tidied, name)
    if isinstance(schema, str):  # as traces hold it
        with suppress(ValueError, RecursionError):
            schema = json.loads(schema)
    if schema is None:
        if outer.keys() & set(LISTS):
            if len(group := list_definitions(outer)) != 1:
                raise InputError(f"This is a group of {len(group)} tools. Give a gate one of them.")
            return read_tool(group[0], check=False)
        schema = _implied_schema(definition, outer.get("type"))
        details["input_format"] = definition.get("format", {"type": "text"}) if outer.get("type") == "custom" else None
    if not isinstance(schema, Mapping) or schema.get("type", "object") not in _OBJECT_TYPES:
        kind = f", whose type is {outer['type']!r:.80}" if "type" in outer else ""
        raise InputError(
            f"Found no arguments in the definition of {name!r}{kind}. Give the JSON Schema of an object, "
            "by itself or under 'parameters', 'input_schema' or 'inputSchema'."
        )
    return Tool(name, str(definition.get("description") or ""), dict(schema), **details)


def _implied_schema(definition: Mapping[str, Any], kind: Any) -> Mapping[str, Any] | None:
    if definition.keys() & _SHAPING or kind in _OBJECT_TYPES:
        return definition
    if kind == "custom":
        return {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}
    unread = [key for key, value in definition.items() if isinstance(value, Mapping | list)]
    takes_nothing = "name" in definition and all(map(_OTHER_OBJECTS.fullmatch, unread))
    return {"type": "object", "properties": {}} if takes_nothing else None


def _from_python(source: Callable[..., Any]) -> Tool:
    from docstring_parser import parse

    original = source.func if isinstance(source, functools.partial) else source
    name = getattr(original, "__name__", type(original).__name__)
    docstring = parse(original.__doc__ or "")
    try:
        if isinstance(source, type) and issubclass(source, pydantic.BaseModel):
            model, function = source, None
        else:
            model, function = _model_of(source, name), source
        schema = model.model_json_schema()
    except (pydantic.PydanticUserError, NameError, TypeError, ValueError) as error:
        cause = str(error).splitlines()[0].split(". ")[0]
        raise InputError(
            f"Cannot describe the arguments of {name!r}: {cause}. Bind arguments that the model does not supply with "
            "functools.partial, or give a JSON Schema."
        ) from None
    for parameter in docstring.params:
        if parameter.description and parameter.arg_name in schema.get("properties", ()):
            schema["properties"][parameter.arg_name].setdefault("description", parameter.description)
    return Tool(name, docstring.short_description or "", schema, model, function)


def _model_of(function: Callable[..., Any], name: str) -> type[pydantic.BaseModel]:
    bound = function.keywords if isinstance(function, functools.partial) else {}
    parameters = inspect.signature(function, eval_str=True).parameters.values()
    fields: dict[str, Any] = {}
    for index, parameter in enumerate(parameters):
        if parameter.kind is parameter.POSITIONAL_ONLY:
            raise TypeError(f"{parameter.name!r} cannot be passed by name")
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD) or parameter.name in bound:
            continue
        annotation = Any if parameter.annotation is parameter.empty else parameter.annotation
        default = ... if parameter.default is parameter.empty else parameter.default
        # An alias lets an argument have a name that a model may not, such as "schema" or "_id".
        fields[f"argument_{index}"] = (Annotated[annotation, pydantic.Field(alias=parameter.name)], default)
    takes_more = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    return pydantic.create_model(name, __config__={"extra": "allow" if takes_more else "ignore"}, **fields)


def _standardized(tool: Tool) -> Tool:
    schema = _rewritten(tool.schema, _tidied, tool.name)
    if validation.is_plain(schema):
        tool, references = replace(tool, schema=schema), set[str]()
    else:
        translated = _rewritten(tool.schema, _from_gemini, tool.name)
        references = {"#", *_link(translated, tool.name)}
        tool = replace(tool, schema=_rewritten(translated, _tidied, tool.name), written=tool.written or schema)
    tool.validator  # noqa: B018
    for reference in references:
        tool.resolve({"$ref": reference})
    return tool


def _rewritten(node: Any, change: Callable[[Schema], Schema], name: str, depth: int = 0) -> Any:
    """Return a copy of a schema with `change` applied to each schema in it, innermost first."""
    if depth > MAX_NESTING:
        raise InputError(f"The schema of {name!r} is nested more than {MAX_NESTING} deep. Flatten it.")
    if isinstance(node, list | tuple):
        return [_rewritten(item, change, name, depth + 1) for item in node]
    if isinstance(node, str) or not isinstance(node, Mapping):
        return node
    copy: Schema = {}
    for key, value in node.items():
        if key in _MAPS_OF_SCHEMAS and isinstance(value, Mapping):
            copy[key] = {each: _rewritten(part, change, name, depth + 1) for each, part in value.items()}
        elif key in _DATA_KEYS:
            copy[key] = list(value) if isinstance(value, tuple) else value
        elif not (key == "description" and value is None):
            copy[key] = _rewritten(value, change, name, depth + 1)
    return change(copy)


def _tidied(schema: Schema) -> Schema:
    """Definitions often use Python's or OpenAPI's spelling. A change here changes digests."""
    schema.pop("$id", None)
    if isinstance(kind := schema.get("type"), str):
        schema["type"] = _PYTHON_TYPES.get(kind.lower(), kind.lower())
        if kind == "any":
            del schema["type"]
        elif schema.get("nullable") is True:
            schema["type"] = [schema["type"], "null"]
    for key, part in schema["properties"].items() if isinstance(schema.get("properties"), dict) else ():
        if isinstance(part, dict) and isinstance(part.get("required"), bool) and part.pop("required"):
            schema["required"] = list(dict.fromkeys([*schema.get("required", ()), key]))
    choices = schema.get("enum")
    if schema.get("type") == "array" and isinstance(choices, list) and not any(isinstance(c, list) for c in choices):
        schema["items"] = {**schema.get("items", {}), "enum": schema.pop("enum")}
    return schema


def _from_gemini(schema: Schema) -> Schema:
    """Gemini's `Schema` has names of its own, and writes counts and numeric choices as text."""
    for key in [key for key in schema if _GEMINI_KEYS.fullmatch(str(key))]:
        value = schema.pop(key)
        schema[to_camel(key)] = int(value) if isinstance(value, str) and value.isdecimal() else value
    if isinstance(schema.get("defs"), dict):
        schema["$defs"] = schema.pop("defs")
    if str(schema.get("ref")).startswith("#/defs/"):
        schema["$ref"] = schema.pop("ref").replace("defs", "$defs", 1)
    if schema.get("type") == "TYPE_UNSPECIFIED":
        del schema["type"]
    if schema.get("type") in ("INTEGER", "NUMBER", "integer", "number"):
        with suppress(KeyError, TypeError, ValueError):
            schema["enum"] = [json.loads(each) if isinstance(each, str) else each for each in schema["enum"]]
    if schema.get("nullable") is True and (rules := schema.keys() & {"enum", "$ref", "anyOf"}):
        schema["anyOf"] = [{key: schema.pop(key) for key in sorted(rules)}, {"type": "null"}]
    return schema


def _link(schema: Schema, name: str) -> set[str]:
    """Turn each `$ref` into a pointer from the root, and return those. Nothing is fetched."""
    from attrs import evolve
    from referencing import Registry
    from referencing.jsonschema import DRAFT7, DRAFT202012

    any_dialect = evolve(  # type: ignore[misc]
        DRAFT202012,
        id_of=lambda node: str(node.get("$id", "")).partition("#")[0] or None,
        subresources_of=_children,
        maybe_in_subresource=lambda resolver, **_: resolver,
        anchors_in=lambda _, node: [*DRAFT202012.anchors_in(node), *DRAFT7.anchors_in(node)],
    )
    waiting = [(schema, Registry().resolver_with_root(any_dialect.create_resource(schema)))]
    moved, references = dict[str, Any](), set[str]()
    for node, resolver in waiting:
        waiting += [(each, resolver.in_subresource(any_dialect.create_resource(each))) for each in _children(node)]
        if isinstance(reference := node.get("$ref"), str):
            # Generators that put an `$id` on every part still write their pointers from the root.
            from_root, target = _follow_pointer(schema, reference), _looked_up(resolver, reference)
            if target is None and from_root is None:
                raise InputError(
                    f"The $ref {reference!r:.200} of {name!r} points at nothing. Copy that part into $defs."
                )
            if target is not None and (target is not from_root or not reference.startswith("#")):
                moved[key := f"linked_{len(moved)}"] = {"$ref": "#"} if target is schema else target
                node["$ref"] = f"#/$defs/{key}"
            references.add(node["$ref"])
    schema |= {"$defs": schema.get("$defs", {}) | moved} if moved else {}
    return references


def _children(schema: Schema) -> list[Schema]:
    """Return the schemas directly within one, under any keyword, since a tool's dialect is seldom stated."""
    parts = [
        list(it.values()) if key in _MAPS_OF_SCHEMAS and isinstance(it, dict) else it
        for key, it in schema.items()
        if key not in _DATA_KEYS
    ]
    return [each for part in parts for each in (part if isinstance(part, list) else [part]) if isinstance(each, dict)]


def _without_wording(node: Any) -> Any:
    if not isinstance(node, dict):
        return [_without_wording(item) for item in node] if isinstance(node, list) else node
    kept = (key for key, value in node.items() if not (key in ("description", "title") and isinstance(value, str)))
    return {str(key): _without_wording(node[key]) for key in kept}
