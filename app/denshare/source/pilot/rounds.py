"""Rounds of expectation-maximisation on noisy moments.

Rows are measured in each term's own whitened coordinates. The noise is then relative to the term's shape, and a
thin ridge sharpens round by round.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import chdtr, chdtrc, chdtri

from denshare.density import Floats, Terms, Warp
from denshare.privacy.tallies import Moments
from denshare.source.pilot.cloud import thickened
from denshare.source.pilot.survey import Survey

# Tuned; benchmarks/center_loss.py measures a change.
_CUT_SHARE = 0.15  # of a term's rows lie beyond the radius; a wider one would call for more noise
_LEAST_GAIN = 0.4  # of a step that noise alone could explain, so that such steps average out over the rounds
_ROWS_A_ROUND = 30_000  # at the least, if there are so many


@dataclass(frozen=True, eq=False)
class NoisyMoments:
    tally: Moments
    sums: Floats  # (k, d + 1, d + 1), symmetric, in rows
    noise: float  # on the diagonals; off them, two draws are averaged
    rows: float  # that took part


@dataclass(frozen=True, eq=False)
class Rounds:
    survey: Survey
    warps: tuple[Warp, ...]
    steps: Floats
    answers: list[NoisyMoments] = field(default_factory=list)

    @property
    def radius(self) -> float:
        return float(np.sqrt(chdtri(len(self.warps), _CUT_SHARE)))

    def noise(self, share: float) -> float:
        """In rows, on each sum of a round that costs `share`."""
        return float(self.survey.curator.deviation * (1 + self.radius**2) / np.sqrt(share))

    def run(self, terms: Terms, count: int, portion: float) -> Terms:
        """Spends `portion` of what is left on `count` rounds, most on the last, whose noise no later round mends."""
        curator, efforts = self.survey.curator, np.geomspace(1, 3, count)
        for done, share in enumerate(efforts / efforts.sum() * portion * curator.left):
            # With very many rows, early rounds need only enough of them to stand well clear of the noise.
            enough = max(_ROWS_A_ROUND, (40 if done >= count - 2 else 6) * len(terms) * self.noise(share))
            terms = self._improved(terms, min(share, curator.left), min(1, enough / self.survey.rows))
        return terms

    def _improved(self, terms: Terms, share: float, sampling: float) -> Terms:
        roots, whitening = terms.roots, terms.whitening
        # A row stands for its whole recording step, so a term earns nothing by narrowing onto one value.
        blur = (whitening * self._step_variances(terms)[:, None, :]) @ whitening.mT
        log_heights = np.log(terms.weights) - np.linalg.slogdet(roots)[1] - np.linalg.trace(blur) / 2
        answer = self._measure(Moments(self.warps, terms.means, whitening, log_heights, self.radius), share, sampling)
        weights, shifts, shape_roots = _step(answer, terms.weights, blur)
        factors = roots @ shape_roots
        means = terms.means + np.matvec(roots, shifts)
        return thickened(Terms(weights, means, factors @ factors.mT), np.diag(terms.moments()[1]))

    def _measure(self, tally: Moments, share: float, sampling: float) -> NoisyMoments:
        (count, width), noise = tally.means.shape, self.noise(share)
        sums = self.survey.curator.measure(tally, share, sampling).values.reshape(count, width + 1, width + 1)
        self.answers.append(
            NoisyMoments(tally, (sums + sums.mT) / (2 * tally.unit), noise, sampling * self.survey.rows)
        )
        return self.answers[-1]

    def _step_variances(self, terms: Terms) -> Floats:
        """Of a recording step at each term, in warped units, (k, d)."""
        places = zip(self.warps, terms.means.T, strict=True)
        slopes: Floats = np.exp([warp.log_slope(warp.inverse(means)) for warp, means in places]).T
        return (self.steps * slopes) ** 2 / 12


def _step(answer: NoisyMoments, weights: Floats, blur: Floats) -> tuple[Floats, Floats, Floats]:
    """New weights (k,), and in whitened units each term's new mean (k, d) and a root of its covariance (k, d, d)."""
    sums, width, radius = answer.sums, blur.shape[1], answer.tally.radius
    expected = weights * answer.rows
    trust = 1 / (1 + (2 * answer.noise / expected) ** 2)
    counts = np.maximum(expected + trust * (sums[:, 0, 0] - expected), answer.noise)
    noise = answer.noise / counts

    # The share of a Gaussian's variance that is left once its rows are clipped to the radius.
    kept = chdtr(width + 2, radius**2) + radius**2 / width * chdtrc(width, radius**2)
    shifts = sums[:, 0, 1:] / counts[:, None]
    changes = sums[:, 1:, 1:] / (kept * counts[:, None, None]) + blur - np.eye(width)

    # James and Stein's shrinkage: follow a step as far as it stands out from the noise.
    energy = (changes**2).sum(axis=(1, 2)) + 2 * (shifts**2).sum(axis=1)
    gains = np.maximum(1 - noise**2 * width * (width + 3) / 2 / energy, _LEAST_GAIN / (1 + width * noise**2))
    shifts *= gains[:, None]
    variances, axes = np.linalg.eigh(
        np.eye(width) + gains[:, None, None] * changes - shifts[:, :, None] * shifts[:, None, :]
    )
    # Too thin costs far more than too thick, so no term narrows further than the noise can show.
    variances = np.maximum(variances, np.clip(0.7 * noise * np.sqrt(width), 1e-3, 0.8)[:, None])
    counts = expected + (1 + gains) / 2 * (counts - expected)
    return counts / counts.sum(), shifts, axes * np.sqrt(variances)[:, None, :]
