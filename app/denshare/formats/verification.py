"""A verification of limits on new healthy rows: what is asked, and what is answered and stored."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from denshare.errors import InvalidInput
from denshare.formats import typed
from denshare.formats.document import Document, Label, Many, Number, Typed
from denshare.formats.options import TargetData
from denshare.formats.reading import FromRows, SentNotice
from denshare.formats.requests import WhichDocument
from denshare.limits import MAX_GROUPS, MAX_PANEL_COLUMNS

Verdict = Literal["accepted", "repeat", "rejected", "too_few_rows"]
FitVerdict = Literal["fits", "too_wide", "too_narrow", "too_low", "too_high", "too_few_rows"]
Levels = dict[str, str | float | tuple[float, float]]

_Limit = Annotated[Number | None, BeforeValidator(lambda end: end.get("estimate") if isinstance(end, dict) else end)]


class GivenLimits(Document):
    """A line of `GET /intervals` is one too."""

    model_config = ConfigDict(extra="ignore")

    column: Label | None = Field(default=None, description="A model of one column needs none.")
    group: dict[Label, Label | Number | Annotated[Many[Number], Field(min_length=2, max_length=2)]] = Field(
        default={}, description="Categories, and for bands a value or two edges. What it leaves out is pooled."
    )
    lower: _Limit = None
    upper: _Limit = None

    @model_validator(mode="after")
    def _is_an_interval(self) -> Self:
        if self.lower == self.upper or (self.lower is not None and self.upper is not None and self.lower > self.upper):
            raise InvalidInput("limits_not_an_interval")
        return self


def _as_lines(limits: Any) -> Any:
    """
    >>> _as_lines({"alt": [7, 45]}), _as_lines([None, 45])
    ([{'column': 'alt', 'lower': 7, 'upper': 45}], [{'column': None, 'lower': None, 'upper': 45}])
    """
    if isinstance(limits, list | tuple) and limits and not isinstance(limits[0], Mapping | BaseModel):
        limits = {None: limits}
    if not isinstance(limits, Mapping):
        return (
            [own.model_dump() if isinstance(own, BaseModel) else own for own in limits]
            if isinstance(limits, list)
            else limits
        )
    if not all(isinstance(ends, list | tuple) and len(ends) == 2 for ends in limits.values()):
        raise InvalidInput("limits_not_an_interval")
    return [{"column": column, "lower": lower, "upper": upper} for column, (lower, upper) in limits.items()]


class VerifyInput(TargetData):
    limits: Annotated[
        Annotated[Many[GivenLimits], Field(min_length=1, max_length=MAX_GROUPS * MAX_PANEL_COLUMNS)] | None,
        BeforeValidator(_as_lines),
        Typed("[COLUMN[,GROUP:VALUE...]=]LOW:HIGH", typed.limits),
    ] = Field(default=None, description="Test these, in the model's units, in place of its own. An end may be open.")


class VerifyRequest(WhichDocument, VerifyInput):
    pass


class UsedRows(Document):
    """Rows that a model or a first round was made from, by which they are known if they are sent again."""

    groups: list[int]
    values: dict[str, list[float | None]]
    """By column. A censored cell has its limit."""


class CellResult(BaseModel):
    column: str
    unit: str | None
    group: Levels
    label: str = Field(description="The group in words.")
    lower: float | None
    upper: float | None
    interval: str = Field(description="The two in words.")
    of_model: bool = Field(description="False for limits that were given.")
    round: Literal[1, 2]
    rows: int
    outside: int
    below: int = Field(description="Of those outside.")
    allowed: int = Field(description="The most that may lie outside.")
    verdict: Verdict
    outcome: str = Field(description="The verdict in words.")

    @property
    def subject(self) -> tuple[str, str, float | None, float | None]:
        """What two rounds of one verification share."""
        return self.column, self.label, self.lower, self.upper


class ColumnFit(BaseModel):
    """Whether the results of all groups together lie and spread as the limits say."""

    column: str
    rows: int
    shift: float | None = Field(description="Of the results, in the standard deviations that the limits imply.")
    spread: float | None = Field(description="Theirs, in the same unit.")
    verdict: FitVerdict
    outcome: str = Field(description="The verdict in words.")


class Verification(FromRows):
    name: str
    version: int
    created_at: datetime
    headline: str
    results: list[CellResult]
    fits: list[ColumnFit]
    notices: list[SentNotice]
    left_out: list[SentNotice] = Field(description="The rows of the file that were not read, and why.")
    used: UsedRows | None = Field(default=None, exclude=True, repr=False)
    """If a second round is due."""


class Verifications(BaseModel):
    verifications: list[Verification] = Field(description="The oldest first.")
    next: int | None = Field(default=None, description="The `after` of the next page, if there is one.")
