"""A model of each question's difficulty and each prompt's skill, fitted to a table of scores with most cells missing.

    expected score of prompt k on question q = ease_q + openness_q · skill_k

Ease is Beta distributed over questions, and openness is proportional to ease·(1 − ease): prompts differ least on the
questions that nearly all get right or wrong. This is the Rasch model to first order. Skills are normal around a common
level, with a spread that is learned.

It answers two questions. A prompt's accuracy on new inputs is the mean ease plus its skill, and stays uncertain when
the table is full: every claim is about that. Its accuracy on the set at hand is the part that more trials can reveal:
the search plans by that.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worthasking.core.information import Floats

Mask = NDArray[np.bool_]

# The share of an outcome's variance that the question's ease leaves unexplained, with a weak Beta(4, 3.5) prior.
_NOISE_SHARES = np.linspace(0.03, 0.97, 24)
_NOISE_LOG_PRIOR = 3 * np.log(_NOISE_SHARES) + 2.5 * np.log1p(-_NOISE_SHARES)
_STRENGTHS = (_NOISE_SHARES / (1 - _NOISE_SHARES))[:, None]

# The spread of accuracy among prompts: log-normal around 4 points, from under 1 point to over 20.
_SPREAD_SCORES = np.linspace(-2.5, 2.5, 11)
_SKILL_VARIANCES = (0.04 * np.exp(0.7 * _SPREAD_SCORES)) ** 2
_LEVEL_PRECISION = 4.0
_NOISE_PRIOR_SQUARES = 2.0  # about a dozen trials that are right or wrong

_CAUTIOUS_SKILL_VARIANCE = 0.25**2
_CAUTIOUS_STRENGTH = 1.0  # ease explains at most half of the variance


class Accuracies(NamedTuple):
    """A normal belief about each prompt's accuracy."""

    mean: Floats
    covariance: Floats

    def gap_variance(self, leader: int) -> Floats:
        """Return the variance of the leader's accuracy minus each prompt's."""
        variance = self.covariance.diagonal()
        spread: Floats = np.maximum(variance[leader] + variance - 2 * self.covariance[leader], 1e-14)
        return spread


class DifficultyFit(NamedTuple):
    """The fitted model."""

    on_the_set: Accuracies
    on_new_inputs: Accuracies
    openness: Floats  # of each question in the table; 1 for a question not yet tried
    ease_weight: Floats  # how far one score moves each question's ease
    noise: float  # the variance of a score about its expectation
    skill_prior_trials: float  # how many trials the prior over skills is worth


def fit_difficulty(known: Mask, scores: Floats, questions: int, *, cautious: bool = False) -> DifficultyFit:
    """Fit the model to tables of questions by prompts. The other questions, up to `questions`, have no known cell.

    The learned model chooses best, but it draws a prompt that is unlike the rest towards them. A `cautious` fit, for
    reporting, lets skill count alike on every question, under a vague prior.
    """
    seen, unseen = known.astype(float), (~known).astype(float)
    tries, successes = known.sum(axis=1), scores.sum(axis=1)
    prompts, beyond = known.shape[1], questions - len(known)

    if (scores == scores.round()).all():
        mean_ease, strength = _ease_prior(tries, successes.astype(int))
        dispersion = 1.0
    else:
        mean_ease, strength, dispersion = _graded_ease_prior(known, scores)
    if cautious:
        strength = max(strength, _CAUTIOUS_STRENGTH)
    evidence = tries + strength
    ease = (strength * mean_ease + successes) / evidence
    noise = dispersion * mean_ease * (1 - mean_ease) * strength / (strength + 1)
    openness = ease * (1 - ease) * (1 - dispersion / (evidence + 1))
    openness /= mean_ease * (1 - mean_ease) * (1 - dispersion / (strength + 1))
    if cautious:
        openness = np.ones(len(ease))
    ease_variance = (openness / evidence)[:, None]  # in units of `noise`

    # The skills' likelihood, with each question's ease integrated out.
    seen_through_ease = seen * ease_variance
    precision = (np.diag(openness @ seen) - seen.T @ seen_through_ease) / noise
    known_total = scores.sum(axis=0)
    pull = (known_total - ease @ seen) / noise
    skill_variance = _CAUTIOUS_SKILL_VARIANCE if cautious else _skill_variance(precision, pull)
    prior_precision = (np.eye(prompts) - 1 / prompts) / skill_variance + _LEVEL_PRECISION / prompts**2
    skill_covariance = np.linalg.inv(precision + prior_precision)
    skill = skill_covariance @ pull

    # The total score of the missing cells is linear in the skills.
    missing = np.diag(openness @ unseen + beyond)
    slope = missing - unseen.T @ seen_through_ease
    total = known_total + ease @ unseen + beyond * mean_ease + slope @ skill
    covariance = slope @ skill_covariance @ slope.T + noise * (missing + unseen.T @ (unseen * ease_variance))
    scale = _noise_scales(known & (tries > 1)[:, None], scores, ease, evidence, dispersion) / questions
    # Rounding makes exact ties come out the same on every machine.
    on_the_set = Accuracies((total / questions).round(10), covariance * scale * scale[:, None])
    on_new_inputs = Accuracies(mean_ease + skill, skill_covariance)
    return DifficultyFit(on_the_set, on_new_inputs, openness, 1 / evidence, noise, noise / skill_variance)


def corrected_means(fit: DifficultyFit, known: Mask, scores: Floats) -> Floats:
    """Return each prompt's mean score, corrected for how much easier its questions were than the table's.

    The correction fades as the mean nears 0 or 1, as in the Rasch model, so a prompt that was never right stays at 0.
    """
    expected, trials = fit.on_new_inputs.mean, known.sum(axis=0)
    ease = (known * (scores - expected)).sum(axis=1) * fit.ease_weight
    own = scores.sum(axis=0) / trials.clip(1)
    correction = ease[known.any(axis=1)].mean() - ease @ known / trials.clip(1)
    corrected = own + correction * np.minimum(own * (1 - own) / max(expected.mean() * (1 - expected.mean()), 1e-9), 1)
    return np.where(trials > 0, corrected, expected).clip(0, 1).round(12)


def sandwich_gap_variance(fit: DifficultyFit, known: Mask, scores: Floats, leader: int) -> Floats:
    """Return the variance of the leader's gap to each prompt under a cautious fit, without trusting its model of noise.

    The gap is a weighted sum of scores and the questions are independent, so its variance is the sum of the squares of
    each question's weighted residuals. That holds for graded scores, for near copies and for prompts with opposite
    strengths. The prior's share is added for what few trials leave open.
    """
    residuals = known * (scores - fit.on_new_inputs.mean)
    residuals -= known * (residuals.sum(axis=1) * fit.ease_weight)[:, None]
    weights = fit.on_new_inputs.covariance[:, [leader]] - fit.on_new_inputs.covariance
    observed = ((residuals @ weights / fit.noise) ** 2).sum(axis=0)
    return np.asarray(observed + weights.var(axis=0) * len(weights) / _CAUTIOUS_SKILL_VARIANCE)


def _noise_scales(shared: Mask, scores: Floats, ease: Floats, evidence: Floats, dispersion: float) -> Floats:
    """Return how much less predictable from the others each prompt is than most, as a ratio of standard deviations.

    Near copies of one prompt would otherwise make the model too sure of a prompt that works differently.
    """
    others = np.where(shared, evidence[:, None] - 1, 1)
    predicted = shared * ((ease * evidence)[:, None] - scores) / others
    surprise = shared * scores - predicted
    found = ((surprise**2).sum(axis=0) - surprise.sum(axis=0) ** 2 / (shared.sum(axis=0) + 1)) / dispersion
    expected = (predicted * (1 - predicted)).sum(axis=0)
    expected *= (found.sum() + 1) / (expected.sum() + 1)
    return np.asarray(np.sqrt((found + _NOISE_PRIOR_SQUARES) / (expected + _NOISE_PRIOR_SQUARES)))


def _graded_ease_prior(known: Mask, scores: Floats) -> tuple[float, float, float]:
    """Return what `_ease_prior` does, from a normal likelihood, and the dispersion of the scores.

    Dispersion is their variance as a share of that of right-or-wrong outcomes with the same mean.
    """
    tries, sums, size = known.sum(axis=1), scores.sum(axis=1), known.sum()
    mean = ((sums / (tries + 1)).sum() + 0.5) / ((tries / (tries + 1)).sum() + 1)
    # Questions with equally many scores enter the likelihood alike.
    count, between = np.bincount(tries), np.bincount(tries, (sums - mean * tries) ** 2)
    steps = np.arange(len(count))
    squares = (known * (scores - mean) ** 2).sum() - (1 / (_STRENGTHS + steps)) @ between
    variances = (squares / _NOISE_SHARES + mean * (1 - mean)) / (size + 1)
    log_determinant = size * np.log(_NOISE_SHARES) + np.log1p(steps / _STRENGTHS) @ count
    log_weights = _NOISE_LOG_PRIOR - (log_determinant + (size + 1) * np.log(variances)) / 2
    share, variance = _posterior_mean(_NOISE_SHARES, log_weights), _posterior_mean(variances, log_weights)
    return float(mean), share / (1 - share), min(variance / (mean * (1 - mean)), 1.0)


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
