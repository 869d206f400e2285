"""The leaderboards, figures and page of `bench oqa`, on one table or a suite of them."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from worthasking.printable import short_label
from worthasking.reports.figures import BLUE, GREY, inline_figure, new_figure
from worthasking.reports.pages import flat_row, render_page
from worthasking.runs.tally import count_text, dollars_text, failures_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Json = Mapping[str, Any]

_GAMES_SHOWN = 300
_GAMES_SHOWN_IN_A_SUITE = 10
_LABEL_CHARACTERS = 45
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
            "mean gap": "–" if each["gap"] is None else f"{'≥ ' * each['is_lower_bound']}{each['gap']:.3f}",
            "95% interval": "{:.3f} to {:.3f}".format(*each["interval"]) if each["interval"] else "–",
            "tables": f"{each['tables']}/{len(suite['tables'])}",
        }
        for each in suite["overall"]
    ]


def difference_lines(document: Json) -> list[dict[str, str]]:
    """Return the paired differences of a table or a suite. A negative one favours the first player."""
    players = document.get("overall") or document["players"]
    capped = {
        each["name"] for each in players if each.get("is_lower_bound") or each.get("counts", {}).get("unfinished")
    }
    return [
        {
            "gap of": each["first"],
            "minus": each["second"],
            "difference": f"{each['difference']:+z.3f}"
            + " (turn cap)" * bool(capped & {each["first"], each["second"]}),
            "95% interval": "{:+z.3f} to {:+z.3f}".format(*each["interval"]) if each["interval"] else "–",
            **({"better, worse": "{better}, {worse} of {tables}".format(**each)} if "tables" in each else {}),
        }
        for each in document.get("differences", ())
    ]


def headline(document: Json) -> str:
    table, settings = document["table"], document["settings"]
    best = "The oracle" if document["optimal"] else "The best tree found, not proved optimal,"
    sentence = (
        f"{table['rows']:,} rows, {len(table['attributes']):,} attributes. "
        f"{best} needs {document['optimum']:.3f} questions on average, and a gap is how many more a player asks."
    )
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
    is_suite = "tables" in document
    return render_page(
        "bench_oqa.html",
        run=document,
        results=_results(document),
        pictures={name: inline_figure(figure) for name, figure in figures(document).items()},
        overall=overall_lines(document) if is_suite else None,
        games_shown=_GAMES_SHOWN_IN_A_SUITE if is_suite else _GAMES_SHOWN,
        costliest_first=lambda games: sorted(games, key=lambda game: -(game["regret"] or 0)),
        **{each.__name__: each for each in (headline, leaderboard, difference_lines, remarks)},
    )


def tables(document: Json) -> dict[str, list[dict[str, Any]]]:
    differences = [
        {"table": result["table"]["name"] if "table" in result else "all", **flat_row(each)}
        for result in [document, *document.get("tables", ())]
        for each in result.get("differences", ())
    ]
    curves = [
        {"table": result["table"]["name"], "player": player["name"], "questions": turn, "excess_entropy_bits": bits}
        for result in _results(document)
        for player in _plotted(result)
        for turn, bits in enumerate(_excess_entropy_bits(player))
    ]
    return {"overall": list(map(flat_row, document.get("overall", ()))), "differences": differences, "entropy": curves}


def figures(document: Json) -> dict[str, "Figure"]:
    results = _results(document)
    drawn = {"gaps-by-table" if "tables" in document else "gaps": _gaps_figure(results)}
    if "tables" in document:
        players = [each for each in document["overall"] if each["gap"] is not None and each["name"] != "optimal"]
        with new_figure(8, 1.2 + 0.32 * len(players)) as figure:
            notes = [f", {each['tables']} tables only" * (each["tables"] < len(results)) for each in players]
            texts = [
                f"{'≥ ' * each['is_lower_bound']}{each['gap']:.3f}{x}" for each, x in zip(players, notes, strict=True)
            ]
            _draw_gaps(axes := figure.subplots(), players, texts)
            axes.set_xlabel(f"questions beyond the oracle's: mean of {len(results)} tables, with a 95% interval")
        drawn = {"gaps": figure} | drawn
    return drawn | {"entropy": _entropy_figure(results)}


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


def _panels(figure: "Figure", results: Sequence[Json]) -> list["Axes"]:
    across = min(len(results), _PANELS_ACROSS)
    panels = [figure.add_subplot(_rows_of_panels(results), across, place + 1) for place in range(len(results))]
    for axes, result in zip(panels, results, strict=True):
        axes.set_title(short_label(result["table"]["name"], _LABEL_CHARACTERS), loc="left", size=11)
    return panels


def _rows_of_panels(results: Sequence[Json]) -> int:
    return -(-len(results) // _PANELS_ACROSS)


def _gaps_figure(results: Sequence[Json]) -> "Figure":
    bars = max(len(_plotted(result)) for result in results)
    with new_figure(8 if len(results) == 1 else 14, 0.4 + _rows_of_panels(results) * (0.9 + 0.3 * bars)) as figure:
        for axes, result in zip(_panels(figure, results), results, strict=True):
            players = _plotted(result)
            _draw_gaps(
                axes, players, [_gap_text(each) + ", partial" * bool(each["games_unscored"]) for each in players]
            )
        figure.supxlabel("questions beyond the oracle's, with a 95% interval where there is one", size=10)
    return figure


def _draw_gaps(axes: "Axes", players: Sequence[Json], texts: Sequence[str]) -> None:
    for place, (player, text) in enumerate(zip(players, texts, strict=True)):
        axes.barh(place, player["gap"], 0.65, color=BLUE if player["model"] else GREY)
        low, high = player["interval"] or (player["gap"], player["gap"])
        if low < high:
            axes.plot([low, high], [place, place], "|-", color="black", linewidth=1)
        axes.annotate(text, (max(high, 0), place), xytext=(5, 0), textcoords="offset points", va="center", size=9)
    axes.set_yticks(range(len(players)), [short_label(each["name"], _LABEL_CHARACTERS) for each in players])
    axes.invert_yaxis()
    axes.margins(x=0.25)


def _entropy_figure(results: Sequence[Json]) -> "Figure":
    names = {player["name"]: player["model"] for result in results for player in _plotted(result)}
    looks = cycle((f"C{color}", dashes) for dashes in ("-", "--", "-.") for color in (0, 1, 2, 3, 4, 5, 6, 8, 9))
    built_in = {"greedy": "-", "column-order": "--", "random": ":"}
    look_of = {name: next(looks) if model else (GREY, built_in.get(name, "-.")) for name, model in names.items()}
    height_inches = max(0.25 * len(names) + 1, 1.4 + 2.6 * _rows_of_panels(results))
    with new_figure(10 if len(results) == 1 else 14, height_inches) as figure:
        lines = {}
        for axes, result in zip(_panels(figure, results), results, strict=True):
            axes.axhline(0, color="black", linewidth=0.8)
            axes.locator_params(axis="x", integer=True)
            for player in _plotted(result):
                color, dashes = look_of[name := player["name"]]
                (lines[name],) = axes.plot(
                    _excess_entropy_bits(player), dashes, color=color, zorder=2 + bool(names[name])
                )
        labels = [short_label(name, _LABEL_CHARACTERS) for name in lines]
        figure.legend(lines.values(), labels, loc="outside right upper", handlelength=3)
        figure.supxlabel("questions asked", size=10)
        figure.supylabel("entropy left above the oracle's (bits)", size=10)
    return figure


def _excess_entropy_bits(player: Json) -> list[float]:
    """A curve that has ended stays at its last value."""
    curves = player["entropy_curve"], player["oracle_entropy_curve"]
    own, oracles = (np.pad(curve, (0, max(map(len, curves)) - len(curve)), "edge") for curve in curves)
    return [float(bits) for bits in own - oracles]


def _gap_text(player: Json) -> str:
    if player["gap"] is None:
        return "–"
    return f"{'≥ ' if player['counts']['unfinished'] else ''}{player['gap']:.3f}"


def _interval_text(player: Json) -> str:
    if player["gap"] is None:
        return "–"
    if player["games_unscored"]:
        return "partial"
    if player["interval"] is None:
        return "–"
    low, high = player["interval"]
    if low == high and "tree_gaps" not in player:
        return "one tree" if player["model"] else "exact"
    return f"{low:.3f} to {high:.3f}"
