"""95% intervals for a small number of trials."""

from math import sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from worthasking.oqa.estimate import mean_interval


def mean_with_interval(samples: ArrayLike) -> tuple[float | None, list[float] | None]:
    """Return the mean and its Student's t interval. Each is `None` when there are too few samples to give it."""
    values = np.asarray(samples, dtype=float)
    mean = float(values.mean()) if len(values) else None
    return mean, list(mean_interval(values)) if len(values) > 1 else None


def share_interval(count: float, trials: float) -> list[float]:
    """Return the exact (Clopper-Pearson) interval. `scipy.stats` has it too, and takes most of a second to import."""
    from scipy.special import betaincinv

    def least_share(successes: float) -> float:
        return float(betaincinv(successes, trials - successes + 1, 0.025)) if successes else 0.0

    return [least_share(count), 1 - least_share(trials - count)]


def score_interval(scores: ArrayLike) -> list[float]:
    """Return a 95% interval for the mean of scores from 0 to 1: the exact one, if each is 0 or 1.

    Scores between vary less, and count as that many more trials (Korn and Graubard). Their variance is taken after
    adding two of each extreme, since a small sample may have missed a rare failure.
    """
    values = np.asarray(scores, dtype=float)
    padded = np.append(values, [0.0, 0.0, 1.0, 1.0])
    trials = len(values) * padded.mean() * (1 - padded.mean()) / padded.var()
    return share_interval(trials * values.mean(), trials)


def difference_interval(differences: ArrayLike) -> list[float]:
    """Return a 95% interval for the mean of differences from −1 to 1: Student's, after adding one win and one loss."""
    low, high = mean_interval(np.append(differences, [-1.0, 1.0]))
    return [max(low, -1.0), min(high, 1.0)]


def paired_interval(wins: int, losses: int, pairs: int) -> list[float]:
    """Return a 95% interval for P(win) − P(loss): Wald's, after adding one win and one loss (Bonett and Price)."""
    win, loss = (wins + 1) / (pairs + 2), (losses + 1) / (pairs + 2)
    margin = NormalDist().inv_cdf(0.975) * sqrt((win + loss - (win - loss) ** 2) / (pairs + 2))
    return [max(win - loss - margin, -1.0), min(win - loss + margin, 1.0)]
