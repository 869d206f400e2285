"""Simulated logs, from a world that may differ from the task that is run in it."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from worthasking.core.actions import Action
from worthasking.core.belief import Belief
from worthasking.core.steps import Ask, Fetch
from worthasking.inquiry import Inquiry
from worthasking.task import Task

DECLARED_PRIOR = {"network": 0.6, "disk": 0.25, "memory": 0.15}
DECLARED_NOISE = {"log_search": 0.1, "probe": 0.1, "cause": 0.05}


def triage_task(prior: Mapping[str, float] = DECLARED_PRIOR, **noise: float) -> Task:
    """Return the task of finding an outage's cause with a log search, a probe and a question, each sometimes wrong."""
    error = DECLARED_NOISE | noise
    actions = [
        Action("log_search", "retrieve", variables=["cause"], cost=2, noise=error["log_search"]),
        Action("probe", "tool", variables=["cause"], cost=6, noise=error["probe"]),
        Action("cause", cost=24, noise=error["cause"]),
    ]
    return Task(Belief({"cause": dict(prior)}), actions, if_wrong={"cause": 500})


def simulated_log(task: Task, world: Task, count: int, *, seed: int = 0, confirmed: float = 1.0) -> Iterator[str]:
    """Run `task` on cases and answers drawn from `world`, which has the same closed variables and actions.

    confirmed: the share of the inquiries whose true targets are recorded.
    """
    rng, factors = np.random.default_rng(seed), world.menu.belief.factors
    for _ in range(count):
        rows = [rng.choice(len(factor.weights), 1, p=factor.weights) for factor in factors]
        inquiry = Inquiry(task, today="2027-01-01")
        while isinstance(step := inquiry.next(), Ask | Fetch):
            answers: dict[str, Any] = {}
            for probe in (each for name in inquiry.receipts[-1].actions for each in world.menu.probes[world.menu.index(name)]):
                hypotheses = factors[probe.factor].hypotheses
                answer, chances = probe.likelihood.answer(hypotheses), probe.likelihood.of_rows(hypotheses, rows[probe.factor])[0]
                answers[answer.name] = answer.values[rng.choice(answer.size, p=chances)]
            inquiry.observe(step.id, answers)
        if rng.random() < confirmed:
            for factor, row in zip(factors, rows, strict=True):
                variables, codes = factor.hypotheses.variables, factor.hypotheses.codes
                inquiry.confirm({name: variables[name].values[codes[name][row[0]]] for name in world.target_names if name in codes})
        yield inquiry.to_json()
