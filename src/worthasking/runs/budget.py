"""Limits on spending and pace that hold with calls in flight."""

import asyncio
import math
import time
from collections import Counter
from dataclasses import dataclass, replace

from worthasking.errors import InputError
from worthasking.models import Model, Reply, Request, Usage
from worthasking.runs.store import Store
from worthasking.runs.tally import count_text, dollars_text

MAX_CONCURRENCY = 256


@dataclass(frozen=True)
class Limits:
    """Limits on a run. `max_dollars` and `max_tokens` include what it spent before a resume. `None` is no limit."""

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
    """What is set aside for one attempt."""

    model: Model
    usage: Usage
    dollars: float


class Budget:
    """Charges each attempt the most that it can cost before it is sent, and gives back what it did not use."""

    def __init__(self, store: Store, run: str, limits: Limits) -> None:
        self._store, self._run, self._limits = store, run, limits
        self._holds: Counter[Model] = Counter()
        self._settled = asyncio.Event()
        self._pacing = asyncio.Lock()
        self._last_start = -math.inf
        self._longest_output: dict[Model, int] = {}
        self._markups: dict[Model, float] = {}
        """The most that a reply has cost, over its list price. An account's tier or a router can raise the price."""

    async def hold(self, model: Model, request: Request) -> Hold:
        limits = self._limits
        while True:
            hold = self._most(model, request)
            # Under a limit on cost, a model's first call goes alone, to show what it is really charged.
            is_early = limits.max_dollars is not None and model not in self._markups and self._holds[model]
            most = (hold.usage.total_tokens, hold.dollars)
            if not is_early and self._store.charge(self._run, *most, limits.max_tokens, limits.max_dollars):
                self._holds[model] += 1
                return hold
            if not self._holds.total():
                raise BudgetSpent(self._why_not(hold))
            self._settled.clear()
            await self._settled.wait()

    def settle(self, hold: Hold, reply: Reply | None = None, *, may_be_billed: bool = True) -> None:
        """Replace a hold with the real charge. A charge that is unknown stays at its most."""
        model = hold.model
        tokens, dollars = (hold.usage.total_tokens, hold.dollars) if may_be_billed else (0, 0.0)
        if reply and reply.usage == Usage(0, 0):  # a filter declined the prompt, which Azure bills and does not report
            tokens, dollars = hold.usage.input_tokens, model.dollars(Usage(hold.usage.input_tokens, 0)) or 0.0
        elif reply:
            tokens = reply.usage.total_tokens if reply.usage else tokens
            dollars = dollars if reply.dollars is None else reply.dollars
            self._learn(model, reply)
        self._holds[model] -= 1
        self._settled.set()
        self._store.charge(self._run, tokens - hold.usage.total_tokens, dollars - hold.dollars)

    def _most(self, model: Model, request: Request) -> Hold:
        usage = model.most_usage(request)
        # Some servers pass the cap, or leave reasoning outside it.
        usage = replace(usage, output_tokens=max(usage.output_tokens, self._longest_output.get(model, 0)))
        return Hold(model, usage, (model.dollars(usage) or 0.0) * self._markups.get(model, 1.0))

    def _learn(self, model: Model, reply: Reply) -> None:
        markup = 1.0
        if reply.usage:
            self._longest_output[model] = max(reply.usage.output_tokens, self._longest_output.get(model, 0))
            if reply.dollars and (listed := model.dollars(reply.usage)):
                markup = reply.dollars / listed
        self._markups[model] = max(markup, self._markups.get(model, 1.0))

    async def pace(self) -> None:
        """Wait until the rate limit allows one more attempt."""
        if self._limits.calls_per_minute:
            async with self._pacing:
                await asyncio.sleep(max(0.0, self._last_start + 60 / self._limits.calls_per_minute - time.monotonic()))
                self._last_start = time.monotonic()

    def _why_not(self, hold: Hold) -> str:
        tokens, dollars = self._store.charged(self._run)
        if (max_tokens := self._limits.max_tokens) is not None and tokens + hold.usage.total_tokens > max_tokens:
            option, figures = "--max-tokens", map(count_text, (tokens, max_tokens, hold.usage.total_tokens))
        else:
            option, figures = "--max-cost", map(dollars_text, (dollars, self._limits.max_dollars, hold.dollars))
        spent, limit, most = figures
        return (
            f"The budget is reached: {spent} counts against {option} {limit}, and the next call could take {most}. "
            f"Raise {option} to go on."
        )
