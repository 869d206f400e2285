"""The exact oracle: drives the kernel's search within limits."""

from collections.abc import Callable, Iterable, Mapping
from math import inf
from time import monotonic
from typing import NamedTuple

import numpy as np

from worthasking.oqa.kernel.engine import compiled, load
from worthasking.oqa.kernel.memo import count_words, merge_rows, move_memo
from worthasking.oqa.kernel.search import advance
from worthasking.oqa.kernel.tree import grow_tree
from worthasking.oqa.kernel.workspace import MEMO, NODE, Array, allocate
from worthasking.oqa.limits import MEMORY_LIMIT_MB, TIME_LIMIT_SECONDS, Limits, Progress
from worthasking.oqa.problem import Prior, Problem, Rows
from worthasking.oqa.solution import Solution, Tree
from worthasking.tables import Column, TableSource

_NO_LABELS = np.empty(0, np.int64)
# Some 20 ms of search: the longest that a limit or Ctrl-C goes unnoticed.
_SLICE_WORK = 3_000_000
# Slices of search that a table gets before the oracle stops to make sure of a good tree.
_QUICK_SLICES = 2
_MAX_NEEDS_WORK = 200_000_000
# The share of the time limit that is kept for raising the lower bound of a search that will not finish.
_BOUND_SHARE = 0.1


def solve(
    table: TableSource,
    *,
    target: str | None = None,
    prior: Prior | None = None,
    costs: Mapping[str, float] | None = None,
    ignore: Iterable[str] = (),
    time_limit: float | None = TIME_LIMIT_SECONDS,
    memory_limit_mb: float | None = MEMORY_LIMIT_MB,
    progress: Callable[[Progress], None] | None = None,
) -> Solution:
    """Return the tree of questions with the least expected cost, which by default is the number of questions.

    V*(set) = min over attributes a of cost(a) + Σ_answers P(answer) · V*(rows that give it), and is 0 once the
    row or its `target` is known, or no attribute separates the rows.

    At a limit, or on Ctrl-C, the result is the best tree so far with a proven lower bound, and is not `optimal`.

    Args:
        table: a `Table`, anything that `Table.read` takes, or the name of a built-in table.
        target: a column to find instead of the row. It cannot be asked.
        prior: how likely each row is, in any scale: a column's name, a weight by item, or one weight a row.
            A row of weight 0 is left out.
        costs: the cost of asking each attribute; one not named costs 1.
        ignore: columns that cannot be asked.
        time_limit: seconds of search, or None for no limit.
        memory_limit_mb: megabytes for what the search remembers, or None for no limit.
        progress: called many times a second during a long search.
    """
    problem = Problem.read(table, target, prior, costs, ignore)
    with Limits(time_limit, memory_limit_mb, progress) as limits:
        return Oracle(problem, limits).solve()


class _Merged(NamedTuple):
    answers: Array
    values: int
    packed: Array
    twins: Array
    distinct: int


def _merge(columns: list[Column], rows: int) -> _Merged:
    answers = np.array([column.codes for column in columns], np.uint32).reshape(len(columns), rows)
    value_counts = [len(column.values) for column in columns]
    packed = np.zeros((rows, count_words(value_counts)), np.int64)
    twins, buckets = np.empty(rows, np.uint32), np.zeros(2 << rows.bit_length(), np.uint32)
    distinct = compiled[merge_rows](answers, np.array(value_counts, np.int64), packed, twins, buckets)
    return _Merged(answers, sum(value_counts), packed, twins, distinct)


class Oracle:
    """Finds least costs for one problem, and remembers them from one set of rows to the next.

    Identical rows are merged into the first of them, which carries their weight. Every set it is asked about must
    be one that questions lead to, because the memo's keys rely on that.
    """

    def __init__(self, problem: Problem, limits: Limits) -> None:
        self.problem, self.limits = problem, limits
        self._best: float | None = None
        self._lower_bound: float | None = None
        count, columns = len(problem.table), problem.attributes
        if not compiled:
            self._load_kernel()

        answers, values, packed, self._twins, distinct = _merge(columns, count)
        weights = np.bincount(self._twins, problem.weights, count).astype(float)
        labels = self._merge_labels()
        costs = np.ones(len(columns)) if problem.costs is None else problem.costs
        self._space = space = allocate(answers, packed, weights, labels, costs, values)
        space.options[0]["attribute"] = costs.argsort(kind="stable")
        space.frames[0]["options"] = len(columns)

        state = space.state[0]
        if distinct == count and problem.weights is None and problem.target is None:
            self._root, self._mass = np.arange(count, dtype=np.uint32), float(count)
            state["lightest"], state["uniform"] = 1.0, True
        else:
            self._root, self._mass = self._in_order(weights.nonzero()[0]), float(weights.sum())
            state["lightest"] = weights[self._root].min()

    def solve(self) -> Solution:
        exact, bound = self._search(self._root, slices=_QUICK_SLICES)
        if not exact and not self.limits.reached():
            self._find_needs()
            exact, bound = self._search_at_length(bound)
        tree = self._tree(self._root)
        optimal = exact or bound >= tree.total_cost
        cost = tree.total_cost / self._mass
        return Solution(
            expected_questions=tree.total_questions / self._mass,
            expected_cost=cost,
            lower_bound=cost if optimal else bound / self._mass,
            optimal=optimal,
            stopped_by=None if optimal and self.limits.stopped_by != "interrupt" else self.limits.stopped_by,
            _tree=tree,
        )

    def least_cost(self, rows: Rows) -> tuple[float, int, bool]:
        """Return the expected cost of the best tree known over `rows`, its first attribute, and if it is proved."""
        merged = self._in_order(np.unique(self._twins[rows]))
        exact, _ = self._search(merged)
        tree = self._tree(merged)
        return tree.total_cost / float(tree.nodes[0]["mass"]), int(tree.nodes[0]["attribute"]), exact

    def _merge_labels(self) -> Array:
        """Return each row's label. Identical rows that disagree get a label of their own, as no question settles it."""
        if self.problem.target is None:
            return _NO_LABELS
        rows, given = self.problem.possible_rows(), self.problem.target.codes.astype(np.int64)
        labels = given.copy()
        labels[self._twins[rows]] = given[rows]
        mixed = self._twins[rows[labels[self._twins[rows]] != given[rows]]]
        labels[mixed] = -1 - mixed.astype(np.int64)
        return labels

    def _find_needs(self) -> None:
        """Mark the attributes that alone part a row from a rival. In a catalogue of variants that is most of them."""
        space, rows, columns = self._space, self._root, self.problem.attributes
        if len(columns) ** 2 * len(self._twins) > _MAX_NEEDS_WORK:
            return
        labels = space.labels[rows] if len(space.labels) else rows
        needs = np.zeros(space.answers.shape, np.uint8)
        for index in range(len(columns)):
            twins = _merge([*columns[:index], *columns[index + 1 :]], len(self._twins)).twins[rows]
            some_label = np.empty(len(self._twins), labels.dtype)
            some_label[twins] = labels
            needs[index, rows] = np.bincount(twins, labels != some_label[twins])[twins] > 0
        if needs.sum() >= len(rows):  # fewer are not worth the time that counting them takes
            self._space = space._replace(needs=needs)

    def _in_order(self, rows: Rows) -> Array:
        """Return merged rows in the one order that the kernel keeps every set in."""
        order = self._space.labels if len(self._space.labels) else self._space.weights
        return rows[np.lexsort((rows, order[rows]))].astype(np.uint32)

    def _load_kernel(self) -> None:
        limits, started = self.limits, monotonic()
        limits.catch_interrupt()
        load(on_compile=lambda: limits.report(Progress(0.0, compiling=True)))
        limits.started += monotonic() - started

    def _search(self, rows: Array, budget: float = inf, slices: float = inf, until: float = inf) -> tuple[bool, float]:
        """Return whether the least total cost of `rows` was found, and that cost or a lower bound.

        The search gives up at a limit, after `slices` slices, or `until` seconds into the call.
        """
        limits = self.limits
        self._space.state[0]["level"] = 0
        while True:
            work = 0 if limits.stopped_by else _SLICE_WORK
            ended, exact, bound = compiled[advance](self._space, rows, budget, work)
            if ended:
                return exact, bound
            limits.catch_interrupt()
            remembered = int(self._space.state[0]["remembered"])
            limits.report(Progress(limits.elapsed_seconds, remembered, self._best, self._lower_bound))
            if 4 * remembered >= 3 * len(self._space.memo):
                self._grow_memo()
            else:
                slices -= 1
            if limits.reached() or slices <= 0 or limits.elapsed_seconds >= until:
                return False, bound

    def _search_at_length(self, bound: float) -> tuple[bool, float]:
        """Search in the order that leaves the most to show if a limit comes first."""
        tree = self._tree(self._root)
        self._best, self._lower_bound = tree.total_cost / self._mass, bound / self._mass
        until = self.limits.seconds * (1 - _BOUND_SHARE)
        # Depth first would perfect one corner of the tree. Smallest first improves all of it, at no extra cost.
        for subtrees in tree.subtrees_by_size():
            for rows in subtrees:
                if self.limits.reached() or not self._search(self._in_order(rows), until=until)[0]:
                    break
            else:
                self._best = self._tree(self._root).total_cost / self._mass
                continue
            break
        else:
            return self._search(self._root)

        best = self._tree(self._root).total_cost
        while bound < best and not self.limits.reached():
            exact, raised = self._search(self._root, budget=bound + (best - bound) / 20)
            if exact:
                return True, raised
            bound = max(bound, raised)
            self._best, self._lower_bound = best / self._mass, bound / self._mass
        return False, bound

    def _grow_memo(self) -> None:
        old = self._space
        old_bytes = old.memo.nbytes + old.memo_keys.nbytes
        factor = 4 if old_bytes < 2**22 and 5 * old_bytes <= self.limits.memory_bytes else 2
        try:
            if (factor + 1) * old_bytes > self.limits.memory_bytes:
                raise MemoryError
            memo = np.zeros(factor * len(old.memo), MEMO)
            keys = np.empty((len(memo), old.memo_keys.shape[1]), np.int64)
        except MemoryError:
            self.limits.stopped_by = self.limits.stopped_by or "memory limit"
            return
        compiled[move_memo](old.memo, old.memo_keys, memo, keys)
        self._space = old._replace(memo=memo, memo_keys=keys)

    def _tree(self, rows: Array) -> Tree:
        rows, nodes = rows.copy(), np.empty(2 * len(rows), NODE)
        count, questions, cost = compiled[grow_tree](self._space, rows, nodes)
        return Tree(self.problem, nodes[:count], rows, self._twins, float(questions), float(cost))
