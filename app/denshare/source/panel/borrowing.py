"""Groups borrow from each other, and neighbouring bands most of all.

Across the groups, a figure is a Gaussian process seen through noise. How much it varies, and how smoothly, is averaged
over by the evidence, so a real difference between groups stays and mere noise goes.
"""

from functools import reduce

import numpy as np
from scipy.special import softmax

from denshare.data.groups import Axis, Groups
from denshare.density import Floats

_REACHES = (0.02, 0.3, 1.0)  # of an axis's whole span
_CATEGORIES_ALIKE = (0.5, 0.95)
_SIZES = np.geomspace(1e-2, 1e2, 25)  # of the variation, over its usual size


def kernels_of(groups: Groups) -> Floats:
    """The ways in which groups may be alike, (ways, groups, groups)."""
    ways = [
        reduce(
            lambda one, other: np.asarray(np.kron(one, other)),
            [np.eye(1), *(_kernel(axis, reach, alike) for axis in groups.axes)],
        )
        for reach in _REACHES
        for alike in _CATEGORIES_ALIKE
    ]
    return np.unique(ways, axis=0)


def borrowed(figures: Floats, variances: Floats, kernels: Floats, usual: Floats) -> tuple[Floats, Floats]:
    """The posterior means and variances of `figures` (groups, k), each of which tends to vary by its `usual` (k,).

    Their noise has the `variances` (groups, k), whose columns must be about proportional.
    """
    noises = np.sqrt(variances / variances.mean(axis=0)).mean(axis=1)
    level = np.sqrt(variances.mean(axis=0))
    whitened = figures / noises[:, None] / level
    # The mean over the groups has no prior, so only the directions across it are shrunk.
    across = np.linalg.qr((1 / noises)[:, None], mode="complete")[0][:, 1:]
    spectra, turns = np.linalg.eigh(across.T @ (kernels / np.outer(noises, noises)) @ across)
    bases = across @ turns  # (ways, groups, groups - 1)
    seen = bases.mT @ whitened  # (ways, groups - 1, k)
    kept = 1 / (1 + np.maximum(spectra, 0)[:, None, :, None] * ((_SIZES[:, None] * usual / level) ** 2)[:, None])
    evidence = (np.log(kept) - kept * seen[:, None] ** 2).sum(axis=2) / 2 - np.log(_SIZES[:, None]) ** 2 / 2
    weights = softmax(evidence, axis=(0, 1))[:, :, None]  # (ways, sizes, 1, k)
    noise_found = bases[:, None] @ (kept * seen[:, None])  # (ways, sizes, groups, k)
    mean = (weights * noise_found).sum(axis=(0, 1))
    variance = (weights * (1 - bases[:, None] ** 2 @ kept + (noise_found - mean) ** 2)).sum(axis=(0, 1))
    scale = noises[:, None] * level
    return figures - scale * mean, scale**2 * variance


def _kernel(axis: Axis, reach: float, alike: float) -> Floats:
    if axis.categories:
        return alike + (1 - alike) * np.eye(len(axis.categories))
    places = np.linspace(0, 1, len(axis.levels))
    distances = np.sqrt(3) * np.abs(places[:, None] - places) / reach
    return np.asarray((1 + distances) * np.exp(-distances))  # Matern 3/2
