"""The mixture over several columns: a start from their marginals, noisy rounds, then one fit to all the answers."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse
from scipy.special import expit

from denshare.density import Floats, Part, Terms
from denshare.density.warp import unwarped
from denshare.solver.curve.coordinates import coordinate_count
from denshare.source.pilot.cloud import Cloud
from denshare.source.pilot.column import Marginal
from denshare.source.pilot.raking import Measurement, raked
from denshare.source.pilot.rounds import NoisyMoments, Rounds
from denshare.source.pilot.survey import Survey

# Tuned; benchmarks/center_loss.py measures a change.
_MAX_MEASURED_TERMS = 20
_MAX_TERMS = 23
_MAX_ROUNDS = 20
_OPENING_PORTION = 0.36  # divided by the number of terms, it pays for the rounds on one term
_ROWS_A_PARAMETER = 15
_DRAWS = 4096
_DRAWS_WIDER = 1.15  # in variance: weights can thin the draws' tails, but cannot extend them
_DRAWS_WORTH = 0.45  # of the rows, for each unit of noise
_MAX_FEATURES = 1500  # of moments in the last fit, which holds each at every draw


def fit_joint(survey: Survey, columns: Sequence[Marginal]) -> Part:
    """Spends the rest of the grant."""
    rng = np.random.default_rng(0)  # for made-up rows only
    densities, width = [column.density for column in columns], len(columns)
    rounds = Rounds(survey, tuple(column.warp for column in columns), np.array([item.grid.step for item in columns]))

    # The loss to noise grows as the square of the number of terms, and the loss to misfit falls as its inverse.
    parameters = coordinate_count(width)
    affordable = (survey.rows / rounds.noise(survey.curator.left)) ** (2 / 3) / (2 * parameters) ** (1 / 3)
    count = int(np.clip(min(affordable, survey.rows / (_ROWS_A_PARAMETER * parameters)), 1, _MAX_MEASURED_TERMS))

    terms = Cloud.from_copula(densities, np.eye(width), _DRAWS, rng).mixture(1, rng)
    terms = rounds.run(terms, 3, portion=1.0 if count == 1 else _OPENING_PORTION / count)
    if count > 1:
        correlation = terms.covariances[0] / np.outer(terms.deviations, terms.deviations)
        terms = Cloud.from_copula(densities, correlation, _DRAWS, rng).mixture(count, rng)
        terms = rounds.run(terms, min(int(3 + affordable / 2), _MAX_ROUNDS), portion=1.0)
    return Part(rounds.warps, _reconciled(terms, rounds, columns, rng))


def _reconciled(terms: Terms, rounds: Rounds, columns: Sequence[Marginal], rng: np.random.Generator) -> Terms:
    """Refits to draws that are weighted to agree with the histograms and with the last rounds together.

    The last round alone is noisier, and blind to detail that the histograms show.
    """
    survey = rounds.survey
    draws = Cloud.from_terms(terms.widened(_DRAWS_WIDER**0.5), 2 * _DRAWS, rng)
    folded = survey.curator.box.warped(rounds.warps).fold(draws.points)
    values = unwarped(rounds.warps, folded).T
    recorded = np.column_stack([column.grid.nearest(each) for column, each in zip(columns, values, strict=True)])
    latest = rounds.answers[-max(1, min(6, _MAX_FEATURES * 2 // rounds.answers[-1].sums.size)) :]
    measurements = [
        *(_from_moments(answer, recorded) for answer in latest),
        *(_from_histogram(column, each, survey.rows) for column, each in zip(columns, values, strict=True)),
    ]
    confidence = min(_DRAWS_WORTH * survey.rows / survey.curator.deviation, _DRAWS)
    cloud = Cloud(draws.points, raked(draws.weights, measurements, confidence))
    cuts = np.vstack(list(_cuts(columns, folded)))
    return cloud.refined(cloud.split(cloud.refined(terms, rounds=3), cuts, _MAX_TERMS), rounds=15)


def _from_moments(answer: NoisyMoments, points: Floats) -> Measurement:
    first, second = np.triu_indices(points.shape[1] + 1)
    vectors = (answer.tally.vectors(points) / np.sqrt(answer.tally.unit)).astype(np.float32)
    sums = answer.sums[:, first, second].T
    variances = np.where(first == second, 1, 0.5)[:, None] * answer.noise**2 + np.abs(answer.sums[:, 0, 0])
    features = (vectors[first] * vectors[second]).reshape(-1, len(points))
    return Measurement(features, sums.ravel() / answer.rows, variances.ravel() / answer.rows**2)


def _from_histogram(column: Marginal, values: Floats, rows: float) -> Measurement:
    """The bins' shares are read off the fitted marginal, which has smoothed away about half of their noise."""
    edges = column.histogram.edges
    shares = np.diff(column.density.cdf(edges), prepend=0, append=1).clip(0)
    features = sparse.eye_array(len(shares), dtype=np.float32, format="csr")[:, edges.searchsorted(values, "right")]
    return Measurement(features, shares, (column.histogram.deviation**2 + shares * rows) / (2 * rows**2))


def _cuts(columns: Sequence[Marginal], points: Floats) -> Iterator[Floats]:
    """Ways to split a term: by each term of each column's marginal, and at each column's median."""
    for column, values in zip(columns, points.T, strict=True):
        yield column.density.parts[0].terms.responsibilities(values[:, None])
        yield expit(1.5 * (values - np.median(values)) / values.std())
