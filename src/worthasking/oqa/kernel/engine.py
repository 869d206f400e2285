"""Compiles the kernel with numba, or reads it from numba's cache."""

import inspect
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from worthasking.oqa.kernel import bounds, memo, search, survey, tallies, tree, workspace

_MODULES = (workspace, memo, bounds, tallies, survey, search, tree)
# The kernel allocates nothing, so it can do without reference counts, which would take most of its time.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

_lock = threading.Lock()
# Each entry point's compiled form. It is empty until `load` has run.
compiled: dict[Callable[..., Any], Callable[..., Any]] = {}


def load(on_compile: Callable[[], None]) -> None:
    """Fill `compiled`. `on_compile` is called if the cache has no copy, which makes this take several seconds."""
    with _lock:
        if not compiled:
            compiled.update(_compile(on_compile))


def _compile(on_compile: Callable[[], None]) -> dict[Callable[..., Any], Callable[..., Any]]:
    import numba
    from numba.core.caching import FunctionCache
    from numba.extending import register_jitable

    class QuickCache(FunctionCache):
        """Reads machine code without importing the rest of the compiler and scipy, which is most of the wait."""

        def load_overload(self, signature: Any, context: Any) -> Any:
            context.refresh = lambda: None
            try:
                overload = super().load_overload(signature, context)  # type: ignore[no-untyped-call]
            finally:
                del context.refresh
            if overload is None:
                on_compile()
            return overload

    for module in _MODULES:
        for _, helper in inspect.getmembers(module, inspect.isfunction):
            if helper.__module__ == module.__name__:
                register_jitable(forceinline=True, **_OPTIONS)(helper)

    # numba checks only the file of the function it caches, so the name carries a digest of the files that it calls.
    digest = zlib.crc32(b"".join(Path(inspect.getfile(module)).read_bytes() for module in _MODULES))
    dispatchers = {}
    for function, arguments in _example_calls().items():
        function.__qualname__ = f"{function.__name__}_{digest:08x}"
        dispatchers[function] = dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
        with suppress(RuntimeError):  # there is no folder to keep a cache in
            dispatcher._cache = QuickCache(function)  # type: ignore[no-untyped-call]
        dispatcher.compile(tuple(map(numba.typeof, arguments)))
        dispatcher.disable_compile()
    return dispatchers


def _example_calls() -> dict[Callable[..., Any], tuple[Any, ...]]:
    floats, integers, rows = np.empty(0), np.empty(0, np.int64), np.empty(0, np.uint32)
    answers, words = np.empty((0, 0), np.uint32), np.empty((0, 0), np.int64)
    space = workspace.allocate(answers, words, floats, integers, floats, 0)
    return {
        memo.merge_rows: (answers, integers, words, rows, rows),
        memo.move_memo: (space.memo, words, space.memo, words),
        search.advance: (space, rows, 0.0, 0, False),
        tree.grow_tree: (space, rows, np.empty(0, workspace.NODE)),
    }
