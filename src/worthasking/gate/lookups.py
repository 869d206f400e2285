"""Functions that can find an argument's value, so that nobody has to be asked."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from worthasking.callbacks import then
from worthasking.check.arguments import dotted_value, plain
from worthasking.core.actions import checked_amount
from worthasking.errors import InputError, unknown_name


@dataclass(frozen=True)
class Lookup:
    """A function, sync or async, that returns an argument's value, or `None` if it finds nothing.

    It is passed the other arguments that its parameters name, once they are settled. Any other parameter with no
    default, and `**kwargs`, gets all the arguments that are settled so far.

    cost: in tokens, on the scale where a question costs 24.
    reliability: how often a value that it returns is right.
    """

    function: Callable[..., Any]
    _: KW_ONLY
    cost: float = 2.0
    reliability: float = 1.0
    kind: Literal["retrieve", "tool"] = "retrieve"

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"A look-up is a function, not {self.function!r:.60}. For a fixed value, use a lambda.")
        checked_amount(self.cost, "The cost of a look-up")
        checked_amount(self.reliability, "The reliability of a look-up", most=1)


Lookups = Mapping[Any, Lookup | Callable[..., Any] | Sequence[Lookup | Callable[..., Any]]]


@dataclass(frozen=True)
class BoundLookup:
    """A look-up tied to a tool: it reports the arguments in `finds`, and cannot run before those in `needs`.

    wanted: those of them that one call has no source for. is_record: it reads a row of `records=`.
    """

    lookup: Lookup
    finds: tuple[str, ...]
    needs: tuple[str, ...]
    parameters: tuple[inspect.Parameter, ...] = ()
    wanted: tuple[str, ...] = ()
    is_record: bool = False

    def reports(self, name: str) -> bool:
        return any(name == each or name.startswith(f"{each}.") for each in self.finds)

    def run(self, settled: Mapping[str, Any], names: Collection[str]) -> Any:
        """Return what it finds for `wanted`, taking an object apart if its fields are wanted. It may be awaitable."""

        def fields_of(result: Any) -> Any:
            whole = {self.finds[0]: result} if len(self.finds) == 1 and not self.is_record else result
            return {name: dotted_value(plain(whole or {}), name) for name in self.wanted}

        result = self._call(settled, names)
        if set(self.wanted) <= set(self.finds) and not self.is_record:
            return result
        return then(result, fields_of)

    def _call(self, settled: Mapping[str, Any], names: Collection[str]) -> Any:
        in_order = []
        by_name: dict[str, Any] = {}
        for each in self.parameters:
            if each.kind is each.VAR_KEYWORD:
                by_name = {**settled, **by_name}
            elif each.kind is each.POSITIONAL_ONLY and each.default is each.empty:
                in_order.append(settled.get(each.name) if each.name in names else dict(settled))
            elif each.name in settled or each.name in self.needs:
                by_name[each.name] = settled.get(each.name)
            elif each.default is each.empty and each.kind is not each.VAR_POSITIONAL:
                by_name[each.name] = None if each.name in names else dict(settled)
        return self.lookup.function(*in_order, **by_name)


def bind_lookups(lookups: Lookups, names: Collection[str]) -> dict[str, BoundLookup]:
    """Return the look-ups by the names of their actions: `lookup:origin`, then `lookup2:origin`."""
    if not isinstance(lookups, Mapping):
        raise InputError("`lookups` maps each argument's name to a function that finds its value.")
    bound = {}
    for key, given in lookups.items():
        finds = key if isinstance(key, tuple) else (key,)
        for name in finds:
            if name not in names:
                raise unknown_name("argument to look up called", name, names)
        for number, each in enumerate(
            given if isinstance(given, Sequence) and not isinstance(given, str) else [given], 1
        ):
            lookup = each if isinstance(each, Lookup) else Lookup(each)
            try:
                parameters = tuple(inspect.signature(lookup.function).parameters.values())
            except ValueError:  # some built-in functions have none to show
                parameters = ()
            needs = tuple(
                p.name for p in parameters if p.name in names and p.name not in finds and p.default is p.empty
            )
            bound[f"lookup{number if number > 1 else ''}:{','.join(finds)}"] = BoundLookup(
                lookup, finds, needs, parameters
            )
    return bound
