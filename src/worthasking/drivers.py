"""Running an inquiry to its end with callbacks."""

import logging
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from worthasking.callbacks import AsyncCallbackError, Wait, awaited, reject_awaitable, run_sync
from worthasking.core.steps import Abstain, Ask, Commit, Fetch
from worthasking.errors import InputError
from worthasking.inquiry import Inquiry
from worthasking.task import Task

_log = logging.getLogger("worthasking")

Asker = Callable[[Ask], Any]
Fetcher = Callable[[Fetch], Any] | Mapping[str, Callable[[], Any]]
Reader = Callable[..., Any]


def run(
    inquiry: Inquiry | Task, ask: Asker | None = None, fetch: Fetcher | None = None, *, reader: Reader | None = None
) -> Commit | Abstain:
    """Drive an inquiry until it commits or abstains.

    ask: `ask(step)` returns the person's words, or `{variable: value}`. Silence (`None`), a `TimeoutError` or having
        no `ask` at all ends in `Abstain`.
    fetch: `fetch(step)`, or `{action: function of no arguments}`, returns the value or `{variable: value}`. One that
        fails or finds nothing is paid for, and the next best action follows.
    reader: `reader(question, reply, variables)` returns `{variable: Reading}`, for words that the rules cannot read.
    """
    return run_sync(_drive(inquiry, ask, fetch, reader, reject_awaitable))


async def arun(
    inquiry: Inquiry | Task, ask: Asker | None = None, fetch: Fetcher | None = None, *, reader: Reader | None = None
) -> Commit | Abstain:
    """`run`, with callbacks that may be async."""
    return await _drive(inquiry, ask, fetch, reader, awaited)


async def _drive(
    given: Inquiry | Task, ask: Asker | None, fetch: Fetcher | None, reader: Reader | None, wait: Wait
) -> Commit | Abstain:
    inquiry = Inquiry(given) if isinstance(given, Task) else given
    while isinstance(step := inquiry.next(), Ask | Fetch):
        if isinstance(step, Ask):
            await _ask(inquiry, step, ask, reader, wait)
        else:
            await _fetch(inquiry, step, inquiry.fetcher if fetch is None else fetch, wait)
    return step


async def _ask(inquiry: Inquiry, step: Ask, ask: Asker | None, reader: Reader | None, wait: Wait) -> None:
    try:
        answer = None if ask is None else await wait(ask(step))
    except TimeoutError:
        answer = None
    if answer is None:
        inquiry.cancel(f"Nobody answered the question about {', '.join(step.variables)}. Ask before going ahead.")
        return
    if not isinstance(answer, str):
        inquiry.observe(step.id, answer if isinstance(answer, Mapping) else {step.variables[0]: answer})
        return
    readings = inquiry.read(step.id, answer)
    unread = [inquiry.variable(name) for name, reading in readings.items() if reading.kind == "unclear"]
    if reader is not None and unread and answer.strip():
        try:
            inquiry.reply(step.id, answer, {**readings, **await wait(reader(step.text, answer, unread))})
        except AsyncCallbackError:
            raise
        except Exception as error:
            _log.warning("The reader failed with %s, so the rules' reading stands.", type(error).__name__)
    inquiry.reply(step.id, answer, readings)


async def _fetch(inquiry: Inquiry, step: Fetch, fetch: Fetcher | None, wait: Wait) -> None:
    call = partial(fetch, step) if callable(fetch) else (fetch or {}).get(step.action)
    if call is None:
        raise InputError(f"Nothing runs the action {step.action!r}. Pass fetch={{{step.action!r}: function}}.")
    try:
        result = await wait(call())
        is_named = isinstance(result, Mapping) and (len(step.variables) > 1 or result.keys() <= set(step.variables))
        found = result if is_named else dict.fromkeys(step.variables[:1], result)
        inquiry.observe(step.id, {name: found.get(name) for name in step.variables})
    except AsyncCallbackError:
        raise
    except Exception as error:
        # Another service's message may hold a key, so only our own is logged.
        cause = error if isinstance(error, InputError) else type(error).__name__
        _log.warning("%r failed, so the next best action follows: %s", step.action, cause)
        inquiry.observe(step.id, dict.fromkeys(step.variables))
