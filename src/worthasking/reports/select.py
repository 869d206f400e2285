"""The report of a search for the best prompt: the verdict, then the replies behind it.

A result of release 0.1 has no `questions`, replies or costs of a call, and its page leaves out what needs them.
"""

from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from worthasking.printable import short_label
from worthasking.reports.figures import BLUE, GREY, ORANGE, inline_figure, new_figure
from worthasking.reports.pages import flat_row, render_page
from worthasking.runs.tally import dollars_text
from worthasking.selection.answers import label_key

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Json = dict[str, Any]

_CANDIDATES_DRAWN = 10
_GRID_ROWS = 300
_DISAGREEMENTS_SHOWN = 30
_LABELS_SHOWN = 15
_EXAMPLES = 4


def page(document: Json) -> str:
    names = [each["prompt"] for each in document["standings"]] or list(document["prompts"])
    grid = _grid(document)
    return render_page(
        "select.html",
        run=document,
        title=headline(document),
        findings=findings(document),
        standings=standing_lines(document),
        pictures={name: inline_figure(figure) for name, figure in figures(document).items()},
        names=names[:_CANDIDATES_DRAWN],
        grid=grid[:_GRID_ROWS],
        disagreements=[row for row in grid if _differ(row["cells"], names[:2])],
        most_disagreements=_DISAGREEMENTS_SHOWN,
        confusions={name: matrix for name in names[:2] if (matrix := _confusion(document, name))},
        field_errors=_field_errors(document, names[:_CANDIDATES_DRAWN]),
    )


def headline(document: Json) -> str:
    best = document["best"]
    if best is None:
        return "No prompt was chosen"
    if best["ended"] is None:
        return f"Leader so far: {best['prompt']}"
    if not best["tied"]:
        return f"Best prompt: {best['prompt']}"
    if best.get("cheapest", best["prompt"]) != best["prompt"]:
        return f"No real difference: take the cheaper, {best['cheapest']}"
    if best.get("close"):
        return f"No real difference: take the leader, {best['prompt']}, as no close rival is much cheaper"
    return f"No clear winner: {best['prompt']} leads"


def findings(document: Json) -> list[str]:
    """Return what the run shows, in sentences."""
    if document["best"] is None:
        return []
    held_out, baseline = document["held_out"], document.get("baseline")
    sentences = [document["best"]["reason"]]
    if held_out is None:
        return [*sentences, "No held-out question was scored."]
    low, high = held_out["interval"]
    unscored = held_out["questions"] - held_out["trials"]
    sentences.append(
        f"On {held_out['trials']:,} held-out questions, {held_out['prompt']!r} scores {held_out['accuracy']:.1%} "
        f"(95% interval {low:.1%} to {high:.1%})."
        + f" Unreadable replies: {held_out['unreadable']}." * bool(held_out["unreadable"])
        + f" Not scored: {unscored}." * bool(unscored)
    )
    if document.get("scoring", {}).get("labels"):
        ((label, count),) = Counter(each["answers"][0] for each in document["questions"].values()).most_common(1)
        if (share := count / len(document["questions"])) >= low:
            sentences.append(f"Always answering {label!r}, which scores {share:.0%}, may be just as good.")
    if baseline and "gain" in baseline:
        low, high = baseline["gain_interval"]
        verdict = "is better than" if low > 0 else "is worse than" if high < 0 else "shows no real difference from"
        sentences.append(
            f"The leader {verdict} the baseline {baseline['prompt']!r}, which scores {baseline['accuracy']:.1%}: "
            f"{100 * baseline['gain']:+.1f} points (95% interval {100 * low:+.1f} to {100 * high:+.1f}), better on "
            f"{baseline['wins']} questions and worse on {baseline['losses']}."
        )
    elif baseline and baseline["prompt"] == held_out["prompt"]:
        sentences.append("The leader is the baseline, so the search found nothing better.")
    elif document["settings"].get("baseline"):
        sentences.append("The baseline has no score on those questions, so the two were not compared.")
    return sentences


def standing_lines(document: Json) -> list[dict[str, str]]:
    """Return the table of candidates. A column that would hold only zeros is left out."""
    standings, lines = document["standings"], []
    counts = {"partial": "partly right", "unreadable": "unreadable", "failed_calls": "not scored"}
    counts = {name: heading for name, heading in counts.items() if any(each.get(name) for each in standings)}
    for place, each in enumerate(standings):
        behind = " to ".join(f"{100 * end:.1f}" for end in each["behind_interval"])
        chance = each["probability_best"]
        line = {
            "prompt": each["prompt"],
            "accuracy": "" if each["accuracy"] is None else f"{each['accuracy']:.1%}",
            "points behind": behind if place and each["trials"] else "",
            "chance best": ">99%" if chance > 0.99 else "<1%" if chance < 0.01 else f"{chance:.0%}",
            **{
                heading: f"{each[name]:,}" for name, heading in {"trials": "trials", "right": "right", **counts}.items()
            },
            "tokens each": f"{each.get('tokens_each', each['tokens'] / (each['calls']['calls'] or 1)):,.0f}",
        }
        if document.get("cost_unit") == "dollars":
            line["1,000 calls"] = dollars_text(1000 * each["dollars_each"]) if each["dollars_each"] is not None else ""
        lines.append(line)
    return lines


def failed_examples(document: Json) -> list[str]:
    """Return a few replies that earned nothing, from different candidates where there are several."""
    failed = list({each["prompt"]: each for each in document["trials"] if each["correct"] == 0}.values())
    lines = []
    for trial in failed[:_EXAMPLES]:
        question = document["questions"][str(trial["question"])]
        expected = f", where the answer is {short_label(' or '.join(question['answers']), 80)}" * bool(
            question["answers"]
        )
        lines.append(f"{trial['prompt']} on line {question['line']}{expected}. Scored as {trial['outcome']}:")
        lines.append(f"    {short_label(trial['reply'], 200)}")
    return lines


def rows(document: Json) -> list[Json]:
    return [
        flat_row({name: value for name, value in each.items() if name != "first_wrong"})
        | {"dollars": each["calls"]["dollars"]}
        for each in document["standings"]
    ]


def tables(document: Json) -> dict[str, list[Json]]:
    if "questions" not in document:
        return {"trials": document["trials"]}
    trials = []
    for part in ("trials", "held_out_trials"):
        for each in document[part]:
            question = document["questions"][str(each["question"])]
            trials.append(
                {"prompt": each["prompt"], "line": question["line"], "held_out": part != "trials"}
                | {"input": question["text"], "expected": " or ".join(question["answers"]), "score": each["correct"]}
                | {name: each[name] for name in ("outcome", "reply", "answer", "note", "tokens", "dollars")}
                | {"wrong_fields": ", ".join(each["wrong_fields"])}
            )
    return {"trials": trials}


def outcome_rows(document: Json) -> list[Json]:
    """Return the table that `--replay` reads: the questions on which each candidate that was kept has a score."""
    names = [each["prompt"] for each in document["standings"] if not each["abandoned"]]
    names.sort(key=list(document["prompts"]).index)
    scores: dict[int, Json] = defaultdict(dict)
    for each in document["trials"]:
        scores[each["question"]][each["prompt"]] = each["correct"]
    lines = ({name: scores[index].get(name) for name in names} for index in sorted(scores))
    return [line for line in lines if line and None not in line.values()]


def _trials(document: Json) -> list[Json]:
    return [*document["trials"], *document["held_out_trials"]] if "questions" in document else []


def _grid(document: Json) -> list[Json]:
    """Return each question with each candidate's trial of it. Those on which scores differ most come first."""
    cells: dict[int, Json] = defaultdict(dict)
    for each in _trials(document):
        cells[each["question"]][each["prompt"]] = each

    def interest(index: int) -> tuple[float, float, int]:
        scores = [each["correct"] for each in cells[index].values() if each["correct"] is not None] or [1]
        return min(scores) - max(scores), max(scores), -len(scores)

    searched = document["settings"]["questions"]
    return [
        document["questions"][str(index)] | {"held_out": index >= searched, "cells": cells[index]}
        for index in sorted(cells, key=interest)
    ]


def _differ(cells: Json, names: list[str]) -> bool:
    scores = {cells.get(name, {}).get("correct") for name in names}
    return len(scores) > 1 and None not in scores


def _confusion(document: Json, name: str) -> Json | None:
    """Return how often each label was read as each. Of many labels, those with the most mistakes are kept."""
    if not (labels := document.get("scoring", {}).get("labels")):
        return None
    label_of = {label_key(label): label for label in labels}
    counts: Counter[tuple[str, str]] = Counter()
    for each in _trials(document):
        if each["prompt"] == name and each["correct"] is not None:
            expected = document["questions"][str(each["question"])]["answers"][0]
            expected = label_of[label_key(expected)]
            given = expected if each["correct"] else each["answer"]
            counts[expected, given if given in labels else ""] += 1
    mistakes = Counter(label for pair in counts.elements() if pair[0] != pair[1] for label in pair)
    kept = sorted(sorted(labels, key=lambda label: -mistakes[label])[:_LABELS_SHOWN])
    totals = Counter(expected for expected, _ in counts.elements())
    matrix = [[counts[expected, given] for given in kept] for expected in kept]
    return {"labels": kept, "counts": matrix, "totals": [totals[label] for label in kept]} if counts else None


def _field_errors(document: Json, names: list[str]) -> list[dict[str, str]]:
    """Return, for JSON answers, in how many of each candidate's readable replies each field was wrong."""
    read = [each for each in _trials(document) if each["outcome"] in ("right", "partial", "wrong")]
    trials = Counter(each["prompt"] for each in read)
    wrong = Counter((field, each["prompt"]) for each in read for field in each["wrong_fields"])
    fields = Counter(field for field, _ in wrong.elements()).most_common(_GRID_ROWS)
    return [{"": field} | {name: f"{wrong[field, name]} of {trials[name]}" for name in names} for field, _ in fields]


def figures(document: Json) -> dict[str, "Figure"]:
    if document["best"] is None:
        return {}
    standings = [each for each in document["standings"][:_CANDIDATES_DRAWN] if each["trials"]]
    with new_figure(10, 3.6) as figure:
        gaps, costs = figure.subplots(1, 2)
        gaps.axvline(0, color="0.75", linewidth=1)
        for place, each in enumerate(standings):
            gaps.plot(-100 * np.array(each["behind_interval"]), [place, place], color=_colour(document, each))
            gaps.plot(-100 * each["behind"], place, "o", color=_colour(document, each))
        gaps.set_yticks(
            range(len(standings)),
            [f"{short_label(each['prompt'], 40)} ({place + 1})" for place, each in enumerate(standings)],
        )
        gaps.set(xlabel="points of accuracy against the leader", title="Gaps on new inputs, with 95% intervals")
        gaps.set_ylim(len(standings) - 0.5, -0.5)
        _draw_costs(costs, document)
    return {"candidates": figure}


def _draw_costs(axes: Any, document: Json) -> None:
    in_dollars = document.get("cost_unit") == "dollars"
    for place, each in enumerate(each for each in document["standings"] if each["trials"]):
        cost = 1000 * each["dollars_each"] if in_dollars else each.get("tokens_each", each["tokens"] / each["trials"])
        point = (cost, 100 * (document["best"]["accuracy"] - each["behind"]))
        face = "white" if each["accuracy"] is None else None
        axes.plot(*point, "o", color=_colour(document, each), markerfacecolor=face)
        if place < _CANDIDATES_DRAWN or each["prompt"] == document["best"].get("cheapest"):
            axes.annotate(place + 1, point, xytext=(5, 2), textcoords="offset points", fontsize=9)
    axes.margins(0.15)
    unit = "dollars for 1,000 calls" if in_dollars else "tokens a call"
    axes.set(xlabel=unit, ylabel="accuracy, %", title="Accuracy against cost")


def _colour(document: Json, standing: Json) -> str:
    best, name = document["best"], standing["prompt"]
    if name == best.get("cheapest") != best["prompt"]:
        return ORANGE
    return BLUE if name == best["prompt"] or name in best["tied"] else GREY
