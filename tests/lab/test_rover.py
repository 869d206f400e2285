import math
from itertools import product

import pytest
from pytest import approx

from worthasking.studies.lab.rover import FAILED_FAN, FAULTS, ICED_COIL, SENSORS, Unit, rover, try_reset


@pytest.fixture(scope="module")
def figures():
    return rover()


def after(masses, sensor):
    """Return P(fault, reading) for each reading."""
    readings = SENSORS[sensor].readings
    return [{fault: masses[fault] * readings[fault][each] for fault in masses} for each in readings[ICED_COIL]]


def least_loss(masses, unread):
    reading = [
        SENSORS[name].cost * sum(masses.values())
        + sum(least_loss(each, unread - {name}) for each in after(masses, name))
        for name in unread
    ]
    return min([60 * min(masses.values()), *reading])


def test_diagnoses_match_enumeration(figures):
    losses = {row["controller"]: row["loss"] for row in figures["controllers"]}
    cases = list(product(*(sensor.readings[ICED_COIL] for sensor in SENSORS.values())))
    wrong = sum(
        min(
            chance
            * math.prod(sensor.readings[fault][each] for sensor, each in zip(SENSORS.values(), case, strict=True))
            for fault, chance in FAULTS.items()
        )
        for case in cases
    )
    assert losses["myopic"] == approx(0.4 * 60)
    assert losses["every sensor"] == approx(1 + 2 + 4 + 60 * wrong)
    assert losses["Bayes-optimal"] == approx(least_loss(FAULTS, set(SENSORS))) == approx(min(losses.values()))
    assert max(losses["VOI"], losses["EFE"]) < losses["every sensor"]


@pytest.mark.parametrize(
    ("unit", "result", "resets"),
    [
        (Unit(ICED_COIL), "fixed", 1),
        (Unit(ICED_COIL, locked_out=True), "refused", 0),
        (Unit(ICED_COIL, relay_stuck=True), "failed", 1),
        (Unit(FAILED_FAN), "failed", 1),
        (Unit(ICED_COIL, probe_silent=True), "unknown", 1),
    ],
)
def test_a_refused_reset_is_not_run_and_only_a_read_back_makes_a_success(unit, result, resets, tmp_path):
    assert (try_reset(unit, tmp_path / "calls.sqlite"), unit.resets) == (result, resets)


def test_the_checks_remove_what_goes_wrong_without_them(figures):
    checked, unchecked = figures["authority"]
    proposed = next(row for row in figures["controllers"] if row["controller"] == "VOI")["proposes_reset"]
    resets, curable = sum(proposed.values()), 0.95 * proposed[ICED_COIL]
    assert (checked["forbidden_resets"], checked["false_successes"]) == (0, 0)
    assert (unchecked["forbidden_resets"], unchecked["false_successes"]) == approx((0.1 * resets, resets - curable))
    assert checked["results"] == approx(
        {
            "fixed": 0.9 * 0.9 * curable,
            "failed": 0.9 * 0.9 * (resets - curable),
            "unknown": 0.9 * 0.1 * resets,
            "refused": 0.1 * resets,
            "escalated": 1 - resets,
        }
    )


def test_a_visit_follows_its_seed_and_leaves_the_users_ledger_alone(figures, tmp_path, monkeypatch):
    monkeypatch.setenv("WORTHASKING_LEDGER", str(tmp_path / "calls.sqlite"))
    assert rover(0) == figures
    visit = rover(1)["visit"]
    assert visit["readings"] and visit != figures["visit"]
    assert (visit["result"] == "escalated") == (visit["diagnosis"] == FAILED_FAN)
    assert not list(tmp_path.iterdir())
