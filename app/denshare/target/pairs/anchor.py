"""The shift and scale per column that bring a density close to the target's pairs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from denshare.density import Box, Density, Floats, Part
from denshare.density.warp import unwarped
from denshare.solver.least_squares import descend

_FLOOR = 1e-3  # of the largest y
_NUDGE = 1e-5
_MISFIT = 0.1  # the error in log density that an anchor tolerates: finer work is left to the reshaping


@dataclass(frozen=True, eq=False)
class Pairs:
    """Densities are compared as log(density + floor): by ratio, except where they are next to nothing."""

    x: Floats
    y: Floats

    @cached_property
    def log_floor(self) -> float:
        return float(np.log(_FLOOR) + np.log(self.y.max()))

    @cached_property
    def levels(self) -> Floats:
        levels: Floats = self.log_floor + np.log1p(self.y / self.y.max() / _FLOOR)
        return levels

    def misfit(self, log_density: Floats) -> Floats:
        errors: Floats = self.levels - np.logaddexp(log_density, self.log_floor)
        return errors

    def level_noise(self, relative: float, absolute: float) -> Floats:
        """The deviation of each level, if that of y is the share `relative` of itself and `absolute` of the largest.

        Far below the floor a pair says only that the density is small, which must not pass for proof of low noise.
        """
        depth = np.exp(self.log_floor - self.levels)
        measured, censored = np.hypot(relative, np.minimum(absolute * depth / _FLOOR, 3)), depth**8
        deviations: Floats = (1 - censored) * measured + censored
        return deviations

    def above_floor(self, log_density: Floats) -> Floats:
        """The slope of a level with respect to the log density."""
        slopes: Floats = np.exp(log_density - np.logaddexp(log_density, self.log_floor))
        return slopes


@dataclass(frozen=True, eq=False)
class Anchor:
    """`home` after a `move` (2d,): a shift in its own spreads, then the log of a scale about its middle."""

    home: Part
    box: Box
    middle: Floats
    spread: Floats
    move: Floats

    @classmethod
    def at(cls, home: Part, box: Box) -> "Anchor":
        mean, covariance = home.terms.moments()
        middle = unwarped(home.warps, mean[None])[0]
        slopes = [warp.slope(value) for warp, value in zip(home.warps, middle, strict=True)]
        return cls(home, box, middle, np.sqrt(np.diag(covariance)) / slopes, np.zeros(2 * len(mean)))

    @property
    def width(self) -> int:
        return len(self.middle)

    @cached_property
    def part(self) -> Part:
        shift, log_scale = np.split(self.move, 2)
        return self.home.moved(self.spread * shift - self.middle * np.expm1(log_scale), np.exp(log_scale))

    @cached_property
    def density(self) -> Density:
        return Density((self.part,), self.box)

    def standardised(self, points: Floats) -> Floats:
        shift, log_scale = np.split(self.move, 2)
        standard: Floats = ((points - self.middle) / self.spread - shift) / np.exp(log_scale)
        return standard

    def stepped(self, step: Floats) -> "Anchor":
        return replace(self, move=self.move + step)

    def rehomed(self, middle: Floats, spread: Floats) -> "Anchor":
        """The same shape, at home in another place."""
        scale = spread / self.spread
        return Anchor(self.home.moved(middle - scale * self.middle, scale), self.box, middle, spread, 0 * self.move)

    def log_slopes(self, points: Floats) -> Floats:
        """How the log density at `points` (n, d) changes with the move. Returns (n, 2d)."""
        nudged = [self.stepped(step).density.logpdf(points) for step in self._nudge * np.eye(len(self.move))]
        return (np.transpose(nudged) - self.density.logpdf(points)[:, None]) / self._nudge

    def fitted(self, pairs: Pairs, freedom: float) -> tuple["Anchor", float]:
        """The likeliest move near this one, under a normal prior of deviation `freedom`, and its sum of squares."""

        def residuals(anchor: Anchor) -> Floats:
            return np.append(pairs.misfit(anchor.density.logpdf(pairs.x)) / _MISFIT, anchor.move / freedom)

        def jacobian(anchor: Anchor) -> Floats:
            above_floor = pairs.above_floor(anchor.density.logpdf(pairs.x))
            slopes = -anchor.log_slopes(pairs.x) * above_floor[:, None] / _MISFIT
            return np.vstack([slopes, np.eye(len(anchor.move)) / freedom])

        return descend(self, residuals, jacobian, Anchor.stepped, rounds=8, tolerance=0.02)

    @cached_property
    def _nudge(self) -> float:
        """A difference step that a large offset does not round away."""
        return max(_NUDGE, float(np.sqrt(np.spacing(np.abs(self.middle)) / self.spread).max()))
