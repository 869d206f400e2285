"""`worthasking evaluate`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from worthasking_cli.console import JsonFlag, print_json, print_table, progress_bar, say
from worthasking_cli.inquiries import LambdaOption
from worthasking_cli.table_options import IgnoreOption, ItemOption, SheetOption, TableArgument


def command(
    table: TableArgument,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to find out.")],
    ignore: IgnoreOption = None,
    item: ItemOption = None,
    sheet: SheetOption = None,
    noise: Annotated[
        float, typer.Option(min=0, max=1, help="Make this share of answers wrong, and allow for it.")
    ] = 0.0,
    min_bits_per_token: LambdaOption = 0.001,
    folds: Annotated[int, typer.Option(help="How many parts the rows are dealt into.")] = 5,
    cases: Annotated[
        int | None, typer.Option(min=2, help="Test this many rows. By default 1,000, or fewer on a large table.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="For the folds, the wrong answers and the random baseline.")] = 0,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw accuracy against questions as λ varies (.png, .svg, .pdf)."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure questions against accuracy on held-out rows, beside the baselines."""
    from worthasking.oqa import load_table
    from worthasking.reports.figures import picture_format, save_figure
    from worthasking.studies.evaluate import Split, evaluate

    if plot:
        picture_format(plot)
    with progress_bar("Questioning held-out rows") as progress:
        result = evaluate(
            load_table(table, target=target, ignore=ignore or (), item=item, sheet=sheet),
            target,
            Split(folds, cases, noise, seed),
            min_bits_per_token=min_bits_per_token,
            with_curve=plot is not None,
            progress=progress,
        )
    if as_json:
        print_json({**asdict(result.scores[0]), **asdict(result)})
    else:
        say(f"{result.target} from {result.columns} columns: {result.cases:,} held-out cases in {result.folds} folds\n")
        rows = [
            (
                score.policy,
                f"{score.questions:.1f}",
                f"{score.accuracy:.1%} ± {100 * score.accuracy_standard_error:.1f}",
                f"{score.abstentions:.1%}",
                "-" if score.accuracy_when_committed is None else f"{score.accuracy_when_committed:.1%}",
                f"{score.calibration_error:.3f}",
            )
            for score in result.scores
        ]
        print_table(["policy", "questions", "right", "abstains", "right if it commits", "calibration error"], rows)
        say('\n"right" scores the best guess in every case, ± one standard error. Answers are simulated from the rows.')
        say(f"Plot: {plot}" if plot else "Add --plot FILE.png to see accuracy against questions as λ varies.")
    if plot:
        save_figure(result.figure(), plot)
