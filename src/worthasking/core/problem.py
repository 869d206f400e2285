"""What is unknown, what can be done about it, and what mistakes cost."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from worthasking.core.actions import KINDS, MAX_REPEATS, Action, checked_amount
from worthasking.core.belief import Belief
from worthasking.core.gains import Scorer
from worthasking.core.likelihoods import Likelihood, NoisyValue
from worthasking.core.losses import Loss
from worthasking.core.preferences import Preferences
from worthasking.core.variables import Variable
from worthasking.errors import InputError, unknown_name
from worthasking.lazy import cached_property


@dataclass(frozen=True)
class Probe:
    """One observation of one action, and where it is scored: entry `position` of factor `factor`'s scorer."""

    likelihood: Likelihood
    factor: int
    position: int


@dataclass(frozen=True, eq=False)
class Problem:
    """The public `Task` is this, with ways to load one."""

    prior: Belief
    actions: Sequence[Action]
    _: KW_ONLY
    targets: Sequence[str] = ()
    weights: Mapping[str, float] | None = None
    if_wrong: Mapping[str, float] | None = None
    preferences: Mapping[Any, float] | None = None
    required: Collection[str] = ()
    abstain_cost: float | None = None
    extra_question_cost: float | None = None
    temperature: float = 1.0
    rows_are_cases: bool = False
    notes: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.prior, Belief) or not all(isinstance(action, Action) for action in self.actions):
            raise InputError("A task takes a Belief and a list of Actions. For a file, use from_table or from_file.")
        if self.if_wrong is not None and (self.weights is not None or self.preferences is not None):
            raise InputError("`if_wrong` prices mistakes directly. Drop it, or drop `weights` and `preferences`.")
        for name in ("weights", "if_wrong", "preferences"):
            if not isinstance(given := getattr(self, name), Mapping | None):
                raise InputError(f"`{name}` is {given!r:.60}. Give a mapping from each name to a number.")
        repeated = [name for name, count in Counter(action.name for action in self.actions).items() if count > 1]
        if repeated:
            raise InputError(f"Two actions are called {repeated[0]!r}. Give each its own name, and set `variables`.")
        for name in (*self.target_names, *self.required):
            self.prior.variable(name)
        for name in ("abstain_cost", "extra_question_cost"):
            if getattr(self, name) not in (None, np.inf):
                checked_amount(getattr(self, name), name)
        if not checked_amount(self.temperature, "temperature"):
            raise InputError("temperature is 0. Give a number above 0; 1 leaves the confidence as it is.")
        if self.temperature != 1 and any(self.prior.variable(name).is_open for name in self.prior.factor_index):
            raise InputError("A temperature needs every value listed. Leave it at 1, or close the open variables.")
        # Built now, so that a faulty task fails where it is made.
        _ = self.loss, self.menu, self.preferred

    @cached_property
    def target_names(self) -> tuple[str, ...]:
        """The variables whose values a decision reports."""
        named = [self.targets] if isinstance(self.targets, str) else self.targets
        return tuple(dict.fromkeys([*named, *(self.if_wrong or self.weights or ())])) or tuple(self.prior.factor_index)

    @cached_property
    def loss(self) -> Loss:
        setting, given = ("weights", self.weights) if self.if_wrong is None else ("if_wrong", self.if_wrong)
        if given is None:
            return Loss(dict.fromkeys(self.target_names, 1.0), joint=True)
        amounts = {name: checked_amount(amount, f"{setting}[{name!r}]") for name, amount in given.items()}
        return Loss(amounts, in_bits=self.if_wrong is None)

    @cached_property
    def menu(self) -> "Menu":
        return Menu(self.prior, self.actions)

    @cached_property
    def preferred(self) -> Preferences:
        return Preferences(self.preferences or {}, self.menu.answers)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of what saved events refer to. Priors, noise and costs are no part of it."""
        variables = [*map(self.prior.variable, self.prior.factor_index), *self.menu.answers()]
        values = {each.name: [sorted(map(str, each.values)), each.is_open] for each in set(variables)}
        actions = {action.name: [action.kind, action.reads] for action in self.actions}
        structure = json.dumps([values, actions, sorted(self.target_names)], sort_keys=True)
        return hashlib.sha256(structure.encode()).hexdigest()[:16]


class Menu:
    """The actions of a problem, bound to its belief and laid out as arrays with an entry for each."""

    def __init__(self, prior: Belief, actions: Sequence[Action]) -> None:
        likelihoods = [action.likelihoods(prior) for action in actions]
        for likelihood in (each for group in likelihoods for each in group if len(each.reads) > 1):
            prior = prior.merging(likelihood.reads)
        self.belief = prior
        by_factor: list[list[Likelihood]] = [[] for _ in prior.factors]
        owners: list[list[int]] = [[] for _ in prior.factors]
        self.probes: list[list[Probe]] = [[] for _ in actions]
        for index, group in enumerate(likelihoods):
            for likelihood in group:
                factor = prior.factor_index[likelihood.reads[0]]
                self.probes[index].append(Probe(likelihood, factor, len(by_factor[factor])))
                by_factor[factor].append(likelihood)
                owners[factor].append(index)
        self.scorers = [Scorer(group) for group in by_factor]
        self.actions_of_factor = [np.array(group, dtype=np.intp) for group in owners]
        self.compound = [index for index, probes in enumerate(self.probes) if len(probes) > 1]
        self.kinds = np.array([KINDS.index(action.kind) for action in actions], dtype=np.intp)
        self.is_question = self.kinds == KINDS.index("clarify")
        self.uses = np.array([MAX_REPEATS if action.repeatable else 1 for action in actions])
        schedules = [action.schedule for action in actions]
        longest = max(map(len, schedules), default=1)
        padded = [schedule + schedule[-1:] * (longest - len(schedule)) for schedule in schedules]
        self.schedules = np.array(padded).reshape(len(actions), longest)
        self.dearest_cost = float(self.schedules.max(initial=0))
        self._index_by_name = {action.name: index for index, action in enumerate(actions)}

    def index(self, name: str) -> int:
        if name not in self._index_by_name:
            raise unknown_name("action", name, self._index_by_name)
        return self._index_by_name[name]

    def answers(self) -> list[Variable]:
        """Return the outcomes of every probe, each as a variable."""
        probes = (probe for group in self.probes for probe in group)
        return [probe.likelihood.answer(self.belief.factors[probe.factor].hypotheses) for probe in probes]

    @cached_property
    def exact_scorers(self) -> list[Scorer]:
        """For each factor, a scorer that reads without error each variable that some action reads."""
        names = [dict.fromkeys(name for each in scorer.likelihoods for name in each.reads) for scorer in self.scorers]
        return [Scorer([NoisyValue(name) for name in group]) for group in names]

    @cached_property
    def question_about(self) -> dict[str, tuple[int, Probe]]:
        """The first question that reports each name."""
        pairs = [
            (index, probe) for index, group in enumerate(self.probes) if self.is_question[index] for probe in group
        ]
        return {probe.likelihood.answer_name: (index, probe) for index, probe in reversed(pairs)}
