"""Runs the kernel: compiled by numba and cached on disk, or interpreted while that is the quicker way to an answer."""

import inspect
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np

from worthasking.oqa.kernel import bounds, memo, search, survey, workspace

_MODULES = (workspace, memo, bounds, survey, search)
_ENTRY_POINTS = (memo.merge_rows, memo.move_memo, search.advance, search.grow_tree)
_MAX_INTERPRETED_CELLS = 10_000
# Each is some 20 ms of search: the longest that a limit or Ctrl-C goes unnoticed.
_COMPILED_SLICE = 3_000_000
_INTERPRETED_SLICE = 8_000


class Engine:
    def __init__(self) -> None:
        self.compiled: dict[Callable[..., Any], Callable[..., Any]] = {}
        self._interpreted_seconds_left = 0.0
        self._lock = threading.Lock()

    def interpret_first(self, seconds: float = 0.5) -> None:
        """Put off loading numba until the kernel has run this long. For a process that solves one table and exits.

        Loading takes about a second, and a table of a hundred rows is solved sooner by the interpreter.
        """
        self._interpreted_seconds_left = seconds

    def must_load(self, cells: int) -> bool:
        return not self.compiled and (self._interpreted_seconds_left <= 0 or cells > _MAX_INTERPRETED_CELLS)

    @property
    def slice_work(self) -> int:
        return _COMPILED_SLICE if self.compiled else _INTERPRETED_SLICE

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if self.compiled:
            return self.compiled[function](*arguments)
        started = process_time()
        with np.errstate(over="ignore"):  # hashing overflows on purpose
            result = function(*arguments)
        self._interpreted_seconds_left -= process_time() - started
        return result

    def load(self) -> None:
        """Compile the kernel, or read it from numba's cache."""
        with self._lock:
            self.compiled = self.compiled or _compile()


def _compile() -> dict[Callable[..., Any], Callable[..., Any]]:
    import numba
    from numba.extending import register_jitable

    # The kernel allocates nothing, so it can do without reference counts, which would take most of its time.
    options: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
    for module in _MODULES:
        for _, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__:
                register_jitable(forceinline=True, **options)(function)

    # numba checks only the file of the function it caches, so the name carries a digest of the files it calls.
    digest = zlib.crc32(b"".join(Path(inspect.getfile(module)).read_bytes() for module in _MODULES))
    empty, rows = np.empty(0), np.empty(0, np.uint32)
    answers, words = np.empty((0, 0), np.uint32), np.empty((0, 0), np.int64)
    space = workspace.allocate(answers, words, empty, np.empty(0, np.int64), empty, 0)
    examples = (
        (answers, np.empty(0, np.int64), words, rows, rows),
        (space.memo, words, space.memo, words),
        (space, rows, 0.0, 0),
        (space, rows, np.empty(0, workspace.NODE)),
    )
    compiled = {}
    for function, example in zip(_ENTRY_POINTS, examples, strict=True):
        function.__qualname__ = f"{function.__name__}_{digest:08x}"
        dispatcher = numba.njit(nogil=True, **options)(function)
        with suppress(RuntimeError):  # no folder can be written to
            dispatcher.enable_caching()
        dispatcher.compile(tuple(map(numba.typeof, example)))
        compiled[function] = dispatcher
    return compiled


ENGINE = Engine()
