"""What goes to a model and what comes back, the same for every provider."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Outcome = Literal["answered", "cut_off", "refused", "empty", "unusable", "failed", "not_sent"]

_OBJECT_START = re.compile(r'\{\s*"')
_MAX_OBJECT_STARTS = 200
_SEARCHED_CHARACTERS = 100_000


@dataclass(frozen=True)
class FunctionCall:
    """A model's call to a tool. `arguments` is the model's own text where that is not JSON."""

    id: str
    name: str
    arguments: Any


@dataclass(frozen=True)
class FunctionResult:
    """What a model is told of its call."""

    call: FunctionCall
    text: str


@dataclass(frozen=True)
class Request:
    """One call.

    turns: the user's message, or a conversation that alternates user, model, user and ends with the user. Where the
        model called tools, its turn is the `Reply`, which carries reasoning that the provider wants back, and the
        next turn is a `FunctionResult` for each call.
    tools: each has a `name`, perhaps a `description` and, under `parameters`, a JSON Schema.
    schema: the JSON Schema of the reply, enforced where the provider can. Every provider takes a `closed_object`.
    temperature: sent only to a model that takes one.
    typical_output_tokens: what a dry run expects of the reply. It is not sent.
    cap_factor: how many times the model's output cap the reply may take.
    """

    turns: "str | Sequence[str | Reply | Sequence[FunctionResult]]"
    system: str = ""
    schema: Mapping[str, Any] | None = None
    temperature: float = 0.0
    typical_output_tokens: int = 200
    tools: Sequence[Mapping[str, Any]] = ()
    cap_factor: int = 1

    def texts(self) -> Iterator[str]:
        """Yield all that the model reads, to count its tokens."""
        yield self.system
        for turn in [self.turns] if isinstance(self.turns, str) else self.turns:
            if isinstance(turn, str):
                yield turn
            elif isinstance(turn, Reply):
                yield turn.text + "".join(json.dumps([call.name, call.arguments]) for call in turn.tool_calls)
            else:
                yield from (result.text for result in turn)
        yield from map(json.dumps, [self.schema or "", *self.tools])


@dataclass(frozen=True)
class Usage:
    """Billed tokens. The cached ones are part of the input, and reasoning is part of the output."""

    input_tokens: int
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens


@dataclass(frozen=True)
class Reply:
    """How a call ended. Only `answered` has text or tool calls, so nothing else can reach a scorer.

    | outcome | means | billed |
    | --- | --- | --- |
    | `answered` | the model finished its text or its tool calls | yes |
    | `cut_off` | it reached the output cap | yes |
    | `refused` | the model or a filter declined | yes |
    | `empty` | it finished with no text | yes |
    | `unusable` | the provider ended it for a reason that is not known to be normal | yes |
    | `failed` | no reply came, after any retries | perhaps |
    | `not_sent` | the run had stopped, or is a dry run | no |

    detail: the provider's stop reason, or the error.
    model: the name in the reply, which need not be the one asked for.
    usage, dollars: `None` where unknown.
    sent, received: the bodies as they crossed the wire.
    """

    outcome: Outcome
    text: str = ""
    detail: str = ""
    model: str | None = None
    usage: Usage | None = None
    dollars: float | None = None
    sent: Mapping[str, Any] = field(default_factory=dict, repr=False)
    received: Mapping[str, Any] = field(default_factory=dict, repr=False)
    tool_calls: tuple[FunctionCall, ...] = ()

    @property
    def answered(self) -> bool:
        return self.outcome == "answered"

    @property
    def arrived(self) -> bool:
        return self.outcome not in ("failed", "not_sent")


def closed_object(**properties: Any) -> dict[str, Any]:
    """Return the JSON Schema of an object that has all of these properties and no other."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """Yield the outermost JSON objects in a model's text, whatever fences or sentences surround them."""
    decoder, text, position = json.JSONDecoder(), text[-_SEARCHED_CHARACTERS:], 0
    for _ in range(_MAX_OBJECT_STARTS):
        if not (start := _OBJECT_START.search(text, position)):
            return
        try:
            found, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            position = start.start() + 1
        else:
            yield found
