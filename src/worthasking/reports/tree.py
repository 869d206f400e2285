"""The page, the picture and the CSV of the oracle's tree, drawn from what `worthasking oracle --json` prints."""

from collections.abc import Mapping
from itertools import accumulate, count
from typing import TYPE_CHECKING, Any

from worthasking.printable import short_label
from worthasking.reports.figures import new_figure
from worthasking.reports.pages import render_page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Json = Mapping[str, Any]

_MAX_NODES = 220
_MAX_LEVELS = 14
_PATHS_SHOWN = 300
_NODES_ON_A_PAGE = 3_000
_LEVELS_ON_A_PAGE = 40
_LINE_INCHES = 0.22
_CHARACTER_INCHES = 0.068
_QUESTION_BOX = {"boxstyle": "round,pad=0.25", "facecolor": "#e3edf8", "edgecolor": "#5b87b8", "linewidth": 0.6}


def scope_sentences(scope: Json) -> list[str]:
    """Return what an optimum is over."""
    weights = "weighted by the prior" if scope["has_prior"] else "each equally likely"
    sentences = [
        f"The optimum is over this table's {scope['rows']:,} rows, {weights}, and all ways of asking its "
        f"{scope['attributes']:,} attributes until {scope['target'] or 'the row'} is known or none can tell more."
    ]
    if ranges := ", ".join(f"{name} ({len(labels)})" for name, labels in scope["ranges"].items()):
        sentences.append(f"Numbers are cut into ranges: {ranges}. --exact-numbers keeps each as an answer of its own.")
    if scope["target"]:
        sentences.append("It fits these rows and says nothing of new cases, which `worthasking evaluate` measures.")
    return sentences


def summary(document: Json) -> list[str]:
    """Return the headline, and then what a reader must know to use it."""
    has_costs, claim = document["scope"]["has_costs"], "optimal" if document["optimal"] else "not proved optimal"
    sentences = [f"Expected {'cost' if has_costs else 'questions'}: {document['expected_cost']:.4f} ({claim})"]
    if has_costs:
        sentences.append(f"Expected questions: {document['expected_questions']:.4f}")
    if not document["optimal"]:
        stop = document["stopped_by"]
        remedy = f" Raise --{stop.replace(' ', '-')} to search on." * (stop != "interrupt")
        sentences.append(f"Lower bound: {document['lower_bound']:.4f}. Stopped by the {stop}.{remedy}")
    if document["residual_bits"]:
        sentences.append(f"Residual: {document['residual_bits']:.4f} bits, in rows that no attribute tells apart")
    if document["set_aside"]:
        sentences.append(f"Not asked, as they hold ids or free text: {', '.join(document['set_aside'])}")
    return sentences + scope_sentences(document["scope"])


def page(document: Json) -> str:
    paths = rows(document)
    lines = [each | {"probability": f"{each['probability']:.2%}"} for each in paths[:_PATHS_SHOWN]]
    heading = "Paths, the likeliest first" + f": {len(lines)} of {len(paths):,}" * (len(lines) < len(paths))
    return render_page(
        "oracle.html",
        title="The oracle's tree",
        sentences=summary(document),
        nodes=document["tree"],
        levels=_levels(document["tree"], _NODES_ON_A_PAGE, _LEVELS_ON_A_PAGE),
        caption=_caption,
        sections=[(heading, [], lines)],
    )


def rows(document: Json) -> list[dict[str, Any]]:
    """Return one row for each path through the tree, the likeliest first."""
    answers_to: dict[int, list[str]] = {0: []}
    paths = []
    for index, node in enumerate(document["tree"]):
        answers = answers_to.pop(index)
        for answer, child in node.get("children", {}).items():
            answers_to[child] = [*answers, f"{node['attribute']}: {answer or '(blank)'}"]
        if node["attribute"] is None:
            figures = {"probability": node["probability"], "questions": node["depth"]}
            paths.append({"found": _caption(node), **figures, "answers": "; ".join(answers)})
    return sorted(paths, key=lambda path: -path["probability"])


def figures(document: Json) -> dict[str, "Figure"]:
    """Draw as many levels of the tree as can be read, from left to right, with one line for each leaf."""
    nodes, lines = document["tree"], count(1)
    levels = _levels(nodes, _MAX_NODES, _MAX_LEVELS)
    placed: list[tuple[Json, str, str, float, float]] = []  # each node, its texts, and its first and last child's line
    widths = [0.0] * (2 * levels)  # in inches: by turns a level's answers and its questions

    def place(node: Json, answer: str) -> float:
        depth, caption = node["depth"], short_label(_caption(node), 28 if node["attribute"] else 60)
        children = node.get("children", {}) if depth + 1 < levels else {}
        caption += f" … {node['probability']:.1%} of games" if node["attribute"] and not children else ""
        heights = [place(nodes[child], short_label(text or "(blank)", 18)) for text, child in children.items()]
        heights = heights or [next(lines)]
        for column, text in enumerate((answer, caption if children else ""), 2 * depth):
            widths[column] = max(widths[column], _CHARACTER_INCHES * len(text) + 0.2)
        placed.append((node, answer, caption, heights[0], heights[-1]))
        return (heights[0] + heights[-1]) / 2

    place(nodes[0], "")
    edges, height = [0.0, *accumulate(widths)], next(lines)
    width = max(5.0, *(edges[2 * each[0]["depth"] + 1] + _CHARACTER_INCHES * len(each[2]) + 0.4 for each in placed))
    with new_figure(width, _LINE_INCHES * height + 0.5) as figure:
        axes = figure.subplots()
        axes.set(xlim=(0, width), ylim=(height - 0.3, 0.3))
        axes.set_axis_off()
        for node, answer, caption, top, bottom in placed:
            (start, left, fork), middle = edges[2 * node["depth"] :][:3], (top + bottom) / 2
            start, end = start if node["depth"] else left, fork if top < bottom else left - 0.04
            axes.plot([start, end, end, end], [middle, middle, top, bottom], color="#999", linewidth=0.7)
            box = _QUESTION_BOX if node["attribute"] else None
            axes.text(left, middle, caption, size=8, va="center", bbox=box, in_layout=False)
            axes.text(start + 0.05, middle - 0.06, answer, size=7, va="bottom", color="#555", in_layout=False)
        axes.set_title(summary(document)[0], loc="left", size=10)
    return {"tree": figure}


def _levels(nodes: list[Json], most_nodes: int, most_questions: int) -> int:
    whole_levels: int = nodes[most_nodes]["depth"] if len(nodes) > most_nodes else nodes[-1]["depth"] + 1
    return min(whole_levels, most_questions + 1)


def _caption(node: Json) -> str:
    if node["attribute"] is not None:
        return f"{node['attribute']}?"
    return " or ".join(value or "(blank)" for value in node.get("values", node["items"]))
