"""The mu-regularised ball on rows: kernels at some of them supply what a share of the aligned center lacks."""

import numpy as np

from denshare.density import Terms
from denshare.solver.correction import correction_weights
from denshare.target.joint.frame import Candidate, Fits, Frame

# Tuned; benchmarks/ball.py measures a change.
_MOST_KERNELS = 40
_MOST_ROWS = 25_000
_BANDWIDTH = 0.8  # of Silverman's


def corrected_candidate(frame: Frame, center: Fits, share: float) -> Candidate:
    """`share` of the `center`, then the kernels. Each fold solves its own ball, so the held-out scores are fair."""
    places = np.unique(np.linspace(0, frame.size - 1, _MOST_KERNELS).round().astype(int))
    smoothing = _BANDWIDTH**2 * (4 / (frame.width + 2) / len(places)) ** (2 / (frame.width + 4))
    covariance = frame.moments[2][-1]
    kernels = Terms.kernels(frame.points[places], frame.floored(smoothing * (covariance + 0.1 * np.eye(frame.width))))

    # A kernel's value is its mean over the rows, but for the row that it sits on.
    rows = np.arange(0, frame.size, 1 + frame.size // _MOST_ROWS)
    heights, others = np.exp(kernels.log_terms(frame.points[rows])), places[:, None] != rows
    values = frame.training[:, rows] @ (heights * others).T / (frame.training[:, rows] @ others.T)
    gram, weights = kernels.overlaps(kernels), np.zeros_like(values)
    for fold, seen in enumerate(frame.training[:, places] > 0):
        of_center = center.weights[fold] @ center.terms(fold).overlaps(kernels)
        weights[fold, seen] = correction_weights(gram[seen][:, seen], values[fold, seen], of_center[seen], share)

    correction = Fits.repeated(kernels, len(weights))
    both = Fits(
        np.hstack([share * center.weights, (1 - share) * weights]),
        np.hstack([center.means, correction.means]),
        np.hstack([center.covariances, correction.covariances]),
    )
    return frame.candidate(both)
