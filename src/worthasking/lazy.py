"""Values that are worked out on first use, and kept on what they are about. Nothing here takes a lock."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

Finder = TypeVar("Finder", bound=Callable[..., Any])

if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property:
        """Python 3.11's own holds one lock for all instances, which stalls threads and deadlocks a forked child."""

        def __init__(self, function):
            self._function, self.__doc__ = function, function.__doc__

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            return instance.__dict__.setdefault(self._function.__name__, self._function(instance))


def once_per_text(finder: Finder) -> Finder:
    """Keep what a function finds in a `Text` or a `Passage` in its `memo`, so that it is forgotten with it."""

    def remembered(text: Any, *arguments: Any) -> Any:
        if (key := (finder, *arguments)) not in text.memo:
            text.memo[key] = finder(text, *arguments)
        return text.memo[key]

    return cast(Finder, remembered)
