"""The leaderboard, the page and the CSV of an OQA benchmark, all drawn from its saved result."""

from collections.abc import Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from worthasking.oqa import GapReport, entropy_figure
from worthasking.reports.figures import inline_figure
from worthasking.reports.pages import render_page
from worthasking.runs.tally import count_text, dollars_text, failures_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Json = Mapping[str, Any]

_GAMES_SHOWN = 300
_LABEL_CHARACTERS = 45
_DASHES = ("-", ":", "-.")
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
    sections = [
        {
            **player,
            "remarks": remarks(player),
            "games": sorted(player["games"], key=lambda game: -(game["regret"] or 0))[:_GAMES_SHOWN],
        }
        for player in sorted(document["players"], key=lambda player: player["model"] is None)
        if player["name"] != "optimal"
    ]
    return render_page(
        "oqa.html",
        run=document,
        headline=headline(document),
        leaderboard=leaderboard(document),
        picture=inline_figure(_entropy_curves(document)),
        sections=sections,
    )


def rows(document: Json) -> list[dict[str, Any]]:
    figures = ("mean_questions", "games_scored", "games_unscored", "calls", "input_tokens", "output_tokens", "dollars")
    return [
        {
            "table": document["table"]["name"],
            "player": player["name"],
            "gap": player["gap"],
            **dict(zip(("gap_low", "gap_high"), player["interval"] or (None, None), strict=True)),
            **{name: player[name] for name in figures},
            **{name: player.get("counts", {}).get(name) for name in (*_WASTED, "unfinished")},
            **{name: player["outcomes"].get(name, 0) for name in _NO_ANSWER},
            "answered_by": " ".join(player["answered_by"]),
        }
        for player in document["players"]
    ]


def _entropy_curves(document: Json) -> "Figure":
    scored = [each for each in document["players"] if each["gap"] is not None and each["name"] != "optimal"]
    # A built-in player goes first, since the oracle's curve is drawn for the first player's targets.
    scored.sort(key=lambda player: player["model"] is not None)
    figure = entropy_figure({player["name"]: _report_without_games(player) for player in scored})
    (axes,) = figure.axes
    # Colours repeat after ten lines, and the paper's seven models make more than that.
    for index, (line, player) in enumerate(zip(axes.lines, scored, strict=False)):
        name = player["name"] if len(player["name"]) <= _LABEL_CHARACTERS else "…" + player["name"][-_LABEL_CHARACTERS:]
        label = f"{name} (gap {_gap_text(player)}{', partial' * bool(player['games_unscored'])})"
        line.set(label=label, linestyle=_DASHES[index // 10 % len(_DASHES)])
    for text in axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, handlelength=3).get_texts():
        text.set_parse_math(False)
    figure.set_size_inches(12, max(5, 0.23 * len(scored) + 1))
    return figure


def _report_without_games(player: Json) -> GapReport:
    return GapReport(**{each.name: player[each.name] for each in fields(GapReport) if each.name != "games"}, games=[])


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
