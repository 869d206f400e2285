"""The page for one saved inquiry."""

import math
from functools import partial
from typing import TYPE_CHECKING, Any

from worthasking.printable import short_label
from worthasking.reports.figures import BLUE, GREY, ORANGE, RED, picture
from worthasking.reports.pages import render_page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_VARIABLES_DRAWN = 6
_MAX_OBSERVATIONS_DRAWN = 40
_DECADES_BELOW_THE_LINE = 2


def page(document: dict[str, Any]) -> str:
    steps = document["steps"]
    beliefs = sorted(document["beliefs"], key=_movement, reverse=True)[:_MAX_VARIABLES_DRAWN]
    observations = [each | {"step": step["number"]} for step in steps for each in step["observations"]]
    possible = [each for each in observations if each["probability"] > 0][:_MAX_OBSERVATIONS_DRAWN]
    height = 3.4 if len(beliefs) == 1 else 2.6 * math.ceil(len(beliefs) / 2)
    has_candidates = any(step["candidates"] for step in steps)
    return render_page(
        "inquiry.html",
        inquiry=document,
        observations=observations,
        undrawn_variables=len(document["beliefs"]) - len(beliefs),
        belief_picture=picture(partial(_draw_beliefs, beliefs), 10, height),
        candidates_picture=has_candidates and picture(partial(_draw_candidates, document), 10, 4.2),
        energy_picture=possible and picture(partial(_draw_energy, possible), 10, 1.3 + 0.32 * len(possible)),
    )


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


def _draw_beliefs(beliefs: list[dict[str, Any]], figure: "Figure") -> None:
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    columns = min(len(beliefs), 2)
    for number, belief in enumerate(beliefs, 1):
        axes = figure.add_subplot(math.ceil(len(beliefs) / columns), columns, number)
        lines = [
            axes.plot(each["probabilities"], marker="o", markersize=4, clip_on=False)[0] for each in belief["values"]
        ]
        axes.legend(
            lines,
            [f" {short_label(each['value'], 44 // columns)}" for each in belief["values"]],
            loc="center left",
            bbox_to_anchor=(1.01, 0.5),
        )
        steps = len(belief["values"][0]["probabilities"]) - 1
        axes.set(ylim=(0, 1), xlim=(-0.1, max(steps, 1) + 0.1), xlabel="steps taken")
        axes.set_title(short_label(belief["variable"]), loc="left")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.yaxis.set_major_formatter(PercentFormatter(1))


def _draw_candidates(document: dict[str, Any], figure: "Figure") -> None:
    """Gains of 0 lie along the bottom, and free actions along the top."""
    steps, line, axes = document["steps"], document["least_gain_per_cost"], figure.add_subplot()
    rates = [
        each["gain"] / each["cost"] for step in steps for each in step["candidates"] if each["gain"] > 0 < each["cost"]
    ]
    top = 2 * max([*rates, line]) or 1
    bottom = (line or top / 1000) / 10**_DECADES_BELOW_THE_LINE
    points: dict[str, list[tuple[float, float]]] = {"taken": [], "worth doing": [], "not worth doing": []}
    for position, step in enumerate(steps):
        for rank, each in enumerate(step["candidates"]):
            rate = each["gain"] / each["cost"] if each["cost"] else top * (each["gain"] > 0)
            group = "taken" if each["chosen"] else "worth doing" if each["worth_doing"] else "not worth doing"
            points[group].append((position + 0.04 * ((rank + 3) % 7 - 3), max(rate, bottom)))
    for (group, places), colour, size in zip(points.items(), (ORANGE, BLUE, GREY), (80, 18, 18), strict=True):
        if places:
            across, up = zip(*places, strict=True)
            axes.scatter(across, up, s=size, color=colour, label=group, zorder=3 + size, clip_on=False)
    is_in_bits = document["unit"] == "bits"
    if line:
        axes.axhline(line, color=RED, linestyle="--", label=f"λ = {line:g}" if is_in_bits else "gain = cost")
    names = [f"{step['number']}. {short_label(' + '.join(step['actions']) or step['decision'], 22)}" for step in steps]
    slant, anchor = (40, "right") if len(steps) > 4 else (0, "center")
    axes.set_xticks(range(len(steps)), names, rotation=slant, ha=anchor)
    axes.set(yscale="log", ylim=(bottom, top), xlim=(-0.5, len(steps) - 0.5))
    axes.set_ylabel("bits per token" if is_in_bits else "cost of mistakes saved per cost")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("")
    axes.legend(loc="center left", bbox_to_anchor=(1.01, 0.5))


def _draw_energy(observations: list[dict[str, Any]], figure: "Figure") -> None:
    axes, places = figure.add_subplot(), range(len(observations))
    complexity = [each["complexity_bits"] for each in observations]
    axes.barh(places, complexity, color=BLUE, label="complexity")
    axes.barh(
        places, [-each["accuracy_bits"] for each in observations], left=complexity, color=ORANGE, label="− accuracy"
    )
    signs = {"value": "=", "excludes": "is not"}
    axes.set_yticks(
        places,
        [
            short_label(f"{each['step']}. {each['variable']} {signs[each['kind']]} {each['value']}", 40)
            for each in observations
        ],
    )
    axes.invert_yaxis()
    axes.set_xlabel("bits")
    axes.legend(loc="center left", bbox_to_anchor=(1.01, 0.5))
