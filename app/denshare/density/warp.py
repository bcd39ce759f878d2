"""A monotone map of one column that draws in skewed and heavy tails."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from denshare.density.terms import Floats


@dataclass(frozen=True)
class Warp:
    """u = origin + scale * asinh((x - origin) / scale), or u = x when `scale` is None.

    It is straight within `scale` of the origin and logarithmic beyond. A normal u makes x Johnson's SU law:
    heavy-tailed if the origin lies amid the data, close to log-normal if it lies to one side.

    A scale of zero marks a point mass: all of the column lies at the origin. Its terms, which are left straight,
    only say how wide a peak the density shows there.
    """

    origin: float = 0.0
    scale: float | None = None

    @classmethod
    def mass_at(cls, value: float) -> "Warp":
        return cls(value, 0.0)

    @property
    def is_mass(self) -> bool:
        return self.scale == 0

    def forward(self, x: Floats) -> Floats:
        if not self.scale:
            return x
        return self.origin + self.scale * np.arcsinh((x - self.origin) / self.scale)

    def inverse(self, u: Floats) -> Floats:
        if not self.scale:
            return u
        with np.errstate(over="ignore"):
            return self.origin + self.scale * np.sinh((u - self.origin) / self.scale)

    def slope(self, x: Floats) -> Floats:
        """du/dx."""
        if not self.scale:
            return np.ones_like(x)
        return 1 / np.sqrt(1 + ((x - self.origin) / self.scale) ** 2)

    def log_slope(self, x: Floats) -> Floats:
        """log du/dx."""
        if not self.scale:
            return np.zeros_like(x)
        return -0.5 * np.log1p(((x - self.origin) / self.scale) ** 2)

    def at(self, x: float) -> tuple[float, float]:
        """u and du/dx, for one number."""
        if not self.scale:
            return x, 1.0
        distance = (x - self.origin) / self.scale
        return self.origin + self.scale * math.asinh(distance), 1 / math.hypot(1, distance)

    def moved(self, shift: float, scale: float) -> "Warp":
        """The warp under which `scale * x + shift` maps to `scale * u + shift`."""
        return self if self.scale is None else Warp(scale * self.origin + shift, scale * self.scale)


def warped(warps: Sequence[Warp], x: Floats) -> Floats:
    return np.column_stack([warp.forward(column) for warp, column in zip(warps, x.T, strict=True)])


def unwarped(warps: Sequence[Warp], u: Floats) -> Floats:
    return np.column_stack([warp.inverse(column) for warp, column in zip(warps, u.T, strict=True)])


def log_jacobian(warps: Sequence[Warp], x: Floats) -> Floats:
    slopes: Floats = np.sum([warp.log_slope(column) for warp, column in zip(warps, x.T, strict=True)], axis=0)
    return slopes
