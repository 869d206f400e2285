"""Depth-first branch and bound over sets of rows, and reading the best tree known out of its memo.

A search may be given a horizon. Sets lighter than that are taken to cost their lower bound, so what the search finds
is a lower bound too, and far sooner. Each such search is a round with its own number.
"""

from math import inf

import numpy as np

from worthasking.oqa.kernel.bounds import counting_bound, huffman_bound, price, unasked_needs
from worthasking.oqa.kernel.memo import recall, remember, write_key
from worthasking.oqa.kernel.survey import best_option, survey
from worthasking.oqa.kernel.workspace import EXACT, NO_ATTRIBUTE, Array, Workspace, borrow

# A tree must be cheaper by more than rounding error to count as better.
_BETTER = 1 - 1e-12
_CHILDREN_COMPARED = 16


def first_row(space: Workspace, level: int) -> int:
    return int(space.frames[level - 1]["rows_end"]) if level else 0


def tally_parts(space: Workspace, level: int, attribute: int) -> Array:
    """Link up the rows of a frame that give each answer, sum what a part needs to know, and return the answers."""
    start, end, labelled = np.uint32(first_row(space, level)), np.uint32(0), space.state[0]["labelled"]
    rows, links = space.rows[start : space.frames[level]["rows_end"]], space.links[start:]
    unasked, cheapest = unasked_needs(space, level, attribute), price(space, level, 0)
    for place in range(len(rows)):
        row = rows[place]
        answer, weight, packed = space.answers[row, attribute], space.weights[row], space.packed[row, 0]
        tally = space.tallies[answer]
        count, link = tally["rows"], tally["last"]
        if labelled and (not count or space.labels[row] != space.labels[space.rows[link]]):
            tally["groups"] += 1
        needed = max(space.need_costs[np.uint32(space.needs[row] & unasked)] - cheapest, 0.0)
        tally["rows"], tally["last"] = count + 1, start + place
        tally["mass"] += weight
        tally["needed"] += needed
        tally["needed_mass"] += needed * weight
        tally["ones"] |= packed
        tally["zeros"] |= ~packed
        space.seen[end], links[place] = answer, link
        end += np.uint32(count == 0)
    space.state[0]["work"] += (4 + space.packed.shape[1]) * len(rows)
    return space.seen[:end]


def gather(space: Workspace, index: int, start: int) -> Array:
    """Write a part's rows into `rows` from `start`, in the order that they have in its parent, and return them."""
    rows, place = space.rows[start : start + space.parts[index]["rows"]], np.uint32(space.parts[index]["last"])
    for back in range(len(rows) - 1, -1, -1):
        rows[back], place = space.rows[place], space.links[place]
    return rows


def cheapest_to_part(space: Workspace, level: int, last: int) -> int:
    """Return the cheapest attribute that tells apart the two rows of a part."""
    one, other = space.answers[space.rows[last]], space.answers[space.rows[space.links[last]]]
    for option in space.options[level, : space.frames[level]["options"]]:
        if one[option["attribute"]] != other[option["attribute"]]:
            return int(option["attribute"])
    return NO_ATTRIBUTE


def assess(space: Workspace, level: int, index: int) -> None:
    """Raise the bound of a child of the frame at `level` by what the memo knows, or else by a Huffman code."""
    part, state, spare = space.parts[index], space.state[0], space.frames[level]["rows_end"]
    if space.packed.shape[1] > 1:
        write_key(space, index, gather(space, index, spare))
    entry = space.memo[recall(space, index)]
    part["bound"], part["solved"] = max(part["bound"], entry["bound"]), entry["solved"] >= state["round"]
    if entry["last"]:
        part["solved"] |= part["mass"] < space.horizon[level + 1]
    elif level and state["weighted"] and state["round"] == EXACT:
        part["bound"] = max(part["bound"], huffman_bound(space, level, gather(space, index, spare)))


def split(space: Workspace, level: int, attribute: int) -> float:
    """Give a frame one child for each answer, with the best bound to be had without a search. Return their sum."""
    frame, state, answers, total = space.frames[level], space.state[0], tally_parts(space, level, attribute), 0.0
    frame["unsolved"] = first = space.frames[level - 1]["parts_end"] if level else 0
    frame["parts_end"], cheapest = first + len(answers), price(space, level, 0)
    costs_differ = cheapest != price(space, level, len(space.attributes))
    for index, answer in enumerate(answers, first):
        tally, part = space.tallies[answer], space.parts[index]
        groups = tally["groups"] if state["labelled"] else tally["rows"]
        # Every row pays for one question and for what it needs beyond that. A full tree may ask more of some rows.
        unneeded = max(counting_bound(space, level, groups, len(answers)) - tally["needed"], 0.0)
        part["bound"] = (groups > 1) * tally["mass"] * cheapest + tally["needed_mass"] + state["lightest"] * unneeded
        part["rows"], part["last"], part["mass"], part["solved"] = tally["rows"], tally["last"], tally["mass"], True
        space.part_keys[index, 0] = tally["ones"] & tally["zeros"]
        tally["rows"] = tally["groups"] = tally["ones"] = tally["zeros"] = 0
        tally["mass"] = tally["needed"] = tally["needed_mass"] = 0.0
        if (groups > 1) & (part["rows"] > 2):
            assess(space, level, index)
        elif costs_differ and groups > 1:
            part["bound"] = part["mass"] * space.attributes[cheapest_to_part(space, level, part["last"])]["cost"]
        total += part["bound"]
    return total


def open_frame(space: Workspace, level: int, index: int, budget: float) -> None:
    frame, part, start = space.frames[level], space.parts[index], first_row(space, level)
    frame["part"], frame["budget"], frame["rows_end"] = index, budget, start + part["rows"]
    frame["trying"] = frame["best"] = NO_ATTRIBUTE
    frame["floor"] = max(part["bound"], survey(space, level, gather(space, index, start), part["mass"]))


def next_child(space: Workspace, level: int) -> int:
    """Return the lightest of the next few unsolved children, or -1. Cheap ones first leave the dear a tight budget."""
    frame, best, least = space.frames[level], -1, inf
    while best < 0 and frame["unsolved"] < frame["parts_end"]:
        for child in range(frame["unsolved"], min(frame["unsolved"] + _CHILDREN_COMPARED, frame["parts_end"])):
            if (not space.parts[child]["solved"]) & (space.parts[child]["mass"] < least):
                best, least = child, space.parts[child]["mass"]
        frame["unsolved"] += _CHILDREN_COMPARED * (best < 0)
    return best


def proven_bound(space: Workspace, level: int) -> float:
    """Return a lower bound on a frame's cost, from all that has been tried and all that has not."""
    least = inf
    for option in space.options[level, : space.frames[level]["options"]]:
        least = min(least, option["bound"])
    return float(max(least, space.frames[level]["floor"]))


def close_frame(space: Workspace, level: int, solved: bool) -> None:
    """Record a frame's cost, or else a bound that passes its budget, and tell its parent."""
    frame, parent = space.frames[level], space.frames[level - 1]
    part, bound = space.parts[frame["part"]], proven_bound(space, level)
    # Rounding must not leave the parent within its budget after a child has failed.
    total = parent["total"] + (bound - part["bound"])
    parent["total"], part["bound"], part["solved"] = total if solved else max(total, parent["budget"]), bound, solved
    remember(space, frame["part"], frame["best"] if space.state[0]["round"] == EXACT else NO_ATTRIBUTE)


def step(space: Workspace, level: int) -> int:
    """Do one thing to the frame at `level`, and return the level to work on next."""
    frame = space.frames[level]
    if frame["trying"] == NO_ATTRIBUTE:
        mass = space.parts[frame["part"]]["mass"]
        past_horizon = mass < space.horizon[level]
        if frame["floor"] < frame["budget"] and not past_horizon:
            frame["trying"] = best_option(space, level, frame["budget"])
        if frame["trying"] == NO_ATTRIBUTE:
            close_frame(space, level, past_horizon or frame["best"] != NO_ATTRIBUTE)
            return level - 1
        option = space.options[level, frame["trying"]]
        frame["total"] = mass * option["cost"] + split(space, level, option["attribute"])
    option = space.options[level, frame["trying"]]
    if frame["total"] < frame["budget"]:
        child = next_child(space, level)
        if child >= 0:
            open_frame(space, level + 1, child, frame["budget"] - (frame["total"] - space.parts[child]["bound"]))
            return level + 1
        frame["best"], frame["budget"] = option["attribute"], frame["total"] * _BETTER
    option["bound"], frame["trying"] = frame["total"], NO_ATTRIBUTE
    return level


def begin(space: Workspace, rows: Array) -> None:
    """Make `rows` the only child of frame 0, whose options are all the attributes."""
    space.frames[0]["rows_end"] = len(rows)
    for place in range(len(rows)):
        space.rows[place] = rows[place]
    split(space, 0, len(space.attributes) - 1)


def known_attribute(space: Workspace, rows: Array) -> int:
    """Return the best attribute known for the set that `begin` was given."""
    if len(rows) == 2:
        return cheapest_to_part(space, 0, 1)
    entry = space.memo[recall(space, 0)]
    return int(entry["attribute"]) if entry["last"] else NO_ATTRIBUTE


def abandon(space: Workspace) -> None:
    """Drop the paused search, keeping the best attribute that each open frame had found."""
    state = space.state[0]
    for level in range(1, state["level"] + 1):
        if state["remembered"] + 1 < len(space.memo):
            close_frame(space, level, False)
    state["level"], state["round"] = 0, EXACT


def advance(space: Workspace, rows: Array, budget: float, round_: int, work: int) -> tuple[bool, bool, float, int]:
    """Start a round of search for a tree over `rows` that costs less than `budget`. Round 0 resumes the paused one.

    It pauses after about `work` cells, or when the memo is three quarters full. Return whether it has ended,
    whether the set is solved, its cost or a lower bound, and the best attribute known.
    """
    space = borrow(space)
    state, part = space.state[0], space.parts[0]
    level, work_end = int(state["level"]), state["work"] + work
    if round_:
        abandon(space)
        state["round"] = round_
        begin(space, rows)
        level = int(not part["solved"] and part["bound"] < budget)
        if level:
            open_frame(space, level, level - 1, budget)
    while level and state["work"] < work_end and 4 * state["remembered"] < 3 * len(space.memo):
        level = step(space, level)
    state["level"] = level
    bound = proven_bound(space, 1) if level else float(part["bound"])
    return not level, bool(part["solved"]), bound, known_attribute(space, rows)


def grow_tree(space: Workspace, rows: Array, nodes: Array) -> tuple[int, float, float]:
    """Write the best tree known into `nodes`, breadth first, and reorder `rows` so that each node's are a slice.

    Where the memo has no attribute, the most promising one is asked. Return the number of nodes, the total
    number of questions and the total cost.
    """
    space = borrow(space)
    abandon(space)
    nodes[0]["start"], nodes[0]["end"] = 0, len(rows)
    index, count, questions, cost = 0, 1, 0.0, 0.0
    while index < count:
        node = nodes[index]
        index += 1
        own, start = rows[node["start"] : node["end"]], node["start"]
        node["attribute"], node["children"] = NO_ATTRIBUTE, 0
        if space.labels[own[0]] == space.labels[own[-1]]:
            continue
        begin(space, own)
        node["mass"], node["attribute"] = space.parts[0]["mass"], known_attribute(space, own)
        if node["attribute"] == NO_ATTRIBUTE:
            survey(space, 1, own, node["mass"])
            node["attribute"] = space.options[1, best_option(space, 1, inf)]["attribute"]
        split(space, 0, node["attribute"])
        node["first_child"], node["children"] = count, space.frames[0]["parts_end"]
        for child in range(node["children"]):
            end = start + space.parts[child]["rows"]
            for place, row in enumerate(gather(space, child, len(own)), start):
                rows[place] = row
            nodes[count]["start"], nodes[count]["end"], nodes[count]["mass"] = start, end, space.parts[child]["mass"]
            count, start = count + 1, end
        questions += node["mass"]
        cost += node["mass"] * space.attributes[node["attribute"]]["cost"]
    return count, questions, cost
