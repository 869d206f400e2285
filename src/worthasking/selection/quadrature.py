"""Which of several independent unknowns is the largest, by Gauss-Legendre quadrature.

P(k is best) = ∫ f_k(x) · Π_{j≠k} F_j(x) dx, with f a density and F its distribution function.
"""

import math
from functools import cache

import numpy as np

from worthasking.core.information import Floats, mutual_information_bits

_REACH_DEVIATIONS = 5.5


def normal_probability_best(mean: Floats, deviation: Floats) -> Floats:
    """Return the probability that each of independent normal variables is the largest."""
    reach = _REACH_DEVIATIONS * deviation
    points, stretch, weights, upper_tail = _grid(mean - reach, mean + reach)
    scale = deviation[:, None]
    density = np.exp(-0.5 * ((points - mean[:, None]) / scale) ** 2) / (scale * math.sqrt(2 * math.pi))
    mass = _winning_mass(density * stretch, weights, upper_tail)[0].sum(axis=1)
    return np.asarray(mass / mass.sum())


def beta_information_bits(right: Floats, wrong: Floats) -> Floats:
    """Return I(best arm; one outcome of arm k) for each k, where arm k's success rate θ_k is Beta(right, wrong).

    P(j is best, k succeeds) = E[θ_k; j is best]. Given that j is best at x, θ_k is x if k = j, and otherwise
    E[θ_k | θ_k < x] = mean_k − x(1 − x)·f_k(x) / ((right_k + wrong_k)·F_k(x)).
    """
    from scipy.special import betaln

    total = right + wrong
    mean = right / total
    # The second term covers the long tail of a Beta whose mean is near 0 or 1.
    reach = _REACH_DEVIATIONS * np.sqrt(mean * (1 - mean) / (total + 1)) + 9 / total
    points, stretch, weights, upper_tail = _grid(np.maximum(mean - reach, 0), np.minimum(mean + reach, 1))
    log_density = (right - 1)[:, None] * np.log(points) + (wrong - 1)[:, None] * np.log1p(-points)
    density = np.exp(log_density - betaln(right, wrong)[:, None])
    mass, below = _winning_mass(density * stretch, weights, upper_tail)

    mean_below = mean[:, None] - points * (1 - points) * density / (total[:, None] * below)
    joint = np.empty((len(right), len(right), 2))
    joint[..., 0] = np.maximum(mean_below, 0) @ mass.T
    np.fill_diagonal(joint[..., 0], mass @ points)
    best = mass.sum(axis=1)
    joint[..., 1] = best - joint[..., 0]
    bits: Floats = mutual_information_bits(joint / best.sum())
    return bits


def _winning_mass(density: Floats, weights: Floats, upper_tail: Floats) -> tuple[Floats, Floats]:
    """Return the probability that each arm is the largest and lies at each point, and F at each point."""
    below = np.maximum(1 - density @ upper_tail, 1e-12)
    return density / below * (below.prod(axis=0) * weights), below


def _grid(lows: Floats, highs: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Return points that cover the largest of variables with these ranges, dx/dt at each, and `_rule`'s arrays.

    The largest lies above every low end. So a narrow range can matter only just above the highest low end, and the
    points are spaced ever wider from there.
    """
    start = lows.max()
    narrowest = (highs - lows)[highs > start].min()
    span = math.log1p((highs.max() - start) / narrowest)
    nodes, weights, upper_tail = _rule(40 + 16 * math.ceil(span))
    distance = narrowest * np.exp(span * nodes)
    return distance + (start - narrowest), distance * span, weights, upper_tail


@cache
def _rule(size: int) -> tuple[Floats, Floats, Floats]:
    """Return nodes on [0, 1], their weights, and the matrix from values there to integrals from each node to 1."""
    legendre = np.polynomial.legendre
    nodes, weights = legendre.leggauss(size)
    coefficients = np.linalg.inv(legendre.legvander(nodes, size - 1))
    upper_tail = -legendre.legval(nodes, legendre.legint(coefficients, lbnd=1))
    return (nodes + 1) / 2, weights / 2, upper_tail / 2
