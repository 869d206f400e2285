"""The engine: questions and accuracy on held-out cases, scoring beside pymdp, a million rows, and import time.

Run: python benchmarks/engine.py --data FOLDER
"""

import argparse
import csv
import json
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

import worthasking as wa
from worthasking.core.belief import Factor
from worthasking.core.machine import Machine
from worthasking.core.policies import most_gain_per_cost
from worthasking.core.situation import Settings
from worthasking.tables import Column

SEEDS = range(3)
OUTCOMES, NOISE = 4, 0.05


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def held_out_tables(data):
    """Print ours beside the tree and a random order, each the mean over SEEDS for the folds."""
    from sklearn import datasets

    folder = data / "tables"
    soybean = folder / "soybean.csv"
    with soybean.open() as file:
        with_gaps = [{name: cell or "?" for name, cell in case.items()} for case in csv.DictReader(file)]
    runs = {
        "soybean": (soybean, "class", 0),
        "soybean, 10% of answers wrong": (soybean, "class", 0.1),
        'soybean, blanks as "don\'t know"': (with_gaps, "class", 0),
        "zoo": (folder / "zoo.csv", "type", 0),
        "mushroom": (folder / "mushroom.csv", "class", 0),
        "breast cancer (Ljubljana)": (folder / "breast_cancer.csv", "class", 0),
        "SPECT": (folder / "spect.csv", "overall_diagnosis", 0),
        "solar flare": (folder / "solar_flare.csv", "class", 0),
    }
    for name, label in {
        "iris": "iris",
        "wine": "wine",
        "breast_cancer": "breast cancer (Wisconsin)",
        "digits": "digits",
    }.items():
        runs[label] = (getattr(datasets, f"load_{name}")(as_frame=True).frame, "target", 0)
    headers = [
        "table",
        "questions",
        "right",
        "abstains",
        "calibration error",
        "tree: questions",
        "tree: right",
        "random order: right",
    ]
    print()
    row(*headers)
    row(*["---"] * len(headers))
    for name, (source, target, noise) in runs.items():
        figures = []
        for seed in SEEDS:
            scores = {each.policy: each for each in wa.evaluate(source, target, noise=noise, seed=seed).scores}
            ours, tree = scores["information"], scores["decision_tree"]
            figures.append([ours.questions, ours.accuracy, ours.abstentions, ours.calibration_error])
            figures[-1] += [tree.questions, tree.accuracy, scores["random"].accuracy]
        row(name, *map(format, np.mean(figures, axis=0), [".1f", ".1%", ".0%", ".3f", ".1f", ".1%", ".1%"]))


def scoring(hypotheses, actions):
    """Time one decision on a belief that neither side has seen, each having prepared its model beforehand."""
    import jax
    from pymdp.control import compute_expected_obs, compute_info_gain

    rng = np.random.default_rng(0)
    codes = rng.integers(OUTCOMES, size=(actions, hypotheses))
    values = tuple("abcd")
    task = wa.Task.from_table(wa.Table(Column(f"q{n}", values, each) for n, each in enumerate(codes)), noise=NOISE)
    weights = rng.dirichlet(np.full(hypotheses, 0.1))
    factor = Factor(task.prior.factors[0].hypotheses, weights)
    task = wa.Task(wa.Belief([factor]), task.actions, targets=task.targets)

    def ours():
        factor.memo.clear()  # or the scores of the last run would be reused
        return Machine(task, Settings(), most_gain_per_cost).next().actions[0]

    is_truth = codes[:, None, :] == np.arange(OUTCOMES)[:, None]
    likelihoods = jax.numpy.asarray(np.where(is_truth, np.float32(1 - NOISE), np.float32(NOISE / (OUTCOMES - 1))))
    belief = jax.numpy.asarray(weights)

    def gain(likelihood, belief):
        return compute_info_gain([belief], compute_expected_obs([belief], [likelihood], [[0]]), [likelihood], [[0]])

    gains = jax.jit(jax.vmap(gain, in_axes=(0, None)))

    def theirs():
        return np.asarray(gains(likelihoods, belief)).argmax()

    their_bits = np.asarray(gains(likelihoods, belief)) / np.log(2)
    our_bits = task.menu.scorers[0].gains(factor, task.loss)
    assert np.allclose(our_bits, their_bits, atol=1e-3)
    peers = {"pymdp's formula, compiled alone": theirs}
    if hypotheses <= 1_000:  # an Agent needs a hypotheses x hypotheses transition matrix
        peers["pymdp's `Agent`, compiled"] = agent_decision(likelihoods, belief)
        assert peers["pymdp's `Agent`, compiled"]() == theirs()
    our_ms = milliseconds(ours)
    for name, peer in peers.items():
        their_ms = milliseconds(peer)
        figure = f"{their_ms / our_ms:.1f}x: {our_ms:.3g} ms against {their_ms:.3g} ms"
        row(
            f"A decision at {hypotheses:,} hypotheses x {actions} actions, against {name}",
            figure,
        )


def agent_decision(likelihoods, belief):
    """The action is a second hidden factor, which picks the column that is observed."""
    import equinox
    import jax.numpy as jnp
    from pymdp.agent import Agent

    actions = len(likelihoods)
    transitions = [jnp.eye(len(belief))[:, :, None], jnp.eye(actions)[:, None, :].repeat(actions, axis=1)]
    agent = Agent([likelihoods.transpose(1, 2, 0)], transitions, use_utility=False)
    beliefs = [belief[None, None], jnp.full((1, 1, actions), 1 / actions)]
    scores = equinox.filter_jit(lambda agent, beliefs: agent.infer_policies(beliefs)[1])
    return lambda: np.asarray(scores(agent, beliefs)).argmax()


def milliseconds(function):
    function()
    timer = timeit.Timer(function)
    number, _ = timer.autorange()
    return 1e3 * min(timer.repeat(5, number)) / number


def write_large_table(path, rows=1_000_000, columns=30, classes=20):
    import pandas as pd

    rng = np.random.default_rng(0)
    truth, words = rng.integers(classes, size=rows), pd.array(["none", "low", "high", "odd", "gone"], dtype="str")
    usual = rng.integers(5, size=(columns, classes))
    cells = (np.where(rng.random(rows) < 0.7, each[truth], rng.integers(5, size=rows)) for each in usual)
    signs = {f"sign_{n}": words.take(each) for n, each in enumerate(cells)}
    frame = pd.DataFrame({"name": [f"case {n}" for n in range(rows)], **signs, "fault": [f"f{n}" for n in truth]})
    frame.to_csv(path, index=False)


def large_inquiry(path, target):
    """Run in a process of its own, so that its peak memory can be told."""
    started = time.perf_counter()
    task = wa.Task.from_table(path, target or None)
    inquiry, ready, steps = wa.Inquiry(task), None, 0
    truth = task.prior.factors[0].hypotheses
    while isinstance(step := inquiry.next(), wa.Ask):
        ready, steps = ready or time.perf_counter(), steps + 1
        inquiry.observe(step.id, {name: truth.variables[name].values[truth.codes[name][7]] for name in step.variables})
    step_seconds = (time.perf_counter() - ready) / steps
    print(json.dumps([ready - started, step_seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6]))


def million_rows():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.csv")
        subprocess.run([sys.executable, __file__, "--write", path], check=True)
        for target, label in (("fault", "with a target"), ("", "which row")):
            output = subprocess.check_output([sys.executable, __file__, "--large", path, target])
            first, step, gigabytes = json.loads(output)
            figure = f"{gigabytes:.2f} GB; first question after {first:.1f} s, then {1e3 * step:.0f} ms each"
            row(f"A CSV of a million rows x 30 columns, {label}", figure)


def import_time():
    def seconds(code):
        return min(timeit.repeat(lambda: subprocess.run([sys.executable, "-c", code], check=True), number=1, repeat=9))

    base = seconds("import numpy, pydantic")
    for code in ("import worthasking", "from worthasking import Task, Inquiry"):
        row(f"`{code}`", f"{seconds(code) / base:.2f}x the time to import numpy and pydantic")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of outside data")
    parser.add_argument("--write", help=argparse.SUPPRESS)
    parser.add_argument("--large", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.write:
        return write_large_table(arguments.write)
    if arguments.large:
        return large_inquiry(*arguments.large)
    print("| measure | figure |\n| --- | --- |")
    import_time()
    million_rows()
    scoring(100_000, 200)
    scoring(1_000, 50)
    if arguments.data:
        held_out_tables(arguments.data)
    return None


if __name__ == "__main__":
    main()
