"""A verification as lines for people to read."""

from collections.abc import Iterator

from denshare.formats.verification import ColumnFit, Verification
from denshare.notices import Vocabulary
from denshare.present.digits import table
from denshare.present.lines import warnings


def as_lines(done: Verification, vocabulary: Vocabulary) -> Iterator[str]:
    results = [
        (own.column, own.label, own.interval, *map(str, (own.round, own.rows, own.outside, own.allowed)), own.outcome)
        for own in done.results
    ]
    yield from table([("COLUMN", "GROUP", "LIMITS", "ROUND", "ROWS", "OUTSIDE", "ALLOWED", "VERDICT"), *results])
    if fits := [(own.column, str(own.rows), *shift_and_spread(own), own.outcome) for own in done.fits]:
        yield from ["", "All groups together, in standard deviations:"]
        yield from table([("COLUMN", "ROWS", "SHIFT", "SPREAD", "VERDICT"), *fits])
    yield from ["", *warnings(done.notices, vocabulary), done.headline]
    yield f"This is stored with model {done.name}, version {done.version}, and shown in its report."


def shift_and_spread(fit: ColumnFit) -> tuple[str, str]:
    return ("", "") if fit.shift is None else (f"{fit.shift:+z.2f}", f"{fit.spread:.2f}")
