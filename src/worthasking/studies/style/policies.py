"""What each policy asks. Every one is an ordinary `Inquiry` on the same task."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random
from statistics import fmean
from typing import NamedTuple

from worthasking.core.actions import Action
from worthasking.core.belief import Belief
from worthasking.core.policies import Choice, Policy
from worthasking.core.situation import Settings, Situation
from worthasking.core.steps import Ask
from worthasking.drivers import run
from worthasking.inquiry import Inquiry
from worthasking.studies.style.tasks import ATTRIBUTES, Brief, Product, Style
from worthasking.studies.style.verifier import faults
from worthasking.studies.style.writers import template_description
from worthasking.task import Task

QUESTION_TOKENS = (24, 48, 72)
LABEL_NOISE = 0.12
PAPER_WEIGHTS = {"tone": 0.25, "length": 0.6, "format": 1.0}

OURS = "information"
TUNED = ("active", "active_weighted")


class Setting(NamedTuple):
    min_bits_per_token: float
    max_questions: int


GRID = [Setting(threshold, cap) for cap in (1, 2, 3) for threshold in (0.04, 0.02, 0.01, 0.005, 0.0)]
"""The most sparing come first, and win a tie."""

PAPER_SETTING = Setting(0.01, 2)


class Consultation(NamedTuple):
    asked: tuple[str, ...]
    question_tokens: int
    style: Style


@dataclass(frozen=True)
class Asker:
    task: Task
    policy: str | Policy
    setting: Setting | None = None

    def consult(self, brief: Brief) -> Consultation:
        """Question a person who answers truthfully, and return the most probable style."""
        threshold, cap = self.setting or (Settings.min_bits_per_token, len(QUESTION_TOKENS))
        budget = sum(QUESTION_TOKENS[:cap])
        inquiry = Inquiry(self.task, policy=self.policy, min_bits_per_token=threshold, budget=budget, seed=brief.seed)
        asked: list[str] = []

        def answer(step: Ask) -> dict[str, str]:
            asked.extend(step.variables)
            return {name: getattr(brief.wanted, name) for name in step.variables}

        # The protocol always writes, so an abstention's best guess serves as well as a commit.
        style = Style(**run(inquiry, answer).values)
        return Consultation(tuple(asked), round(inquiry.spent), style)


def style_task() -> Task:
    """Return the task of finding a style: even odds on each attribute, and one noisy question about each."""
    return Task(Belief(ATTRIBUTES), [Action(name, cost=QUESTION_TOKENS, noise=LABEL_NOISE) for name in ATTRIBUTES])


def weighted_by_verifier(
    products: Sequence[Product], verifier: Callable[[str, Product, Style], list[str]] = faults
) -> Task:
    """Return the task with weights found by showing the verifier template descriptions, at no cost in calls."""

    def produce(values: Mapping[str, str]) -> list[str]:
        return [template_description(product, Style(**values)) for product in products]

    def compliance(texts: list[str], wanted: Mapping[str, str]) -> float:
        return fmean(not verifier(*pair, Style(**wanted)) for pair in zip(texts, products, strict=True))

    return style_task().with_verifier(compliance, produce)


def untuned_askers(verifier_task: Task) -> dict[str, Asker]:
    """Return the paper's five policies, then ours."""
    task = style_task()
    return {
        "baseline": Asker(task, "never_ask"),
        "ask_all": Asker(task, "ask_all"),
        "random": Asker(task, _random_subset),
        "active": Asker(task, "entropy"),
        "active_weighted": Asker(replace(task, weights=PAPER_WEIGHTS), "entropy"),
        OURS: Asker(verifier_task, "information"),
    }


def _random_subset(situation: Situation) -> Choice | None:
    """Ask from none to all of the questions, in a random order. The built-in "random" stops on confidence instead."""
    rng, actions = Random(situation.settings.seed), range(len(situation.problem.actions))
    plan = rng.sample(actions, rng.randint(0, len(actions)))
    left = [action for action in plan if situation.uses_left[action]]
    return Choice((left[0],), "it was drawn at random") if left else None
