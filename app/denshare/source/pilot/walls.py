"""The walls of a table over several columns, drawn at random so that its cells hold about equally many made-up rows."""

from collections.abc import Sequence

import numpy as np

from denshare.density import Floats, Warp
from denshare.privacy.tallies import Cells, Cuts
from denshare.source.pilot.raking import membership

# Tuned; benchmarks/center_loss.py measures a change.
_UPRIGHT = 0.4  # the share of the walls that cut one column alone
_OFF_MIDDLE = 0.8  # deviations, at the most
_CROWDED = 1.4  # times its fair share of the points, a cell is cut again
_MOST_LEVELS = 16


def draw_cells(warps: Sequence[Warp], points: Floats, count: float, rng: np.random.Generator) -> Cells:
    """About `count` cells for `points` (n, d), in warped units.

    A wall's slant is random where its cell's points are whitened, so a thin ridge is cut along as often as across.
    """
    size, width = points.shape
    middle = np.median(points, axis=0)
    spread = np.maximum((points - middle).std(axis=0), np.spacing(np.abs(middle)))
    vectors = np.column_stack([np.ones(size), (points - middle) / spread])
    products = (vectors[:, :, None] * vectors[:, None]).reshape(size, -1)
    columns, owners, levels = points.T.copy(), np.zeros(size, dtype=np.intp), list[Cuts]()
    for _ in range(_MOST_LEVELS):
        cells = int(levels[-1].pieces.sum()) if levels else 1
        sums = (membership(owners, cells) @ products).reshape(cells, width + 1, width + 1)
        crowded = sums[:, 0, :1] > _CROWDED * size / max(count, 2)
        if not crowded.any():
            break
        through, normals = _walls(sums / sums[:, :1, :1].clip(1), rng)
        levels.append(Cuts((middle + spread * through).T.copy(), (crowded * normals / spread).T.copy()))
        owners = levels[-1](columns, owners)
    return Cells(warps, levels)


def _walls(moments: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A point of each cell's wall and its normal, both (k, d), from the cells' means of (1, x)(1, x)'."""
    means = moments[:, 0, 1:]
    count, width = means.shape
    covariances = moments[:, 1:, 1:] - means[:, :, None] * means[:, None] + 1e-10 * np.eye(width)
    variances, axes = np.linalg.eigh(covariances)
    slanted = np.matvec(axes, rng.normal(size=means.shape) / np.sqrt(variances))
    normals = np.where(rng.random((count, 1)) < _UPRIGHT, np.eye(width)[rng.integers(width, size=count)], slanted)
    across = np.matvec(covariances, normals)
    across /= np.sqrt(np.vecdot(across, normals))[:, None]
    return means + rng.uniform(-_OFF_MIDDLE, _OFF_MIDDLE, (count, 1)) * across, normals
