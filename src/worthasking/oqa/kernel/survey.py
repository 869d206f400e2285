"""Sizing up a set of rows: which attributes split it, how promising each is, and the least each could cost."""

from math import inf

import numpy as np

from worthasking.oqa.kernel.bounds import counting_bound, peeling_bound, price, unasked_needs, x_log_x
from worthasking.oqa.kernel.workspace import EXACT, NO_ATTRIBUTE, WIDTHS_KEPT, Array, Workspace

_WORK_PER_OPTION = 24


def tally_answers(space: Workspace, rows: Array, options: Array) -> Array:
    """Count the rows behind each answer of each option, and return those answers."""
    end = np.uint32(0)
    for row in rows:
        answers, weight = space.answers[row], space.weights[row]
        for option in options:
            answer = answers[option["attribute"]]
            tally = space.tallies[answer]
            count = tally["rows"]
            space.seen[end] = answer
            end += np.uint32(count == 0)
            tally["rows"], tally["last"] = count + 1, row
            tally["mass"] += weight
    return space.seen[:end]


def tally_groups(space: Workspace, rows: Array, options: Array) -> float:
    """Count the labels behind each answer and sum m·log2(m) over their masses. Return that sum for the whole set."""
    start, whole = 0, 0.0
    for end in range(1, len(rows) + 1):
        if end == len(rows) or space.labels[rows[end]] != space.labels[rows[start]]:
            mass = 0.0
            for row in rows[start:end]:
                mass += space.weights[row]
            for answer in tally_answers(space, rows[start:end], options):
                tally = space.tallies[answer]
                space.attributes[tally["attribute"]]["left_bits"] -= x_log_x(tally["mass"])
                tally["rows"], tally["mass"], tally["groups"] = 0, 0.0, tally["groups"] + 1
            start, whole = end, whole + x_log_x(mass)
    return whole


def splits_alike(space: Workspace, rows: Array, attribute: int, other: int) -> bool:
    """Return whether `other` parts no rows that `attribute`, which is tallied, keeps together."""
    parted = False
    for row in rows:
        last = space.tallies[space.answers[row, attribute]]["last"]
        parted |= space.answers[last, other] != space.answers[row, other]
    return not parted


def list_options(space: Workspace, level: int, rows: Array, inherited: Array) -> None:
    """Keep the parent's options that split these rows, and only the cheapest of those that split them alike."""
    options, widths = space.options[level], space.widths[level]
    count = need_bits = signatures = 0
    for rank in range(WIDTHS_KEPT):
        widths[rank] = 2
    for candidate in inherited:
        attribute = space.attributes[candidate["attribute"]]
        width, signature_bit = attribute["width"], 1 << (attribute["signature"] % 61)
        useful = width > 1
        if useful & (signatures & signature_bit != 0):
            for kept in options[:count]:
                other = space.attributes[kept["attribute"]]
                if other["signature"] == attribute["signature"] and other["width"] == width:
                    useful = useful and not splits_alike(space, rows, candidate["attribute"], kept["attribute"])
        option = options[count]
        option["attribute"], option["width"], option["cost"] = candidate["attribute"], width, attribute["cost"]
        count += useful
        signatures |= signature_bit
        need_bits |= attribute["need_bit"] * useful
        width *= useful
        for rank in range(WIDTHS_KEPT):
            widths[rank], width = max(widths[rank], width), min(widths[rank], width)
    space.frames[level]["options"], space.frames[level]["need_bits"] = count, need_bits


def bound_after(space: Workspace, level: int, rows: Array, index: int) -> float:
    """Return the least that is left to pay after asking an attribute, given the questions that each row needs."""
    attribute, cheapest, lightest = space.attributes[index], price(space, level, 0), space.state[0]["lightest"]
    unasked, needed, uncounted = unasked_needs(space, level, index), 0.0, 0.0
    for row in rows:
        cost = space.need_costs[np.uint32(space.needs[row] & unasked)]
        needed += cost * space.weights[row]
        uncounted += max(cost - cheapest, 0.0) * (space.weights[row] - lightest)
    return float(max(needed, attribute["left_cost"] + uncounted))


def measure_options(space: Workspace, level: int, rows: Array) -> float:
    """List a frame's options and sum their answers into `attributes`. Return m·log2(m) summed over the groups."""
    inherited, state = space.options[level - 1, : space.frames[level - 1]["options"]], space.state[0]
    labelled, terms = state["labelled"], 0.0
    state["work"] += (len(rows) * (1 + labelled) + _WORK_PER_OPTION) * len(inherited)
    for row in rows[: 0 if labelled else len(rows)]:
        terms += x_log_x(space.weights[row])
    for option in inherited:
        attribute = space.attributes[option["attribute"]]
        attribute["width"] = attribute["commonest"] = attribute["signature"] = 0
        attribute["left_bits"], attribute["left_cost"] = -terms, 0.0
    if labelled:
        terms = tally_groups(space, rows, inherited)
    answers = tally_answers(space, rows, inherited)
    for answer in answers:
        tally = space.tallies[answer]
        attribute = space.attributes[tally["attribute"]]
        attribute["width"] += 1
        attribute["commonest"] = max(attribute["commonest"], tally["rows"])
        attribute["signature"] = (attribute["signature"] * 8191 + tally["last"]) * 127 + tally["rows"]
        attribute["left_bits"] += x_log_x(tally["mass"])
    list_options(space, level, rows, inherited)
    cheapest, lightest = price(space, level, 0), state["lightest"]
    for answer in answers:
        tally = space.tallies[answer]
        attribute, groups = space.attributes[tally["attribute"]], tally["groups"] if labelled else tally["rows"]
        later = counting_bound(space, level, groups, attribute["width"])
        attribute["left_cost"] += (groups > 1) * tally["mass"] * cheapest + lightest * later
        tally["rows"], tally["groups"], tally["mass"] = 0, 0, 0.0
    return terms


def survey(space: Workspace, level: int, rows: Array, mass: float) -> float:
    """Fill in the options of the frame at `level`, and return a lower bound on its cost.

    An option's promise is its information gain per cost, so always taking the most promising makes the greedy tree.
    """
    whole_bits, state = x_log_x(mass) - measure_options(space, level, rows), space.state[0]
    needed_by_all, needed_by_any = space.frames[level]["need_bits"], 0
    for row in rows:
        needed_by_all &= space.needs[row]
        needed_by_any |= space.needs[row]
    uses_needs = needed_by_any & space.frames[level]["need_bits"] != 0 and state["round"] == EXACT
    unavoidable, widest = needed_by_all & -needed_by_all, float(space.widths[level, 0])
    cost_per_bit = price(space, level, 0) * widest / x_log_x(widest)
    floor, most_peeled = inf, 1
    for index in range(space.frames[level]["options"]):
        option = space.options[level, index]
        attribute, cost = space.attributes[option["attribute"]], option["cost"]
        left = bound_after(space, level, rows, option["attribute"]) if uses_needs else attribute["left_cost"]
        bound = cost * mass + max(left, attribute["left_bits"] * cost_per_bit)
        # Asking first what is free, or what every row needs, costs no row more, so the other options need no trying.
        passed_over = index > 0 if not cost_per_bit else unavoidable & ~attribute["need_bit"] != 0
        option["bound"] = inf if passed_over else np.ceil(bound * (1 - 1e-9)) if state["whole"] else bound
        option["promise"] = (whole_bits - attribute["left_bits"]) / cost if cost else inf
        floor, most_peeled = min(floor, option["bound"]), max(most_peeled, len(rows) - attribute["commonest"])
    return floor if state["labelled"] else max(floor, peeling_bound(space, level, rows, most_peeled))


def best_option(space: Workspace, level: int, budget: float) -> int:
    """Return the most promising option that might cost less than `budget`."""
    best, most = NO_ATTRIBUTE, -inf
    for index in range(space.frames[level]["options"]):
        option = space.options[level, index]
        if (option["bound"] < budget) & (option["promise"] > most):
            best, most = index, option["promise"]
    return best
