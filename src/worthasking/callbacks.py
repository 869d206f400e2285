"""Logic that calls users' callbacks is written once, as a coroutine, and runs with an event loop or without one."""

import inspect
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from worthasking.errors import InputError

Result = TypeVar("Result")
Wait = Callable[[Any], Awaitable[Any]]
"""What such a coroutine does with each callback's result: `awaited` or `reject_awaitable`."""


class AsyncCallbackError(InputError):
    """An async callback met a synchronous caller. That is a fault in the program, not a failed call."""


async def awaited(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result


async def reject_awaitable(result: Any) -> Any:
    if inspect.iscoroutine(result):
        result.close()
        raise AsyncCallbackError(
            "A callback is async. Await the async form: `wa.arun`, `acall`, `aadvance` or `aexecute`."
        )
    return result


def then(result: Any, function: Callable[[Any], Any]) -> Any:
    """Apply a function to a callback's result: now, or when it is awaited if the callback was async."""

    async def later() -> Any:
        return function(await result)

    return later() if inspect.isawaitable(result) else function(result)


def run_sync(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """Run a coroutine that was given `reject_awaitable`, and so never suspends."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: Result = end.value
        return result
    raise AssertionError("a synchronous call was suspended")
