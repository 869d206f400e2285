"""A style study's result in words and tables: for the terminal, the page and the CSV."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from worthasking.reports.figures import inline_figure, new_figure
from worthasking.reports.pages import flat_row, render_page
from worthasking.runs.tally import failures_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Json = dict[str, Any]
Line = dict[str, str]

# Policies often land on the same point, so the shapes are hollow and shrink in the order that they are drawn.
_LOOK_OF_POLICY = {
    "baseline": ("#5a6475", "s", 8),
    "ask_all": ("#b0331f", "s", 13),
    "random": ("#b8860b", "v", 9),
    "active": ("#7b4ea3", "^", 8),
    "active_weighted": ("#1f5fae", "D", 11),
    "information": ("#17693c", "o", 7),
}
_OURS = "information"
_NO_FIGURE = "–"
_TOKEN_NOTES = {
    "o200k_base": "Tokens marked ~ are estimates: no provider reported them, so the text was counted with o200k_base.",
    "bytes": "Tokens marked ~ are estimates, at four bytes each: no provider reported them, and tiktoken's vocabulary "
    "could not be had.",
}


def page(document: Json) -> str:
    picture = inline_figure(figures(document)["compliance"])
    parts = {"results": result_lines, "differences": difference_lines, "causes": cause_lines, "remarks": remarks}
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


def result_lines(document: Json, writer: Json) -> list[Line]:
    """Return compliance against tokens for each policy, then the paper's two figures."""
    lines = [
        {
            "policy": result["policy"],
            "compliance (95%)": _figure(result, "compliance", "{:.1%}".format, "{:.0%}".format),
            "tokens (95%)": "~" * result["tokens_are_estimates"] + _figure(result, "tokens", "{:.0f}".format),
            "not scored": failures_text(result["calls"]["outcomes"]),
        }
        for result in writer["policies"]
    ]
    return lines + [
        {
            "policy": f"paper's {result['policy']}",
            "compliance (95%)": f"{100 * result['compliance']:.3g}%",
            "tokens (95%)": str(result["tokens"]),
            "not scored": "",
        }
        for result in (document["paper"]["results"] if document["paper"] else ())
    ]


def difference_lines(writer: Json) -> list[Line]:
    """Return what our default gains on each other policy, task for task."""
    lines = []
    for result in writer["policies"]:
        if difference := result["ours_minus_this"]:
            points = _figure(difference, "compliance", lambda share: f"{100 * share:+z.0f}")
            tokens = "~ " * difference["tokens_are_estimates"] + _figure(difference, "tokens", "{:+z.0f}".format)
            lines.append(
                {
                    "ours minus": result["policy"],
                    "points (95%)": "the same calls" if difference["same_calls"] else points,
                    "tokens (95%)": tokens,
                    "not scored": str(result["tasks"] - difference["scored"] or "none"),
                }
            )
    return lines


def cause_lines(writer: Json) -> list[Line]:
    """Return counts of test tasks: what each policy asked, and which checks its descriptions failed."""
    return [
        {
            "policy": result["policy"],
            **{f"asked {name}": str(count) for name, count in result["asked"].items()},
            "right style": str(result["right_style"]),
            "compliant": str(result["compliant"]),
            **{f"failed {name}": str(count) for name, count in result["faults"].items()},
            "not scored": failures_text(result["calls"]["outcomes"]),
        }
        for result in writer["policies"]
    ]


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
    if paper := document["paper"]:
        yield (
            f"The paper tuned to {_setting_text(paper['setting'])}, and tested {paper['model']} on {paper['tasks']} "
            "tasks. Its products and prompt differ from these."
        )


def _counts_text(counts: Json) -> str:
    return ", ".join(f"{name} on {count}" for name, count in counts.items())


def _setting_text(setting: Json) -> str:
    return f"{setting['min_bits_per_token']:g} bits a token and a cap of {setting['max_questions']}"


def _figure(figures: Json, name: str, show: Callable[[float], str], show_end: Callable[..., str] | None = None) -> str:
    if figures[name] is None:
        return _NO_FIGURE
    ends = " to ".join(map(show_end or show, figures[f"{name}_interval"] or ()))
    return f"{show(figures[name])} ({ends})" if ends else show(figures[name])


def figures(document: Json) -> dict[str, "Figure"]:
    writers = document["writers"]
    with new_figure(8.6, 4.2 * len(writers)) as figure:
        panels = figure.subplots(len(writers), sharex=True, squeeze=False)[:, 0]
        for axes, writer in zip(panels, writers, strict=True):
            for result in writer["policies"]:
                _draw_policy(axes, result)
            if document["paper"]:
                _draw_paper(axes, document["paper"])
            estimated = ", estimated" if any(each["tokens_are_estimates"] for each in writer["policies"]) else ""
            axes.set_title(f"{writer['name']}, with 95% intervals", loc="left")
            axes.set(xlabel=f"tokens a task, questions included{estimated}", ylabel="compliance (%)", ylim=(-5, 105))
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), labelspacing=0.9)
    return {"compliance": figure}


def _draw_policy(axes: "Axes", result: Json) -> None:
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


def _draw_paper(axes: "Axes", paper: Json) -> None:
    points = [(each["tokens"], 100 * each["compliance"]) for each in paper["results"]]
    axes.plot(*zip(*points, strict=True), "x", color="black", label=f"the paper, {paper['model']}")
    for point, result in zip(points, paper["results"], strict=True):
        axes.annotate(f"paper's {result['policy']}", point, xytext=(6, -9), textcoords="offset points", fontsize=8)
