"""`worthasking select`."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from worthasking.errors import InputError
from worthasking_cli.console import JsonFlag, say, warn
from worthasking_cli.model_runs import Document, ModelOptions, print_lines, run_study, with_model_options

if TYPE_CHECKING:  # the rest is imported where it is used, so that `--help` and a mistyped option answer at once
    from worthasking.models import Model
    from worthasking.runs import Run
    from worthasking.selection.questions import QuestionSplit
    from worthasking.studies.selecting.graders import Grader

_DEFAULT_TRIALS = 400
_DEFAULT_TRIALS_PER_PROMPT = 40
_DEFAULT_SEEDS = 100
_PROMPTS_SHOWN = 20


class Preset(StrEnum):
    paper = "paper"


def _option(metavar: str, text: str, panel: str | None = None, **limits: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel=panel, **limits)


@with_model_options
def command(
    options: ModelOptions,
    questions: Annotated[
        Path | None,
        _option(
            "PATH", "A file of questions and answers, or a folder with a train file and a validation or test file."
        ),
    ] = None,
    prompts: Annotated[
        Path | None, _option("PATH", "A folder or file of prompts. By default, our six for multiple choice.")
    ] = None,
    input_column: Annotated[
        str | None, typer.Option("--input", metavar="COLUMN", help="The column of inputs, if its name is unusual.")
    ] = None,
    answer: Annotated[
        list[str] | None, _option("COLUMN", "The column of right answers. Several make the fields of a JSON answer.")
    ] = None,
    temperature: Annotated[
        list[float] | None,
        _option("T", "0 by default. Each prompt is tried at each one given, and with each --model.", min=0, max=2),
    ] = None,
    baseline: Annotated[
        str | None, _option("NAME", "The prompt in use, to compare with the advised one on the held-out questions.")
    ] = None,
    score: Annotated[
        str | None,
        _option(
            "HOW",
            "choice, label, number, json, phrase, overlap, exact, balanced (for uneven labels) or FILE.py:FUNCTION. "
            "By default, whichever suits the answers.",
            "Scoring",
        ),
    ] = None,
    pattern: Annotated[
        str | None,
        _option("REGEX", "Score only this pattern's last match in a reply: its group, if it has one.", "Scoring"),
    ] = None,
    judge: Annotated[str | None, _option("PROVIDER:NAME", "A model that grades each reply.", "Scoring")] = None,
    rubric: Annotated[Path | None, _option("FILE", "What makes a reply good, for the judge.", "Scoring")] = None,
    keep_going: Annotated[
        bool,
        typer.Option(
            "--keep-going", help="Go on even if nearly every reply is unreadable or wrong.", rich_help_panel="Scoring"
        ),
    ] = False,
    max_trials: Annotated[
        int | None, _option("N", "The search's budget of trials. By default 400, or 40 a prompt if more.", min=1)
    ] = None,
    search_tokens: Annotated[
        int | None, _option("N", "The search's budget of tokens. Held-out questions come on top.", min=1)
    ] = None,
    held_out: Annotated[
        int | None, _option("N", "Questions kept for scoring the winner. By default a fifth, up to 200.", min=0)
    ] = None,
    preset: Annotated[Preset | None, typer.Option(help="400 trials, 120,000 tokens and 200 held out.")] = None,
    policy: Annotated[
        list[str] | None,
        _option(
            "NAME",
            "paired (the default), round_robin, thompson, kg, mi or efe. A replay takes several, "
            "and successive_rejects too.",
        ),
    ] = None,
    tolerance: Annotated[
        float, _option("SHARE", "Stop once the leader is this close to the best accuracy, with 95% confidence.")
    ] = 0.01,
    seed: Annotated[int, _option("N", "Sets the order of questions and which are held out.", min=0, max=2**31)] = 0,
    save_outcomes: Annotated[
        Path | None, _option("FILE", "Try every candidate on every question, and save the scores as CSV.", "Replay")
    ] = None,
    replay: Annotated[
        Path | None,
        _option("FILE", "Compare the policies on such a table: a column a prompt, a row a question.", "Replay"),
    ] = None,
    seeds: Annotated[int | None, _option("N", "Runs of each policy: 100.", "Replay", min=1, max=100_000)] = None,
    plot: Annotated[Path | None, _option("FILE", "A .png, .svg or .pdf to draw the result in.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Find the best prompt under a budget, and say how sure that is. The same command again resumes."""
    if preset:
        max_trials = max_trials or 400
    if replay:
        inputs = {"questions": questions, "prompts": prompts, "input": input_column, "answer": answer}
        scoring = {"score": score, "pattern": pattern, "judge": judge, "rubric": rubric, "baseline": baseline}
        calls = {"model": options.model or None, "temperature": temperature, "dry-run": options.dry_run or None}
        budgets = {"held-out": held_out, "search-tokens": search_tokens, "max-tokens": options.max_tokens}
        live = {**inputs, **scoring, **calls, **budgets, "save-outcomes": save_outcomes}
        _refuse(live, "has no effect on a replay, which calls no model. Leave it out.")
        all_seeds = range(seed, seed + (seeds or _DEFAULT_SEEDS))
        _replay(options, replay, max_trials, policy, tolerance, all_seeds, plot, as_json=as_json)
        return
    _refuse({"seeds": seeds}, "belongs to --replay. Leave it out.")
    if questions is None:
        raise InputError("There is nothing to select on. Give --questions and --model, or --replay OUTCOMES.csv.")
    if not options.model:
        raise InputError("A search needs at least one model. Give --model, such as --model openai:NAME.")
    if len(policy or ()) > 1:
        raise InputError("A search takes one policy. Give --policy once.")
    if preset:
        search_tokens, held_out = search_tokens or 120_000, 200 if held_out is None else held_out
    if save_outcomes:
        limits = {"preset": preset, "max-trials": max_trials, "search-tokens": search_tokens, "policy": policy}
        _refuse(limits, "has no effect with --save-outcomes, which makes every trial. Leave it out.")
        _check_outcomes_path(save_outcomes, [questions, prompts, rubric, options.store])

    from worthasking.selection import Selector
    from worthasking.selection.candidates import multiple_choice_prompts, placeholders, read_prompts
    from worthasking.selection.questions import QuestionColumns, split_questions
    from worthasking.studies.selecting.search import PromptSearch, cross

    texts = read_prompts(prompts) if prompts else multiple_choice_prompts()
    columns = QuestionColumns(
        input_column, answer or (), placeholders(texts.values()), not (judge or ".py" in (score or ""))
    )
    split = split_questions(questions, columns, held_out=held_out, seed=seed, balanced=score == "balanced")
    grader, judges = _grader(options, split, score, judge, rubric)
    if prompts is None and (plain := next((each for each in split.search if not each.choices), None)):
        raise InputError(f"{plain.row.place} has no choices, and our prompts need them. Give your own with --prompts.")
    models = options.models()
    candidates = cross(texts, models, temperature or [0.0])
    selector = Selector(
        list(candidates),
        len(split.search),
        max_trials=max_trials or (None if search_tokens or save_outcomes else _default_trials(len(candidates))),
        max_tokens=search_tokens,
        policy="round_robin" if save_outcomes else policy[0] if policy else "paired",
        tolerance=tolerance,
        seed=seed,
    )
    search = PromptSearch(
        selector, candidates, split, grader, pattern=pattern, baseline=baseline, keep_going=keep_going
    )

    async def study(run: "Run") -> Document:
        result = await search(run)
        if save_outcomes and not (run.dry_run or run.stopped):
            _save_outcomes(result, save_outcomes, len(split.search))
        return result

    run_study(
        options, "select", search.settings(), study, _show_search, as_json=as_json, plot=plot, models=models + judges
    )


def _grader(
    options: ModelOptions, split: "QuestionSplit", score: str | None, judge: str | None, rubric: Path | None
) -> tuple["Grader", list["Model"]]:
    """Return what scores the replies, and the models that it calls."""
    from worthasking.studies.selecting.graders import FunctionGrader, Grader, JudgeGrader

    if judge and rubric:
        _refuse({"score": score}, "and --judge both score the replies. Keep one.")
        replace(options, model=[*(options.model or ()), judge]).models()  # refuses one key for several providers
        # A cap that suits a label would cut off the judge's reason.
        judges = replace(options, model=[judge], max_output_tokens=None).models()
        return JudgeGrader(judges[0], rubric), judges
    if judge or rubric:
        raise InputError("--judge and --rubric go together. Give a model, and a file that says what a good reply is.")
    if score and ".py" in score:
        return FunctionGrader(score, max(options.concurrency, 1)), []
    return Grader(split.search + split.held_out, score), []


def _check_outcomes_path(path: Path, inputs: list[Path | None]) -> None:
    if path.suffix.lower() != ".csv" or not path.resolve().parent.is_dir():
        raise InputError(f"Cannot save the outcomes as {path}. Name a .csv file in a folder that exists.")
    taken = {each.resolve() for each in inputs if each}
    if path.resolve() in taken or (path.exists() and path.resolve().parent in taken):
        raise InputError(f"Writing {path} would replace one of this run's inputs. Choose another name.")


def _save_outcomes(result: Document, path: Path, questions: int) -> None:
    from worthasking.files import write_file
    from worthasking.reports.pages import csv_text
    from worthasking.reports.select import outcome_rows

    if not (rows := outcome_rows(result)):
        warn(f"{path} was not written, because no question has a score from every candidate.")
        return
    write_file(path, csv_text(rows))
    size = f"{len(rows[0])} of {len(result['prompts'])} candidates on {len(rows):,} of {questions:,} questions"
    warn(f"Wrote {path}, with the scores of {size}.")


def _default_trials(prompts: int) -> int:
    return max(_DEFAULT_TRIALS, _DEFAULT_TRIALS_PER_PROMPT * prompts)


def _refuse(options: dict[str, Any], complaint: str) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"--{name} {complaint}")


def _show_search(document: Document) -> None:
    from worthasking.reports.select import failed_examples, findings, headline, standing_lines
    from worthasking.runs.tally import dollars_text

    scoring, standings = document["scoring"], document["standings"]
    say(f"Scored {scoring['description']}.\n", dim=True)
    if document["best"]:
        print_lines(standing_lines(document, _PROMPTS_SHOWN))
        if len(standings) > _PROMPTS_SHOWN:
            say(f"The other {len(standings) - _PROMPTS_SHOWN} are in the report.", dim=True)
    say(headline(document), bold=True)
    for sentence in findings(document):
        say(sentence)
    unreadable, trials = (sum(each[name] for each in standings) for name in ("unreadable", "trials"))
    if (examples := failed_examples(document)) and (document["best"] is None or 2 * unreadable > trials):
        say("\nMost replies earned nothing. If these should have, --score, --pattern or --judge can read them:")
        for line in examples:
            say(line)
    if judged := scoring.get("calls"):
        say(f"The judge: {judged['calls']:,} calls, cost {dollars_text(judged['dollars'])}.", dim=True)
    if scoring.get("calls_now"):
        say(f"Your function ran {scoring['calls_now']:,} times. Anything that it spent is not counted below.", dim=True)


def _replay(
    options: ModelOptions,
    path: Path,
    max_trials: int | None,
    policies: list[str] | None,
    tolerance: float,
    seeds: range,
    plot: Path | None,
    *,
    as_json: bool,
) -> None:
    import hashlib

    from worthasking.selection.outcomes import read_outcomes
    from worthasking.studies.selecting.replay import REPLAYED_POLICIES, compare_policies, doubling_budgets

    outcomes = read_outcomes(path)
    names = list(dict.fromkeys(policies or REPLAYED_POLICIES))
    budgets = doubling_budgets(outcomes, max_trials or _default_trials(len(outcomes.prompts)))

    async def study(run: "Run") -> Document:
        run.total_steps = len(names) * len(seeds)
        return compare_policies(
            outcomes, budgets, policies=names, seeds=seeds, tolerance=tolerance, on_progress=run.advance
        )

    settings = {"file": path.name, "digest": hashlib.sha256(outcomes.scores.tobytes()).hexdigest()[:16]}
    plan = {"policies": names, "budgets": budgets, "seeds": [seeds[0], seeds[-1]], "tolerance": tolerance}
    run_study(options, "select-replay", settings | plan, study, _show_replay, as_json=as_json, plot=plot)


def _show_replay(document: Document) -> None:
    from worthasking.reports.select_replay import lines, summary

    say("\n".join(summary(document)) + "\n")
    print_lines(lines(document))
