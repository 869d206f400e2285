"""What can be found out about a value, and the names that the fitted weights know it by."""

from dataclasses import dataclass
from typing import Any

from worthasking.gate.arguments import Argument
from worthasking.gate.kinds import KIND_OF
from worthasking.language import Field, word_set

SOURCED = word_set("said paraphrased agreed confirmed found given derived joined reused")
"""It has a source: the user, a result, the system prompt, or a step from those."""
LACKING = word_set("absent partial scattered blank unread missing")
"""Nothing speaks for it, and nothing against."""
DEFAULTS = frozenset({"default", "default written"})
PROSE = word_set("text message code query")
"""The shapes in which no value of the user's is looked for."""


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Where one value came from. It holds facts, and no verdict.

    status: the main fact, such as "said", "absent" or "contradicted". traits: lesser ones, such as "one word".
    circumstances: what is true of the argument or the call whatever its value, such as "optional" or "read".
    why: the same as a sentence. message, quote: where its source, or what speaks against it, stands.
    offered, excluded: values that the user spoke for, and against.
    """

    shape: str = ""
    status: str
    why: str
    traits: tuple[str, ...] = ()
    circumstances: tuple[str, ...] = ()
    message: int | None = None
    quote: str = ""
    offered: tuple[Any, ...] = ()
    excluded: tuple[Any, ...] = ()

    @property
    def features(self) -> tuple[str, ...]:
        """From the particular to the general, so that a rare shape borrows from its kind, and that from all."""
        main, of_kind = f"{self.shape}: {self.status}", f"{KIND_OF[self.shape]}: {self.status}"
        if self.status in SOURCED:  # a source is a source, whatever else is true of the call
            return main, of_kind, self.status
        crossed = [f"{each}, {it}" for it in self.traits + self.circumstances for each in (main, of_kind)]
        return main, of_kind, self.status, *crossed, *(f"any, {each}" for each in self.circumstances)


OWN_WORK = Evidence(status="own", why="it is the model's own work")


@dataclass(eq=False)
class Leaf:
    """One scalar of a call: an argument, an item of a list, or a field of such an item. `value` is `None` if left out.

    owner: the argument of the call that it is part of. field: how the reader of English looks for it.
    """

    argument: Argument
    owner: Argument
    value: Any
    shape: str
    field: Field

    @property
    def name(self) -> str:
        return self.argument.path[-1]
