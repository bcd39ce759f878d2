"""One law as a density: narrow terms along its smooth part, and a mass at each atom and each bound that it passes."""

import numpy as np
from scipy.special import ndtr

from denshare.density.folding import Box
from denshare.density.laws import Laws, scores_of
from denshare.density.masses import peak_deviations, point
from denshare.density.mixture import Part
from denshare.density.terms import Floats, Terms
from denshare.density.warp import Warp

_SCORES = np.linspace(-5.2, 5.2, 209)
_TERM_WIDTH = 0.65  # of the step between two terms
_BY_HEIGHT = 0.4  # how much a nat of change in the density counts towards that step, beside a score and a spread
_ROUNDS = 30


def box_under(warp: Warp, bounds: tuple[float | None, float | None]) -> Box:
    """A law has a warp only if its column is never negative."""
    low, high = bounds
    return Box.from_ends([(0 if low is None and warp.scale else low, high)])


def laid_out(
    quantiles: Floats, scores: Floats, warp: Warp, box: Box, step: float | None, terms: int, least_mass: float = 1e-4
) -> list[Part]:
    """The smooth part of the law through these points, in so many `terms`, and then its masses."""
    law, ends = Laws.through([warp.forward(quantiles)], [scores]), np.concatenate([box.low, box.high])
    atoms = np.union1d(quantiles[1:][np.diff(quantiles) == 0].clip(*ends), ends[np.isfinite(ends)])
    feet = law.shares_below(warp.forward(atoms), 0, "left") * (atoms > ends[0])
    tops = np.where(atoms < ends[1], law.shares_below(warp.forward(atoms), 0), 1)
    masses = {atom: share for atom, share in zip(atoms.tolist(), tops - feet, strict=True) if share > least_mass}

    edges = np.union1d(law.at(_SCORES), law.values[0][np.abs(law.scores[0]) < _SCORES[-1]])
    edges = np.unique(edges.clip(*warp.forward(ends)))
    shares = (law.shares_below(edges[1:], 0, "left") - law.shares_below(edges[:-1], 0)).clip(0)
    middle, far = warp.inverse(edges[[len(edges) // 2, -1]])
    deviation = peak_deviations(np.array([step or 0]), np.array([middle]), np.array([far - middle]) / 10)
    peaks = [point((atom,), deviation).with_mass(share) for atom, share in masses.items()]
    if shares.sum() < 1e-9:
        return peaks
    smooth = _terms_along(edges, shares / shares.sum(), warp, box, terms)
    return [smooth.with_mass(max(1 - sum(masses.values()), 1e-12)), *peaks]


def shares_of_terms(part: Part, box: Box, values: Floats) -> Floats:
    """The share of each term of one column below each of `values`, once it is folded at the bounds."""
    return _below(part.terms, box.warped(part.warps), part.warps[0].forward(values))


def _below(terms: Terms, box: Box, values: Floats) -> Floats:
    shares = ndtr((values - terms.means) / terms.deviations)
    if np.isfinite(box.low[0]):
        shares -= ndtr((2 * box.low - values - terms.means) / terms.deviations)
    if np.isfinite(box.high[0]):
        shares += ndtr((values + terms.means - 2 * box.high) / terms.deviations)
    return np.asarray(shares)


def _terms_along(edges: Floats, shares: Floats, warp: Warp, box: Box, count: int) -> Part:
    """They lie closest where the density changes fastest. Their weights maximise the likelihood of the `shares`."""
    scores = scores_of(np.append(0, shares.cumsum())).clip(_SCORES[0], _SCORES[-1])
    low, median, high = np.interp([-1.5, 0, 1.5], scores, edges)
    lengths = scores + 3 * np.arcsinh((edges - median) / (high - low))

    def spaced(lengths: Floats, edges: Floats, count: int) -> Floats:
        return np.unique(np.interp(np.linspace(lengths[0], lengths[-1], count + 1), lengths, edges))

    def between(cuts: Floats) -> Floats:
        return np.asarray(np.diff(ndtr(np.interp(cuts, edges, scores))).clip(0) + 1e-12)

    fine = spaced(lengths, edges, 4 * count)
    changes = np.abs(np.gradient(np.log(between(fine) / np.diff(fine)))) * (between(fine) > 1e-5)
    cuts = spaced(np.interp(fine, edges, lengths) + np.append(0, _BY_HEIGHT * changes.cumsum()), fine, count)
    variances = (_TERM_WIDTH * np.diff(cuts)) ** 2
    terms = Terms(between(cuts), (cuts[1:] / 2 + cuts[:-1] / 2)[:, None], variances[:, None, None])

    bins = np.interp(np.arange(2 * len(cuts) - 1) / 2, np.arange(len(cuts)), cuts)
    of_terms, goal, weights = np.diff(_below(terms, box.warped([warp]), bins)).clip(0), between(bins), terms.weights
    for _ in range(_ROUNDS):
        weights = weights * (of_terms @ (goal / (weights @ of_terms + 1e-300)))
    return Part((warp,), terms.with_weights(weights + 1e-300))
