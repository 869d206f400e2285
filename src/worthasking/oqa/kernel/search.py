"""Depth-first branch and bound over sets of rows, with a memo of exact costs and of bounds."""

from math import inf

from worthasking.oqa.kernel.bounds import counting_bound, huffman_bound
from worthasking.oqa.kernel.memo import recall, remember, write_key
from worthasking.oqa.kernel.survey import survey, take_option
from worthasking.oqa.kernel.tallies import clear_tallies, mass_of, tally_answers
from worthasking.oqa.kernel.workspace import NO_ATTRIBUTE, Array, Workspace

# A tree must be cheaper by more than rounding error to count as better.
_BETTER = 1 - 1e-12
_CHILDREN_COMPARED = 16


def split(space: Workspace, rows: Array, attribute: int, rows_end: int, parts_end: int) -> int:
    """Push one part for each answer, keeping the order of the rows, and return the new end of `space.parts`."""
    width = tally_answers(space, rows, attribute, 0)
    for index in range(width):
        tally, part = space.tallies[space.seen[index]], space.parts[parts_end + index]
        part["start"], part["end"], part["mass"] = rows_end, rows_end + tally["rows"], mass_of(space, space.seen[index])
        tally["last"] = rows_end  # borrowed as the place for this answer's next row
        rows_end = part["end"]
    for row in rows:
        tally = space.tallies[space.answers[attribute, row]]
        space.rows[tally["last"]] = row
        tally["last"] += 1
    clear_tallies(space, 0, width)
    space.state[0]["work"] += 4 * len(rows)
    return parts_end + width


def is_settled(space: Workspace, rows: Array) -> bool:
    return len(rows) == 1 or (len(space.labels) > 0 and space.labels[rows[0]] == space.labels[rows[-1]])


def cheapest_to_part(space: Workspace, level: int, rows: Array) -> int:
    """Return the cheapest attribute that tells two rows apart."""
    for option in space.options[level, : space.frames[level]["options"]]:
        if space.answers[option["attribute"], rows[0]] != space.answers[option["attribute"], rows[1]]:
            return int(option["attribute"])
    return NO_ATTRIBUTE


def assess(space: Workspace, level: int, index: int, spent_width: int) -> None:
    """Give a child of the frame at `level` the best bound that can be had without searching it."""
    part = space.parts[index]
    rows = space.rows[part["start"] : part["end"]]
    if is_settled(space, rows):
        part["bound"], part["exact"] = 0.0, True
    elif len(rows) == 2:
        part["bound"], part["exact"] = part["mass"] * space.costs[cheapest_to_part(space, level, rows)], True
    else:
        write_key(space, index)
        entry = space.memo[recall(space, index)]
        part["bound"], part["exact"] = entry["bound"], entry["exact"]
        if level and not entry["first"]:
            if not len(space.labels):
                part["bound"] = counting_bound(space, level, len(rows), part["mass"], spent_width)
            if not space.state[0]["uniform"]:
                part["bound"] = max(part["bound"], huffman_bound(space, level, rows))


def open_frame(space: Workspace, level: int, index: int, budget: float) -> None:
    frame, part = space.frames[level], space.parts[index]
    frame["part"], frame["budget"] = index, budget
    frame["trying"] = frame["best"] = NO_ATTRIBUTE
    frame["best_cost"] = frame["refuted"] = inf
    frame["floor"] = max(part["bound"], survey(space, level, space.rows[part["start"] : part["end"]], part["mass"]))


def try_attribute(space: Workspace, level: int, attribute: int) -> None:
    frame, parent = space.frames[level], space.frames[level - 1]
    part, first = space.parts[frame["part"]], parent["parts_end"]
    rows = space.rows[part["start"] : part["end"]]
    frame["rows_end"] = parent["rows_end"] + len(rows)
    frame["parts_end"] = split(space, rows, attribute, parent["rows_end"], first)
    frame["trying"], frame["unsolved"], frame["total"] = attribute, first, part["mass"] * space.costs[attribute]
    for child in range(first, frame["parts_end"]):
        assess(space, level, child, frame["parts_end"] - first)
        frame["total"] += space.parts[child]["bound"]


def next_child(space: Workspace, level: int) -> int:
    """Return the lightest of the next few unsolved children, or -1. Cheap ones first leave the dear a tight budget."""
    frame, best = space.frames[level], -1
    while frame["unsolved"] < frame["parts_end"] and space.parts[frame["unsolved"]]["exact"]:
        frame["unsolved"] += 1
    for child in range(frame["unsolved"], min(frame["unsolved"] + _CHILDREN_COMPARED, frame["parts_end"])):
        if not space.parts[child]["exact"] and (best < 0 or space.parts[child]["mass"] < space.parts[best]["mass"]):
            best = child
    return best


def proven_bound(space: Workspace, level: int) -> float:
    """Return a lower bound on a frame's cost, from all that has been tried and all that has not."""
    frame = space.frames[level]
    least = min(frame["best_cost"], frame["refuted"], inf if frame["trying"] == NO_ATTRIBUTE else frame["total"])
    for option in space.options[level, : frame["options"]]:
        if not option["tried"]:
            least = min(least, option["bound"])
    return float(max(least, frame["floor"]))


def close_frame(space: Workspace, level: int) -> None:
    """Record a frame's exact cost, or else a bound that passes its budget, and tell its parent."""
    frame, parent = space.frames[level], space.frames[level - 1]
    part = space.parts[frame["part"]]
    part["exact"] = frame["best"] != NO_ATTRIBUTE
    bound = frame["best_cost"] if part["exact"] else proven_bound(space, level)
    parent["total"] += bound - part["bound"]
    part["bound"] = bound
    remember(space, frame["part"], frame["best"])
    if not part["exact"]:
        parent["refuted"], parent["trying"] = min(parent["refuted"], parent["total"]), NO_ATTRIBUTE


def step(space: Workspace, level: int) -> int:
    """Do one thing to the frame at `level`, and return the level to work on next."""
    frame = space.frames[level]
    if frame["trying"] == NO_ATTRIBUTE:
        attribute = take_option(space, level, frame["budget"]) if frame["floor"] < frame["budget"] else NO_ATTRIBUTE
        if attribute == NO_ATTRIBUTE:
            close_frame(space, level)
            return level - 1
        try_attribute(space, level, attribute)
    child = next_child(space, level)
    if frame["total"] >= frame["budget"]:
        frame["refuted"] = min(frame["refuted"], frame["total"])
    elif child >= 0:
        open_frame(space, level + 1, child, frame["budget"] - (frame["total"] - space.parts[child]["bound"]))
        return level + 1
    else:
        frame["best"], frame["best_cost"], frame["budget"] = frame["trying"], frame["total"], frame["total"] * _BETTER
    frame["trying"] = NO_ATTRIBUTE
    return level


def begin(space: Workspace, rows: Array) -> None:
    """Make `rows` the only child of frame 0, whose options are all the attributes."""
    root, part = space.frames[0], space.parts[0]
    root["rows_end"], root["parts_end"], root["total"], root["refuted"] = len(rows), 1, 0.0, inf
    root["trying"] = NO_ATTRIBUTE
    part["start"], part["end"], part["mass"] = 0, len(rows), 0.0
    for index in range(len(rows)):
        space.rows[index] = rows[index]
        part["mass"] += space.weights[rows[index]]
    assess(space, 0, 0, 0)


def known_attribute(space: Workspace) -> int:
    """Return the best attribute known for the set that `begin` was given."""
    rows = space.rows[: space.parts[0]["end"]]
    if is_settled(space, rows):
        return NO_ATTRIBUTE
    if len(rows) == 2:
        return cheapest_to_part(space, 0, rows)
    entry = space.memo[recall(space, 0)]
    return int(entry["attribute"]) if entry["first"] else NO_ATTRIBUTE


def abandon(space: Workspace) -> None:
    """Drop the paused search, keeping the best attribute that each open frame had found."""
    for level in range(1, space.state[0]["level"] + 1):
        frame = space.frames[level]
        if frame["best"] != NO_ATTRIBUTE and space.state[0]["remembered"] + 1 < len(space.memo):
            space.parts[frame["part"]]["bound"] = proven_bound(space, level)
            remember(space, frame["part"], frame["best"])
    space.state[0]["level"] = 0


def advance(space: Workspace, rows: Array, budget: float, work: int, resume: bool) -> tuple[bool, bool, float, int]:
    """Start a search for a tree over `rows` that costs less than `budget`, or `resume` the one that is paused.

    It pauses after about `work` cells, or when the memo is three quarters full. Return whether it has ended,
    whether the cost is exact, that cost or a lower bound, and the best attribute known.
    """
    if not resume:
        abandon(space)
    state, part = space.state[0], space.parts[0]
    level, work_end = int(state["level"]), state["work"] + work
    if not level:
        begin(space, rows)
        if not part["exact"] and part["bound"] < budget:
            level += 1
            open_frame(space, level, level - 1, budget)
    while level and state["work"] < work_end and 4 * state["remembered"] < 3 * len(space.memo):
        level = step(space, level)
    state["level"] = level
    bound = proven_bound(space, 1) if level else float(part["bound"])
    return not level, bool(part["exact"]), bound, known_attribute(space)
