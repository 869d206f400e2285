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


def share_interval(count: float, trials: int) -> list[float]:
    """Return the exact (Clopper-Pearson) interval. A sum of scores from 0 to 1 varies less, so it is safe for that too.

    `scipy.stats` has it as well, and takes most of a second to import.
    """
    from scipy.special import betaincinv

    def least_share(successes: float) -> float:
        return float(betaincinv(successes, trials - successes + 1, 0.025)) if successes else 0.0

    return [least_share(count), 1 - least_share(trials - count)]


def difference_interval(differences: ArrayLike) -> list[float]:
    """Return a 95% interval for the mean of differences from −1 to 1: Student's, after adding one win and one loss."""
    low, high = mean_interval(np.append(differences, [-1.0, 1.0]))
    return [max(low, -1.0), min(high, 1.0)]


def paired_interval(wins: int, losses: int, pairs: int) -> list[float]:
    """Return a 95% interval for P(win) − P(loss): Wald's, after adding one win and one loss (Bonett and Price)."""
    win, loss = (wins + 1) / (pairs + 2), (losses + 1) / (pairs + 2)
    margin = NormalDist().inv_cdf(0.975) * sqrt((win + loss - (win - loss) ** 2) / (pairs + 2))
    return [max(win - loss - margin, -1.0), min(win - loss + margin, 1.0)]
