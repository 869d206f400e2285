"""`worthasking gap`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from worthasking.errors import InputError
from worthasking.oqa import PLAYERS, Game, planning_gaps
from worthasking.oqa.limits import MEMORY_LIMIT_MB, TIME_LIMIT_SECONDS
from worthasking.oqa.players import find_player
from worthasking.oqa.problem import without_prior
from worthasking.oqa.scores import GAP_FORMAT
from worthasking.reports.figures import picture_format, save_figure
from worthasking.reports.gap import figures, sections, summary
from worthasking_cli import oracle
from worthasking_cli.console import JsonFlag, print_json, print_table, say
from worthasking_cli.table_options import IgnoreOption, ItemOption, SheetOption, TableArgument, parse_costs, read_table


def command(
    table: TableArgument,
    transcripts: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[LOG]...", help='Games, one a line: {"target": ITEM, "questions": [QUESTION, …]}.'),
    ] = None,
    player: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help=f"Score a built-in player: {', '.join(PLAYERS)}. Can be repeated."),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD", help="A field that tells players apart. By default player, agent and model."),
    ] = None,
    pool: Annotated[bool, typer.Option("--pool", help="Score all the games of a log as one player's.")] = False,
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
    exact_numbers: oracle.ExactNumbersFlag = False,
    time_limit: oracle.TimeLimitOption = TIME_LIMIT_SECONDS,
    memory_limit: oracle.MemoryLimitOption = MEMORY_LIMIT_MB,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Plot the entropy curves: .png, .svg or .pdf.")
    ] = None,
    json_output: JsonFlag = False,
) -> None:
    """Score games against the oracle: how many more questions they took, and which questions were to blame."""
    if not (sources := [*(transcripts or ()), *map(find_player, player or ())]):
        raise InputError(f"Give a file of transcripts or --player, which is one of {', '.join(PLAYERS)}.")
    if plot:
        picture_format(plot)
    rows = read_table(table, ignore=without_prior(ignore or (), prior), target=target, item=item, sheet=sheet)
    with oracle.search_progress(time_limit) as progress:
        reports = planning_gaps(
            Game(rows, target=target, prior=prior, costs=parse_costs(cost), exact_numbers=exact_numbers),
            *sources,
            by=() if pool else by,
            sample=sample,
            seed=seed,
            time_limit=time_limit,
            memory_limit_mb=memory_limit,
            progress=progress,
        )
    players = [{"name": name, **report.to_dict()} for name, report in reports.items()]
    document = players[0] if len(players) == 1 else {**GAP_FORMAT, "players": players}
    try:
        if plot:
            save_figure(figures(document)["entropy"], plot)
    finally:  # a picture that cannot be saved must not lose a long search
        if json_output:
            print_json(document)
        else:
            _print_gaps(document)


def _print_gaps(document: dict[str, Any]) -> None:
    oracle.print_sentences(*summary(document))
    for heading, sentences, lines in sections(document):
        say()
        oracle.print_sentences(heading, *sentences)
        if lines:
            print_table(list(lines[0]), [list(line.values()) for line in lines], text_columns=(0, 1))
