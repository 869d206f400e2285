"""One reading of a text that replies and the gate share: words, numbers, dates, times and negation."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property
from itertools import accumulate, chain
from typing import Any

from worthasking.language.dates import Date, find_dates
from worthasking.language.negation import mark_negated, number_clauses
from worthasking.language.numbers import CURRENCIES, Number, convert_unit, find_numbers, unit_named
from worthasking.language.times import Time, find_times
from worthasking.language.words import Mention, Words, split_words, word_set

__all__ = ["CURRENCIES", "Mention", "Text", "convert_unit", "split_words", "unit_named", "word_set"]


class Text(Words):
    """A text and what it mentions. Each view is worked out on first use, in time linear in the text.

    A span is `first, stop`: the words `words[first:stop]`. `today` is the day that "tomorrow" counts from.
    """

    def __init__(self, raw: str, today: date | None = None) -> None:
        super().__init__(raw)
        self.today = today

    @cached_property
    def clauses(self) -> list[int]:
        """For each word, the number of its clause."""
        return number_clauses(self)

    @cached_property
    def negated(self) -> list[bool]:
        """For each word, whether the text turns it down. A span is negated if its first word is."""
        return mark_negated(self, self.clauses)

    @cached_property
    def dates(self) -> list[Date]:
        return find_dates(self, self._all_numbers, self.today)

    @cached_property
    def times(self) -> list[Time]:
        in_dates = _covered([mention for mention in self.dates if not mention.weak])
        return find_times(self, [number for number in self._all_numbers if number.first not in in_dates])

    @cached_property
    def numbers(self) -> list[Number]:
        """The numbers that are not plainly part of a date or a time."""
        return [number for number in self._all_numbers if number.first not in self.in_moments]

    @cached_property
    def in_moments(self) -> set[int]:
        return _covered(self.moments)

    @cached_property
    def moments(self) -> list[Mention[Any]]:
        """The dates and times that can be nothing else."""
        mentions: list[Mention[Any]] = [*self.dates, *self.times]
        return [mention for mention in mentions if not mention.weak]

    def find(self, phrase: Sequence[str]) -> list[int]:
        """Return each position at which `phrase`, as `split_words` gives it, starts."""
        wanted = list(phrase)
        if not wanted:
            return []
        offset = min(range(len(wanted)), key=lambda index: len(self.positions.get(wanted[index], ())))
        starts = (position - offset for position in self.positions.get(wanted[offset], ()))
        return [start for start in starts if start >= 0 and self.words[start : start + len(wanted)] == wanted]

    @cached_property
    def positions(self) -> dict[str, list[int]]:
        """Where each word stands."""
        positions: dict[str, list[int]] = {}
        for index, word in enumerate(self.words):
            positions.setdefault(word, []).append(index)
        return positions

    def offsets(self, first: int, stop: int) -> tuple[int, int]:
        """Return the characters of `raw` that a span of one word or more starts and ends at."""
        return self._edges[2 * first], self._edges[2 * stop - 1]

    def quote(self, first: int, stop: int) -> str:
        """Return a span as it was typed."""
        return self.raw[slice(*self.offsets(first, stop))] if first < stop else ""

    @cached_property
    def _edges(self) -> list[int]:
        return list(accumulate(map(len, chain.from_iterable(zip(self.gaps, self.typed, strict=False)))))

    @cached_property
    def _all_numbers(self) -> list[Number]:
        return find_numbers(self)


def _covered(mentions: Sequence[Mention[Any]]) -> set[int]:
    return {index for mention in mentions for index in range(mention.first, mention.stop)}
