"""The posterior over smooth changes to an anchored density, given the target's pairs.

    log f = log anchor + features @ coefficients - log of the mass

A hypothesis is a normal prior on the coefficients and a kind of noise on y. It is solved by Gauss-Newton, since
the mass and the floor under the densities are not linear, and weighed by its Laplace evidence.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from denshare.density import Floats, Indices
from denshare.density.terms import log_sum_exp
from denshare.solver.curve.probes import Probes
from denshare.target.pairs.anchor import Anchor, Pairs
from denshare.target.pairs.changes import Changes, Family, features

# Tuned; benchmarks/pairs.py measures a change.
# With their prior weights: noise in proportion to y itself, and in proportion to the largest y.
_NOISES = [
    (0.55, (3e-4, 1e-6)),
    (0.07, (0.01, 1e-4)),
    (0.32, (0.05, 1e-4)),
    (0.02, (0.15, 1e-3)),
    (0.02, (0.003, 0.006)),
    (0.005, (0.03, 0.04)),
    (0.002, (0.6, 0.03)),
]
_ROUNDS = 4
_HOPELESS = 15.0  # nats of evidence behind the best
_CURVATURE_SLACK = 0.02
_HEADROOM = 2.0  # nats by which a draw may pass its ceiling


@dataclass(frozen=True, eq=False)
class Reshaping:
    """The hypotheses about one anchor that the pairs leave standing."""

    anchor: Anchor
    coefficients: Floats  # (h, f), of which the first 2d are a further move
    log_masses: Floats  # (h,)
    ceilings: Floats  # (h,), the largest change at any probe: a larger one elsewhere was never weighed
    log_evidences: Floats  # (h,), with the prior, up to a constant that depends only on the pairs
    held_out: Floats  # (h, n), the log predictive density of each pair given the others, up to the same
    scatter: "_Scatter"

    @property
    def log_evidence(self) -> float:
        return float(log_sum_exp(self.log_evidences))

    @property
    def further_move(self) -> Floats:
        move: Floats = softmax(self.log_evidences) @ self.coefficients[:, : len(self.anchor.move)]
        return move

    def logpdf(self, points: Floats) -> Floats:
        """The log of the posterior mean density."""
        offsets = self.log_evidences - self.log_evidence - self.log_masses
        tilts = self.coefficients @ np.hstack(list(features(self.anchor, points).values())).T
        return self.anchor.density.logpdf(points) + log_sum_exp(np.minimum(tilts.T, self.ceilings) + offsets, axis=1)

    def drawn(self, points: Floats, count: int, rng: np.random.Generator) -> Floats:
        """The log densities (count, p) of draws from the posterior, each up to a constant."""
        chosen = np.searchsorted(np.cumsum(softmax(self.log_evidences))[:-1], (np.arange(count) + 0.5) / count)
        coefficients = self.coefficients[chosen] + self.scatter.drawn(chosen, rng)
        tilts = coefficients @ np.hstack(list(features(self.anchor, points).values())).T
        return self.anchor.density.logpdf(points) + np.minimum(tilts, self.ceilings[chosen, None] + _HEADROOM)


@dataclass(frozen=True, eq=False)
class _Scatter:
    """Of each hypothesis's coefficients about their mode, in the linear model."""

    deviations: Floats  # (h, f), before any pair is seen
    noises: Floats  # (h, n), the deviation of each pair's level
    slopes: Floats  # (h, n, f)
    precisions: Floats  # (h, n, n), of the levels

    def drawn(self, hypotheses: Indices, rng: np.random.Generator) -> Floats:
        """By Matheron's rule: a draw from the prior, less what the pairs would have revealed of it."""
        draws = self.deviations[hypotheses] * rng.standard_normal(self.deviations[hypotheses].shape)
        errors = self.noises[hypotheses] * rng.standard_normal(self.noises[hypotheses].shape)
        for each in np.unique(hypotheses):
            own, slopes = hypotheses == each, self.slopes[each]
            duals = (draws[own] @ slopes.T + errors[own]) @ self.precisions[each]
            draws[own] -= duals @ slopes * self.deviations[each] ** 2
        return draws


def reshape(anchor: Anchor, pairs: Pairs, changes: Changes, log_prior: float) -> Reshaping:
    """Weighs each of `changes` under each kind of noise. Together they have the prior probability exp(`log_prior`)."""
    model, sizes = _LogLinear.about(anchor, pairs)
    variances, noises, log_priors = _hypotheses(changes, sizes, pairs)
    unmoved = np.pad(-anchor.move, (0, variances.shape[1] - len(anchor.move)))
    coefficients = np.zeros_like(variances)
    log_evidences = np.zeros(len(variances))
    for done in range(_ROUNDS):
        # The first round's evidence is rough, the more so the more pairs there are.
        alive = log_evidences >= log_evidences.max() - _HOPELESS - len(pairs.y) * (done == 1)
        coefficients, variances, noises, log_priors = (a[alive] for a in (coefficients, variances, noises, log_priors))

        fitted, _, masses = model.evaluated(coefficients)
        averages = masses @ model.at_probes
        slopes = (model.at_pairs - averages[:, None]) * pairs.above_floor(fitted)[:, :, None]
        surprises = pairs.misfit(fitted) + np.matvec(slopes, coefficients - unmoved)
        covariances = ((slopes * variances[:, None]) @ slopes.mT + noises) * (1 + 1e-11 * np.eye(len(pairs.y)))
        precisions = np.linalg.inv(covariances)
        duals = np.matvec(precisions, surprises)
        log_evidences = log_priors - 0.5 * (np.vecdot(duals, surprises) + np.linalg.slogdet(covariances)[1])

        step = unmoved + variances * np.vecmat(duals, slopes) - coefficients
        reach = np.sqrt(np.vecdot(masses, (step @ model.at_probes.T - np.vecdot(step, averages)[:, None]) ** 2))
        coefficients = coefficients + step / np.maximum(1, reach)[:, None]

    # What the last linear step promised and the true curve does not deliver counts against a hypothesis.
    fitted, log_masses, _ = model.evaluated(coefficients)
    shortfalls = pairs.misfit(fitted) - np.matvec(noises, duals)
    log_evidences -= 0.5 * np.sum(shortfalls**2 / (np.linalg.diagonal(noises) + _CURVATURE_SLACK**2), axis=1)
    sharpness = np.linalg.diagonal(precisions)
    held_out = 0.5 * (np.log(sharpness) - duals**2 / sharpness)
    ceilings = (coefficients @ model.at_probes.T).max(axis=1)
    scatter = _Scatter(np.sqrt(variances), np.sqrt(np.linalg.diagonal(noises)), slopes, precisions)
    return Reshaping(anchor, coefficients, log_masses, ceilings, log_evidences + log_prior, held_out, scatter)


@dataclass(frozen=True, eq=False)
class _LogLinear:
    """The anchor's log density at the pairs, its log mass at the probes, and the features at both."""

    pair_logs: Floats
    probe_logs: Floats
    at_pairs: Floats
    at_probes: Floats

    @classmethod
    def about(cls, anchor: Anchor, pairs: Pairs) -> tuple["_LogLinear", dict[Family, int]]:
        """The model, and the number of features in each family."""
        probes = Probes.around(anchor.density)
        points, count = np.vstack([pairs.x, probes.points]), len(pairs.y)
        logs, families = anchor.density.logpdf(points), features(anchor, points)
        log_masses, stacked = logs[count:] + np.log(probes.volumes), np.hstack(list(families.values()))
        model = cls(logs[:count], log_masses - log_sum_exp(log_masses), stacked[:count], stacked[count:])
        return model, {name: family.shape[1] for name, family in families.items()}

    def evaluated(self, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        """For each hypothesis: its log density at the pairs, the log mass divided out, and its mass at the probes."""
        tilted = self.probe_logs + coefficients @ self.at_probes.T
        log_masses = log_sum_exp(tilted, axis=1)[:, None]
        fitted = self.pair_logs + coefficients @ self.at_pairs.T - log_masses
        return fitted, log_masses[:, 0], np.exp(tilted - log_masses)


def _hypotheses(changes: Changes, sizes: dict[Family, int], pairs: Pairs) -> tuple[Floats, Floats, Floats]:
    """Every change under every noise: prior variances (h, f), noise covariances (h, n, n) and log priors (h,)."""
    variances = [
        np.concatenate([np.resize(change.get(name, 0), size) for name, size in sizes.items()]) ** 2
        for _, change in changes
    ]
    noises = [np.diag(pairs.level_noise(*noise) ** 2) for _, noise in _NOISES]
    weights = np.outer([weight for weight, _ in changes], [weight for weight, _ in _NOISES]).ravel()
    return np.repeat(variances, len(noises), 0), np.tile(noises, (len(changes), 1, 1)), np.log(weights / weights.sum())
