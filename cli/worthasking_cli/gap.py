"""`worthasking gap`."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from worthasking.errors import InputError
from worthasking.oqa import PLAYERS, GapReport, planning_gap
from worthasking.oqa.limits import MEMORY_LIMIT_MB, TIME_LIMIT_SECONDS
from worthasking.oqa.players import find_player
from worthasking.oqa.problem import without_prior
from worthasking.reports.figures import picture_format, save_figure
from worthasking_cli import oracle
from worthasking_cli.console import JsonFlag, print_json, print_table, say
from worthasking_cli.table_options import IgnoreOption, ItemOption, SheetOption, TableArgument, parse_costs, read_table

_MAX_CURVE_ROWS = 25
_METHODS = {
    "every target": "over every target",
    "regret": "the mean regret of a game",
    "mean": "the mean excess over the oracle on the same targets",
}


def command(
    table: TableArgument,
    transcripts: Annotated[
        Path | None,
        typer.Argument(
            metavar="[TRANSCRIPTS]", help='Games, one a line: {"target": ITEM, "questions": [ATTRIBUTE, …]}.'
        ),
    ] = None,
    player: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"Score a built-in player instead: {', '.join(PLAYERS)}.")
    ] = None,
    sample: Annotated[
        int | None,
        typer.Option(metavar="N", help="Targets for --player. By default every row, or 1,000 past 10,000 rows."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Seeds the sample and the random player.")] = 0,
    target: oracle.TargetOption = None,
    ignore: IgnoreOption = None,
    item: ItemOption = None,
    sheet: SheetOption = None,
    prior: oracle.PriorOption = None,
    cost: oracle.CostOption = None,
    time_limit: oracle.TimeLimitOption = TIME_LIMIT_SECONDS,
    memory_limit: oracle.MemoryLimitOption = MEMORY_LIMIT_MB,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Plot the entropy curves: .png, .svg or .pdf.")
    ] = None,
    json_output: JsonFlag = False,
) -> None:
    """Score games against the oracle: how many more questions they took, and which questions were to blame."""
    if (transcripts is None) == (player is None):
        raise InputError(f"Give either a file of transcripts or --player, which is one of {', '.join(PLAYERS)}.")
    if plot:
        picture_format(plot)
    games = transcripts or find_player(str(player))
    with oracle.search_progress(time_limit) as progress:
        report = planning_gap(
            read_table(table, ignore=without_prior(ignore or (), prior), target=target, item=item, sheet=sheet),
            games,
            target=target,
            prior=prior,
            costs=parse_costs(cost),
            sample=sample,
            seed=seed,
            time_limit=time_limit,
            memory_limit_mb=memory_limit,
            progress=progress,
        )
    try:
        if plot:
            save_figure(report.figure(Path(games).stem), plot)
    finally:
        if json_output:
            print_json(report.to_dict())
        else:
            print_report(report)


def print_report(report: GapReport) -> None:
    low, high = report.interval or (report.gap, report.gap)
    interval = f", 95% interval {low:.3f} to {high:.3f}" if low != high else ""
    at_least = "at least " if report.counts["unfinished"] or not report.optimal else ""
    say(f"Planning gap: {at_least}{report.gap:.3f} ({_METHODS[report.method]}{interval})", bold=True)
    charged = f", charged as {report.mean_cost:.3f}" if report.mean_cost != report.mean_questions else ""
    say(f"Games: {len(report.games):,}. Mean questions: {report.mean_questions:.3f}{charged}.")
    say(f"{'Optimum' if report.optimal else 'Best tree found'}: {report.optimum:.3f}")
    wasted = "Questions repeated: {repeated:,}, useless: {useless:,}, unknown: {unknown:,}.".format(**report.counts)
    say(f"{wasted} Games unfinished: {report.counts['unfinished']:,}.")
    unknown = Counter(each.question for game in report.games for each in game.questions if each.kind == "unknown")
    if unknown:
        say("Not attributes of the table: " + ", ".join(f"{text!r:.60}" for text, _ in unknown.most_common(5)))
    for note in report.notes:
        say(note)

    say()
    curves = list(enumerate(zip(report.entropy_curve, report.oracle_entropy_curve, strict=True)))
    stride = -(-len(curves) // _MAX_CURVE_ROWS)
    rows = [(turn, f"{bits:.3f}", f"{best:.3f}") for turn, (bits, best) in [*curves[:-1:stride], curves[-1]]]
    print_table(("questions", "bits left", "oracle"), rows, text_columns=())
    if worst := report.costliest_questions():
        say()
        say("The costliest questions", bold=True)
        headers = ("turn", "rows left", "asked", "oracle asks", "games", "regret")
        print_table(headers, map(_mistake_row, worst), text_columns=(2, 3))


def _mistake_row(mistake: dict[str, Any]) -> tuple[object, ...]:
    asked = mistake["question"][:60] + ("" if mistake["kind"] == "useful" else f" ({mistake['kind']})")
    best = mistake["oracle_question"] or "(stop)"
    return mistake["turn"], mistake["candidates"], asked, best, mistake["games"], f"{mistake['regret']:.3f}"
