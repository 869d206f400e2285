"""The leaderboards, figures and page of `bench oqa`, on one table or a suite of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import TYPE_CHECKING, Any

from worthasking.printable import short_label
from worthasking.reports import gap
from worthasking.reports.figures import BLUE, GREY, inline_figure, new_figure
from worthasking.reports.pages import flat_row, render_page
from worthasking.runs.tally import count_text, dollars_text, failures_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Json = Mapping[str, Any]

_GAMES_SHOWN = 300
_GAMES_SHOWN_IN_A_SUITE = 10
_LABEL_CHARACTERS = 36
_LEAST_GREEDY_GAP_FOR_PLANNING = 0.2
_PANELS_ACROSS = 3
_WASTED = ("repeated", "useless", "unknown")
_NO_ANSWER = ("cut_off", "refused", "empty", "unusable", "failed", "not_sent")


def leaderboard(document: Json) -> list[dict[str, str]]:
    """Return each player's cells, by heading."""
    lines = []
    for player in document["players"]:
        counts, is_model = player.get("counts"), player["model"] is not None
        cells = {
            "player": player["name"],
            "gap": _gap_text(player),
            "95% interval": _interval_text(player),
            "questions": "–" if player["gap"] is None else f"{player['mean_questions']:.3f}",
            "wasted": f"{sum(counts[kind] for kind in _WASTED) / player['games_scored']:.2f}" if counts else "–",
            "scored": f"{player['games_scored']:,}/{player['games_scored'] + player['games_unscored']:,}",
        }
        spending = {
            "calls": count_text(player["calls"]),
            "tokens": count_text(player["tokens"]),
            "cost": dollars_text(player["dollars"]),
            "no answer": failures_text(player["outcomes"]),
        }
        if any(each["model"] for each in document["players"]):
            cells |= spending if is_model else dict.fromkeys(spending, "")
        lines.append(cells)
    return lines


def overall_lines(suite: Json) -> list[dict[str, str]]:
    """Return each player's mean gap over the tables of a suite."""
    return [
        {
            "player": each["name"],
            "mean gap": "not ranked" if each["gap"] is None else _gap_text(each),
            "95% interval": "{:.3f} to {:.3f}".format(*each["interval"]) if each["interval"] else "–",
            "tables": f"{each['tables']}/{len(suite['tables'])}",
        }
        for each in suite["overall"]
    ]


def difference_lines(document: Json) -> list[dict[str, str]]:
    """Return the paired differences of a table or a suite. A negative one favours the first player."""
    players = document.get("overall") or document["players"]
    return gap.difference_lines(document, {each["name"] for each in players if _is_lower_bound(each)})


def suite_headline(suite: Json) -> str:
    sentence = "A gap is how much more a player asks than the oracle, to find a hidden row."
    if left_out := ", ".join(suite.get("left_out", ())):
        sentence += f" Left out of every mean, as a model has unscored games there: {left_out}."
    return sentence


def headline(document: Json) -> str:
    table, settings = document["table"], document["settings"]
    best = "The oracle" if document["optimal"] else "The best tree found, not proved optimal,"
    scope = document.get("scope", {})
    needs = "needs {:.3f} questions on average, and a gap is how many more a player asks"
    if scope.get("has_costs"):
        needs = "spends {:.3f} on average, and a gap is how much more a player spends"
    sentence = (
        f"{table['rows']:,} rows{' weighted by the prior' * scope.get('has_prior', False)}, "
        f"{len(table['attributes']):,} attributes{f', to find {target}' if (target := scope.get('target')) else ''}. "
        f"{best} {needs.format(document['optimum'])}."
    )
    if any(each["name"] == "greedy" and each["gap"] < _LEAST_GREEDY_GAP_FOR_PLANNING for each in document["players"]):
        sentence += " Greedy play is nearly optimal here, so this table does not test planning."
    if any(player["model"] for player in document["players"]):
        targets = f"{settings['targets']:,} sampled targets" if settings["targets"] else "every target"
        trees = f"in each of {settings['repeats']} trees" if settings["repeats"] > 1 else "in one tree"
        sentence += f" Models play {targets} {trees}."
    return sentence


def remarks(player: Json) -> list[str]:
    """Return what a reader must know about one player's figures."""
    name = (player["model"] or "").partition(":")[2]
    others = [each for each in player["answered_by"] if each != name]
    return [f"The replies name {', '.join(others)} as the model."] * bool(others) + list(player["notes"])


def page(document: Json) -> str:
    """Each table has figures of its own, so that they can flow into one column."""
    is_suite = "tables" in document
    return render_page(
        "bench_oqa.html",
        run=document,
        results=_results(document),
        overall=is_suite and overall_lines(document),
        overall_picture=is_suite and inline_figure(_overall_figure(document)),
        pictures=lambda result: list(map(inline_figure, _table_figures([result]).values())),
        games_shown=_GAMES_SHOWN_IN_A_SUITE if is_suite else _GAMES_SHOWN,
        costliest_first=lambda games: sorted(games, key=lambda game: -(game["regret"] or 0)),
        **{
            x.__name__: x
            for x in (headline, suite_headline, leaderboard, difference_lines, remarks, gap.costliest_lines)
        },
    )


def tables(document: Json) -> dict[str, list[dict[str, Any]]]:
    differences = [
        {"table": result["table"]["name"] if "table" in result else "all", **flat_row(each)}
        for result in [document, *document.get("tables", ())]
        for each in result.get("differences", ())
    ]
    curves = [
        {"table": result["table"]["name"], "player": player["name"], "questions": turn}
        | {"excess_entropy_bits": excess, "entropy_bits": bits}
        for result in _results(document)
        for player in _plotted(result)
        for turn, (excess, bits) in enumerate(zip(_excess_entropy_bits(player), player["entropy_curve"], strict=True))
    ]
    return {"overall": list(map(flat_row, document.get("overall", ()))), "differences": differences, "entropy": curves}


def figures(document: Json) -> dict[str, "Figure"]:
    drawn = _table_figures(_results(document))
    if "tables" in document:
        return {"gaps": _overall_figure(document), "gaps-by-table": drawn.pop("gaps"), **drawn}
    return drawn


def rows(document: Json) -> list[dict[str, Any]]:
    counts = ("mean_questions", "games_scored", "games_unscored", "calls", "input_tokens", "output_tokens", "dollars")
    return [
        {
            "table": result["table"]["name"],
            "player": player["name"],
            "gap": player["gap"],
            **dict(zip(("gap_low", "gap_high"), player["interval"] or (None, None), strict=True)),
            **{name: player[name] for name in counts},
            **{name: player.get("counts", {}).get(name) for name in (*_WASTED, "unfinished")},
            **{name: player["outcomes"].get(name, 0) for name in _NO_ANSWER},
            "answered_by": " ".join(player["answered_by"]),
        }
        for result in _results(document)
        for player in result["players"]
    ]


def _results(document: Json) -> Sequence[Json]:
    return list(document.get("tables") or [document])


def _plotted(result: Json) -> list[Json]:
    return [each for each in result["players"] if each["gap"] is not None and each["name"] != "optimal"]


def _table_figures(results: Sequence[Json]) -> dict[str, "Figure"]:
    return {
        "gaps": _gaps_figure(results),
        "entropy-left": _entropy_figure(results, "mean entropy left", lambda player: player["entropy_curve"]),
        "entropy": _entropy_figure(results, "entropy above the oracle's", _excess_entropy_bits),
    }


@contextmanager
def _panels(results: Sequence[Json], inches: float, legend_lines: int = 0) -> Iterator[tuple["Figure", list["Axes"]]]:
    """Yield a figure with a panel of this height for each table."""
    across, down = min(len(results), _PANELS_ACROSS), -(-len(results) // _PANELS_ACROSS)
    with new_figure(gap.FIGURE_INCHES * across, inches * down + 0.22 * legend_lines) as figure:
        panels = [figure.add_subplot(down, across, place + 1) for place in range(len(results))]
        for axes, result in zip(panels, results, strict=True):
            axes.set_title(short_label(result["table"]["name"], _LABEL_CHARACTERS), loc="left", size=11)
        yield figure, panels


def _overall_figure(suite: Json) -> "Figure":
    return _gaps_figure([{"table": {"name": ""}, "players": suite["overall"]}])


def _gaps_figure(results: Sequence[Json]) -> "Figure":
    with _panels(results, 1 + 0.42 * max(len(_plotted(result)) for result in results)) as (figure, panels):
        for axes, players in zip(panels, map(_plotted, results), strict=True):
            for place, player in enumerate(players):
                _draw_gap(axes, place, player)
            axes.set(yticks=[], ylim=(len(players) - 0.6, -0.7), xlabel="gap, with its 95% interval if it has one")
    return figure


def _draw_gap(axes: "Axes", place: int, player: Json) -> None:
    axes.barh(place, player["gap"], 0.36, color=BLUE if player["model"] else GREY)
    if (ends := player["interval"]) and ends[0] < ends[1]:
        axes.plot(ends, [place, place], "|-", color="black", linewidth=1)
    scope = f" on {player['tables']} tables" if "tables" in player else ", partial" * bool(player["games_unscored"])
    label = f"{short_label(player['name'], _LABEL_CHARACTERS)}: {_gap_text(player)}{scope}"
    axes.text(0.01, place - 0.24, label, transform=axes.get_yaxis_transform())


def _entropy_figure(results: Sequence[Json], label: str, curve_of: Callable[[Json], list[float]]) -> "Figure":
    names = {player["name"]: player["model"] for result in results for player in _plotted(result)} | {"optimal": None}
    looks = cycle((f"C{color}", dashes) for dashes in ("-", "--", "-.") for color in (0, 1, 2, 3, 4, 5, 6, 8, 9))
    built_in = {"optimal": ("black", "-"), "greedy": (GREY, "-"), "column-order": (GREY, "--"), "random": (GREY, ":")}
    look_of, lines = {name: next(looks) if names[name] else built_in[name] for name in sorted(names)}, {}
    with _panels(results, 3, len(names)) as (figure, panels):
        for axes, result in zip(panels, results, strict=True):
            axes.set(xlabel="questions asked", ylabel=f"{label} (bits)")
            axes.locator_params(axis="x", integer=True)
            for player in (each for each in result["players"] if each["gap"] is not None):
                color, dashes = look_of[name := player["name"]]
                (lines[name],) = axes.plot(curve_of(player), dashes, color=color, zorder=2 + bool(names[name]))
        labels = [short_label(name, _LABEL_CHARACTERS) for name in lines]
        figure.legend(lines.values(), labels, loc="outside lower left", handlelength=3)
    return figure


def _excess_entropy_bits(player: Json) -> list[float]:
    return [own - best for own, best in zip(player["entropy_curve"], player["oracle_entropy_curve"], strict=True)]


def _is_lower_bound(player: Json) -> bool:
    """Return whether some of a player's games reached the turn cap, on one table or in a suite."""
    return bool(player.get("is_lower_bound") or player.get("counts", {}).get("unfinished"))


def _gap_text(player: Json) -> str:
    return "–" if player["gap"] is None else f"{'≥ ' * _is_lower_bound(player)}{player['gap']:.3f}"


def _interval_text(player: Json) -> str:
    if player["gap"] is not None and player["games_unscored"]:
        return "partial"
    if player["interval"] is None:
        return "–"
    low, high = player["interval"]
    if low == high and "tree_gaps" not in player:
        return "one tree" if player["model"] else "exact"
    return f"{low:.3f} to {high:.3f}"
