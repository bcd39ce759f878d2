"""How the frames of groups borrow from each other.

Above a high floor a group's middle, spread and skew trade off closely, so the three are found together. All are in
units of how much they usually vary among groups.
"""

import numpy as np
from scipy.linalg import block_diag, eigh, helmert
from scipy.special import softmax

from denshare.density import Floats

_SMOOTH_SHARES = 0.0, 0.8, 0.97  # of how groups differ, that may follow their axes
_SIZES = np.geomspace(1e-2, [1e2, 8, 1], 25).T  # of that variation, for each figure
_LEAST_NOISE = 1e-8  # groups of very unlike spreads would leave a singular matrix


def borrowed(figures: Floats, covariances: Floats, loadings: Floats) -> tuple[Floats, Floats]:
    """The posterior means (groups, 3) and covariances (groups, 3, 3). The `loadings` (groups, few) are smooth."""
    count, each = len(figures), np.arange(len(figures))
    noise = np.einsum("gij,gh->igjh", covariances + _LEAST_NOISE * np.eye(3), np.eye(count)).reshape(3 * count, -1)
    # The mean over the groups has no prior, so only their differences are shrunk.
    differences, smooth = np.kron(np.eye(3), helmert(count)), helmert(count) @ loadings
    seen, blur = differences @ figures.T.ravel(), differences @ noise @ differences.T
    kernels = np.array([share * smooth @ smooth.T + (1 - share) * np.eye(count - 1) for share in _SMOOTH_SHARES])
    priors = kernels[[0, 0, 0]]
    for at in (2, 1, 0):  # how each figure varies, given what the other two show
        own, priors[at] = slice(at * (count - 1), (at + 1) * (count - 1)), 0
        precision = np.linalg.inv(blur + block_diag(*priors))[own]
        own_blur = np.linalg.inv(precision[:, own])
        priors[at] = _variation(own_blur @ precision @ seen, own_blur, kernels, _SIZES[at])
    gain = np.linalg.solve(blur + block_diag(*priors), differences @ noise).T
    left = (noise - gain @ differences @ noise).reshape(3, count, 3, count)
    return figures - (gain @ seen).reshape(3, count).T, left[:, each, :, each]


def _variation(seen: Floats, noise: Floats, kernels: Floats, sizes: Floats) -> Floats:
    """The covariance of what was `seen` through `noise`: the `kernels` at all `sizes`, averaged by the evidence."""
    spectra, bases = map(np.array, zip(*(eigh(kernel, noise) for kernel in kernels), strict=True))
    kept = 1 / (1 + spectra.clip(0)[:, None] * sizes[:, None] ** 2)
    evidence = (np.log(kept) - kept * (seen @ bases)[:, None] ** 2).sum(axis=2) - np.log(sizes) ** 2
    weights = softmax(evidence / 2, axis=None)
    return np.tensordot(weights.sum(axis=1) * np.exp(weights.sum(axis=0) @ np.log(sizes**2)), kernels, 1)
