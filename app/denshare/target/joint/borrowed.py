"""Candidates that take their shape from the center."""

import numpy as np

from denshare.density import Part
from denshare.target.joint.frame import Candidate, Fits, Frame
from denshare.target.joint.own import mixture
from denshare.target.joint.sample import ROWS_THAT_SET_A_SCALE, Sample
from denshare.target.joint.updates import Strength, aligned, refitted, tilted, with_marginal

# Tuned; benchmarks/accuracy measures a change.
_WEIGHTS_ONLY = Strength(weights=6, mean=1e3, covariance=1e3)
_FIRM = Strength(weights=20, mean=10, covariance=40)
_TILT_ROWS = 10, 30  # what the center's mean and its covariance are worth
_NUDGE, _LEAP = (0.3, 0.12), (1.0, 0.3)  # prior deviations of a shift, in spreads, and of a log scale
_MARGINAL_TERMS = 3


def borrowed_candidates(sample: Sample, center: Part, *, align: bool) -> tuple[list[Candidate], list[Candidate]]:
    """Those that stay close to the center, the center itself first, and those that the rows may carry far from it."""
    frame = Frame(sample, center.warps)
    # A frame mirrors only the rows near a bound, which is enough for terms that lie inside it.
    folded = Part(center.warps, sample.box.warped(center.warps).fold_terms(center.terms))
    as_sent = frame.start_from(folded.terms)
    if not align:
        return [frame.candidate(as_sent)], []

    selected = tilted(frame, as_sent, *_TILT_ROWS)
    nudged = aligned(frame, as_sent, *_NUDGE)
    updates = [(selected, _WEIGHTS_ONLY), (selected, _FIRM), (nudged, _FIRM)]
    if sample.is_large:  # so many rows overrule every one of these priors alike
        updates = updates[-1:]
    close = [as_sent, *(refitted(frame, fit, strength) for fit, strength in updates)]
    carried = []
    if frame.size >= ROWS_THAT_SET_A_SCALE:
        found = aligned(frame, frame.start_from(center.terms), *_LEAP, from_moments=True)
        carried.append(refitted(frame, found, Strength(weights=8, mean=4, covariance=8 + 2 * frame.width)))
        if frame.width > 1 and not sample.is_large:
            carried.append(refitted(frame, with_marginal(frame, as_sent, *_most_changed_column(sample, folded)), _FIRM))
    return [frame.candidate(fit) for fit in close], [frame.candidate(fit) for fit in carried]


def _most_changed_column(sample: Sample, center: Part) -> tuple[int, Fits]:
    """The column whose own fit beats the center's by most, and that fit."""
    fits, gains = [], []
    for column, warp in enumerate(center.warps):
        alone = sample.column(column)
        frame = Frame(alone, (warp,))
        fits.append(mixture(frame, _MARGINAL_TERMS))
        own, sent = (
            frame.candidate(fit).held_out for fit in (fits[-1], frame.start_from(center.terms.marginal([column])))
        )
        gains.append(np.sum(np.logaddexp(own, alone.stray_level) - np.logaddexp(sent, alone.stray_level)))
    column = int(np.argmax(gains))
    return column, fits[column]
