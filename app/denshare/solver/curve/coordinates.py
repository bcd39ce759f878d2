"""Small changes to Gaussian terms, measured in each term's own deviations.

A term has one coordinate for its log weight, d for its mean and d (d + 1) / 2 for its covariance.
"""

import numpy as np

from denshare.density import Floats, Terms

_FLATTEST = 1e-9  # keeps a correlation matrix well clear of singular


def coordinate_count(width: int) -> int:
    return (width + 1) * (width + 2) // 2


def log_slopes(terms: Terms, points: Floats) -> Floats:
    """How the log of each weighted term at `points` (n, d) changes with its coordinates. Returns (k, c, n)."""
    standard = terms.whitening @ (points.T - terms.means[:, :, None])
    rows, columns = np.triu_indices(terms.width, 1)
    squares, products = standard**2 - 1, standard[:, rows] * standard[:, columns]
    return np.concatenate([np.ones_like(standard[:, :1]), standard, squares, products], axis=1)


def stepped(terms: Terms, step: Floats) -> Terms:
    """The terms after a `step` (k x c) in those coordinates."""
    width = terms.width
    growth, shift, stretch, shear = np.split(step.reshape(len(terms), -1), [1, 1 + width, 1 + 2 * width], axis=1)
    rows, columns = np.triu_indices(width, 1)
    change = np.exp(stretch)[:, :, None] * np.eye(width)
    change[:, columns, rows] = shear
    changed = terms.roots @ change
    covariances = changed @ changed.mT * (1 + _FLATTEST * np.eye(width))
    return Terms(terms.weights * np.exp(growth[:, 0]), terms.means + np.matvec(terms.roots, shift), covariances)


def multiplied(terms: Terms, points: Floats, masses: Floats, log_ratio: Floats) -> Terms:
    """Each term times exp(`log_ratio` (n,)), as nearly as one Gaussian can be. `masses` (k, n) weigh the points."""
    steps = np.empty((len(terms), coordinate_count(terms.width)))
    for place, mass in enumerate(masses):
        (slopes,) = log_slopes(terms.take(np.array([place])), points)
        weighted = slopes * (mass / max(mass.sum(), 1e-300))
        ridge = len(slopes) * np.sum(weighted[0] ** 2) ** 2 + 1e-9  # firm when few points lie under the term
        steps[place] = np.linalg.lstsq(weighted @ slopes.T + ridge * np.eye(len(slopes)), weighted @ log_ratio)[0]
    return stepped(terms, steps / np.maximum(1, np.abs(steps[:, 1:]).max(axis=1, keepdims=True)).clip(max=1e9))
