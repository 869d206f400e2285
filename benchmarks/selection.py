"""Prompt selection: trials needed for the same regret, early stops, and the time of one decision.

    python benchmarks/selection.py --data FOLDER [--seeds N]

FOLDER holds prompt_trials/*.csv. It takes about 4 minutes on 2 cores. Each ratio has an interval over seeds.
"""

import argparse
import math
import time
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from worthasking.core.information import entropy_bits, mutual_information_bits
from worthasking.selection import Selector
from worthasking.selection.outcomes import Outcomes, read_outcomes
from worthasking.selection.quadrature import beta_information_bits
from worthasking.studies.selecting.replay import replay_seeds

BUDGETS = (100, 200, 400, 800)
PEER_BUDGETS = (50, 100, 200, 300, 400, 600, 800, 1200, 1600, 2400)
TARGETS = {"thompson": 2, "mi": 2, "round_robin": 3, "successive_rejects": 1}

# The policy was developed on these files and on simulated outcomes. The others were kept for measuring.
DEVELOPED_ON = ("medmcqa", "concise_gpt35", "styles_gpt35", "davinci002", "flant5xxl", "usmle")


def successive_rejects(right, budget, generator):
    """Return the prompt that successive rejects (Audibert, Bubeck and Munos) picks, on one shared question order."""
    questions, prompts = right.shape
    totals = np.vstack([np.zeros(prompts), right[generator.permutation(questions)].cumsum(axis=0)])
    scale = 0.5 + sum(1 / rank for rank in range(2, prompts + 1))
    alive = generator.permutation(prompts)
    while len(alive) > 1:
        seen = min(questions, max(0, math.ceil((budget - prompts) / (scale * len(alive)))))
        alive = np.delete(alive, totals[seen, alive].argmin())
    return alive[0]


def regrets(outcomes, policy, seeds):
    """Return the regret of each seed at each of the policy's budgets. Cheap policies average several runs a seed."""
    if policy == "successive_rejects":
        accuracy, generator = outcomes.scores.mean(axis=0), np.random.default_rng(0)
        picks = [
            successive_rejects(outcomes.scores, budget, generator) for _ in range(3 * seeds) for budget in PEER_BUDGETS
        ]
        return (accuracy.max() - accuracy[picks]).reshape(seeds, 3, -1).mean(axis=1)
    runs = {"paired": 2, "round_robin": 2}.get(policy, 1)
    measured = replay_seeds(outcomes, BUDGETS if policy == "paired" else PEER_BUDGETS, policy, range(runs * seeds))
    return measured[..., 0].reshape(seeds, runs, -1).mean(axis=1)


def trial_ratios(ours, peer):
    """Return the peer's trials over ours at each of our budgets, for the same regret, capped by its largest budget."""
    falling = np.minimum.accumulate(peer) - 1e-12 * np.arange(len(peer))
    return np.exp(np.interp(-ours, -falling, np.log(PEER_BUDGETS))) / BUDGETS


def overall(ratios):
    return np.exp(np.log(ratios).mean())


def print_regrets(tables, seeds):
    policies = ("paired", *TARGETS)
    jobs = [(name, policy) for name in tables for policy in policies]
    results = Parallel(-1)(delayed(regrets)(tables[name], policy, seeds) for name, policy in jobs)
    regret = dict(zip(jobs, results, strict=True))
    unseen = [name for name in tables if not any(part in name for part in DEVELOPED_ON)]

    def curve(policy, names, picks=slice(None)):
        return np.mean([regret[name, policy][picks] for name in names], axis=(0, 1))

    print(f"Regret in points of accuracy, as the mean over {len(tables)} files and at least {seeds} runs on each:\n")
    print(f"| policy | {' | '.join(map(str, BUDGETS))} trials |\n| --- |{' ---: |' * len(BUDGETS)}")
    for policy in policies:
        at = dict(zip(BUDGETS if policy == "paired" else PEER_BUDGETS, curve(policy, tables), strict=True))
        print(f"| {policy} | {' | '.join(f'{100 * at[budget]:.2f}' for budget in BUDGETS)} |")

    print("\nTrials that each peer needs for the regret of `paired`, as a multiple of its trials:\n")
    print(
        f"| peer | target | overall (95% interval) | at {' | at '.join(map(str, BUDGETS))} | files kept for measuring |"
    )
    print(f"| --- |{' ---: |' * (len(BUDGETS) + 3)}")
    resamples = np.random.default_rng(0).integers(seeds, size=(300, seeds))
    for peer, target in TARGETS.items():
        ratios = trial_ratios(curve("paired", tables), curve(peer, tables))
        again = [
            overall(trial_ratios(curve("paired", tables, picks), curve(peer, tables, picks))) for picks in resamples
        ]
        low, high = np.quantile(again, [0.025, 0.975])
        cells = " | ".join(map(ratio_text, ratios, BUDGETS))
        kept = overall(trial_ratios(curve("paired", unseen), curve(peer, unseen)))
        print(f"| {peer} | ≥ {target} | {overall(ratios):.2f} ({low:.2f} to {high:.2f}) | {cells} | {kept:.2f} |")

    print("\nFor each file, at 400 trials: regret in points, and in brackets the multiple of trials:\n")
    print(f"| file | prompts × questions | {' | '.join(policies)} |\n| --- |{' ---: |' * (len(policies) + 1)}")
    for name, outcomes in tables.items():
        ours, place = curve("paired", [name]), BUDGETS.index(400)
        cells = [f"{100 * ours[place]:.2f}"]
        for peer in TARGETS:
            theirs = curve(peer, [name])
            ratio = ratio_text(trial_ratios(ours, theirs)[place], 400) if ours[place] else "–"
            cells.append(f"{100 * theirs[PEER_BUDGETS.index(400)]:.2f} ({ratio})")
        size = f"{len(outcomes.prompts)} × {len(outcomes.scores)}"
        print(f"| {name}{'' if name in unseen else ' †'} | {size} | {' | '.join(cells)} |")
    print("\n† used in development.")


def ratio_text(ratio, budget):
    return f"{'≥ ' if ratio * budget > PEER_BUDGETS[-1] - 1 else ''}{ratio:.1f}"


def hardest_case():
    """Return simulated outcomes in which five prompts are each just over 0.02 behind the best."""
    generator = np.random.default_rng(0)
    scores = 1.3 * generator.normal(size=(500, 1)) + generator.normal(size=(500, 6))
    return Outcomes(tuple("abcdef"), scores.argsort(axis=0).argsort(axis=0) < [311, 300, 300, 300, 300, 300])


def print_stops(tables, seeds):
    cases = [("all files", list(tables.values()), tolerance, max(seeds // 5, 1)) for tolerance in (0.01, 0.05)]
    cases.append(("simulated: five prompts 0.022 behind the best", [hardest_case()], 0.02, 2 * seeds))
    print("\nEarly stops with no budget:\n")
    print("| outcomes | tolerance | early stops | claim held | target | share of all trials used |")
    print(f"| --- |{' ---: |' * 5}")
    for label, sets, tolerance, runs in cases:
        jobs = (delayed(replay_seeds)(each, [each.scores.size], "paired", range(runs), tolerance) for each in sets)
        results = [measured[:, 0, 3:6] for measured in Parallel(-1)(jobs)]
        used = np.mean([result[:, 0].mean() / each.scores.size for result, each in zip(results, sets, strict=True)])
        _, stops, wrong = np.vstack(results).sum(axis=0)
        held = f"{1 - wrong / stops:.1%}" if stops else "–"
        print(f"| {label} | {tolerance} | {stops:.0f} of {runs * len(sets)} | {held} | ≥ 95% | {used:.0%} |")


def redrawn_information(right, wrong, draws, generator):
    """Estimate MI as the fall in the entropy of P(best), drawing afresh for each arm and outcome."""

    def doubt(right, wrong):
        winners = generator.beta(right, wrong, size=(draws, len(right))).argmax(axis=1)
        return entropy_bits(np.bincount(winners) / draws)

    means, steps = right / (right + wrong), np.eye(len(right))
    after = [
        p * doubt(right + one, wrong) + (1 - p) * doubt(right, wrong + one) for p, one in zip(means, steps, strict=True)
    ]
    return doubt(right, wrong) - np.array(after)


def shared_draw_information(right, wrong, draws, generator):
    """Estimate MI from one set of draws, each weighted by the likelihood of the outcome."""
    rates = generator.beta(right, wrong, size=(draws, len(right)))
    winners = np.eye(len(right))[rates.argmax(axis=1)]
    return mutual_information_bits(np.stack([rates.T @ winners, (1 - rates).T @ winners], axis=-1) / draws)


def seconds_each(function, *arguments):
    function(*arguments)
    start, calls = time.process_time(), 0
    while time.process_time() - start < 0.2:
        function(*arguments)
        calls += 1
    return (time.process_time() - start) / calls


def plain_information(right, wrong):
    """Return MI from its definition, on a fine grid."""
    from scipy.stats import beta

    def best(right, wrong):
        below = np.maximum(beta.cdf(np.linspace(0, 1, 4001), right[:, None], wrong[:, None]), 1e-300)
        middle = (below[:, 1:] + below[:, :-1]) / 2
        return (np.diff(below) / middle * middle.prod(axis=0)).sum(axis=1)

    now, steps = best(right, wrong), np.eye(len(right))
    succeeds = np.array([best(right + one, wrong) for one in steps]) * (right / (right + wrong))[:, None]
    return mutual_information_bits(np.stack([succeeds, now - succeeds], axis=-1))


def print_speeds():
    generator = np.random.default_rng(0)
    trials = generator.integers(10, 80, size=6)
    right = generator.binomial(trials, 0.6) + 1.0
    wrong = trials + 2 - right
    exact, ours = plain_information(right, wrong), seconds_each(beta_information_bits, right, wrong)
    error = np.sqrt(np.mean((beta_information_bits(right, wrong) - exact) ** 2))
    print(f"\nOne MI decision among six prompts, whose MI is {exact.min():.4f} to {exact.max():.4f} bits:\n")
    print("| method | time | error, in bits | times slower | times slower at an error of 0.0001 | target |")
    print(f"| --- |{' ---: |' * 5}\n| quadrature | {1e6 * ours:.0f} µs | {error:.0e} | | | |")
    for label, estimate in (
        ("for each arm and outcome", redrawn_information),
        ("shared by all", shared_draw_information),
    ):
        seconds = seconds_each(estimate, right, wrong, 600, generator)
        error = np.sqrt(np.mean([(estimate(right, wrong, 600, generator) - exact) ** 2 for _ in range(50)]))
        equal = seconds / ours * (error / 1e-4) ** 2  # the error falls as the root of the number of draws
        print(
            f"| 600 draws {label} | {1e6 * seconds:.0f} µs | {error:.0e} | {seconds / ours:.0f} | {equal:,.0f} | ≥ 10 |"
        )

    outcomes = (
        generator.normal(size=(1000, 1)) + generator.normal(0.1 * generator.normal(size=100), size=(1000, 100)) > 0
    )
    print("\nTime of `next()` with 100 prompts, over 2,000 trials on simulated outcomes:\n")
    print("| policy | mean | slowest |\n| --- | ---: | ---: |")
    for policy in ("paired", "mi"):
        selector, times = Selector(map(str, range(100)), 1000, max_trials=2000, policy=policy), []
        for _ in range(2000):
            start = time.perf_counter()
            trial = selector.next()
            times.append(time.perf_counter() - start)
            selector.observe(trial, correct=outcomes[trial.question, int(trial.prompt)])
        print(f"| {policy} | {1e3 * np.mean(times):.2f} ms | {1e3 * max(times):.1f} ms |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=80)
    arguments = parser.parse_args()
    tables = {path.stem: read_outcomes(path) for path in sorted((arguments.data / "prompt_trials").glob("*.csv"))}
    print_regrets(tables, arguments.seeds)
    print_stops(tables, arguments.seeds)
    print_speeds()


if __name__ == "__main__":
    main()
