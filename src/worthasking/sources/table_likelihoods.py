"""P(answer | row) for a table's columns: how a new case resembles a stored row, and what a gap in a row predicts."""

import numpy as np

from worthasking.core.hypotheses import Hypotheses
from worthasking.core.information import Codes
from worthasking.core.likelihoods import Likelihood, NoisyValue, Resemblance, Tabulated
from worthasking.errors import InputError

MAX_CLASS_VALUE_PAIRS = 20_000_000
DEFAULT_TRUST = 0.99

_TRUSTS = np.array([0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, DEFAULT_TRUST])
_MAX_TABULATED_CELLS = 2_000_000
_MIN_EVIDENCE_NATS = 3.0


def resemblance(hypotheses: Hypotheses, target: str, name: str, row_share: float, trust: float) -> Resemblance:
    """Return P(value | row) = trust·(row_share·match + (1 − row_share)·frequency in its class) + (1 − trust)/K."""
    counts = _counts(hypotheses, target, name)
    class_shares = counts * (trust * (1 - row_share) / np.maximum(counts.sum(axis=1, keepdims=True), 1))
    return Resemblance(target, trust * row_share, class_shares, 1 - trust)


def spread_over_gaps(likelihood: NoisyValue, hypotheses: Hypotheses) -> Likelihood:
    """Return the likelihood under which a row with "?" answers as the recorded rows of its class, or of the table, do.

    Otherwise a gap would be an answer of its own: one that nobody gives, and that every real answer contradicts.
    """
    variable, smoothing = likelihood.answer(hypotheses), likelihood.resemblance
    classes = len(smoothing.class_shares) if smoothing else 1
    if not variable.unrecorded or classes * variable.size**2 > _MAX_TABULATED_CELLS:
        return likelihood
    is_recorded = np.array([value not in variable.unrecorded for value in variable.values])
    reads = (smoothing.class_name, variable.name) if smoothing else (variable.name,)
    cells = np.ravel_multi_index([hypotheses.codes[name] for name in reads], (classes, variable.size)[-len(reads) :])
    counts = np.bincount(cells, minlength=classes * variable.size).reshape(classes, 1, -1) * is_recorded
    overall = (counts.sum(axis=0) + 1e-9) / (counts.sum() + 1e-9 * variable.size)
    in_class = (counts + overall) / (counts.sum(axis=2, keepdims=True) + 1)
    own, _, even = likelihood.mixture(variable)
    of_row = np.where(is_recorded[:, None], np.eye(variable.size), in_class)
    matrix = (own * of_row + (1 - own - even * variable.size) * in_class + even) * is_recorded
    matrix = matrix.reshape(-1, variable.size)
    return Tabulated(reads, variable, matrix / matrix.sum(axis=1, keepdims=True))


def fit_trust(hypotheses: Hypotheses, target: str, name: str) -> float:
    """Return the trust under which a column alone best predicts the class of each row left out.

    A column of many values, such as a town or a date, tells stored rows apart whether or not it bears on the class.
    """
    counts = _counts(hypotheses, target, name)
    by_class, by_value = counts.sum(axis=1), counts.sum(axis=0)
    classes, values = (counts * (by_class > 1)[:, None]).nonzero()
    rows, trust, even = counts[classes, values], _TRUSTS[:, None], (1 - _TRUSTS[:, None]) / len(by_value)
    in_own_class = trust * (rows - 1) + even * (by_class[classes] - 1)
    in_any_class = trust * (by_value[values] - 1) + even * (len(hypotheses) - 1)
    nats = np.log(in_own_class / in_any_class) @ rows
    return float(_TRUSTS[nats.argmax()]) if nats.max() - nats[0] > _MIN_EVIDENCE_NATS else 0.0


def _counts(hypotheses: Hypotheses, target: str, name: str) -> Codes:
    classes, values = hypotheses.variables[target].size, hypotheses.variables[name].size
    if classes * values > MAX_CLASS_VALUE_PAIRS:
        raise InputError(
            f"Column {name!r} has {values:,} values and {target!r} has {classes:,}, past the limit of "
            f"{MAX_CLASS_VALUE_PAIRS:,} pairs. Ignore that column."
        )
    cells = hypotheses.codes[target].astype(np.intp) * values + hypotheses.codes[name]
    return np.bincount(cells, minlength=classes * values).reshape(classes, values)
