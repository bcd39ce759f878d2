"""A model as its laboratory has it: with the status of each line, or with the approved lines in place of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from denshare.data.columns import Column, positions_of
from denshare.data.groups import Groups
from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.formats.approval import Approval
from denshare.formats.limits import CellLimits, Levels, Side, Status
from denshare.formats.verification import CellResult
from denshare.notices import Notice
from denshare.target.distribution import Distribution
from denshare.target.subjects import Given, Subject
from denshare.target.verification.cells import Cell
from denshare.target.verification.findings import Findings
from denshare.target.verification.standing import States


@dataclass(frozen=True, eq=False)
class Standing:
    """`approval` is the one in force, if it is of this version."""

    model: Subject
    states: States
    approval: Approval | None = None

    @property
    def described(self) -> list[Column]:
        return self.model.described

    @property
    def groups(self) -> Groups | None:
        return self.model.groups

    @property
    def notices(self) -> list[Notice]:
        return self.model.notices

    def narrowed(self, columns: Sequence[str], given: Given) -> Distribution:
        return self.model.narrowed(columns, given)

    def quantiles(self, column: str, shares: Floats) -> Floats:
        return self.model.quantiles(column, shares)

    def intervals(
        self,
        coverage: float,
        confidence: float,
        side: Side | None,
        columns: Sequence[str],
        given: Given,
        merged: bool | None = None,
    ) -> list[CellLimits]:
        lines = self.model.intervals(coverage, confidence, side, columns, given, merged)
        if not (self.states or self.approval):
            return lines
        findings = Findings(self.states, self.groups or Groups(()))
        return [self._with_status(line, findings, is_tested=coverage == 0.95 and not side) for line in lines]

    def _with_status(self, line: CellLimits, findings: Findings, *, is_tested: bool) -> CellLimits:
        """Other limits of a rejected law were not tested, and are no better for that."""
        result = findings.on(Cell(line, of_model=True))
        status: Status = result.status if result else "unverified"
        if status != "rejected" and any(findings.stands_for(own, line) for own in self._approved.get(line.column, ())):
            status = "approved"
        notices = line.notices + _doubts(result)
        return line.model_copy(update={"status": status if is_tested else "unverified", "notices": notices})

    @cached_property
    def _approved(self) -> dict[str, list[Levels]]:
        """By column, the groups of the model's own lines that were approved as they are."""
        found: dict[str, list[Levels]] = {}
        for cell in approved_cells(self.approval) if self.approval else ():
            if cell.of_model:
                found.setdefault(cell.line.column, []).append(cell.line.group)
        return found


@dataclass(frozen=True, eq=False)
class InForce(Standing):
    """For flags, which are by the 95% limits."""

    def intervals(
        self,
        coverage: float,
        confidence: float,
        side: Side | None,
        columns: Sequence[str],
        given: Given,
        merged: bool | None = None,
    ) -> list[CellLimits]:
        assert self.approval is not None
        return approved_lines(self.approval, self.states, columns, given)


def approved_cells(approval: Approval) -> list[Cell]:
    return [Cell(line, of_model=at not in approval.changed) for at, line in enumerate(approval.table.intervals)]


def approved_lines(approval: Approval, states: States, columns: Sequence[str], given: Given) -> list[CellLimits]:
    """They stay in force whatever is found later, and then say what that was."""
    names, groups = approval.table.columns, Groups.of(approval.by or {})
    if given and not groups.axes:
        raise InvalidInput("approved_as_frozen", field="given")
    wanted, picked = {names[at] for at in positions_of(columns or names, names, "column")}, set(groups.matching(given))
    findings = Findings(states, groups)
    return [
        line.model_copy(update={"notices": line.notices + _doubts(findings.on(cell))})
        for cell in approved_cells(approval)
        if (line := cell.line).column in wanted and picked.intersection(groups.within(line.group))
    ]


def _doubts(result: CellResult | None) -> list[Notice]:
    if not result or result.status == "accepted":
        return []
    return [Notice.of("line_stands", column=result.column, outcome=result.outcome)]
