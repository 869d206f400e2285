"""The report of a search for the best prompt."""

from typing import Any

import numpy as np

from worthasking.printable import short_label
from worthasking.reports.figures import inline_figure, new_figure
from worthasking.reports.pages import render_page

_PROMPTS_DRAWN = 10


def page(document: dict[str, Any]) -> str:
    return render_page("select.html", run=document, picture=_picture(document) if document["best"] else None)


def rows(document: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {
            name: value
            for name, value in standing.items()
            if name != "first_wrong" and not isinstance(value, dict | list | tuple)
        }
        | dict(zip(("behind_low", "behind_high"), standing["behind_interval"], strict=True))
        | {"dollars": standing["calls"]["dollars"]}
        for standing in document["standings"]
    ]


def _picture(document: dict[str, Any]) -> str:
    standings = document["standings"][:_PROMPTS_DRAWN]
    tried = np.array([trial["prompt"] for trial in document["trials"] if trial["correct"] is not None])
    with new_figure(10, 3.8) as figure:
        gaps, spending = figure.subplots(1, 2)
        gaps.axvline(0, color="0.75", linewidth=1)
        for place, each in enumerate(standings):
            gaps.plot(-100 * np.array(each["behind_interval"]), [place, place], color=f"C{place}")
            gaps.plot(-100 * each["behind"], place, "o", color=f"C{place}")
            spending.plot(np.arange(1, len(tried) + 1), (tried == each["prompt"]).cumsum(), color=f"C{place}")
        gaps.set_yticks(range(len(standings)), [short_label(each["prompt"], 40) for each in standings])
        gaps.invert_yaxis()
        gaps.set(xlabel="points of accuracy against the chosen prompt", title="Gaps, with 95% intervals")
        spending.set(xlabel="trials of all prompts", ylabel="trials of each", title="Where the trials went")
        return inline_figure(figure)
