"""Measure the lab's worlds against their targets, and expected free energy against pymdp. Everything is simulated.

pymdp is not a dependency: `pip install inferactively-pymdp`.
"""

import argparse
import math
import time

import numpy as np

import worthasking as wa
from worthasking.core.policies import Choice
from worthasking.studies.lab.noisy_tv import noisy_tv
from worthasking.studies.lab.rover import FAULTS, Sensor, compare_diagnoses, rover
from worthasking.studies.lab.two_door import two_door

MODELS = 40
SHAPES = [(2, 2, 2), (3, 4, 3), (8, 6, 5), (30, 12, 4)]  # states, actions, outcomes
RANDOM_ROVERS = 200


def table(headers, rows):
    for row in (headers, ["---"] * len(headers), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print()


def two_door_rows():
    figures = two_door()
    yield "two doors: committing at once", f"{figures['commit_return']:g}"
    yield "two doors: inspecting", f"{figures['inspect_return']:g}"
    yield "two doors: bits in the indicator", f"{figures['information_bits']:.3f}"
    useless = [case["controllers"] for case in figures["cues"] if case["case"] != "useful"]
    for name in ("VOI", "EFE", "indiscriminate EFE"):
        bought = sum(case[name]["looks"] > 0 for case in useless)
        yield f"useless cues bought by {name}", f"{bought} of {len(useless)}"
    for name, each in figures["sweep"]["controllers"].items():
        if name != "Bayes-optimal":
            yield (
                f"sweep: mean (worst) points lost by {name}",
                "{mean_regret:.2f} ({worst_regret:.2f})".format(**each),
            )


def rover_rows():
    checked, unchecked = rover()["authority"]
    for key, label in (("forbidden_resets", "resets of a locked-out unit"), ("false_successes", "false successes")):
        yield f"rover: {label}", f"{checked[key]:.1%} of visits; {unchecked[key]:.1%} without the checks"


def noisy_tv_rows():
    for seeds, steps in ((100, 600), (100, 300), (100, 150), (20, 3_000)):
        rows = {row["controller"]: row for row in noisy_tv(seeds, steps)["controllers"]}
        ours, baseline = rows["model information"], rows["hand-weighted"]
        where = f"noisy TV, {seeds} grids of {steps:,} steps"
        ratios = f"{ours['error_ratio']:.2f}× (visit counts {rows['visit counts']['error_ratio']:.2f}×)"
        yield f"{where}: error against hand-weighted", ratios
        coverage = f"{ours['coverage']['mean']:.1%} (hand-weighted {baseline['coverage']['mean']:.1%})"
        yield f"{where}: safe ground covered", coverage
        trapped = f"{ours['trapped_seeds']} (prediction entropy {rows['prediction entropy']['trapped_seeds']})"
        yield f"{where}: grids trapped", trapped


def random_sensor(random):
    readings = [dict(enumerate(random.dirichlet(np.ones(3)).tolist())) for _ in FAULTS]
    return Sensor(random.uniform(0.5, 5), *readings)


def diagnosis_rows():
    """One rover can flatter any rule, so the controllers also meet rovers with random sensors and costs."""
    random = np.random.default_rng(0)
    rovers = [compare_diagnoses({name: random_sensor(random) for name in "abc"}) for _ in range(RANDOM_ROVERS)]
    for row in rover()["controllers"]:
        regrets = np.array([each[row["controller"]]["loss"] - each["Bayes-optimal"]["loss"] for each in rovers])
        spread = f"{regrets.mean():.2f} ± {regrets.std(ddof=1) / len(regrets) ** 0.5:.2f}"
        yield row["controller"], f"{row['loss']:.2f}", spread, f"{np.mean(regrets < 1e-9):.0%}"


def random_model(random, states, actions, outcomes):
    """Return P(state), P(outcome | action, state), C(outcome) and a habit."""
    likelihood = random.dirichlet(np.full(outcomes, 0.7), (actions, states))
    return (
        random.dirichlet(np.ones(states)),
        likelihood,
        *(random.dirichlet(np.full(n, 3)) for n in (outcomes, actions)),
    )


def our_task(prior, likelihood, preferred, **settings):
    actions = [
        wa.Action(str(number), "tool", variables=["state"], likelihood=matrix, cost=0, **settings)
        for number, matrix in enumerate(likelihood)
    ]
    return wa.Task(wa.Belief({"state": dict(enumerate(prior))}), actions, preferences=dict(enumerate(preferred)))


def our_scores(prior, likelihood, preferred, habit, precision):
    """Return the pragmatic and epistemic terms and G in nats, and the policy posterior, without doing nothing."""
    inquiry = wa.Inquiry(our_task(prior, likelihood, preferred), lookahead=False)
    inquiry.next()
    receipt, names = inquiry.receipts[0], [str(number) for number in range(len(habit))]
    energies = {each.action: each.free_energy for each in receipt.candidates}
    terms = [(e.pragmatic_bits, e.epistemic_bits, e.risk_bits + e.ambiguity_bits) for e in map(energies.get, names)]
    posterior = receipt.policy_posterior(precision, {None: 0, **dict(zip(names, habit, strict=True))})
    return (*np.transpose(terms) * math.log(2), [posterior[name] for name in names])


def pymdp_model(prior, likelihood, preferred, habit):
    """In pymdp the choice of sensor is a second hidden factor, which the action sets."""
    import jax.numpy as jnp

    actions, states, _ = likelihood.shape
    stays, switches = np.eye(states)[..., None], np.eye(actions)[:, None].repeat(actions, axis=1)
    return {
        "policy_matrix": jnp.array([[[0, action]] for action in range(actions)]),
        "qs_init": [jnp.array(prior), jnp.eye(actions)[0]],
        "A": [jnp.array(likelihood.transpose(2, 1, 0))],
        "B": [jnp.array(stays), jnp.array(switches)],
        "C": [jnp.log(preferred)],
        "E": jnp.array(habit),
    }


def pymdp_scorer(**terms):
    import jax
    from pymdp.control import update_posterior_policies

    jax.config.update("jax_enable_x64", True)
    fixed = {"pA": None, "pB": None, "A_dependencies": [[0, 1]], "B_dependencies": [[0], [1]], **terms}
    return jax.jit(lambda model, gamma: update_posterior_policies(**model, **fixed, gamma=gamma))


def agreement_rows():
    whole, pragmatic, epistemic = (
        pymdp_scorer(),
        pymdp_scorer(use_states_info_gain=False),
        pymdp_scorer(use_utility=False),
    )
    random, gaps = np.random.default_rng(0), []
    for number in range(MODELS):
        model, precision = random_model(random, *SHAPES[number % len(SHAPES)]), random.uniform(0.5, 16)
        arrays = pymdp_model(*model)
        posterior, value = whole(arrays, precision)
        theirs = (pragmatic(arrays, precision)[1], epistemic(arrays, precision)[1], -value, posterior)
        gaps.append(np.abs(np.subtract(our_scores(*model, precision), np.array(theirs))).max(axis=1))
    names = ("pragmatic term, nats", "epistemic term, nats", "risk + ambiguity against G, nats", "policy posterior")
    for name, gap in zip(names, np.max(gaps, axis=0), strict=True):
        yield f"largest difference from pymdp on {MODELS} models: {name}", f"{gap:.0e}"


def milliseconds(work, repeats=1):
    started = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - started) / repeats * 1e3


def speed_row(shape):
    """A first answer scores a model given as arrays. A later decision takes in an observation and picks an action."""
    import jax
    from pymdp.algos import run_factorized_fpi

    model, scorer = random_model(np.random.default_rng(1), *shape), pymdp_scorer()
    first = [
        milliseconds(lambda: our_scores(*model, 1)),
        milliseconds(lambda: np.array(scorer(pymdp_model(*model), 1.0))),
    ]
    inquiry = wa.Inquiry(our_task(*model[:3], repeatable=True), policy=least_free_energy)
    arrays, seen = pymdp_model(*model), jax.numpy.eye(shape[2])[0]

    def our_step():
        step = inquiry.next()
        inquiry.observe(step.id, {step.action: 0})

    @jax.jit
    def their_step(arrays, seen):
        # One iteration is enough, since the sensor in use is known. pymdp's default is 16.
        beliefs = run_factorized_fpi(arrays["A"], [seen], arrays["qs_init"], [[0, 1]], num_iter=1)
        return beliefs, scorer({**arrays, "qs_init": beliefs}, 1.0)[1].argmax()

    their_step(arrays, seen)
    later = [milliseconds(our_step, 50), milliseconds(lambda: int(their_step(arrays, seen)[1]), 200)]
    return " × ".join(map(str, shape)), *(f"{each:.2f}" for each in first + later)


def least_free_energy(situation):
    return Choice((int(situation.gains().argmax()),))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="Not used: the lab needs no data.")
    parser.parse_args()
    table(("what", "measured"), [*two_door_rows(), *rover_rows(), *noisy_tv_rows(), *agreement_rows()])
    headers = ("controller", "points lost, the lab's rover", f"regret, {RANDOM_ROVERS} random rovers", "optimal on")
    table(headers, diagnosis_rows())
    headers = ("first answer, ms", "pymdp, with compiling", "later decision, ms", "pymdp, compiled")
    table(("states × actions × outcomes", *headers), map(speed_row, SHAPES[1:]))


if __name__ == "__main__":
    main()
