"""Where each group's healthy part lies: a middle, a spread and a skew that carry one shared shape to it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from denshare.density import Floats, Warp
from denshare.limits import MIN_SPREAD
from denshare.source.cells.regression import Fit
from denshare.source.healthy.mixture import bent, unbent

_BULK_SCORE = 0.8  # ill people move the quantiles within it little
_SMOOTH_SHARES = 0.0, 0.8, 0.97  # of how groups differ, that may follow their axes
_SIZES = np.geomspace(1e-2, 1e2, 25)  # of that variation, over its usual size


@dataclass(frozen=True, eq=False)
class Frames:
    """For each group a middle, a log spread and a skew, (groups, 3), of values under `warp`."""

    warp: Warp
    figures: Floats

    @classmethod
    def of(cls, fit: Fit) -> Self:
        """From the law of all rows, ill and healthy. A power-normal law needs the logarithm, unless zeros are many."""
        bins = fit.log.bins
        below = np.cumulative_sum(fit.shares - bins.in_masses(fit.shares), axis=1, include_initial=True)
        below /= below[:, -1:]
        # Only what lies inside any floor or ceiling shows a spread.
        first, last = below[:, bins.seen].T[..., None]
        levels = (first + (last - first) * ndtr(_BULK_SCORE * np.array([-1, 0, 1]))).clip(1e-9, 1 - 1e-9)
        values, scores = (
            np.array([np.interp(*own, bins.edges) for own in zip(levels, below, strict=True)]),
            ndtri(levels),
        )
        scale = max(values[:, 0].min(), values[:, 1].min() / 8, values.max() / 1e6) / 32
        warp = Warp(0, float(scale)) if bins.survey.is_nonnegative and scale > MIN_SPREAD else Warp()
        low, middle, high = warp.forward(values).T
        spreads = (high - low) / (np.ptp(scores, axis=1) + 1e-9)
        spreads = np.maximum(spreads, 1e-3 * np.max(high - low) + 1e-12 * np.abs(middle) + 1e-60)
        return cls(warp, np.column_stack([middle - spreads * scores[:, 1], np.log(spreads), np.zeros_like(middle)]))

    @property
    def spreads(self) -> Floats:
        return np.exp(self.figures[:, [1]])

    @property
    def units(self) -> Floats:
        """Of a move in each figure. The middles move in spreads."""
        return np.pad(self.spreads, [(0, 0), (0, 2)], constant_values=1)

    def standard(self, values: Floats) -> Floats:
        return bent((self.warp.forward(values) - self.figures[:, [0]]) / self.spreads, self.figures[:, [2]])

    def values(self, standard: Floats) -> Floats:
        return self.warp.inverse(self.figures[:, [0]] + self.spreads * unbent(standard, self.figures[:, [2]]))

    def moved(self, moves: Floats) -> Self:
        return replace(self, figures=self.figures + moves * self.units)


def borrowed(figures: Floats, variances: Floats, loadings: Floats, usual: float) -> tuple[Floats, Floats]:
    """The posterior means and variances of one figure in each group, which tends to vary by `usual` among them.

    How much it varies, and how far along the `loadings` (groups, few), is averaged over by the evidence.
    """
    noises, smooth = np.sqrt(variances), loadings @ loadings.T
    kernels = np.array([share * smooth + (1 - share) * np.eye(len(smooth)) for share in _SMOOTH_SHARES])
    # The mean over the groups has no prior, so only the directions across it are shrunk.
    across = np.linalg.qr((1 / noises)[:, None], mode="complete")[0][:, 1:]
    spectra, turns = np.linalg.eigh(across.T @ (kernels / np.outer(noises, noises)) @ across)
    bases = across @ turns
    seen = (figures / noises @ bases)[:, None]
    kept = 1 / (1 + spectra.clip(0)[:, None] * (usual * _SIZES[:, None]) ** 2)
    weights = softmax((np.log(kept) - kept * seen**2).sum(axis=2) - np.log(_SIZES) ** 2, axis=None) ** 0.5
    weights, noise_found = weights[..., None] / weights.sum(), (kept * seen) @ bases.mT
    mean = (weights * noise_found).sum(axis=(0, 1))
    left = (weights * (1 - kept @ bases.mT**2 + (noise_found - mean) ** 2)).sum(axis=(0, 1))
    return figures - noises * mean, variances * left
