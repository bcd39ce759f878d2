"""Candidates that take their shape from the center, from nearly untouched to freely moved."""

from denshare.density import Part
from denshare.transfer.rows.frame import Candidate, Frame
from denshare.transfer.rows.sample import Sample
from denshare.transfer.rows.updates import Strength, aligned, refitted, tilted

_WEIGHTS_ONLY = Strength(weights=6, mean=1e3, covariance=1e3)
_FIRM = Strength(weights=20, mean=10, covariance=40)


def borrowed_candidates(sample: Sample, center: Part, *, align: bool) -> list[Candidate]:
    frame = Frame(sample, center.warps)
    as_sent = frame.start_from(center.terms)
    if not align:
        return [frame.candidate(as_sent)]
    loose = Strength(weights=8, mean=4, covariance=8 + 2 * frame.width)
    selected = tilted(frame, as_sent, mean_strength=10, covariance_strength=30)
    fits = [
        as_sent,
        refitted(frame, as_sent, loose),
        refitted(frame, selected, _WEIGHTS_ONLY),
        refitted(frame, selected, _FIRM),
        refitted(frame, aligned(frame, as_sent, shift_sd=0.3, log_scale_sd=0.12), _FIRM),
        refitted(frame, aligned(frame, as_sent, shift_sd=1, log_scale_sd=0.3, from_moments=True), loose),
    ]
    return [frame.candidate(fit) for fit in fits]
