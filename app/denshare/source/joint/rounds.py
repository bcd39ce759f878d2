"""Rounds of noisy moments, each under a mixture's terms.

Rows are measured in each term's own whitened coordinates. The noise is then relative to the term's shape, and a
thin ridge sharpens round by round.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from denshare.density import Floats, Terms, Warp
from denshare.privacy.tallies import Moments
from denshare.solver.curve.coordinates import coordinate_count
from denshare.source.joint.cloud import thickened
from denshare.source.tallier import Tallier

# Tuned; benchmarks/center_loss.py measures a change.
_ROWS_A_ROUND = 30_000  # at the least, if there are so many
_ROWS_A_SUM = 2  # times the noise: more rows would cost time, and add little
_LEAST_GAIN = 0.4  # of a step that noise alone could explain, so that such steps average out over the rounds


@dataclass(frozen=True, eq=False)
class Round:
    tally: Moments
    means: Floats  # (k, d + 1, d + 1), symmetric, over the rows
    noise: float  # on the diagonals; off them, two draws are averaged


def measured(tallier: Tallier, count: float, warps: tuple[Warp, ...], terms: Terms, share: float) -> Round:
    """Of `count` rows. The gates ignore the terms' weights, so that a light term has rows of its own."""
    tally = Moments(warps, terms.means, terms.whitening, -np.linalg.slogdet(terms.roots)[1])
    noise, sums = tallier.curator.deviation / np.sqrt(share), len(terms) * coordinate_count(terms.width)
    rows = min(max(_ROWS_A_ROUND, _ROWS_A_SUM * sums * noise), count)
    noisy = tallier.cleaned(tally, share, sampling=rows / count)
    means = noisy.values.reshape(len(terms), terms.width + 1, -1) / (tally.sensitivity * count)
    return Round(tally, (means + means.mT) / 2, noise / rows)


def stepped(term: Terms, found: Round, steps: Floats) -> Terms:
    """A lone term, moved towards what a round under it `found`: a step of Kent and Tyler's robust estimate."""
    width, (root,), (whitening,), (means,) = term.width, term.roots, term.whitening, found.means
    # If the term were right, the means would be diagonal: `middle` first, and then `each`.
    middle = np.mean(1 / (1 + chdtri(width, np.linspace(0.005, 0.995, 100))))
    each = (1 - middle) / width
    shift, noise = means[0, 1:] / max(means[0, 0], middle), found.noise / each
    # A row stands for its whole recording `steps`, so the term earns nothing by narrowing onto one value.
    change = means[1:, 1:] / each + (whitening * steps**2 / 12) @ whitening.T - np.eye(width)

    # James and Stein's shrinkage: follow a step as far as it stands out from the noise.
    energy = (change**2).sum() + 2 * shift @ shift
    gain = max(1 - noise**2 * width * (width + 3) / 2 / energy, _LEAST_GAIN / (1 + width * noise**2))
    variances, axes = np.linalg.eigh(np.eye(width) + gain * change)
    # Too thin costs far more than too thick, so the term narrows no further than the noise can show.
    factor = root @ axes * np.sqrt(np.maximum(variances, np.clip(0.7 * noise * np.sqrt(width), 1e-3, 0.8)))
    moved = Terms.kernels(term.means + gain * root @ shift, factor @ factor.T)
    return thickened(moved, term.deviations[0] ** 2)
