"""The page for the health of a log."""

from functools import partial
from typing import TYPE_CHECKING, Any

from worthasking.monitoring.health import summary_lines
from worthasking.reports.figures import BLUE, GREY, ORANGE, picture
from worthasking.reports.pages import render_page

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def page(document: dict[str, Any]) -> str:
    bins = document["calibration"]["bins"]
    return render_page(
        "health.html",
        health=document,
        findings=summary_lines(document),
        calibration_picture=bins and picture(partial(_draw_calibration, bins), 5, 4),
        energy_picture=picture(partial(_draw_periods, document["periods"]), 10, 3.6),
    )


def rows(document: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a row for each source."""
    return [{key: value for key, value in source.items() if key != "outcomes"} for source in document["sources"]]


def _draw_calibration(bins: list[dict[str, Any]], figure: "Figure") -> None:
    from matplotlib.ticker import PercentFormatter

    axes, most = figure.add_subplot(), max(each["inquiries"] for each in bins)
    confidences, shares = ([each[key] for each in bins] for key in ("confidence", "right"))
    least = max(min(*confidences, *shares, 0.8) - 0.05, 0)
    axes.plot([least, 1], [least, 1], color=GREY, linestyle="--")
    axes.scatter(
        confidences,
        shares,
        s=[15 + 200 * each["inquiries"] / most for each in bins],
        color=BLUE,
        zorder=3,
        clip_on=False,
    )
    axes.set(xlim=(least, 1), ylim=(least, 1), xlabel="confidence", ylabel="right")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))


def _draw_periods(periods: list[dict[str, Any]], figure: "Figure") -> None:
    ends = [each["last"] for each in periods]
    paid, excess = figure.subplots(1, 2)
    for axes, prefix, title in ((paid, "", "Paid"), (excess, "excess_", "Beyond what the task expects")):
        for part, colour in (("complexity", BLUE), ("inaccuracy", ORANGE)):
            key = f"{prefix}{part}_bits"
            margins = [2 * each["standard_errors"][key] for each in periods]
            axes.errorbar(
                ends,
                [each[key] for each in periods],
                margins,
                color=colour,
                marker="o",
                markersize=4,
                elinewidth=0.8,
                label=part,
            )
        axes.axhline(0, color=GREY, linewidth=1)
        axes.set(xlabel="inquiries so far", ylabel="bits an inquiry")
        axes.set_title(title, loc="left")
    excess.legend(loc="center left", bbox_to_anchor=(1.01, 0.5))
