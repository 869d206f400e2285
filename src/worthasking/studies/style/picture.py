"""Compliance against tokens, with a panel for each writer."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from worthasking.reports.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Policies often land on the same point, so the shapes are hollow and shrink in the order that they are drawn.
_LOOK_OF_POLICY = {
    "baseline": ("#5a6475", "s", 8),
    "ask_all": ("#b0331f", "s", 13),
    "random": ("#b8860b", "v", 9),
    "active": ("#7b4ea3", "^", 8),
    "active_weighted": ("#1f5fae", "D", 11),
    "information": ("#17693c", "o", 7),
}


@contextmanager
def style_figure(document: dict[str, Any]) -> Iterator["Figure"]:
    writers = document["writers"]
    with new_figure(8.6, 4.2 * len(writers)) as figure:
        panels = figure.subplots(len(writers), sharex=True, squeeze=False)[:, 0]
        for axes, writer in zip(panels, writers, strict=True):
            for result in writer["policies"]:
                _draw_policy(axes, result)
            _draw_paper(axes, document["paper"])
            estimated = ", estimated" if any(each["tokens_are_estimates"] for each in writer["policies"]) else ""
            axes.set_title(f"{writer['name']}, with 95% intervals", loc="left")
            axes.set(xlabel=f"tokens a task, questions included{estimated}", ylabel="compliance (%)", ylim=(-5, 105))
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), labelspacing=0.9)
        yield figure


def _draw_policy(axes: "Axes", result: dict[str, Any]) -> None:
    color, marker, size = _LOOK_OF_POLICY[result["policy"]]
    is_ours, unscored = result["ours_minus_this"] is None, result["tasks"] - result["scored"]
    label = result["policy"] + " (ours)" * is_ours + f", {unscored} not scored" * bool(unscored)
    tokens, percent = ([result["tokens"]], [100 * result["compliance"]]) if result["scored"] else ([], [])
    face = color if is_ours else "none"
    axes.plot(tokens, percent, marker, color=color, markerfacecolor=face, markersize=size, label=label, zorder=3)
    if result["compliance_interval"]:
        axes.vlines(tokens, *(100 * end for end in result["compliance_interval"]), color=color, linewidth=1, alpha=0.6)
    if result["tokens_interval"]:
        axes.hlines(percent, *result["tokens_interval"], color=color, linewidth=1, alpha=0.6)


def _draw_paper(axes: "Axes", paper: dict[str, Any]) -> None:
    points = [(each["tokens"], 100 * each["compliance"]) for each in paper["results"]]
    axes.plot(*zip(*points, strict=True), "x", color="black", label=f"the paper, {paper['model']}")
    for point, result in zip(points, paper["results"], strict=True):
        axes.annotate(f"paper's {result['policy']}", point, xytext=(6, -9), textcoords="offset points", fontsize=8)
