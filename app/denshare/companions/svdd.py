"""Support vector domain description, and Zhao, Liu and He's reduction of it by curvature.

    minimise  a'Ka    with  sum(a) = 1,  0 <= a <= 1 / (nu n)

This is the minimum enclosing ball itself, with no constraint on its center.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from denshare.companions.kernel import gaussian, gaussian_sum
from denshare.density import Floats, Indices
from denshare.solver.ball import solve_ball

Drop = Literal["high", "low"]

_AT_A_BOUND = 1e-6  # of the cap
_DROPPED_SHARE = 0.3
_MOST_HELD = 500  # rows whose whole kernel matrix costs less than asking for its columns one by one


@dataclass(frozen=True, eq=False)
class Description:
    """A point z lies inside when g(z) = sum(a_i k(z, x_i)) is at least `rho`. Its `points` are training rows."""

    rows: Indices
    points: Floats
    weights: Floats
    width: float
    rho: float

    def __call__(self, x: Floats) -> Floats:
        """g at `x` (n, d)."""
        return gaussian_sum(x, self.points, self.weights, self.width)

    def curvature(self, x: Floats) -> Floats:
        """The mean curvature of g's level set through each of `x` (n, d), positive where it is convex. For d > 1."""
        squares = cdist(x, self.points, "sqeuclidean")
        shares = softmax(np.log(self.weights) - squares / (2 * self.width**2), axis=1)
        offsets = self.points - x[:, None]
        pulls = np.einsum("nk,nkd->nd", shares, offsets)
        lengths = np.linalg.norm(pulls, axis=1)
        isolated = lengths < 1e-12 * self.width
        lengths[isolated] = 1
        along = np.einsum("nkd,nd->nk", offsets, pulls) / lengths[:, None]
        across = np.vecdot(shares, squares - along**2)
        return np.where(isolated, np.inf, (1 - across / ((x.shape[1] - 1) * self.width**2)) / lengths)


def fit_svdd(x: Floats, width: float, nu: float, tolerance: float = 1e-7) -> Description:
    """Describes the rows `x` (n, d), leaving at most a share `nu` of them outside.

    >>> square = np.array([[0, 0], [0, 1], [1, 0], [1, 1], [0.5, 0.5]])
    >>> fit_svdd(square, width=1, nu=0.1).rows
    array([0, 1, 2, 3])
    """
    return _fit(x, width, 1 / (nu * len(x)), tolerance)


def fit_reduced_svdd(x: Floats, width: float, nu: float, drop: Drop = "high", tolerance: float = 1e-7) -> Description:
    """Fits again without the 30% of the support vectors where the boundary bends most, or least.

    The paper's last step, a fit to the support vectors alone, changes nothing. One column has no curvature.
    """
    full = fit_svdd(x, width, nu, tolerance)
    if x.shape[1] == 1:
        return full
    bends = np.abs(full.curvature(full.points))
    ranked = np.argsort(-bends if drop == "high" else bends)
    kept = np.delete(np.arange(len(x)), full.rows[ranked[: int(_DROPPED_SHARE * len(ranked))]])
    reduced = _fit(x[kept], width, max(1 / (nu * len(x)), 1 / len(kept)), tolerance)
    return replace(reduced, rows=kept[reduced.rows])


def _fit(x: Floats, width: float, cap: float, tolerance: float) -> Description:
    gram = gaussian(x, x, width) if len(x) <= _MOST_HELD else None

    def product(indices: Indices, weights: Floats) -> Floats:
        return gaussian_sum(x, x[indices], weights, width) if gram is None else weights @ gram[indices]

    cap = min(cap, 1)
    # A constant y changes no minimum, and gives the solver its scale.
    weights = solve_ball(product, np.ones(len(x)), cap=cap, tolerance=tolerance).weights
    is_used, is_capped = weights > _AT_A_BOUND * cap, weights > (1 - _AT_A_BOUND) * cap
    rows = np.flatnonzero(is_used)
    levels = product(rows, weights[rows])
    if (is_free := is_used & ~is_capped).any():
        rho = np.median(levels[is_free])
    else:
        rho = (levels[is_capped].max() + levels[~is_capped].min(initial=1)) / 2
    return Description(rows, x[rows], weights[rows], width, float(rho))
