"""Sizing up a set of rows: which attributes split it, how promising each is, and the least each could cost."""

from math import inf

from worthasking.oqa.kernel.bounds import counting_bound, peeling_bound, price
from worthasking.oqa.kernel.tallies import (
    clear_tallies,
    label_term,
    mass_of,
    sign_split,
    splits_alike,
    tally_answers,
    tally_labels,
    x_log_x,
)
from worthasking.oqa.kernel.workspace import MAX_WIDTHS, NO_ATTRIBUTE, Array, Workspace

_WORK_PER_OPTION = 8


def list_options(space: Workspace, level: int, rows: Array) -> None:
    """Keep the parent's options that split these rows, and only the cheapest of those that split them alike."""
    options, widths = space.options[level], space.widths[level]
    widths[:] = 2
    count = seen = 0
    for inherited in space.options[level - 1, : space.frames[level - 1]["options"]]:
        attribute = int(inherited["attribute"])
        if attribute == space.frames[level - 1]["trying"]:
            continue
        end = tally_answers(space, rows, attribute, seen)
        width, signature = end - seen, sign_split(space, seen, end)
        useless = width == 1
        for kept in options[: 0 if useless else count]:
            if kept["signature"] == signature and kept["width"] == width:
                useless = useless or splits_alike(space, rows, attribute, int(kept["attribute"]))
        if useless:
            clear_tallies(space, seen, end)
            continue
        option = options[count]
        option["attribute"], option["width"], option["signature"] = attribute, width, signature
        rank = min(count, MAX_WIDTHS - 1)
        while rank and widths[rank - 1] < width:
            widths[rank] = widths[rank - 1]
            rank -= 1
        widths[rank] = max(width, widths[rank])
        count, seen = count + 1, end
        if width == len(rows):  # nothing dearer can do better than one question that parts every row
            break
    space.frames[level]["options"] = count
    space.state[0]["work"] += (len(rows) + _WORK_PER_OPTION + count // 4) * space.frames[level - 1]["options"]


def apply_needs(space: Workspace, level: int, rows: Array, mass: float) -> int:
    """Raise the options' bounds by the questions that each row needs in any tree.

    Return an option that is free or that every row needs, or -1. Asking it first costs no row more, so the other
    options need no trying.
    """
    options = space.options[level, : space.frames[level]["options"]]
    if price(space, level, 0) == 0:
        return 0
    if not len(space.needs):
        return -1
    needed_cost, unavoidable = 0.0, -1
    for index in range(len(options)):
        needs, needing_mass, needing = space.needs[options[index]["attribute"]], 0.0, 0
        for row in rows:
            needing += needs[row]
            needing_mass += needs[row] * space.weights[row]
        unavoidable = index if needing == len(rows) else unavoidable
        space.masses[index] = needing_mass
        needed_cost += needing_mass * space.costs[options[index]["attribute"]]
    for index in range(len(options)):
        wasted_cost = (mass - space.masses[index]) * space.costs[options[index]["attribute"]]
        options[index]["bound"] = max(options[index]["bound"], needed_cost + wasted_cost)
    return unavoidable


def survey(space: Workspace, level: int, rows: Array, mass: float) -> float:
    """Fill in the options of the frame at `level`, and return a lower bound on its cost.

    An option's promise is its information gain per cost, so always taking the most promising makes the greedy tree.
    """
    list_options(space, level, rows)
    labelled, widest = len(space.labels) > 0, float(space.widths[level, 0])
    cost_per_bit = price(space, level, 0) * widest / x_log_x(widest)
    whole_term = 0.0 if space.state[0]["uniform"] else label_term(space, rows)
    whole_bits = x_log_x(mass) - whole_term
    floor, most_peeled, seen = inf, 1, 0
    for index in range(space.frames[level]["options"]):
        option = space.options[level, index]
        attribute, width = int(option["attribute"]), int(option["width"])
        left_bits = -(tally_labels(space, rows, attribute, seen, seen + width) if labelled else whole_term)
        rest, commonest = 0.0, 0
        for answer in space.seen[seen : seen + width]:
            tally = space.tallies[answer]
            groups = int(tally["groups"] if labelled else tally["rows"])
            left_bits += x_log_x(mass_of(space, answer))
            rest += counting_bound(space, level, groups, mass_of(space, answer), width)
            commonest = max(commonest, int(tally["rows"]))
        clear_tallies(space, seen, seen + width)
        seen += width
        most_peeled = max(most_peeled, len(rows) - commonest)
        cost = space.costs[attribute]
        option["bound"] = cost * mass + max(rest, left_bits * cost_per_bit)
        option["promise"] = (whole_bits - left_bits) / cost if cost else inf
    unavoidable = apply_needs(space, level, rows, mass)
    for index in range(space.frames[level]["options"]):
        option = space.options[level, index]
        option["tried"] = unavoidable >= 0 and index != unavoidable
        floor = min(floor, inf if option["tried"] else option["bound"])
    return floor if labelled else max(floor, peeling_bound(space, level, rows, most_peeled))


def take_option(space: Workspace, level: int, budget: float) -> int:
    """Return the most promising attribute not yet tried that might cost less than `budget`."""
    options, best = space.options[level], -1
    for index in range(space.frames[level]["options"]):
        option = options[index]
        in_play = not option["tried"] and option["bound"] < budget
        if in_play and (best < 0 or option["promise"] > options[best]["promise"]):
            best = index
    if best < 0:
        return NO_ATTRIBUTE
    options[best]["tried"] = True
    return int(options[best]["attribute"])
