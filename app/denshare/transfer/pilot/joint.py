"""The mixture over several columns, by rounds of expectation-maximisation on noisy moments.

Rows are measured in each term's own whitened coordinates. The noise is then relative to the term's shape, and a
thin ridge sharpens round by round.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtr, chdtrc, chdtri

from denshare.density import Density, Floats, Part, Terms, Warp
from denshare.privacy.tallies import Moments
from denshare.transfer.pilot.draws import conditioned, copula_draws, mixture_of
from denshare.transfer.pilot.survey import Survey

_MAX_TERMS = 20
_ROWS_A_ROUND = 40_000  # more add time and little else, unless the noise calls for them
T = dict(single=0.2, rounds=14, G=0.3, gmin=0.35, clip=0.1, grow=3, floor=1.0, srounds=3)


def fit_joint(survey: Survey, marginals: Sequence[Density], steps: Sequence[float], rng: np.random.Generator) -> Part:
    """Spends the rest of the grant."""
    curator, width = survey.curator, len(marginals)
    warps = tuple(marginal.parts[0].warps[0] for marginal in marginals)
    rounds = _Rounds(survey, warps, np.array(steps), np.sqrt(chdtri(width, T["clip"])))
    parameters = (width + 1) * (width + 2) / 2
    loss_of_one = parameters * (curator.deviation * (1 + rounds.radius**2) / survey.rows) ** 2 / curator.left
    count = int(np.clip(min((T["G"] / loss_of_one) ** (1 / 3), survey.rows / (15 * parameters)), 1, _MAX_TERMS))

    apart = mixture_of(copula_draws(marginals, np.eye(width), rng), 1, rng)
    whole = rounds.run(
        apart, np.geomspace(1, 2, T["srounds"]), 1.0 if count == 1 else min(0.4, T["single"] * 3 / count)
    )
    if count == 1:
        return Part(warps, whole)
    correlation = whole.covariances[0] / np.outer(whole.deviations, whole.deviations)
    start = mixture_of(copula_draws(marginals, correlation, rng), count, rng)
    return Part(warps, rounds.run(start, np.geomspace(1, T["grow"], min(T["rounds"], 2 * count + 2)), 1.0))


@dataclass(frozen=True, eq=False)
class _Rounds:
    survey: Survey
    warps: tuple[Warp, ...]
    steps: Floats
    radius: float

    def run(self, terms: Terms, efforts: Floats, portion: float) -> Terms:
        """One round for each of `efforts`, which divide `portion` of the remaining grant between them."""
        curator = self.survey.curator
        for share in efforts / efforts.sum() * portion * curator.left:
            terms = self._improved(terms, min(share, curator.left))
        return terms

    def _improved(self, terms: Terms, share: float) -> Terms:
        roots = np.linalg.cholesky(terms.covariances)
        whitening = np.linalg.inv(roots / terms.deviations[:, :, None]) / terms.deviations[:, None, :]
        blur = (whitening * self._rounding(terms)[:, None, :]) @ whitening.mT
        # A row stands for its whole recording step, so a term earns nothing by narrowing onto one value.
        log_heights = np.log(terms.weights) - np.linalg.slogdet(roots)[1] - np.linalg.trace(blur) / 2
        sums, noise, rows = self._measure(Moments(self.warps, terms.means, whitening, log_heights, self.radius), share)

        width = terms.width
        before = terms.weights * rows
        counts = np.maximum(
            (sums[:, 0, 0] + before * (noise / before) ** 2 * 4) / (1 + 4 * (noise / before) ** 2), noise
        )
        relative = noise / counts
        shifts = sums[:, 0, 1:] / counts[:, None]
        kept = chdtr(width + 2, self.radius**2) + self.radius**2 / width * chdtrc(width, self.radius**2)
        changes = sums[:, 1:, 1:] / (kept * counts[:, None, None]) + blur - np.eye(width)
        energy = (changes**2).sum(axis=(1, 2)) + 2 * (shifts**2).sum(axis=1)
        gains = np.maximum(1 - relative**2 * width * (width + 3) / 2 / energy, T["gmin"] / (1 + width * relative**2))
        shifts *= gains[:, None]
        shapes = np.eye(width) + gains[:, None, None] * changes - shifts[:, :, None] * shifts[:, None, :]
        values, axes = np.linalg.eigh(shapes)
        values = np.maximum(values, np.minimum(T["floor"] * relative * np.sqrt(width), 0.8)[:, None] + 1e-3)
        factors = roots @ (axes * np.sqrt(values)[:, None, :])
        weights = before + (1 + gains) / 2 * (counts - before)
        means = terms.means + (roots @ shifts[:, :, None])[:, :, 0]
        return conditioned(Terms(weights / weights.sum(), means, factors @ factors.mT), terms.moments()[1])

    def _measure(self, tally: Moments, share: float) -> tuple[Floats, float, float]:
        """The sums (k, d + 1, d + 1) in rows, the noise on their diagonals, and the rows that took part."""
        curator, (count, width) = self.survey.curator, tally.means.shape
        noise = curator.deviation * (1 + self.radius**2) / np.sqrt(share)
        sampling = min(1, max(_ROWS_A_ROUND, 50 * count * noise) / self.survey.rows)
        sums = curator.measure(tally, share, sampling).values.reshape(count, width + 1, width + 1) / tally.unit
        return (sums + sums.mT) / 2, noise, sampling * self.survey.rows

    def _rounding(self, terms: Terms) -> Floats:
        """The variance of a recording step at each term, in warped units, (k, d)."""
        log_slopes = [
            warp.log_slope(warp.inverse(means)) for warp, means in zip(self.warps, terms.means.T, strict=True)
        ]
        return (self.steps * np.exp(log_slopes).T) ** 2 / 12
