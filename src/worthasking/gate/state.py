"""The state of one call while it is in the gate. `saved.py` stores it."""

from typing import Any, Literal

import pydantic

from worthasking.check.findings import Finding


class SavedLookup(pydantic.BaseModel):
    finds: tuple[str, ...]
    needs: tuple[str, ...]
    cost: float
    reliability: float
    kind: Literal["retrieve", "tool"]


class SavedSetup(pydantic.BaseModel):
    """The gate's settings, so that a report needs no gate. Resuming takes them from the gate itself."""

    parameters: dict[str, Any]
    only_reads: bool = False
    usual_price: float | None
    prices: dict[str, float]
    lookups: dict[str, SavedLookup]


class CallState(pydantic.BaseModel):
    """All that is particular to one call. With the gate's own settings, it gives the same task in any process.

    call_id: the vendor's. objections: why the call cannot run whatever its values are. fault: the same, for the model.
    times_held: how often this very call was held before. turn: the digest that ties a note to the user's turn.
    may_ask: the user can be put a question. can_look_up: the model has been getting results from its tools.
    findable: the arguments that another of the agent's tools can find.
    hints: for each argument, listed values that are likelier than the rest, each with a weight.
    utc_offset: what a time that the user gives is counted in, such as "-05:00".
    replies: the user's own words, for the model. amendment: a reviewer's last word on the whole call.
    hidden: the findings of the model's secret values, without those values.
    ruling: what the rules in `rule_names`, or the user whom they asked, said of the values whose digest is `ruled`.
    """

    version: Literal[1, 2, 3] = 3
    id: str
    call_id: str | None = None
    tool: str
    schema_digest: str
    proposed: dict[str, Any]
    findings: list[Finding]
    objections: list[Finding] = []
    fault: str = ""
    times_held: int = 0
    turn: str = ""
    may_ask: bool = True
    can_look_up: bool = False
    findable: list[str] = []
    hints: dict[str, list[tuple[Any, float]]] = {}
    utc_offset: str = ""
    replies: list[str] = []
    amendment: dict[str, Any] | None = None
    hidden: list[Finding] = []
    ruling: Finding | None = None
    ruled: str = ""
    rule_names: list[str] = []
    uses_records: bool = False
    uses_judge: bool = False
    has_run: bool = False
    setup: SavedSetup | None = None
