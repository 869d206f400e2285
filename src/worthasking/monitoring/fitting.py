"""Dirichlet counts from episodes, by expectation-maximisation where the truth is not known."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from worthasking.core.information import TINY, Floats, entropy_bits, entropy_terms
from worthasking.monitoring.evidence import Block, Episode

STRENGTH = 20.0
"""How many observations a declared number counts as."""

_SETTLED = 1e-5


@dataclass(frozen=True)
class Estimate:
    """tilt: what each cell of the declared prior is multiplied by. sources: the probability of each source cell."""

    tilt: Floats
    sources: Floats


@dataclass(frozen=True)
class Counts:
    """How often each cell is expected to have come up, given the answers and whatever truth is known."""

    prior: Floats
    sources: Floats


def prior_strength(strength: float, cells: int) -> float:
    """A prior over many values counts as one observation of each, or a few inquiries would rule most of them out."""
    return max(strength, cells)


class Fit:
    """Some episodes of one block, laid end to end."""

    def __init__(self, block: Block, episodes: Iterable[Episode], strength: float = STRENGTH) -> None:
        repeats = Counter(episodes)
        self.episodes, self._strength = list(repeats), strength
        self._repeats = np.array(list(repeats.values()), dtype=float)
        sizes = np.array([len(each.weights) for each in repeats])
        self._starts, self._episode_of = sizes.cumsum() - sizes, np.repeat(np.arange(len(sizes)), sizes)
        self._prior_cells = np.concatenate([each.prior_cells for each in repeats])
        self._log_weights = np.log2(np.concatenate([each.weights for each in repeats]))
        slots = sizes * [each.answers for each in repeats]
        first_slots, owners = slots.cumsum() - slots, np.repeat(np.arange(len(sizes)), slots)
        self._hypothesis_of = self._starts[owners] + (np.arange(slots.sum()) - first_slots[owners]) % sizes[owners]
        self._term_slots = np.concatenate(
            [each.term_slots + first for each, first in zip(repeats, first_slots, strict=True)]
        )
        self._term_cells = np.concatenate([each.term_cells for each in repeats])
        self._term_weights = np.concatenate([each.term_weights for each in repeats])
        used, self._prior_of = np.unique([each.prior for each in repeats], return_inverse=True)
        self._priors = np.array([block.priors[index] for index in used])
        sources = block.sources.values()
        declared = np.concatenate([[1.0], *(source.declared.ravel() for source in sources)])
        self.declared = Estimate(np.ones(self._priors.shape[1]), declared)
        widths = [1, *(width for each in sources for width in [each.declared.shape[1]] * len(each.declared))]
        self._row_of = np.repeat(np.arange(len(widths)), widths)

    def bits(self, estimate: Estimate) -> float:
        """Return −log2 of the probability of the answers and the known truths."""
        return -float(self._repeats @ self._posterior(estimate)[0])

    def counts(self, estimate: Estimate) -> Counts:
        _, posterior, term_shares = self._posterior(estimate)
        weights = posterior * self._repeats[self._episode_of]
        term_counts = term_shares * weights[self._hypothesis_of][self._term_slots]
        return Counts(
            np.bincount(self._prior_cells, weights, len(estimate.tilt)),
            np.bincount(self._term_cells, term_counts, len(estimate.sources)),
        )

    def declared_counts(self, tilt: Floats | float = 1.0) -> Floats:
        """Return how often the declared prior expects each cell, scaled as `tilt` scales each prior's total."""
        totals = (self._priors * tilt).sum(axis=1)
        expected: Floats = (np.bincount(self._prior_of, self._repeats) / totals) @ self._priors
        return expected

    def estimate(
        self, *, prior: bool, sources: Floats | bool, start: Estimate | None = None, rounds: int = 500
    ) -> Estimate:
        """Return the Dirichlet means that reproduce their own counts. `sources` may mark the cells that can move.

        An inquiry whose answers say nothing adds counts in the proportions of the estimate, so it moves nothing.
        """
        estimate, declared = start or self.declared, self.declared.sources
        mean_prior = self.declared_counts() / self._repeats.sum()
        pseudo_counts = prior_strength(self._strength, len(mean_prior)) * mean_prior + TINY
        for _ in range(rounds):
            counts, before, tilt = self.counts(estimate), estimate, estimate.tilt
            if prior:
                tilt = (pseudo_counts + counts.prior) / (pseudo_counts + self.declared_counts(tilt))
                tilt /= tilt @ mean_prior
            totals = self._strength * declared + counts.sources
            estimate = Estimate(
                tilt, np.where(sources, totals / np.bincount(self._row_of, totals)[self._row_of], declared)
            )
            if max(abs(tilt / before.tilt - 1).max(), abs(estimate.sources / before.sources - 1).max()) < _SETTLED:
                break
        return estimate

    def excess_bits(self) -> tuple[Floats, Floats]:
        """Return, for each episode, the complexity and the inaccuracy beyond what the task expects.

        In hindsight, these are how much more surprising than usual the truth is under the prior, and the answers are
        given the truth. Each averages 0 when the task is right.
        """
        _, posterior, term_shares = self._posterior(self.declared)
        priors = self._prior_of[self._episode_of]
        of_truth = -np.log2(self._priors[priors, self._prior_cells]) - entropy_bits(self._priors)[priors]
        cells = self.declared.sources
        of_cell = -np.log2(cells) - np.bincount(self._row_of, entropy_terms(cells))[self._row_of]
        of_answers = np.bincount(
            self._hypothesis_of[self._term_slots], term_shares * of_cell[self._term_cells], len(posterior)
        )
        return np.bincount(self._episode_of, posterior * of_truth), np.bincount(
            self._episode_of, posterior * of_answers
        )

    def _posterior(self, estimate: Estimate) -> tuple[Floats, Floats, Floats]:
        """Return each episode's log2 probability, each hypothesis's posterior, and each term's share of its slot."""
        terms = self._term_weights * estimate.sources[self._term_cells]
        slots = np.maximum(np.bincount(self._term_slots, terms, len(self._hypothesis_of)), TINY)
        logs = np.bincount(self._hypothesis_of, np.log2(slots), len(self._log_weights)) + self._log_weights
        logs += np.log2(estimate.tilt)[self._prior_cells]
        peaks = np.maximum.reduceat(logs, self._starts)
        joint = np.exp2(logs - peaks[self._episode_of])
        totals = np.bincount(self._episode_of, joint)
        evidence = peaks + np.log2(totals / (self._priors @ estimate.tilt)[self._prior_of])
        return evidence, joint / totals[self._episode_of], terms / slots[self._term_slots]
