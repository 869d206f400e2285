"""`worthasking bench oqa`."""

from pathlib import Path
from typing import Annotated

import typer

from worthasking_cli import oracle
from worthasking_cli.console import JsonFlag, print_table, say
from worthasking_cli.model_runs import Document, ModelOptions, run_study, with_model_options
from worthasking_cli.table_options import IgnoreOption, ItemOption, SheetOption

_QUESTIONS_SHOWN = 3


@with_model_options
def command(
    options: ModelOptions,
    table: Annotated[
        str, typer.Option("--table", metavar="TABLE", help="A table file, or a name from `worthasking tables`.")
    ] = "animals-100",
    targets: Annotated[
        int | None,
        typer.Option(metavar="N", help="Sample this many targets, as the paper does with 30. By default every row."),
    ] = None,
    repeats: Annotated[int, typer.Option(metavar="N", help="Trees a model builds. Several give an interval.")] = 1,
    assisted: Annotated[
        bool, typer.Option("--assisted", help="Add an arm in which each model sees the remaining rows.")
    ] = False,
    max_turns: Annotated[
        int | None, typer.Option(metavar="N", help="The turn cap. By default five more than there are attributes.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Seeds the sampled targets and the random player.")] = 0,
    ignore: IgnoreOption = None,
    item: ItemOption = None,
    sheet: SheetOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Have models find a hidden row, and measure how many more questions they ask than the oracle.

    Repeat --model to compare several. The built-in players run beside them, or alone with no --model.
    """
    from worthasking.oqa import Game, load_table
    from worthasking.oqa.limits import TIME_LIMIT_SECONDS
    from worthasking.studies.oqa_benchmark import OqaBenchmark

    benchmark = OqaBenchmark(
        Game(load_table(table, ignore=ignore or (), item=item, sheet=sheet)),
        Path(table).name,
        targets=targets,
        repeats=repeats,
        assisted=assisted,
        max_turns=max_turns,
        seed=seed,
    )
    options.models()  # a wrong name is reported before the search, not after it
    if not options.dry_run:
        with oracle.search_progress(TIME_LIMIT_SECONDS) as progress:
            benchmark.solve(progress)
    run_study(options, "oqa", benchmark.settings, benchmark.play, _show, as_json=as_json)


def _show(document: Document) -> None:
    from worthasking.studies.oqa_report import headline, leaderboard, remarks

    say(f"{document['table']['name']}: {headline(document)}\n")
    lines = leaderboard(document)
    # Two tables, so that each fits a terminal.
    headings, spending = list(lines[0])[:6], list(lines[0])[6:]
    print_table(headings, [[line[heading] for heading in headings] for line in lines])
    if spending:
        say()
        rows = [[line[heading] for heading in ("player", *spending)] for line in lines if line["calls"]]
        print_table(["model", *spending], rows, text_columns=(0, 4))
    for player in document["players"]:
        costliest = player.get("costliest_questions", [])[:_QUESTIONS_SHOWN]
        if player["model"] and (costliest or remarks(player)):
            say(f"\n{player['name']}", bold=True)
            for remark in remarks(player):
                say(f"  {remark}")
            for each in costliest:
                kind = "" if each["kind"] == "useful" else f" ({each['kind']})"
                say(
                    f"  Turn {each['turn']}, {each['candidates']:,} rows left: asked {each['question']!r:.60}{kind}, "
                    f"where the oracle asks {each['oracle_question']!r}. Regret {each['regret']:.3f}."
                )
