"""`worthasking runs`."""

from contextlib import closing
from datetime import datetime

from worthasking_cli.console import JsonFlag, print_json, say
from worthasking_cli.model_runs import DEFAULT_STORE, Document, StoreOption, print_lines


def command(store: StoreOption = DEFAULT_STORE, as_json: JsonFlag = False) -> None:
    """List the stored runs, the latest first. `worthasking report RUN` opens one."""
    from worthasking.runs.store import Store

    with closing(Store(store, create=False)) as opened:
        runs = opened.runs()
    if as_json:
        print_json({"store": str(store), "runs": runs})
    elif runs:
        print_lines([_line(run) for run in runs], text_columns=(0, 1, 2, 3, 6))
        say("To open one: worthasking report RUN")
    else:
        say(f"No run is stored in {store}. Try: worthasking bench oqa")


def _line(run: Document) -> dict[str, str]:
    from worthasking.runs.tally import count_text, dollars_text

    return {
        "run": run["run"],
        "saved": f"{datetime.fromisoformat(run['saved_at']).astimezone():%Y-%m-%d %H:%M}" if run["saved_at"] else "",
        "on": run["subject"] or "",
        "models": ", ".join(run["models"]),
        "calls": count_text(run["calls"]),
        "cost": dollars_text(run["dollars"]),
        "state": run["state"],
    }
