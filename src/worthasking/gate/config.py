"""A gate's settings, checked once and then frozen, and the prices that its decisions are made with."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from worthasking.check.arguments import Argument
from worthasking.check.effects import call_only_reads
from worthasking.check.findings import SHAPES, Kind
from worthasking.conversation.tools import Tool
from worthasking.core.actions import checked_amount
from worthasking.core.steps import Ask
from worthasking.errors import InputError, unknown_name
from worthasking.gate.judge import Judge
from worthasking.gate.lookups import BoundLookup
from worthasking.gate.past_calls import PastCalls
from worthasking.gate.profile import Profile
from worthasking.gate.records import RecordTable
from worthasking.gate.rules import Rules
from worthasking.lazy import cached_property

# One scale, on which a question to the user costs 24.
WRITE_STAKE = 500.0
READ_STAKE = 250.0
MODEL_TURN_COST = 20.0
JUDGE_COST = 6.0
FURTHER_QUESTION_COST = 4.0

Wording = Mapping[str, str] | Callable[[Ask], str | None]


class _Word(StrEnum):
    """An enum that shows as its text in a list or a tuple too."""

    __repr__ = str.__repr__


class Remedy(_Word):
    RUN = "run"
    LOOK_UP = "look up"
    JUDGE = "judge"
    RETURN = "return"
    ASK = "ask"


class Ending(_Word):
    """What became of a call. One whose remedy is to `RETURN` it to the model ends as `RETURNED`."""

    RAN = "ran"
    STARTED_BEFORE = "repeated"
    RETURNED = "abstained"
    REFUSED = "refused"


@dataclass(frozen=True, eq=False)
class Config:
    """`call` is the object that holds the tool's arguments. `for_call` sets `only_reads`, and `Gate` has the rest."""

    call: Argument
    if_wrong: float | Mapping[str, float] | None = None
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    wording: Wording | None = None
    lookups: Mapping[str, BoundLookup] = field(default_factory=dict)
    records: RecordTable | None = None
    past_calls: PastCalls | None = None
    judge: Judge | None = None
    profile: Profile | None = None
    rules: Rules = field(default_factory=Rules)
    only_reads: bool = False

    @property
    def tool(self) -> Tool:
        return self.call.tool

    def for_call(self, arguments: Mapping[str, Any]) -> "Config":
        only_reads = call_only_reads(self.tool, arguments)
        return self if only_reads == self.only_reads else replace(self, only_reads=only_reads)

    @cached_property
    def all_lookups(self) -> dict[str, BoundLookup]:
        return {**(self.records.lookups if self.records else {}), **self.lookups}

    def check(self, names: Collection[str]) -> None:
        """Refuse a setting for an argument that the tool lacks, which would otherwise be ignored."""
        self.rules.check(self.call)
        for setting in ("if_wrong", "kinds", "wording") if names else ():
            for name in given if isinstance(given := getattr(self, setting), Mapping) else ():
                if name not in names:
                    raise unknown_name(f"argument for `{setting}` called", name, names)
        if isinstance(self.if_wrong, Mapping):
            for name, cost in self.if_wrong.items():
                checked_amount(cost, f"if_wrong[{name!r}]")
        elif self.if_wrong is not None:
            checked_amount(self.if_wrong, "if_wrong")
        if not isinstance(self.kinds, Mapping):
            raise InputError("`kinds` maps an argument's name to 'reference', 'decision' or 'own'.")
        for kind in self.kinds.values():
            if kind not in SHAPES:
                raise unknown_name("kind of value called", kind, SHAPES)
        if not (isinstance(self.wording, Mapping | None) or callable(self.wording)):
            raise InputError("`wording` maps an argument's name to its question, or is a function of an `Ask`.")

    def is_priced(self, argument: Argument) -> bool:
        """Return whether `if_wrong` names this very argument."""
        return isinstance(self.if_wrong, Mapping) and argument.name in self.if_wrong

    def stake_of(self, argument: Argument) -> float:
        given = argument.setting_in(self.if_wrong) if isinstance(self.if_wrong, Mapping) else self.if_wrong
        return float(given if given is not None else READ_STAKE if self.only_reads else WRITE_STAKE)
