"""`policy="optimal"`: an inquiry on a noiseless table follows the oracle's tree."""

from functools import cache
from weakref import WeakKeyDictionary

import numpy as np

from worthasking.core.likelihoods import NoisyValue
from worthasking.core.policies import Choice, Policy, most_gain_per_cost
from worthasking.core.problem import Problem
from worthasking.core.situation import Situation
from worthasking.errors import InputError
from worthasking.oqa.oracle import solve
from worthasking.tables import Column, Table

_POLICIES: WeakKeyDictionary[Problem, Policy] = WeakKeyDictionary()


def optimal_policy(problem: Problem) -> Policy:
    """Return the policy that settles the targets at the least expected cost. Its searches are shared by inquiries."""
    if problem not in _POLICIES:
        _POLICIES[problem] = _following_the_oracle(problem)
    return _POLICIES[problem]


def _following_the_oracle(problem: Problem) -> Policy:
    menu = problem.menu
    likelihoods = [probe.likelihood for probes in menu.probes for probe in probes]
    is_exact = all(isinstance(each, NoisyValue) and not each.error_rate for each in likelihoods)
    is_open = any(answer.is_open for answer in menu.answers())
    if len(menu.belief.factors) > 1 or menu.compound or is_open or menu.schedules.shape[1] > 1 or not is_exact:
        raise InputError(
            'policy="optimal" needs a table whose answers are never wrong, at fixed costs. '
            "Load it with Task.from_table(table, noise=0)."
        )
    hypotheses, prior = menu.belief.factors[0].hypotheses, menu.belief.factors[0].weights
    answers = [hypotheses.codes[likelihood.answer_name] for likelihood in likelihoods]
    classes = hypotheses.grouped_by(problem.loss.goal(hypotheses)).group_of_row
    costs = {str(action): cost for action, cost in enumerate(menu.schedules[:, 0].tolist())}
    columns = [_column(str(action), codes) for action, codes in enumerate(answers)]
    table = Table([*columns, _column("class", classes)])

    @cache
    def best_action(is_consistent: bytes, unavailable: tuple[str, ...]) -> Choice | None:
        rows = np.unpackbits(np.frombuffer(is_consistent, np.uint8), count=len(prior)).nonzero()[0]
        if len(unavailable) == len(columns):
            return None
        solution = solve(table.take(rows), target="class", prior=prior[rows], costs=costs, ignore=unavailable)
        if solution.stopped_by == "interrupt":
            raise KeyboardInterrupt
        if not solution.optimal:
            raise InputError(f"No tree was proved optimal within the {solution.stopped_by}. Use the default policy.")
        attribute = solution.tree.attribute
        return None if attribute is None else Choice((int(attribute),), "it is the next question of the optimal tree")

    def choose(situation: Situation) -> Choice | None:
        is_consistent = prior > 0
        for name, reading in situation.evidence:
            named = reading.value if reading.kind == "excludes" else [reading.value]
            has_value = np.isin(hypotheses.codes[name], [hypotheses.variables[name].known_code(each) for each in named])
            is_consistent &= has_value == (reading.kind == "value")
        if not is_consistent.any():
            return most_gain_per_cost(situation)  # a new case, on which the tree is silent
        unavailable = tuple(map(str, np.flatnonzero(~situation.is_available)))
        return best_action(np.packbits(is_consistent).tobytes(), unavailable)

    return choose


def _column(name: str, codes: np.ndarray) -> Column:
    return Column(name, tuple(map(str, range(int(codes.max()) + 1))), codes)
