"""Made-up rows that agree with what has been measured, and mixtures fitted to them. They cost no privacy."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.vq import vq
from scipy.special import softmax

from denshare.density import Density, Floats, Terms

_DRAWS = 4000
_THINNEST = 1e-4  # a term's least deviation in any direction, as a share of the columns' own


def copula_draws(marginals: Sequence[Density], correlation: Floats, rng: np.random.Generator) -> Floats:
    """Rows (n, d) in warped units, with these marginals and a Gaussian dependence."""
    scores = rng.standard_normal((_DRAWS, len(marginals))) @ np.linalg.cholesky(correlation).T
    shares = (scores.argsort(axis=0).argsort(axis=0) + 0.5) / _DRAWS
    columns = []
    for marginal, column in zip(marginals, shares.T, strict=True):
        (part,) = marginal.parts
        plenty = marginal.box.warped(part.warps).fold(part.terms.sample(10 * _DRAWS, rng))
        columns.append(np.sort(plenty[:, 0])[(column * len(plenty)).astype(int)])
    return np.column_stack(columns)


def mixture_of(draws: Floats, count: int, rng: np.random.Generator) -> Terms:
    """`count` terms fitted to `draws` by expectation-maximisation."""
    mean, spread = draws.mean(axis=0), draws.std(axis=0)
    points = (draws - mean) / spread
    nearest = vq(points, points[rng.choice(len(points), count, replace=False)])[0]
    terms = _maximised(points, np.eye(count)[:, nearest])
    for _ in range(30 if count > 1 else 0):
        terms = _maximised(points, softmax(terms.log_terms(points) + np.log(terms.weights)[:, None], axis=0))
    return terms.moved(mean, spread)


def conditioned(terms: Terms, whole: Floats) -> Terms:
    """The terms, thickened just enough to be factorised where columns are collinear or rows share a value."""
    variances = np.maximum(terms.deviations**2, np.diag(whole))
    floors = _THINNEST**2 * variances[:, :, None] * np.eye(terms.width)
    return Terms(terms.weights, terms.means, terms.covariances + floors)


def _maximised(points: Floats, responsibilities: Floats) -> Terms:
    counts = responsibilities.sum(axis=1) + 1
    means = responsibilities @ points / counts[:, None]
    scatters = np.array(
        [(points - mean).T * row @ (points - mean) for mean, row in zip(means, responsibilities, strict=True)]
    )
    pooled = scatters.sum(axis=0) / counts.sum()
    covariances = (scatters + 3 * pooled) / (counts[:, None, None] + 2)
    return conditioned(Terms(counts / counts.sum(), means, covariances), np.eye(points.shape[1]))
