"""Why an inquiry did what it did. Everything here is worked out when it is read."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from worthasking.core.actions import checked_amount
from worthasking.core.belief import Contradiction
from worthasking.core.decisions import best_guess, conclude, leading_candidates, percent
from worthasking.core.information import TINY, divergence_bits, entropy_bits
from worthasking.core.losses import Loss
from worthasking.core.machine import Event, Machine, State, Turn, explain
from worthasking.core.preferences import FreeEnergy
from worthasking.core.situation import Branches, Situation, branch
from worthasking.core.steps import Abstain, Candidates, Commit
from worthasking.errors import InputError
from worthasking.lazy import cached_property

_OUTCOMES_SHOWN = 12
_ACTIONS_PRINTED = 6


@dataclass(frozen=True)
class Appraisal:
    """One action that was open. `gain` and `price` are in bits, or in the unit of the costs under `if_wrong`."""

    action: str
    kind: str
    gain: float
    cost: float
    price: float
    """The gain that the action had to pass: λ·cost, or the cost itself."""
    worth_doing: bool
    chosen: bool
    free_energy: FreeEnergy


@dataclass(frozen=True)
class PossibleAnswer:
    """One answer that might come, and what would be concluded if the inquiry stopped after it."""

    variable: str
    value: Any
    probability: float
    posterior: Candidates
    values: dict[str, Any]
    would_commit: bool
    changes_decision: bool
    """Whether a value that matters changes, or a commit becomes an abstention or the reverse."""


@dataclass(frozen=True)
class Observation:
    """One answer that came. Its free energy, complexity − accuracy, equals its surprise, −log2 `probability`."""

    action: str
    variable: str
    kind: str
    value: Any
    probability: float
    complexity_bits: float
    """KL(posterior ‖ prior): how far the belief had to move."""
    accuracy_bits: float
    """E[log2 P(answer | hypothesis)] under the posterior: how well the answer is explained."""


@dataclass(frozen=True, eq=False)
class Receipt:
    """One decision. `str(receipt)` reads it out, and `to_dict()` gives it all as JSON data."""

    _state: State
    _move: Turn | Commit | Abstain | None
    _event: Event | None = None
    _after: State | None = None

    @property
    def _situation(self) -> Situation:
        return self._state.situation

    @property
    def decision(self) -> str:
        """One of "clarify", "retrieve", "tool", "commit", "abstain", or "told" for what was volunteered."""
        if isinstance(self._move, Turn):
            return self._situation.problem.actions[self._situation.problem.menu.index(self.actions[0])].kind
        return type(self._move).__name__.lower() if self._move else "told"

    @property
    def actions(self) -> tuple[str, ...]:
        return self._move.actions if isinstance(self._move, Turn) else ()

    @property
    def cost(self) -> float:
        return self._move.cost if isinstance(self._move, Turn) else 0.0

    @property
    def reason(self) -> str:
        return self._move.reason if self._move else "it was volunteered"

    @property
    def unit(self) -> str:
        """What gains are measured in: "bits", or "cost" under `if_wrong`."""
        return "bits" if self._situation.loss.in_bits else "cost"

    @property
    def notes(self) -> Mapping[str, str]:
        """Where each prior came from, such as the words that support an argument."""
        return self._situation.problem.notes

    @cached_property
    def prior(self) -> Candidates:
        """The leading values of each target when the decision was made."""
        return leading_candidates(self._situation)

    @cached_property
    def risk(self) -> float:
        """What was left to gain, in `unit`."""
        return sum(map(self._situation.loss.risk, self._situation.belief.factors))

    @cached_property
    def candidates(self) -> list[Appraisal]:
        """Every action that was open: the chosen first, then by gain per cost."""
        situation, problem = self._situation, self._situation.problem
        gains, costs = situation.gains(), situation.costs
        information = situation.gains(loss=Loss(dict.fromkeys(situation.loss.matters, 1.0), joint=True))
        appraisals = [
            Appraisal(
                action=problem.actions[index].name,
                kind=problem.actions[index].kind,
                gain=float(gains[index]),
                cost=float(costs[index]),
                price=float(situation.exchange_rate * costs[index]),
                worth_doing=bool(situation.pays(gains[index], costs[index])),
                chosen=problem.actions[index].name in self.actions,
                free_energy=problem.preferred.free_energy(
                    situation.predictions(index), _outcome_bits(situation, index), float(information[index])
                ),
            )
            for index in situation.available
        ]
        return sorted(appraisals, key=lambda each: (not each.chosen, -each.gain / max(each.cost, TINY)))

    @cached_property
    def outcomes(self) -> list[PossibleAnswer]:
        """The likeliest answers to the chosen actions, each variable taken alone."""
        return [outcome for action in self.actions for outcome in self.outcomes_of(action)]

    def outcomes_of(self, action: str, most: int | None = _OUTCOMES_SHOWN) -> list[PossibleAnswer]:
        """Return the likeliest answers to any action, chosen or not."""
        situation, outcomes = self._situation, []
        now = self._verdict(situation)
        for probe in situation.problem.menu.probes[situation.problem.menu.index(action)]:
            factor, answer = situation.belief.factors[probe.factor], situation.answer(probe)
            predicted = probe.likelihood.predict(factor)
            for code in np.argsort(-predicted, kind="stable")[: np.count_nonzero(predicted > 1e-12)][:most].tolist():
                after = situation.believing(probe.factor, probe.likelihood.posterior(factor, code))
                verdict = self._verdict(after)
                shown = (leading_candidates(after), best_guess(after).values, verdict[0], verdict != now)
                outcomes.append(PossibleAnswer(answer.name, answer.value(code), float(predicted[code]), *shown))
        return outcomes

    @cached_property
    def could_change_decision(self) -> bool:
        """Whether any answer to the chosen actions could change the decision, rather than only sharpen the belief."""
        unshown = (outcome for action in self.actions for outcome in self.outcomes_of(action, None))
        return any(each.changes_decision for each in self.outcomes) or any(each.changes_decision for each in unshown)

    @cached_property
    def changed_decision(self) -> bool:
        """Whether the answers that came did change it."""
        return self._after is not None and self._verdict(self._after.situation) != self._verdict(self._situation)

    def _verdict(self, situation: Situation) -> tuple[bool, list[Any]]:
        step = conclude(situation, self._state.waived, "")
        return isinstance(step, Commit), [step.values.get(name) for name in sorted(self._situation.loss.matters)]

    @cached_property
    def answers(self) -> dict[str, dict[str, Any]]:
        """What came back for each variable, as `{"kind": …, "value": …}`; empty until then."""
        return {name: asdict(reading) for name, reading in self._event.readings.items()} if self._event else {}

    @cached_property
    def observations(self) -> list[Observation]:
        """The answers that were evidence, each measured against the belief just before it."""
        if self._event is None or self._after is None:
            return []
        situation, observations, updates = self._situation, [], self._after.updates
        fresh = [each for each in updates if any(each.reading is new for new in self._event.readings.values())]
        for update in fresh:
            factor, likelihood = explain(situation, update)
            try:
                posterior = factor.updated(likelihood)
            except Contradiction:
                posterior = factor
            observation = Observation(
                action=situation.problem.actions[update.action].name,
                variable=update.name,
                kind=update.reading.kind,
                value=update.reading.value,
                probability=float(factor.weights @ likelihood),
                complexity_bits=float(divergence_bits(posterior.weights, factor.weights)),
                accuracy_bits=float(posterior.weights @ np.log2(np.maximum(likelihood, TINY))),
            )
            observations.append(observation)
            situation = situation.believing(update.probe.factor, posterior)
        return observations

    def policy_posterior(
        self, precision: float = 1.0, habit: Mapping[str | None, float] | None = None
    ) -> dict[str | None, float]:
        """Return softmax(ln habit − precision·G) over the open actions and doing nothing (`None`), with G in nats.

        Costs play no part. An action that `habit` leaves out has weight 1.
        """
        problem, habit = self._situation.problem, habit or {}
        for name in habit.keys() - {None}:
            problem.menu.index(str(name))
        # Each G is taken against doing nothing for as many observations, so that long and short actions compare.
        energies: dict[str | None, float] = {}
        for each in self.candidates:
            observations = len(problem.menu.probes[problem.menu.index(each.action)])
            energies[each.action] = each.free_energy.total_bits - observations * problem.preferred.idle_bits
        energies[None] = 0.0
        habits = np.array([checked_amount(habit.get(name, 1.0), f"The habit of {name!r}") for name in energies])
        if not habits.any():
            raise InputError("Every habit is 0. Give a weight above 0 to an open action, or to None for doing nothing.")
        exponents = -checked_amount(precision, "precision") * np.array([*energies.values()])
        exponents[habits == 0] = -np.inf
        weights = habits * np.exp2(exponents - exponents.max())
        return dict(zip(energies, (weights / weights.sum()).tolist(), strict=True))

    def to_dict(self) -> dict[str, Any]:
        plain = "decision actions cost reason unit risk prior could_change_decision answers changed_decision"
        records = ("candidates", "outcomes", "observations")
        return {
            **{name: getattr(self, name) for name in plain.split()},
            **{name: [asdict(record) for record in getattr(self, name)] for name in records},
            "notes": dict(self.notes),
        }

    def __str__(self) -> str:
        lines = [f"{' '.join([self.decision, ', '.join(self.actions)]).strip()}: {self.reason}"]
        for name, leading in self.prior.items():
            note = f" ({self.notes[name]})" if name in self.notes else ""
            lines.append(
                f"  {name}: " + ", ".join(f"{value} {percent(chance)}" for value, chance in leading[:3]) + note
            )
        lines += [f"  {name}: {note}" for name, note in self.notes.items() if name not in self.prior]
        unit = " bits" if self.unit == "bits" else ""
        for each in self.candidates[: max(_ACTIONS_PRINTED, len(self.actions))]:
            verdict = "taken" if each.chosen else "worth doing" if each.worth_doing else "not worth it"
            lines.append(f"  {each.kind} {each.action}: gain {each.gain:.3g}{unit}, price {each.price:.3g}, {verdict}")
        for name, answer in self.answers.items():
            kind = "" if answer["kind"] == "value" else answer["kind"]
            lines.append(f"  answer {name}: " + f"{kind} {'' if answer['value'] is None else answer['value']}".strip())
        return "\n".join(lines)

    __repr__ = __str__


def receipts_of(machine: Machine) -> list[Receipt]:
    """Return a receipt for each event, and one for the move that is pending."""
    states = machine.states
    answered = zip(states, machine.events, states[1:], strict=False)
    receipts = [Receipt(before, event.turn, event, after) for before, event, after in answered]
    return [*receipts, Receipt(states[-1], machine.pending)] if machine.pending else receipts


def _outcome_bits(situation: Situation, action: int) -> float:
    """Return the joint entropy of all that an action reports, by the chain rule."""
    probes, total = situation.problem.menu.probes[action], 0.0
    by_factor: dict[int, Branches] = {}
    for probe in probes:
        branches = by_factor.get(probe.factor) or [(1.0, situation.belief.factors[probe.factor])]
        for share, factor in branches:
            predicted = probe.likelihood.predict(factor)
            total += share * float(entropy_bits(predicted) + situation.answer(probe).open_bits * predicted[-1])
        if probe is not probes[-1]:
            by_factor[probe.factor] = branch(branches, probe.likelihood)
    return total
