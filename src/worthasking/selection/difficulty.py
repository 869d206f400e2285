"""Each prompt's accuracy on the whole question set, from a table of outcomes with most cells missing.

    P(prompt k is right on question q) = ease_q + openness_q · skill_k

Ease is Beta distributed over questions, and openness is proportional to ease·(1 − ease): prompts differ least on the
questions that nearly all get right or wrong. This is the Rasch model to first order. Skills are normal around a common
level, with a spread that is learned. Accuracy counts the known cells as they are and predicts only the others, so
its uncertainty falls to 0 as the table fills.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worthasking.core.information import Floats
from worthasking.selection.ledger import Estimate

Mask = NDArray[np.bool_]

# The share of an outcome's variance that the question's ease leaves unexplained, with a weak Beta(4, 3.5) prior.
_NOISE_SHARES = np.linspace(0.03, 0.97, 24)
_NOISE_LOG_PRIOR = 3 * np.log(_NOISE_SHARES) + 2.5 * np.log1p(-_NOISE_SHARES)
_STRENGTHS = (_NOISE_SHARES / (1 - _NOISE_SHARES))[:, None]

# The spread of accuracy among prompts: log-normal around 4 points, from under 1 point to over 20.
_SPREAD_SCORES = np.linspace(-2.5, 2.5, 11)
_SKILL_VARIANCES = (0.04 * np.exp(0.7 * _SPREAD_SCORES)) ** 2
_LEVEL_PRECISION = 4.0
_NOISE_PRIOR_SQUARES = 2.0  # about a dozen trials

_CAUTIOUS_SKILL_VARIANCE = 0.25**2
_CAUTIOUS_STRENGTH = 1.0  # ease explains at most half of the variance


class Fit(NamedTuple):
    estimate: Estimate
    openness: Floats  # of each question in the table; 1 for a question not yet tried
    skill_prior_trials: float  # how many trials the prior over skills is worth


def fit_difficulty(known: Mask, right: Mask, questions: int, *, cautious: bool = False) -> Fit:
    """Fit the model to tables of questions by prompts. The other questions, up to `questions`, have no known cell.

    The learned model chooses best, but it draws a prompt that is unlike the rest towards them. A `cautious` fit, for
    reporting, lets skill count alike on every question, under a vague prior.
    """
    seen, unseen = known.astype(float), (~known).astype(float)
    tries, successes = known.sum(axis=1), right.sum(axis=1)
    prompts, beyond = known.shape[1], questions - len(known)

    mean_ease, strength = _ease_prior(tries, successes)
    if cautious:
        strength = max(strength, _CAUTIOUS_STRENGTH)
    noise = mean_ease * (1 - mean_ease) * strength / (strength + 1)
    evidence = tries + strength
    ease = (strength * mean_ease + successes) / evidence
    openness = np.ones(len(ease)) if cautious else ease * (1 - ease) * evidence / (evidence + 1) / noise
    ease_variance = (openness / evidence)[:, None]  # in units of `noise`

    # The skills' likelihood, with each question's ease integrated out.
    seen_through_ease = seen * ease_variance
    precision = (np.diag(openness @ seen) - seen.T @ seen_through_ease) / noise
    known_right = right.sum(axis=0)
    pull = (known_right - ease @ seen) / noise
    skill_variance = _CAUTIOUS_SKILL_VARIANCE if cautious else _skill_variance(precision, pull)
    prior_precision = (np.eye(prompts) - 1 / prompts) / skill_variance + _LEVEL_PRECISION / prompts**2
    skill_covariance = np.linalg.inv(precision + prior_precision)

    # The count of right answers in the missing cells is linear in the skills.
    missing = np.diag(openness @ unseen + beyond)
    slope = missing - unseen.T @ seen_through_ease
    total = known_right + ease @ unseen + beyond * mean_ease + slope @ (skill_covariance @ pull)
    covariance = slope @ skill_covariance @ slope.T + noise * (missing + unseen.T @ (unseen * ease_variance))
    scale = _noise_scales(known & (tries > 1)[:, None], right, ease, evidence) / questions
    # Rounding makes exact ties come out the same on every machine.
    estimate = Estimate((total / questions).round(10), covariance * scale * scale[:, None])
    return Fit(estimate, openness, noise / skill_variance)


def _noise_scales(shared: Mask, right: Mask, ease: Floats, evidence: Floats) -> Floats:
    """Return how much less predictable from the others each prompt is than most, as a ratio of standard deviations.

    Near copies of one prompt would otherwise make the model too sure of a prompt that works differently.
    """
    others = np.where(shared, evidence[:, None] - 1, 1)
    predicted = shared * ((ease * evidence)[:, None] - right) / others
    surprise = shared * right - predicted
    found = (surprise**2).sum(axis=0) - surprise.sum(axis=0) ** 2 / (shared.sum(axis=0) + 1)
    expected = (predicted * (1 - predicted)).sum(axis=0)
    expected *= (found.sum() + 1) / (expected.sum() + 1)
    return np.asarray(np.sqrt((found + _NOISE_PRIOR_SQUARES) / (expected + _NOISE_PRIOR_SQUARES)))


def _ease_prior(tries: NDArray[Any], successes: NDArray[Any]) -> tuple[float, float]:
    """Return the mean of the Beta distribution of ease, and its strength α + β.

    It comes from the beta-binomial likelihood, which stays right when a question is left because of its outcomes.
    """
    size = int(tries.max(initial=0)) + 1
    steps = np.arange(size)
    # How many questions have more than 0, 1, 2, … of each: the exponents of the likelihood's factors.
    right, wrong, both = (
        len(tries) - np.bincount(counts, minlength=size).cumsum() for counts in (successes, tries - successes, tries)
    )
    mean = ((successes / (tries + 1)).sum() + 1) / ((tries / (tries + 1)).sum() + 2)
    fixed = _NOISE_LOG_PRIOR - np.log(_STRENGTHS + steps) @ both
    for _ in range(2):
        fitted = np.log(_STRENGTHS * mean + steps) @ right + np.log(_STRENGTHS * (1 - mean) + steps) @ wrong
        share = _posterior_mean(_NOISE_SHARES, fixed + fitted)
        strength = share / (1 - share)
        weight = 1 / (tries + strength)
        mean = (successes @ weight + 0.5) / (tries @ weight + 1)
    return float(mean), strength


def _skill_variance(precision: Floats, pull: Floats) -> float:
    """Return the posterior mean of the variance of skills, with their common level integrated out."""
    level = precision.sum(axis=0)
    share = level / (level.sum() + _LEVEL_PRECISION)
    strengths, axes = np.linalg.eigh(precision - level[:, None] * share)
    pulls = (pull - share * pull.sum()) @ axes
    widening = 1 + _SKILL_VARIANCES[:, None] * strengths
    log_likelihood = (_SKILL_VARIANCES[:, None] * pulls**2 / widening - np.log(widening)).sum(axis=1) / 2
    return _posterior_mean(_SKILL_VARIANCES, log_likelihood - _SPREAD_SCORES**2 / 2)


def _posterior_mean(values: Floats, log_weights: Floats) -> float:
    weights = np.exp(log_weights - log_weights.max())
    return float(weights @ values / weights.sum())
