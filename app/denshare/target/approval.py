"""Freezing a table of limits, and what changed from the one before."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from typing import TypeVar

from denshare.data.columns import per_column, positions_of
from denshare.data.groups import Groups, group_in_words
from denshare.errors import InvalidInput
from denshare.formats.answers import IntervalTable, Signed
from denshare.formats.approval import Approval, Approved, ApproveInput, Change
from denshare.formats.limits import CellLimits
from denshare.formats.verification import Key, key_of
from denshare.notices import Notice
from denshare.target.in_force import Standing, approved_lines
from denshare.target.questions import Intervals
from denshare.target.shown import exactly, interval_in_words
from denshare.target.verification.cells import Cell, as_lines
from denshare.target.verification.standing import States

S = TypeVar("S", bound=Signed)

_MOST_NAMED = 5


def in_force(history: Sequence[S], on: date) -> S | None:
    """The newest whose day has come. So a later approval also withdraws one that was still to start."""
    return next((entry for entry in reversed(history) if entry.from_ <= on), None)


def approved(model: Standing, name: str, version: int, asked: ApproveInput, before: Approval | None) -> Approval:
    """`before` is the newest approval of that name."""
    if before and asked.from_ < (earliest := min(before.entry.from_, date.today())):
        raise InvalidInput("approval_backdated", field="from", earliest=earliest.isoformat())
    table = Intervals(merged=asked.merged).put_to(Standing(model.model, model.states), name, version)
    assert isinstance(table, IntervalTable)
    if not (decided := list(_decided(table, model, asked))):
        raise InvalidInput("nothing_to_approve")
    lines, changed = zip(*decided, strict=True)
    number, now = before.entry.number + 1 if before else 1, datetime.now(UTC).replace(microsecond=0)
    signed = Signed.model_validate({"number": number, "by": asked.by, "from": asked.from_, "created_at": now})
    entry = Approved(
        **dict(signed),
        name=name,
        version=version,
        lines=len(lines),
        with_reason=sum(line.reason is not None for line in lines),
        changes=list(_changes(before.table.intervals, lines)) if before else [],
    )
    return Approval(
        entry=entry,
        table=table.model_copy(update={"intervals": list(lines), "approval": signed}),
        by=model.groups.declared if model.groups else None,
        changed=frozenset(at for at, own in enumerate(changed) if own),
    )


def approved_table(approval: Approval, states: States, question: Intervals) -> IntervalTable:
    """The lines that a question picks. It needs no model."""
    if question.over or (question.coverage, question.confidence, question.side) != (0.95, 0.9, None):
        raise InvalidInput("approved_as_frozen", field="approved")
    table = approval.table
    places = positions_of(question.entries or table.columns, table.columns, "column")
    columns, units = ([own[at] for at in places] for own in (table.columns, table.units))
    lines = approved_lines(approval, states, [table.columns[at] for at in places], question.given)
    return table.model_copy(update={"intervals": lines, "columns": columns, "units": units})


def _decided(table: IntervalTable, model: Standing, asked: ApproveInput) -> Iterator[tuple[CellLimits, bool]]:
    """Each line as it is approved, and whether its limits are others than the model's."""
    groups, overrides = model.groups or Groups(()), asked.override or ()
    chosen = {
        (line.column, group): (line, override.reason)
        for line, override in zip(as_lines(overrides, model, "override"), overrides, strict=True)
        for group in groups.within(line.group)
    }
    steps = {table.columns[at]: step for at, step in per_column(asked.round, table.columns, "round").items()}
    lacking: dict[str, list[str]] = {"rejected_needs_override": [], "line_needs_reason": []}
    for line in table.intervals:
        own, reason = Cell(line, of_model=True).ends, None
        given, *others = (chosen.get((line.column, group)) for group in groups.within(line.group))
        if any(other != given for other in others):
            raise InvalidInput("override_splits_a_line", field="override", line=_in_words(line))
        if given:
            ends, reason = Cell(given[0], of_model=False).ends, given[1]
        elif line.withheld or (asked.accepted_only and line.status != "accepted"):
            continue
        else:
            ends = _rounded(line, own, step) if (step := steps.get(line.column)) else own
            if line.status == "rejected" or (
                (ends != own or line.status != "accepted") and not (reason := asked.reason)
            ):
                code = "rejected_needs_override" if line.status == "rejected" else "line_needs_reason"
                lacking[code].append(_in_words(line))
        told = [notice for notice in line.notices if notice.code != "line_stands"]
        frozen = line if ends == own else exactly(line, *ends)
        yield frozen.model_copy(update={"status": "approved", "reason": reason, "notices": told}), ends != own
    if faults := [
        Notice.of(code, count=len(own), first="; ".join(own[:_MOST_NAMED])) for code, own in lacking.items() if own
    ]:
        raise InvalidInput.of(faults)


def _rounded(
    line: CellLimits, ends: tuple[float | None, float | None], step: float
) -> tuple[float | None, float | None]:
    lower, upper = (end and float(f"{round(end / step) * step:z.12g}") for end in ends)
    if lower == upper and (lower, upper) != ends:
        raise InvalidInput("rounded_to_nothing", field="round", line=_in_words(line))
    return lower, upper


def _in_words(line: CellLimits) -> str:
    return f"{line.column}, {group_in_words(line.group)}" if line.group else line.column


def _changes(before: Sequence[CellLimits], after: Sequence[CellLimits]) -> Iterator[Change]:
    old, new = ({key_of(line.column, line.group): line for line in own} for own in (before, after))

    def shown(lines: dict[Key, CellLimits], key: Key) -> str | None:
        line = lines.get(key)
        return f"{interval_in_words(line, line.resolution)} {line.unit or ''}".strip() if line else None

    for key, line in (old | new).items():
        if shown(old, key) != shown(new, key):
            label = group_in_words(line.group)
            yield Change(
                column=line.column, group=line.group, label=label, before=shown(old, key), after=shown(new, key)
            )
