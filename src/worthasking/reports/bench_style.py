"""A style study's result in words and tables: for the terminal, the page and the CSV."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from worthasking.reports.figures import MARKERS, inline_figure, new_figure
from worthasking.reports.pages import flat_row, interval_text, render_page
from worthasking.runs.tally import failures_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Json = dict[str, Any]
Line = dict[str, str]

_POLICIES = ("baseline", "ask_all", "random", "active_weighted", "information", "active")
_OURS = "information"
_TOKEN_NOTES = {
    "o200k_base": "Tokens marked ~ are estimates: no provider reported them, so the text was counted with o200k_base.",
    "bytes": "Tokens marked ~ are estimates, at four bytes each: no provider reported them, and tiktoken's vocabulary "
    "could not be had.",
}


def page(document: Json) -> str:
    picture = inline_figure(figures(document)["compliance"])
    parts = {"results": result_lines, "differences": difference_lines, "remarks": remarks}
    return render_page("bench_style.html", run=document, picture=picture, preface=preface(document), **parts)


def rows(document: Json) -> list[Json]:
    """Return a row for each writer and policy on the test tasks."""
    return [
        {
            "writer": writer["name"],
            "simulated": document["simulated"],
            **flat_row({name: value for name, value in result.items() if name != "ours_minus_this"}),
            **{f"asked_{name}": count for name, count in result["asked"].items()},
            **{f"failed_{name}": count for name, count in result["faults"].items()},
            "not_scored": failures_text(result["calls"]["outcomes"]),
        }
        for writer in document["writers"]
        for result in writer["policies"]
    ]


def preface(document: Json) -> str:
    counts = f"Tasks: {len(document['search_tasks'])} to search on, {len(document['test_tasks'])} to test on"
    return f"{counts}. Our default, information, is not tuned."


def result_lines(writer: Json) -> list[Line]:
    """Return compliance against tokens for each policy."""
    return [
        {
            "policy": result["policy"],
            "compliance (95%)": interval_text(result, "compliance", ".0%"),
            "tokens (95%)": "~" * result["tokens_are_estimates"] + interval_text(result, "tokens", ".0f"),
            "not scored": failures_text(result["calls"]["outcomes"]),
        }
        for result in writer["policies"]
    ]


def difference_lines(writer: Json) -> list[Line]:
    """Return what our default gains on each other policy, task for task."""
    lines = []
    for result in writer["policies"]:
        if difference := result["ours_minus_this"]:
            points = interval_text(difference, "compliance", "+z.0%").replace("%", "")
            tokens = "~ " * difference["tokens_are_estimates"] + interval_text(difference, "tokens", "+z.0f")
            lines.append(
                {
                    "ours minus": result["policy"],
                    "points (95%)": "the same calls" if difference["same_calls"] else points,
                    "tokens (95%)": tokens,
                    "not scored": str(result["tasks"] - difference["scored"] or "none"),
                }
            )
    return lines


def remarks(document: Json, writer: Json) -> Iterator[str]:
    """Yield what a reader needs to know of one writer's figures."""
    ours = next(result for result in writer["policies"] if result["policy"] == _OURS)
    weights = ", ".join(f"{name} {weight:g}" for name, weight in (writer.get("weights") or document["weights"]).items())
    yield f"{_OURS}: its weights come from the verifier: {weights}."
    yield f"{_OURS}: of {ours['tasks']} tasks, it asked about {_counts_text(ours['asked'])}."
    if ours["compliant"] < ours["right_style"]:
        failed = _counts_text(ours["faults"])
        yield f"{_OURS}: its style was right on {ours['right_style']}, but the writer failed {failed}."
    for search in writer["searches"]:
        if not search["scored"]:
            how = "no search task was scored under every setting, so it runs at the paper's"
        elif search["scored"] < search["tasks"]:
            how = f"on the {search['scored']} of {search['tasks']} tasks scored under every setting, the search chose"
        else:
            how = "the search chose"
        yield f"{search['policy']}: {how} {_setting_text(search['chosen'])}."
    for result in writer["policies"]:
        if 0 < result["scored"] < result["tasks"]:
            low, high = result["compliance_bounds"]
            yield f"{result['policy']}: with the unscored tasks too, compliance would be {low:.0%} to {high:.0%}."
    sources = {source for result in writer["policies"] for source in result["token_sources"]}
    yield from (note for source, note in _TOKEN_NOTES.items() if source in sources)


def _counts_text(counts: Json) -> str:
    return ", ".join(f"{name} on {count}" for name, count in counts.items())


def _setting_text(setting: Json) -> str:
    return f"{setting['min_bits_per_token']:g} bits a token and a cap of {setting['max_questions']}"


def figures(document: Json) -> dict[str, "Figure"]:
    writers = document["writers"]
    with new_figure(4.6, 4.6 * len(writers)) as figure:
        panels = figure.subplots(len(writers), sharex=True, squeeze=False)[:, 0]
        for axes, writer in zip(panels, writers, strict=True):
            for result in writer["policies"]:
                _draw_point(axes, result)
            estimated = ", estimated" if any(each["tokens_are_estimates"] for each in writer["policies"]) else ""
            axes.set_title(f"{writer['name']}\nwith 95% intervals", loc="left")
            axes.set(xlabel=f"tokens a task, questions included{estimated}", ylabel="compliance (%)", ylim=(-5, 105))
            axes.legend(loc="upper center", bbox_to_anchor=(0.45, -0.18), ncols=2, labelspacing=0.9)
    return {"compliance": figure}


def _draw_point(axes: Any, result: Json) -> None:
    """Mark a policy's compliance against its tokens, with a line along the interval of each."""
    name, unscored = result["policy"], result["tasks"] - result["scored"]
    label = name + " (ours)" * (name == _OURS) + f", {unscored} not scored" * bool(unscored)
    color, marker, size = MARKERS[_POLICIES.index(name)]
    across, up = ([result["tokens"]], [100 * result["compliance"]]) if result["scored"] else ([], [])
    axes.plot(across, up, marker, color=color, markerfacecolor="none", markersize=size, label=label, zorder=3)
    if ends := result["compliance_interval"]:
        axes.vlines(across, 100 * ends[0], 100 * ends[1], color=color, linewidth=1, alpha=0.6)
    if ends := result["tokens_interval"]:
        axes.hlines(up, *ends, color=color, linewidth=1, alpha=0.6)
