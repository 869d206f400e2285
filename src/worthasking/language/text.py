"""A text, and the views of it that every field shares."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from datetime import date, datetime
from itertools import accumulate, chain, pairwise
from typing import Any

from worthasking.language.dates import Date, find_dates, find_periods
from worthasking.language.lexicon import COMMON
from worthasking.language.negation import find_clauses, mark_negated
from worthasking.language.numbers import Number, find_numbers
from worthasking.language.times import Time, find_times
from worthasking.language.words import Quantity, Span, Words, covered, stem
from worthasking.lazy import cached_property


def phrases(pattern: str) -> re.Pattern[str]:
    """Compile a pattern over folded words, one space apart. A line is an alternative; "<" and ">" edge a clause."""
    alternatives = "|".join(line.strip() for line in pattern.strip().splitlines())
    alternatives = alternatives.replace("<", "(?:^|(?<=¦ ))")
    return re.compile(rf"(?<!\S)(?:{alternatives.replace('>', '(?= ¦|$)')})(?!\S)")


_CORRECTION = phrases("""
    actually|instead(?! of)|correction|oops|i mean|i meant|make (?:it|that)|scratch that|wait|on second thoughts?
    (?:change|switch)(?! is| are)|changed|should (?:be|have been)
    my (?:mistake|bad)|<sorry(?! about| for)|<no>|or rather|never ?mind
""")
_TALKS_ABOUT = phrases("""
    <(?:(?:and|but|so|sorry|ok|wait|um) )?(?:whats?|why|which|hows?|who|wheres?|when)(?! about| i | we | not)
    <(?:(?:and|but|so) )?(?:is|isnt|are|does|doesnt|did|was|should|shall)(?! there| for| fine| ok)
    <(?:do|will|would) (?:i|we|it|that|they)(?! be possible)|<do you (?:mean|think|know|need|want|recommend)
    explain|difference|tell me (?:more|about|what|why|how|if|whether)|wonder|wondering|depends|<unless|<if
    (?:know|sure|certain|tell|say|remember|idea|care|matter|mind) (?:if|whether|what|about|between)
    let me (?:think|check|see|look|ask)|(?:i'll|will) (?:tell you|let you know|get back)
    <ask|(?:im|i'm|am) (?:busy|away)
    used to|last time|already (?:got|had|have|tried|used)|(?:see|know|understand) why
    (?:he|she|they|someone|you) (?:said|says|suggested|mentioned)
""")


class Text(Words):
    """A text and what it says. Each view is worked out on first use, in time linear in the text.

    A span is `first, stop`: the words `words[first:stop]`. `today` is the day that "tomorrow" counts from; as a
    datetime it is also the moment that "in 20 minutes" counts from.
    """

    def __init__(self, raw: str, today: date | None = None) -> None:
        super().__init__(raw)
        self.now = today if isinstance(today, datetime) else None
        self.today = today.date() if isinstance(today, datetime) else today
        self.memo: dict[Any, Any] = {}
        """What the finders have worked out about this text, each under a key of its own."""

    @cached_property
    def stems(self) -> list[str]:
        return list(map(stem, self.words))

    @cached_property
    def content_words(self) -> list[int]:
        """Where the words of letters stand that are no small talk."""
        return [index for index, word in enumerate(self.words) if word not in COMMON and word.isalpha()]

    @cached_property
    def positions(self) -> dict[str, list[int]]:
        """Where each word stands."""
        positions: dict[str, list[int]] = {}
        for index, word in enumerate(self.words):
            positions.setdefault(word, []).append(index)
        return positions

    def find(self, phrase: Sequence[str]) -> list[int]:
        """Return each position at which `phrase`, as `split_words` gives it, starts."""
        wanted = list(phrase)
        starts = self.positions.get(wanted[0], ()) if wanted else ()
        return [start for start in starts if self.words[start : start + len(wanted)] == wanted]

    def matches(self, pattern: re.Pattern[str]) -> list[Span]:
        """Return where a pattern made by `phrases` occurs."""
        if (spans := self.memo.get(pattern.pattern)) is None:
            line, starts = self._line
            edges = (match.span() for match in pattern.finditer(line))
            spans = [(bisect_left(starts, start), bisect_left(starts, end)) for start, end in edges]
            self.memo[pattern.pattern] = spans
        return spans

    def offsets(self, first: int, stop: int) -> tuple[int, int]:
        """Return the characters of `raw` that a span of one word or more starts and ends at."""
        return self._edges[2 * first], self._edges[2 * stop - 1]

    def span_of(self, start: int, end: int) -> Span:
        """Return the words that begin within `raw[start:end]`."""
        return (bisect_left(self._edges, start) + 1) // 2, (bisect_left(self._edges, end) + 1) // 2

    def quote(self, first: int, stop: int) -> str:
        """Return a span as it was typed."""
        return self.raw[slice(*self.offsets(first, stop))] if first < stop else ""

    @cached_property
    def dates(self) -> list[Date]:
        return find_dates(self, self._number_at, self.today)

    @cached_property
    def periods(self) -> list[Date]:
        """The likes of "last month", each with its first and last day."""
        periods = find_periods(self, self.numbers, self.today)
        return [period for period in periods if period.stop - 1 not in self.in_dates]

    @cached_property
    def times(self) -> list[Time]:
        in_dates = covered(day for day in self.dates if not day.weak)
        return find_times(self, {at: each for at, each in self._number_at.items() if at not in in_dates})

    @cached_property
    def numbers(self) -> list[Number]:
        """The numbers that are not plainly part of a date or a time."""
        return [number for number in self._number_at.values() if number.first not in self.in_moments]

    @cached_property
    def in_moments(self) -> set[int]:
        """The words of the dates and times that can be nothing else."""
        moments: list[Quantity[Any]] = [*self.dates, *self.times]
        return covered(moment for moment in moments if not moment.weak)

    @cached_property
    def in_measures(self) -> set[int]:
        return self.in_moments | covered(number for number in self.numbers if number.unit)

    @cached_property
    def in_dates(self) -> set[int]:
        return covered(self.dates)

    @cached_property
    def in_numbers(self) -> set[int]:
        return covered(number for number in self.numbers if not number.weak)

    @cached_property
    def clauses(self) -> list[Span]:
        """For each word, its clause."""
        return find_clauses(self)

    def clause_span(self, index: int) -> Span:
        return self.clauses[index]

    @cached_property
    def pieces(self) -> list[Span]:
        """The clauses, split further at "and": the parts that may each hold a value."""
        pieces: list[Span] = []
        for index, word in enumerate(self.words):
            if word == "and":
                continue
            goes_on = pieces and pieces[-1][1] == index
            if goes_on and (self.clauses[index] == self.clauses[index - 1] or self.is_state(index)):
                pieces[-1] = (pieces[-1][0], index + 1)
            else:
                pieces.append((index, index + 1))
        return pieces

    def piece_span(self, index: int) -> Span:
        position = bisect_left(self.pieces, (index + 1,)) - 1
        return self.pieces[position] if position >= 0 else (index, index + 1)

    @cached_property
    def negated(self) -> list[bool]:
        """For each word, whether the text turns it down. A span is negated if its first word is."""
        return mark_negated(self, self.clauses)

    @cached_property
    def talked_about(self) -> list[bool]:
        """For each word, whether it is only talked about: "what is economy?", "not sure if it's blue"."""
        marks = [False] * len(self.words)
        for first, _ in self.matches(_TALKS_ABOUT):
            if not marks[first]:
                stop = self.clause_span(first)[1]
                if self.joined(stop) in ("i", "we") and self.words[stop - 1] in ("time", "why"):  # "last time I had"
                    stop = self.clause_span(stop)[1]
                marks[first:stop] = [True] * (stop - first)
        return marks

    @cached_property
    def corrections(self) -> list[int]:
        """Where "actually", "no, I mean" and the like start."""
        return [first for first, _ in self.matches(_CORRECTION)]

    def asks(self, index: int) -> bool:
        """Whether the clause of word `index` ends in a question mark."""
        return "?" in self.gaps[self.clause_span(index)[1]]

    @cached_property
    def capitalised(self) -> set[int]:
        """The words that a capital marks as names, and not just as the start of a sentence."""
        return {
            index
            for index, typed in enumerate(() if self.raw.isupper() else self.typed)
            if index and typed[0].isupper() and self.words[index].split("'")[0] not in ("i", "im", "ok")
            if not any(mark in self.gaps[index] for mark in ".!?\n")
        }

    def is_state(self, index: int) -> bool:
        """Whether word `index` is the "CA" of "Berkeley, CA"."""
        typed = self.typed[index]
        return len(typed) == 2 and typed.isupper() and self.gaps[index].strip() == "," and index in self.capitalised

    @cached_property
    def _edges(self) -> list[int]:
        return list(accumulate(map(len, chain.from_iterable(zip(self.gaps, self.typed, strict=False)))))

    @cached_property
    def _number_at(self) -> dict[int, Number]:
        return {number.first: number for number in find_numbers(self)}

    @cached_property
    def _line(self) -> tuple[str, list[int]]:
        """The words on one line with "¦" between clauses, and the character at which each starts."""
        ends_clause = [a != b for a, b in pairwise(self.clauses)] + [False]
        parts = [word + (" ¦ " if ends else " ") for word, ends in zip(self.words, ends_clause, strict=False)]
        return "".join(parts).rstrip(), [0, *accumulate(map(len, parts))]
