"""`worthasking select`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from worthasking.errors import InputError
from worthasking_cli.console import JsonFlag, print_table, say, warn
from worthasking_cli.model_runs import Document, ModelOptions, run_study, with_model_options

if TYPE_CHECKING:
    from worthasking.runs import Run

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
    score: Annotated[
        str | None,
        _option("HOW", "choice, exact or FILE.py:FUNCTION. By default choice where there are choices, else exact."),
    ] = None,
    pattern: Annotated[
        str | None, _option("REGEX", "Score only this pattern's last match in a reply: its group, if it has one.")
    ] = None,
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
        _option("NAME", "paired (the default), round_robin, thompson, kg, mi or efe. A replay takes several, or all."),
    ] = None,
    tolerance: Annotated[
        float, _option("SHARE", "Stop once the leader is this close to the best accuracy, with 95% confidence.")
    ] = 0.01,
    seed: Annotated[int, _option("N", "Sets the order of questions and which are held out.", min=0, max=2**31)] = 0,
    replay: Annotated[
        Path | None,
        _option("FILE", "Compare the policies on this table: a column a prompt, a row a question, 1 or 0.", "Replay"),
    ] = None,
    seeds: Annotated[int | None, _option("N", "Runs of each policy: 100.", "Replay", min=1, max=100_000)] = None,
    plot: Annotated[Path | None, _option("FILE", "A .png, .svg or .pdf to draw the comparison in.", "Replay")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Find the best prompt under a budget, and say how sure that is. The same command again resumes."""
    if preset:
        max_trials = max_trials or 400
    if replay:
        live = {"questions": questions, "prompts": prompts, "score": score, "pattern": pattern, "held-out": held_out}
        live |= {"search-tokens": search_tokens}
        spending = {
            "model": options.model or None,
            "max-tokens": options.max_tokens,
            "dry-run": options.dry_run or None,
        }
        _refuse(live | spending, "has no effect on a replay, which calls no model. Leave it out.")
        all_seeds = range(seed, seed + (seeds or _DEFAULT_SEEDS))
        _replay(options, replay, max_trials, policy, tolerance, all_seeds, plot, as_json=as_json)
        return
    _refuse({"seeds": seeds, "plot": plot}, "belongs to --replay. For a search's picture, use worthasking report.")
    if questions is None:
        raise InputError("There is nothing to select on. Give --questions and --model, or --replay OUTCOMES.csv.")
    if len(options.model or ()) != 1 or len(policy or ()) > 1:
        raise InputError("A search takes one model and one policy. Give --model once, such as --model openai:NAME.")
    if preset:
        search_tokens, held_out = search_tokens or 120_000, 200 if held_out is None else held_out

    from worthasking.selection import Selector
    from worthasking.selection.candidates import multiple_choice_prompts, read_prompts
    from worthasking.selection.questions import split_questions
    from worthasking.selection.scoring import make_scorer
    from worthasking.studies.selecting.live import Search

    split = split_questions(questions, held_out=held_out, seed=seed)
    scorer = make_scorer(split.search + split.held_out, score, pattern)
    if prompts is None and (plain := next((each for each in split.search if not each.choices), None)):
        raise InputError(f"{plain.row.place} has no choices, and our prompts need them. Give your own with --prompts.")
    texts = read_prompts(prompts) if prompts else multiple_choice_prompts()
    selector = Selector(
        list(texts),
        len(split.search),
        max_trials=max_trials or (None if search_tokens else _default_trials(len(texts))),
        max_tokens=search_tokens,
        policy=policy[0] if policy else "paired",
        tolerance=tolerance,
        seed=seed,
    )
    search = Search(selector, texts, split, scorer)
    settings = {**search.settings(), "score": score, "pattern": pattern}
    run_study(options, "select", settings, search, _show_search, as_json=as_json)


def _default_trials(prompts: int) -> int:
    return max(_DEFAULT_TRIALS, _DEFAULT_TRIALS_PER_PROMPT * prompts)


def _refuse(options: dict[str, Any], complaint: str) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"--{name} {complaint}")


def _show_search(document: Document) -> None:
    from worthasking.runs.tally import failures_text

    best, held_out, standings = document["best"], document["held_out"], document["standings"]
    if best is None:
        say("No prompt has been scored.")
        return
    print_table(
        ["prompt", "accuracy", "points behind", "chance best", "trials", "right", "unreadable", "no answer"],
        [
            [
                each["prompt"],
                "" if each["accuracy"] is None else f"{each['accuracy']:.1%}",
                " to ".join(f"{100 * end:.1f}" for end in each["behind_interval"]) if place and each["trials"] else "",
                f"{each['probability_best']:.0%}",
                *(f"{each[name]:,}" for name in ("trials", "right", "unreadable", "failed_calls")),
            ]
            for place, each in enumerate(standings[:_PROMPTS_SHOWN])
        ],
    )
    if len(standings) > _PROMPTS_SHOWN:
        say(f"The other {len(standings) - _PROMPTS_SHOWN} are in the report.", dim=True)
    say(f"\nBest prompt{'' if best['ended'] else ' so far'}: {best['prompt']}", bold=True)
    say(best["reason"])
    if held_out:
        low, high = held_out["interval"]
        interval = f"95% interval {low:.1%} to {high:.1%}"
        say(f"On {held_out['trials']:,} held-out questions: {held_out['accuracy']:.1%} right ({interval}).")
        say(f"Unreadable: {held_out['unreadable']}. No answer: {failures_text(held_out['calls']['outcomes'])}.")
    else:
        say("No held-out question was scored.")
    if 2 * sum(each["unreadable"] for each in standings) > best["trials"]:
        warn("Most replies held no readable answer. The report shows some; --pattern or --score can read them.")
    elif not any(each["right"] for each in standings):
        warn("No reply was scored as right. The report shows some; --pattern or --score can find the answer in them.")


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

    from worthasking.reports.figures import picture_format, save_figure
    from worthasking.selection import POLICIES
    from worthasking.selection.outcomes import read_outcomes
    from worthasking.studies.selecting.replay import compare_policies, doubling_budgets
    from worthasking.studies.selecting.replay_report import replay_figure

    if plot:
        picture_format(plot)
    outcomes = read_outcomes(path)
    names = list(dict.fromkeys(policies or POLICIES))
    budgets = doubling_budgets(outcomes, max_trials or _default_trials(len(outcomes.prompts)))

    async def study(run: "Run") -> Document:
        run.total_steps = len(names) * len(seeds)
        result = compare_policies(
            outcomes, budgets, policies=names, seeds=seeds, tolerance=tolerance, on_progress=run.advance
        )
        if plot:
            with replay_figure(result) as figure:
                save_figure(figure, plot)
        return result

    settings = {"file": path.name, "digest": hashlib.sha256(outcomes.right.tobytes()).hexdigest()[:16]}
    plan = {"policies": names, "budgets": budgets, "seeds": [seeds[0], seeds[-1]], "tolerance": tolerance}
    run_study(options, "select-replay", settings | plan, study, _show_replay, as_json=as_json)


def _show_replay(document: Document) -> None:
    accuracy, budgets = document["accuracy"], document["budgets"]
    best = document["prompts"][accuracy.index(max(accuracy))]
    say(
        f"{len(accuracy)} prompts on {document['questions']:,} questions. The best is {best!r}, at {max(accuracy):.1%}."
    )
    if document["other_columns"]:
        say(f"Left out, as they hold no outcomes: {', '.join(document['other_columns'])}.")
    say(f"Regret in points of accuracy at each budget of trials, as the mean of {document['seeds']:,} runs:\n")
    print_table(
        ["policy", *(f"{budget:,}" for budget in budgets), "picked the best", "bits of doubt", "trials used"],
        [
            [
                policy,
                *(f"{100 * regret:.2f}" for regret in curves["regret"]),
                f"{curves['picked_best'][-1]:.0%}",
                f"{curves['entropy_bits'][-1]:.2f}",
                f"{curves['trials'][-1]:,.0f}",
            ]
            for policy, curves in document["policies"].items()
        ],
    )
    say(f"\nThe last three columns are at {budgets[-1]:,} trials.", dim=True)
