"""A verification of limits on new rows: what is asked, and what is answered and stored."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Literal, Self, cast, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from denshare.data.columns import Ends
from denshare.errors import InvalidInput
from denshare.formats import typed
from denshare.formats.document import Document, Label, Many, Number, Typed
from denshare.formats.limits import Levels, MayBeMerged, Status
from denshare.formats.options import OfPeople
from denshare.formats.reading import FromRows, SentNotice
from denshare.formats.requests import WhichDocument
from denshare.limits import MAX_GROUPS, MAX_PANEL_COLUMNS

Verdict = Literal["accepted", "repeat", "rejected", "too_few_rows"]
Misfit = Literal["too_wide", "too_narrow", "too_low", "too_high"]
FitVerdict = Literal["fits", "too_few_rows"] | Misfit
Key = tuple[object, ...]
"""What tells one interval from another, whatever their labels."""


def _as_number(end: Any) -> Any:
    return end if not isinstance(end, dict) else None if end.get("censored") else end.get("estimate")


_Limit = Annotated[Number | None, BeforeValidator(_as_number)]
_Band = Annotated[Many[Number | None], Field(min_length=2, max_length=2)]


def key_of(column: str, group: Mapping[str, Any], given: Ends | None = None) -> Key:
    """A model has one interval for a column and a group. Any others are told apart by their `given` limits."""
    return column, frozenset(group.items()), given


class GivenLimits(Document):
    """A line of `GET /intervals` is one too."""

    model_config = ConfigDict(extra="ignore")

    column: Label | None = Field(default=None, description="A model of one column needs none.")
    group: dict[Label, Label | Number | _Band] = Field(
        default={}, description="Categories, and for bands a value or two edges. What it leaves out is pooled."
    )
    lower: _Limit = None
    upper: _Limit = None
    unit: Label | None = Field(default=None, description="By default the model's.")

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


class Insert(Document):
    """Limits with a name, units and bands of their own, as a package insert has."""

    lines: list[GivenLimits]


ALL_LINES = Field(min_length=1, max_length=MAX_GROUPS * MAX_PANEL_COLUMNS)


class VerifyInput(OfPeople, MayBeMerged):
    limits: Annotated[
        Annotated[Many[GivenLimits], ALL_LINES] | None,
        BeforeValidator(_as_lines),
        Typed("[COLUMN[,GROUP:VALUE...]=]LOW:HIGH", typed.limits),
    ] = Field(default=None, description="Test these in place of the model's own. An end may be open.")


class WhichLimits(WhichDocument):
    insert: Label | None = Field(default=None, description="The name of an insert's limits, which need no model.")


class VerifyRequest(WhichLimits, VerifyInput):
    approved: bool = Field(default=False, description="Test the approved table that is in force.")
    center: Annotated[dict[str, Any] | None, Typed()] = Field(
        default=None, description="Test this center's limits, and store nothing."
    )

    @model_validator(mode="after")
    def _one_table(self) -> Self:
        if (self.approved and (self.limits or self.insert or self.center)) or (self.center and self.insert):
            raise InvalidInput("approved_or_given", field="approved")
        return self


class VoidRequest(Document):
    id: int = Field(kw_only=False, ge=1, lt=2**31, description="The verification's.")
    reason: Label = Field(kw_only=False, description="Why its results should not count.")


class UsedRows(Document):
    """Rows that a model or a first round was made from, by which they are known if they are sent again."""

    groups: list[int]
    values: dict[str, list[float | None] | str]
    """By column. A censored cell has its limit. Many are packed as floats of 32 bits, by zlib and Base64."""


class CellResult(BaseModel):
    column: str
    unit: str | None
    group: Levels
    label: str = Field(description="The group in words.")
    lower: float | None
    upper: float | None
    interval: str = Field(description="The two in words.")
    of_model: bool = Field(description="False for limits that were given.")
    rows: int = Field(description="The results that count.")
    outside: int
    below: int = Field(description="Of those outside.")
    outside_rows: list[int] = Field(default=[], description="The first twenty of them.")
    allowed: int = Field(description="The most that may lie outside.")
    misfit: Misfit | None = Field(default=None, description="What the results' position and spread say of the limits.")
    is_gross: bool = Field(default=False, description="Whether that misfit needs no second round to show it.")
    routine: bool = Field(default=False, description="Whether they are routine results, which no count judges.")
    estimated: list[float] | None = Field(default=None, description="The limits of their healthy part.")
    equivalent: list[list[float] | None] | None = Field(default=None, description="The span allowed to each of those.")
    round: Literal[1, 2] = 1
    verdict: Verdict = "too_few_rows"
    decides: bool = Field(default=False, description="Whether the status rests on this round.")
    status: Status = Field(default="unverified", description="After this round.")
    outcome: str = Field(default="", description="The verdict in words, with what to do next.")

    @property
    def key(self) -> Key:
        return key_of(self.column, self.group, None if self.of_model else (self.lower, self.upper))


class ColumnFit(BaseModel):
    """Whether the results of all groups together lie and spread as the limits say."""

    column: str
    rows: int
    shift: float | None = Field(description="Of the results, in the standard deviations that the limits imply.")
    spread: float | None = Field(description="Theirs, in the same unit.")
    verdict: FitVerdict
    outcome: str = Field(description="The verdict in words.")


class Voided(BaseModel):
    at: datetime
    reason: str


class Verification(FromRows):
    id: int | None = Field(default=None, description="By which a stored one can be voided.")
    kind: Literal["model", "insert", "center"] = "model"
    name: str
    version: int
    created_at: datetime
    voided: Voided | None = Field(default=None, description="If it was withdrawn, and so does not count.")
    headline: str
    standing: str = Field(default="", description="Of all the intervals after this round, with what to do next.")
    results: list[CellResult]
    fits: list[ColumnFit]
    notices: list[SentNotice]
    left_out: list[SentNotice] = Field(description="The rows of the file that were not read, and why.")
    used: UsedRows | None = Field(default=None, exclude=True, repr=False)

    @model_validator(mode="after")
    def _with_the_misfits_of_format_2(self) -> Self:
        """Those were stored for a whole column alone."""
        misfits = {fit.column: fit.verdict for fit in self.fits if fit.verdict in get_args(Misfit)}
        for result in self.results:
            if "misfit" not in result.model_fields_set:
                result.misfit = cast(Misfit | None, misfits.get(result.column))
        return self


class Verifications(BaseModel):
    verifications: list[Verification] = Field(description="The oldest first.")
    next: int | None = Field(default=None, description="The `after` of the next page, if there is one.")
