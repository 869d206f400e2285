"""Limits on spending and pace that hold with calls in flight."""

import asyncio
import math
import time
from dataclasses import dataclass, replace

from worthasking.errors import InputError
from worthasking.models import Model, Reply, Request
from worthasking.runs.store import Store
from worthasking.runs.tally import dollars_text

MAX_CONCURRENCY = 256


@dataclass(frozen=True)
class Limits:
    """`max_dollars` and `max_tokens` cover a run over all its sittings. `None` is no limit."""

    max_dollars: float | None = None
    max_tokens: int | None = None
    concurrency: int = 8
    calls_per_minute: float | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.concurrency <= MAX_CONCURRENCY:
            raise InputError(f"The concurrency is {self.concurrency}. Choose from 1 to {MAX_CONCURRENCY}.")
        if not all(0 <= (limit or 0) < 2**62 for limit in (self.max_dollars, self.max_tokens)):
            raise InputError("A limit on cost or tokens must be a finite number, 0 or more.")
        if self.calls_per_minute is not None and not self.calls_per_minute > 0:
            raise InputError("The rate limit must be above 0 calls a minute.")


class BudgetSpent(Exception):
    """Another call could pass a limit."""


@dataclass(frozen=True)
class Hold:
    model: Model
    tokens: int
    dollars: float


class Budget:
    """Charges each attempt the most that it can cost before it is sent, and gives back what it did not use."""

    def __init__(self, store: Store, run: str, limits: Limits) -> None:
        self._store, self._run, self._limits = store, run, limits
        self._holds = 0
        self._settled = asyncio.Event()
        self._pacing = asyncio.Lock()
        self._last_start = -math.inf
        self._longest_output: dict[Model, int] = {}

    async def hold(self, model: Model, request: Request) -> Hold:
        usage = model.most_usage(request)
        # Some servers pass the cap, or leave reasoning outside it.
        usage = replace(usage, output_tokens=max(usage.output_tokens, self._longest_output.get(model, 0)))
        hold, limits = Hold(model, usage.total_tokens, model.dollars(usage) or 0.0), self._limits
        while not self._store.charge(self._run, hold.tokens, hold.dollars, limits.max_tokens, limits.max_dollars):
            if not self._holds:
                raise BudgetSpent(self._why_not(hold))
            self._settled.clear()
            await self._settled.wait()
        self._holds += 1
        return hold

    def settle(self, hold: Hold, reply: Reply | None = None, *, may_be_billed: bool = True) -> None:
        """Replace a hold with the real charge. A charge that is unknown stays at its most."""
        tokens, dollars = (hold.tokens, hold.dollars) if may_be_billed else (0, 0.0)
        if reply and reply.usage:
            tokens = reply.usage.total_tokens
            self._longest_output[hold.model] = max(reply.usage.output_tokens, self._longest_output.get(hold.model, 0))
        if reply and reply.dollars is not None:
            dollars = reply.dollars
        self._holds -= 1
        self._settled.set()
        self._store.charge(self._run, tokens - hold.tokens, dollars - hold.dollars)

    async def pace(self) -> None:
        """Wait until the rate limit allows one more attempt."""
        if self._limits.calls_per_minute:
            async with self._pacing:
                await asyncio.sleep(max(0.0, self._last_start + 60 / self._limits.calls_per_minute - time.monotonic()))
                self._last_start = time.monotonic()

    def _why_not(self, hold: Hold) -> str:
        tokens, dollars = self._store.charged(self._run)
        if (max_tokens := self._limits.max_tokens) is not None and tokens + hold.tokens > max_tokens:
            option, limit, spent, most = "--max-tokens", f"{max_tokens:,}", f"{tokens:,}", f"{hold.tokens:,}"
        else:
            option, (limit, spent, most) = (
                "--max-cost",
                map(dollars_text, (self._limits.max_dollars, dollars, hold.dollars)),
            )
        return (
            f"The budget is reached: {spent} counts against {option} {limit}, and the next call could take {most}. "
            f"Raise {option} to go on."
        )
