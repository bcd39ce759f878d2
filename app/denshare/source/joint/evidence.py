"""All that has been measured of several columns, and made-up rows that are weighted to agree with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from denshare.density import Floats, Terms, Warp
from denshare.density.warp import unwarped, warped
from denshare.solver.curve.coordinates import coordinate_count
from denshare.source.joint.cloud import Cloud, pairs
from denshare.source.joint.marginal import Marginal
from denshare.source.joint.raking import Measurement, raked
from denshare.source.joint.rounds import Round, measured
from denshare.source.tallier import Tallier

# Tuned; benchmarks/center_loss.py measures a change.
_DRAWS_WIDER = 0.05  # weights can thin the draws' tails, but cannot extend them
_CLEAR_ROWS = 670  # times the noise: evidence that is fainter could not undo so much widening
_PARAMETERS_WORTH = 1.3  # in rows: how firmly the terms hold against the evidence
_DRAWS_UNEVENNESS = 0.2  # the variance of a mean over them, over that of independent draws
_LEFT_BY_SMOOTHING = 0.3  # of the variance of a histogram's count


@dataclass(frozen=True, eq=False)
class Evidence:
    tallier: Tallier
    rows: float
    columns: Sequence[Marginal]
    rounds: list[Round] = field(default_factory=list)

    @property
    def warps(self) -> tuple[Warp, ...]:
        return tuple(column.warp for column in self.columns)

    def add_round(self, terms: Terms, share: float) -> Round:
        self.rounds.append(measured(self.tallier, self.rows, self.warps, terms, share))
        return self.rounds[-1]

    def weighted_draws(self, terms: Terms, size: int, rng: np.random.Generator) -> Cloud:
        """From `terms`, with the least change of weights that makes them agree with everything at once."""
        rows, curator = self.rows, self.tallier.curator
        clarity = min(rows / (_CLEAR_ROWS * curator.deviation), 1)
        draws = Cloud.from_terms(terms.widened(1 + _DRAWS_WIDER * clarity**2), size, rng)
        values = unwarped(self.warps, self.tallier.box.warped(self.warps).fold(draws.points)).T
        recorded = np.column_stack([column.recorded(own) for column, own in zip(self.columns, values, strict=True)])
        measurements = [
            _from_histograms(self.columns, values, rows),
            _from_rounds(self.rounds, Cloud(warped(self.warps, recorded), draws.weights)),
        ]
        confidence = _PARAMETERS_WORTH * len(terms) * coordinate_count(terms.width)
        return Cloud(draws.points, raked(draws.weights, measurements, confidence))


def _from_rounds(rounds: Sequence[Round], draws: Cloud) -> Measurement:
    """Each feature is a gate times a quadratic, so two thin matrix products stand for thousands of features."""
    first, second = pairs(draws.points.shape[1])
    is_square, monomials = first == second, draws.monomials
    by_round = [draws.whitened_products(each.tally.means, each.tally.whitening) for each in rounds]
    squares = [own[:, is_square][:, 1:].sum(axis=1) @ monomials for own in by_round]
    by_term = [each.tally.gates(own) for each, own in zip(rounds, squares, strict=True)]
    products, gates = np.concatenate(by_round), np.concatenate(by_term)

    def averages(weights: Floats) -> Floats:
        return np.asarray(np.matvec(products, gates @ (monomials * weights).T).ravel())

    def combined(multipliers: Floats) -> Floats:
        quadratics = np.vecmat(multipliers.reshape(len(products), -1), products)
        return np.asarray(np.einsum("pn,pn->n", quadratics.T @ gates, monomials))

    halved = np.where(is_square, 1, 0.5)  # the other products are tallied twice
    energies = np.concatenate([(g * (1 + own)) ** 2 @ draws.weights for g, own in zip(by_term, squares, strict=True)])
    spreads = np.outer(energies, halved / len(first)).ravel()
    noises = np.concatenate([np.tile(halved * each.noise**2, len(each.means)) for each in rounds])
    return Measurement(
        LinearOperator((len(spreads), len(draws.weights)), averages, combined, dtype=float),
        spreads,
        np.concatenate([each.means[:, first, second].ravel() for each in rounds]),
        noises + _DRAWS_UNEVENNESS * spreads / len(draws.weights),  # the weights must not chase the draws' own chance
    )


def _from_histograms(columns: Sequence[Marginal], values: Floats, rows: float) -> Measurement:
    """For points whose `values` are (d, n)."""
    bins = [
        sparse.eye_array(len(column.shares), format="csc")[:, column.edges.searchsorted(own, "right")]
        for column, own in zip(columns, values, strict=True)
    ]
    shares = np.concatenate([column.shares for column in columns])
    variances = np.concatenate([column.deviation**2 + column.shares * rows for column in columns]) / rows**2
    return Measurement(aslinearoperator(sparse.vstack(bins)), shares, shares, _LEFT_BY_SMOOTHING * variances)
