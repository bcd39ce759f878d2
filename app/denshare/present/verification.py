"""Verifications and approvals as lines for people to read."""

from collections.abc import Iterator, Sequence

from denshare.formats.approval import Approvals, Approved
from denshare.formats.verification import CellResult, ColumnFit, Verification
from denshare.notices import Vocabulary
from denshare.present.digits import counted, table
from denshare.present.lines import warnings


def as_lines(done: Verification, vocabulary: Vocabulary) -> Iterator[str]:
    if results := [own for own in done.results if own.rows]:
        headings = (
            ("ROWS", "HEALTHY PART", "EQUIVALENT") if results[0].routine else ("ROUND", "ROWS", "OUTSIDE", "ALLOWED")
        )
        rows = [(own.column, own.label, own.interval, *_figures(own), own.outcome) for own in results]
        yield from table([("COLUMN", "GROUP", "LIMITS", *headings, "VERDICT"), *rows])
    if fits := [(own.column, str(own.rows), *shift_and_spread(own), own.outcome) for own in done.fits]:
        yield from ["", "All groups together, in standard deviations:"]
        yield from table([("COLUMN", "ROWS", "SHIFT", "SPREAD", "VERDICT"), *fits])
    yield from ["", *warnings(done.notices, vocabulary), done.headline, done.standing]
    if done.id:
        yield f"This is stored as verification {done.id} of {done.kind} {done.name}, version {done.version}."


def found_and_allowed(result: CellResult) -> tuple[str, str]:
    """For routine results."""

    def span(ends: Sequence[float]) -> str:
        return " to ".join(f"{float(f'{end:.4g}'):.12g}" for end in ends)

    return span(result.estimated or ()), "; ".join(span(own) for own in result.equivalent or () if own)


def _figures(own: CellResult) -> Sequence[str]:
    if own.routine:
        return str(own.rows), *found_and_allowed(own)
    return list(map(str, (own.round, own.rows, own.outside, own.allowed)))


def shift_and_spread(fit: ColumnFit) -> tuple[str, str]:
    return ("", "") if fit.shift is None else (f"{fit.shift:+z.2f}", f"{fit.spread:.2f}")


def rounds(done: Sequence[Verification]) -> list[str]:
    rows = [
        (
            str(own.id),
            f"{own.created_at:%Y-%m-%d %H:%M}",
            f"Voided: {own.voided.reason}" if own.voided else own.headline,
        )
        for own in done
    ]
    return table([("ID", "WHEN (UTC)", ""), *rows]) if rows else ["There is no verification."]


def approval(entry: Approved) -> Iterator[str]:
    yield (
        f"Approval {entry.number} of {entry.name}, version {entry.version}, by {entry.by}, holds from {entry.from_}. "
        f"It has {counted(entry.lines, 'line')}, {entry.with_reason:,} of them with a reason."
    )
    rows = [(own.column, own.label, own.before or "none", own.after or "none") for own in entry.changes]
    if rows:
        yield from (f"  {line}" for line in table([("COLUMN", "GROUP", "BEFORE", "AFTER"), *rows]))


def history(found: Approvals) -> Iterator[str]:
    for entry in found.approvals:
        yield from approval(entry)
    yield f"On {found.on}, {f'approval {found.in_force}' if found.in_force else 'no approval'} is in force."
