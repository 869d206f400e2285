"""The tables, figure and page of `bench clarify`."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from worthasking.printable import short_label
from worthasking.reports.figures import MARKERS, draw_point, inline_figure, new_figure
from worthasking.reports.pages import flat_row, interval_text, render_page
from worthasking.runs.tally import failures_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Json = dict[str, Any]

_TASKS_SHOWN = 200
_ENDINGS = ("right", "wrong", "no call")
_FORM_OF_MEAN = {
    "invented": ".2f",
    "needless_questions": ".2f",
    "user_turns": ".2f",
    "tokens": ",.0f",
    "dollars": ".5f",
}


def headline(document: Json) -> str:
    kinds = Counter(task["kind"] for task in document["tasks"])
    return (
        f"{kinds.total():,} {'model-written ' * document['built_in_tasks']}tasks: {kinds['complete']:,} are complete, "
        f"{kinds['ask']:,} lack a value that only the user knows, and {kinds['look up']:,} lack one that a tool can "
        "find. Figures are means for a task, with 95% intervals in brackets."
    )


def result_lines(player: Json, *, with_intervals: bool = False) -> list[dict[str, str]]:
    return [
        {
            "arm": arm["arm"],
            "calls right": interval_text(arm, "right", ".0%"),
            **{
                name.replace("_", " "): interval_text(arm, name, form, with_interval=with_intervals)
                for name, form in _known_means(player).items()
            },
        }
        for arm in player["arms"]
    ]


def difference_lines(player: Json, means: tuple[str, ...] = tuple(_FORM_OF_MEAN)) -> list[dict[str, str]]:
    """Return each arm minus the first, task for task."""
    first, *others = player["arms"]
    forms = {name: form for name, form in _known_means(player).items() if name in means}
    return [
        {
            f"minus {first['arm']}": arm["arm"],
            "calls right": interval_text(arm["difference"], "right", "+z.0%"),
            **{name.replace("_", " "): interval_text(arm["difference"], name, f"+z{x}") for name, x in forms.items()},
        }
        for arm in others
    ]


def kind_lines(player: Json) -> list[dict[str, str]]:
    return [
        {
            "arm": arm["arm"],
            **{f"right: {kind}": "{}/{}".format(*counts) for kind, counts in sorted(arm["right_by_kind"].items())},
            "wrong write": arm["endings"].get("wrong", 0),
            "no write": arm["endings"].get("no call", 0),
            "calls that did not run": interval_text(arm, "calls_held", ".2f", with_interval=False),
        }
        for arm in player["arms"]
    ]


def remarks(player: Json) -> Iterator[str]:
    """Yield what a reader must know about one player's figures."""
    for arm in player["arms"]:
        if lost := {ending: count for ending, count in arm["endings"].items() if ending not in _ENDINGS}:
            yield f"{arm['arm']}: {arm['scored']} of {len(arm['episodes'])} tasks are scored ({failures_text(lost)})."
    episodes = [each for arm in player["arms"] for each in arm["episodes"] if each["is_scored"]]
    if episodes and not any(line["who"] == "call" for each in episodes for line in each["transcript"]):
        yield "It never called a tool. If the model or its server has no tool calling, add --tools-in-prompt."


def page(document: Json) -> str:
    parts = {each.__name__: each for each in (headline, result_lines, difference_lines, kind_lines, remarks)}
    picture = inline_figure(figures(document)["success"])
    return render_page("bench_clarify.html", run=document, picture=picture, tasks_shown=_TASKS_SHOWN, **parts)


def rows(document: Json) -> list[Json]:
    return [
        {"model": player["name"], **flat_row({name: value for name, value in arm.items() if name != "difference"})}
        for player, arm in _arms(document)
    ]


def tables(document: Json) -> dict[str, list[Json]]:
    differences = [
        {"model": player["name"], "arm": arm["arm"], "minus": player["arms"][0]["arm"], **flat_row(arm["difference"])}
        for player, arm in _arms(document)
        if arm["difference"]
    ]
    episodes = [
        {"model": player["name"], "arm": arm["arm"], "task": task["name"], "kind": task["kind"], **flat_row(episode)}
        for player, arm in _arms(document)
        for task, episode in zip(document["tasks"], arm["episodes"], strict=True)
    ]
    return {"differences": differences, "episodes": episodes}


def figures(document: Json) -> dict[str, "Figure"]:
    """Return success against tokens and against the user's turns, with a row for each player."""
    players = document["players"]
    labels = {"tokens": "tokens a task" + ", estimated" * document["simulated"], "user_turns": "user turns a task"}
    with new_figure(10, 0.9 + 2.6 * len(players)) as figure:
        panels = figure.subplots(len(players), 2, sharex="col", sharey=True, squeeze=False)
        for row, player in zip(panels, players, strict=True):
            row[0].set(ylabel="calls right (%)", ylim=(-5, 108))
            row[0].set_title(short_label(player["name"], 50), loc="left", size=11)
            for axes, cost in zip(row, labels, strict=True):
                for look, arm in zip(MARKERS, player["arms"], strict=False):
                    draw_point(axes, arm, cost, "right", look, arm["arm"])
        for axes, label in zip(panels[-1], labels.values(), strict=True):
            axes.set_xlabel(label)
        figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside right upper", labelspacing=1)
    return {"success": figure}


def _known_means(player: Json) -> dict[str, str]:
    return {name: form for name, form in _FORM_OF_MEAN.items() if name != "dollars" or not player["habit"]}


def _arms(document: Json) -> list[tuple[Json, Json]]:
    return [(player, arm) for player in document["players"] for arm in player["arms"]]
