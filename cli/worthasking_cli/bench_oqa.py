"""`worthasking bench oqa`."""

from pathlib import Path
from typing import Annotated

import typer

from worthasking.oqa import BUILT_IN_TABLES, Game
from worthasking.oqa.problem import without_prior
from worthasking_cli import oracle
from worthasking_cli.console import JsonFlag, say
from worthasking_cli.model_runs import Document, ModelOptions, PlotOption, print_lines, run_study, with_model_options
from worthasking_cli.table_options import IgnoreOption, ItemOption, SheetOption, parse_costs, read_table

_QUESTIONS_SHOWN = 3


@with_model_options
def command(
    options: ModelOptions,
    tables: Annotated[
        list[str] | None,
        typer.Option(
            "--table",
            metavar="TABLE",
            help="A table file, a name from `worthasking tables`, or `all` for each of those. Repeat it for a suite. "
            "By default animals-100.",
        ),
    ] = None,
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
    retries: Annotated[
        int, typer.Option(metavar="N", help="Times to ask again for a reply that is cut off, doubling the output cap.")
    ] = 2,
    seed: Annotated[int, typer.Option(help="Seeds the sampled targets and the random player.")] = 0,
    target: oracle.TargetOption = None,
    prior: oracle.PriorOption = None,
    cost: oracle.CostOption = None,
    ignore: IgnoreOption = None,
    item: ItemOption = None,
    sheet: SheetOption = None,
    plot: PlotOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Have models find a hidden row, and measure how many more questions they ask than the oracle.

    Repeat --model to compare several. The built-in players run beside them, or alone with no --model.
    """
    from worthasking.studies.oqa_benchmark import OqaBenchmark, OqaSuite

    named = (BUILT_IN_TABLES if each == "all" else [each] for each in tables or ["animals-100"])
    sources = list(dict.fromkeys(source for each in named for source in each))
    names = [Path(source).name for source in sources]
    reading = {"ignore": without_prior(ignore or (), prior), "target": target, "item": item, "sheet": sheet}
    benchmarks = [
        OqaBenchmark(
            Game(read_table(source, **reading), target=target, prior=prior, costs=parse_costs(cost)),
            name if names.count(name) == 1 else source,
            targets=targets,
            repeats=repeats,
            assisted=assisted,
            max_turns=max_turns,
            retries=retries,
            seed=seed,
        )
        for source, name in zip(sources, names, strict=True)
    ]
    options.models()  # a wrong name is reported before the search, not after it
    for benchmark in () if options.dry_run else benchmarks:
        with oracle.search_progress() as progress:
            benchmark.solve(progress)
    if len(benchmarks) == 1:
        run_study(options, "oqa", benchmarks[0].settings, benchmarks[0].play, _show, as_json=as_json, plot=plot)
    else:
        suite = OqaSuite(benchmarks)
        run_study(options, "oqa-suite", suite.settings, suite.play, _show_suite, as_json=as_json, plot=plot)


def _show_suite(document: Document) -> None:
    from worthasking.reports.bench_oqa import difference_lines, leaderboard, overall_lines, remarks, suite_headline

    say(f"{suite_headline(document)}\n")
    names = [each["name"] for each in document["overall"] if each["name"] != "optimal"]
    lines = []
    for result in document["tables"]:
        cells = {x["player"]: x["gap"] + " partial" * (x["95% interval"] == "partial") for x in leaderboard(result)}
        optimum = f"{'' if result['optimal'] else '≤ '}{result['optimum']:.3f}"
        lines.append(
            {"table": result["table"]["name"], "oracle asks": optimum, **{name: cells[name] for name in names}}
        )
    print_lines(lines)
    print_lines(overall_lines(document))
    print_lines(difference_lines(document), text_columns=(0, 1))
    for result in document["tables"]:
        for player in result["players"]:
            for remark in remarks(player) if player["model"] else ():
                say(f"{result['table']['name']}, {player['name']}: {remark}")


def _show(document: Document) -> None:
    from worthasking.reports.bench_oqa import difference_lines, headline, leaderboard, remarks
    from worthasking.reports.gap import costliest_lines

    say(f"{document['table']['name']}: {headline(document)}\n")
    lines = leaderboard(document)
    # Two tables, so that each fits a terminal.
    headings, spending = list(lines[0])[:6], ["player", *list(lines[0])[6:]]
    print_lines([{heading: line[heading] for heading in headings} for line in lines])
    print_lines([{heading: line[heading] for heading in spending} for line in lines if line.get("calls")], (0, 4))
    print_lines(difference_lines(document), text_columns=(0, 1))
    for player in document["players"]:
        if player["model"] and (player.get("costliest_questions") or remarks(player)):
            oracle.print_sentences(player["name"], *remarks(player))
            print_lines(costliest_lines(player)[:_QUESTIONS_SHOWN], text_columns=(0, 1))
