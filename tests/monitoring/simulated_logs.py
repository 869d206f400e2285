"""Simulated logs, from a world that may differ from the task that is run in it."""

from functools import cache
from random import Random

import numpy as np

from worthasking.core.actions import Action
from worthasking.core.belief import Belief
from worthasking.core.steps import Ask, Fetch
from worthasking.inquiry import Inquiry
from worthasking.task import Task

DECLARED_PRIOR = {"network": 0.6, "disk": 0.25, "memory": 0.15}
SHIFTED_PRIOR = {"network": 0.25, "disk": 0.25, "memory": 0.5}
DECLARED_NOISE = {"log_search": 0.1, "probe": 0.1, "cause": 0.05}


def triage_task(prior=DECLARED_PRIOR, **noise):
    """Return the task of finding an outage's cause with a log search, a probe and a question, each sometimes wrong."""
    error = DECLARED_NOISE | noise
    actions = [
        Action("log_search", "retrieve", variables=["cause"], cost=2, noise=error["log_search"]),
        Action("probe", "tool", variables=["cause"], cost=6, noise=error["probe"]),
        Action("cause", cost=24, noise=error["cause"]),
    ]
    return Task(Belief({"cause": dict(prior)}), actions, if_wrong={"cause": 500})


def simulated_log(task, world, count, *, seed=0, confirmed=1.0):
    """Return `count` saved inquiries of `task`, on cases and answers drawn from `world`.

    `world` has the same closed variables and actions. `confirmed` is the share whose true targets are recorded.
    """
    rng, menu = Random(seed), world.menu
    factors = menu.belief.factors

    def inquiry_after(turns):
        inquiry = Inquiry(task, today="2027-01-01")
        for answers in turns:
            inquiry.observe(inquiry.next().id, dict(answers))
        inquiry.next()
        return inquiry

    @cache
    def next_probes(turns):
        return [probe for name in inquiry_after(turns).receipts[-1].actions for probe in menu.probes[menu.index(name)]]

    @cache
    def answers_and_chances(probe, row):
        hypotheses = factors[probe.factor].hypotheses
        answer, chances = probe.likelihood.answer(hypotheses), probe.likelihood.of_rows(hypotheses, np.array([row]))
        return [(answer.name, value) for value in answer.values], chances[0].tolist()

    @cache
    def saved(turns, rows):
        inquiry = inquiry_after(turns)
        for factor, row in zip(factors, rows, strict=False):
            variables, codes = factor.hypotheses.variables, factor.hypotheses.codes
            inquiry.confirm(
                {name: variables[name].values[codes[name][row]] for name in codes if name in task.target_names}
            )
        return inquiry.to_json()

    log, priors = [], [factor.weights.cumsum().tolist() for factor in factors]
    for _ in range(count):
        rows, turns = tuple(rng.choices(range(len(prior)), cum_weights=prior)[0] for prior in priors), ()
        while probes := next_probes(turns):
            turns += (tuple(rng.choices(*answers_and_chances(each, rows[each.factor]))[0] for each in probes),)
        log.append(saved(turns, rows if rng.random() < confirmed else ()))
    return log


def random_task(seed):
    """Return a small task with one to three variables, noisy questions and sensors, and either kind of loss."""
    rng = np.random.default_rng(seed)
    sizes = {name: int(rng.integers(2, 6)) for name in "abc"[: rng.integers(1, 4)]}
    priors = {name: dict(zip("vwxyz", rng.dirichlet(np.full(size, 2.0)), strict=False)) for name, size in sizes.items()}
    actions = []
    for name, size in sizes.items():
        readings = rng.dirichlet(np.full(3, 0.7), size)
        actions += [
            Action(name, noise=rng.uniform(0, 0.2)),
            Action(f"look_{name}", "retrieve", variables=[name], cost=3, noise=rng.uniform(0.02, 0.3)),
            Action(f"sense_{name}", "tool", variables=[name], cost=2, likelihood=readings),
        ]
    return Task(Belief(priors), actions, if_wrong=dict.fromkeys(sizes, 400) if seed % 2 else None)


def answered(task, answers, truth=None, **settings):
    """Return the saved inquiry in which each action reports `answers[action]`."""
    inquiry = Inquiry(task, **settings)
    while isinstance(step := inquiry.next(), Ask | Fetch):
        actions = inquiry.receipts[-1].actions
        inquiry.observe(step.id, {name: answers[action] for name, action in zip(step.variables, actions, strict=True)})
    inquiry.confirm(truth or {})
    return inquiry.to_json()
