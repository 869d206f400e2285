"""The page for one saved inquiry."""

from typing import Any

from worthasking.printable import short_label
from worthasking.reports.figures import apart
from worthasking.reports.pages import render_page

_MAX_VARIABLES_DRAWN = 6


def page(document: dict[str, Any]) -> str:
    beliefs = sorted(document["beliefs"], key=_movement, reverse=True)[:_MAX_VARIABLES_DRAWN]
    pictures = [picture for belief in beliefs for picture in apart([_draw_belief], belief)]
    return render_page("inquiry.html", inquiry=document, pictures=pictures)


def rows(document: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a row for each action that was open at each step."""
    return [
        {
            "step": step["number"],
            "decision": step["decision"],
            **{key: value for key, value in each.items() if key != "free_energy"},
            **each["free_energy"],
        }
        for step in document["steps"]
        for each in step["candidates"] or [{"free_energy": {}}]
    ]


def _movement(belief: dict[str, Any]) -> float:
    return float(sum(max(each["probabilities"]) - min(each["probabilities"]) for each in belief["values"]))


def _draw_belief(axes: Any, belief: dict[str, Any]) -> None:
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    values = belief["values"]
    lines = [axes.plot(each["probabilities"], marker="o", markersize=4, clip_on=False)[0] for each in values]
    names = [f" {short_label(each['value'], 20)}" for each in values]
    axes.figure.legend(lines, names, loc="outside lower center", ncols=2)
    axes.set(ylim=(0, 1), xlim=(-0.1, max(len(values[0]["probabilities"]) - 1, 1) + 0.1), xlabel="steps taken")
    axes.set_title(short_label(belief["variable"]), loc="left")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
