"""The ways in which rows move a mixture: as a whole, by a smooth re-weighting, along one column, and term by term."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from denshare.density import Floats
from denshare.target.joint.frame import Fits, Frame, inverse, inverse_and_volume, outer

_PRIOR_DEGREES = 3  # Student priors: most columns differ little between populations, and a few differ a lot
_TILT_DAMPING = 0.7
_LEAST_WEIGHT = 1e-9
_ROUNDS = 4


@dataclass(frozen=True)
class Strength:
    """How many rows the prior is worth: for the weights together, for each term's mean, and for its covariance."""

    weights: float
    mean: float
    covariance: float


def aligned(frame: Frame, prior: Fits, shift_sd: float, log_scale_sd: float, *, from_moments: bool = False) -> Fits:
    """`prior` shifted and scaled, column by column, to its most probable place. `shift_sd` is in its own spreads.

    A row x is a standardised draw `slope * x - offset` from the prior, so that each EM round is one Newton step on
    a concave function. `from_moments` starts at the rows' mean and spread, which finds a distant target.
    """
    middle, covariance = prior.moments()
    spread = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
    means = (prior.means - middle[:, None]) / spread[:, None]
    covariances = prior.covariances / outer(spread, spread)[:, None]
    precisions, identity = inverse(covariances), np.eye(frame.width)
    pulls = np.matvec(precisions, means)

    def placed(blur: Floats | float = 0.0) -> Fits:
        scaled = frame.floored((covariances + blur) / outer(slope, slope)[:, None])
        return Fits(prior.weights, (means + offset[:, None]) / slope[:, None], scaled)

    # The frame is standardised on the rows, so they have mean 0 and spread 1 in it.
    slope, offset = (np.ones_like(spread), np.zeros_like(spread)) if from_moments else (1 / spread, middle / spread)
    for step in range(5):
        sums = frame.expect(placed(), rounds_left=_ROUNDS + 4 - step)
        count = sums.counts.sum(axis=1, keepdims=True)
        shift, log_scale = offset - slope * middle, np.log(slope * spread)
        shift_pull, scale_pull = _student_precision(shift, shift_sd), _student_precision(log_scale, log_scale_sd)

        by_slope = (precisions * sums.seconds).sum(axis=1)
        mixed = -(sums.firsts[..., None] * precisions).sum(axis=1)
        by_offset = (sums.counts[..., None, None] * precisions).sum(axis=1)
        slope_gradient = (sums.firsts * pulls).sum(axis=1) - np.matvec(by_slope, slope) - np.matvec(mixed, offset)
        slope_gradient += (count - scale_pull * log_scale) / slope + shift_pull * shift * middle
        offset_gradient = -(sums.counts[..., None] * pulls).sum(axis=1) - np.matvec(mixed.mT, slope)
        offset_gradient -= np.matvec(by_offset, offset) + shift_pull * shift

        by_slope += identity * ((count + scale_pull) / slope**2 + shift_pull * middle**2)[:, None]
        mixed -= identity * (shift_pull * middle)[:, None]
        by_offset += identity * shift_pull[:, None]
        curvature = np.block([[by_slope, mixed], [mixed.mT, by_offset]]) * (1 + 1e-9 * np.eye(2 * frame.width))
        gradient = np.concatenate([slope_gradient, offset_gradient], axis=1)
        slope_step, offset_step = np.split(np.linalg.solve(curvature, gradient[..., None])[..., 0], 2, axis=1)
        length = 1 / np.maximum(1, 2 * np.abs(slope_step / slope).max(axis=1, keepdims=True))
        slope, offset = slope + length * slope_step, offset + length * offset_step
    # What is still unknown about the shift widens the prediction.
    return placed(blur=inverse(by_offset + identity)[:, None])


def tilted(frame: Frame, prior: Fits, mean_strength: float, covariance_strength: float) -> Fits:
    """`prior` times a Gaussian bump that draws its moments towards the rows'.

    This is what selecting a subpopulation does: modes gain or lose weight, while ridges and edges stay in place.
    """
    count, row_mean, row_covariance = frame.moments
    prior_mean, prior_covariance = prior.moments()
    goal = prior_mean + (count / (count + mean_strength))[:, None] * (row_mean - prior_mean)
    about_goal = row_covariance + outer(row_mean - goal, row_mean - goal)
    trust = (count / (count + covariance_strength))[:, None, None]
    goal_precision = inverse(frame.floored(trust * about_goal + (1 - trust) * prior_covariance))

    precisions, volumes = inverse_and_volume(prior.covariances)
    log_weights, offsets = np.log(prior.weights) - 0.5 * volumes, prior.means - goal[:, None]
    fits, slope, bend = prior, np.zeros_like(goal), np.zeros_like(goal_precision)
    for _ in range(3):
        mean, covariance = fits.moments()
        precision = inverse(frame.floored(covariance))
        slope = slope + _TILT_DAMPING * np.matvec(precision, goal - mean)
        # A bump that bent upwards could make a broad term's mass infinite.
        values, vectors = np.linalg.eigh(bend + _TILT_DAMPING * (goal_precision - precision))
        bend = (vectors * np.maximum(values, 0)[:, None]) @ vectors.mT

        covariances, narrowness = inverse_and_volume(precisions + bend[:, None])
        gradients = slope[:, None] - np.matvec(bend[:, None], offsets)  # of the bump's logarithm, at each term's mean
        moves = np.matvec(covariances, gradients)
        heights = np.vecdot(slope[:, None] + gradients, offsets) + np.vecdot(gradients, moves)
        logs = log_weights + 0.5 * (heights - narrowness)
        fits = Fits(softmax(logs, axis=1) + _LEAST_WEIGHT, prior.means + moves, frame.floored(covariances))
    return fits


def with_marginal(frame: Frame, prior: Fits, column: int, marginal: Fits) -> Fits:
    """`marginal` for one column, and for the others what `prior` says given that one.

    Each new term pairs a term of the marginal with the regression line of a term of the prior.
    """
    means, covariances = prior.means[:, None], prior.covariances[:, None]
    variances = covariances[..., column, column]
    gaps, new_variances = marginal.means - means[..., column], marginal.covariances[..., 0]
    spreads = variances + new_variances
    affinities = np.log(prior.weights[:, None]) - 0.5 * (gaps**2 / spreads + np.log(spreads))
    weights = marginal.weights[..., None] * softmax(affinities, axis=-1) + _LEAST_WEIGHT
    slopes = covariances[..., column] / variances[..., None]
    paired = (
        weights,
        means + slopes * gaps[..., None],
        frame.floored(covariances + outer(slopes, slopes) * (new_variances - variances)[..., None, None]),
    )
    return Fits(*(array.reshape(len(array), -1, *array.shape[3:]) for array in paired))


def refitted(
    frame: Frame, prior: Fits, strength: Strength, *, start: Fits | None = None, rounds: int = _ROUNDS
) -> Fits:
    """EM on every weight, mean and covariance, each held to `prior` by its conjugate prior."""
    fits = start or prior
    for left in reversed(range(rounds)):
        sums = frame.expect(fits, rounds_left=left)
        for_mean, for_covariance = strength.mean + sums.counts, strength.covariance + sums.counts
        weights = strength.weights * prior.weights + sums.counts
        means = (strength.mean * prior.means + sums.firsts) / for_mean[..., None]
        moves = means - prior.means
        scatter = strength.covariance * prior.covariances + sums.scatter(means) + strength.mean * outer(moves, moves)
        covariances = frame.floored(scatter / for_covariance[..., None, None])
        fits = Fits(weights / weights.sum(axis=1, keepdims=True), means, covariances)
    # A term's mean and covariance are estimates, so a new row falls more widely than the fitted term says.
    doubt = (1 + 1 / for_mean) * (1 + (frame.width + 1) / (2 * for_covariance))
    return Fits(fits.weights, fits.means, fits.covariances * doubt[..., None, None])


def _student_precision(value: Floats, scale: float) -> Floats:
    """The precision of the normal prior that pulls on `value` as hard as a Student prior does."""
    return (_PRIOR_DEGREES + 1) / (_PRIOR_DEGREES * scale**2 + value**2)
