"""What each policy asks. Every one is an ordinary `Inquiry` on the same task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random
from statistics import fmean
from typing import NamedTuple

from worthasking.core.actions import Action
from worthasking.core.belief import Belief
from worthasking.core.policies import Choice, Policy
from worthasking.core.situation import Settings, Situation
from worthasking.drivers import run
from worthasking.inquiry import Inquiry
from worthasking.studies.style.tasks import ATTRIBUTES, MAX_ATTRIBUTES, Brief, Product, Style, StyleTasks
from worthasking.task import Task

QUESTION_TOKENS = range(24, 24 * MAX_ATTRIBUTES + 1, 24)
"""The first question costs 24, the second 48, and so on."""

LABEL_NOISE = 0.12
PAPER_WEIGHTS = {"tone": 0.25, "length": 0.6, "format": 1.0}

OURS = "information"
TUNED = ("active", "active_weighted")

_THRESHOLDS = (0.04, 0.02, 0.01, 0.005, 0.0)


class GridPoint(NamedTuple):
    """One setting of a tuned policy."""

    min_bits_per_token: float
    max_questions: int


PAPER_SETTING = GridPoint(0.01, 2)


def grid(attributes: int) -> list[GridPoint]:
    """Return the settings to search. The most sparing come first, and win a tie."""
    return [GridPoint(threshold, cap) for cap in range(1, attributes + 1) for threshold in _THRESHOLDS]


class Consultation(NamedTuple):
    """What a policy asked one person, and the style that it settled on."""

    asked: tuple[str, ...]
    question_tokens: int
    style: Style


@dataclass(frozen=True)
class StylePolicy:
    """A way to ask about a style: a task, a policy of the engine and, once tuned, its setting."""

    task: Task
    policy: str | Policy
    setting: GridPoint | None = None

    def consult(self, brief: Brief) -> Consultation:
        """Question a person who answers truthfully, and return the most probable style."""
        threshold, cap = self.setting or (Settings.min_bits_per_token, len(QUESTION_TOKENS))
        budget = sum(QUESTION_TOKENS[:cap])
        inquiry = Inquiry(self.task, policy=self.policy, min_bits_per_token=threshold, budget=budget, seed=brief.seed)
        wanted = brief.wanted._asdict()
        # The protocol always writes, so an abstention's best guess serves as well as a commit.
        end = run(inquiry, lambda step: {name: wanted[name] for name in step.variables})
        asked = tuple(name for receipt in inquiry.receipts for name in receipt.actions)
        return Consultation(asked, round(inquiry.spent), brief.wanted._replace(**end.values))

    def consult_each(self, briefs: Sequence[Brief]) -> list[Consultation]:
        """Consult on each brief. Unless the policy draws at random, only the wanted style matters."""
        if callable(self.policy):
            return list(map(self.consult, briefs))
        by_style = {wanted: self.consult(brief) for wanted, brief in {each.wanted: each for each in briefs}.items()}
        return [by_style[brief.wanted] for brief in briefs]


def style_task(attributes: Mapping[str, Sequence[str]] = ATTRIBUTES) -> Task:
    """Return the task of finding a style: even odds on each attribute, and one noisy question about each."""
    costs = tuple(QUESTION_TOKENS[: len(attributes)])
    return Task(Belief(attributes), [Action(name, cost=costs, noise=LABEL_NOISE) for name in attributes])


def text_weights(tasks: StyleTasks, written: Sequence[tuple[str, Product, Style]]) -> dict[str, float]:
    """Return weights as `Task.with_verifier` finds them, but from whatever texts have been written already.

    Each is the passes lost when that attribute was wanted otherwise. If none is ever lost, all weigh the same.
    """
    drops = dict.fromkeys(tasks.attributes, 0.0)
    for text, product, style in written:
        passes = not tasks.faults(text, product, style)
        for name, values in tasks.attributes.items():
            others = [style._replace(**{name: value}) for value in values if value != getattr(style, name)]
            drops[name] += passes - fmean(not tasks.faults(text, product, other) for other in others)
    largest = max(drops.values())
    return {name: round(max(drop, 0) / largest, 3) if largest > 0 else 1.0 for name, drop in drops.items()}


def papers_policies(attributes: Mapping[str, Sequence[str]] = ATTRIBUTES) -> dict[str, StylePolicy]:
    """Return the paper's five policies, untuned. Its weights hold only for its own attributes."""
    task = style_task(attributes)
    policies = {
        "baseline": StylePolicy(task, "never_ask"),
        "ask_all": StylePolicy(task, "ask_all"),
        "random": StylePolicy(task, _random_subset),
        "active": StylePolicy(task, "entropy"),
    }
    if attributes == ATTRIBUTES:
        policies["active_weighted"] = StylePolicy(replace(task, weights=PAPER_WEIGHTS), "entropy")
    return policies


def _random_subset(situation: Situation) -> Choice | None:
    """Ask from none to all of the questions, in a random order. The built-in "random" stops on confidence instead."""
    rng, actions = Random(situation.settings.seed), range(len(situation.problem.actions))
    plan = rng.sample(actions, rng.randint(0, len(actions)))
    left = [action for action in plan if situation.uses_left[action]]
    return Choice((left[0],), "it was drawn at random") if left else None
