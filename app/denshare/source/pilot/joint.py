"""The mixture over several columns: a start from their marginals and correlations, then noisy rounds and tables."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import expit

from denshare.density import Floats, Part, Terms
from denshare.solver.curve.coordinates import coordinate_count
from denshare.source.pilot.cloud import Cloud
from denshare.source.pilot.column import Marginal
from denshare.source.pilot.evidence import Evidence
from denshare.source.pilot.rounds import Rounds
from denshare.source.pilot.survey import Survey

# Tuned; benchmarks/center_loss.py measures a change.
_MAX_TERMS = 30
_ROWS_A_PARAMETER = 8
_OPENING_PORTION = 0.12  # for the rounds on one term, and less when the terms outnumber the columns
_FEW_COLUMNS = 3  # past which a table's cells are too wide to show a term's shape, and rounds get most of the grant
_ROUNDS_PORTION = 0.8
_TABLES_ALONE, _TABLES_AFTER_ROUNDS = 8, 3
_SPLITTING_TABLES = 4  # the last ones
_START_DRAWS = 4096
_REFIT_ROUNDS = 15


def fit_joint(survey: Survey, columns: Sequence[Marginal]) -> Part:
    """Spends the rest of the grant."""
    rng = np.random.default_rng(0)  # for made-up rows and for walls only
    densities, width = [column.density for column in columns], len(columns)
    rounds = Rounds(survey, tuple(column.warp for column in columns), np.array([item.grid.step for item in columns]))

    # The loss to noise grows as the square of the number of terms, and the loss to misfit falls as its inverse.
    parameters = coordinate_count(width)
    affordable = (survey.rows / rounds.noise(survey.curator.left)) ** (2 / 3) / parameters ** (1 / 3)
    affordable *= 1.3 if width <= _FEW_COLUMNS else 0.9
    count = int(np.clip(min(affordable, survey.rows / (_ROWS_A_PARAMETER * parameters)), 1, _MAX_TERMS))

    terms = Cloud.from_copula(densities, np.eye(width), _START_DRAWS, rng).mixture(1, rng)
    terms = rounds.run(terms, 3, portion=_OPENING_PORTION * min(width / count, 1))
    correlation = terms.covariances[0] / np.outer(terms.deviations, terms.deviations)
    cloud = Cloud.from_copula(densities, correlation, _START_DRAWS, rng)
    terms = _split(cloud, cloud.mixture(count, rng), columns, most=count + width)

    latest, tables, refits = 1, _TABLES_ALONE, 2 + count // 4
    if width > _FEW_COLUMNS:
        latest, tables, refits = 3, _TABLES_AFTER_ROUNDS, 1
        terms = rounds.run(terms, 3 + int(min(affordable, 34) / 2), _ROUNDS_PORTION)

    evidence = Evidence(survey, columns, rounds.answers[-latest:], rng)
    for left in range(tables, 0, -1):
        evidence.add_table(terms, survey.curator.left / left, among=tables)
        cloud = evidence.weighted_draws(terms)
        if left <= _SPLITTING_TABLES:
            terms = _split(cloud, terms, columns, most=min(count * 3 // 2, _MAX_TERMS))
        terms = cloud.refined(terms, _REFIT_ROUNDS)
    for _ in range(refits):
        terms = evidence.weighted_draws(terms).refined(terms, _REFIT_ROUNDS)
    return Part(rounds.warps, terms)


def _split(cloud: Cloud, terms: Terms, columns: Sequence[Marginal], most: int) -> Terms:
    if len(terms) >= most:
        return terms
    return cloud.refined(cloud.split(terms, np.vstack(list(_cuts(columns, cloud.points))), most), rounds=3)


def _cuts(columns: Sequence[Marginal], points: Floats) -> Iterator[Floats]:
    """Ways to split a term: by each term of each column's marginal, and at each column's median."""
    for column, unfolded in zip(columns, points.T, strict=True):
        values = column.box.warped([column.warp]).fold(unfolded[:, None])
        yield column.density.parts[0].terms.responsibilities(values)
        yield expit(1.5 * (values - np.median(values)) / values.std()).T
