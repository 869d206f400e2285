"""Lower bounds on the total cost of a set of rows. Each holds for any subset of the frame at `level`."""

from worthasking.oqa.kernel.workspace import MAX_WIDTHS, Array, Workspace

# Sorting more labels than this for a Huffman code costs more than the bound saves.
_MAX_SORTED_LABELS = 128


def price(space: Workspace, level: int, depth: int) -> float:
    """Return the least that the question at `depth` can cost: no path asks an attribute twice."""
    rank = min(depth, space.frames[level]["options"] - 1)
    return float(space.costs[space.options[level, rank]["attribute"]])


def counting_bound(space: Workspace, level: int, groups: int, mass: float, spent_width: int) -> float:
    """Return the cost of the fullest tree with `groups` leaves that the widest attributes could make.

    One attribute of `spent_width` has been asked already. Every leaf is given the least weight of a row, and the
    mass beyond that pays for one question.
    """
    if groups < 2:
        return 0.0
    if groups <= space.widths[level, 1]:
        return mass * price(space, level, 0)
    reach, depth, paid, width = 1, 0, 0.0, 2
    for rank in range(MAX_WIDTHS):
        width = space.widths[level, rank]
        if width == spent_width:
            spent_width = 0
        elif reach * width >= groups:
            break
        else:
            paid += price(space, level, depth)
            reach *= width
            depth += 1
    extra = groups - reach
    deeper = extra + (extra + width - 2) // (width - 1)
    lightest = space.state[0]["lightest"]
    leaves = groups * paid + deeper * price(space, level, depth)
    return float(lightest * leaves + (mass - lightest * groups) * price(space, level, 0))


def huffman_bound(space: Workspace, level: int, rows: Array) -> float:
    """Return the cost of a Huffman code over the groups, were every question the widest and the cheapest."""
    masses, groups = space.masses, 0
    if len(space.labels):
        mass = 0.0
        for index in range(len(rows)):
            mass += space.weights[rows[index]]
            if index + 1 == len(rows) or space.labels[rows[index + 1]] != space.labels[rows[index]]:
                place = groups
                while place and masses[place - 1] > mass:
                    masses[place] = masses[place - 1]
                    place -= 1
                masses[place], mass = mass, 0.0
                groups += 1
                if groups == _MAX_SORTED_LABELS:
                    break
    else:
        for row in rows:
            masses[groups] = space.weights[row]
            groups += 1

    # Merged nodes arise in order of mass, so they form a second sorted queue behind the leaves.
    width = space.widths[level, 0]
    leaf, merged, end, total = 0, groups, groups, 0.0
    taken = 2 + (groups - 2) % (width - 1)
    while groups - leaf + end - merged > 1:
        mass = 0.0
        for _ in range(taken):
            if leaf < groups and (merged == end or masses[leaf] <= masses[merged]):
                mass += masses[leaf]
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

    This is the bound that holds tight on deep, lopsided trees. It needs each row to be an answer of its own.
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
