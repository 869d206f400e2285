"""Pictures of a tree and of entropy curves."""

from collections.abc import Mapping
from itertools import accumulate
from typing import TYPE_CHECKING

from worthasking.printable import short_label
from worthasking.reports.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from worthasking.oqa.report import GapReport
    from worthasking.oqa.solution import Solution

_MAX_NODES = 220
_MAX_LEVELS = 14
_LINE_INCHES = 0.22
_CHARACTER_INCHES = 0.068
_QUESTION_BOX = {"boxstyle": "round,pad=0.25", "facecolor": "#e3edf8", "edgecolor": "#5b87b8", "linewidth": 0.6}


def tree_figure(solution: "Solution") -> "Figure":
    """Draw the tree from left to right, with one line for each leaf."""
    from matplotlib.collections import LineCollection

    fitting_depth = solution.depth_within(_MAX_NODES)
    entries = list(solution.tree.walk(_MAX_LEVELS if fitting_depth is None else min(fitting_depth, _MAX_LEVELS)))
    max_depth = max(depth for depth, _, _ in entries)
    captions, answers = [], []
    caption_inches, answer_inches = [0.0] * (max_depth + 1), [0.0] * (max_depth + 1)
    for depth, answer, node in entries:
        is_cut = depth == max_depth and node.attribute is not None
        captions.append(
            short_label(node.caption, 28 if node.attribute else 60) + (f" … {len(node.rows):,} rows" * is_cut)
        )
        answers.append("" if answer is None else short_label(answer or "(blank)", 18))
        answer_inches[depth] = max(answer_inches[depth], _CHARACTER_INCHES * len(answers[-1]) + 0.2)
        if node.attribute is not None and not is_cut:
            caption_inches[depth] = max(caption_inches[depth], _CHARACTER_INCHES * len(captions[-1]) + 0.2)
    forks = [0.0, *accumulate(map(sum, zip(answer_inches, caption_inches, strict=True)))]
    lefts = [fork + inches for fork, inches in zip(forks, answer_inches, strict=False)]
    width = max(
        lefts[depth] + _CHARACTER_INCHES * len(text) for (depth, _, _), text in zip(entries, captions, strict=True)
    )

    # Going backwards meets every child before its parent, which then sits midway between its children.
    heights, waiting, lines = [], [list[float]() for _ in range(max_depth + 2)], 0
    for depth, _, _ in reversed(entries):
        children, waiting[depth + 1] = waiting[depth + 1], []
        lines += not children
        span = (children[0], children[-1]) if children else (lines, lines)
        waiting[depth].append(sum(span) / 2)
        heights.append(span)
    heights.reverse()

    width = max(width + 0.4, 5.0)
    with new_figure(width, _LINE_INCHES * (lines + 1) + 0.5) as figure:
        axes = figure.subplots()
        axes.set(xlim=(0, width), ylim=(0.3, lines + 0.7))
        axes.set_axis_off()
        segments = []
        for (depth, _, node), caption, answer, (low, high) in zip(entries, captions, answers, heights, strict=True):
            middle, is_fork = (low + high) / 2, low != high
            segments.append(
                [
                    (forks[depth] if depth else lefts[0], middle),
                    (forks[depth + 1] if is_fork else lefts[depth] - 0.04, middle),
                ]
            )
            if is_fork:
                segments.append([(forks[depth + 1], low), (forks[depth + 1], high)])
            box = _QUESTION_BOX if node.attribute else None
            axes.text(lefts[depth], middle, caption, size=8, va="center", bbox=box, in_layout=False)
            axes.text(forks[depth] + 0.05, middle + 0.06, answer, size=7, va="bottom", color="#555", in_layout=False)
        axes.add_collection(LineCollection(segments, colors="#999", linewidths=0.7))
        claim = "Optimal tree" if solution.optimal else "Best tree found, not proved optimal"
        axes.set_title(f"{claim}: {solution.expected_questions:.3f} expected questions", loc="left", size=10)
    return figure


def entropy_figure(reports: Mapping[str, "GapReport"]) -> "Figure":
    """Plot each player's entropy curve, beside the oracle's on the first player's targets."""
    first = next(iter(reports.values()))
    with new_figure() as figure:
        axes = figure.subplots()
        for label, report in reports.items():
            marker = "o" if len(report.entropy_curve) <= 40 else None
            name = f"{short_label(label, 40).lstrip('_')} (gap {report.gap:.3f})"
            axes.plot(report.entropy_curve, marker=marker, markersize=4, label=name)
        axes.plot(
            first.oracle_entropy_curve, "--", color="black", label="oracle" if first.optimal else "best tree found"
        )
        axes.set(xlabel="questions asked", ylabel="mean entropy left (bits)", xlim=(0, None), ylim=(0, None))
        axes.locator_params(axis="x", integer=True)
        axes.legend()
    return figure
