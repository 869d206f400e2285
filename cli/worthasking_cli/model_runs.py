"""What every command that calls a model shares: its options, and running a study under them."""

import inspect
import os
import shlex
import signal
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from worthasking.errors import InputError
from worthasking_cli.console import print_json, print_table, progress_bar, say, warn

if TYPE_CHECKING:
    from worthasking.models import Model
    from worthasking.runs import Run

Document = dict[str, Any]
PlotOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Save the main figure: .png, .svg or .pdf.")]
StoreOption = Annotated[Path, typer.Option(metavar="FILE", help="Where runs are kept.")]

DEFAULT_STORE = Path("worthasking-runs.sqlite")
_EXIT_CODE_OF_STOP = {"setup": 2, "interrupted": 130}


def _option(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="Models and spending")


@dataclass(frozen=True)
class ModelOptions:
    model: Annotated[
        list[str] | None,
        _option("--model", "PROVIDER:NAME", "Providers: openai, anthropic, gemini, xai, openrouter, ollama."),
    ] = None
    base_url: Annotated[
        str | None,
        _option("--base-url", "URL", "Send every model's calls to this server. Use openai:NAME for a compatible one."),
    ] = None
    api_key_env: Annotated[
        str | None,
        _option(
            "--api-key-env",
            "VARIABLE",
            "The environment variable that holds the key. Without it, a provider's usual key, such as "
            "OPENAI_API_KEY, goes only to that provider and to loopback.",
        ),
    ] = None
    dry_run: Annotated[
        bool, _option("--dry-run", None, "Print the calls, tokens and dollars to expect, and send nothing.")
    ] = False
    max_cost: Annotated[
        float | None,
        _option("--max-cost", "DOLLARS", "Never spend more on this run, counting what it spent before a resume."),
    ] = None
    max_tokens: Annotated[
        int | None,
        _option("--max-tokens", "N", "Never use more tokens on this run, counting what it spent before a resume."),
    ] = None
    max_output_tokens: Annotated[
        int | None,
        _option("--max-output-tokens", "N", "The cap on one reply, reasoning included: 1,024, or 8,192 if it reasons."),
    ] = None
    concurrency: Annotated[int, _option("--concurrency", "N", "Calls in flight at once.")] = 8
    rate_limit: Annotated[float | None, _option("--rate-limit", "N", "The most calls to start in a minute.")] = None
    timeout: Annotated[float, _option("--timeout", "SECONDS", "How long to wait for one reply.")] = 600.0
    store: Annotated[Path, _option("--store", "FILE", "Where replies and results are kept.")] = DEFAULT_STORE

    def models(self) -> list["Model"]:
        from worthasking.models import Model

        if not self.model and (self.base_url or self.api_key_env):
            raise InputError("--base-url and --api-key-env need a model. Add one, such as --model openai:NAME.")
        key = os.environ.get(self.api_key_env) if self.api_key_env else None
        if self.api_key_env and not key:  # the name is left out, in case the key itself was typed there
            raise InputError("The variable that --api-key-env names is not set. Give its name, not the key itself.")
        models = [
            Model(
                name,
                base_url=self.base_url,
                api_key=key,
                max_output_tokens=self.max_output_tokens,
                timeout_seconds=self.timeout,
            )
            for name in self.model or ()
        ]
        if key and len({model.endpoint.base_url for model in models}) > 1:
            raise InputError("--api-key-env would send one key to several providers. Set each one's usual variable.")
        return list({model.label: model for model in models}.values())


def with_model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command each field of `ModelOptions` as an option, gathered into its `options` parameter."""
    shared = inspect.signature(ModelOptions).parameters
    own = [each for each in inspect.signature(command, eval_str=True).parameters.values() if each.name != "options"]

    @wraps(command)
    def gathered(**arguments: Any) -> None:
        command(options=ModelOptions(**{name: arguments.pop(name) for name in shared}), **arguments)

    parameters = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in (*own, *shared.values())]
    vars(gathered)["__signature__"] = inspect.Signature(parameters)
    gathered.__annotations__ = {each.name: each.annotation for each in parameters}
    return gathered


def run_study(
    options: ModelOptions,
    kind: str,
    settings: Mapping[str, Any],
    study: Callable[["Run"], Awaitable[Mapping[str, Any]]],
    show: Callable[[Document], None],
    *,
    as_json: bool,
    plot: Path | None = None,
    models: Sequence["Model"] = (),
) -> None:
    """Run `study`, save its result and print it. Exit with 1 if it is unfinished, 2 if a model is set up wrongly."""
    import asyncio

    from worthasking.reports.figures import picture_format, save_figure
    from worthasking.reports.report import Report
    from worthasking.runs import Limits, Run
    from worthasking.runs.tally import count_text, dollars_text

    if plot:
        picture_format(plot)
    limits = Limits(options.max_cost, options.max_tokens, options.concurrency, options.rate_limit)
    run = Run(kind, settings, models or options.models(), store=options.store, limits=limits, dry_run=options.dry_run)
    for notice in run.notices:
        warn(f"Note: {notice}")

    async def finished() -> Document:
        with progress_bar(kind) as update, _clean_interrupt(run):

            def draw() -> None:
                spend = f"calls {run.total.calls:,}, tokens {count_text(run.total.tokens)}"
                trouble = run.trouble and f"; {run.trouble:.40}"
                update(run.steps_done, run.total_steps, f"{spend}, cost {dollars_text(run.total.dollars)}{trouble}")

            run.on_progress = draw
            async with run:
                return run.finish(await study(run))

    document = asyncio.run(finished())
    if as_json:
        print_json(document)
    elif run.dry_run:
        _show_forecast(document)
    else:
        show(document)
        _show_spending(run, options.store)
    if not run.dry_run:
        if plot:
            save_figure(Report(kind, document).main_figure(), plot)
        _end(run, document["errors"])


def print_lines(lines: Sequence[Mapping[str, str]], text_columns: Sequence[int] = (0,)) -> None:
    """Print a table whose rows are cells by heading, then an empty line. With no rows, print nothing."""
    if lines:
        print_table(list(lines[0]), [list(line.values()) for line in lines], text_columns=text_columns)
        say()


@contextmanager
def _clean_interrupt(run: "Run") -> Iterator[None]:
    import asyncio

    loop = asyncio.get_running_loop()
    presses = 0

    def stop_sending() -> None:
        warn("Waiting for the calls in flight, so that none is lost. Press Ctrl-C again to abandon them.")
        run.stop("interrupted", "Interrupted.")

    def pressed(*_: object) -> None:
        nonlocal presses
        presses += 1
        if presses > 2 or not run.models or run.dry_run:
            raise KeyboardInterrupt
        loop.call_soon_threadsafe(stop_sending if presses == 1 else run.abandon)

    previous = signal.signal(signal.SIGINT, pressed)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def _show_forecast(document: Document) -> None:
    from worthasking.runs.tally import count_text, dollars_text

    forecasts: list[Document] = document["models"]
    lines = []
    for each in forecasts if len(forecasts) == 1 else [*forecasts, document | {"model": "in all"}]:
        likely = {"tokens": count_text(each["tokens"]), "cost": dollars_text(each["dollars"])}
        most = {"tokens at cap": count_text(each["most_tokens"]), "cost at cap": dollars_text(each["most_dollars"])}
        lines.append({"model": each["model"], "calls": count_text(each["calls"]), **likely, **most})
    print_lines(lines)
    say(f"Nothing was sent. Calls already stored, which cost nothing: {document['stored_calls']:,}.")
    say(
        'These are estimates. Hidden reasoning can take them up to "at cap", where every reply fills its cap.', dim=True
    )
    say("For a hard limit, use --max-cost or --max-tokens.", dim=True)


def _show_spending(run: "Run", store: Path) -> None:
    from worthasking.runs.tally import count_text, dollars_text

    say()
    if run.models:
        bought, reused = run.bought, max(0, run.total.calls - run.bought.calls)
        spend = f"tokens {count_text(bought.tokens)}, cost {dollars_text(bought.dollars)}"
        say(f"Calls made now: {bought.calls:,} ({spend}). From the store: {reused:,}.")
    say(report_hint(run.id, store))


def report_hint(run: str, store: Path) -> str:
    elsewhere = "" if store == DEFAULT_STORE else f" --store {shlex.quote(str(store))}"
    return f"For the full report: worthasking report {run}{elsewhere}"


def _end(run: "Run", errors: list[str]) -> None:
    from worthasking.runs.store import RETRIED_OUTCOMES

    for error in errors:
        warn(f"Failed: {error}")
    unscored = run.total.outcomes - run.scored_as_zero
    if (cut_off := unscored["cut_off"]) and not run.kind.startswith("oqa"):  # which asks again
        warn(
            f"Replies cut off, and so not scored: {cut_off:,}. A larger --max-output-tokens gives them room, in a new "
            "run that buys every call again."
        )
    if mishaps := sum(unscored[outcome] for outcome in RETRIED_OUTCOMES):
        warn(f"Empty or unusable replies, not scored: {mishaps:,}. The same command tries them again.")
    if run.lost_attempts:
        warn(
            f"Attempts that brought no reply but may be billed: {run.lost_attempts:,}. The cost shown leaves them out."
        )
    if run.stopped:
        warn(f"Stopped: {run.stopped.message} Every reply so far is stored, and the run resumes from there.")
        raise typer.Exit(_EXIT_CODE_OF_STOP.get(run.stopped.cause, 1))
    if errors:
        warn("Failed calls are not scored. The same command tries them again.")
        raise typer.Exit(1)
