"""`worthasking bench style`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from worthasking_cli.console import JsonFlag, print_table, say
from worthasking_cli.model_runs import Document, ModelOptions, run_study, with_model_options

if TYPE_CHECKING:
    from worthasking.runs import Run


@with_model_options
def command(
    options: ModelOptions,
    tasks: Annotated[
        int,
        typer.Option(metavar="N", help="Products to describe, 2 to 48: half for the grid search, half for the test."),
    ] = 48,
    seed: Annotated[int, typer.Option(help="Seeds the split, the hidden styles and the random policy.")] = 0,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw compliance against tokens: .png, .svg or .pdf.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run the paper's style study: which questions are worth asking before writing a product description.

    Repeat --model to compare several. With no --model, a simulated writer stands in and no key is needed.
    """
    from worthasking.reports.figures import picture_format, save_figure
    from worthasking.studies.style import StyleStudy
    from worthasking.studies.style.picture import style_figure

    if plot:
        picture_format(plot)
    study = StyleStudy(tasks, seed)

    async def study_and_draw(run: "Run") -> Document:
        result = await study(run)
        if plot and not run.dry_run:
            with style_figure(result) as figure:
                save_figure(figure, plot)
        return result

    run_study(options, "style", study.settings, study_and_draw, _show, as_json=as_json)


def _show(document: Document) -> None:
    from worthasking.studies.style.report import difference_lines, preface, remarks, result_lines

    say(preface(document))
    if document["simulated"]:
        say("Simulated: a template that always obeys does the writing. To measure a model, add --model PROVIDER:NAME.")
    for writer in document["writers"]:
        say(f"\n{writer['name']}", bold=True)
        for lines in (result_lines(document, writer), difference_lines(writer)):
            print_table(list(lines[0]), [list(line.values()) for line in lines], text_columns=(0, 3))
            say()
        for remark in remarks(document, writer):
            say(remark)
