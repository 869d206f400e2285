"""`worthasking report`."""

from pathlib import Path
from typing import Annotated

import typer

from worthasking.errors import InputError
from worthasking_cli.console import JsonFlag, print_json, say, warn
from worthasking_cli.model_runs import DEFAULT_STORE, StoreOption


def command(
    run: Annotated[
        str | None,
        typer.Argument(
            help="A run's name or store, what any --json printed, an inquiry or a log. By default the latest run."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "--out", "-o", metavar="FILE", help="A file to write: .html, .csv, .json, .svg, .png or .pdf."
        ),
    ] = None,
    export: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Write the page, each table as CSV and each figure as SVG and PNG."),
    ] = None,
    store: StoreOption = DEFAULT_STORE,
    task: Annotated[
        str | None,
        typer.Option(
            "--task",
            "--table",
            metavar="FILE",
            help="Where an inquiry's table or task file is now, or which tool of a gate's log to judge.",
        ),
    ] = None,
    learned: Annotated[Path | None, typer.Option(metavar="FILE", help="The counts that the task had learned.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write one self-contained HTML page for a result, a saved inquiry or a log, or its tables and figures."""
    from worthasking.reports.report import load_report

    report = load_report(run, store, task, learned)
    if output is None and not (as_json or export):
        output = Path(f"{Path(str(report.document.get('run') or run)).resolve().stem}.html")
    if output is not None:
        if output.resolve() in (Path(source).resolve() for source in (store, run, task, learned) if source):
            raise InputError(f"Writing {output} would replace what the report is made from. Choose another name.")
        report.save(output)
    written = [*filter(None, [output]), *(report.export(export) if export else ())]
    if as_json:
        print_json(report.document)
    else:
        if run is None:
            warn(f"The latest stored run is {report.document['run']}. Only `bench`, `select` and `evaluate` store one.")
        if report.kind == "health":
            from worthasking.monitoring.health import health_text

            say(health_text(report.document))
        for path in written:
            say(f"Wrote {path}")
