"""Folded terms whose columns are independent. Each is a product over its columns, so its images never multiply."""

import numpy as np

from denshare.density.folding import Box
from denshare.density.terms import LOG_2PI, Floats, Terms, blocks, log_sum_exp
from denshare.density.warp import Warp, log_jacobian, warped


class Upright:
    """The sum of `terms` on warped coordinates, folded into `box`. Their covariances are diagonal."""

    def __init__(self, warps: tuple[Warp, ...], terms: Terms, box: Box) -> None:
        box = box.warped(warps)
        terms = box.fold_terms(terms)
        self._warps, self._deviations = warps, terms.deviations[:, :, None]
        self._log_heights = np.log(terms.weights) - (np.log(terms.deviations) + LOG_2PI / 2).sum(axis=1)
        by_column = [box.mirrored(terms, column)[0].T for column in range(terms.width)]
        self._places = np.full((max(map(len, by_column)), *terms.means.shape, 1), np.inf)
        for column, places in enumerate(by_column):
            self._places[: len(places), :, column, 0] = places

    def logpdf(self, points: Floats) -> Floats:
        """At `points` (n, d) inside the box, in the data's units."""
        inner, logs = warped(self._warps, points), log_jacobian(self._warps, points)
        for block in blocks(len(points), self._places.size):
            exponents = -0.5 * ((inner[block].T - self._places) / self._deviations) ** 2
            logs[block] += log_sum_exp(log_sum_exp(exponents).sum(axis=1) + self._log_heights[:, None])
        return logs

    def __call__(self, points: Floats) -> Floats:
        return np.exp(self.logpdf(points))

    def at(self, point: list[float]) -> float:
        return float(self(np.array([point]))[0])
