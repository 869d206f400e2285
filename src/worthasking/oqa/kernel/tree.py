"""Reading the best tree known out of the memo."""

from math import inf

from worthasking.oqa.kernel.search import abandon, begin, is_settled, known_attribute, split
from worthasking.oqa.kernel.survey import survey, take_option
from worthasking.oqa.kernel.workspace import NO_ATTRIBUTE, Array, Workspace


def grow_tree(space: Workspace, rows: Array, nodes: Array) -> tuple[int, float, float]:
    """Write the best tree known into `nodes`, breadth first, and reorder `rows` so that each node's are a slice.

    Where the memo has no attribute, the most promising one is asked. Return the number of nodes, the total
    number of questions and the total cost.
    """
    abandon(space)
    nodes[0]["start"], nodes[0]["end"] = 0, len(rows)
    index, count, questions, cost = 0, 1, 0.0, 0.0
    while index < count:
        node = nodes[index]
        index += 1
        own = rows[node["start"] : node["end"]]
        begin(space, own)
        node["mass"], node["attribute"], node["children"] = space.parts[0]["mass"], NO_ATTRIBUTE, 0
        if is_settled(space, own):
            continue
        attribute = known_attribute(space)
        if attribute == NO_ATTRIBUTE:
            survey(space, 1, own, node["mass"])
            attribute = take_option(space, 1, inf)
        node["attribute"], node["first_child"], node["children"] = attribute, count, split(space, own, attribute, 0, 0)
        for part in space.parts[: node["children"]]:
            nodes[count]["start"], nodes[count]["end"] = node["start"] + part["start"], node["start"] + part["end"]
            count += 1
        for place in range(len(own)):
            own[place] = space.rows[place]
        questions += node["mass"]
        cost += node["mass"] * space.costs[attribute]
    return count, questions, cost
