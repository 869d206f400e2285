"""A tool's schema as a flat list of arguments, and the way back to a nested call."""

import copy
import json
import math
import re
from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import pydantic
from pydantic_core import to_jsonable_python

from worthasking.conversation.masking import masked, secrets_in
from worthasking.conversation.search import well_formed
from worthasking.conversation.tools import MAX_NESTING, Schema, Tool
from worthasking.conversation.validation import first_fault, plainly_fits
from worthasking.core.variables import value_key
from worthasking.errors import InputError
from worthasking.lazy import cached_property

MAX_ARGUMENTS = 1_000
MAX_PROPOSAL_VALUES = 100_000

_NOT_ON_A_FORM = ("title", "description", "default", "enum", "examples")
_JSON: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(Any)
_SCALARS = {"integer": int, "number": float, "boolean": bool}
_STATED_DEFAULT = re.compile(
    r"\bdefaults?(?: value)?(?: is| to|:| =) +['\"`]?([^\s'\"`,;()]+?)['\"`]?(?:[,;)]|\.?$|\. )", re.I
)

Setting = TypeVar("Setting")


class Unfit(ValueError):
    """A value that its argument's schema does not allow."""


@dataclass(frozen=True, eq=False)
class Argument:
    """One value of a call. A field of a nested object is an argument of its own, named like `address.city`.

    declared: its part of the schema as written, which values are validated against.
    schema: the same with references and "or null" folded in.
    must_appear: the call is invalid without it. It may still have a default, as in strict schemas.
    """

    tool: Tool
    path: tuple[str, ...]
    declared: Schema | bool
    schema: Schema
    nullable: bool
    must_appear: bool

    @cached_property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def description(self) -> str:
        return str(self.schema.get("description", ""))

    @property
    def item_or_self(self) -> "Argument":
        """What describes one value: the item of a list, or else the argument itself."""
        return self.item if self.schema.get("type") == "array" else self

    @cached_property
    def choices(self) -> tuple[Any, ...]:
        """Every value it can take, or nothing if they cannot be listed."""
        if self.schema.get("type") == "boolean" and "enum" not in self.schema:
            return (True, False)
        listed = {value_key(value): value for value in self.schema.get("enum", ()) if value is not None}
        return tuple(listed.values())

    @cached_property
    def default(self) -> Any:
        """What the tool takes it to be when nobody says, or `None`."""
        if "default" in self.schema:
            return self.schema["default"]
        if not self.must_appear and (stated := _STATED_DEFAULT.search(self.description)):
            with suppress(Unfit):
                return self.fit(stated[1])
        return None

    @cached_property
    def is_needed(self) -> bool:
        """Whether the call cannot be made until somebody supplies it."""
        return self.must_appear and not self.nullable and not self.allows(self.default)

    @cached_property
    def outcomes(self) -> tuple[Any, ...]:
        """Its choices and, if its default is none of them, `None` for leaving it out."""
        can_be_left_out = self.choices and not self.is_needed and self.outcome(None) is None
        return (*self.choices, None) if can_be_left_out else self.choices

    def outcome(self, value: Any) -> Any:
        """Return a value with every way of saying "the default" made the same."""
        if not self.is_default(value):
            return value
        return self.default if self.allows(self.default) else None

    def code(self, value: Any) -> int:
        """Return the place of a value among `outcomes`, or raise `Unfit`."""
        outcome = self.outcome(value if self.is_default(value) else self.fit(value))
        return self._code_by_key[value_key(outcome)]

    @cached_property
    def _code_by_key(self) -> dict[Hashable, int]:
        return {value_key(outcome): code for code, outcome in enumerate(self.outcomes)}

    @cached_property
    def item(self) -> "Argument":
        """What each item of a list is."""
        items = self.schema.get("items", True)
        described = {"description": self.description} | (items if isinstance(items, dict) else {})
        return _argument(self.tool, self.path, described, must_appear=True)

    def field(self, key: str) -> "Argument":
        """Return one field of an object."""
        if key in self._fields:
            return self._fields[key]
        return _argument(self.tool, (*self.path, key), self.schema.get("additionalProperties", True), False)

    def takes(self, key: str) -> bool:
        """Return whether an object may have a field of this name."""
        return key in self._fields or self.tool.takes(self.schema, key)

    @cached_property
    def form(self) -> Schema:
        """What an answer for it must be, without the words that were written for a model."""
        return {key: each for key, each in self.schema.items() if key not in _NOT_ON_A_FORM}

    def setting_in(self, by_name: Mapping[str, Setting]) -> Setting | None:
        """Return what is set for it, or else for the nearest object that holds it."""
        names = (".".join(self.path[:length]) for length in range(len(self.path), 0, -1))
        return next((by_name[name] for name in names if name in by_name), None)

    def masked(self, value: Any) -> Any:
        """Return a value of this argument with its secrets hidden."""
        return _at(masked(_wrapped(self.path, value), self.tool.schema), self.path)

    def secrets_in(self, value: Any) -> list[str]:
        return secrets_in(_wrapped(self.path, value), self.tool.schema)

    def is_default(self, value: Any) -> bool:
        """Return whether passing `value` says no more than leaving the argument out."""
        if self.is_needed:
            return False
        is_blank = value in ("", [], {}) and not self.default
        return value is None or is_blank or value_key(value) == value_key(self.default)

    def allows(self, value: Any) -> bool:
        if value is None:
            return self.nullable
        if isinstance(value, float) and not math.isfinite(value):
            return False
        return plainly_fits(self.declared, value) or bool(self._validator.is_valid(value))

    def fault(self, value: Any) -> str:
        """Return the rule that a value breaks, without the value."""
        return first_fault(self._validator, value) or "it cannot be null"

    def fit(self, value: Any) -> Any:
        """Return `value` as the schema spells it, such as 2 for "2" or "economy" for "Economy", or raise `Unfit`."""
        for spelling in self._spellings(value):
            if self.allows(spelling):
                return spelling
        raise Unfit(self.name)

    def _spellings(self, value: Any) -> Iterator[Any]:
        kind = self.schema.get("type")
        if kind == "integer" and isinstance(value, float) and value.is_integer():
            value = int(value)
        yield value
        if value is None:
            return
        if (key := loose_key(value)) in self._choice_by_spelling:
            yield self._choice_by_spelling[key]
        with suppress(pydantic.ValidationError, Unfit):
            if kind in ("array", "object") and isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
                yield from self._spellings(_JSON.validate_json(value))  # some models quote a list
            elif kind == "array":
                yield [self.item.fit(item) for item in (value if isinstance(value, list) else [value])]
            elif kind == "string" and not isinstance(value, bool | list | dict):
                yield str(value).strip()
            elif isinstance(kind, str) and kind in _SCALARS and not isinstance(value, bool):
                yield _parser(kind).validate_python(value)

    @cached_property
    def _choice_by_spelling(self) -> dict[Hashable, Any]:
        spelt = {loose_key(choice): choice for choice in self.choices}
        return spelt if len(spelt) == len(self.choices) else {}

    @cached_property
    def _validator(self) -> Any:
        return self.tool.validator.evolve(schema=self.declared)

    @cached_property
    def _fields(self) -> dict[str, "Argument"]:
        required = self.schema.get("required", ())
        declared = dict.fromkeys(required, True) | self.schema.get("properties", {})
        return {key: _argument(self.tool, (*self.path, key), part, key in required) for key, part in declared.items()}


def _argument(tool: Tool, path: tuple[str, ...], declared: Schema | bool, must_appear: bool) -> Argument:
    schema, nullable = tool.resolve(declared)
    return Argument(tool, path, declared, schema, nullable, must_appear)


def whole_call(tool: Tool) -> Argument:
    """Return the object that holds all of a tool's arguments."""
    return _argument(tool, (), tool.schema, must_appear=True)


def flatten(call: Argument, proposed: Mapping[str, Any], *, into_options: bool = False) -> dict[Argument, Any]:
    """Return each argument with the value proposed for it, or `None`.

    An optional object that was left out stays one argument, so nothing inside it is asked for, unless `into_options`.
    Names that the schema does not take are left out: `unknown_names` lists them.
    """
    if len(call.path) > MAX_NESTING:
        raise InputError(f"The arguments of {call.tool.name!r} are nested more than {MAX_NESTING} deep. Flatten them.")
    flat: dict[Argument, Any] = {}
    for key in {**call._fields, **dict.fromkeys(filter(call.takes, proposed))}:
        argument, value = call.field(key), proposed.get(key)
        given = value if isinstance(value, dict) and not argument.is_default(value) else None
        if argument.schema.get("properties") and (given is not None or argument.is_needed or into_options):
            flat |= flatten(argument, given or {}, into_options=into_options and len(argument.path) < 2)
        else:
            flat[argument] = value
        if len(flat) > MAX_ARGUMENTS:
            raise InputError(f"{call.tool.name!r} has more than {MAX_ARGUMENTS:,} arguments. Split the tool.")
    return flat


def unknown_names(call: Argument, proposed: Mapping[str, Any]) -> Iterator[str]:
    """Yield the dotted name of each value that the tool has no place for."""
    for key, value in proposed.items():
        if not call.takes(key):
            yield ".".join((*call.path, key))
        elif isinstance(value, dict) and call.field(key).schema.get("properties"):
            yield from unknown_names(call.field(key), value)


def read_proposal(proposed: Any) -> dict[str, Any] | None:
    """Return a model's arguments as JSON data, or `None` if they are text that is no JSON object."""
    if isinstance(proposed, str | bytes):
        try:
            proposed = json.loads(proposed.strip() or "{}")
        except (ValueError, RecursionError):
            return None
        if not isinstance(proposed, dict | None):
            return None
    arguments = {} if proposed is None else plain(proposed)
    if not isinstance(arguments, dict):
        raise InputError(f"The proposed arguments are a {type(proposed).__name__}. Give a mapping, or its JSON text.")
    level, count, depth = list(arguments.values()), 0, 0
    while level and (count := count + len(level)) <= MAX_PROPOSAL_VALUES and (depth := depth + 1) <= MAX_NESTING:
        nested = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        level = [item for items in nested for item in items]
    if level:
        raise InputError(f"A call holds at most {MAX_PROPOSAL_VALUES:,} values, nested 32 deep. Split this one.")
    text = json.dumps(arguments, ensure_ascii=False)
    mended = well_formed(text)
    return arguments if mended == text else dict(json.loads(mended))


def dotted(values: Mapping[str, Any], names: Collection[str], prefix: str = "") -> dict[str, Any]:
    """Return nested values by the names that a gate gives them, such as `address.city`."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        name = f"{prefix}{key}"
        is_nested = isinstance(value, Mapping) and any(each.startswith(f"{name}.") for each in names)
        flat |= dotted(value, names, f"{name}.") if is_nested else {name: value}
    return flat


def nest(arguments: Mapping[Argument, Any], passed: Mapping[str, Any]) -> dict[str, Any]:
    """Return the call that has these values. `None` means the default; `passed` is what the model itself wrote."""
    call: dict[str, Any] = {}
    for argument, value in arguments.items():
        holder, written = call, passed
        for key in argument.path[:-1]:
            holder, written = holder.setdefault(key, {}), written.get(key)  # type: ignore[assignment]
            written = written if isinstance(written, dict) else {}
        key = argument.path[-1]
        if value is not None:
            holder[key] = copy.deepcopy(value)
        elif key in written and argument.is_default(written[key]) and argument.allows(written[key]):
            holder[key] = copy.deepcopy(written[key])
        elif (argument.must_appear or key in written) and argument.allows(argument.default):
            holder[key] = copy.deepcopy(argument.default)
    return call


def dotted_value(values: Mapping[str, Any], name: str) -> Any:
    """Return the value called `address.city` from a flat mapping or a nested call, or `None`."""
    value: Any = values.get(name)
    if value is None and "." in name:
        value = values
        for key in name.split("."):
            value = value.get(key) if isinstance(value, Mapping) else None
    return value


def _wrapped(path: tuple[str, ...], value: Any) -> Any:
    return {path[0]: _wrapped(path[1:], value)} if path else value


def _at(value: Any, path: tuple[str, ...]) -> Any:
    return _at(value[path[0]], path[1:]) if path and isinstance(value, dict) else value


def plain(value: Any) -> Any:
    """Return a value as plain JSON data: dates as text, tuples as lists, numpy's numbers as Python's."""
    try:
        return to_jsonable_python(value, inf_nan_mode="null", fallback=lambda other: other.tolist())
    except (ValueError, AttributeError, RecursionError):
        raise InputError(f"A {type(value).__name__} holds something that is not JSON data. Pass JSON values.") from None


def loose_key(value: Any) -> Hashable:
    return re.sub(r"[\s_]+", " ", str(value)).strip().casefold()


@cache
def _parser(kind: str) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(_SCALARS[kind])
