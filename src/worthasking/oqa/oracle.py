"""The exact oracle, and the order in which it searches."""

from collections.abc import Callable, Iterable, Mapping

from worthasking.extras import require_extra
from worthasking.oqa.limits import MEMORY_LIMIT_MB, TIME_LIMIT_SECONDS, Limits, Progress
from worthasking.oqa.problem import Prior, Problem
from worthasking.oqa.searcher import Searcher
from worthasking.oqa.solution import Solution, Tree
from worthasking.tables import TableSource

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
    require_extra("The oracle", "numba")
    problem = Problem.read(table, target, prior, costs, ignore, exact_numbers)
    with Limits(time_limit, memory_limit_mb, progress) as limits:
        return find_best_tree(Searcher(problem, limits))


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
