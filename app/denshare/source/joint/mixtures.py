"""The mixture over several columns: a start from their marginals and correlations, then rounds of noisy moments.

Mixtures of a few sizes are fitted side by side. They take turns to gate the rounds, so that each round sees what the
last could not. The result is their average, which is truer than any one of them.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import expit

from denshare.density import Floats, Part, Terms
from denshare.privacy.curator import Curator
from denshare.solver.curve.coordinates import coordinate_count
from denshare.source.joint.cloud import Cloud
from denshare.source.joint.evidence import Evidence
from denshare.source.joint.marginal import Marginal
from denshare.source.joint.rounds import stepped
from denshare.source.tallier import Tallier

# Tuned; benchmarks/center_loss.py measures a change.
_SIZES = np.array([0.5, 0.75, 1.1])  # of the mixtures, times the affordable number of terms
_MOST_TERMS, _MOST_IN_ALL = 28, 56  # the ball needs the rest of a center's terms for each column's detail
_ROWS_A_PARAMETER = 4
_OPENING_PORTION = 0.2  # for the rounds on one term, and less when the terms outnumber the columns
_OPENING_EFFORTS, _EFFORTS = np.geomspace(1, 3, 3), np.geomspace(1, 1.5, 8)  # one for each round
_REFITS = 2
_DRAWS, _REFIT_DRAWS = 4096, (8192, 16_384)  # for a refit, as many as the rows, within these limits
_EM_STEPS = 15


def fit_joint(tallier: Tallier, rows: float, columns: Sequence[Marginal]) -> Part:
    """Spends the rest of the grant."""
    rng = np.random.default_rng(0)  # for made-up rows only
    evidence, count = Evidence(tallier, rows, columns), _affordable_terms(tallier.curator, rows, len(columns))

    def refitted(mixtures: Sequence[Terms], draws: int) -> list[Terms]:
        cloud = evidence.weighted_draws(_average(mixtures), draws, rng)
        return [cloud.refined(terms, _EM_STEPS) for terms in mixtures]

    start = _opening(evidence, _OPENING_PORTION * min(len(columns) / count, 1), rng)
    mixtures = [_started(start, int(size), columns, rng) for size in np.ceil(count * _SIZES).clip(max=_MOST_TERMS)]
    for done, share in enumerate(_shares(tallier.curator, _EFFORTS, portion=1)):
        evidence.add_round(mixtures[done % len(mixtures)], share)
        mixtures = refitted(mixtures, _DRAWS)
    while sum(map(len, mixtures)) > _MOST_IN_ALL:
        del mixtures[0]
    for _ in range(_REFITS):
        mixtures = refitted(mixtures, int(np.clip(rows, *_REFIT_DRAWS)))
    return Part(evidence.warps, _average(mixtures))


def _affordable_terms(curator: Curator, rows: float, width: int) -> int:
    """The loss to noise grows as the square of the number of terms, and the loss to misfit falls as its inverse."""
    rows_each, noise = rows / coordinate_count(width), curator.deviation / np.sqrt(curator.left)
    return int(np.clip(min(1.7 * (rows_each / noise) ** (2 / 3), rows_each / _ROWS_A_PARAMETER), 1, _MOST_TERMS))


def _shares(curator: Curator, efforts: Floats, portion: float) -> Iterator[float]:
    """`portion` of what is left of the grant, divided by `efforts`. Rounding cannot take the last past the grant."""
    for share in efforts / efforts.sum() * portion * curator.left:
        yield min(share, curator.left)


def _opening(evidence: Evidence, portion: float, rng: np.random.Generator) -> Cloud:
    """Made-up rows with the columns' marginals, and with correlations on which `portion` of what is left is spent."""
    densities = [column.density for column in evidence.columns]
    term = Cloud.from_copula(densities, np.eye(len(densities)), _DRAWS, rng).mixture(1, rng)
    middles = zip(evidence.columns, term.means[0], strict=True)
    steps = np.array([column.grid.step * column.warp.slope(column.warp.inverse(middle)) for column, middle in middles])
    for share in _shares(evidence.tallier.curator, _OPENING_EFFORTS, portion):
        term = stepped(term, evidence.add_round(term, share), steps)
    return Cloud.from_copula(densities, term.covariances[0] / np.outer(term.deviations, term.deviations), _DRAWS, rng)


def _started(cloud: Cloud, size: int, columns: Sequence[Marginal], rng: np.random.Generator) -> Terms:
    """`size` terms, and up to one more for each column where its own shape, such as a narrow peak, calls for it."""
    terms, most = cloud.mixture(size, rng), min(size + len(columns), _MOST_TERMS)
    if len(terms) >= most:
        return terms
    return cloud.refined(cloud.split(terms, np.vstack(list(_cuts(columns, cloud.points))), most), rounds=3)


def _average(mixtures: Sequence[Terms]) -> Terms:
    return Terms.joined(mixtures).with_mass(1)


def _cuts(columns: Sequence[Marginal], points: Floats) -> Iterator[Floats]:
    """Ways to split a term: by each term of each column's marginal, and at each column's median."""
    for column, unfolded in zip(columns, points.T, strict=True):
        values = column.box.warped([column.warp]).fold(unfolded[:, None])
        yield column.density.parts[0].terms.responsibilities(values)
        yield expit(1.5 * (values - np.median(values)) / values.std()).T
