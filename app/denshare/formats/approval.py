"""The approval of a table of limits: what is asked, the frozen table, and the history of those."""

from datetime import date
from typing import Annotated

from pydantic import BaseModel, Field

from denshare.errors import NotFound
from denshare.formats import typed
from denshare.formats.answers import IntervalTable, Signed
from denshare.formats.document import Document, Label, Many, Positive, Typed
from denshare.formats.limits import Levels, MayBeMerged
from denshare.formats.options import By, PerColumn, per_column_option
from denshare.formats.requests import WhichDocument
from denshare.formats.verification import ALL_LINES, GivenLimits


class Override(GivenLimits):
    reason: Label


class ApproveInput(MayBeMerged):
    by: Label = Field(description="Who approves it.")
    from_: Annotated[date, Typed("YYYY-MM-DD")] = Field(description="The first day on which it is in force.")
    override: Annotated[
        Annotated[Many[Override], ALL_LINES] | None,
        Typed("'COLUMN[,GROUP:VALUE...]=LOW:HIGH REASON'", typed.overrides),
    ] = Field(default=None, description="Approve these limits in place of the model's, each for its reason.")
    round: Annotated[PerColumn[Positive | None] | None, per_column_option("STEP")] = Field(
        default=None, description="Round a column's limits to this step. It needs a reason."
    )
    reason: Label | None = Field(
        default=None, description="For the lines that are rounded, and those that are not yet accepted or rejected."
    )
    accepted_only: bool = Field(
        default=False, description="Leave out the lines that are neither accepted nor overridden."
    )


class ApproveRequest(WhichDocument, ApproveInput):
    pass


class WhichDay(Document):
    name: Label = Field(default="default", description="The model's name.")
    on: Annotated[date | None, Typed("YYYY-MM-DD")] = Field(default=None, description="The day. By default today.")


class Change(BaseModel):
    column: str
    group: Levels
    label: str = Field(description="The group in words.")
    before: str | None = Field(description="The interval in words, with its unit. Null if there was none.")
    after: str | None


class Approved(Signed):
    """One entry in the history of a model's name."""

    name: str
    version: int
    lines: int
    with_reason: int = Field(description="How many of them were changed, or approved without being accepted.")
    changes: list[Change] = Field(description="From the approval before. The first has none.")


class Approval(BaseModel):
    """A table as it was frozen. It needs its model no longer."""

    entry: Approved
    table: IntervalTable
    by: By | None
    """The model's groups."""
    changed: frozenset[int]
    """The places of the lines whose limits are not the model's own."""


class Approvals(BaseModel):
    approvals: list[Approved] = Field(description="The oldest first.")
    on: date
    in_force: int | None = Field(description="The number of the one that is in force on that day.")

    def current(self) -> Approved:
        if self.in_force is None:
            raise NotFound("none_in_force", on=self.on.isoformat())
        return next(entry for entry in self.approvals if entry.number == self.in_force)
