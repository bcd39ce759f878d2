"""A Gaussian mixture through (x, density) pairs, grown one term at a time for as long as the pairs support it.

It matches square roots of densities, which gives the tails a say and takes zeros in its stride.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from denshare.density import Box, Floats, Indices, Terms, Warp
from denshare.limits import MAX_MAGNITUDE, MIN_SPREAD
from denshare.solver.curve.coordinates import coordinate_count, log_slopes, stepped
from denshare.solver.least_squares import descend

_MAX_PAIRS = 2500
_USUAL_IMAGES, _MAX_IMAGES = 6000, 30_000
_MAX_TERMS = 16
_MAX_COORDINATES = 280
_CLOSE_ENOUGH = 1e-6  # of the squared error, relative to the squares themselves
_PATIENCE = 3
_NEIGHBOURS = 12
_SEED = 0x9E3779B97F4A7C15  # not one that a caller draws x with, or the sample would follow x


@dataclass(frozen=True, eq=False)
class CurveFit:
    terms: Terms
    error: float
    """The squared error in root density, as a share of the curve's mass."""
    warps: tuple[Warp, ...]

    @property
    def coordinates(self) -> int:
        return len(self.terms) * coordinate_count(self.terms.width)


def thinned(y: Floats, count: int) -> Indices:
    """The places of at most `count` pairs, favouring those with mass: most of a wide grid says nothing."""
    if len(y) <= count:
        return np.arange(len(y))
    appeal = np.sqrt(y) + 0.3 * np.sqrt(y).mean()
    waits = np.random.default_rng(_SEED).exponential(size=len(y)) / appeal
    return np.sort(np.argpartition(waits, count)[:count])


def first_guess(x: Floats, y: Floats, units: Floats | None = None) -> Terms:
    """One upright term where the pairs are highest. A column that they do not spread over is sized by their height.

    `units` (d,) are the proportions of such columns.
    """
    shares = y / y.sum()
    mean = x[0] + shares @ (x - x[0])
    deviations = np.sqrt(shares @ (x - mean) ** 2)
    flat = deviations <= np.maximum(1e-6 * np.ptp(x, axis=0), MIN_SPREAD)
    if flat.any():
        deviations = np.where(flat, 1.0 if units is None else units, deviations)
        deviations[flat] *= np.exp(-(np.log(y.max()) + np.log(np.sqrt(2 * np.pi) * deviations).sum()) / flat.sum())
    return Terms.kernels(mean[None], np.diag(deviations.clip(10 * MIN_SPREAD, MAX_MAGNITUDE) ** 2))


def fit_mixture(x: Floats, y: Floats, box: Box, mass: float | None = None, most: int = _MAX_TERMS) -> CurveFit:
    """The mixture, folded at `box`, of the size that BIC prefers. Its mass is free unless one is given."""
    objective = _Objective.mirrored(x, y, box, mass)
    guess = first_guess(objective.x, objective.y)
    best = latest = objective.fitted(guess.with_mass(y.max() / np.exp(guess.logpdf(guess.means))[0]))
    size = coordinate_count(x.shape[1])
    most = min(most, _MAX_COORDINATES // size, int(len(objective.y) / (1.5 * size)))
    while len(latest.terms) < min(most, len(best.terms) + _PATIENCE) and best.error > _CLOSE_ENOUGH:
        latest = objective.grown(latest.terms)
        if objective.bic(latest) < objective.bic(best) and objective.pin_down(latest.terms):
            best = latest
    return best


@dataclass(frozen=True, eq=False)
class _Objective:
    """A folded mixture at x is the plain one summed over the `images` of x. Each pair's run begins at `starts`."""

    x: Floats
    y: Floats
    volumes: Floats
    images: Floats
    starts: Indices
    box: Box
    mass: float | None

    @classmethod
    def mirrored(cls, x: Floats, y: Floats, box: Box, mass: float | None) -> "_Objective":
        reach, sample = first_guess(x, y).covariances[0], thinned(y, 100)
        images_each = len(box.images(Terms.kernels(x[sample], reach))[0]) / len(sample)
        # Many bounded columns multiply the images. Rather than overfit a few pairs, spend more time.
        needed = min(50 * coordinate_count(x.shape[1]), _MAX_IMAGES / images_each)
        kept = thinned(y, int(np.clip(_USUAL_IMAGES / images_each, needed, _MAX_PAIRS)))
        images, owners = box.images(Terms.kernels(x[kept], reach))
        present, starts = np.unique(owners, return_index=True)
        x, y = x[kept[present]], y[kept[present]]
        return cls(x, y, pair_volumes((x - x[0]) / np.sqrt(np.diag(reach)), y), images.means, starts, box, mass)

    def fitted(self, terms: Terms, rounds: int = 30) -> CurveFit:
        terms, error = descend(terms, self._residuals, self._jacobian, self._stepped, rounds, tolerance=3e-3)
        return CurveFit(terms, error, (Warp(),) * terms.width)

    def grown(self, terms: Terms) -> CurveFit:
        """The better of two ways to add a term: split the one that fits worst, or put one where most is missing."""
        values = self._values(terms)
        shares = values / np.maximum(values.sum(axis=0), 1e-300)
        errors = self._residuals(terms)[:-1]
        worst, missing = np.argmax(shares @ errors**2), np.argmin(errors)
        nearest = np.argmax(terms.log_terms(self.x[[missing]]))
        covariance = terms.covariances[nearest] * 0.4 ** (2 / terms.width)
        bump = Terms.kernels(self.x[[missing]], covariance)
        height = max(self.y[missing] - values[:, missing].sum(), 1e-6 * self.y.max())
        bump = bump.with_mass(height / np.exp(bump.logpdf(bump.means))[0])
        trials = (self.fitted(start, rounds=6) for start in (_split(terms, int(worst)), Terms.joined([terms, bump])))
        return self.fitted(min(trials, key=lambda fit: fit.error).terms)

    def bic(self, fit: CurveFit) -> float:
        count = len(self.y)
        return float(count * np.log(max(fit.error, _CLOSE_ENOUGH / 10)) + fit.coordinates * np.log(count))

    def pin_down(self, terms: Terms) -> bool:
        """Whether no term of any weight hides between the pairs, or sits on a single one."""
        values = self._values(terms)[terms.weights > 1e-4 * terms.mass] * self.volumes
        return bool(np.all(values.sum(axis=1) > 2 * values.max(axis=1)))

    def _values(self, terms: Terms) -> Floats:
        return terms.weights[:, None] * self._by_pair(np.exp(terms.log_terms(self.images)))

    def _by_pair(self, by_image: Floats) -> Floats:
        return by_image if len(self.images) == len(self.y) else np.add.reduceat(by_image, self.starts, axis=-1)

    def _residuals(self, terms: Terms) -> Floats:
        """One per pair, and a last one for the mass."""
        errors = (np.sqrt(self._values(terms).sum(axis=0)) - np.sqrt(self.y)) * np.sqrt(self.volumes)
        return np.append(errors, np.log(terms.mass / self.mass) if self.mass else 0)

    def _jacobian(self, terms: Terms) -> Floats:
        values = terms.weights[:, None] * np.exp(terms.log_terms(self.images))
        slopes = self._by_pair(log_slopes(terms, self.images) * values[:, None])
        slopes *= np.sqrt(self.volumes) / (2 * np.sqrt(np.maximum(self._by_pair(values.sum(axis=0)), 1e-300)))
        of_mass = np.zeros_like(slopes[..., :1])
        of_mass[:, 0, 0] = terms.weights / terms.mass if self.mass else 0
        return np.concatenate([slopes, of_mass], axis=2).reshape(-1, len(self.y) + 1).T

    def _stepped(self, terms: Terms, step: Floats) -> Terms:
        return self.box.fold_terms(stepped(terms, step))


def pair_volumes(x: Floats, y: Floats) -> Floats:
    """About how much room each pair stands for, scaled so that y sums to 1. Crowded pairs would drown the tails."""
    sites, owners, repeats = np.unique(x, axis=0, return_inverse=True, return_counts=True)
    if len(sites) <= _NEIGHBOURS:
        return np.full(len(y), 1 / y.sum())
    distances = KDTree(sites).query(sites, k=[_NEIGHBOURS + 1])[0][:, 0]
    volumes = ((distances / np.median(distances)).clip(1e-3, 1e4) ** x.shape[1] / repeats)[owners]
    # No lone pair, whose room is a poor guess, may stand for a large share of the mass.
    volumes /= np.maximum(1, volumes * y / (10 * np.mean(volumes * y)))
    scaled: Floats = volumes / (volumes @ y)
    return scaled


def _split(terms: Terms, which: int) -> Terms:
    """Replaces a term by two along its longest axis, with the same mean and covariance between them."""
    deviations = terms.deviations[which]
    variances, axes = np.linalg.eigh(terms.covariances[which] / np.outer(deviations, deviations))
    offset = 0.5 * np.sqrt(variances[-1]) * axes[:, -1] * deviations
    halves = Terms.kernels(terms.means[which] + [offset, -offset], terms.covariances[which] - np.outer(offset, offset))
    return Terms.joined([terms.take(np.arange(len(terms)) != which), halves.with_mass(terms.weights[which])])
