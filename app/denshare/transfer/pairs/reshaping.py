"""The posterior over smooth changes to an anchored density, given the target's pairs.

    log f = log anchor + features @ coefficients - log of the mass

Each hypothesis is a normal prior on the coefficients and a noise level on y. It is solved by Gauss-Newton, since
the mass and the floor under the densities are not linear, and weighed by its Laplace evidence.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from scipy.special import ndtri, softmax

from denshare.density import Floats
from denshare.density.terms import LOG_2PI, log_sum_exp
from denshare.transfer.curve.probes import Probes
from denshare.transfer.pairs.anchor import Anchor, Pairs

_ROUNDS = 5
_NEGLIGIBLE = 12.0  # nats of evidence behind the best
_LENGTHS = (1.5, 0.6)

# The deviation of each family of features (broad tilt, fine tilt, broad flow, fine flow), and the prior weight.
SHAPES = {
    (0, 0, 0, 0): 3.0,
    (0.03, 0.01, 0, 0): 1.0,
    (0.2, 0, 0, 0): 1.0,
    (0.8, 0, 0, 0): 1.0,
    (0, 0.15, 0, 0): 0.5,
    (0.3, 0.5, 0, 0): 0.3,
    (2, 1.5, 0, 0): 0.05,
    (0, 0, 0.05, 0): 1.0,
    (0, 0, 0.25, 0): 1.0,
    (0.2, 0, 0.1, 0.04): 0.5,
}
# Noise in proportion to y, noise in proportion to the largest y, an unknown factor common to all y; the prior weight.
NOISES = {
    (3e-4, 1e-6, 0): 3.0,
    (0.01, 1e-4, 0): 1.0,
    (0.05, 1e-4, 0): 1.5,
    (0.15, 1e-3, 0): 0.5,
    (0.003, 0.003, 0): 0.3,
    (0.03, 0.03, 0): 0.1,
    (0.6, 0.03, 0): 0.03,
    (0.02, 1e-3, 3): 1e-3,
}


@dataclass(frozen=True, eq=False)
class Reshaping:
    """The hypotheses about one anchor that the pairs leave standing."""

    anchor: Anchor
    coefficients: Floats  # (h, f), of which the first 2d are a further move
    log_masses: Floats  # (h,)
    log_evidences: Floats  # (h,), with the prior
    held_out: Floats  # (h, n), the log predictive density of each pair given the others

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
        tilts = self.coefficients @ _features(self.anchor, points).T
        return self.anchor.density.logpdf(points) + log_sum_exp(tilts + offsets[:, None])


def reshape(anchor: Anchor, pairs: Pairs, freedoms: dict[float, float], exact: bool, log_prior: float) -> Reshaping:
    """Weighs every shape, noise and freedom of the move. Unless `exact`, the anchor's shape is taken as only rough."""
    probes, count = Probes.around(anchor.density), len(pairs.y)
    everywhere = np.vstack([pairs.x, probes.points])
    features, at_probes = np.split(_features(anchor, everywhere), [count])
    logs, probe_logs = np.split(anchor.density.logpdf(everywhere), [count])
    probe_logs += np.log(probes.volumes)
    probe_logs -= log_sum_exp(probe_logs)
    variances, noises, log_priors = _hypotheses(anchor, pairs, freedoms, exact)
    prior_mean = np.append(-anchor.move, np.zeros(features.shape[1] - len(anchor.move)))

    def evaluated(coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        tilted = probe_logs + coefficients @ at_probes.T
        log_masses = log_sum_exp(tilted, axis=1)
        return logs + coefficients @ features.T - log_masses[:, None], log_masses, np.exp(tilted - log_masses[:, None])

    coefficients = np.zeros_like(variances)
    for remaining in reversed(range(_ROUNDS)):
        fitted, _, masses = evaluated(coefficients)
        above_floor = np.exp(fitted - np.logaddexp(fitted, pairs.log_floor))
        slopes = (features - (masses @ at_probes)[:, None]) * above_floor[:, :, None]
        surprises = pairs.misfit(fitted) + np.matvec(slopes, coefficients - prior_mean)
        covariances = (slopes * variances[:, None]) @ slopes.mT + noises
        covariances *= 1 + 1e-11 * np.eye(count)
        precisions = np.linalg.inv(covariances)
        duals = np.matvec(precisions, surprises)
        step = prior_mean + variances * np.vecmat(duals, slopes) - coefficients
        reach = np.sqrt(np.vecdot(masses, (step @ at_probes.T - np.vecdot(step, masses @ at_probes)[:, None]) ** 2))
        coefficients = coefficients + step / np.maximum(1, reach)[:, None]
        log_evidences = log_priors - 0.5 * (np.vecdot(duals, surprises) + np.linalg.slogdet(covariances)[1])
        # What the linear step promised and the true curve does not deliver counts against a hypothesis.
        if remaining:
            alive = log_evidences > log_evidences.max() - 2 * _NEGLIGIBLE - count * (remaining == _ROUNDS - 1)
            coefficients, variances, noises, log_priors = (
                values[alive] for values in (coefficients, variances, noises, log_priors)
            )
    fitted, log_masses, _ = evaluated(coefficients)
    shortfall = pairs.misfit(fitted) - np.matvec(noises, duals)
    log_evidences -= 0.5 * np.sum(shortfall**2 / (np.diagonal(noises, axis1=1, axis2=2) + 0.02**2), axis=1)
    sharpness = np.diagonal(precisions, axis1=1, axis2=2)
    held_out = 0.5 * (np.log(sharpness) - duals**2 / sharpness - LOG_2PI)
    return Reshaping(anchor, coefficients, log_masses, log_evidences + log_prior, held_out)


def _hypotheses(
    anchor: Anchor, pairs: Pairs, freedoms: dict[float, float], exact: bool
) -> tuple[Floats, Floats, Floats]:
    """The prior variances (h, f), noise covariances (h, n, n) and log prior weights (h,)."""
    shapes = {shape: weight for shape, weight in SHAPES.items() if exact or any(shape)}
    per_family = 2 * len(_waves(anchor.density.width)[0])
    rarity = np.exp(np.log(pairs.y.max()) - pairs.levels)
    variances, noises, weights = [], [], []
    for freedom, shape, noise in product(freedoms, shapes, NOISES):
        variances.append(np.repeat([freedom, *shape], [len(anchor.move)] + [per_family] * len(shape)) ** 2)
        relative, absolute, common = noise
        noises.append(np.diag(relative**2 + np.minimum(absolute * rarity, 3) ** 2) + common**2)
        weights.append(freedoms[freedom] * shapes[shape] * NOISES[noise])
    return np.array(variances), np.array(noises), np.log(np.array(weights) / sum(weights))


def _features(anchor: Anchor, points: Floats) -> Floats:
    """Changes to the log density at `points` (n, d), (n, f): the move, smooth tilts, then smooth flows of mass.

    A flow v changes the log density by -(v . gradient + divergence of v).
    """
    width = points.shape[1]
    of_move = anchor.log_slopes(points)
    standard = anchor.standardised(points)
    drawn_in, slopes = 3 * np.arcsinh(standard / 3), 1 / np.hypot(1, standard / 3)
    downhill = of_move[:, :width] * np.exp(anchor.move[width:])
    frequencies, directions = _waves(width)
    tilts, flows = [], []
    for length in _LENGTHS:
        scaled = frequencies / (length * np.sqrt(width))
        phases = drawn_in @ scaled.T
        cosines, sines = np.cos(phases), np.sin(phases)
        along, spreading = downhill @ directions.T, slopes @ (scaled * directions).T
        tilts += [cosines, sines]
        flows += [along * cosines + spreading * sines, along * sines - spreading * cosines]
    return np.hstack([of_move, np.hstack(tilts + flows) / np.sqrt(len(frequencies))])


@cache
def _waves(width: int) -> tuple[Floats, Floats]:
    """Fourier features of a squared-exponential kernel: their frequencies (m, d), and a direction of flow for each."""
    if width == 1:
        return ndtri(0.5 + (np.arange(12)[:, None] + 0.5) / 24), np.ones((12, 1))
    frequencies, directions = np.random.default_rng(0).normal(size=(2, 32, width))
    return frequencies, directions / np.linalg.norm(directions, axis=1, keepdims=True)
