"""Text that is made when asked for, as a million strings would outweigh the table itself."""

from collections.abc import Callable, Iterator, Sequence
from typing import overload


class LazyTexts(Sequence[str]):
    """The texts `text_at(0)` to `text_at(length - 1)`. Equal to a list or tuple of the same texts."""

    def __init__(self, length: int, text_at: Callable[[int], str]) -> None:
        self._positions = range(length)
        self._text_at = text_at

    def __len__(self) -> int:
        return len(self._positions)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[str, ...]: ...
    def __getitem__(self, index: int | slice) -> str | tuple[str, ...]:
        if isinstance(index, slice):
            return tuple(map(self._text_at, self._positions[index]))
        return self._text_at(self._positions[index])

    def __iter__(self) -> Iterator[str]:
        return map(self._text_at, self._positions)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LazyTexts | list | tuple) and len(self) == len(other) and list(self) == list(other)

    def __reduce__(self) -> tuple[type[tuple[str, ...]], tuple[list[str]]]:
        return tuple, (list(self),)  # `text_at` is a closure, which pickle refuses

    def __repr__(self) -> str:
        return f"<{len(self):,} texts from {self[:3]}>"


def texts(length: int, text_at: Callable[[int], str]) -> Sequence[str]:
    """Return the texts as a tuple, or lazily if there are many."""
    lazy = LazyTexts(length, text_at)
    return tuple(lazy) if length <= 10_000 else lazy
