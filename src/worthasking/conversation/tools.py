"""Any description of a tool as one checked JSON Schema."""

import functools
import hashlib
import inspect
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import pydantic

from worthasking.errors import InputError

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

Schema = dict[str, Any]

MAX_NESTING = 32

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")  # OpenAI, Anthropic, MCP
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
    """A tool's name and schema and, if it came from Python, the model of its arguments and its function."""

    name: str
    description: str
    schema: Schema
    model: type[pydantic.BaseModel] | None = None
    function: Callable[..., Any] | None = None
    annotations: Mapping[str, Any] = field(default_factory=dict)
    strict: bool | None = None

    @functools.cached_property
    def validator(self) -> "Validator":
        from jsonschema import Draft4Validator, Draft7Validator, Draft202012Validator, FormatChecker, SchemaError
        from jsonschema.validators import validator_for
        from referencing import Registry

        formats = FormatChecker(["date", "email", "uuid", "ipv4", "ipv6"])
        formats.checks("date-time", ValueError)(lambda text: not isinstance(text, str) or _is_date_and_time(text))
        fault = ""
        for default in (Draft202012Validator, Draft7Validator, Draft4Validator):
            dialect = validator_for(self.schema, default)
            try:
                dialect.check_schema(self.schema)
            except SchemaError as error:
                fault = fault or f"{error.json_path}: {error.message:.200}"
            else:
                return dialect(self.schema, format_checker=formats, registry=Registry())  # fetches nothing
        raise InputError(f"The schema of {self.name!r} is not valid JSON Schema at {fault}. Correct it there.")

    @functools.cached_property
    def bare_schema(self) -> Schema:
        """The schema without titles and descriptions."""
        return dict(_without_wording(self.schema))

    @functools.cached_property
    def digest(self) -> str:
        """Changes with what the schema allows, but not with its wording."""
        return hashlib.sha256(json.dumps(self.bare_schema, sort_keys=True, default=str).encode()).hexdigest()[:16]

    def fault(self, arguments: Mapping[str, Any]) -> str | None:
        """Return why these arguments are not a valid call, or `None` if they are one."""
        if error := next(iter(self.validator.iter_errors(dict(arguments))), None):
            return f"{'.'.join(map(str, error.absolute_path)) or 'arguments'}: {error.message:.300}"
        try:
            self._parsed(arguments)
        except pydantic.ValidationError as invalid:
            first = invalid.errors()[0]
            return f"{'.'.join(map(str, first['loc'])) or 'arguments'}: {first['msg']:.300}"
        return None

    def call(self, arguments: Mapping[str, Any]) -> Any:
        """Run the function, with JSON values turned into the types of its signature."""
        parsed = self._parsed(arguments)
        assert self.function is not None and parsed is not None
        fields = type(parsed).model_fields
        named = {str(each.alias): getattr(parsed, name) for name, each in fields.items()}
        return self.function(**named, **(parsed.model_extra or {}))

    def _parsed(self, arguments: Mapping[str, Any]) -> pydantic.BaseModel | None:
        if self.model is None:
            return None
        from pydantic_core import to_json

        return self.model.model_validate_json(to_json(dict(arguments)))

    def resolve(self, schema: Schema | bool, depth: int = 0) -> tuple[Schema, bool]:
        """Return a part of the schema with `$ref`, `allOf` and "or null" folded in, and whether it may be null."""
        if depth > MAX_NESTING:
            raise InputError(f"A $ref in the schema of {self.name!r} leads back to itself. Remove the loop.")
        own = dict(schema) if isinstance(schema, dict) else {}
        parts = [self._target(own.pop("$ref"))] if "$ref" in own else []
        parts += own.pop("allOf", [])
        nullable = False
        for key in ("anyOf", "oneOf"):
            branches = [self.resolve(branch, depth + 1)[0] for branch in own.get(key, ())]
            real = [branch for branch in branches if branch.get("type") != "null"]
            nullable |= len(real) < len(branches)
            if len(real) == 1:
                parts += real
                del own[key]
            elif real and all("enum" in branch for branch in real):
                own["enum"] = [value for branch in real for value in branch["enum"]]
                own["enumNames"] = [branch.get("title", "") for branch in real for _ in branch["enum"]]
                del own[key]
        for part in parts:
            inner, inner_nullable = self.resolve(part, depth + 1)
            nullable |= inner_nullable
            if "properties" in inner:
                own["properties"] = inner["properties"] | own.get("properties", {})
                own["required"] = [*inner.get("required", ()), *own.get("required", ())]
            own = inner | own
        if "const" in own:
            own["enum"] = [own.pop("const")]
        if isinstance(types := own.get("type"), list):
            nullable |= "null" in types
            real_types = [name for name in types if name != "null"]
            own["type"] = real_types[0] if len(real_types) == 1 else types
        return own, nullable or None in own.get("enum", ())

    def _target(self, reference: str) -> Any:
        if (target := follow_pointer(self.schema, reference)) is None:
            raise InputError(f"The $ref {reference!r} of {self.name!r} points at nothing. Correct it.")
        return target

    def takes(self, schema: Schema, name: str) -> bool:
        """Return whether an object of this resolved schema has a place for the name."""
        if name in schema.get("properties", ()) or any(re.search(p, name) for p in schema.get("patternProperties", ())):
            return True
        return schema.get("additionalProperties", "properties" not in schema) is not False


def follow_pointer(schema: Mapping[str, Any], reference: str) -> Any:
    """Return the part of a schema that a `$ref` such as "#/$defs/Address" names, or `None`."""
    target: Any = schema
    try:
        for step in unquote(reference).split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            target = target[int(key) if isinstance(target, list) else key]
    except (LookupError, TypeError, ValueError):
        return None
    return target


def read_tool(source: Any) -> Tool:
    """Read a function, a pydantic model, a JSON Schema, or a tool definition of OpenAI, Anthropic or MCP."""
    if isinstance(source, pydantic.BaseModel):  # a definition held in an SDK's own class
        source = source.model_dump(by_alias=True, exclude_none=True)
    if isinstance(source, Mapping):
        tool = _from_definition(source)
    elif callable(source):
        tool = _from_python(source)
    else:
        raise InputError(f"Cannot gate a {type(source).__name__}. Give a function, a pydantic model or a JSON Schema.")
    tool.validator  # noqa: B018 (a broken schema is refused now, not in the middle of a conversation)
    for reference in _references(tool.schema):
        tool.resolve({"$ref": reference})
    return tool


def _from_definition(definition: Mapping[str, Any]) -> Tool:
    if isinstance(definition.get("function"), Mapping):
        definition = definition["function"]
    name = str(definition.get("name") or definition.get("title") or "tool")
    schema = next((definition[key] for key in _SCHEMA_KEYS if definition.get(key) is not None), None)
    if schema is None:
        if definition.keys() & {"properties", "$ref", "allOf"} or definition.get("type") in ("object", "dict"):
            schema = definition
        elif "name" in definition and definition.keys() <= {"name", "description", "type", "strict", *_SCHEMA_KEYS}:
            schema = {"type": "object", "properties": {}}
    if not isinstance(schema, Mapping) or schema.get("type", "object") not in ("object", "dict"):
        raise InputError(
            f"Found no arguments in the definition of {name!r}. Give the JSON Schema of an object, "
            "by itself or under 'parameters', 'input_schema' or 'inputSchema'."
        )
    description, annotations = str(definition.get("description") or ""), definition.get("annotations") or {}
    return Tool(name, description, _tidy(schema, name, 0), annotations=annotations, strict=definition.get("strict"))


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
    return Tool(name, docstring.short_description or "", _tidy(schema, name, 0), model, function)


def _model_of(function: Callable[..., Any], name: str) -> type[pydantic.BaseModel]:
    from typing import Annotated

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


def _tidy(node: Any, name: str, depth: int) -> Any:
    """Return a copy of a schema in standard spelling, since tool definitions often use Python's or OpenAPI's."""
    if depth > MAX_NESTING:
        raise InputError(f"The schema of {name!r} is nested more than {MAX_NESTING} deep. Flatten it.")
    if isinstance(node, list | tuple):
        return [_tidy(item, name, depth + 1) for item in node]
    if not isinstance(node, Mapping):
        return node
    tidy: Schema = {}
    for key, value in node.items():
        if key in _MAPS_OF_SCHEMAS and isinstance(value, Mapping):
            tidy[key] = {each: _tidy(part, name, depth + 1) for each, part in value.items()}
        elif key in _DATA_KEYS:
            tidy[key] = list(value) if isinstance(value, tuple) else value
        elif key != "$id" and not (key == "description" and value is None):
            tidy[key] = _tidy(value, name, depth + 1)
    if isinstance(kind := tidy.get("type"), str):
        tidy["type"] = _PYTHON_TYPES.get(kind.lower(), kind.lower())
        if kind == "any":
            del tidy["type"]
        elif tidy.get("nullable") is True:
            tidy["type"] = [tidy["type"], "null"]
    for key, part in tidy.get("properties", {}).items() if isinstance(tidy.get("properties"), dict) else ():
        if isinstance(part, dict) and isinstance(part.get("required"), bool) and part.pop("required"):
            tidy["required"] = list(dict.fromkeys([*tidy.get("required", ()), key]))
    choices = tidy.get("enum")
    if tidy.get("type") == "array" and isinstance(choices, list) and not any(isinstance(c, list) for c in choices):
        tidy["items"] = {**tidy.get("items", {}), "enum": tidy.pop("enum")}
    if isinstance(reference := tidy.get("$ref"), str) and reference != "#" and not reference.startswith("#/"):
        raise InputError(f"The schema of {name!r} refers to {reference!r:.200}. Copy that part into its $defs.")
    return tidy


def _without_wording(node: Any) -> Any:
    if not isinstance(node, dict):
        return [_without_wording(item) for item in node] if isinstance(node, list) else node
    kept = (key for key, value in node.items() if not (key in ("description", "title") and isinstance(value, str)))
    return {str(key): _without_wording(node[key]) for key in kept}


def _references(node: Any) -> set[str]:
    if isinstance(node, list):
        return {reference for item in node for reference in _references(item)}
    if not isinstance(node, dict):
        return set()
    own = {node["$ref"]} if isinstance(node.get("$ref"), str) else set()
    return own | _references([value for key, value in node.items() if key not in _DATA_KEYS])


def _is_date_and_time(text: str) -> bool:
    datetime.fromisoformat(text)
    return ":" in text
