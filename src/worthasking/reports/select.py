"""The report of a search for the best prompt: the verdict, then the replies behind it.

A result of version 1 has no interval of an accuracy and no constant answer, and one of release 0.1 also has no
`questions`, replies or costs of a call. Their pages leave out what needs those.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from worthasking.printable import short_label
from worthasking.reports.figures import BLUE, GREY, ORANGE, apart, side_by_side
from worthasking.reports.pages import flat_row, interval_text, render_page
from worthasking.runs.tally import dollars_text
from worthasking.selection.answers import label_key

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Json = dict[str, Any]

_CANDIDATES_DRAWN = 10
_GRID_ROWS = 300
_LABELS_SHOWN = 15
_EXAMPLES = 4
_UNANSWERED = {"cut_off": "cut off", "empty": "empty", "refused": "refused"}
_COUNTS = {"partial": "partly right", "unreadable": "unreadable", **_UNANSWERED, "failed_calls": "not scored"}
_TO_SETTLE = {
    "max_trials": "To go on, raise --max-trials: stored replies cost nothing.",
    "max_tokens": "To go on, raise --search-tokens: stored replies cost nothing.",
    "exhausted": "To go on, add questions to the file.",
    "confident": "To measure that gap, use --policy round_robin, which does not stop early.",
}
_UNEVEN_SHARE = 1.5  # the commonest label's share, as a multiple of an even one


def page(document: Json) -> str:
    names = [each["prompt"] for each in document["standings"]] or list(document["prompts"])
    return render_page(
        "select.html",
        run=document,
        title=headline(document),
        findings=findings(document),
        standings=standing_lines(document),
        pictures=apart((_draw_gaps, _draw_costs), document) if document["best"] else [],
        names=names[:_CANDIDATES_DRAWN],
        grid=_grid(document, names[:2])[:_GRID_ROWS],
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
    advised = best.get("cheapest", best["prompt"])
    if not best["confident"]:
        return f"Not settled: {advised} is the best guess"
    if advised != best["prompt"]:
        return f"No real difference: take the cheaper, {advised}"
    if best.get("close") == best["tied"]:
        return f"No real difference: take the leader, {advised}, as no rival is much cheaper"
    return f"Good enough: {advised} is within {best['tolerance']:g} of the best accuracy"


def findings(document: Json) -> list[str]:
    """Return what the run shows, in sentences."""
    if (best := document["best"]) is None:
        return list(_unanswered(document))
    is_open = set(best["tied"]).difference(best.get("close", ()))
    reason = f"{best['reason']} {_TO_SETTLE.get(best['ended'], '')}" if is_open else best["reason"]
    return [reason, *_unanswered(document), *_held_out(document), *_against_a_constant(document)]


def _unanswered(document: Json) -> Iterator[str]:
    trials = [each for each in _trials(document) if each["correct"] is not None]
    made = Counter(each["prompt"] for each in trials)
    for outcome, name in _UNANSWERED.items():
        if counts := Counter(each["prompt"] for each in trials if each["outcome"] == outcome):
            shares = [f"{count} of {made[prompt]} from {prompt!r}" for prompt, count in counts.most_common(_EXAMPLES)]
            remedy = " To give them room, raise --max-output-tokens, which buys every call again." * (name == "cut off")
            more = " and more" * (len(counts) > _EXAMPLES) + ", held-out ones included" * bool(document["held_out"])
            yield f"Replies that were {name} score 0: {', '.join(shares)}{more}.{remedy}"


def _held_out(document: Json) -> Iterator[str]:
    held_out, baseline = document["held_out"], document.get("baseline")
    if held_out is None:
        yield "No held-out question was scored."
        return
    unscored = held_out["questions"] - held_out["trials"]
    yield (
        f"On {held_out['trials']:,} held-out questions, {held_out['prompt']!r} scores {_score_text(held_out)}."
        + f" Unreadable replies: {held_out['unreadable']}." * bool(held_out["unreadable"])
        + f" Left out, as a call failed: {unscored}." * bool(unscored)
    )
    if baseline and "gain" in baseline:
        low, high = baseline["gain_interval"]
        verdict = "is better" if low > 0 else "is worse" if high < 0 else "is not shown to be better or worse"
        if low <= 0 <= high and max(-low, high) <= document["settings"]["tolerance"]:
            verdict = "makes no real difference"
        points = round(100 * held_out["accuracy"], 1) - round(100 * baseline["accuracy"], 1)
        yield (
            f"The baseline {baseline['prompt']!r} scores {_score_text(baseline)}, so {held_out['prompt']!r} {verdict}: "
            f"{points:+z.1f} points (95% interval {100 * low:+.1f} to {100 * high:+.1f}), better on "
            f"{baseline['wins']} questions and worse on {baseline['losses']}."
        )
    elif baseline and baseline["prompt"] == held_out["prompt"]:
        yield "That is the baseline, so the search found nothing better."
    elif document["settings"].get("baseline"):
        yield "The baseline has no score on those questions, so the two were not compared."


def _score_text(figures: Json) -> str:
    return "{:.1f}% (95% interval {:.1%} to {:.1%})".format(100 * figures["accuracy"], *figures["interval"])


def _against_a_constant(document: Json) -> Iterator[str]:
    if not (constant := document.get("constant")):
        return
    advised = next(each for each in document["standings"] if each["prompt"] == document["best"]["cheapest"])
    least = max(advised["accuracy_interval"][0], document["held_out"]["interval"][0] if document["held_out"] else 0)
    if least <= constant["accuracy"]:
        yield (
            f"Always answering {constant['answer']!r} scores {constant['accuracy']:.1%}, and {advised['prompt']!r} is "
            "not shown to beat that."
            + " The labels are uneven: --score balanced counts each one equally."
            * (constant["accuracy"] * constant["labels"] >= _UNEVEN_SHARE)
        )


def standing_lines(document: Json, most: int | None = None) -> list[dict[str, str]]:
    """Return the table of candidates, then a constant answer. A column that would hold only zeros is left out."""
    standings, lines = document["standings"], []
    counts = {"trials": "trials", "right": "right"}
    counts |= {name: heading for name, heading in _COUNTS.items() if any(each.get(name) for each in standings)}
    for place, each in enumerate(standings[:most]):
        behind = " to ".join(f"{100 * end:.1f}" for end in each["behind_interval"])
        chance = each["probability_best"]
        line = {
            "prompt": each["prompt"],
            "accuracy (95%)": _accuracy_text(each) if each["trials"] else "",
            "points behind": behind if place and each["trials"] else "",
            "chance best": ">99%" if chance > 0.99 else "<1%" if chance < 0.01 else f"{chance:.0%}",
            **{heading: f"{each[name]:,}" for name, heading in counts.items()},
            "tokens each": f"{each.get('tokens_each', each['tokens'] / (each['calls']['calls'] or 1)):,.0f}",
        }
        if document.get("cost_unit") == "dollars":
            line["1,000 calls"] = dollars_text(1000 * each["dollars_each"]) if each["dollars_each"] is not None else ""
        lines.append(line)
    if lines and (constant := document.get("constant")):
        shown = {"prompt": f"(always {short_label(constant['answer'])})", "accuracy (95%)": _accuracy_text(constant)}
        lines.append(dict.fromkeys(lines[0], "") | shown)
    return lines


def _accuracy_text(figures: Json) -> str:
    return interval_text({"accuracy_interval": None} | figures, "accuracy", ".0%")


def failed_examples(document: Json) -> list[str]:
    """Return the ends of a few replies that earned nothing, from different candidates where there are several."""
    searched = (each for each in _trials(document) if not each["held_out"])
    failed = {each["prompt"]: each for each in searched if each["correct"] == 0 and each["reply"]}
    lines = []
    for trial in list(failed.values())[:_EXAMPLES]:
        expected = f", where the answer is {short_label(' or '.join(trial['answers']), 80)}" if trial["answers"] else ""
        lines.append(f"{trial['prompt']} on line {trial['line']}{expected}. Scored as {trial['outcome']}:")
        lines.append(f"    {'…' * (len(trial['reply']) > 200)}{short_label(trial['reply'][-200:], 200)}")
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
    trials = [
        {name: each[name] for name in ("prompt", "line", "held_out")}
        | {"input": each["text"], "expected": " or ".join(each["answers"]), "score": each["correct"]}
        | {name: each[name] for name in ("outcome", "reply", "answer", "note", "tokens", "dollars")}
        | {"wrong_fields": ", ".join(each["wrong_fields"])}
        for each in _trials(document)
    ]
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
    """Return each trial, the held-out ones last, with the `line`, `text` and `answers` of its question."""
    if "questions" not in document:
        return []
    return [
        each | document["questions"][str(each["question"])] | {"held_out": part == "held_out_trials"}
        for part in ("trials", "held_out_trials")
        for each in document[part]
    ]


def _grid(document: Json, leaders: list[str]) -> list[Json]:
    """Return each question with each candidate's trial of it: first where the leaders differ, then where any do."""
    grid: dict[int, Json] = {}
    for each in _trials(document):
        grid.setdefault(each["question"], each | {"cells": {}})["cells"][each["prompt"]] = each

    def spread(row: Json, names: Iterable[str]) -> float:
        scores = [score for name in names if (score := row["cells"].get(name, {}).get("correct")) is not None]
        return float(np.ptp(scores or [0]))

    return sorted(grid.values(), key=lambda row: (-spread(row, leaders), -spread(row, row["cells"])))


def _confusion(document: Json, name: str) -> Json | None:
    """Return how often each label was read as each. Of many labels, those with the most mistakes are kept."""
    if not (labels := document.get("scoring", {}).get("labels")):
        return None
    label_of = {label_key(label): label for label in labels}
    counts: Counter[tuple[str, str]] = Counter()
    for each in _trials(document):
        if each["prompt"] == name and each["correct"] is not None:
            expected = label_of[label_key(each["answers"][0])]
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
    return {"candidates": side_by_side((_draw_gaps, _draw_costs), document)} if document["best"] else {}


def _draw_gaps(axes: Any, document: Json) -> None:
    standings = [each for each in document["standings"][:_CANDIDATES_DRAWN] if each["trials"]]
    axes.axvline(0, color="0.75", linewidth=1)
    for place, each in enumerate(standings):
        axes.plot(-100 * np.array(each["behind_interval"]), [place, place], color=_colour(document, each))
        axes.plot(-100 * each["behind"], place, "o", color=_colour(document, each))
    labels = [f"{short_label(each['prompt'], 20)} ({place})" for place, each in enumerate(standings, 1)]
    axes.set_yticks(range(len(standings)), labels)
    axes.set(xlabel="points against the leader", title="Gaps, with 95% intervals", ylim=(len(standings) - 0.5, -0.5))


def _draw_costs(axes: Any, document: Json) -> None:
    in_dollars = document.get("cost_unit") == "dollars"
    for place, each in enumerate(each for each in document["standings"] if each["trials"]):
        cost = 1000 * each["dollars_each"] if in_dollars else each.get("tokens_each", each["tokens"] / each["trials"])
        point = (cost, 100 * (document["best"]["accuracy"] - each["behind"]))
        axes.plot(*point, "o", color=_colour(document, each))
        axes.plot([cost, cost], 100 * np.array(each.get("accuracy_interval", [np.nan] * 2)), color=GREY, zorder=1)
        if place < _CANDIDATES_DRAWN or each["prompt"] == document["best"].get("cheapest"):
            axes.annotate(place + 1, point, xytext=(5, 2), textcoords="offset points")
    axes.margins(0.15)
    unit = "dollars for 1,000 calls" if in_dollars else "tokens a call"
    axes.set(xlabel=unit, ylabel="accuracy, %", title="Accuracy against cost")


def _colour(document: Json, standing: Json) -> str:
    best, name = document["best"], standing["prompt"]
    if name == best.get("cheapest") != best["prompt"]:
        return ORANGE
    return BLUE if name == best["prompt"] or name in best["tied"] else GREY
