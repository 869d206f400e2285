"""A style study's result in words and tables: for the terminal, the page and the CSV."""

from collections.abc import Callable, Iterator, Sequence

from worthasking.reports.figures import inline_figure
from worthasking.reports.pages import render_page
from worthasking.runs.tally import failures_text
from worthasking.studies.style.picture import style_figure
from worthasking.studies.style.policies import OURS
from worthasking.studies.style.scores import Json

Line = dict[str, str]

_NO_FIGURE = "–"
_TOKEN_NOTES = {
    "o200k_base": "Tokens marked ~ are estimates: no provider reported them, so the text was counted with o200k_base.",
    "bytes": "Tokens marked ~ are estimates, at four bytes each: no provider reported them, and tiktoken's vocabulary "
    "could not be had.",
}


def page(document: Json) -> str:
    with style_figure(document) as figure:
        picture = inline_figure(figure)
    tables = {"results": result_lines, "differences": difference_lines, "causes": cause_lines, "remarks": remarks}
    return render_page("style.html", run=document, picture=picture, preface=preface(document), **tables)


def rows(document: Json) -> list[Json]:
    """Return a row for each writer and policy on the test tasks."""
    return [
        {
            "writer": writer["name"],
            "simulated": document["simulated"],
            **{name: result[name] for name in ("policy", "tasks", "scored", "compliant")},
            **_with_ends("compliance", result),
            **_with_ends("tokens", result),
            **{name: result[name] for name in ("tokens_are_estimates", "question_tokens", "right_style")},
            **{f"asked_{name}": count for name, count in result["asked"].items()},
            **{f"failed_{name}": count for name, count in result["faults"].items()},
            "not_scored": failures_text(result["calls"]["outcomes"]),
        }
        for writer in document["writers"]
        for result in writer["policies"]
    ]


def preface(document: Json) -> str:
    counts = f"Tasks: {len(document['search_tasks'])} to search on, {len(document['test_tasks'])} to test on"
    weights = ", ".join(f"{name} {weight:g}" for name, weight in document["weights"].items())
    return f"{counts}. Our default, information, is not tuned. Its weights come from the verifier: {weights}."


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
        for result in document["paper"]["results"]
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
    ours = next(result for result in writer["policies"] if result["policy"] == OURS)
    yield f"{OURS}: of {ours['tasks']} tasks, it asked about {_counts_text(ours['asked'])}."
    if ours["compliant"] < ours["right_style"]:
        failed = _counts_text(ours["faults"])
        yield f"{OURS}: its style was right on {ours['right_style']}, but the writer failed {failed}."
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
    paper = document["paper"]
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


def _with_ends(name: str, result: Json) -> Json:
    ends: Sequence[float | None] = result[f"{name}_interval"] or (None, None)
    return {name: result[name], f"{name}_low": ends[0], f"{name}_high": ends[1]}
