"""Runs the compiled search over one problem, a slice at a time, within limits."""

from collections.abc import Sequence
from contextlib import suppress
from math import inf
from time import monotonic
from typing import NamedTuple

import numpy as np

from worthasking.oqa.kernel.engine import compiled, load
from worthasking.oqa.kernel.memo import count_words, merge_rows, move_memo
from worthasking.oqa.kernel.search import advance
from worthasking.oqa.kernel.tree import grow_tree
from worthasking.oqa.kernel.workspace import MEMO, NODE, Array, allocate
from worthasking.oqa.limits import Limits, Progress
from worthasking.oqa.problem import Problem, Rows
from worthasking.oqa.solution import Tree
from worthasking.tables import Column

# Some 10 ms of search: the longest that a limit or Ctrl-C goes unnoticed.
_SLICE_WORK = 3_000_000
_MAX_NEEDS_WORK = 200_000_000
_NO_LABELS = np.empty(0, np.int64)


class _Merged(NamedTuple):
    answers: Array
    values: int
    packed: Array
    twins: Array
    distinct: int


def _merge(columns: Sequence[Column], rows: int) -> _Merged:
    answers = np.array([column.codes for column in columns], np.uint32).reshape(len(columns), rows)
    value_counts = [len(column.values) for column in columns]
    packed = np.zeros((rows, count_words(value_counts)), np.int64)
    twins, buckets = np.empty(rows, np.uint32), np.zeros(2 << rows.bit_length(), np.uint32)
    distinct = compiled[merge_rows](answers, np.array(value_counts, np.int64), packed, twins, buckets)
    return _Merged(answers, sum(value_counts), packed, twins, distinct)


class Outcome(NamedTuple):
    exact: bool
    total_cost: float  # the least, or else a lower bound on it
    attribute: int  # the one to ask first, if exact


class Searcher:
    """Finds least total costs, and remembers them from one set of rows to the next.

    Identical rows are merged into the first of them, which carries their weight. Every set it is given must be one
    that questions lead to, because the memo's keys rely on that.
    """

    def __init__(self, problem: Problem, limits: Limits) -> None:
        self.problem, self.limits = problem, limits
        self.standing: tuple[float | None, float | None] = (None, None)  # the best cost and the bound, for progress
        if not compiled:
            self._load_kernel()

        count, columns = len(problem.table), problem.attributes
        answers, values, packed, self._twins, distinct = _merge(columns, count)
        weights = np.bincount(self._twins, problem.weights, count).astype(float)
        costs = np.ones(len(columns)) if problem.costs is None else problem.costs
        self._space = space = allocate(answers, packed, weights, self._merge_labels(), costs, values)
        space.options[0]["attribute"] = costs.argsort(kind="stable")
        space.frames[0]["options"] = len(columns)

        state = space.state[0]
        if distinct == count and problem.weights is None and problem.target is None:
            self.root, self.mass = np.arange(count, dtype=np.uint32), float(count)
            state["lightest"], state["uniform"] = 1.0, True
        else:
            self.root, self.mass = self.in_order(weights.nonzero()[0]), float(weights.sum())
            state["lightest"] = weights[self.root].min()

    def in_order(self, merged_rows: Rows) -> Array:
        """Return merged rows in the one order that the kernel keeps every set in."""
        order = self._space.labels if len(self._space.labels) else self._space.weights
        return merged_rows[np.lexsort((merged_rows, order[merged_rows]))].astype(np.uint32)

    def merged(self, rows: Rows) -> Array:
        """Return the set that these rows of the table make."""
        return self.in_order(np.unique(self._twins[rows]))

    def search(self, rows: Array, *, budget: float = inf, slices: float = inf, until: float = inf) -> Outcome:
        """Look for the least total cost of `rows`.

        The search gives up once the cost is sure to pass `budget`, at a limit, after `slices` slices, or `until`
        seconds into the call.
        """
        limits, resume = self.limits, False
        while True:
            work = 0 if limits.stopped_by else _SLICE_WORK
            ended, *outcome = compiled[advance](self._space, rows, budget, work, resume)
            if ended:
                return Outcome(*outcome)
            resume = True
            limits.catch_interrupt()
            if 4 * self._space.state[0]["remembered"] >= 3 * len(self._space.memo):
                self._grow_memo()
            else:
                slices -= 1
            if self.must_stop(until) or slices <= 0:
                return Outcome(*outcome)

    def must_stop(self, until: float = inf) -> bool:
        """Report progress, and return whether a limit has been reached or `until` seconds have passed."""
        if self.limits.stopped_by:
            return True
        seconds = self.limits.elapsed_seconds
        self.limits.report(Progress(seconds, int(self._space.state[0]["remembered"]), *self.standing))
        return self.limits.reached() or seconds >= until

    def best_tree(self, rows: Array) -> Tree:
        """Return the best tree known over `rows`, which is greedy wherever the search has not been."""
        rows, nodes = rows.copy(), np.empty(2 * len(rows), NODE)
        count, questions, cost = compiled[grow_tree](self._space, rows, nodes)
        return Tree(self.problem, nodes[:count], rows, self._twins, questions, cost)

    def find_needs(self) -> None:
        """Mark the attributes that alone part a row from a rival. In a catalogue of variants that is most of them."""
        space, rows, columns, count = self._space, self.root, self.problem.attributes, len(self._twins)
        if len(columns) ** 2 * count > _MAX_NEEDS_WORK:
            return
        labels = space.labels[rows] if len(space.labels) else rows
        needs, some_label = np.zeros(space.answers.shape, np.uint8), np.empty(count, labels.dtype)
        for index in range(len(columns)):
            if self.must_stop():
                return
            twins = _merge([*columns[:index], *columns[index + 1 :]], count).twins[rows]
            some_label[twins] = labels
            needs[index, rows] = np.bincount(twins, labels != some_label[twins])[twins] > 0
        if needs.sum() >= len(rows):  # fewer are not worth the time that counting them takes
            self._space = space._replace(needs=needs)

    def _merge_labels(self) -> Array:
        """Return each row's label. Identical rows that disagree get a label of their own, as no question settles it."""
        if self.problem.target is None:
            return _NO_LABELS
        rows, given = self.problem.possible_rows(), self.problem.target.codes.astype(np.int64)
        labels, twins = given.copy(), self._twins[rows].astype(np.int64)
        labels[twins] = given[rows]
        mixed = twins[labels[twins] != given[rows]]
        labels[mixed] = -1 - mixed
        return labels

    def _load_kernel(self) -> None:
        limits, started = self.limits, monotonic()
        limits.catch_interrupt()
        load(on_compile=lambda: limits.report(Progress(0.0, compiling=True)))
        limits.started += monotonic() - started

    def _grow_memo(self) -> None:
        old, limit_bytes = self._space, self.limits.memory_bytes
        old_bytes = old.memo.nbytes + old.memo_keys.nbytes
        factor = 4 if 5 * old_bytes <= min(limit_bytes, 20e6) else 2
        if (factor + 1) * old_bytes <= limit_bytes:
            with suppress(MemoryError):
                memo = np.zeros(factor * len(old.memo), MEMO)
                keys = np.empty((len(memo), old.memo_keys.shape[1]), np.int64)
                compiled[move_memo](old.memo, old.memo_keys, memo, keys)
                self._space = old._replace(memo=memo, memo_keys=keys)
                return
        self.limits.stopped_by = self.limits.stopped_by or "memory limit"
