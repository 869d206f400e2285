"""The errors that this package raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

_NAMES_SHOWN = 12


class InputError(ValueError):
    """Something the caller supplied cannot be used. The message names the cause and the remedy."""


def unknown_name(kind: str, name: object, known: Iterable[object]) -> InputError:
    """Return the error for a `name` that is none of the `known` ones, suggesting the nearest."""
    names = [str(each) for each in islice(known, 5_000)]
    near = get_close_matches(str(name)[:200], names, n=1)
    shown = ", ".join(map(repr, names[:_NAMES_SHOWN])) + (", …" if len(names) > _NAMES_SHOWN else "")
    hint = f"Did you mean {near[0]!r}? " if near else ""
    remedy = f"Choose from {shown}." if names else "There are none to choose from."
    return InputError(f"There is no {kind} {name!r:.200}. {hint}{remedy}")


def describe_invalid(error: "ValidationError") -> str:
    """Return the first fault that pydantic found, with its place."""
    fault = error.errors(include_url=False)[0]
    place = ".".join(str(part) for part in fault["loc"])
    return f"{place:.200}: {fault['msg']}" if place else fault["msg"]
