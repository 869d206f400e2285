"""When a search must stop: its time and memory limits, and Ctrl-C."""

import math
import signal
import threading
from collections.abc import Callable
from time import monotonic
from typing import Any, Literal, NamedTuple, Self

from worthasking.errors import InputError

TIME_LIMIT_SECONDS = 60.0
MEMORY_LIMIT_MB = 1500.0

Stop = Literal["time limit", "memory limit", "interrupt"]


class Progress(NamedTuple):
    """How a long search stands. `best` and `lower_bound` are expected costs, or None before the first tree."""

    seconds: float
    sets: int = 0
    best: float | None = None
    lower_bound: float | None = None
    compiling: bool = False  # the search is being compiled, once after installing


class SearchLimits:
    """The limits on one call. Use it in a `with` block, which gives Ctrl-C back to the program."""

    def __init__(
        self,
        time_limit: float | None = TIME_LIMIT_SECONDS,
        memory_limit_mb: float | None = MEMORY_LIMIT_MB,
        progress: Callable[[Progress], None] | None = None,
    ) -> None:
        self.seconds = math.inf if time_limit is None else time_limit
        self.memory_bytes = math.inf if memory_limit_mb is None else memory_limit_mb * 1e6
        if not self.seconds >= 0:
            raise InputError(f"The time limit is {time_limit}. Give a number of seconds, 0 or more.")
        if not self.memory_bytes > 0:
            raise InputError(f"The memory limit is {memory_limit_mb}. Give a number of megabytes above 0.")
        self.report = progress or (lambda _: None)
        self.started = monotonic()
        self.stopped_by: Stop | None = None
        self._catching = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._catching:
            self._catching = False
            signal.signal(signal.SIGINT, signal.default_int_handler)

    @property
    def elapsed_seconds(self) -> float:
        return monotonic() - self.started

    def reached(self) -> bool:
        if not self.stopped_by and self.elapsed_seconds >= self.seconds:
            self.stopped_by = "time limit"
        return self.stopped_by is not None

    def catch_interrupt(self) -> None:
        """Let the next Ctrl-C stop the search between two steps. A program's own handler is left in place."""
        if self._catching or threading.current_thread() is not threading.main_thread():
            return
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            self._catching = True
            signal.signal(signal.SIGINT, self._interrupt)

    def _interrupt(self, *_: Any) -> None:
        self.stopped_by = "interrupt"
        signal.signal(signal.SIGINT, signal.default_int_handler)
