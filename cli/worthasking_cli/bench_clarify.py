"""`worthasking bench clarify`."""

from pathlib import Path
from typing import Annotated

import typer

from worthasking_cli.console import JsonFlag, say
from worthasking_cli.model_runs import Document, ModelOptions, PlotOption, print_lines, run_study, with_model_options


@with_model_options
def command(
    options: ModelOptions,
    task_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own tools and tasks, in TOML or JSON.")
    ] = None,
    tasks: Annotated[
        int | None, typer.Option(metavar="N", help="Play only this many tasks, evenly of each kind.")
    ] = None,
    arms: Annotated[
        list[str] | None,
        typer.Option(
            "--arm",
            metavar="NAME",
            help="alone, told, confirm, gate-return or gate-ask; by default all. Repeat it: the first is the baseline.",
        ),
    ] = None,
    tools_in_prompt: Annotated[
        bool, typer.Option("--tools-in-prompt", help="For a model with no tool calling: describe the tools in text.")
    ] = False,
    plot: PlotOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure whether a model knows when to ask, look something up or go ahead, alone and behind the gate.

    Repeat --model to compare several. With no --model, scripted stand-ins play and no key is needed.
    """
    from worthasking.studies.clarify import ClarifyBenchmark

    benchmark = ClarifyBenchmark(task_file, tasks=tasks, arms=arms or (), tools_in_prompt=tools_in_prompt)
    run_study(options, "clarify", benchmark.settings, benchmark.play, _show, as_json=as_json, plot=plot)


def _show(document: Document) -> None:
    from worthasking.reports.bench_clarify import difference_lines, headline, remarks, result_lines

    say(headline(document))
    if document["simulated"]:
        say("Simulated: scripted stand-ins play. To measure a model, add --model PROVIDER:NAME.")
    for player in document["players"]:
        say(f"\n{player['name']}" + (f" {player['habit']}" if player["habit"] else ""), bold=True)
        print_lines(result_lines(player))
        print_lines(difference_lines(player, ("user_turns", "tokens")))
        for remark in remarks(player):
            say(remark)
