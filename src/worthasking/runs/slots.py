"""The limit on calls in flight, with the most urgent call first."""

import asyncio
import heapq
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count

# A reply takes a few turns of the event loop to reach its caller and become further calls. A slot is handed on only
# after those turns, so that these calls can compete for it.
_HANDOVER_TURNS = 8


class Slots:
    """A semaphore whose waiters have priorities."""

    def __init__(self, size: int) -> None:
        self._free = list(range(size))
        self._waiting: list[tuple[float, int, asyncio.Future[int]]] = []
        self._arrivals = count()

    @asynccontextmanager
    async def take(self, priority: float) -> AsyncIterator[int]:
        """Yield the number of a free slot. Equal priorities go in the order of arrival."""
        granted: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (-priority, next(self._arrivals), granted))
        self._grant()
        try:
            yield await granted
        finally:
            if granted.done() and not granted.cancelled():
                self._hand_over(granted.result(), _HANDOVER_TURNS)

    def _hand_over(self, slot: int, turns: int) -> None:
        if turns:
            asyncio.get_running_loop().call_soon(self._hand_over, slot, turns - 1)
        else:
            self._free.append(slot)
            self._grant()

    def _grant(self) -> None:
        while self._free and self._waiting:
            if not (granted := heapq.heappop(self._waiting)[-1]).cancelled():
                granted.set_result(self._free.pop())
