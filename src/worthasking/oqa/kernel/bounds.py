"""Lower bounds on the total cost of a set of rows. Each holds for any subset of the frame at `level`."""

from math import log2

import numpy as np

from worthasking.core.information import entropy_terms
from worthasking.oqa.kernel.workspace import PRICED_NEEDS, WIDTHS_KEPT, Array, Workspace

_WHOLE_X_LOG_X = -entropy_terms(np.arange(1024.0))


def x_log_x(mass: float) -> float:
    """Return mass · log2(mass), the compiled counterpart of `entropy_terms` for masses that need not sum to 1."""
    whole = int(mass)
    return float(_WHOLE_X_LOG_X[whole]) if whole == mass and whole < len(_WHOLE_X_LOG_X) else mass * log2(mass)


def price(space: Workspace, level: int, depth: int) -> float:
    """Return the least that the question at `depth` can cost: no path asks an attribute twice."""
    return float(space.options[level, min(depth, space.frames[level]["options"] - 1)]["cost"])


def unasked_needs(space: Workspace, level: int, attribute: int) -> int:
    """Return the mask that turns a row's `needs` into an index of `need_costs`, once `attribute` has been asked."""
    return int(space.frames[level]["need_bits"] & ~space.attributes[attribute]["need_bit"] & (1 << PRICED_NEEDS) - 1)


def counting_bound(space: Workspace, level: int, groups: int, spent_width: int) -> float:
    """Return the sum over `groups` leaves of what their questions after the first cost, in the fullest possible tree.

    That tree asks the widest attributes first, less one of `spent_width` that has been asked already.
    """
    widths = space.widths[level]
    reach = widths[int(widths[0] == spent_width)]
    depth, paid, width = 1, 0.0, widths[1 + int(widths[1] <= spent_width)]
    while reach * width < groups:
        paid += price(space, level, depth)
        reach *= width
        depth += 1
        rank = min(depth, WIDTHS_KEPT - 2)
        width = widths[rank + int(widths[rank] <= spent_width)]
    extra = max(groups - reach, 0)
    deeper = np.ceil(extra * width / (width - 1))
    return float(groups * paid + deeper * price(space, level, depth))


def huffman_bound(space: Workspace, level: int, rows: Array) -> float:
    """Return the cost of a Huffman code over the rows, were every question the widest and the cheapest."""
    # Merged nodes arise in order of mass, so they form a second sorted queue beside the rows.
    width, masses = space.widths[level, 0], space.masses
    leaf, merged, end, total = 0, 0, 0, 0.0
    taken = 2 + (len(rows) - 2) % (width - 1)
    while len(rows) - leaf + end - merged > 1:
        mass = 0.0
        for _ in range(taken):
            if leaf < len(rows) and (merged == end or space.weights[rows[leaf]] <= masses[merged]):
                mass += space.weights[rows[leaf]]
                leaf += 1
            else:
                mass += masses[merged]
                merged += 1
        masses[end] = mass
        end += 1
        total += mass
        taken = width
    return total * price(space, level, 0)


def peeling_bound(space: Workspace, level: int, rows: Array, most_peeled: int) -> float:
    """Return the cost along the path of commonest answers, when no question parts more than `most_peeled` rows from it.

    This is the bound that holds tight on deep, lopsided trees. It needs each row to be a group of its own.
    """
    depth, left = divmod(len(rows) - 2, most_peeled)
    left += 2
    total = mass = 0.0
    for index in range(len(rows)):
        mass += space.weights[rows[index]]
        if index + 1 == left:
            total += mass * price(space, level, depth)
            depth -= 1
            left += most_peeled
    return total
