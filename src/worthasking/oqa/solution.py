"""What the oracle returns: a tree of questions, and how good it is proved to be."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from worthasking.core.information import entropy_terms
from worthasking.oqa.kernel.workspace import NO_ATTRIBUTE, Array
from worthasking.oqa.limits import Stop
from worthasking.oqa.problem import Rows, TableProblem

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TREE_FORMAT = {"format": "worthasking.tree", "version": 1}
_NAMES_SHOWN = 5


@dataclass
class Tree:
    """A tree as the kernel writes it: `nodes` breadth first, each owning a slice of `merged_rows`."""

    problem: TableProblem
    nodes: Array
    merged_rows: Array
    twins: Array  # [row]: the row it was merged into
    total_questions: float
    total_cost: float

    @cached_property
    def table_rows(self) -> tuple[Rows, Rows]:
        """Return the table's rows in the tree's order, and the place in `merged_rows` of each."""
        places = np.zeros(len(self.twins), np.intp)
        places[self.merged_rows] = np.arange(len(self.merged_rows))
        rows = self.problem.possible_rows()
        rows = rows[np.argsort(places[self.twins[rows]], kind="stable")]
        return rows, places[self.twins[rows]]

    def subtrees_smallest_first(self) -> Iterator[Array]:
        """Yield the rows of the largest subtrees of at most 16 rows, then 32, 64 and so on, up to the whole tree."""
        sizes = self.nodes["end"] - self.nodes["start"]
        parent_sizes = np.concatenate([[np.inf], np.repeat(sizes, self.nodes["children"])])
        for bits in range(4, max(4, int(sizes[0] - 1).bit_length()) + 1):
            for node in self.nodes[(sizes <= 2**bits) & (sizes > 2) & (parent_sizes > 2**bits)]:
                yield self.merged_rows[node["start"] : node["end"]]


class Node:
    """One place in a tree: the rows that are still possible there, and what to ask next."""

    def __init__(self, tree: Tree, index: int) -> None:
        self._tree, self._index = tree, index
        self._start, self._end, self._attribute, self._first_child, self._children, self._mass = tree.nodes.item(index)

    def __repr__(self) -> str:
        return f"Node(attribute={self.attribute!r}, rows={len(self.rows)})"

    @property
    def attribute(self) -> str | None:
        """The attribute to ask, or None at a leaf."""
        return None if self._attribute == NO_ATTRIBUTE else self._tree.problem.attributes[self._attribute].name

    @cached_property
    def children(self) -> dict[str, "Node"]:
        """The node that each answer leads to. A blank cell's answer is the empty string."""
        if not self._children:
            return {}
        tree, column = self._tree, self._tree.problem.attributes[self._attribute]
        nodes = [Node(tree, self._first_child + index) for index in range(self._children)]
        by_code = {int(column.codes[tree.merged_rows[node._start]]): node for node in nodes}
        return {column.values[code]: by_code[code] for code in sorted(by_code)}

    @property
    def rows(self) -> Rows:
        """The indices of the rows that are still possible."""
        rows, places = self._tree.table_rows
        return np.sort(rows[places.searchsorted(self._start) : places.searchsorted(self._end)])

    @property
    def items(self) -> list[str]:
        return [self._tree.problem.table.items[row] for row in self.rows.tolist()]

    @property
    def values(self) -> list[str]:
        """The values of the target column that are still possible, or with no target the items."""
        if (target := self._tree.problem.target) is None:
            return self.items
        return [target.values[code] for code in np.unique(target.codes[self.rows]).tolist()]

    @property
    def probability(self) -> float:
        """The chance that a game passes through here."""
        return float(self._mass / self._tree.nodes[0]["mass"])

    @property
    def caption(self) -> str:
        """The question to ask, or at a leaf what has been found."""
        if self.attribute is not None:
            return f"{self.attribute}?"
        values = self.values
        more = f" or {len(values) - _NAMES_SHOWN:,} more" if len(values) > _NAMES_SHOWN else ""
        return " or ".join(value or "(blank)" for value in values[:_NAMES_SHOWN]) + more


@dataclass
class Solution:
    """The best tree found.

    Attributes:
        expected_questions: the tree's mean number of questions, over the prior.
        expected_cost: its mean cost, which is what the search minimises. With no costs the two are equal.
        lower_bound: no tree has a lower expected cost than this.
        optimal: whether the tree is proved to be the best.
        stopped_by: what cut the search short, or None.
    """

    expected_questions: float
    expected_cost: float
    lower_bound: float
    optimal: bool
    stopped_by: Stop | None
    _tree: Tree = field(repr=False, compare=False)

    @property
    def tree(self) -> Node:
        return Node(self._tree, 0)

    @property
    def set_aside(self) -> list[str]:
        """The columns that were read as ids or free text, and so were not asked."""
        return list(self._tree.problem.table.id_columns)

    @property
    def scope(self) -> dict[str, Any]:
        """The rows, attributes and target that the optimum is over, and the ranges that numbers were cut into."""
        return self._tree.problem.scope()

    @cached_property
    def residual_bits(self) -> float:
        """The expected entropy of the row, or of the target column, that identical rows leave when the game ends."""
        problem, rows = self._tree.problem, self._tree.problem.possible_rows()
        twins, weights = self._tree.twins[rows], problem.weights_of(rows)
        labels = rows if problem.target is None else problem.target.codes[rows]
        _, first, groups = np.unique(twins + len(problem.table) * labels.astype(np.int64), True, True)
        masses = np.bincount(twins, weights)[twins[first]]
        return abs(float(masses @ entropy_terms(np.bincount(groups, weights) / masses) / weights.sum()))

    def depth_within(self, nodes: int) -> int | None:
        """Return the most levels of the tree that hold no more than this many nodes, or None if all of it fits."""
        children, start, end, depth = self._tree.nodes["children"], 0, 1, 0
        while len(children) > nodes:
            start, end = end, end + int(children[start:end].sum())
            if end > nodes:
                return depth
            depth += 1
        return None

    def to_text(self, max_depth: int | None = None) -> str:
        """Return the tree as an indented outline, down to `max_depth` questions."""
        lines, stack = [], [(0, "", self.tree)]
        while stack:
            depth, lead, node = stack.pop()
            lines.append("  " * depth + " ".join((lead + node.caption).split()))
            if depth != max_depth:
                stack += [(depth + 1, f"{key or '(blank)'}: ", child) for key, child in reversed(node.children.items())]
            elif node.attribute is not None:
                lines[-1] += f" … ({len(node.rows):,} rows)"
        return "\n".join(lines)

    def summary(self) -> dict[str, Any]:
        """Return what `to_dict` does, less the tree."""
        figures = {name: value for name, value in vars(self).items() if name != "_tree"}
        further = {"residual_bits": self.residual_bits, "set_aside": self.set_aside, "scope": self.scope}
        return {**TREE_FORMAT, **figures, **further, "distinct_rows": len(self._tree.merged_rows)}

    def to_dict(self) -> dict[str, Any]:
        """Return the figures and the tree, ready for JSON. The tree is a flat list, so depth troubles no parser."""
        nodes: list[dict[str, Any]] = [{"depth": 0}]
        for index, entry in enumerate(nodes):
            node = Node(self._tree, index)
            entry |= {"probability": node.probability, "attribute": node.attribute}
            if node.attribute is not None:
                entry["children"] = {answer: child._index for answer, child in node.children.items()}
                nodes += [{"depth": entry["depth"] + 1} for _ in entry["children"]]
            else:
                entry |= {"items": node.items} | ({} if self._tree.problem.target is None else {"values": node.values})
        return self.summary() | {"tree": nodes}

    def figure(self) -> "Figure":
        """Return a picture of the tree, or of as many levels as can be read."""
        from worthasking.reports.tree import figures

        return figures(self.to_dict())["tree"]
