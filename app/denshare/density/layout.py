"""A law of `Centiles` as a density: narrow terms along its curve, and a mass at each bound that the curve passes."""

import numpy as np
from scipy.special import ndtr

from denshare.density.centiles import SCORES, Centiles
from denshare.density.folding import Box
from denshare.density.masses import peak_deviations, point
from denshare.density.mixture import Part
from denshare.density.terms import Terms
from denshare.density.warp import Warp

_TERM_WIDTH = 0.8  # of the step between two terms


def box_under(warp: Warp, bounds: tuple[float | None, float | None]) -> Box:
    """A curve has a warp only if its column is never negative."""
    low, high = bounds
    return Box.from_ends([(0 if low is None and warp.scale else low, high)])


def laid_out(
    curve: Centiles, warp: Warp, box: Box, step: float | None, least_mass: float, places: slice = slice(None)
) -> list[Part]:
    """The smooth part of one law, then its masses. It has a term at those `places` of its table."""
    scores, means, ends = SCORES[places], curve.table[0, places], np.concatenate([box.low, box.high])
    width = _TERM_WIDTH * (scores[1] - scores[0])
    weights = np.exp(-(scores**2) / (1 - width**2) / 2)
    terms = Terms(weights, means[:, None], ((np.gradient(means, scores) * width) ** 2)[:, None, None])
    inside = (means > warp.forward(ends[:1])) & (means < warp.forward(ends[1:]))
    smooth = Part((warp,), terms.take(inside) if inside.any() else terms)

    below, above = ndtr(curve.scores_of(warp.forward(ends), 0) * [1, -1])
    masses = {float(end): share for end, share in zip(ends, (below, above), strict=True) if share > least_mass}
    middle, far = warp.inverse(curve.at(np.array([0.0, 3]))).clip(box.low, box.high).T
    deviation = peak_deviations(np.array([step or 0]), middle, far - middle)
    peaks = [point((end,), deviation).with_mass(share) for end, share in masses.items()]
    return [smooth.with_mass(max(1 - sum(masses.values()), 1e-12)), *peaks]
