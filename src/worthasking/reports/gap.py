"""The page, the picture and the CSV of planning gaps, drawn from what `worthasking gap --json` prints.

One player's figures stand at the top of that document. Several players' stand in its list `players`.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from worthasking.printable import short_label
from worthasking.reports.figures import inline_figure, new_figure
from worthasking.reports.pages import flat_row, render_page
from worthasking.reports.tree import scope_sentences

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Json = Mapping[str, Any]
GapSection = tuple[str, list[str], list[dict[str, Any]]]  # a heading, sentences, and a table's lines

_MAX_CURVES = 30
_WORDINGS_SHOWN = 5
_METHODS = {
    "every target": "over every target",
    "regret": "the mean regret of a game",
    "mean": "the mean excess over the oracle on the same targets",
}


def summary(document: Json) -> list[str]:
    first = _players(document)[0]
    claim = "Optimum" if first["optimal"] else "Best tree found"
    unit = "in cost" if first["scope"]["has_costs"] else "questions"
    return [f"{claim}: {first['optimum']:.3f} {unit}", *scope_sentences(first["scope"])]


def sections(document: Json) -> list[GapSection]:
    """Return a leaderboard if there are several players, and then each player's figures and costliest questions."""
    players = _players(document)
    leaderboard = [
        {"player": each["name"], "gap": _gap_text(each), "95% interval": _interval_text(each) or "–"}
        | {"games": len(each["games"]), **each["counts"]}
        for each in players
    ]
    return [("Players", list[str](), leaderboard)] * (len(players) > 1) + list(map(_player_section, players))


def page(document: Json) -> str:
    picture = inline_figure(figures(document)["entropy"])
    return render_page(
        "oracle.html", title="Planning gaps", sentences=summary(document), picture=picture, sections=sections(document)
    )


def rows(document: Json) -> list[dict[str, Any]]:
    names = ("name", "gap", "at_least", "interval", "method", "mean_questions", "mean_cost", "optimum", "optimal")
    return [
        flat_row({name: each[name] for name in names}) | {"games": len(each["games"]), **each["counts"]}
        for each in _players(document)
    ]


def figures(document: Json) -> dict[str, "Figure"]:
    """Plot the best players' entropy curves. Each has the oracle's beside it, since their targets may differ."""
    players = _players(document)[:_MAX_CURVES]
    with new_figure(9, max(4.2, 0.25 * len(players) + 1)) as figure:
        axes, oracle_curves = figure.subplots(), {}
        for index, player in enumerate(players):
            label = f"{short_label(player['name'], 30).lstrip('_')} (gap {_gap_text(player)})"
            (line,) = axes.plot(player["entropy_curve"], ("-", "-.", ":")[index // 10], label=label)
            oracle_curves[tuple(dict.fromkeys(player["oracle_entropy_curve"]))] = player, line.get_color()
        for player, color in oracle_curves.values():
            axes.plot(player["oracle_entropy_curve"], "--", lw=1, color=color if len(oracle_curves) > 1 else "black")
        best = "oracle" if players[0]["optimal"] else "best tree found"
        axes.plot([], "--", lw=1, color="black", label=f"{best}, on the same targets")
        axes.set(xlabel="questions asked", ylabel="mean entropy left (bits)", xlim=(0, None), ylim=(0, None))
        axes.locator_params(axis="x", integer=True)
        figure.legend(loc="outside right upper")
    return {"entropy": figure}


def _players(document: Json) -> Sequence[Json]:
    """Return the players, the best first. A gap that is only a lower bound ranks after every whole one."""
    players = document.get("players", [{"name": "player", **document}])
    return sorted(players, key=lambda player: (player["at_least"], player["gap"]))


def _player_section(player: Json) -> GapSection:
    interval = _interval_text(player) and f", 95% interval {_interval_text(player)}"
    charged = f", charged as {player['mean_cost']:.3f}" * (player["mean_cost"] != player["mean_questions"])
    sentences = [
        f"Games: {len(player['games']):,}. Mean questions: {player['mean_questions']:.3f}{charged}.",
        "Questions repeated: {repeated:,}, useless: {useless:,}, unknown: {unknown:,}.".format(**player["counts"]),
    ]
    asked = Counter((each["question"], each["attribute"]) for game in player["games"] for each in game["questions"])
    worded = [(f"{text!r:.60}", name) for (text, name), _ in asked.most_common() if text != name]
    for lead, texts in (
        ("Read as attributes", [f"{text} as {name}" for text, name in worded if name]),
        ("Not about one attribute of the table", [text for text, name in worded if not name]),
    ):
        more = f", and {len(texts) - _WORDINGS_SHOWN:,} more" * (len(texts) > _WORDINGS_SHOWN)
        sentences += [f"{lead}: {', '.join(texts[:_WORDINGS_SHOWN])}{more}"] * bool(texts)
    lines = [
        {
            "costliest questions": each["question"][:60] + f" ({each['kind']})" * (each["kind"] != "useful"),
            "oracle asks": each["oracle_question"] or "(stop)",
            "turn": each["turn"],
            "rows left": each["candidates"],
            "games": each["games"],
            "regret": f"{each['regret']:.3f}",
        }
        for each in player["costliest_questions"]
    ]
    heading = f"Planning gap of {player['name']}: {_gap_text(player)} ({_METHODS[player['method']]}{interval})"
    return heading, sentences + player["notes"], lines


def _gap_text(player: Json) -> str:
    return f"{'at least ' * player['at_least']}{player['gap']:.3f}"


def _interval_text(player: Json) -> str:
    low, high = player["interval"] or (0, 0)
    return f"{low:.3f} to {high:.3f}" if low != high else ""
