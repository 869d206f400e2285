"""One study's calls: answered from the store where they can be, otherwise bought once."""

import asyncio
import hashlib
import json
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

from worthasking.errors import InputError
from worthasking.files import StrPath
from worthasking.models import Model, ModelError, Reply, Request, Usage
from worthasking.models.catalog import USER_CATALOG_VARIABLE
from worthasking.models.client import Attempt
from worthasking.models.failures import AttemptFailed
from worthasking.runs.budget import Budget, BudgetSpent, Limits
from worthasking.runs.slots import Slots
from worthasking.runs.store import DEFAULT_STORE, RETRIED_OUTCOMES, CallKey, Store
from worthasking.runs.tally import Forecast, Tally

if TYPE_CHECKING:
    import httpx

RESULT_FORMAT = "worthasking-run"
RESULT_VERSION = 1

_CLAIM_POLL_SECONDS = 0.05
_MAX_FAILURES_IN_A_ROW = 10
_NOT_SENT = Reply("not_sent")

StopCause = Literal["budget", "quota", "setup", "failures", "interrupted"]


@dataclass(frozen=True)
class RunStop:
    """Why a run ended before its study did."""

    cause: StopCause
    message: str


class Run:
    """The model calls of one study. Use it as `async with Run(...) as run`.

    `kind`, `settings` (JSON) and the models name the run, so the same ones resume it and share its budget. Replies
    belong to the store: any run that makes the same call gets the stored one.
    """

    def __init__(
        self,
        kind: str,
        settings: Mapping[str, Any],
        models: Sequence[Model],
        *,
        store: StrPath = DEFAULT_STORE,
        limits: Limits | None = None,
        dry_run: bool = False,
    ) -> None:
        self.kind, self.settings, self.models, self.dry_run = kind, dict(settings), tuple(models), dry_run
        self.limits = limits or Limits()
        identity = json.dumps([settings, sorted(model.fingerprint(Request("")) for model in models)], sort_keys=True)
        self.id = f"{kind}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"
        self.notices = [notice for model in models for notice in model.notices()]
        self.stopped: RunStop | None = None
        self.total, self.bought = Tally(), Tally()
        self.scored_as_zero: Counter[str] = Counter()
        """The outcomes in `total` that brought no answer, and that the study holds against whatever it tests."""
        self.lost_attempts = 0
        """Attempts of this process that brought no reply and may have been billed."""
        self.trouble = ""
        """Why the latest attempt failed, until one succeeds."""
        self.steps_done = 0
        self.total_steps: int | None = None
        self.on_progress: Callable[[], None] = lambda: None
        self._store_path = store
        self._forecasts = {model: Forecast(model) for model in models}
        self._counted: dict[CallKey, bool] = {}
        self._zero_outcomes: dict[CallKey, Collection[str]] = {}
        self._purchases: dict[CallKey, asyncio.Task[Reply]] = {}
        self._connections: dict[tuple[Model, int], httpx.AsyncClient] = {}
        self._on_the_wire: set[CallKey] = set()
        self._failures_in_a_row: Counter[Model] = Counter()
        self._errors: dict[str, None] = {}
        for model in models:
            if self.limits.max_dollars is not None and model.dollars(Usage(1, 1)) is None:
                raise InputError(
                    f"No price is known for {model.label}, so --max-cost cannot hold. Use --max-tokens, or give it a "
                    f"price in a file named by {USER_CATALOG_VARIABLE}."
                )

    async def __aenter__(self) -> Self:
        self._store = Store(self._store_path, create=not self.dry_run)
        self._cleanup = AsyncExitStack()
        self._cleanup.callback(self._store.close)
        self._budget = Budget(self._store, self.id, self.limits)
        self._slots = Slots(self.limits.concurrency)
        return self

    async def __aexit__(self, *error: object) -> None:
        async with self._cleanup:
            stopped = self.stopped
            self.stop("interrupted", "The run has ended.")
            await asyncio.gather(*self._purchases.values(), return_exceptions=True)
            self.stopped = stopped

    async def call(
        self, model: Model, request: Request, repeat: int = 0, *, priority: float = 0, zero_if: Collection[str] = ()
    ) -> Reply:
        """Return the reply to `request`. Each `repeat` index is a sample of its own.

        Start as many at once as you like: the limits are applied here, and a higher `priority` goes first. Once the
        run has stopped, and in a dry run, a call that is not in the store comes back as `not_sent`.

        zero_if: the outcomes that the caller scores as 0. They are never tried again, which would hide them.
        """
        key = (model.fingerprint(request), repeat)
        self._zero_outcomes[key] = zero_if
        if key not in self._purchases:
            if reply := self._stored(model, request, key):
                if self.dry_run:
                    self._forecasts[model].stored.add(reply)
                return self._count(key, reply)
            if self.dry_run and key not in self._counted:
                self.expect(model, request)
            if self.dry_run or self.stopped:
                return self._count(key, _NOT_SENT)
            self._purchases[key] = asyncio.create_task(self._buy(model, request, key, priority))
            self._purchases[key].add_done_callback(lambda _: self._purchases.pop(key))
        # Waiting this way leaves the purchase running if the caller is cancelled, so that its reply is still stored.
        await asyncio.wait([purchase := self._purchases[key]])
        return self._count(key, _NOT_SENT if purchase.cancelled() else purchase.result())

    def expect(self, model: Model, request: Request, calls: float = 1) -> None:
        """In a dry run, add calls like `request` that depend on replies not yet seen. `call` counts its own."""
        self._forecasts[model].add(request, calls)

    def advance(self, steps: int = 1) -> None:
        """Move the progress bar towards `total_steps`."""
        self.steps_done += steps
        self.on_progress()

    def stop(self, cause: StopCause, message: str) -> None:
        """Send nothing more. Calls in flight finish and are stored."""
        self.stopped = self.stopped or RunStop(cause, message)
        for key, purchase in self._purchases.items():
            if key not in self._on_the_wire and purchase is not asyncio.current_task():
                purchase.cancel()

    def abandon(self) -> None:
        """Stop without waiting for the calls in flight."""
        self._on_the_wire.clear()
        self.stop("interrupted", "Interrupted.")

    def finish(self, result: Mapping[str, Any]) -> dict[str, Any]:
        """Return a study's `result` with the facts of the run, and save it for `worthasking report`."""
        facts = {"run": self.id, "kind": self.kind, "settings": self.settings, "notices": self.notices}
        if self.dry_run:
            forecasts = [forecast.to_json() for forecast in self._forecasts.values()]
            totals = {
                name: None if None in (parts := [each[name] for each in forecasts]) else sum(parts)
                for name in ("calls", "tokens", "most_tokens", "dollars", "most_dollars")
            }
            return {"dry_run": True, **facts, "stored_calls": self.total.calls, **totals, "models": forecasts}
        document = {
            "format": RESULT_FORMAT,
            "version": RESULT_VERSION,
            **facts,
            "model_names": [model.label for model in self.models],
            "stopped": self.stopped and vars(self.stopped),
            "errors": list(self._errors),
            "total": self.total.to_json(),
            "bought": self.bought.to_json(),
            **({"scored_as_zero": dict(self.scored_as_zero)} if self.scored_as_zero else {}),
            **result,
        }
        self._store.save_result(self.id, document)
        return document

    def _stored(self, model: Model, request: Request, key: CallKey) -> Reply | None:
        if not (stored := self._store.reply(key, set(RETRIED_OUTCOMES).difference(self._zero_outcomes[key]))):
            return None
        reply = model.reread(request, stored)
        return None if reply and stored.answered and reply.outcome in RETRIED_OUTCOMES else reply

    def _count(self, key: CallKey, reply: Reply) -> Reply:
        """Count a call once, and once more if it first failed and has now arrived."""
        if key not in self._counted or (reply.arrived and not self._counted[key]):
            self._counted[key] = reply.arrived
            self.total.add(reply)
            if reply.outcome in self._zero_outcomes[key]:
                self.scored_as_zero[reply.outcome] += 1
            self.on_progress()
        return reply

    def _connection(self, model: Model, slot: int) -> "httpx.AsyncClient":
        """Each slot keeps its own, since the time that one shared pool takes grows with the square of its size."""
        if (model, slot) not in self._connections:
            self._connections[model, slot] = model.connect()
            self._cleanup.push_async_callback(self._connections[model, slot].aclose)
        return self._connections[model, slot]

    async def _buy(self, model: Model, request: Request, key: CallKey, priority: float) -> Reply:
        while True:
            async with self._slots.take(priority) as slot:
                if self._store.claim(key):
                    try:
                        return self._stored(model, request, key) or await self._send(model, request, key, slot)
                    finally:
                        self._store.release(key)
            await asyncio.sleep(_CLAIM_POLL_SECONDS)  # another process is making this very call

    async def _send(self, model: Model, request: Request, key: CallKey, slot: int) -> Reply:
        async def metered(attempt: Attempt) -> Reply:
            hold = await self._budget.hold(model, request)
            reply, may_be_billed = None, False
            try:
                await self._budget.pace()
                self._on_the_wire.add(key)
                may_be_billed = True
                reply = await attempt()
                self._store.add_reply(key, model.url_for(request), model.name, model.rules.api_version, reply)
                asyncio.get_running_loop().run_in_executor(None, self._store.flush)  # the next call need not wait
                self.trouble = ""
                return reply
            except AttemptFailed as failure:
                may_be_billed, self.trouble = failure.may_be_billed, str(failure)
                self.on_progress()
                if self.stopped:
                    raise asyncio.CancelledError from None
                raise
            finally:
                self._on_the_wire.discard(key)
                self.lost_attempts += may_be_billed and reply is None
                self._budget.settle(hold, reply, may_be_billed=may_be_billed)

        try:
            for each in self.models:  # spend nothing on one model while another has no key
                each.check_key()
            reply = await model.send(self._connection(model, slot), request, metered)
        except BudgetSpent as spent:
            self.stop("budget", str(spent))
            return _NOT_SENT
        except ModelError as error:
            self.stop("quota" if error.kind == "quota" else "setup", str(error))
            return _NOT_SENT
        except InputError as error:  # the store failed, so further replies would be lost
            self.stop("setup", str(error))
            raise
        self.bought.add(reply)
        self._note_failure(model, reply)
        return reply

    def _note_failure(self, model: Model, reply: Reply) -> None:
        self._failures_in_a_row[model] = 0 if reply.arrived else self._failures_in_a_row[model] + 1
        if not reply.arrived and len(self._errors) < _MAX_FAILURES_IN_A_ROW:
            self._errors[f"{model.label}: {reply.detail}"] = None
        if self._failures_in_a_row[model] >= _MAX_FAILURES_IN_A_ROW:
            self.stop("failures", f"{_MAX_FAILURES_IN_A_ROW} calls in a row to {model.label} failed.")
