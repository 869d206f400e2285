"""The exact oracle: it runs the compiled search a slice at a time, in the order that makes the most of its limits."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from math import inf
from time import monotonic
from typing import NamedTuple

import numpy as np

from worthasking.oqa.kernel.engine import compiled, load
from worthasking.oqa.kernel.memo import find_needs, merge_rows, move_memo
from worthasking.oqa.kernel.search import advance, grow_tree
from worthasking.oqa.kernel.workspace import EXACT, MEMO, NODE, Array, allocate
from worthasking.oqa.limits import MEMORY_LIMIT_MB, TIME_LIMIT_SECONDS, Progress, SearchLimits
from worthasking.oqa.problem import Prior, Rows, TableProblem
from worthasking.oqa.solution import Solution, Tree
from worthasking.tables import TableSource

# Some 10 ms of search: the longest that a limit or Ctrl-C goes unnoticed.
_SLICE_WORK = 5_000_000
_MAX_NEEDS_WORDS = 20_000_000
# Most tables are solved within this many slices, and need none of the care that a long search takes.
_QUICK_SLICES = 2
# A search that is still at its subtrees after this share of a limit will not finish, and turns to the lower bound.
_SUBTREES_SHARE = 0.3
# One that has reached the whole table goes on for this share.
_PROOF_SHARE = 0.85


def solve(
    table: TableSource,
    *,
    target: str | None = None,
    prior: Prior | None = None,
    costs: Mapping[str, float] | None = None,
    ignore: Iterable[str] = (),
    exact_numbers: bool = False,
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
        exact_numbers: make each number an answer of its own. By default a column of many numbers is cut into ranges.
        time_limit: seconds of search, or None for no limit.
        memory_limit_mb: megabytes for what the search remembers, or None for no limit.
        progress: called many times a second during a long search.
    """
    problem = TableProblem.read(table, target, prior, costs, ignore, exact_numbers)
    with SearchLimits(time_limit, memory_limit_mb, progress) as limits:
        return find_best_tree(Searcher(problem, limits))


class SearchResult(NamedTuple):
    exact: bool
    total_cost: float  # the least, or else a lower bound on it
    attribute: int  # the one to ask first, if exact


class Searcher:
    """Finds least total costs, and remembers them from one set of rows to the next.

    Identical rows are merged into the first of them, which carries their weight. Every set it is given must be one
    that questions lead to, because the memo's keys rely on that.
    """

    def __init__(self, problem: TableProblem, limits: SearchLimits) -> None:
        self.problem, self.limits = problem, limits
        self.standing: tuple[float | None, float | None] = (None, None)  # the best cost and the bound, for progress
        if not compiled:
            self._load_kernel()

        count, columns = len(problem.table), problem.attributes
        answers = np.array([*(column.codes for column in columns), np.zeros(count, np.uint8)], np.uint32, order="F").T
        value_counts = [*(len(column.values) for column in columns), 1]
        self._space = space = allocate(answers, value_counts)
        self._twins, buckets = np.empty(count, np.int64), np.empty(2 << count.bit_length(), np.int64)
        compiled[merge_rows](space, np.arange(count, dtype=np.uint32), np.array(value_counts), self._twins, buckets)
        space.weights[:] = np.bincount(self._twins, problem.weights, count)
        if problem.target is not None:
            self._merge_labels(problem.target.codes)

        costs = space.attributes["cost"]
        costs[:] = 1.0 if problem.costs is None else np.append(problem.costs, problem.costs.max(initial=0))
        order, state = costs.argsort(kind="stable"), space.state[0]
        space.options[0]["attribute"], space.options[0]["cost"] = order, costs[order]
        space.frames[0]["options"] = len(order)
        self.root, self.mass = self.in_order(space.weights.nonzero()[0]), float(space.weights.sum())
        weights = space.weights[self.root]
        state["lightest"], state["whole"] = weights.min(), problem.weights is None and problem.costs is None
        state["labelled"] = problem.target is not None
        state["weighted"] = problem.target is None and weights[-1] > weights[0]
        if len(self.root) * len(columns) * space.packed.shape[1] <= _MAX_NEEDS_WORDS:
            compiled[find_needs](space, self.root, np.empty_like(self._twins), buckets)

    def in_order(self, merged_rows: Rows) -> Array:
        """Return merged rows in the one order that the kernel keeps every set in."""
        order = self._space.weights if self.problem.target is None else self._space.labels
        return merged_rows[np.lexsort((merged_rows, order[merged_rows]))].astype(np.uint32)

    def merged(self, rows: Rows) -> Array:
        """Return the set that these rows of the table make."""
        return self.in_order(np.unique(self._twins[rows]))

    def search(
        self, rows: Array, *, budget: float = inf, slices: float = inf, until: float = inf, round_: int = EXACT
    ) -> SearchResult:
        """Look for the least total cost of `rows`.

        The search gives up once the cost is sure to pass `budget`, at a limit, after `slices` slices, or once the
        share `until` of a limit is spent.
        """
        limits = self.limits
        while True:
            work = 0 if limits.stopped_by else _SLICE_WORK
            ended, *result = compiled[advance](self._space, rows, budget, round_, work)
            if ended:
                return SearchResult(*result)
            round_ = 0
            limits.catch_interrupt()
            if 4 * self._space.state[0]["remembered"] >= 3 * len(self._space.memo):
                self._grow_memo()
            else:
                slices -= 1
            if self.must_stop(until) or slices <= 0:
                return SearchResult(*result)

    def look_ahead(self, round_: int, budget: float) -> SearchResult:
        """Search the whole table down to a horizon that halves with each round, until there is none left.

        A level has as many sets as there are ways to choose its attributes, and all of them must be searched to raise
        the bound. So a set is worth searching in proportion to its mass over that number.
        """
        horizon, depths = self._space.horizon, np.arange(1, len(self._space.horizon) - 1)
        log_choices = np.log2(np.maximum((len(self.problem.attributes) + 1 - depths) / depths, 1)).cumsum()
        if round_ >= EXACT or round_ >= log_choices[-1] + np.log2(self.mass / self._space.state[0]["lightest"]):
            return self.search(self.root)
        horizon[2:] = self.mass * np.exp2(np.minimum(log_choices - round_, 0))
        try:
            return self.search(self.root, budget=budget, round_=round_)._replace(exact=False)
        finally:
            horizon[:] = 0

    def must_stop(self, until: float = inf) -> bool:
        """Report progress, and return whether a limit has been reached or the share `until` of one is spent."""
        limits, sets = self.limits, int(self._space.state[0]["remembered"])
        if limits.stopped_by:
            return True
        seconds = limits.elapsed_seconds
        limits.report(Progress(seconds, sets, *self.standing))
        # A memo that doubles up to the limit holds at least a quarter as many sets as would fill it.
        set_bytes = 4 * (MEMO.itemsize + self._space.memo_keys[0].nbytes)
        return limits.reached() or seconds >= until * limits.seconds or sets * set_bytes >= until * limits.memory_bytes

    def best_tree(self, rows: Array) -> Tree:
        """Return the best tree known over `rows`, which is greedy wherever the search has not been."""
        rows, nodes = rows.copy(), np.empty(2 * len(rows), NODE)
        nodes["mass"][0] = self.mass  # a tree that asks nothing never weighs its root
        count, questions, cost = compiled[grow_tree](self._space, rows, nodes)
        return Tree(self.problem, nodes[:count], rows, self._twins, questions, cost)

    def _merge_labels(self, given: Array) -> None:
        """Set each row's label. Identical rows that disagree get a label of their own, as no question settles it."""
        rows, labels = self.problem.possible_rows(), self._space.labels
        twins = self._twins[rows]
        labels[twins] = given[rows]
        mixed = twins[labels[twins] != given[rows]]
        labels[mixed] = -1 - mixed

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


def find_best_tree(searcher: Searcher) -> Solution:
    limits = searcher.limits
    exact, bound, _ = searcher.search(searcher.root, slices=_QUICK_SLICES)
    started_seconds = limits.elapsed_seconds
    tree = searcher.best_tree(searcher.root)
    if not exact and bound < tree.total_cost and not limits.reached():
        exact, bound = _search_at_length(searcher, tree, bound, limits.elapsed_seconds - started_seconds)
        tree, searcher.standing = searcher.best_tree(searcher.root), (None, None)
    optimal, cost = exact or bound >= tree.total_cost, tree.total_cost / searcher.mass
    return Solution(
        expected_questions=tree.total_questions / searcher.mass,
        expected_cost=cost,
        lower_bound=cost if optimal else bound / searcher.mass,
        optimal=optimal,
        stopped_by=None if optimal and limits.stopped_by != "interrupt" else limits.stopped_by,
        _tree=tree,
    )


def _search_at_length(searcher: Searcher, tree: Tree, bound: float, tree_seconds: float) -> tuple[bool, float]:
    """Search in the order that leaves the most to show if a limit comes first.

    Depth first would perfect one corner of the tree. Solving its subtrees from the smallest up improves all of it,
    and the proof needs most of them anyway. `tree_seconds` is how long reading out a tree takes.
    """
    limits, best = searcher.limits, tree.total_cost
    limits.seconds -= tree_seconds
    next_tree_seconds = 20 * tree_seconds
    searcher.standing = best / searcher.mass, bound / searcher.mass
    for rows in tree.subtrees_smallest_first():
        if searcher.must_stop(_SUBTREES_SHARE):
            break
        if len(rows) == len(searcher.root):
            exact, cost, _ = searcher.search(searcher.root, until=_PROOF_SHARE)
            if exact:
                return True, cost
            bound = max(bound, cost)
            break
        searcher.search(searcher.in_order(rows), until=_SUBTREES_SHARE)
        if limits.elapsed_seconds > next_tree_seconds:
            searcher.standing = searcher.best_tree(searcher.root).total_cost / searcher.mass, bound / searcher.mass
            next_tree_seconds = limits.elapsed_seconds + max(20 * tree_seconds, 0.25)
    return _raise_bound(searcher, bound)


def _raise_bound(searcher: Searcher, bound: float) -> tuple[bool, float]:
    """Spend what is left of the limits on ever longer looks ahead. Return whether one was exact, and the best bound."""
    limits, best, round_ = searcher.limits, searcher.best_tree(searcher.root).total_cost, 2
    while bound < best and not searcher.must_stop():
        started_seconds = limits.elapsed_seconds
        exact, cost, _ = searcher.look_ahead(round_, best)
        if exact:
            return True, cost
        bound = max(bound, cost)
        searcher.standing = best / searcher.mass, bound / searcher.mass
        # A round takes up to twice as long as the one before, and is of no use unless it ends.
        spent_seconds, left_seconds = limits.elapsed_seconds - started_seconds, limits.seconds - limits.elapsed_seconds
        round_ += 1 + (4 * spent_seconds < left_seconds) + (8 * spent_seconds < left_seconds)
    return False, bound
