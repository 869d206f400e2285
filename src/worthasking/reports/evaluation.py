"""The tables, the picture and the page of `evaluate`."""

from collections.abc import Iterator, Mapping
from math import comb
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from worthasking.reports.figures import BLUE, GREY, ORANGE, RED, apart, side_by_side
from worthasking.reports.pages import render_page

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MIN_ANSWERS_DRAWN = 5
_COLOURS = {"information": BLUE, "decision_tree": ORANGE, "entropy": RED, "fixed_order": "#5a6475", "random": GREY}
_COMPARED = {
    "decision_tree": "the decision tree",
    "entropy": "the entropy rule",
    "fixed_order": "a fixed order",
    "random": "a random order",
    "never_ask": "never asking",
}


class Section(NamedTuple):
    """One table of figures as text, with a sentence that says how to read it. The terminal and the page share it."""

    title: str
    caption: str
    rows: list[dict[str, str]]


def headline(document: Mapping[str, Any]) -> str:
    asks = f"It asks {document['questions']:.1f} questions a case"
    if (right := document["accuracy_when_committed"]) is None:
        return f"{asks}, and abstains on every case."
    return f"{asks} and answers {1 - document['abstentions']:.1%} of cases, with {right:.1%} of those answers right."


def verdicts(document: Mapping[str, Any]) -> Iterator[str]:
    """Say which baselines our best guess beat, by a sign test on the cases in which only one of the two was right."""
    groups: dict[str, list[str]] = {"beat": [], "lost to": [], "could not be told from": []}
    for each in document["scores"]:
        if each["policy"] in _COMPARED and "wins" in each:  # version 1 has no such counts
            wins, losses = each["wins"], each["losses"]
            tail = sum(comb(wins + losses, count) for count in range(min(wins, losses) + 1)) / 2 ** (wins + losses)
            verdict = "could not be told from" if 2 * tail > 0.05 else "beat" if wins > losses else "lost to"
            groups[verdict].append(_COMPARED[each["policy"]])
    if clauses := [f"{verdict} {_listed(names)}" for verdict, names in groups.items() if names]:
        yield f"In accuracy, with 95% confidence, its questions {'; they '.join(clauses)}."
    policies = {each["policy"] for each in document["scores"]}
    if "random" in policies and "decision_tree" not in policies:
        yield "The decision tree is missing from the baselines. Install scikit-learn to compare with one."


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def sections(document: Mapping[str, Any], max_classes: int) -> list[Section]:
    settings, classes = document["settings"], sorted(document["classes"], key=lambda each: each["recall"])
    limit = "spend" if _has_costs(document) else "ask"
    policies = (
        f"Ours is “information”. Down to “random”, a baseline may {limit} as much as ours does on average.\n"
        "“right” scores the best guess in every case, ± one standard error. “balanced” is its mean over the classes."
    )
    if settings["if_wrong"]:
        abstention = "" if settings["abstain_cost"] is None else f" and {settings['abstain_cost']:g} an abstention"
        policies += f"\n“total” adds {settings['if_wrong']:g} a mistake{abstention}."
    by_class = "“recall” scores the best guess, and “precision” the answers given. The lowest recall comes first."
    if len(classes) > max_classes:
        by_class += f" The JSON has the other {len(classes) - max_classes:,} classes."
    coverage = f"A higher min_confidence answers fewer cases. This run used {settings['min_confidence']:.3g}."
    return [
        Section("Against the baselines", policies, [_policy_row(each, document) for each in document["scores"]]),
        Section("By class", by_class, [_class_row(each) for each in classes[:max_classes]]),
        Section("Accuracy against coverage", coverage, [_coverage_row(each) for each in document["coverage"]]),
    ]


def _has_costs(document: Mapping[str, Any]) -> bool:
    return isinstance(document["settings"]["costs"], Mapping) or bool(document["settings"]["if_wrong"])


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _policy_row(score: Mapping[str, Any], document: Mapping[str, Any]) -> dict[str, str]:
    return {
        "policy": score["policy"],
        "questions": f"{score['questions']:.1f}",
        **({"cost": f"{score['cost']:,.1f}"} if _has_costs(document) else {}),
        "right": f"{score['accuracy']:.1%} ± {100 * score['accuracy_standard_error']:.1f}",
        "balanced": _percent(score["balanced_accuracy"]),
        "abstains": _percent(score["abstentions"]),
        "right if it answers": _percent(score["accuracy_when_committed"]),
        "calibration error": f"{score['calibration_error']:.3f}",
        **({} if score["total_cost"] is None else {"total": f"{score['total_cost']:,.1f}"}),
    }


def _class_row(score: Mapping[str, Any]) -> dict[str, str]:
    counts = {name: f"{score[name]:,}" for name in ("cases", "right", "wrong", "abstained")}
    shares = {name: _percent(score[name]) for name in ("recall", "precision")}
    return {"class": score["name"], **counts, **shares, "most mistaken for": score["most_mistaken_for"] or "-"}


def _coverage_row(point: Mapping[str, Any]) -> dict[str, str]:
    shares = {"answers": _percent(point["coverage"]), "right if it answers": _percent(point["accuracy"])}
    return {"min_confidence": f"{point['min_confidence']:.3g}", **shares}


def figures(document: Mapping[str, Any]) -> dict[str, "Figure"]:
    return {"accuracy": side_by_side((_draw_baselines, _draw_coverage), document)}


def _draw_baselines(axes: "Axes", document: Mapping[str, Any]) -> None:
    spend = "cost" if _has_costs(document) else "questions"
    for policy, colour in _COLOURS.items():
        curve = [each for each in document["curve"] + document["baseline_curves"] if each["policy"] == policy]
        label = "ours, as λ varies" if policy == "information" else policy.replace("_", " ")
        if points := sorted((each[spend], 100 * each["accuracy"]) for each in curve):
            axes.plot(*np.transpose(points), marker=".", color=colour, label=label)
    accuracy, error = 100 * document["accuracy"], 100 * document["accuracy_standard_error"]
    axes.errorbar(document[spend], accuracy, error, fmt="*", color=BLUE, ms=15, label="this run, ± standard error")
    axes.set(xlabel=f"{spend} a case", ylabel="best guess right (%)", title="Best guess, abstentions included")
    axes.legend(fontsize=9.5)


def _draw_coverage(axes: "Axes", document: Mapping[str, Any]) -> None:
    drawn = [each for each in document["coverage"] if each["coverage"] * document["cases"] >= _MIN_ANSWERS_DRAWN]
    points = {(100 * each["coverage"], 100 * each["accuracy"]): each["min_confidence"] for each in drawn}
    axes.plot(*np.transpose(list(points)), marker=".", color=BLUE)
    last_labelled = np.inf
    for place, min_confidence in points.items():
        if last_labelled - place[0] > 6:  # so that labels do not overlap
            axes.annotate(f"{min_confidence:.3g}", place, (4, 7), textcoords="offset points")
            last_labelled = place[0]
    if (right := document["accuracy_when_committed"]) is not None:
        axes.plot(100 * (1 - document["abstentions"]), 100 * right, "*", color=BLUE, markersize=15)
    axes.set(xlabel="cases answered (%)", ylabel="answers right (%)", xlim=(0, 108), ymargin=0.12)
    axes.set_title("As min_confidence varies")


def page(document: Mapping[str, Any]) -> str:
    pictures, shown = apart((_draw_baselines, _draw_coverage), document), sections(document, max_classes=300)
    summary = [headline(document), *verdicts(document)]
    return render_page("evaluation.html", result=document, summary=summary, pictures=pictures, sections=shown)


def rows(document: Mapping[str, Any]) -> list[dict[str, Any]]:
    return list(document["scores"])


def tables(document: Mapping[str, Any]) -> dict[str, list[dict[str, Any]]]:
    return {name: document[name] for name in ("classes", "coverage", "curve", "baseline_curves")}
