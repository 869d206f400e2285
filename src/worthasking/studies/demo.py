"""The worked case that `worthasking demo` shows. Its figures and its answers are made up; the choices are computed."""

from typing import Any

from worthasking.core.actions import Action
from worthasking.core.belief import Belief
from worthasking.core.steps import Abstain, Commit
from worthasking.drivers import run
from worthasking.inquiry import Inquiry
from worthasking.task import Task

REQUEST = "My laptop has stopped charging. Can you send me whatever fixes it?"
REPLY = "I'm at home all week."
_RESULTS: dict[str, Any] = {"asset_register": "65 W", "power_test": "no voltage"}


def help_desk_task() -> Task:
    prior = Belief(
        {
            "part": {"charger": 0.55, "battery": 0.35, "port": 0.10},
            "wattage": {"45 W": 0.25, "65 W": 0.45, "90 W": 0.30},
            "address": {"office": 0.6, "home": 0.4},
            "colour": {"black": 0.8, "white": 0.2},
        }
    )
    test_results = {
        "charger": {"no voltage": 0.94, "flickering": 0.04, "steady": 0.02},
        "battery": {"no voltage": 0.01, "flickering": 0.03, "steady": 0.96},
        "port": {"no voltage": 0.10, "flickering": 0.85, "steady": 0.05},
    }
    actions = [
        Action("asset_register", "retrieve", variables=["wattage"], cost=6, noise=0.01),
        Action("power_test", "tool", variables=["part"], cost=15, likelihood=test_results),
        Action("wattage", noise=0.15, text="What wattage is printed on the charger?"),
        Action("address", text="Should it go to the office or to your home?"),
        Action("colour", text="Black or white?"),
    ]
    return Task(prior, actions, if_wrong={"part": 900, "wattage": 600, "address": 300, "colour": 20})


def run_demo() -> tuple[Inquiry, Commit | Abstain]:
    inquiry = Inquiry(help_desk_task())
    return inquiry, run(inquiry, ask=lambda step: REPLY, fetch=lambda step: _RESULTS[step.action])
